"""From a document and its print to claims, and to reasons where there can be none.

`locate_tables` takes these steps:

1. It makes sure that the PDF is a print of this document. Documents made from one template share
   whole tables, so the whole text must settle that.
2. It measures how much smaller or larger than stored each section was printed.
3. It searches for the tables, and turns each part that was found into a claim or a rejection.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwpgt.hwp.document import Document, Equation, Paragraph, TextRun, paragraphs_of
from hwpgt.hwp.styles import PageSetup, Script
from hwpgt.hwp.text import cell_text, printed_runs
from hwpgt.korean.folding import letters_of, unsigned
from hwpgt.pdf.document import Pdf
from hwpgt.pdf.page import PageCache
from hwpgt.table import Box
from hwpgt.truth.claims import Claim, PlacedCell, Rejection
from hwpgt.truth.printed.by_clips import clipped_parts
from hwpgt.truth.printed.by_rules import ruled_parts
from hwpgt.truth.printed.pages import PrintedSheet, read_sheets
from hwpgt.truth.printed.parts import Opening, Part, Target, targets_of
from hwpgt.truth.printed.search import (
    Continuation,
    Finder,
    Region,
    Search,
    unmatched_neighbours,
    unmatched_regions,
)

# 1. Whose print it is:
PHRASE_LETTERS = 6
# Real prints share 85% or more with their documents; other issues of one template, under 50%.
MIN_SHARED_TEXT = 0.7
# A document with no text of its own still prints page numbers and equations.
MAX_UNTYPED_PHRASES = 200
# An equation prints letters that the text lacks, so no phrase runs across one.
_EQUATION = "\n"
_HASH_FACTOR = 0x10FFFF + 2
# A text layer that names glyphs at random gives a few of them Hangul's codes.
MAX_STRAY_HANGUL = 0.2
# Whole prints leave only some bullets and signs unnamed.
MAX_UNNAMED_SHARE = 0.1
MIN_LOWER_CASE_IN_ENGLISH = 0.5
HANGUL = re.compile("[가-힣]")
_LOWER_CASE = re.compile("[a-z]")

# 2. Scale:
MIN_WITNESS_WIDTH_PT = 20.0
MIN_WITNESS_LETTERS = 2
MAX_TYPE_WITNESSES = 50
# Type is sized in whole dots of the printer, so it gives the scale only this closely.
TYPE_SIZE_TOLERANCE = 0.02

# 3. Claims and rejections:
# Clips that account for fewer of the cells found are round strings, and match cells by chance.
MIN_CLIPPED_SHARE = 0.1
_NO_HANGUL = (
    "the PDF's text lacks its Hangul, which is set in outlines or in a font that does not name "
    "its characters: save it again with Hancom Office's Save as PDF"
)


class Located(NamedTuple):
    claims: list[Claim]
    rejections: list[Rejection]
    unlabelled: list[Region]
    """These are other tables on the pages: a header's table again, or one only the print has."""


def locate_tables(document: Document, pdf: Pdf, cache: PageCache | None = None) -> Located:
    """Every table of `all_tables(document)` ends in claims or a rejection, and some in both."""
    targets = targets_of(document)
    if not targets:
        return Located([], [], [])
    sheets = read_sheets(pdf, cache)
    typed, printed = _typed_letters(document), "".join(sheet.letters for sheet in sheets)
    is_lacking = _lacks_hangul(typed, printed, sum(sheet.n_unnamed for sheet in sheets))
    if refusal := _refusal(typed, printed, has_pages=bool(sheets), is_lacking=is_lacking):
        return Located([], [Rejection(target.index, *refusal) for target in targets], [])
    located = _located(document, targets, sheets)
    # A print full of figures passes for the document's even with no Hangul at all.
    has_none = is_lacking and not HANGUL.search(printed)
    return _without_hangul(located, targets) if has_none else located


# --- 1. Whose print it is


def _refusal(
    typed: str, printed: str, *, has_pages: bool, is_lacking: bool
) -> tuple[str, str] | None:
    if not has_pages or (unsigned(typed).strip(_EQUATION) and not unsigned(printed)):
        return "no_text_layer", "the PDF has no readable text: it is a scan, or set in outlines"
    share = _shared_text_share(typed, printed)
    if share >= MIN_SHARED_TEXT:
        return None
    if is_lacking:
        return "no_text_layer", _NO_HANGUL
    return "other_document", f"the PDF and the document share only {share:.0%} of their text"


def _typed_letters(document: Document) -> str:
    """Return the document's letters, with a mark where each equation stands."""
    texts = (text for section in document.sections for text in _texts(section.paragraphs))
    return "".join(_EQUATION if text is None else letters_of(text) for text in texts)


def _shared_text_share(typed: str, printed: str) -> float:
    """Return the share of the shorter text's phrases that the other has.

    A print may be of some pages only, or have attachments bound in.
    """
    ours, theirs = _phrases(typed), _phrases(printed)
    if not len(ours):
        return float(len(theirs) <= MAX_UNTYPED_PHRASES)
    shared = len(np.intersect1d(ours, theirs, assume_unique=True))
    return shared / max(min(len(ours), len(theirs)), 1)


def _lacks_hangul(typed: str, printed: str, n_unnamed: int) -> bool:
    """Return whether the print's text has lost its Hangul, rather than saying other things."""
    typed_share, printed_share = _share(HANGUL, typed), _share(HANGUL, printed)
    if typed_share and n_unnamed > MAX_UNNAMED_SHARE * len(printed):
        return True
    if printed_share >= MAX_STRAY_HANGUL * typed_share:
        return False
    if _share(_LOWER_CASE, printed) < MIN_LOWER_CASE_IN_ENGLISH:
        return True
    # The English is either what is left of this document, or another one.
    rest = HANGUL.sub("", typed)
    return len(_phrases(rest)) > 0 and _shared_text_share(rest, printed) >= MIN_SHARED_TEXT


def _share(letter: re.Pattern[str], letters: str) -> float:
    return len(letter.findall(letters)) / max(len(letters), 1)


def _texts(paragraphs: Iterable[Paragraph]) -> Iterator[str | None]:
    for paragraph in paragraphs:
        if paragraph.marker:
            yield paragraph.marker.text
        for item in paragraph.items:
            if isinstance(item, TextRun):
                yield item.text
            elif isinstance(item, Equation):
                yield None
            else:
                yield from _texts(paragraphs_of(item))


def _phrases(letters: str) -> NDArray[np.uint64]:
    """Return a hash of each distinct run of PHRASE_LETTERS letters."""
    codes = np.frombuffer(unsigned(letters).encode("utf-32-le"), np.uint32)
    count = max(len(codes) - PHRASE_LETTERS + 1, 0)
    hashes, is_unbroken = np.zeros(count, np.uint64), np.ones(count, np.bool_)
    for shift in range(PHRASE_LETTERS):
        hashes = hashes * np.uint64(_HASH_FACTOR) + codes[shift : shift + count]
        is_unbroken &= codes[shift : shift + count] != ord(_EQUATION)
    return np.unique(hashes[is_unbroken])


# --- 2. Scale


def scales_by_windows(
    document: Document, targets: Sequence[Target], sheets: Sequence[PrintedSheet]
) -> list[float]:
    """Return each section's scale, measured on the widths of cells whose text occurs once."""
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
    document: Document, targets: Sequence[Target], sheets: Sequence[PrintedSheet]
) -> list[float]:
    """Return each section's scale by its type size, made exact if a page then fills its sheet."""
    by_size: dict[tuple[float, float], list[Target]] = defaultdict(list)
    for target in targets:
        by_size[_size(document.sections[target.section].page)].append(target)
    scales = {}
    for size in {_size(section.page) for section in document.sections}:
        ratios = [*islice(_type_ratios(by_size[size], sheets), MAX_TYPE_WITNESSES)]
        # Words that are printed twice may be those of the prose, which has another size.
        sure = [ratio for ratio, is_unique in ratios if is_unique]
        rough = median(sure or [ratio for ratio, _ in ratios] or [1.0])
        scales[size] = _made_exact(rough, size, sheets)
    return [scales[_size(section.page)] for section in document.sections]


def _made_exact(rough: float, size: tuple[float, float], sheets: Sequence[PrintedSheet]) -> float:
    nearest = min(_usual_scales(size, sheets), key=lambda usual: abs(usual - rough))
    return nearest if abs(nearest - rough) <= TYPE_SIZE_TOLERANCE * rough else rough


def _size(page: PageSetup) -> tuple[float, float]:
    """Pages of one size are scaled alike."""
    return page.width_pt, page.height_pt


def _type_ratios(
    targets: Iterable[Target], sheets: Sequence[PrintedSheet]
) -> Iterator[tuple[float, bool]]:
    """Yield each run's printed size over its stored size, and whether it is printed only once."""
    cells = (cell for target in targets for cell in target.table.cells)
    for run in (run for cell in cells for run in printed_runs(cell.paragraphs)):
        letters, style = letters_of(run.text), run.style
        size_pt = style.size_pt * style.scripts[Script.HANGUL].size
        if len(unsigned(letters)) < MIN_WITNESS_LETTERS or style.superscript or size_pt <= 0:
            continue
        for sheet in sheets:
            if (start := sheet.letters.find(letters)) >= 0:
                count = sum(each.letters.count(letters) for each in sheets)
                yield float(sheet.pens.size[start]) / size_pt, count == 1
                break


def _usual_scales(size: tuple[float, float], sheets: Sequence[PrintedSheet]) -> Iterator[float]:
    """Yield the scales at which a page is as stored, fills its sheet, or fills half of it."""
    width_pt, height_pt = size
    yield 1.0
    for box in {sheet.box_pt for sheet in sheets}:
        for across, down in (1, 1), (2, 1), (1, 2):
            yield min(box.width / across / width_pt, box.height / down / height_pt)


# --- 3. Claims and rejections


def _located(
    document: Document, targets: Sequence[Target], sheets: Sequence[PrintedSheet]
) -> Located:
    search = _searched(document, targets, sheets)
    unlabelled = list(_repeats(search, sheets))
    claims, rejections = [], []
    for continuation in sorted(
        search.continuations.values(), key=lambda continuation: continuation.parts[0].target.index
    ):
        for outcome in _outcomes(continuation, sheets, search):
            if isinstance(outcome, Claim):
                claims.append(outcome)
            else:
                rejections.append(outcome)
    complete = {
        target for target, continuation in search.continuations.items() if continuation.complete
    }
    missing = [target for target in targets if target not in complete]
    seen = set()
    for region, target in unmatched_regions(sheets, search.is_taken, missing):
        if target:
            seen.add(target)
            detail = "the nearest table in the print has other rows, columns or text"
            rejections.append(Rejection(target.index, "grid_differs", detail, None, *region))
        else:
            unlabelled.append(region)
    rejections += (_not_found(target, search) for target in missing if target not in seen)
    rejections.sort(key=lambda rejection: rejection.table_index)
    return Located(claims, rejections, unlabelled)


def _without_hangul(located: Located, targets: Sequence[Target]) -> Located:
    """Whatever holds Hangul is rejected for the PDF's lack of it, and not as a changed table."""
    indices = {target.table: target.index for target in targets}
    rejections = [
        replace(rejection, reason="no_text_layer", detail=_NO_HANGUL)
        if any(map(HANGUL.search, targets[rejection.table_index].letters))
        else rejection
        for rejection in located.rejections
    ]
    claims = []
    for claim in located.claims:
        if any(HANGUL.search(cell_text(placed.cell).text) for placed in claim.cells):
            place = claim.fragment, claim.page, claim.box_pt
            rejections.append(Rejection(indices[claim.table], "no_text_layer", _NO_HANGUL, *place))
        else:
            claims.append(claim)
    rejections.sort(key=lambda rejection: rejection.table_index)
    return Located(claims, rejections, located.unlabelled)


def _searched(
    document: Document, targets: Sequence[Target], sheets: Sequence[PrintedSheet]
) -> Search:
    """Search by the cells' windows, by rules, or by both, as the print turns out to need."""

    def searched(scales: Sequence[float], *finders: Finder) -> Search:
        search = Search(targets, sheets, scales, partial(_parts_by_any, finders))
        search.run()
        return search

    scales = scales_by_windows(document, targets, sheets)
    best = searched(scales, clipped_parts)
    n_cells, n_clipped = sum(len(target.letters) for target in targets), _cells_found(best)
    finders: tuple[Finder, ...] = clipped_parts, ruled_parts
    if 2 * n_clipped <= n_cells:
        type_scales = scales_by_type(document, targets, sheets)
        by_rules = searched(type_scales, ruled_parts)
        if _cells_found(by_rules) > _cells_found(best):
            best, scales, finders = by_rules, type_scales, finders[::-1]
    if n_clipped < MIN_CLIPPED_SHARE * _cells_found(best) or best.has_found_all():
        return best
    # Polaris Office gives a blank cell no window, so only some of its tables have them all.
    sizes = (_size(section.page) for section in document.sections)
    exact = [_made_exact(scale, size, sheets) for scale, size in zip(scales, sizes, strict=True)]
    return max(best, searched(exact, *finders), key=_cells_found)


def _parts_by_any(
    finders: Sequence[Finder], opening: Opening, sheet: PrintedSheet, scale: float
) -> Iterator[Part]:
    """Yield what each finder sees, but for the parts that an earlier one has already given."""
    given: list[Part] = []
    for find in finders:
        earlier = tuple(given)
        for part in find(opening, sheet, scale):
            if not any(map(part.is_same_as, earlier)):
                given.append(part)
                yield part


def _cells_found(search: Search) -> int:
    return sum(continuation.parts[-1].next_index for continuation in search.continuations.values())


def _outcomes(
    continuation: Continuation, sheets: Sequence[PrintedSheet], search: Search
) -> Iterator[Claim | Rejection]:
    for fragment, part in enumerate(continuation.parts):
        index = part.target.index
        further = (
            continuation.parts[fragment + 1] if fragment + 1 < len(continuation.parts) else None
        )
        if unmatched := unmatched_neighbours(part, sheets[part.page], search.is_taken):
            box_pt = Box.around([part.box_pt, *unmatched])
            detail = "the print has cells that the document has not"
            yield Rejection(index, "grid_differs", detail, fragment, part.page, box_pt)
        elif not further and not continuation.complete:
            row = part.target.table.cells[part.next_index].row
            detail = f"row {row} does not follow in the print"
            yield Rejection(index, "grid_differs", detail, fragment, part.page, part.box_pt)
        else:
            cells = tuple(_placed_cells(part, further, search.scale_of(part.target)))
            yield Claim(part.target.table, fragment, part.page, cells)


def _placed_cells(part: Part, further: Part | None, scale: float) -> Iterator[PlacedCell]:
    table = part.target.table
    going_on = {cell.slot.cell_index for cell in further.body} if further else set()
    for slot, box_pt, _ in part.cells:
        letters = None
        if slot.cell_index in going_on and not slot.repeated:
            letters = slot.offset, part.lowest[slot.cell_index]
        elif slot.resumed:
            letters = slot.offset, len(part.target.letters[slot.cell_index])
        edge_to_edge = box_pt.grown(table.cell_spacing_pt * scale / 2)
        yield PlacedCell(table.cells[slot.cell_index], edge_to_edge, letters)


def _repeats(search: Search, sheets: Sequence[PrintedSheet]) -> Iterator[Region]:
    for target in (target for target in search.continuations if target.recurring):
        for sheet in sheets:
            for continuation in search.continuations_on(target, sheet.number):
                search.take(continuation.parts[0])
                yield Region(sheet.number, continuation.parts[0].box_pt)


def _not_found(target: Target, search: Search) -> Rejection:
    what = "its later rows" if target in search.continuations else "it"
    return Rejection(target.index, "not_in_print", f"nothing in the PDF matches {what}")
