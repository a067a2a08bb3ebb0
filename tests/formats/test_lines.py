from hwpgt.formats.lines import Line, text_lines
from hwpgt.table import Box, Cell, Table, Word


def cut(*placed, text=None, **cell):
    """A word is its text, x and y, and each letter is 20 px square, unless a size follows."""
    words = [
        Word(word, Box(0, 0, *(size or (20 * len(word), 20))).moved(x, y), 0)
        for word, x, y, *size in placed
    ]
    table = Table(1, 1, (Cell(0, 0, text=text or " ".join(word.text for word in words), **cell),))
    return list(text_lines(table, words))


def texts(found):
    return [each.text if isinstance(each, Line) else f"!{each}" for each in found]


def test_a_wrapped_word_is_on_two_lines_even_if_the_second_is_further_right():
    found = cut(("가", 0, 0), ("나다", 30, 0), ("라", 80, 24), text="가  나다라")
    assert texts(found) == ["가 나다", "라"]


def test_a_wide_gap_ends_a_line():
    assert texts(cut(("성명", 0, 0), ("(인)", 200, 0))) == ["성명", "(인)"]


def test_a_margin_stops_at_the_next_line_and_at_the_rules():
    first, second = cut(("가", 3, 10), ("나", 3, 32), box=Box(0, 0, 100, 100))
    assert (first.box_px, second.box_px) == (Box(2, 6, 27, 32), Box(2, 30, 27, 56))


def test_a_dash_gets_the_height_of_a_line():
    *_, dash = cut(("가", 0, 0), ("나", 30, 0), ("-", 0, 50, 10, 2))
    assert (dash.text, dash.box_px.height) == ("-", 28)


def test_a_skewed_line_is_cut_into_pieces_that_show_no_other_line():
    placed = [(f"{line}{n}", 50 * n, 28 * line + 3 * n) for line in range(2) for n in range(8)]
    found = cut(*placed)
    assert " ".join(texts(found)).split() == [text for text, *_ in placed]
    assert len(found) < len(placed)
    for line in found:
        shown = [
            t for t, x, y in placed if Box(x, y, x + 40, y + 20).clipped(line.box_px).area > 99
        ]
        assert shown == line.text.split()


def test_what_a_crop_would_not_show_is_left_out():
    assert texts(cut(("가", 0, 0), ("나", 5, 5))) == ["!crowded"] * 2
    assert texts(cut(("세로", 0, 0, 20, 44))) == ["!turned"]
    assert texts(cut((".", 0, 0))) == ["!lone_mark"]
    assert texts(cut(("가", 0, 0), flags=("symbol",))) == ["!flagged_cells"]
    assert texts(cut(("가", 0, 0), text="각")) == ["!words_differ"]


def test_a_superscript_stays_raised_on_its_own_line():
    found = cut(("12", 0, 0), ("345)", 0, 30), superscripts=((5, 7),))
    assert texts(found) == ["12", "34⁵⁾"]


def test_a_raised_letter_brings_no_caret_that_the_image_lacks():
    assert texts(cut(("3/4p", 0, 0), superscripts=((3, 4),))) == ["3/4p"]
