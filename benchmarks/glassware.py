"""Topic inference beside scikit-learn's, and a whole frame at the paper's scales."""

import time

import cv2
import numpy as np

from vgsd_core.glassware import GlasswareDetector, topics
from vgsd_core.glassware.descriptors import describe
from vgsd_core.glassware.detector import PAPER_SCALES
from vgsd_core.glassware.encoding import ITERATIONS
from vgsd_core.simulation.drives import Drive


def timed(action):
    action()
    began = time.perf_counter()
    return action(), time.perf_counter() - began


((shot, _),) = Drive(8000, 1, (640, 480))
detector = GlasswareDetector(device="cpu")
patches = describe(cv2.cvtColor(shot.rgb, cv2.COLOR_RGB2GRAY)).flatten(0, 1)[::4].contiguous()
counts, thresholds = (detector.encoding.tensors[name] for name in ("topics", "thresholds"))
theirs, their_time = timed(lambda: topics.reference_model(counts).transform(patches.double().numpy()))
for iterations in (ITERATIONS, 100):
    ours, our_time = timed(
        lambda n=iterations: topics.activations(patches, topics.word_weights(counts), n).numpy()
    )
    same = np.mean((ours >= thresholds.numpy()) == (theirs >= thresholds.numpy()))
    print(
        f"{iterations} iterations: {1e6 * our_time / len(patches):.1f} us a descriptor, "
        f"{their_time / our_time:.0f} times "
        f"scikit-learn's speed; shares differ by {np.abs(ours - theirs).mean():.1e} on average; "
        f"{same:.2%} of words agree"
    )
for name, scales in (("the paper's scales", PAPER_SCALES), ("the default scales", None)):
    print(f"640 x 480 at {name}: {timed(lambda s=scales: detector.detect(shot.rgb, scales=s))[1]:.2f} s")
