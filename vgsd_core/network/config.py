"""What a model file says about its network. Importing this does not import torch."""

from typing import Literal

from pydantic import Field, model_validator

from vgsd_core.schema import Config

DINOV2 = "dinov2_small"
DINOV2_HIDDEN = 1536
RESNEXT = "resnext101_32x4d"


class NetworkConfig(Config):
    """The defaults are the network of the paper."""

    encoder: str = RESNEXT
    """`dinov2_small`, or the timm name of a convolutional network."""
    input_size: tuple[int, int] = (416, 416)
    """Height and width to which frames are stretched."""
    resize: Literal["antialiased", "halving"] = "antialiased"
    encoder_hidden: int = Field(DINOV2_HIDDEN, ge=96, le=DINOV2_HIDDEN, multiple_of=96)
    """Neurons in each of DINOv2's MLPs; fewer means that it was pruned."""
    adapter_rank: int = Field(0, ge=0, le=384)
    adapter_blocks: int = Field(0, ge=0, le=12)
    """How many of DINOv2's upper blocks get a low-rank adapter."""
    pyramid_width: int = Field(256, ge=1, le=2048)
    pyramid_dilations: tuple[int, ...] = (12, 24, 36)
    coarse_width: int = Field(256, ge=0, le=2048)
    """Zero leaves out the coarse mask head."""
    lre_width: int = Field(128, ge=1, le=2048)
    lre_blocks: int = Field(4, ge=0, le=32)
    lre_kernel: Literal[1, 3] = 3
    regions: int = Field(7, ge=1)
    top_regions: int = Field(4, ge=1)
    mask_use: Literal["keys", "concatenate", "none"] = "keys"
    """How LRE takes the coarse mask: equation 1, the paper's CRE ablation, or not at all."""
    mlp_ratio: int = Field(4, ge=1, le=16)
    contrast_width: int = Field(32, ge=16, le=1024, multiple_of=16)
    refine: bool = True
    """False is the paper's baseline: the coarse mask is the result."""
    contrast: bool = True
    temporal: bool = True
    spatial: bool = True
    decoder_widths: tuple[int, ...] = Field((128, 128, 128, 128), min_length=1)
    """One for each encoder level that the decoder takes, deepest first."""
    head_width: int = Field(64, ge=0, le=1024)
    """Width of a last unit at twice the resolution; zero leaves it out."""

    @model_validator(mode="after")
    def _check(self) -> "NetworkConfig":
        stride = 14 if self.encoder == DINOV2 else 16
        if any(side % stride or not 2 * stride <= side <= 4096 for side in self.input_size):
            raise ValueError(f"input_size must be multiples of {stride}, up to 4096")
        if not self.coarse_width and (self.mask_use != "none" or not self.refine):
            raise ValueError("this network needs the coarse mask, so coarse_width cannot be 0")
        if self.adapter_blocks and (self.encoder != DINOV2 or not self.adapter_rank):
            raise ValueError(f"adapter_blocks needs the {DINOV2} encoder and an adapter_rank")
        return self


# The authors' code adds the mask per query, which the softmax cancels.
RELEASED = NetworkConfig(coarse_width=0, mask_use="none")
