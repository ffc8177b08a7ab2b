"""Labels drawn as polygons, in LabelMe's or COCO's format."""

import json
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.errors import InputError, first_line
from vgsd_core.photos import GLASS, UNSURE, check_size

# In painting order: a "background" shape cuts a hole in a pane.
CLASSES = {"glass": GLASS, "unsure": UNSURE, "background": 0}
SUBPIXEL_BITS = 3


@dataclass(frozen=True)
class Polygons:
    shape: tuple[int, int]
    """Height and width of the image that they were drawn on."""
    outlines: list[tuple[str, Array]]

    def __post_init__(self) -> None:
        check_size(*self.shape[::-1])

    def add(self, label: str, coordinates: Any) -> None:
        name, points = label.strip().lower().strip("_"), np.array(coordinates, float).reshape(-1, 2)
        if name not in CLASSES:
            raise ValueError(f"the label '{label.strip()}' is not one of {', '.join(CLASSES)}")
        if not len(points) or not np.isfinite(points).all():
            raise ValueError(f"a '{name}' outline has a point that is not a number, or none at all")
        self.outlines.append((name, points))

    def draw(self) -> Array:
        labels = np.zeros(self.shape, np.uint8)
        for name, points in sorted(self.outlines, key=lambda item: list(CLASSES).index(item[0])):
            corners = np.rint((points - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)
            cv2.fillPoly(labels, [corners], (CLASSES[name],), shift=SUBPIXEL_BITS)
        return labels


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {error}") from error


def read_labelme(path: Path) -> Polygons:
    content = read_json(path)
    try:
        polygons = Polygons((int(content["imageHeight"]), int(content["imageWidth"])), [])
        for shape in content["shapes"]:
            points, kind = np.array(shape["points"], float), shape.get("shape_type") or "polygon"
            if kind == "rectangle":
                (left, top), (right, bottom) = points.min(0), points.max(0)
                points = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
            elif kind != "polygon":
                raise ValueError(f"a {kind} is neither a polygon nor a rectangle")
            polygons.add(str(shape["label"]), points)
        return polygons
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is not a usable LabelMe file: {first_line(error)}") from error


def coco_image_path(folder: Path, file_name: str) -> Path:
    relative = Path(*PureWindowsPath(file_name).parts)
    nested = folder / "images" / relative
    return nested if nested.is_file() else folder / relative


def read_coco(path: Path, folder: Path) -> list[tuple[Path, Polygons]]:
    content = read_json(path)
    try:
        names = {category["id"]: category["name"] for category in content["categories"]}
        photos = {
            image["id"]: (
                coco_image_path(folder, image["file_name"]),
                Polygons((int(image["height"]), int(image["width"])), []),
            )
            for image in content["images"]
        }
        for note in content["annotations"]:
            if not isinstance(note["segmentation"], list) or not note["segmentation"]:
                raise ValueError(
                    f"annotation {note.get('id')} has no polygon; export polygons, not boxes or RLE"
                )
            for coordinates in note["segmentation"]:
                photos[note["image_id"]][1].add(names[note["category_id"]], coordinates)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is not a usable COCO file: {first_line(error)}") from error
    return list(photos.values())


def labelme_draft(mask: Array, image_name: str) -> dict[str, Any]:
    """A mask as a few LabelMe polygons that are easy to correct."""
    outlines, hierarchy = cv2.findContours(mask.astype(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    shapes = []
    for index, outline in enumerate(outlines):
        points = cv2.approxPolyDP(outline, 0.005 * max(mask.shape), closed=True)[:, 0] + 0.5
        if len(points) >= 3 and cv2.contourArea(outline) > 0.001 * mask.size:
            label = "glass" if hierarchy[0, index, 3] < 0 else "background"
            shapes.append(
                {
                    "label": label,
                    "points": points.tolist(),
                    "shape_type": "polygon",
                    "group_id": None,
                    "flags": {},
                }
            )
    return {
        "version": "5.0.1", "flags": {}, "shapes": shapes, "imagePath": image_name, "imageData": None,
        "imageHeight": mask.shape[0], "imageWidth": mask.shape[1],
    }  # fmt: skip
