"""Dataset rows, reduced once to the little that training needs of them."""

from __future__ import annotations

import hashlib
import io
import pickle
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hwpgt.dataset.shards import Row, atomic_file, read_shard, shard_paths
from hwpgt.dataset.store import Dataset, stable_id, stable_id_of
from hwpgt.parsers.neural.grid import cell_owners, grid_lines
from hwpgt.parsers.neural.preprocess import Boxes, Marks, Sheet, survey
from hwpgt.parsers.neural.recogniser import SPACE, class_of
from hwpgt.parsers.neural.rules import TooIntricateError
from hwpgt.parsers.neural.text_lines import TextLine, cut_lines
from hwpgt.table import Box, Cell, Table, Word
from hwpgt.training.loop import Progress
from hwpgt.training.synthetic_lines import TrainingLine

# MERGED training.real_lines
# Lines of a dataset's table, cut as the parser cuts them and labelled with the truth's words.


_MAX_WIDTH_PX = 320
# In text heights. A line whose ink and words disagree by more is not used.
_MAX_DISAGREEMENT = 0.4


@dataclass(frozen=True, slots=True)
class _Labelled:
    classes: list[int | None]
    box: Box


def cell_training_lines(sheet: Sheet, cell: Cell, words: Sequence[Word]) -> Iterator[TrainingLine]:
    """The cell's and the words' boxes are in the sheet's pixels."""
    if cell.flags or not cell.box:
        return
    labelled = _labelled(cell, words)
    for line in cut_lines(sheet, cell.box):
        on_line = [word for word in labelled if line.box.y0 <= word.box.centre[1] < line.box.y1]
        if on_line and _agrees(line.box, on_line, sheet.marks.text_px):
            yield from _short_pieces(line, on_line)


def _labelled(cell: Cell, words: Sequence[Word]) -> list[_Labelled]:
    raised = {at for start, end in cell.superscripts for at in range(start, end)}
    labelled, offset = [], 0
    for word in words:
        offset = max(cell.text.find(word.text, offset), offset)
        classes = [class_of(char, offset + at in raised) for at, char in enumerate(word.text)]
        labelled.append(_Labelled(classes, word.box))
        offset += len(word.text)
    return labelled


def _agrees(ink: Box, words: list[_Labelled], text_px: float) -> bool:
    lefts = [word.box.x0 for word in words]
    distance_px = np.abs(np.subtract(ink, Box.around(word.box for word in words))).max()
    return lefts == sorted(lefts) and bool(distance_px <= _MAX_DISAGREEMENT * text_px)


def _short_pieces(line: TextLine, words: list[_Labelled]) -> Iterator[TrainingLine]:
    """Long lines are cut between words, since short ones pack better."""
    source_x = line.image.source_x + line.box.x0
    starts = np.searchsorted(source_x, [word.box.x0 - 1 for word in words])
    ends = np.searchsorted(source_x, [word.box.x1 + 1 for word in words])
    first = 0
    for last in range(len(words)):
        if last + 1 < len(words) and ends[last + 1] - starts[first] <= _MAX_WIDTH_PX:
            continue
        classes = [index for word in words[first : last + 1] for index in (SPACE, *word.classes)]
        known = [index for index in classes[1:] if index is not None]
        if len(known) == len(classes) - 1 and 0 < ends[last] - starts[first] <= 1.5 * _MAX_WIDTH_PX:
            yield TrainingLine(line.image.pixels[:, starts[first] : ends[last]].copy(), known)
        first = last + 1


# MERGED training.examples
# Dataset rows, reduced once to the little that training needs of them.


# Of one document, in one origin and variant.
_MAX_PER_EDITION = {"table_id": 120, "page_id": 24}
_MAX_LAYOUTS = 3
# Of one table. Drawn lines already cover the fonts that our renderer has.
_MAX_LINES = {"rendered": 10}
_MAX_LINES_OTHERWISE = 100
_VERSION = 2
"""Of what the cache holds."""


@dataclass(frozen=True, slots=True)
class GridExample:
    marks: Marks
    ys: NDArray[np.float32]
    xs: NDArray[np.float32]
    """The true lines, the outer ones included."""
    owners: NDArray[np.intp]
    """The cell that covers each slot."""
    is_header: NDArray[np.bool_]
    """For each cell."""


@dataclass(frozen=True, slots=True)
class PageExample:
    marks: Marks
    tables: Boxes
    layouts: Boxes
    ignored: Boxes


@dataclass(frozen=True, slots=True)
class TableExample:
    grid: GridExample | None
    """None if its cells have no boxes."""
    lines: list[TrainingLine]
    texts: list[str]
    kind: str
    ruling: str


@dataclass
class Examples:
    tables: list[tuple[str, TableExample]] = field(default_factory=list)
    pages: list[tuple[str, PageExample]] = field(default_factory=list)
    """Each with its document."""

    @property
    def documents(self) -> set[str]:
        return {document for document, _ in (*self.tables, *self.pages)}


def document_weights(documents: Sequence[str]) -> list[float]:
    """A document counts as the root of its size: its tables tend to be much alike."""
    sizes = Counter(documents)
    return [sizes[document] ** -0.5 for document in documents]


def load_examples(
    datasets: Sequence[Dataset], splits: Collection[str], cache: Path, progress: Progress
) -> Examples:
    shards = [
        path
        for dataset in datasets
        for folder in ("tables", "pages")
        for path in shard_paths(dataset.root / folder)
    ]
    jobs = list(product(shards, sorted(splits)))
    examples = Examples()
    for index in progress(range(len(jobs)), "Surveying images"):
        shard, split = jobs[index]
        with shard.open("rb") as file:
            key = stable_id(_VERSION, hashlib.file_digest(file, "sha256").hexdigest(), split)
        if not (cached := cache / f"{key}.pickle").exists():
            with atomic_file(cached) as scratch:
                scratch.write_bytes(pickle.dumps(_shard_examples(shard, split)))
        own: Examples = pickle.loads(cached.read_bytes())
        examples.tables += own.tables
        examples.pages += own.pages
    return examples


def examples_digest(datasets: Sequence[Dataset], folder: str, splits: Collection[str]) -> str:
    """A hash of the labels and images in `tables` or `pages`, wherever their documents now lie."""
    return stable_id_of(
        row | {"source": None, "image": hashlib.sha256(row["image"]["bytes"]).digest()}
        for dataset in datasets
        for row in dataset.rows(folder)
        if row["split"] in splits
    )


def _chosen_ids(shard: Path, id_column: str, split: str) -> set[str]:
    """Ids are hashes, so the first few of a long document are a fair sample of it."""
    editions = defaultdict(list)
    for row in read_shard(shard, [id_column, "split", "sha256", "origin", "variant", "kind"]):
        if row["split"] == split:
            edition = row["sha256"], row["origin"], row["variant"], row.get("kind") == "layout"
            editions[edition].append(row[id_column])
    return {
        id_
        for (*_, is_layout), ids in editions.items()
        for id_ in sorted(ids)[: _MAX_LAYOUTS if is_layout else _MAX_PER_EDITION[id_column]]
    }


def _shard_examples(shard: Path, split: str) -> Examples:
    id_column = "table_id" if shard.parent.name == "tables" else "page_id"
    chosen = _chosen_ids(shard, id_column, split)
    examples = Examples()
    for row in read_shard(shard) if chosen else ():
        if row[id_column] not in chosen:
            continue
        try:
            sheet = survey(np.asarray(row_image(row).convert("L")))
        except TooIntricateError:
            continue
        if "cells" in row:
            examples.tables.append((row["sha256"], table_example(row, sheet)))
        else:
            examples.pages.append((row["sha256"], page_example(row, sheet)))
    return examples


def row_image(row: Row) -> Image.Image:
    return Image.open(io.BytesIO(row["image"]["bytes"]))


def _upright_boxes(sheet: Sheet, boxes: Sequence[Sequence[float]]) -> Boxes:
    return sheet.upright.to_upright(np.array(boxes, float).reshape(-1, 4)).astype(np.float32)


def page_example(row: Row, sheet: Sheet) -> PageExample:
    tables = [table["box"] for table in row["tables"] if table["kind"] != "layout"]
    layouts = [table["box"] for table in row["tables"] if table["kind"] == "layout"]
    boxes = (_upright_boxes(sheet, boxes) for boxes in (tables, layouts, row["ignore"] or []))
    return PageExample(sheet.marks, *boxes)


def table_example(row: Row, sheet: Sheet) -> TableExample:
    table = Table.from_dict(row)
    texts = [line for cell in table.cells for line in cell.text.splitlines()]
    example = TableExample(None, [], texts, row["kind"], row["ruling"])
    cell_boxes = [cell.box for cell in table.cells if cell.box]
    if not cell_boxes or len(cell_boxes) < len(table.cells):
        return example
    boxes = _upright_boxes(sheet, cell_boxes)
    words = defaultdict(list)
    word_boxes = _upright_boxes(sheet, [word["box"] for word in row["words"] or []])
    for word, box in zip(row["words"] or [], word_boxes.tolist(), strict=True):
        words[word["cell"]].append(Word(word["text"], Box(*box), word["cell"]))
    lines = [
        line
        for index, (cell, box) in enumerate(zip(table.cells, boxes.tolist(), strict=True))
        for line in cell_training_lines(sheet, replace(cell, box=Box(*box)), words[index])
    ]
    lines = list({tuple(line.classes): line for line in lines}.values())
    if len(lines) > (limit := _MAX_LINES.get(row["origin"], _MAX_LINES_OTHERWISE)):
        lines = Random(row["table_id"]).sample(lines, limit)
    return replace(example, grid=_grid_example(table, boxes, sheet.marks), lines=lines)


def _grid_example(table: Table, boxes: Boxes, marks: Marks) -> GridExample | None:
    ys, xs = grid_lines(table, boxes)
    if not ((np.diff(ys) > 0).all() and (np.diff(xs) > 0).all()):
        return None
    return GridExample(
        marks, ys, xs, cell_owners(table), np.array([cell.header for cell in table.cells])
    )
