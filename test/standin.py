"""Stand-ins for the authors' checkpoint and its reference inputs."""

import csv
import zlib

import numpy as np
import torch


def standin_state(table):
    state = {}
    for row in csv.DictReader(table.read_text().splitlines(), delimiter="\t"):
        if row["dtype"] == "int64":
            state[row["name"]] = torch.tensor(0)
            continue
        shape = [int(side) for side in row["shape"].split("x")]
        noise = np.random.RandomState(zlib.crc32(row["name"].encode())).uniform(-1, 1, shape)
        state[row["name"]] = torch.from_numpy(float(row["center"]) + float(row["spread"]) * noise).float()
    return state


def reference_clip(height, width):
    frames = []
    for index in range(3):
        random = np.random.RandomState(100 + index)
        blocks = random.uniform(-2, 2, (3, height // 16, width // 16)).repeat(16, 1).repeat(16, 2)
        frames.append(blocks + random.uniform(-0.5, 0.5, (3, height, width)))
    return torch.from_numpy(np.stack(frames)).float()[None]
