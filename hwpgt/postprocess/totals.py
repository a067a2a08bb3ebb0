"""Checking each 합계 and 소계 of a table against its parts.

A line is a row or, with the table transposed, a column. For each line that is named a total:

1. Several sets of lines could be its parts: those above or below it, its subtotals, and so on.
2. The set that adds up to it in most places is taken.
3. Where that set does not add up, the total is doubted, unless it is a rate, an average, or the
   total of a list that is not whole.
"""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from hwpgt.korean import wording
from hwpgt.korean.folding import fold
from hwpgt.korean.quantities import cell_quantities
from hwpgt.korean.values import value_of
from hwpgt.postprocess import doubts
from hwpgt.table import Cell, Table

MAX_CHILDREN = 30
MAX_ROUNDED_DIGITS = 3
MIN_PROVEN_SHARE = 0.5
MAX_NEAR_MISS_SHARE = 0.05
"""A total that is so near the sum of some lines is meant to be their sum."""
MAX_MISS_SHARE = 0.25
"""So is one that stands under a plain list, and is this near."""
MIN_TELLING_AMOUNT = 200
"""Smaller numbers add up, or miss by one digit, too often by chance."""

_TOTAL = re.compile(
    r"[\W\d]*((합|소|중|총|총합)?계|총액|합계금?액|총합|[合小總]?計|(?i:(sub-?|grand)?total))"
    r"(\([^()]*\)|\W|\d\))*"
)
_NAMED_TOTAL = re.compile(r".{1,20}[합소총]계(\([^()]*\)|\W)*")
_NOT_ADDITIVE = re.compile(
    r"평균|단가|지수|[인개건]당|최[대소고저]|중[위앙]|[률율]|대비|[년기월]비|[A-Za-z]/[A-Za-z]|순위|기간|^\D*[연년]도$"
    r"|번호|연번|순번|코드|규격|누계|잔액|(?i:average|mean|rate|ratio|price)"
)
_PARTIAL = re.compile(r"주요|상위|[이그]중|[…⋮]|중략|생략|중복|복수|(?i:top\d|ofwhich)")
_WORD = re.compile(r"[^\W_]")
_YEAR = re.compile(r"(19|20)\d\d")

Floats = NDArray[np.float64]
Lines = Sequence[int]


class Sum(NamedTuple):
    """A total and its parts, as indices into the table's cells."""

    total: int
    parts: tuple[int, ...]
    adds_up: bool


def with_totals_checked(table: Table, confirmed: Container[int] = ()) -> Table:
    """Doubt each total that its parts do not add up to, and those parts.

    A part is spared if another sum proves it, or if a second reader has `confirmed` its index.
    """
    sums = find_sums(table)
    proven = {cell for each in sums if each.adds_up for cell in (each.total, *each.parts)}
    wrong = [each for each in sums if not each.adds_up]
    parts = (cell for each in wrong for cell in each.parts)
    codes = {cell: doubts.PART for cell in parts if cell not in proven and cell not in confirmed}
    codes |= {each.total: doubts.TOTAL for each in wrong}
    cells = (doubts.doubted(c, codes[i]) if i in codes else c for i, c in enumerate(table.cells))
    return replace(table, cells=tuple(cells))


def names_a_total(folded: str) -> bool:
    return bool(_TOTAL.fullmatch(folded) or _NAMED_TOTAL.fullmatch(folded))


def find_sums(table: Table) -> list[Sum]:
    """Return the sums that the table states, down its columns and along its rows."""
    texts = [fold(cell.text) for cell in table.cells]
    if not any(map(names_a_total, texts)):
        return []
    amounts, slacks = _amounts(table, texts)
    owners = table.owners()
    is_first = np.zeros(owners.shape, np.bool_)
    is_first[[cell.row for cell in table.cells], [cell.col for cell in table.cells]] = True
    # A merged cell counts once.
    amounts, slacks = np.where(is_first, amounts[owners], np.nan), slacks[owners] * is_first
    views = (
        _View(table.cells, texts, owners, amounts, slacks),
        _View(table.cells, texts, owners.T, amounts.T, slacks.T),
    )
    return [found for view in views for found in _sums(view)]


def _amounts(table: Table, texts: Sequence[str]) -> tuple[Floats, Floats]:
    """Return each cell's number, NaN if it has none, and how far rounding may have moved it."""
    amounts, slacks = np.full(len(texts), np.nan), np.zeros(len(texts))
    for index, quantity in enumerate(cell_quantities(table)):
        if quantity.number is not None:
            decimals = re.match(r"[^\d.]*[\d,]*\.(\d+)", value_of(table.cells[index]).bare)
            amounts[index] = quantity.number
            slacks[index] = 0.5 / 10 ** len(decimals[1] if decimals else "")
    return amounts, slacks


@dataclass(frozen=True, slots=True)
class _View:
    """The table with its lines as rows. A place is a position along a line."""

    cells: Sequence[Cell]
    texts: Sequence[str]
    owners: NDArray[np.intp]
    amounts: Floats
    slacks: Floats

    def labels(self, line: int, end: int) -> list[int]:
        """Return the cells with text that the line has before the place `end`."""
        return [
            cell for cell in dict.fromkeys(self.owners[line, :end].tolist()) if self.texts[cell]
        ]

    def is_heading(self, line: int) -> bool:
        numbers = self.owners[line][~np.isnan(self.amounts[line])].tolist()
        return all(_YEAR.fullmatch(self.texts[cell]) for cell in numbers)

    def matches(self, total: int, parts: Lines) -> NDArray[np.bool_]:
        """Return for each place whether the parts add up to the total there."""
        miss = np.abs(np.nansum(self.amounts[parts], axis=0) - self.amounts[total])
        slack = self.slacks[parts].sum(axis=0) + self.slacks[total]
        return np.asarray(miss <= slack * (1 + 1e-6))


class _Total(NamedTuple):
    line: int
    label: int
    """This is the cell that names it a total."""
    start: int
    """This is the place of its first number."""


def _sums(view: _View) -> Iterator[Sum]:
    totals = {total.line: total for total in _totals(view)}
    covered: set[int] = set()
    data = [line for line in range(len(view.owners)) if not view.is_heading(line)]
    # Subtotals come first, so that a grand total knows which lines they stand for.
    for total in sorted(totals.values(), key=lambda total: _rank(view, total)):
        options = [parts for parts in _part_sets(view, total, data, totals, covered) if parts]
        if not options:
            continue
        matches = np.array([view.matches(total.line, parts) for parts in options])
        is_telling = np.abs(view.amounts[total.line]) > view.slacks[total.line]
        proofs = (matches & is_telling).sum(axis=1)
        best = int(proofs.argmax())
        covered.update(options[best] if proofs[best] else ())
        for place in np.flatnonzero(matches[best] & is_telling).tolist():
            yield _sum(view, total, options[best], place, adds_up=True)
        misses = np.flatnonzero(~matches.any(axis=0) & ~np.isnan(view.amounts[total.line]))
        yield from _wrong_sums(view, total, options, best, proofs[best], misses.tolist())


def _totals(view: _View) -> Iterator[_Total]:
    is_name = np.array(list(map(names_a_total, view.texts)))[view.owners]
    for line in np.flatnonzero(is_name.any(axis=1)).tolist():
        named = int(is_name[line].argmax())
        numbers = np.flatnonzero(~np.isnan(view.amounts[line]))
        # Only a serial number or a year may come first. Others are another list's, beside it.
        if len(after := numbers[numbers > named]) and not numbers[numbers < named].any():
            places = np.flatnonzero(is_name[line, : after[0]])
            yield _Total(line, int(view.owners[line, places[-1]]), int(after[0]))


def _rank(view: _View, total: _Total) -> tuple[int, int]:
    name = view.texts[total.label]
    depth = view.labels(total.line, total.start).index(total.label)
    return -depth, ("소" not in name) + ("합" in name) + 2 * ("총" in name)


def _sum(view: _View, total: _Total, parts: Lines, place: int, *, adds_up: bool) -> Sum:
    cells = view.owners[parts, place][~np.isnan(view.amounts[parts, place])]
    return Sum(int(view.owners[total.line, place]), tuple(cells.tolist()), adds_up)


# --- 1. What a total's parts could be


def _part_sets(
    view: _View, total: _Total, data: Lines, totals: dict[int, _Total], covered: set[int]
) -> Iterator[list[int]]:
    """Yield the sets of lines that could add up to the total, the likeliest first."""
    peers = _peers(view, total, data)
    name, rank = view.texts[total.label], _rank(view, total)

    def is_under(line: int) -> bool:
        other = totals.get(line)
        return not other or view.texts[other.label] != name or _rank(view, other) < rank

    before = [line for line in reversed(peers) if line < total.line]
    for side in (before, [line for line in peers if line > total.line]):
        reach = list(takewhile(is_under, side))
        leaves = [line for line in reach if line not in totals]
        run = list(takewhile(lambda line: line not in totals, side))
        yield [line for line in reach if line not in covered]
        for lines in (run, leaves) if run != leaves else (run,):
            yield lines
            yield _outermost(view, sorted(lines), total.start)
            yield _without_children(view, sorted(lines))
        others = [line for line in side if line in totals]
        for text in dict.fromkeys(view.texts[totals[line].label] for line in others):
            yield [line for line in others if view.texts[totals[line].label] == text]
        yield [line for line in side if line not in totals]
        yield from _nearest(view, total.line, run, MIN_TELLING_AMOUNT)


def _peers(view: _View, total: _Total, data: Lines) -> list[int]:
    """Return the lines of its group and, for a total such as `합계 > 여자`, those named alike."""
    labels = view.labels(total.line, total.start)
    depth = labels.index(total.label)
    lines = list(data)
    for group in labels[:depth]:
        place = view.owners[total.line].tolist().index(group)
        inside = [line for line in lines if view.owners[line, place] == group]
        lines = inside if len(inside) > 1 else lines
    if (view.owners == total.label).any(axis=1).sum() > 1 and labels[depth + 1 :]:
        own = view.texts[labels[-1]]
        names = ((line, view.labels(line, total.start)[-1:]) for line in lines)
        return [line for line, last in names if last and view.texts[last[0]] == own]
    return lines


def _outermost(view: _View, lines: Lines, start: int) -> list[int]:
    """Return the lines whose names are set as the first one's is, with the same bullet."""

    def style(line: int) -> tuple[int, str]:
        labels = view.labels(line, start)
        return len(labels), wording.list_marker(view.cells[labels[-1]].text) if labels else ""

    styles = list(map(style, lines))
    return [line for line, own in zip(lines, styles, strict=True) if own == styles[0]]


def _without_children(view: _View, lines: Lines) -> list[int]:
    """Leave out the lines that add up to the line before them, which is their unnamed subtotal."""
    kept, index = [], 0
    while index < len(lines):
        kept.append(lines[index])
        children = next(_nearest(view, lines[index], lines[index + 1 :][:MAX_CHILDREN]), [])
        is_repeat = len(children) == 1 and np.count_nonzero(view.amounts[lines[index]] > 0) == 1
        index += 1 if is_repeat else 1 + len(children)
    return kept


def _nearest(view: _View, total: int, run: Lines, least: float = 0) -> Iterator[list[int]]:
    """Yield the first lines of the run if, in most places, they add up to the total.

    One place alone must add up exactly, to `least` or more.
    """
    amounts = view.amounts[total]
    is_telling = np.abs(amounts) > 0
    misses = np.abs(np.nancumsum(view.amounts[run], axis=0) - amounts)
    fits = (misses <= view.slacks[run].cumsum(axis=0) + view.slacks[total]) & is_telling
    counts = fits.sum(axis=1)
    # Among small numbers, one place adds up by chance.
    is_sure = (misses < 1e-9) & (np.abs(amounts) >= least) & fits
    counts *= (counts > 1) | is_sure.any(axis=1)
    if len(run) and counts.max() >= max(MIN_PROVEN_SHARE * is_telling.sum(), 1):
        yield list(run[: counts.argmax() + 1])


# --- 3. Totals that do not add up


def _wrong_sums(
    view: _View, total: _Total, options: Sequence[Lines], best: int, n_proofs: int, misses: Lines
) -> Iterator[Sum]:
    additive = [place for place in misses if _is_additive(view, total, options[best], place)]
    is_proven = n_proofs >= MIN_PROVEN_SHARE * (n_proofs + len(additive))
    name = view.texts[total.label]
    for place in additive if is_proven or len(additive) == 1 else ():
        stated, column = view.amounts[total.line, place], view.amounts[:, place]
        tried = [options[best]] if is_proven else options
        parts = min(tried, key=lambda lines: abs(np.nansum(column[lines]) - stated))
        amounts = column[parts][~np.isnan(column[parts])]
        # A total that comes first may list only its chief parts, and those of 자산총계 or the like
        # are not simply the lines above.
        is_listed = (total.line > max(parts) or amounts.sum() > stated) and _TOTAL.fullmatch(name)
        most_share = np.inf if is_proven else MAX_MISS_SHARE if is_listed else MAX_NEAR_MISS_SHARE
        if len(amounts) > (not is_proven) and _is_wrong(stated, amounts, most_share):
            yield _sum(view, total, parts, place, adds_up=False)


def _is_additive(view: _View, total: _Total, parts: Lines, place: int) -> bool:
    """Return whether the wording lets the numbers in this place be summed."""
    column = view.owners[:, place].tolist()
    numbered = np.flatnonzero(~np.isnan(view.amounts[:, place])).tolist()
    first = next((line for line in numbered if not view.is_heading(line)), 0)
    names = [view.texts[cell] for cell in dict.fromkeys(column[:first])]
    own = [view.texts[cell] for cell in view.labels(total.line, total.start)]
    if any(map(_NOT_ADDITIVE.search, (*names[-2:], *own))):
        return False
    labels = (view.texts[cell] for line in parts for cell in view.labels(line, total.start))
    if any(map(_PARTIAL.search, (*names, *own, *labels))):
        return False
    # A part that is no number, such as 미정 or a pair of numbers, may hold the rest.
    unread = (column[line] for line in parts if np.isnan(view.amounts[line, place]))
    numbers = {column[line] for line in numbered}
    return not any(cell not in numbers and _WORD.search(view.texts[cell]) for cell in unread)


def _is_wrong(total: float, parts: Floats, most_share: float) -> bool:
    """A total that misses by more than `most_share` of itself may well have other parts."""
    added = float(parts.sum())
    if any(_is_rounded(added, total, 10**power) for power in range(1, MAX_ROUNDED_DIGITS + 1)):
        return False
    miss = abs(total - added)
    # It may be an average that nothing names as one.
    is_among_parts = parts.min() <= total <= parts.max()
    if miss <= (MAX_NEAR_MISS_SHARE if is_among_parts else most_share) * (abs(total) or 1):
        return True
    is_telling = abs(total) >= MIN_TELLING_AMOUNT or added > total
    return bool(is_telling and np.any(parts != total)) and _one_slip_explains(total, parts)


def _is_rounded(amount: float, rounded: float, step: int) -> bool:
    """Estimates often cut their total down to thousands."""
    return rounded % step == 0 and abs(rounded) > 100 * step and 0 <= amount - rounded < step


def _one_slip_explains(total: float, parts: Floats) -> bool:
    """Return whether it would add up with one digit, sign or decimal point of one number mended."""
    miss = total - parts.sum()
    for read, needed in ((total, total - miss), *((part, part + miss) for part in parts.tolist())):
        one, other = (f"{abs(number):.6f}".rstrip("0") for number in (read, needed))
        has_same_digits = one.replace(".", "").strip("0") == other.replace(".", "").strip("0")
        if has_same_digits or (read * needed > 0 and Levenshtein.distance(one, other) == 1):
            return True
    return False
