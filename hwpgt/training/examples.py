"""Reduce the rows of datasets, once, to the little that training needs of them.

A table becomes its primitives, its true grid, and its lines of text, cut as the parser cuts them.
"""

from __future__ import annotations

import hashlib
import io
import pickle
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hwpgt.dataset.documents import ORIGINAL
from hwpgt.dataset.shards import Row, atomic_file, read_shard, shard_paths
from hwpgt.dataset.store import Dataset, stable_id, stable_id_of
from hwpgt.errors import TooIntricateError
from hwpgt.parsers.neural.grid import grid_lines
from hwpgt.parsers.neural.phrases import find_phrases, phrase_boxes, word_texts
from hwpgt.parsers.neural.preprocess import Boxes, Preprocessed, Primitives, preprocess
from hwpgt.parsers.neural.text_lines import TextLine, cut_lines
from hwpgt.render.degradation import Pixels, degrade_crop
from hwpgt.table import UNSCORED_KINDS, Box, Cell, Role, Table, Word
from hwpgt.training.loop import Progress
from hwpgt.training.synthetic_lines import TrainingLine

# A document gives at most these many rows in each origin and variant. Ruled tables teach least.
_MAX_RULED = 32
_MAX_NOT_RULED = 48
_MAX_LAYOUTS = 3
# This share of the tables are also taken degraded, in one of these ways.
_DEGRADED_SHARE = {"printed": 0.3, "rendered": 0.08}
DEGRADATIONS = ("scan", "photo", "screen", "scan", "photo", "screen", "fax", "photocopy")
# A table gives at most these many lines. Synthetic lines already cover our renderer's fonts.
_MAX_LINES = {"rendered": 10}
_MAX_LINES_OTHERWISE = 100
_MAX_WIDTH_PX = 320
# A line is not used if its ink and the truth's words disagree by more than this.
_MAX_DISAGREEMENT_TH = 0.4

_CACHE_VERSION = 5
"""Raise this when the examples change, or the names of the classes that are pickled with them."""


@dataclass(frozen=True, slots=True)
class GridExample:
    """A table's primitives and its true grid, for the split and merge networks."""

    primitives: Primitives
    ys: NDArray[np.float32]
    xs: NDArray[np.float32]
    """`ys` and `xs` are the true lines, the outer ones included."""
    owners: NDArray[np.intp]
    """The index of the cell that covers each slot."""
    is_header: NDArray[np.bool_]
    """Whether each cell is a header."""
    roles: tuple[Role | None, ...] = ()


@dataclass(frozen=True, slots=True)
class TableExample:
    grid: GridExample | None
    """This is None if the table's cells have no boxes."""
    lines: list[TrainingLine]
    texts: list[str]
    kind: str
    ruling: str
    origin: str = "printed"
    variant: str = ORIGINAL


@dataclass
class Examples:
    """The examples of tables, each with the SHA-256 of its document."""

    tables: list[tuple[str, TableExample]] = field(default_factory=list)

    @property
    def documents(self) -> set[str]:
        return {document for document, _ in self.tables}


def document_weights(documents: Sequence[str]) -> list[float]:
    """Weigh a document by the root of its size, since its tables tend to be much alike."""
    sizes = Counter(documents)
    return [sizes[document] ** -0.5 for document in documents]


# Datasets


def load_examples(
    datasets: Sequence[Dataset],
    documents: Collection[str],
    cache: Path,
    progress: Progress,
    degraded: Sequence[bool] = (False, True),
) -> Examples:
    """Return the examples of those documents. Each shard's are kept in `cache` for next time."""
    shards = [path for dataset in datasets for path in shard_paths(dataset.root / "tables")]
    examples = Examples()
    for index in progress(range(len(shards)), "Preprocessing images"):
        if not (ids := _chosen_ids(shards[index], documents)):
            continue
        with shards[index].open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        for is_degraded in degraded:
            key = stable_id(_CACHE_VERSION, digest, is_degraded, *sorted(ids))
            if not (cached := cache / f"{key}.pickle").exists():
                with atomic_file(cached) as scratch:
                    scratch.write_bytes(pickle.dumps(_examples(shards[index], ids, is_degraded)))
            examples.tables += pickle.loads(cached.read_bytes()).tables
    return examples


def examples_digest(datasets: Sequence[Dataset], folder: str, documents: Collection[str]) -> str:
    """Hash the labels and images in `tables` or `pages`, wherever their documents now lie."""
    return stable_id_of(
        row | {"source": None, "image": hashlib.sha256(row["image"]["bytes"]).digest()}
        for dataset in datasets
        for row in dataset.rows(folder)
        if row["sha256"] in documents
    )


def _chosen_ids(shard: Path, documents: Collection[str]) -> set[str]:
    """Ids are hashes, so the first few of a long document are a fair sample of it."""
    groups = defaultdict(list)
    for row in read_shard(shard, ["table_id", "sha256", "origin", "variant", "kind", "ruling"]):
        if row["sha256"] in documents:
            limit = _MAX_RULED if row["ruling"] == "ruled" else _MAX_NOT_RULED
            limit = _MAX_LAYOUTS if row["kind"] in UNSCORED_KINDS else limit
            groups[limit, row["sha256"], row["origin"], row["variant"]].append(row["table_id"])
    return {id_ for (limit, *_), ids in groups.items() for id_ in sorted(ids)[:limit]}


def _examples(shard: Path, ids: set[str], is_degraded: bool) -> Examples:
    examples = Examples()
    for row in read_shard(shard):
        if row["table_id"] not in ids:
            continue
        rng = Random(row["table_id"])
        if is_degraded:
            if row["variant"] != ORIGINAL or rng.random() >= _DEGRADED_SHARE.get(row["origin"], 0):
                continue
            row, pixels = degraded_row(row, rng.choice(DEGRADATIONS))
        else:
            pixels = np.asarray(row_image(row).convert("RGB"))
        with suppress(TooIntricateError):
            examples.tables.append((row["sha256"], _table_example(row, preprocess(pixels))))
    return examples


def degraded_row(row: Row, kind: Any) -> tuple[Row, Pixels]:
    """Return a degraded copy of the row's image, and the row with its boxes moved to match."""
    pixels = np.asarray(row_image(row).convert("RGB"))
    copy = degrade_crop(pixels, kind, Random(row["table_id"]).getrandbits(32), row["dpi"])

    def carried(items: list[Row] | None) -> list[Row]:
        return [one | {"box": one["box"] and copy.carry(Box(*one["box"]))} for one in items or ()]

    moved = {"cells": carried(row["cells"]), "words": carried(row["words"]), "variant": kind}
    return row | moved, copy.pixels


def rows_with(ids: Collection[str], datasets: Sequence[Dataset]) -> Iterator[Row]:
    """Yield each of those tables once, even if its document is in several of the datasets."""
    left = set(ids)
    for shard in (path for one in datasets for path in shard_paths(one.root / "tables")):
        if not left.isdisjoint(row["table_id"] for row in read_shard(shard, ["table_id"])):
            for row in read_shard(shard):
                if row["table_id"] in left:
                    left.remove(row["table_id"])
                    yield row


def row_image(row: Row) -> Image.Image:
    return Image.open(io.BytesIO(row["image"]["bytes"]))


# Rows


def _table_example(row: Row, preprocessed: Preprocessed) -> TableExample:
    table = Table.from_dict(row)
    texts = [line for cell in table.cells for line in cell.text.splitlines()]
    example = TableExample(
        None, [], texts, row["kind"], row["ruling"], row["origin"], row["variant"]
    )
    cell_boxes = [cell.box for cell in table.cells if cell.box]
    if not cell_boxes or len(cell_boxes) < len(table.cells):
        return example
    boxes = _upright_boxes(preprocessed, cell_boxes)
    words = defaultdict(list)
    word_boxes = _upright_boxes(preprocessed, [word["box"] for word in row["words"] or []])
    for word, box in zip(row["words"] or [], word_boxes.tolist(), strict=True):
        words[word["cell"]].append(Word(word["text"], Box(*box), word["cell"]))
    lines = [
        line
        for index, (cell, box) in enumerate(zip(table.cells, boxes.tolist(), strict=True))
        for line in _training_lines(preprocessed, replace(cell, box=Box(*box)), words[index])
    ]
    lines = list({line.text: line for line in lines}.values())
    if len(lines) > (limit := _MAX_LINES.get(row["origin"], _MAX_LINES_OTHERWISE)):
        lines = Random(row["table_id"]).sample(lines, limit)
    primitives = _with_true_texts(preprocessed.primitives, list(chain(*words.values())), row)
    return replace(example, grid=_grid_example(table, boxes, primitives), lines=lines)


def _with_true_texts(primitives: Primitives, words: Sequence[Word], row: Row) -> Primitives:
    """The truth's words stand in for the recogniser, so the networks can train in any order."""
    phrases = find_phrases(primitives)
    x0, y0, x1, y1 = phrase_boxes(primitives, phrases).T
    read: list[list[tuple[str, Box]]] = [[] for _ in phrases]
    for word in words:
        y = word.box.centre[1]
        for at in np.flatnonzero((x0 < word.box.x1) & (x1 > word.box.x0) & (y0 <= y) & (y1 >= y)):
            if letters := _letters_between(word, x0[at], x1[at]):
                read[at].append((letters, word.box.clipped(Box(x0[at], y0[at], x1[at], y1[at]))))
    # The recogniser will also read what the truth has no words for, such as a nested table.
    rng = Random(row["table_id"])
    for phrase, own in zip(phrases, read, strict=True):
        if words and not own:
            own += [(rng.choice(words).text, Box(*primitives.words[at])) for at in phrase]
    return replace(primitives, texts=word_texts(primitives, phrases, read))


def _letters_between(word: Word, x0: float, x1: float) -> str:
    """A spaced-out word may lie in several phrases."""
    ends = (np.array([x0, x1]) - word.box.x0) / max(word.box.width, 1) * len(word.text)
    start, end = ends.clip(0, len(word.text))
    return word.text[round(start) : max(round(end), round(start) + 1)]


def _grid_example(table: Table, boxes: Boxes, primitives: Primitives) -> GridExample | None:
    ys, xs = grid_lines(table, boxes)
    if not ((np.diff(ys) > 0).all() and (np.diff(xs) > 0).all()):
        return None
    roles = tuple(cell.role for cell in table.cells)
    is_header = [cell.role == "column_header" if cell.role else cell.header for cell in table.cells]
    return GridExample(primitives, ys, xs, table.owners(), np.array(is_header), roles)


def _upright_boxes(preprocessed: Preprocessed, boxes: Sequence[Sequence[float]]) -> Boxes:
    return preprocessed.upright.to_upright(np.array(boxes, float).reshape(-1, 4)).astype(np.float32)


# Lines of text


@dataclass(frozen=True, slots=True)
class _Labelled:
    text: str
    is_raised: list[bool]
    box: Box


def _training_lines(
    preprocessed: Preprocessed, cell: Cell, words: Sequence[Word]
) -> Iterator[TrainingLine]:
    """Cut a cell's lines as the parser does, and label them with the truth's words.

    The boxes of the cell and the words are in the preprocessed image.
    """
    if cell.flags or not cell.box:
        return
    labelled = _labelled(cell, words)
    for line in cut_lines(preprocessed, cell.box):
        on_line = [word for word in labelled if line.box.y0 <= word.box.centre[1] < line.box.y1]
        if on_line and _agrees(line.box, on_line, preprocessed.primitives.text_px):
            yield from _short_pieces(line, on_line)


def _labelled(cell: Cell, words: Sequence[Word]) -> list[_Labelled]:
    raised = {at for start, end in cell.superscripts for at in range(start, end)}
    labelled, offset = [], 0
    for word in words:
        offset = max(cell.text.find(word.text, offset), offset)
        is_raised = [offset + at in raised for at in range(len(word.text))]
        labelled.append(_Labelled(word.text, is_raised, word.box))
        offset += len(word.text)
    return labelled


def _agrees(ink: Box, words: list[_Labelled], text_px: float) -> bool:
    lefts = [word.box.x0 for word in words]
    distance_px = np.abs(np.subtract(ink, Box.around(word.box for word in words))).max()
    return lefts == sorted(lefts) and bool(distance_px <= _MAX_DISAGREEMENT_TH * text_px)


def _short_pieces(line: TextLine, words: list[_Labelled]) -> Iterator[TrainingLine]:
    """Cut a long line between words, since short ones pack better."""
    image = line.image
    source_x = image.source_x + line.box.x0
    starts = np.searchsorted(source_x, [word.box.x0 - 1 for word in words])
    ends = np.searchsorted(source_x, [word.box.x1 + 1 for word in words])
    first = 0
    for last in range(len(words)):
        if last + 1 < len(words) and ends[last + 1] - starts[first] <= _MAX_WIDTH_PX:
            continue
        if 0 < ends[last] - starts[first] <= 1.5 * _MAX_WIDTH_PX:
            piece = words[first : last + 1]
            is_raised = [one for word in piece for one in (False, *word.is_raised)][1:]
            edges = np.flatnonzero(np.diff(is_raised, prepend=False, append=False)).tolist()
            yield TrainingLine(
                image.pixels[:, starts[first] : ends[last]].copy(),
                " ".join(word.text for word in piece),
                tuple(zip(edges[::2], edges[1::2], strict=True)),
            )
        first = last + 1
