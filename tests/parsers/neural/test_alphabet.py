import pytest

from hwpgt.korean.folding import fold
from hwpgt.parsers.neural.recogniser import CLASSES, HANGUL, PLAIN, class_of, spell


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
