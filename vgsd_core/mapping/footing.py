"""How high a pane's lower edge stands, judged from one frame.

Under most panes is a rail or a kick plate, and the image shows where that meets the floor: as a
change of colour that runs parallel to the pane's edge.
"""

import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.mapping.view import View, spread_over

# Candidate drops from the camera to the edge, as shares of the camera's height.
SHARES = (1.03 ** np.arange(1, -75, -1)).astype(np.float32)
# How often glass starts at the floor, and anywhere up to a rail's, a kick plate's or a sill's height.
ON_FLOOR = 0.3
RAISED = ((0.35, 0.12), (0.28, 0.35), (0.07, 1.0))
COLUMNS = 12
# Fitted to rendered drives. Colours are square roots of 8-bit values, which evens out dark scenes.
FAINT_STEP, STEP_POWER, CROSSED_POWER = 0.15, 3.0, 1.0
UNSEEN_STEP = 0.3
OWN_EDGE_ODDS = np.exp([-6.0, -6.0, -1.0])
# A mat or a row of tiles can look like a kick plate, so other views must be able to overrule it.
MISLED = 0.03


def footing_odds(view: View, rgb: Array | None, first: Array, last: Array, foot_height: Array) -> Array:
    """Runs x candidates, for runs of columns whose edge would be at `foot_height`."""
    width = 0.022 + 0.008 * view.height
    odds = ON_FLOOR / (1.9 * width) * np.exp(-0.5 * ((foot_height - 0.015) / width) ** 2)
    for share, highest in RAISED:
        odds += share / highest * ((foot_height > 0) & (foot_height < highest))
    odds = odds * SHARES + 1e-9
    if rgb is None:
        return odds
    seen = odds * _contact_odds(view, rgb, first, last)
    seen *= odds.sum(1, keepdims=True) / seen.sum(1, keepdims=True)
    return np.where(view.foot_slope[first, None] < 0, MISLED * odds + (1 - MISLED) * seen, odds)


def _contact_odds(view: View, rgb: Array, first: Array, last: Array) -> Array:
    columns = spread_over(first + 1, last - 1, COLUMNS)
    rows = view.fractional_row(view.foot_slope[columns][..., None] / SHARES)
    lowest = view.first_row[columns][..., None]
    colours = view.colours_at(rgb, np.maximum(rows, lowest), columns[..., None])
    # The mean along the edge keeps what is parallel to it, and loses the floor's pattern.
    profile = np.sqrt(colours + np.float32(4)).mean(0)
    step = np.abs(np.diff(profile, axis=1, append=profile[:, -1:])).mean(2)
    contrast = 1 + np.where((rows > lowest).mean(0) > 0.5, step, UNSEEN_STEP) / FAINT_STEP
    # The first change of colour is the likeliest; the nearest few belong to the pane's own edge.
    own = len(OWN_EDGE_ODDS)
    odds = contrast**STEP_POWER
    odds[:, :own] *= OWN_EDGE_ODDS
    odds[:, own + 3 :] /= np.maximum.accumulate(1 + step[:, own + 1 : -2] / FAINT_STEP, 1) ** CROSSED_POWER
    return odds
