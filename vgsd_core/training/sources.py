"""Finding labelled photos and videos, whichever way they are laid out."""

from dataclasses import dataclass
from pathlib import Path

from vgsd_core.arrays import Array
from vgsd_core.errors import InputError
from vgsd_core.files import natural_key
from vgsd_core.photos import list_photos, read_mask, read_photo
from vgsd_core.training.polygons import Polygons, read_coco, read_labelme


@dataclass(frozen=True)
class Frame:
    image: Path
    label: Path | Polygons
    reflection: Path | None = None

    def read(self) -> tuple[Array, Array]:
        """The photo and its labels, which may differ in size but not in shape."""
        rgb = read_photo(self.image)
        labels = self.label.draw() if isinstance(self.label, Polygons) else read_mask(self.label)
        if abs(rgb.shape[0] * labels.shape[1] / (rgb.shape[1] * labels.shape[0]) - 1) > 0.05:
            raise InputError(
                f"{self.image} is {rgb.shape[1]} x {rgb.shape[0]} but its label is "
                f"{labels.shape[1]} x {labels.shape[0]}; was one of them rotated or cropped?"
            )
        return rgb, labels


Video = list[Frame]


def find_videos(path: Path, split: str = "train", reflections: Path | None = None) -> list[Video]:
    """All that is labelled under `path`. `split` picks a half of VGSD-D."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if (path / split).is_dir():
        path /= split
    coco = [path] if path.is_file() else [*path.glob("annotations.json"), *path.glob("*.coco.json")]
    if coco:
        videos = coco_videos(coco[0], coco[0].parent)
    elif (path / "masks").is_dir():
        videos = [[frame] for frame in _paired(path / "images", path / "masks")]
    elif folders := sorted([*path.glob("JPEGImages"), *path.glob("*/JPEGImages")], key=natural_key):
        videos = [_vgsd_video(folder.parent, reflections) for folder in folders]
    else:
        drawn = [(photo, photo.with_suffix(".json")) for photo in list_photos(path)]
        videos = [[Frame(photo, read_labelme(label))] for photo, label in drawn if label.is_file()]
    if not any(videos):
        raise InputError(
            f"{path} holds no labelled photos: expected images/ and masks/, <video>/JPEGImages/, "
            "LabelMe files beside their photos, or a COCO file"
        )
    return [video for video in videos if video]


def coco_videos(labels: Path, photos: Path) -> list[Video]:
    videos = [[Frame(*labelled)] for labelled in read_coco(labels, photos)]
    if not videos:
        raise InputError(f"{labels} holds no labelled photos")
    return videos


def _paired(images: Path, masks: Path) -> list[Frame]:
    by_stem = {mask.stem: mask for mask in list_photos(masks)}
    photos = list_photos(images)
    if lacking := [photo for photo in photos if photo.stem not in by_stem]:
        raise InputError(f"{lacking[0]} has no mask in {masks} ({len(lacking)} photos lack one)")
    return [Frame(photo, by_stem[photo.stem]) for photo in photos]


def _vgsd_video(folder: Path, reflections: Path | None) -> Video:
    targets = reflections / folder.name if reflections else folder / "Reflections"
    by_stem = (
        {p.stem.removesuffix("_fake_Rs_03"): p for p in list_photos(targets)} if targets.is_dir() else {}
    )
    frames = _paired(folder / "JPEGImages", folder / "SegmentationClassPNG")
    return [Frame(frame.image, frame.label, by_stem.get(frame.image.stem)) for frame in frames]
