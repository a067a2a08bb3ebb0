"""Which values of the truth equal which values of a prediction, wherever they stand."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hwpgt.korean.values import Value, equal, value_of
from hwpgt.table import Cell, Table, is_flagged, is_padding

NO_CELL = 0
"""The id in a slot where no cell starts. It equals nothing."""


@dataclass(frozen=True, slots=True)
class Matching:
    """Each distinct value has an id, so a pair of values is compared once."""

    truth_ids: NDArray[np.int64]
    predicted_ids: NDArray[np.int64]
    """Both grids are as large as the larger table. A flagged truth cell is NO_CELL."""
    truth_values: dict[int, Value]
    predicted_values: dict[int, Value]
    equal: NDArray[np.bool_]
    """By truth id, then predicted id."""

    def in_place(self) -> NDArray[np.bool_]:
        """For each slot, whether both tables start a cell there and the values are equal."""
        return self.equal[self.truth_ids, self.predicted_ids]

    def filled_truth_ids(self) -> NDArray[np.int64]:
        """`truth_ids` without the blank cells."""
        filled = np.array([False, *(bool(value.folded) for value in self.truth_values.values())])
        return np.where(filled[self.truth_ids], self.truth_ids, NO_CELL)


def match_values(truth: Table, prediction: Table) -> Matching:
    shape = max(truth.n_rows, prediction.n_rows), max(truth.n_cols, prediction.n_cols)
    truth_ids, truth_values = _number([c for c in truth.cells if not is_flagged(c)], shape)
    # A cell that the parser did not write matches nothing, unless the truth lacks it too.
    unwritten = {(cell.row, cell.col) for cell in truth.cells if is_padding(cell)}
    given = [c for c in prediction.cells if not is_padding(c) or (c.row, c.col) in unwritten]
    predicted_ids, predicted_values = _number(given, shape)
    by_key = defaultdict(list)
    for predicted_id, value in predicted_values.items():
        for key in value.lookup_keys():
            by_key[key].append(predicted_id)
    equals = np.zeros((len(truth_values) + 1, len(predicted_values) + 1), np.bool_)
    for truth_id, value in truth_values.items():
        for other in {other for key in value.lookup_keys() for other in by_key.get(key, ())}:
            equals[truth_id, other] = equal(value, predicted_values[other])
    return Matching(truth_ids, predicted_ids, truth_values, predicted_values, equals)


def _number(
    cells: list[Cell], shape: tuple[int, int]
) -> tuple[NDArray[np.int64], dict[int, Value]]:
    ids: dict[Value, int] = {}
    grid = np.full(shape, NO_CELL, np.int64)
    for cell in cells:
        grid[cell.row, cell.col] = ids.setdefault(value_of(cell), len(ids) + 1)
    return grid, {number: value for value, number in ids.items()}
