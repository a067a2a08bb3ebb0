"""PubTabNet: a JSON line for each image, with structure tokens and each cell's tokens and box."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from hwpgt.formats.corners import read_corners
from hwpgt.formats.samples import (
    Crop,
    Entry,
    Exporter,
    Samples,
    numbered,
    short_split,
    to_json,
    write_lines,
)
from hwpgt.table import Box, Cell, Table, Word

_INLINE_TAG = re.compile(r"</?(b|i|u|sup|sub|br|strike|underline|overline)>")
_STRUCTURE = re.compile(r"""(</?(thead|tbody|tr|td)>|<td( (row|col)span=["']?\d+["']?)+>)*""")
_UNSPACED_SPAN = re.compile(r"(?<! )(?=(?:row|col)span=)")
_WHITESPACE = re.compile(r"[^\S ]")
_CELL_END = "</td>"


# Writing


class Writer(Exporter):
    """Writes `pubtabnet.jsonl`, and a folder of images for each split."""

    def write(self, samples: Samples) -> None:
        for crop in samples.readable_crops():
            samples.write_picture(split := short_split(crop.split), crop)
            line = {"filename": crop.picture.file_name, "split": split, "html": annotation_of(crop)}
            samples.enter("pubtabnet.jsonl", to_json(line))
            samples.take(crop)

    def finish(self, entries: Iterator[Entry], folder: Path, manifest: Mapping[str, Any]) -> None:
        lines = (Entry(name, numbered(line, imgid=n)) for n, (name, line) in enumerate(entries))
        write_lines(lines, folder)


def annotation_of(crop: Crop) -> dict[str, Any]:
    """Return a line's `html` object."""
    boxes = defaultdict(list)
    for word in crop["words"] or ():
        boxes[word["cell"]].append(word["box"])
    cells = [_cell(cell, boxes[index]) for index, cell in enumerate(crop.table.cells)]
    tokens = _structure_tokens(crop.table, crop.heading_rows)
    return {"structure": {"tokens": tokens}, "cells": cells}


def _structure_tokens(table: Table, n_header: int) -> list[str]:
    rows = [[token for cell in row for token in _td_tokens(cell)] for row in table.cells_by_row()]
    tokens = []
    for tag, group in (("thead", rows[:n_header]), ("tbody", rows[n_header:])):
        if group:
            inside = (token for row in group for token in ("<tr>", *row, "</tr>"))
            tokens += [f"<{tag}>", *inside, f"</{tag}>"]
    return tokens


def _td_tokens(cell: Cell) -> list[str]:
    spans = (("colspan", cell.col_span), ("rowspan", cell.row_span))
    attributes = [f' {name}="{span}"' for name, span in spans if span > 1]
    return ["<td", *attributes, ">", _CELL_END] if attributes else ["<td>", _CELL_END]


def _cell(cell: Cell, word_boxes: Sequence[Box]) -> dict[str, Any]:
    # The format has no line break: its cells wrap at spaces.
    tokens = list(_WHITESPACE.sub(" ", cell.text))
    for start, end in sorted(cell.superscripts, reverse=True):
        tokens[start:end] = ["<sup>", *tokens[start:end], "</sup>"]
    entry: dict[str, Any] = {"tokens": tokens if cell.text.strip() else []}
    if word_boxes:
        x0, y0, x1, y1 = Box.around(word_boxes)
        entry["bbox"] = [max(math.floor(x0), 0), max(math.floor(y0), 0), *map(math.ceil, (x1, y1))]
    if cell.flags:
        entry["flags"] = list(cell.flags)
    return entry


# Reading


def pubtabnet_html(annotation: Mapping[str, Any]) -> str:
    """The HTML of a line's `html` object. Raises ValueError if the object is malformed.

    Inline tags are kept, and every other token of a cell is text. PaddleOCR's dialect may lack the
    space before a span.
    """
    structure = _UNSPACED_SPAN.sub(" ", "".join(annotation["structure"]["tokens"]))
    if not _STRUCTURE.fullmatch(structure):
        raise ValueError("the structure tokens are not those of PubTabNet")
    *openings, closing = structure.split(_CELL_END)
    cells = annotation["cells"]
    if len(openings) != len(cells):
        raise ValueError(f"the structure has {len(openings)} cells, and {len(cells)} are listed")
    inside = "".join(
        opening + "".join(map(_token_html, cell["tokens"])) + _CELL_END
        for opening, cell in zip(openings, cells, strict=True)
    )
    return f"<table>{inside}{closing}</table>"


def _token_html(token: str) -> str:
    return token if _INLINE_TAG.fullmatch(token) else escape(token, quote=False)


def pubtabnet_words(annotation: Mapping[str, Any], table: Table) -> tuple[Word, ...]:
    """PubTabNet boxes a cell's whole text, so that is one word."""
    return tuple(
        Word(cell.text, read_corners(entry["bbox"]), index)
        for index, (cell, entry) in enumerate(zip(table.cells, annotation["cells"], strict=True))
        if cell.text and entry.get("bbox")
    )
