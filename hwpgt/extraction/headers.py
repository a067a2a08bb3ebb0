"""The rules for a matrix: a table that is read by row and column headers.

1. The heading is the rows of column headers. A fill may mark it. Otherwise the signs for and
   against it are weighed.
2. Each cell that is neither in the heading nor in the stub (see `stubs`) is a value, and is linked
   to all the headers over and beside it.
3. A header also names what lies past its own cell: the rows under it in the outline, and the rows
   and columns whose own cells are left blank.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import dropwhile, groupby, pairwise
from statistics import fmean

from hwpgt.extraction.asides import could_title
from hwpgt.extraction.cells import (
    Line,
    Roles,
    StyledCell,
    cells_of,
    mostly,
    written,
)
from hwpgt.extraction.outline import parents_of
from hwpgt.extraction.series import leaders, years_before
from hwpgt.extraction.stubs import Stub, names_among_values, stub_of
from hwpgt.korean import wording
from hwpgt.korean.units import is_unit_line

# 1. The heading:
CLEAR_POINTS, LIKELY_POINTS = 2.5, 1.0
"""A heading with the first of these stands even in a form, or where a table is continued."""
MIN_TERM_SHARE = 0.6
MAX_TERM_LETTERS = 4
MAX_HEADING_ROWS = 6
MIN_ROWS_OF_A_LIST = 4
MIN_COLUMNS_BY_POSITION = 3
MAX_CARD_COLUMNS = 4
MAX_CORNER_ROWS = 3
MIN_FIELD_WIDTH_SHARE = 0.4

# 2. Values and their links:
MAX_UNHEADED_SHARE = 0.25
MAX_STRAY_FIELD_NAMES = 1
MIN_CASES = 3

_Parents = dict[StyledCell, list[StyledCell]]


# --- 1. The heading


def marked_heading(lines: Sequence[Line]) -> int:
    """Count the header rows that their fill or their weight sets apart."""
    depth = _depth(lines)
    if not depth or is_card(lines):
        return 0
    names = written(cells_of(lines[:depth]))
    # The corner is often styled as the row headers are, or not at all.
    heads = [cell for cell in names if cell.left > 0] or names
    under = [cell for cell in cells_of(lines[depth:]) if cell.left > 0]
    is_brief = mostly(wording.is_short(cell.text) for cell in names)
    is_band = len(names) == len(lines[0]) > 2 and not any(cell.is_shaded for cell in lines[depth])
    if not (is_brief or is_band or wording.is_corner_word(lines[0][0].text)):
        return 0
    if not (lines[0][0].text or mostly(cell.is_shaded or bool(cell.text) for cell in lines[0][1:])):
        return 0
    is_remark = lines[0][0].text.startswith("※") and wording.is_note(lines[0][0].text)
    if depth == 1 and (_has_fields(lines[0]) or is_remark):
        return 0
    stands_out = any(not any(map(cell.has_fill_of, heads)) for cell in under)
    if all(c.is_shaded for c in heads) and stands_out and not _alternates(lines[0], lines[depth]):
        return depth
    is_bold = all(c.look.bold for c in heads) and not mostly(c.look.bold for c in written(under))
    return depth if is_bold and _heading_points(lines, depth) >= 0 and len(heads) > 1 else 0


def worded_heading(lines: Sequence[Line], min_points: float = CLEAR_POINTS) -> int:
    """Count the header rows that their words and their place show to be so."""
    depth = _depth(lines)
    return depth if depth and _heading_points(lines, depth) >= min_points else 0


def _heading_points(lines: Sequence[Line], depth: int) -> float:
    """Add up the signs that the first rows are a heading, less the signs that they are not."""
    first, last, body = lines[0], lines[depth - 1], lines[depth:]
    names, values = written(cells_of(lines[:depth])), written(cells_of(body))
    has_corner_word = wording.is_corner_word(first[0].text)
    # Age groups and size classes read as quantities, but the corner shows what they are.
    is_scale = _counts_up(first[1:]) and not _counts_up(body[0][1:])
    are_classes = is_scale or mostly(wording.is_range(cell.text) for cell in first[1:])
    has_corner = has_corner_word or not first[0].text or (are_classes and len(first) > 3)
    are_years = all(wording.is_year(cell.text) for cell in first[1:])
    is_series = (are_classes or are_years) and len(first) > MIN_COLUMNS_BY_POSITION
    terms = [fmean(wording.is_term(cell.text) for cell in line) for line in (first, body[0])]
    unfit = 0 if is_scale else fmean(not cell.could_head for cell in written(first))
    edges = {cell.left for cell in last}
    # A form's first row has blanks to fill in where a heading has names.
    past_corner = last[1:] if first[0].text else dropwhile(lambda cell: not cell.text, last)
    used = [cell for cell in past_corner if cell.box.width > cell.box.height / 2]
    unnamed = [cell for cell in used if not any(map(cell.shares_column, names))]
    upper, lower = ([cell.cell.text for cell in line[1:]] for line in (first, body[0]))
    is_unlike = (
        mostly(line[0].is_number for line in body)
        or (len(body) > 1 and all(wording.has_bullet(line[-1].text) for line in body))
        or (not first[0].text and all(line[0].text for line in body))
        or _is_unlike(first, body)
    )
    is_over_numbers = any(
        mostly(cell.is_number for cell in values if cell.left > 0 and cell.shares_column(name))
        for name in names
    )
    is_full = len(written(last)) >= max(MIN_COLUMNS_BY_POSITION, len(last) - 1)
    is_bold = all(c.look.bold for c in names) and not any(c.look.bold for c in values if c.left)
    has_blanks = any(
        wording.is_field_text(c.text) and not _is_period_or_unit(c) for c in written(first)
    )
    signs = (
        (3, has_corner_word),
        (2.5, any(wording.is_column_name(cell.text) for cell in names if cell.left > 0)),
        (2.5, is_over_numbers or is_scale),
        (2.5, is_unlike and not wording.is_field_name(first[0].text)),
        (2.5, is_bold),
        (2.5, terms[0] >= MIN_TERM_SHARE and terms[1] < terms[0] / 2),
        (-9, depth > 1 and any(wording.has_choices(cell.cell.text) for cell in names)),
        (1.5, is_full and mostly(edges <= {cell.left for cell in line} for line in body)),
        (-3, is_full and all(2 * len(line) <= len(last) for line in body[:2])),
        (-9, (_alternates(first, body[0]) and not is_series) or reads_in_pairs(lines)),
        (-9, any(wording.is_datum(cell.text) for cell in names)),
        (-9, any(upper) and upper == lower),
        (-9, 3 * len(unnamed) >= len(used)),
        (-6, has_blanks and not has_corner),
        (-6, unfit > 0 and not has_corner),
        (-3 if has_corner_word else -6, unfit >= 0.5),
    )
    return sum(points for points, holds in signs if holds)


def _counts_up(cells: Sequence[StyledCell]) -> bool:
    """Return whether they are steps of a scale, as in `1점 2점 3점` or `20대 30대 40대`."""
    numbers = [
        int(found[0]) for cell in cells if (found := re.match(r"\d{1,2}(?=\D+$)", cell.text))
    ]
    return len(numbers) > 2 and {b - a for a, b in pairwise(numbers)} in ({1}, {10})


def _is_unlike(first: Line, body: Sequence[Line]) -> bool:
    """Return whether a plain row differs from all the rest in length, digits or alignment."""
    if mostly(not wording.is_short(line[0].text) for line in body):
        return True

    def has_digit(cell: StyledCell) -> bool:
        return any(map(str.isdigit, cell.text))

    if len(body) < 2 or any(map(has_digit, first)):
        return False
    if all(line[-1].text[:1].isdigit() for line in body) or all(
        has_digit(line[0]) for line in body
    ):
        return True
    is_centred = bool(first[-1].words) and abs(first[-1].room[0]) < 1
    return is_centred and len(body) > 2 and all(line[-1].has_room_beside for line in body)


def reads_in_pairs(lines: Sequence[Line]) -> bool:
    """`성명 | 홍길동` is no heading, even above `나이 | 30`."""
    first = lines[0]
    if is_card(lines):
        return True
    weights = [cell.look.bold for cell in first]
    if len(first) > 2 and weights == [True, False] * (len(first) // 2) and lines[1][0].look.bold:
        return True
    if len(first) % 2 or not all(wording.is_field_name(cell.text) for cell in first[::2]):
        return False
    if any(wording.is_field_name(c.text) or wording.is_column_name(c.text) for c in first[1::2]):
        return False
    if all(wording.is_term(c.text) and len(c.text) <= MAX_TERM_LETTERS for c in first[1::2]):
        return False
    goes_on = any(wording.is_field_name(line[0].text) for line in lines[1:])
    is_filled_in = any(cell.text for cell in lines[1][1:])
    return goes_on or (is_filled_in and len(lines) < MIN_ROWS_OF_A_LIST)


def is_card(lines: Sequence[Line]) -> bool:
    """Return whether the first row is one of a run of fields, though it is styled as a heading."""
    first = lines[0]
    if mostly(cell.is_printed_in_its_field for cell in written(first)) and len(written(first)) > 1:
        return True
    is_field = wording.is_requirement_field
    if len(first) > MAX_CARD_COLUMNS or not (is_field(first[0].text) or _is_code(first[-1])):
        return False
    return any(is_field(cell.text) for line in lines[1:] for cell in line[:2]) and not (
        is_field(first[1].text) or wording.is_column_name(first[1].text)
    )


def _has_fields(line: Line) -> bool:
    """Return whether labels and blanks take turns, as in a form's row for office use."""
    fields = line[1::2]
    is_paired = len(fields) > 1 and all(cell.text for cell in line[::2])
    are_blank = [not cell.text and cell.box.width > cell.box.height for cell in fields]
    return is_paired and all(are_blank[:-1]) and sum(are_blank) > 1


def _is_code(cell: StyledCell) -> bool:
    return cell.text.isascii() and "-" in cell.text


def _is_period_or_unit(cell: StyledCell) -> bool:
    """`2024년` and `(단위: 원)` have the marks of a blank to fill in, but are none."""
    text = cell.text
    is_period = text[0].isdigit() and not wording.has_blanks(cell.cell.text)
    return is_period or "단위" in text or wording.is_unit(text) or text == "%"


def _alternates(first: Line, below: Line) -> bool:
    """Return whether a shaded label stands beside its field, and again in the row below."""
    label, *others = first
    fields = [cell for cell in others if not cell.has_fill_of(label)]
    return (
        label.is_shaded
        and bool(label.text)
        and any(not cell.is_shaded for cell in fields)
        and (below[0].has_fill_of(label) or len(below) == 1)
    )


def _depth(lines: Sequence[Line]) -> int:
    """Return how many rows a heading would take here, or 0 if there is no room for one."""
    first = lines[0]
    is_band = wording.is_corner_word(first[0].text) and all(cell.is_shaded for cell in first)
    if len(first) < 2 or not (written(first[1:]) or is_band):
        return 0
    top = min(cell.top for cell in first)
    depth = 1
    while depth < len(lines):
        last, following = lines[depth - 1], lines[depth]
        is_crossed = any(cell.bottom > top + depth and cell.text for cell in last)
        if is_crossed and _stands_beside(last, following):
            return 0
        goes_on = (
            is_crossed or _continues(first, last, following) or _names_amounts(lines[depth:][:2])
        )
        if _has_figures(last, following) or not goes_on:
            break
        depth += 1
    return depth if depth < len(lines) and depth <= MAX_HEADING_ROWS else 0


def _names_amounts(lines: Sequence[Line]) -> bool:
    """Return whether the first row has no row header, and a word over each amount of the second."""
    if len(lines) < 2 or lines[0][0].text or len(lines[0]) != len(lines[1]):
        return False
    pairs = list(zip(*lines, strict=True))[1:]
    return len(pairs) > 1 and all(
        name.text and name.could_head and amount.is_quantity for name, amount in pairs
    )


def _has_figures(last: Line, following: Line) -> bool:
    """Return whether a row has amounts under its headers, though their corner reaches into it."""
    new = [cell for cell in following if cell not in last]
    is_plain = not any(cell.is_shaded or cell.look.bold for cell in new)
    is_under = len(new) == len(last) - 1 > 1 and following[0] is last[0]
    return is_plain and is_under and mostly(cell.is_quantity for cell in new)


def _stands_beside(last: Line, following: Line) -> bool:
    """Return whether the corner runs on beside rows of values, as a label of a form does."""
    new = [cell for cell in following if cell not in last]
    if len(new) != len(following) - 1 or following[0] in new or not new:
        return False
    if wording.is_corner_word(following[0].text) or (
        _is_filled_alike(last, new[-1:]) and new[-1].text
    ):
        return False
    width = following[-1].box.x1 - following[0].box.x0
    is_field = not new[-1].text and new[-1].box.width > MIN_FIELD_WIDTH_SHARE * width
    return (
        is_field
        or not any(cell.text for cell in new)
        or (len(new) == len(last) - 1 and not mostly(c.could_head or not c.text for c in new))
    )


def _continues(first: Line, last: Line, following: Line) -> bool:
    new = [cell for cell in following if cell not in last]
    names = written(new)
    if not names:
        return len(new) < len(following)
    if not mostly(cell.could_head for cell in names) or wording.is_total(names[0].text):
        return len(new) < len(following) and _is_filled_alike(first, new) and new[0].left > 0
    has_row_header = bool(new[0].text) and new[0].left == 0
    if not has_row_header and _are_parts_of_years(written(last), names):
        return True
    divides = any(
        sum(map(wide.shares_column, names)) > 1 for wide in written(last) if wide.left > 0
    )
    if _is_filled_alike(first, new):
        return divides or not has_row_header
    # The corner is divided too, and nothing in the row is data.
    is_corner_divided = sum(map(last[0].shares_column, names)) > 1
    is_all_names = is_corner_divided and all(cell.could_head for cell in names)
    is_marked = wording.is_corner_word(names[0].text) or (
        divides and all(c.look.bold for c in names)
    )
    if has_row_header and is_all_names and is_marked:
        return True
    if divides and is_all_names and mostly(wording.is_term(cell.text) for cell in names):
        return True
    if any(cell.is_shaded for cell in written(first)):
        return False
    if has_row_header:
        return divides and is_all_names
    # A blank corner ends with the heading, unlike a margin.
    is_crossed = any(cell in last and cell.row_span <= MAX_CORNER_ROWS for cell in following)
    return divides or is_crossed or all(wording.is_unit(c.text) for c in names)


def _are_parts_of_years(upper: Line, lower: Line) -> bool:
    is_dated = any(wording.is_year(cell.text) for cell in upper)
    return is_dated and mostly(wording.is_within_a_year(c.text) and not c.is_number for c in lower)


def _is_filled_alike(first: Line, new: Sequence[StyledCell]) -> bool:
    return all(cell.is_shaded and any(map(cell.has_fill_of, first)) for cell in written(new))


# --- 2. Values and their links


def label_matrix(heading: Sequence[Line], body: Sequence[Line], roles: Roles) -> bool:
    """Add the matrix's roles and links to `roles`, or return False if it turns out to be none.

    `heading` is empty if it is on an earlier page.
    """
    own = Roles()
    own.give(cells_of(heading), "column_header")
    corner = heading[0][0] if heading else None
    if corner and is_unit_line(corner.cell.text) and corner not in cells_of(body):
        own.of[corner] = "unit"
    for left, right in pairwise(_panel_edges(heading, body)):
        top, rows = (
            [part for line in lines if (part := [c for c in line if left <= c.left < right])]
            for lines in (heading, body)
        )
        if rows:
            _label_panel(top, rows, own)
    names = written(cells_of(heading))
    if len(names) > 1 and _is_false_matrix(names, own):
        return False
    roles.of |= own.of
    roles.links += own.links
    return True


def _panel_edges(heading: Sequence[Line], body: Sequence[Line]) -> list[int]:
    """A long narrow table is often folded, with its heading repeated side by side."""
    first = heading[0] if heading else ()
    texts = [cell.text for cell in first]
    starts = [0]
    corners = [cell.left for cell in first if cell.text == texts[0]]
    is_parted = all(right - left > 1 for left, right in pairwise([*corners, body[0][-1].right]))
    if len(corners) > 1 and is_parted and wording.is_corner_word(texts[0]):
        starts = corners
    for period in range(1 if len(heading) > 1 else 2, len(first) // 2 + 1):
        is_wide = first[period].left - first[0].left > 1
        if is_wide and texts[0] and texts == (texts[:period] * len(first))[: len(first)]:
            starts = [cell.left for cell in first[::period]]
            break
    if len(starts) == 1 and len(heading) == 2 and len(first) == 2:
        # An old table and its new version differ in the top row of their headings.
        old, new = ([c.text for c in heading[1] if c.shares_column(top)] for top in first)
        names = written(line[0] for line in body)
        if old == new and len(set(old)) > 1 and mostly(cell.could_head for cell in names):
            starts = [cell.left for cell in first]
    return [*starts, body[0][-1].right]


def _label_panel(heading: Sequence[Line], body: Sequence[Line], roles: Roles) -> None:
    body = [*(_section_in(*pair) or pair[0] for pair in pairwise(body)), body[-1]]
    fields = [line for line in body if heading and _is_a_field_under(heading[-1], line, body)]
    divided = [line for line in body if len(line) > 1 and line not in fields]
    cases = _cases_over_amounts(heading, divided)
    inner = set(cases.values())
    rows = [line for line in divided if inner.isdisjoint(line)]
    end, apart = stub_of(heading, rows) if rows else Stub(body[0][0].left)
    among = names_among_values(heading, divided, end)
    names_of: dict[StyledCell, list[StyledCell]] = {}
    for line, names in zip(body, _row_headers(body, end), strict=True):
        if len(line) == 1:
            if could_title(line[0]):
                roles.of[line[0]] = "row_header"
            continue
        if line in fields:
            roles.of |= {line[0]: "key", line[1]: "value"}
            roles.name(line[1], written(line[:1]), "key")
            continue
        values = [cell for cell in line if cell.left >= end or _runs_into_values(cell, line)]
        # The word for a total may stand in a column of values.
        totals = [cell for cell in written(values)[:1] if wording.is_total(cell.text)]
        totals += [cell for cell in values if cell in apart]
        values = [cell for cell in values if not (cell in totals or cell in among or cell in inner)]
        names = [name for name in names if name not in values]
        roles.give((cell for cell in line if cell not in values), "row_header")
        roles.give(values, "value")
        for value in written(values):
            beside = [
                name
                for name in (*names, *written(totals))
                if name not in line or name.shares_row(value)
            ]
            beside += [name for name in line if value.left in among.get(name, ())]
            names_of.setdefault(value, []).extend(beside)
    columns = [cell for cell in written(cells_of(heading)) if roles.of[cell] != "unit"]
    reach = {cell: [cell] for cell in columns} | _run_on(heading, end)
    for cell, name in _earlier_names(heading, end, reach):
        reach.setdefault(name, [name]).append(cell)
    over = {
        cols: [name for name, cells in reach.items() if any(map(value.shares_column, cells))]
        for cols, value in {value.cols: value for value in names_of}.items()
    }
    for value, names in names_of.items():
        if any(name.cell.rows == value.cell.rows for name in names):
            # A value for a whole group is not that of each row in it.
            names = [n for n in names if n.top < value.top or n.row_span >= value.row_span]
        roles.name(value, names, "row_header")
        roles.name(value, over[value.cols], "column_header")
        roles.name(value, [cases[value]] if value in cases else [], "column_header")
    roles.give(inner, "column_header")


def _cases_over_amounts(
    heading: Sequence[Line], body: Sequence[Line]
) -> dict[StyledCell, StyledCell]:
    """Return the name over each amount, where a header is first divided in the body.

    Scales of marks are laid out so: `10건 이상 | 7건 이상 | 5건 이상` over `8 | 7 | 6`.
    """
    cases: dict[StyledCell, StyledCell] = {}
    for wide in (cell for line in heading[-1:] for cell in line[1:] if len(cell.cols) >= MIN_CASES):
        parts = ([cell for cell in line if cell.left in wide.cols] for line in body)
        for names, amounts in pairwise(parts):
            is_aligned = [cell.cols for cell in names] == [cell.cols for cell in amounts]
            are_names = all(cell.text and cell.could_head and not cell.is_number for cell in names)
            are_amounts = all(cell.is_quantity for cell in amounts)
            is_apart = len({cell.text for cell in names}) >= MIN_CASES
            if is_aligned and are_names and are_amounts and is_apart:
                cases |= zip(amounts, names, strict=True)
    return cases


def _section_in(line: Line, below: Line) -> Line:
    """Return the title of a section that stands over the amounts alone, as `<비중>` may."""
    texts = written(line)
    if len(texts) != 1 or line[0].text or not (below[0].text and could_title(texts[0])):
        return []
    under = [cell for cell in written(below) if cell.shares_column(texts[0])]
    is_set_apart = len(under) > 1 or wording.list_marker(texts[0].cell.text) == "<>"
    return texts if is_set_apart and mostly(cell.is_quantity for cell in under) else []


def _is_a_field_under(last: Line, line: Line, body: Sequence[Line]) -> bool:
    """A form may go on under its table, with a label that keeps to none of the columns."""
    if not len(line) == 2 < len(last) or line is body[0] or wording.is_total(line[0].text):
        return False
    is_recut = line[1].left not in {cell.left for cell in (*last, *body[0])}
    return is_recut and line[0].could_head and bool(line[0].text) and not line[1].is_number


def _runs_into_values(cell: StyledCell, line: Line) -> bool:
    """A text that ends the row is a value even if it starts in the stub, unless it heads rows.

    So is a count beside the word for a total.
    """
    if cell.is_quantity and wording.is_total(line[0].text):
        return True
    if cell is not line[-1] or cell is line[0]:
        return False
    return not (line[0].bottom > cell.bottom and could_title(cell))


def _is_false_matrix(columns: Sequence[StyledCell], roles: Roles) -> bool:
    """Charts and forms pass for a matrix until one sees what they make of the values."""
    values = [cell for cell in written(roles.of) if roles.of[cell] == "value"]
    named = {value for value, _, kind in roles.links if kind == "column_header"}
    if sum(value not in named for value in values) > MAX_UNHEADED_SHARE * len(values):
        return True
    headed = {name.cols for name in columns}
    stray_fields = [v for v in values if v.cols not in headed and wording.is_field_name(v.text)]
    return len(stray_fields) > MAX_STRAY_FIELD_NAMES


# --- 3. Headers that reach past their cells


def _row_headers(body: Sequence[Line], end: int) -> Iterator[list[StyledCell]]:
    """Yield the headers that name each row. The stub ends at the grid column `end`."""
    parents = _parents(body, end)
    section: list[StyledCell] = []
    above: list[StyledCell] = []
    for line in body:
        if len(line) == 1:
            if line[0].text:
                section, above = [line[0]] if could_title(line[0]) else [], []
            yield []
            continue
        stub = [cell for cell in line if cell.left < end]
        if own := written(stub):
            # Blank cells left of a row's own header mean "as above", as an unmerged group does.
            is_total = wording.is_grand_total(own[0].text) and line is body[-1]
            above = [*(name for name in above if name.left < own[0].left and not is_total), *own]
        if line is body[-1] and any(wording.is_total(name.text) for name in own):
            section = []
        follows_total = not own and any(wording.is_total(name.text) for name in above[-1:])
        is_share = all(wording.is_unit(cell.text) for cell in written(line))
        names = above if stub and (is_share or not follows_total) else []
        yield [*section, *(each for name in names for each in (*parents.get(name, ()), name))]


def _parents(body: Sequence[Line], end: int) -> _Parents:
    """Each column of the stub has its own outline, which a header further left starts afresh."""
    runs: list[list[StyledCell]] = []
    open_runs: dict[int, list[StyledCell]] = {}
    labels = [cell for cell in written(cells_of(body)) if cell.left < end]
    banners = {line[0] for line in body if len(line) == 1}
    for label in labels:
        if label in banners:
            open_runs = {}
            continue
        open_runs = {left: run for left, run in open_runs.items() if left <= label.left}
        if label.left not in open_runs:
            runs.append(open_runs.setdefault(label.left, []))
        open_runs[label.left].append(label)
    sections = _section_labels(body, end)
    parents = {label: above for run in runs for label, above in parents_of(run, sections).items()}
    counted = {cell for line in body if any(c.is_number for c in line[1:]) for cell in line}
    for run in runs:
        parents |= _dated(run, parents)
        if all(label.right >= end for label in run) and mostly(label in counted for label in run):
            parents |= _led(run, parents)
        for upper, lower in pairwise(run):
            if wording.is_unfinished(upper.text) and (upper in counted) != (lower in counted):
                whole = [*parents[upper], upper, lower]
                parents[upper] = parents[lower] = whole
    return parents


def _dated(run: Sequence[StyledCell], parents: _Parents) -> _Parents:
    """A period stands under its year. Set flush right, it only seems to be under other periods."""

    def has_year(label: StyledCell) -> bool:
        return wording.is_year(label.text) or bool(wording.year_in(label.text))

    years = years_before(run)
    periods = {label for label in run if label in years or has_year(label)}
    outer = {label: [p for p in parents[label] if p not in periods] for label in periods}
    return outer | {part: [*outer[year], year] for part, year in years.items()}


def _led(run: Sequence[StyledCell], parents: _Parents) -> _Parents:
    """Put the labels that recur under the same parents under the ones that they follow."""
    siblings: dict[tuple[StyledCell, ...], list[StyledCell]] = {}
    for label in run:
        siblings.setdefault(tuple(parents[label]), []).append(label)
    return {
        label: [*above, leader]
        for above, labels in siblings.items()
        for label, leader in leaders(labels).items()
    }


def _section_labels(body: Sequence[Line], end: int) -> set[StyledCell]:
    """Return the labels that stand alone in their rows, and look unlike the row that follows."""
    sections = set()
    for line, below in pairwise(body):
        texts, following = written(line), written(below)
        if len(texts) != 1 or not following or following[-1].left < end or texts[0] in below:
            continue
        label, first = texts[0], following[0]
        is_marked = wording.list_marker(label.cell.text) != wording.list_marker(first.cell.text)
        is_bolder = label.look.bold and not first.look.bold
        if is_marked or is_bolder or not label.has_fill_of(first) or line is body[0]:
            sections.add(label)
    return sections


def _earlier_names(
    heading: Sequence[Line], end: int, reach: Mapping[StyledCell, Sequence[StyledCell]]
) -> list[tuple[StyledCell, StyledCell]]:
    """Pair column headers with those further left that name them too, given each one's `reach`."""

    def over(cell: StyledCell) -> list[StyledCell]:
        upper = (name for name in reach if name.bottom <= cell.top)
        return [name for name in upper if any(map(cell.shares_column, reach[name]))]

    lines = [[cell for cell in written(line) if cell.left >= end] for line in heading]
    dated = [
        (part, year)
        for line in lines
        for part, year in years_before(line).items()
        if not any(wording.is_year(name.text) for name in over(part))
    ]
    groups = (list(group) for line in lines[-1:] for _, group in groupby(line, over))
    return [*dated, *(pair for group in groups for pair in leaders(group).items())]


def _run_on(heading: Sequence[Line], end: int) -> dict[StyledCell, list[StyledCell]]:
    """Return the cells over which a header runs on, where it was not merged with them."""
    reach: dict[StyledCell, list[StyledCell]] = {}
    for line, below in pairwise(heading):
        upper = [cell for cell in line if cell.left >= end]
        lower = [cell for cell in written(below) if cell.left >= end and cell not in line]
        reach |= (years := _years(upper, lower))
        dated = [cell for cells in years.values() for cell in cells]
        lower = [cell for cell in lower if cell not in dated]
        last = None
        for cell in upper:
            if cell.text:
                last = cell
            elif last and any(map(cell.shares_column, lower)):
                reach.setdefault(last, [last]).append(cell)
            elif not any(map(cell.shares_column, dated)):
                last = None
    return reach


def _years(upper: Line, lower: Line) -> dict[StyledCell, list[StyledCell]]:
    """A year may stand over any of its quarters or months, and ends where those start again."""
    runs: list[list[StyledCell]] = []
    last = None
    for cell in lower:
        number = wording.part_of_year(cell.text)
        if number is not None:
            if last is None or number <= last:
                runs.append([])
            runs[-1].append(cell)
        last = number
    reach: dict[StyledCell, list[StyledCell]] = {}
    for run in runs:
        over = [year for year in written(upper) if any(map(year.shares_column, run))]
        if len(over) != 1:
            return {}
        reach.setdefault(over[0], [over[0]]).extend(run)
    return reach
