"""From a document and its print to claims, and to reasons where there can be none."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import pymupdf

from hwpgt.hwp.document import Document
from hwpgt.hwp.text import cell_text
from hwpgt.table import Box
from hwpgt.truth.claims import Claim, PlacedCell, Rejection
from hwpgt.truth.pdf_page import PageReader
from hwpgt.truth.printed.by_clips import clipped_parts
from hwpgt.truth.printed.by_rules import ruled_parts
from hwpgt.truth.printed.identity import (
    HANGUL,
    MIN_SHARED_TEXT,
    lacks_hangul,
    shared_text_share,
    typed_letters,
)
from hwpgt.truth.printed.leftovers import Region, stray_grids, stray_neighbours
from hwpgt.truth.printed.parts import Part
from hwpgt.truth.printed.scale import scales_by_type, scales_by_windows
from hwpgt.truth.printed.search import Search
from hwpgt.truth.printed.sheets import Sheet, read_sheets
from hwpgt.truth.printed.spelling import unsigned
from hwpgt.truth.printed.targets import Target, targets_of
from hwpgt.truth.printed.trail import Trail

_NO_HANGUL = (
    "the PDF's text lacks its Hangul, which is set in outlines or in a font that does not name "
    "its characters: save it again with Hancom Office's Save as PDF"
)


class Located(NamedTuple):
    claims: list[Claim]
    rejections: list[Rejection]
    unlabelled: list[Region]
    """Other tables on the pages: a header's table again, or one that only the print has."""


def locate_tables(
    document: Document, pdf: pymupdf.Document, reader: PageReader | None = None
) -> Located:
    """Every table of `all_tables(document)` ends in claims or a rejection, and some in both."""
    targets = targets_of(document)
    if not targets:
        return Located([], [], [])
    sheets = read_sheets(pdf, reader)
    typed, printed = typed_letters(document), "".join(sheet.letters for sheet in sheets)
    is_lacking = lacks_hangul(typed, printed, sum(sheet.n_unnamed for sheet in sheets))
    if refusal := _refusal(typed, printed, has_pages=bool(sheets), is_lacking=is_lacking):
        return Located([], [Rejection(target.index, *refusal) for target in targets], [])
    located = _located(document, targets, sheets)
    # A print full of figures passes for the document's even with no Hangul at all.
    has_none = is_lacking and not HANGUL.search(printed)
    return _without_hangul(located, targets) if has_none else located


def _located(document: Document, targets: Sequence[Target], sheets: Sequence[Sheet]) -> Located:
    search = _searched(document, targets, sheets)
    unlabelled = list(_repeats(search, sheets))
    claims, rejections = [], []
    for trail in sorted(search.trails.values(), key=lambda trail: trail.parts[0].target.index):
        for outcome in _outcomes(trail, sheets, search):
            if isinstance(outcome, Claim):
                claims.append(outcome)
            else:
                rejections.append(outcome)
    complete = {target for target, trail in search.trails.items() if trail.complete}
    missing = [target for target in targets if target not in complete]
    seen = set()
    for region, target in stray_grids(sheets, search.is_taken, missing):
        if target:
            seen.add(target)
            detail = "the nearest table in the print has other rows, columns or text"
            rejections.append(Rejection(target.index, "grid_differs", detail, None, *region))
        else:
            unlabelled.append(region)
    rejections += (_not_found(target, search) for target in missing if target not in seen)
    rejections.sort(key=lambda rejection: rejection.table_index)
    return Located(claims, rejections, unlabelled)


def _refusal(
    typed: str, printed: str, *, has_pages: bool, is_lacking: bool
) -> tuple[str, str] | None:
    if not has_pages or (unsigned(typed) and not unsigned(printed)):
        return "no_text_layer", "the PDF has no readable text: it is a scan, or set in outlines"
    share = shared_text_share(typed, printed)
    if share >= MIN_SHARED_TEXT:
        return None
    if is_lacking:
        return "no_text_layer", _NO_HANGUL
    return "other_document", f"the PDF and the document share only {share:.0%} of their text"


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


def _searched(document: Document, targets: Sequence[Target], sheets: Sequence[Sheet]) -> Search:
    """By the cells' windows, unless the print turns out not to have them."""
    by_clips = Search(targets, sheets, scales_by_windows(document, targets, sheets), clipped_parts)
    by_clips.run()
    if 2 * _cells_found(by_clips) > sum(len(target.letters) for target in targets):
        return by_clips
    by_rules = Search(targets, sheets, scales_by_type(document, targets, sheets), ruled_parts)
    by_rules.run()
    return max(by_clips, by_rules, key=_cells_found)


def _cells_found(search: Search) -> int:
    return sum(trail.parts[-1].next_index for trail in search.trails.values())


def _outcomes(trail: Trail, sheets: Sequence[Sheet], search: Search) -> Iterator[Claim | Rejection]:
    for fragment, part in enumerate(trail.parts):
        index = part.target.index
        further = trail.parts[fragment + 1] if fragment + 1 < len(trail.parts) else None
        if strays := stray_neighbours(part, sheets[part.page], search.is_taken):
            box_pt = Box.around([part.box_pt, *strays])
            detail = "the print has cells that the document has not"
            yield Rejection(index, "grid_differs", detail, fragment, part.page, box_pt)
        elif not further and not trail.complete:
            row = part.target.table.cells[part.next_index].row
            detail = f"row {row} does not follow in the print"
            yield Rejection(index, "grid_differs", detail, fragment, part.page, part.box_pt)
        else:
            cells = tuple(_placed_cells(part, further, search.scale_of(part.target)))
            yield Claim(part.target.table, fragment, part.page, cells)


def _placed_cells(part: Part, further: Part | None, scale: float) -> Iterator[PlacedCell]:
    table = part.target.table
    going_on = {spot.slot.cell for spot in further.body} if further else set()
    for slot, box_pt, _ in part.spots:
        letters = None
        if slot.cell in going_on and not slot.repeated:
            letters = slot.offset, part.lowest[slot.cell]
        elif slot.resumed:
            letters = slot.offset, len(part.target.letters[slot.cell])
        edge_to_edge = box_pt.grown(table.cell_spacing_pt * scale / 2)
        yield PlacedCell(table.cells[slot.cell], edge_to_edge, letters)


def _repeats(search: Search, sheets: Sequence[Sheet]) -> Iterator[Region]:
    for target in (target for target in search.trails if target.recurring):
        for sheet in sheets:
            for trail in search.trails_on(target, sheet.number):
                search.take(trail.parts[0])
                yield Region(sheet.number, trail.parts[0].box_pt)


def _not_found(target: Target, search: Search) -> Rejection:
    what = "its later rows" if target in search.trails else "it"
    return Rejection(target.index, "not_in_print", f"nothing in the PDF matches {what}")
