"""One step of a stream as a single module, for CUDA graphs and ONNX."""

import torch
from torch import Tensor, nn

from vgsd_core.network.net import Prediction, VgsdNet


def as_images(prediction: Prediction) -> tuple[Tensor, Tensor]:
    """B x h x w probability and B x h x w x 3 reflection, in float32."""
    return prediction.logits[:, 0].float().sigmoid(), prediction.reflection.permute(0, 2, 3, 1).float()


class StreamingStep(nn.Module):
    def __init__(self, network: VgsdNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor, past: Tensor, first: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """`image` is H x W x 3 uint8 and `past` holds earlier features, ignored when `first`."""
        encoded = self.network.encode(self.network.normalise(image[None]))
        window = torch.cat([encoded.feature, torch.where(first, encoded.feature, past)])
        probability, reflection = as_images(self.network.decode(encoded, window[None]))
        return probability[0], reflection[0], encoded.feature[0]

    @torch.no_grad()
    def example(self, window_length: int) -> tuple[Tensor, Tensor, Tensor]:
        """Inputs of the right shapes and types, on the network's device."""
        device = self.network.mean.device
        image = torch.zeros(*self.network.config.input_size, 3, dtype=torch.uint8, device=device)
        feature = self.network.encode(self.network.normalise(image[None])).feature
        past = feature.repeat(max(window_length - 1, 1), 1, 1, 1).contiguous()
        return image, past, torch.ones(1, dtype=torch.bool, device=device)
