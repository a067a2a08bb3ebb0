from itertools import combinations
from random import Random

import numpy as np

from hwpgt.table import Box
from hwpgt.training.synthetic_pages import last_row, side_by_side, synthesise_page, two_columns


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


def test_a_last_row_has_a_rule_above_and_below_and_none_between():
    row = last_row(50, Random(0))
    np.testing.assert_allclose(row.primitives.horizontal[:, 0], row.tables[0, 1::2], atol=0.01)


def test_two_columns_of_text_are_never_one_table():
    pages = [two_columns(50, Random(seed)) for seed in range(12)]
    assert 0 < sum(len(page.tables) > 0 for page in pages) < len(pages)
    for page in pages:
        width = np.ptp(page.primitives.words[:, ::2])
        assert (page.tables[:, 2] - page.tables[:, 0] < 0.6 * width).all()
