"""Tables as padded tensors."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Protocol
from zlib import crc32

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hwpgt.errors import HwpgtError
from hwpgt.extraction.bros.config import Config, WordOrder
from hwpgt.table import Word

# MERGED bros.tokens
# Words as tokens. A token is a bag of ids, whose embeddings are summed.


Indices = NDArray[np.int64]

PADDING_ID = 0
MAX_PIECES_PER_WORD = 12

_MASK_ID = 1
_BAG_SIZE = 8
# Shapes, characters and whole words each hash into their own share of the vocabulary.
_SHAPES_END_SHARE, _CHARACTERS_END_SHARE = 1 / 8, 5 / 8
_MAX_SHAPE_LENGTH = 8
_YEAR = re.compile(r"(?<![\d,.])(?:19|20)\d\d(?![\d,])")
_DIGIT = re.compile(r"\d")
_LOOK_ALIKES = str.maketrans("Δ∆−–—‐∼～〜‘’`′“”ㆍ․‧∙•・ㅇ◦", "△△----~~~''''\"\"······○○")
_SHAPE_RULES = (
    (re.compile(r"[a-z]+"), "a"),
    (re.compile(r"[A-Z]+"), "A"),
    (re.compile(r"[가-힣一-龥]{2,}"), "말"),
    (re.compile(r"(?!말)[가-힣一-龥]"), "글"),
    (re.compile(r"0{1,3}(?:,000)+"), "N"),
    (re.compile(r"0{5,}"), "M"),
)


class Tokenizer(Protocol):
    mask_id: int

    def encode(self, texts: Sequence[str]) -> tuple[Indices, Indices, Indices]:
        """The bags (token, id), the word of each token, and the first token of each word."""

    def count(self, texts: Sequence[str]) -> Indices:
        """Each word's number of tokens."""

    @property
    def n_added(self) -> int:
        """Tokens that `encode` adds to those of the words."""


def tokenizer_for(config: Config) -> Tokenizer:
    if config.word_pieces:
        return WordPieces(config.word_pieces)
    return HashedWords(config.vocabulary_size)


class HashedWords:
    """One token a word: its shape, its spelling, and some of its characters.

    Amounts differ only in shape, since which digits they have says nothing of the layout.
    """

    mask_id = _MASK_ID
    n_added = 0

    def __init__(self, vocabulary_size: int) -> None:
        self._size = vocabulary_size

    def encode(self, texts: Sequence[str]) -> tuple[Indices, Indices, Indices]:
        bags = np.array([_bag(text, self._size) for text in texts], np.int64)
        return bags, np.arange(len(texts)), np.arange(len(texts))

    def count(self, texts: Sequence[str]) -> Indices:
        return np.ones(len(texts), np.int64)


@lru_cache(maxsize=1 << 17)
def _bag(text: str, size: int) -> tuple[int, ...]:
    plain = unicodedata.normalize("NFC", text).translate(_LOOK_ALIKES).strip() or " "
    # Numbers that count rows or months are one or two digits long.
    spelling = plain if plain in ("1", "2", "3") else _DIGIT.sub("0", _YEAR.sub("㍻", plain))
    shape = spelling
    for pattern, mark in _SHAPE_RULES:
        shape = pattern.sub(mark, shape)
    shapes = range(_MASK_ID + 1, int(size * _SHAPES_END_SHARE))
    characters = range(shapes.stop, int(size * _CHARACTERS_END_SHARE))
    lower = spelling.lower()
    bag = [
        _hashed(shape[:_MAX_SHAPE_LENGTH], shapes),
        _hashed(lower, range(characters.stop, size)),
        _hashed("^" + lower[0], characters),
        _hashed(lower[-1] + "$", characters),
        *(_hashed(char, characters) for char in dict.fromkeys(lower)),
    ]
    return (*bag, *[PADDING_ID] * _BAG_SIZE)[:_BAG_SIZE]


def _hashed(text: str, ids: range) -> int:
    return ids[crc32(text.encode(errors="replace")) % len(ids)]


class WordPieces:
    """A BERT's own tokens, between [CLS] and [SEP]."""

    n_added = 2

    def __init__(self, tokenizer_json: str) -> None:
        import tokenizers

        self._pieces = tokenizers.Tokenizer.from_str(tokenizer_json)
        self._pieces.no_padding()
        self._pieces.enable_truncation(MAX_PIECES_PER_WORD)
        ids = self._pieces.get_vocab()
        self.mask_id, self._first, self._last, self._unknown = (
            int(ids[f"[{name}]"]) for name in ("MASK", "CLS", "SEP", "UNK")
        )

    def encode(self, texts: Sequence[str]) -> tuple[Indices, Indices, Indices]:
        words = list(map(self._ids, texts))
        counts = np.array([len(word) for word in words])
        ids = [self._first, *(id_ for word in words for id_ in word), self._last]
        owners = np.pad(np.repeat(np.arange(len(words)), counts), 1, mode="edge")
        return np.array(ids, np.int64)[:, None], owners, 1 + np.cumsum(counts) - counts

    def count(self, texts: Sequence[str]) -> Indices:
        return np.array([len(self._ids(text)) for text in texts], np.int64)

    def _ids(self, text: str) -> list[int]:
        return self._pieces.encode(text, add_special_tokens=False).ids or [self._unknown]


# MERGED bros.boxes
# Word boxes in ems of the table's own text, so that resolution and type size do not matter.


Boxes = NDArray[np.float32]
"""A row of x0, y0, x1, y1 for each box."""

# Boxes hug the ink, so dashes and digits are lower than the text that they stand in.
_EM_QUANTILE = 0.75
_MIN_SIZE_EM = np.array([0.2, 0.6], np.float32)
_LINE_TOLERANCE_EM = 0.4

_SKEW_SAMPLE = 400
_SKEW_REACH_EM = (2.0, 12.0)
_MAX_SKEW_STEP_EM = 0.5
_MIN_SKEW_PAIRS = 8
_MIN_SKEW = 0.002


def boxes_of(words: Sequence[Word]) -> Boxes:
    boxes = np.array([word.box for word in words], np.float32)
    if not np.isfinite(boxes).all():
        raise HwpgtError("A word's box has a coordinate that is not a finite number.")
    return np.sort(boxes.reshape(-1, 2, 2), axis=1).reshape(-1, 4)


def em_of(boxes: Boxes) -> float:
    heights = np.sort(boxes[:, 3] - boxes[:, 1])
    return float(heights[int(len(heights) * _EM_QUANTILE)]) or float(heights[-1]) or 1.0


def in_ems(boxes: Boxes) -> Boxes:
    """From the corner of the words' extent. Flat boxes grow, so that they overlap their line."""
    em = em_of(boxes)
    centres = (boxes[:, :2] + boxes[:, 2:]) / (2 * em)
    halves = np.maximum((boxes[:, 2:] - boxes[:, :2]) / em, _MIN_SIZE_EM) / 2
    centres -= (centres - halves).min(axis=0)
    return np.hstack([centres - halves, centres + halves]).astype(np.float32)


def levelled(boxes_em: Boxes) -> Boxes:
    """Turned so that the lines of a skewed scan run level."""
    centres = (boxes_em[:, :2] + boxes_em[:, 2:]) / 2
    sample = centres[np.lexsort(centres.T)[:_SKEW_SAMPLE]]
    dx, dy = (sample[None] - sample[:, None]).transpose(2, 0, 1)
    in_line = (dx > _SKEW_REACH_EM[0]) & (dx < _SKEW_REACH_EM[1]) & (abs(dy) < _MAX_SKEW_STEP_EM)
    if in_line.sum() < _MIN_SKEW_PAIRS:
        return boxes_em
    slope = float(np.median(dy[in_line] / dx[in_line]))
    if abs(slope) < _MIN_SKEW:
        return boxes_em
    # A long word's box is taller for being skewed.
    taller = abs(slope) * (boxes_em[:, 2] - boxes_em[:, 0]) / 2
    turned = skewed(boxes_em, -slope)
    turned[:, 1] += taller
    turned[:, 3] -= taller
    return in_ems(turned)


def skewed(boxes: Boxes, slope: float) -> Boxes:
    """Each box moved as by a small turn of the page."""
    x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2).T
    return np.asarray(boxes + slope * np.stack([-y, x, -y, x], axis=1), np.float32)


def line_numbers(boxes_em: Boxes) -> Indices:
    middles = (boxes_em[:, 1] + boxes_em[:, 3]) / 2
    order = np.argsort(middles)
    numbers, line, start = [], -1, -np.inf
    for middle in middles[order].tolist():
        if middle - start > _LINE_TOLERANCE_EM:
            line, start = line + 1, middle
        numbers.append(line)
    lines = np.empty(len(order), np.int64)
    lines[order] = numbers
    return lines


def arranged(texts: Sequence[str], boxes_em: Boxes, order: WordOrder) -> Indices:
    """The words' indices in `order`. Only "given" depends on the order that they came in."""
    if order == "given":
        return np.arange(len(texts))
    spellings = np.array([crc32(text.encode(errors="replace")) for text in texts])
    ties = (spellings, *boxes_em.T[::-1])
    if order == "xy":
        return np.lexsort(ties)
    by_lines = np.lexsort((*ties, line_numbers(boxes_em)))
    if order == "yx":
        return by_lines
    return np.random.default_rng(spellings.sum()).permutation(by_lines)


def group_boxes(boxes: Boxes, groups: Indices) -> Boxes:
    """The box around each group. `groups` numbers them from 0, with none left out."""
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    lows = np.minimum.reduceat(boxes[order, :2], starts)
    return np.hstack([lows, np.maximum.reduceat(boxes[order, 2:], starts)])


# MERGED bros.inputs
# Tables as padded tensors.


# The GPU's attention kernels want rows of a multiple of this.
_ALIGNMENT = 8


class WordInputs(NamedTuple):
    bags: Tensor
    """(table, token, id)."""
    token_words: Tensor
    """(table, token): the word of each, or -1 for padding."""
    first_tokens: Tensor
    """(table, word), or -1 for padding."""
    boxes_em: Tensor

    @classmethod
    def of(cls, tables: Sequence[tuple[Sequence[str], Boxes]], tokenizer: Tokenizer) -> WordInputs:
        bags, words, firsts = zip(*(tokenizer.encode(texts) for texts, _ in tables), strict=True)
        boxes = [boxes for _, boxes in tables]
        return cls(padded(bags), padded(words, -1), padded(firsts, -1), padded(boxes))

    def to(self, device: torch.device) -> WordInputs:
        return WordInputs(*(part.to(device, non_blocking=True) for part in self))


class EntityInputs(NamedTuple):
    word_entities: Tensor
    """(table, word): the entity of each, or -1 for padding."""
    first_words: Tensor
    """(table, entity), or -1 for padding."""
    boxes_em: Tensor

    @classmethod
    def of(cls, tables: Sequence[tuple[Indices, Indices, Boxes]]) -> EntityInputs:
        """Each table is its words' entities, its entities' first words, and its words' boxes."""
        entities, firsts, _ = zip(*tables, strict=True)
        boxes = [group_boxes(boxes, owners) for owners, _, boxes in tables]
        return cls(padded(entities, -1), padded(firsts, -1), padded(boxes))

    def to(self, device: torch.device) -> EntityInputs:
        return EntityInputs(*(part.to(device, non_blocking=True) for part in self))


def padded(arrays: Sequence[NDArray[Any]], fill: int = 0, n_ragged: int = 1) -> Tensor:
    """Arrays that differ in their first `n_ragged` dimensions, stacked."""
    longest = -(-max(map(len, arrays)) // _ALIGNMENT) * _ALIGNMENT
    shape = (len(arrays), *[longest] * n_ragged, *arrays[0].shape[n_ragged:])
    stack = np.full(shape, fill, arrays[0].dtype)
    for room, array in zip(stack, arrays, strict=True):
        room[(slice(len(array)),) * n_ragged] = array
    return torch.from_numpy(stack)
