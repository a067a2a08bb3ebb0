"""For each lattice network: an example's sites, and the loss of a judgement of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from hwpgt.parsers.neural.features import Sites, describe_sites
from hwpgt.parsers.neural.lattice import Lattice, Lines, propose_lattice
from hwpgt.parsers.neural.lattice_net import Judgement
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
    loss: Callable[[Judgement], Tensor]


def split_lesson(example: GridExample, rng: Random) -> Lesson | None:
    if not (lattice := propose_lattice(example.marks)):
        return None
    rows, cols = _label_lines(example, lattice)
    owners = _owners(example, rows, cols, rows.choose(rng), cols.choose(rng), lattice)

    def loss(judged: Judgement) -> Tensor:
        lines = _one_of_each(judged.row_lines, rows) + _one_of_each(judged.column_lines, cols)
        # Judging single sides as well gives far more to learn from than whole lines alone.
        above, left = _cuts(owners)
        sides = _bce(judged.cut_above[1:], above, _is_settled(rows)[1:-1, None])
        sides = sides + _bce(judged.cut_left[:, 1:], left, _is_settled(cols)[1:-1])
        return lines / math.sqrt(sum(lattice.shape)) + 3 * sides / owners.size

    return Lesson(describe_sites(example.marks, lattice), loss)


def merge_lesson(example: GridExample, rng: Random) -> Lesson | None:
    if not (proposed := propose_lattice(example.marks)):
        return None
    rows, cols = _label_lines(example, proposed)
    chosen_rows, chosen_cols = rows.choose(rng), cols.choose(rng)
    lattice = Lattice(_as_split(rows, chosen_rows, rng), _as_split(cols, chosen_cols, rng))
    owners = _owners(example, rows, cols, chosen_rows, chosen_cols, lattice)

    def loss(judged: Judgement) -> Tensor:
        above, left = _cuts(owners)
        sides = _bce(judged.cut_above[1:], above) + _bce(judged.cut_left[:, 1:], left)
        headers = _bce(judged.marked, example.is_header[owners], _HEADER_WEIGHT)
        return (sides + headers) / math.sqrt(owners.size)

    return Lesson(describe_sites(example.marks, lattice), loss)


def find_lesson(example: PageExample, _rng: Random) -> Lesson | None:
    if not (lattice := propose_lattice(example.marks)):
        return None
    owners = _holders(example.tables, lattice)
    inside = owners > 0
    weights = np.where(_holders(example.layouts, lattice) > 0, _LAYOUT_WEIGHT, 1.0)
    weights = np.where(inside, 1.0, weights * (_holders(example.ignored, lattice) == 0))
    # Slivers between close lines are many, and matter little.
    sizes = np.sqrt(np.outer(np.diff(lattice.ys), np.diff(lattice.xs)))
    weights *= sizes / sizes.sum()

    def loss(judged: Judgement) -> Tensor:
        above, left = _cuts(owners)
        return 3 * (
            _bce(judged.marked, inside, weights)
            + _bce(judged.cut_above[1:], above, weights[1:] * (1 + 4 * above))
            + _bce(judged.cut_left[:, 1:], left, weights[:, 1:] * (1 + 4 * left))
        )

    return Lesson(describe_sites(example.marks, lattice), loss)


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


def _cuts(owners: NDArray[np.intp]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    return owners[1:] != owners[:-1], owners[:, 1:] != owners[:, :-1]


def _is_settled(labels: LineLabels) -> NDArray[np.bool_]:
    """Whether a line is plainly right or plainly wrong, and not one of several that would do."""
    n_alike = np.bincount(labels.stands_for - NO_LINE)[labels.stands_for - NO_LINE]
    return np.asarray((labels.stands_for == NO_LINE) | (n_alike == 1))


def _one_of_each(logits: Tensor, labels: LineLabels) -> Tensor:
    """Minus the log of the chance that exactly one stand-in for each true line is kept."""
    logits, stands_for = logits[1:], labels.stands_for[1:-1]
    found = np.unique(stands_for[stands_for != NO_LINE])
    is_other = torch.from_numpy(found[:, None] != stands_for).to(logits.device)
    kept = logits.expand_as(is_other).masked_fill(is_other, -torch.inf).logsumexp(dim=1)
    return functional.softplus(logits).sum() - kept.sum()


def _bce(logits: Tensor, truth: NDArray[np.bool_], weights: np.ndarray | float = 1.0) -> Tensor:
    return functional.binary_cross_entropy_with_logits(
        logits, logits.new_tensor(truth), logits.new_tensor(weights), reduction="sum"
    )
