"""The stub: the columns at the left whose cells name the rows."""

from collections.abc import Sequence

from hwpgt.truth.entities import wording
from hwpgt.truth.entities.spots import Line, Spot, mostly, spots_of, written


def stub_end(heading: Sequence[Line], body: Sequence[Line]) -> int:
    """The first grid column that holds values. `heading` is empty for a continued table."""
    cells = spots_of(body)
    start = min(spot.left for spot in cells)
    last_start = max(spot.left for spot in (heading[-1] if heading else cells))
    end = min(spot.right for spot in _at(cells, start))
    if end > last_start or not _has_stub(heading, body, end):
        return start
    while following := _at(cells, end):
        next_end = min(spot.right for spot in following)
        if next_end > last_start or not _names_rows_too(heading, cells, following, end):
            break
        end = next_end
    return end


def _at(cells: Sequence[Spot], column: int) -> list[Spot]:
    return [spot for spot in cells if spot.left == column]


def _has_stub(heading: Sequence[Line], body: Sequence[Line], end: int) -> bool:
    names = [spot for spot in written(spots_of(body)) if spot.left < end]
    corner = written(line[0] for line in heading)
    if heading and (not corner or wording.is_corner_word(corner[0].text)):
        return True
    if not names:
        # The group's name is on an earlier page, or the first column only indents the second.
        return not heading or corner[-1].right > end
    if not mostly(wording.is_short(spot.text) for spot in names) or _are_amounts(names):
        return False
    rows = [texts for line in body if (texts := written(line))]
    if len(rows) > 1 or names[0].is_shaded:
        return True
    # One row is a record with no name, unless a word leads its numbers.
    first, *others = rows[0]
    is_word = not (first.is_quantity or wording.is_no_value(first.text))
    return is_word and all(spot.is_number for spot in others[:1])


def _names_rows_too(
    heading: Sequence[Line], cells: Sequence[Spot], column: Sequence[Spot], end: int
) -> bool:
    names = [spot for spot in written(column) if not wording.is_no_value(spot.text)]
    narrowest = min(column, key=lambda spot: spot.right)
    heads = [spot for spot in written(spots_of(heading)) if spot.left >= end]
    if heading and not any(map(narrowest.shares_column, heads)):
        # It lies under the corner, as the first column does.
        return not names or (
            mostly(wording.is_short(s.text) for s in names) and not _are_amounts(names)
        )
    is_numbering = mostly(wording.is_serial(spot.text) for spot in names) and any(
        wording.is_corner_word(head.text) for head in heads if head.shares_column(narrowest)
    )
    if not (is_numbering or mostly(spot.could_head for spot in names)):
        return False
    beyond = [spot for spot in cells if spot.left >= narrowest.right]
    if mostly(s.is_shaded for s in names) and not mostly(s.is_shaded for s in beyond):
        return True
    earlier = written(spot for spot in cells if spot.left < end)
    if not earlier:
        return True
    before = [spot for spot in cells if spot.right == end]
    if mostly(wording.is_serial(spot.text) for spot in written(before)):
        return True
    if any(sum(map(group.shares_row, names)) > 1 for group in before if group.cell.row_span > 1):
        return True
    # Before a block of numbers, words that tell apart rows whose headers so far are the same.
    repeats = len({spot.text for spot in written(before)}) < len(names)
    return repeats and mostly(spot.is_number for spot in written(beyond))


def _are_amounts(spots: Sequence[Spot]) -> bool:
    return mostly(spot.is_quantity and not wording.is_serial(spot.text) for spot in spots)
