from random import Random

import numpy as np
import pytest

from hwpgt.training.page_examples import PageExample
from hwpgt.training.synthetic_pages import synthesise_page
from hwpgt.training.synthetic_tables import sample_grid

GRIDS = [sample_grid(Random(seed)) for seed in range(30)]


@pytest.mark.parametrize("seed", range(5))
def test_a_synthetic_page_keeps_every_table_whole_and_apart(seed):
    def page(rng):
        grid = rng.choice(GRIDS)
        box = np.array([[grid.xs[0], grid.ys[0], grid.xs[-1], grid.ys[-1]]], np.float32)
        return PageExample(grid.primitives, box, box[:0], box[:0])

    made = synthesise_page(page, lambda rng: rng.choice(GRIDS), Random(seed))
    assert len(made.tables) > 1
    assert (made.tables[1:, 1] > made.tables[:-1, 3] - 25).all()
    middles = made.primitives.words[:, 1::2].mean(axis=1)
    counts = [np.count_nonzero((middles > y0) & (middles < y1)) for _, y0, _, y1 in made.tables]
    assert set(counts) <= {len(grid.primitives.words) for grid in GRIDS}
