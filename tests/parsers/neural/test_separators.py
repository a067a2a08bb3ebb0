import numpy as np

from hwpgt.parsers.neural.preprocess import preprocess
from hwpgt.parsers.neural.separators import propose_separators
from tests.parsers.neural.drawing import BUDGET, draw_table, needs_font

pytestmark = needs_font
INNER_XS = [201, 391, 581]
INNER_YS = [63, 115, 167, 219, 271]


def test_an_unruled_table_has_a_candidate_in_every_gap():
    drawn = draw_table(BUDGET[2:] + BUDGET[2:4], across=None, down=None)
    separators = propose_separators(preprocess(drawn.gray).primitives)
    assert np.abs(separators.ys[:, None] - INNER_YS).min(axis=0).max() < 5
    assert np.abs(separators.xs[:, None] - INNER_XS).min(axis=0).max() < 25
