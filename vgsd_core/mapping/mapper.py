"""One glass map, kept up by any number of cameras on a robot whose localisation may jump."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.mapping.camera import Camera
from vgsd_core.mapping.evidence import MARK_AT, Sighting, weigh
from vgsd_core.mapping.extension import extend_panes
from vgsd_core.mapping.glass_map import GlassMap, cell_keys
from vgsd_core.mapping.planes import find_solids, fit_planes
from vgsd_core.mapping.poses import apply, invert, planar_pose, yaw_of
from vgsd_core.mapping.settings import MapSettings
from vgsd_core.mapping.triangulation import Triangulator
from vgsd_core.mapping.view import BEARING_STEP, View

# Glass seen within this many metres of driving shares the robot's error of localisation.
RECENT_TRAVEL = 10.0
# The cloud holds all that a correction can move, or a costmap would keep the old cells or lose both.
CLOUD_RADIUS = 16.0
CLEARED_SECONDS = 2.0
STALE_SECONDS = 3.0
# Odometry that moves more than this, in metres and in metres a second, has been reset.
JUMP, TOP_SPEED = 0.5, 4.0
# Between frames farther apart than this, the robot may have gone round a corner.
STRAIGHT_STEP = 0.6


@dataclass(frozen=True)
class Placement:
    """Where a camera was, in a frame without jumps whose floor is at z = 0."""

    camera: Array
    robot: Array
    """The robot's centre, as x and y."""
    frame: str = "odom"
    """The frame in which the map is to be kept."""
    correction: Array = field(default_factory=lambda: np.eye(4))
    """From the frame without jumps to `frame`."""
    anchored: bool = True
    """False when the frame moves with the robot, so that nothing can be remembered."""
    floor_z: float = 0.0
    """The floor's height in `frame`."""


@dataclass
class _Track:
    triangulator: Triangulator = field(default_factory=Triangulator)
    stamp: float = -math.inf
    view: View | None = None


class Mapper:
    def __init__(self, settings: MapSettings) -> None:
        self.settings = settings
        self.map = GlassMap(settings.resolution, settings.max_cells)
        self.placement: Placement | None = None
        self.points = np.zeros((0, 2))
        """Centres of the marked cells around the robot."""
        self.revision = 0
        """Counts changes to the marked cells."""
        self.awaiting: tuple[str, Array] | None = None
        """A loaded map's frame and points, until the robot is placed in that frame."""
        self._marked = np.zeros(0, np.int64)
        self._tracks: dict[str, _Track] = {}
        self._correction, self._odometer, self._stamp, self._clock = np.eye(4), 0.0, -math.inf, 0.0
        self._cleared: deque[tuple[float, Array]] = deque(maxlen=256)

    @property
    def cleared(self) -> Array:
        """Where marks were lately retracted. Each is repeated, as a costmap drops messages."""
        return np.concatenate([np.zeros((0, 2)), *(xy for _, xy in self._cleared)])

    @property
    def position(self) -> Array:
        """The robot in the map's frame."""
        assert self.placement is not None
        return apply(self._correction, self.placement.robot)

    def facing(self, name: str) -> tuple[float, float]:
        """A camera's heading in the map's frame, and half of its field of view."""
        view = self._tracks[name].view
        assert view is not None
        return view.yaw + yaw_of(self._correction), float(view.seen.sum()) * BEARING_STEP / 2

    def load(self, frame: str, points: Array) -> None:
        self.awaiting = (frame, points)
        self._adopt()
        self.refresh()

    def clear(self) -> None:
        self.awaiting = None
        self._replace(self.map.near[:0])
        self.refresh()

    def _adopt(self) -> None:
        if self.awaiting and self.awaiting[0] == self.map.frame:
            self._replace(self.awaiting[1])
            self.awaiting = None

    def _replace(self, points: Array) -> None:
        # A costmap holds all that it was ever sent, not only what is around the robot now.
        self._cleared.append((self._clock, self.map.centres(self.map.marked_cells(near_only=True))))
        self.map.replace(points)
        self.revision += 1

    def update(
        self, name: str, stamp: float, camera: Camera, placement: Placement, probability: Array,
        *, rgb: Array | None = None, range_points: Array | None = None,
    ) -> None:  # fmt: skip
        """Add the uint8 glass probability of one frame; `range_points` share the camera's world."""
        self.follow(placement, stamp)
        track = self._tracks.setdefault(name, _Track())
        view, elapsed = View(camera, placement.camera, probability), stamp - track.stamp
        if not 0 <= elapsed < STALE_SECONDS and (track.view is None or view.distance_from(track.view) > JUMP):
            track.triangulator.clear()
        # Frames without usable stamps are taken to come at a common rate.
        elapsed = elapsed if elapsed > 0 else 0.1
        pace = min(elapsed, 1)
        at_rest = (
            track.view is not None
            and view.distance_from(track.view) + view.turned_from(track.view) < 0.04 * pace
        )
        track.stamp, track.view = stamp, view

        panes, solids = track.triangulator.locate(view, rgb), None
        if range_points is not None and len(range_points):
            solids = find_solids(view, range_points, self.settings.robot_height)
            fit_planes(view, solids, panes, self.settings.max_range)
        extend_panes(view, panes, apply(invert(self._correction), self.points), solids)
        if not placement.anchored:
            self._fade(min(elapsed / 0.2, 1))
        sighting = Sighting(
            view, panes, solids, rgb, elapsed, at_rest, placement.anchored, self._correction, self._odometer
        )
        weigh(self.map, sighting, self.settings)
        self._clock += pace
        self.refresh()

    def _fade(self, weight: float) -> None:
        """Without odometry, a point lasts only as long as frames keep confirming it."""
        near = self.map.near
        near["score"] = np.minimum(near["score"], MARK_AT) - 0.35 * weight

    def follow(self, placement: Placement, stamp: float) -> None:
        """Keep the map right under a robot that drives, and whose pose is corrected."""
        last, elapsed = self.placement, stamp - self._stamp
        self.placement, self._stamp = placement, stamp
        if last is None:
            self._correction = placement.correction
        elif placement.anchored != last.anchored:
            self.map.replace(self.map.near[:0])
            self.points, self._correction = self.points[:0], placement.correction
            self._tracks.clear()
        else:
            step = float(np.hypot(*(placement.robot - last.robot)))
            if 0 < elapsed < STALE_SECONDS and step > JUMP + TOP_SPEED * elapsed:
                before, now = (planar_pose(*p.robot, yaw_of(p.camera)) for p in (last, placement))  # type: ignore[call-arg]
                self._shift(self._correction @ now @ invert(before) @ invert(self._correction), RECENT_TRAVEL)
                self._tracks.clear()
            elif step > 0.001:
                self._odometer += step
                if step < STRAIGHT_STEP:
                    self._drive_over(apply(self._correction, last.robot), self.position)
            change = placement.correction @ invert(self._correction)
            here = self.position
            moved = np.hypot(*(apply(change, here) - here)) + abs(yaw_of(change)) * self.settings.max_range
            if moved > self.settings.resolution / 2:
                self._shift(change, RECENT_TRAVEL if placement.frame == last.frame else self._odometer)
                self._correction = placement.correction
        self.map.frame = placement.frame
        self._adopt()
        self.map.centre_on(self.position)

    def _shift(self, change: Array, travel: float) -> None:
        self.map.move_recent(change, since=self._odometer - travel)
        # A costmap in the odometry frame holds the old marks where the change has carried them.
        # Only near ones: a mark that leaves the cloud while it is being cleared is never marked again.
        close = np.hypot(*(self.points - self.position).T) < CLOUD_RADIUS / 2
        self._cleared.append((self._clock, apply(change, self.points[close])))

    def _drive_over(self, start: Array, end: Array) -> None:
        """Retract what the robot's centre has passed. What is still ahead of it may be about to be hit."""
        near, radius, step = self.map.near, self.settings.robot_radius, math.dist(start, end)
        (x, y), (cos, sin) = (near["xy"] - start).T, (end - start) / step
        ahead, aside = x * cos + y * sin, np.abs(y * cos - x * sin)
        passed = (ahead >= 0) & (ahead <= step) & (aside < radius)
        crossed = ahead[passed & near["marked"] & (aside < radius / 2)]
        if len(crossed):  # That pane was none, so make room for the way back.
            passed |= np.hypot(ahead - crossed.mean(), aside) < 2 * radius
        near["score"][passed] = 0

    def refresh(self) -> None:
        """Bring `points` and `cleared` up to date with the map."""
        if self.placement is None:
            return
        cells = self.map.marked_cells(near_only=True)
        marked, sent = np.sort(cell_keys(cells)), cell_keys(self.map.cells_of(self.points))
        self.revision += not np.array_equal(marked, self._marked)
        self._marked = marked
        gone = marked.searchsorted(sent) == marked.searchsorted(sent, "right")
        if gone.any():
            self._cleared.append((self._clock, self.points[gone]))
        while self._cleared and self._cleared[0][0] < self._clock - CLEARED_SECONDS:
            self._cleared.popleft()
        centres = self.map.centres(cells)
        self.points = centres[np.hypot(*(centres - self.position).T) < CLOUD_RADIUS]
