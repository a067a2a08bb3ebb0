import numpy as np
import pytest

from hwpgt.training.glyph_bank import Glyph
from hwpgt.training.synthetic_lines import Spacing


@pytest.mark.parametrize(
    ("spacing", "digit_px", "point_px"),
    [(Spacing(), 24, 12), (Spacing(0.75), 18, 9), (Spacing(cut_px=6), 18, 6)],
)
def test_an_even_squeeze_takes_more_of_a_narrow_glyph(spacing, digit_px, point_px):
    digit, point = (Glyph(np.ones((4, 4), np.uint8), 0, 0, advance) for advance in (24, 12))
    assert (spacing.advance_px(digit), spacing.advance_px(point)) == (digit_px, point_px)
