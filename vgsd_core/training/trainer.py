"""The training loop: stages, checkpoints, curves, and several processes under torchrun."""

import math
import os
import time
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from vgsd_core.errors import InputError, ModelError, VgsdError
from vgsd_core.evaluation.datasets import score_videos
from vgsd_core.files import atomic_path
from vgsd_core.inference.backend import BFLOAT16_FLAG, choose_device, cpu_has
from vgsd_core.inference.catalogue import FOLDER_FILE
from vgsd_core.inference.detector import Detector
from vgsd_core.inference.model_file import save_network
from vgsd_core.inference.torch_backend import TorchBackend
from vgsd_core.network.layers import resize
from vgsd_core.network.net import Prediction
from vgsd_core.training.learner import Learner, starting_network
from vgsd_core.training.recipe import Recipe, Source, Stage
from vgsd_core.training.samples import Clip, Clips, Pool
from vgsd_core.training.sources import Video, coco_videos, find_videos
from vgsd_core.training.teacher import taught_videos

CHECKPOINT_VERSION = 1
PICTURE_EVERY = 100
SAMPLES_PER_STAGE = 10**9


def rate_factor(stage: Stage, progress: float) -> float:
    start, end = stage.rate
    warm = min(progress / stage.warm_up, 1) if stage.warm_up else 1
    return warm * (end + (start - end) * (1 + math.cos(math.pi * progress)) / 2)


class Trainer:
    """Trains into `folder`, going on from the checkpoint there if it has one."""

    def __init__(
        self, recipe: Recipe, folder: Path, *, device: str = "auto", encoder_folder: Path | None = None,
        workers: int = 0, checkpoint_seconds: float = 60.0, pools: list[Pool] | None = None,
    ) -> None:  # fmt: skip
        """`pools` replace the recipe's sources."""
        self.recipe, self.folder = recipe, folder
        self._workers, self._checkpoint_seconds = workers, checkpoint_seconds
        self._checkpoint = folder / "checkpoint.pt"
        if (folder / FOLDER_FILE).exists() and not self._checkpoint.exists():
            raise InputError(f"{folder} already holds a model; choose another folder")
        self.device = torch.device(choose_device(device))
        self.rank, self.processes = (int(os.environ.get(n, d)) for n, d in (("RANK", 0), ("WORLD_SIZE", 1)))
        if self.processes > 1:
            if self.device.type == "cuda":
                self.device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
                torch.cuda.set_device(self.device)
            dist.init_process_group("nccl" if self.device.type == "cuda" else "gloo")
        self._pools = pools or [self._pool(source) for source in recipe.sources]
        self.network, self._base = starting_network(recipe, self._pools, encoder_folder)
        self._learner = Learner(self.network.to(self.device, memory_format=torch.channels_last), recipe)  # type: ignore[call-overload]
        self._optimiser = self._learner.optimiser()
        self._dtype = self._choose_precision()
        self._scaler = torch.GradScaler(self.device.type, enabled=self._dtype == torch.float16)
        self.step = 0
        if self._checkpoint.exists():
            self._resume()

    def _choose_precision(self) -> torch.dtype:
        if self.recipe.precision != "auto":
            return getattr(torch, self.recipe.precision)
        if self.device.type == "cuda":
            return (
                torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
            )
        return torch.bfloat16 if cpu_has(BFLOAT16_FLAG) else torch.float32

    def _pool(self, source: Source) -> Pool:
        if source.teacher:
            return Pool(source, taught_videos(Path(source.path), source.teacher, self.folder / "teacher"))
        if source.labels:
            return Pool(source, coco_videos(Path(source.labels), Path(source.path)))
        reflections = Path(source.reflections) if source.reflections else None
        return Pool(source, find_videos(Path(source.path), "train", reflections))

    def run(self, validation: list[Video] | None = None) -> Path:
        """Train to the end and return the model file."""
        frames = sum(len(pool.places) for pool in self._pools)
        lengths = [
            math.ceil((stage.samples + stage.epochs * frames) / (stage.batch * self.processes))
            for stage in self.recipe.stages
        ]
        self._model: Any = self._learner
        if self.processes > 1:
            self._model = DistributedDataParallel(self._learner, find_unused_parameters=True)
        leads = self.rank == 0
        self._curves = SummaryWriter(str(self.folder / "curves"), purge_step=self.step + 1) if leads else None
        self._saved_at = time.monotonic()
        with tqdm(
            total=sum(lengths), initial=self.step, unit="step", disable=not leads, mininterval=1
        ) as bar:
            for number, length in enumerate(lengths):
                done = self.step - sum(lengths[:number])
                if done < length:
                    self._run_stage(number, range(done, length), bar)
                    if validation and self._curves:
                        scores = self.score(validation)
                        bar.write(
                            f"stage {number + 1}: " + ", ".join(f"{n} {v:.4g}" for n, v in scores.items())
                        )
                        for name, value in scores.items():
                            self._curves.add_scalar(f"validation/{name}", value, self.step)
        if self._curves:
            self._curves.close()
            whole = self.recipe.self_contained
            save_network(self.network, self.folder / FOLDER_FILE, None if whole else self._base, True, whole)
        if self.processes > 1:
            dist.destroy_process_group()
        return self.folder / FOLDER_FILE

    def score(self, videos: list[Video]) -> dict[str, float]:
        return score_videos(Detector(backend=TorchBackend(self.network.eval(), window_length=3)), videos)

    def _run_stage(self, number: int, steps: range, bar: Any) -> None:
        stage = self.recipe.stages[number]
        clips = Clips(self._pools, self.recipe, stage.size or self.network.config.input_size, stage.frames)
        firsts = (number * SAMPLES_PER_STAGE + (s * self.processes + self.rank) * stage.batch for s in steps)
        batches = [list(range(first, first + stage.batch)) for first in firsts]
        self._learner.enter(stage)
        for step, batch in zip(
            steps, DataLoader(clips, batch_sampler=batches, num_workers=self._workers), strict=True
        ):
            torch.manual_seed(self.recipe.seed + self.step * self.processes + self.rank)
            for group in self._optimiser.param_groups:
                group["lr"] = group["peak_lr"] * rate_factor(stage, (step + 0.5) / steps.stop)
            loss = self._learn(Clip(*(part.to(self.device) for part in batch)), stage)
            bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
            bar.update()
            if step == steps[-1] or time.monotonic() - self._saved_at > self._checkpoint_seconds:
                self._save()

    def _learn(self, clips: Clip, stage: Stage) -> float:
        with torch.autocast(self.device.type, self._dtype, enabled=self._dtype != torch.float32):
            terms, prediction = self._model(clips, stage)
        loss = torch.stack(list(terms.values())).sum()
        if not loss.isfinite():
            raise VgsdError(f"the loss is not finite at step {self.step}; lower the learning rate")
        self._optimiser.zero_grad()
        self._scaler.scale(loss).backward()
        self._scaler.unscale_(self._optimiser)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 2.0, foreach=True)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self.step += 1
        if self._curves:
            for name, value in terms.items():
                self._curves.add_scalar(f"loss/{name}", value.item(), self.step)
            if self.step % PICTURE_EVERY == 1:
                self._curves.add_image(
                    "photo, label, prediction, reflection", _picture(clips, prediction), self.step
                )
        return loss.item()

    def _identity(self) -> str:
        return f"{self.processes} processes, {self.recipe.model_dump_json(exclude_defaults=True)}"

    def _save(self) -> None:
        self._saved_at = time.monotonic()
        if self.rank:
            return
        state = {
            "version": CHECKPOINT_VERSION, "run": self._identity(), "step": self.step,
            "network": self.network.state_dict(), "optimiser": self._optimiser.state_dict(),
            "scaler": self._scaler.state_dict(),
        }  # fmt: skip
        with atomic_path(self._checkpoint) as scratch:
            torch.save(state, scratch)

    def _resume(self) -> None:
        try:
            state = torch.load(self._checkpoint, self.device, weights_only=True)
            version, run = state["version"], state["run"]
        except Exception as error:  # Unpickling a damaged file can raise nearly anything.
            raise ModelError(f"{self._checkpoint} is damaged ({type(error).__name__})") from error
        if version > CHECKPOINT_VERSION:
            raise ModelError(f"{self._checkpoint} has format version {version}; upgrade vgsd_ros")
        if run != self._identity():
            raise InputError(
                f"{self.folder} holds a run with another recipe or process count; choose another folder"
            )
        self.network.load_state_dict(state["network"])
        self._optimiser.load_state_dict(state["optimiser"])
        self._scaler.load_state_dict(state["scaler"])
        self.step = state["step"]


def _picture(clips: Clip, prediction: Prediction) -> torch.Tensor:
    photo = clips.rgb[0, 0].permute(2, 0, 1) / 255
    glass, reflection = (resize(x[:1].detach().float(), photo.shape[1:])[0] for x in prediction[:2])  # type: ignore[index]
    panels = (photo, clips.glass[0, :1] / 255, glass.sigmoid(), reflection.clamp(0, 1))
    return torch.cat([panel.expand(3, -1, -1) for panel in panels], 2)
