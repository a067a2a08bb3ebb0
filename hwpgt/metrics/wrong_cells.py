"""Why each wrong number is wrong, and which predicted numbers the truth does not have."""

import re

import numpy as np

from hwpgt.korean.numbers import SIGNS
from hwpgt.korean.values import Value, value_of
from hwpgt.metrics.matching import NO_CELL, Matching
from hwpgt.metrics.scores import Address, NumericError, WrongCell
from hwpgt.table import Table, is_flagged

_SIGN = re.compile(f"[{SIGNS}]")
_NOT_A_DIGIT = re.compile(r"m[23]|[^0-9.]")


def wrong_cells(matching: Matching) -> tuple[WrongCell, ...]:
    """A number has `moved` if a predicted cell that is right nowhere else holds it."""
    wrong = ~matching.in_place()
    unclaimed = np.bincount(matching.predicted_ids[wrong], minlength=matching.equal.shape[1])
    cells = []
    for row, col in np.argwhere(wrong & (matching.truth_ids != NO_CELL)).tolist():
        truth_id = matching.truth_ids[row, col]
        truth = matching.truth_values[truth_id]
        if not truth.is_numeric:
            cells.append(WrongCell(row, col, "text"))
        elif (elsewhere := matching.equal[truth_id] & (unclaimed > 0)).any():
            unclaimed[elsewhere.argmax()] -= 1
            cells.append(WrongCell(row, col, "moved"))
        else:
            predicted = matching.predicted_values.get(matching.predicted_ids[row, col])
            cells.append(WrongCell(row, col, _misreading(truth, predicted)))
    return tuple(cells)


def _misreading(truth: Value, predicted: Value | None) -> NumericError:
    if predicted is None or not predicted.folded:
        return "missing"
    true_digits, digits = (_NOT_A_DIGIT.sub("", value.bare) for value in (truth, predicted))
    true_signs, signs = (
        "".join(_SIGN.findall(value.bare)).replace("△", "-").replace("+", "")
        for value in (truth, predicted)
    )
    if true_signs != signs:
        # An engine that has no △ reads it as a 4.
        sign_as_digit = true_signs and not signs and digits[1:] == true_digits
        return "sign" if digits == true_digits or sign_as_digit else "digits"
    same_numbers = digits == true_digits and _digit_runs(truth) == _digit_runs(predicted)
    return "unit" if same_numbers else "digits"


def _digit_runs(value: Value) -> int:
    return len(_NOT_A_DIGIT.sub(" ", value.bare.replace(",", "")).split())


def spurious_cells(truth: Table, prediction: Table) -> tuple[Address, ...]:
    """Predicted numbers where the truth starts no cell, or a blank one."""
    shown = {(cell.row, cell.col) for cell in truth.cells if value_of(cell).folded}
    shown |= {
        (r, c) for cell in filter(is_flagged, truth.cells) for r in cell.rows for c in cell.cols
    }
    return tuple(
        Address(cell.row, cell.col)
        for cell in prediction.cells
        if (cell.row, cell.col) not in shown and value_of(cell).is_numeric
    )


def count_numbers(table: Table) -> int:
    return sum(value_of(cell).is_numeric for cell in table.cells)
