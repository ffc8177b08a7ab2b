"""Weighing one view for and against the points of the glass map."""

from dataclasses import dataclass

import cv2
import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.mapping.glass_map import CERTAIN, POINT, GlassMap
from vgsd_core.mapping.planes import Solids
from vgsd_core.mapping.poses import apply, invert, yaw_of
from vgsd_core.mapping.settings import MapSettings
from vgsd_core.mapping.triangulation import Panes
from vgsd_core.mapping.view import View

# A frame adds at most 1, so marking takes two sure frames, and retracting sure glass seven.
MARK_AT, RETRACT_AT, AGAINST = 1.9, 0.5, 0.7
# Too little for one frame to retract a mark, so that the better place is marked first.
SUPERSEDED = 1.2
FULL_WEIGHT_SECONDS = 0.2
# The network is sure of most panes, and seldom of a doorway that it mistakes for one.
CONFIDENCE_POWER = 4
# Vague ranges must agree for longer, except at rest, when no better one will come.
VAGUE_MARK_AT = 3.0
MARK_SIGMA, TRACK_SIGMA = 0.3, 1.1
# A pane that is only assumed to stand on the floor is marked this near, or at a standstill.
ASSUMED_RANGE = 2.5
# Nearer than this a model may lose a pane, so missing glass proves less.
CLOSE_RANGE = 1.5
CLEAR_RANGE = 4.0
GATE = (0.13, 0.35)
SAME_EDGE = 0.5
NO_GLASS = 80
FLOOR_COLOUR_TOLERANCE, FLOOR_STEP = 14, 2
DIRECTIONS = 64


@dataclass
class Sighting:
    view: View
    panes: Panes
    solids: Solids | None
    rgb: Array | None
    elapsed: float
    """Seconds since this camera's last evidence."""
    at_rest: bool
    anchored: bool
    correction: Array
    """From the view's world frame to the map's."""
    odometer: float


def _direction_bits(bearing: Array) -> Array:
    return np.uint64(1) << (np.floor(bearing * DIRECTIONS / (2 * np.pi)) % DIRECTIONS).astype(np.uint64)


def weigh(glass_map: GlassMap, sighting: Sighting, settings: MapSettings) -> None:
    view, panes = sighting.view, sighting.panes
    weight = float(np.clip(sighting.elapsed / FULL_WEIGHT_SECONDS, 0.15, 1))
    # Without odometry no evidence builds up, and a wrong mark fades by itself.
    support = weight * view.confidence ** (CONFIDENCE_POWER if sighting.anchored else 1)
    foot_height = view.height + view.foot_slope * panes.distance
    located = (panes.distance < settings.max_range) & ((foot_height < settings.robot_height) | view.cut)
    trusted = panes.assumed & (sighting.at_rest | (panes.distance < ASSUMED_RANGE))
    usable = located & ((panes.sigma < TRACK_SIGMA) | trusted)
    may_mark = (panes.sigma < MARK_SIGMA) | trusted | sighting.at_rest

    local = apply(invert(sighting.correction), glass_map.near["xy"])
    column, distance = view.polar(*local.T)
    column, in_view = view.nearest_column(column)
    chosen = np.flatnonzero(in_view & (distance < 2 * settings.max_range))
    points, column, distance = glass_map.near.take(chosen), column[chosen], distance[chosen]
    bearings = view.bearings + yaw_of(sighting.correction)
    directions = np.column_stack([np.cos(bearings), np.sin(bearings)])

    # Points that this view confirms move towards the better estimate.
    error, sigma = panes.distance[column] - distance, panes.sigma[column]
    gate = np.clip(2 * np.hypot(sigma, points["sigma"]), *GATE)
    confirmed = usable[column] & (np.abs(error) < gate)
    hit = np.flatnonzero(confirmed)
    gain = points["sigma"][hit] ** 2 / (points["sigma"][hit] ** 2 + sigma[hit] ** 2)
    points["xy"][hit] += (gain * error[hit])[:, None] * directions[column[hit]]
    distance[hit] += gain * error[hit]
    points["sigma"][hit] = np.minimum(points["sigma"][hit], sigma[hit])
    points["score"][hit] += support[column[hit]]
    points["marked"] |= confirmed & (points["score"] >= np.where(may_mark[column], MARK_AT, VAGUE_MARK_AT))

    # Glass that runs out of the image is still seen, though it cannot be placed.
    fills_view = view.cut[column] & (distance * -view.foot_slope[column] < view.height)
    seen = np.flatnonzero(confirmed | fills_view)
    points["nearest"][seen] = np.minimum(points["nearest"][seen], distance[seen])
    points["farthest"][hit] = np.maximum(points["farthest"][hit], distance[hit])
    points["seen_from"][seen] |= _direction_bits(bearings[column[seen]])
    points["odometer"][seen] = sighting.odometer

    # A vague point gives way to a sharper sighting of the same edge.
    superseded = (np.abs(error) < 3 * points["sigma"]) & (sigma < 0.6 * points["sigma"]) & ~confirmed
    # So does, more slowly, any point when as good a view from as near puts that edge elsewhere.
    disputed = usable[column] & ~confirmed & (np.abs(error) < SAME_EDGE * distance)
    disputed &= (sigma < 1.3 * points["sigma"] + 0.02) & (distance < points["nearest"] + 0.1)
    absent = _seen_absent(sighting, points, column, distance, bearings[column], settings) & ~confirmed
    unconfirmed = ~points["marked"] & ~confirmed
    points["score"] -= weight * np.where(
        superseded, SUPERSEDED, np.where(absent | disputed, AGAINST, 0.25 * unconfirmed)
    )
    points["score"] = np.minimum(points["score"], CERTAIN)
    points["marked"] &= points["score"] > RETRACT_AT
    glass_map.near[chosen] = points

    explained = view.columns_near(column[hit], distance[hit], 0.4 * glass_map.resolution)
    new = np.flatnonzero(usable & ~explained)
    added = np.zeros(len(new), POINT)
    added["xy"] = apply(sighting.correction, view.position) + directions[new] * panes.distance[new, None]
    added["score"], added["sigma"] = support[new], panes.sigma[new]
    added["nearest"] = added["farthest"] = panes.distance[new]
    added["seen_from"], added["odometer"] = _direction_bits(bearings[new]), sighting.odometer
    glass_map.settle(added)


def _seen_absent(
    sighting: Sighting, points: Array, column: Array, distance: Array, bearing: Array, settings: MapSettings
) -> Array:
    """Which points are in plain sight with no glass standing on them."""
    view = sighting.view
    floor_row = view.row_at(-view.height / distance)
    lowest = np.maximum(floor_row, view.first_row[column])
    highest = np.minimum(view.row_at((settings.robot_height - view.height) / distance), view.rows - 1)
    doubtful = cv2.dilate(view.glass, np.ones((1, 3), np.uint8)) > NO_GLASS
    first_doubt = np.where(doubtful.any(0), doubtful.argmax(0), view.rows)[column]
    # Glass that is known to stand farther off shows that the way to it is open.
    panes = sighting.panes
    sharp = (panes.distance - 3 * panes.sigma - 0.15)[column] > distance
    beyond = (
        sharp & (view.height + view.foot_slope * panes.distance < 0.35)[column] & (first_doubt > lowest + 2)
    )
    empty = beyond | (first_doubt > np.maximum(highest, lowest + 12))
    shown_near = (distance > CLOSE_RANGE) & (floor_row > view.first_row[column]) | (
        distance > points["nearest"] - 0.02
    )
    candidates = empty & shown_near & (distance < CLEAR_RANGE)
    if not candidates.any():
        return candidates

    # A mask cannot tell open floor from a wall in the way, so something else must.
    visible = beyond | ((points["seen_from"] & _direction_bits(bearing)) > 0) & (
        distance < points["farthest"] + 0.1
    )
    if sighting.solids is not None:
        nearest = sighting.solids.nearest[column]
        candidates &= ~(nearest <= distance + 0.15)
        visible |= np.isfinite(nearest)
    if sighting.rgb is not None and (candidates & ~visible).any():
        visible |= _plain_floor_rows(view, sighting.rgb)[column] > floor_row + 3
    return candidates & visible


def _plain_floor_rows(view: View, rgb: Array) -> Array:
    """The row up to which each column keeps the colour of its lowest pixels.

    Floor ends below the horizon, so a colour that goes on up to it is a wall and counts for nothing.
    """
    colours = cv2.blur(view.redraw(rgb, FLOOR_STEP), (3, 3))
    rows, columns = colours.shape[:2]
    start = np.minimum(view.first_row[::FLOOR_STEP] // FLOOR_STEP + 2, rows - 1)
    reference = np.tile(colours[start, np.arange(columns)], (rows, 1, 1))
    difference = cv2.cvtColor(cv2.absdiff(colours, reference), cv2.COLOR_RGB2GRAY)
    tolerance = np.minimum(reference[0].sum(1) // 18, FLOOR_COLOUR_TOLERANCE).astype(np.uint8)
    end = FLOOR_STEP * ((difference > tolerance) & (np.arange(rows)[:, None] > start)).argmax(0)
    return np.where(view.slope_at(end) < -view.height / 12, end, 0).repeat(FLOOR_STEP)
