"""PubTabNet's `html` object: structure tokens, and each cell's tokens and the box of its text."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from hwpgt.formats.html import header_row_count
from hwpgt.table import Box, Cell, Table, Word

_INLINE_TAG = re.compile(r"</?(b|i|u|sup|sub|br|strike|underline|overline)>")
_STRUCTURE = re.compile(r"""(</?(thead|tbody|tr|td)>|<td( (row|col)span=["']?\d+["']?)+>)*""")
_CELL_END = "</td>"


def to_pubtabnet(table: Table, words: Sequence[Word]) -> dict[str, Any]:
    boxes = defaultdict(list)
    for word in words:
        boxes[word.cell].append(word.box)
    cells = [_cell(cell, boxes[index]) for index, cell in enumerate(table.cells)]
    return {"structure": {"tokens": _structure_tokens(table)}, "cells": cells}


def _structure_tokens(table: Table) -> list[str]:
    rows: list[list[str]] = [[] for _ in range(table.n_rows)]
    for cell in table.cells:
        spans = (("colspan", cell.col_span), ("rowspan", cell.row_span))
        attributes = [f' {name}="{span}"' for name, span in spans if span > 1]
        rows[cell.row] += ["<td", *attributes, ">"] if attributes else ["<td>"]
        rows[cell.row].append(_CELL_END)
    n_header = header_row_count(table)
    tokens = []
    for tag, group in (("thead", rows[:n_header]), ("tbody", rows[n_header:])):
        if group:
            inside = (token for row in group for token in ("<tr>", *row, "</tr>"))
            tokens += [f"<{tag}>", *inside, f"</{tag}>"]
    return tokens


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


def pubtabnet_html(annotation: Mapping[str, Any]) -> str:
    """With its inline tags; every other token is text. Raises ValueError if it is malformed."""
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
