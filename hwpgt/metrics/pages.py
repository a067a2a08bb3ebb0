"""Which table found on a page is which table of the truth."""

from collections.abc import Sequence
from dataclasses import dataclass

from hwpgt.metrics.scores import MIN_TABLE_IOU
from hwpgt.table import Box

MIN_SHARE_IGNORED = 0.5


@dataclass(frozen=True, slots=True)
class PageMatch:
    found: dict[int, int]
    """From an index of the truth to an index of the predictions."""
    extra: list[int]
    """Predictions that match nothing and lie in no ignore region."""


def match_page(
    truth: Sequence[Box],
    is_unscored: Sequence[bool],
    predicted: Sequence[Box | None],
    ignore: Sequence[Box],
) -> PageMatch:
    """One to one, by IoU alone. A layout table gets a prediction only if no other wants it."""
    candidates = sorted(
        (is_unscored[true_index], -iou, true_index, index)
        for true_index, true_box in enumerate(truth)
        for index, box in enumerate(predicted)
        if box and (iou := true_box.iou(box)) >= MIN_TABLE_IOU
    )
    found: dict[int, int] = {}
    for *_, true_index, index in candidates:
        if true_index not in found and index not in found.values():
            found[true_index] = index
    unmatched = (index for index in range(len(predicted)) if index not in found.values())
    return PageMatch(found, [i for i in unmatched if not is_ignored(predicted[i], ignore)])


def is_ignored(box: Box | None, ignore: Sequence[Box]) -> bool:
    if not box or not box.area:
        return False
    return any(box.clipped(region).area >= MIN_SHARE_IGNORED * box.area for region in ignore)
