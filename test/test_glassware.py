import json
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from vgsd_core import ModelError
from vgsd_core.cli.main import main
from vgsd_core.glassware import Box, GlasswareDetector, topics
from vgsd_core.glassware.coco import Annotated
from vgsd_core.glassware.descriptors import WINDOW, describe
from vgsd_core.glassware.detector import window_scores
from vgsd_core.glassware.encoding import VARIANTS, Encoding
from vgsd_core.glassware.evaluation import precision_recall
from vgsd_core.glassware.rendering import PICTURE_SIDE, compose, refract, trace_glass
from vgsd_core.photos import write_image

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def patches(shots):
    return describe(shots[0][0].rgb[..., 1].copy()).flatten(0, 1)


def scene(seed):
    """A rendered glass at (124, 60) on a plain ground."""
    random, ground = np.random.default_rng(seed), np.full((PICTURE_SIDE, PICTURE_SIDE), 110, np.uint8)
    ground[::7] = 90
    window = compose(trace_glass(random), np.full_like(ground, 110), ground, random)
    return np.dstack([np.pad(window, ((60, 60), (124, 124)), mode="edge")] * 3)


def test_a_window_holds_15_by_37_descriptors_of_its_edges():
    stripes = np.tile(np.uint8([0, 0, 0, 0, 200, 200, 200, 200]), (WINDOW[0], WINDOW[1] // 8))
    described = describe(stripes)
    assert described.shape == (37, 15, 144)
    assert described.reshape(-1, 9).sum(0).argmax() == 0
    assert describe(np.ascontiguousarray(stripes.T)).reshape(-1, 9).sum(0).argmax() in (4, 5)


def test_inference_agrees_with_scikit_learn(patches):
    counts = GlasswareDetector(device="cpu").encoding.tensors["topics"]
    reference = topics.reference_model(counts, iterations=1000)
    ours = topics.activations(patches[::20], topics.word_weights(counts), iterations=300)
    np.testing.assert_allclose(ours, reference.transform(patches[::20].double().numpy()), atol=2e-3)


@pytest.mark.parametrize("variant", ["lda-glass", "slda"])
def test_two_topics_are_active_on_average(variant, patches, shots):
    encoding = Encoding.fit(variant, patches[:1500], patches[1500:], seed=0)
    assert encoding.encode(shots[0][0].rgb[..., 1].copy(), CPU).sum(0).mean() == pytest.approx(2, abs=0.02)
    assert (encoding.tensors["thresholds"].std() > 1e-4) == (variant == "slda")


@given(st.integers(1, 9), st.integers(1, 9))
def test_window_scores_are_a_correlation(rows, columns):
    features, template = torch.randn(3, rows + 4, columns + 2), torch.randn(3, 5, 3)
    torch.testing.assert_close(
        window_scores(features, template), F.conv2d(features[None], template[None])[0, 0], atol=1e-4, rtol=0
    )


def test_refraction_follows_snell_and_fresnel():
    angles = np.radians([0, 30, 180 - 60])
    rays = np.column_stack([np.sin(angles), np.zeros(3), -np.cos(angles)])
    onward, reflected, share = refract(rays, np.tile([0.0, 0, 1], (3, 1)))
    assert share[0] == pytest.approx(0.04) and onward[1, 0] == pytest.approx(0.5 / 1.5)
    np.testing.assert_array_equal(onward[2], reflected[2])


def test_precision_and_recall_by_hand():
    photos = [
        Annotated(Path(), [[0, 0, 10, 20], [50, 0, 20, 10], [90, 0, 10, 20]], [True, False, True]),
        Annotated(Path(), [], []),
    ]
    found = [
        [Box(1, 1, 10, 20, 0.9), Box(2, 2, 10, 20, 0.5), Box(50, 0, 20, 10, 0.8)],
        [Box(0, 0, 5, 5, 0.7)],
    ]
    curve = precision_recall(photos, found)
    np.testing.assert_allclose(
        [curve.precision, curve.recall, curve.background_boxes], [[1, 1 / 2, 1 / 3], [0.5] * 3, [0, 1, 1]]
    )
    assert curve.summary()["average_precision"] == 0.5


def test_the_command_keeps_boxes_below_the_threshold(tmp_path, capsys):
    write_image(tmp_path / "in/glass.png", scene(1))
    write_image(tmp_path / "in/plain.png", np.full((200, 200, 3), 99, np.uint8))
    write_image(tmp_path / "in/tiny.png", np.zeros((3, 3, 3), np.uint8))
    (tmp_path / "in/bad.jpg").write_text("no")
    assert main(["glassware", "detect", str(tmp_path / "in"), "--out", str(tmp_path)]) == 1
    assert "bad.jpg" in capsys.readouterr().err
    found = json.loads((tmp_path / "detections.json").read_text())
    x, y, width, height = found[0]["bbox"]
    assert found[0]["score"] > 0 and (x + width / 2, y + height / 2) == pytest.approx((160, 140), abs=12)
    assert max(box["score"] for box in found if box["file"] == "plain.png") < 0


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_trains_from_coco_boxes_and_is_scored(variant, shots, tmp_path, monkeypatch):
    monkeypatch.setattr("vgsd_core.glassware.encoding.TRAINING_PATCHES", 2000)
    for number in range(6):
        write_image(tmp_path / f"{number}.png", scene(number) if number < 4 else shots[number][0].rgb)
    coco = {
        "images": [{"id": number, "file_name": f"{number}.png"} for number in range(6)],
        "annotations": [{"image_id": number, "bbox": [126, 72, 68, 136]} for number in range(4)],
    }
    (tmp_path / "annotations.json").write_text(json.dumps(coco))
    model = str(tmp_path / "own.safetensors")
    assert (
        main(
            [
                "glassware",
                "train",
                str(tmp_path),
                "--variant",
                variant,
                "--rendered",
                "8",
                "--rounds",
                "1",
                "--out",
                model,
            ]
        )
        == 0
    )
    assert (
        main(["glassware", "evaluate", str(tmp_path), "--model", model, "--out", str(tmp_path / "out")]) == 0
    )
    assert (
        json.loads((tmp_path / "out/scores.json").read_text())["own"]["recall_at_5_background_boxes"] >= 0.75
    )
    assert len(list((tmp_path / "out").glob("*.png"))) == (3 if "lda" in variant else 1)


def test_a_model_of_the_other_detector_is_refused(tiny_model):
    with pytest.raises(ModelError, match="not a vgsd-glassware file"):
        GlasswareDetector(tiny_model)
