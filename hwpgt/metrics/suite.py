"""Every metric of one pair of tables.

The compiled metrics are imported when first used, so that reading scores does not wait for numba.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hwpgt.errors import HwpgtError
from hwpgt.korean.values import value_of
from hwpgt.metrics.data_rows import Skipped, skipped_rows, without_rows
from hwpgt.metrics.matching import NO_CELL, match_values
from hwpgt.metrics.scores import TableScores
from hwpgt.metrics.wrong_cells import count_numbers, spurious_cells, wrong_cells
from hwpgt.table import Table, is_flagged, written_cells

NO_TABLE = Table(0, 0, ())
MAX_SLOT_PAIRS = 40_000_000
"""Time and memory grow with the product of the two sizes; this many pairs take 640 MB."""


class TooLargeError(HwpgtError):
    """A pair of tables is past MAX_SLOT_PAIRS."""


def score_table(
    truth: Table,
    prediction: Table,
    extras: Sequence[Table] = (),
    pubtabnet_html: tuple[str, str] | None = None,
) -> TableScores:
    """`extras` were predicted for the same image and have no truth.

    With `pubtabnet_html`, the truth's and the prediction's, TEDS is computed as PubTabNet does.
    """
    _check_size(*(table.n_rows * (table.n_cols + 1) for table in (truth, prediction)))
    true_skips, skips = skipped_rows(truth, prediction)
    data = without_rows(truth, true_skips.rows), without_rows(prediction, skips.rows)
    grids = without_rows(truth, true_skips.asides), without_rows(prediction, skips.asides)
    true_rows, rows = _kept(truth, true_skips), _kept(prediction, skips)
    values = _value_scores(*data, true_rows, rows, truth.n_rows)
    values["spurious_numbers"] += sum(map(count_numbers, extras))
    return TableScores(
        **values,
        **_structure_scores(*grids, pubtabnet_html),
        extra_tables=len(extras),
        missed_tables=int(not prediction.cells),
    )


def _kept(table: Table, skipped: Skipped) -> list[int]:
    return sorted(set(range(table.n_rows)) - skipped.rows)


def _value_scores(
    truth: Table, prediction: Table, true_rows: Sequence[int], rows: Sequence[int], n_rows: int
) -> dict[str, Any]:
    """Score the rows with data. Addresses go back to the whole tables' `true_rows` and `rows`."""
    from hwpgt.metrics.shifts import row_shifts, vertical_shifts

    matching = match_values(truth, prediction)
    in_place = matching.in_place()
    filled = matching.filled_truth_ids() != NO_CELL
    judged = [(value_of(c), bool(in_place[c.row, c.col])) for c in truth.cells if not is_flagged(c)]
    numeric = [right for value, right in judged if value.is_numeric]
    triangles = [right for value, right in judged if value.has_triangle]
    spurious = spurious_cells(truth, prediction)
    shifted_rows, shifted_columns = row_shifts(matching), vertical_shifts(matching)
    addresses = {(cell.row, cell.col) for cell in truth.cells}
    matched = dict(zip(true_rows, (in_place & filled).sum(axis=1).tolist(), strict=False))
    return {
        "numeric_cells": len(numeric),
        "numeric_matched": sum(numeric),
        "triangle_cells": len(triangles),
        "triangle_matched": sum(triangles),
        "cells": len(judged),
        "cells_matched": int(in_place.sum()),
        "filled_cells": int(filled.sum()),
        "filled_matched": int((in_place & filled).sum()),
        "flagged_cells": len(truth.cells) - len(judged),
        "rows": truth.n_rows,
        "row_shifts": len(shifted_rows),
        "vertical_shifts": len(shifted_columns),
        "spurious_numbers": len(spurious),
        "extra_cells": sum((c.row, c.col) not in addresses for c in written_cells(prediction)),
        "wrong_cells": tuple(c._replace(row=true_rows[c.row]) for c in wrong_cells(matching)),
        "spurious_cells": tuple(cell._replace(row=rows[cell.row]) for cell in spurious),
        "shifted_rows": tuple(s._replace(line=true_rows[s.line]) for s in shifted_rows),
        "shifted_columns": tuple(s._replace(start=true_rows[s.start]) for s in shifted_columns),
        "matched_by_row": tuple(matched.get(row, 0) for row in range(n_rows)),
    }


def _structure_scores(
    truth: Table, prediction: Table, pubtabnet_html: tuple[str, str] | None
) -> dict[str, Any]:
    from hwpgt.metrics.grits import grits_content, grits_location, grits_topology
    from hwpgt.metrics.teds import pubtabnet_tree, table_tree, teds

    truth_has_boxes = all(cell.box for cell in truth.cells)
    can_locate = truth_has_boxes and any(cell.box for cell in prediction.cells)
    texts = _without_flagged_text(truth, truth), _without_flagged_text(prediction, truth)
    trees = [*map(pubtabnet_tree, pubtabnet_html)] if pubtabnet_html else [*map(table_tree, texts)]
    _check_size(*(len(tree.labels) - 1 for tree in trees))
    return {
        "exact_structure": _structure(truth) == _structure(prediction),
        "teds": teds(*trees),
        "teds_structure": teds(*trees, with_text=False),
        "grits_topology": grits_topology(truth, prediction),
        "grits_content": grits_content(*texts),
        "grits_location": grits_location(truth, prediction) if can_locate else None,
        "truth_has_boxes": truth_has_boxes,
    }


def main_table(tables: Sequence[Table]) -> tuple[Table, list[Table]]:
    """The answer for an image of one table, and the extras. The truth has no say in the choice."""
    found = sorted((table for table in tables if table.cells), key=lambda t: -len(t.cells))
    return (found[0] if found else NO_TABLE), found[1:]


def _check_size(truth_size: int, predicted_size: int) -> None:
    if truth_size * predicted_size > MAX_SLOT_PAIRS:
        raise TooLargeError(
            f"too large to score: {truth_size:,} × {predicted_size:,} slots and rows "
            f"is more than {MAX_SLOT_PAIRS:,}"
        )


def _structure(table: Table) -> list[tuple[range, range]]:
    return [(cell.rows, cell.cols) for cell in written_cells(table)]


def _without_flagged_text(table: Table, truth: Table) -> Table:
    flagged = {(cell.row, cell.col) for cell in truth.cells if is_flagged(cell)}
    if not flagged:
        return table
    cells = (
        replace(cell, text="", superscripts=()) if (cell.row, cell.col) in flagged else cell
        for cell in table.cells
    )
    return replace(table, cells=tuple(cells))
