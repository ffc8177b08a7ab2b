import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from conftest import TINY
from safetensors.torch import load_file

from vgsd_core import Detector, InputError
from vgsd_core.cli.main import main
from vgsd_core.photos import write_image
from vgsd_core.training.losses import mask_loss
from vgsd_core.training.overlays import overlaid
from vgsd_core.training.polygons import read_coco
from vgsd_core.training.recipe import PRESETS, Recipe, Source, read_recipe
from vgsd_core.training.samples import Clips, Pool
from vgsd_core.training.sources import find_videos

BOX = np.s_[8:40, 16:48]


def labelled(folder, count=6):
    """Bright boxes on noise, which any network can learn."""
    mask = np.zeros((64, 80), np.uint8)
    mask[BOX] = 255
    for number in range(count):
        moved = np.roll(mask, 5 * number, 1)
        noise = np.random.default_rng(number).integers(0, 90, (64, 80, 3), np.uint8)
        write_image(folder / f"images/{number}.png", noise + moved[..., None] // 2)
        write_image(folder / f"masks/{number}.png", moved)
    return folder


def recipe_file(tmp_path, **changes):
    recipe = {
        "network": TINY.updated(input_size=(64, 64)).model_dump(mode="json"),
        "pretrained": False,
        "sources": [{"path": str(labelled(tmp_path / "data"))}],
        "learning_rate": 0.01,
        "precision": "float32",
        "stages": [
            {"samples": 240, "batch": 4},
            {"samples": 8, "batch": 2, "frames": 3, "tune": "window", "rate": [0.01, 0]},
        ],
    }
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe | changes))
    return str(tmp_path / "recipe.yaml")


def test_every_layout_gives_the_same_labels(tmp_path):
    rgb, mask = find_videos(labelled(tmp_path / "plain"))[0][0].read()
    outline = [[16, 8], [48, 8], [48, 40], [16, 40]]
    for name in (
        "labelme/a.png",
        "coco/images/a.png",
        "vgsd/train/v/JPEGImages/10.jpg",
        "vgsd/train/v/JPEGImages/9.jpg",
        "r/v/9_fake_Rs_03.png",
    ):
        write_image(tmp_path / name, rgb)
    for number in (9, 10):
        write_image(tmp_path / f"vgsd/train/v/SegmentationClassPNG/{number}.png", mask // 255)
    labelme = {
        "imageHeight": 64,
        "imageWidth": 80,
        "shapes": [{"label": " Glass", "points": outline[::2], "shape_type": "rectangle"}],
    }
    (tmp_path / "labelme/a.json").write_text(json.dumps(labelme), encoding="utf-8-sig")
    coco = {
        "images": [{"id": 4, "file_name": "images\\a.png", "height": 64, "width": 80}],
        "categories": [{"id": 1, "name": "glass"}],
        "annotations": [{"image_id": 4, "category_id": 1, "segmentation": [np.ravel(outline).tolist()]}],
    }
    (tmp_path / "coco/annotations.json").write_text(json.dumps(coco))
    for name in ("labelme", "coco", "vgsd"):
        labels = find_videos(tmp_path / name)[0][0].read()[1]
        assert labels[BOX].all() and (labels != mask).sum() <= 66  # At most the outline's far edges.
    (video,) = find_videos(tmp_path / "vgsd", reflections=tmp_path / "r")
    assert [(frame.image.stem, frame.reflection is not None) for frame in video] == [
        ("9", True),
        ("10", False),
    ]
    (tmp_path / "labelme/a.json").write_text(json.dumps(labelme).replace("Glass", "door"))
    with pytest.raises(InputError, match=r"a\.json.*'door' is not one of"):
        find_videos(tmp_path / "labelme")


def test_a_missing_or_rotated_mask_is_named(tmp_path):
    write_image(labelled(tmp_path) / "masks/0.png", np.zeros((80, 64), np.uint8))
    with pytest.raises(InputError, match="rotated"):
        find_videos(tmp_path)[0][0].read()
    (tmp_path / "masks/3.png").unlink()
    with pytest.raises(InputError, match=r"3\.png has no mask"):
        find_videos(tmp_path)


def test_stills_become_moving_clips_and_sources_mix_by_weight(tmp_path):
    empty = labelled(tmp_path / "b", 1)
    write_image(empty / "masks/0.png", np.zeros((64, 80), np.uint8))
    sources = [Source(path=str(labelled(tmp_path / "a", 1)), weight=3), Source(path=str(empty))]
    pools = [Pool(source, find_videos(tmp_path / source.path)) for source in sources]
    clips = Clips(pools, Recipe(network=TINY, sources=sources, stages=[{}]), (64, 80), 3)
    with_glass = [clip for clip in map(clips.__getitem__, range(200)) if clip.glass.any()]
    assert 130 < len(with_glass) < 170
    assert sum(not torch.equal(clip.glass[0], clip.glass[2]) for clip in with_glass) > 80
    brighter = [
        clip.rgb[2][clip.glass[2] > 200].float().mean() > clip.rgb[2][clip.glass[2] < 50].float().mean()
        for clip in with_glass
    ]
    assert np.mean(brighter) > 0.95


@pytest.mark.parametrize("preset", sorted(path.stem for path in PRESETS.glob("*.yaml")))
def test_presets_are_valid_and_keep_off_held_out_data(preset, tmp_path):
    recipe = read_recipe(preset, {"data": tmp_path, "renders": tmp_path})
    paths = [source.path.removeprefix(str(tmp_path)) for source in recipe.sources]
    assert paths and not any(word in path for path in paths for word in ("val", "walk", "glassware"))


def test_training_learns_and_resumes_exactly_after_a_kill(tmp_path, capsys):
    command = [
        sys.executable,
        "-m",
        "vgsd_core",
        "train",
        "--recipe",
        recipe_file(tmp_path),
        "--device",
        "cpu",
        "--checkpoint-seconds",
        "0.3",
        "--out",
    ]
    subprocess.run([*command, tmp_path / "whole"], check=True)
    with subprocess.Popen([*command, tmp_path / "killed"]) as process:
        while not (tmp_path / "killed/checkpoint.pt").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert 0 < torch.load(tmp_path / "killed/checkpoint.pt")["step"] < 60
    subprocess.run([*command, tmp_path / "killed"], check=True)
    whole, resumed = (load_file(tmp_path / name / "model.safetensors") for name in ("whole", "killed"))
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)
    assert b"photo, label" in next((tmp_path / "whole/curves").iterdir()).read_bytes()
    assert main(["evaluate", str(tmp_path / "data"), "--model", str(tmp_path / "whole")]) == 0
    assert json.loads(capsys.readouterr().out)[str(tmp_path / "data")]["iou"] > 0.7
    assert main(["train", "--recipe", recipe_file(tmp_path, seed=1), "--out", str(tmp_path / "whole")]) == 2
    assert "another recipe" in capsys.readouterr().err


def test_two_processes_share_the_steps_in_mixed_precision(tmp_path):
    stages = [{"samples": 16, "batch": 2}, {"samples": 4, "batch": 2, "frames": 2, "tune": "window"}]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    recipe = recipe_file(tmp_path, stages=stages, precision="bfloat16")
    subprocess.run(
        [
            *launcher,
            "-m",
            "vgsd_core",
            "train",
            "--recipe",
            recipe,
            "--device",
            "cpu",
            "--out",
            tmp_path / "run",
        ],
        check=True,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
    )
    assert torch.load(tmp_path / "run/checkpoint.pt")["step"] == 5
    assert Detector(tmp_path / "run", runtime="torch").push(np.zeros((9, 9, 3), np.uint8)).mask.shape == (
        9,
        9,
    )


def test_a_teacher_labels_photos(tiny_model, tmp_path):
    sources = [{"path": str(tmp_path / "data/images"), "teacher": str(tiny_model)}]
    recipe = recipe_file(tmp_path, sources=sources, stages=[{"samples": 4, "batch": 2}])
    assert main(["train", "--recipe", recipe, "--out", str(tmp_path / "run")]) == 0
    assert len(list((tmp_path / "run/teacher").iterdir())) == 6


def test_adapting_improves_held_out_photos(tmp_path, capsys):
    site = labelled(tmp_path / "site", 8)
    assert (
        main(["adapt", str(site), "--model", "fast", "--samples", "60", "--out", str(tmp_path / "run")]) == 0
    )
    printed = capsys.readouterr().out
    before, after = map(
        float, next(line for line in printed.splitlines() if line.startswith("iou")).split()[1:]
    )
    assert "on 2 photos" in printed and after > before


@pytest.mark.parametrize("seed", range(24))
def test_paint_changes_only_what_it_labels(seed):
    random = np.random.default_rng(seed)
    rgb, other = random.integers(0, 256, (2, 64, 80, 3), np.uint8)
    glass, sure = np.zeros((2, 64, 80), np.uint8)
    glass[BOX] = 255
    painted, now_glass, now_sure = overlaid(rgb, glass, sure, other, random)
    changed = (painted != rgb).any(2)
    assert changed.any() and not (changed & (now_glass == 0) & (now_sure == 0)).any()
    assert changed[now_glass > glass].sum() >= 0.9 * (now_glass > glass).sum()


def test_with_slack_a_photo_without_glass_punishes_a_false_pane_more():
    nothing, weights = torch.zeros(1, 1, 64, 80), torch.ones(1, 1, 64, 80)
    small, large = torch.full((2, 1, 1, 64, 80), -9.0)
    small[..., :4, :4] = large[..., :8, :8] = 1
    plain, slack = (
        mask_loss(large, nothing, weights, s) - mask_loss(small, nothing, weights, s) for s in (0, 0.004)
    )
    assert slack > 3 * plain > 0


def test_our_labels_are_found_beside_their_recipe_and_draw(tmp_path):
    recipe = read_recipe("accurate", {"data": tmp_path, "renders": tmp_path})
    photos = [p for s in recipe.sources if s.labels for p in read_coco(Path(s.labels), Path(s.path))]
    assert len(photos) == 488 and all(tmp_path in path.parents for path, _ in photos)
    assert 0.03 < np.mean([(outlines.draw() == 255).mean() for _, outlines in photos[::5]]) < 0.3
