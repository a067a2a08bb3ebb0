import numpy as np
import pytest

from hwpgt.parsers.neural.bigrams import Bigrams, count_bigrams
from hwpgt.parsers.neural.decoding import FRAME_PX, Frame, Slot, decode_frames, line_words
from hwpgt.parsers.neural.text_lines import LineImage


def line_with(inked):
    pixels = np.zeros((24, inked[-1][1]), np.uint8)
    for start, end in inked:
        pixels[10:14, start:end] = 255
    return LineImage(pixels, np.arange(pixels.shape[1], dtype=np.float32) + 0.5)


def decode(text, inked):
    """`text` has a character, or _ for none, for every two frames."""
    line = line_with(inked)
    frames = [
        Frame((2 * at + half) * FRAME_PX, 1.0, [(char, 0.9)])
        for at, char in enumerate(text)
        for half in (0.5, 1.5)
        if char != "_"
    ]
    return [(w.text, w.x0_px, w.x1_px) for w in line_words(decode_frames(frames, line), line)]


def slots_of(*frames):
    return decode_frames([Frame(*frame) for frame in frames], line_with([(0, 60)]))


def test_repeats_collapse_unless_parted_and_words_end_where_their_ink_does():
    words = decode("11_1_ __원_", [(0, 7), (9, 16), (28, 40)])
    assert words == [("11", 0, 16), ("원", 28, 40)]


@pytest.mark.parametrize(("frames", "text"), [("·_‥_", "‥"), ("·_·_", "‥"), (".___", "..")])
def test_two_lone_dots_are_two(frames, text):
    assert decode(frames, [(0, 4), (10, 14)]) == [(text, 0, 14)]


def test_a_point_that_two_frames_share_is_not_dropped():
    (slot,) = slots_of((11, 0.4, [(".", 1)]), (13, 0.4, [(".", 1)]))
    assert slot.options == [(".", pytest.approx(0.64)), ("", pytest.approx(0.36))]


@pytest.mark.parametrize(("first", "second"), ["률룰", ",."])
def test_frames_that_waver_give_one_character_with_its_rival(first, second):
    (slot,) = slots_of(
        (11, 1, [(first, 0.9), (second, 0.1)]), (13, 1, [(second, 0.6), (first, 0.4)])
    )
    assert slot.options[:2] == [(first, pytest.approx(0.65)), (second, pytest.approx(0.35))]


def test_look_alikes_are_no_cause_for_doubt():
    (slot,) = slots_of((11, 1, [("O", 0.4), ("○", 0.35), ("ㅇ", 0.25)]))
    assert slot.options[0] == ("○", pytest.approx(0.6))


@pytest.mark.parametrize(
    ("frames", "text"),
    [
        ("5___㎎_g_", "5㎎"),
        ("m_㎎___/__L", "㎎/L"),
        ("㎏______g", "㎏g"),
        ("㎜_2", "㎜2"),
        ("Ⅵ_I_.", "Ⅵ."),
    ],
)
def test_a_units_sign_is_not_read_again_as_its_letters(frames, text):
    assert decode(frames, [(0, 60)])[0][0] == text


@pytest.mark.parametrize(("probability", "text"), [(0.6, "증가율"), (0.995, "증가울")])
def test_bigrams_settle_only_what_the_pixels_leave_open(probability, text):
    wording = [f"{start}증가율 서울{start}" for start in "가나다라마바사아자차"]
    slots = [Slot(0, [(char, 1.0)]) for char in "증가"]
    slots.append(Slot(0, [("울", probability), ("율", 1 - probability)]))
    settled = Bigrams(count_bigrams(wording, 1 << 14)).settled(slots)
    assert "".join(slot.token for slot in settled) == text


def test_bigrams_prefer_no_digit_to_another():
    slots = [Slot(0, [("1", 1.0)]), Slot(0, [("7", 0.55), ("0", 0.45)])]
    settled = Bigrams(count_bigrams([f"{char}10" for char in "가나다라"], 1 << 14)).settled(slots)
    assert settled[1].options == [("7", pytest.approx(0.55)), ("0", pytest.approx(0.45))]
