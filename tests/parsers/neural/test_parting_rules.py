import numpy as np
import pytest

from hwpgt.parsers.neural.parting_rules import overrun_sides
from hwpgt.parsers.neural.preprocess import Primitives


@pytest.mark.parametrize(
    ("text", "right", "rule", "is_overrun"),
    [
        ("보관", 130, (100, 40, 80), True),
        ("보관", 103, (100, 40, 80), False),
        ("보관", 130, (100, 0, 80), False),
        ("보관", 130, (200, 0, 80), False),
        ("42.4145.1", 130, (100, 40, 80), False),
    ],
    ids=["across", "grazing", "ruled there", "ruled nowhere", "numbers"],
)
def test_a_word_joins_two_columns_where_their_rule_stops(text, right, rule, is_overrun):
    words, rules = np.array([[60, 10, right, 30]], "f4"), np.array([[*rule, 1, 0]], "f4")
    primitives = Primitives(words, rules[:0], rules, 20, (text,))
    sides = overrun_sides(primitives, np.array([0, 40, 80], "f4"), np.array([0, 100, 200], "f4"))
    assert sides.tolist() == [[False, is_overrun], [False, False]]
