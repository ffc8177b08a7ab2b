"""Placing glass whose lower edge is out of the image, by carrying on the wall that it belongs to."""

import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.mapping.triangulation import Panes, runs_of
from vgsd_core.mapping.view import View

BESIDE_COLUMNS = 24
FEWEST_POINTS, SHORTEST, STRAIGHT_WITHIN = 6, 0.3, 0.04
REACH = 0.8
SHARP = 0.15


def extend_panes(view: View, panes: Panes, marks: Array) -> None:
    """`marks` are known glass, in the view's world. Only straight stretches are carried on."""
    first, last = runs_of(view.cut & np.isnan(panes.distance), np.zeros(view.columns - 1, bool))
    if not len(first):
        return
    located = np.flatnonzero(panes.sigma < SHARP)
    mark_column, mark_distance = view.polar(*marks.T)
    column = np.concatenate([located, mark_column])
    distance = np.concatenate([panes.distance[located], mark_distance])
    points = np.concatenate([view.directions[located] * panes.distance[located, None], marks - view.position])
    for start, stop in zip(first, last + 1, strict=True):
        run = np.arange(start, stop)
        # The floor at the bottom of the image is seen through the pane, so the pane is nearer.
        farthest = view.height / np.maximum(-view.foot_slope[run], 0.1)
        beside = (column > start - BESIDE_COLUMNS) & (column < stop + BESIDE_COLUMNS)
        known = points[beside & (distance < farthest.max() + 0.5)]
        if len(known) < FEWEST_POINTS:
            continue
        centre = known.mean(0)
        normal, along = np.linalg.eigh(np.cov(known.T))[1].T
        span = (known - centre) @ along
        if np.ptp(span) < SHORTEST or np.std((known - centre) @ normal) > STRAIGHT_WITHIN:
            continue
        with np.errstate(divide="ignore", invalid="ignore"):
            found = centre @ normal / (view.directions[run] @ normal)
            place = (view.directions[run] * found[:, None] - centre) @ along
        beyond = np.maximum(place - span.max(), span.min() - place).clip(0)
        # Marks must not confirm themselves, so only new ground is reported.
        fits = (found > 0.1) & (found < farthest + 0.1) & (beyond < REACH) & (beyond > 0)
        panes.distance[run[fits]], panes.sigma[run[fits]] = found[fits], 0.08 + 0.1 * beyond[fits]
