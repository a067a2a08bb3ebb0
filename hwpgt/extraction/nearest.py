"""The baseline extractor, which learns nothing: it finds entities and links by nearness."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hwpgt.entities import HEADER, NEIGHBOUR_KINDS, VALUE, Entity, Extraction, Link, LinkKind
from hwpgt.extraction.words import Boxes, arranged, boxes_of, group_boxes, in_ems, levelled
from hwpgt.table import Word

_X, _Y = 0, 1
_MAX_SPACE_EM = 0.9
_MAX_LEADING_EM = 0.4


class NearestNeighbourRule:
    """Close words are one entity, whose neighbours are the nearest to its right and below.

    The top line and the first column are headers, and a value takes the nearest of each.
    """

    signature = f"nearest|space:{_MAX_SPACE_EM}|leading:{_MAX_LEADING_EM}"

    def extract(self, tables: Sequence[Sequence[Word]]) -> list[Extraction]:
        return [_extraction(words) if words else Extraction() for words in tables]


def _extraction(words: Sequence[Word]) -> Extraction:
    boxes = levelled(in_ems(boxes_of(words)))
    order = arranged([word.text for word in words], boxes, "yx")
    groups = _groups(boxes[order])
    boxes = group_boxes(boxes[order], groups)
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2
    on_top = boxes[:, 1] < boxes[:, 3].min()
    on_left = (boxes[:, 0] < boxes[:, 2].min()) & ~on_top
    is_header = on_top | on_left
    entities = tuple(
        Entity.of(HEADER if is_header[group] else VALUE, order[groups == group].tolist(), words)
        for group in range(len(boxes))
    )
    links = [
        Link(source, target, kind)
        for axis, kind in enumerate(NEIGHBOUR_KINDS)
        for source, target in _nearest_ahead(boxes, axis, np.inf)
    ]
    sides: list[tuple[NDArray[np.bool_], int, LinkKind]]
    sides = [(on_top, _X, "column_header"), (on_left, _Y, "row_header")]
    for is_on_side, axis, kind in sides:
        headers = np.flatnonzero(is_on_side)
        for value in np.flatnonzero(~is_header).tolist() if len(headers) else ():
            nearest = headers[abs(middles[headers, axis] - middles[value, axis]).argmin()]
            links.append(Link(value, int(nearest), kind))
    return Extraction(entities, tuple(links))


def _groups(boxes: Boxes) -> NDArray[np.int64]:
    groups = np.arange(len(boxes))
    for axis, max_gap_em in ((_X, _MAX_SPACE_EM), (_Y, _MAX_LEADING_EM)):
        for one, other in _nearest_ahead(boxes, axis, max_gap_em):
            groups[groups == groups[other]] = groups[one]
    return np.unique(groups, return_inverse=True)[1]


def _nearest_ahead(boxes: Boxes, axis: int, max_gap_em: float) -> list[tuple[int, int]]:
    """Pair each box with the nearest that is in line with it, further along the axis."""
    lows, highs, across = boxes[:, :2], boxes[:, 2:], 1 - axis
    pairs = []
    for index, (low, high) in enumerate(zip(lows, highs, strict=True)):
        in_line = (lows[:, across] < high[across]) & (highs[:, across] > low[across])
        is_ahead = in_line & (lows[:, axis] > (low[axis] + high[axis]) / 2)
        gaps = np.where(is_ahead, lows[:, axis] - high[axis], np.inf)
        if gaps.min() < max_gap_em:
            pairs.append((index, int(gaps.argmin())))
    return pairs
