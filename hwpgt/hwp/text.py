"""Gives the text that paragraphs and cells print.

Hancom's private-use characters become Unicode; one that is not listed here stays as it is. A cell
is flagged if its text may differ from its print, or if it holds an object.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hwpgt.hwp.document import Drawing, Equation, NativeCell, NativeTable, Paragraph, TextRun
from hwpgt.hwp.styles import CharStyle
from hwpgt.table import Cell, Table

# Characters
UNSURE = "\ufff9"
"""This marks text that may not be what Hancom prints. `printed_run` makes it a stand-in."""

_SHORTENED = range(0xA000, 0xAC00)
_HANGUL_JAMO_EXTENDED = range(0xA960, 0xA980)
_WINGDINGS_BASE, _HANCOM_BASE = 0xF000, 0xF0000


_WINGDINGS = {
    0x20: " ",
    0x22: "✂",
    0x28: "☎✆",
    0x45: "☜☞☝☟",
    0x4A: "☺",
    0x6C: "●❍■□",
    0x71: "❑❒",
    0x75: "◆❖◆",
    0x80: "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿",
    0x9E: "·•▪○",
    0xA4: "◉◎",
    0xA7: "▪□",
    0xAA: "✦★",
    0xD8: "➢",
    0xDF: "←→↑↓↖↗↙↘",
    0xE8: "➔",
    0xEF: "⇦⇨⇧⇩",
    0xFB: "✗✓☒☑",
}
_HANCOM = {
    0x2EC: "◇",
    0x2EF: "◆",
    0x2FB: "▸►",
    0x31C: "■",
    0x3A7: "⊟⊞",
    0x3C5: "□",
    0x3DA: "□",
    0x3EF: "한글과컴퓨터",
    0x3FF: "□",
    0x806: "┌┬┐",
    0x80C: "└",
    0x80E: "┘",
    0x810: "│",
    0x81C: "┈",
    0x827: "═",
    0x832: "═",
    0x848: "━",
    0x852: "“”『』",
}
_UNPRINTED = dict.fromkeys((*range(0x09), *range(0x0B, 0x20), 0xFFFE, 0xFFFF), "")
_LONE_SURROGATES = dict.fromkeys(range(0xD800, 0xE000), "\ufffd")

SPECIAL = re.compile("[\x00-\x08\x0b-\x1f\ud800-\uf8ff\ufff9\ufffe-\U0010ffff]")
"""This matches every character that is replaced, or takes more than one stored unit."""

# Paragraphs and cells
_UNKNOWN_CHARACTER = re.compile("[\ue000-\uf8ff\ufffd\U000f0000-\U0010ffff]")


# Characters


def _from(base: int, series: dict[int, str]) -> dict[int, str]:
    """Each string gives the characters of consecutive codes."""
    return {
        base + first + offset: character
        for first, characters in series.items()
        for offset, character in enumerate(characters)
    }


_SAME = _from(_WINGDINGS_BASE, _WINGDINGS) | _from(_HANCOM_BASE, _HANCOM)
# Unicode has no single character for these: boxed digits, ringed syllables, Hancom's own 한.
_SIMILAR = _from(_HANCOM_BASE, {0x2B0: "⓪①②③④⑤⑥⑦⑧⑨", 0x2CE: "❶❷❸❹❺❻❼❽❾"}) | {
    _HANCOM_BASE + 0x124: "(예)",
    _HANCOM_BASE + 0x12B: "(인)",
    0xF53A: "한",
    ord(UNSURE): "",
}
_REPLACEMENTS = _SAME | _SIMILAR | _UNPRINTED | _LONE_SURROGATES


def printed_run(text: str, style: CharStyle, stand_in: bool = False) -> TextRun:
    """Makes a run of stored text, with Hancom's own characters replaced by Unicode's."""
    stand_in = stand_in or not _SIMILAR.keys().isdisjoint(map(ord, text))
    return TextRun(text.translate(_REPLACEMENTS), style, stand_in)


def unshortened(character: str) -> str:
    """Restores a character U+F0xxx, which HWP 5 may store in one unit as U+Axxx."""
    code = ord(character)
    if code in _SHORTENED and code not in _HANGUL_JAMO_EXTENDED:
        return chr(code - _SHORTENED.start + _HANCOM_BASE)
    return character


# Paragraphs and cells


class CellText(NamedTuple):
    """See `table.Cell` for the fields."""

    text: str
    superscripts: tuple[tuple[int, int], ...] = ()
    flags: tuple[str, ...] = ()


def printed_runs(paragraphs: Iterable[Paragraph]) -> list[TextRun]:
    """Flattens paragraphs to runs. A marker is followed by a space, and objects are left out."""
    runs: list[TextRun] = []
    for index, paragraph in enumerate(paragraphs):
        if index:
            runs.append(TextRun("\n", paragraph.end_style))
        if paragraph.marker:
            runs += paragraph.marker, TextRun(" ", paragraph.marker.style)
        runs += (item for item in paragraph.items if isinstance(item, TextRun))
    return runs


def paragraphs_text(paragraphs: Sequence[Paragraph]) -> CellText:
    """Joins the printed runs into one string, without the whitespace around it."""
    runs = printed_runs(paragraphs)
    padded = "".join(run.text for run in runs)
    flags = set(_object_flags(paragraphs))
    if _UNKNOWN_CHARACTER.search(padded) or any(run.stand_in for run in runs):
        flags.add("symbol")
    trimmed = len(padded) - len(padded.lstrip())
    return CellText(padded.strip(), _superscripts(runs, -trimmed), tuple(sorted(flags)))


def cell_text(cell: NativeCell) -> CellText:
    return paragraphs_text(cell.paragraphs)


def native_grid(table: NativeTable) -> Table:
    return Table(table.n_rows, table.n_cols, tuple(map(_grid_cell, table.cells)))


def _grid_cell(cell: NativeCell) -> Cell:
    text, superscripts, flags = cell_text(cell)
    return Cell(
        cell.row, cell.col, cell.row_span, cell.col_span, text, superscripts, cell.header, flags
    )


def _superscripts(runs: Iterable[TextRun], position: int) -> tuple[tuple[int, int], ...]:
    ranges: list[tuple[int, int]] = []
    for run in runs:
        if run.style.superscript and (ink := run.text.strip()):
            start = position + run.text.index(ink)
            end = start + len(ink)
            if ranges and ranges[-1][1] == start:
                start = ranges.pop()[0]
            ranges.append((start, end))
        position += len(run.text)
    return tuple(ranges)


def _object_flags(paragraphs: Iterable[Paragraph]) -> Iterator[str]:
    for paragraph in paragraphs:
        for item in paragraph.items:
            if isinstance(item, NativeTable):
                yield "table"
            elif isinstance(item, Equation):
                yield "equation"
            elif isinstance(item, Drawing):
                kinds = {shape.kind for shape in item.shapes}
                yield "picture" if kinds == {"picture"} else "drawing"
