"""Working out which of a bag's topics are the camera, its calibration and the range sensors."""

import os
import re
from dataclasses import dataclass, replace
from typing import Any

from vgsd_core.bags.reader import Bag, decode
from vgsd_core.errors import InputError
from vgsd_core.images import is_depth

IMAGES = ("Image", "CompressedImage")
NOT_A_CAMERA = re.compile(r"(^|[/_])(mask|truth|label)|/glass/")
NONE = "none"


@dataclass(frozen=True)
class Topics:
    """Empty means find it, and "none" means do without."""

    image: str = ""
    camera_info: str = ""
    depth: str = ""
    depth_camera_info: str = ""
    scan: str = ""
    mask: str = ""
    truth: str = ""


def choose_topics(bag: Bag, asked: Topics) -> tuple[Topics, list[str]]:
    """The topics to read, with "" for absent ones, and notes on what was left out."""
    if not bag.counts:
        raise InputError(f"{bag.path} holds no messages" + "".join(f"; {note}" for note in bag.notes))
    kinds = {"camera_info": ("CameraInfo",), "depth_camera_info": ("CameraInfo",), "scan": ("LaserScan",)}
    given = {
        role: _existing(bag, role, name, kinds.get(role, IMAGES))
        for role, name in vars(asked).items()
        if name
    }
    first = _first_messages(bag, bag.topics_of(*IMAGES))
    depths = [topic for topic, message in first.items() if message is not None and is_depth(message)]
    others = [topic for topic in first if topic not in (*depths, given.get("mask"), given.get("truth"))]
    cameras = _one_transport([topic for topic in others if not NOT_A_CAMERA.search(topic)] or others)
    if not given.get("image"):
        if len(cameras) > 1:
            raise InputError(
                f"{bag.path} has several cameras; pass --image-topic with one of {', '.join(cameras)}"
            )
        if not cameras and not given.get("mask"):
            raise InputError(f"{bag.path} has no camera images; its topics are {_listed(sorted(bag.kinds))}")
        given["image"] = cameras[0] if cameras else given["mask"]
    notes: list[str] = []

    def settle(role: str, candidates: list[str], near: str = "") -> None:
        closeness = {
            topic: len(os.path.commonprefix([topic.split("/"), near.split("/")])) for topic in candidates
        }
        best = [topic for topic in candidates if closeness[topic] == max(closeness.values())]
        if role not in given and len(best) > 1:
            notes.append(
                f"no {role} is used: pass --{role.replace('_', '-')}-topic with one of {', '.join(best)}"
            )
        given.setdefault(role, best[0] if len(best) == 1 else "")

    infos = bag.topics_of("CameraInfo")
    colour_infos = [topic for topic in infos if "depth" not in topic or "depth" in given["image"]]
    settle("camera_info", colour_infos, given["image"])
    settle("depth", _one_transport([topic for topic in depths if topic != given["image"]]), given["image"])
    settle(
        "depth_camera_info",
        ([t for t in infos if "depth" in t] or infos) if given["depth"] else [],
        given["depth"],
    )
    settle("scan", bag.topics_of("LaserScan"))
    return replace(asked, **given), notes


def _listed(topics: list[str]) -> str:
    return ", ".join(topics[:12]) + (f" and {len(topics) - 12} more" if len(topics) > 12 else "")


def _existing(bag: Bag, role: str, name: str, kinds: tuple[str, ...]) -> str:
    if name == NONE:
        return ""
    suited = bag.topics_of(*kinds)
    for topic in suited:
        if topic.strip("/") == name.strip().strip("/"):
            return topic
    raise InputError(
        f"{bag.path} has no {role} messages on {name}; the choices are {_listed(suited) or 'none'}"
    )


def _first_messages(bag: Bag, topics: list[str]) -> dict[str, Any]:
    first: dict[str, Any] = {}
    for record in bag.records(topics) if topics else ():
        if record.topic not in first:
            try:
                first[record.topic] = decode(record)
            except InputError:
                first[record.topic] = None
        if len(first) == len(topics):
            break
    return dict(sorted(first.items()))


def _one_transport(topics: list[str]) -> list[str]:
    """Without compressed copies of topics that are there raw."""
    return [topic for topic in topics if topic.rpartition("/compressed")[0] not in topics]
