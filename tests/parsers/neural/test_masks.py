import cv2
import numpy as np
import pytest

from hwpgt.parsers.neural.masks import counts_in, level_at, piece_boxes, spans


@pytest.fixture(params=range(12))
def mask(request):
    """From blank to nearly full, with blank rows here and there."""
    rng = np.random.default_rng(request.param)
    is_inked = rng.random((40, 30)) < request.param / 12
    return (is_inked & (rng.random((40, 1)) < 0.6)).view(np.uint8)


def test_pieces_are_those_that_labelling_finds(mask):
    stats = cv2.connectedComponentsWithStats(mask)[2][1:].tolist()
    expected = [[x, y, x + width, y + height] for x, y, width, height, _ in stats]
    assert sorted(piece_boxes(mask).tolist()) == sorted(expected)


def test_counts_are_sums_over_the_boxes(mask):
    boxes = np.sort(np.random.default_rng(0).integers(0, [31, 41], (50, 2, 2)), 1).reshape(-1, 4)
    sums = [mask[y0:y1, x0:x1].sum() for x0, y0, x1, y1 in boxes]
    assert counts_in(mask, boxes).tolist() == sums


@pytest.mark.parametrize("share", [0.5, 0.8])
def test_a_level_is_a_percentile(mask, share):
    image = mask * np.arange(1, 31, dtype=np.uint8)
    assert level_at(image, share) == np.quantile(image, share, method="inverted_cdf")


def test_spans_include_both_ends():
    assert spans(np.array([1, 1, 0, 0, 1, 0, 1], bool)) == [(0, 2), (4, 5), (6, 7)]
