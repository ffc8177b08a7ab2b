import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from vgsd_core import Detector
from vgsd_core.cli.main import main
from vgsd_core.photos import read_mask, write_image
from vgsd_core.video import VideoWriter


def detect(source, out, *options):
    return main(["detect", str(source), "--out", str(out), "--model", "fast", *options])


def test_a_folder_is_unrelated_photos_unless_it_is_a_sequence(shots, tmp_path):
    first, second = shots[0][0].rgb, shots[20][0].rgb
    write_image(tmp_path / "in/9.png", first)
    write_image(tmp_path / "in/10.png", second)
    assert (
        detect(tmp_path / "in", tmp_path / "a") == detect(tmp_path / "in", tmp_path / "b", "--sequence") == 0
    )
    stream = Detector("fast")
    np.testing.assert_array_equal(
        read_mask(tmp_path / "a/masks/10.png"), stream.fork().push(second).mask_image
    )
    stream.push(first)
    np.testing.assert_array_equal(read_mask(tmp_path / "b/masks/10.png"), stream.push(second).mask_image)
    assert (tmp_path / "a/overlays/9.jpg").is_file()


def test_an_unreadable_photo_is_named_and_nothing_is_overwritten(shots, tmp_path, capsys):
    for name in ("a.jpg", "a.png", "Büro 1.JPG"):
        Image.fromarray(shots[0][0].rgb).save(tmp_path / name)
    (tmp_path / "0.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:900])
    assert detect(tmp_path, tmp_path / "out") == 1
    assert "0.jpg" in capsys.readouterr().err
    assert sorted(p.name for p in (tmp_path / "out/masks").iterdir()) == [
        "Büro 1.png",
        "a.jpg.png",
        "a.png.png",
    ]
    assert detect(tmp_path / "Büro 1.JPG", tmp_path / "out") == 2
    assert detect(tmp_path / "Büro 1.JPG", tmp_path / "out", "--overwrite") == 0


def test_a_video(shots, tmp_path, capsys):
    video = VideoWriter(tmp_path / "walk.mp4", 5, 320)
    for shot, _ in shots[:4]:
        video.write(shot.rgb)
    video.close()
    assert detect(tmp_path / "walk.mp4", tmp_path) == 0
    assert read_mask(tmp_path / "masks/walk_000003.png").shape == (240, 320)
    (tmp_path / "notes.mp4").write_text("not a video")
    assert detect(tmp_path / "notes.mp4", tmp_path) == 2
    assert "not a photo or a video" in capsys.readouterr().err


def test_a_fetched_model_and_fast_need_no_network(shots, tmp_path):
    assert main(["fetch", "--out", str(tmp_path / "model")]) == 0
    write_image(tmp_path / "a.png", shots[0][0].rgb)
    offline = os.environ | {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    for name, model in (("accurate", tmp_path / "model"), ("fast", "fast")):
        command = [sys.executable, "-m", "vgsd_core", "detect", tmp_path / "a.png", "--out", tmp_path / name]
        subprocess.run([*command, "--model", model, "--runtime", "torch"], env=offline, check=True)
        expected = Detector(name, runtime="torch").push(shots[0][0].rgb).mask_image
        np.testing.assert_array_equal(read_mask(tmp_path / name / "masks/a.png"), expected)


def test_the_encoder_can_come_from_a_folder(shots):
    from vgsd_core.inference.pretrained import PINNED, _download

    folder, rgb = str(_download(PINNED["dinov2_small"]).parent), shots[0][0].rgb
    by_folder, by_name = (
        Detector(runtime="torch", encoder_folder=where).push(rgb).small for where in (folder, "")
    )
    np.testing.assert_array_equal(by_folder, by_name)


def test_export_is_checked_against_torch(tmp_path, capsys):
    assert main(["export", "--model", "fast", "--out", str(tmp_path / "fast.onnx")]) == 0
    assert float(capsys.readouterr().out.split("within ")[1].split()[0]) < 1e-3


def test_bench_reports_each_figure_beside_the_baseline(tiny_model, tmp_path):
    assert (
        main(["bench", "--model", str(tiny_model), "--frames", "3", "--json", str(tmp_path / "b.json")]) == 0
    )
    baseline, row = json.loads((tmp_path / "b.json").read_text())
    assert row["speed-up"] == pytest.approx(baseline["median ms"] / row["median ms"])
    assert all(row[name] > 0 for name in ("99% ms", "network ms", "resize ms", "second start s", "peak MB"))
