"""Things that authors build out of cells, but that no reader takes for a table.

Each rule needs positive evidence on the page, because a table that is wrongly called a figure
leaves the scores. They read the visible grid, which still has the gaps between boxes.

A *panel* is an area that no rule or change of fill divides, and a *box* is a panel that is an
oblong closed on all sides. Everything else is the *ground*. Boxes that touch make a *block*.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from hwpgt.korean import wording
from hwpgt.pdf.colors import PAPER, Rgb, look_alike
from hwpgt.table import Box, Cell, Table
from hwpgt.truth.grid import VisibleGrid

OBJECTS = frozenset({"picture", "drawing"})
FRAMED = OBJECTS | {"table"}

# Diagrams:
MIN_STEPS = 3
MAX_ARROW_PT = 45.0
"""A picture or drawing in a cell that is narrower or lower than this may be an arrow."""
MAX_ARROW_LETTERS = 12
MAX_CELLS_OF_NODE = 12
MIN_DIAGRAM_SHARE_OF_LETTERS = 0.6
"""With more text than this allows round it, a diagram is only a part of a form."""
MAX_NUMBER_SHARE_OF_DIAGRAM = 0.5

# Title blocks:
MIN_FIELD_WIDTH_PT, MIN_FIELD_HEIGHT_PT = 20.0, 10.0
"""Nobody could write in a smaller blank, so it is an ornament or a gap."""
MAX_DIGIT_BOX_PT = 24.0
MIN_DISPLAY_SIZE_PT = 16.0
MIN_DISPLAY_SIZE_RATIO = 1.25
MAX_TEXTS_OF_TITLE_BLOCK = 8
MAX_LETTERS_OF_TITLE_BLOCK = 200
MAX_FIELD_SHARE_OF_TITLE_BLOCK = 0.3
MAX_TEXTS_OF_MASTHEAD = 24
MAX_TEXTS_OF_EMBARGO = 6

# Lists of contents:
MIN_ENTRIES_OF_CONTENTS = 5
MIN_PAGED_SHARE_OF_CONTENTS = 0.6

# Panels of pictures:
MIN_FRAMED_AREA_SHARE = 0.5
MIN_PICTURE_AREA_SHARE = 0.4
MAX_CAPTION_LETTERS = 80
MAX_CAPTION_ROWS = 3
"""A title, a unit and a source go with a picture. More rows than that are a table of their own."""

_POINTER = re.compile(r"[▲△▼▽◀◁◄▶▷►☞>≫»〉]+")
_TIER = re.compile(
    r"(정책|핵심|추진|기본|전략|중점|주요|세부|\d+대)*(비전|미션|목표|전략|방향|과제|가치)"
)
_ENUMERATOR = re.compile(r"[(<\[]?[\d①-⑳㉠-㉭가나다라마A-Ea-e][.)>\]]?")
_BRACKETED = re.compile(r"[(<〈\[【].*[)>〉\]】]")
_OPERATOR = re.compile(r"[=＝×÷]|(^|\s)[x+＋*]($|\s)")
_PRESS_RELEASE = re.compile(r"보도(참고|설명|해명|반박)?자료")
_EMBARGO = re.compile(r"보도(시점|일시|일자?)?")
_TIME = re.compile(r"\d|즉시|배포")
_SIGNED = re.compile(r"\((인|印|[직관날]인|인감(날인)?|(날인/)?서명[^()]{0,6})\)|㊞|귀[하중]$")
_PAGE_AFTER_LEADER = re.compile(r"(?:\t|[.·…‥]{4})[ \t]*(\d{1,3}) *$", re.MULTILINE)


class _Edge(NamedTuple):
    """The edge between two cells, by their indices. `before` is above `after`, or left of it."""

    before: int
    after: int
    is_level: bool
    is_ruled: bool
    shows: bool


_OUTSIDE = -1


class Figure:
    """A visible grid, seen as boxes on a ground. Each cell has a fill and a size of letters."""

    def __init__(self, grid: VisibleGrid, fills: Sequence[Rgb], sizes_pt: Sequence[float]) -> None:
        self.grid = grid
        self.cells = grid.table.cells
        self.fills = fills
        self.sizes_pt = sizes_pt
        self.boxes_pt = [cell.box or grid.box_pt for cell in self.cells]
        self.texts = ["".join(cell.text.split()) for cell in self.cells]
        self.arrows = {i for i, cell in enumerate(self.cells) if _is_arrow(cell, self.boxes_pt[i])}
        self.filled = {i for i, cell in enumerate(self.cells) if cell.text or cell.flags}
        self.worded = {i for i, text in enumerate(self.texts) if any(map(str.isalnum, text))}
        self.worded -= self.arrows

    @cached_property
    def edges(self) -> set[_Edge]:
        owners = self.grid.table.owners()
        fills = [*self.fills, PAPER]
        found = set()
        for is_level, ruled, slots in (
            (True, self.grid.ruled_across, owners),
            (False, self.grid.ruled_down, owners.T),
        ):
            rim = [_OUTSIDE] * slots.shape[1]
            tracks = pairwise([rim, *slots.tolist(), rim])
            for (before, after), line in zip(tracks, ruled.tolist(), strict=True):
                found |= {(*each, is_level) for each in zip(before, after, line, strict=True)}
        return {
            _Edge(one, other, is_level, drawn, drawn or not look_alike(fills[one], fills[other]))
            for one, other, drawn, is_level in found
            if one != other
        }

    @cached_property
    def is_unruled(self) -> bool:
        """No rule or change of fill divides it, though it may have a frame."""
        return not any(edge.shows and _OUTSIDE not in edge[:2] for edge in self.edges)

    @cached_property
    def oblongs(self) -> list[list[int]]:
        """Each of these panels is a list of its cells."""
        unparted = [edge[:2] for edge in self.edges if not (edge.shows or _OUTSIDE in edge[:2])]
        return list(filter(self._is_oblong, _connected(range(len(self.cells)), unparted)))

    @cached_property
    def boxes(self) -> list[list[int]]:
        gaps = (edge[:2] for edge in self.edges if not edge.shows and _OUTSIDE in edge[:2])
        open_cells = set(map(max, gaps))
        return [panel for panel in self.oblongs if open_cells.isdisjoint(panel)]

    @cached_property
    def blocks(self) -> list[list[int]]:
        """Each block is a list of its cells. A blank box belongs only if it continues another."""
        boxes = [box for box in self.boxes if self.worded & set(box) or not self.arrows & set(box)]
        box_of = {index: number for number, box in enumerate(boxes) for index in box}
        outlines = [self.around(box) for box in boxes]
        has_text = [not self.filled.isdisjoint(box) for box in boxes]
        touching = []
        for edge in self.edges:
            if edge.before in box_of and edge.after in box_of:
                one, other = box_of[edge.before], box_of[edge.after]
                along = slice(0 if edge.is_level else 1, None, 2)
                if (has_text[one] and has_text[other]) or (
                    outlines[one][along] == outlines[other][along]
                ):
                    touching.append((one, other))
        blocks = _connected(range(len(boxes)), touching)
        blocks = [[index for number in block for index in boxes[number]] for block in blocks]
        return [block for block in blocks if not self.worded.isdisjoint(block)]

    @cached_property
    def block_of(self) -> dict[int, int]:
        """The cells of the ground are not in it."""
        return {index: number for number, block in enumerate(self.blocks) for index in block}

    @cached_property
    def fields(self) -> set[int]:
        """These blanks are marked off so that something could be written in them."""
        tops, bottoms, lefts, rights, labelled = (set[int]() for _ in range(5))
        for one, other, is_level, _, shows in self.edges:
            if shows:
                (bottoms if is_level else rights).add(one)
                (tops if is_level else lefts).add(other)
            if _OUTSIDE not in (one, other):
                a, b = self.cells[one], self.cells[other]
                if a.cols == b.cols if is_level else a.rows == b.rows:
                    labelled |= {other} if one in self.worded else set()
                    labelled |= {one} if other in self.worded and not is_level else set()
        underlined = bottoms - lefts - rights
        marked = (tops & bottoms) | (labelled & ((lefts & rights) | underlined))
        return {
            index
            for index in marked - self.filled - {_OUTSIDE}
            if self.boxes_pt[index].width >= MIN_FIELD_WIDTH_PT
            and self.boxes_pt[index].height >= MIN_FIELD_HEIGHT_PT
        }

    def share_of_area(self, indices: Iterable[int]) -> float:
        """Return the share of the whole that these cells cover."""
        return sum(self.boxes_pt[index].area for index in indices) / (self.grid.box_pt.area or 1)

    def around(self, indices: Iterable[int]) -> Box:
        return Box.around(self.boxes_pt[index] for index in indices)

    def _is_oblong(self, indices: Sequence[int]) -> bool:
        cells = [self.cells[index] for index in indices]
        slots = Box.around(Box(c.col, c.row, c.cols.stop, c.rows.stop) for c in cells)
        return slots.area == sum(cell.row_span * cell.col_span for cell in cells)

    def letters(self, indices: Iterable[int]) -> int:
        return sum(len(self.texts[index]) for index in indices)

    def has_most_text(self, indices: Iterable[int]) -> bool:
        return self.letters(indices) >= MIN_DIAGRAM_SHARE_OF_LETTERS * self.letters(self.worded)

    def is_number(self, index: int) -> bool:
        return wording.looks_like_number(self.texts[index])

    def by_row(self, indices: Iterable[int]) -> list[list[int]]:
        """Return those of these cells that cover each row, from left to right."""
        rows: list[list[int]] = [[] for _ in range(self.grid.table.n_rows)]
        for index in sorted(indices, key=lambda index: self.cells[index].col):
            for row in self.cells[index].rows:
                rows[row].append(index)
        return rows

    def by_column(self, indices: Iterable[int]) -> list[list[int]]:
        """Return those of these cells that cover each column, from the top down."""
        columns: list[list[int]] = [[] for _ in range(self.grid.table.n_cols)]
        for index in sorted(indices):
            for column in self.cells[index].cols:
                columns[column].append(index)
        return columns

    def forms_a_grid(self, indices: set[int]) -> bool:
        """Return whether four of these cells make two rows of two columns, as in any table."""
        seen: dict[tuple[range, range], tuple[int, int]] = {}
        for row in self.by_row(indices):
            for pair in pairwise(row):
                first = seen.setdefault((self.cells[pair[0]].cols, self.cells[pair[1]].cols), pair)
                if set(first).isdisjoint(pair):
                    return True
        return False


def _connected(nodes: Iterable[int], links: Iterable[tuple[int, int]]) -> list[list[int]]:
    groups = {node: [node] for node in nodes}
    for link in links:
        small, large = sorted((groups[node] for node in link), key=len)
        if small is not large:
            large += small
            groups.update(dict.fromkeys(small, large))
    return [group for node, group in groups.items() if node == group[0]]


def _is_arrow(cell: Cell, box_pt: Box) -> bool:
    """A small picture counts, since authors draw arrows as often as they type them."""
    text = "".join(cell.text.split())
    if not text:
        is_small = min(box_pt.width, box_pt.height) < MAX_ARROW_PT
        return is_small and bool(OBJECTS.intersection(cell.flags))
    if _POINTER.fullmatch(text) or ("symbol" in cell.flags and len(text) == 1):
        return True
    return all(map(_points, text))


def _points(char: str) -> bool:
    return "ARROW" in unicodedata.name(char, "")


# --- Diagrams


def is_diagram(figure: Figure) -> bool:
    """Return whether it is an organisation chart, a flow chart or a strategy diagram."""
    if sum(map(figure.is_number, figure.worded)) > MAX_NUMBER_SHARE_OF_DIAGRAM * len(figure.worded):
        return False
    rules = _steps_go_across, _steps_go_down, _has_linked_nodes, _has_arrows, _branches, _has_tiers
    return any(rule(figure) for rule in rules)


def _steps_go_across(figure: Figure) -> bool:
    """Columns of arrows alternate with the steps. A table would also have a column of labels."""
    cells = figure.cells
    headed = {cells[index].cols for index in figure.worded}
    arrows = {index for index in figure.arrows if cells[index].cols not in headed}
    chains = [
        row
        for row in figure.by_row(figure.worded | arrows)
        if row and set(row[1::2]) == arrows.intersection(row) and len(row[::2]) >= MIN_STEPS
    ]
    # Ticks follow every item, and the signs of changes come before numbers.
    if all(row[-1] in arrows for row in chains) and not _turns(figure, chains):
        return False
    if all(figure.is_number(index) for row in chains for index in row[2::2]):
        return False
    steps = {cells[index].cols for row in chains for index in row[::2]}
    return len({cells[index].row for index in arrows}) <= 2 * len(steps) and figure.has_most_text(
        index for index in figure.worded if cells[index].cols in steps
    )


def _turns(figure: Figure, chains: Sequence[Sequence[int]]) -> bool:
    """Return whether a full line of steps runs on into a shorter one."""
    rows = figure.by_row(figure.worded | figure.arrows)
    last = next((row for row in reversed(rows) if row), [])
    return bool(chains) and last[-1] in figure.worded and len(last) < len(chains[0]) - 1


def _steps_go_down(figure: Figure) -> bool:
    """Rows of arrows alternate with the steps. A table would also have a row of headings."""
    rows = filter(None, figure.by_row(figure.worded | figure.arrows))
    steps = [
        {index for row in band for index in row}
        for has_arrows, band in groupby(rows, figure.arrows.issuperset)
        if not has_arrows
    ]
    return (
        len(steps) >= MIN_STEPS
        # Headings would make a grid with the first step.
        and not figure.forms_a_grid(steps[0])
        and figure.has_most_text(
            index for step in steps if _is_node(figure, step) for index in step
        )
    )


def _is_node(figure: Figure, block: Iterable[int]) -> bool:
    """A node is too small to be a table of its own, or is only a stack of boxes."""
    items = {index for index in block if index in figure.worded or index in figure.fields}
    return len(items) <= MAX_CELLS_OF_NODE or not figure.forms_a_grid(items)


def _has_linked_nodes(figure: Figure) -> bool:
    """Nodes have most of the text, and a line crosses empty ground to the side of one."""
    nodes = [block for block in figure.blocks if _is_node(figure, block)]
    if len(nodes) < 2 or not figure.has_most_text(index for node in nodes for index in node):
        return False
    taken = {_OUTSIDE, *figure.block_of, *figure.filled}
    # The rule between two fields meets their label in the same way.
    to_fill = {index for panel in figure.oblongs for index in panel} & figure.fields
    owners = figure.grid.table.owners()
    for one, other, is_level, is_ruled, _ in figure.edges:
        if not is_ruled or taken & {one, other} or {one, other} <= to_fill:
            continue
        a, b = figure.cells[one], figure.cells[other]
        slots, line = (owners, b.row) if is_level else (owners.T, b.col)
        along, beside = (a.cols, b.cols) if is_level else (a.rows, b.rows)
        for end in (max(along.start, beside.start) - 1, min(along.stop, beside.stop)):
            if 0 <= end < slots.shape[1]:
                met = {figure.block_of.get(index) for index in slots[line - 1 : line + 1, end]}
                if len(met) == 1 and None not in met:
                    return True
    return False


def _has_arrows(figure: Figure) -> bool:
    """Stacks of boxes have arrows between them, perhaps with labels, in more than one column."""
    cells = figure.cells
    arrows = {
        index
        for index in figure.filled.difference(*figure.boxes)
        if index in figure.arrows
        or (len(text := figure.texts[index]) <= MAX_ARROW_LETTERS and any(map(_points, text)))
    }
    if len({cells[index].cols for index in arrows}) < 2 or len(figure.blocks) < MIN_STEPS:
        return False
    # Headings or labels would make a grid, before the first arrow or within a block.
    first = min(arrows)
    start = {first} | {index for index in figure.worded if cells[index].row <= cells[first].row}
    if any(figure.forms_a_grid(set(part)) for part in (start, *figure.blocks)):
        return False
    stacks = [block for block in figure.blocks if _is_stack(figure, block)]
    return figure.has_most_text(index for part in (*stacks, arrows) for index in part)


def _is_stack(figure: Figure, block: Sequence[int]) -> bool:
    return len({figure.cells[index].cols for index in block}) == 1


def _branches(figure: Figure) -> bool:
    """One box stands over the middle of several. The lines between them may be drawn on top."""
    if not all(_is_stack(figure, block) for block in figure.blocks):
        return False
    levels = defaultdict(list)
    for outline in map(figure.around, figure.blocks):
        levels[outline.y0].append(outline)
    for upper, lower in pairwise(levels[top] for top in sorted(levels)):
        one, several = Box.around(upper), Box.around(lower)
        if len(upper) == 1 < len(lower) and several.x0 < one.x0 and one.x1 < several.x1:
            return figure.has_most_text(figure.block_of)
    return False


def _has_tiers(figure: Figure) -> bool:
    """A vision, goals and tasks stand in blocks of their own, one under another."""
    tiers = sorted(index for index in figure.worded if _TIER.fullmatch(figure.texts[index]))
    if len({figure.texts[index] for index in tiers}) < 2 or len(figure.blocks) < MIN_STEPS:
        return False
    top = next((block for block in figure.blocks if tiers[0] in block), [tiers[0]])
    below = [index for index in tiers if figure.boxes_pt[index].y0 > figure.around(top).y1]
    return bool(below) and not figure.forms_a_grid(set(top))


# --- Title blocks, banners and panels of pictures


def is_single_file(figure: Figure) -> bool:
    """Return whether all that it holds lies in one row or one column, like a box with a tab."""
    items = figure.filled | figure.fields
    lines = figure.by_row(items), figure.by_column(items)
    return any(all(len(track) < 2 for track in tracks) for tracks in lines)


def has_columns_of_prose(figure: Figure) -> bool:
    """Return whether a rule parts two long texts, as on a page that compares two wordings."""
    return any(
        _has_prose(figure.cells[one]) and _has_prose(figure.cells[other])
        for one, other, is_level, is_ruled, _ in figure.edges
        if is_ruled and not is_level and _OUTSIDE not in (one, other)
    )


def is_layout(figure: Figure) -> bool:
    """Return whether its cells only arrange something on the page, such as a title or pictures."""
    rules = (
        _is_masthead, _is_title_block, _is_picture_panel, _is_fraction,
        _is_signature_block, _is_contents, _is_comb,
    )  # fmt: skip
    return merely_frames(figure.grid.table) or any(rule(figure) for rule in rules)


def is_signed(text: str) -> bool:
    """Return whether a line, without its whitespace, has a place for a seal or an addressee."""
    return bool(_SIGNED.search(text))


def _is_signature_block(figure: Figure) -> bool:
    """It has a place for a seal, and neither rules nor a column of amounts."""
    has_amounts = sum(map(figure.is_number, figure.worded)) > 1
    return any(map(is_signed, figure.texts)) and not has_amounts and figure.is_unruled


def _is_contents(figure: Figure) -> bool:
    """Most lines end in pages that never fall. A leader runs to each, or its line is numbered."""
    cells = figure.cells
    entries = [
        line for index in figure.worded for line in cells[index].text.splitlines()
        if any(map(str.isalpha, line))
    ]  # fmt: skip
    least = max(MIN_ENTRIES_OF_CONTENTS, MIN_PAGED_SHARE_OF_CONTENTS * len(entries))
    pages: dict[range, list[int]] = defaultdict(list)
    for index in sorted(figure.worded):
        pages[cells[index].cols] += map(int, _PAGE_AFTER_LEADER.findall(cells[index].text))
    if not any(pages.values()) and sum(map(bool, map(wording.list_marker, entries))) >= least:
        # The pages have a column of their own, and there is no other column of numbers.
        numbers = sorted(
            index for index in figure.worded if not any(map(str.isalpha, figure.texts[index]))
        )
        last = (i for i in numbers if cells[i].cols.stop == figure.grid.table.n_cols)
        found = [int(figure.texts[index]) for index in last if figure.texts[index].isdecimal()]
        pages[range(0)] = found if len(found) == len(numbers) and figure.is_unruled else []
    is_rising = all(column == sorted(column) for column in pages.values())
    return is_rising and sum(map(len, pages.values())) >= least


def _is_comb(figure: Figure) -> bool:
    """It has no words, and only boxes for one digit each."""
    sizes_pt = (max(box.width, box.height) for box in map(figure.around, figure.boxes))
    return (
        not figure.worded
        and bool(figure.boxes)
        and not any(cell.flags for cell in figure.cells)
        and max(sizes_pt) < MAX_DIGIT_BOX_PT
    )


def _is_masthead(figure: Figure) -> bool:
    """It says in display type that this is a press release, or begins with when to publish it."""
    if len(figure.worded) > MAX_TEXTS_OF_MASTHEAD:
        return False
    texts = figure.texts
    if any(
        _PRESS_RELEASE.fullmatch(texts[index]) and figure.sizes_pt[index] >= MIN_DISPLAY_SIZE_PT
        for index in figure.worded
    ):
        return True
    has_embargo = any(
        _EMBARGO.fullmatch(texts[label]) and _TIME.search(texts[value])
        for row in figure.by_row(figure.worded)
        for label, value in pairwise(row)
    )
    return has_embargo and (_has_logo(figure) or len(figure.worded) <= MAX_TEXTS_OF_EMBARGO)


def _has_logo(figure: Figure) -> bool:
    return any("picture" in cell.flags for cell in figure.cells)


def _is_title_block(figure: Figure) -> bool:
    """A few short texts, in no grid, go with display type or with a logo that has no box."""
    worded = figure.worded
    if (
        not 0 < len(worded) <= MAX_TEXTS_OF_TITLE_BLOCK
        or figure.letters(worded) > MAX_LETTERS_OF_TITLE_BLOCK
        or figure.share_of_area(figure.fields) > MAX_FIELD_SHARE_OF_TITLE_BLOCK
        or figure.forms_a_grid(figure.filled | figure.fields)
        or len({tuple(row) for row in figure.by_row(worded | figure.fields) if len(row) > 1}) > 1
    ):
        return False
    *others, largest = sorted(figure.sizes_pt[index] for index in worded)
    if largest >= max(MIN_DISPLAY_SIZE_PT, MIN_DISPLAY_SIZE_RATIO * min(others, default=0)):
        return True
    boxed = {box[0] for box in figure.boxes if len(box) == 1}
    return any("picture" in figure.cells[index].flags for index in figure.filled - boxed)


def _has_prose(cell: Cell) -> bool:
    """Return whether it has more text, before any notes, than goes with a picture."""
    lines = ("".join(line.split()) for line in cell.text.splitlines())
    body = takewhile(lambda line: not wording.is_note(line), lines)
    return sum(map(len, body)) > MAX_CAPTION_LETTERS


def merely_frames(table: Table) -> bool:
    """Return whether pictures or tables fill most of it, and other text only captions them."""
    frames = [cell for cell in table.cells if FRAMED.intersection(cell.flags)]
    areas = [sum(cell.box.area for cell in cells if cell.box) for cells in (frames, table.cells)]
    if areas[0] < MIN_FRAMED_AREA_SHARE * areas[1] or any(map(_has_prose, frames)):
        return False
    framed_columns = {cell.cols for cell in frames}
    texts_in_row = Counter(cell.row for cell in table.cells if cell.text)
    rows_with_frames = {row for cell in frames for row in cell.rows}

    def is_caption(cell: Cell) -> bool:
        if cell.row in rows_with_frames:
            # Beside the frames, an arrow or a plus sign is decoration; words are a column.
            return not any(char.isalnum() for char in cell.text)
        is_title = texts_in_row[cell.row] == 1
        return not cell.text or is_title or cell.cols in framed_columns or cell.col_span > 1

    others = [cell for cell in table.cells if not FRAMED.intersection(cell.flags)]
    text_rows = {cell.row for cell in others if cell.text} - rows_with_frames
    n_allowed = MAX_CAPTION_ROWS * len({cell.row for cell in frames})
    return all(map(is_caption, others)) and len(text_rows) <= n_allowed


def _is_picture_panel(figure: Figure) -> bool:
    """Pictures fill much of it, and only their numbers, units and sources are set in columns."""
    pictures = {i for i, cell in enumerate(figure.cells) if OBJECTS.intersection(cell.flags)}
    pictures = {index for index in pictures if not _has_prose(figure.cells[index])}
    if figure.share_of_area(pictures) < MIN_PICTURE_AREA_SHARE:
        return False
    asides = _ENUMERATOR.fullmatch, _BRACKETED.fullmatch, wording.is_note
    texts = {i for i in figure.worded - pictures if not any(f(figure.texts[i]) for f in asides)}
    return not texts or not figure.forms_a_grid(texts | pictures | figure.fields)


def _is_fraction(figure: Figure) -> bool:
    """Its inner rules are only the bars of fractions, each beside a sign of arithmetic."""
    inner = [e for e in figure.edges if e.is_ruled and _OUTSIDE not in (e.before, e.after)]
    if not inner or not all(edge.is_level for edge in inner):
        return False
    rows = figure.by_row(figure.filled)

    def is_bar(edge: _Edge) -> bool:
        line = figure.cells[edge.after].row
        beside = set(rows[line - 1]) & set(rows[line])
        has_sign = any(_OPERATOR.search(figure.cells[index].text) for index in beside)
        return has_sign and {edge.before, edge.after} <= figure.filled

    return all(map(is_bar, inner))
