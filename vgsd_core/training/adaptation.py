"""Tuning a trained model on a few photos of one site."""

from pathlib import Path

from vgsd_core.errors import InputError
from vgsd_core.evaluation.datasets import score_videos
from vgsd_core.inference.detector import Detector
from vgsd_core.inference.settings import DetectorSettings
from vgsd_core.training.recipe import read_recipe
from vgsd_core.training.samples import Pool
from vgsd_core.training.sources import find_videos
from vgsd_core.training.trainer import Trainer

HOLD_OUT_EVERY = 4


def adapt_to_site(
    settings: DetectorSettings, photos: Path, folder: Path, validation: Path | None, samples: int | None
) -> tuple[dict[str, float], dict[str, float]]:
    """Train into `folder`; returns the scores before and after, on photos that were not trained on."""
    videos = find_videos(photos)
    if validation:
        held_out = find_videos(validation, "test")
    elif len(videos) < HOLD_OUT_EVERY:
        raise InputError(
            f"{photos} has {len(videos)} labelled photos or videos; label about 20, or pass --validation"
        )
    else:
        held_out = videos[1::HOLD_OUT_EVERY]
        del videos[1::HOLD_OUT_EVERY]
    for video in videos:  # A bad file should stop the run now, not minutes in.
        for frame in video:
            frame.read()
    recipe = read_recipe("tune", {"data": photos}).updated(start_from=settings.model)
    if samples:
        recipe = recipe.updated(stages=[recipe.stages[0].updated(samples=samples)])
    before = score_videos(Detector(**settings.model_dump()), held_out)
    pools = [Pool(recipe.sources[0], videos)]
    model = Trainer(
        recipe, folder, device=settings.device, encoder_folder=settings.encoder_path, pools=pools
    ).run()
    return before, score_videos(Detector(**settings.updated(model=str(model)).model_dump()), held_out)
