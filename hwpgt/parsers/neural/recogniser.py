"""Recognise the words in the image of a line.

1. Lines of about one width are padded into a batch, for the network of `recognition_net.py`.
2. Of each frame that may hold a character, the likeliest classes are kept.
3. `decoding.py` turns those frames into words.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.alphabet import Alphabet
from hwpgt.parsers.neural.bigrams import Bigrams
from hwpgt.parsers.neural.decoding import FRAME_PX, Frame, LineWord, Slot, decode_frames, line_words
from hwpgt.parsers.neural.masks import Gray
from hwpgt.parsers.neural.text_lines import LINE_HEIGHT_PX, MAX_GAP_PX, LineImage

# Batches. A line gets a margin, and is padded to a whole number of buckets.
_MARGIN_PX = 8
_BUCKET_PX = 16
CPU_BATCH_WIDTH_PX = 3_000

# A frame whose first choice is less likely than this keeps so many options.
_PLAIN_PROBABILITY = 0.998
N_OPTIONS = 5
_MIN_RIVAL_PROBABILITY = 0.0005

_Floats = NDArray[np.float32]
_Indices = NDArray[np.intp]


# 1. Batches


def padded_width_px(line: Gray) -> int:
    """A line's padding depends on its own width alone, so its batch cannot change its text."""
    width_px = line.shape[1] + _MARGIN_PX + MAX_GAP_PX
    return int(-(-width_px // _BUCKET_PX) * _BUCKET_PX)


def padded(lines: Sequence[Gray], n_lines: int) -> Gray:
    """Return the network's input for lines of one padded width, and blank ones up to `n_lines`."""
    pixels = np.zeros((n_lines, 1, LINE_HEIGHT_PX, padded_width_px(lines[0])), np.uint8)
    for index, line in enumerate(lines):
        pixels[index, 0, :, _MARGIN_PX : _MARGIN_PX + line.shape[1]] = line
    return pixels


# 2. Frames


class Frames(NamedTuple):
    """The frames of one line that may hold a character. Each array has a row for each."""

    numbers: _Indices
    gates: _Floats
    probabilities: _Floats
    classes: _Indices
    """These two have N_OPTIONS columns, the likeliest first."""


class FrameScorer(Protocol):
    """The recogniser's network, wherever it runs. It takes the pixels of `LineImage`s."""

    def predict(self, lines: Sequence[Gray]) -> list[Frames]: ...


def top_options(probabilities: _Floats) -> tuple[_Floats, _Indices]:
    """Rank the classes of the doubtful frames only, since ranking costs as much as classifying."""
    top = np.zeros((len(probabilities), N_OPTIONS), np.float32)
    classes = np.zeros(top.shape, np.intp)
    frames, left = np.arange(len(top)), probabilities
    for rank in range(N_OPTIONS):
        rows, best = np.arange(len(frames)), left.argmax(axis=1)
        classes[frames, rank], top[frames, rank] = best, left[rows, best]
        is_open = top[frames, : rank + 1].sum(axis=1) < 1 - _MIN_RIVAL_PROBABILITY
        is_open &= top[frames, 0] <= _PLAIN_PROBABILITY
        frames, left = frames[is_open], left[is_open]
        if not len(frames):
            break
        left[rows[: len(frames)], best[is_open]] = 0
    return top, classes


def frames_by_line(
    gates: _Floats, is_ajar: NDArray[np.bool_], top: _Floats, classes: _Indices
) -> list[Frames]:
    """Part a batch among its lines. `top` and `classes` have a row for each frame that is ajar."""
    numbers, gates = np.nonzero(is_ajar)[1], gates[is_ajar]
    ends = pairwise([0, *is_ajar.sum(axis=1).cumsum().tolist()])
    return [Frames(numbers[a:b], gates[a:b], top[a:b], classes[a:b]) for a, b in ends]


# 3. Words


class Recogniser:
    def __init__(self, scorer: FrameScorer, alphabet: Alphabet, log_bigram_counts: _Floats) -> None:
        self._scorer = scorer
        # HWP draws U+2024 as a middle dot, and so that is what an image of it shows.
        self._tokens = [token.replace("\u2024", "·") for token in alphabet.tokens]
        self._bigrams = Bigrams(log_bigram_counts)

    def recognise(self, lines: Sequence[LineImage]) -> list[list[LineWord]]:
        return list(map(line_words, self.slots(lines), lines))

    def slots(self, lines: Sequence[LineImage]) -> list[list[Slot]]:
        """Return the characters of each line, with their alternatives."""
        frames = map(self._spelt, self._scorer.predict([line.pixels for line in lines]))
        return list(map(self._bigrams.settled, map(decode_frames, frames, lines)))

    def _spelt(self, frames: Frames) -> list[Frame]:
        tokens, spelt = self._tokens, []
        for at, gate, ps, indices in zip(*(one.tolist() for one in frames), strict=True):
            options = [(tokens[indices[0]], ps[0])]
            if ps[0] <= _PLAIN_PROBABILITY:
                rivals = zip(indices[1:], ps[1:], strict=True)
                options += [(tokens[index], p) for index, p in rivals if p > _MIN_RIVAL_PROBABILITY]
            spelt.append(Frame((at + 0.5) * FRAME_PX - _MARGIN_PX, gate, options))
        return spelt
