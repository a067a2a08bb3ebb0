"""Making one number of an amount that its cell was too narrow for."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

from hwpgt.korean.quantities import unwrapped
from hwpgt.table import Cell, Table

MIN_COLUMN_EXAMPLES = 2

_DECIMAL = re.compile(r"[-+△▲▼▽]?[0-9][0-9,]*\.(?P<decimals>[0-9]+%?)")
_WRAPPED_DECIMAL = re.compile(rf"{_DECIMAL.pattern}\n(?P<rest>[0-9]+%?)")


def with_amounts_unwrapped(table: Table) -> Table:
    """`1,234,⏎567` can only be one number. `12.3⏎4` is one if its column has two decimals."""
    lengths: dict[int, Counter[int]] = defaultdict(Counter)
    for cell in table.cells:
        if found := _DECIMAL.fullmatch(cell.text):
            lengths[cell.col][len(found["decimals"])] += 1
    cells = (
        _unwrapped(cell, lengths[cell.col]) if "\n" in cell.text else cell for cell in table.cells
    )
    return replace(table, cells=tuple(cells))


def _unwrapped(cell: Cell, lengths: Counter[int]) -> Cell:
    # A note mark at the end is no part of the amount.
    end = min((start for start, _ in cell.superscripts), default=len(cell.text))
    amount = unwrapped(cell.text[:end])
    if (found := _WRAPPED_DECIMAL.fullmatch(amount)) and "%" not in found["decimals"]:
        n_alike = lengths[len(found["decimals"] + found["rest"])]
        if n_alike >= MIN_COLUMN_EXAMPLES and n_alike == lengths.total():
            amount = amount.replace("\n", "")
    lost = end - len(amount)
    raised = tuple((start - lost, stop - lost) for start, stop in cell.superscripts)
    return replace(cell, text=amount + cell.text[end:], superscripts=raised)
