import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from vgsd_core.inference.model_file import save_network
from vgsd_core.mapping.camera import Camera
from vgsd_core.mapping.poses import camera_mounting
from vgsd_core.network.config import NetworkConfig
from vgsd_core.network.net import VgsdNet
from vgsd_core.simulation.drives import Drive
from vgsd_core.simulation.recording import record_drive
from vgsd_core.simulation.sensors import Rig

os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

TINY = NetworkConfig(
    encoder="mobilenetv4_conv_small",
    input_size=(128, 160),
    resize="halving",
    pyramid_width=16,
    pyramid_dilations=(),
    coarse_width=8,
    lre_width=16,
    contrast_width=16,
    decoder_widths=(16, 8),
    head_width=0,
)
# These need a GPU, upstream ROS packages, or data that cannot be redistributed.
MAY_SKIP_IN_CI = ("needs a GPU", "cv_bridge", "sensor_msgs_py", "VGSD_SHARED")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_silent_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_silent_skip((yield))


def _no_silent_skip(report):
    if (
        os.environ.get("CI")
        and report.skipped
        and not any(why in str(report.longrepr) for why in MAY_SKIP_IN_CI)
    ):
        report.outcome, report.longrepr = "failed", f"CI may not skip this: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Exports go to a folder of this run; the hub's cache stays where it is."""
    from huggingface_hub.constants import HF_HOME

    os.environ.update(HF_HOME=HF_HOME, XDG_CACHE_HOME=str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def shared():
    if "VGSD_SHARED" not in os.environ:
        pytest.skip("VGSD_SHARED is unset")
    return Path(os.environ["VGSD_SHARED"])


@pytest.fixture
def tiny_network():
    """Random weights, with norms fitted to noise so that outputs vary with the input."""
    torch.manual_seed(0)
    network = VgsdNet(TINY)
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        network(torch.randn(2, 3, 3, *TINY.input_size))
    return network.eval()


@pytest.fixture
def tiny_model(tiny_network, tmp_path):
    save_network(tiny_network, tmp_path / "tiny.safetensors")
    return tmp_path / "tiny.safetensors"


@pytest.fixture(scope="session")
def drive():
    rig = Rig(Camera.from_field_of_view(320, 240, 85), camera_mounting(0.8, 0.15))
    return Drive(7, 24, (320, 240), lighting="day", rig=rig)


@pytest.fixture(scope="session")
def shots(drive):
    return list(drive)


@pytest.fixture(scope="session")
def drive_bag(drive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bags") / "drive"
    record_drive(drive, folder)
    return folder


@pytest.fixture
def rgb(shots):
    return shots[0][0].rgb
