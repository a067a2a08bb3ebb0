import numpy as np
import pytest

from hwpgt.errors import HwpgtError
from hwpgt.extraction.bros.inputs import HashedWords, arranged, boxes_of, in_ems, levelled, skewed
from hwpgt.table import Box, Word
from tests.bros.tables import labelled, long_table

BOXES = np.array([[9, 0.1, 12, 1.1], [0, 2, 3, 3], [0.2, 0.2, 3, 1.2], [8, 2, 12, 3]], np.float32)


@pytest.mark.parametrize(("order", "expected"), [("yx", [2, 0, 1, 3]), ("xy", [1, 2, 3, 0])])
def test_geometric_orders(order, expected):
    assert arranged(list("abcd"), BOXES, order).tolist() == expected


def test_a_shuffle_keeps_no_trace_of_the_order_given():
    forward = arranged(list("abcd"), BOXES, "shuffled")
    assert (3 - arranged(list("dcba"), BOXES[::-1], "shuffled") == forward).all()


def test_a_skewed_scan_is_levelled():
    level = in_ems(boxes_of(labelled(long_table(12)).words))
    turned = levelled(in_ems(skewed(level, 0.03)))
    assert np.ptp((turned[:3, 1] + turned[:3, 3]) / 2) < 0.05
    assert levelled(level) is level


def test_boxes_without_size_or_with_swapped_corners_are_usable():
    words = [Word("a", Box(5, 5, 5, 5), 0), Word("b", Box(30, 5, 20, 5), 0)]
    boxes = in_ems(boxes_of(words))
    assert (boxes[:, 2:] > boxes[:, :2]).all()
    with pytest.raises(HwpgtError, match="not a finite number"):
        boxes_of([Word("a", Box(0, 0, float("nan"), 1), 0)])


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
