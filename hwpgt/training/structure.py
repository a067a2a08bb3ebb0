"""Train the split and merge networks.

1. Sample a table, which is real, augmented or synthetic.
2. Propose its separator candidates, and match them to the true lines.
3. Turn the matches into targets for each node.
4. Batch the targets, and score the network on them.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from random import Random
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from hwpgt.errors import TooIntricateError
from hwpgt.parsers.neural.grid import clear_stretches
from hwpgt.parsers.neural.model import Model
from hwpgt.parsers.neural.nodes import (
    COLUMN_LINE,
    CUT_ABOVE,
    CUT_LEFT,
    LABEL,
    LACKS_COLUMN,
    LACKS_ROW,
    N_LOGITS,
    ROW_LINE,
    Nodes,
    describe_nodes,
)
from hwpgt.parsers.neural.preprocess import Primitives
from hwpgt.parsers.neural.rules import AT, END, START
from hwpgt.parsers.neural.separators import (
    SAME_LINE_TH,
    Lines,
    Separators,
    propose_separators,
)
from hwpgt.parsers.neural.structure_net import NodeBatch, StructureInference, StructureNet
from hwpgt.table import UNSCORED_KINDS
from hwpgt.training.examples import Examples, GridExample, document_weights
from hwpgt.training.loop import Phase
from hwpgt.training.settings import TrainingSettings
from hwpgt.training.synthetic_tables import GridAugmenter, sample_grid

# Sampling.
_SYNTHETIC_GRID_SHARE = 0.4
# Fully ruled tables are soon learnt, and the cells of a layout table are often unknowable.
_RULING_WEIGHTS = {"partial": 2.0, "unruled": 1.5}
_KIND_WEIGHTS = dict.fromkeys(UNSCORED_KINDS, 0.1)
_USUAL_NODES = 700
_MAX_VALIDATION_TABLES = 400

# Matching. A line may graze the words that it parts by this much.
_SLACK_TH = 0.15
NO_LINE = -1

# Targets. Along each axis, merge is given needless lines, or too few, in these shares of its
# examples. Like lines go wrong together, so in the third share it is all that are alike.
_NEEDLESS_LINE_SHARE = 0.25
_MISSING_LINE_SHARE = 0.15
_ALL_ALIKE_SHARE = 0.25
_DOUBLED_LINE_SHARE = 0.25
_HEADER_WEIGHT = 0.15
_NO_LOGIT = -1


# 1. Sampling


def structure_phases(
    model: Model, examples: Examples, held_out: Examples, settings: TrainingSettings, rate: float
) -> list[Phase[TargetBatch | None]]:
    """Return the phases of split and merge, or none if there are no examples."""
    if not settings.structure_steps:
        return []
    grids = _GridSampler(examples)

    unseen = [t.grid for _, t in held_out.tables if t.grid and t.kind not in UNSCORED_KINDS]
    unseen = Random(0).sample(unseen, min(len(unseen), _MAX_VALIDATION_TABLES))

    def phase(name: str, task: _Task) -> Phase[TargetBatch | None]:
        network = getattr(model, name)
        return Phase(
            name,
            network,
            partial(
                sample_batch,
                lambda rng: task.training_targets(grids.sample(rng), rng),
                task.batch_tables * settings.batch_factor,
            ),
            partial(structure_loss, network),
            round(settings.structure_steps * task.share_of_steps),
            rate,
            decay_share=0.6,
            repeats=task.repeats,
            validate=partial(_share_right, network, task, unseen) if unseen else None,
        )

    split = _Task(
        split_targets,
        partial(split_targets, usual_nodes=_USUAL_NODES),
        1,
        9,
        1.0,
        [ROW_LINE, COLUMN_LINE],
    )
    # Merge sees small grids, and learns from one sooner than it can be made.
    merge = _Task(
        merge_targets, merge_targets, 2, 14, 0.7, [CUT_ABOVE, CUT_LEFT, *range(ROW_LINE, N_LOGITS)]
    )
    return [phase("split", split), phase("merge", merge)] if grids.real else []


class _Task(NamedTuple):
    targets: Callable[[GridExample, Random], NodeTargets | None]
    training_targets: Callable[[GridExample, Random], NodeTargets | None]
    repeats: int
    batch_tables: int
    share_of_steps: float
    decisive: list[int]
    """The logits that inference goes by."""


def _share_right(network: StructureNet, task: _Task, examples: Sequence[GridExample]) -> float:
    """Return the share of the examples in which the network gets every decision right."""
    rng = Random(0)
    samples: list[NodeTargets] = []
    for example in examples:
        with suppress(TooIntricateError):
            samples += filter(None, [task.targets(example, rng)])
    n_right = 0
    answers = StructureInference(network).predict([one.nodes for one in samples])
    for one, answer in zip(samples, answers, strict=True):
        planes = (*answer[:3], answer.row_lines[:, None], answer.column_lines, *answer[5:])
        shares = torch.tensor(np.stack(np.broadcast_arrays(*planes), -1)).sigmoid().numpy()
        is_wrong = ((shares > 0.5) != one.targets) & (one.weights > 0)
        for choice in one.choices:
            is_wrong.flat[choice] = round(shares.flat[choice].sum()) != 1
        n_right += not is_wrong[..., task.decisive].any()
    return n_right / len(examples)


class _GridSampler:
    """Samples tables, which are real, augmented or synthetic, and restyles them."""

    def __init__(self, examples: Examples) -> None:
        tables = [(document, table) for document, table in examples.tables if table.grid]
        self.real = [table.grid for _, table in tables if table.grid]
        by_document = document_weights([document for document, _ in tables])
        self._weights = list(
            accumulate(
                weight * _RULING_WEIGHTS.get(table.ruling, 1) * _KIND_WEIGHTS.get(table.kind, 1)
                for weight, (_, table) in zip(by_document, tables, strict=True)
            )
        )
        self._augmenter = GridAugmenter(self.real)

    def sample(self, rng: Random) -> GridExample:
        if not self.real or rng.random() < _SYNTHETIC_GRID_SHARE:
            return sample_grid(rng)
        (index,) = rng.choices(range(len(self.real)), cum_weights=self._weights)
        return self._augmenter.sample(index, rng)


def sample_batch(
    sample: Callable[[Random], NodeTargets | None], size: int, rng: Random
) -> TargetBatch | None:
    samples = []
    for _ in range(size):
        with suppress(TooIntricateError):
            samples.append(sample(rng))
    kept = [one for one in samples if one]
    return TargetBatch.of(kept) if kept else None


# 2. Matching


@dataclass(frozen=True, slots=True)
class LineLabels:
    """Which of the separator candidates along one axis can stand for each true line."""

    lines: Lines
    true_lines: Lines
    stands_for: NDArray[np.intp]
    """For each candidate, the inner true line that it could be, or NO_LINE.

    Where nothing is ruled, several candidates may part the same words. Any one of them is right.
    """

    @property
    def found(self) -> list[int]:
        """The true lines that some candidate can stand for."""
        return sorted(set(self.stands_for.tolist()) - {NO_LINE})

    def choose(self, rng: Random) -> NDArray[np.intp]:
        """Choose one candidate for each true line that has any, in order."""
        stand_ins = defaultdict(list)
        for line, true in enumerate(self.stands_for.tolist()):
            stand_ins[true].append(line)
        chosen = [rng.choice(stand_ins[true]) for true in self.found]
        return np.array(chosen, np.intp)

    def true_tracks(self, chosen: NDArray[np.intp], lines: Lines) -> NDArray[np.intp]:
        """Return the true row of each space between `lines`, given the candidates chosen."""
        own = [self.lines[0], *self.lines[chosen], self.lines[-1]]
        true = self.true_lines[[0, *self.stands_for[chosen], -1]]
        middles = np.interp((lines[:-1] + lines[1:]) / 2, own, true)
        return np.searchsorted(self.true_lines[1:-1], middles)


def label_rows(
    primitives: Primitives, lines: Lines, true_ys: Lines, true_xs: Lines, owners: NDArray[np.intp]
) -> LineLabels:
    """Match the candidates to the true lines: by its rule if one is ruled, or else by its gap."""
    stands_for = np.full(len(lines), NO_LINE)
    if len(true_ys) == 2:
        return LineLabels(lines, true_ys, stands_for)
    inner = true_ys[1:-1]
    distance = np.abs(lines[:, None] - inner)
    same_px = SAME_LINE_TH * primitives.text_px
    is_ruled = (np.abs(lines[:, None] - primitives.horizontal[:, AT]) <= same_px / 2).any(axis=1)
    is_on_rule = is_ruled[:, None] & (distance <= 1.2 * same_px)

    lowest, highest = clear_stretches(primitives, true_ys, true_xs, owners, _SLACK_TH)
    is_clear = (lines[:, None] >= lowest) & (lines[:, None] <= highest) | (distance <= same_px / 2)
    # A line that is the rule of one true line is no stand-in for the next.
    is_clear &= ~is_on_rule.any(axis=1, keepdims=True)
    is_fit = np.where(is_on_rule.any(axis=0), is_on_rule, is_clear)
    is_fit[[0, -1]] = False
    has_fit = is_fit.any(axis=1)
    stands_for[has_fit] = 1 + np.where(is_fit, distance, np.inf).argmin(axis=1)[has_fit]
    stands_for[stands_for < np.maximum.accumulate(stands_for)] = NO_LINE
    return LineLabels(lines, true_ys, stands_for)


def _label_lines(example: GridExample, separators: Separators) -> tuple[LineLabels, LineLabels]:
    primitives, ys, xs, owners = example.primitives, example.ys, example.xs, example.owners
    return (
        label_rows(primitives, separators.ys, ys, xs, owners),
        label_rows(primitives.transposed(), separators.xs, xs, ys, owners.T),
    )


# 3. Targets


@dataclass(frozen=True, slots=True)
class NodeTargets:
    """The nodes of one example, and what a network should say of them."""

    nodes: Nodes
    targets: NDArray[np.bool_]
    weights: NDArray[np.float32]
    """The targets and their weights in the loss are both rows × columns × N_LOGITS."""
    choices: list[NDArray[np.intp]] = field(default_factory=list)
    """Each is a set of logits, by flat index, of which exactly one should be true."""


def split_targets(
    example: GridExample, rng: Random, usual_nodes: float = math.inf
) -> NodeTargets | None:
    """Say which candidates are true lines. Return None if the example is blank.

    One with more than `usual_nodes` is often passed over: it costs more, and teaches little more.
    """
    if not (separators := propose_separators(example.primitives)):
        return None
    if rng.random() * math.prod(separators.shape) > usual_nodes:
        return None
    rows, cols = _label_lines(example, separators)
    owners = _owners(example, rows, cols, rows.choose(rng), cols.choose(rng), separators)
    targets, weights = cut_targets(owners)
    # Scoring single sides as well gives far more to learn from than whole lines alone.
    weights[1:, :, CUT_ABOVE] = 3 / owners.size * _is_settled(rows)[1:-1, None]
    weights[:, 1:, CUT_LEFT] = 3 / owners.size * _is_settled(cols)[1:-1]
    weights[1:, 0, ROW_LINE] = weights[0, 1:, COLUMN_LINE] = 1 / math.sqrt(sum(separators.shape))
    flat = np.arange(targets.size).reshape(targets.shape)
    choices = [
        logits[labels.stands_for[:-1] == true]
        for labels, logits in ((rows, flat[:, 0, ROW_LINE]), (cols, flat[0, :, COLUMN_LINE]))
        for true in labels.found
    ]
    return NodeTargets(describe_nodes(example.primitives, separators), targets, weights, choices)


def merge_targets(example: GridExample, rng: Random) -> NodeTargets | None:
    """Say which sides part two cells, where lines are needless or missing, and what is a header."""
    if not (proposed := propose_separators(example.primitives)):
        return None
    rows, cols = _label_lines(example, proposed)
    down, across = (
        _SplitLines.sample(labels, primitives, rng)
        for labels, primitives in (
            (rows, example.primitives),
            (cols, example.primitives.transposed()),
        )
    )
    every = Separators(rows.lines[down.every], cols.lines[across.every])
    fine = _owners(example, rows, cols, down.chosen, across.chosen, every)
    first_rows, first_cols = (np.flatnonzero(axis.is_shown[:-1]) for axis in (down, across))
    owners = fine[np.ix_(first_rows, first_cols)]
    targets, weights = cut_targets(owners)

    fine_cuts = cut_targets(fine)[0]
    for lacks, cut, is_shown in (
        (LACKS_ROW, CUT_ABOVE, down.is_shown[:-1, None]),
        (LACKS_COLUMN, CUT_LEFT, across.is_shown[:-1]),
    ):
        by_row = np.logical_or.reduceat(fine_cuts[..., cut] & ~is_shown, first_rows)
        targets[..., lacks] = np.logical_or.reduceat(by_row, first_cols, axis=1)
    # A node that holds two cells has no one cell to compare with its neighbour's.
    is_one = ~(targets[..., LACKS_ROW] | targets[..., LACKS_COLUMN])
    weights[1:, :, CUT_ABOVE] = is_one[1:] & is_one[:-1]
    weights[:, 1:, CUT_LEFT] = is_one[:, 1:] & is_one[:, :-1]
    targets[..., LABEL] = example.is_header[owners]
    weights[..., LABEL] = _HEADER_WEIGHT
    weights[..., LACKS_ROW:] = 0.5
    weights /= math.sqrt(owners.size)
    targets[..., ROW_LINE] = np.isin(down.every[first_rows], down.chosen)[:, None]
    targets[..., COLUMN_LINE] = np.isin(across.every[first_cols], across.chosen)
    weights[1:, 0, ROW_LINE] = weights[0, 1:, COLUMN_LINE] = 2 / math.sqrt(sum(owners.shape))
    shown = Separators(every.ys[down.is_shown], every.xs[across.is_shown])
    return NodeTargets(describe_nodes(example.primitives, shown), targets, weights)


def _owners(
    example: GridExample,
    rows: LineLabels,
    cols: LineLabels,
    chosen_rows: NDArray[np.intp],
    chosen_cols: NDArray[np.intp],
    separators: Separators,
) -> NDArray[np.intp]:
    """Return the true cell of each node."""
    tracks = (
        rows.true_tracks(chosen_rows, separators.ys),
        cols.true_tracks(chosen_cols, separators.xs),
    )
    return example.owners[np.ix_(*tracks)]


class _SplitLines(NamedTuple):
    """The candidates along one axis as the split network might leave them, mistakes and all."""

    chosen: NDArray[np.intp]
    """One for each true line."""
    every: NDArray[np.intp]
    """Those, the needless ones and the outer ones."""
    is_shown: NDArray[np.bool_]
    """Which of `every` the merge network sees."""

    @classmethod
    def sample(cls, labels: LineLabels, primitives: Primitives, rng: Random) -> _SplitLines:
        lines, last = labels.lines[:, None], len(labels.lines) - 1
        chosen = labels.choose(rng)
        extra: list[int] = []
        dropped: list[int] = []
        if rng.random() < _NEEDLESS_LINE_SHARE:
            # The split network is not tempted by a line through words.
            words = primitives.words
            n_crossed = ((lines > words[:, 1]) & (lines < words[:, 3])).sum(axis=1)
            extra = _mistaken(np.flatnonzero(labels.stands_for == NO_LINE)[1:-1], n_crossed, rng)
        if rng.random() < _DOUBLED_LINE_SHARE:
            # Of two lines that could stand for one, the later is the needless one.
            later = np.flatnonzero(np.isin(labels.stands_for, labels.stands_for[chosen]))
            later = later[later > chosen[np.searchsorted(labels.found, labels.stands_for[later])]]
            extra += _mistaken(later, np.zeros(last + 1), rng)
        if rng.random() < _MISSING_LINE_SHARE:
            rules = primitives.horizontal
            is_on = np.abs(lines - rules[:, AT]) <= SAME_LINE_TH * primitives.text_px
            ruled_th = is_on @ (rules[:, END] - rules[:, START]) / primitives.text_px
            dropped = _mistaken(chosen, np.sqrt(ruled_th), rng)
        every = np.unique([0, *chosen, *extra, last])
        return cls(chosen, every, ~np.isin(every, dropped))


def _mistaken(lines: NDArray[np.intp], plainness: NDArray[Any], rng: Random) -> list[int]:
    """Choose a few of the lines, mostly the least plain, or else all of those."""
    if not len(lines):
        return []
    own = plainness[lines]
    if rng.random() < _ALL_ALIKE_SHARE and own.min() == 0:
        return list(lines[own == 0].tolist())
    return rng.choices(lines.tolist(), ((1 + own) ** -2.0).tolist(), k=rng.choice((1, 1, 2, 3)))


def cut_targets(owners: NDArray[np.intp]) -> tuple[NDArray[np.bool_], NDArray[np.float32]]:
    """Return targets that say which sides part two owners, and weights that are all 0 as yet."""
    targets = np.zeros((*owners.shape, N_LOGITS), bool)
    targets[1:, :, CUT_ABOVE] = owners[1:] != owners[:-1]
    targets[:, 1:, CUT_LEFT] = owners[:, 1:] != owners[:, :-1]
    return targets, np.zeros(targets.shape, np.float32)


def _is_settled(labels: LineLabels) -> NDArray[np.bool_]:
    """Tell which lines are plainly right or wrong, and not one of several that would do."""
    n_alike = np.bincount(labels.stands_for - NO_LINE)[labels.stands_for - NO_LINE]
    return np.asarray((labels.stands_for == NO_LINE) | (n_alike == 1))


# 4. The loss


class TargetBatch(NamedTuple):
    """The nodes and the targets of several examples, as flat tensors."""

    nodes: NodeBatch
    targets: Tensor
    weights: Tensor
    choices: Tensor
    """Each padded row holds the flat indices of logits of which one should be true."""

    @classmethod
    def of(cls, samples: Sequence[NodeTargets]) -> TargetBatch:
        starts = np.cumsum([0, *(one.targets.size for one in samples)])[:-1]
        sets = [
            start + choice
            for start, one in zip(starts, samples, strict=True)
            for choice in one.choices
        ]
        choices = np.full((len(sets), max(map(len, sets), default=1)), _NO_LOGIT)
        for row, choice in zip(choices, sets, strict=True):
            row[: len(choice)] = choice
        targets = np.concatenate([one.targets.ravel() for one in samples])
        weights = np.concatenate([one.weights.ravel() for one in samples]) / len(samples)
        nodes = NodeBatch.of([one.nodes for one in samples])
        return cls(nodes, *map(torch.from_numpy, (targets, weights, choices)))


def structure_loss(network: StructureNet, batch: TargetBatch | None) -> Tensor:
    """Return the weighted cross-entropy of the batch, as a mean over its examples."""
    device = next(network.parameters()).device
    if batch is None:
        # Every page sampled was blank.
        return torch.zeros((), device=device, requires_grad=True)
    targets, weights, choices = (tensor.to(device, non_blocking=True) for tensor in batch[1:])
    logits = network(batch.nodes.to(device)).view(-1)
    loss = functional.binary_cross_entropy_with_logits(
        logits, targets.float(), weights, reduction="sum"
    )
    # A choice's logits were charged as all false. This makes it the probability of just one true.
    offered = logits.gather(0, choices.clamp(min=0).view(-1)).view(choices.shape)
    chosen = offered.masked_fill(choices == _NO_LOGIT, -torch.inf).logsumexp(dim=1)
    return loss - torch.sum(weights[choices[:, 0]] * chosen)
