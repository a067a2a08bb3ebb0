"""A table cut into titles, notes and blocks of rows, and each block read in its own way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from hwpgt.truth.entities import wording
from hwpgt.truth.entities.form import label_form, placed_keys, shaded_keys
from hwpgt.truth.entities.heading import (
    inner_heading,
    marked_heading,
    placed_heading,
    worded_heading,
)
from hwpgt.truth.entities.matrix import label_inner_matrix, label_matrix
from hwpgt.truth.entities.spots import (
    Line,
    Roles,
    Spot,
    UndecidableError,
    mostly,
    row_of,
    spots_of,
    written,
)

MIN_BANNER_WIDTH_SHARE = 0.8
MAX_TEXTS_IN_A_FRAME = 4
RECENT_ROWS = 20
MIN_FIELD_NAMES = 2
MIN_COLUMNS_WITHOUT_HEADING = 3


@dataclass(slots=True)
class _Matrix:
    heading: Sequence[Line]
    body: list[Line] = field(default_factory=list)


def decide_roles(lines: Sequence[Line], *, is_continued: bool, is_ruled: bool) -> Roles:
    """Raises UndecidableError. `is_continued` if the table's first row is on an earlier page."""
    roles = Roles()
    if _is_framed_text(lines):
        return roles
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
    if not roles.classes:
        raise UndecidableError("no_structure")
    return roles


def _label_fields(block: Sequence[Line], keys: set[Spot], roles: Roles) -> None:
    pairs: list[Line] = []
    for label, group in groupby(block, lambda line: line[0]):
        lines = list(group)
        inner = [line[1:] for line in lines]
        if label in keys and all(inner) and (depth := inner_heading(inner)):
            label_inner_matrix(lines, depth, roles)
        else:
            pairs += lines
    if pairs:
        label_form(pairs, keys.intersection(spots_of(pairs)), roles)


def _read(block: Sequence[Line], is_continued: bool, is_ruled: bool) -> int | set[Spot]:
    """How many rows of column headers the block has, or else its keys."""
    if depth := marked_heading(block):
        return depth
    if keys := shaded_keys(block):
        is_form = any(wording.is_field_name(key.text) for key in keys)
        return 0 if _is_block_of_numbers(block) and not is_form else keys
    keys = placed_keys(block)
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
    starts = written(spots_of(line[:1] for line in block))
    is_regular = is_ruled and (len(block) > 1 or not written(block[0][1::2]))
    if fields or (is_regular and mostly(spot in keys for spot in starts)):
        return keys
    if is_continued and mostly(wording.is_short(spot.text) for spot in starts):
        return 0
    if len(block) == 1 or len(written(spots_of(block))) <= 2:
        # A date and a signature under a form, or a masthead above it.
        return set()
    raise UndecidableError("no_structure")


def _is_block_of_numbers(block: Sequence[Line]) -> bool:
    return mostly(sum(spot.is_number for spot in line[-2:]) == 2 for line in block)


def _is_framed_text(lines: Sequence[Line]) -> bool:
    """A box of prose with a title set into its frame has cells, but no rows or columns."""
    texts = written(spots_of(lines))
    return (
        len(texts) <= MAX_TEXTS_IN_A_FRAME
        and all(len(written(line)) <= 1 for line in lines)
        and any(_is_nearly_as_wide(spot, lines[0]) for spot in texts)
    )


def _is_nearly_as_wide(spot: Spot, line: Line) -> bool:
    return spot.box.width >= MIN_BANNER_WIDTH_SHARE * (line[-1].box.x1 - line[0].box.x0)


def _refuse_diagram(lines: Sequence[Line]) -> None:
    """Steps joined by arrows. An arrow between an old value and a new one is only a value."""
    worded = [texts for line in lines if (texts := written(line))]
    first = next((texts for texts in worded if len(texts) > 1), [])
    alone = [
        spot for texts in worded if all(wording.is_arrow(s.text) for s in texts) for spot in texts
    ]
    if alone or any(wording.is_arrow(spot.text) for spot in first):
        raise UndecidableError("diagram")


def _blocks(lines: Sequence[Line]) -> Iterator[tuple[list[Line], list[Line]]]:
    """Each run of divided rows, with the undivided rows just above it."""
    banners: list[Line] = []
    block: list[Line] = []
    has_begun = False
    for index, line in enumerate(lines):
        is_crossed = any(spot.top < row_of(line) and spot.text for spot in line)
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
    """A title, a unit line, a note or a gap."""
    texts = written(line)
    widest = max(line, key=lambda spot: spot.box.width)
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
        return is_aside and texts[0].cell.row_span == 1
    return not texts


def _starts_anew(block: Sequence[Line], rest: Sequence[Line]) -> bool:
    """Whether a heading follows other rows with nothing in between."""
    line, last = rest[0], block[-1]
    names = written(line)
    if len(rest) < 2 or len(names) < 2 or not all(spot.could_head for spot in names):
        return False
    if wording.is_total(names[0].text) or len(names) < len(line) - 1:
        return False
    if len(block) > 1 and line[0].text == block[0][0].text and wording.is_corner_word(line[0].text):
        return True
    if all(spot.is_shaded for spot in line) and not last[-1].is_shaded:
        is_like_first = all(spot.has_fill_of(block[0][0]) for spot in line)
        return is_like_first and bool(marked_heading(rest[: 2 * len(line)]))
    is_recut = {spot.left for spot in line} != {spot.left for spot in last}
    is_under_heading = len(block) == 1 and len(written(last)) == len(last)
    return (
        is_recut and not is_under_heading and len(names) == len(line) > 2 and _awaits_entries(rest)
    )


def _awaits_entries(rest: Sequence[Line]) -> bool:
    depth = placed_heading(rest[:3])
    return bool(depth) and not written(rest[depth][1:])


def _heads(block: Sequence[Line], following: Sequence[Line]) -> bool:
    """Whether the block is all heading, parted from its rows by a gap or a section's title."""
    both = [*block, *following]
    depth = marked_heading(both) or worded_heading(both)
    return depth == len(block) and _fits(following, _Matrix(block))


def _carries_on(block: Sequence[Line], matrix: _Matrix) -> bool:
    return not matrix.body or (_fits(block, matrix) and not _repeats_heading(block, matrix))


def _repeats_heading(block: Sequence[Line], matrix: _Matrix) -> bool:
    names = written(block[0])
    if not names or not mostly(spot.could_head for spot in names[1:]):
        return False
    if wording.is_corner_word(names[0].text) and matrix.heading:
        return True
    return bool(marked_heading(block)) and all(spot.is_shaded for spot in names)


def _fits(block: Sequence[Line], matrix: _Matrix) -> bool:
    """Whether these rows have the columns of the rows above."""
    known = {spot.left for spot in spots_of([*matrix.heading, *matrix.body[-RECENT_ROWS:]])}
    last = {spot.left for spot in (matrix.heading or matrix.body)[-1]}
    own = {spot.left for spot in spots_of(block)}
    return mostly(edge in known for edge in own - {0}) and mostly(edge in own for edge in last)
