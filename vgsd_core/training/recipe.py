"""A training run, as a YAML file describes it."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from vgsd_core.errors import InputError
from vgsd_core.files import read_yaml
from vgsd_core.network.config import NetworkConfig
from vgsd_core.schema import Config

PRESETS = Path(__file__).parent / "recipes"
_WITHOUT_CRI = {"contrast": False, "temporal": False, "spatial": False}
# The rows of the paper's tables 4 and 5: changes to the network, and to the losses.
ABLATIONS: dict[str, tuple[dict[str, object], dict[str, float]]] = {
    "baseline": ({"refine": False}, {"reflection": 0, "penalty": 0}),
    "cre": ({**_WITHOUT_CRI, "mask_use": "concatenate"}, {}),
    "lre": (dict(_WITHOUT_CRI), {}),
    "lre-cfa": ({"temporal": False, "spatial": False}, {}),
    "no-stb": ({"spatial": False}, {}),
    "no-ttb": ({"temporal": False}, {}),
    "no-coarse-loss": ({}, {"coarse": 0}),
    "no-reflection-loss": ({}, {"reflection": 0, "penalty": 0}),
    "no-penalty": ({}, {"penalty": 0}),
}


class Source(Config):
    path: str
    """`{data}` and `{renders}` stand for the folders given on the command line."""
    weight: float = Field(1.0, gt=0)
    """Its share of the samples is its share of all weights."""
    labels: str | None = None
    """A COCO file for the photos in `path`; a relative one is found beside the recipe."""
    reflections: str | None = None
    teacher: str | None = None
    """A model that labels this folder of photos."""
    unsure_bars: int = Field(0, ge=0)
    """Gaps between panes up to this many pixels count as unsure, as people outline a glass wall."""
    overlays: float = Field(0.0, ge=0, le=1)
    """The share of single photos that get a pane or a door jamb painted in."""


class Stage(Config):
    samples: int = Field(0, ge=0)
    epochs: float = Field(0, ge=0)
    """Added to `samples`, in passes over all frames."""
    batch: int = Field(8, ge=2)
    size: tuple[int, int] | None = None
    """Height and width; the network's own when left out."""
    frames: int = Field(1, ge=1, le=8)
    tune: Literal["all", "window"] = "all"
    """`window` trains only what comes after frames meet."""
    rate: tuple[float, float] = (1.0, 0.0)
    """Factors on the learning rates at the start and the end, with a cosine between."""
    warm_up: float = Field(0.0, ge=0, le=1)
    frozen_norms: bool = False


class LossWeights(Config):
    coarse: float = Field(1.0, ge=0)
    reflection: float = Field(1.0, ge=0)
    penalty: float = Field(1.0, ge=0)
    iou_slack: float = Field(0.0, ge=0, le=1)
    """A share of the image added to both sides of the IoU. Without it, a photo with no glass
    has an IoU near zero whatever is predicted, and so teaches almost nothing."""


class Recipe(Config):
    network: NetworkConfig | None = None
    start_from: str | None = None
    """A model to go on from, in place of `network`."""
    pruned_to: dict[str, Any] | None = None
    """Changes to the network of `start_from`, which is then distilled into that smaller shape."""
    pretrained: bool = True
    self_contained: bool = False
    """Store DINOv2 in the model file, in 8 bits, so that it needs no download."""
    sources: list[Source] = Field(min_length=1)
    stages: list[Stage] = Field(min_length=1)
    optimiser: Literal["adam", "adamw"] = "adamw"
    learning_rate: float = Field(1e-3, gt=0)
    encoder_learning_rate: float = Field(1e-4, ge=0)
    weight_decay: float = Field(0.02, ge=0)
    augment: Literal["flip", "full"] = "full"
    losses: LossWeights = LossWeights()
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    seed: int = Field(0, ge=0)

    @model_validator(mode="after")
    def _check(self) -> "Recipe":
        if (self.network is None) == (self.start_from is None):
            raise ValueError("a recipe needs either `network` or `start_from`")
        return self

    def ablated(self, name: str) -> "Recipe":
        if name not in ABLATIONS:
            raise InputError(f"the ablation '{name}' is not one of {', '.join(ABLATIONS)}")
        if self.network is None:
            raise InputError("an ablation needs a recipe with `network`")
        network, losses = ABLATIONS[name]
        return self.updated(network=self.network.updated(**network), losses=self.losses.updated(**losses))


def read_recipe(name: str, folders: dict[str, Path | None]) -> Recipe:
    """A preset or a YAML file, with its placeholders filled in."""
    preset = PRESETS / f"{name}.yaml"
    path = preset if preset.is_file() else Path(name)
    recipe = Recipe.checked(read_yaml(path))

    def filled(text: str | None) -> str | None:
        for placeholder, folder in folders.items():
            if text and f"{{{placeholder}}}" in text:
                if folder is None:
                    raise InputError(f"the recipe '{name}' needs --{placeholder}")
                text = text.replace(f"{{{placeholder}}}", str(folder))
        return text

    sources = [
        source.updated(
            path=filled(source.path),
            reflections=filled(source.reflections),
            labels=source.labels and str(path.parent / (filled(source.labels) or "")),
        )
        for source in recipe.sources
    ]
    return recipe.updated(sources=sources)
