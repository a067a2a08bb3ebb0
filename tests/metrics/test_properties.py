from dataclasses import replace
from difflib import SequenceMatcher

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.teds import apted_teds
from hwpgt.formats.tiling import rows_to_table
from hwpgt.korean.values import equal, value_of
from hwpgt.metrics.grits import overlap_ratios
from hwpgt.metrics.matching import match_values
from hwpgt.metrics.rules import MEASURES
from hwpgt.metrics.scores import METRICS
from hwpgt.metrics.suite import score_table
from hwpgt.metrics.teds import table_tree, teds
from hwpgt.table import Cell

COUNTED = [name for name in METRICS if MEASURES[name].lower_is_better]
RATES = [name for name in METRICS if name not in COUNTED]

texts = st.text("0012,. \n△-+()[]%만천원m²*₩가", max_size=7)
spans = st.sampled_from([1, 1, 1, 2, 3])
raised = st.sampled_from([(), (), ((1, 3),)])
cells = st.builds(Cell, st.just(0), st.just(0), spans, spans, texts, raised)
tables = st.lists(st.lists(cells, min_size=1, max_size=4), min_size=1, max_size=4).map(
    rows_to_table
)


def row(values):
    return rows_to_table([[Cell(0, 0, text=str(value)) for value in values]])


@given(tables)
def test_a_table_against_itself_is_perfect(table):
    scores = score_table(table, table).to_dict()
    assert {scores[name] for name in RATES} <= {1, None}
    assert {scores[name] for name in COUNTED} == {0}


@given(tables, tables)
def test_scores_stay_between_0_and_1(truth, prediction):
    scores = score_table(truth, prediction)
    assert all(0 <= (getattr(scores, name) or 0) <= 1 for name in (*RATES, "row_shift_rate"))
    assert sum(scores.numeric_errors.values()) == scores.numeric_cells - scores.numeric_matched


@settings(max_examples=60)
@given(tables, tables)
def test_teds_is_apteds(truth, prediction):
    actual = teds(table_tree(truth), table_tree(prediction))
    assert actual == pytest.approx(apted_teds(truth, prediction), abs=1e-9)


long_texts = st.randoms(use_true_random=True).map(
    lambda chance: "".join(chr(0xAC00 + int(chance.expovariate(0.05))) for _ in range(230))
)


@given(st.lists(st.text("abc", max_size=12) | long_texts, min_size=1, max_size=3))
def test_text_overlap_is_difflibs(first):
    second = [*first, first[0][3:] + first[-1][:9]]
    expected = [[SequenceMatcher(None, a, b).ratio() for b in second] for a in first]
    assert overlap_ratios(first, second).tolist() == expected


@given(texts, st.data())
def test_the_lookup_finds_every_equal_pair(text, data):
    place = data.draw(st.integers(0, len(text)))
    other = text[:place] + data.draw(st.sampled_from(" ,0*")) + text[place:]
    truth, prediction = row([text]), row([other])
    expected = equal(value_of(truth.cells[0]), value_of(prediction.cells[0]))
    assert match_values(truth, prediction).in_place()[0, 0] == expected


@given(st.lists(st.integers(), min_size=4, max_size=9, unique=True), st.data())
def test_an_injected_shift_is_found_in_both_directions(values, data):
    k = data.draw(st.integers(1, 2))
    start = data.draw(st.integers(0, len(values) - k - 1))
    right = [*values[:start], *[""] * k, *values[start:]][: len(values)]
    left = [*values[:start], *values[start + k :]]
    assert score_table(row(values), row(right)).shifted_rows == ((0, k, start),)
    assert score_table(row(values), row(left)).shifted_rows == ((0, -k, start + k),)


@given(st.lists(st.sampled_from(["0", "0", "5", "-", ""]), min_size=1, max_size=9), st.data())
def test_injected_misreads_are_no_shifts(values, data):
    truth = row(values)
    misread = data.draw(st.sets(st.sampled_from(truth.cells)))
    read = [replace(cell, text="8") if cell in misread else cell for cell in truth.cells]
    assert score_table(truth, rows_to_table([read])).row_shifts == 0


@given(st.lists(st.sampled_from("05-"), min_size=1, max_size=9), st.data())
def test_one_misread_into_a_repeated_value_is_no_shift(values, data):
    read = list(values)
    read[data.draw(st.integers(0, len(values) - 1))] = data.draw(st.sampled_from("05-"))
    assert score_table(row(values), row(read)).row_shifts == 0
