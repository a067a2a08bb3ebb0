"""The one box layout: a table as a grid, the look of each side, and a block of words in each cell.

`lay_out` makes one from a table spec, and `Layout.of` from a real table. augment.py changes them,
and `drawn` gives the words and rules that an image of one would show. Lengths are in ems.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, groupby, pairwise
from random import Random

import numpy as np
from numpy.typing import NDArray

from hwpgt.hwp.styles import SHARE_BEFORE, Border
from hwpgt.synth import typeset
from hwpgt.synth.blocks import BLANK, NO_RULES, Block, Floats, Form, TextStyle, form_of
from hwpgt.synth.build import addressed
from hwpgt.synth.table_spec import OUTSIDE_RULES, Entry, Look, TableSpec
from hwpgt.table import PT_PER_INCH, Role

SOLID, DOTTED, SHADE, UNDRAWN = range(4)
"""The first three are kinds of rule. An undrawn side is one that is known to show without any."""
ABSENT = -1
WEIGHT, KIND = 4, 5
"""These are the columns of a rule that follow its box."""
_WEIGHT_DPI = 200

# A rule this near a line of the grid is on it.
_ON_LINE_EM = 0.33
# Text with less than this between its two margins is centred, or fills its cell.
_CENTRED_EM = 0.65
_SAME_LINE_EM = 0.5
# The truth drops a blank track that is much thinner.
_MIN_TRACK_EM = 0.7
# A shorter stroke is not found as a rule.
_MIN_STROKE_EM = 2.2

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Drawing:
    """The words and rules of an image."""

    texts: Sequence[str]
    boxes: Floats
    holders: Indices
    """It has each word's cell. It ascends, and a cell's words are in their reading order."""
    rules: Floats

    def with_words(self, kept: Indices) -> Drawing:
        texts = [self.texts[index] for index in kept.tolist()]
        return Drawing(texts, self.boxes[kept], self.holders[kept], self.rules)


@dataclass(frozen=True)
class Layout:
    owners: Indices
    """It has the cell in each slot. Cells are numbered in reading order."""
    widths: Floats
    heights: Floats
    across: Floats
    """(line, column, kind): the weight of the rule on that side, or ABSENT."""
    down: Floats
    """(line, row, kind): the same for upright sides."""
    blocks: list[Block]
    anchors: Floats
    """(cell, axis): the share of the cell's spare room that comes before its block."""
    shifts: Floats
    """(cell, axis): from there to where the block really is."""
    roles: Sequence[Role | None]
    is_filled: Mask
    """Whether each cell has a fill. Of a real table, only the edges of its fills may be known."""
    sources: Indices
    """Each cell is a copy of this cell of the table as first made. Labels follow by this index."""
    links: NDArray[np.uint8] | None = None
    """(value, name): a bit for each of LINK_KINDS by which one cell names another, if known."""

    @classmethod
    def of(cls, owners: Indices, xs: Floats, ys: Floats, drawing: Drawing) -> Layout:
        """Take a real table apart, given its grid lines. It has no roles or links yet."""
        first, end = _extents(owners)
        cells = np.stack([xs[first[:, 0]], ys[first[:, 1]], xs[end[:, 0]], ys[end[:, 1]]], 1)
        is_level = drawing.rules[:, 1] == drawing.rules[:, 3]
        across, inner_across = _sides(drawing.rules[is_level], ys, xs, axis=1)
        down, inner_down = _sides(drawing.rules[~is_level], xs, ys, axis=0)
        inner = np.vstack([inner_across, inner_down])
        margins = (inner[:, None, :4] - cells) * np.array([1, 1, -1, -1])
        blocks, inks = _blocks(drawing, cells, inner, (margins > -_ON_LINE_EM).all(axis=2))
        anchors, shifts = _placement(cells, inks, first[:, 0])
        n_cells = len(cells)
        return cls(
            owners, np.diff(xs), np.diff(ys), across, down, blocks, anchors, shifts,
            [None] * n_cells, np.zeros(n_cells, bool), np.arange(n_cells),
        )  # fmt: skip

    @cached_property
    def extents(self) -> tuple[Indices, Indices]:
        """Each cell's first (column, row), and those after its last."""
        return _extents(self.owners)

    @cached_property
    def sizes(self) -> Floats:
        return np.array([block.size for block in self.blocks], np.float32)

    @cached_property
    def forms(self) -> Indices:
        return np.array([block.form for block in self.blocks], np.intp)

    @cached_property
    def lines(self) -> tuple[Floats, Floats]:
        """The positions of the upright lines and of the level ones, the outer ones included."""
        xs, ys = (np.append(np.float32(0), each.cumsum()) for each in (self.widths, self.heights))
        return xs, ys

    @cached_property
    def cell_boxes(self) -> Floats:
        (xs, ys), (first, end) = self.lines, self.extents
        return np.stack([xs[first[:, 0]], ys[first[:, 1]], xs[end[:, 0]], ys[end[:, 1]]], 1)

    @cached_property
    def corners(self) -> Floats:
        """Where each cell's block starts."""
        low, high = self.cell_boxes[:, :2], self.cell_boxes[:, 2:]
        return np.asarray(low + self.anchors * (high - low - self.sizes) + self.shifts, np.float32)

    @property
    def indents(self) -> Floats:
        """How far each cell's first word starts from the cell's left side. A blank has 0."""
        starts = [block.boxes[0, 0] if block.texts else np.nan for block in self.blocks]
        indents = self.corners[:, 0] + np.array(starts) - self.cell_boxes[:, 0]
        return np.asarray(np.nan_to_num(indents), np.float32)

    @property
    def n_words(self) -> int:
        return sum(len(block.texts) for block in self.blocks)

    def has_role(self, *roles: Role | None) -> Mask:
        return np.array([role in roles for role in self.roles])

    def flipped(self) -> Layout:
        """Exchange rows and columns, so that what is written for rows can work on columns."""
        return replace(
            self, owners=self.owners.T, widths=self.heights, heights=self.widths,
            across=self.down, down=self.across,
        )  # fmt: skip

    def with_rows(self, rows: Sequence[int] | Indices) -> Layout:
        """Take these rows. One that comes twice gets copies of its cells, with the same links."""
        taken = np.asarray(rows, np.intp)
        first, end = (corner[:, 1] for corner in self.extents)
        slots = self.owners[taken]
        starts_over = (taken[1:, None] == first[slots[1:]]) & (
            taken[:-1, None] + 1 == end[slots[1:]]
        )
        is_new = np.vstack([np.ones_like(slots[:1], bool), (slots[1:] != slots[:-1]) | starts_over])
        top = np.maximum.accumulate(is_new * np.arange(len(taken))[:, None])
        across = self.across[[0, *taken[1:], -1]]
        seams = np.flatnonzero(np.diff(taken) != 1)
        across[seams + 1] = np.maximum(across[seams + 1], self.across[taken[seams] + 1])
        across[seams + 1, :, UNDRAWN] = ABSENT
        made = replace(self, heights=self.heights[taken], across=across, down=self.down[:, taken])
        made = made.with_owners(slots, copies=top)
        if made.links is None:
            return made
        new_first, new_end = (corner[:, 1] for corner in made.extents)
        old = np.empty_like(new_first)
        old[made.owners] = slots
        has_parted = overlapping(first[old], end[old]) & ~overlapping(new_first, new_end)
        return replace(made, links=made.links * ~has_parted)

    def with_owners(self, owners: Indices, copies: Indices | int = 0) -> Layout:
        """Put these cells in the slots. Those with different `copies` become different cells."""
        keys = copies * len(self.blocks) + owners
        _, starts, numbers = np.unique(keys, return_index=True, return_inverse=True)
        cells = owners.ravel()[np.sort(starts)]
        return replace(
            self,
            owners=starts.argsort().argsort()[numbers].reshape(owners.shape),
            blocks=[self.blocks[cell] for cell in cells.tolist()],
            anchors=self.anchors[cells],
            shifts=self.shifts[cells],
            roles=[self.roles[cell] for cell in cells.tolist()],
            is_filled=self.is_filled[cells],
            sources=self.sources[cells],
            links=None if self.links is None else self.links[cells][:, cells],
        )

    def pruned(self) -> Layout:
        """Remove the lines that part no cells, and number the cells in reading order again."""
        layout = self
        for _ in range(2):
            is_used = (layout.owners[1:] != layout.owners[:-1]).any(axis=1)
            kept = np.flatnonzero(np.append(True, is_used))
            layout = replace(
                layout,
                owners=layout.owners[kept],
                heights=np.add.reduceat(layout.heights, kept),
                across=layout.across[[*kept, -1]],
                down=layout.down[:, kept],
            ).flipped()
        return layout.with_owners(layout.owners)

    def fitted(self, margins: tuple[float, float] = (0.05, 0.02)) -> Layout:
        """Widen and heighten the tracks until each block has room, and these margins."""
        needs = self.sizes + (abs(self.shifts) + margins) * np.where(self.anchors == 0.5, 2, 1)
        needs = np.maximum(needs, _MIN_TRACK_EM)
        first, end = self.extents
        widths = _grown(self.widths, needs[:, 0], first[:, 0], end[:, 0])
        heights = _grown(self.heights, needs[:, 1], first[:, 1], end[:, 1])
        return replace(self, widths=widths, heights=heights)

    def drawn(self) -> Drawing:
        (xs, ys), corners = self.lines, np.tile(self.corners, 2)
        holders = np.repeat(np.arange(len(corners)), [len(block.texts) for block in self.blocks])
        boxes = np.concatenate([block.boxes for block in self.blocks]) + corners[holders]
        rules = [
            _rules(self.across, ys, xs, self.owners),
            _rules(self.down, xs, ys, self.owners.T)[:, [1, 0, 3, 2, WEIGHT, KIND]],
        ]
        rules += [
            block.rules + np.append(corners[cell], np.zeros(2, np.float32))
            for cell, block in enumerate(self.blocks)
            if len(block.rules)
        ]
        texts = [text for block in self.blocks for text in block.texts]
        return Drawing(texts, boxes, holders, np.vstack(rules))

    def as_block(self) -> Block:
        """Return the whole table as what one cell of another holds."""
        drawing, size = self.drawn(), (float(self.widths.sum()), float(self.heights.sum()))
        typed = " ".join(drawing.texts)
        return Block(tuple(drawing.texts), drawing.boxes, size, typed, Form.PROSE, drawing.rules)


def overlapping(first: Indices, end: Indices) -> Mask:
    """Mark each two of the half-open ranges that overlap."""
    starts_before_the_end = first.astype(np.int16)[:, None] < end.astype(np.int16)
    return starts_before_the_end & starts_before_the_end.T


def _extents(owners: Indices) -> tuple[Indices, Indices]:
    flat, slots = owners.ravel(), np.arange(owners.size)
    corners = np.empty((2, flat.max() + 1), np.intp)
    corners[0, flat[::-1]], corners[1, flat] = slots[::-1], slots
    rows, columns = np.divmod(corners, owners.shape[1])
    first, last = np.stack([columns, rows], -1)
    return first, last + 1


def _grown(lengths: Floats, needs: Floats, first: Indices, end: Indices) -> Floats:
    grown, spans = np.where(lengths > 0, lengths, np.float32(_MIN_TRACK_EM)), end - first
    np.maximum.at(grown, first[spans == 1], needs[spans == 1].astype(np.float32))
    wide = zip(*(each[spans > 1].tolist() for each in (first, spans, needs)), strict=True)
    return np.array(typeset.grown(grown.tolist(), wide), np.float32)


def _rules(sides: Floats, lines: Floats, crossing: Floats, owners: Indices) -> Floats:
    """Join the sides that are drawn alike into level rules."""
    is_drawn = np.zeros((UNDRAWN, len(lines), len(crossing) + 1), bool)
    is_drawn[..., 1:-1] = sides[..., :UNDRAWN].transpose(2, 0, 1) != ABSENT
    is_drawn[:, 1:-1, 1:-1] &= owners[1:] != owners[:-1]
    kinds, at, track = np.nonzero(is_drawn[..., 1:] != is_drawn[..., :-1])
    kinds, at, starts, ends = kinds[::2], at[::2], track[::2], track[1::2]
    columns = (
        crossing[starts],
        lines[at],
        crossing[ends],
        lines[at],
        sides[at, starts, kinds],
        kinds,
    )
    return np.array(columns, np.float32).T


# From a real table


def _sides(rules: Floats, lines: Floats, crossing: Floats, axis: int) -> tuple[Floats, Floats]:
    """Return the look of the sides along `lines`, and the rules that are on none of them."""
    distances = np.abs(rules[:, axis, None] - lines)
    is_on_line = distances.min(axis=1) <= _ON_LINE_EM
    own, middles = rules[is_on_line], (crossing[:-1] + crossing[1:]) / 2
    rule, track = np.nonzero(
        (own[:, 1 - axis, None] < middles) & (middles < own[:, 3 - axis, None])
    )
    sides = np.full((len(lines), len(middles), UNDRAWN + 1), ABSENT, np.float32)
    line = distances.argmin(axis=1)[is_on_line]
    sides[line[rule], track, own[rule, KIND].astype(np.intp)] = own[rule, WEIGHT]
    sides[sides.max(axis=2) == ABSENT, UNDRAWN] = 0
    return sides, rules[~is_on_line]


def _blocks(
    drawing: Drawing, cells: Floats, rules: Floats, held: Mask
) -> tuple[list[Block], Floats]:
    """Return each cell's block, and the box around it. `held` says which cell has which rule."""
    blocks, inks = [BLANK] * len(cells), cells.copy()
    inks[:, :2] = inks[:, 2:] = (cells[:, :2] + cells[:, 2:]) / 2
    if not len(drawing.boxes):
        return blocks, inks
    written, starts = np.unique(drawing.holders, return_index=True)
    inks[written, :2] = np.minimum.reduceat(drawing.boxes[:, :2], starts)
    inks[written, 2:] = np.maximum.reduceat(drawing.boxes[:, 2:], starts)
    has_rules = held.any(axis=0) & np.isin(np.arange(len(cells)), written)
    for cell in np.flatnonzero(has_rules):
        own = np.vstack([rules[held[:, cell], :4], inks[cell]])
        inks[cell] = *own[:, :2].min(axis=0), *own[:, 2:].max(axis=0)
    corners, sizes = np.tile(inks[:, :2], 2), (inks[:, 2:] - inks[:, :2]).tolist()
    boxes = drawing.boxes - corners[drawing.holders]
    drops = np.diff(drawing.boxes[:, 1::2].mean(axis=1), prepend=0).tolist()
    spaced = [" \n"[d > _SAME_LINE_EM] + text for d, text in zip(drops, drawing.texts, strict=True)]
    for cell, (start, end) in zip(written.tolist(), pairwise([*starts, len(boxes)]), strict=True):
        typed, texts = "".join(spaced[start:end])[1:], tuple(drawing.texts[start:end])
        inner = rules[held[:, cell]] - [*corners[cell], 0, 0] if has_rules[cell] else NO_RULES
        form = form_of(typed) or Form.FIGURES
        blocks[cell] = Block(
            texts, boxes[start:end], tuple(sizes[cell]), typed, form, inner.astype("f4", copy=False)
        )
    return blocks, inks


def _placement(cells: Floats, inks: Floats, columns: Indices) -> tuple[Floats, Floats]:
    """Find each cell's anchor and shift from where its text lies in it."""
    before, after = inks[:, :2] - cells[:, :2], cells[:, 2:] - inks[:, 2:]
    anchors = np.where(abs(after - before) > _CENTRED_EM, before > after, 0.5).astype(np.float32)
    # Text that fills its cell does not show how it is aligned. The rest of its column does.
    is_full = (before + after)[:, 0] < 3 * _CENTRED_EM
    is_shown = ~is_full & (inks[:, 2] > inks[:, 0])
    for column in np.unique(columns[is_full]):
        if len(shown := np.sort(anchors[(columns == column) & is_shown, 0])):
            anchors[(columns == column) & is_full, 0] = shown[len(shown) // 2]
    return anchors, before - anchors * (before + after)


# From a table spec


def lay_out(spec: TableSpec, look: Look, width_pt: float, rng: Random) -> Layout:
    """Lay a table out as `typeset` would have it printed. Its cells are as yet the author's."""
    placed = addressed(spec.rows)
    widths = [pt / look.size_pt for pt in typeset.column_widths_pt(spec, placed, look, width_pt)]
    named = {col for _, col, entry in placed if entry.text and entry.col_span == 1}
    for col in set(range(spec.stub_cols - 1)) - named:
        # A blank column of the stub only indents the next.
        indent = min(rng.uniform(0.7, 1.8), widths[col])
        widths[col : col + 2] = indent, widths[col + 1] + widths[col] - indent
    style = replace(
        TextStyle.sample(rng),
        pitch_em=look.line_spacing / 100,
        narrowing=look.width * (1 + look.spacing),
        is_justified=look.prose_align == "justify",
    )
    margin, xs = look.margins.left / look.size_pt, list(accumulate(widths, initial=0))
    is_top_heavy = rng.random() < 0.1
    owners = np.empty((len(spec.rows), len(widths)), np.intp)
    blocks, anchors = [], []
    for cell, (row, col, entry) in enumerate(placed):
        owners[row : row + entry.row_span, col : col + entry.col_span] = cell
        block, anchor = _set(entry, look, style, xs[col + entry.col_span] - xs[col] - 2 * margin)
        is_on_top = is_top_heavy and entry.row_span > 1 and entry.role != "head"
        blocks.append(block)
        anchors.append((anchor, 0 if is_on_top else SHARE_BEFORE[typeset.valign_of(entry, look)]))
    fills = [typeset.fill_of(entry, look, row - spec.header_rows) or "" for row, _, entry in placed]
    tones = np.unique(["", *fills], return_inverse=True)[1][1:]
    borders, entries = typeset.ruled_lines(spec, look, placed), [entry for *_, entry in placed]
    padding = (look.margins.top + look.row_padding_pt / 2) / look.size_pt
    places = np.array(anchors, np.float32)
    layout = Layout(
        owners,
        np.array(widths, np.float32),
        np.full(len(owners), 1 + 2 * padding, np.float32),
        _spec_sides(borders[0], owners, entries, tones, ("bottom", "top")),
        _spec_sides(borders[1], owners.T, entries, tones, ("right", "left")),
        blocks,
        places,
        (1 - 2 * places) * np.array([margin, padding], np.float32),
        [spec.part_of(*place) for place in placed],
        tones > 0,
        np.arange(len(placed)),
    )
    return layout.fitted((margin, rng.uniform(0.14, max(padding, 0.14))))


def _set(entry: Entry, look: Look, style: TextStyle, room_em: float) -> tuple[Block, float]:
    """Return an entry's block, and its anchor across."""
    text, alignment = entry.text + entry.note + entry.aside, typeset.alignment_of(entry, look, 1)
    if alignment == "distribute":
        return style.spread(text, room_em), 0.5
    if entry.role == "corner":
        # The parser leaves the diagonal out, and sees two lines that stand far apart.
        spare_em = room_em - style.set(text, room_em, 0).size[0]
        text = " " * int(spare_em / style.space_em / style.narrowing) + text
    anchor = SHARE_BEFORE.get(alignment, 0)
    block = style.set(text, np.inf if entry.role == "number" else room_em, anchor)
    return _with_strokes(block, entry.stress * look.underline_stress), anchor


def _with_strokes(block: Block, underlined: str) -> Block:
    """Add underlines, and turn long runs of typed dashes into the rules that they pass for."""
    if not underlined and "----" not in block.typed:
        return block
    rules = []
    kept: list[int] = []
    words = zip(block.texts, block.boxes.tolist(), range(len(block.texts)), strict=True)
    for (is_dashes, is_stressed, _), run in groupby(
        words, lambda word: (word[0][:2] == "--", word[0] in underlined, round(word[1][3] / 0.5))
    ):
        _, boxes, places = zip(*run, strict=True)
        x0, x1, y = boxes[0][0], boxes[-1][2], boxes[0][3]
        is_long = x1 - x0 > _MIN_STROKE_EM
        if is_long and (is_dashes or is_stressed):
            y += 0.12 * is_stressed
            rules.append((x0, y, x1, y, 1.0 - is_dashes, DOTTED if is_dashes else SOLID))
        kept += [] if is_long and is_dashes else places
    if not kept:
        return block
    texts, strokes = tuple(block.texts[at] for at in kept), np.array(rules, np.float32)
    return block._replace(texts=texts, boxes=block.boxes[kept], rules=strokes.reshape(-1, 6))


def _spec_sides(
    borders: Sequence[Border | None],
    owners: Indices,
    entries: Sequence[Entry],
    tones: Indices,
    facing: tuple[str, str],
) -> Floats:
    """Return the level sides. `facing` names a side as the cells before and after it know it."""
    sides = np.full((len(borders), owners.shape[1], UNDRAWN + 1), ABSENT, np.float32)
    for line, border in enumerate(borders):
        if border and border.kind in ("dot", "dash"):
            sides[line, :, DOTTED] = 0
        elif border:
            sides[line, :, SOLID] = border.width_pt * _WEIGHT_DPI / PT_PER_INCH
    # The paper is one more cell, which lies all around.
    paper = np.full_like(owners[:1], len(entries))
    before, after = np.vstack([paper, owners]), np.vstack([owners, paper])
    is_aside = np.array([*(entry.role in OUTSIDE_RULES for entry in entries), True])
    is_open = np.ones_like(before, bool)
    for side, cells in zip(facing, (before, after), strict=True):
        is_open &= (is_aside | [*(side in entry.open_sides for entry in entries), True])[cells]
    sides[is_open] = ABSENT
    tones, sizes = np.append(tones, 0), np.array([*(entry.col_span for entry in entries), 0])
    sides[tones[before] != tones[after], SHADE] = 0
    # A blank that hangs from a wider cell makes a Γ with it, which is cut under the text.
    is_blank = np.array([*(not entry.text for entry in entries), False])
    is_hanging = is_open & is_blank[after] & (sizes[before] > sizes[after])
    sides[is_hanging | is_aside[before] | is_aside[after], UNDRAWN] = 0
    return sides
