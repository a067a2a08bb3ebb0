import numpy as np
import pytest

from hwpgt.korean.folding import fold
from hwpgt.parsers.neural.recogniser import (
    CLASSES,
    FRAME_PX,
    HANGUL,
    PLAIN,
    class_of,
    decode_line,
    spell,
)
from hwpgt.parsers.neural.text_lines import LineImage


def decode(frames, inked):
    """`frames` has a character, or _ for none, for every 4 pixels after a margin of two."""
    pixels = np.zeros((24, inked[-1][1]), np.uint8)
    for start, end in inked:
        pixels[10:14, start:end] = 255
    line = LineImage(pixels, np.arange(pixels.shape[1], dtype=np.float32) + 0.5)
    classes = [-1 if char == "_" else class_of(char) for char in "__" + frames]
    classes = np.repeat(classes, 4 // FRAME_PX).tolist()
    words = decode_line(line, classes, [0.9] * len(classes))
    return [(spell(word.classes)[0], word.x0_px, word.x1_px) for word in words]


def test_each_character_has_one_class():
    assert len(set(PLAIN)) == len(PLAIN)
    assert [class_of(char) for char in PLAIN] == list(range(len(PLAIN)))


def test_it_covers_common_hangul_and_the_symbols_of_tables():
    assert len(HANGUL) == 2350
    assert all(class_of(char) for char in "가힝△▲▽▼○●□■①㎡·※韓計%₩")


@pytest.mark.parametrize("char", "Δ∆−–‘’“ㆍ～（１｢￦")
def test_a_look_alike_is_answered_with_what_the_metrics_take_for_it(char):
    assert fold(CLASSES[class_of(char)]) == fold(char)


def test_a_character_outside_it_has_no_class():
    assert class_of("あ") is None
    assert class_of("한", raised=True) is None


def test_raised_classes_become_ranges():
    classes = [*map(class_of, "304.0"), class_of("6", raised=True), class_of("⁾"), class_of("원")]
    assert spell(classes) == ("304.06)원", ((5, 7),))


def test_repeats_collapse_unless_parted_and_words_end_where_their_ink_does():
    words = decode("11_1_ __원_", [(0, 7), (9, 16), (28, 40)])
    assert words == [("11", 0, 16), ("원", 28, 40)]


@pytest.mark.parametrize(("frames", "text"), [("·_‥_", "‥"), ("·_·_", "‥"), (".___", "..")])
def test_two_lone_dots_are_two(frames, text):
    assert decode(frames, [(0, 4), (10, 14)]) == [(text, 0, 14)]
