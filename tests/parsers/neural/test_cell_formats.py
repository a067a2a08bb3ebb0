import pytest

from hwpgt.parsers.neural.cell_formats import settle_cells
from hwpgt.parsers.neural.decoding import Slot, ranked
from hwpgt.table import Cell

AMOUNTS = ["120,000", "8,400", "950", "△1,300,000"]
RATES = ["12.5", "△0.3", "7.0", "103.4"]


def last_of(column, text, beside=(), **doubts):
    """Settle `text` below a column. Each ? in it is a slot with the options in `options`."""
    doubtful = Slot(0, ranked(doubts.get("options", {"?": 1.0}).items()))
    cells = [Cell(row, 0) for row in range(len(column))]
    cells += [Cell(len(column), col) for col in range(len(beside), -1, -1)]
    slots = [
        [doubtful if char == "?" else Slot(0, [(char, 1.0)]) for char in one]
        for one in (*column, *beside, text)
    ]
    settled = settle_cells(cells, slots)[-1]
    return "".join(slot.token for slot in settled.slots), settled


@pytest.mark.parametrize(
    ("column", "text", "options", "expected"),
    [
        (AMOUNTS, "37?500", {".": 0.8, ",": 0.2}, "37,500"),
        (RATES, "3?5", {",": 0.8, ".": 0.2}, "3.5"),
        (RATES, "3?5", {"": 0.7, ".": 0.3}, "3.5"),
        (AMOUNTS, "?", {"O": 0.7, "0": 0.3}, "0"),
        (["O", "X", "O"], "?", {"0": 0.7, "O": 0.3}, "O"),
        ([], "1?5", {"O": 0.7, "0": 0.3}, "105"),
        (["2024.1.5.", "2023.11.25."], "2025.3.7?", {"": 0.6, ".": 0.4}, "2025.3.7."),
    ],
)
def test_a_doubtful_character_follows_the_grammar_and_its_column(column, text, options, expected):
    read, settled = last_of(column, text, options=options)
    assert (read, settled.is_slip, settled.is_malformed) == (expected, False, False)


@pytest.mark.parametrize(("column", "text"), [(AMOUNTS, "37.500"), (RATES, "3,5")])
def test_a_sure_reading_that_breaks_the_format_is_kept_and_doubted(column, text):
    mark, other = (".", ",") if "." in text else (",", ".")
    read, settled = last_of(column, text.replace(mark, "?"), options={mark: 0.98, other: 0.02})
    assert (read, settled.is_slip, settled.format_share) == (text, True, 0)


def test_a_row_of_rates_across_columns_of_amounts_is_no_slip():
    assert not last_of(AMOUNTS, "1.250", beside=["0.975", "1.034"])[1].is_slip
    assert not last_of(AMOUNTS, "12.5")[1].is_slip


def test_a_column_neither_adds_a_sign_nor_takes_one_away():
    assert last_of(["△1", "△2", "△3"], "?4", options={"": 0.55, "△": 0.45})[0] == "4"
    assert last_of(["1", "2", "3"], "?4", options={"-": 0.55, "": 0.45})[0] == "-4"


@pytest.mark.parametrize("text", ["1,23", "12,3456", "1.234.567", "1,,234", "(2O)"])
def test_malformed_numbers(text):
    assert last_of([], text)[1].is_malformed


@pytest.mark.parametrize("text", ["1,234.5", "2024.1.5", "02-123-4567", "007", "3.", "Oil"])
def test_dates_and_codes_are_not_malformed(text):
    assert not last_of([], text)[1].is_malformed
