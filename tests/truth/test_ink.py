import numpy as np
import pytest

from hwpgt.truth.ink import MIN_INK_CONTRAST, glyph_ink


@pytest.mark.parametrize(("paper", "ink"), [(255, 0), (0, 255)])
def test_one_pixel_anywhere_in_a_glyphs_box_is_its_ink_and_none_outside(paper, ink):
    def has_ink(row, col, contrast):
        pixels = np.full((30, 30, 3), paper, np.uint8)
        pixels[row, col] = abs(paper - contrast)
        [found] = glyph_ink(pixels, np.array([[10.2, 10.7, 16.5, 18.0]]), [(ink,) * 3])
        return found.has_ink

    for row in range(9, 19):
        for col in range(9, 18):
            assert has_ink(row, col, MIN_INK_CONTRAST) == (10 <= row < 18 and 10 <= col < 17)
            assert not has_ink(row, col, MIN_INK_CONTRAST - 1)
