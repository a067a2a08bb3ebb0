"""Rows that carry no data, which are skipped on both sides before addresses are compared.

A picture cannot say whether a title, a unit line or a note is a row of its table; these are the
asides. A blank row holds no value. The truth always loses both sorts, so that its denominators do
not depend on the parser. The prediction loses those that put most values in their place.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from hwpgt.korean import wording
from hwpgt.korean.units import unit_line
from hwpgt.korean.values import value_of
from hwpgt.metrics.matching import match_values
from hwpgt.table import ASIDE_ROLES, Cell, Table, is_flagged

MAX_TITLE_ROWS = 2
MAX_TITLE_LETTERS = 80
"""A longer text across the top of a table is its content."""
MIN_ASIDE_LIKENESS = 0.6
"""A predicted row is one of the truth's asides, misread or cut up, if its text is so alike."""
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


class Skipped(NamedTuple):
    """The numbers of one table's rows that carry no data."""

    asides: frozenset[int] = frozenset()
    blanks: frozenset[int] = frozenset()

    @property
    def rows(self) -> frozenset[int]:
        return self.asides | self.blanks


def skipped_rows(truth: Table, prediction: Table) -> tuple[Skipped, Skipped]:
    true_rows, rows = _written_rows(truth), _written_rows(prediction)
    in_truth = Skipped(_true_asides(truth, true_rows), _blanks(true_rows))
    if len(in_truth.rows) == truth.n_rows:
        # There would be nothing left to score.
        return Skipped(), Skipped()
    asides = _predicted_asides(rows, true_rows, in_truth)
    blanks = _blanks(rows)
    chosen = _best_to_skip(without_rows(truth, in_truth.rows), prediction, asides | blanks)
    return in_truth, Skipped(asides & chosen, blanks & chosen)


def without_rows(table: Table, rows: Collection[int]) -> Table:
    """A cell that spans some of these rows grows shorter."""
    if not rows:
        return table
    new_edge = np.cumsum([0, *(row not in rows for row in range(table.n_rows))]).tolist()
    cells = tuple(
        replace(cell, row=new_edge[cell.row], row_span=span)
        for cell in table.cells
        if (span := new_edge[cell.rows.stop] - new_edge[cell.row])
    )
    return Table(new_edge[-1], table.n_cols if cells else 0, cells)


def _written_rows(table: Table) -> list[list[Cell]]:
    """The cells that start in each row and show something."""
    return [
        [cell for cell in cells if value_of(cell).folded or is_flagged(cell)]
        for cells in table.cells_by_row()
    ]


def _text(cells: Sequence[Cell]) -> str:
    return "".join(value_of(cell).folded for cell in cells)


def _blanks(rows: Sequence[Sequence[Cell]]) -> frozenset[int]:
    return frozenset(number for number, cells in enumerate(rows) if not cells)


def _may_be_aside(cells: Sequence[Cell]) -> bool:
    return bool(cells) and all(c.row_span == 1 and not value_of(c).is_numeric for c in cells)


def _true_asides(truth: Table, rows: Sequence[Sequence[Cell]]) -> frozenset[int]:
    """The labels' roles say which they are. Without roles, their place and wording must."""
    by_role = frozenset(
        number
        for number, cells in enumerate(rows)
        if _may_be_aside(cells) and all(cell.role in ASIDE_ROLES for cell in cells)
    )
    has_roles = any(cell.role not in (None, *ASIDE_ROLES) for cell in truth.cells)
    return by_role if has_roles else by_role | _asides_by_form(rows)


def _asides_by_form(rows: Sequence[Sequence[Cell]]) -> frozenset[int]:
    """Titles and unit lines above the first row of several cells, and notes below the last."""
    written = [(number, cells) for number, cells in enumerate(rows) if cells]
    above = list(takewhile(lambda row: _is_title_or_unit(row[1]), written))
    titles = sum(not unit_line(cells[-1].text) for _, cells in above)
    # In a list of one column, every row would pass for a title.
    if titles > MAX_TITLE_ROWS or len(above) == len(written) or len(written[len(above)][1]) < 2:
        above = [row for row in above[:1] if unit_line(row[1][-1].text)]
    below = takewhile(lambda row: _is_note(row[1]), reversed(written))
    return frozenset(number for number, _ in (*above, *below))


def _is_title_or_unit(cells: Sequence[Cell]) -> bool:
    if not _may_be_aside(cells) or any(map(is_flagged, cells)):
        return False
    # A unit line stands alone, or at the end of its title's row.
    *titles, last = cells
    if unit_line(last.text) == " ".join(last.text.split()):
        return not titles or (len(titles) == 1 and titles[0].col == 0 < titles[0].col_span - 1)
    return not titles and last.col == 0 and len(_text(cells)) <= MAX_TITLE_LETTERS


def _is_note(cells: Sequence[Cell]) -> bool:
    if len(cells) != 1 or not _may_be_aside(cells):
        return False
    return wording.is_note(_text(cells)) or unit_line(cells[0].text) == cells[0].text.strip()


def _predicted_asides(
    rows: Sequence[Sequence[Cell]], true_rows: Sequence[Sequence[Cell]], in_truth: Skipped
) -> frozenset[int]:
    """The rows that have an aside's form, or resemble a true one in the same part of the table."""
    data = [number for number in range(len(true_rows)) if number not in in_truth.rows]

    def like(numbers: Iterable[int], *, in_part: bool) -> Callable[[int], bool]:
        asides = [true_rows[number] for number in numbers if number in in_truth.asides]
        return lambda n: not rows[n] or any(_is_like(rows[n], a, in_part) for a in asides)

    numbers, by_form = range(len(rows)), _asides_by_form(rows)
    is_above = like(range(data[0]), in_part=True)
    is_below = like(range(data[-1], len(true_rows)), in_part=True)
    found = (
        *takewhile(lambda n: n in by_form or is_above(n), numbers),
        *filter(like(range(data[0], data[-1]), in_part=False), numbers),
        *takewhile(lambda n: n in by_form or is_below(n), reversed(numbers)),
    )
    return by_form.union(number for number in found if rows[number])


def _is_like(cells: Sequence[Cell], aside: Sequence[Cell], in_part: bool) -> bool:
    """A row with a number that the aside lacks holds data, or an invention."""
    values, text, aside_text = [value_of(cell) for cell in cells], _text(cells), _text(aside)
    known = {number for cell in aside for number in _NUMBER.findall(cell.text)}
    if any(v.is_numeric and not known.issuperset(_NUMBER.findall(v.folded)) for v in values):
        return False
    is_a_line_of_it = in_part and len(cells) == 1 and not values[0].is_numeric
    is_alike = Indel.normalized_similarity(text, aside_text) >= MIN_ASIDE_LIKENESS
    is_flat = all(cell.row_span == 1 for cell in cells)
    return is_flat and (is_alike or (is_a_line_of_it and text in aside_text))


def _best_to_skip(truth: Table, prediction: Table, optional: frozenset[int]) -> frozenset[int]:
    """The optional rows to skip so that most numbers, then texts, then blanks are in place."""
    if not optional:
        return optional
    matching = match_values(truth, prediction)
    true_ids, n_true = matching.truth_ids[: truth.n_rows], truth.n_rows
    step = true_ids.size + 1
    values = matching.truth_values.values()
    worth = np.array([0, *(step ** (v.is_numeric + bool(v.folded)) for v in values)])[true_ids]
    # best[n] is the most that the rows so far can gain while they take up n rows of the truth.
    # A row that takes one up gains a half besides, and one that is left over at the end loses it.
    best = np.full(n_true + 1, -np.inf)
    best[0] = 0
    choices = []
    for row in range(prediction.n_rows):
        gains = (matching.equal[true_ids, matching.predicted_ids[row]] * worth).sum(axis=1) + 0.5
        taking = np.concatenate([[-np.inf], best[:-1] + gains])
        staying = best.copy() if row in optional else np.full(n_true + 1, -np.inf)
        staying[-1] = best[-1] - 0.5 * (row not in optional)
        choices.append(taking >= staying)
        best = np.maximum(taking, staying)
    taken, skipped = int(best.argmax()), set()
    for row in reversed(range(prediction.n_rows)):
        if choices[row][taken]:
            taken -= 1
        elif row in optional:
            skipped.add(row)
    return frozenset(skipped)
