"""The phases that train the split, merge and find networks."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from hwpgt.parsers.neural.grid import clear_stretches
from hwpgt.parsers.neural.parser import Model
from hwpgt.parsers.neural.preprocess import Boxes, Marks
from hwpgt.parsers.neural.rules import AT, TooIntricateError
from hwpgt.parsers.neural.separators import (
    SAME_LINE,
    Lattice,
    Lines,
    Sites,
    describe_sites,
    propose_lattice,
)
from hwpgt.parsers.neural.structure_net import (
    COLUMN_LINE,
    CUT_ABOVE,
    CUT_LEFT,
    MARKED,
    N_LOGITS,
    ROW_LINE,
    LatticeNet,
    SiteBatch,
)
from hwpgt.training.augment import collage, dissect, remix, restyle_grid, restyle_page, stock_pantry
from hwpgt.training.examples import Examples, GridExample, PageExample, document_weights
from hwpgt.training.loop import Phase
from hwpgt.training.settings import TrainingSettings
from hwpgt.training.synthetic_tables import made_up_grid

# MERGED training.line_labels
# Which of a lattice's lines can stand for each true line of a table.


NO_LINE = -1
# In text heights: a line may graze the words that it parts.
_SLACK = 0.15


@dataclass(frozen=True, slots=True)
class LineLabels:
    lines: Lines
    true_lines: Lines
    stands_for: NDArray[np.intp]
    """For each line, the inner true line that it could be, or NO_LINE.

    Where nothing is ruled, several lines may part the same words. Any one of them is right.
    """

    @property
    def found(self) -> list[int]:
        """The true lines that have a stand-in."""
        return sorted(set(self.stands_for.tolist()) - {NO_LINE})

    def choose(self, rng: Random) -> NDArray[np.intp]:
        """One line for each true line that has any, in order."""
        stand_ins = defaultdict(list)
        for line, true in enumerate(self.stands_for.tolist()):
            stand_ins[true].append(line)
        chosen = [rng.choice(stand_ins[true]) for true in self.found]
        return np.array(chosen, np.intp)

    def true_tracks(self, chosen: NDArray[np.intp], lines: Lines) -> NDArray[np.intp]:
        """The true row of each space between `lines`, given the lines chosen."""
        own = [self.lines[0], *self.lines[chosen], self.lines[-1]]
        true = self.true_lines[[0, *self.stands_for[chosen], -1]]
        middles = np.interp((lines[:-1] + lines[1:]) / 2, own, true)
        return np.searchsorted(self.true_lines[1:-1], middles)


def label_rows(
    marks: Marks, lines: Lines, true_ys: Lines, true_xs: Lines, owners: NDArray[np.intp]
) -> LineLabels:
    stands_for = np.full(len(lines), NO_LINE)
    if len(true_ys) == 2:
        return LineLabels(lines, true_ys, stands_for)
    inner = true_ys[1:-1]
    distance = np.abs(lines[:, None] - inner)
    same_px = SAME_LINE * marks.text_px
    is_ruled = (np.abs(lines[:, None] - marks.horizontal[:, AT]) <= same_px / 2).any(axis=1)
    is_on_rule = is_ruled[:, None] & (distance <= 1.2 * same_px)

    lowest, highest = clear_stretches(marks, true_ys, true_xs, owners, _SLACK)
    is_clear = (lines[:, None] >= lowest) & (lines[:, None] <= highest) | (distance <= same_px / 2)
    # A line that is the rule of one true line is no stand-in for the next.
    is_clear &= ~is_on_rule.any(axis=1, keepdims=True)
    is_fit = np.where(is_on_rule.any(axis=0), is_on_rule, is_clear)
    is_fit[[0, -1]] = False
    has_fit = is_fit.any(axis=1)
    stands_for[has_fit] = 1 + np.where(is_fit, distance, np.inf).argmin(axis=1)[has_fit]
    stands_for[stands_for < np.maximum.accumulate(stands_for)] = NO_LINE
    return LineLabels(lines, true_ys, stands_for)


# MERGED training.lattice_lessons
# For each lattice network: an example's sites, and what it should say of them.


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


# MERGED training.lattice_loss
# Lessons as one batch, and the loss of a lattice network on it.


_NO_LOGIT = -1


class LessonBatch(NamedTuple):
    sites: SiteBatch
    targets: Tensor
    weights: Tensor
    choices: Tensor
    """A row of flat indices for each set of logits of which one should be true, padded."""

    @classmethod
    def of(cls, lessons: Sequence[Lesson]) -> LessonBatch:
        starts = np.cumsum([0, *(lesson.targets.size for lesson in lessons)])[:-1]
        sets = [
            start + choice
            for start, lesson in zip(starts, lessons, strict=True)
            for choice in lesson.choices
        ]
        choices = np.full((len(sets), max(map(len, sets), default=1)), _NO_LOGIT)
        for row, choice in zip(choices, sets, strict=True):
            row[: len(choice)] = choice
        targets = np.concatenate([lesson.targets.ravel() for lesson in lessons])
        weights = np.concatenate([lesson.weights.ravel() for lesson in lessons]) / len(lessons)
        sites = SiteBatch.of([lesson.sites for lesson in lessons])
        return cls(sites, *map(torch.from_numpy, (targets, weights, choices)))


def lesson_loss(network: LatticeNet, batch: LessonBatch | None) -> Tensor:
    device = next(network.parameters()).device
    if batch is None:
        # Every page drawn was blank.
        return torch.zeros((), device=device, requires_grad=True)
    targets, weights, choices = (tensor.to(device, non_blocking=True) for tensor in batch[1:])
    logits = network(batch.sites.to(device)).view(-1)
    loss = functional.binary_cross_entropy_with_logits(
        logits, targets.float(), weights, reduction="sum"
    )
    # A choice's logits were charged as all false. This makes it the chance of exactly one true.
    offered = logits.gather(0, choices.clamp(min=0).view(-1)).view(choices.shape)
    chosen = offered.masked_fill(choices == _NO_LOGIT, -torch.inf).logsumexp(dim=1)
    return loss - torch.sum(weights[choices[:, 0]] * chosen)


# MERGED training.lattice_phases
# The phases that train the split, merge and find networks.


_MADE_UP_SHARE = 0.4
_REMIXED_SHARE = 0.7
"""Of the real ones."""
_COLLAGE_SHARE = 0.6
# Fully ruled tables are soon learnt, and the cells of a layout table are often unknowable.
_RULING_WEIGHTS = {"partial": 2.0, "unruled": 1.5}
_KIND_WEIGHTS = {"layout": 0.1}


class Grids:
    """Draws tables: real, remixed or made up, and then restyled."""

    def __init__(self, examples: Examples) -> None:
        tables = [(document, table) for document, table in examples.tables if table.grid]
        self.real = [(table.grid, dissect(table.grid)) for _, table in tables if table.grid]
        by_document = document_weights([document for document, _ in tables])
        self._weights = list(
            accumulate(
                weight * _RULING_WEIGHTS.get(table.ruling, 1) * _KIND_WEIGHTS.get(table.kind, 1)
                for weight, (_, table) in zip(by_document, tables, strict=True)
            )
        )
        self._pantry = [content for _, parts in self.real for content in stock_pantry(parts)]

    def draw(self, rng: Random) -> GridExample:
        if not self.real or rng.random() < _MADE_UP_SHARE:
            return restyle_grid(made_up_grid(rng), rng)
        ((grid, parts),) = rng.choices(self.real, cum_weights=self._weights)
        remixed = remix(parts, self._pantry, rng) if rng.random() < _REMIXED_SHARE else None
        return restyle_grid(remixed or grid, rng)

    def draw_table(self, rng: Random) -> GridExample:
        """One with at least two rows and two columns, as a page's tables have."""
        while min((grid := self.draw(rng)).owners.shape) < 2:
            pass
        return grid


def lattice_phases(
    model: Model, examples: Examples, settings: TrainingSettings, rate: float
) -> list[Phase[LessonBatch | None]]:
    """Only those that there are examples for."""
    if not settings.structure_steps:
        return []
    grids = Grids(examples)
    page_weights = list(accumulate(document_weights([document for document, _ in examples.pages])))

    def real_page(rng: Random) -> PageExample:
        return rng.choices(examples.pages, cum_weights=page_weights)[0][1]

    def page(rng: Random) -> PageExample:
        is_collage = rng.random() < _COLLAGE_SHARE
        return restyle_page(
            collage(real_page, grids.draw_table, rng) if is_collage else real_page(rng), rng
        )

    def phase(
        name: str, lesson: Callable[[Random], Lesson | None], size: int, share: float
    ) -> Phase[LessonBatch | None]:
        network, n_steps = getattr(model, name), round(settings.structure_steps * share)
        draw = partial(_batch, lesson, size * settings.batch_factor)
        return Phase(name, network, draw, partial(lesson_loss, network), n_steps, rate, 0.6)

    phases = []
    if grids.real:
        phases.append(phase("split", lambda rng: split_lesson(grids.draw(rng), rng), 8, share=1))
        phases.append(phase("merge", lambda rng: merge_lesson(grids.draw(rng), rng), 12, share=0.5))
    if examples.pages:
        phases.append(phase("find", lambda rng: find_lesson(page(rng), rng), 2, share=0.4))
    return phases


def _batch(draw: Callable[[Random], Lesson | None], size: int, rng: Random) -> LessonBatch | None:
    lessons = []
    for _ in range(size):
        with suppress(TooIntricateError):
            lessons.append(draw(rng))
    kept = [lesson for lesson in lessons if lesson]
    return LessonBatch.of(kept) if kept else None
