"""Groups of rules that hang together."""

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.rules import AT, END, KIND, START, Kind, Rules

ALONE = -1
TOUCH_PX = 3


def number_networks(across: Rules, down: Rules) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each rule's network. A shading edge, or a rule that meets no other, is ALONE."""
    touches = _reaches(across, down) & _reaches(down, across).T
    touches &= (across[:, KIND, None] != Kind.SHADE) & (down[:, KIND] != Kind.SHADE)
    numbers = np.where(touches.any(axis=1), np.arange(len(across)), ALONE)
    while True:
        crossing = np.where(touches, numbers[:, None], ALONE).max(axis=0, initial=ALONE)
        spread = np.where(touches, crossing, ALONE).max(axis=1, initial=ALONE)
        if (spread == numbers).all():
            return numbers, crossing
        numbers = spread


def _reaches(rules: Rules, crossing: Rules) -> NDArray[np.bool_]:
    start, end = rules[:, START, None] - TOUCH_PX, rules[:, END, None] + TOUCH_PX
    return np.asarray((start <= crossing[:, AT]) & (crossing[:, AT] <= end))


def are_enclosed(across: Rules, down: Rules) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Whether each rule's network lies within another's outline, as a nested table's does."""
    of_across, of_down = number_networks(across, down)
    networks = np.unique(of_across[of_across != ALONE])
    outlines = np.array(
        [outline(across[of_across == one], down[of_down == one]) for one in networks]
    ).reshape(-1, 4)
    holds = (outlines[:, None, :2] < outlines[:, :2]) & (outlines[:, None, 2:] > outlines[:, 2:])
    enclosed = networks[holds.all(axis=2).any(axis=0)]
    return (of_across[:, None] == enclosed).any(axis=1), (of_down[:, None] == enclosed).any(axis=1)


def outline(across: Rules, down: Rules) -> tuple[float, float, float, float]:
    x0, y0 = across[:, START].min(), min(across[:, AT].min(), down[:, START].min() + TOUCH_PX)
    x1, y1 = across[:, END].max(), max(across[:, AT].max(), down[:, END].max() - TOUCH_PX)
    return float(x0), float(y0), float(x1), float(y1)
