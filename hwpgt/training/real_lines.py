"""Lines of a dataset's table, cut as the parser cuts them and labelled with the truth's words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hwpgt.parsers.neural.alphabet import SPACE, class_of
from hwpgt.parsers.neural.cell_lines import TextLine, cut_lines
from hwpgt.parsers.neural.marks import Sheet
from hwpgt.table import Box, Cell, Word
from hwpgt.training.drawn_lines import TrainingLine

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
