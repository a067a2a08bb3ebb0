"""Vertical text: upright letters running down, in columns from right to left."""

from collections.abc import Sequence

from hwpgt.hwp.document import NativeCell, Paragraph, Run
from hwpgt.render.letters import Letter, Lettering
from hwpgt.render.lines import Line, Phrase
from hwpgt.render.pieces import SLACK_PT, Entry, Stack
from hwpgt.render.spans import ASCENT

_SHARE_BEFORE = {"center": 0.5, "distribute": 0.5, "divide": 0.5, "right": 1.0, "bottom": 1.0}


def set_vertical_text(cell: NativeCell, width_pt: float, lettering: Lettering) -> Stack:
    room = cell.height_pt - cell.margins.top - cell.margins.bottom
    columns = [
        (paragraph, column)
        for paragraph in cell.paragraphs
        for column in _columns(paragraph, room, lettering)
    ]
    if not columns:
        return Stack.of([], width_pt)
    length = max(room, *(sum(map(_step, column)) for _, column in columns))
    size = max(letter.line_height_pt for _, column in columns for letter in column)
    pitch = min(size * max(columns[0][0].style.line_spacing / 100, 1.0), width_pt / len(columns))
    right = width_pt - (width_pt - pitch * len(columns)) * _SHARE_BEFORE.get(cell.align, 0.0)
    entries = []
    for number, (paragraph, column) in enumerate(columns):
        y = (length - sum(map(_step, column))) * _SHARE_BEFORE.get(paragraph.style.align, 0.0)
        for letter in column:
            if not letter.char.isspace():
                width, height = min(letter.width_pt, pitch), letter.line_height_pt
                squeeze = width / letter.width_pt if width > 0 else 1.0
                phrases = (Phrase(0.0, [letter]),)
                line = Line(0.0, width, height, ASCENT * height, phrases, squeeze=squeeze)
                entries.append(Entry(right - (number + 0.5) * pitch - width / 2, y, line, 1))
            y += _step(letter)
    return Stack(tuple(entries), width_pt, length)


def _step(letter: Letter) -> float:
    return letter.advance_pt if letter.char.isspace() else letter.line_height_pt


def _columns(paragraph: Paragraph, room_pt: float, lettering: Lettering) -> list[Sequence[Letter]]:
    runs = [item for item in (paragraph.marker, *paragraph.items) if isinstance(item, Run)]
    stored_starts = {line.start for line in paragraph.lines}
    columns: list[list[Letter]] = [[]]
    used = 0.0
    for index, letter in enumerate(each for run in runs for each in lettering.letters(run)):
        full = (
            index in stored_starts if stored_starts else used + _step(letter) > room_pt + SLACK_PT
        )
        if full or letter.char == "\n":
            columns.append([])
            used = 0.0
        columns[-1].append(letter)
        used += _step(letter)
    return [column for column in columns if column]
