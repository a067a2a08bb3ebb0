"""Tables that are read by row and column: each value with all the headers over and beside it."""

from collections.abc import Sequence
from itertools import pairwise

from hwpgt.entities import HEADER, VALUE
from hwpgt.extraction.cells import Line, Roles, Spot, UndecidableError, mostly, spots_of, written
from hwpgt.korean import wording

# MERGED truth.entities.heading
# Whether some rows begin with column headers, and how many rows those take.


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


# MERGED truth.entities.stub
# The stub: the columns at the left whose cells name the rows.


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


# MERGED truth.entities.matrix
# Tables that are read by row and column: each value with all the headers over and beside it.


MAX_UNHEADED_SHARE = 0.25
MAX_CUT_OFF_SHARE = 0.5
"""Of a continued table's values, those whose row headers are on an earlier page as well."""
MAX_STRAY_FIELD_NAMES = 1


def label_matrix(heading: Sequence[Line], body: Sequence[Line], roles: Roles) -> None:
    """`heading` is empty where the column headers were left on an earlier page."""
    roles.classes |= dict.fromkeys(written(spots_of(heading)), HEADER)
    for left, right in pairwise(_panel_edges(heading, body)):
        panel = [
            [part for line in lines if (part := [s for s in line if left <= s.left < right])]
            for lines in (heading, body)
        ]
        if panel[1]:
            _label_panel(panel[0], panel[1], roles)


def label_inner_matrix(lines: Sequence[Line], depth: int, roles: Roles) -> None:
    """A table in a form's field. The label beside it is a row header of all its values."""
    inner, own = [line[1:] for line in lines], Roles()
    label_matrix(inner[:depth], inner[depth:], own)
    roles.classes |= own.classes | {lines[0][0]: HEADER}
    roles.links += own.links
    for value, label in own.classes.items():
        if label == VALUE:
            roles.name(value, [lines[0][0]], "row_header")


def _panel_edges(heading: Sequence[Line], body: Sequence[Line]) -> list[int]:
    """A long narrow table is often folded, with its heading repeated side by side."""
    first = heading[0] if heading else ()
    texts = [spot.text for spot in first]
    starts = [0]
    for period in range(2, len(first) // 2 + 1):
        if texts[0] and texts == (texts[:period] * len(first))[: len(first)]:
            starts = [spot.left for spot in first[::period]]
            break
    return [*starts, body[0][-1].right]


def _label_panel(heading: Sequence[Line], body: Sequence[Line], roles: Roles) -> None:
    divided = [line for line in body if len(line) > 1]
    end = stub_end(heading, divided) if divided else body[0][0].left
    columns = written(spots_of(heading))
    names_of: dict[Spot, list[Spot]] = {}
    section: list[Spot] = []
    above: list[Spot] = []
    for line in body:
        if len(line) == 1:
            if line[0].text:
                section, above = [line[0]] if _titles_a_section(line[0]) else [], []
                roles.classes |= dict.fromkeys(section, HEADER)
            continue
        stub = [spot for spot in line if spot.left < end]
        values = written(line[len(stub) :])
        roles.classes |= dict.fromkeys(written(stub), HEADER)
        names = _row_headers(stub, values, above)
        above = names or above
        if line is body[-1] and any(wording.is_total(name.text) for name in names):
            section = []
        for value in values:
            beside = [name for name in names if name not in stub or name.shares_row(value)]
            names_of.setdefault(value, []).extend([*section, *beside])
    widths = {value.cell.cols: value for value in names_of}
    over = {cols: list(filter(value.shares_column, columns)) for cols, value in widths.items()}
    for value, names in names_of.items():
        roles.classes[value] = VALUE
        roles.name(value, names, "row_header")
        roles.name(value, over[value.cell.cols], "column_header")
    _check(list(names_of), columns, roles)


def _check(values: Sequence[Spot], columns: Sequence[Spot], roles: Roles) -> None:
    """Charts and forms pass for a matrix until one sees what they make of the values."""
    kind = "column_header" if columns else "row_header"
    named = {value for value, _, link_kind in roles.links if link_kind == kind}
    unnamed = sum(value not in named for value in values)
    if unnamed > (MAX_UNHEADED_SHARE if columns else MAX_CUT_OFF_SHARE) * len(values):
        raise UndecidableError("unnamed_values")
    headed = {name.cell.cols for name in columns}
    stray_fields = [
        v for v in values if v.cell.cols not in headed and wording.is_field_name(v.text)
    ]
    if columns and len(stray_fields) > MAX_STRAY_FIELD_NAMES:
        raise UndecidableError("mixed")


def _titles_a_section(spot: Spot) -> bool:
    text = spot.text
    return wording.is_short(text) and not (wording.is_note(text) or wording.is_unit(text))


def _row_headers(stub: Line, values: Line, above: Sequence[Spot]) -> list[Spot]:
    """Blank cells left of a row's own header mean "as above", as an unmerged group does."""
    own = written(stub)
    if own:
        return [*(name for name in above if name.right <= own[0].left), *own]
    # A row of shares or growth rates in brackets belongs to the row above.
    return list(above) if values and all(wording.is_unit(v.text) for v in values) else []
