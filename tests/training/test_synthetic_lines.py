import re
from random import Random

import numpy as np
import pytest

from hwpgt.parsers.neural.alphabet import NEW_ALPHABET
from hwpgt.synth.random_text import Rng
from hwpgt.training.glyph_bank import Glyph, GlyphBank
from hwpgt.training.line_phrases import Phrase, Phrases
from hwpgt.training.synthetic_lines import Spacing, render_line
from tests.parsers.neural.drawing import needs_font


@needs_font
def test_a_rendered_line_says_where_its_characters_are():
    bank = GlyphBank.gather()
    for seed in range(20):
        line = render_line(Phrase("합계 △1,205", range(8, 9)), NEW_ALPHABET, bank, Random(seed))
        assert (line.text, line.superscripts) == ("합계 △1,205", ((8, 9),))
        middles = np.mean(line.spans_px, axis=1)[np.array(list(line.text)) != " "]
        assert np.all(np.diff(middles) > 0)
        for char, (x0, x1) in zip(line.text, line.spans_px, strict=True):
            assert char == " " or line.pixels[:, int(x0) : int(x1) + 1].any()


def test_phrases_are_seeded_and_rich_in_the_minus_sign():
    phrases = Phrases(["보도자료 배포"], NEW_ALPHABET)
    texts = [phrases.sample(Rng(seed)).text for seed in range(500)]
    assert texts == [phrases.sample(Rng(seed)).text for seed in range(500)]
    assert sum("△" in text for text in texts) > 10


@pytest.mark.parametrize(
    ("spacing", "digit_px", "point_px"),
    [(Spacing(), 24, 12), (Spacing(0.75), 18, 9), (Spacing(cut_px=6), 18, 6)],
)
def test_an_even_squeeze_takes_more_of_a_narrow_glyph(spacing, digit_px, point_px):
    digit, point = (Glyph(np.ones((4, 4), np.uint8), 0, 0, advance) for advance in (24, 12))
    assert (spacing.advance_px(digit), spacing.advance_px(point)) == (digit_px, point_px)


def test_some_amounts_have_the_wrong_separator():
    phrases = Phrases([], NEW_ALPHABET)
    amounts = [one.text for seed in range(3000) if (one := phrases.sample(Rng(seed))).is_amount]
    assert 5 < sum(bool(re.fullmatch(r"\D*\d+,\d\d?\D*", text)) for text in amounts) < 100


@needs_font
def test_rare_signs_and_syllables_can_be_drawn():
    bank = GlyphBank.gather()
    for sign in "〃\u2024㉑㎎▴똠":
        lines = (render_line(Phrase(f"가{sign}"), NEW_ALPHABET, bank, Random(n)) for n in range(5))
        assert f"가{sign}" in [line.text for line in lines]
