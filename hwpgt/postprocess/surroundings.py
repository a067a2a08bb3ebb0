"""What stands round the tables of an upright page: its columns, and its lines of text.

The lines are found in the pixels, so a scan has them too. Reading them is left to the caller.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from hwpgt.korean import wording
from hwpgt.korean.units import stated_units
from hwpgt.table import Box

WORKING_SIDE_PX = 1100
MIN_INK_CONTRAST_LEVEL = 35
# These are shares of the page's long side, of which 10 pt on A4 is 0.012.
INK_WINDOW_SHARE = 0.025
TABLE_CLEARANCE_SHARE = 0.002
MAX_SPECK_SHARE = 0.002
MIN_LINE_HEIGHT_SHARE = 0.004
MAX_GAP_IN_LINE_SHARE = 0.0012
MAX_LINE_HEIGHT_SHARE = 0.05
MAX_CAPTION_GAP_SHARE = 0.045
GUTTER_REACH_SHARE = 0.004
MAX_MARKS_IN_GUTTER = 3
"""A page number or a running head may cross the gutter."""
MAX_CAPTION_LINES = 3
MIN_FULL_LINE_SHARE = 0.7
"""This is a share of the page's width."""
MAX_LEADING_RATIO = 1.2

# Reports end their sentences with a noun made of a verb.
_VERB_ENDING = re.compile(r"([하되있없같였았었]음|[^포]함|됨|[한된는있없같]다)\.?$|다\.$")
# A bullet point that is no heading states an amount, has a clause, or ends as a sentence does.
_POINT = re.compile(rf"\d,\d{{3}}|\d%|[을를며고] |\w\w[은는] |{_VERB_ENDING.pattern}")


class Line(NamedTuple):
    """A line of text, or a picture, that is in no table."""

    box: Box
    text: str = ""
    """It is empty if the line was not read."""


class Surroundings(NamedTuple):
    frame: Box
    """This is the page, or the half of it that holds the table if it is set in two columns."""
    above: tuple[Line, ...] = ()
    below: tuple[Line, ...] = ()
    """Both start at the table, and end at the next table or the edge of the frame."""
    head: Line | None = None
    """This is the frame's first line, which may be a running head."""

    def read(self, texts: Mapping[Box, str]) -> "Surroundings":
        """Return them with the texts of the lines above."""
        above = tuple(Line(line.box, texts.get(line.box, "")) for line in self.above)
        return self._replace(
            above=above, head=self.head and Line(self.head.box, texts.get(self.head.box, ""))
        )


class Caption(NamedTuple):
    title: str | None = None
    unit: str | None = None
    """This is the unit line as printed, such as `(단위: 백만원)`."""


def lines_to_read(table: Box, around: Surroundings) -> list[Line]:
    """Return the lines that could be the table's caption, or a running head."""
    lines = around.above if len(around.above) <= MAX_CAPTION_LINES else _near(table, around)
    most_px = MAX_LINE_HEIGHT_SHARE * max(around.frame[2:])
    return [line for line in (*lines, around.head) if line and line.box.height <= most_px]


def _near(table: Box, around: Surroundings) -> Iterator[Line]:
    top_px = table.y0
    for line in around.above[:MAX_CAPTION_LINES]:
        if top_px - line.box.y1 > MAX_CAPTION_GAP_SHARE * max(around.frame[2:]):
            return
        yield line
        top_px = line.box.y0


def caption_of(table: Box, around: Surroundings) -> Caption:
    """Go up from the table, past its unit line, remarks and bullet points, to its title."""
    unit, is_adjacent = None, True
    for index, line in enumerate(_near(table, around)):
        unit = unit or (stated_units(line.text) if is_adjacent else None) or None
        title, marker = wording.title_in(line.text), wording.list_marker(line.text)
        if title and not marker and _runs_on(around.above[index + 1 :][:1], line, around.frame):
            break
        if wording.has_bullet(title) and _POINT.search(title):
            is_adjacent = False
        elif title and not _VERB_ENDING.search(title) and (is_adjacent or marker):
            return Caption(title, unit)
        elif not stated_units(line.text) and marker != wording.IN_BRACKETS:
            break
    return Caption(None, unit)


def _runs_on(before: Sequence[Line], line: Line, frame: Box) -> bool:
    """Return whether the line only ends a paragraph, and so is not centred like a caption."""
    is_centred = abs(line.box.centre[0] - frame.centre[0]) < line.box.height
    return not is_centred and any(
        other.box.width > MIN_FULL_LINE_SHARE * frame.width
        and line.box.y0 - other.box.y1 < MAX_LEADING_RATIO * line.box.height
        for other in before
    )


def surroundings_of(page: Image, tables_px: Sequence[Box]) -> list[Surroundings]:
    marks = _marks(page, tables_px)
    whole = Box(0, 0, *page.size)
    halves = whole._replace(x1=page.width / 2), whole._replace(x0=page.width / 2)
    gutter_px = GUTTER_REACH_SHARE * max(page.size)
    x0, _, x1, _ = np.vstack([marks, tables_px]).T
    crosses = (x0 < halves[0].x1 + gutter_px) & (x1 > halves[0].x1 - gutter_px)
    has_columns = crosses.sum() <= MAX_MARKS_IN_GUTTER and not crosses[len(marks) :].any()
    found = []
    for table in tables_px:
        frame = halves[table.centre[0] > halves[0].x1] if has_columns else whole
        found.append(_around(table, frame, tables_px, marks, max(page.size)))
    return found


def _marks(page: Image, tables_px: Sequence[Box]) -> NDArray[np.float64]:
    """Return the box of each blob of ink outside the tables, without specks, rules and frames."""
    factor = max(round(max(page.size) / WORKING_SIDE_PX), 1)
    gray = np.asarray(page.reduce(factor).convert("L"))
    side = max(gray.shape)
    window = 2 * max(round(INK_WINDOW_SHARE * side / 2), 1) + 1
    ink = cv2.adaptiveThreshold(
        gray, 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, window, MIN_INK_CONTRAST_LEVEL
    )
    tables = [box.scaled(1 / factor).grown(TABLE_CLEARANCE_SHARE * side) for box in tables_px]
    for left, top, right, bottom in np.rint(tables).clip(0).astype(int):
        ink[top:bottom, left:right] = 0
    x0, y0, width, height = cv2.connectedComponentsWithStats(ink)[2][1:, :4].T
    x1, y1 = x0 + width, y0 + height
    is_speck = np.maximum(width, height) <= MAX_SPECK_SHARE * side
    is_rule = (np.minimum(width, height) < MIN_LINE_HEIGHT_SHARE * side) & (
        np.maximum(width, height) > window
    )
    # A scanner leaves its shadow along the edges.
    is_frame = (x0 == 0) | (y0 == 0) | (x1 == gray.shape[1]) | (y1 == gray.shape[0])
    for x, y in (table.centre for table in tables):
        is_frame |= (x0 < x) & (x < x1) & (y0 < y) & (y < y1)
    boxes = np.stack([x0, y0, x1, y1], axis=1)[~(is_speck | is_rule | is_frame)]
    return np.asarray(boxes * factor, np.float64)


def _around(
    table: Box, frame: Box, tables: Sequence[Box], marks: NDArray[np.float64], side_px: int
) -> Surroundings:
    left, top, right, bottom = frame
    for other in tables:
        # Tables that stand side by side each have their own title.
        if other.y0 < table.y1 and table.y0 < other.y1:
            if other.centre[0] < table.x0:
                left = max(left, (other.x1 + table.x0) / 2)
            elif other.centre[0] > table.x1:
                right = min(right, (table.x1 + other.x0) / 2)
        elif left < other.centre[0] < right and other.y1 <= table.y0:
            top = max(top, other.y1)
        elif left < other.centre[0] < right:
            bottom = min(bottom, other.y0)
    above = _lines(marks, Box(left, top, right, table.y0), side_px)
    below = _lines(marks, Box(left, table.y1, right, bottom), side_px)
    heads = _lines(marks, frame._replace(y1=table.y0), side_px)
    return Surroundings(frame, above[::-1], below, heads[0] if heads else None)


def _lines(marks: NDArray[np.float64], room: Box, side_px: int) -> tuple[Line, ...]:
    """Gather the marks in the room into lines, from the top."""
    x, y = ((marks[:, :2] + marks[:, 2:]) / 2).T
    inside = marks[(room.x0 <= x) & (x < room.x1) & (room.y0 <= y) & (y < room.y1)]
    inside = inside[np.argsort(inside[:, 1])]
    reached = np.maximum.accumulate(inside[:, 3])
    starts = np.flatnonzero(inside[1:, 1] - reached[:-1] > MAX_GAP_IN_LINE_SHARE * side_px) + 1
    bands = (band for band in np.split(inside, starts) if len(band))
    boxes = (Box(*band[:, :2].min(0).tolist(), *band[:, 2:].max(0).tolist()) for band in bands)
    return tuple(Line(box) for box in boxes if box.height >= MIN_LINE_HEIGHT_SHARE * side_px)
