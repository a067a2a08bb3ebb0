"""Read the cells of tables whose grids are known, and say how far each text can be trusted.

1. Recognise each cell's lines. A cell that reads badly is cut in other ways, such as turned.
2. Settle the doubtful characters, with `cell_formats.py`.
3. Put the words together, and gather the evidence about each text.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from math import log, prod
from typing import NamedTuple

import numpy as np

from hwpgt.parsers.neural.alphabet import Ranges
from hwpgt.parsers.neural.cell_formats import Settled, settle_cells
from hwpgt.parsers.neural.decoding import NOTHING, LineWord, Slot, line_words
from hwpgt.parsers.neural.preprocess import Preprocessed
from hwpgt.parsers.neural.recogniser import Recogniser
from hwpgt.parsers.neural.text_lines import INKED_LEVEL, TextLine, cut_lines, other_cuts
from hwpgt.table import Box, ReadWord, Table

# A cell is cut again if its characters' mean probability is below the first. Another cut must
# reach the second, and leave at most this share of the doubt.
_POOR_PROBABILITY = 0.93
_GOOD_PROBABILITY = 0.85
_MAX_DOUBT_SHARE = 0.5
# Ink this far from every character, in a line's image, was not read.
_UNREAD_PX = 15
_SMALLEST_DOUBT = 1e-5
_LINE_BREAK = Slot(0, [("\n", 1.0)])


class TextEvidence(NamedTuple):
    """What speaks against a cell's text. Each is scaled to suit a logistic regression.

    A doubt is 1 less a probability. It is given as a logarithm, from 0 for none to 1 for certain.
    """

    doubt: float
    """The doubt that every character is right, and that none is missing."""
    character_doubt: float
    """The doubt about its least certain character."""
    rival_doubt: float
    """The probability of the likeliest other character in any one place, as a doubt."""
    gate_doubt: float
    """The doubt about whether some character is there at all."""
    column_doubt: float
    """The doubt that is left among its likeliest readings once its column has had its say."""
    length: float
    n_lines: float
    """These two are logarithms."""
    digit_share: float
    symbol_share: float
    is_empty: float
    is_changed: float
    """Whether its column overruled the recogniser's first choice."""
    is_malformed: float
    off_format: float
    """The share of its column's numbers that are written another way."""
    is_slip: float
    is_recut: float
    unread_ink: float
    """The largest share of a line's ink that is far from every character."""
    line_misfit: float
    """How far its tallest line exceeds the table's text height, as a logarithm."""
    smallness: float
    """How far the table's text fell short of 20 pixels in the given image, as a logarithm."""


@dataclass(frozen=True, slots=True)
class CellText:
    text: str
    superscripts: Ranges
    words: list[ReadWord]
    """Their boxes are in the preprocessed image."""
    evidence: TextEvidence

    @property
    def doubts(self) -> tuple[str, ...]:
        """The reasons to check it however sure the reading is."""
        return ("format",) if self.evidence.is_slip else ()


class ReadLine(NamedTuple):
    line: TextLine
    slots: list[Slot]

    def words(self) -> list[tuple[LineWord, Box]]:
        """Return the words, each with its box in the preprocessed image."""
        words = line_words(self.slots, self.line.image)
        return [(word, self.line.part(word.x0_px, word.x1_px)) for word in words]


class TextReader:
    """Reads a batch of tables. It recognises no image twice, so it is not to be kept for long."""

    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser = recogniser
        self._known: dict[bytes, list[Slot]] = {}

    def read_lines(self, groups: Sequence[Sequence[TextLine]]) -> list[list[ReadLine]]:
        """Recognise all the groups of lines at once."""
        images = [line.image for group in groups for line in group]
        keys = [image.pixels.tobytes() for image in images]
        new = {key: one for key, one in zip(keys, images, strict=True) if key not in self._known}
        self._known.update(zip(new, self._recogniser.slots(list(new.values())), strict=True))
        slots = map(self._known.__getitem__, keys)
        return [[ReadLine(line, next(slots)) for line in group] for group in groups]

    def read_cells(self, tables: Sequence[tuple[Preprocessed, Table]]) -> list[list[CellText]]:
        """Return the text of each cell of each grid, whose boxes are in its preprocessed image."""
        cells = [(image, cell.box) for image, grid in tables for cell in grid.cells]
        first = self.read_lines([cut_lines(image, box) if box else [] for image, box in cells])
        cuts = [
            other_cuts(image, box) if box and lines and _sureness(lines) < _POOR_PROBABILITY else []
            for (image, box), lines in zip(cells, first, strict=True)
        ]
        again = iter(self.read_lines([cut for own in cuts for cut in own]))
        chosen = (
            _best_cut(lines, islice(again, len(own)))
            for lines, own in zip(first, cuts, strict=True)
        )
        return [
            _table_texts(image, grid, list(islice(chosen, len(grid.cells))))
            for image, grid in tables
        ]


# 1. Cuts


class _Cut(NamedTuple):
    lines: list[ReadLine]
    is_recut: bool


def _sureness(lines: list[ReadLine]) -> float:
    """Return the characters' mean probability. A line in which none was read counts as 0."""
    each = [[slot.probability for slot in slots if slot.token.strip()] or [0] for _, slots in lines]
    return sum(map(sum, each)) / sum(map(len, each))


def _best_cut(first: list[ReadLine], others: Iterable[list[ReadLine]]) -> _Cut:
    best = max(others, key=_sureness, default=None)
    if best and _sureness(best) > max(
        _GOOD_PROBABILITY, 1 - _MAX_DOUBT_SHARE * (1 - _sureness(first))
    ):
        return _Cut(best, True)
    return _Cut(first, False)


# 2 and 3. Texts and evidence


def _table_texts(image: Preprocessed, grid: Table, cuts: list[_Cut]) -> list[CellText]:
    slots = [[slot for _, own in cut.lines for slot in (_LINE_BREAK, *own)][1:] for cut in cuts]
    texts = []
    for index, (cut, settled) in enumerate(zip(cuts, settle_cells(grid.cells, slots), strict=True)):
        final = iter(settled.slots)
        lines = [
            ReadLine(line, list(islice(final, len(own) + 1))[: len(own)]) for line, own in cut.lines
        ]
        texts.append(_cell_text(index, lines, _evidence(image, cut._replace(lines=lines), settled)))
    return texts


def _cell_text(index: int, lines: list[ReadLine], evidence: TextEvidence) -> CellText:
    text, words = "", []
    superscripts: list[tuple[int, int]] = []
    for line in lines:
        for at, (word, box) in enumerate(line.words()):
            if text:
                text += " " if at else "\n"
            superscripts += [
                (len(text) + start, len(text) + end) for start, end in word.superscripts
            ]
            text += word.text
            words.append(ReadWord(word.text, box, round(word.confidence, 3), 0, index))
    return CellText(text, tuple(superscripts), words, evidence)


def _evidence(image: Preprocessed, cut: _Cut, settled: Settled) -> TextEvidence:
    sure, rivals, gates, written = [], [0.0], [0.0], []
    for slot in (slot for _, own in cut.lines for slot in own):
        # Scores and users hardly mind a space more or less.
        blank = sum(p for token, p in slot.options if token in (NOTHING, " "))
        is_written = bool(slot.token.strip())
        sure.append(slot.probability if is_written else blank)
        gates.append(blank if is_written else 1 - blank)
        if is_written:
            written.append(slot)
            rivals += [p for token, p in slot.options[1:] if token.strip()]
    n_chars, text_px = max(len(written), 1), image.primitives.text_px
    tallest_px = max((line.thickness_px for line, _ in cut.lines), default=text_px)
    return TextEvidence(
        doubt=_scaled(1 - prod(sure)),
        character_doubt=_scaled(max((1 - slot.probability for slot in written), default=0)),
        rival_doubt=_scaled(max(rivals)),
        gate_doubt=_scaled(max(gates)),
        column_doubt=_scaled(1 - settled.probability),
        length=log(n_chars) / 4,
        n_lines=log(max(len(cut.lines), 1)) / 2,
        digit_share=sum(slot.token.isdecimal() for slot in written) / n_chars,
        symbol_share=sum(not slot.token.isalnum() for slot in written) / n_chars,
        is_empty=not written,
        is_changed=any(
            slot.probability < max(p for _, p in slot.options) for slot in settled.slots
        ),
        is_malformed=settled.is_malformed,
        off_format=1 - settled.format_share,
        is_slip=settled.is_slip,
        is_recut=cut.is_recut,
        unread_ink=max(map(_unread_share, cut.lines), default=0),
        line_misfit=log(max(tallest_px / text_px, 1)),
        smallness=log(max(20 * image.upright.scale / text_px, 1)),
    )


def _scaled(doubt: float) -> float:
    return 1 - log(max(doubt, _SMALLEST_DOUBT)) / log(_SMALLEST_DOUBT)


def _unread_share(read: ReadLine) -> float:
    is_inked = read.line.image.pixels.max(axis=0) > INKED_LEVEL
    n_inked = max(int(np.count_nonzero(is_inked)), 1)
    for slot in read.slots:
        if slot.token.strip():
            is_inked[max(round(slot.x_px) - _UNREAD_PX, 0) : round(slot.x_px) + _UNREAD_PX] = False
    return float(np.count_nonzero(is_inked) / n_inked)
