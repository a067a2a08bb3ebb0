import hashlib

import pytest

from hwpgt.korean.folding import fold
from hwpgt.parsers.neural.alphabet import NEW_ALPHABET, RELEASED_ALPHABET

class_of = NEW_ALPHABET.class_of


def test_each_character_has_one_class():
    classes = [class_of(char) for char in NEW_ALPHABET.plain]
    assert classes == list(range(len(NEW_ALPHABET.plain)))


def test_the_alphabet_of_weights_that_carry_none_never_changes():
    assert hashlib.sha256(RELEASED_ALPHABET.chars.encode()).hexdigest()[:12] == "4dd52950d4e5"


def test_it_covers_rare_syllables_and_the_symbols_of_tables():
    assert NEW_ALPHABET.encode("가힝똠햏샾△▲▽▼○●□■①㉑㎡·※韓計%₩")


@pytest.mark.parametrize("char", "Δ∆−–‘’“ㆍ～（１｢￦")
def test_a_look_alike_is_answered_with_what_the_metrics_take_for_it(char):
    assert fold(NEW_ALPHABET.chars[class_of(char)]) == fold(char)


def test_a_character_outside_it_has_no_class():
    assert NEW_ALPHABET.encode("가あ") is None
    assert class_of("한", raised=True) is None


def test_raised_classes_become_ranges():
    classes = NEW_ALPHABET.encode("304.06⁾원", ((5, 6),))
    assert NEW_ALPHABET.spell(classes) == ("304.06)원", ((5, 7),))
