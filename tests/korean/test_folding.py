import pytest

from hwpgt.korean.folding import letters_of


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
