import csv
import hashlib
import json
import shutil
import sqlite3

import numpy as np
import pytest
import yaml
import zstandard
from rosbags import rosbag1
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from vgsd_core.bags.reader import decode, open_bag, typestore
from vgsd_core.bags.writer import write_bag
from vgsd_core.cli.main import main
from vgsd_core.evaluation.metrics import Flicker, mask_scores
from vgsd_core.mapping.grids import read_plan
from vgsd_core.photos import write_image
from vgsd_core.simulation.recording import EPOCH, IMAGE, header
from vgsd_core.topics import image_fields
from vgsd_core.training.sources import find_videos

EXACT = ("--mask-topic", "/truth/mask")


def replay(bag, out, *options, status=0):
    assert main(["replay", str(bag), "--out", str(out), "--model", "fast", *map(str, options)]) == status
    return json.loads((out / "summary.json").read_text()) if status < 2 else None


def digest(folder):
    return {
        path: hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.rglob("*") if path.is_file()
    }


def rewritten(source, folder, plugin, mode=None):
    writer = Writer(folder, version=8, storage_plugin=plugin)
    if mode:
        writer.set_compression(mode, CompressionFormat.ZSTD)
    with open_bag(source) as bag, writer:
        links = {
            topic: writer.add_connection(topic, kind, typestore=typestore("cdr"))
            for topic, kind in bag.kinds.items()
        }
        for record in bag.records(links):
            writer.write(links[record.topic], round(record.time * 1e9), record.data)
    return folder


def as_ros1(source, path, compression=None):
    writer = rosbag1.Writer(path)
    if compression:
        writer.set_compression(compression)
    with open_bag(source) as bag, writer:
        links = {
            t: writer.add_connection(t, IMAGE, typestore=typestore("ros1")) for t in ("/image", "/truth/mask")
        }
        for record in bag.records(links):
            writer.write(
                links[record.topic],
                round(record.time * 1e9),
                typestore("cdr").cdr_to_ros1(record.data, IMAGE),
            )
    return path


def test_metrics_by_hand():
    labels, mask = np.array([255, 255, 255, 0, 0, 0, 0, 0, 128]), np.array([1, 1, 0, 1, 0, 0, 0, 0, 1], bool)
    expected = {
        "iou": 2 / 4,
        "accuracy": 6 / 8,
        "mae": 2 / 8,
        "ber": 50 * (1 / 3 + 1 / 5),
        "precision": 2 / 3,
        "recall": 2 / 3,
    }
    assert mask_scores(mask, labels) == pytest.approx(expected)
    assert mask_scores(mask[4:8], labels[4:8]) == {"accuracy": 1, "mae": 0, "ber": 0, "false_glass": 0}


def test_flicker_ignores_motion_but_not_blinking(shots):
    shot, flicker = shots[0][0], Flicker()
    assert flicker.update(shot.rgb[:, :-8], shot.mask[:, :-8]) == {}
    before, now = shot.mask[:, :-8], shot.mask[:, 8:]
    assert flicker.update(shot.rgb[:, 8:], now)["flicker"] < (before ^ now).sum() / (before | now).sum() / 2
    assert flicker.update(shot.rgb[:, 8:], shot.mask[:, 8:] & False)["flicker"] == 1


def test_exact_masks_score_one_and_map_the_plan(drive_bag, tmp_path):
    before = digest(drive_bag)
    summary = replay(
        drive_bag,
        tmp_path,
        *EXACT,
        "--truth-topic",
        "/truth/mask",
        "--floor-plan",
        drive_bag / "floor_plan.yaml",
    )
    assert (summary["frames"], summary["iou"], summary["mae"], summary["notes"]) == (24, 1, 0, [])
    assert summary["map_coverage"] > 0.7 and summary["map_false_marks"] < 0.05
    assert len(read_plan(tmp_path / "glass_map.yaml")[0]) == summary["map_cells"]
    assert len(list(csv.DictReader((tmp_path / "frames.csv").read_text().splitlines()))) == 24
    page = (tmp_path / "report.html").read_text()
    assert "data:video/mp4" in page and "://" not in page
    assert digest(drive_bag) == before


def test_it_is_deterministic_and_overwrites_only_when_asked(drive_bag, tmp_path, capsys):
    first = replay(drive_bag, tmp_path, "--truth-topic", "/truth/mask")
    kept = digest(tmp_path)
    replay(drive_bag, tmp_path, status=2)
    replay(drive_bag, tmp_path, "--overwrite", "--start", 99, status=2)
    assert "--overwrite" in capsys.readouterr().err and digest(tmp_path) == kept
    second = replay(drive_bag, tmp_path, "--truth-topic", "/truth/mask", "--overwrite")
    assert (first["iou"], first["flicker"]) == (second["iou"], second["flicker"])
    assert digest(tmp_path)[tmp_path / "glass_map.pgm"] == kept[tmp_path / "glass_map.pgm"]


def test_range_stride_truth_folder_and_thresholds(drive_bag, shots, tmp_path):
    write_image(tmp_path / "truth/000007.png", shots[7][0].mask.astype(np.uint8))
    write_image(tmp_path / f"truth/{EPOCH + 1}800000000.png", shots[9][0].mask * np.uint8(255))
    write_image(tmp_path / "truth/8.png", shots[8][0].mask * np.uint8(255))
    options = (*EXACT, "--start", 0.9, "--end", 3.1, "--stride", 2, "--truth-folder", tmp_path / "truth")
    summary = replay(drive_bag, tmp_path / "a", *options, "--min", "iou=0.99")
    assert (summary["frames"], summary["frames_with_truth"], summary["iou"]) == (6, 2, 1)
    assert "8.png" in summary["notes"][0]
    replay(drive_bag, tmp_path / "b", *options, "--max", "iou=0.5", status=1)
    replay(drive_bag, tmp_path / "c", *EXACT, "--min", "iou=0.5", status=1)


def test_calibration_and_mounting_for_a_bag_that_lacks_them(drive_bag, drive, tmp_path):
    bag = as_ros1(drive_bag, tmp_path / "bare.bag")
    assert "camera_info" in replay(bag, tmp_path / "a", *EXACT)["notes"][0]
    calibration = {
        "image_width": 320,
        "image_height": 240,
        "camera_matrix": {"data": drive.rig.camera.matrix.ravel().tolist()},
    }
    (tmp_path / "camera.yaml").write_text(yaml.safe_dump(calibration))
    summary = replay(
        bag,
        tmp_path / "b",
        *EXACT,
        "--calibration-file",
        tmp_path / "camera.yaml",
        "--camera-height",
        0.8,
        "--camera-pitch",
        0.15,
    )
    assert summary["unmapped"] == {} and summary["map_frame"] == "base_link"


@pytest.mark.parametrize("plugin", list(StoragePlugin))
@pytest.mark.parametrize("mode", [None, CompressionMode.FILE, CompressionMode.MESSAGE])
def test_every_packing_gives_the_same_messages(drive_bag, tmp_path, plugin, mode):
    folder = rewritten(drive_bag, tmp_path / "a", plugin, mode)
    (folder / "metadata.yaml").unlink()
    folder = folder.rename(tmp_path / "a bag? #1")
    with open_bag(drive_bag) as original:
        expected = [decode(record).data.tobytes() for record in original.records(["/image"])]
    for path in (folder, next(folder.iterdir())):
        with open_bag(path) as bag:
            assert [decode(record).data.tobytes() for record in bag.records(["/image"])] == expected


def test_truth_that_was_appended_later_is_matched(shots, tmp_path):
    with write_bag(tmp_path / "bag") as bag:
        for topic in ("/image", "/truth"):
            for shot, _ in shots:
                pixels = shot.rgb if topic == "/image" else shot.mask * np.uint8(255)
                bag.write(topic, IMAGE, shot.time, image_fields(header(shot.time, "camera"), pixels))
    assert replay(tmp_path / "bag", tmp_path / "out", "--truth-topic", "/truth")["frames_with_truth"] == 24


def test_a_split_bag_with_a_missing_part(drive_bag, tmp_path):
    part = next(drive_bag.glob("*.mcap"))
    shutil.copy(part, tmp_path / "x_2.mcap")
    (tmp_path / "x_10.mcap.zstd").write_bytes(zstandard.compress(part.read_bytes()))
    listed = {
        "rosbag2_bagfile_information": {"relative_file_paths": ["x_1.mcap", "x_2.mcap", "x_10.mcap.zstd"]}
    }
    (tmp_path / "metadata.yaml").write_text(yaml.safe_dump(listed))
    summary = replay(tmp_path, tmp_path / "out", *EXACT)
    assert summary["frames"] == 48 and "x_1.mcap" in summary["notes"][0]


@pytest.mark.parametrize("kind", ["mcap", "db3", "bag", "lz4"])
def test_a_recording_cut_short_gives_what_it_holds(drive_bag, tmp_path, kind):
    if kind in ("bag", "lz4"):
        path = as_ros1(
            drive_bag, tmp_path / "a.bag", rosbag1.Writer.CompressionFormat.LZ4 if kind == "lz4" else None
        )
    else:
        plugin = StoragePlugin.MCAP if kind == "mcap" else StoragePlugin.SQLITE3
        path = next(rewritten(drive_bag, tmp_path / "a", plugin).glob(f"*.{kind}"))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    summary = replay(path, tmp_path / "out", *EXACT)
    assert 8 <= summary["frames"] < 24 and "cut short" in summary["notes"][0]


def test_messages_in_a_crashed_write_ahead_log_are_read(drive_bag, tmp_path):
    database = sqlite3.connect(
        next(rewritten(drive_bag, tmp_path / "a", StoragePlugin.SQLITE3).glob("*.db3"))
    )
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0;"
        "INSERT INTO messages (topic_id, timestamp, data) SELECT topic_id, timestamp, data FROM messages"
    )
    before = digest(shutil.copytree(tmp_path / "a", tmp_path / "crashed"))
    database.close()
    with open_bag(tmp_path / "crashed") as bag:
        assert bag.counts["/image"] == 48
    assert digest(tmp_path / "crashed") == before


def test_ambiguity_skipped_frames_and_hostile_names(shots, tmp_path, capsys):
    hostile = "/<script>alert(1)</script>"
    with write_bag(tmp_path / "bag") as bag:
        for number in range(3):
            fields = image_fields(header(number, "camera"), shots[number][0].rgb)
            bag.write("/left/image", IMAGE, number, fields)
            bag.write(hostile, IMAGE, number, fields | ({"step": 1} if number == 1 else {}))
    replay(tmp_path / "bag", tmp_path / "out", status=2)
    assert f"{hostile}, /left/image" in capsys.readouterr().err
    summary = replay(tmp_path / "bag", tmp_path / "out", "--image-topic", hostile)
    assert (summary["frames"], summary["skipped"]) == (2, {"the image is truncated": 1})
    assert "<script>" not in (tmp_path / "out/report.html").read_text()


def test_models_side_by_side_and_drafts_for_labelling(drive_bag, tiny_model, tmp_path):
    summary = replay(drive_bag, tmp_path, "--model", tiny_model, "--suggest-labels", 3)
    assert [run["model"] for run in summary["runs"]] == ["fast", str(tiny_model)]
    drafts = [video[0].read() for video in find_videos(tmp_path / "runs/1-drive-fast/to_label")]
    assert 1 <= len(drafts) <= 3 and any(labels.any() for _, labels in drafts)
    replay(drive_bag, tmp_path, "--overwrite", status=2)


def test_every_public_bag_replays_in_full_or_says_why_not(shared, tmp_path, capsys):
    replayed = 0
    for number, path in enumerate(sorted((shared / "data/bags").glob("*/*"))):
        arguments = ["replay", str(path), "--out", str(tmp_path / str(number)), "--model", "fast"]
        status, error = main(arguments), capsys.readouterr().err
        if "several cameras" in error:
            status, error = main([*arguments, "--image-topic", error.split()[-1]]), capsys.readouterr().err
        if status:
            assert len(error.splitlines()) == 1
            assert any(cause in error for cause in ("no messages", "no camera images", "truncated")), error
            continue
        summary = json.loads((tmp_path / str(number) / "summary.json").read_text())
        with open_bag(path) as bag:
            assert summary["frames"] == bag.counts[summary["topics"]["image"]]
        replayed += 1
    assert replayed >= 5
