"""Parsing pages by finding their tables first, and keeping a failure to its own image."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from PIL.Image import Image

from hwpgt.errors import HwpgtError
from hwpgt.parsers.base import Parsed, ReadWord
from hwpgt.table import Box, Table

# Crops in a dataset have 4 pt around the grid, which is this share of an A4 page's long side.
CROP_MARGIN_SHARE = 4 / 842

Detector = Callable[[Image], list[Box]]
CropParser = Callable[[Sequence[Image]], list[Parsed]]


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def answer_or_miss(parse: Callable[[Image], Parsed], image: Image) -> Parsed:
    """An HwpgtError is a fault of the set-up and stops the run; any other costs one image."""
    try:
        return parse(image)
    except HwpgtError:
        raise
    except (Exception, SystemExit) as error:
        return Parsed(error=describe(error))


def parse_detected(
    pages: Sequence[Image], detect: Detector, parse_crops: CropParser
) -> list[Parsed]:
    return [
        answer_or_miss(lambda page: _parse_page(page, detect(page), parse_crops), page)
        for page in pages
    ]


def _parse_page(page: Image, boxes_px: list[Box], parse_crops: CropParser) -> Parsed:
    margin_px = CROP_MARGIN_SHARE * max(page.size)
    whole = Box(0, 0, *page.size)
    crops_px = [Box(*map(round, box.grown(margin_px).clipped(whole))) for box in boxes_px]
    answers = parse_crops([page.crop(crop) for crop in crops_px])
    tables: list[Table] = []
    words: list[ReadWord] = []
    for answer, box, crop in zip(answers, boxes_px, crops_px, strict=True):
        words += [
            replace(word, box=word.box.moved(crop.x0, crop.y0), table=word.table + len(tables))
            for word in answer.words
        ]
        tables += [_on_page(table, box, crop) for table in answer.tables]
    # A crash or a timeout has no text, and that is what gets its page tried again.
    failed = sorted((each for each in answers if each.error), key=lambda each: each.raw is not None)
    if not failed:
        raw = "\n".join(answer.raw for answer in answers if answer.raw) or None
        return Parsed(tuple(tables), raw, words=tuple(words))
    share = f"{len(failed)} of the page's {len(answers)} tables failed: " if answers[1:] else ""
    return Parsed(tuple(tables), failed[0].raw, f"{share}{failed[0].error}", tuple(words))


def _on_page(table: Table, box_px: Box, crop_px: Box) -> Table:
    cells = tuple(
        replace(cell, box=cell.box.moved(crop_px.x0, crop_px.y0)) if cell.box else cell
        for cell in table.cells
    )
    return replace(table, cells=cells, box=box_px)
