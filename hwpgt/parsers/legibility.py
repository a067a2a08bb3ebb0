"""Whether what the default parser read is a table, a chart, or guesses at illegible ink."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import groupby, pairwise
from statistics import fmean
from typing import Literal, NamedTuple

from hwpgt.parsers.base import ReadWord
from hwpgt.table import Box

Fault = Literal["illegible", "chart"]

# Of the words' mean confidence. Clean prints give 0.97 or more, and turned ones about 0.5.
MIN_LEGIBLE = 0.7
MIN_CLEAR = 0.95

_SURE = 0.9
# Shares of the area of all words.
_MAX_SCRIBBLE = 0.3
_MAX_SCRIBBLE_BESIDE_AXIS = 0.03
_MIN_CHART_WORDS = 12
_MIN_TICKS = 4
_TICK = re.compile(r"(-?[0-9][0-9,]{0,14}(?:\.[0-9]{1,4})?)%?-?")
_ROUND_STEPS = ((1,), (2,), (2, 5), (5,))


def confidence(words: Sequence[ReadWord]) -> float:
    """The words' mean confidence. A blank grid holds no guess, and gives 1."""
    return fmean(word.confidence for word in words) if words else 1


def legible_letters(words: Sequence[ReadWord]) -> int:
    """How many letters and digits are in the words that were read for sure."""
    return sum(char.isalnum() for word in words if word.confidence >= _SURE for char in word.text)


def fault_of(words: Sequence[ReadWord]) -> Fault | None:
    """Why these words are not those of a table, if they are not."""
    if confidence(words) < MIN_LEGIBLE:
        return "illegible"
    axes = list(_axes(words))
    if any(axis.stands_alone for axis in axes):
        return "chart"
    if confidence(words) >= MIN_CLEAR or len(words) < _MIN_CHART_WORDS:
        return None
    limit = _MAX_SCRIBBLE_BESIDE_AXIS if axes else _MAX_SCRIBBLE
    return "chart" if _scribble_share(words) > limit else None


def _scribble_share(words: Sequence[ReadWord]) -> float:
    """Bars, curves and ticks are read as unsure symbols, and poor print as unsure letters."""
    scribbles = (
        word
        for word in words
        if word.confidence < _SURE and 2 * sum(map(str.isalnum, word.text)) <= len(word.text)
    )
    return sum(word.box.area for word in scribbles) / (sum(word.box.area for word in words) or 1)


class _Tick(NamedTuple):
    box: Box
    value: Decimal


class _Axis(NamedTuple):
    stands_alone: bool
    """Most ticks have no word in line with them, as a table's cells would in their rows."""


def _axes(words: Sequence[ReadWord]) -> Iterator[_Axis]:
    """Each run of round numbers that rise in equal steps, upwards or along the lower half."""
    ticks = [
        _Tick(word.box, Decimal(found[1].replace(",", "")))
        for word in words
        if (found := _TICK.fullmatch(word.text))
    ]
    if len(ticks) < _MIN_TICKS:
        return
    boxes = [word.box for word in words if any(map(str.isalnum, word.text))]
    yield from _upright_axes(ticks, boxes)
    middle = Box.around(boxes).centre[1]
    low_ticks = [_Tick(_stood_up(box), value) for box, value in ticks if box.y0 > middle]
    yield from _upright_axes(low_ticks, list(map(_stood_up, boxes)))


def _stood_up(box: Box) -> Box:
    """Turned so that left to right becomes bottom to top."""
    return Box(box.y0, -box.x1, box.y1, -box.x0)


def _upright_axes(ticks: list[_Tick], words: list[Box]) -> Iterator[_Axis]:
    upwards = sorted(ticks, key=lambda tick: -tick.box.y0)
    seen: set[_Tick] = set()
    for anchor in (tick for tick in upwards if tick not in seen):
        column = [tick for tick in upwards if tick.box.x0 <= anchor.box.centre[0] <= tick.box.x1]
        seen.update(column)
        for step, pairs in groupby(pairwise(column), lambda pair: pair[1].value - pair[0].value):
            run = {tick for pair in pairs for tick in pair}
            is_round = step > 0 and step.normalize().as_tuple().digits in _ROUND_STEPS
            if is_round and len(run) >= _MIN_TICKS and all(t.value % step == 0 for t in run):
                # Years and serial numbers rise by 1 too, but not from 0.
                if step == 1 and min(tick.value for tick in run) > 0:
                    continue
                n_alone = sum(not any(_in_line(t.box, word) for word in words) for t in run)
                yield _Axis(2 * n_alone > len(run))


def _in_line(tick: Box, word: Box) -> bool:
    shared = min(tick.y1, word.y1) - max(tick.y0, word.y0)
    return word != tick and shared > min(tick.height, word.height) / 2
