import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from conftest import TINY
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file

from vgsd_core import Detector, InferenceError, InputError, ModelError
from vgsd_core.evaluation.datasets import score_videos
from vgsd_core.inference.catalogue import WEIGHTS
from vgsd_core.inference.model_file import save_network
from vgsd_core.inference.smoothing import Smoother
from vgsd_core.inference.window import Window
from vgsd_core.training.sources import find_videos

FRAMES = np.random.default_rng(0).integers(0, 256, (8, *TINY.input_size, 3), np.uint8)


def plain(model, **settings):
    return Detector(
        model, **{"device": "cpu", "runtime": "torch", "precision": "float32", "smoothing": 0, **settings}
    )


@pytest.mark.parametrize("runtime", ["torch", "onnx"])
@torch.no_grad()
def test_streaming_equals_the_three_frame_pass(tiny_model, tiny_network, runtime):
    detector = plain(tiny_model, runtime=runtime, window_spacing=2)
    for now, frame in enumerate(FRAMES):
        clip = torch.from_numpy(FRAMES[[now, max(now - 1, 0), max(now - 3, 0)]])
        expected = tiny_network(tiny_network.normalise(clip)[None]).logits[0, 0].sigmoid()
        np.testing.assert_allclose(detector.push(frame).small, expected, atol=1e-4)


@pytest.mark.parametrize(("runtime", "kind"), [("onnx", "int8"), ("torch", "bfloat16")])
def test_reduced_precision_gives_nearly_the_same_mask(shots, runtime, kind):
    reduced, rgb = plain("fast", runtime=runtime, precision="reduced"), shots[0][0].rgb
    assert kind in reduced.backend.description
    assert (reduced.push(rgb).mask != plain("fast").push(rgb).mask).mean() < 0.02


def test_each_frame_is_encoded_once(tiny_model):
    detector, encoded = plain(tiny_model), []
    detector.backend._network.encoder.register_forward_hook(
        lambda _, images, __: encoded.append(len(images[0]))
    )
    for frame in FRAMES:
        detector.push(frame)
    assert encoded == [1] * len(FRAMES)


def test_a_batch_equals_single_frames_across_a_gap(tiny_model):
    stamps, single = [0, 0.1, 0.2, 9, 9.1, 9.2, 9.3, 9.4], plain(tiny_model, smoothing=0.5)
    for frame, stamp, batched in zip(FRAMES, stamps, single.fork().push_many(FRAMES, stamps), strict=True):
        np.testing.assert_allclose(single.push(frame, stamp).small, batched.small, atol=1e-4)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("model", ["fast", "accurate"])
def test_the_cuda_graph_agrees_with_the_cpu(model, shots):
    on_gpu, on_cpu = Detector(model, device="cuda"), Detector(model, device="cpu", precision="float32")
    for shot, _ in shots[:6]:
        assert (on_gpu.push(shot.rgb).mask != on_cpu.push(shot.rgb).mask).mean() < 0.01


@pytest.mark.parametrize(
    ("stamp", "crop", "resets"), [(10.1, 0, False), (20, 0, True), (9, 0, True), (10.1, 9, True)]
)
def test_what_resets_the_window(tiny_model, stamp, crop, resets):
    detector, frame = plain(tiny_model, smoothing=0.5), FRAMES[1][crop:]
    detector.push(FRAMES[0], 10.0)
    assert np.array_equal(detector.push(frame, stamp).small, detector.fork().push(frame).small) == resets


@given(st.integers(1, 6), st.integers(1, 5), st.integers(1, 40))
def test_window_ages(length, spacing, count):
    window = Window(length, spacing)
    for number in range(count):
        window.add(number)
    assert window.past() == [max(count - 1 - n * spacing, 0) for n in range(length - 1)]


def test_smoothing_follows_a_change_within_three_frames(shots):
    smoother, keep, rgb = Smoother(), Detector("fast").settings.smoothing, shots[0][0].rgb
    for _ in range(20):
        smoother.update(rgb, np.ones((60, 80), np.float32), keep, 0)
    after = [smoother.update(rgb, np.zeros((60, 80), np.float32), keep, 0).mean() for _ in range(3)]
    assert after[0] > 0.5 > after[2]


@pytest.mark.parametrize("threshold", [0.3, 0.5])
@pytest.mark.parametrize("start", [0, 1])
def test_a_doubtful_pane_stays_as_it_was_last_called(shots, start, threshold):
    smoother, rgb = Smoother(), shots[0][0].rgb
    wavering = threshold + np.resize([0.1, 0.1, 0.1, -0.1, -0.1, -0.1], 30)
    for value in [start] * 5 + list(wavering):
        steady = smoother.update(rgb, np.full((60, 80), value, np.float32), 0.7, 0, threshold)
        assert (np.median(steady) > threshold) == start


@pytest.mark.parametrize("shape", [(1, 1), (37, 501), (900, 333)])
def test_results_have_the_frames_size(shape):
    result = Detector("fast").push(np.full((*shape, 3), 99, np.uint8))
    assert result.mask.shape == result.probability.shape == result.reflection.shape[:2] == shape


@pytest.mark.parametrize(
    "frame", [np.zeros((4, 4)), np.zeros((4, 4, 3)), np.zeros((0, 4, 3), np.uint8), "a.jpg"]
)
def test_bad_frames_are_explained(tiny_model, frame):
    with pytest.raises(InputError, match=r"H x W x 3 uint8|empty"):
        plain(tiny_model).push(frame)


def test_nan_is_an_error_and_never_an_empty_mask(tiny_network, tmp_path):
    tiny_network.decoder.stages[0][1].running_var.fill_(-1)
    save_network(tiny_network, tmp_path / "nan.safetensors")
    with pytest.raises(InferenceError, match="NaN"):
        plain(tmp_path / "nan.safetensors").push(FRAMES[0])


def test_running_out_of_memory_costs_one_frame(tiny_model):
    detector = plain(tiny_model)
    hook = detector.backend._network.encoder.register_forward_hook(lambda *_: torch.empty(2**60))
    with pytest.raises(InferenceError, match="the network failed"):
        detector.push(FRAMES[0])
    hook.remove()
    np.testing.assert_array_equal(detector.push(FRAMES[1]).small, detector.fork().push(FRAMES[1]).small)


def test_missing_foreign_damaged_and_newer_models(tiny_model, tmp_path):
    (tmp_path / "cut").write_bytes(tiny_model.read_bytes()[:-100])
    save_file({"x": torch.ones(1)}, tmp_path / "foreign")
    save_file({"x": torch.ones(1)}, tmp_path / "newer", {"format": "vgsd-model", "version": "99"})
    for name, message in {
        "none": "vgsd fetch",
        "cut": "damaged",
        "foreign": "not a vgsd-model",
        "newer": "upgrade",
    }.items():
        with pytest.raises(ModelError, match=message):
            Detector(tmp_path / name)


def test_a_misspelt_setting_is_named():
    with pytest.raises(InputError, match="did you mean 'threshold'"):
        Detector(treshold=0.4)


def test_a_second_start_needs_neither_torch_nor_ros_and_mends_a_damaged_cache(tmp_path):
    code = (
        "import sys, numpy, vgsd_core; vgsd_core.Detector('fast', "
        "device='cpu').push(numpy.zeros((9, 9, 3), 'u1'));"
        "print(sorted({'torch', 'rclpy'} & set(sys.modules)))"
    )

    def imported():
        return subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)}, text=True
        ).strip()

    assert (imported(), imported()) == ("['torch']", "[]")
    next(tmp_path.glob("vgsd/*.onnx")).write_bytes(b"rubbish")
    assert imported() == "['torch']"


def test_shipped_weights_fit_their_budget():
    assert 0 < sum(path.stat().st_size for path in WEIGHTS.iterdir()) < 20e6


@pytest.mark.parametrize(
    ("model", "least_iou", "most_false"), [("accurate", 0.735, 0.009), ("fast", 0.635, 0.005)]
)
def test_shipped_models_find_real_glass(shared, model, least_iou, most_false):
    detector = Detector(model)
    assert score_videos(detector, find_videos(shared / "data/glass/val"))["iou"] >= least_iou
    assert score_videos(detector, find_videos(shared / "data/no-glass/val"))["false_glass"] <= most_false
