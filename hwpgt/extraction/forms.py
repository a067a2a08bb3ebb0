"""The rules for a form: rows in which each value has a key beside it.

1. Small tables inside the form, whose labels stand over their fields, are read as matrices.
2. Among the other cells, the keys are found by their fill, or else by their wording and place.
3. Each value is linked to its key, and to the groups that the key is in.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, takewhile

from hwpgt.extraction.asides import could_title, is_large, marked_role, usual_size_pt
from hwpgt.extraction.cells import (
    MIN_ROOM_BESIDE,
    Line,
    Roles,
    StyledCell,
    cells_of,
    mostly,
    row_of,
    written,
)
from hwpgt.extraction.headers import label_matrix, reads_in_pairs
from hwpgt.korean import wording
from hwpgt.pdf.colors import Rgb

MIN_PLAIN_INNER_COLUMNS = 3
MAX_KEY_LETTERS = 60
"""Only a blank field beside it makes a key of a text that is longer than a label."""
MIN_FIELD_SHARE_OF_BLANK_FORM = 0.25
MIN_KEYS_OF_A_COLUMN = 2
MAX_STRAY_KEY_SHARE = 0.25
MAX_SPACER_WIDTH = 0.35
"""This is in heights of the cell, or of the key before it if that is lower."""


def label_form(lines: Sequence[Line], section: Sequence[StyledCell], roles: Roles) -> None:
    """Add the form's roles and links to `roles`. The keys in `section` name all its values."""
    size_pt = usual_size_pt(lines)
    roles.give((cell for cell in written(lines[0]) if _is_title(cell, lines[0], size_pt)), "title")
    if len(lines) > 1 and lines[0][0] is lines[1][0] and len(lines[0]) == len(lines[1]) == 2:
        # Beside its title, an official form gives its term, under a label.
        label, entry = lines[0][1], lines[1][1]
        if lines[0][0] in roles.of and could_be_key(label) and entry is not label:
            roles.of |= {label: "key", entry: "value"}
            roles.name(entry, [label], "key")
    first = lines[0][0]
    is_instruction = marked_role(first) == "note" and wording.is_statement(first.text)
    if is_instruction and len(lines[0]) == 2 and wording.is_entry(lines[0][1].text):
        # The entry beside it has its own label.
        roles.of[first] = "note"
    for index in range(len(lines) - 1):
        for run in _runs_of_labels(lines[index], roles):
            _label_inner_tables(run, lines[index:], roles)
    rest = [left for line in lines if (left := [c for c in line if c not in roles.of])]
    # All that is left of a row may be the label beside an inner table.
    alone = (line[0] for line in lines if all(cell in roles.of for cell in line[1:]))
    alone = (cell for cell in alone if cell not in roles.of and could_be_key(cell))
    roles.give(list(alone), "key")
    _label_pairs(rest, keys_of(rest), section, roles)


def _is_title(cell: StyledCell, line: Line, size_pt: float) -> bool:
    """A title may share its row with an approval box."""
    is_widest = cell is max(line, key=lambda other: other.box.width)
    is_named = wording.is_document_name(cell.text) or cell is line[0]
    return is_widest and is_named and is_large(cell, size_pt) and could_title(cell)


def awaits(cell: StyledCell) -> bool:
    """Return whether it is a field that is to be filled in."""
    if not cell.text:
        return not cell.cell.flags
    return wording.is_field_text(cell.text)


def could_be_key(cell: StyledCell) -> bool:
    text = cell.text
    if wording.without_number(text) != text:
        # A remark on how to fill in a numbered field may follow its label.
        text = text.partition("※")[0]
    if not any(char.isalpha() for char in text) or awaits(cell) or cell.is_number:
        return False
    unfit = wording.is_datum(text) or wording.is_note(text) or wording.is_statement(text)
    return wording.is_short(text) and not (unfit or "table" in cell.cell.flags)


# --- 1. Tables inside a form


def _runs_of_labels(line: Line, roles: Roles) -> Iterator[list[StyledCell]]:
    """Yield the runs of labels that start in this row and have no field to their right."""
    row = row_of(line)

    def is_label(cell: StyledCell) -> bool:
        is_name = cell.could_head and not (awaits(cell) and not wording.is_period_name(cell.text))
        is_day = wording.is_serial(cell.text)
        return cell.top == row and cell not in roles.of and bool(cell.text) and (is_name or is_day)

    runs = [(labels, list(run)) for labels, run in groupby(line, is_label)]
    for (labels, run), (_, after) in zip(runs, [*runs[1:], (False, [])], strict=True):
        if labels and (not after or after[0].top < row or _is_spacer(after[0], run[-1])):
            # A shaded run may follow the plain value of a key.
            plain = [n for n, cell in enumerate(run, 1) if not cell.is_shaded]
            is_split = run[0].is_shaded and run[-1].is_shaded and plain
            yield run[plain[-1] :] if is_split else run


def _label_inner_tables(run: Line, lines: Sequence[Line], roles: Roles) -> None:
    """Read the run as column headers if it is that. A label that is taller stands beside them."""
    depth = _inner_depth(run, lines)
    bottom = run[0].top + depth
    beside: list[StyledCell] = []
    for is_tall, group in groupby(run, lambda cell: cell.bottom > bottom):
        cells = list(group)
        if is_tall:
            beside = cells
            continue
        beside = beside or [cell for cell in run[-1:] if cell.bottom > bottom]
        part = [_within(line, cells) for line in lines]
        if beside:
            part = part[: beside[-1].bottom - run[0].top]
        heading, body = part[:depth], _inner_body(part[depth - 1], part[depth:])
        if not body or not _is_inner_heading(heading, body[0], bool(beside)):
            continue
        if not label_matrix(heading, body, roles):
            continue
        for line in lines[depth + len(body) :][:1]:
            _label_total(line, heading, roles)
        named = [cell for cell in written(cells_of(body)) if roles.of.get(cell) == "value"]
        for value in named:
            roles.name(value, beside, "row_header")
        # One that goes on beside other fields is their key instead.
        roles.give((cell for cell in beside if cell.bottom <= bottom + len(body)), "row_header")


def _label_total(line: Line, heading: Sequence[Line], roles: Roles) -> None:
    """A total may lie under both the table and the label beside it."""
    if wording.is_total(line[0].text):
        roles.give(line, "value")
        roles.of[line[0]] = "row_header"
        for value in written(line[1:]):
            roles.name(value, line[:1], "row_header")
            roles.name(value, filter(value.shares_column, cells_of(heading)), "column_header")


def _within(line: Line, run: Line) -> list[StyledCell]:
    return [cell for cell in line if run[0].left <= cell.left < run[-1].right]


def _inner_depth(run: Line, lines: Sequence[Line]) -> int:
    for depth, (upper, line) in enumerate(pairwise(lines), 1):
        new = [cell for cell in _within(line, run) if cell not in upper]
        divides = any(sum(map(cell.shares_column, new)) > 1 for cell in upper if cell not in line)
        goes_on = len(new) < len(_within(line, run)) or all(cell.is_shaded for cell in new)
        if not (divides and goes_on and all(map(could_be_key, new))):
            return depth
    return len(lines)


def _inner_body(last: Line, lines: Sequence[Line]) -> list[Line]:
    """Return the rows that keep to the columns of the headers in `last`."""
    body: list[Line] = []
    for line in lines:
        if not line or line[0].left != last[0].left:
            break
        edges = {cell.left for cell in line}
        fits = mostly(cell.left in edges for cell in last[1:])
        is_total = bool(body) and wording.is_total(line[0].text)
        is_new = all(cell.text and cell.is_shaded and cell.could_head for cell in line)
        is_new = is_new or [cell.text for cell in line] == [cell.text for cell in last]
        is_pair = len(last) == 2 and line[0].is_shaded and not line[-1].is_shaded and bool(body)
        if not (fits or is_total) or is_new or is_pair:
            break
        body.append(line)
    return body


def _is_inner_heading(heading: Sequence[Line], below: Line, has_label_beside: bool) -> bool:
    last, names = heading[-1], cells_of(heading)
    if len(last) < 2 or reads_in_pairs([last, below]):
        return False
    # In a row of pairs, a key follows a field.
    if any(awaits(one) and could_be_key(other) for one, other in pairwise(below[:-1])):
        return False
    is_wide = len(last) >= MIN_PLAIN_INNER_COLUMNS
    starts_with_key = could_be_key(below[0]) and not wording.is_corner_word(last[0].text)
    is_named = any(wording.is_column_name(cell.text) for cell in last[1:])
    if all(cell.is_shaded for cell in names) and not below[-1].has_fill_of(last[-1]):
        return is_wide or is_named or not (below[0].is_shaded and starts_with_key)
    if last[0].is_shaded and not last[-1].is_shaded:
        return False
    if all(wording.is_contact(cell.text) for cell in below):
        return True
    if awaits(below[-1]) and mostly(map(awaits, below[1:])):
        return is_wide or is_named or not starts_with_key
    if mostly(wording.is_field_name(cell.text) for cell in below):
        return False
    is_bolder = all(c.look.bold for c in names) and not any(c.look.bold for c in written(below[1:]))
    is_worded = mostly(
        wording.is_field_name(text) or wording.is_column_name(text) or wording.is_corner_word(text)
        for text in (cell.text for cell in names)
    )
    over_numbers = is_wide and has_label_beside and mostly(cell.is_number for cell in below)
    over_prose = not any(wording.is_short(cell.text) for cell in below)
    is_set_apart = (is_bolder or is_worded) and (is_wide or is_named or not below[0].look.bold)
    return (is_set_apart and (is_wide or is_named or is_bolder)) or over_numbers or over_prose


# --- 2. Keys


def keys_of(lines: Sequence[Line]) -> set[StyledCell]:
    if _are_signatures(lines):
        return set()
    shaded = shaded_keys(lines)
    cells = cells_of(lines)
    has_open_fields = any(map(_has_open_field, lines))
    is_blank = has_open_fields or sum(map(awaits, cells)) >= MIN_FIELD_SHARE_OF_BLANK_FORM * len(
        cells
    )
    keys = set(shaded)
    # Where one row has its field, the text of another row is a value.
    fields = {line[1].cols for line in lines if len(line) > 1 and not line[1].text and line[0].text}
    seen: set[StyledCell] = set()
    for line, below in zip(lines, [*lines[1:], ()], strict=False):
        arrows = sum(wording.is_arrow(cell.text) for cell in line)
        if arrows > 1 or any(wording.is_addressee(cell.text) for cell in line):
            continue
        is_marked = not shaded.isdisjoint(line)
        for index, cell in enumerate(line):
            is_open = has_open_fields and not is_marked and could_be_key(cell)
            # Text at the right end of a cell closes what is to be written there: `   대학교`.
            is_suffix = index > 0 and cell.room[0] <= -MIN_ROOM_BESIDE
            is_entry = index == 1 and cell.cols in fields and not (is_open and cell.has_room_beside)
            is_value = (is_suffix or is_entry) and not wording.is_field_name(cell.text)
            if cell in seen or is_value:
                continue
            if is_open and _is_open(line, index):
                is_key = True
            elif is_marked:
                is_key = _is_key_among_shaded(line, index, below, keys)
            else:
                is_key = _is_key(line, index, keys, is_blank)
            if is_key:
                keys.add(cell)
        seen.update(line)
    return _by_column(lines, keys)


def _are_signatures(lines: Sequence[Line]) -> bool:
    """The parties to an agreement sign side by side, each with its name over its head's title."""
    names, offices = (written(cells_of(lines[start::2])) for start in (0, 1))
    are_offices = len(offices) == len(names) > 1 and all(wording.is_office(c.text) for c in offices)
    return are_offices and not any(wording.is_term(cell.text) for cell in names)


def _by_column(lines: Sequence[Line], keys: set[StyledCell]) -> set[StyledCell]:
    """Texts that stand one over another and look alike are of one kind, so the most decide."""
    columns: dict[tuple[range, Rgb], dict[StyledCell, None]] = defaultdict(dict)
    for line in lines:
        for cell in written(line[:-1]):
            is_worded = any(map(str.isalpha, cell.text)) and not wording.is_contact(cell.text)
            # `15년~29년` has only the letters of a blank date.
            is_label = not awaits(cell) or wording.is_range(cell.text)
            if is_worded and is_label and wording.is_short(cell.text, MAX_KEY_LETTERS):
                columns[cell.cols, cell.look.fill][cell] = None
    decided = set(keys)
    for cells in columns.values():
        count = sum(cell in keys for cell in cells)
        if count >= max(MIN_KEYS_OF_A_COLUMN, len(cells) / 2):
            decided.update(cells)
        elif count <= MAX_STRAY_KEY_SHARE * len(cells):
            decided -= {cell for cell in cells if not wording.is_field_name(cell.text)}
    return decided


def shaded_keys(lines: Sequence[Line]) -> set[StyledCell]:
    """Return the keys that the author has shaded, and whose fields are filled otherwise."""
    starts = written(cells_of(line[:1] for line in lines))
    if not mostly(cell.is_shaded for cell in starts):
        return set()
    return {
        cell
        for line in lines
        for cell in written(line)
        if cell.is_shaded and wording.is_short(cell.text) and "□" not in cell.text[1:]
        if any(not other.has_fill_of(cell) and other.left > cell.left for other in line)
    }


def _has_open_field(line: Line) -> bool:
    """A label and its field are one cell where no rule parts them, so no value follows it."""

    def is_label(cell: StyledCell) -> bool:
        return wording.is_field_name(cell.text) or (cell.text.endswith(":") and could_be_key(cell))

    return any(
        cell.has_room_beside and is_label(cell)
        for cell, following in zip(line[1:], [*line[2:], None], strict=False)
        if following is None or is_label(following)
    )


def _is_open(line: Line, index: int) -> bool:
    """Return whether there is room to write after the label, in its own cell or in the next."""
    cell = line[index]
    has_room = cell.has_room_beside or any(map(awaits, line[index + 1 : index + 2]))
    return has_room and not wording.has_bullet(cell.text) and not _is_choice(line[index - 1])


def _is_key_among_shaded(line: Line, index: int, below: Line, keys: set[StyledCell]) -> bool:
    """Under a shaded group the keys themselves may be plain, and a last one may head its field."""
    cell = line[index]
    if not could_be_key(cell) or (_is_choice(line[index - 1]) and index):
        return False
    if index == 0:
        return True
    before = line[index - 1]
    if cell is line[-1]:
        is_like_keys = cell.is_shaded and any(map(cell.has_fill_of, keys))
        return is_like_keys and (before not in keys or _is_over_a_field(cell, below))
    following = line[index + 1]
    in_group = before in keys and before.row_span > cell.row_span
    is_named = wording.is_field_name(cell.text)
    if before in keys:
        is_group = cell.row_span > following.row_span and could_be_key(following)
        is_unfilled = _is_field_of(cell, following)
        return (in_group and (is_named or is_unfilled or is_group)) or (is_named and is_unfilled)
    is_bolder = cell.look.bold and not (before.look.bold or following.look.bold)
    return is_bolder or (_is_field_of(cell, following) and (is_named or awaits(before)))


def _is_key(line: Line, index: int, keys: set[StyledCell], is_blank: bool) -> bool:
    """Go by wording, weight and place. `is_blank` says that the form is yet to be filled in."""
    cell = line[index]
    if index == 0 and len(line) > 1 and cell.text:
        is_group = cell.row_span > line[1].row_span and wording.is_short(cell.text)
        is_long = (
            awaits(line[1]) and not awaits(cell) and wording.is_short(cell.text, MAX_KEY_LETTERS)
        )
        return is_group or could_be_key(cell) or (is_long and not wording.is_short(cell.text))
    if not could_be_key(cell):
        return False
    if cell.is_printed_in_its_field:
        return True
    before = line[index - 1]
    if index == 0 or _is_choice(before):
        return False
    in_group = before in keys and before.row_span > cell.row_span
    is_last = cell is line[-1]
    if not is_last and _is_field_of(cell, line[index + 1]) and not wording.has_bullet(cell.text):
        # A value may be followed by a blank too, in a row that has no further labels.
        has_sibling = any(map(could_be_key, line[index + 2 :]))
        is_next = in_group or awaits(before) or (is_blank and before is line[0])
        follows_a_pair = before not in keys and (index < 2 or line[index - 2] in keys)
        if is_next or follows_a_pair or (is_blank and has_sibling):
            return True
    if wording.is_field_name(cell.text):
        return before not in keys or in_group or is_blank or wording.is_field_name(before.text)
    if is_last:
        return is_blank and awaits(before) and (len(written(line)) > 1 or cell.look.bold)
    return not wording.has_bullet(cell.text) and _is_placed_as_key(line, index, keys, is_blank)


def _is_placed_as_key(line: Line, index: int, keys: set[StyledCell], is_blank: bool) -> bool:
    before, cell, following = line[index - 1 : index + 2]
    in_group = before in keys and before.row_span > cell.row_span
    if before in keys and could_be_key(following):
        is_group = cell.row_span > following.row_span and following is not line[-1]
        if is_group and in_group and not wording.is_field_name(following.text):
            return True
        if is_group and (in_group or is_blank) and _is_field_of(following, line[index + 2]):
            return True
    if before in keys and not in_group:
        return False
    if wording.is_field_name(following.text) and following is not line[-1]:
        return is_blank and in_group
    if in_group:
        return (len(line) - index) % 2 == 0
    if not any(other in keys for other in line[:index]):
        return len(line) - index == 2
    is_bolder = cell.look.bold and not following.look.bold
    follows_a_pair = index > 1 and line[index - 2] in keys
    return follows_a_pair and (awaits(before) or is_bolder or len(line) == 4)


def _is_field_of(key: StyledCell, cell: StyledCell) -> bool:
    return awaits(cell) and cell.top >= key.top and not _is_spacer(cell, key)


def _is_spacer(cell: StyledCell, before: StyledCell) -> bool:
    height = min(before.box.height, cell.box.height)
    return not cell.text and cell.box.width < MAX_SPACER_WIDTH * height


def _is_choice(cell: StyledCell) -> bool:
    """A box to tick may have a cell of its own, and then the next cell is its text."""
    return cell.text in ("□", "☐", "☑", "■", "[]")


def _is_over_a_field(cell: StyledCell, below: Line) -> bool:
    return any(other.cols == cell.cols and awaits(other) for other in below)


# --- 3. Values and their links


def _label_pairs(
    lines: Sequence[Line], keys: set[StyledCell], section: Sequence[StyledCell], roles: Roles
) -> None:
    keys |= {cell for cell in cells_of(lines) if cell in roles.of}
    roles.give(cells_of(lines), "value")
    roles.give(keys, "key")
    named: dict[StyledCell, list[StyledCell]] = {}
    fills = {key.look.fill for key in keys if key.is_shaded}
    above: list[StyledCell] = []
    for line in lines:
        # A key is often left unmerged with the blank cells under it.
        above = [line[0]] if line[0] in keys else [] if line[0].text else above
        has_values = any(cell not in keys and cell.top >= line[0].top for cell in written(line))
        runs_on = not line[0].text and line[0].left == 0 and has_values
        chain = [key for key in above if runs_on and key.right >= line[0].right]
        if chain:
            roles.of[line[0]] = "key"
        if line is lines[0] and line[-1].text and any(key.right == line[-1].left for key in keys):
            roles.give(takewhile(lambda cell: not cell.text, line), "key")
        if line[-1].look.fill not in fills:
            # The text of these keys is on the page before.
            roles.give(
                takewhile(lambda cell: not cell.text and cell.look.fill in fills, line), "key"
            )
        groups: list[StyledCell] = []
        for before, cell in zip((None, *line), line, strict=False):
            if cell in keys:
                if before in keys and (before is not line[0] or len(line) > 2):
                    groups.append(before)
                chain = [*groups, cell]
            else:
                groups = [key for key in groups if key.row_span > 1 or key is line[0]]
                if cell.text:
                    named.setdefault(cell, []).extend(chain)
    for value, names in named.items():
        # A band such as 성명 names only the row under it.
        over = [key for key in section if value in lines[0] or not wording.is_form_label(key.text)]
        if not (names or over):
            roles.loose.add(value)
        roles.name(value, [*over, *names], "key")
