"""Whether some rows begin with column headers, and how many rows those take."""

from collections.abc import Sequence

from hwpgt.truth.entities import wording
from hwpgt.truth.entities.spots import Line, Spot, mostly, spots_of, written

MAX_HEADING_ROWS = 6
MIN_ROWS_OF_A_LIST = 4
MIN_COLUMNS_BY_POSITION = 3


def marked_heading(lines: Sequence[Line]) -> int:
    """The number of header rows, if fill, weight or the header flag sets them apart; or 0."""
    depth = _depth(lines)
    if not depth:
        return 0
    names = written(spots_of(lines[:depth]))
    # The corner is often styled as the row headers are, or not at all.
    heads = [spot for spot in names if spot.left > 0]
    under = [spot for spot in spots_of(lines[depth:]) if spot.left > 0]
    if not mostly(wording.is_short(spot.text) for spot in names):
        return 0
    stands_out = any(not any(map(spot.has_fill_of, heads)) for spot in under)
    if all(s.is_shaded for s in heads) and stands_out and not _alternates(lines[0], lines[depth]):
        return depth
    is_flagged = all(s.cell.header for s in heads) and not all(s.cell.header for s in under)
    is_bold = all(s.look.bold for s in names) and not mostly(s.look.bold for s in written(under))
    return depth if (is_flagged or is_bold) and _reads_as_heading(lines, depth) else 0


def worded_heading(lines: Sequence[Line]) -> int:
    """The number of header rows, if their words or the numbers under them show it; or 0."""
    depth = _depth(lines)
    if not depth or not _reads_as_heading(lines, depth):
        return 0
    first = lines[0]
    names = written(spots_of(lines[:depth]))
    is_named = wording.is_corner_word(first[0].text) or any(
        wording.is_column_name(spot.text) for spot in names if spot.left > 0
    )
    body = written(spots_of(lines[depth:]))
    over_numbers = any(
        mostly(spot.is_number for spot in body if spot.left > 0 and spot.shares_column(name))
        for name in names
    )
    over_numbered = mostly(line[0].is_number for line in lines[depth:])
    over_lists = len(lines) > depth + 1 and all(
        wording.has_bullet(line[-1].text) for line in lines[depth:]
    )
    is_unlike_rest = (over_numbered or over_lists) and not wording.is_field_name(first[0].text)
    return depth if is_named or over_numbers or is_unlike_rest else 0


def placed_heading(lines: Sequence[Line]) -> int:
    """The number of header rows, if nothing speaks for them but that they come first; or 0."""
    depth = _depth(lines)
    if not depth or not _reads_as_heading(lines, depth):
        return 0
    last = lines[depth - 1]
    edges = {spot.left for spot in last}
    lined_up = mostly(edges <= {spot.left for spot in line} for line in lines[depth:])
    is_full = len(written(last)) >= max(MIN_COLUMNS_BY_POSITION, len(last) - 1)
    return depth if lined_up and is_full else 0


def inner_heading(lines: Sequence[Line]) -> int:
    """The number of header rows of a small table that fills a form's field; or 0."""
    if len(lines[0]) < MIN_COLUMNS_BY_POSITION:
        return 0
    depth = placed_heading(lines)
    awaits_entries = depth and not written(lines[depth][1:])
    return marked_heading(lines) or worded_heading(lines) or (depth if awaits_entries else 0)


def _reads_as_heading(lines: Sequence[Line], depth: int) -> bool:
    first = lines[0]
    # Age groups and size classes read as quantities, but a blank corner shows what they are.
    enough = all if first[0].text else mostly
    if _alternates(first, lines[depth]) or not enough(s.could_head for s in written(first)):
        return False
    if any(wording.is_to_fill_in(s.text) and not _is_period_or_unit(s) for s in written(first)):
        return False
    names = written(spots_of(lines[:depth]))
    if _reads_in_pairs(lines) or any(wording.is_datum(spot.text) for spot in names):
        return False
    # A form's first row has blanks to fill in where a heading has names.
    used = [spot for spot in lines[depth - 1][1:] if spot.box.width > spot.box.height / 2]
    unnamed = [spot for spot in used if not any(map(spot.shares_column, names))]
    return 3 * len(unnamed) < len(used)


def _reads_in_pairs(lines: Sequence[Line]) -> bool:
    """`성명 | 홍길동` is no heading, even above `나이 | 30`."""
    first = lines[0]
    if len(first) % 2 or not all(wording.is_field_name(spot.text) for spot in first[::2]):
        return False
    if any(wording.is_field_name(s.text) or wording.is_column_name(s.text) for s in first[1::2]):
        return False
    goes_on = any(wording.is_field_name(line[0].text) for line in lines[1:])
    is_filled_in = any(spot.text for spot in lines[1][1:])
    return goes_on or (is_filled_in and len(lines) < MIN_ROWS_OF_A_LIST)


def _is_period_or_unit(spot: Spot) -> bool:
    """`2024년` and `(단위: 원)` have the marks of a blank to fill in, but are none."""
    return spot.text[0].isdigit() or "단위" in spot.text


def _alternates(first: Line, below: Line) -> bool:
    """A shaded label beside its field, and the same again in the row below."""
    label, *others = first
    fields = [spot for spot in others if not spot.has_fill_of(label)]
    return (
        label.is_shaded
        and bool(label.text)
        and any(not spot.is_shaded for spot in fields)
        and (below[0].has_fill_of(label) or len(below) == 1)
    )


def _depth(lines: Sequence[Line]) -> int:
    """How many rows a heading would take here; 0 if there is no room for one."""
    first = lines[0]
    if len(first) < 2 or not written(first[1:]):
        return 0
    top = min(spot.top for spot in first)
    depth = 1
    while depth < len(lines):
        last, following = lines[depth - 1], lines[depth]
        is_crossed = any(spot.bottom > top + depth and spot.text for spot in last)
        if not (is_crossed or _continues(first, last, following)):
            break
        depth += 1
    return depth if depth < len(lines) and depth <= MAX_HEADING_ROWS else 0


def _continues(first: Line, last: Line, following: Line) -> bool:
    new = [spot for spot in following if spot not in last]
    names = written(new)
    if not names:
        return len(new) < len(following)
    if not mostly(spot.could_head for spot in names) or wording.is_total(names[0].text):
        return len(new) < len(following) and _is_filled_alike(first, new) and new[0].left > 0
    has_row_header = bool(new[0].text) and new[0].left == 0
    divides = any(
        sum(map(wide.shares_column, names)) > 1 for wide in written(last) if wide.left > 0
    )
    if _is_filled_alike(first, new):
        return divides or not has_row_header
    if any(spot.is_shaded for spot in written(first)):
        return False
    if has_row_header:
        # The corner is divided too, and nothing in the row is data.
        is_corner_divided = sum(map(last[0].shares_column, names)) > 1
        return divides and is_corner_divided and all(spot.could_head for spot in names)
    return divides or len(new) < len(following) or all(wording.is_unit(s.text) for s in names)


def _is_filled_alike(first: Line, new: Sequence[Spot]) -> bool:
    return all(spot.is_shaded and any(map(spot.has_fill_of, first)) for spot in written(new))
