"""The rules for rows that stand apart from the columns: titles, units, notes and running text.

Scores skip a row of titles, units and notes, so in doubt a text is a value.
"""

from collections.abc import Sequence
from statistics import median

from hwpgt.extraction.cells import Line, Roles, StyledCell, cells_of, written
from hwpgt.korean import wording
from hwpgt.korean.units import is_unit_line
from hwpgt.table import ASIDE_ROLES, Role

MIN_BANNER_WIDTH_SHARE = 0.8
MIN_TITLE_SIZE = 1.25
"""A title's letters are often this many times the size of the table's usual ones."""
MAX_TITLE_LINES = 3
MAX_BARE_LABEL_LETTERS = 6
MAX_ROOM_UNDER_A_SECTION = 2.0
"""With more room than this, in heights of a word, a label's field is its own cell."""


def usual_size_pt(lines: Sequence[Line]) -> float:
    return median([cell.look.size_pt for cell in written(cells_of(lines))] or [0])


def is_banner(line: Line, below: Line, has_begun: bool, size_pt: float) -> bool:
    """Return whether the row stands apart. `has_begun` if divided rows come before it."""
    texts = written(line)
    if len(line) == 1 or not (texts or has_begun):
        return True
    if not texts or sum(wording.is_note(cell.text) for cell in texts) > 1:
        return False
    is_over_a_key = [c.cols for c in line] == [c.cols for c in below] and below[0].look.bold
    is_hint = len(line) == 2 and is_over_a_key and marked_role(texts[0]) == "note"
    if not line[0].text and (is_hint or (line[0].is_shaded and not texts[0].is_shaded)):
        # The key of this field is on the page before.
        return False
    is_over_a_value = len(below) > 1 and bool(below[0].text) and below[-1].cols == texts[0].cols
    if is_over_a_value and not wording.is_short(texts[0].text) and not marked_role(texts[0]):
        return False
    marked = [marked_role(cell) for cell in texts]
    # A column may start with a starred entry, and a corner may hold the unit.
    is_alone = len(texts) == 1 and texts[0].row_span == 1
    if all(marked) and (is_alone or not has_begun or "unit" in marked):
        is_entry = has_begun and texts[0] is not line[0] and marked == ["note"] and len(line) > 2
        return not is_entry or _is_nearly_as_wide(texts[0], line)
    if len(texts) == 1 and _is_nearly_as_wide(texts[0], line):
        return not has_begun or texts[0] is line[0] or wording.is_statement(texts[0].text)
    if is_alone and _is_a_tab(line, below):
        return True
    if len(texts) == 2 and len(line) <= 3 and marked[1] == "unit":
        return "단위" in texts[1].text and texts[0].row_span == 1
    if has_begun:
        return False
    if is_alone and wording.is_unit(texts[0].text):
        return True
    is_over_a_band = len(below) > len(line) and all(c.is_shaded and c.text for c in below)
    if is_alone and is_over_a_band and not (texts[0].is_shaded or texts[0].could_head):
        return True
    return all(
        role or (is_large(cell, size_pt) and not cell.is_shaded)
        for cell, role in zip(texts, marked, strict=True)
    ) and (len(texts) == 1 or not all(cell.could_head for cell in texts))


def _is_a_tab(line: Line, below: Line) -> bool:
    """A title may sit in a shaded tab on the corner, over a heading or keys of another shade."""
    tab = line[0]
    if not (tab.text and tab.is_shaded and len(below) > 1) or line[-1].is_shaded:
        return False
    is_over_heading = len(below) > 2 and all(wording.is_term(cell.text) for cell in below)
    is_over_keys = not tab.top and below[0].is_shaded and bool(below[-1].text)
    is_set_apart = not tab.has_fill_of(below[0]) and not wording.is_field_name(tab.text)
    return is_set_apart and (is_over_heading or is_over_keys)


def _is_nearly_as_wide(cell: StyledCell, line: Line) -> bool:
    return cell.box.width >= MIN_BANNER_WIDTH_SHARE * (line[-1].box.x1 - line[0].box.x0)


def is_large(cell: StyledCell, size_pt: float) -> bool:
    return cell.look.size_pt >= MIN_TITLE_SIZE * size_pt


def marked_role(cell: StyledCell) -> Role | None:
    """Return the role of a text that says itself that it is a unit or a note."""
    if "table" in cell.cell.flags or "picture" in cell.cell.flags:
        return None
    if is_unit_line(cell.cell.text):
        return "unit"
    is_text = any(map(str.isalpha, cell.text)) and not wording.has_blanks(cell.cell.text)
    first, _, rest = cell.cell.text.strip().partition("\n")
    is_headed = "".join(first.split()) == "비고" and not wording.is_short(rest)
    is_note = is_text and (is_headed or wording.is_note(cell.text))
    return "note" if is_note or wording.is_form_imprint(cell.text) else None


def could_title(cell: StyledCell) -> bool:
    """Return whether its wording would do for the title of a table or of a section."""
    # A remark may follow it in the same cell.
    text = wording.REMARK_MARK.split(cell.text)[0]
    if marked_role(cell) or "table" in cell.cell.flags or not any(map(str.isalpha, text)):
        return False
    if len(text) < 2 or (text.count("□") > 1 and not text.endswith(")")):
        # These are choices to tick, while one box is a bullet.
        return False
    stands_out = cell.look.bold or cell.is_shaded
    is_entry = wording.is_field_text(text) and not stands_out
    is_entry = is_entry or (
        wording.has_blanks(cell.cell.text[1:]) and not wording.is_document_name(text)
    )
    unfit = wording.is_statement(text) or wording.is_addressee(text) or wording.is_entry(text)
    letters = wording.MAX_TITLE_LETTERS if stands_out else wording.MAX_LABEL_LETTERS
    return wording.is_short(text, letters) and not (unfit or is_entry)


def sections_of(lines: Sequence[Line], banners: Sequence[Line], first_row: int) -> set[StyledCell]:
    """Return the banners that head a part of the table, whose divided rows start at `first_row`."""
    size_pt = usual_size_pt(lines)
    candidates = [
        texts[0]
        for line in banners
        if (texts := written(line)) and could_title(texts[0]) and texts[0] not in lines[-1]
        if not names_a_document(texts[0], size_pt)
    ]
    prose = [c.top for c in written(cells_of(banners)) if not (could_title(c) or marked_role(c))]
    first_row = min([first_row, *prose])
    over_rows = {line[0].top for line in lines if len(line) > 1}
    inner = {
        cell
        for cell in candidates
        if cell.top > first_row
        if cell.is_shaded
        or cell.look.bold
        or _is_numbered(cell)
        or wording.is_heading(cell.text)
        or (cell.bottom in over_rows and not wording.has_bullet(cell.text))
    }
    inner |= {cell for cell in candidates if wording.is_form_label(cell.text)}
    # One above the first row is the table's title, unless later ones look the same.
    looks = {(cell.look, _is_numbered(cell)) for cell in inner}
    return inner | {cell for cell in candidates if (cell.look, _is_numbered(cell)) in looks}


def names_a_document(cell: StyledCell, size_pt: float) -> bool:
    """Such a title may stand anywhere: under a form's number, or beside its approval box."""
    is_name = wording.is_document_name(cell.text) and could_title(cell)
    # Bold letters set wide apart do for large ones, except in the words that head a section.
    is_spread = cell.look.bold and cell.cell.text.split() == list(cell.text)
    is_spread = is_spread and cell.look.size_pt > size_pt and not wording.is_heading(cell.text)
    return is_name and (is_large(cell, size_pt) or is_spread)


def _is_numbered(cell: StyledCell) -> bool:
    return wording.list_marker(cell.cell.text) not in ("", "-", "·", "○", wording.IN_BRACKETS)


def label_asides(lines: Sequence[Line], roles: Roles, is_continued: bool) -> None:
    """Label all that no block has taken."""
    size_pt = usual_size_pt(lines)
    roles.of |= {cell: role for cell in cells_of(lines) if (role := cell.given_role)}
    read = [n for n, line in enumerate(lines) if any(c in roles.of for c in written(line))]
    section_rows = {(c.look, c.cols) for c, role in roles.of.items() if role == "row_header"}
    is_on_top = True
    before: StyledCell | None = None
    for index, line in enumerate(lines):
        for cell in written(line):
            if cell in roles.of:
                is_on_top = is_on_top and roles.of[cell] == "title"
                continue
            is_field = before is not None and roles.of[before] == "key"
            may_title = is_on_top and (not is_continued or is_large(cell, size_pt))
            role = "value" if is_field else _role_apart(cell, may_title, size_pt)
            if role == "value" and index > max(read, default=index) and _is_footnote(cell, size_pt):
                role = "note"
            if role == "value" and (cell.look, cell.cols) in section_rows and could_title(cell):
                # Its rows are on the next page.
                roles.of[cell] = "row_header"
                continue
            if role == "value" and not is_field and _labels_its_own_cell(cell):
                roles.of[cell] = "key"
                continue
            roles.of[cell] = role
            if is_field and before:
                roles.name(cell, [before], "key")
            elif role == "value":
                roles.loose.add(cell)
                is_on_top = False
        # A key that is alone in its row has its field in the next.
        texts = written(line)
        before = texts[0] if len(texts) == 1 and len(line) <= 2 and line[-1] in texts else None
        if before and before.room[1] > MAX_ROOM_UNDER_A_SECTION:
            before = None
    for line in lines:
        shown = [roles.of[cell] for cell in line if cell.cell.text and cell in roles.of]
        is_aside = bool(shown) and set(shown) <= set(ASIDE_ROLES)
        for cell in line:
            is_data = not is_aside or "table" in cell.cell.flags
            roles.of.setdefault(cell, "value" if is_data else shown[0])


def _role_apart(cell: StyledCell, is_on_top: bool, size_pt: float) -> Role:
    if role := marked_role(cell):
        return role
    if names_a_document(cell, size_pt):
        return "title"
    if not is_on_top or "table" in cell.cell.flags:
        return "value"
    if wording.list_marker(cell.cell.text) == wording.IN_BRACKETS and not is_large(cell, size_pt):
        return "unit" if wording.states_a_measure(cell.text) else "note"
    if wording.opens_with_a_title(cell.cell.text) and not wording.has_blanks(cell.cell.text):
        return "title"
    is_brief = cell.cell.text.count("\n") < MAX_TITLE_LINES and not wording.is_statement(cell.text)
    is_brief = is_brief or (is_large(cell, size_pt) and wording.is_document_name(cell.text))
    stands_out = is_large(cell, size_pt) or (cell.look.bold and not wording.is_entry(cell.text))
    return "title" if could_title(cell) or (is_brief and stands_out) else "value"


def _labels_its_own_cell(cell: StyledCell) -> bool:
    has_room = cell.has_room_beside and cell.room[1] > MAX_ROOM_UNDER_A_SECTION
    has_room = has_room and not cell.cell.flags
    name = wording.without_number(cell.text).strip("()[]<>:")
    is_word = name.isalpha() and wording.is_short(name, MAX_BARE_LABEL_LETTERS)
    return has_room and (
        is_word or wording.is_term(name) or (wording.is_short(name) and wording.is_heading(name))
    )


def _is_footnote(cell: StyledCell, size_pt: float) -> bool:
    marker = wording.list_marker(cell.cell.text)
    is_source = marker in ("<>", wording.IN_BRACKETS) and wording.cites_a_source(cell.text)
    is_numbered = marker == "1)" or (marker == "①" and not wording.has_blanks(cell.cell.text))
    is_numbered = is_numbered and not _labels_its_own_cell(cell)
    is_pointer = marker == "☞" and wording.is_statement(cell.text)
    return is_pointer or ((is_numbered or is_source) and cell.look.size_pt <= size_pt)
