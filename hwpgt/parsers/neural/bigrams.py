"""Settle doubtful syllables by how often they stand beside their neighbours in real text.

The counts are of pairs of characters, hashed into one table, so they hold no document's text.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hwpgt.korean.folding import fold
from hwpgt.parsers.neural.alphabet import is_syllable
from hwpgt.parsers.neural.decoding import Options, Slot, ranked

# A character that the pixels make this likely is never changed.
SURE_PROBABILITY = 0.99
# These powers weigh how well a character suits its neighbours, and how common it is.
_PAIR_POWER = 0.85
_FREQUENCY_POWER = 0.25
_SMOOTHING_COUNT = 0.7
_EDGE = "\n"
_ANY = "\0"
_DIGIT = re.compile(r"\d")
_HASH_FACTOR = 0x9E3779B97F4A7C15


def count_bigrams(texts: Iterable[str], n_buckets: int) -> NDArray[np.float32]:
    """Return the logarithms of the counts. Repeated words count once, as boilerplate would win."""
    phrases: set[str] = set()
    for text in texts:
        words = [
            _EDGE,
            *filter(None, (_DIGIT.sub("0", fold(word)) for word in text.split())),
            _EDGE,
        ]
        phrases.update(before[-1] + word for before, word in pairwise(words))
    pairs = Counter(pair for phrase in phrases for pair in pairwise(phrase))
    counts = np.zeros(n_buckets, np.float32)
    for (first, second), count in pairs.items():
        for one, other in ((first, second), (first, _ANY), (_ANY, second), (_ANY, _ANY)):
            counts[_bucket(one, other, n_buckets)] += count
    return np.log1p(counts)


def _bucket(first: str, second: str, n_buckets: int) -> int:
    return ((ord(first) << 21 | ord(second)) + 1) * _HASH_FACTOR % 2**64 * n_buckets >> 64


class Bigrams:
    def __init__(self, log_counts: NDArray[np.float32]) -> None:
        self._counts = np.expm1(log_counts)

    def settled(self, slots: list[Slot]) -> list[Slot]:
        """Return the slots with the doubtful ones' probabilities weighed by their neighbours."""
        if not len(self._counts) or not self._count(_ANY, _ANY):
            return slots
        slots = list(slots)
        written = [at for at, slot in enumerate(slots) if slot.token.strip()]
        edge = [(_EDGE, 1.0)]
        for place, at in enumerate(written):
            if slots[at].probability < SURE_PROBABILITY and is_syllable(slots[at].token):
                before = slots[written[place - 1]].options if place else edge
                after = slots[written[place + 1]].options if place + 1 < len(written) else edge
                slots[at] = Slot(slots[at].x_px, self._weighed(slots[at].options, before, after))
        return slots

    def _weighed(self, options: Options, before: Options, after: Options) -> Options:
        """Only syllables trade probability. Digits and signs follow no wording."""
        rivals = [(token, p) for token, p in options if is_syllable(token)]
        weights: Sequence[float] = [
            p
            * (self._count(_ANY, _key(token)) + _SMOOTHING_COUNT) ** _FREQUENCY_POWER
            * sum(q * self._affinity(other, token) for other, q in before if other)
            * sum(q * self._affinity(token, other) for other, q in after if other)
            for token, p in rivals
        ]
        scale = sum(p for _, p in rivals) / sum(weights)
        weighed = {
            token: weight * scale for (token, _), weight in zip(rivals, weights, strict=True)
        }
        return ranked((token, weighed.get(token, p)) for token, p in options)

    def _affinity(self, before: str, after: str) -> float:
        first, second = _key(before), _key(after)
        by_chance = self._count(first, _ANY) * self._count(_ANY, second) / self._count(_ANY, _ANY)
        ratio = (self._count(first, second) + _SMOOTHING_COUNT) / (by_chance + _SMOOTHING_COUNT)
        return float(ratio**_PAIR_POWER)

    def _count(self, first: str, second: str) -> float:
        return float(self._counts[_bucket(first, second, len(self._counts))])


@cache
def _key(token: str) -> str:
    """All digits count as one."""
    return _DIGIT.sub("0", fold(token) or _EDGE)[-1]
