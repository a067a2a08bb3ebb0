"""Dataset rows, reduced once to the little that training needs of them."""

from __future__ import annotations

import io
import pickle
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hwpgt.dataset.shards import Row, atomic_file, read_shard, shard_paths
from hwpgt.dataset.store import Dataset, stable_id
from hwpgt.parsers.neural.marks import Boxes, Marks, Sheet, survey
from hwpgt.parsers.neural.rules import TooIntricateError
from hwpgt.table import Box, Table, Word
from hwpgt.training.drawn_lines import TrainingLine
from hwpgt.training.loop import Progress
from hwpgt.training.real_lines import cell_training_lines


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
    origin: str


@dataclass
class Examples:
    tables: list[tuple[str, TableExample]] = field(default_factory=list)
    pages: list[tuple[str, PageExample]] = field(default_factory=list)
    """Each with its document."""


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
    examples = Examples()
    for index in progress(range(len(shards)), "Surveying images"):
        shard, status = shards[index], shards[index].stat()
        key = stable_id(shard.resolve(), status.st_size, status.st_mtime_ns, *sorted(splits))
        if not (cached := cache / f"{key}.pickle").exists():
            with atomic_file(cached) as scratch:
                scratch.write_bytes(pickle.dumps(_shard_examples(shard, splits)))
        own: Examples = pickle.loads(cached.read_bytes())
        examples.tables += own.tables
        examples.pages += own.pages
    return examples


def _shard_examples(shard: Path, splits: Collection[str]) -> Examples:
    examples = Examples()
    for row in read_shard(shard):
        if row["split"] not in splits:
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
    example = TableExample(None, [], texts, row["kind"], row["ruling"], row["origin"])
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
    return replace(example, grid=_grid_example(table, boxes, sheet.marks), lines=lines)


def _grid_example(table: Table, boxes: Boxes, marks: Marks) -> GridExample | None:
    ys, xs = np.full(table.n_rows + 1, np.nan, "f4"), np.full(table.n_cols + 1, np.nan, "f4")
    owners = np.zeros((table.n_rows, table.n_cols), np.intp)
    for index, (cell, (x0, y0, x1, y1)) in enumerate(zip(table.cells, boxes, strict=True)):
        owners[cell.row : cell.rows.stop, cell.col : cell.cols.stop] = index
        ys[[cell.row, cell.rows.stop]], xs[[cell.col, cell.cols.stop]] = (y0, y1), (x0, x1)
    if not ((np.diff(ys) > 0).all() and (np.diff(xs) > 0).all()):
        return None
    return GridExample(marks, ys, xs, owners, np.array([cell.header for cell in table.cells]))
