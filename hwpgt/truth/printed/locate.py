"""From a document and its print to claims, and to reasons where there can be none."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pymupdf

from hwpgt.hwp.document import Document
from hwpgt.table import Box
from hwpgt.truth.claims import Claim, PlacedCell, Rejection
from hwpgt.truth.printed.identity import MIN_SHARED_TEXT, shared_text_share, typed_letters
from hwpgt.truth.printed.leftovers import stray_grids, stray_neighbours
from hwpgt.truth.printed.parts import Part
from hwpgt.truth.printed.scale import section_scales
from hwpgt.truth.printed.search import Search
from hwpgt.truth.printed.sheets import Sheet, read_sheets
from hwpgt.truth.printed.spelling import unsigned
from hwpgt.truth.printed.targets import Target, targets_of
from hwpgt.truth.printed.trail import Trail


class Located(NamedTuple):
    claims: list[Claim]
    rejections: list[Rejection]
    repeats: list[Claim]
    """Later appearances of a table in a header or footer: no samples, but tables on their pages."""


def locate_tables(document: Document, pdf: pymupdf.Document) -> Located:
    """Every table of `all_tables(document)` ends in claims or a rejection, and some in both."""
    targets = targets_of(document)
    if not targets:
        return Located([], [], [])
    sheets = read_sheets(pdf)
    if refusal := _refusal(document, sheets):
        return Located([], [Rejection(target.index, *refusal) for target in targets], [])
    search = Search(targets, sheets, section_scales(document, targets, sheets))
    search.run()
    repeats = list(_repeats(search, sheets))
    claims, rejections = [], []
    for trail in sorted(search.trails.values(), key=lambda trail: trail.parts[0].target.index):
        for outcome in _outcomes(trail, sheets, search):
            if isinstance(outcome, Claim):
                claims.append(outcome)
            else:
                rejections.append(outcome)
    rejections += _missing(targets, sheets, search)
    return Located(claims, sorted(rejections, key=lambda rejection: rejection.table_index), repeats)


def _refusal(document: Document, sheets: Sequence[Sheet]) -> tuple[str, str] | None:
    typed, printed = typed_letters(document), "".join(sheet.letters for sheet in sheets)
    if not sheets or (unsigned(typed) and not unsigned(printed)):
        return "no_text_layer", "the PDF has no readable text: it is a scan, or set in outlines"
    share = shared_text_share(typed, printed)
    if share < MIN_SHARED_TEXT:
        return "other_document", f"the PDF and the document share only {share:.0%} of their text"
    return None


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
    going_on = {spot.slot.index for spot in further.body} if further else set()
    for slot, box_pt, _ in part.spots:
        letters = None
        if slot.index in going_on and not slot.repeated:
            letters = slot.offset, part.lowest[slot.index]
        elif slot.resumed:
            letters = slot.offset, len(part.target.letters[slot.index])
        edge_to_edge = box_pt.grown(table.cell_spacing_pt * scale / 2)
        yield PlacedCell(table.cells[slot.index], edge_to_edge, letters)


def _repeats(search: Search, sheets: Sequence[Sheet]) -> Iterator[Claim]:
    for target in search.trails:
        for sheet in sheets if target.recurring else ():
            for trail in search.trails_on(target, sheet.number):
                search.take(part := trail.parts[0])
                cells = tuple(_placed_cells(part, None, search.scale_of(target)))
                yield Claim(target.table, 0, part.page, cells)


def _missing(
    targets: Sequence[Target], sheets: Sequence[Sheet], search: Search
) -> Iterator[Rejection]:
    trails = search.trails
    missing = [target for target in targets if target not in trails or not trails[target].complete]
    seen = set(trails)
    for target, page, box_pt in stray_grids(sheets, search.is_taken, missing):
        seen.add(target)
        detail = "the nearest table in the print has other rows, columns or text"
        yield Rejection(target.index, "grid_differs", detail, None, page, box_pt)
    for target in missing:
        if target not in seen:
            yield Rejection(target.index, "not_in_print", "nothing in the PDF matches it")
