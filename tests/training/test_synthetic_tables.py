import subprocess
import sys
from random import Random

import numpy as np
import pytest

from hwpgt.parsers.neural.rules import AT, END, START, Kind
from hwpgt.synth import layout
from hwpgt.training.synthetic_tables import GridAugmenter, layout_of, sample_grid

GRIDS = [sample_grid(Random(seed)) for seed in range(40)]
AUGMENTED = [GridAugmenter(GRIDS).sample(seed % 40, Random(seed)) for seed in range(80)]


def test_both_sides_number_the_kinds_of_rule_alike():
    assert list(Kind) == [layout.SOLID, layout.DOTTED, layout.SHADE]


@pytest.mark.parametrize("grids", [GRIDS, AUGMENTED], ids=["synthetic", "augmented"])
def test_an_example_is_a_grid_whose_cells_hold_their_words(grids):
    for grid in grids:
        primitives, apart = grid.primitives, layout_of(grid)
        (x0, y0), (x1, y1) = (corner.T for corner in apart.extents)
        assert ((x1 - x0) * (y1 - y0) == np.bincount(grid.owners.ravel())).all()
        assert (set(x0), set(y0)) == tuple(set(range(n)) for n in grid.owners.shape[::-1])
        assert len(grid.is_header) == len(grid.roles) == len(x0)
        assert min(np.diff(grid.xs).min(), np.diff(grid.ys).min()) > 0.3 * primitives.text_px
        assert len(primitives.texts) == len(primitives.words)
        cells = np.stack([grid.xs[x0], grid.ys[y0], grid.xs[x1], grid.ys[y1]], 1)
        margins = (primitives.words[:, None] - cells) * [1, 1, -1, -1]
        assert (margins.min(axis=2).max(axis=1) > -0.4 * primitives.text_px).all()


def test_no_rule_runs_right_across_a_cell():
    for grid in GRIDS:
        (x0, y0), (x1, y1) = (corner.T for corner in layout_of(grid).extents)
        at, start, end = grid.primitives.horizontal[:, [AT, START, END]].T[..., None]
        slack = 0.3 * grid.primitives.text_px
        is_inside = (grid.ys[y0] + slack < at) & (at < grid.ys[y1] - slack)
        assert not (is_inside & (start <= grid.xs[x0]) & (end >= grid.xs[x1])).any()


def test_augmentation_changes_the_shape_and_keeps_most_texts():
    pairs = list(zip(GRIDS * 2, AUGMENTED, strict=True))
    assert sum(old.owners.shape != new.owners.shape for old, new in pairs) > len(pairs) / 5
    kept = [text in old.primitives.texts for old, new in pairs for text in new.primitives.texts]
    assert np.mean(kept) > 0.75


def test_a_table_put_back_together_has_its_words_where_they_were():
    for grid in GRIDS:
        apart = layout_of(grid)
        scale = (grid.xs[-1] - grid.xs[0]) / apart.widths.sum()
        words = apart.drawn().boxes * scale + [grid.xs[0], grid.ys[0]] * 2
        assert len(words) == len(grid.primitives.words)
        assert np.abs(words[:, None] - grid.primitives.words).max(axis=2).min(axis=0).max() < 0.05


def test_the_generator_needs_no_renderer_or_pdf_code():
    code = "import sys, hwpgt.synth.augment, hwpgt.synth.degradation; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    unwanted = {"lxml", "olefile", "hwpgt.render", "hwpgt.pdf", "hwpgt.truth", "torch"}
    assert "hwpgt.synth.layout" in loaded
    assert not unwanted.intersection(loaded)
