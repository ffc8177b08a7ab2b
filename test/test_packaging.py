"""The package as users install it, used from outside the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

from vgsd_core.settings import Settings

ROOT = Path(__file__).parent.parent
USE = (
    "import sys, numpy, vgsd_core, vgsd_ros.main; assert vgsd_core.__file__.startswith(sys.argv[1]);"
    "[sys.modules.__setitem__(n, None) for n in ('rosbags', 'embreex', 'av', 'sklearn', "
    "'tensorboard', 'matplotlib', 'rclpy')];"
    "import vgsd_core.topics, vgsd_core.cli.main, vgsd_core.glassware as g; g.GlasswareDetector();"
    "print(vgsd_core.Detector('fast', runtime='torch').push(numpy.zeros((5, 7, 3), 'u1')).mask.shape)"
)


@pytest.fixture
def source(tmp_path):
    ignored = shutil.ignore_patterns(
        ".*", "__pycache__", "*.egg-info", "build", "install", "log", "demo", "runs"
    )
    return shutil.copytree(ROOT, tmp_path / "src/vgsd_ros", ignore=ignored)


def works_from(packages, cwd):
    """Also shows that the node's libraries need none of the tools' libraries."""
    printed = subprocess.check_output(
        [sys.executable, "-c", USE, packages],
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": str(packages)},
        text=True,
    )
    return printed.strip() == "(5, 7)"


def test_a_wheel_from_a_git_url(source, tmp_path):
    for command in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@vgsd-ros.invalid", "commit", "-m", "All"],
    ):
        subprocess.run(["git", *command], cwd=source, check=True, capture_output=True)
    pip, offline = [sys.executable, "-m", "pip"], ["--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "wheel", *offline, f"git+{source.as_uri()}"], cwd=tmp_path, check=True)
    target = tmp_path / "installed"
    subprocess.run([*pip, "install", *offline, "--target", target, *tmp_path.glob("*.whl")], check=True)
    assert works_from(target, tmp_path)
    for name in (
        "bin/vgsd",
        "bin/vgsd_node",
        "vgsd_core/evaluation/report.html",
        "vgsd_core/training/recipes/paper.yaml",
    ):
        assert (target / name).is_file()


def test_colcon_build(source, tmp_path):
    subprocess.run([Path(sysconfig.get_path("scripts"), "colcon"), "build"], cwd=tmp_path, check=True)
    prefix = tmp_path / "install/vgsd_ros"
    assert (prefix / "lib/vgsd_ros/vgsd_node").read_text().startswith("#!/usr/bin/env python3")
    for name in ("package.xml", "launch/vgsd.launch.py", "config/vgsd.yaml", "config/vgsd.rviz"):
        assert (prefix / "share/vgsd_ros" / name).is_file()
    assert works_from(next(prefix.rglob("vgsd_core")).parent, tmp_path)


def test_nav2_snippets_have_a_watchdog_and_take_our_points():
    from vgsd_core.topics import CLOUD_HEIGHTS, MAP_TOPICS

    nav2 = yaml.safe_load((ROOT / "config/nav2_glass.yaml").read_text())
    for name in ("local_costmap", "global_costmap"):
        layer = nav2[name][name]["ros__parameters"]["glass_layer"]
        assert 0 < layer["glass_mark"]["expected_update_rate"] < Settings().frame_timeout
        assert all(
            layer[source]["topic"][1:] in MAP_TOPICS for source in layer["observation_sources"].split()
        )
    monitor = nav2["collision_monitor"]["ros__parameters"]["glass"]
    assert monitor["min_height"] < min(CLOUD_HEIGHTS) and max(CLOUD_HEIGHTS) < monitor["max_height"]
