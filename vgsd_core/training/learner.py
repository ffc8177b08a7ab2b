"""The network as it is trained: where it starts, and its losses on a batch."""

from pathlib import Path

import torch
from torch import Tensor, nn

from vgsd_core.errors import ModelError
from vgsd_core.inference import catalogue
from vgsd_core.inference.model_file import load_network
from vgsd_core.inference.pretrained import backbone_state, default_base
from vgsd_core.network.config import DINOV2
from vgsd_core.network.extraction import ExtractionBlock
from vgsd_core.network.net import Prediction, VgsdNet
from vgsd_core.training.losses import loss_terms
from vgsd_core.training.pruning import pruned
from vgsd_core.training.recipe import Recipe, Stage
from vgsd_core.training.samples import Clip, Clips, Pool

AFTER_FRAMES_MEET = ("integration", "decoder")
PRUNING_SAMPLES = 200


def starting_network(
    recipe: Recipe, pools: list[Pool], encoder_folder: Path | None
) -> tuple[VgsdNet, str | None]:
    """The network, and the name of its frozen encoder if a model file can leave that out."""
    torch.manual_seed(recipe.seed)
    if recipe.start_from:
        network = load_network(recipe.start_from, encoder_folder)
        if recipe.pruned_to is None:
            return network, catalogue.read_header(catalogue.locate(recipe.start_from)).base
        config = network.config.updated(**recipe.pruned_to)
        clips = Clips(pools, recipe, config.input_size, frames=1)
        return pruned(network, config, torch.cat([clips[n].rgb for n in range(PRUNING_SAMPLES)])), None
    assert recipe.network is not None
    network = VgsdNet(recipe.network)
    for block in network.modules():
        if isinstance(block, ExtractionBlock):  # Blocks that start as the identity learn sooner.
            for layer in (block.position, block.attention.output, block.mlp[-1]):
                for tensor in layer.parameters():
                    nn.init.zeros_(tensor)
    if not recipe.pretrained:
        return network, None
    base = default_base(recipe.network)
    missing = network.load_state_dict(backbone_state(recipe.network, base, encoder_folder), strict=False)[0]
    if lacking := [n for n in missing if "backbone" in n and not n.endswith((".up", ".down", "_tracked"))]:
        raise ModelError(f"the encoder's weights lack {lacking[0]}")
    return network, base if recipe.network.encoder == DINOV2 else None


class Learner(nn.Module):
    def __init__(self, network: VgsdNet, recipe: Recipe) -> None:
        super().__init__()
        self.network, self.recipe = network, recipe

    def optimiser(self) -> torch.optim.Optimizer:
        groups: dict[tuple[float, float], list[Tensor]] = {}
        for name, tensor in self.network.named_parameters():
            if tensor.requires_grad:
                rate = self.recipe.encoder_learning_rate if "backbone" in name else self.recipe.learning_rate
                decayed = tensor.dim() > 1 or self.recipe.optimiser == "adam"
                groups.setdefault((rate, self.recipe.weight_decay * decayed), []).append(tensor)
        kind = torch.optim.Adam if self.recipe.optimiser == "adam" else torch.optim.AdamW
        return kind(
            [
                {"params": tensors, "peak_lr": rate, "weight_decay": decay}
                for (rate, decay), tensors in groups.items()
            ],
            foreach=True,
        )

    def enter(self, stage: Stage) -> None:
        for name, part in self.network.named_children():
            part.train(stage.tune == "all" or name in AFTER_FRAMES_MEET)
        for module in self.network.modules():
            if stage.frozen_norms and isinstance(module, nn.BatchNorm2d):
                module.eval()

    def forward(self, clips: Clip, stage: Stage) -> tuple[dict[str, Tensor], Prediction]:
        rgb, glass, sure, reflection, has_reflection = (part.flatten(0, 1) for part in clips)
        with torch.set_grad_enabled(stage.tune == "all"):
            encoded = self.network.encode(self.network.normalise(rgb))
        prediction = self.network.decode(encoded, encoded.feature.unflatten(0, clips.rgb.shape[:2]))
        targets = (glass[:, None] / 255, sure[:, None] / 255, reflection.permute(0, 3, 1, 2) / 255)
        with torch.autocast(rgb.device.type, enabled=False):
            return loss_terms(prediction, *targets, has_reflection, self.recipe.losses), prediction
