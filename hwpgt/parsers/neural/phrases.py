"""Group word boxes into phrases, and say what each word and its phrase are like.

A phrase is a row of words on one line, with no rule or wide gap in it. Phrases are read before the
grid is known, so that the structure networks can tell an amount from a bullet, a unit or prose.
Those that seem to make one line of a cell are read together, as a run.

1. Group the words.
2. Share a phrase's text out among its word boxes.
3. Turn the texts into traits.

The traits are inputs of trained networks, so changing one needs new weights. That is why they
have their own patterns, and not those of `hwpgt.korean`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.preprocess import Boxes, Primitives
from hwpgt.parsers.neural.rules import AT, END, KIND, START, Kind
from hwpgt.table import Box

# Grouping. Two words are on one line if they share this much of the lower one's height.
_MAX_GAP_TH = 1.0
_MAX_SPACE_TH = 0.75
# A run has no wider gap than this, unless the table has upright rules to part its cells.
_MAX_UNRULED_GAP_TH = 2.0
ONE_LINE_HEIGHT_TH = 1.3
"""Anything taller may be two lines."""
_MIN_SHARED_HEIGHT = 0.5
_WORDS_AT_ONCE = 256
# A line is no column's edge if it cuts so many phrases, and parts at most this share as many.
_MIN_PARTED_PHRASES = 4
_MAX_PARTING_SHARE = 0.25

# Traits. Edges this close together line up.
_IN_LINE_TH = 0.15
_AMOUNT = r"[(\[]?[-+△▲▽▼±₩$]? ?[(\[]?\d[\d,.]*\D{0,3}"
_BULLET = r"[-·•▪▫■□○ㅇ◦●◎◇◆▶▷▸▴►❍※*☞✓→⇒⇨➔➡➢▣◈⊙★☆](?![\d.])|[oO](?![A-Za-z])"
_NUMBERING = r"[①-⑳➊-➒㉠-㉻ⓐ-ⓩ⑴-⒇]|\(?(\d{1,2}|[가나다라마바사아])(\)|\.(?!\d))"
_OPEN_END = r".*([,·및의을를에와과로는은한된고며여서(\[~/&-]|\([^)]*)$"
_WORD_PATTERNS = [
    re.compile(pattern).match
    for pattern in (
        r".",
        rf"{_AMOUNT}$",
        r".*\d[,.]\d",
        _BULLET,
        _NUMBERING,
        r".*([□☐☑■]|\[ ?\]|\[$|^\])",
        r"[(\[<]",
        r".*[)\]>]$",
        r".*:",
        r"[-.·‥…]+$",
        r"[가-힣]$",
    )
]
_PHRASE_PATTERNS = [
    re.compile(pattern).match
    for pattern in (
        rf"({_AMOUNT} ?){{1,2}}$",
        f"{_BULLET}|{_NUMBERING}",
        r".{0,2}단 ?위|[※*]|\(?(주|자료|출처) ?\d?[:)]",
        r"[(\[<].*[)\]>]$",
        r".*:",
        _OPEN_END,
        r"[합소총]? ?계$",
    )
]
_SCRIPTS = [re.compile(pattern).findall for pattern in (r"\d", r"[가-힣]", r"[A-Za-z]")]

N_TRAITS = len(_WORD_PATTERNS) + len(_SCRIPTS) + len(_PHRASE_PATTERNS) + 7
OPENS_PHRASE = N_TRAITS - 6
"""This trait is 1 for the first word of a phrase, so its sum counts phrases."""
IS_AMOUNT = 1

Phrase = list[int]
"""The indices of its word boxes, from left to right."""


# 1. Grouping


def find_phrases(primitives: Primitives) -> list[Phrase]:
    """Return the phrases. Each word is in exactly one."""
    return _chains(_next_words(primitives, _MAX_GAP_TH), primitives)


def find_runs(primitives: Primitives) -> list[Phrase]:
    """Join the phrases that most likely make one line of a cell, to be read as one."""
    is_ruled = (primitives.vertical[:, KIND] != Kind.SHADE).any()
    following = _next_words(primitives, np.inf if is_ruled else _MAX_UNRULED_GAP_TH)
    runs, near = _chains(following, primitives), _next_words(primitives, _MAX_GAP_TH)
    _, tops, _, bottoms = phrase_boxes(primitives, runs).T
    for index in np.flatnonzero(bottoms - tops > ONE_LINE_HEIGHT_TH * primitives.text_px):
        following[runs[index]] = near[runs[index]]
    return _chains(following, primitives)


def unbroken_boxes(primitives: Primitives, max_space_th: float = _MAX_SPACE_TH) -> Boxes:
    """Return the boxes of the runs of read words that no column's edge can pass through.

    A space between words is no such edge, but columns of numbers may be set that tightly.
    """
    following = _next_words(primitives, max_space_th)
    has_digit = np.array([bool(_SCRIPTS[0](text)) for text in primitives.texts])
    following = np.where(has_digit & has_digit[following], np.arange(len(following)), following)
    return phrase_boxes(primitives, _chains(following, primitives))


def parts_only_words(xs: NDArray[np.float32], primitives: Primitives) -> NDArray[np.bool_]:
    """Tell which unruled lines run down the spaces in phrases, and nowhere between two phrases.

    The spaces line up in a column of like wordings, such as `장기요양 1등급` and `장기요양 2등급`.
    """
    x0, y0, x1, y1 = unbroken_boxes(primitives, _MAX_GAP_TH).T
    rules, reach_px = primitives.vertical, _MAX_SPACE_TH * primitives.text_px
    only_words = ((x0 < xs[:, None]) & (x1 > xs[:, None])).sum(axis=1) >= _MIN_PARTED_PHRASES
    only_words &= (np.abs(xs[:, None] - rules[:, AT]) > reach_px).all(axis=1)
    middles = (y0 + y1) / 2
    for index in np.flatnonzero(only_words):
        at = xs[index]
        crosses = (rules[:, START] < middles[:, None]) & (rules[:, END] > middles[:, None])
        is_beyond_rule = (crosses & ((rules[:, AT] - at) * (rules[:, AT] - x0[:, None]) < 0)).any(1)
        left, right = (x1 <= at) & ~is_beyond_rule, (x0 >= at) & ~is_beyond_rule
        are_level = (middles[left, None] > y0[right]) & (middles[left, None] < y1[right])
        n_cut = np.count_nonzero((x0 < at) & (x1 > at))
        only_words[index] = are_level.any(axis=1).sum() <= _MAX_PARTING_SHARE * n_cut
    return np.asarray(only_words)


def _chains(last: NDArray[np.intp], primitives: Primitives) -> list[Phrase]:
    while not np.array_equal(further := last[last], last):
        last = further
    phrases: dict[int, Phrase] = {}
    ends = last.tolist()
    for word in np.argsort(primitives.words[:, 0], kind="stable").tolist():
        phrases.setdefault(ends[word], []).append(word)
    return list(phrases.values())


def _next_words(primitives: Primitives, max_gap_th: float) -> NDArray[np.intp]:
    """Return the word that follows each one in its phrase, or itself if it is the last."""
    x0, y0, x1, y1 = primitives.words.T
    rules = primitives.vertical[primitives.vertical[:, KIND] != Kind.SHADE]
    following, order = np.arange(len(x0)), np.argsort(y0)
    for start in range(0, len(order), _WORDS_AT_ONCE):
        own = order[start : start + _WORDS_AT_ONCE]
        near = np.flatnonzero((y1 >= y0[own].min()) & (y0 <= y1[own].max()))
        shared = np.minimum(y1[own, None], y1[near]) - np.maximum(y0[own, None], y0[near])
        lower = np.minimum((y1 - y0)[own, None], (y1 - y0)[near])
        is_after = (shared > _MIN_SHARED_HEIGHT * lower) & (x0[near] > x0[own, None])
        gaps = np.where(is_after, x0[near] - x1[own, None], np.inf)
        after = near[gaps.argmin(axis=1)]
        middles = (y0 + y1)[own, None] / 2
        is_parted = (
            (rules[:, AT] >= x1[own, None] - 1)
            & (rules[:, AT] <= x0[after, None] + 1)
            & (rules[:, START] < middles)
            & (rules[:, END] > middles)
        ).any(axis=1)
        is_joined = (gaps.min(axis=1) < max_gap_th * primitives.text_px) & ~is_parted
        following[own[is_joined]] = after[is_joined]
    return following


def phrase_boxes(primitives: Primitives, phrases: Sequence[Phrase]) -> Boxes:
    """Return the box around each phrase."""
    if not phrases:
        return primitives.words
    words = primitives.words[[word for phrase in phrases for word in phrase]]
    starts = [0, *accumulate(map(len, phrases[:-1]))]
    corners = np.minimum.reduceat(words[:, :2], starts), np.maximum.reduceat(words[:, 2:], starts)
    return np.hstack(corners)


def count_level(boxes: Boxes) -> NDArray[np.intp]:
    """Return how many of the boxes are on each one's line, itself included."""
    _, tops, _, bottoms = boxes.T
    middles = (tops + bottoms)[:, None] / 2
    return np.asarray(((middles > tops) & (middles < bottoms)).sum(axis=1))


# 2. Texts


def word_texts(
    primitives: Primitives, phrases: Sequence[Phrase], read: Iterable[Iterable[tuple[str, Box]]]
) -> tuple[str, ...]:
    """Return the text of each word box, given the words that were read in each phrase.

    A box of joined ink may hold two words or half of one, so each letter goes to the nearest box.
    """
    texts = [""] * len(primitives.words)
    lefts, rights = primitives.words[:, 0].tolist(), primitives.words[:, 2].tolist()
    for phrase, words in zip(phrases, read, strict=True):
        for text, box in words:
            inside = [at for at in phrase if lefts[at] < box.x1 and rights[at] > box.x0]
            if len(inside) == 1:
                texts[inside[0]] += f" {text}"
                continue
            ends = list(accumulate(1 if letter.isascii() else 2 for letter in text))
            for letter, end in zip(text, ends, strict=True):
                x = box.x0 + box.width * (end - 0.75) / ends[-1]
                texts[min((max(lefts[at] - x, x - rights[at]), at) for at in phrase)[1]] += letter
    return tuple(text.strip() for text in texts)


# 3. Traits


def word_traits(primitives: Primitives) -> NDArray[np.float32]:
    """Return words × N_TRAITS, for primitives that have their texts."""
    phrases = find_phrases(primitives)
    rows: list[tuple[float, ...]] = [()] * len(primitives.words)
    of_word = np.empty(len(rows), np.intp)
    for number, phrase in enumerate(phrases):
        texts = [primitives.texts[word] for word in phrase]
        shared = _phrase_traits(" ".join(texts))
        for word, text in zip(phrase, texts, strict=True):
            rows[word] = (*_word_traits(text), *shared, word == phrase[0], word == phrase[-1])
            of_word[word] = number
    x0, y0, x1, y1 = phrase_boxes(primitives, phrases).T
    reach_px = _IN_LINE_TH * primitives.text_px
    in_line = [_n_near(edges, reach_px) for edges in (x0, x1, (x0 + x1) / 2, (y0 + y1) / 2)]
    own = np.array(rows, np.float32).reshape(-1, N_TRAITS - len(in_line))
    return np.hstack([own, np.log(np.stack(in_line, 1))[of_word] / 2], dtype=np.float32)


@lru_cache(maxsize=1 << 16)
def _word_traits(text: str) -> tuple[float, ...]:
    shares = (len(find(text)) / max(len(text), 1) for find in _SCRIPTS)
    return (*(bool(match(text)) for match in _WORD_PATTERNS), *shares)


@lru_cache(maxsize=1 << 16)
def _phrase_traits(text: str) -> tuple[float, ...]:
    return (*(bool(match(text)) for match in _PHRASE_PATTERNS), min(len(text) / 20, 2))


def _n_near(positions: NDArray[np.float32], reach_px: float) -> NDArray[np.intp]:
    """Count the positions within reach of each, itself included."""
    ordered = np.sort(positions)
    ends = np.searchsorted(ordered, positions + reach_px, "right")
    return ends - np.searchsorted(ordered, positions - reach_px)
