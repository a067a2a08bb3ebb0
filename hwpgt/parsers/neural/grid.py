"""Choose a table's grid among whole grids, by the logits of the split and merge networks.

1. The split network's doubts give a few likely sets of separators.
2. The merge network looks at each. It merges the nodes into cells, and says how likely it is that
   a line is needless or missing. The grid that the two networks object to least is chosen.
3. What they doubted, and the grids that lost, are evidence on the place of each cell.
4. The unruled separators move clear of the words.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.merging import Tiling, merge_nodes
from hwpgt.parsers.neural.nodes import NodeLogits, NodeScorer, describe_nodes
from hwpgt.parsers.neural.parting_rules import PartingRules, overrun_sides, parting_rules
from hwpgt.parsers.neural.phrases import parts_only_words, word_traits
from hwpgt.parsers.neural.preprocess import Primitives
from hwpgt.parsers.neural.rules import AT, END, START
from hwpgt.parsers.neural.separators import SAME_LINE_TH, Lines, Separators
from hwpgt.parsers.neural.slivers import without_slivers
from hwpgt.table import Box, Cell, Table

# Candidates may be in one gap if their probabilities sum to about 1, and they are this close, as
# rows or as columns. With no word between them, they may be as far apart as the third.
_SAME_GAP_TH = (0.8, 4)
_BLANK_BAND_TH = 3.5
_MAX_GAP_PROBABILITY = 1.15
_MIN_PROBABILITY = 0.002
_SURE_LOGIT = 12.0
_BARRED_LOGIT = -6.0
# Another set of lines overrules one of so many logits, or all of one sign up to one of the sizes.
_N_SINGLE_CHANGES = 3
_CHANGED_LOGITS = (1.2, 3.0)
# A grid is not tried if its cost, in nats, is above this. A large table gets fewer grids.
_MAX_SPLIT_COST = 4.5
_MAX_GRIDS = 8
_MAX_NODES_TRIED = 4_000
_MERGE_WEIGHT = 1.0
_RULED_LOGIT = 1e4
# A line with rules along this share of its length stays where it is.
_MIN_RULED_SHARE = 0.1

_Floats = NDArray[np.floating]
_Mask = NDArray[np.bool_]

N_PLACE_DOUBTS = 7


class Grid(NamedTuple):
    """A table with boxes and no text."""

    table: Table
    doubts: NDArray[np.float32]
    """For each cell, N_PLACE_DOUBTS expected numbers of faults that would put it out of place."""


def infer_grids(
    tables: Sequence[tuple[Primitives, Separators]],
    split: NodeScorer,
    merge: NodeScorer,
) -> list[Grid]:
    """Return the grid of each table, given its primitives and its separator candidates."""
    traits = [word_traits(primitives) if primitives.texts else None for primitives, _ in tables]
    splits = split.predict(
        [describe_nodes(*table, own) for table, own in zip(tables, traits, strict=True)]
    )
    proposals = [_Proposal.of(*table, logits) for table, logits in zip(tables, splits, strict=True)]
    nodes = [
        describe_nodes(proposal.primitives, proposal.separators(choice), own)
        for proposal, own in zip(proposals, traits, strict=True)
        for choice in proposal.choices
    ]
    merges = iter(merge.predict(nodes))
    return [
        _best(proposal, [_Rival.of(proposal, choice, next(merges)) for choice in proposal.choices])
        for proposal in proposals
    ]


# 1. Sets of separators


class _Axis(NamedTuple):
    """The lines that could be kept along one axis, at most one in each gap."""

    lines: Lines
    logits: _Floats
    parting: PartingRules

    def cost(self, is_kept: _Mask) -> float:
        return _joint(self.logits[is_kept != (self.logits > 0)])

    def likely_sets(self) -> list[tuple[float, _Mask]]:
        sizes, likeliest = np.abs(self.logits), self.logits > 0
        changes = [np.zeros_like(likeliest)]
        changes += [np.arange(len(sizes)) == at for at in np.argsort(sizes)[:_N_SINGLE_CHANGES]]
        changes += [(sizes < up_to) & (likeliest == s) for up_to in _CHANGED_LOGITS for s in (0, 1)]
        sets = {}
        for change in changes:
            is_kept = likeliest ^ change
            is_kept |= self.parting.lacking(self.lines, is_kept)
            sets[is_kept.tobytes()] = self.cost(is_kept), is_kept
        return list(sets.values())


class _Choice(NamedTuple):
    cost: float
    kept_rows: _Mask
    kept_columns: _Mask


@dataclass(frozen=True, slots=True)
class _Proposal:
    """The sets of separators that are worth showing to the merge network, the likeliest first."""

    primitives: Primitives
    rows: _Axis
    columns: _Axis
    choices: list[_Choice]

    @classmethod
    def of(cls, primitives: Primitives, candidates: Separators, split: NodeLogits) -> _Proposal:
        column_lines = split.column_lines
        if primitives.texts:
            column_lines = _barred(column_lines, parts_only_words(candidates.xs[:-1], primitives))
        axes = zip(
            (candidates.ys, candidates.xs),
            (split.row_lines, column_lines),
            (primitives, primitives.transposed()),
            _SAME_GAP_TH,
            parting_rules(primitives),
            strict=True,
        )
        rows, columns = (_axis(*axis) for axis in axes)
        pairs = product(rows.likely_sets(), columns.likely_sets())
        choices = sorted(
            (_Choice(a + b, kept_rows, kept_cols) for (a, kept_rows), (b, kept_cols) in pairs),
            key=lambda choice: choice.cost,
        )
        least, kept_rows, kept_columns = choices[0]
        n_grids = min(_MAX_NODES_TRIED // (kept_rows.sum() * kept_columns.sum()) + 1, _MAX_GRIDS)
        likely = [choice for choice in choices[:n_grids] if choice.cost < least + _MAX_SPLIT_COST]
        return cls(primitives, rows, columns, likely)

    def separators(self, choice: _Choice) -> Separators:
        return Separators(
            self.rows.lines[choice.kept_rows], self.columns.lines[choice.kept_columns]
        )


def _axis(
    lines: Lines, logits: _Floats, primitives: Primitives, reach_th: float, parting: PartingRules
) -> _Axis:
    """The lines in one gap share its probability, so the likeliest of them takes it all."""
    logits = np.concatenate([[np.inf], logits[1:].clip(-_SURE_LOGIT, _SURE_LOGIT), [np.inf]])
    shares = _probability(logits).tolist()
    is_free = [False, *(share > _MIN_PROBABILITY for share in shares[1:-1]), False]
    n_words_above = np.searchsorted(np.sort(primitives.words[:, 1::2].mean(axis=1)), lines)
    for seed in np.argsort(-logits, kind="stable").tolist():
        if not is_free[seed]:
            continue
        is_free[seed] = False
        reach = np.where(
            n_words_above == n_words_above[seed], max(_BLANK_BAND_TH, reach_th), reach_th
        )
        near = np.flatnonzero(np.abs(lines - lines[seed]) <= reach * primitives.text_px).tolist()
        total = shares[seed]
        for other in sorted(near, key=lambda other: abs(other - seed)):
            between = range(min(seed, other) + 1, max(seed, other))
            is_beyond = any(logits[at] > 0 for at in between)
            if is_free[other] and not is_beyond and total + shares[other] < _MAX_GAP_PROBABILITY:
                total += shares[other]
                is_free[other], logits[other] = False, -_SURE_LOGIT
        if total > shares[seed]:
            # A sum above 1 is no sign of certainty.
            lacking = max(abs(1 - total), (1 - shares[seed]) / 10)
            logits[seed] = max(np.log(total / lacking), logits[seed])
    logits[parting.lacking(lines, logits > -_MAX_SPLIT_COST)] = 0
    return _Axis(lines, logits, parting)


def _barred(logits: _Floats, is_barred: _Mask) -> _Floats:
    return np.where(is_barred, np.minimum(logits, _BARRED_LOGIT), logits)


def _probability(logits: _Floats) -> _Floats:
    return np.asarray((1 + np.tanh(logits.astype(float) / 2)) / 2)


def _joint(costs: _Floats) -> float:
    """Add up costs. Like lines tend to be wrong together, so many cost less than their sum."""
    return float(np.linalg.norm(costs))


# 2. Whole grids


class _Rival(NamedTuple):
    """One set of separators, as the merge network saw it."""

    cost: float
    choice: _Choice
    tiling: Tiling
    logits: NodeLogits
    cell_of_word: NDArray[np.intp]
    addresses: NDArray[np.intp]
    """The cells' blocks among `lines`, which leaves out those lines that part no cells."""
    lines: Separators

    @classmethod
    def of(cls, proposal: _Proposal, choice: _Choice, logits: NodeLogits) -> _Rival:
        ys, xs = (separators := proposal.separators(choice)).ys, separators.xs
        is_overrun = overrun_sides(proposal.primitives, ys, xs)
        logits = logits._replace(cut_left=_barred(logits.cut_left, is_overrun))
        words = proposal.primitives.words
        x, y = ((words[:, :2] + words[:, 2:]) / 2).T
        node_of_word = np.searchsorted(ys[1:-1], y), np.searchsorted(xs[1:-1], x)
        is_worded = np.zeros(separators.shape, bool)
        is_worded[node_of_word] = True
        above = np.where(proposal.rows.parting.sides(ys, xs), _RULED_LOGIT, logits.cut_above)
        is_ruled = proposal.columns.parting.sides(xs, ys).T
        left = np.where(is_ruled, _RULED_LOGIT, logits.cut_left)
        is_unruled = np.asarray(~is_ruled.any(axis=0))
        tiling = merge_nodes(above, _pooled_in_gaps(left, is_worded, is_unruled))
        faults = np.concatenate(_line_faults(logits))
        cost = choice.cost + _MERGE_WEIGHT * _joint(np.logaddexp(0, faults))
        cell_of_word = tiling.owners[node_of_word]
        is_blank = np.bincount(cell_of_word, minlength=len(tiling.blocks)) == 0
        settled = without_slivers(tiling.blocks, separators, is_blank, proposal.primitives)
        return cls(cost, choice, tiling, logits, cell_of_word, *settled)


def _pooled_in_gaps(cut_left: _Floats, is_worded: _Mask, is_unruled: _Mask) -> _Floats:
    """Part two words of a row if it is likely that some side between them is cut.

    Two headings over unruled columns may meet at any of several sides, which share the probability.
    A line that is ruled in other rows takes no part: where its rule stops, a cell spans it.
    """
    n_before = is_worded.cumsum(axis=1) - is_worded
    is_between = is_unruled & (n_before > 0) & (n_before < is_worded.sum(axis=1, keepdims=True))
    gaps = (n_before + is_worded.shape[1] * np.arange(len(is_worded))[:, None]).ravel()
    shares = (_probability(cut_left) * is_between).ravel()
    totals, pooled = np.bincount(gaps, shares), cut_left.flatten()
    for gap in np.flatnonzero((totals > 0.5) & (np.bincount(gaps, pooled > 0) == 0)):
        # Near a half, this is the logit of the sum, and it stays finite beyond.
        pooled[np.where(gaps == gap, shares, 0).argmax()] = 4 * (totals[gap] - 0.5)
    return pooled.reshape(cut_left.shape)


def _line_faults(merge: NodeLogits) -> tuple[_Floats, _Floats, _Floats, _Floats]:
    """Return the logits that a line is needless or missing, for the rows and for the columns."""
    rows = -merge.row_lines[1:], merge.lacks_row.max(axis=1)
    return *rows, -merge.column_lines[1:], merge.lacks_column.max(axis=0)


def _best(proposal: _Proposal, rivals: list[_Rival]) -> Grid:
    best = min(rivals, key=lambda rival: rival.cost)
    is_header = np.bincount(best.tiling.owners.ravel(), best.logits.label.ravel()) > 0
    kept = np.flatnonzero((best.addresses[:, 2:] > best.addresses[:, :2]).all(axis=1))
    kept = kept[np.lexsort(best.addresses[kept, 1::-1].T)]
    blocks, headers = best.addresses[kept].tolist(), is_header[kept].tolist()
    cells = tuple(
        Cell(r, c, end - r, right - c, header=header, box=best.lines.box(r, c, end, right))
        for (r, c, end, right), header in zip(blocks, headers, strict=True)
    )
    table = clear_of_words(Table(*best.lines.shape, cells), proposal.primitives)
    return Grid(table, _place_doubts(proposal, best, rivals)[kept])


# 3. Doubts


def _place_doubts(proposal: _Proposal, best: _Rival, rivals: list[_Rival]) -> NDArray[np.float32]:
    """A wrong line moves every cell after it, so a cell has the doubts of all the lines before."""
    doubts = [_rival_share(best, rivals)]
    faults = _line_faults(best.logits)
    for axis, is_kept, ends, needless, missing in (
        (proposal.rows, best.choice.kept_rows, best.tiling.blocks[:, 2], *faults[:2]),
        (proposal.columns, best.choice.kept_columns, best.tiling.blocks[:, 3], *faults[2:]),
    ):
        by_split = _probability(np.where(is_kept, -axis.logits, axis.logits)).cumsum()
        by_merge = (np.append(_probability(needless), 0) + _probability(missing)).cumsum()
        doubts += [by_split[is_kept][ends], by_merge[ends - 1]]
    sides = _side_doubts(best)
    doubts += [sides, np.full(len(sides), sides.max())]
    return np.stack(doubts, 1, dtype=np.float32)


def _rival_share(best: _Rival, rivals: list[_Rival]) -> _Floats:
    """Return the probability of the grids that give a cell other words, or another address."""
    own, n_cells = best.cell_of_word, len(best.tiling.blocks)
    addresses, sizes = best.addresses[own, :2], np.bincount(own, minlength=n_cells)
    weights = np.exp([best.cost - rival.cost for rival in rivals])
    share = np.zeros(n_cells)
    for rival, weight in zip(rivals, weights / weights.sum(), strict=True):
        if rival is not best:
            other = rival.cell_of_word
            differs = (rival.addresses[other, :2] != addresses).any(axis=1)
            differs |= np.bincount(other)[other] != sizes[own]
            is_reshaped = rival.lines.shape != best.lines.shape
            share += weight * np.where(sizes, np.bincount(own, differs, n_cells) > 0, is_reshaped)
    return share


def _side_doubts(best: _Rival) -> _Floats:
    """Return the largest doubt among the sides in and around each cell."""
    above, left = (
        _probability(np.where(is_cut, -logits, logits))
        for is_cut, logits in zip(best.tiling.cuts(), best.logits[:2], strict=True)
    )
    above[0] = left[:, 0] = 0
    by_node = np.max([above, np.roll(above, -1, 0), left, np.roll(left, -1, 1)], axis=0)
    doubts = np.zeros(len(best.tiling.blocks))
    np.maximum.at(doubts, best.tiling.owners, by_node)
    return doubts


# 4. Clearing the words


def clear_of_words(table: Table, primitives: Primitives) -> Table:
    """Move each unruled line that grazes words to the middle of the gap between them.

    A line that was proposed for a gap in one column may cut the words of another.
    """
    owners = table.owners()
    ys, xs = grid_lines(table, np.array([cell.box for cell in table.cells], np.float32))
    new_ys = _centred(primitives, ys, xs, owners).tolist()
    new_xs = _centred(primitives.transposed(), xs, ys, owners.T).tolist()
    cells = (
        replace(c, box=Box(new_xs[c.col], new_ys[c.row], new_xs[c.cols.stop], new_ys[c.rows.stop]))
        for c in table.cells
    )
    return replace(table, cells=tuple(cells))


def grid_lines(table: Table, boxes: NDArray[np.float32]) -> tuple[Lines, Lines]:
    """Return the lines between rows and between columns. One that no cell ends on is NaN."""
    ys, xs = np.full(table.n_rows + 1, np.nan, "f4"), np.full(table.n_cols + 1, np.nan, "f4")
    for cell, (x0, y0, x1, y1) in zip(table.cells, boxes.tolist(), strict=True):
        ys[cell.row], ys[cell.rows.stop], xs[cell.col], xs[cell.cols.stop] = y0, y1, x0, x1
    return ys, xs


def clear_stretches(
    primitives: Primitives, ys: Lines, xs: Lines, owners: NDArray[np.intp], slack_th: float = 0
) -> tuple[Lines, Lines]:
    """Return how far up and down each inner line could move with no word changing its cell."""
    x0, y0, x1, y1 = primitives.words.T
    rows = np.searchsorted(ys[1:-1], (y0 + y1) / 2)
    cells = owners[rows, np.searchsorted(xs[1:-1], (x0 + x1) / 2)]
    row_of_slot = np.indices(owners.shape)[0]
    first_row, last_row = np.full(owners.max() + 1, len(owners)), np.zeros(owners.max() + 1, int)
    np.minimum.at(first_row, owners, row_of_slot)
    np.maximum.at(last_row, owners, row_of_slot)
    slack_px = np.minimum(slack_th * primitives.text_px, (y1 - y0) / 2)
    lowest, highest = ys[:-1].copy(), ys[1:].copy()
    np.maximum.at(lowest, last_row[cells], y1 - slack_px)
    np.minimum.at(highest, first_row[cells], y0 + slack_px)
    return lowest[:-1], highest[1:]


def _centred(primitives: Primitives, ys: Lines, xs: Lines, owners: NDArray[np.intp]) -> Lines:
    lowest, highest = clear_stretches(primitives, ys, xs, owners)
    inner, rules = ys[1:-1], primitives.horizontal
    is_on_line = np.abs(inner[:, None] - rules[:, AT]) <= SAME_LINE_TH * primitives.text_px / 2
    is_ruled = is_on_line @ (rules[:, END] - rules[:, START]) > _MIN_RULED_SHARE * (xs[-1] - xs[0])
    is_grazing = ((inner < lowest) | (inner > highest)) & (lowest <= highest)
    moved = ys.copy()
    moved[1:-1] = np.where(is_grazing & ~is_ruled, (lowest + highest) / 2, inner)
    return moved if (np.diff(moved) > 0).all() else ys
