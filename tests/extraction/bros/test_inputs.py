import pytest

from hwpgt.extraction.bros.tokens import HashedWords


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("1,234", "9,870", True),
        ("△3.5", "Δ7.1", True),
        ("’23년", "'99년", True),
        ("한", "\u1112\u1161\u11ab", True),
        ("2024", "7315", False),
        ("구분", "합계", False),
    ],
)
def test_words_that_play_one_part_are_one_token(one, other, is_same):
    first, second = HashedWords(4096).encode([one, other])[0]
    assert (first == second).all() == is_same
