"""Find the tables on a page, and confirm each by what was read in it."""

from __future__ import annotations

import re

import numpy as np

from hwpgt.korean import wording
from hwpgt.korean.values import value_of
from hwpgt.parsers.neural.detection import Detected, detect_tables
from hwpgt.parsers.neural.nodes import NodeScorer
from hwpgt.parsers.neural.preprocess import Preprocessed
from hwpgt.table import Parsed, Table

# A detected table is a picture if it has this many words, and under this share of them are sure.
_MIN_PICTURE_WORDS = 8
_MIN_SURE_SHARE = 0.15
_SURE_CONFIDENCE = 0.8

# A single column with fewer rows is a box of text under its heading.
_MIN_ROWS_OF_LIST = 3
# A banner's title has at most this many lines, after marks such as `Ⅱ`, `제3장` or `붙임 1`.
_MAX_TITLE_LINES = 2
_HEADING_MARK = re.compile(
    r"[\[<(]?(붙임|별첨|첨부|참고|별지|별표|서식|양식|부록|제)?([\d.-]{0,4}|[Ⅰ-ⅫIVXl]{1,4}\.?)[장절호]?[)>\]]?"
)
# The two framed columns of a question sheet are ruled just as two wordings set side by side are.
_QUESTION = re.compile(r"것은\s?\?|고르시오|쓰시오|[은는]\s?\?$", re.MULTILINE)
_MIN_QUESTIONS = 2


def find_tables(preprocessed: Preprocessed, network: NodeScorer) -> Detected:
    """Detect the tables, with their boxes in the image as it was given."""
    detected = detect_tables(preprocessed.primitives, network)
    return Detected(*map(preprocessed.upright.source_boxes, detected))


def confirmed(found: Parsed) -> Parsed:
    """Return the answer for a detected region if it is a table, or else say what it is."""
    if found.error or not (likeness := _likeness(found)):
        return found
    return Parsed(warnings=(f"was left out, as it looks like {likeness}",))


def _likeness(found: Parsed) -> str | None:
    """Name what a detected region looks like, unless that is a table."""
    is_sure = [word.confidence > _SURE_CONFIDENCE for word in found.words]
    if not found.tables or (
        len(is_sure) >= _MIN_PICTURE_WORDS and np.mean(is_sure) < _MIN_SURE_SHARE
    ):
        return "a picture"
    [table] = found.tables
    if table.n_cols == 1:
        return "a box of text" if table.n_rows < _MIN_ROWS_OF_LIST else None
    return _likeness_of_row(table) if table.n_rows == 1 else None


def _likeness_of_row(row: Table) -> str | None:
    """A row alone is often the end of the last page's table, and as often a banner."""
    cells = [cell for cell in row.cells if cell.text]
    if any(value_of(cell).is_numeric for cell in cells[1:]):
        return None
    if len(_QUESTION.findall("\n".join(cell.text for cell in cells))) >= _MIN_QUESTIONS:
        return "a sheet of questions"
    texts = ["".join(cell.text.split()) for cell in cells]
    if sum(map(wording.is_arrow, texts)) >= max(len(texts) // 2, 1):
        return "a flow chart"
    is_short = all(len(cell.text.splitlines()) <= _MAX_TITLE_LINES for cell in cells)
    is_title = all(map(_HEADING_MARK.fullmatch, texts[:-1]))
    return "a banner" if is_short and is_title else None
