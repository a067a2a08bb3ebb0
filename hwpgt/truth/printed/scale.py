"""How much smaller or larger than stored each section was printed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from statistics import median

from hwpgt.hwp.document import Document
from hwpgt.hwp.styles import PageSetup, Script
from hwpgt.hwp.text import printed_runs
from hwpgt.truth.printed.sheets import Sheet
from hwpgt.truth.printed.spelling import letters_of, unsigned
from hwpgt.truth.printed.targets import Target

MIN_WITNESS_WIDTH_PT = 20.0
MIN_WITNESS_LETTERS = 2
MAX_TYPE_WITNESSES = 50
# Type is sized in whole dots of the printer, so it gives the scale only this closely.
TYPE_SIZE_TOLERANCE = 0.02


def scales_by_windows(
    document: Document, targets: Sequence[Target], sheets: Sequence[Sheet]
) -> list[float]:
    """Measured on the widths of cells whose text occurs once."""
    widths_pt: dict[str, list[float]] = defaultdict(list)
    for window in (window for sheet in sheets for window in sheet.windows):
        widths_pt[unsigned(window.letters)].append(window.box_pt.width)
    ratios: dict[tuple[float, float], list[float]] = defaultdict(list)
    for target in targets:
        for cell, letters in zip(target.table.cells, target.letters, strict=True):
            printed = widths_pt.get(unsigned(letters), [])
            if unsigned(letters) and len(printed) == 1 and cell.width_pt >= MIN_WITNESS_WIDTH_PT:
                page = document.sections[target.section].page
                ratios[_size(page)].append(printed[0] / cell.width_pt)
    rough = scales_by_type(document, targets, sheets)
    return [
        median(ratios[_size(section.page)] or [scale])
        for section, scale in zip(document.sections, rough, strict=True)
    ]


def scales_by_type(
    document: Document, targets: Sequence[Target], sheets: Sequence[Sheet]
) -> list[float]:
    """Measured on the size of the letters, and made exact if a page then fills its sheet."""
    by_size: dict[tuple[float, float], list[Target]] = defaultdict(list)
    for target in targets:
        by_size[_size(document.sections[target.section].page)].append(target)
    scales = {}
    for size in {_size(section.page) for section in document.sections}:
        rough = median([*islice(_type_ratios(by_size[size], sheets), MAX_TYPE_WITNESSES)] or [1.0])
        nearest = min(_usual_scales(size, sheets), key=lambda usual: abs(usual - rough))
        scales[size] = nearest if abs(nearest - rough) <= TYPE_SIZE_TOLERANCE * rough else rough
    return [scales[_size(section.page)] for section in document.sections]


def _size(page: PageSetup) -> tuple[float, float]:
    """Pages of one size are scaled alike."""
    return page.width_pt, page.height_pt


def _type_ratios(targets: Iterable[Target], sheets: Sequence[Sheet]) -> Iterator[float]:
    cells = (cell for target in targets for cell in target.table.cells)
    for run in (run for cell in cells for run in printed_runs(cell.paragraphs)):
        letters, style = letters_of(run.text), run.style
        size_pt = style.size_pt * style.scripts[Script.HANGUL].size
        if len(unsigned(letters)) < MIN_WITNESS_LETTERS or style.superscript or size_pt <= 0:
            continue
        for sheet in sheets:
            if (start := sheet.letters.find(letters)) >= 0:
                yield float(sheet.pens.size[start]) / size_pt
                break


def _usual_scales(size: tuple[float, float], sheets: Sequence[Sheet]) -> Iterator[float]:
    """As it is, filling the sheet, or filling half of it."""
    width_pt, height_pt = size
    yield 1.0
    for box in {sheet.box_pt for sheet in sheets}:
        for across, down in (1, 1), (2, 1), (1, 2):
            yield min(box.width / across / width_pt, box.height / down / height_pt)
