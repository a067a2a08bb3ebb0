"""Read the cells of tables whose grids are known, and say how far each text can be trusted.

1. Recognise each cell's lines. A cell that reads badly is cut in other ways, such as turned.
2. Settle the doubtful characters, with `cell_formats.py`.
3. Put the words together, and gather the evidence about each text.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from math import log, prod
from typing import NamedTuple

from hwpgt.parsers.neural.alphabet import Ranges
from hwpgt.parsers.neural.cell_formats import Settled, settle_cells
from hwpgt.parsers.neural.decoding import NOTHING, LineWord, Slot, line_words
from hwpgt.parsers.neural.preprocess import Preprocessed
from hwpgt.parsers.neural.recogniser import Recogniser
from hwpgt.parsers.neural.text_lines import INKED_LEVEL, LineImage, TextLine, cut_lines, other_cuts
from hwpgt.table import Box, ReadWord, Table

# A cell is cut again if its characters' mean probability is below the first. Another cut must
# reach the second, and leave at most this share of the doubt.
_POOR_PROBABILITY = 0.93
_GOOD_PROBABILITY = 0.85
_MAX_DOUBT_SHARE = 0.5
# Ink this far from every character, in a line's image, was not read.
_UNREAD_PX = 15
_SMALLEST_DOUBT = 1e-5
# Scores and users hardly mind a space more or less.
_BLANKS = (NOTHING, " ")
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


@dataclass(frozen=True)
class _Reading:
    """What was recognised in some ink, wherever that lies."""

    image: LineImage
    slots: list[Slot]

    @cached_property
    def words(self) -> list[LineWord]:
        return line_words(self.slots, self.image)


class ReadLine(NamedTuple):
    line: TextLine
    reading: _Reading

    def words(self) -> list[tuple[LineWord, Box]]:
        """Return the words, each with its box in the preprocessed image."""
        return [(word, self.line.part(word.x0_px, word.x1_px)) for word in self.reading.words]


class TextReader:
    """Reads a batch of tables. It recognises no ink twice, so it is not to be kept for long."""

    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser = recogniser
        self._known: dict[Hashable, _Reading] = {}

    def read_lines(self, groups: Sequence[Sequence[TextLine]]) -> list[list[ReadLine]]:
        """Recognise all the groups of lines at once."""
        lines = [line for group in groups for line in group]
        keys = [
            (line.ink.tobytes(), len(line.ink), max(len(line.ink), line.min_height_px))
            for line in lines
        ]
        new = {key: one for key, one in zip(keys, lines, strict=True) if key not in self._known}
        images = [line.image for line in new.values()]
        read = map(_Reading, images, self._recogniser.slots(images))
        self._known.update(zip(new, read, strict=True))
        readings = map(self._known.__getitem__, keys)
        return [[ReadLine(line, next(readings)) for line in group] for group in groups]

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
    each = [[one.probability for one in own.slots if one.token.strip()] or [0] for _, own in lines]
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
    slots = [
        [slot for _, own in cut.lines for slot in (_LINE_BREAK, *own.slots)][1:] for cut in cuts
    ]
    texts = []
    for index, (cut, settled) in enumerate(zip(cuts, settle_cells(grid.cells, slots), strict=True)):
        final, lines = iter(settled.slots), []
        for line, reading in cut.lines:
            own = list(islice(final, len(reading.slots) + 1))[: len(reading.slots)]
            is_same = own == reading.slots
            lines.append(ReadLine(line, reading if is_same else _Reading(reading.image, own)))
        texts.append(_cell_text(index, lines, _evidence(image, _Cut(lines, cut.is_recut), settled)))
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
    is_changed = False
    for slot in [slot for _, own in cut.lines for slot in own.slots]:
        is_written, blank = slot.token not in _BLANKS, 0.0
        for token, p in slot.options:
            is_changed |= p > slot.probability
            if token in _BLANKS:
                blank += p
            elif is_written and token != slot.token:
                rivals.append(p)
        sure.append(slot.probability if is_written else blank)
        gates.append(blank if is_written else 1 - blank)
        if is_written:
            written.append(slot)
    tokens = [slot.token for slot in written]
    n_chars, text_px = max(len(written), 1), image.primitives.text_px
    tallest_px = max((line.thickness_px for line, _ in cut.lines), default=text_px)
    return TextEvidence(
        doubt=_scaled(1 - prod(sure)),
        character_doubt=_scaled(1 - min([slot.probability for slot in written], default=1)),
        rival_doubt=_scaled(max(rivals)),
        gate_doubt=_scaled(max(gates)),
        column_doubt=_scaled(1 - settled.probability),
        length=log(n_chars) / 4,
        n_lines=log(max(len(cut.lines), 1)) / 2,
        digit_share=sum(map(str.isdecimal, tokens)) / n_chars,
        symbol_share=(len(tokens) - sum(map(str.isalnum, tokens))) / n_chars,
        is_empty=not written,
        is_changed=is_changed,
        is_malformed=settled.is_malformed,
        off_format=1 - settled.format_share,
        is_slip=settled.is_slip,
        is_recut=cut.is_recut,
        unread_ink=max((_unread_share(own) for _, own in cut.lines), default=0),
        line_misfit=log(max(tallest_px / text_px, 1)),
        smallness=log(max(20 * image.upright.scale / text_px, 1)),
    )


def _scaled(doubt: float) -> float:
    return 1 - log(max(doubt, _SMALLEST_DOUBT)) / log(_SMALLEST_DOUBT)


def _unread_share(reading: _Reading) -> float:
    inked = (reading.image.pixels.max(axis=0) > INKED_LEVEL).tobytes()
    xs = [round(slot.x_px) for slot in reading.slots if slot.token not in _BLANKS]
    starts, ends = [0, *(x + _UNREAD_PX for x in xs)], [*(x - _UNREAD_PX for x in xs), len(inked)]
    n_unread = sum(inked.count(1, a, b) for a, b in zip(starts, ends, strict=True) if a < b)
    return n_unread / max(inked.count(1), 1)
