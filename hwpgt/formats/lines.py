"""Lines of text, cut from tables, for training a recogniser.

The lists are PaddleOCR's, which most recognisers' trainers read: a path, a tab and the text.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwpgt.formats.samples import Crop, Entry, Exporter, Samples, short_split, write_lines
from hwpgt.formats.stored_images import decode_rgb, encode_png
from hwpgt.korean.note_marks import with_raised_characters
from hwpgt.table import Box, Cell, Table, Word

# An em here is the height of the table's typical word.
MARGIN_EM = 0.2
MAX_GAP_EM = 3
"""A wider gap ends a line, as it does for a text detector."""
MAX_INTRUSION_EM = 0.15
"""Another word may reach this far into a line's box, as in tightly set text."""
MIN_SHARED_HEIGHT = 0.4
"""Words are on one line if this share of the lower one is level with the other."""
MAX_HEIGHT_PER_WIDTH = 1.8
"""Several letters in a box that is taller than this are turned or set vertically."""
RULE_WIDTH_PX = 2

# Alone in a crop, a full stop is a middle dot, and a comma is a quotation mark.
_KNOWN_BY_PLACE = re.compile(r"""[.,_'"`‘’“”¯‾\s]+""")


class Line(NamedTuple):
    text: str
    box_px: Box
    """This is the area to cut out, which shows the text and no other."""


class Writer(Exporter):
    """Writes `SPLIT.txt`, `images/ID/N.png`, and `dict.txt` with every character but the space."""

    batch_rows = 32
    row_cpu_s = 0.015

    def write(self, samples: Samples) -> None:
        tally = samples.counts.lines
        for crop in samples.crops():
            # An imported box may hold several lines, and a corrected word's box is an estimate.
            is_verified = crop["origin"] != "imported" and crop["review"] != "corrected"
            found = list(text_lines(crop.table, crop.words)) if is_verified else []
            tally.left_out.update(each for each in found if isinstance(each, str))
            if lines := [each for each in found if isinstance(each, Line)]:
                _write_crops(samples, crop, lines)
                tally.written[crop.split] += len(lines)
                samples.take(crop, writes_headers=False)
            else:
                samples.leave_out(crop, "no_lines")

    def finish(self, entries: Iterator[Entry], folder: Path, manifest: Mapping[str, Any]) -> None:
        characters: set[str] = set()

        def noted(entry: Entry) -> Entry:
            characters.update(entry.value.partition("\t")[2])
            return entry

        write_lines(map(noted, entries), folder)
        write_lines((Entry("dict.txt", each) for each in sorted(characters - {" "})), folder)


def _write_crops(samples: Samples, crop: Crop, lines: Sequence[Line]) -> None:
    pixels = np.asarray(decode_rgb(crop.picture.data))
    for number, (text, (x0, y0, x1, y1)) in enumerate(lines):
        rows, cols = (slice(max(math.floor(a), 0), math.ceil(b)) for a, b in ((y0, y1), (x0, x1)))
        samples.write(name := f"images/{crop.id}/{number}.png", encode_png(pixels[rows, cols]))
        samples.enter(f"{short_split(crop.split)}.txt", f"{name}\t{text}")


# Finding the lines


def text_lines(table: Table, words: Sequence[Word]) -> Iterator[Line | str]:
    """Yield each line of each cell, or the reason why it cannot be cut out with a true label."""
    if not words:
        return
    cutter = _Cutter(words)
    members = defaultdict(list)
    for index, word in enumerate(words):
        members[word.cell].append(index)
    for owner, own in members.items():
        cell = table.cells[owner]
        is_spelt = "".join(cell.text.split()) == "".join(words[index].text for index in own)
        if is_spelt and not cell.flags:
            yield from cutter.lines(cell, own)
        else:
            yield from ("flagged_cells" if cell.flags else "words_differ" for _ in cutter.runs(own))


class _Cutter:
    """Cuts the lines of one table. Words are given by their indices."""

    def __init__(self, words: Sequence[Word]) -> None:
        self._words = words
        self._boxes_px = np.array([word.box for word in words])
        self._em_px = median(word.box.height for word in words)

    def runs(self, own: Sequence[int]) -> Iterator[list[int]]:
        """Part a cell's words, which are in reading order, into those of each printed line."""
        run, line = [own[0]], self._words[own[0]].box
        for index in own[1:]:
            last, box = self._words[run[-1]].box, self._words[index].box
            is_level = box.clipped(line).height > MIN_SHARED_HEIGHT * min(box.height, line.height)
            if is_level and last.centre[0] <= box.x0 <= last.x1 + MAX_GAP_EM * self._em_px:
                run.append(index)
                line = Box.around((line, box))
            else:
                yield run
                run, line = [index], box
        yield run

    def lines(self, cell: Cell, own: Sequence[int]) -> Iterator[Line | str]:
        letters = [at for at, character in enumerate(cell.text) if not character.isspace()]
        ends = dict(zip(own, accumulate(len(self._words[i].text) for i in own), strict=True))
        waiting = list(self.runs(own))[::-1]
        while waiting:
            run = waiting.pop()
            first = ends[run[0]] - len(self._words[run[0]].text)
            text = _text_between(cell, letters[first], letters[ends[run[-1]] - 1] + 1)
            if any(_is_turned(self._words[index]) for index in run):
                yield "turned"
            elif _KNOWN_BY_PLACE.fullmatch(text):
                yield "lone_mark"
            elif box := self._area(run, cell.box):
                yield Line(text, box)
            elif half := len(run) // 2:
                # On a skewed page a long line's box takes in its neighbours, and a short one's not.
                waiting += [run[half:], run[:half]]
            else:
                yield "crowded"

    def _area(self, run: Sequence[int], cell_px: Box | None) -> Box | None:
        """Return the words' box with what margin there is room for, unless others lie in it."""
        ink = Box.around(self._words[index].box for index in run)
        # A dash is no taller than a rule, and would look like one if it filled its crop.
        margin_px, lack_px = MARGIN_EM * self._em_px, max(self._em_px - ink.height, 0) / 2
        x0, y0, x1, y1 = ink.grown(margin_px)
        area = Box(x0, y0 - lack_px, x1, y1 + lack_px)
        if cell_px:
            area = Box.around((ink, area.clipped(cell_px.grown(-RULE_WIDTH_PX))))
        core = ink.grown(-min(MAX_INTRUSION_EM * self._em_px, ink.height / 3, ink.width / 3))
        for index in _touching(self._boxes_px, area):
            if index not in run:
                if (other := self._words[index].box).clipped(core).area:
                    return None
                area = _clear_of(other, area, ink)
        return area if area.area else None


def _touching(boxes_px: NDArray[np.float64], box: Box) -> list[int]:
    x0, y0, x1, y1 = boxes_px.T
    found = np.flatnonzero((x0 < box.x1) & (x1 > box.x0) & (y0 < box.y1) & (y1 > box.y0))
    return list(found.tolist())


def _clear_of(other: Box, area: Box, ink: Box) -> Box:
    """Take back the margin on the side where another word lies."""
    gaps = (ink.x0 - other.x1, ink.y0 - other.y1, other.x0 - ink.x1, other.y0 - ink.y1)
    side = gaps.index(max(gaps))
    sides, room = list(area), max(gaps[side], 0)
    is_before = side < 2
    sides[side] = (
        max(area[side], ink[side] - room) if is_before else min(area[side], ink[side] + room)
    )
    return Box(*sides)


def _is_turned(word: Word) -> bool:
    return len(word.text) > 1 and word.box.height > MAX_HEIGHT_PER_WIDTH * word.box.width


def _text_between(cell: Cell, start: int, end: int) -> str:
    raised = tuple(
        (max(first, start) - start, min(last, end) - start)
        for first, last in cell.superscripts
        if first < end and last > start
    )
    return " ".join(with_raised_characters(cell.text[start:end], raised, caret="").split())
