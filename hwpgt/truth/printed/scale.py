"""How much smaller or larger than stored each section was printed."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from hwpgt.hwp.document import Document
from hwpgt.hwp.styles import PageSetup
from hwpgt.truth.printed.sheets import Sheet
from hwpgt.truth.printed.spelling import unsigned
from hwpgt.truth.printed.targets import Target

MIN_WITNESS_WIDTH_PT = 20.0


def section_scales(
    document: Document, targets: Sequence[Target], sheets: Sequence[Sheet]
) -> list[float]:
    """Measured on cells whose text occurs once; failing that, a page fills its sheet."""
    widths_pt: dict[str, list[float]] = defaultdict(list)
    for window in (window for sheet in sheets for window in sheet.windows):
        widths_pt[unsigned(window.letters)].append(window.box_pt.width)
    # Pages of one size are scaled alike.
    ratios: dict[tuple[float, float], list[float]] = defaultdict(list)
    for target in targets:
        page = document.sections[target.section].page
        for cell, letters in zip(target.table.cells, target.letters, strict=True):
            printed = widths_pt.get(unsigned(letters), [])
            if unsigned(letters) and len(printed) == 1 and cell.width_pt >= MIN_WITNESS_WIDTH_PT:
                ratios[page.width_pt, page.height_pt].append(printed[0] / cell.width_pt)
    return [
        median(ratios[page.width_pt, page.height_pt] or [_fitted(page, sheets)])
        for page in (section.page for section in document.sections)
    ]


def _fitted(page: PageSetup, sheets: Sequence[Sheet]) -> float:
    fits = (
        min(sheet.box_pt.width / page.width_pt, sheet.box_pt.height / page.height_pt)
        for sheet in sheets
    )
    return min(fits, key=lambda fit: abs(fit - 1))
