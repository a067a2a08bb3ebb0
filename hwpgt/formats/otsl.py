"""Tables as OTSL: a token for each slot of the grid, and `nl` after each row."""

import json
import re
from dataclasses import replace
from pathlib import Path

from hwpgt.formats.html import cell_html, escape_stray_brackets, read_cell
from hwpgt.formats.samples import Samples, write_file
from hwpgt.formats.tiling import Size, box_in_px, check_size, fill_gaps
from hwpgt.table import PADDING, Cell, Table

_HEADER_TOKENS = ("ched", "rhed")
"""These are Docling's column and row headers. Its `srow`, a section row, is an ordinary cell."""
CELL_TOKEN = re.compile(r"<(fcel|ecel|lcel|ucel|xcel|ched|rhed|srow)>")

_TABLE_EDGE = re.compile(r"(</?(?:otsl|chart)>)")
_AFTER_LAST_CELL = re.compile(r"<caption>|```|<end_of_utterance>|<\|\w+\|>")
_LOCATION = re.compile(r"<loc_[0-9]+>")
_TABLE_BOX = re.compile(r"\s*<loc_([0-9]+)>" * 4)
_DOCTAGS_FRAME = (500, 500)


# Writing


def export(samples: Samples, folder: Path) -> None:
    """Write `otsl.jsonl`, and a folder of images for each split."""
    with (folder / "otsl.jsonl").open("w", encoding="utf-8", newline="\n") as lines:
        for crop in samples.readable_crops():
            name, cells = f"{crop.split}/{crop.picture.file_name}", crop.table.cells
            write_file(folder / name, crop.picture.data)
            line = {
                "id": crop.picture.id,
                "filename": name,
                "split": crop.split,
                "otsl": to_otsl(crop.table),
                "tokens": otsl_tokens(crop.table),
                "boxes": [cell.box for cell in cells],
                "flags": [cell.flags for cell in cells],
            }
            print(json.dumps(line, ensure_ascii=False), file=lines)
            samples.take(crop)


def otsl_tokens(table: Table) -> list[str]:
    """The tokens of the structure alone, without their angle brackets."""
    tokens = []
    for row, slots in enumerate(table.slots()):
        tokens += [_token(cell, row, col) for col, cell in enumerate(slots)]
        tokens.append("nl")
    return tokens


def to_otsl(table: Table) -> str:
    """Each `<fcel>` is followed by its cell's text, escaped as in HTML."""
    texts = (cell_html(cell) for cell in table.cells if cell.text.strip())
    return "".join(
        f"<{token}>{next(texts) if token == 'fcel' else ''}" for token in otsl_tokens(table)
    )


def _token(cell: Cell, row: int, col: int) -> str:
    if row > cell.row:
        return "xcel" if col > cell.col else "ucel"
    if col > cell.col:
        return "lcel"
    return "fcel" if cell.text.strip() else "ecel"


# Reading


def read_otsl(text: str, size_px: Size | None = None) -> list[Table]:
    """A token that continues no cell, or would make one that is no rectangle, is a blank cell.

    In Docling's DocTags a table has its box, and a chart's values are in OTSL too.
    """
    parts, tables = ["", *_TABLE_EDGE.split(text)], []
    for edge, part in zip(parts[::2], parts[1::2], strict=True):
        if edge != "<chart>" and (table := _table(_LOCATION.sub("", part))).cells:
            sides = _TABLE_BOX.match(part)
            box = box_in_px(sides and sides.groups(), _DOCTAGS_FRAME, size_px)
            tables.append(replace(table, box=box))
    return tables


def _table(text: str) -> Table:
    lines = [parts for line in text.split("<nl>") if (parts := CELL_TOKEN.split(line)[1:])]
    tokens = [parts[::2] for parts in lines]
    check_size(len(tokens), max(map(len, tokens), default=0))
    cells = []
    taken: set[tuple[int, int]] = set()
    for row, parts in enumerate(lines):
        for col, token in enumerate(tokens[row]):
            if (row, col) not in taken:
                content = escape_stray_brackets(_AFTER_LAST_CELL.split(parts[2 * col + 1])[0])
                cell = _placed(read_cell(content, token in _HEADER_TOKENS), row, col, tokens, taken)
                taken.update((r, c) for r in cell.rows for c in cell.cols)
                cells.append(cell)
    return fill_gaps(cells, PADDING)


def _placed(
    cell: Cell, row: int, col: int, tokens: list[list[str]], taken: set[tuple[int, int]]
) -> Cell:
    def continues(r: int, c: int, allowed: tuple[str, ...]) -> bool:
        inside = r < len(tokens) and c < len(tokens[r])
        return inside and tokens[r][c] in allowed and (r, c) not in taken

    end_col = col + 1
    while continues(row, end_col, ("lcel",)):
        end_col += 1
    end_row = row + 1
    while continues(end_row, col, ("ucel",)) and all(
        continues(end_row, c, ("xcel", "ucel", "lcel")) for c in range(col + 1, end_col)
    ):
        end_row += 1
    return replace(cell, row=row, col=col, row_span=end_row - row, col_span=end_col - col)
