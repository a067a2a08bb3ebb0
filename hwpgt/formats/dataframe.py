"""A table as a pandas data frame."""

from typing import TYPE_CHECKING

from hwpgt.extras import require
from hwpgt.formats.html import heading_depth
from hwpgt.formats.typed_cells import text_of, typed_numbers
from hwpgt.korean import wording
from hwpgt.table import Table

if TYPE_CHECKING:
    from pandas import DataFrame


def to_pandas(table: Table, header_rows: int | None, numbers: bool) -> "DataFrame":
    require("pandas", "Table.to_pandas")
    import pandas as pd

    depth = heading_depth(table) if header_rows is None else header_rows
    texts = list(map(text_of, table.cells))
    typed = typed_numbers(table) if numbers else [None] * len(texts)
    owners = table.owners()
    columns = {}
    for col, column in enumerate(owners[depth:].T.tolist()):
        has_numbers = any(typed[index] for index in column)
        values: list[object] = []
        for row, index in enumerate(column, depth):
            cell, number = table.cells[index], typed[index]
            if number:
                # A merged number counts once.
                values.append(number.number if (row, col) == (cell.row, cell.col) else None)
            elif has_numbers and (not cell.text or wording.is_no_value(cell.text)):
                values.append(None)
            else:
                values.append(texts[index])
        columns[col] = values
    frame = pd.DataFrame(columns)
    names = [[" ".join(texts[index].split()) for index in row] for row in owners[:depth].tolist()]
    if names:
        frame.columns = pd.MultiIndex.from_arrays(names) if len(names) > 1 else pd.Index(names[0])
    return frame
