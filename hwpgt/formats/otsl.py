"""Tables as OTSL: a token for each slot of the grid, and `nl` after each row."""

import re
from dataclasses import replace

from hwpgt.formats.headers import cell_roles
from hwpgt.formats.html import escape_stray_brackets, read_cell, to_html
from hwpgt.formats.samples import Exporter, Samples, to_json
from hwpgt.formats.tiling import Size, box_in_px, check_size, fill_gaps
from hwpgt.korean.note_marks import with_raised_characters
from hwpgt.table import PADDING, Cell, Role, Table

_HEADER_TOKENS: dict[Role | None, str] = {"column_header": "ched", "row_header": "rhed"}
"""These are Docling's column and row headers. Its `srow`, a section row, is an ordinary cell."""
CELL_TOKEN = re.compile(r"<(fcel|ecel|lcel|ucel|xcel|ched|rhed|srow)>")

_TABLE_EDGE = re.compile(r"(</?(?:otsl|chart)>)")
_AFTER_LAST_CELL = re.compile(r"<caption>|```|<end_of_utterance>|<\|\w+\|>")
_LOCATION = re.compile(r"<loc_[0-9]+>")
_TABLE_BOX = re.compile(r"\s*<loc_([0-9]+)>" * 4)
_DOCTAGS_FRAME = (500, 500)


# Writing


class Writer(Exporter):
    """Writes `otsl.jsonl`, and a folder of images for each split."""

    def write(self, samples: Samples) -> None:
        for crop in samples.readable_crops():
            slots, cells = _slots(crop.table), crop.table.cells
            line = {
                "id": crop.id,
                "filename": samples.write_picture(crop.split, crop),
                "split": crop.split,
                "otsl": _joined(slots),
                "html": to_html(crop.table, crop.heading_rows),
                "tokens": [token for token, _ in slots],
                "boxes": [cell.box for cell in cells],
                "flags": [cell.flags for cell in cells],
            }
            samples.enter("otsl.jsonl", to_json(line))
            samples.take(crop)


def to_otsl(table: Table) -> str:
    """Each cell's token is followed by its text, which is plain: OTSL has no markup or escapes."""
    return _joined(_slots(table))


def _joined(slots: list[tuple[str, str]]) -> str:
    return "".join(f"<{token}>{text}" for token, text in slots)


def _slots(table: Table) -> list[tuple[str, str]]:
    """Return each token, without its angle brackets, and the text after it."""
    rows = [[("xcel", "")] * table.n_cols + [("nl", "")] for _ in range(table.n_rows)]
    for cell, role in zip(table.cells, cell_roles(table), strict=True):
        # After any token but `ecel`, Docling takes what comes next for text, even another token.
        text = _plain_text(cell)
        rows[cell.row][cell.col] = (_HEADER_TOKENS.get(role, "fcel") if text else "ecel"), text
        for col in range(cell.col + 1, cell.col + cell.col_span):
            rows[cell.row][col] = "lcel", ""
        for row in range(cell.row + 1, cell.row + cell.row_span):
            rows[row][cell.col] = "ucel", ""
    return [slot for row in rows for slot in row]


def _plain_text(cell: Cell) -> str:
    """Docling takes every `<` for the start of a token. Scores count a full-width one as equal."""
    raised = cell.superscripts
    text = with_raised_characters(cell.text, raised, caret="") if raised else cell.text
    return text.strip().replace("<", "＜")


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
                is_header = token in _HEADER_TOKENS.values()
                cell = _placed(read_cell(content, is_header), row, col, tokens, taken)
                taken.update((r, c) for r in cell.rows for c in cell.cols)
                cells.append(cell)
    return fill_gaps(cells, PADDING)


def _placed(
    cell: Cell, row: int, col: int, tokens: list[list[str]], taken: set[tuple[int, int]]
) -> Cell:
    def continues(r: int, c: int, allowed: tuple[str, ...]) -> bool:
        inside = r < len(tokens) and c < len(tokens[r])
        return inside and tokens[r][c] in allowed and (r, c) not in taken

    # Docling writes `xcel` all over a cell that spans both ways, even in its first row and column.
    end_col = col + 1
    while continues(row, end_col, ("lcel", "xcel")):
        end_col += 1
    end_row = row + 1
    while continues(end_row, col, ("ucel", "xcel")) and all(
        continues(end_row, c, ("xcel", "ucel", "lcel")) for c in range(col + 1, end_col)
    ):
        end_row += 1
    return replace(cell, row=row, col=col, row_span=end_row - row, col_span=end_col - col)
