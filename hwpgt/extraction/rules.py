"""The reading of a table, by rules: the role of each cell, and which cells name which.

`read_table` needs only the grid, its words and the looks of its cells. It takes these steps, and
says why if it cannot decide:

1. The table is cut into blocks of rows, at the rows that stand apart.
2. A block is read as a matrix (see `headers`) or as a form (see `forms`).
3. The rows that stand apart are titles, units, notes or running text (see `asides`).

`entities_of` then gives the same reading as entities and links.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile

from hwpgt.entities import OTHER, Entity, Extraction, Link, LinkKind, Reading
from hwpgt.extraction.asides import (
    is_banner,
    is_large,
    label_asides,
    marked_role,
    sections_of,
    usual_size_pt,
)
from hwpgt.extraction.cells import (
    Line,
    Roles,
    StyledCell,
    cells_of,
    mostly,
    row_of,
    table_lines,
    written,
)
from hwpgt.extraction.forms import awaits, keys_of, label_form, shaded_keys
from hwpgt.extraction.headers import (
    LIKELY_POINTS,
    is_card,
    label_matrix,
    marked_heading,
    worded_heading,
)
from hwpgt.korean import wording
from hwpgt.table import UNSCORED_KINDS, Box, Cell, Table, Word
from hwpgt.truth.kind import Kind, Look, Ruling

RECENT_ROWS = 20
MIN_FIELD_NAMES = 2
MIN_COLUMNS_WITHOUT_HEADING = 3
MAX_UNKEYED_SHARE = 0.25
MAX_STRAY_TEXTS = 2
MAX_PAIR_CELLS = 4
MAX_ROWS_OF_A_STEP = 4
MAX_MARGIN_SHARE = 0.035
_NAMING_ROLES = {"key": ("key",)} | dict.fromkeys(
    ("row_header", "column_header"), ("row_header", "column_header")
)


def read_table(
    table: Table,
    words: Sequence[Word],
    looks: Sequence[Look],
    *,
    kind: Kind,
    ruling: Ruling,
    is_continued: bool,
) -> Reading:
    """Read a table, given a look for each cell. `is_continued` if it began on an earlier page.

    The boxes of cells and words are in one unit. A cell that comes as a title, a unit or a note
    stays one.
    """
    if not words or kind in UNSCORED_KINDS:
        bare = replace(table, cells=tuple(replace(cell, role=None) for cell in table.cells))
        return Reading(bare, kind if words else "no_words")
    is_ruled = ruling == "ruled"
    reading = guess_reading(table, words, looks, is_ruled=is_ruled, is_continued=is_continued)
    if reading.undecided:
        return Reading(table, reading.undecided)
    if any("table" in cell.flags for cell in table.cells):
        # The image shows the inner table's headers and values, and this row has no words for them.
        return Reading(reading.table, "nested_table")
    return reading


def guess_reading(
    table: Table,
    words: Sequence[Word],
    looks: Sequence[Look],
    *,
    is_ruled: bool,
    is_continued: bool,
) -> Reading:
    """Return the reading that fits best. It has roles and links even if it is undecided."""
    if not words:
        return Reading(table, "no_words")
    lines = table_lines(table, looks, (table.cells[word.cell] for word in words), words)
    roles, undecided = _best_roles(lines, is_continued, is_ruled)
    if undecided:
        roles.loose.clear()
    role_of = {styled.cell: role for styled, role in roles.of.items()}
    read = replace(table, cells=tuple(replace(cell, role=role_of[cell]) for cell in table.cells))
    index_of = {cell: index for index, cell in enumerate(table.cells)}
    classes = {index_of[styled.cell]: label for styled, label in roles.classes.items()}
    links = [Link(index_of[one.cell], index_of[other.cell], by) for one, other, by in roles.links]
    worded = {word.cell for word in words}
    links = [link for link in links if {link.source, link.target} <= worded]
    return Reading(read, undecided, classes, links)


# --- Blocks of rows


@dataclass(slots=True)
class _Matrix:
    heading: Sequence[Line]
    body: list[Line] = field(default_factory=list)


def _best_roles(
    lines: Sequence[Line], is_continued: bool, is_ruled: bool
) -> tuple[Roles, str | None]:
    """Return the roles, and the reason why they are only a guess, if they are."""
    roles = Roles()
    inner = [
        _unframed(line) for line in lines if written(line) or not any(c.given_role for c in line)
    ]
    _label_blocks(inner, roles, is_continued, is_ruled)
    undecided = "diagram" if _is_diagram(inner) else _misfit(roles)
    label_asides(lines, roles, is_continued)
    # A tall cell may have been read in two blocks, and then its last role stands.
    roles.links = [
        (value, name, kind)
        for value, name, kind in dict.fromkeys(roles.links)
        if roles.of[value] == "value" and roles.of[name] in _NAMING_ROLES[kind]
    ]
    return roles, undecided


def _unframed(line: Line) -> Line:
    """Leave out the two narrow blanks that keep a row away from the frame around a whole form."""
    left, right = line[0], line[-1]
    max_width = MAX_MARGIN_SHARE * (right.box.x1 - left.box.x0)
    are_margins = all(
        not (c.text or c.cell.flags) and c.box.width < max_width for c in (left, right)
    )
    # A cell that reaches the frame may cut one of them short.
    are_level = left.top == right.top or left.bottom == right.bottom
    return line[1:-1] if are_margins and len(line) > 2 and are_level else line


def _label_blocks(lines: Sequence[Line], roles: Roles, is_continued: bool, is_ruled: bool) -> None:
    blocks = list(_blocks(lines))
    size_pt = usual_size_pt(lines)
    first_row = min((block[0][0].top for _, block in blocks if block), default=-1)
    apart = [line for banners, _ in blocks for line in banners]
    sections = sections_of(lines, apart, first_row)
    matrices: list[_Matrix] = []
    is_open = False
    for number, (banners, block) in enumerate(blocks):
        is_closed = any(
            wording.is_statement(cell.text) and not marked_role(cell) for cell in cells_of(banners)
        )
        # A heading that has no rows yet waits for them, whatever stands between.
        is_open = is_open and not (is_closed and matrices[-1].body)
        if block and is_open and _carries_on(block, matrices[-1]):
            matrices[-1].body += [*(written(line)[:1] or line[:1] for line in banners), *block]
            continue
        heads = [cell for cell in cells_of(banners) if cell in sections]
        roles.give(heads, "key")
        if not block:
            break
        # Its section is the last, unless running text has filled that.
        section = [cell for cell in written(cells_of(banners))[-1:] if cell in heads]
        following = [rows for _, rows in blocks[number + 1 :][:1] if rows]
        is_heading = any(_heads(block, rows) for rows in following)
        has_title = any(is_large(c, size_pt) for c in written(cells_of(banners)))
        lacks_top = is_continued and not number and not has_title
        depth = len(block) if is_heading else _heading_depth(block, lacks_top, is_ruled)
        is_open = depth is not None
        if depth is None:
            label_form(block, section, roles)
        else:
            roles.give(section, "title" if depth else "row_header")
            if depth and section:
                roles.give((cell for cell in heads if _opens_with(cell, section[0])), "title")
            matrices.append(_Matrix(block[:depth], list(block[depth:])))
    for matrix in matrices:
        if not label_matrix(matrix.heading, matrix.body, roles):
            label_form([*matrix.heading, *(row for row in matrix.body if len(row) > 1)], (), roles)


def _opens_with(section: StyledCell, title: StyledCell) -> bool:
    """Return whether a titled table is the first part of the section, as `1)` is of `3.`."""
    outer, inner = (wording.list_marker(cell.cell.text) for cell in (section, title))
    return section.bottom == title.top and outer != inner


def _misfit(roles: Roles) -> str | None:
    """Brief texts that nothing names show that the table fits neither reading."""
    stray = [cell for cell in roles.loose if wording.is_short(cell.text) and not awaits(cell)]
    if len(stray) > max(MAX_STRAY_TEXTS, MAX_UNKEYED_SHARE * len(written(roles.of))):
        has_names = set(roles.of.values()) != {"value"}
        return "unnamed_values" if has_names else "no_structure"
    return None


def _heading_depth(block: Sequence[Line], is_continued: bool, is_ruled: bool) -> int | None:
    """Return how many rows of column headers a matrix has, or None if the block is a form."""
    if depth := marked_heading(block):
        return depth
    if is_card(block):
        return None
    if keys := shaded_keys(block):
        is_form = any(wording.is_field_name(key.text) for key in keys)
        is_long = all(len(written(line)) > MAX_PAIR_CELLS for line in block)
        is_listed = is_long and len(keys) == len(block)
        if is_form or not (is_listed or _is_block_of_numbers(block)):
            return None
        # Only the stub may be shaded, beside a plain row of years or classes.
        return 0 if is_continued or not _is_block_of_numbers(block[1:]) else worded_heading(block)
    keys = keys_of(block)
    fields = [key for key in keys if wording.is_field_name(key.text)]
    # In the first row they may as well be column headers.
    is_form = sum(key.top > block[0][0].top or not key.left for key in fields) >= MIN_FIELD_NAMES
    depth = worded_heading(block, LIKELY_POINTS)
    if depth and len(block) > depth + 1 and not written(cells_of(block[depth:])):
        return depth
    is_repeated = all(wording.is_term(cell.text) for cell in block[0])
    may_be_headed = not is_continued or is_repeated or wording.is_corner_word(block[0][0].text)
    if may_be_headed and (depth := worded_heading(block) or (0 if is_form else depth)):
        return depth
    if is_form or sum(wording.has_blanks(c.cell.text) for c in cells_of(block)) > 1:
        return None
    is_wide = mostly(len(line) >= MIN_COLUMNS_WITHOUT_HEADING for line in block)
    is_scored = len(block) > 2 and not fields and mostly(line[-1].is_number for line in block)
    if is_wide and (is_continued or is_scored or _is_block_of_numbers(block)):
        return 0
    has_prose = not all(wording.is_short(line[0].text) for line in block)
    return 0 if is_continued and not fields and (has_prose or not is_ruled) else None


def _is_block_of_numbers(block: Sequence[Line]) -> bool:
    return mostly(
        sum(cell.is_number or cell.text[:1].isdigit() for cell in line[-2:]) == 2 for line in block
    )


def _is_diagram(lines: Sequence[Line]) -> bool:
    """Steps joined by arrows are no table. One between an old value and a new is a value."""
    worded = [
        texts for line in lines if (texts := [c for c in written(line) if not _parts_two_tables(c)])
    ]
    # A form may end with a chart of its procedure, under a label.
    worded = list(takewhile(lambda texts: not wording.is_procedure(texts[0].text), worded))
    first = next((texts for texts in worded if len(texts) > 1), [])
    alone = [
        cell for texts in worded if all(wording.is_arrow(c.text) for c in texts) for cell in texts
    ]
    is_headed = any(wording.is_corner_word(c.text) or wording.is_column_name(c.text) for c in first)
    return bool(alone and not is_headed) or any(wording.is_arrow(cell.text) for cell in first)


def _parts_two_tables(cell: StyledCell) -> bool:
    return wording.is_arrow(cell.text) and cell.row_span > MAX_ROWS_OF_A_STEP


def _blocks(lines: Sequence[Line]) -> Iterator[tuple[list[Line], list[Line]]]:
    """Yield each run of divided rows, with the undivided rows just above it.

    The last run is empty if undivided rows end the table.
    """
    size_pt = usual_size_pt(lines)
    banners: list[Line] = []
    block: list[Line] = []
    has_begun = False
    for index, line in enumerate(lines):
        is_crossed = any(cell.top < row_of(line) and cell.text for cell in line)
        below = cells_of(lines[index + 1 : index + 2])
        is_apart = is_banner(line, below, has_begun, size_pt) and not (block and is_crossed)
        if block and not is_crossed and (is_apart or _starts_anew(block, lines[index:])):
            yield banners, _without_gaps(block)
            banners, block = [], []
        if is_apart:
            banners.append(line)
        else:
            block.append(line)
            has_begun = True
    yield banners, _without_gaps(block)


def _without_gaps(block: list[Line]) -> list[Line]:
    """Leave out margins, and gaps between tables: blank cells that run down beside all the rows."""
    if len(block) < 2:
        return block
    first = block[0]
    narrowest = min((cell.box.width for cell in written(first)), default=0)
    # Beside other rows, a narrow blank only indents them.
    is_headed = len(written(first)) > 2 and all(cell.could_head for cell in written(first))
    gaps = [
        cell
        for cell in first
        if (_parts_two_tables(cell) or not (cell.text or cell.cell.flags)) and cell in block[-1]
        if cell is not first[0] or (is_headed and cell.box.width < narrowest / 2)
    ]
    lines: list[Line] = [[cell for cell in line if cell not in gaps] for line in block]
    return lines if all(len(line) > 1 for line in lines) else block


def _starts_anew(block: Sequence[Line], rest: Sequence[Line]) -> bool:
    """Return whether a heading follows other rows with nothing in between."""
    line, last = rest[0], block[-1]
    names = written(line)
    if len(rest) < 2 or len(names) < 2:
        return False
    is_band = all(cell.is_shaded for cell in (*line, *block[0])) and not last[-1].is_shaded
    if is_band and line[-1].text == block[0][-1].text and line[-1].could_head:
        return True
    if not all(cell.could_head for cell in names):
        return False
    if wording.is_total(names[0].text) or len(names) < len(line) - 1:
        return False
    if len(block) > 1 and line[0].text == block[0][0].text and wording.is_corner_word(line[0].text):
        return True
    if _is_next_band(block, rest):
        return True
    top = block[:RECENT_ROWS]
    if not (marked_heading(top) or worded_heading(top) or _is_block_of_numbers(top)):
        # A form finds the tables inside it.
        return False
    if all(cell.is_shaded for cell in line) and not last[-1].is_shaded:
        is_like_first = all(cell.has_fill_of(block[0][0]) for cell in line)
        return is_like_first and bool(marked_heading(rest[: 2 * len(line)]))
    is_recut = {cell.left for cell in line} != {cell.left for cell in last}
    is_under_heading = len(block) == 1 and len(written(last)) == len(last)
    return (
        is_recut and not is_under_heading and len(names) == len(line) > 2 and _awaits_entries(rest)
    )


def _is_next_band(block: Sequence[Line], rest: Sequence[Line]) -> bool:
    """A wide table is folded into bands, each with its own names over its amounts."""
    first, line = block[0], rest[0]
    has_like_corner = line[0].text == first[0].text or block[-1][0].is_quantity
    are_names = all(wording.is_year(c.text) or not c.is_number for c in (*first, *line))
    are_names = are_names and all(any(map(str.isalnum, c.text)) for c in written(line))
    is_between_amounts = all(
        mostly(cell.is_quantity for cell in written(each)) for each in (block[-1], rest[1])
    )
    return len(line) == len(first) > 2 and has_like_corner and are_names and is_between_amounts


def _awaits_entries(rest: Sequence[Line]) -> bool:
    depth = worded_heading(rest[:3], LIKELY_POINTS)
    return bool(depth) and not written(rest[depth][1:])


def _heads(block: Sequence[Line], following: Sequence[Line]) -> bool:
    """Return whether the block is all heading, parted from its rows by a gap or a title."""
    both = [*block, *following]
    depth = marked_heading(both) or worded_heading(both)
    return depth == len(block) and _fits(following, _Matrix(block))


def _carries_on(block: Sequence[Line], matrix: _Matrix) -> bool:
    return not matrix.body or (_fits(block, matrix) and not _repeats_heading(block, matrix))


def _repeats_heading(block: Sequence[Line], matrix: _Matrix) -> bool:
    names = written(block[0])
    if not names or not mostly(cell.could_head for cell in names[1:]):
        return False
    if wording.is_corner_word(names[0].text) and matrix.heading:
        return True
    if len(block) > 1 and _is_next_band([*matrix.heading[:1], *matrix.body[-1:]], block):
        return True
    if _awaits_entries(block) and not written(cells_of(matrix.body)):
        return True
    return bool(marked_heading(block)) and all(cell.is_shaded for cell in names)


def _fits(block: Sequence[Line], matrix: _Matrix) -> bool:
    """Return whether these rows have the columns of the rows above."""
    known = {cell.left for cell in cells_of([*matrix.heading, *matrix.body[-RECENT_ROWS:]])}
    last = {cell.left for cell in (matrix.heading or matrix.body)[-1]}
    own = {cell.left for cell in cells_of(block)}
    return not mostly(edge not in known for edge in own - {0}) and mostly(
        edge in own for edge in last
    )


# --- Entities and their neighbours


def entities_of(reading: Reading, words: Sequence[Word]) -> Extraction:
    """Return an entity for each cell with words, linked to its neighbours and to what names it."""
    exact = _grid_labels(reading.table, words)
    if not reading.classes:
        return exact
    number_of = {words[entity.words[0]].cell: n for n, entity in enumerate(exact.entities)}
    entities = (
        replace(exact.entities[number], label=reading.classes.get(cell, OTHER))
        for cell, number in number_of.items()
    )
    named = (
        Link(number_of[one], number_of[other], kind)
        for one, other, kind in reading.links
        if one in number_of and other in number_of
    )
    return Extraction(tuple(entities), (*exact.links, *named))


def _grid_labels(table: Table, words: Sequence[Word]) -> Extraction:
    """Return what the grid gives exactly: entities without classes, and their neighbours."""
    entities = _cell_entities(table, words)
    links = _neighbour_links(table, {cell: index for index, cell in enumerate(entities)})
    return Extraction(tuple(entities.values()), tuple(links))


def _cell_entities(table: Table, words: Sequence[Word]) -> dict[Cell, Entity]:
    """Return an entity without a class for each cell that has words, in the order of the cells."""
    held: dict[int, list[int]] = defaultdict(list)
    for index, word in enumerate(words):
        held[word.cell].append(index)
    return {
        cell: Entity(
            None,
            tuple(held[index]),
            cell.text,
            Box.around(words[word].box for word in held[index]),
            cell.superscripts,
        )
        for index, cell in enumerate(table.cells)
        if index in held
    }


def _neighbour_links(table: Table, entity_of: Mapping[Cell, int]) -> list[Link]:
    """Link every cell with words to the next one that has any, along each row and column."""
    rows = [[entity_of.get(cell) for cell in row] for row in table.slots()]
    return sorted({*_along(rows, "right"), *_along(zip(*rows, strict=True), "down")})


def _along(lines: Iterable[Sequence[int | None]], kind: LinkKind) -> Iterator[Link]:
    for line in lines:
        written = dict.fromkeys(entity for entity in line if entity is not None)
        yield from (Link(source, target, kind) for source, target in pairwise(written))
