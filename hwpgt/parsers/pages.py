"""Parsing a page by detecting its tables, parsing each crop, and moving the boxes back."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from PIL.Image import Image

from hwpgt.execution.isolation import isolate
from hwpgt.parsers.base import Parsed, ReadWord
from hwpgt.table import Box, Table

# Crops in a dataset have 4 pt around the grid, which is this share of an A4 page's long side.
CROP_MARGIN_SHARE = 4 / 842

Detector = Callable[[Image], list[Box]]
CropParser = Callable[[Sequence[Image]], list[Parsed]]


def miss(reason: str) -> Parsed:
    return Parsed(error=reason)


def answer_or_miss(parse: Callable[[Image], Parsed], image: Image) -> Parsed:
    """Parse one image. A crash costs only that image, unless the set-up is at fault."""
    [answer] = isolate(lambda _: [parse(image)], [image], miss)
    return answer


def about_part(box_px: Box, warning: str) -> str:
    """Make a sentence of what is said about one part of a page."""
    return f"the part at {[round(side) for side in box_px]} {warning}"


def parse_detected(
    pages: Sequence[Image],
    detect: Detector,
    parse_crops: CropParser,
    as_given: Callable[[Box], Box] = lambda box: box,
) -> list[Parsed]:
    """If the page has been turned, `as_given` moves back the boxes that warnings name."""
    return [
        answer_or_miss(lambda page: _parse_page(page, detect(page), parse_crops, as_given), page)
        for page in pages
    ]


def crop_box(box_px: Box, page: Image) -> Box:
    """Grow a table's box by the margin that a dataset's crops have, and round it to pixels."""
    margin_px = CROP_MARGIN_SHARE * max(page.size)
    return Box(*map(round, box_px.grown(margin_px).clipped(Box(0, 0, *page.size))))


def _parse_page(
    page: Image, boxes_px: list[Box], parse_crops: CropParser, as_given: Callable[[Box], Box]
) -> Parsed:
    crops_px = [crop_box(box, page) for box in boxes_px]
    answers = parse_crops([page.crop(crop) for crop in crops_px])
    answers = list(map(_with_warnings, answers, map(as_given, boxes_px)))
    page_answer = joined(list(map(_on_page, answers, boxes_px, crops_px)))
    if not page_answer.error or len(answers) == 1:
        return page_answer
    share = f"{sum(bool(answer.error) for answer in answers)} of the page's {len(answers)} tables"
    return replace(page_answer, error=f"{share} failed: {page_answer.error}")


def joined(answers: Sequence[Parsed]) -> Parsed:
    """Join the answers' tables into one answer, with the error and the text of one that failed."""
    tables: list[Table] = []
    words: list[ReadWord] = []
    for answer in answers:
        words += [replace(word, table=word.table + len(tables)) for word in answer.words]
        tables += answer.tables
    # A crash or a timeout has no text, and that is what gets its page tried again.
    failed = sorted((each for each in answers if each.error), key=lambda each: each.raw is not None)
    warnings = tuple(warning for answer in answers for warning in answer.warnings)
    if failed:
        return Parsed(tuple(tables), failed[0].raw, failed[0].error, tuple(words), warnings)
    raw = "\n".join(answer.raw for answer in answers if answer.raw) or None
    return Parsed(tuple(tables), raw, words=tuple(words), warnings=warnings)


def _with_warnings(answer: Parsed, box_px: Box) -> Parsed:
    """Say which part of the page each warning is about. No part is dropped without one."""
    warnings = answer.warnings
    if not (answer.tables or answer.error or warnings):
        warnings = ("looks like a table, but none was read in it",)
    return replace(answer, warnings=tuple(about_part(box_px, warning) for warning in warnings))


def _on_page(answer: Parsed, box_px: Box, crop_px: Box) -> Parsed:
    return replace(
        answer,
        tables=tuple(_table_on_page(table, box_px, crop_px) for table in answer.tables),
        words=tuple(replace(w, box=w.box.moved(crop_px.x0, crop_px.y0)) for w in answer.words),
    )


def _table_on_page(table: Table, box_px: Box, crop_px: Box) -> Table:
    cells = tuple(
        replace(cell, box=cell.box.moved(crop_px.x0, crop_px.y0)) if cell.box else cell
        for cell in table.cells
    )
    return replace(table, cells=cells, box=box_px)
