"""Saving and loading networks as safetensors that carry their configuration."""

from pathlib import Path

from safetensors.torch import load_file, save
from torch import Tensor

from vgsd_core.errors import ModelError
from vgsd_core.files import atomic_path
from vgsd_core.inference import catalogue
from vgsd_core.inference.pretrained import backbone_state
from vgsd_core.inference.released import released_state
from vgsd_core.inference.settings import DetectorSettings
from vgsd_core.network.adapter import merge_adapters
from vgsd_core.network.net import VgsdNet

ROW_SCALES = ".row_scales"


def load_network(model: str | Path, encoder_folder: Path | None = None) -> VgsdNet:
    """Load a model by name or path, in float32 and evaluation mode."""
    path = catalogue.locate(model)
    config, base = catalogue.read_header(path)
    state = released_state(path) if path.suffix in catalogue.RELEASED_SUFFIXES else _read_tensors(path)
    if base:
        state = backbone_state(config, base, encoder_folder) | state
    network = VgsdNet(config)
    fill(network, state, str(path))
    return network.eval()


def load_for_inference(settings: DetectorSettings) -> VgsdNet:
    network = load_network(settings.model, settings.encoder_path)
    merge_adapters(network)
    return network


def fill(network: VgsdNet, state: dict[str, Tensor], source: str) -> None:
    """Set every tensor of the network, ignoring extras: no part may run untrained."""
    for name, ours in network.state_dict().items():
        if not ours.is_floating_point():
            continue
        if name not in state or state[name].shape != ours.shape:
            raise ModelError(f"{source} lacks the tensor {name} of shape {list(ours.shape)}")
        ours.copy_(state[name])
        if not ours.isfinite().all():
            raise ModelError(f"{source} is damaged: {name} is not finite")


def _read_tensors(path: Path) -> dict[str, Tensor]:
    state = load_file(path)
    for name in [name for name in state if name + ROW_SCALES in state]:
        state[name] = state[name] * state[name + ROW_SCALES]
    return state


def save_network(
    network: VgsdNet, path: Path, base: str | None = None, half: bool = False, int8_encoder: bool = False
) -> None:
    """With `base`, the frozen encoder is named in the file and not stored."""
    frozen = {name for name, tensor in network.named_parameters() if not tensor.requires_grad}
    state = {}
    for name, tensor in network.state_dict().items():
        if not tensor.is_floating_point() or (base and name in frozen):
            continue
        tensor = tensor.cpu().contiguous()
        if int8_encoder and name in frozen and tensor.dim() == 2:
            scales = state[name + ROW_SCALES] = tensor.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            state[name] = (tensor / scales).round().char()
        else:  # Norm statistics can leave half precision's range, and are small anyway.
            state[name] = tensor.half() if half and tensor.dim() > 1 else tensor
    metadata = {
        "format": catalogue.FORMAT,
        "version": str(catalogue.FORMAT_VERSION),
        "config": network.config.model_dump_json(),
    }
    with atomic_path(path) as scratch:
        scratch.write_bytes(save(state, metadata | ({"base": base} if base else {})))
