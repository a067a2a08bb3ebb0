"""PubTabNet: a JSON line for each image, with structure tokens and each cell's tokens and box."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from hwpgt.formats.html import header_row_count
from hwpgt.formats.samples import Samples, short_split, write_file
from hwpgt.table import Box, Cell, Table, Word

_INLINE_TAG = re.compile(r"</?(b|i|u|sup|sub|br|strike|underline|overline)>")
_STRUCTURE = re.compile(r"""(</?(thead|tbody|tr|td)>|<td( (row|col)span=["']?\d+["']?)+>)*""")
_CELL_END = "</td>"


# Writing


def export(samples: Samples, folder: Path) -> None:
    """Write `pubtabnet.jsonl`, and a folder of images for each split."""
    with (folder / "pubtabnet.jsonl").open("w", encoding="utf-8", newline="\n") as lines:
        for number, crop in enumerate(samples.readable_crops()):
            split, name = short_split(crop.split), crop.picture.file_name
            write_file(folder / split / name, crop.picture.data)
            annotation = _annotation(crop.table, crop.words)
            line = {"filename": name, "split": split, "imgid": number, "html": annotation}
            print(json.dumps(line, ensure_ascii=False), file=lines)
            samples.take(crop)


def _annotation(table: Table, words: Sequence[Word]) -> dict[str, Any]:
    boxes = defaultdict(list)
    for word in words:
        boxes[word.cell].append(word.box)
    cells = [_cell(cell, boxes[index]) for index, cell in enumerate(table.cells)]
    return {"structure": {"tokens": _structure_tokens(table)}, "cells": cells}


def _structure_tokens(table: Table) -> list[str]:
    rows = [[token for cell in row for token in _td_tokens(cell)] for row in table.cells_by_row()]
    n_header = header_row_count(table)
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
    tokens = [" " if character.isspace() else character for character in cell.text]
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

    Inline tags are kept, and every other token of a cell is text.
    """
    structure = "".join(annotation["structure"]["tokens"])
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
        Word(cell.text, _box(entry["bbox"]), index)
        for index, (cell, entry) in enumerate(zip(table.cells, annotation["cells"], strict=True))
        if cell.text and entry.get("bbox")
    )


def _box(values: Sequence[float]) -> Box:
    numbers = [float(value) for value in values]
    if len(numbers) != len(Box._fields) or not all(map(math.isfinite, numbers)):
        raise ValueError(f"the bbox {values} is not x0, y0, x1, y1")
    return Box(*numbers)
