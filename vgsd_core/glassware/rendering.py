"""Drinking glasses in front of changing pictures, traced with Snell's law and Fresnel's weights."""

from typing import NamedTuple

import cv2
import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from numpy.random import Generator
from scipy.interpolate import PchipInterpolator

from vgsd_core.arrays import Array
from vgsd_core.glassware.descriptors import WINDOW
from vgsd_core.glassware.detector import FILL

INDEX = 1.5
SEGMENTS = 48
OVERSAMPLING = 2
MAX_BOUNCES = 10
PICTURE_SIDE = 3 * WINDOW[0] * OVERSAMPLING // 2


def profile(random: Generator) -> Array:
    """Radius and height along the outside and back down the inside of a glass 1 high."""
    wall, rim = random.uniform(0.008, 0.02), random.uniform(0.15, 0.27)
    if random.random() < 0.7:  # Stemware, from a goblet's short stem to a wine glass's long one.
        bowl, stem, foot = (
            random.uniform(0.2, 0.48),
            random.uniform(0.018, 0.05),
            rim * random.uniform(0.8, 1.05),
        )
        belly = min(rim * random.uniform(0.8, 1.25), 0.29)
        heights = [0, 0.015, 0.04, 0.09, bowl - 0.06, bowl, bowl + 0.09, bowl + 0.4 * (1 - bowl), 1]
        radii = [foot, foot, 0.45 * foot, stem, stem, 2 * stem, 0.68 * belly, belly, rim]
        bottom = bowl + 0.025
    else:  # A tumbler with a thick base.
        heights, radii = [0, 0.5, 1], rim * np.array([random.uniform(0.65, 1), random.uniform(0.88, 1.05), 1])
        bottom = random.uniform(0.04, 0.14)
    radius = PchipInterpolator(heights, radii)
    outer, inner = np.unique([*heights, *np.linspace(0, 1, 36)]), np.linspace(1, bottom, 24)
    return np.array([
        (0, 0), *zip(radius(outer), outer, strict=True), (rim - wall / 2, 1 + wall / 2),
        *zip(radius(inner) - wall, inner, strict=True), (0, bottom - 0.01),
    ])  # fmt: skip


class Matte(NamedTuple):
    """Where each pixel's light comes from, which holds for any picture behind the glass."""

    source: Array
    """The pixel of the picture that the refracted ray meets."""
    through: Array
    mirrored: list[tuple[Array, Array, Array]]
    """Pixels, weights and directions of light reflected on the way."""


def trace_glass(random: Generator) -> Matte:
    outline = profile(random)
    tangent = np.diff(outline, axis=0)
    tangent /= np.linalg.norm(tangent, axis=1, keepdims=True)
    angles = np.linspace(0, 2 * np.pi, SEGMENTS + 1)
    ring = np.stack([np.outer(outline[:, 0], np.cos(angles)), np.outer(outline[:, 0], np.sin(angles))], -1)
    grid = np.dstack([ring, np.repeat(outline[:, 1:], SEGMENTS + 1, 1)])
    quads = np.stack(
        [grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[:-1, :-1], grid[1:, 1:], grid[1:, :-1]], 2
    )
    scene = EmbreeScene()
    TriangleMesh(scene, quads.reshape(-1, 3, 3).astype(np.float32))

    above, lean, away = np.radians(random.uniform(0, 42)), random.normal(0, 0.03), random.uniform(2.2, 5)
    forward = np.array([0, np.cos(above), -np.sin(above)])
    right, eye = np.array([np.cos(lean), 0, np.sin(lean)]), np.array([0, 0, 0.5]) - away * forward
    right -= forward * (right @ forward)
    axes = np.stack([right, np.cross(forward, right), forward])
    seen = (grid.reshape(-1, 3) - eye) @ axes.T
    low, high = np.sort(seen[:, 1] / seen[:, 2])[[0, -1]]
    height, width = (side * OVERSAMPLING for side in WINDOW)
    step = (high - low) / (FILL[0] * height) * random.uniform(0.95, 1.06)
    centre = np.array([0, (low + high) / 2]) + random.uniform(-2, 2, 2) * OVERSAMPLING * step
    flat = (np.mgrid[:height, :width][::-1].reshape(2, -1).T - (width / 2, height / 2)) * step + centre
    direction = np.column_stack([flat, np.ones(len(flat))]) @ axes
    direction = (direction / np.linalg.norm(direction, axis=1, keepdims=True)).astype(np.float32)
    origin, through = np.tile(eye.astype(np.float32), (len(flat), 1)), np.ones(len(flat), np.float32)

    active, mirrored = np.arange(len(flat)), []
    for _ in range(MAX_BOUNCES):
        hits = scene.run(origin[active], direction[active], output=1)
        found = hits["primID"] >= 0
        active, along = active[found], tangent[hits["primID"][found] // (2 * SEGMENTS)]
        if not len(active):
            break
        ray = direction[active]
        point = origin[active] + ray * hits["tfar"][found, None]
        outward = point[:, :2] / (np.linalg.norm(point[:, :2], axis=1, keepdims=True) + 1e-9)
        onward, reflected, share = refract(ray, np.column_stack([outward * along[:, 1:], -along[:, 0]]))
        mirrored.append((active, through[active] * share, reflected))
        through[active] *= (1 - share) * 0.985
        origin[active], direction[active] = point + onward * 5e-4, onward
    # The picture stands square to the view, a little behind the glass.
    local, heading = (origin - eye) @ axes.T, direction @ axes.T
    depth = away + random.uniform(0.3, 1.5)
    landed = (
        local[:, :2]
        + heading[:, :2] * ((depth - local[:, 2]) / np.maximum(np.abs(heading[:, 2]), 0.1))[:, None]
    )
    source = (landed / depth - centre) / step + PICTURE_SIDE / 2
    return Matte(
        source.reshape(height, width, 2).astype(np.float32), through.reshape(height, width), mirrored
    )


def refract(ray: Array, outward: Array) -> tuple[Array, Array, Array]:
    """The ray that goes on, the reflected ray, and the share of light in the reflected one."""
    facing = -(ray * outward).sum(1)
    normal, ratio, incoming = (
        outward * np.sign(facing)[:, None],
        np.where(facing > 0, 1 / INDEX, INDEX),
        np.abs(facing),
    )
    squared = 1 - ratio**2 * (1 - incoming**2)
    outgoing, trapped = np.sqrt(squared.clip(0)), squared < 0
    reflected = ray + 2 * incoming[:, None] * normal
    bent = ratio[:, None] * ray + (ratio * incoming - outgoing)[:, None] * normal
    polarised = [
        (a - b) / (a + b + 1e-9) for a, b in ((ratio * incoming, outgoing), (incoming, ratio * outgoing))
    ]
    share = (polarised[0] ** 2 + polarised[1] ** 2) / 2
    return np.where(trapped[:, None], reflected, bent), reflected, np.where(trapped, 0, share)


def compose(matte: Matte, picture: Array, surroundings: Array, random: Generator) -> Array:
    """A grey window. `picture` is PICTURE_SIDE square; both it and `surroundings` are uint8 grey."""
    behind = cv2.remap(picture, matte.source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    light = ((behind / np.float32(255)) ** 2.2 * matte.through).ravel()
    room = (surroundings / np.float32(255)) ** 2.2
    room *= (light.mean() + 0.03) * random.uniform(0.5, 2.5) / (room.mean() + 1e-3)
    lamps = random.normal((0, -0.4, 0.6), 0.6, (3, 3))
    lamps /= np.linalg.norm(lamps, axis=1, keepdims=True)
    power, dust = random.uniform(0, 25), random.exponential(0.012) * (light.mean() + 0.1)
    for pixels, weight, direction in matte.mirrored:
        row, column = ((0.499 * direction[:, [2, 0]] + 0.5) * room.shape).astype(int).T
        glare = power * ((direction @ lamps.T).max(1) > 0.985)
        light[pixels] += weight * (room[row, column] + glare) + dust * (0.3 + 12 * weight)
    return develop(255 * light.reshape(matte.through.shape).clip(0, 1) ** (1 / 2.2), random)


def develop(image: Array, random: Generator) -> Array:
    """An oversampled window as a camera would give it."""
    blurred = cv2.GaussianBlur(image.astype(np.float32), (0, 0), random.uniform(0.3, 1.2))
    small = cv2.resize(blurred, WINDOW[::-1], interpolation=cv2.INTER_AREA)
    return (small + random.normal(0, random.uniform(0, 1.2), small.shape)).clip(0, 255).astype(np.uint8)
