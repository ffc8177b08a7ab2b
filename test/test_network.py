import numpy as np
import pytest
import torch
import torch.nn.functional as F
from conftest import TINY
from hypothesis import given
from hypothesis import strategies as st
from standin import reference_clip, standin_state

from vgsd_core import Detector, InputError, ModelError
from vgsd_core.inference.model_file import load_network
from vgsd_core.network.adapter import add_adapters, merge_adapters
from vgsd_core.network.extraction import Regions, RoutedAttention
from vgsd_core.network.net import Prediction, VgsdNet
from vgsd_core.training.losses import loss_terms, mask_loss, position_weights
from vgsd_core.training.recipe import ABLATIONS, LossWeights


@pytest.fixture(scope="module")
def released(shared, tmp_path_factory):
    path = tmp_path_factory.mktemp("released") / "VGSD.pth"
    state = standin_state(shared / "released-checkpoint/tensors.tsv")
    torch.save({"model": state | {"an.extra": torch.ones(1)}, "optimizer": {"lr": 0.1}}, path)
    return path


@pytest.mark.parametrize("size", [(224, 320), (416, 416)])
@torch.no_grad()
def test_released_checkpoint_matches_the_authors(released, shared, size):
    expected = np.load(shared / f"released-checkpoint/expected_{size[0]}x{size[1]}.npz")
    prediction = load_network(released)(reference_clip(*size))
    np.testing.assert_allclose(prediction.logits[0, :, ::3, ::3], expected["logits"], atol=1e-4)
    np.testing.assert_allclose(prediction.reflection[0, :, ::7, ::7], expected["reflection"], atol=1e-4)


def test_released_checkpoint_streams(released, shots):
    rgb = shots[0][0].rgb
    exported, plain = (
        Detector(released, device="cpu", runtime=r, precision="float32") for r in ("onnx", "torch")
    )
    np.testing.assert_allclose(exported.push(rgb).probability, plain.push(rgb).probability, atol=1e-4)


def test_released_checkpoint_that_lacks_a_tensor_is_refused(released, tmp_path):
    content = torch.load(released)
    del content["model"]["attn1_new.mlp2.0.bias"]
    torch.save(content, tmp_path / "VGSD.pth")
    with pytest.raises(ModelError, match=r"lacks the tensor integration\.spatial_mlp\.0\.bias"):
        load_network(tmp_path / "VGSD.pth")


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return (open, (str(tmp_path / "ran"), "w"))

    torch.save({"model": Touch()}, tmp_path / "VGSD.pth")
    with pytest.raises(ModelError, match="not the authors'"):
        load_network(tmp_path / "VGSD.pth")
    assert not (tmp_path / "ran").exists()


@given(st.integers(1, 30), st.integers(1, 30))
def test_regions_split_and_join_losslessly(height, width):
    x, regions = (
        torch.arange(2 * 3.0 * height * width).reshape(2, 3, height, width),
        Regions(height, width, 7),
    )
    assert torch.equal(regions.join(regions.split(x)), x)


@torch.no_grad()
def test_queries_read_only_glass_keys():
    torch.manual_seed(0)
    attention, x = RoutedAttention(TINY), torch.randn(1, 16, 14, 14)
    attention.local.weight.zero_()
    glass = torch.zeros(1, 1, 14, 14)
    glass[..., 5, 6] = 1
    # With one glass token in the whole frame, every query must return that token's value.
    masked = attention(x, glass)
    assert (masked - masked[..., :1, :1]).abs().max() < 1e-5
    assert (masked - attention(x, None)).abs().max() > 0.05


@torch.no_grad()
def test_a_query_with_no_glass_key_is_finite():
    attention, x = RoutedAttention(TINY), torch.randn(1, 16, 15, 17)
    assert attention(x, torch.zeros(1, 1, 15, 17)).isfinite().all()


@torch.no_grad()
def test_the_coarse_mask_and_the_other_frames_change_the_result(tiny_network):
    clip = torch.randn(1, 3, 3, *TINY.input_size)
    last = tiny_network.coarse_head[-1]
    last.bias -= tiny_network(clip).coarse.median()
    half_glass = tiny_network(clip).logits[0]
    assert (half_glass - tiny_network(clip[:, [0, 0, 0]]).logits[0]).abs().max() > 1e-3
    last.bias += 100
    assert (half_glass - tiny_network(clip).logits[0]).abs().max() > 1e-3


@pytest.mark.parametrize("name", ABLATIONS)
def test_every_ablation_learns(name):
    network = VgsdNet(TINY.updated(**ABLATIONS[name][0]))
    glass = (torch.rand(4, 1, 64, 64) > 0.5).float()
    scale = LossWeights(**ABLATIONS[name][1])
    terms = loss_terms(
        network(torch.randn(2, 2, 3, 64, 64)),
        glass,
        torch.ones_like(glass),
        torch.rand(4, 3, 64, 64),
        torch.ones(4),
        scale,
    )
    sum(terms.values()).backward()
    assert next(network.encoder.parameters()).grad.abs().sum() > 0


def test_merging_adapters_keeps_the_function():
    layers, x = torch.nn.Sequential(torch.nn.Linear(8, 6)), torch.randn(2, 5, 8)
    plain = layers(x)
    add_adapters(layers, 2)
    torch.nn.init.normal_(layers[0].up)
    adapted = layers(x)
    merge_adapters(layers)
    assert type(layers[0]) is torch.nn.Linear and not torch.allclose(plain, adapted)
    torch.testing.assert_close(layers(x), adapted)


def test_mask_loss_is_the_pixel_position_aware_loss():
    glass, logits = (torch.rand(2, 1, 40, 50) > 0.6).float(), torch.randn(2, 1, 40, 50)
    weights = 1 + 5 * (F.avg_pool2d(glass, 31, 1, 15) - glass).abs()
    torch.testing.assert_close(position_weights(glass, torch.ones_like(glass)), weights)
    total = lambda x: (x * weights).sum((1, 2, 3))  # noqa: E731
    p = logits.sigmoid()
    entropy = total(-glass * p.log() - (1 - glass) * (1 - p).log()) / total(1)
    overlap = (total(p * glass) + 1) / (total(p + glass - p * glass) + 1)
    torch.testing.assert_close(mask_loss(logits, glass, weights), (entropy + 1 - overlap).mean())


def test_reflection_terms_and_unsure_pixels():
    glass, sure = torch.zeros(1, 1, 8, 8), torch.ones(1, 1, 8, 8)
    glass[..., :4], sure[..., 6:] = 1, 0
    prediction = Prediction(torch.zeros(1, 1, 8, 8), torch.full((1, 3, 8, 8), 0.5), None)

    def terms(has_target):
        return loss_terms(
            prediction, glass, sure, torch.ones(1, 3, 8, 8), torch.tensor([has_target]), LossWeights()
        )

    assert terms(True)["reflection"] == pytest.approx(0.25 * 6 / 8)
    assert terms(False)["reflection"] == 0
    assert terms(False)["penalty"] == pytest.approx(0.25 * 2 / 8)
    before = terms(False)["mask"]
    prediction.logits[..., 6:] = 9
    assert terms(False)["mask"] == before


def test_an_impossible_configuration_is_explained():
    with pytest.raises(InputError, match="multiples of 14"):
        TINY.updated(encoder="dinov2_small")
