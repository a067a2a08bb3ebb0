"""The stub of a matrix: the columns at its left that say which row is which.

The stub is the shortest run of columns that names each row, and a serial number is no name. No one
sign settles that, so each column gets points for and against, from its place, its headers, its
text and its look. The run of columns with the highest sum wins. That may be none, and a run may
pass over a weak column to reach an item's name, as in `연번 | 일자 | 품명 | 금액`.

One clear sign is worth about 3 points, a hint 1, and what all but settles the matter 8 or more.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from statistics import median
from typing import NamedTuple

from hwpgt.extraction.cells import Line, StyledCell, cells_of, mostly, written
from hwpgt.korean import wording

MAX_WIDTH_RATIO_OF_SIDES = 1.25
MAX_PHRASE_LETTERS = 80
MAX_NAME_LETTERS = 15
MIN_LENGTH_RATIO_OF_A_DESCRIPTION = 2.5
FULL_SHARE_OF_ROWS_TOLD_APART = 0.3
MIN_STEPS, MAX_STEP = 4, 100
MIN_SHARE_OF_CASES = 0.15


@dataclass(frozen=True)
class _Column:
    cells: Sequence[StyledCell]
    """These are the cells of the body that start in it."""
    heads: Sequence[StyledCell]
    """These are its own headers. It has none if it lies under the header of the column before."""
    right: int

    @cached_property
    def names(self) -> list[StyledCell]:
        """These are its texts, without dashes and totals."""
        texts = [cell for cell in written(self.cells) if not wording.is_no_value(cell.text)]
        return [cell for cell in texts if not wording.is_total(cell.text)] or texts

    @property
    def head(self) -> str:
        return self.heads[-1].text if self.heads else ""

    @cached_property
    def has_serials(self) -> bool:
        """Small numbers name rows if they rise, as counts seldom do."""
        if not mostly(wording.is_serial(cell.text) for cell in self.names):
            return False
        texts = [cell.text.rstrip(".") for cell in self.names]
        numbers = [int(text) for text in texts if text.isdecimal()]
        if len(numbers) < 3 and not self.is_numbering:
            return numbers[:1] in ([], [0], [1]) and numbers == sorted(set(numbers))
        return self.is_numbering or mostly(b - a == 1 or b == 1 != a for a, b in pairwise(numbers))

    @property
    def has_steps(self) -> bool:
        """These are whole numbers that rise down a table of rates, as years of service do."""
        numbers = [int(cell.text) for cell in self.names if cell.text.isdecimal()]
        is_whole = len(numbers) == len(self.names) >= MIN_STEPS
        return is_whole and numbers == sorted(set(numbers)) and numbers[-1] <= MAX_STEP

    @property
    def is_numbering(self) -> bool:
        return wording.is_corner_word(self.head) or wording.is_rank(self.head)

    @cached_property
    def has_amounts(self) -> bool:
        return mostly(cell.is_quantity for cell in self.names) and not self.has_serials

    @cached_property
    def has_dates(self) -> bool:
        return mostly(wording.is_date(cell.text) for cell in self.names)

    @cached_property
    def is_shaded(self) -> bool:
        return mostly(cell.is_shaded for cell in self.cells)

    @cached_property
    def is_bold(self) -> bool:
        return mostly(cell.look.bold for cell in self.names)

    @cached_property
    def letters(self) -> float:
        return median([len(cell.text) for cell in self.names] or [0])

    @cached_property
    def markers(self) -> set[str]:
        return {wording.list_marker(cell.cell.text) for cell in self.names}


class Stub(NamedTuple):
    end: int
    """This is the first grid column that holds values."""
    apart: Collection[StyledCell] = ()
    """These cells name their rows too, although values stand between them and the rest."""


def stub_of(heading: Sequence[Line], body: Sequence[Line]) -> Stub:
    """Find the row headers. `heading` is empty for a continued table."""
    columns = list(_columns(heading, body))
    last_start = max(cell.left for cell in (heading[-1] if heading else cells_of(body)))
    points = [
        _points(columns, index, body, bool(heading))
        for index, column in enumerate(columns[:-1])
        if column.right <= last_start
    ]
    sums = list(accumulate(points, initial=0.0))
    if not (count := sums.index(max(sums))):
        return Stub(columns[0].cells[0].left)
    return Stub(columns[count - 1].right, _apart(columns[:count], columns[count:], body))


def _apart(
    stub: Sequence[_Column], rest: Sequence[_Column], body: Sequence[Line]
) -> set[StyledCell]:
    """A ledger may put its items after their amounts, and a fee table its cases after a size."""
    is_unnamed = all(each.has_serials or each.has_dates for each in stub)
    for index, column in enumerate(rest):
        if not (column.heads and column.names) or _text_points(column, False) < -2:
            continue
        has_amounts = (any(c.has_amounts for c in side) for side in (rest[:index], rest[index:]))
        is_after_amounts, is_before_amounts = has_amounts
        is_item = is_unnamed and is_after_amounts and wording.is_item_word(column.head)
        is_case = (
            is_before_amounts
            and not _told_apart(body, stub[-1].right, column.cells[0].left)
            and _told_apart(body, stub[-1].right, column.right) >= MIN_SHARE_OF_CASES
        )
        if is_item or (index and is_case):
            return set(column.cells)
    return set()


def names_among_values(
    heading: Sequence[Line], body: Sequence[Line], end: int
) -> dict[StyledCell, range]:
    """Return the cells that name only the amounts beside them, each with those grid columns.

    A ranking has them once for each year: `순위 | 국가 | 금액 | 국가 | 금액`.
    """
    columns = [each for each in _columns(heading, body) if each.right > end and each.names]
    heads = [column.head for column in columns]
    starts = [index for index, head in enumerate(heads) if head and head == heads[0]]
    if len(starts) < 2 or (count := starts[1]) < 2 or starts[-1] + count > len(columns):
        return {}
    reach: dict[StyledCell, range] = {}
    for start in starts:
        first, *rest = columns[start : start + count]
        is_named = mostly(cell.could_head and not cell.text[0].isdigit() for cell in first.names)
        if not (is_named and all(each.has_amounts for each in rest)):
            return {}
        reach |= dict.fromkeys(first.names, range(first.right, rest[-1].right))
    return reach


def _columns(heading: Sequence[Line], body: Sequence[Line]) -> Iterator[_Column]:
    starting: dict[int, list[StyledCell]] = {}
    for cell in cells_of(body):
        starting.setdefault(cell.left, []).append(cell)
    names = written(cells_of(heading))
    for left, cells in sorted(starting.items()):
        narrowest = min(cells, key=lambda cell: cell.right)
        heads = [name for name in names if name.left >= left and name.shares_column(narrowest)]
        yield _Column(cells, heads, narrowest.right)


def _points(columns: Sequence[_Column], index: int, body: Sequence[Line], is_headed: bool) -> float:
    """Weigh the column as one more of the stub, given that all before it are in the stub."""
    column, before, after = columns[index], columns[:index], columns[index + 1 :]
    if not column.names:
        return _blank_points(column, after[0], bool(before), is_headed)
    if any(each.names for each in before):
        place = _later_points(column, before, after, body, is_headed)
    else:
        place = _first_points(column, after, body, is_headed)
    return place + _text_points(column, not before) + _look_points(column, before, after)


def _blank_points(column: _Column, following: _Column, is_later: bool, is_headed: bool) -> float:
    """It is to be filled in, unless it indents the next or its text is on the page before."""
    if is_headed and not (column.heads or is_later) and not following.names:
        return 1
    is_group = mostly(cell.row_span > 1 for cell in column.cells) and following.heads
    is_unnumbered = column.is_numbering and len(following.names) == len(following.cells) > 1
    return (
        -0.1
        if is_group or is_unnumbered or not (is_headed and column.heads and following.heads)
        else -12
    )


def _first_points(
    column: _Column, after: Sequence[_Column], body: Sequence[Line], is_headed: bool
) -> float:
    head = column.heads[0].text if column.heads else ""
    if wording.is_old_text(head) and not column.is_shaded:
        return -9
    if is_headed and (not head or wording.is_corner_word(head)):
        return 8
    is_ranked = wording.is_rank(column.head) and not mostly(map(_is_field, column.names))
    if (is_ranked and len(column.names) > 1) or column.has_steps:
        return 8
    if wording.is_class_word(head):
        return 5
    if _are_two_sides(column, after, body):
        return -3
    if sum(bool(written(line)) for line in body) > 1 or (not is_headed and len(body[0]) > 2):
        return 3
    # One row is a record with no name, unless a word leads its numbers or its descriptions.
    others = [each for each in after if each.names]
    if not others:
        return 1 if len(after) > 1 else -1
    is_brief = column.letters <= MAX_NAME_LETTERS and not column.names[0].text[0].isdigit()
    is_described = others[0].letters >= MIN_LENGTH_RATIO_OF_A_DESCRIPTION * column.letters
    leads_figures = all(each.names[0].text[0].isdigit() for each in others) and len(others) > 1
    is_named = wording.is_item_word(head) or others[0].has_amounts or (is_brief and leads_figures)
    return 2 if is_named or (is_brief and is_described) else -1


def _are_two_sides(column: _Column, after: Sequence[_Column], body: Sequence[Line]) -> bool:
    """Two texts are compared in columns of one width, where some lines are short by chance."""
    widths = sorted(cell.box.width for cell in body[0])
    is_halved = len(widths) == 2 and widths[1] <= MAX_WIDTH_RATIO_OF_SIDES * widths[0]
    is_prose = not all(wording.is_short(cell.text) for cell in column.names)
    is_as_long = after[0].letters * MIN_LENGTH_RATIO_OF_A_DESCRIPTION > column.letters
    # Phrases under a header are the cases that the other side rules on.
    are_phrases = all(wording.is_short(cell.text, MAX_PHRASE_LETTERS) for cell in column.names)
    are_cases = are_phrases and len(column.names) > 1 and bool(column.heads)
    return is_halved and is_prose and is_as_long and not are_cases


def _later_points(
    column: _Column,
    before: Sequence[_Column],
    after: Sequence[_Column],
    body: Sequence[Line],
    is_headed: bool,
) -> float:
    rest = [each for each in after if each.head != "비고"]
    if not any(2 * len(each.cells) > len(column.cells) for each in rest):
        if rest and wording.is_item_word(column.head) and _are_tags(before[-1]):
            return 3
        # Nothing would be left for it to name.
        return -1 if column.heads else 1.5
    if is_headed and not column.heads:
        # It lies under the corner, as the column before does.
        return 4
    corners = [head.cols for head in before[0].heads[:1] if head.right >= column.right]
    if after[-1].has_amounts and any(name.cols in corners for name in before[0].names):
        # It has its own header under the corner, and some row's name is as wide as that.
        return 4
    if mostly(cell.right == after[-1].right for cell in column.cells):
        return -9
    is_unnamed = all(each.has_serials or not each.names for each in before)
    told_apart = _told_apart(body, before[-1].right, column.right) / FULL_SHARE_OF_ROWS_TOLD_APART
    points = 3 if is_unnamed else 5 * min(told_apart, 1) - 2
    wide = (cell for each in before for cell in each.names if cell.right == column.right)
    has_amounts = any(each.has_amounts for each in after)
    is_numbering = column.is_numbering or column.names[0].text == "1"
    is_like_next = len(column.markers) == 1 and column.markers == after[0].markers != {""}
    signs = (
        (1, has_amounts),
        (1.5, any(not wording.is_total(cell.text) for cell in wide)),
        (-5, column.has_serials and not is_numbering),
        (-4.5, is_headed and 2 * len(written(column.cells)) < len(column.cells)),
        (-4, is_like_next and not is_unnamed),
    )
    points += sum(weight for weight, holds in signs if holds)
    return points + _head_points(column, before, after, has_amounts)


def _are_tags(column: _Column) -> bool:
    """A few words that recur, as 필수 and 선택 do, sort the rows but name none."""
    return 2 * len({cell.text for cell in column.names}) <= len(column.names)


def _head_points(
    column: _Column, before: Sequence[_Column], after: Sequence[_Column], has_amounts: bool
) -> float:
    points = 0
    follows_codes = all(each.is_numbering or wording.is_code_word(each.head) for each in before)
    is_grouping = all(mostly(c.row_span > 1 for c in each.cells) for each in (*before, column))
    if wording.is_class_word(column.head) and (follows_codes or is_grouping):
        points = 4
    elif wording.is_item_word(column.head):
        is_first_item = not any(wording.is_item_word(each.head) for each in before)
        is_listed = before[0].has_serials or any(each.has_dates for each in before)
        is_listed = is_listed or wording.is_code_word(before[-1].head)
        points = 5 if is_first_item and is_listed and has_amounts else 1
    elif wording.is_unit_word(column.head):
        points = -9
    elif wording.is_column_name(column.head):
        points = -2
    if len(column.heads) > 1 and column.heads[0].right > column.right and has_amounts:
        # It is one of a group of columns, and those go together, above all if the group recurs.
        others = (each for each in after if each.heads and each.heads[0] is not column.heads[0])
        points -= 6 if any(each.head == column.head for each in others) else 1
    return points


def _told_apart(body: Sequence[Line], start: int, end: int) -> float:
    """Return the share of rows that only the grid columns from `start` to `end` tell apart."""
    known: set[tuple[str, ...]] = set()
    finer: set[tuple[str, ...]] = set()
    above: tuple[str, ...] = ()
    for line in body:
        above = tuple(cell.text for cell in written(line) if cell.left < start) or above
        known.add(above)
        finer.add((*above, *(cell.text for cell in written(line) if start <= cell.left < end)))
    return (len(finer) - len(known)) / len(finer)


def _text_points(column: _Column, is_first: bool) -> float:
    names = column.names
    if column.has_amounts:
        # Only as the first column can they be ranks or sizes.
        return -7 if is_first else -30
    if mostly(map(_is_field, names)):
        return -7 if wording.is_corner_word(column.head) or not column.heads else -12
    points = -7 * sum(cell.is_quantity for cell in names) / len(names) * (not column.has_serials)
    if not mostly(wording.is_short(cell.text) or cell.row_span > 1 for cell in names):
        is_phrase = mostly(wording.is_short(cell.text, MAX_PHRASE_LETTERS) for cell in names)
        points -= 1.5 if is_phrase else 4.5
    if mostly(wording.has_bullet(cell.text) for cell in names):
        points -= 1
    if mostly(wording.is_contact(cell.text) for cell in names):
        points -= 5
    return points


def _is_field(cell: StyledCell) -> bool:
    text = cell.text
    is_open = text.endswith(":") or text in ("/", "~", "□", "○") or text.count("□") > 1
    return is_open or wording.is_dummy_date(text) or wording.has_blanks(cell.cell.text)


def _look_points(column: _Column, before: Sequence[_Column], after: Sequence[_Column]) -> float:
    if column.is_shaded and not mostly(each.is_shaded for each in after):
        return 3
    if column.is_bold and not any(each.is_bold for each in after):
        return 1.5
    return -0.75 if before and before[-1].is_shaded and not column.is_shaded else 0
