"""Turn the extractor's tables into layouts of `hwpgt.synth`, and those into examples.

A `TextPool` holds the training tables' texts, which augmentation swaps for one another.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from random import Random
from typing import NamedTuple

import numpy as np

from hwpgt.entities import HEADER, KEY, NAMING_KINDS, OTHER, VALUE, Extraction
from hwpgt.extraction.bros.cells import BOLD, DARKNESS, FILL, RULED, SIZE, Floats, styles_of
from hwpgt.extraction.looks import MeasuredLook
from hwpgt.extraction.words import Indices, boxes_of, em_of, group_boxes, in_ems, skewed
from hwpgt.parsers.neural.grid import grid_lines
from hwpgt.synth.augment import sample_layout
from hwpgt.synth.blocks import NO_RULES, WORD_HEIGHT_EM, Form, form_of
from hwpgt.synth.degradation import degraded_words, goes_on
from hwpgt.synth.layout import ABSENT, SHADE, Drawing, Layout, overlapping
from hwpgt.synth.links import linked
from hwpgt.table import ASIDE_ROLES, Role, Table, Word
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
_LETTERS = re.compile(r"[가-힣]{2,}|[A-Za-z]{2,}")

_CLASSES: dict[Role | None, str] = {
    "column_header": HEADER,
    "row_header": HEADER,
    "key": KEY,
    "value": VALUE,
}
_BOLD_SHARES: dict[Role, float] = {
    "title": 0.6,
    "column_header": 0.5,
    "key": 0.3,
    "row_header": 0.12,
}
_WORDS_PER_ROW = 6
_MAX_SKEW_SLOPE = 0.008


class TextPool:
    def __init__(self, texts: Iterable[tuple[str, Role | None, str]]) -> None:
        """Each text comes with its document and its role. No document may crowd out the rest."""
        own: dict[tuple[str, Form, str], set[str]] = defaultdict(set)
        users: dict[str, set[str]] = defaultdict(set)
        for document, role, text in texts:
            for word in _LETTERS.findall(text):
                users[word].add(document)
            if role and text.strip() and len(text) <= _MAX_LETTERS:
                own[role, form_of(text), document].add(text)
        self._texts: dict[tuple[str | None, Form], list[str]] = defaultdict(list)
        for (part, form, _), found in sorted(own.items()):
            count = min(len(found), _MAX_PER_DOCUMENT)
            self._texts[part, form] += Random(0).sample(sorted(found), count)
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

    def like(self, role: Role | None, form: Form, rng: Random) -> str:
        """Sample a text of this role and form. It is empty if there is none."""
        return rng.choice(texts) if (texts := self._texts.get((role, form))) else ""


class LabelledLayout(NamedTuple):
    layout: Layout
    classes: Indices
    styles: Floats
    """They have the class and the look of each of the layout's `sources`."""

    @classmethod
    def of(
        cls,
        table: Table,
        words: Sequence[Word],
        truth: Extraction,
        classes: Sequence[str],
        looks: Sequence[MeasuredLook] = (),
    ) -> LabelledLayout:
        """Each entity is a cell's words. The layout has no rules: only `looks` know of them."""
        cells = [words[entity.words[0]].cell for entity in truth.entities]
        held = sorted(zip(cells, truth.entities, strict=True), key=lambda pair: pair[0])
        ordered = [words[index] for _, entity in held for index in entity.words]
        em = em_of(boxes := boxes_of(ordered)) / WORD_HEIGHT_EM
        holders = np.repeat(sorted(cells), [len(entity.words) for _, entity in held])
        drawing = Drawing([word.text for word in ordered], boxes / em, holders, NO_RULES)
        ys, xs = grid_lines(table, np.array([cell.box for cell in table.cells], np.float32) / em)
        layout = Layout.of(table.owners(), np.fmax.accumulate(xs), np.fmax.accumulate(ys), drawing)

        roles: list[Role | None] = [c.role if c.role in ASIDE_ROLES else None for c in table.cells]
        numbers, blocks = np.full(len(roles), UNKNOWN), list(layout.blocks)
        links = np.zeros((len(roles), len(roles)), np.uint8)
        links[np.ix_(cells, cells)] = relations_of(truth.links, len(cells)) & NAMING_BITS
        for cell, entity, role in zip(cells, truth.entities, roles_of(truth), strict=True):
            blocks[cell] = blocks[cell]._replace(typed=entity.text)
            numbers[cell] = classes.index(entity.label) if entity.label else UNKNOWN
            roles[cell] = role or roles[cell]
        known = links if truth.has_classes else None
        styles = styles_of(looks or [MeasuredLook()] * len(roles))
        return cls(replace(layout, blocks=blocks, roles=roles, links=known), numbers, styles)

    @classmethod
    def sample(cls, classes: Sequence[str], n_words: int, rng: Random) -> LabelledLayout:
        """Sample a synthetic table or form, with no more rows than `n_words` would fill."""
        while True:
            layout = linked(sample_layout(rng, most_rows=1 + n_words // _WORDS_PER_ROW))
            if layout.links is not None and (is_named := layout.links.any(axis=1)).any():
                break
        labels = [
            _CLASSES.get(role, OTHER) if role != "value" or named else OTHER
            for role, named in zip(layout.roles, np.asarray(is_named), strict=True)
        ]
        numbers, sources = np.array(list(map(classes.index, labels))), np.arange(len(labels))
        return cls(replace(layout, sources=sources), numbers, _sampled_styles(layout, rng))

    def example(self) -> Example:
        """Place the words. Some cell must have any."""
        layout, drawing = self.layout, self.layout.drawn()
        cells, owners = np.unique(drawing.holders, return_inverse=True)
        entity_of = np.full(len(layout.blocks), -1)
        entity_of[cells] = np.arange(len(cells))
        first, end = (corner[cells] for corner in layout.extents)
        relations = grid_relations(entity_of[layout.owners], first, end)
        if layout.links is not None:
            relations |= layout.links[cells][:, cells]
        return Example(
            list(drawing.texts),
            drawing.boxes / np.float32(WORD_HEIGHT_EM),
            owners,
            self.classes[layout.sources[cells]],
            relations,
            GRID_BITS + NAMING_BITS * (layout.links is not None),
        )


def _sampled_styles(layout: Layout, rng: Random) -> Floats:
    """A layout has fills and rules, but knows nothing of the weight and size of its type."""
    styles = np.zeros((len(layout.blocks), RULED.stop), np.float32)
    has_own_fill = ~layout.has_role("column_header", "key") & (rng.random() < 0.5)
    styles[:, FILL] = layout.is_filled * (1 + has_own_fill)
    styles[:, DARKNESS] = layout.is_filled * rng.uniform(0.25, 1.2)
    bold = [role for role, share in _BOLD_SHARES.items() if rng.random() < share]
    styles[:, BOLD] = layout.has_role(*bold)
    styles[:, SIZE] = np.where(layout.has_role("title"), rng.choice([1, 1.2, 1.5]), 1)
    (left, top), (right, bottom) = (corner.T for corner in layout.extents)
    across, down = ((sides[..., :SHADE] != ABSENT).any(2) for sides in (layout.across, layout.down))
    sides = across[top, left], down[right, top], across[bottom, left], down[left, top]
    styles[:, RULED] = np.stack(sides, 1)
    return styles


def roles_of(truth: Extraction) -> list[Role | None]:
    """Give each entity the role that the links show, which a user may have corrected."""
    named = {target: kind for _, target, kind in truth.links if kind in NAMING_KINDS}
    roles: dict[str | None, Role] = {role: role for role in _CLASSES if role}
    return [roles.get(named.get(at, entity.label)) for at, entity in enumerate(truth.entities)]


def grid_relations(entities: Indices, first: Indices, end: Indices) -> Relations:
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


def as_recognised(example: Example, rng: Random) -> Example:
    """Make true words like those that were recognised in an image."""
    drawing = degraded_words(
        Drawing(example.texts, example.boxes_em, example.owners, NO_RULES), rng
    )
    boxes = drawing.boxes
    if rng.random() < 0.45:
        # The recogniser gives every word the height of its line.
        lines = np.cumsum(np.append(False, ~goes_on(drawing)))
        boxes[:, 1::2] = group_boxes(boxes, lines)[lines, 1::2]
    if rng.random() < 0.15:
        boxes = skewed(boxes, rng.uniform(-_MAX_SKEW_SLOPE, _MAX_SKEW_SLOPE))
    # The em is only an estimate, and type may be narrow or wide.
    scale = rng.uniform(0.9, 1.12) * np.tile([rng.uniform(0.9, 1.1), 1], 2)
    boxes = (in_ems(boxes) * scale).astype(np.float32)
    return replace(example, texts=list(drawing.texts), boxes_em=boxes, owners=drawing.holders)
