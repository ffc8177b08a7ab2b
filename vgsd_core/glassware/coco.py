"""Photos with COCO boxes."""

from pathlib import Path
from typing import NamedTuple

from vgsd_core.errors import InputError, first_line
from vgsd_core.photos import list_photos
from vgsd_core.training.polygons import coco_image_path, read_json


class Annotated(NamedTuple):
    path: Path
    boxes: list[list[float]]
    """x, y, width, height."""
    upright: list[bool]
    """False where a box has `"upright": false` or is a crowd; those count neither way."""


def read_boxes(path: Path) -> list[Annotated]:
    """A COCO file, a folder with annotations.json, or a folder of photos that hold no glass."""
    if path.is_dir() and not (path / "annotations.json").is_file():
        if labels := next(path.glob("*.json"), None):
            raise InputError(
                f"{path} has no annotations.json; if its boxes are in {labels.name}, give that file"
            )
        return [Annotated(photo, [], []) for photo in list_photos(path, recursive=True)]
    path = path / "annotations.json" if path.is_dir() else path
    content = read_json(path)
    try:
        photos = {
            i["id"]: Annotated(coco_image_path(path.parent, i["file_name"]), [], [])
            for i in content["images"]
        }
        for note in content["annotations"]:
            x, y, width, height = map(float, note["bbox"])
            if not (width > 0 and height > 0):
                raise ValueError(f"annotation {note.get('id')} has an empty box")
            photos[note["image_id"]].boxes.append([x, y, width, height])
            photos[note["image_id"]].upright.append(
                bool(note.get("upright", True)) and not note.get("iscrowd")
            )
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is not a usable COCO file: {first_line(error)}") from error
    return list(photos.values())
