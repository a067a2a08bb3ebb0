"""For each lattice network: an example's sites, and what it should say of them."""

import math
from dataclasses import dataclass, field
from random import Random

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.features import Sites, describe_sites
from hwpgt.parsers.neural.lattice import Lattice, Lines, propose_lattice
from hwpgt.parsers.neural.lattice_net import (
    COLUMN_LINE,
    CUT_ABOVE,
    CUT_LEFT,
    MARKED,
    N_LOGITS,
    ROW_LINE,
)
from hwpgt.parsers.neural.marks import Boxes
from hwpgt.training.examples import GridExample, PageExample
from hwpgt.training.line_labels import NO_LINE, LineLabels, label_rows

_NEEDLESS_LINE_SHARE = 0.15
_HEADER_WEIGHT = 0.15
# A layout table is better left alone, but a look does not always tell it from any other.
_LAYOUT_WEIGHT = 0.3


@dataclass(frozen=True, slots=True)
class Lesson:
    sites: Sites
    targets: NDArray[np.bool_]
    weights: NDArray[np.float32]
    """Both are rows × columns × N_LOGITS."""
    choices: list[NDArray[np.intp]] = field(default_factory=list)
    """Sets of logits, by their flat index, of which exactly one should be true."""


def split_lesson(example: GridExample, rng: Random) -> Lesson | None:
    if not (lattice := propose_lattice(example.marks)):
        return None
    rows, cols = _label_lines(example, lattice)
    owners = _owners(example, rows, cols, rows.choose(rng), cols.choose(rng), lattice)
    targets, weights = _cuts(owners)
    # Judging single sides as well gives far more to learn from than whole lines alone.
    weights[1:, :, CUT_ABOVE] = 3 / owners.size * _is_settled(rows)[1:-1, None]
    weights[:, 1:, CUT_LEFT] = 3 / owners.size * _is_settled(cols)[1:-1]
    weights[1:, 0, ROW_LINE] = weights[0, 1:, COLUMN_LINE] = 1 / math.sqrt(sum(lattice.shape))
    flat = np.arange(targets.size).reshape(targets.shape)
    choices = [
        logits[labels.stands_for[:-1] == true]
        for labels, logits in ((rows, flat[:, 0, ROW_LINE]), (cols, flat[0, :, COLUMN_LINE]))
        for true in labels.found
    ]
    return Lesson(describe_sites(example.marks, lattice), targets, weights, choices)


def merge_lesson(example: GridExample, rng: Random) -> Lesson | None:
    if not (proposed := propose_lattice(example.marks)):
        return None
    rows, cols = _label_lines(example, proposed)
    chosen_rows, chosen_cols = rows.choose(rng), cols.choose(rng)
    lattice = Lattice(_as_split(rows, chosen_rows, rng), _as_split(cols, chosen_cols, rng))
    owners = _owners(example, rows, cols, chosen_rows, chosen_cols, lattice)
    targets, weights = _cuts(owners)
    targets[..., MARKED] = example.is_header[owners]
    weights[1:, :, CUT_ABOVE] = weights[:, 1:, CUT_LEFT] = 1
    weights[..., MARKED] = _HEADER_WEIGHT
    weights /= math.sqrt(owners.size)
    return Lesson(describe_sites(example.marks, lattice), targets, weights)


def find_lesson(example: PageExample, _rng: Random) -> Lesson | None:
    if not (lattice := propose_lattice(example.marks)):
        return None
    owners = _holders(example.tables, lattice)
    inside = owners > 0
    shares = np.where(_holders(example.layouts, lattice) > 0, _LAYOUT_WEIGHT, 1.0)
    shares = np.where(inside, 1.0, shares * (_holders(example.ignored, lattice) == 0))
    # Slivers between close lines are many, and matter little.
    sizes = np.sqrt(np.outer(np.diff(lattice.ys), np.diff(lattice.xs)))
    shares *= 3 * sizes / sizes.sum()
    targets, weights = _cuts(owners)
    targets[..., MARKED], weights[..., MARKED] = inside, shares
    weights[1:, :, CUT_ABOVE] = (shares * (1 + 8 * targets[..., CUT_ABOVE]))[1:]
    weights[:, 1:, CUT_LEFT] = (shares * (1 + 8 * targets[..., CUT_LEFT]))[:, 1:]
    return Lesson(describe_sites(example.marks, lattice), targets, weights)


def _label_lines(example: GridExample, lattice: Lattice) -> tuple[LineLabels, LineLabels]:
    marks, ys, xs, owners = example.marks, example.ys, example.xs, example.owners
    return (
        label_rows(marks, lattice.ys, ys, xs, owners),
        label_rows(marks.transposed(), lattice.xs, xs, ys, owners.T),
    )


def _owners(
    example: GridExample,
    rows: LineLabels,
    cols: LineLabels,
    chosen_rows: NDArray[np.intp],
    chosen_cols: NDArray[np.intp],
    lattice: Lattice,
) -> NDArray[np.intp]:
    """The true cell of each site."""
    tracks = rows.true_tracks(chosen_rows, lattice.ys), cols.true_tracks(chosen_cols, lattice.xs)
    return example.owners[np.ix_(*tracks)]


def _as_split(labels: LineLabels, chosen: NDArray[np.intp], rng: Random) -> Lines:
    """The lines as the split network might leave them: now and then with one too many."""
    last = len(labels.lines) - 1
    needless = np.flatnonzero(labels.stands_for == NO_LINE).tolist()
    extra = (
        rng.choices(needless, k=rng.randint(1, 3)) if rng.random() < _NEEDLESS_LINE_SHARE else []
    )
    return np.asarray(labels.lines[np.unique([0, *chosen, *extra, last])])


def _holders(boxes: Boxes, lattice: Lattice) -> NDArray[np.intp]:
    """For each site, 1 + the index of the largest box that holds its middle, or 0."""
    ys, xs = ((lines[:-1] + lines[1:]) / 2 for lines in (lattice.ys, lattice.xs))
    holders = np.zeros(lattice.shape, np.intp)
    for index in np.argsort(np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)):
        x0, y0, x1, y1 = boxes[index]
        holders[np.outer((ys > y0) & (ys < y1), (xs > x0) & (xs < x1))] = index + 1
    return holders


def _cuts(owners: NDArray[np.intp]) -> tuple[NDArray[np.bool_], NDArray[np.float32]]:
    """Targets that say which sides part two owners, and weights that are all 0 as yet."""
    targets = np.zeros((*owners.shape, N_LOGITS), bool)
    targets[1:, :, CUT_ABOVE] = owners[1:] != owners[:-1]
    targets[:, 1:, CUT_LEFT] = owners[:, 1:] != owners[:, :-1]
    return targets, np.zeros(targets.shape, np.float32)


def _is_settled(labels: LineLabels) -> NDArray[np.bool_]:
    """Whether a line is plainly right or plainly wrong, and not one of several that would do."""
    n_alike = np.bincount(labels.stands_for - NO_LINE)[labels.stands_for - NO_LINE]
    return np.asarray((labels.stands_for == NO_LINE) | (n_alike == 1))
