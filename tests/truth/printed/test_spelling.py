import pytest

from hwpgt.truth.printed.pages import letters_of, piece_length


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("• 항목", "Ÿ항목"),
        ("▪가", "§가"),
        ("➊ 도입", "\uf000도입"),
        ("ＡＢ１", "AB1"),
        ("㎡", "\uf0a7"),
    ],
)
def test_signs_that_fonts_encode_differently_fold_alike(typed, printed):
    assert letters_of(typed) == letters_of(printed)


def test_there_is_a_letter_for_each_character_that_is_not_whitespace():
    assert letters_of("㈜ 한글\t△1.5\n㎡") == "_한글_1_5_"


@pytest.mark.parametrize(
    ("remaining", "printed", "length"),
    [
        ("가나다라마", "가나다", 3),
        ("가나다라마", "", 0),
        ("_가나_다라", "l가나", 3),
        ("가나다라마바", "가다라", 4),
        ("가나다라", "가나상자속글", 2),
    ],
)
def test_how_much_of_a_cut_cell_a_page_used(remaining, printed, length):
    assert piece_length(remaining, printed) == length
