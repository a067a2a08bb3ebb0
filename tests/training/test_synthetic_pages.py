from itertools import combinations
from random import Random

import numpy as np
import pytest

from hwpgt.parsers.neural.preprocess import Primitives
from hwpgt.table import Box
from hwpgt.training.page_examples import PageExample
from hwpgt.training.synthetic_pages import (
    last_row,
    one_under_another,
    restyle_page,
    side_by_side,
    synthesise_page,
    two_columns,
)


def test_the_tables_of_a_synthetic_page_lie_apart_and_cut_no_word():
    n_tables = 0
    for seed in range(25):
        page = synthesise_page(lambda rng: side_by_side(50, rng), Random(seed))
        tables = list(map(Box._make, page.tables.tolist()))
        n_tables += len(tables)
        assert not any(one.iou(other) for one, other in combinations(tables, 2))
        for word in map(Box._make, page.primitives.words.tolist()):
            holders = [table for table in tables if table.holds(*word.centre)]
            assert all(word.clipped(table.grown(8)) == word for table in holders)
    assert n_tables > 25


def test_stacked_tables_have_one_width_and_text_between_them():
    for seed in range(8):
        page = one_under_another(50, Random(seed))
        (upper, lower), words = page.tables, page.primitives.words
        np.testing.assert_allclose(upper[::2], lower[::2], atol=20)
        assert ((words[:, 1] > upper[3]) & (words[:, 3] < lower[1])).any()


@pytest.mark.parametrize(("length", "can_lose_all"), [(60, True), (340, False)])
def test_only_a_table_of_short_entries_loses_all_its_rules(length, can_lose_all):
    xs, ys = range(0, 1201, 400), range(0, 201, 50)
    words = [(x + 10, y + 12, x + 10 + length, y + 37) for x in xs[:-1] for y in ys[:-1]]
    across, down = [(y, 0, 1200, 1, 0) for y in ys], [(x, 0, 200, 1, 0) for x in xs]
    primitives = Primitives(*(np.array(own, "f4") for own in (words, across, down)), 25)
    none = np.zeros((0, 4), "f4")
    page = PageExample(primitives, np.array([(0, 0, 1200, 200)], "f4"), none, none)
    restyled = (restyle_page(page, Random(seed)).primitives for seed in range(40))
    assert any(len(one.horizontal) + len(one.vertical) == 0 for one in restyled) == can_lose_all


def test_a_last_row_has_a_rule_above_and_below_and_none_between():
    row = last_row(50, Random(0))
    np.testing.assert_allclose(row.primitives.horizontal[:, 0], row.tables[0, 1::2], atol=0.01)


def test_two_columns_of_text_are_never_one_table():
    pages = [two_columns(50, Random(seed)) for seed in range(12)]
    assert 0 < sum(len(page.tables) > 0 for page in pages) < len(pages)
    for page in pages:
        width = np.ptp(page.primitives.words[:, ::2])
        assert (page.tables[:, 2] - page.tables[:, 0] < 0.6 * width).all()
