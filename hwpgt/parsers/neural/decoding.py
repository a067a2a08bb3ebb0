"""Turn the recogniser's frames into the words of a line, keeping each character's alternatives.

1. Collapse the frames into slots, as CTC does. A slot is a place where a character may stand.
2. Mend what frames that are judged one by one cannot get right.
3. Part the slots into words, and give each word the ends of its ink.
"""

from __future__ import annotations

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from hwpgt.korean.folding import fold
from hwpgt.parsers.neural.alphabet import Ranges, is_syllable, is_unit_sign, spelt
from hwpgt.parsers.neural.masks import spans
from hwpgt.parsers.neural.text_lines import INKED_LEVEL, LineImage

# Squeezed digits are some 7 pixels apart, and CTC needs a blank between two alike.
FRAME_PX = 2
# Neighbouring frames waver over one character if each gives the other's this probability.
_WAVERING_PROBABILITY = 0.12
# No two syllables are this close together, nor a unit's sign and the next letter.
_SAME_SYLLABLE_PX = 5
# Where a digit may be absent, ink this tall with no other character near makes it so much likelier.
_MIN_STROKE_DOUBT, _MIN_STROKE_SHARE, _STROKE_ODDS = 0.02, 0.6, 10
_STROKE_REACH_PX, _CLEAR_OF_STROKE_PX = 3, 9
_SAME_SIGN_PX = 16
# A character's frames may lie this far from its ink.
_PLACING_ERROR_PX = 4
_LEADERS = {2: "‥", 3: "…"}

NOTHING = ""
"""The token of a slot that holds no character."""
Options = Sequence[tuple[str, float]]
"""Tokens with their probabilities, the likeliest first. `Alphabet.tokens` says what a token is."""


class Frame(NamedTuple):
    """A frame that may hold a character."""

    x_px: float
    gate: float
    """The probability that it holds one."""
    options: Options


@dataclass(slots=True)
class Slot:
    """A place in a line. Its first option is what is read there, which may be `NOTHING`."""

    x_px: float
    options: Options
    token: str = field(init=False)
    probability: float = field(init=False)

    def __post_init__(self) -> None:
        self.token, self.probability = self.options[0]

    def reading(self, token: str) -> Slot:
        """Return the slot with that option first, whatever its probability."""
        return Slot(self.x_px, sorted(self.options, key=lambda option: option[0] != token))


def ranked(options: Iterable[tuple[str, float]]) -> Options:
    return sorted(options, key=itemgetter(1), reverse=True)


def decode_frames(frames: Sequence[Frame], line: LineImage) -> list[Slot]:
    """Return the slots of a line, from left to right."""
    runs: list[list[Frame]] = []
    for frame in frames:
        if runs and _is_same_character(runs[-1][-1], frame):
            runs[-1].append(frame)
        else:
            runs.append([frame])
    return _counted_dots(_without_echoes(_with_unread_strokes(list(map(_slot, runs)), line)), line)


# 1. Slots


def _is_same_character(before: Frame, after: Frame) -> bool:
    first, second = before.options[0][0], after.options[0][0]
    distance_px = after.x_px - before.x_px
    if distance_px > FRAME_PX:
        return distance_px < _SAME_SYLLABLE_PX and is_syllable(first) and is_syllable(second)
    if first == second or (is_syllable(first) and is_syllable(second)):
        return True
    return max(
        dict(before.options).get(second, 0), dict(after.options).get(first, 0)
    ) > _WAVERING_PROBABILITY and " " not in (first, second)


def _slot(run: list[Frame]) -> Slot:
    absent, total, moment = 1.0, 0.0, 0.0
    weights: dict[str, float] = {}
    for x_px, gate, options in run:
        absent, total, moment = absent * (1 - gate), total + gate, moment + gate * x_px
        for token, probability in options:
            weights[token] = weights.get(token, 0) + gate * probability
    if len(weights) == 1:
        options = [(token, weights[token] * (1 - absent) / total), (NOTHING, absent)]
        return Slot(moment / total, options if options[0][1] >= absent else options[::-1])
    # Tokens that scores take for the same, such as ○ and ㅇ, are no cause for doubt.
    alike: dict[str, tuple[str, float]] = {}
    for token, weight in ranked(weights.items()):
        first, before = alike.get(key := _folded(token), (token, 0))
        alike[key] = first, before + weight * (1 - absent) / total
    return Slot(moment / total, ranked([*alike.values(), (NOTHING, absent)]))


@cache
def _folded(token: str) -> str:
    # The fold of a lone x is X, which is right only where it is the whole cell.
    return token if token.isascii() else fold(token)


# 2. Mending


def _with_unread_strokes(slots: list[Slot], line: LineImage) -> list[Slot]:
    """A narrow digit between two frames leaves both unsure, but its stroke shows it is there."""
    mended = list(slots)
    for at, slot in enumerate(slots):
        if slot.token and slot.probability > 1 - _MIN_STROKE_DOUBT:
            continue
        likeliest = dict(slot.options[:2])
        absent, token = likeliest.pop(NOTHING, 0), max(likeliest, default=NOTHING)
        if absent < _MIN_STROKE_DOUBT or not token.isdecimal():
            continue
        x = max(round(slot.x_px), 0)
        ink = line.pixels[:, max(x - _STROKE_REACH_PX, 0) : x + _STROKE_REACH_PX] > INKED_LEVEL
        others = (one.x_px for one in mended if one is not slot and one.token.strip())
        if ink.any(axis=1).mean() >= _MIN_STROKE_SHARE and all(
            abs(other - x) > _CLEAR_OF_STROKE_PX for other in others
        ):
            odds = dict(slot.options) | {NOTHING: absent / _STROKE_ODDS}
            total = sum(odds.values())
            mended[at] = Slot(slot.x_px, ranked((one, p / total) for one, p in odds.items()))
    return mended


def _without_echoes(slots: list[Slot]) -> list[Slot]:
    """A sign such as ㎎ or Ⅵ looks like its letters, and some of its frames may read those."""
    echoes = set()
    for at, slot in enumerate(slots):
        if letters := _letters_of_sign(slot.token):
            for step, own in ((-1, letters[:-1]), (1, letters[1:])):
                near = at + step
                while 0 <= near < len(slots) and abs(slots[near].x_px - slot.x_px) < _SAME_SIGN_PX:
                    if slots[near].token[-1:] in own:
                        echoes.add(near)
                    near += step
    return [slot for at, slot in enumerate(slots) if at not in echoes]


@cache
def _letters_of_sign(token: str) -> str:
    is_sign = is_unit_sign(token) or "Ⅱ" <= token <= "Ⅻ"
    return unicodedata.normalize("NFKC", token) if is_sign else ""


def _counted_dots(slots: list[Slot], line: LineImage) -> list[Slot]:
    """Count lone dots in the ink. With no baseline to go by, the network miscounts them."""
    dots = [slot for slot in slots if slot.token.strip()]
    read = {slot.token for slot in dots}
    if not read or not read <= set(".·‥…"):
        return slots
    is_inked = line.pixels.max(axis=0) > INKED_LEVEL
    n_dots = len(spans(is_inked))
    if n_dots not in _LEADERS:
        return slots
    text = "." * n_dots if read == {"."} else _LEADERS[n_dots]
    return [Slot(dots[0].x_px, [(char, dots[0].probability)]) for char in text]


# 3. Words


class LineWord(NamedTuple):
    """A recognised word. Its ends are in the ink that the line image was made from."""

    text: str
    superscripts: Ranges
    x0_px: float
    x1_px: float
    confidence: float
    """The probability of its least certain character."""


def line_words(slots: Sequence[Slot], line: LineImage) -> list[LineWord]:
    words: list[list[Slot]] = [[]]
    for slot in slots:
        if slot.token == " ":
            words.append([])
        elif slot.token:
            words[-1].append(slot)
    words = list(filter(None, words))
    (columns,) = (line.pixels.max(axis=0) > INKED_LEVEL).nonzero()
    if not words or not len(columns):
        return []
    # Two words part at the widest stretch of paper between them.
    inked, paper = columns.tolist(), [*(columns[1:] - columns[:-1]).tolist(), 0]
    starts, ends = [inked[0]], []
    for before, after in pairwise(words):
        first = min(bisect_left(inked, before[-1].x_px - _PLACING_ERROR_PX), len(inked) - 1)
        between = paper[first : max(bisect_left(inked, after[0].x_px), first + 1)]
        at = first + between.index(max(between))
        ends.append(max(inked[at], starts[-1]))
        starts.append(inked[min(at + 1, len(inked) - 1)])
    ends.append(inked[-1])
    return [
        LineWord(
            *spelt([slot.token for slot in word]),
            line.source_x.item(start) - 0.5,
            line.source_x.item(end) + 0.5,
            min([slot.probability for slot in word]),
        )
        for word, start, end in zip(words, starts, ends, strict=True)
    ]
