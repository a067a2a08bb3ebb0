"""Tables that are read by row and column: each value with all the headers over and beside it."""

from collections.abc import Sequence
from itertools import pairwise

from hwpgt.entities import HEADER, VALUE
from hwpgt.truth.entities import wording
from hwpgt.truth.entities.spots import Line, Roles, Spot, UndecidableError, spots_of, written
from hwpgt.truth.entities.stub import stub_end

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
