from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwpgt.entities import Entity, Extraction, Link
from hwpgt.parsers.bros import grid_of
from hwpgt.table import Box
from tests.bros.tables import BUDGET, FORM, GROUPED, labelled

OUTLINE = Box(0, 0, 900, 400)


def contents(table):
    return [(c.row, c.col, c.row_span, c.col_span, c.text) for c in table.cells]


@pytest.mark.parametrize("html", [BUDGET, GROUPED, FORM], ids=["budget", "grouped", "form"])
def test_true_links_give_the_true_grid(html):
    source = labelled(html)
    gridded = grid_of(source.truth, OUTLINE)
    assert contents(gridded.table) == contents(source.table)
    for entity, cell in zip(source.truth.entities, gridded.cells, strict=True):
        assert gridded.table.cells[cell].box.holds(*entity.box.centre)


def test_a_few_missing_links_move_nothing():
    source = labelled(BUDGET)
    links = [link for link in source.truth.links if link.source != 6]
    assert contents(grid_of(replace(source.truth, links=links), OUTLINE).table) == contents(
        source.table
    )


@settings(max_examples=60)
@given(
    st.lists(st.tuples(*[st.integers(0, 40)] * 4), min_size=1, max_size=9),
    st.lists(st.tuples(st.integers(0, 8), st.integers(0, 8), st.sampled_from(["right", "down"]))),
)
def test_any_links_give_a_grid_that_loses_no_text(places, pairs):
    entities = tuple(
        Entity("value", (index,), f"t{index}", Box(x, y, x + width, y + height))
        for index, (x, y, width, height) in enumerate(places)
    )
    links = tuple(Link(*pair) for pair in pairs if max(pair[:2]) < len(entities))
    gridded = grid_of(Extraction(entities, links), OUTLINE)
    for entity, cell in zip(entities, gridded.cells, strict=True):
        assert entity.text in gridded.table.cells[cell].text.split()
