"""Joining the fragments of a table that runs over pages. It is pure, and reads no pixels.

Each fragment is compared with the one before it:

1. Their columns must line up.
2. Nothing but running heads, page numbers and `(계속)` may stand between them, and the page must
   have been too full for the next rows. A caption or serial numbers that go on also prove it.
3. The second may repeat the table's heading, which is dropped, but may not have another.
4. Cells that the page break has cut are put together.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, product, takewhile
from statistics import median
from typing import NamedTuple

from rapidfuzz.distance import Indel

from hwpgt.korean import wording
from hwpgt.korean.folding import fold, letters_of, unsigned
from hwpgt.korean.quantities import unwrapped
from hwpgt.korean.units import is_unit_line, unit_line
from hwpgt.korean.values import value_of
from hwpgt.pdf.colors import PAPER, Rgb, look_alike
from hwpgt.postprocess.surroundings import MAX_CAPTION_LINES, Line, Surroundings
from hwpgt.table import Cell, Table

# Shares of the table's width:
WIDTH_SLACK_SHARE = 0.03
BARE_WIDTH_SLACK_SHARE = 0.015
"""This holds where no repeated heading says that the table is the same."""
EDGE_SLACK_SHARE = 0.008

# Shares of the page's height. HWP's default page has its body from 0.12 to 0.9.
HEAD_ZONE_SHARE = 0.085
FOOT_ZONE_SHARE = 0.89
MIN_FULL_PAGE_SHARE = 0.83
MAX_START_SHARE = 0.25

MAX_NUMBER_ASPECT = 6
MAX_HEADING_ROWS = 8
MAX_TITLE_ROWS = 3
MAX_TITLE_LETTERS = 40
SURE_CONFIDENCE = 0.95
MIN_MISREAD_LIKENESS = 0.5
MIN_LINE_LIKENESS = 0.85
MIN_FILLED_SHARE = 0.7
RECENT_CELLS = 100
MIN_COMMON_COUNT = 3

_CONTINUED = re.compile(r"[(\[<-]계속[)\]>-]|계속$|\(續\)|(?i:continued|cont'd|\(cont\.?\))")
_PAGE_NUMBER = re.compile(r"\W*\d{1,4}(\W\d{1,4})?[쪽면]?\W*")
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True, slots=True)
class Fragment:
    """The part of a table on one page. Its boxes are on the upright page."""

    table: Table
    page: int
    surroundings: Surroundings | None = None
    """Without them, only a repeated heading or serial numbers show that a table goes on."""
    fills: Sequence[Rgb] = ()
    """These are the colours of its cells, if they are known."""


class Piece(NamedTuple):
    fragment: int
    """This counts the fragments of its own table."""
    cell: int


@dataclass(frozen=True, slots=True)
class Joined:
    table: Table
    """Each cell has the box of its first piece with text."""
    fragments: tuple[int, ...]
    pieces: tuple[tuple[Piece, ...], ...]
    """For each cell, the cells that it was made of, starting with the one whose box it has."""

    @classmethod
    def alone(cls, index: int, fragment: Fragment) -> "Joined":
        pieces = tuple((Piece(0, cell),) for cell in range(len(fragment.table.cells)))
        return cls(fragment.table, (index,), pieces)


def join_fragments(fragments: Sequence[Fragment]) -> list[Joined]:
    """Return the whole tables in reading order. They name the fragments by their indices."""
    drafts: list[_Draft] = []
    texts = Counter(fold(cell.text) for each in fragments for cell in each.table.cells)
    on_page = defaultdict(list)
    for fragment in fragments:
        on_page[fragment.page].append(fragment)
    draft = None
    for index in sorted(range(len(fragments)), key=lambda index: _place(fragments[index])):
        fragment = fragments[index]
        is_nested = any(_lies_in(fragment, other) for other in on_page[fragment.page])
        if draft and not is_nested and (seam := _seam(draft, fragment)):
            draft.add(index, fragment, seam)
            continue
        drafts.append(_Draft(texts, fragment, fragment))
        drafts[-1].add(index, fragment, _Seam(_edges(fragment.table)))
        draft = draft if is_nested else drafts[-1]
    return [each.finished() for each in drafts]


def _lies_in(fragment: Fragment, other: Fragment) -> bool:
    box, room = fragment.table.box, other.table.box
    return bool(box and room and box.area < room.area and room.holds(*box.centre))


def _place(fragment: Fragment) -> tuple[float, ...]:
    box, around = fragment.table.box, fragment.surroundings
    return (fragment.page, around.frame.x0, box.y0) if box and around else (fragment.page, 0, 0)


# --- The table so far


Extent = tuple[float, float]
"""A cell's left and right edges, as shares of the table's width."""


class _Seam(NamedTuple):
    """How a fragment is added to a table."""

    edges: Sequence[float]
    """These bound the fragment's columns. One that the table already has is exactly equal."""
    n_repeated: int = 0
    cut: frozenset[Extent] = frozenset()
    """These top cells go on from the cells above them."""
    is_row_cut: bool = False


@dataclass(slots=True)
class _DraftCell:
    top: int
    bottom: int
    extent: Extent
    pieces: list[tuple[Piece, Cell]]

    @property
    def text(self) -> str:
        """This is the text on the last page that has any."""
        return next((cell.text for _, cell in reversed(self.pieces) if cell.text), "")


@dataclass(slots=True)
class _Draft:
    texts: Counter[str]
    """This says how many cells of the whole document have each text."""
    first: Fragment
    last: Fragment
    last_edges: Sequence[float] = ()
    edges: set[float] = field(default_factory=set)
    indices: list[int] = field(default_factory=list)
    cells: list[_DraftCell] = field(default_factory=list)
    lowest: dict[Extent, _DraftCell] = field(default_factory=dict)
    """These are the cells that reach the last row, from left to right."""
    n_rows: int = 0

    def add(self, index: int, fragment: Fragment, seam: _Seam) -> None:
        shift = self.n_rows - seam.n_repeated - seam.is_row_cut
        added = []
        for number, cell in enumerate(fragment.table.cells):
            if cell.row < seam.n_repeated:
                continue
            extent = seam.edges[cell.col], seam.edges[cell.cols.stop]
            if cell.row == seam.n_repeated and extent in seam.cut:
                drafted = self.lowest[extent]
            else:
                self.cells.append(drafted := _DraftCell(cell.row + shift, 0, extent, []))
            drafted.bottom = cell.rows.stop + shift
            drafted.pieces.append((Piece(len(self.indices), number), cell))
            added.append(drafted)
        self.n_rows = fragment.table.n_rows + shift
        lowest = sorted((c for c in added if c.bottom == self.n_rows), key=lambda c: c.extent)
        self.lowest = {cell.extent: cell for cell in lowest} or self.lowest
        self.last, self.last_edges = fragment, seam.edges
        self.edges.update(seam.edges)
        self.indices.append(index)

    def finished(self) -> Joined:
        if len(self.indices) == 1:
            return Joined.alone(self.indices[0], self.first)
        column = {edge: number for number, edge in enumerate(sorted(self.edges))}
        cells, pieces = [], []
        for drafted in sorted(self.cells, key=lambda cell: (cell.top, cell.extent)):
            own = sorted(drafted.pieces, key=lambda piece: not piece[1].text)
            left, right = (column[edge] for edge in drafted.extent)
            cell = _put_together([cell for _, cell in own])
            cell = replace(cell, row=drafted.top, row_span=drafted.bottom - drafted.top)
            cells.append(replace(cell, col=left, col_span=right - left))
            pieces.append(tuple(piece for piece, _ in own))
        n_cols = len(column) - 1
        table = replace(self.first.table, n_rows=self.n_rows, n_cols=n_cols, cells=tuple(cells))
        return Joined(table, tuple(self.indices), tuple(pieces))


def _put_together(pieces: Sequence[Cell]) -> Cell:
    if len(pieces) == 1:
        return pieces[0]
    text, raised = "", []
    for piece in pieces:
        text += "\n" if text and piece.text else ""
        raised += [(len(text) + start, len(text) + end) for start, end in piece.superscripts]
        text += piece.text
    judged = [piece.confidence for piece in pieces if piece.confidence is not None]
    return replace(
        pieces[0],
        text=text if raised else unwrapped(text),
        superscripts=tuple(raised),
        flags=tuple(dict.fromkeys(flag for piece in pieces for flag in piece.flags)),
        confidence=min(judged, default=None),
        doubts=tuple(dict.fromkeys(doubt for piece in pieces for doubt in piece.doubts)),
    )


def _seam(draft: _Draft, fragment: Fragment) -> _Seam | None:
    """Return how the fragment goes on the table, or None if it starts another."""
    if not _follows(draft.last, fragment) or not (edges := _lined_up(draft, fragment.table)):
        return None
    n_repeated = _repeated_rows(draft.first.table, fragment.table)
    tops = {
        (edges[cell.col], edges[cell.cols.stop]): cell
        for cell in fragment.table.cells
        if cell.row == n_repeated
    }
    if n_repeated and _has_other_unit(draft.first, fragment.table):
        return None
    if not n_repeated and (_has_heading(draft, fragment, tops) or _has_title(draft, fragment)):
        return None
    if not _goes_on(draft, fragment, tops, n_repeated):
        return None
    if tops.keys() == draft.lowest.keys() and _is_row_cut(draft, tops):
        return _Seam(edges, n_repeated, frozenset(tops), is_row_cut=True)
    return _Seam(edges, n_repeated, frozenset(_cut_spans(draft, tops)))


def _follows(last: Fragment, fragment: Fragment) -> bool:
    """Return whether it is on the next page, or in the next column."""
    if not (last.table.cells and fragment.table.cells):
        return False
    if last.page == fragment.page and last.surroundings and fragment.surroundings:
        return last.surroundings.frame.x1 <= fragment.surroundings.frame.x0
    return fragment.page == last.page + 1


# --- 1. Columns


def _edges(table: Table) -> list[float]:
    """Return the lines between the columns. They are even if the cells have no boxes."""
    seen: list[list[float]] = [[] for _ in range(table.n_cols + 1)]
    for cell in table.cells:
        if cell.box:
            seen[cell.col].append(cell.box.x0)
            seen[cell.cols.stop].append(cell.box.x1)
    xs = [median(found) for found in seen if found]
    if len(xs) < len(seen) or any(left >= right for left, right in pairwise(xs)):
        xs = list(range(len(seen)))
    return [(x - xs[0]) / ((xs[-1] - xs[0]) or 1) for x in xs]


def _lined_up(draft: _Draft, table: Table) -> Sequence[float] | None:
    """Return the edges of the fragment's columns among the table's, or None if they do not fit."""
    above, box = draft.last.table.box, table.box
    if above and box and abs(above.width - box.width) > WIDTH_SLACK_SHARE * above.width:
        return None
    own, last = _edges(table), draft.last_edges
    edges = [0.0]
    for edge in own[1:-1]:
        known = min(draft.edges, key=lambda other: abs(other - edge))
        is_known = abs(known - edge) <= EDGE_SLACK_SHARE and edges[-1] < known < 1
        edges.append(known if is_known else edge)
    edges.append(1.0)
    is_ordered = all(left < right for left, right in pairwise(edges))
    if is_ordered and set(edges) <= draft.edges:
        return edges
    # Where no rule is drawn, an edge moves with the texts beside it.
    if len(own) == len(last) and all(map(_overlap, pairwise(own), pairwise(last))):
        return last
    if not is_ordered or not (above and box):
        return None
    n_shared = len(draft.edges.intersection(edges[1:-1]))
    return edges if 2 * n_shared >= min(len(edges), len(last)) - 2 else None


def _overlap(one: Extent, other: Extent) -> bool:
    return other[0] < sum(one) / 2 < other[1] and one[0] < sum(other) / 2 < one[1]


# --- 2. Whether the table goes on


def _goes_on(draft: _Draft, fragment: Fragment, tops: dict[Extent, Cell], n_repeated: int) -> bool:
    last, around = draft.last, fragment.surroundings
    step = _serial_step(draft, tops)
    if not (last.surroundings and around and last.table.box and fragment.table.box):
        return step == 1 or (step is None and n_repeated > 0 and not _has_ended(draft))
    is_first = len(around.above) <= MAX_CAPTION_LINES
    if is_first and any(_CONTINUED.search(fold(line.text)) for line in around.above):
        return True
    if not all(_is_page_furniture(line, draft, around) for line in around.above):
        return False
    if step == 1:
        return True
    if step is not None or _starts_over(draft.first.table, fragment.table, n_repeated):
        return False
    height = last.surroundings.frame.height
    widths = last.table.box.width, fragment.table.box.width
    if not n_repeated and min(widths) < (1 - BARE_WIDTH_SLACK_SHARE) * max(widths):
        return False
    if not all(_is_footer(line, last.surroundings) for line in last.surroundings.below):
        return False
    next_px = max((cell.box.height for cell in tops.values() if cell.box), default=0)
    # A page with a deep margin at its top has one at its foot too.
    full_px = min(MIN_FULL_PAGE_SHARE * height, height - fragment.table.box.y0)
    return (
        last.table.box.y1 + next_px >= full_px
        and fragment.table.box.y0 <= MAX_START_SHARE * height
        and not _has_ended(draft)
    )


def _is_footer(line: Line, around: Surroundings) -> bool:
    """Return whether it is in the bottom margin, or looks like a page number just above that."""
    x, y = line.box.centre[0] - around.frame.centre[0], line.box.y0 / around.frame.height
    is_number = abs(x) < line.box.height and line.box.width < MAX_NUMBER_ASPECT * line.box.height
    return y >= (MIN_FULL_PAGE_SHARE if is_number else FOOT_ZONE_SHARE)


def _is_page_furniture(line: Line, draft: _Draft, around: Surroundings) -> bool:
    """Return whether it is a running head, a page number, or the table's title or unit again."""
    known = [draft.last.surroundings.head] if draft.last.surroundings else []
    known += draft.first.surroundings.above if draft.first.surroundings else []
    if any(other and _says_the_same(line.text, other.text) for other in known):
        return True
    if _PAGE_NUMBER.fullmatch(fold(line.text)):
        return True
    is_high = line.box.y1 < HEAD_ZONE_SHARE * around.frame.height
    is_caption = wording.list_marker(line.text) or unit_line(line.text)
    return is_high and line == around.head and not is_caption


def _says_the_same(one: str, other: str) -> bool:
    """A letter may be misread, but another number makes another title."""
    one, other = unsigned(letters_of(one)), unsigned(letters_of(other))
    is_alike = Indel.normalized_similarity(one, other) >= MIN_LINE_LIKENESS
    return bool(one) and is_alike and _DIGITS.findall(one) == _DIGITS.findall(other)


def _serial_step(draft: _Draft, tops: dict[Extent, Cell]) -> int | None:
    """Return 1 if the first column counts on over the break, and 0 if it starts again."""
    above = [cell.text.strip(". ") for cell in draft.last.table.cells if not cell.col][-2:]
    texts = [*above, next((cell.text.strip(". ") for cell in tops.values()), "")]
    if len(texts) < 3 or not all(text.isdecimal() and len(text) < 7 for text in texts):
        return None
    before, last, first = map(int, texts)
    if last != before + 1 or (first != last + 1 and first != 1):
        return None
    return int(first == last + 1)


def _has_ended(draft: _Draft) -> bool:
    """A grand total at the foot ends a table, as its paper size ends an official form."""
    text = fold(next(iter(draft.lowest.values())).text)
    labels = [fold(cell.text) for cell in draft.last.table.cells if not cell.col]
    return (wording.is_grand_total(text) and labels.count(text) == 1) or wording.is_form_imprint(
        text
    )


def _starts_over(first: Table, table: Table, n_repeated: int) -> bool:
    """Return whether its rows have the names of the table's first rows, as the next card does."""
    names, known = (
        [fold(cell.text) for cell in each.cells if cell.row >= n_repeated and not cell.col][:2]
        for each in (table, first)
    )
    shared = min(len(names), len(known))
    return bool(shared and names[0]) and names[:shared] == known[:shared]


# --- 3. Headings


def _repeated_rows(first: Table, table: Table) -> int:
    """Count the top rows that repeat the table's heading, which may stand under a title."""
    heading, rows = first.cells_by_row(), table.cells_by_row()[:MAX_HEADING_ROWS]
    n_captions = len(list(takewhile(_is_caption_row, rows)))
    best = 0
    for start, skipped in product(range(MAX_TITLE_ROWS + 1), {0, n_captions}):
        reach = skipped
        pairs = zip(heading[start:], rows[skipped:], strict=False)
        for count, (known, row) in enumerate(pairs, skipped + 1):
            is_below_heading = skipped < reach < count
            if not _is_same_row(known, row) or (is_below_heading and not _could_head(row)):
                break
            reach = max([reach, *(cell.rows.stop for cell in row)])
            best = max(best, count) if reach == count else best
    return best


def _is_caption_row(row: Sequence[Cell]) -> bool:
    text = " ".join(cell.text for cell in row)
    is_flat = all(cell.row_span == 1 for cell in row)
    return is_flat and (is_unit_line(text) or bool(_CONTINUED.search(fold(text))))


def _has_other_unit(first: Fragment, table: Table) -> bool:
    """Return whether its first row is a unit line that the table did not start with."""
    own = " ".join(cell.text for cell in table.cells if not cell.row)
    known = [line.text for line in first.surroundings.above] if first.surroundings else []
    known += [cell.text for cell in first.table.cells if cell.row < MAX_TITLE_ROWS]
    return is_unit_line(own) and fold(own) not in (fold(unit_line(text)) for text in known)


def _is_same_row(known: Sequence[Cell], row: Sequence[Cell]) -> bool:
    known, row = ([cell for cell in cells if cell.text] for cells in (known, row))
    return bool(row) and len(known) == len(row) and all(map(_is_same_text, known, row))


def _is_same_text(one: Cell, other: Cell) -> bool:
    texts = [unsigned(letters_of(cell.text)) for cell in (one, other)]
    is_unsure = any(c.doubts or (c.confidence or 1) < SURE_CONFIDENCE for c in (one, other))
    return texts[0] == texts[1] or (
        is_unsure and Indel.normalized_similarity(*texts) >= MIN_MISREAD_LIKENESS
    )


def _could_head(row: Iterable[Cell]) -> bool:
    return not any(map(_is_quantity, row))


def _is_quantity(cell: Cell) -> bool:
    return value_of(cell).is_numeric and not wording.is_period(fold(cell.text))


def _has_heading(draft: _Draft, fragment: Fragment, tops: dict[Extent, Cell]) -> bool:
    """Return whether the first row heads the columns, by its fill, its words or what is above."""
    texts = [fold(cell.text) for cell in tops.values() if cell.text]
    if len(texts) < 2 or not _could_head(tops.values()) or not all(map(wording.is_short, texts)):
        return False
    fills, above = fragment.fills[1 : len(tops)], draft.last.fills[-1:]
    if fills and not any(look_alike(fill, other) for fill in fills for other in (PAPER, *above)):
        return True
    under_numbers = [
        any(map(str.isalpha, top.text)) or wording.is_period(fold(top.text))
        for extent, top in tops.items()
        if extent in draft.lowest and extent[0] and _is_quantity(draft.lowest[extent].pieces[-1][1])
    ]
    if len(under_numbers) > 1 and all(under_numbers):
        return True
    names_columns = len(texts) > 2 or any(map(wording.is_column_name, texts))
    return wording.is_corner_word(texts[0]) and names_columns


def _has_title(draft: _Draft, fragment: Fragment) -> bool:
    """Return whether it opens with a brief text across it, as the table did, or is only that."""
    title, known = (_banner(each.table) for each in (fragment, draft.first))
    is_lone = (fragment.table.n_cols == 1) != (draft.last.table.n_cols == 1)
    is_lone &= len(draft.lowest) > 1 or len(draft.last.table.cells) == 1
    return is_lone or bool(title and (known or wording.is_form_imprint(title)))


def _banner(table: Table) -> str:
    row = [fold(cell.text) for cell in table.cells if not cell.row]
    return row[0] if len(row) == 1 and wording.is_short(row[0], MAX_TITLE_LETTERS) else ""


# --- 4. Cut cells


def _is_row_cut(draft: _Draft, tops: dict[Extent, Cell]) -> bool:
    """A row goes on if it holds no second value, and a text breaks off or a cell is oddly blank."""
    is_cut = len(tops) == 1
    for extent, top in tops.items():
        above = draft.lowest[extent]
        if above.text and top.text:
            if not _may_be_one_text(draft, above.text, top.text):
                return False
            is_cut |= _breaks_off(draft, extent, top.text)
        elif (above.text or top.text) and top.row_span == 1 == above.bottom - above.top:
            is_cut |= _is_seldom_blank(draft, extent)
    return is_cut


def _breaks_off(draft: _Draft, extent: Extent, below: str) -> bool:
    """Return whether the two texts are clearly the parts of one."""
    above = draft.lowest[extent].text
    whole = f"{above}\n{below}"
    column = [cell.text for cell in _column(draft, extent) if cell.text]
    has_open_bracket = _n_open(above) > 0 == _n_open(whole)
    loses_bullet = (
        wording.has_bullet(fold(above))
        and not wording.is_short(above)
        and all(map(wording.list_marker, column))
        and not wording.list_marker(below)
    )
    is_amount = unwrapped(whole) != whole
    return has_open_bracket or loses_bullet or is_amount or _is_known_whole(draft, above, below)


def _is_known_whole(draft: _Draft, above: str, below: str) -> bool:
    """Return whether the document has the two words as one text more often than apart."""
    n_apart = min(draft.texts[fold(above)], draft.texts[fold(below)])
    return draft.texts[fold(above + below)] >= n_apart and not any(map(str.isdigit, above + below))


def _n_open(text: str) -> int:
    return sum(map(text.count, "([「")) - sum(map(text.count, ")]」"))


def _may_be_one_text(draft: _Draft, above: str, below: str) -> bool:
    """Two numbers, two codes of one pattern, and two texts that are common alone are two values."""
    whole = f"{above}\n{below}"
    if unwrapped(whole) != whole or _is_known_whole(draft, above, below):
        return True
    are_numbers = all(value_of(Cell(0, 0, text=text)).is_numeric for text in (above, below))
    are_alike = _DIGITS.sub("0", fold(above)) == _DIGITS.sub("0", fold(below))
    are_common = min(draft.texts[fold(above)], draft.texts[fold(below)]) >= MIN_COMMON_COUNT
    return not (are_numbers or are_alike or are_common)


def _column(draft: _Draft, extent: Extent) -> list[_DraftCell]:
    """Return the cells that lately stood over the lowest one."""
    recent = draft.cells[-len(draft.last.table.cells) - RECENT_CELLS :]
    return [c for c in recent if c.extent[1] == extent[1] and c is not draft.lowest[extent]]


def _is_seldom_blank(draft: _Draft, extent: Extent) -> bool:
    column = _column(draft, extent)
    return sum(bool(cell.text) for cell in column) >= MIN_FILLED_SHARE * len(column)


def _cut_spans(draft: _Draft, tops: dict[Extent, Cell]) -> Iterator[Extent]:
    """Yield the merged cells that the break has parted, most often into a text and a blank."""
    for extent, top in tops.items():
        if not (above := draft.lowest.get(extent)):
            continue
        is_tall = top.row_span > 1 or above.bottom - above.top > 1
        if above.text and top.text:
            is_cut = _is_known_whole(draft, above.text, top.text)
        else:
            is_cut = _is_seldom_blank(draft, extent)
        if is_cut and (is_tall or not extent[0]):
            yield extent
