"""Driving the node's pipeline over a bag, frame by frame and the same way every time."""

import itertools
import json
import math
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from vgsd_core.arrays import Array
from vgsd_core.bags.choosing import Topics, choose_topics
from vgsd_core.bags.frames import FrameStream, Span, Step
from vgsd_core.bags.reader import Bag
from vgsd_core.bags.writer import BagWriter, write_bag
from vgsd_core.concurrency import read_ahead
from vgsd_core.errors import InferenceError, InputError
from vgsd_core.evaluation.report import RunReport
from vgsd_core.evaluation.tally import SCORES, Tally, open_tally
from vgsd_core.evaluation.trail import Trail, draw_map
from vgsd_core.inference.detection import Detection
from vgsd_core.mapping.grids import Geometry, read_plan, write_plan
from vgsd_core.photos import GLASS, list_photos, read_mask
from vgsd_core.pipeline import Frame, Pipeline
from vgsd_core.settings import Settings
from vgsd_core.topics import IMAGE_TOPICS, LATCHED, MAP_TOPICS, MapMessages, header_fields, image_fields

SUMMARY_VERSION = 1
NO_POINTS = np.zeros((0, 2))


@dataclass(frozen=True)
class ReplayOptions:
    topics: Topics = Topics()
    span: Span = Span()
    truth_folder: Path | None = None
    floor_plan: Path | None = None
    write_topics: bool = False
    suggestions: int = 0
    runs: int = 1
    """How many runs share the report."""


class TruthFolder:
    """Masks named by their frame's number in the bag, or by its stamp in seconds or nanoseconds."""

    def __init__(self, folder: Path | None) -> None:
        self.unused: dict[int | str, Path] = {}
        for path in list_photos(folder) if folder else ():
            try:
                number = float(path.stem)
                key = (
                    int(path.stem)
                    if path.stem.isdigit() and number < 1e9
                    else f"{number / (1e9 if number > 1e12 else 1):.3f}"
                )
            except ValueError:
                raise InputError(
                    f"{path} should be named by its frame's number or stamp, as 000012.png"
                ) from None
            self.unused[key] = path

    def take(self, index: int, stamp: float) -> Array | None:
        path = self.unused.pop(index, None) or self.unused.pop(f"{stamp:.3f}", None)
        return read_mask(path) if path else None


class Replay:
    def __init__(self, bag: Bag, settings: Settings, options: ReplayOptions) -> None:
        self._bag, self._options = bag, options
        self._topics, self._notes = choose_topics(bag, options.topics)
        self._stream = FrameStream(bag, self._topics, options.span)
        self._truth = TruthFolder(options.truth_folder)
        self._plan = read_plan(options.floor_plan) if options.floor_plan else (NO_POINTS, NO_POINTS)
        self.pipeline = Pipeline(settings, with_model=not self._topics.mask)
        self._trail, self._messages = Trail(), MapMessages(self.pipeline.mapper)
        self._output: BagWriter | None = None
        self._unmapped_because = ""

    def run(self, folder: Path) -> RunReport:
        """Write the results into an empty folder."""
        options, total = self._options, self._bag.counts[self._topics.image]
        size = self.pipeline.detector.backend.batch_size if self.pipeline.detector else 1
        with ExitStack() as stack:
            tally = stack.enter_context(
                open_tally(folder, math.ceil(total / options.span.stride), options.runs, options.suggestions)
            )
            self._output = stack.enter_context(write_bag(folder / "topics")) if options.write_topics else None
            progress = stack.enter_context(
                tqdm(total=total, desc=self._bag.path.name, unit="frame", leave=False, disable=None)
            )
            began = time.perf_counter()
            for steps, read_ms in read_ahead(self._batches(size)):
                self._process(steps, read_ms, tally)
                progress.update(steps[-1].index + 1 - progress.n)
            seconds = time.perf_counter() - began
        if not tally.frames:
            reasons = ", ".join(f"{reason} ({count})" for reason, count in self._stream.skipped.items())
            raise InputError(
                f"no frame of {self._topics.image} in {self._bag.path} can be used: "
                f"{reasons or 'none is in the time range'}"
            )
        tally.suggestions.write(folder / "to_label")
        return self._finish(folder, tally, seconds)

    def _batches(self, size: int) -> Iterator[tuple[list[Step], float]]:
        steps = iter(self._stream)
        while True:
            began = time.thread_time()
            if not (batch := list(itertools.islice(steps, size))):
                return
            yield batch, 1000 * (time.thread_time() - began) / len(batch)

    def _process(self, steps: list[Step], read_ms: float, tally: Tally) -> None:
        self._feed(steps[0].messages)
        began = time.perf_counter()
        detections = self._detect(steps)
        model_ms = 1000 * (time.perf_counter() - began) / max(len(detections), 1)
        for step in steps:
            self._feed(step.messages if step is not steps[0] else [])
            if step.frame is None or (detection := detections.get(step.index)) is None:
                continue
            began = time.perf_counter()
            self.pipeline.submit("", step.frame, detection, recorded=step.mask is not None)
            mapped = bool(self.pipeline.update_map(wait=False))
            costs = {"read_ms": read_ms, "model_ms": model_ms, "map_ms": 1000 * (time.perf_counter() - began)}
            mapper = self.pipeline.mapper
            if mapped:
                self._trail.add(mapper.position, *mapper.facing(""))
            self._unmapped_because = self.pipeline.cameras[""].waiting_for or self._unmapped_because
            truth = step.truth if step.truth is not None else self._truth.take(step.index, step.frame.stamp)
            tally.add(step.index, step.frame, detection, truth, costs | {"marked_cells": len(mapper.points)})
            self._record(step.time, step.frame, detection, mapped)

    def _feed(self, messages: list[tuple[str, Any]]) -> None:
        pipeline, camera = self.pipeline, self.pipeline.cameras[""]
        inboxes: dict[str, Any] = {
            "camera_info": camera.calibration, "depth_camera_info": camera.depth_calibration,
            "depth": camera.depth, "scan": pipeline.scans,
        }  # fmt: skip
        for role, message in messages:
            if role.startswith("tf"):
                pipeline.transforms.add_message(message, static=role == "tf_static")
            else:
                inboxes[role].add(message)

    def _detect(self, steps: list[Step]) -> dict[int, Detection]:
        frames = {step.index: step.frame for step in steps if step.frame}
        if self._topics.mask:
            return {
                step.index: Detection.of_mask(step.mask == GLASS, step.frame.rgb.shape[1::-1])
                for step in steps
                if step.frame and step.mask is not None
            }
        try:
            return dict(
                zip(frames, self.pipeline.detect("", list(frames.values())) if frames else [], strict=True)
            )
        except InferenceError as error:
            self._stream.skipped[str(error)] += len(frames)
            return {}

    def _record(self, when: float, frame: Frame, detection: Detection, mapped: bool) -> None:
        if self._output is None:
            return
        for topic, draw in IMAGE_TOPICS.items():
            fields = image_fields(header_fields(frame.header), draw(frame, detection))
            self._output.write(f"/{topic}", "sensor_msgs/msg/Image", when, fields)
        for topic, kind in MAP_TOPICS.items() if mapped else ():
            if changed := self._messages.fields(topic, frame.header):
                self._output.write(f"/{topic}", kind, when, changed, latched=topic in LATCHED)

    def _finish(self, folder: Path, tally: Tally, seconds: float) -> RunReport:
        pipeline, means, picture = self.pipeline, tally.means.result(), None
        mapper, notes = pipeline.mapper, self._bag.notes + self._notes
        marks = mapper.map.centres(mapper.map.marked_cells())
        if mapper.placement and mapper.placement.anchored:
            path = self._trail.path
            write_plan(
                folder / "glass_map.yaml",
                Geometry.around(np.concatenate([marks, path]), mapper.map.resolution),
                marks,
            )
            picture = draw_map(marks, path, *self._plan)
            means |= self._trail.score(marks, *self._plan) if self._options.floor_plan else {}
        elif mapper.placement:
            notes.append("there is no glass map, as the bag has no odometry on /tf")
        if self._unmapped_because:
            notes.append(
                f"{sum(pipeline.unmapped.values())} frames were not mapped; "
                f"the last lacked {self._unmapped_because}"
            )
        if problem := pipeline.cameras[""].range_problem:
            notes.append(problem)
        if self._truth.unused:
            notes.append(
                f"{len(self._truth.unused)} truth masks match no frame, "
                f"such as {min(self._truth.unused.values()).name}"
            )
        if self._topics.truth and not tally.labelled:
            notes.append(f"no mask on {self._topics.truth} has the stamp of a frame")
        summary = {
            "version": SUMMARY_VERSION,
            "bag": self._bag.path.name,
            "model": f"masks from {self._topics.mask}" if self._topics.mask else pipeline.settings.model,
            "device": pipeline.detector.backend.description if pipeline.detector else None,
            "topics": {role: topic for role, topic in vars(self._topics).items() if topic},
            "frames": tally.frames,
            "frames_with_truth": tally.labelled,
            "skipped": dict(self._stream.skipped),
            "unmapped": dict(pipeline.unmapped),
            **{name: means.get(name) for name in (*SCORES, "map_coverage", "map_false_marks")},
            "map_cells": len(marks) if picture is not None else None,
            "map_frame": mapper.map.frame or None,
            "time_ms": {stage: round(means[f"{stage}_ms"], 2) for stage in ("read", "model", "map")},
            "frames_per_second": round(tally.frames / seconds, 2),
            "notes": notes,
        }
        (folder / "summary.json").write_text(json.dumps(summary, indent=2))
        chart = [(index, stretch.result()) for index, stretch in tally.chart]
        return RunReport(
            summary, (folder / "overlay.mp4").read_bytes(), picture, chart, tally.worst.pictures()
        )
