"""`vgsd glassware train | detect | evaluate`."""

import json
import math
from pathlib import Path
from typing import Any

from tqdm import tqdm

from vgsd_core.cli.inputs import Photos
from vgsd_core.cli.options import Arguments, add_overwrite, at_least, command
from vgsd_core.errors import InputError
from vgsd_core.files import protect
from vgsd_core.inference.settings import DetectorSettings
from vgsd_core.photos import read_photo, write_image

SOURCES = "COCO files, folders with annotations.json, or folders of photos without glasses"


def register(commands: Any) -> None:
    group = commands.add_parser("glassware", help="Find drinking glasses.").add_subparsers(
        required=True, metavar="COMMAND"
    )
    training = command(group, "train", train, out="the model file, as NAME.safetensors")
    training.add_argument("data", type=Path, nargs="*", help=SOURCES)
    training.add_argument(
        "--variant", default="slda", help="slda (default), lda-glass, lda-background, lda-both, kmeans or hog"
    )
    training.add_argument(
        "--rendered", type=at_least(0), default=1200, help="glasses to render in front of the backgrounds"
    )
    training.add_argument("--rounds", type=at_least(0), default=2, help="of hard-negative mining")
    training.add_argument("--seed", type=at_least(0), default=0)

    detecting = command(group, "detect", detect, out="folder for detections.json and overlays/")
    detecting.add_argument("input", type=Path, help="a photo or a folder of photos")
    detecting.add_argument("--model", type=Path, help="default: the shipped detector")
    detecting.add_argument("--threshold", type=float, default=0.0, help="score above which a box is drawn")

    scoring = command(group, "evaluate", evaluate, out="folder for scores.json and the plots")
    scoring.add_argument("data", type=Path, nargs="+", help=SOURCES)
    scoring.add_argument("--model", type=Path, action="append", help="repeat it to compare models")
    for parser in (detecting, scoring):
        parser.add_argument(
            "--paper-scales", action="store_true", help="search 0.5 to 1.5 times the 160 x 72 window"
        )
    for parser in (training, detecting, scoring):
        parser.add_argument(
            "--device", default="auto", type=lambda text: DetectorSettings(device=text).device
        )  # type: ignore[call-arg]
        add_overwrite(parser)


def train(arguments: Arguments) -> None:
    """Train a detector on rendered glasses and on your own boxes."""
    import torch

    from vgsd_core.glassware import training
    from vgsd_core.glassware.coco import read_boxes
    from vgsd_core.glassware.encoding import VARIANTS
    from vgsd_core.glassware.examples import gather
    from vgsd_core.inference.backend import choose_device

    if arguments.variant not in VARIANTS:
        raise InputError(f"--variant must be one of {', '.join(VARIANTS)}")
    path = arguments.out / "glassware.safetensors" if arguments.out.is_dir() else arguments.out
    protect([path], arguments.overwrite)
    device = torch.device(choose_device(arguments.device))
    examples = gather(
        [photo for source in arguments.data for photo in read_boxes(source)],
        arguments.rendered,
        arguments.seed,
    )
    training.train(examples, arguments.variant, path, arguments.rounds, arguments.seed, device)
    print(f"wrote {path}")


def detect(arguments: Arguments) -> int:
    """Write each photo's best boxes with their scores, even those below the threshold."""
    from vgsd_core.glassware.detector import PAPER_SCALES, GlasswareDetector, draw_boxes

    photos, out, found, sure = Photos(arguments.input), arguments.out, [], 0
    overlays = {path: out / "overlays" / f"{name}.jpg" for path, name in photos.names.items()}
    protect([out / "detections.json", *overlays.values()], arguments.overwrite)
    detector = GlasswareDetector(arguments.model, arguments.device)
    out.mkdir(parents=True, exist_ok=True)
    for path, rgb in photos:
        boxes = detector.detect(rgb, -math.inf, PAPER_SCALES if arguments.paper_scales else None)
        found += [
            {"file": path.name, "bbox": [round(v, 1) for v in box[:4]], "score": round(box.score, 4)}
            for box in boxes
        ]
        drawn = [box for box in boxes if box.score > arguments.threshold]
        write_image(overlays[path], draw_boxes(rgb, drawn))
        sure += len(drawn)
    (out / "detections.json").write_text(json.dumps(found, indent=1))
    print(f"found {sure} glasses; wrote {out / 'detections.json'}")
    return int(photos.unreadable > 0)


def evaluate(arguments: Arguments) -> None:
    """Score detectors on COCO boxes, and plot their curves, topics and word maps."""
    from vgsd_core.glassware import plots
    from vgsd_core.glassware.coco import read_boxes
    from vgsd_core.glassware.detector import PAPER_SCALES, SHIPPED, GlasswareDetector
    from vgsd_core.glassware.evaluation import precision_recall

    photos, out, curves = (
        [photo for source in arguments.data for photo in read_boxes(source)],
        arguments.out,
        {},
    )
    example = next((photo for photo in photos if any(photo.upright)), None)
    if example is None:
        raise InputError("there is no upright glass to score on; give a COCO file with boxes")
    protect([out / "scores.json"], arguments.overwrite)
    out.mkdir(parents=True, exist_ok=True)
    for number, model in enumerate(arguments.model or [SHIPPED], 1):
        detector, scales = (
            GlasswareDetector(model, arguments.device),
            PAPER_SCALES if arguments.paper_scales else None,
        )
        name = model.stem if model.stem not in curves else f"{model.stem}-{number}"
        found = [
            detector.detect(read_photo(p.path), -math.inf, scales) for p in tqdm(photos, name, disable=None)
        ]
        curves[name] = precision_recall(photos, found)
        if "topics" in detector.encoding.tensors:
            plots.plot_topics(detector, out / f"{name}_topics.png")
            plots.plot_words(detector, read_photo(example.path), out / f"{name}_words.png")
    plots.plot_curves(curves, out / "precision_recall.png")
    scores = json.dumps({name: curve.summary() for name, curve in curves.items()}, indent=2)
    (out / "scores.json").write_text(scores)
    print(scores)
