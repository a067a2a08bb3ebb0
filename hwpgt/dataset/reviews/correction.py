"""The columns of a row whose grid a reviewer has changed. None may go on saying the old thing.

1. The new grid is located on the levelled picture, and each new cell finds its old ones.
2. A cell keeps the boxes of its old words, and new words are measured from the ink.
3. The roles and links stay if only wording changed. Otherwise the rules read the table again.

What cannot be located is left out: first the cells' boxes, and then the words and entities.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from io import BytesIO
from itertools import pairwise

import numpy as np
from PIL import Image
from rapidfuzz.distance import Levenshtein

from hwpgt.dataset.inventory import IMPORTED
from hwpgt.dataset.reviews.locating import Lines, lines_of, locate
from hwpgt.dataset.shards import Row
from hwpgt.entities import NAMING_KINDS, Extraction, Link, Reading
from hwpgt.extraction.looks import estimate_words, measure_looks
from hwpgt.extraction.parsed import relabelled
from hwpgt.extraction.rules import entities_of
from hwpgt.formats.html import to_html
from hwpgt.korean.note_marks import with_raised_characters
from hwpgt.korean.units import corner_unit, unit_line
from hwpgt.korean.values import value_of
from hwpgt.postprocess.upright import UprightPage
from hwpgt.table import ASIDE_ROLES, Box, Cell, Table, Word
from hwpgt.truth.context import MAX_TITLE_ROWS
from hwpgt.truth.kind import table_kind

NO_CELL_BOXES = "no_cell_boxes"
"""A table's roles are undecided for this reason if its corrected grid could not be located."""
INK_MARGIN_PX = 4


@dataclass(frozen=True, slots=True)
class _Heir:
    """A cell of the new grid, with what it takes over. Cells and words go by their old indices."""

    cell: Cell
    sources: Sequence[int]
    words: Sequence[int]
    is_kept: bool = False
    """It is its one source, in the same place, though perhaps with another text."""


class _Picture:
    """A row's image and its old label, which are worked on as if the picture were level."""

    def __init__(self, row: Row) -> None:
        given = Image.open(BytesIO(row["image"]["bytes"])).convert("RGB")
        self.table = Table.from_dict(row)
        self.words = [Word(w["text"], Box(*w["box"]), w["cell"]) for w in row["words"] or ()]
        self.frame = UprightPage.of(given.size, [self.table], 0)
        self.level_image = self.frame.draw(given)
        self.level_words = self.levelled_words(self.words)

    def levelled(self, table: Table) -> Table:
        cells = (replace(cell, box=cell.box and self.frame.box(cell.box)) for cell in table.cells)
        return replace(table, cells=tuple(cells))

    def levelled_words(self, words: Sequence[Word]) -> list[Word]:
        return [replace(word, box=self.frame.box(word.box)) for word in words]

    def measure(self, texts: Sequence[str], level_box: Box) -> list[Box]:
        """Spread the words over the ink in a box."""
        alone = Table(1, 1, (Cell(0, 0, text=" ".join(texts), box=level_box),))
        return [self.frame.source_box(w.box) for w in estimate_words(self.level_image, alone)]


def corrected_columns(row: Row, grid: Table) -> Row:
    """Return the columns of a row of `tables/` that change when `grid` is its label."""
    picture = _Picture(row)
    heirs = _heirs_by_place(picture, grid) or _heirs_by_text(picture, grid)
    table = replace(grid, cells=tuple(_inherited(heir, picture.table) for heir in heirs))
    words = _words(picture, heirs)
    labels: Row = {"entities": None, "links": None, "undecided": None}
    if words and row["entities"] is not None:
        reading = _reading(row, picture, heirs, table, words)
        table = reading.table
        labels = entities_of(reading, words).to_dict() | {"undecided": reading.undecided}
    return {
        **table.to_dict(),
        **labels,
        "words": _word_rows(words),
        "html": to_html(table),
        # A built table's kind was told from its page, and no edit may move it out of the scores.
        "kind": table_kind(table) if row["origin"] == IMPORTED else row["kind"],
        "unit": _unit(row["unit"], picture.table, table),
        "native_cells": None,
    }


def _word_rows(words: Sequence[Word]) -> list[Row]:
    return [{"text": word.text, "box": list(word.box), "cell": word.cell} for word in words]


# 1. Cells


def _heirs_by_place(picture: _Picture, grid: Table) -> list[_Heir] | None:
    if not all(cell.box for cell in picture.table.cells):
        return None
    level = picture.levelled(picture.table)
    old = lines_of(level)
    anchors = picture.level_words or estimate_words(picture.level_image, level)
    if not (new := locate(grid, old, anchors, np.asarray(picture.level_image.convert("L")))):
        return None
    kept = {old.box(cell): index for index, cell in enumerate(level.cells)}
    unchanged = {kept.get(new.box(cell)) for cell in grid.cells}
    old_owners, new_owners = level.owners().tolist(), grid.owners().tolist()
    sources, own_words, loose_words = defaultdict(list), defaultdict(list), defaultdict(list)
    for index, cell in enumerate(level.cells):
        sources[_holder(old.box(cell), new, new_owners)].append(index)
    for index, word in enumerate(picture.level_words):
        own_words[word.cell].append(index)
        if word.cell not in unchanged:
            loose_words[_holder(word.box, new, new_owners)].append(index)
    heirs = []
    for index, cell in enumerate(grid.cells):
        if (same := kept.get(box := new.box(cell))) is not None:
            placed = replace(cell, box=picture.table.cells[same].box)
            heirs.append(_Heir(placed, [same], own_words[same], is_kept=True))
        else:
            placed = replace(cell, box=picture.frame.source_box(box))
            around = _holder(box, old, old_owners)
            own = sources[index] or ([] if around is None else [around])
            heirs.append(_Heir(placed, own, loose_words[index]))
    return heirs


def _holder(box: Box, lines: Lines, owners: Sequence[Sequence[int]]) -> int | None:
    """Find the cell that holds the middle of the box."""
    x, y = box.centre
    row, col = bisect(lines.ys_px, y) - 1, bisect(lines.xs_px, x) - 1
    return owners[row][col] if 0 <= row < len(owners) and 0 <= col < len(owners[0]) else None


def _heirs_by_text(picture: _Picture, grid: Table) -> list[_Heir]:
    """With no boxes to go by, cells are paired as a diff pairs lines."""
    own_words = defaultdict(list)
    for index, word in enumerate(picture.words):
        own_words[word.cell].append(index)
    texts = ([cell.text for cell in table.cells] for table in (picture.table, grid))
    heirs = [_Heir(cell, [], []) for cell in grid.cells]
    for step in Levenshtein.opcodes(*texts):
        old, new = range(step.src_start, step.src_end), range(step.dest_start, step.dest_end)
        for source, index in zip(old, new, strict=False):
            heirs[index] = _Heir(grid.cells[index], [source], own_words[source])
    return heirs


def _inherited(heir: _Heir, old: Table) -> Cell:
    sources = [old.cells[index] for index in heir.sources]
    return replace(
        heir.cell,
        header=bool(sources) and all(source.header for source in sources),
        flags=tuple(dict.fromkeys(flag for source in sources for flag in source.flags)),
        role=sources[0].role if heir.is_kept and sources[0].role in ASIDE_ROLES else None,
    )


def _unit(unit: str | None, old: Table, new: Table) -> str | None:
    """The unit line may have been read from one of the table's first cells."""

    def units(table: Table) -> list[str]:
        top = (cell for cell in table.cells if cell.row < MAX_TITLE_ROWS)
        texts = (with_raised_characters(cell.text, cell.superscripts) for cell in top)
        return list(filter(None, (unit_line(text) or corner_unit(text) for text in texts)))

    return next(iter(units(new)), "") if unit in set(units(old)) - set(units(new)) else unit


# 2. Words


def _words(picture: _Picture, heirs: Sequence[_Heir]) -> list[Word]:
    """Return every word of the new cells, or none if some cannot be located."""
    words = []
    for index, heir in enumerate(heirs if picture.words else ()):
        old_texts = [picture.table.cells[source].text for source in heir.sources]
        if old_texts == [heir.cell.text] and (heir.is_kept or not heir.cell.box):
            words += [replace(picture.words[word], cell=index) for word in heir.words]
            continue
        old = [picture.level_words[word] for word in heir.words]
        texts = [piece for text in heir.cell.text.split() for piece in _as_wrapped(text, old)]
        if len(boxes := list(_boxes(picture, heir, texts))) < len(texts):
            return []
        words += [Word(text, box, index) for text, box in zip(texts, boxes, strict=True)]
    return words


def _as_wrapped(text: str, old: Sequence[Word]) -> list[str]:
    """A word that wraps is a word on each of its lines."""
    for first in range(len(old)):
        pieces = [old[first].text]
        for above, below in pairwise(old[first:]):
            if not text.startswith("".join(pieces)) or below.box.y0 < above.box.centre[1]:
                break
            pieces.append(below.text)
            if "".join(pieces) == text and all(word.text != text for word in old):
                return pieces
    return [text]


def _boxes(picture: _Picture, heir: _Heir, texts: Sequence[str]) -> Iterator[Box]:
    """Yield a box for each of the cell's words that can be located."""
    cell_box = heir.cell.box and picture.frame.box(heir.cell.box)
    old_texts = [picture.words[index].text for index in heir.words]
    matcher = SequenceMatcher(None, old_texts, texts, autojunk=False)
    for _, old_start, old_end, start, end in matcher.get_opcodes():
        old = heir.words[old_start:old_end]
        level = [picture.level_words[index].box for index in old]
        # One old word may have held the texts of two new cells.
        is_inside = not cell_box or all(
            box.clipped(cell_box.grown(INK_MARGIN_PX)) == box for box in level
        )
        if len(old) == end - start and (heir.is_kept or is_inside):
            yield from (picture.words[index].box for index in old)
        elif old and is_inside:
            yield from picture.measure(texts[start:end], Box.around(level).grown(INK_MARGIN_PX))
        elif cell_box:
            yield from picture.measure(texts, cell_box)[start:end]


# 3. Roles, entities and links


def _reading(
    row: Row, picture: _Picture, heirs: Sequence[_Heir], table: Table, words: Sequence[Word]
) -> Reading:
    if not all(cell.box for cell in table.cells):
        return Reading(table, NO_CELL_BOXES)
    old = picture.table
    if len(heirs) == len(old.cells) and all(
        heir.is_kept and _sort_of(heir.cell) == _sort_of(cell)
        for heir, cell in zip(heirs, old.cells, strict=True)
    ):
        # The build saw the document's own styles, which pixels give only roughly.
        return _stored_reading(row, table)
    level, level_words = picture.levelled(table), picture.levelled_words(words)
    looks = measure_looks(picture.level_image, level, level_words)
    level_row = row | level.to_dict() | {"words": _word_rows(level_words)}
    return _stored_reading(relabelled(level_row, looks), table)


def _sort_of(cell: Cell) -> tuple[bool, bool]:
    return bool(cell.text.strip()), value_of(cell).is_numeric


def _stored_reading(row: Row, table: Table) -> Reading:
    """Take a row's roles, classes and links over to a table that has the same cells."""
    extraction = Extraction.from_dict(row)
    cell_of = [row["words"][entity.words[0]]["cell"] for entity in extraction.entities]
    pairs = zip(table.cells, row["cells"], strict=True)
    return Reading(
        replace(table, cells=tuple(replace(cell, role=read["role"]) for cell, read in pairs)),
        row["undecided"],
        {cell_of[n]: entity.label for n, entity in enumerate(extraction.entities) if entity.label},
        [
            Link(cell_of[source], cell_of[target], kind)
            for source, target, kind in extraction.links
            if kind in NAMING_KINDS
        ],
    )
