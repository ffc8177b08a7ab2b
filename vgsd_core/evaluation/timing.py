"""Latency, start-up time and memory of each model, each measured in a fresh process."""

import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.inference import catalogue
from vgsd_core.inference.backend import choose_device, thread_count
from vgsd_core.inference.detector import Detector, fit_input
from vgsd_core.inference.settings import DetectorSettings
from vgsd_core.inference.smoothing import Smoother
from vgsd_core.network.config import RELEASED
from vgsd_core.photos import check_size

Row = dict[str, Any]
BASELINE_FRAMES = 4


def compare(
    settings: DetectorSettings, models: list[str | None], size: tuple[int, ...], frames: int
) -> list[Row]:
    """The baseline, then each model. None is the authors' network, whose time needs no real weights."""
    check_size(*size)
    for name in filter(None, models):
        catalogue.locate(name)
    with tempfile.TemporaryDirectory() as scratch:
        stand_in = Path(scratch) / "released.safetensors"
        rows = [_apart(_baseline, settings, size, stand_in)]
        for model in models:
            chosen = settings.updated(model=model or str(stand_in))
            first = _apart(_streaming, chosen, size, 1, time.time())
            row = _apart(_streaming, chosen, size, frames, time.time())
            extra = {"model": model or "released", "speed-up": rows[0]["median ms"] / row["median ms"]}
            rows.append(
                extra | row | {"first start s": first["second start s"], "first peak MB": first["peak MB"]}
            )
    return rows


def _apart(work: Callable[..., Row], *arguments: Any) -> Row:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def _frame(size: tuple[int, ...], index: int) -> Array:
    """A smooth random picture that pans."""
    picture = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
    return np.roll(cv2.resize(picture, size, interpolation=cv2.INTER_CUBIC), 3 * index, 1)


def _milliseconds(action: Callable[[Array], Any], size: tuple[int, ...], frames: int) -> list[float]:
    times = []
    for index in range(frames):
        rgb, began = _frame(size, index), time.perf_counter()
        action(rgb)
        times.append(1000 * (time.perf_counter() - began))
    return times


def _figures(times: list[float]) -> Row:
    percentiles = dict(
        zip(("median ms", "90% ms", "99% ms"), np.percentile(times, (50, 90, 99)).tolist(), strict=True)
    )
    return percentiles | {"peak MB": memory_megabytes(peak=True)}


def memory_megabytes(process: int | str = "self", peak: bool = False) -> int:
    """Resident memory. The peak from getrusage would count the parent's too."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.findall(rf"{'VmHWM' if peak else 'VmRSS'}:\s*(\d+)", status)[0]) // 1024


def _baseline(settings: DetectorSettings, size: tuple[int, ...], stand_in: Path) -> Row:
    """Eager float32, with three full passes for each mask."""
    import torch

    from vgsd_core.inference.model_file import save_network
    from vgsd_core.network.net import VgsdNet

    torch.set_num_threads(thread_count(settings.threads))
    torch.manual_seed(0)
    device, network = choose_device(settings.device), VgsdNet(RELEASED).eval()
    save_network(network, stand_in)
    network.to(device)

    @torch.no_grad()
    def mask(rgb: Array) -> Array:
        clip = torch.from_numpy(np.stack([fit_input(rgb, RELEASED) for _ in range(3)])).to(device)
        logits = network(network.normalise(clip).contiguous()[None]).logits
        return cv2.resize(logits[0, 0].cpu().numpy(), size) > 0

    times = _milliseconds(mask, size, BASELINE_FRAMES if device == "cpu" else 30)[1:]
    return {"model": "baseline", "runs on": f"{device}, torch, float32", **_figures(times)}


def _streaming(settings: DetectorSettings, size: tuple[int, ...], frames: int, spawned_at: float) -> Row:
    detector = Detector(**settings.model_dump())
    detection = detector.push(_frame(size, -1))
    start_up = time.time() - spawned_at
    figures = _figures(_milliseconds(lambda rgb: detector.push(rgb).mask, size, frames))
    config, smoother = detector.backend.config, Smoother()
    small = fit_input(_frame(size, 0), config)
    stages: dict[str, Callable[[Array], Any]] = {
        "resize ms": lambda rgb: fit_input(rgb, config),
        "network ms": lambda _: detector.backend.step(small, []),
        "smoothing ms": lambda _: smoother.update(small, detection.small, settings.smoothing, 0),
        "mask ms": lambda _: cv2.resize(detection.small, size) > settings.threshold,
    }
    medians = {
        name: float(np.median(_milliseconds(stage, size, min(frames, 7)))) for name, stage in stages.items()
    }
    return {"runs on": detector.backend.description, **figures, **medians, "second start s": start_up}
