import json

import numpy as np
import pytest

from hwpgt.parsers.neural.alphabet import NEW_ALPHABET
from hwpgt.parsers.neural.recogniser import FRAME_PX, NEW_CONFIG, RecognitionConfig, decode_line
from hwpgt.parsers.neural.text_lines import LineImage


def decode(frames, inked):
    """`frames` has a character, or _ for none, for every 4 pixels after a margin of two."""
    pixels = np.zeros((24, inked[-1][1]), np.uint8)
    for start, end in inked:
        pixels[10:14, start:end] = 255
    line = LineImage(pixels, np.arange(pixels.shape[1], dtype=np.float32) + 0.5)
    classes = [-1 if char == "_" else NEW_ALPHABET.class_of(char) for char in "__" + frames]
    classes = np.repeat(classes, 4 // FRAME_PX).tolist()
    words = decode_line(NEW_ALPHABET, line, classes, [0.9] * len(classes))
    return [(word.text, word.x0_px, word.x1_px) for word in words]


def test_a_config_comes_back_from_json():
    assert RecognitionConfig.from_dict(json.loads(json.dumps(NEW_CONFIG.to_dict()))) == NEW_CONFIG


def test_repeats_collapse_unless_parted_and_words_end_where_their_ink_does():
    words = decode("11_1_ __원_", [(0, 7), (9, 16), (28, 40)])
    assert words == [("11", 0, 16), ("원", 28, 40)]


@pytest.mark.parametrize(("frames", "text"), [("·_‥_", "‥"), ("·_·_", "‥"), (".___", "..")])
def test_two_lone_dots_are_two(frames, text):
    assert decode(frames, [(0, 4), (10, 14)]) == [(text, 0, 14)]
