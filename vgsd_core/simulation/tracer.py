"""A Whitted-style ray tracer on Embree: each pane passes one ray on and reflects another."""

from typing import NamedTuple

import cv2
import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene

from vgsd_core.arrays import Array
from vgsd_core.simulation.assets import TEXTURE_SIZE
from vgsd_core.simulation.building import LIGHT_CELL, MARGIN, Building
from vgsd_core.simulation.geometry import Kind
from vgsd_core.simulation.palette import MIP_LEVELS

DIRECT, REFLECTION, GLOSS, FROST = range(4)
MAX_BOUNCES = 5
STEP_OFF = np.float32(2e-3)
REMAP_ROW = 1024
LIT_SIDE = np.array([0.1, 0.05, 0.2], np.float32)


class Rays(NamedTuple):
    origin: Array
    direction: Array
    weight: Array
    pixel: Array
    layer: Array
    travelled: Array

    def subset(self, chosen: Array) -> "Rays":
        return Rays(*(values.take(chosen, 0) for values in self))


class Traced(NamedTuple):
    radiance: Array
    reflection: Array
    """The part of the radiance that the nearest pane reflects."""
    glass: Array
    distance: Array
    """To the first opaque surface, through glass and by way of mirrors; inf for the sky."""


def _dot(one: Array, other: Array) -> Array:
    return np.einsum("ij,ij->i", one, other)


def _sample(image: Array, x: Array, y: Array) -> Array:
    """Bilinear look-ups; remap takes at most 32,767 in a row."""
    maps = np.zeros((2, -(-len(x) // REMAP_ROW) * REMAP_ROW), np.float32)
    maps[0, : len(x)], maps[1, : len(x)] = x, y
    across, down = maps.reshape(2, -1, REMAP_ROW)
    values = cv2.remap(image, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return values.reshape(maps.shape[1], -1)[: len(x)]


class Tracer:
    """The building as it is at one moment."""

    def __init__(self, building: Building, time: float = 0.0) -> None:
        self._building = building
        shapes = building.shapes(time)
        corner, across, along = np.array(shapes.rectangles, np.float32).transpose(1, 0, 2)
        far = corner + across + along
        triangles = np.stack([corner, corner + across, far, corner, far, corner + along], 1)
        self._scene = EmbreeScene()
        TriangleMesh(self._scene, triangles.reshape(-1, 3, 3))
        normal = np.cross(across, along)
        self._normal = normal / np.linalg.norm(normal, axis=1, keepdims=True)
        columns = (np.array(values, np.float32) for values in zip(*shapes.materials, strict=True))
        self._colour, kind, self._texture, tile, self._shine, self._glow, self._haze = columns
        self._kind = kind.astype(np.int8)
        # Each rectangle's texture coordinates are axis . point - offset.
        self._axes, self._offsets = [], []
        for edge in (across, along):
            length = np.linalg.norm(edge, axis=1)
            self._axes.append(edge / (length * np.where(tile > 0, tile, length))[:, None])
            self._offsets.append(np.where(tile > 0, 0, _dot(self._axes[-1], corner)))
        self._texels_per_metre = np.linalg.norm(self._axes[0], axis=1) * TEXTURE_SIZE
        self._light = np.dstack([building.light, building.shade])

    def _intersect(self, origin: Array, direction: Array) -> tuple[Array, Array]:
        """The rectangle that each ray hits, or -1, and how far away."""
        hits = self._scene.run(origin, direction, output=1)
        return hits["primID"] >> 1, hits["tfar"]

    def in_sight(self, origin: Array, points: Array) -> Array:
        """Which points have nothing before them, not even glass."""
        offsets = (points - origin).astype(np.float32)
        distance = np.linalg.norm(offsets, axis=1)
        hit, reached = self._intersect(
            np.tile(origin.astype(np.float32), (len(points), 1)), offsets / distance[:, None]
        )
        return (hit < 0) | (reached > distance - 0.02)

    def ranges(self, origin: Array, directions: Array) -> Array:
        """What a lidar measures: the distance to the first surface that is not glass."""
        directions = directions.astype(np.float32)
        ranges, active = np.zeros(len(directions), np.float32), np.arange(len(directions))
        while len(active):
            starts = (origin + directions[active] * ranges[active, None]).astype(np.float32)
            hit, distance = self._intersect(starts, directions[active])
            ranges[active] += np.where(hit < 0, np.inf, distance + STEP_OFF)
            active = active[(hit >= 0) & (self._kind[hit] >= Kind.GLASS)]
        return ranges

    def trace(self, origin: Array, directions: Array, pixel_angle: float) -> Traced:
        """Follow H x W x 3 unit rays from one point."""
        height, width = directions.shape[:2]
        count = height * width
        layers = np.zeros((4 * count, 3), np.float32)
        distances, glass = np.full(count, np.inf, np.float32), np.zeros(count, bool)
        # Gloss is blurred anyway, so one pixel in four carries it.
        carries_gloss = (np.indices((height, width)) % 2 == 0).all(0).ravel()
        rays = Rays(
            np.tile(origin.astype(np.float32), (count, 1)),
            directions.reshape(-1, 3).astype(np.float32),
            np.ones((count, 3), np.float32),
            np.arange(count),
            np.zeros(count, int),
            np.zeros(count, np.float32),
        )
        for bounce in range(MAX_BOUNCES):
            hit, distance = self._intersect(rays.origin, rays.direction)
            missed, found = np.flatnonzero(hit < 0), np.flatnonzero(hit >= 0)
            if len(missed):
                lost = rays.subset(missed)
                layers[lost.layer * count + lost.pixel] += lost.weight * self._sky(lost.direction)
                rays, hit, distance = rays.subset(found), hit[found], distance[found]
            if not len(found):
                break
            point = rays.origin + rays.direction * distance[:, None]
            rays = rays._replace(origin=point, travelled=rays.travelled + distance)
            kind, normal = self._kind.take(hit), self._normal.take(hit, 0)
            facing = _dot(normal, rays.direction)
            normal *= -np.sign(facing)[:, None]
            facing = np.abs(facing)
            slots = rays.layer * count + rays.pixel
            shaded = self._shade(rays, hit, kind, normal, facing, pixel_angle)
            layers[slots] = layers.take(slots, 0) + rays.weight * shaded
            ends = (kind == Kind.OPAQUE) & ((rays.layer == DIRECT) | (rays.layer == FROST))
            distances[rays.pixel[ends]] = rays.travelled[ends]
            if bounce == 0:
                glass[rays.pixel] = kind >= Kind.GLASS
            glossy = (kind == Kind.OPAQUE) & (rays.layer == DIRECT) & carries_gloss.take(rays.pixel)
            rays = self._scatter(rays, hit, kind, normal, facing, glossy, first=bounce == 0)
        direct, reflection, gloss, frost = layers.reshape(4, height, width, 3)
        gloss = cv2.GaussianBlur(
            np.ascontiguousarray(gloss[::2, ::2]), (0, 0), width / 500, sigmaY=width / 200
        )
        radiance = direct + reflection + cv2.resize(gloss, (width, height))
        if frost.any():
            frosted = frost.any(2).astype(np.float32)
            spread = (width // 20, width // 20)
            radiance += cv2.blur(frost, spread) * (frosted / (cv2.blur(frosted, spread) + 1e-6))[..., None]
        return Traced(radiance, reflection, glass.reshape(height, width), distances.reshape(height, width))

    def _scatter(
        self, rays: Rays, hit: Array, kind: Array, normal: Array, facing: Array, glossy: Array, first: bool
    ) -> Rays:
        """The rays that go on from these hits."""
        shine = self._shine.take(hit)
        fresnel = shine + (1 - shine) * (1 - facing) ** 5
        is_glass, is_mirror = kind >= Kind.GLASS, kind == Kind.MIRROR

        chosen = np.flatnonzero(is_glass)
        through = rays.subset(chosen)
        passed = (1 - fresnel[chosen]) * (1 - self._haze.take(hit[chosen]))
        through.weight[:] *= self._colour.take(hit[chosen], 0) * passed[:, None]
        through.origin[:] += through.direction * STEP_OFF
        through.layer[(kind[chosen] == Kind.FROSTED) & (through.layer == DIRECT)] = FROST

        chosen = np.flatnonzero((is_glass & first) | is_mirror | (glossy & (shine > 0)))
        back, normal = rays.subset(chosen), normal.take(chosen, 0)
        back.direction[:] += 2 * facing[chosen, None] * normal
        back.origin[:] += normal * STEP_OFF
        rough = np.minimum(fresnel, 4 * shine)
        share = np.where(is_mirror, 0.85, np.where(is_glass, fresnel, rough))[chosen]
        back.weight[:] *= share[:, None]
        back.layer[:] = np.where(is_mirror, rays.layer, np.where(is_glass, REFLECTION, GLOSS))[chosen]
        return Rays(*(np.concatenate(pair) for pair in zip(through, back, strict=True)))

    def _shade(
        self, rays: Rays, hit: Array, kind: Array, normal: Array, facing: Array, pixel_angle: float
    ) -> Array:
        point = rays.origin
        u, v = (
            _dot(axis.take(hit, 0), point) - offset.take(hit)
            for axis, offset in zip(self._axes, self._offsets, strict=True)
        )
        texels = rays.travelled * pixel_angle * self._texels_per_metre.take(hit) / np.sqrt(facing + 0.02)
        level = np.rint(np.log2(texels + 1e-3)).clip(0, MIP_LEVELS - 1)
        x = (u - np.floor(u)) * (TEXTURE_SIZE - 1) + level * TEXTURE_SIZE
        y = (v - np.floor(v)) * (TEXTURE_SIZE - 1) + self._texture.take(hit) * TEXTURE_SIZE
        albedo = _sample(self._building.atlas, x, y) * self._colour.take(hit, 0)
        # Light is looked up a step away from the surface, on the side that is seen.
        lit = [(point[:, axis] + 0.25 * normal[:, axis] + MARGIN) / LIGHT_CELL - 0.5 for axis in (0, 1)]
        light = _sample(self._light, *lit)
        near_floor = 1 / (1 + 3 * np.abs(point[:, 2]))
        strength = (1 - light[:, 3] * (0.3 + near_floor)) * (normal @ LIT_SIDE + 0.8)
        strength *= np.where(kind == Kind.OPAQUE, 1, self._haze.take(hit))
        return albedo * light[:, :3] * (strength + self._glow.take(hit))[:, None]

    def _sky(self, direction: Array) -> Array:
        sky = self._building.sky
        x = (0.5 - np.arctan2(direction[:, 1], direction[:, 0]) / (2 * np.pi)) * sky.shape[1]
        return _sample(sky, x, np.arccos(direction[:, 2].clip(-1, 1)) / np.pi * sky.shape[0])
