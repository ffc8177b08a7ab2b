"""The real node when its model, its machine or its start goes wrong."""

import re
import resource
import signal
import time
from pathlib import Path

import pytest

pytest.importorskip("rclpy")

from conftest import TINY
from talking import FAST, diagnosis, image, mask_for

from vgsd_core.inference.model_file import save_network
from vgsd_core.network.net import VgsdNet
from vgsd_core.simulation.recording import IMAGE
from vgsd_ros.harness import Harness


def test_nan_from_the_network_gives_no_mask(tiny_network, tmp_path, rgb):
    tiny_network.decoder.stages[0][1].running_var.fill_(-1)
    save_network(tiny_network, tmp_path / "nan.safetensors")
    with Harness({"model": tmp_path / "nan.safetensors", "runtime": "torch"}) as node:
        node.listen("glass/mask", "/diagnostics")
        node.publish("image", IMAGE, image(rgb))
        assert diagnosis(node, "NaN").level == b"\x02" and not node.received["glass/mask"]


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [({"treshold": 0.4}, "did you mean 'threshold'"), ({"window_length": 99}, "less than or equal to 8"),
     ({"model": "/nowhere"}, "vgsd fetch"), ({"model": __file__}, "damaged or not a vgsd-model"),
     ({"device": "cuda:63"}, "GPUs are usable"), ({"model": "accurate"}, "cannot download")],
)  # fmt: skip
def test_a_node_that_cannot_work_stops_with_one_line(parameters, cause, tmp_path):
    offline = {
        "HF_HOME": str(tmp_path),
        "HF_HUB_CACHE": str(tmp_path),
        "XDG_CACHE_HOME": str(tmp_path),
        "HF_HUB_OFFLINE": "1",
    }
    with Harness(parameters, environment=offline) as node:
        assert node.process.wait(120) == 1
        assert cause in node.log and len(node.log.splitlines()) == 1


@pytest.mark.parametrize(
    ("number", "delay"),
    [(signal.SIGINT, 0), (signal.SIGTERM, 0.5), (signal.SIGINT, None), (signal.SIGTERM, None)],
)
def test_signals_end_it_with_status_zero(number, delay, rgb):
    with Harness(FAST) as node:
        if delay is None:
            node.publish("image", IMAGE, image(rgb))
        else:  # From when Python has reached our code, which starts a second thread.
            node.wait(lambda: len(list(Path(f"/proc/{node.process.pid}/task").iterdir())) > 1)
            time.sleep(delay)
        node.process.send_signal(number)
        assert node.process.wait(30) == 0 and "Traceback" not in node.log


def test_running_out_of_memory_blinds_it_only_while_that_lasts(tmp_path, rgb):
    """A GPU's shortage comes as the same kind of error from torch."""
    save_network(VgsdNet(TINY.updated(input_size=(2048, 2048), refine=False)), tmp_path / "large.safetensors")
    parameters = {"model": tmp_path / "large.safetensors", "runtime": "torch", "device": "cpu"}
    with Harness(parameters) as node:
        node.listen("glass/mask", "/diagnostics")
        mask_for(node, image(rgb))
        status = Path(f"/proc/{node.process.pid}/status").read_text()
        tight = 1024 * int(re.findall(r"VmSize:\s*(\d+)", status)[0]) + 80_000_000
        limits = resource.prlimit(node.process.pid, resource.RLIMIT_AS)
        resource.prlimit(node.process.pid, resource.RLIMIT_AS, (tight, limits[1]))
        node.publish("image", IMAGE, image(rgb, 2.0))
        assert diagnosis(node, "the network failed").level == b"\x02"
        resource.prlimit(node.process.pid, resource.RLIMIT_AS, limits)
        assert mask_for(node, image(rgb, 3.0)).header.stamp != node.received["glass/mask"][0].header.stamp
        assert len(node.received["glass/mask"]) == 2
