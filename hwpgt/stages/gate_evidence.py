"""The tables and cells that got worse, so that a verdict can be checked by eye."""

from collections.abc import Mapping

from hwpgt.dataset.runs.folder import Run
from hwpgt.metrics.gate import Compared
from hwpgt.metrics.verdict import BrokenCell, WorseTable
from hwpgt.table import Table


def worse_tables(
    tables: Mapping[str, Compared], base: Run, candidate: Run
) -> tuple[WorseTable, ...]:
    """Each table with a broken number or a newly shifted row, the worst first."""
    worse = {i: t for i, t in tables.items() if t.broken_numbers() or t.new_shifted_rows()}
    predicted = {pair.table_id: _texts(pair.prediction) for pair in candidate.pairs(worse)}
    found = []
    for pair in base.pairs(worse):
        table = worse[pair.table_id]
        true_texts, texts = _texts(pair.truth), predicted.get(pair.table_id, {})
        broken = tuple(
            BrokenCell(row, col, true_texts[row, col], texts.get((row, col)), error)
            for row, col, error in table.broken_numbers()
        )
        found.append(
            WorseTable(
                table_id=pair.table_id,
                source=pair.source,
                table_index=pair.table_index,
                origin=pair.origin,
                variant=pair.variant,
                numeric_change=table.candidate.numeric_matched - table.baseline.numeric_matched,
                row_shift_change=table.charged_candidate().row_shifts - table.baseline.row_shifts,
                broken_cells=broken,
                new_shifted_rows=table.new_shifted_rows(),
            )
        )
    return tuple(sorted(found, key=lambda t: (t.numeric_change, -t.row_shift_change, t.table_id)))


def _texts(table: Table) -> dict[tuple[int, int], str]:
    return {(cell.row, cell.col): cell.text for cell in table.cells}
