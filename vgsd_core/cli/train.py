"""`vgsd train`, `vgsd adapt` and `vgsd evaluate`."""

import json
from pathlib import Path
from typing import Any

from vgsd_core import Detector
from vgsd_core.cli.options import Arguments, add_settings, at_least, command, given_settings
from vgsd_core.inference.settings import DetectorSettings
from vgsd_core.training.recipe import ABLATIONS, read_recipe
from vgsd_core.training.sources import find_videos

RUN_FOLDER = "folder for the model, checkpoint and curves; run again to resume"
LAYOUTS = "images/ and masks/, VGSD-D's layout, LabelMe or COCO"


def register(commands: Any) -> None:
    parser = command(commands, "train", train, out=RUN_FOLDER)
    parser.add_argument(
        "--recipe", default="tune", help="tune (default), accurate, fast, clean, paper, or a YAML file"
    )
    parser.add_argument("--data", type=Path, metavar="DIR", help=f"the recipe's {{data}}: {LAYOUTS}")
    parser.add_argument("--renders", type=Path, metavar="DIR", help="the recipe's {renders}")
    parser.add_argument("--reflections", type=Path, metavar="DIR", help="reflection targets of VGSD-D")
    parser.add_argument(
        "--validation", type=Path, metavar="DIR", help="labelled photos to score after each stage"
    )
    parser.add_argument("--ablation", choices=ABLATIONS, help="a row of the paper's tables 4 and 5")
    parser.add_argument(
        "--workers", type=at_least(0), default=0, help="processes that load data; use 8 with a GPU"
    )
    parser.add_argument("--checkpoint-seconds", type=float, default=60.0)
    add_settings(parser, names=("device", "encoder_folder"))

    parser = command(commands, "adapt", adapt, out=RUN_FOLDER)
    parser.add_argument("photos", type=Path, help=f"about 20 labelled photos of your site: {LAYOUTS}")
    parser.add_argument(
        "--validation", type=Path, metavar="DIR", help="photos to score on (default: a quarter is held out)"
    )
    parser.add_argument("--samples", type=at_least(1), help="how long to train")
    add_settings(parser, names=("model", "device", "encoder_folder"))

    parser = command(commands, "evaluate", evaluate)
    parser.add_argument("data", type=Path, nargs="+", help=LAYOUTS)
    add_settings(parser)


def train(arguments: Arguments) -> None:
    """Train a model by a recipe."""
    from vgsd_core.training.trainer import Trainer

    settings = DetectorSettings.checked(given_settings(arguments))
    recipe = read_recipe(arguments.recipe, {"data": arguments.data, "renders": arguments.renders})
    if arguments.ablation:
        recipe = recipe.ablated(arguments.ablation)
    if arguments.reflections:
        recipe = recipe.updated(
            sources=[s.updated(reflections=str(arguments.reflections)) for s in recipe.sources]
        )
    validation = find_videos(arguments.validation, "test") if arguments.validation else None
    trainer = Trainer(
        recipe, arguments.out, device=settings.device, encoder_folder=settings.encoder_path,
        workers=arguments.workers, checkpoint_seconds=arguments.checkpoint_seconds,
    )  # fmt: skip
    print(f"wrote {trainer.run(validation)}")


def adapt(arguments: Arguments) -> None:
    """Adapt a model to your site from a few labelled photos, and print scores before and after."""
    from vgsd_core.training.adaptation import adapt_to_site

    settings = DetectorSettings.checked(given_settings(arguments))
    before, after = adapt_to_site(
        settings, arguments.photos, arguments.out, arguments.validation, arguments.samples
    )
    print(f"on {after.pop('frames')} photos that were not trained on:\n{'':12}{'before':>8}{'after':>8}")
    for name in sorted(before.keys() & after.keys()):
        print(f"{name:12}{before[name]:8.3f}{after[name]:8.3f}")
    if after.get("iou", 1) < before.get("iou", 0):
        print("the adapted model is no better on these photos; label more of them, or keep the original")
    print(f"wrote {arguments.out}; use it with model:={arguments.out.resolve()}")


def evaluate(arguments: Arguments) -> None:
    """Score a model on labelled photos or videos, as JSON."""
    from vgsd_core.evaluation.datasets import score_videos

    sets = {str(path): find_videos(path, "test") for path in arguments.data}
    detector = Detector(**given_settings(arguments))
    print(json.dumps({path: score_videos(detector, videos) for path, videos in sets.items()}, indent=2))
