"""Cutting a predicted table that was joined over pages back into the fragments that were printed.

The truth says only where to cut. Every predicted text stays as it is, right or wrong.

1. The predicted rows are aligned with the fragments' rows, in order.
2. Each fragment gets a range of them, under the prediction's own heading if it repeats that.
3. A cell that lies across a cut has its text parted where the page break parts the true one.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from hwpgt.korean.values import value_of
from hwpgt.metrics.in_order import best_pairs
from hwpgt.metrics.likeness import likeness, likenesses, row_bag
from hwpgt.table import Cell, Table

MAX_TITLE_ROWS = 3
MAX_HEADING_ROWS = 8
MIN_HEADING_LIKENESS = 0.5
_PAIRING_BONUS = 1e-3
"""With it, rows that share no text still pair off by their count."""

_Rows = dict[int, int]
"""It maps a fragment's rows to predicted ones."""


class _Share(NamedTuple):
    """These are the predicted rows that one fragment gets."""

    heading: list[int]
    body: range


def repeated_rows(first: Table, later: Table) -> range:
    """Return the rows of a table's first fragment that a later one prints again at its top."""

    def texts(cells: Sequence[Cell]) -> list[str]:
        return [text for cell in cells if (text := value_of(cell).folded)]

    def may_head(cells: Sequence[Cell]) -> bool:
        return all(c.header or c.role == "column_header" or not _is_number(c) for c in cells)

    known, rows = first.cells_by_row(), later.cells_by_row()[:MAX_HEADING_ROWS]
    for start in range(MAX_TITLE_ROWS + 1):
        count = 0
        for above, row in zip(known[start:], rows, strict=False):
            is_same = texts(row) and texts(row) == texts(above)
            if not is_same or not (start == count == 0 or may_head(above)):
                break
            count += 1
        if count:
            return range(start, start + count)
    return range(0)


def cut_at_seams(joined: Table, fragments: Sequence[Table], gaps: Sequence[bool]) -> list[Table]:
    """Return a part of `joined` for each fragment.

    `gaps` says, for the place before each fragment and that after the last, whether an unlabelled
    fragment stands there. Its rows are neither right nor wrong, and are dropped.
    """
    repeats = [range(0), *(repeated_rows(fragments[0], later) for later in fragments[1:])]
    aligned = _aligned(joined, fragments, repeats)
    remains = _without_partial_headings(aligned, repeats)
    shares = _shares(joined, fragments, repeats, aligned, gaps)
    parts = [
        _part(joined, {*share.heading, *share.body} - remains if share.body else set(), each.n_cols)
        for share, each in zip(shares, fragments, strict=True)
    ]
    pieces = defaultdict(list)
    for part, share, fragment, repeated in zip(parts, shares, fragments, repeats, strict=True):
        slots = fragment.slots()
        for index, cell in part.items():
            source = joined.cells[index]
            if source.rows.stop > share.body.start and source.row < share.body.stop:
                row = len(repeated) if source.row <= share.body.start else -1
                true = slots[min(row, len(slots) - 1)][min(cell.col, fragment.n_cols - 1)]
                pieces[index].append((part, true))
    for index, held in pieces.items():
        spans = _parted(joined.cells[index], [true for _, true in held])
        for (part, _), span in zip(held, spans, strict=True):
            part[index] = _with_text_of(part[index], *span)
    return [_table(list(part.values())) for part in parts]


def _is_number(cell: Cell) -> bool:
    return value_of(cell).is_numeric


# --- 1. Aligning rows


def _aligned(joined: Table, fragments: Sequence[Table], repeats: Sequence[range]) -> list[_Rows]:
    places = [(n, row) for n, fragment in enumerate(fragments) for row in range(fragment.n_rows)]
    true_bags = [row_bag(cells) for fragment in fragments for cells in fragment.cells_by_row()]
    gains = likenesses(true_bags, list(map(row_bag, joined.cells_by_row()))) + _PAIRING_BONUS
    gains[[row < len(repeats[n]) for n, row in places]] -= MIN_HEADING_LIKENESS
    aligned: list[_Rows] = [{} for _ in fragments]
    for at, predicted in best_pairs(gains):
        aligned[places[at][0]][places[at][1]] = predicted
    return aligned


# --- 2. Each fragment's rows


def _without_partial_headings(aligned: Sequence[_Rows], repeats: Sequence[range]) -> set[int]:
    """Take out what is left of a repeated heading that the parser has dropped only in part.

    That must cost no more than dropping all of it. The predicted rows are returned.
    """
    remains: set[int] = set()
    for rows, repeated in zip(aligned, repeats, strict=True):
        if len(kept := [row for row in rows if row < len(repeated)]) < len(repeated):
            remains.update(map(rows.pop, kept))
    return remains


def _shares(
    joined: Table,
    fragments: Sequence[Table],
    repeats: Sequence[range],
    aligned: Sequence[_Rows],
    gaps: Sequence[bool],
) -> list[_Share]:
    """A row that the truth lacks stays with the fragment above it, where it costs as ever."""
    headings, starts, stop = [], [], joined.n_rows
    for number, (rows, repeated) in enumerate(zip(aligned, repeats, strict=True)):
        has_heading = any(row < len(repeated) for row in rows)
        headings.append([aligned[0][r] for r in repeated if r in aligned[0] and not has_heading])
        if not number and gaps[0]:
            headings[0] = _heading_above_gap(rows)
        elif has_heading and gaps[number]:
            # It may have been aligned with the same heading in the unlabelled fragment.
            headings[-1] = [rows[row] for row in range(len(repeated))]
    for rows, heading in zip(aligned[::-1], headings[::-1], strict=True):
        starts.append(stop := min(set(rows.values()).difference(heading), default=stop))
    starts = [starts[-1] if gaps[0] else 0, *starts[-2::-1], joined.n_rows]
    bodies = [
        range(start, max([start, *(row + 1 for row in rows.values())]) if is_gap else stop)
        for (start, stop), rows, is_gap in zip(pairwise(starts), aligned, gaps[1:], strict=True)
    ]
    predicted = joined.cells_by_row()
    for n, (upper, lower) in enumerate(pairwise(fragments)):
        last, first = upper.n_rows - 1, len(repeats[n + 1])
        found = aligned[n].get(last), aligned[n + 1].get(first)
        rows_found = [row for row in found if row is not None]
        if not gaps[n + 1] and first < lower.n_rows and len(rows_found) == 1:
            halves = upper.cells_by_row()[last], lower.cells_by_row()[first]
            is_at_seam = (row := rows_found[0]) in (bodies[n].stop - 1, bodies[n + 1].start)
            has_own_heading = first and not headings[n + 1]
            if is_at_seam and not has_own_heading and _is_cut_row(predicted[row], *halves):
                bodies[n] = range(bodies[n].start, row + 1)
                bodies[n + 1] = range(row, bodies[n + 1].stop)
    return [
        _Share([row for row in heading if row < body.start], body)
        for heading, body in zip(headings, bodies, strict=True)
    ]


def _heading_above_gap(rows: _Rows) -> list[int]:
    """Return the top rows, if the unlabelled fragment's rows come between them and the rest."""
    ordered = sorted(rows.values())
    steps = [below - above for above, below in pairwise(ordered[: MAX_HEADING_ROWS + 1])]
    is_at_top = bool(ordered) and ordered[0] <= MAX_TITLE_ROWS
    return ordered[: steps.index(max(steps)) + 1] if is_at_top and max(steps, default=1) > 1 else []


def _is_cut_row(predicted: Sequence[Cell], upper: Sequence[Cell], lower: Sequence[Cell]) -> bool:
    """Tell whether the predicted row holds both halves. Two rows of values are never one."""
    above = {cell.col: cell for cell in upper}
    if any(_is_number(c) and c.col in above and _is_number(above[c.col]) for c in lower):
        return False
    texts: dict[int, str] = defaultdict(str)
    for cell in (*upper, *lower):
        texts[cell.col] += cell.text
    whole = row_bag(Cell(0, 0, text=text) for text in texts.values())
    bag = row_bag(predicted)
    halves = (row_bag(half) for half in (upper, lower) if any(cell.text for cell in half))
    return likeness(bag, whole) >= max((likeness(bag, half) for half in halves), default=0)


def _part(joined: Table, kept: set[int], n_cols: int) -> dict[int, Cell]:
    """Return the cells in these rows, by their indices in the joined table."""
    edge = list(accumulate((row in kept for row in range(joined.n_rows)), initial=0))
    cells = {
        index: replace(cell, row=edge[cell.row], row_span=span)
        for index, cell in enumerate(joined.cells)
        if (span := edge[cell.rows.stop] - edge[cell.row])
    }
    if joined.n_cols <= n_cols:
        return cells
    # A line between columns that only other pages need is not in this one's grid.
    starts = {cell.col for cell in cells.values()}
    edge = list(accumulate((col in starts for col in range(joined.n_cols)), initial=0))
    return {
        index: replace(cell, col=edge[cell.col], col_span=edge[cell.cols.stop] - edge[cell.col])
        for index, cell in cells.items()
    }


def _table(cells: Sequence[Cell]) -> Table:
    n_rows = max((cell.rows.stop for cell in cells), default=0)
    return Table(n_rows, max((cell.cols.stop for cell in cells), default=0), tuple(cells))


# --- 3. Cells across a cut


def _parted(cell: Cell, true_pieces: Sequence[Cell]) -> list[tuple[int, int]]:
    """Return the range of the cell's text for each piece. Whatever is left goes to the last."""
    whole, nothing = (0, len(cell.text)), (0, 0)
    # Two values are never the halves of one cell.
    if sum(map(_is_number, true_pieces)) > 1:
        return [whole, *[nothing] * (len(true_pieces) - 1)]
    true_texts = [value_of(piece).folded for piece in true_pieces]
    solid = [at for at, char in enumerate(cell.text) if not char.isspace()]
    lengths = [len("".join(piece.text.split())) for piece in true_pieces]
    # A merged cell may be printed again on each page.
    if len(set(true_texts)) == 1 and len(solid) < 2 * lengths[0]:
        return [whole] * len(true_pieces)
    cuts = [
        solid[count] if count < min(len(solid), sum(lengths)) else len(cell.text)
        for count in accumulate(lengths[:-1])
    ]
    return list(pairwise([0, *cuts, len(cell.text)]))


def _with_text_of(cell: Cell, start: int, stop: int) -> Cell:
    text = cell.text[start:stop].rstrip()
    raised = ((max(a - start, 0), min(b - start, len(text))) for a, b in cell.superscripts)
    return replace(cell, text=text, superscripts=tuple((a, b) for a, b in raised if a < b))
