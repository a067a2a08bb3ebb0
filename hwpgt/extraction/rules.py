"""The reading of a table, by rules: the role of each cell, and which cells name which.

`read_table` needs only the grid, its words and the looks of its cells. It takes these steps, and
says why if it cannot decide:

1. The table is cut into blocks of rows, at the rows that stand apart.
2. A block is read as a matrix (see `headers`) or as a form, in which each value has a key beside
   it, and that key may have a group.
3. The rows that stand apart are titles, units, notes or running text.

`entities_of` then gives the same reading as entities and links.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

from hwpgt.entities import OTHER, Entity, Extraction, Link, LinkKind
from hwpgt.extraction.cells import (
    Line,
    Roles,
    StyledCell,
    UndecidableError,
    cells_of,
    mostly,
    row_of,
    table_lines,
    written,
)
from hwpgt.extraction.headers import (
    inner_heading,
    label_inner_matrix,
    label_matrix,
    marked_heading,
    placed_heading,
    worded_heading,
)
from hwpgt.korean import wording
from hwpgt.korean.units import is_unit_line
from hwpgt.table import ASIDE_ROLES, UNSCORED_KINDS, Box, Cell, Role, Table, Word
from hwpgt.truth.kind import Kind, Look, Ruling

# 1. Blocks of rows:
MIN_BANNER_WIDTH_SHARE = 0.8
MAX_TEXTS_IN_A_FRAME = 4
RECENT_ROWS = 20
MIN_FIELD_NAMES = 2
MIN_COLUMNS_WITHOUT_HEADING = 3

# 2. Forms:
MIN_INNER_COLUMNS = 3
MAX_UNKEYED_SHARE = 0.25


@dataclass(frozen=True, slots=True)
class Reading:
    table: Table
    """This is the table that was read, with the roles of its cells."""
    undecided: str | None = None
    """This says why the entities have no classes, if they have none."""
    classes: Mapping[int, str] = field(default_factory=dict)
    links: Sequence[Link] = ()
    """Both go by indices into the table's cells."""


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
    lines = table_lines(table, looks, (table.cells[word.cell] for word in words), words)
    lacks_top = is_continued and not any(cell.header for cell in table.cells)
    try:
        roles = decide_roles(lines, is_continued=lacks_top, is_ruled=ruling == "ruled")
    except UndecidableError as error:
        return Reading(table, str(error))
    role_of = {styled.cell: role for styled, role in roles.of.items()}
    read = replace(table, cells=tuple(replace(cell, role=role_of[cell]) for cell in table.cells))
    if any("table" in cell.flags for cell in table.cells):
        # The image shows the inner table's headers and values, and this row has no words for them.
        return Reading(read, "nested_table")
    index_of = {cell: index for index, cell in enumerate(table.cells)}
    classes = {index_of[styled.cell]: label for styled, label in roles.classes.items()}
    links = [Link(index_of[one.cell], index_of[other.cell], by) for one, other, by in roles.links]
    return Reading(read, None, classes, links)


# --- 1. Blocks of rows


@dataclass(slots=True)
class _Matrix:
    heading: Sequence[Line]
    body: list[Line] = field(default_factory=list)


def decide_roles(lines: Sequence[Line], *, is_continued: bool, is_ruled: bool) -> Roles:
    """Give every cell its role and its links, or raise UndecidableError.

    `is_continued` says that the table's first row is on an earlier page.
    """
    roles = Roles()
    inner = [line for line in lines if written(line) or not _given_roles(line)]
    if inner and not _is_framed_text(inner):
        _label_blocks(inner, roles, is_continued, is_ruled)
    _label_rest(lines, roles, is_continued)
    return roles


def _label_blocks(lines: Sequence[Line], roles: Roles, is_continued: bool, is_ruled: bool) -> None:
    _refuse_diagram(lines)
    matrices: list[_Matrix] = []
    is_open = False
    blocks = list(_blocks(lines))
    for number, (banners, block) in enumerate(blocks):
        if is_open and _carries_on(block, matrices[-1]):
            matrices[-1].body += [*banners, *block]
            continue
        is_heading = any(_heads(block, following) for _, following in blocks[number + 1 :][:1])
        reading = len(block) if is_heading else _read(block, is_continued and not number, is_ruled)
        if is_open := isinstance(reading, int):
            matrices.append(_Matrix(block[:reading], list(block[reading:])))
        elif reading:
            _label_fields(block, reading, roles)
    for matrix in matrices:
        label_matrix(matrix.heading, matrix.body, roles)
    if not written(roles.of):
        raise UndecidableError("no_structure")


def _label_fields(block: Sequence[Line], keys: set[StyledCell], roles: Roles) -> None:
    pairs: list[Line] = []
    for label, group in groupby(block, lambda line: line[0]):
        lines = list(group)
        inner = [line[1:] for line in lines]
        if label in keys and all(inner) and (depth := inner_heading(inner)):
            label_inner_matrix(lines, depth, roles)
        else:
            pairs += lines
    if pairs:
        _label_form(pairs, keys.intersection(cells_of(pairs)), roles)


def _read(block: Sequence[Line], is_continued: bool, is_ruled: bool) -> int | set[StyledCell]:
    """Return how many rows of column headers a matrix has, or the keys of a form."""
    if depth := marked_heading(block):
        return depth
    if keys := _shaded_keys(block):
        is_form = any(wording.is_field_name(key.text) for key in keys)
        return 0 if _is_block_of_numbers(block) and not is_form else keys
    keys = _placed_keys(block)
    fields = [key for key in keys if wording.is_field_name(key.text)]
    # In the first row they may as well be column headers.
    is_form = sum(key.top > block[0][0].top or not key.left for key in fields) >= MIN_FIELD_NAMES
    if not is_continued and (
        depth := worded_heading(block) or (not is_form and placed_heading(block))
    ):
        return depth
    is_wide = mostly(len(line) >= MIN_COLUMNS_WITHOUT_HEADING for line in block)
    if not is_form and is_wide and (is_continued or _is_block_of_numbers(block)):
        return 0
    starts = written(cells_of(line[:1] for line in block))
    is_regular = is_ruled and (len(block) > 1 or not written(block[0][1::2]))
    if fields or (is_regular and mostly(cell in keys for cell in starts)):
        return keys
    if is_continued and mostly(wording.is_short(cell.text) for cell in starts):
        return 0
    if len(block) == 1 or len(written(cells_of(block))) <= 2:
        # A date and a signature under a form, or a masthead above it.
        return set()
    raise UndecidableError("no_structure")


def _is_block_of_numbers(block: Sequence[Line]) -> bool:
    return mostly(sum(cell.is_number for cell in line[-2:]) == 2 for line in block)


def _is_framed_text(lines: Sequence[Line]) -> bool:
    """A box of prose with a title set into its frame has cells, but no rows or columns."""
    texts = written(cells_of(lines))
    return (
        len(texts) <= MAX_TEXTS_IN_A_FRAME
        and all(len(written(line)) <= 1 for line in lines)
        and any(_is_nearly_as_wide(cell, lines[0]) for cell in texts)
    )


def _is_nearly_as_wide(cell: StyledCell, line: Line) -> bool:
    return cell.box.width >= MIN_BANNER_WIDTH_SHARE * (line[-1].box.x1 - line[0].box.x0)


def _refuse_diagram(lines: Sequence[Line]) -> None:
    """Refuse steps joined by arrows. An arrow between an old value and a new one is a value."""
    worded = [texts for line in lines if (texts := written(line))]
    first = next((texts for texts in worded if len(texts) > 1), [])
    alone = [
        cell for texts in worded if all(wording.is_arrow(c.text) for c in texts) for cell in texts
    ]
    if alone or any(wording.is_arrow(cell.text) for cell in first):
        raise UndecidableError("diagram")


def _blocks(lines: Sequence[Line]) -> Iterator[tuple[list[Line], list[Line]]]:
    """Yield each run of divided rows, with the undivided rows just above it."""
    banners: list[Line] = []
    block: list[Line] = []
    has_begun = False
    for index, line in enumerate(lines):
        is_crossed = any(cell.top < row_of(line) and cell.text for cell in line)
        is_banner = _is_banner(line, has_begun) and not (block and is_crossed)
        if block and not is_crossed and (is_banner or _starts_anew(block, lines[index:])):
            yield banners, block
            banners, block = [], []
        if is_banner:
            banners.append(written(line)[:1] or line[:1])
        else:
            block.append(line)
            has_begun = True
    if block:
        yield banners, block


def _is_banner(line: Line, has_begun: bool) -> bool:
    """Return whether the row is a title, a unit line, a note or a gap."""
    texts = written(line)
    widest = max(line, key=lambda cell: cell.box.width)
    if len(line) == 1:
        return True
    if texts == [widest] and _is_nearly_as_wide(widest, line):
        return not has_begun or widest is line[0] or wording.is_note(widest.text)
    if has_begun:
        return bool(texts) and wording.is_note(texts[0].text) and len(texts) == 1
    if len(texts) == 2 and len(line) <= 3:
        return "단위" in texts[1].text and wording.is_unit(texts[1].text)
    if len(texts) == 1:
        is_aside = wording.is_unit(texts[0].text) or wording.is_note(texts[0].text)
        return is_aside and texts[0].row_span == 1
    return not texts


def _starts_anew(block: Sequence[Line], rest: Sequence[Line]) -> bool:
    """Return whether a heading follows other rows with nothing in between."""
    line, last = rest[0], block[-1]
    names = written(line)
    if len(rest) < 2 or len(names) < 2 or not all(cell.could_head for cell in names):
        return False
    if wording.is_total(names[0].text) or len(names) < len(line) - 1:
        return False
    if len(block) > 1 and line[0].text == block[0][0].text and wording.is_corner_word(line[0].text):
        return True
    if all(cell.is_shaded for cell in line) and not last[-1].is_shaded:
        is_like_first = all(cell.has_fill_of(block[0][0]) for cell in line)
        return is_like_first and bool(marked_heading(rest[: 2 * len(line)]))
    is_recut = {cell.left for cell in line} != {cell.left for cell in last}
    is_under_heading = len(block) == 1 and len(written(last)) == len(last)
    return (
        is_recut and not is_under_heading and len(names) == len(line) > 2 and _awaits_entries(rest)
    )


def _awaits_entries(rest: Sequence[Line]) -> bool:
    depth = placed_heading(rest[:3])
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
    return bool(marked_heading(block)) and all(cell.is_shaded for cell in names)


def _fits(block: Sequence[Line], matrix: _Matrix) -> bool:
    """Return whether these rows have the columns of the rows above."""
    known = {cell.left for cell in cells_of([*matrix.heading, *matrix.body[-RECENT_ROWS:]])}
    last = {cell.left for cell in (matrix.heading or matrix.body)[-1]}
    own = {cell.left for cell in cells_of(block)}
    return mostly(edge in known for edge in own - {0}) and mostly(edge in own for edge in last)


# --- 2. Forms


def _shaded_keys(lines: Sequence[Line]) -> set[StyledCell]:
    """Return the keys, if the author has shaded them and left their fields plain."""
    starts = [cell for cell in cells_of(line[:1] for line in lines) if cell.text]
    if not starts or 2 * sum(cell.is_shaded for cell in starts) <= len(starts):
        return set()
    keys = {
        cell
        for line in lines
        for cell in written(line)
        if cell.is_shaded and wording.is_short(cell.text) and not cell.look.is_field
        if any(not other.has_fill_of(cell) and other.left > cell.left for other in line)
    }
    if not keys:
        return keys
    # Under a shaded group, the keys themselves may be plain.
    return keys | {
        cell
        for line in lines
        for group, cell, field in zip(line, line[1:], line[2:], strict=False)
        if group in keys and _spans_more(group, cell)
        if wording.is_field_name(cell.text) or (_could_be_key(cell) and _awaits(field))
    }


def _placed_keys(lines: Sequence[Line]) -> set[StyledCell]:
    """Return the keys, going by their wording, weight and place."""
    keys: set[StyledCell] = set()
    seen: set[StyledCell] = set()
    for line in lines:
        for index, cell in enumerate(line):
            if cell not in seen and _could_be_key(cell) and _stands_as_key(line, index, keys):
                keys.add(cell)
        seen.update(line)
    return keys


def _label_form(lines: Sequence[Line], keys: set[StyledCell], roles: Roles) -> None:
    if any(_heads_a_table(line, below) for line, below in pairwise(lines)):
        raise UndecidableError("mixed")
    named: dict[StyledCell, list[StyledCell]] = {}
    above: list[StyledCell] = []
    run_on: list[StyledCell] = []
    for line in lines:
        # A key is often left unmerged with the blank cells under it.
        above = [line[0]] if line[0] in keys else [] if line[0].text else above
        chain: list[StyledCell] = [
            key for key in above if not line[0].text and key.right == line[0].right
        ]
        run_on += line[:1] if chain else ()
        groups: list[StyledCell] = []
        for before, cell in zip((None, *line), line, strict=False):
            if cell in keys:
                if before in keys and (before.is_shaded or _spans_more(before, cell)):
                    groups.append(before)
                chain = [*groups, cell]
            elif cell.text:
                named.setdefault(cell, []).extend(chain)
            if cell not in keys:
                groups = [key for key in groups if key.row_span > 1]
    unkeyed = [cell for cell, names in named.items() if not names]
    if not keys or len(unkeyed) > MAX_UNKEYED_SHARE * len(written(cells_of(lines))):
        raise UndecidableError("unnamed_values")
    roles.give(cells_of(lines), "value")
    roles.give([*keys, *run_on], "key")
    roles.loose.update(unkeyed)
    for value, names in named.items():
        roles.name(value, names, "key")


def _could_be_key(cell: StyledCell) -> bool:
    text = cell.text
    if not any(char.isalpha() for char in text) or cell.look.is_field or cell.is_number:
        return False
    unfit = wording.is_to_fill_in(text) or wording.is_datum(text) or wording.is_note(text)
    return wording.is_short(text) and not unfit


def _stands_as_key(line: Line, index: int, keys: set[StyledCell]) -> bool:
    cell = line[index]
    if index == 0:
        return True
    before = line[index - 1]
    in_group = before in keys and _spans_more(before, cell)
    if wording.is_field_name(cell.text):
        # Official forms print a label in the corner of the very cell that is to be written in.
        return before not in keys or in_group or wording.is_field_name(before.text)
    if index == len(line) - 1 or (before in keys and not in_group):
        return False
    following = line[index + 1]
    if wording.has_bullet(cell.text) or (
        wording.is_field_name(following.text) and following is not line[-1]
    ):
        return False
    if in_group:
        return _awaits(following) or (len(line) - index) % 2 == 0
    if not any(other in keys for other in line[:index]):
        return _awaits(following) or len(line) - index == 2
    follows_a_pair = index > 1 and line[index - 2] in keys
    is_bolder = cell.look.bold and not following.look.bold
    return follows_a_pair and (_awaits(before) or _awaits(following) or is_bolder or len(line) == 4)


def _awaits(cell: StyledCell) -> bool:
    """Return whether it is a field that is to be filled in."""
    return not cell.text or cell.look.is_field or wording.is_to_fill_in(cell.text)


def _spans_more(group: StyledCell, cell: StyledCell) -> bool:
    return group.row_span > cell.row_span


def _heads_a_table(line: Line, below: Line) -> bool:
    """Return whether a run of labels stands over columns that are blank or shaded otherwise."""

    def is_over_a_field(cell: StyledCell) -> bool:
        under = [other for other in below if other is not cell and other.shares_column(cell)]
        is_label = bool(cell.text) and _could_be_key(cell) and bool(under)
        return is_label and all(not o.text or (cell.is_shaded and not o.is_shaded) for o in under)

    return any(
        is_label and len(list(run)) >= MIN_INNER_COLUMNS
        for is_label, run in groupby(line, is_over_a_field)
    )


# --- 3. Rows that stand apart


def _given_roles(line: Line) -> list[Role]:
    return [cell.cell.role for cell in line if cell.cell.role in ASIDE_ROLES]


def _label_rest(lines: Sequence[Line], roles: Roles, is_continued: bool) -> None:
    """Label what no block has taken. In doubt it is a value, since scores skip the other rows."""
    read = [index for index, line in enumerate(lines) if any(c in roles.of for c in written(line))]
    if not read:
        # In a frame of prose, only the first text can be a title.
        read = [index for index, line in enumerate(lines) if written(line)][1:] or [0]
    roles.of |= {cell: role for cell in cells_of(lines) for role in _given_roles([cell])}
    for index, line in enumerate(lines):
        for cell in written(line):
            if cell not in roles.of:
                is_on_top = index < read[0] and not is_continued
                roles.of[cell] = _role_apart(cell, is_on_top)
                roles.loose.add(cell)
    # A blank cell goes with the text in its row, and a blank row with the one above it.
    role: Role = "value"
    for index, line in enumerate(lines):
        shown = [roles.of[cell] for cell in line if cell.cell.text and cell in roles.of]
        is_outside = not read[0] <= index <= read[-1]
        if shown or not is_outside:
            role = shown[0] if shown and set(shown) <= set(ASIDE_ROLES) else "value"
        for cell in line:
            roles.of.setdefault(cell, "value" if cell.cell.flags else role)


def _role_apart(cell: StyledCell, is_on_top: bool) -> Role:
    if is_unit_line(cell.cell.text):
        return "unit"
    if wording.is_note(cell.text):
        return "note"
    if is_on_top and wording.is_unit(cell.text):
        return "unit"
    return "title" if is_on_top and wording.is_short(cell.text) else "value"


# --- Entities and their neighbours


def entities_of(reading: Reading, words: Sequence[Word]) -> Extraction:
    """Return an entity for each cell with words, linked to its neighbours and to what names it."""
    exact = _grid_labels(reading.table, words)
    if reading.undecided:
        return exact
    number_of = {words[entity.words[0]].cell: n for n, entity in enumerate(exact.entities)}
    entities = (
        replace(exact.entities[number], label=reading.classes.get(cell, OTHER))
        for cell, number in number_of.items()
    )
    named = (Link(number_of[one], number_of[other], kind) for one, other, kind in reading.links)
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
