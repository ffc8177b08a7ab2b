"""How a detector runs. These are also parameters of the node."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from vgsd_core.schema import Config


class DetectorSettings(Config):
    model: str = Field("accurate", description="accurate, fast, a model folder or file, or VGSD.pth")
    encoder_folder: str = Field("", description="Folder with the pretrained encoder, in place of the hub")
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$", description="auto, cpu, cuda or cuda:N")
    runtime: Literal["auto", "onnx", "torch"] = Field(
        "auto", description="auto (ONNX Runtime on a CPU, torch on a GPU), onnx or torch"
    )
    precision: Literal["auto", "float32", "reduced"] = Field(
        "auto", description="auto (by processor), float32, or reduced (float16, int8 or bfloat16)"
    )
    threads: int = Field(0, ge=0, le=256, description="Most CPU threads for the model; 0 is up to 4 cores")
    window_length: int = Field(3, ge=1, le=8, description="Frames that the network compares")
    window_spacing: int = Field(4, ge=1, le=60, description="Frames between the window's older frames")
    max_gap: float = Field(2.0, gt=0, description="Seconds between stamps that reset the window")
    smoothing: float = Field(0.7, ge=0, lt=1, description="Share of the last result that is kept; 0 is off")
    threshold: float = Field(0.5, gt=0, lt=1, description="Probability above which a pixel is glass")

    @property
    def encoder_path(self) -> Path | None:
        return Path(self.encoder_folder).expanduser() if self.encoder_folder else None
