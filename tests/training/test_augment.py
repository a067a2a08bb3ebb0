from random import Random

import numpy as np

from hwpgt.training.augment import (
    TEXT_PX,
    assemble,
    augment_layout,
    decompose,
    pool_contents,
    spans,
    with_distractors,
)
from hwpgt.training.synthetic_tables import sample_grid

GRIDS = [sample_grid(Random(seed)) for seed in range(30)]


def test_a_table_put_back_together_has_its_words_where_they_were():
    for grid in GRIDS:
        scale = TEXT_PX / grid.primitives.text_px
        expected = (grid.primitives.words - [grid.xs[0], grid.ys[0]] * 2) * scale
        words = assemble(decompose(grid)).primitives.words
        assert len(words) == len(expected)
        assert np.abs(words[:, None] - expected).max(axis=2).min(axis=0).max() < 0.01


def test_a_new_layout_is_a_grid_whose_cells_hold_their_words():
    tables = [decompose(grid) for grid in GRIDS]
    pool = [content for table in tables for content in pool_contents(table)]
    augmented = [augment_layout(table, pool, Random(seed)) for seed, table in enumerate(tables * 4)]
    grids = [grid for grid in augmented if grid]
    assert len({grid.owners.shape for grid in grids}) > len({g.owners.shape for g in GRIDS})
    for grid in grids:
        x0, y0, x1, y1 = spans(grid.owners).T
        assert ((x1 - x0) * (y1 - y0) == np.bincount(grid.owners.ravel())).all()
        assert (set(x0), set(y0)) == tuple(set(range(n)) for n in grid.owners.shape[::-1])
        cells = np.stack([grid.xs[x0], grid.ys[y0], grid.xs[x1], grid.ys[y1]], 1)
        margins = (grid.primitives.words[:, None] - cells) * [1, 1, -1, -1]
        assert (margins.min(axis=2).max(axis=1) > -0.5).all()


def test_a_distractor_stays_inside_one_cell():
    n_added = 0
    for seed in range(40):
        plain = sample_grid(Random(seed))
        added = with_distractors(plain, Random(seed)).primitives.horizontal[
            len(plain.primitives.horizontal) :
        ]
        n_added += len(added)
        for y, x0, x1, *_ in added:
            first, last = np.searchsorted(plain.xs, [x0, x1]) - 1
            assert len(set(plain.owners[np.searchsorted(plain.ys, y) - 1, first : last + 1])) == 1
    assert n_added > 40
