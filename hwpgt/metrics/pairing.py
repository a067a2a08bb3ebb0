"""Which table of the truth is which predicted table, by text and order, where there are no boxes.

1. The most alike are paired first, one to one. A prediction may stand for several fragments of
   one table in a row.
2. A prediction that is left over is excused if it stands where an unlabelled table does.
3. If a parser gave two versions of a table, its first is scored, so hedging gains nothing.
4. Joined predictions are cut into fragments.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hwpgt.korean.values import value_of
from hwpgt.metrics.likeness import Bag, likeness, shared_counts, table_bag
from hwpgt.metrics.seams import cut_at_seams, repeated_rows
from hwpgt.table import Table

MIN_LIKENESS = 1 / 3
MIN_SHARE_FOUND = 0.5
"""Beside an unlabelled fragment, a prediction need only hold this much of the labelled text."""
MIN_VERSION_LIKENESS = 0.7
MIN_REPEAT_LIKENESS = 0.9
MAX_RUN_RATIO = 2
"""No prediction is taken for fragments that hold this many times its text."""


@dataclass(frozen=True, slots=True)
class Printed:
    """A fragment that a page or a document shows."""

    table: Table | None
    """It is None if the fragment has no label."""
    table_index: int | None = None
    fragment: int | None = 0
    """None stands for all of a table that was not found, which may be any number of fragments."""
    may_repeat: bool = False
    """A layout table in a running head is labelled once, and printed on each page."""


@dataclass(frozen=True, slots=True)
class Paired:
    found: dict[int, Table]
    """These are by the index of what is printed."""
    extra: list[Table]
    excused: list[Table]


_Run = tuple[int, ...]
"""These are the indices of one table's labelled fragments in a row."""


class _Candidate(NamedTuple):
    """The best sort first, and equals in the order of the page."""

    unlikeness: float
    differs: bool
    run: _Run
    prediction: int


def pair_by_content(printed: Sequence[Printed], predicted: Sequence[Table]) -> Paired:
    """Both are in reading order."""
    true_bags = {n: table_bag(each.table) for n, each in enumerate(printed) if each.table}
    bags, siblings = list(map(table_bag, predicted)), _siblings(printed)
    runs: dict[int, _Run] = {}
    taken: set[int] = set()
    for *_, run, index in sorted(_candidates(printed, siblings, true_bags, predicted, bags)):
        if index not in runs and taken.isdisjoint(run):
            runs[index] = run
            taken.update(run)
    excused = _in_unlabelled_places(printed, runs, len(predicted))
    repeats = [bag for n, bag in true_bags.items() if printed[n].may_repeat]
    extra, spare = [], [predicted[index] for index in excused]
    for index in sorted(set(range(len(predicted))) - runs.keys() - excused.keys()):
        if any(likeness(bags[index], bag) >= MIN_REPEAT_LIKENESS for bag in repeats):
            spare.append(predicted[index])
        else:
            extra.append(predicted[_give_way_to(index, runs, bags)])
    found: dict[int, Table] = {}
    for index, run in runs.items():
        gaps = _gaps(run, siblings[run[0]], set(excused.values()), printed)
        fragments = [table for n in run if (table := printed[n].table)]
        is_joined = len(run) > 1 or any(gaps)
        parts = cut_at_seams(predicted[index], fragments, gaps) if is_joined else [predicted[index]]
        found.update(zip(run, parts, strict=True))
    return Paired(found, extra, spare)


def _siblings(printed: Sequence[Printed]) -> list[list[int]]:
    """Return, for each fragment, all those of its table in order."""
    tables = defaultdict(list)
    for n in sorted(range(len(printed)), key=lambda n: printed[n].fragment or 0):
        tables[printed[n].table_index].append(n)
    is_alone = [each.table_index is None for each in printed]
    return [[n] if is_alone[n] else tables[each.table_index] for n, each in enumerate(printed)]


def _gaps(
    run: _Run, own: Sequence[int], filled: set[int], printed: Sequence[Printed]
) -> list[bool]:
    """Tell where, around and between these fragments, an unlabelled one may have been joined on."""
    beside = [*(own.index(n) - 1 for n in run), own.index(run[-1]) + 1]
    return [
        0 <= at < len(own) and not printed[own[at]].table and own[at] not in filled for at in beside
    ]


# --- 1. Candidates


def _candidates(
    printed: Sequence[Printed],
    siblings: Sequence[Sequence[int]],
    true_bags: dict[int, Bag],
    predicted: Sequence[Table],
    bags: Sequence[Bag],
) -> Iterator[_Candidate]:
    shared = dict(zip(true_bags, shared_counts(list(true_bags.values()), bags), strict=True))
    sizes = np.array([bag.total() for bag in bags])
    exact = set()
    for n, counts in shared.items():
        size = true_bags[n].total()
        alike = 2 * counts / (size + sizes)
        is_wanted = alike >= MIN_LIKENESS
        if any(_gaps((n,), siblings[n], set(), printed)):
            is_wanted |= counts >= MIN_SHARE_FOUND * size
        for index in np.flatnonzero(is_wanted).tolist():
            is_same = alike[index] == 1 and _texts(printed[n].table) == _texts(predicted[index])
            exact.update([index] if is_same else [])
            yield _Candidate(-alike[index], not is_same, (n,), index)
    for own in {own[0]: own for own in siblings}.values():
        tables = {n: table for n in own if (table := printed[n].table)}
        if len(tables) < 2:
            continue
        first, *later = tables.values()
        bodies = [table_bag(first), *(table_bag(t, len(repeated_rows(first, t))) for t in later)]
        wholes, has_gap = [true_bags[n] for n in tables], len(tables) < len(own)
        # Each fragment counts alone, so this is at least what any of their runs shares.
        most = sum(shared[n] for n in tables)
        for index in np.flatnonzero(most >= MIN_LIKENESS / 2 * sizes).tolist():
            for start, stop, alike in (
                _runs(bags[index], wholes, bodies) if index not in exact else ()
            ):
                if alike >= MIN_LIKENESS / (1 + has_gap):
                    yield _Candidate(-alike, True, tuple(tables)[start:stop], index)


def _texts(table: Table | None) -> list[tuple[int, int, str]]:
    return [(cell.row, cell.col, value_of(cell).folded) for cell in table.cells] if table else []


def _runs(
    bag: Bag, wholes: Sequence[Bag], bodies: Sequence[Bag]
) -> Iterator[tuple[int, int, float]]:
    """Yield each run of several fragments with its likeness. Only its first has the heading."""
    counts, size = np.array(list(bag.values())), bag.total()
    held = np.array([[body.get(run, 0) for run in bag] for body in bodies])
    body_sizes = [body.total() for body in bodies]
    for start, whole in enumerate(wholes):
        run_counts, run_size = np.array([whole.get(run, 0) for run in bag]), whole.total()
        for last in range(start + 1, len(wholes)):
            run_counts, run_size = run_counts + held[last], run_size + body_sizes[last]
            if run_size > MAX_RUN_RATIO * size:
                break
            yield start, last + 1, 2 * int(np.minimum(run_counts, counts).sum()) / (size + run_size)


# --- 2 and 3. Predictions that are left over


def _in_unlabelled_places(
    printed: Sequence[Printed], runs: dict[int, _Run], n_predicted: int
) -> dict[int, int]:
    """Map predictions to the unlabelled fragments that lie between their paired neighbours."""
    free = [n for n, each in enumerate(printed) if not each.table]
    # A fragment of a table that was found may have been joined on, so it is taken last.
    found = {printed[run[0]].table_index for run in runs.values()} - {None}
    free.sort(key=lambda n: printed[n].table_index in found)
    places = {}
    for index in sorted(set(range(n_predicted)) - runs.keys()) if free else ():
        before = max((other for other in runs if other < index), default=None)
        after = min((other for other in runs if other > index), default=None)
        low = -1 if before is None else runs[before][0]
        high = len(printed) if after is None else runs[after][0]
        if (place := next((n for n in free if low < n < high), None)) is not None:
            places[index] = place
            if printed[place].fragment is not None:
                free.remove(place)
    return places


def _give_way_to(index: int, runs: dict[int, _Run], bags: Sequence[Bag]) -> int:
    """Let this prediction take the place of a later version of itself, and return the extra one."""
    later = {other: likeness(bags[index], bags[other]) for other in runs if other > index}
    other = max(later, key=lambda other: later[other], default=index)
    if later.get(other, 0) < MIN_VERSION_LIKENESS:
        return index
    runs[index] = runs.pop(other)
    return other
