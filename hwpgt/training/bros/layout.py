"""A labelled table as parts that augmentation can change and then lay out anew.

A `TextPool` holds the training tables' texts by their role. A `Block` is a cell's words with their
boxes, which a `TextStyle` can set from new text. A `LabelledGrid` puts a block in each cell; its
rows and columns can be cut or repeated, and `laid_out` turns it into an example.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwpgt.entities import NAMING_KINDS, Extraction
from hwpgt.extraction.words import Boxes, Indices, boxes_of, em_of
from hwpgt.korean.wording import is_short
from hwpgt.parsers.neural.grid import grid_lines
from hwpgt.table import Table, Word
from hwpgt.training.bros.examples import (
    GRID_BITS,
    NAMING_BITS,
    UNKNOWN,
    Example,
    Relations,
    bits,
    relations_of,
)

# The pool of texts.
_MAX_PER_DOCUMENT = 40
_MAX_LETTERS = 160
# A word is rare if so few documents use it, and so small a share of them.
_RARE_USERS, _RARE_SHARE = 2, 0.25
_RATE = re.compile(r"[(\[<][-+△▲]?[\d.,]+%?p?[)\]>]")
_LETTERS = re.compile(r"[가-힣]{2,}|[A-Za-z]{2,}")
_AMOUNT = re.compile(r"[-+△▲]?\d{1,3}(,\d{3})*(\.\d+)?%?")

# Advances, and the tops and bottoms of the ink, in heights of a Hangul syllable.
_NARROW, _NARROW_EM = frozenset(".,:;'’‘\"()[]!|/·iIl*"), 0.36
_LATIN_EM, _WIDE_EM = 0.6, 1.06
_BEARING_EM = 0.1
_FLAT = {**dict.fromkeys("-~·–—…‥=", (0.45, 0.57)), **dict.fromkeys(".,_", (0.78, 0.98))}
_TALL = frozenset("()[]/|@")
_LATIN_INK, _FULL_INK = (0.08, 0.88), (0.0, 1.0)
# Multiples of the type size. 160% is HWP's default, and 130% the usual choice in tables.
_LINE_SPACINGS = (1.0, 1.1, 1.15, 1.2, 1.2, 1.3, 1.3, 1.3, 1.3, 1.4, 1.5, 1.6, 1.6, 1.6, 1.8, 2.1)
_MARKER = re.compile(r"\W|[ㅇ①-⑳]|\w[.)]")

# Text with less than this between its two margins is centred, or fills its cell.
_CENTRED_EM = 0.7

Lengths = NDArray[np.float32]
_Line = list[tuple[str, float, float]]
"""A line is its words, each with its start and end."""


# Texts by their role.


def roles_of(truth: Extraction) -> list[str]:
    """Give each entity's role. Its part is the kind of link that ends at it, or else its class."""
    named = {target: kind for _, target, kind in truth.links if kind in NAMING_KINDS}
    return [
        role_of(named.get(index, entity.label), entity.text) if entity.label else ""
        for index, entity in enumerate(truth.entities)
    ]


def role_of(part: str, text: str) -> str:
    """Name a role by the part that a text plays and its form, such as "value amount"."""
    letters = "".join(text.split())
    if len(letters) > 2 and _AMOUNT.fullmatch(letters) and "\n" not in text:
        form = "amount"
    elif _RATE.fullmatch(letters):
        form = "rate"
    elif sum(map(str.isalpha, letters)) <= sum(map(str.isdigit, letters)):
        form = "digit" if len(letters) < 3 else "stack" if "\n" in text else "figures"
    else:
        form = "label" if len(letters) < 9 else "phrase" if is_short(letters) else "prose"
    return f"{part} {form}"


class TextPool:
    def __init__(self, texts: Iterable[tuple[str, str, str]]) -> None:
        """Each text comes with its document and its role. No document may crowd out the rest."""
        own: dict[tuple[str, str], set[str]] = defaultdict(set)
        users: dict[str, set[str]] = defaultdict(set)
        for document, role, text in texts:
            for word in _LETTERS.findall(text):
                users[word].add(document)
            if role and text.strip() and len(text) <= _MAX_LETTERS:
                own[role, document].add(text)
        self._texts: dict[str, list[str]] = defaultdict(list)
        for (role, _), found in sorted(own.items()):
            self._texts[role] += Random(0).sample(sorted(found), min(len(found), _MAX_PER_DOCUMENT))
        limit = min(_RARE_USERS, _RARE_SHARE * len(set().union(*users.values())))
        self._rare = {word for word, documents in users.items() if len(documents) <= limit}
        self._rare_alike: dict[tuple[int, bool], list[str]] = defaultdict(list)
        for word in sorted(self._rare):
            self._rare_alike[len(word), word.isascii()].append(word)

    def disguised(self, texts: Iterable[str], rng: Random) -> list[str]:
        """Replace the rare words, by which a network could learn a table by heart."""

        @cache
        def disguise(word: str) -> str:
            if word not in self._rare:
                return word
            return rng.choice(self._rare_alike[len(word), word.isascii()])[:-1] + word[-1]

        return [_LETTERS.sub(lambda found: disguise(found[0]), text) for text in texts]

    def like(self, role: str, rng: Random) -> str:
        """Sample a text of this role. It is empty if no text has the role."""
        return rng.choice(texts) if (texts := self._texts.get(role)) else ""


# Setting text.


class Block(NamedTuple):
    """A cell's words, which move about as one."""

    texts: tuple[str, ...]
    boxes_em: Boxes
    """They are measured from the block's own corner."""
    size_em: tuple[float, float]
    typed: str
    """This is its text with the spaces and paragraphs, from which it can be set anew."""


BLANK = Block((), np.zeros((0, 4), np.float32), (0.0, 0.0), "")


@dataclass(frozen=True, slots=True)
class TextStyle:
    """How text is spaced and broken into lines."""

    space_em: float
    pitch_em: float
    narrowing: float
    is_justified: bool
    breaks_words: bool
    """HWP breaks a line between any two syllables, unless it is told not to."""
    blank_line_share: float
    """A blank line takes this share of the pitch, since authors set them in small type."""

    @classmethod
    def sample(cls, rng: Random) -> TextStyle:
        return cls(
            rng.uniform(0.32, 0.62),
            rng.choice(_LINE_SPACINGS) * rng.uniform(1.03, 1.14),
            rng.triangular(0.8, 1.06, 1),
            rng.random() < 0.6,
            rng.random() < 0.5,
            rng.choice([1, rng.uniform(0.2, 0.7)]),
        )

    def set(self, text: str, width_em: float, anchor: float) -> Block:
        """Lines wrap at `width_em`. `anchor` is 0 for flush left, 0.5 for centred, 1 for right."""
        if not text.strip():
            return BLANK
        lines: list[tuple[float, _Line]] = []
        y = 0.0
        for paragraph in text.strip("\n").split("\n"):
            wrapped = self._wrapped(paragraph, width_em, self.is_justified and not anchor)
            lines += [(y + number * self.pitch_em, line) for number, line in enumerate(wrapped)]
            y += self.pitch_em * (len(wrapped) or self.blank_line_share)
        widest = max(line[-1][2] for _, line in lines)
        texts, boxes = [], []
        for y, line in lines:
            x = anchor * (widest - line[-1][2])
            for word, start, end in line:
                _, top, bottom = _measured(word)
                texts.append(word)
                boxes.append((x + start, y + top, x + end, y + bottom))
        return Block(tuple(texts), np.array(boxes, np.float32), (widest, lines[-1][0] + 1), text)

    def _wrapped(self, paragraph: str, width_em: float, is_justified: bool) -> list[_Line]:
        lines: list[_Line] = [[]]
        x = hang = 0.0
        for word in re.split(r"\s", paragraph):
            if not word:
                x += self.space_em
                continue
            if lines[-1] and x + self._width(word) > width_em:
                n_fitting = int((width_em - x) / (_WIDE_EM * self.narrowing))
                if self.breaks_words and 0 < n_fitting < len(word) and word[n_fitting] >= "가":
                    head, word = word[:n_fitting], word[n_fitting:]
                    lines[-1].append((head, x, x + self._width(head)))
                lines[-1] = _justified(lines[-1], width_em) if is_justified else lines[-1]
                lines.append([])
                x = hang
            lines[-1].append((word, x, x + self._width(word)))
            x += self._width(word) + _BEARING_EM + self.space_em
            if len(lines) == len(lines[0]) == 1 and _MARKER.fullmatch(word):
                hang = x
        return [line for line in lines if line]

    def _width(self, word: str) -> float:
        return _measured(word)[0] * self.narrowing


def _justified(line: _Line, width_em: float) -> _Line:
    step = max(width_em - line[-1][2], 0) / max(len(line) - 1, 1)
    return [(word, x0 + at * step, x1 + at * step) for at, (word, x0, x1) in enumerate(line)]


@lru_cache(maxsize=1 << 17)
def _measured(word: str) -> tuple[float, float, float]:
    """Estimate the width, top and bottom of a word's ink."""
    width, top, bottom = -_BEARING_EM, 1.0, 0.0
    for char in word:
        width += _NARROW_EM if char in _NARROW else _LATIN_EM if char.isascii() else _WIDE_EM
        is_low = char.isascii() and char not in _TALL
        ink = _FLAT.get(char, _LATIN_INK if is_low else _FULL_INK)
        top, bottom = min(top, ink[0]), max(bottom, ink[1])
    return width, top, bottom


# The grid.


@dataclass(frozen=True, slots=True)
class LabelledGrid:
    owners: Indices
    """It has the cell in each slot. Cells are numbered in reading order."""
    widths_em: Lengths
    heights_em: Lengths
    blocks: list[Block]
    anchors: Lengths
    """(cell, axis): the share of the cell's spare room that comes before its block."""
    shifts_em: Lengths
    """(cell, axis): from there to where the block really is."""
    roles: list[str]
    """Texts of one role can stand in for each other."""
    classes: Indices
    names: Relations
    """These are the header and key links between cells."""
    has_classes: bool

    @classmethod
    def of(
        cls,
        table: Table,
        words: Sequence[Word],
        truth: Extraction,
        classes: Sequence[str],
        roles: Sequence[str],
    ) -> LabelledGrid:
        """Each entity is a cell's words, and has one of `roles`."""
        boxes = boxes_of(words)
        em, n_cells = em_of(boxes), len(table.cells)
        cell_boxes = np.array([cell.box for cell in table.cells], np.float32) / em
        cells = [words[entity.words[0]].cell for entity in truth.entities]
        blocks, own_roles, numbers = [BLANK] * n_cells, [""] * n_cells, np.full(n_cells, UNKNOWN)
        text_boxes = cell_boxes.copy()
        for cell, entity, role in zip(cells, truth.entities, roles, strict=True):
            box = entity.box.scaled(1 / em)
            texts = tuple(words[index].text for index in entity.words)
            inside = boxes[list(entity.words)] / em - np.array(box[:2] * 2, np.float32)
            blocks[cell] = Block(texts, inside, (box.width, box.height), entity.text)
            own_roles[cell], text_boxes[cell] = role, box
            numbers[cell] = classes.index(entity.label) if entity.label else UNKNOWN
        names = np.zeros((n_cells, n_cells), np.uint8)
        names[np.ix_(cells, cells)] = relations_of(truth.links, len(cells)) & NAMING_BITS
        ys, xs = grid_lines(table, cell_boxes)
        anchors, shifts = _placement(cell_boxes, text_boxes, [cell.col for cell in table.cells])
        return cls(
            table.owners(),
            np.fmax(np.diff(xs), 0),
            np.fmax(np.diff(ys), 0),
            blocks,
            anchors,
            shifts,
            own_roles,
            numbers,
            names,
            truth.has_classes,
        )

    def n_words(self) -> int:
        return sum(len(block.texts) for block in self.blocks)

    def is_value(self) -> NDArray[np.bool_]:
        """For each cell, whether something names it."""
        return np.asarray(self.names.any(axis=1))

    def extents(self) -> tuple[Indices, Indices]:
        """Give each cell's first (column, row), and those after its last."""
        flat, slots = self.owners.ravel(), np.arange(self.owners.size)
        corners = np.empty((2, len(self.blocks)), np.int64)
        corners[0, flat[::-1]], corners[1, flat] = slots[::-1], slots
        rows, columns = np.divmod(corners, self.owners.shape[1])
        first, last = np.stack([columns, rows], -1)
        return first, last + 1

    def flipped(self) -> LabelledGrid:
        """Exchange rows and columns, so that what is written for rows can work on columns."""
        return replace(
            self, owners=self.owners.T, widths_em=self.heights_em, heights_em=self.widths_em
        )

    def with_rows(self, rows: Sequence[int] | Indices) -> LabelledGrid:
        """Take these rows. One that comes twice gets copies of its cells, with the same links."""
        taken = np.asarray(rows)
        first, end = (corner[:, 1] for corner in self.extents())
        slots = self.owners[taken]
        starts_over = (taken[1:, None] == first[slots[1:]]) & (
            taken[:-1, None] + 1 == end[slots[1:]]
        )
        is_new = np.vstack([np.ones_like(slots[:1], bool), (slots[1:] != slots[:-1]) | starts_over])
        top = np.maximum.accumulate(is_new * np.arange(len(taken))[:, None])
        keys, owners = np.unique(top * len(self.blocks) + slots, return_inverse=True)
        copied = keys % len(self.blocks)
        grid = self._with_cells(copied, owners.reshape(slots.shape))
        new_first, new_end = (corner[:, 1] for corner in grid.extents())
        has_parted = overlapping(first[copied], end[copied]) & ~overlapping(new_first, new_end)
        return replace(grid, heights_em=self.heights_em[taken], names=grid.names * ~has_parted)

    def _with_cells(self, cells: Indices, owners: Indices) -> LabelledGrid:
        return replace(
            self,
            owners=owners,
            blocks=[self.blocks[cell] for cell in cells.tolist()],
            anchors=self.anchors[cells],
            shifts_em=self.shifts_em[cells],
            roles=[self.roles[cell] for cell in cells.tolist()],
            classes=self.classes[cells],
            names=self.names[cells][:, cells],
        )

    def laid_out(self) -> Example:
        """Place the words. Each cell must have room for its own, and some cell must have any."""
        first, end = self.extents()
        counts = np.array([len(block.texts) for block in self.blocks])
        cells = np.lexsort(first.T)
        cells = cells[counts[cells] > 0]
        first, end = first[cells], end[cells]
        xs, ys = (np.cumsum([0, *lengths]) for lengths in (self.widths_em, self.heights_em))
        low, high = (np.stack([xs[at[:, 0]], ys[at[:, 1]]], 1) for at in (first, end))
        blocks = [self.blocks[cell] for cell in cells.tolist()]
        spare = high - low - np.array([block.size_em for block in blocks])
        corners = low + self.anchors[cells] * spare + self.shifts_em[cells]
        owners = np.repeat(np.arange(len(cells)), counts[cells])
        boxes = np.concatenate([block.boxes_em for block in blocks]) + np.tile(corners, 2)[owners]
        entity_of = np.full(len(self.blocks), -1)
        entity_of[cells] = np.arange(len(cells))
        return Example(
            [text for block in blocks for text in block.texts],
            boxes.astype(np.float32),
            owners,
            self.classes[cells],
            self.names[cells][:, cells] | _grid_relations(entity_of[self.owners], first, end),
            GRID_BITS + NAMING_BITS * self.has_classes,
        )


def overlapping(first: Indices, end: Indices) -> NDArray[np.bool_]:
    """Mark each two of the half-open ranges that overlap."""
    starts_before_the_end = first.astype(np.int16)[:, None] < end.astype(np.int16)
    return starts_before_the_end & starts_before_the_end.T


def _grid_relations(entities: Indices, first: Indices, end: Indices) -> Relations:
    columns = (first[:, 0] << 16 | end[:, 0]).astype(np.int32)
    relations = (
        overlapping(first[:, 1], end[:, 1]) * np.uint8(bits("shares_a_row"))
        | overlapping(first[:, 0], end[:, 0]) * np.uint8(bits("shares_a_column"))
        | (columns[:, None] == columns) * np.uint8(bits("same_columns"))
    )
    for kind, slots in (("right", entities), ("down", entities.T)):
        lines, written = np.nonzero(slots >= 0)[0], slots[slots >= 0]
        is_step = (lines[1:] == lines[:-1]) & (written[1:] != written[:-1])
        relations[written[:-1][is_step], written[1:][is_step]] |= bits(kind)
    result: Relations = relations
    return result


def _placement(cells: Boxes, texts: Boxes, columns: Sequence[int]) -> tuple[Lengths, Lengths]:
    """Find each cell's anchor and shift from where its text lies in it."""
    before, after = texts[:, :2] - cells[:, :2], cells[:, 2:] - texts[:, 2:]
    is_off_centre = abs(after - before) > _CENTRED_EM
    anchors = np.where(is_off_centre, before > after, 0.5).astype(np.float32)
    # Text that fills its cell does not show how it is aligned. The rest of its column does.
    is_full = (before + after)[:, 0] < 3 * _CENTRED_EM
    for column in set(columns):
        is_own = np.equal(columns, column)
        if len(shown := np.sort(anchors[is_own & ~is_full, 0])):
            anchors[is_own & is_full, 0] = shown[len(shown) // 2]
    return anchors, before - anchors * (before + after)
