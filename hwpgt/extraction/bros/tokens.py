"""Words as the network's tokens.

A token is a bag of ids, whose embeddings are summed. The shipped model hashes each word into one
token. A model that began as a BERT keeps that BERT's word pieces.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Protocol
from zlib import crc32

import numpy as np

from hwpgt.extraction.bros.config import Config
from hwpgt.extraction.bros.weights_file import require_tokenizers
from hwpgt.extraction.words import Indices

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
        """Give the bags (token, id), the word of each token, and the first token of each word."""

    def count(self, texts: Sequence[str]) -> Indices:
        """Count each word's tokens."""

    @property
    def n_added(self) -> int:
        """The number of tokens that `encode` adds to those of the words."""


def tokenizer_for(config: Config) -> Tokenizer:
    if config.word_pieces:
        return WordPieces(config.word_pieces)
    return HashedWords(config.vocabulary_size)


class HashedWords:
    """Makes one token of a word, from its shape, its spelling, and some of its characters.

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
    """Makes a BERT's own tokens, between [CLS] and [SEP]."""

    n_added = 2

    def __init__(self, tokenizer_json: str) -> None:
        require_tokenizers()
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
