import numpy as np
import pytest

from hwpgt.errors import HwpgtError
from hwpgt.extraction.words import arranged, boxes_of, in_ems, levelled, skewed
from hwpgt.table import Box, Word
from tests.extraction.bros.tables import labelled, long_table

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
