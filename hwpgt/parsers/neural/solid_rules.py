"""Long straight strokes, and which of them are rules rather than parts of letters."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.line_image import Gray
from hwpgt.parsers.neural.masks import opened, piece_boxes
from hwpgt.parsers.neural.rules import (
    AT,
    END,
    MAX_THICKNESS,
    START,
    WEIGHT,
    Kind,
    Lengths,
    Rules,
    TooIntricateError,
    as_rules,
    stands_free,
)

_MAX_STROKES = 8_000
# A rule runs right up to the one that it ends on. A letter in a tight row stops just short.
_SHORTFALL_PX = 1.1
_OVERSHOOT_PX = 4
_SHARE_IF_ANCHORED = 0.7


@dataclass(frozen=True, slots=True)
class Strokes:
    mask: Gray
    boxes: NDArray[np.int32]
    rules: Rules
    is_free: NDArray[np.bool_]
    lengths: Lengths
    text_px: float

    @classmethod
    def find(cls, mask: Gray, strength: Gray, lengths: Lengths, text_px: float) -> Strokes:
        long = opened(mask, lengths.shortest * text_px, 1)
        boxes = piece_boxes(long)
        if len(boxes) > _MAX_STROKES:
            raise TooIntricateError(f"it has over {_MAX_STROKES:,} straight strokes")
        is_thin = [
            np.count_nonzero(long[y0:y1, x0:x1]) < MAX_THICKNESS * text_px * (x1 - x0)
            for x0, y0, x1, y1 in boxes.tolist()
        ]
        boxes = boxes[np.array(is_thin, bool)]
        rules = as_rules(boxes, Kind.SOLID)
        rules[:, WEIGHT] = [
            strength[y0:y1, x0:x1].sum() / 255 / (x1 - x0) for x0, y0, x1, y1 in boxes.tolist()
        ]
        is_free = np.array([stands_free(mask, box, 2) for box in boxes.tolist()], bool)
        return cls(long, boxes, rules, is_free, lengths, text_px)

    def are_rules(self, crossing: Rules) -> NDArray[np.bool_]:
        """A stroke is a rule if it is long, or stands free, or runs from one rule to another."""
        at, start, end = (self.rules[:, column, None] for column in (AT, START, END))
        passes = (at >= crossing[:, START] - _OVERSHOOT_PX) & (
            at <= crossing[:, END] + _OVERSHOOT_PX
        )
        overshoot_px = _OVERSHOOT_PX + crossing[:, WEIGHT]
        n_ends_met = sum(
            (passes & (beyond >= -_SHORTFALL_PX) & (beyond <= overshoot_px)).any(axis=1).astype(int)
            for beyond in (crossing[:, AT] - start, end - crossing[:, AT])
        )
        length = (end - start)[:, 0] / self.text_px
        enough = self.lengths.free * np.where(n_ends_met, _SHARE_IF_ANCHORED, 1)
        is_long = (length >= self.lengths.certain) | (self.is_free & (length >= enough))
        return np.asarray(is_long | (n_ends_met == 2))

    def painted(self, chosen: NDArray[np.bool_]) -> Gray:
        mask = np.zeros_like(self.mask)
        for x0, y0, x1, y1 in self.boxes[chosen].tolist():
            mask[y0:y1, x0:x1] = self.mask[y0:y1, x0:x1]
        return mask
