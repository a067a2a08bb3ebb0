import numpy as np
import pytest

from hwpgt.synth.blocks import Form, TextStyle, form_of

PLAIN = TextStyle(space_em=0.5, pitch_em=1.5)


@pytest.mark.parametrize("space", [" ", "\t", "\u00a0", "\u2002", "\u3000"])
def test_any_space_parts_two_words(space):
    assert PLAIN.set(f"구{space}분", 20, 0).texts == ("구", "분")


def test_a_blank_line_spaces_two_paragraphs():
    block = PLAIN.set("가\n\n나\n", 20, 0)
    assert (np.diff(block.boxes[:, 1]).tolist(), block.size[1]) == ([3], 4)


def test_a_justified_line_is_filled_with_part_of_a_word():
    assert PLAIN.set("예산 집행현황", 5, 0).texts == ("예산", "집행현황")
    block = TextStyle(is_justified=True, breaks_words=True).set("예산 집행현황", 5, 0)
    assert (block.texts, block.size[0]) == (("예산", "집행", "현황"), 5)


def test_later_lines_hang_after_a_bullet():
    block = PLAIN.set("○ 예산 집행 현황", 5, 0)
    assert block.boxes[1, 0] == block.boxes[2, 0] > 1


def test_dots_dashes_and_digits_are_lower_than_hangul():
    dash, dot, digits, hangul = np.diff(PLAIN.set("- · 12 원", 20, 0).boxes[:, 1::2]).ravel()
    assert dash < dot < 0.2 < digits < hangul


def test_a_spread_label_falls_into_letters_only_if_it_has_room():
    assert PLAIN.spread("서울시", 8).texts == ("서", "울", "시")
    assert PLAIN.spread("서울시", 3.2).texts == ("서울시",)


@pytest.mark.parametrize(
    ("form", "texts"),
    [
        (Form.AMOUNT, ["△1,200", "△ 3.5%", "304.06)", "12천원", "(-)5"]),
        (Form.RATE, ["(78.6)", "<△1.0>"]),
        (Form.FIGURES, ["-", "2024. 3. 1.", "140\n(78.6)"]),
        (Form.LABEL, ["합 계", "(증감률)"]),
        (Form.BLANK, ["", " \n"]),
    ],
)
def test_a_text_has_a_form(form, texts):
    assert set(map(form_of, texts)) == {form}
