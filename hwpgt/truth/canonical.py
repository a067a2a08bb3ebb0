"""The canonical grid: the cells that a page shows, whichever way its author built them.

`canonical_grid` takes these steps:

1. It sets aside the text outside the outermost rules, as titles, units and notes.
2. It cuts the rest into panels along rules and changes of fill, but not a schedule's `bars`.
3. It divides each panel where its words form rows and columns (`alignment`).
4. It joins lines that nothing tells apart, and drops blank bands.
5. It compares the result with the author's cells. If reading the page has fused two amounts or
   moved one under another heading, it starts again with those cells as the panels.
6. It checks the finished label.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress, groupby, islice, pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwpgt.hwp.styles import BorderFill
from hwpgt.korean import wording
from hwpgt.korean.units import UNITS, unit_line
from hwpgt.pdf.colors import Rgb
from hwpgt.pdf.glyphs import Glyph, lies_in
from hwpgt.pdf.page import box_array
from hwpgt.pdf.rules import Rule
from hwpgt.table import Box, Cell, Role, Table, Word
from hwpgt.truth.alignment import (
    MAX_HEADING_ROWS,
    MIN_BLANK_BAND_PT,
    Region,
    Token,
    Tokens,
    divide_panels,
    headings_between,
    in_reading_order,
    is_amount,
    is_bracketed,
    is_entry,
    is_marker,
    phrases,
    slabs_of,
    text_lines,
)
from hwpgt.truth.bars import hide_bars
from hwpgt.truth.cell_checks import CheckedCell
from hwpgt.truth.claims import VerificationError
from hwpgt.truth.figures import MIN_DISPLAY_SIZE_PT, MIN_DISPLAY_SIZE_RATIO, is_signed
from hwpgt.truth.grid import (
    MIN_TRACK_PT,
    DrawnLines,
    Occupant,
    ShownCell,
    VisibleGrid,
    drawn_lines_of,
    join_lines,
    placed_cell,
)

# Ink may pass an edge by this much, as a comma's tail or a bracket's tip does.
SPILL_SLACK_PT = 1.0
ASCENT_EM, DESCENT_EM = 0.8, 0.15
# Rules that share no row meet half way, so those up to twice this apart are one.
RULE_JOG_PT = 3.0
# A wider gap between two ruled blocks stays, or boxes would end far from their rules.
MAX_GAP_BAND_PT = 24.0
MIN_FRAME_SHARE = 0.5
MAX_TITLE_LINES = 3
# Words or lines nearer than this read as one text.
MAX_TIGHT_GAP_EM = 0.7

Mask = NDArray[np.bool_]


class SourceCell(NamedTuple):
    """One of the author's cells, and what the page shows in it."""

    shown: ShownCell
    tokens: list[Token]
    is_opaque: bool
    """It holds something that has no word boxes, or text that is not set in lines."""


class Canonical(NamedTuple):
    grid: VisibleGrid
    """A cell's source is the author's cell that has its first word, or else its middle."""
    words: tuple[Word, ...]


class _UnreadableError(Exception):
    """The page alone does not give a grid that can be trusted."""


def canonical_grid(
    cells: Sequence[SourceCell], visible: VisibleGrid, background: Rgb, rules: Sequence[Rule] = ()
) -> Canonical:
    """Return the label, or raise VerificationError.

    `visible` is the visible grid of the same cells, and `rules` are all those on the page.
    """
    shown = [cell.shown for cell in cells]
    drawn_lines = drawn_lines_of(shown, background, holds_rules=True)
    _add_drawn_lines(drawn_lines, rules)
    hide_bars(shown, drawn_lines, background)
    cells = [cell._replace(tokens=_numbered(cell.tokens, n)) for n, cell in enumerate(cells)]
    try:
        return _read_from_page(cells, drawn_lines, visible)
    except _UnreadableError:
        label = _read_from_cells(cells, drawn_lines, visible)
    check_label(label.grid.table, label.words, visible.box_pt)
    return label


def _add_drawn_lines(drawn_lines: DrawnLines, rules: Sequence[Rule]) -> None:
    """A line that is drawn along the whole of a cell's side parts it as a border would."""
    for horizontal, own, along, edges in (
        (True, drawn_lines.rows, drawn_lines.cols, drawn_lines.across),
        (False, drawn_lines.cols, drawn_lines.rows, drawn_lines.down),
    ):
        measures = [
            (rule.at_pt, rule.start_pt - SPILL_SLACK_PT, rule.end_pt + SPILL_SLACK_PT)
            for rule in rules
            if rule.horizontal == horizontal and not rule.is_white and rule.width_pt < MIN_TRACK_PT
        ]
        at, start, end = np.array(measures).reshape(-1, 3).T[:, :, None]
        firsts, lasts = np.array(along.lines_pt)[np.array(along.spans).T]
        is_on = np.abs(at - own.lines_pt) <= SPILL_SLACK_PT
        covers = (start <= firsts) & (lasts <= end) & (lasts - firsts > MIN_BLANK_BAND_PT)
        lines = np.array(own.spans)
        drawn = (is_on[:, lines] & covers[:, :, None]).any(axis=0)
        is_drawn = np.zeros_like(edges.shown)
        for index, side in np.argwhere(drawn).tolist():
            is_drawn[own.spans[index][side], slice(*along.spans[index])] = True
        # A border that the document has, and that does not show against its fill, stays unseen.
        edges.shown[is_drawn & ~edges.stroked] = True


def _read_from_page(
    cells: Sequence[SourceCell], drawn_lines: DrawnLines, visible: VisibleGrid
) -> Canonical:
    frame = _frame(cells, drawn_lines, visible.box_pt)
    regions = divide_panels(_panels(cells, drawn_lines, frame))
    try:
        label, held = _assemble(regions, frame, cells, drawn_lines)
        check_label(label.grid.table, label.words, visible.box_pt)
    except VerificationError as error:
        raise _UnreadableError(error.detail) from error
    _check_amounts_keep_their_places(label.grid.table, held, visible, cells)
    return label


def _read_from_cells(
    cells: Sequence[SourceCell], drawn_lines: DrawnLines, visible: VisibleGrid
) -> Canonical:
    """Keep the author's cells, but for titles and notes that are rows of their own."""
    regions = [
        Region(cell.box, cells[source].tokens, cells[source].is_opaque)
        for cell, source in zip(visible.table.cells, visible.sources, strict=True)
        if cell.box
    ]
    frame = _frame(cells, drawn_lines, visible.box_pt)
    aside = {token for row in (*frame.above, *frame.below) for _, part in row for token in part}
    body = [each for each in regions if each.is_opaque or not aside.issuperset(each.tokens)]
    if aside and body:
        top = min(each.box_pt.y0 for each in body) if frame.above else frame.outline_pt.y0
        bottom = max(each.box_pt.y1 for each in body) if frame.below else frame.outline_pt.y1
        body_pt = frame.body_pt._replace(y0=top, y1=bottom)
        body = [each._replace(box_pt=each.box_pt.clipped(body_pt)) for each in regions]
        body = [each for each in body if each.box_pt.area]
        if not any(token in aside for each in body for token in each.tokens):
            return _assemble(body, frame._replace(body_pt=body_pt), cells, drawn_lines)[0]
    return _assemble(regions, _Frame(visible.box_pt, visible.box_pt), cells, drawn_lines)[0]


# --- Words


def source_cell(
    checked: CheckedCell, box_pt: Box, look: BorderFill, is_vertical: bool = False
) -> SourceCell:
    """Return a verified cell with its words placed in its text."""
    cell = checked.cell
    own, symbols = iter(checked.glyphs), list(checked.other_glyphs)
    is_opaque = is_vertical or bool(set(cell.flags) - {"symbol"} or look.slash or look.backslash)
    n_symbols = len("".join(cell.text.split())) - len(checked.glyphs)
    is_opaque |= n_symbols != len(symbols)
    raised = {offset for start, end in cell.superscripts for offset in range(start, end)}
    tokens: list[Token] = []

    def add(start: int, end: int, glyphs: Sequence[Glyph], ink_pt: Box, is_symbol: bool) -> None:
        main = max(glyphs, key=attrgetter("size_pt"))
        left, right = glyphs[0].origin[0], glyphs[-1].origin[0] + glyphs[-1].advance_pt
        y, size = main.origin[1], main.size_pt
        box = Box(left, y - ASCENT_EM * size, right, y + DESCENT_EM * size).clipped(box_pt)
        text = cell.text[start:end]
        level = "".join(c for at, c in enumerate(text, start) if at not in raised) if raised else ""
        before = cell.text[tokens[-1].end : start] if tokens else None
        tokens.append(Token(level or text, ink_pt, box, y, size, 0, start, end, before, is_symbol))

    def add_symbols(start: int, end: int) -> None:
        for at in range(start, end) if symbols and not is_opaque else ():
            if not cell.text[at].isspace():
                glyph = symbols.pop(0)
                add(at, at + 1, [glyph], glyph.box.clipped(box_pt), True)

    done = 0
    for text, ink_pt in checked.words:
        start = cell.text.index(text, done)
        add_symbols(done, start)
        done = start + len(text)
        add(start, done, [*islice(own, len(text))], ink_pt, False)
    add_symbols(done, len(cell.text))
    words_pt = Box.around(box for _, box in checked.words) if checked.words else None
    return SourceCell(ShownCell(cell, box_pt, look, words_pt), tokens, is_opaque)


def _numbered(tokens: Tokens, source: int) -> list[Token]:
    """Return a cell's tokens with its number, and with those marked that follow a wrap."""
    return [
        token._replace(
            source=source,
            is_wrapped=token.baseline_pt - last.baseline_pt > ASCENT_EM * last.size_pt
            and "\n" not in (token.before or ""),
        )
        for last, token in pairwise([*tokens[:1], *tokens])
    ]


def _follows(last: Token, token: Token) -> bool:
    return last.source == token.source and last.end + len(token.before or "") == token.start


def _cell_of(tokens: Tokens, cells: Sequence[SourceCell]) -> Cell:
    """Return the text of these tokens, which are in reading order, with its marks."""
    first = cells[tokens[0].source]
    if tokens == first.tokens:
        return first.shown.cell
    text = ""
    superscripts: list[tuple[int, int]] = []
    for last, token in zip([None, *tokens], tokens, strict=False):
        source = cells[token.source].shown.cell
        if last and _follows(last, token):
            text += token.before or ""
        elif last:
            text += " " if len(text_lines([last, token])) == 1 else "\n"
        shift = len(text) - token.start
        for start, end in source.superscripts:
            if start < token.end and token.start < end:
                superscripts.append((max(start, token.start) + shift, min(end, token.end) + shift))
        text += source.text[token.start : token.end]
    flags = ("symbol",) if any(token.is_symbol for token in tokens) else ()
    return Cell(0, 0, 1, 1, text, tuple(superscripts), first.shown.cell.header, flags)


# --- 1. Titles, units and notes


_AsideRow = list[tuple[Role | None, list[Token]]]


class _Frame(NamedTuple):
    outline_pt: Box
    body_pt: Box
    above: Sequence[_AsideRow] = ()
    below: Sequence[_AsideRow] = ()


def _frame(cells: Sequence[SourceCell], drawn_lines: DrawnLines, outline: Box) -> _Frame:
    ys, xs = np.array(drawn_lines.rows.lines_pt), np.array(drawn_lines.cols.lines_pt)
    across, down = drawn_lines.across.shown, drawn_lines.down.shown.any(axis=0)
    drawn = [*ys[across.any(axis=1)], *ys[:-1][down], *ys[1:][down]]
    if not drawn or np.diff(xs)[across.any(axis=0)].sum() < MIN_FRAME_SHARE * outline.width:
        return _Frame(outline, outline)
    top, bottom = max(float(min(drawn)), outline.y0), min(float(max(drawn)), outline.y1)
    tokens = [token for cell in cells for token in cell.tokens]
    objects = [cell.shown.box_pt.grown(-RULE_JOG_PT) for cell in cells if cell.is_opaque]
    inside = [token for token in tokens if top < token.ink_pt.centre[1] < bottom]
    if not (inside or any(top < box.y0 < bottom for box in objects) or down.any()):
        return _Frame(outline, outline)
    over = text_lines([token for token in tokens if token.ink_pt.centre[1] <= top])
    under = text_lines([token for token in tokens if token.ink_pt.centre[1] >= bottom])
    lines = slabs_of(inside) if over or under else []
    first_walls = drawn_lines.down.shown[:, _track_at(ys.tolist(), top + 0.01)]
    walls_pt = [outline.x0, *xs[1:-1][first_walls[1:-1]], outline.x1]
    # A heading may be set into the rule itself.
    if any(box.y0 < top for box in objects) or (over and _ink(over[-1]).y1 > top + SPILL_SLACK_PT):
        over = []
    if any(box.y1 > bottom for box in objects) or (
        under and _ink(under[0]).y0 < bottom - SPILL_SLACK_PT
    ):
        under = []
    # A table may lack its top or bottom rule. Its rows out there are still rows.
    if rows := [at for at, line in enumerate(over) if _is_row(line, lines[:1], walls_pt)]:
        count = max((at + 1 for at in range(rows[0]) if _has_unit(over[at])), default=0)
        top = _between(over[count - 1], over[count]) if count else top
        over = over[:count]
    if rows := [at for at, line in enumerate(under) if _is_row(line, lines[-1:])]:
        notes = (at for at in range(rows[-1] + 1, len(under)) if wording.is_note(_bare(under[at])))
        count = next(notes, len(under))
        bottom = _between(under[count - 1], under[count]) if count < len(under) else bottom
        under = under[count:]
    body = outline._replace(y0=top if over else outline.y0, y1=bottom if under else outline.y1)
    # A form's declaration and signature are a part of it, and no note.
    below = _aside_rows(under, None if any(is_signed(_bare(line)) for line in under) else "note")
    return _Frame(outline, body, _aside_rows(over, "title"), below)


def _bare(tokens: Tokens) -> str:
    return "".join(token.text for token in tokens)


def _is_unit(phrase: Tokens) -> bool:
    text = " ".join(token.text for token in phrase)
    return unit_line(text) == text


def _has_unit(line: Tokens) -> bool:
    return any(map(_is_unit, phrases(line)))


def _is_row(line: Tokens, nearest: Sequence[Tokens], walls_pt: Sequence[float] = ()) -> bool:
    """Return whether a line outside the rules keeps to the columns of the nearest line inside."""
    parts = [part for part in phrases(line) if not _is_unit(part)]
    if len(parts) < 2 or wording.is_note(_bare(line)):
        return False
    sizes_pt = [token.size_pt for other in nearest for token in other]
    if line[0].size_pt >= max(
        MIN_DISPLAY_SIZE_PT, MIN_DISPLAY_SIZE_RATIO * max(sizes_pt, default=0)
    ):
        return False
    if any(is_amount(_bare(part)) for part in parts[1:]) or headings_between(parts, walls_pt):
        return True
    columns = [_ink(part) for other in nearest for part in phrases(other)]
    boxes = [_ink(part) for part in parts if not is_bracketed(part[0].text)]
    reached = [[c for c in columns if c.x0 < box.x1 and box.x0 < c.x1] for box in boxes]
    n_in_step = len({found[0] for found in reached if len(found) == 1})
    return n_in_step >= max(2, len(columns) - 1)


def _ink(tokens: Tokens) -> Box:
    return Box.around([token.ink_pt for token in tokens])


def _between(upper: Tokens, lower: Tokens) -> float:
    return (_ink(upper).y1 + _ink(lower).y0) / 2


def _aside_rows(lines: Sequence[Tokens], usual: Role | None) -> list[_AsideRow]:
    """Lines with one role are one row. A title and a unit on one line share theirs."""
    rows: list[_AsideRow] = []
    for line in lines:
        row: _AsideRow = []
        for is_unit, parts in groupby(phrases(line), _is_unit):
            tokens = [token for part in parts for token in part]
            has_title = any(role == "title" for earlier in rows for role, _ in earlier)
            row.append(("unit" if is_unit else _role_of(_bare(tokens), usual, has_title), tokens))
        last = rows[-1] if rows else []
        if last and _ink([t for _, part in last for t in part]).y1 > _ink(line).y0:
            # No level line parts the two.
            roles = {role for role, _ in (*last, *row)}
            role = roles.pop() if len(roles) == 1 else usual
            rows[-1] = [(role, [token for _, part in (*last, *row) for token in part])]
        elif len(row) == len(last) == 1 and row[0][0] == last[0][0]:
            last[0][1].extend(row[0][1])
        else:
            rows.append(row)
    return [
        [("note" if role and _is_prose(part) else role, part) for role, part in row] for row in rows
    ]


def _role_of(text: str, usual: Role | None, has_title: bool) -> Role | None:
    if wording.is_note(text) or wording.is_form_imprint(text):
        return "note"
    is_field = text.endswith((":", "：")) or (has_title and wording.is_entry(text))
    return None if is_field and usual == "title" else usual


def _is_prose(tokens: Tokens) -> bool:
    is_small = max(token.size_pt for token in tokens) < MIN_DISPLAY_SIZE_PT
    return is_small and len(text_lines(tokens)) > MAX_TITLE_LINES


# --- 2. Panels


def _panels(cells: Sequence[SourceCell], drawn_lines: DrawnLines, frame: _Frame) -> list[Region]:
    body = frame.body_pt
    ys, rows = _lines_within(drawn_lines.rows.lines_pt, body.y0, body.y1)
    xs, cols = _lines_within(drawn_lines.cols.lines_pt, body.x0, body.x1)
    across, down = drawn_lines.across.shown.copy(), drawn_lines.down.shown.copy()
    opaque = {}
    for cell, (top, bottom), (left, right) in zip(
        cells, drawn_lines.rows.spans, drawn_lines.cols.spans, strict=True
    ):
        if cell.is_opaque and top < bottom and left < right:
            across[[top, bottom], left:right] = down[[left, right], top:bottom] = True
            opaque[top - rows.start, left - cols.start] = cell
    across = across[rows.start : rows.stop + 1, cols.start : cols.stop]
    down = down[cols.start : cols.stop + 1, rows.start : rows.stop]
    across[[0, -1]] = down[[0, -1]] = True
    by_slot = defaultdict(list)
    for token in (token for cell in cells if not cell.is_opaque for token in cell.tokens):
        x, y = token.ink_pt.centre
        if body.y0 < y < body.y1:
            by_slot[_track_at(ys, y), _track_at(xs, x)].append(token)
    _close_panels(_Side(across, ys, xs, False), _Side(down, xs, ys, True), by_slot)
    panels = []
    for top, left in np.argwhere(across[:-1] & down[:-1].T).tolist():
        bottom = top + 1 + int(across[top + 1 :, left].argmax())
        right = left + 1 + int(down[left + 1 :, top].argmax())
        box = Box(xs[left], ys[top], xs[right], ys[bottom])
        slots = ((row, col) for row in range(top, bottom) for col in range(left, right))
        tokens: list[Token] = []
        held = None
        for slot in slots:
            tokens += by_slot.get(slot, ())
            held = held or opaque.get(slot)
        panels.append(Region(box, held.tokens, True) if held else Region(box, tokens))
    return _with_blanks_joined(panels, drawn_lines)


def _lines_within(lines_pt: Sequence[float], start: float, end: float) -> tuple[list[float], range]:
    """Return the lines from `start` to `end`, and the tracks that lie between them."""
    tracks = range(_track_at(lines_pt, start + 0.01), _track_at(lines_pt, end - 0.01) + 1)
    return [start, *lines_pt[tracks.start + 1 : tracks.stop], end], tracks


def _track_at(lines_pt: Sequence[float], at_pt: float) -> int:
    return bisect_right(lines_pt, at_pt, 1, len(lines_pt) - 1) - 1


class _Side(NamedTuple):
    """The walls of one direction, with a row for each line and a column for each track."""

    walls: Mask
    lines_pt: Sequence[float]
    along_pt: Sequence[float]
    is_upright: bool

    def reach(self, other: "_Side", line: int, node: int, step: int) -> range:
        """Return the tracks from a node along its line to the next wall."""
        end = node + step
        while 0 < end < len(self.along_pt) - 1 and not (
            other.walls[end, line - 1 : line + 1].any() or self.walls[line, end - (step < 0)]
        ):
            end += step
        return range(min(node, end), max(node, end))

    def harm(self, line: int, tracks: range, tokens: Tokens) -> int:
        """Return 2 if a wall there would cross a word, 1 if it would part a text, or else 0."""
        at, start, end = self.lines_pt[line], *(self.along_pt[i] for i in (tracks[0], tracks.stop))
        before: list[tuple[Box, float]] = []
        after: list[tuple[Box, float]] = []
        for token in tokens:
            box = token.ink_pt.transposed() if self.is_upright else token.ink_pt
            reach_pt = MAX_TIGHT_GAP_EM * token.size_pt
            if start < box.centre[0] < end and box.y0 - reach_pt < at < box.y1 + reach_pt:
                if box.y0 + SPILL_SLACK_PT < at < box.y1 - SPILL_SLACK_PT:
                    return 2
                (before if box.centre[1] < at else after).append((box, reach_pt))
        return any(
            b.y0 - a.y1 < reach_pt and a.x0 < b.x1 and b.x0 < a.x1
            for a, reach_pt in before
            for b, _ in after
        )


def _close_panels(
    level: _Side, upright: _Side, by_slot: dict[tuple[int, int], list[Token]]
) -> None:
    """Add unseen walls where a rule ends or turns in the open, so that all panels are oblong."""
    across, down = level.walls, upright.walls
    n_level = across[1:-1, :-1].astype(int) + across[1:-1, 1:]
    n_upright = (down[1:-1, :-1].astype(int) + down[1:-1, 1:]).T
    is_open = (n_level < 2) & (n_upright < 2) & (n_level + n_upright > 0)
    tokens = [token for found in by_slot.values() for token in found]

    def has_text(row: int, cols: range, step: int) -> bool:
        """Look from a level line up or down to the next wall."""
        for col in cols:
            for line in range(row + step, len(across) if step > 0 else -1, step):
                if (line - (step > 0), col) in by_slot:
                    return True
                if across[line, col]:
                    break
        return False

    for row, col in (np.argwhere(is_open) + 1).tolist():
        sideways = [step for step in (-1, 1) if not across[row, col - (step < 0)]]
        lengthways = [step for step in (-1, 1) if not down[col, row - (step < 0)]]
        if not (sideways and lengthways):
            continue
        options = [
            (level, row, [level.reach(upright, row, col, step) for step in sideways]),
            (upright, col, [upright.reach(level, col, row, step) for step in lengthways]),
        ]
        # A rule's end marks the side of a cell. An L is cut so that its text has the corner.
        if len(sideways) == 1 and (
            len(lengthways) == 2
            or (
                not has_text(row, options[0][2][0], lengthways[0])
                and has_text(row, options[0][2][0], -lengthways[0])
            )
        ):
            options.reverse()
        harms = [
            max(side.harm(line, each, tokens) for each in cuts) for side, line, cuts in options
        ]
        if min(harms) == 2:
            raise _UnreadableError("a rule ends among words")
        side, line, cuts = options[harms.index(min(harms))]
        for tracks in cuts:
            side.walls[line, tracks.start : tracks.stop] = True


def _shows(drawn_lines: DrawnLines, edge: Box) -> bool:
    """Return whether any part of a level or upright edge is a rule or a change of fill."""
    lines, along, mask = (
        drawn_lines.rows.lines_pt,
        drawn_lines.cols.lines_pt,
        drawn_lines.across.shown,
    )
    if edge.x0 == edge.x1:
        lines, along, mask, edge = along, lines, drawn_lines.down.shown, edge.transposed()
    near = slice(bisect_left(lines, edge.y0 - 0.01), bisect_right(lines, edge.y0 + 0.01))
    tracks = slice(_track_at(along, edge.x0 + 0.01), _track_at(along, edge.x1 - 0.01) + 1)
    return bool(mask[near, tracks].any())


def _with_blanks_joined(panels: list[Region], drawn_lines: DrawnLines) -> list[Region]:
    """Join each blank panel to a neighbour with which it makes an oblong with nothing across it."""
    for blank in [each for each in panels if not (each.tokens or each.is_opaque)]:
        x0, y0, x1, y1 = blank.box_pt
        sides = Box(x0, y0, x1, y0), Box(x0, y0, x0, y1), Box(x0, y1, x1, y1), Box(x1, y0, x1, y1)
        for side in (side for side in sides if not _shows(drawn_lines, side)):
            turn = Box.transposed if side.x0 == side.x1 else Box._make
            fits = (
                each
                for each in panels
                if each is not blank
                and turn(each.box_pt)[::2] == turn(side)[::2]
                and turn(side).y0 in turn(each.box_pt)[1::2]
            )
            if blank in panels and (other := next(fits, None)):
                joined = other._replace(box_pt=Box.around([other.box_pt, blank.box_pt]))
                panels[panels.index(other)] = joined
                panels.remove(blank)
    return panels


# --- 4. Lines and cells


def _assemble(
    regions: Sequence[Region], frame: _Frame, cells: Sequence[SourceCell], drawn_lines: DrawnLines
) -> tuple[Canonical, list[list[Token]]]:
    """Return the label, and the tokens of each of its cells."""
    axes = [_joined_lines(regions, drawn_lines, coordinate) for coordinate in (0, 1)]
    has_room = [
        x0 < x1 and y0 < y1 for (x0, x1), (y0, y1) in zip(axes[0][1], axes[1][1], strict=True)
    ]
    (xs, col_spans), (ys, row_spans) = (
        _in_use(lines, [*compress(spans, has_room)]) for lines, spans in axes
    )
    regions = [*compress(regions, has_room)]
    n_above = len(frame.above)
    placed: list[tuple[tuple[int, int], tuple[int, int], Region, Role | None]] = [
        ((top + n_above, bottom + n_above), cols, region, None)
        for region, (top, bottom), cols in zip(regions, row_spans, col_spans, strict=True)
    ]
    for first_row, rows in ((0, frame.above), (n_above + len(ys) - 1, frame.below)):
        for row, parts in enumerate(rows, first_row):
            for cols, aside, part in _across_columns(parts, xs):
                placed.append(((row, row + 1), cols, Region(frame.outline_pt, part), aside))
    if frame.above:
        ys = [frame.outline_pt.y0, *_lines_between(frame.above), *ys]
    if frame.below:
        ys = [*ys, *_lines_between(frame.below), frame.outline_pt.y1]
    placed.sort(key=lambda place: (place[0][0], place[1][0]))
    boxes = box_array(cell.shown.box_pt for cell in cells)
    is_opaque = np.array([cell.is_opaque for cell in cells])
    made, sources, words, held = [], [], [], []
    for index, ((top, bottom), (left, right), region, role) in enumerate(placed):
        tokens = in_reading_order(region.tokens)
        if tokens:
            source, cell = tokens[0].source, _cell_of(tokens, cells)
        else:
            sizes = np.minimum(boxes[:, 2:], region.box_pt[2:]) - np.maximum(
                boxes[:, :2], region.box_pt[:2]
            )
            source = int((sizes.clip(0).prod(axis=1) * (is_opaque == region.is_opaque)).argmax())
            cell = cells[source].shown.cell
            cell = cell if region.is_opaque else Cell(0, 0, header=cell.header)
        box = Box(xs[left], ys[top], xs[right], ys[bottom])
        made.append(placed_cell(cell, (top, bottom), (left, right), box, role))
        sources.append(source)
        held.append(tokens)
        for token in tokens:
            if not token.is_symbol:
                text = cells[token.source].shown.cell.text[token.start : token.end]
                words.append(Word(text, token.ink_pt, index))
    try:
        table = Table(len(ys) - 1, len(xs) - 1, tuple(made))
    except ValueError as error:
        raise VerificationError("inconsistent", str(error)) from error
    if _letters(table.cells) != _letters([cell.shown.cell for cell in cells]):
        raise VerificationError("inconsistent", "the cells do not have the text that was verified")
    grid = VisibleGrid(
        table,
        tuple(sources),
        frame.outline_pt,
        True,
        _resampled(
            drawn_lines.across.ruled, drawn_lines.rows.lines_pt, drawn_lines.cols.lines_pt, ys, xs
        ),
        _resampled(
            drawn_lines.down.ruled, drawn_lines.cols.lines_pt, drawn_lines.rows.lines_pt, xs, ys
        ),
    )
    return Canonical(grid, tuple(words)), held


def _in_use(
    lines_pt: Sequence[float], spans: Sequence[tuple[int, int]]
) -> tuple[list[float], list[tuple[int, int]]]:
    """Drop the lines on which no cell ends, such as those of a blank band that has gone."""
    used = sorted({0, len(lines_pt) - 1, *(line for span in spans for line in span)})
    number = {line: at for at, line in enumerate(used)}
    return [lines_pt[line] for line in used], [(number[a], number[b]) for a, b in spans]


def _letters(cells: Sequence[Cell]) -> dict[str, int]:
    marks = (flag for cell in cells for flag in cell.flags if flag != "symbol")
    return dict(Counter([*"".join(part for cell in cells for part in cell.text.split()), *marks]))


def _joined_lines(
    regions: Sequence[Region], drawn_lines: DrawnLines, coordinate: int
) -> tuple[list[float], list[tuple[int, int]]]:
    """Return the lines of one direction and each region's span. `coordinate` is 0 for x."""
    extents = [region.box_pt[coordinate::2] for region in regions]
    lines_pt = sorted({edge for extent in extents for edge in extent})
    number = {edge: line for line, edge in enumerate(lines_pt)}
    occupants = []
    for region, (start, end) in zip(regions, extents, strict=True):
        content = _ink(region.tokens) if region.tokens else None
        if region.is_opaque:
            content = region.box_pt.grown(-RULE_JOG_PT)
            content = Box.around([content, _ink(region.tokens)]) if region.tokens else content
        content_pt = (content[coordinate], content[coordinate + 2]) if content else None
        occupants.append(Occupant((number[start], number[end]), content_pt))
    axis, own, crossing = (
        (drawn_lines.cols, drawn_lines.down, drawn_lines.across),
        (drawn_lines.rows, drawn_lines.across, drawn_lines.down),
    )[coordinate]
    shown = {at for at, line in zip(axis.lines_pt, own.shown, strict=True) if line.any()}
    lines_pt, line_of = join_lines(
        lines_pt, [at in shown for at in lines_pt], occupants, RULE_JOG_PT
    )
    occupants = [Occupant((line_of[a], line_of[b]), content) for (a, b), content in occupants]
    flanks = np.asarray(crossing.shown.any(axis=0))
    flanked = [bool(flanks[_track_at(axis.lines_pt, (a + b) / 2)]) for a, b in pairwise(lines_pt)]
    lines_pt, line_of = _without_blank_bands(lines_pt, occupants, flanked)
    occupants = [Occupant((line_of[a], line_of[b]), content) for (a, b), content in occupants]
    return _clear_of_words(lines_pt, occupants), [span for span, _ in occupants]


def _clear_of_words(lines_pt: Sequence[float], occupants: Sequence[Occupant]) -> list[float]:
    """Near edges merge half way, which may be in a word. Move such a line off it."""
    lowest, highest = [-np.inf] * len(lines_pt), [np.inf] * len(lines_pt)
    for (start, end), content_pt in occupants:
        if content_pt:
            highest[start] = min(highest[start], content_pt[0])
            lowest[end] = max(lowest[end], content_pt[1])
    moved = [*lines_pt]
    for line, at_pt in enumerate(lines_pt[1:-1], 1):
        low, high = lowest[line], highest[line]
        clear_pt = min(max(at_pt, low), high) if low <= high else (low + high) / 2
        crosses = max(low - at_pt, at_pt - high) > SPILL_SLACK_PT
        if crosses and abs(clear_pt - at_pt) <= RULE_JOG_PT:
            moved[line] = clear_pt
    return moved


def _without_blank_bands(
    lines_pt: Sequence[float], occupants: Sequence[Occupant], flanked: Sequence[bool]
) -> tuple[list[float], list[int]]:
    """Drop the blank tracks that are too thin for text, or where the rules on either side stop."""
    starting, ending = defaultdict(list), defaultdict(list)
    for (start, end), content_pt in occupants:
        if content_pt:
            starting[start].append((content_pt[0], end))
            ending[end].append((content_pt[1], start))
    kept, line_of, first = [lines_pt[0]], [0], 0
    for track, (start_pt, end_pt) in enumerate(pairwise(lines_pt)):
        is_gap = not flanked[track] and any(flanked[max(track - 1, 0) : track + 2])
        is_first, is_last = first == 0, track == len(flanked) - 1
        lowest_pt = max([kept[-1], *(at for at, _ in ending[track + 1])])
        highest_pt = min([end_pt, *(at for n in range(first, track + 1) for at, _ in starting[n])])
        at_pt = kept[-1] if is_first else end_pt if is_last else (lowest_pt + highest_pt) / 2
        if (
            end_pt - start_pt < (MAX_GAP_BAND_PT if is_gap else MIN_BLANK_BAND_PT)
            and not (is_first and is_last)
            and lowest_pt <= at_pt <= highest_pt
            and all(start < first for _, start in ending[track + 1])
        ):
            kept[-1] = at_pt
        else:
            kept.append(end_pt)
            first = track + 1
        line_of.append(len(kept) - 1)
    return kept, line_of


def _across_columns(
    parts: _AsideRow, xs: Sequence[float]
) -> Iterator[tuple[tuple[int, int], Role | None, list[Token]]]:
    """Part a title from its unit only on a line that the table has, so that no column is added."""
    left, (role, tokens) = 0, parts[0]
    for next_role, next_tokens in parts[1:]:
        line = bisect_right(xs, _ink(next_tokens).x0) - 1
        if line > left and xs[line] >= _ink(tokens).x1:
            yield (left, line), role, tokens
            left, role, tokens = line, next_role, next_tokens
        else:
            role, tokens = next_role if role == "unit" else role, [*tokens, *next_tokens]
    yield (left, len(xs) - 1), role, tokens


def _lines_between(rows: Sequence[_AsideRow]) -> list[float]:
    tokens = [[token for _, part in row for token in part] for row in rows]
    return [_between(upper, lower) for upper, lower in pairwise(tokens)]


def _resampled(
    ruled: Mask,
    lines_pt: Sequence[float],
    along_pt: Sequence[float],
    new_lines_pt: Sequence[float],
    new_along_pt: Sequence[float],
) -> Mask:
    """Return for the canonical lines and tracks whether a rule is drawn there."""
    distances = np.abs(np.subtract.outer(new_lines_pt, lines_pt))
    is_near = (distances <= MIN_BLANK_BAND_PT) & (distances == distances.min(axis=0))
    tracks = [_track_at(along_pt, (start + end) / 2) for start, end in pairwise(new_along_pt)]
    resampled: Mask = is_near @ ruled[:, tracks]
    return resampled


# --- 5. Comparing with the author's cells


def _check_amounts_keep_their_places(
    table: Table, held: Sequence[Tokens], visible: VisibleGrid, cells: Sequence[SourceCell]
) -> None:
    homes: dict[int, set[int]] = defaultdict(set)
    for index, tokens in enumerate(held):
        for last, token in zip([None, *tokens], tokens, strict=False):
            homes[token.source].add(index)
            # Amounts are often stacked by letting them wrap.
            goes_on = token.is_wrapped and not (token.before and is_amount(token.text))
            if goes_on and not (last and _follows(last, token)):
                raise _UnreadableError("a text is cut where it wraps, or mixed with another")
    # The author's cells that are still whole: their old places, and their new.
    whole = [
        (old, table.cells[min(homes[source])], cells[source].tokens)
        for old, source in zip(visible.table.cells, visible.sources, strict=True)
        if len(homes[source]) == 1
    ]
    whole = [each for each in whole if not each[1].role]
    if all((old.rows, old.cols) == (new.rows, new.cols) for old, new, _ in whole):
        return
    texts = [" ".join(token.text for token in tokens) for _, _, tokens in whole]
    amounts = np.array([is_entry(text) for text in texts], np.bool_)
    if not amounts.any():
        return
    olds = _Places.of([old for old, _, _ in whole], amounts)
    news = _Places.of([new for _, new, _ in whole], amounts)
    is_bare = amounts & np.array([not is_bracketed(text) for text in texts])
    both_bare = is_bare[amounts][:, None] & is_bare
    fused = news.level & news.plumb & olds.level & ~olds.plumb
    is_in_column = (olds.plumb & amounts).sum(axis=1, keepdims=True) > 1
    is_label = ~amounts & np.array([not (is_marker(text) or text in UNITS) for text in texts])
    if (fused & (amounts | is_in_column & is_label & olds.before)).any():
        raise _UnreadableError("an amount is fused with its neighbour")
    if (both_bare & news.level & ~olds.level & (olds.plumb | news.is_as_tall)).any():
        raise _UnreadableError("two rows of amounts are fused")
    middles = np.array([_ink(tokens).centre[1] for _, _, tokens in whole])
    sizes = np.array([tokens[0].size_pt for _, _, tokens in whole])
    is_beside = np.abs(middles[amounts, None] - middles) <= sizes / 2
    if (both_bare & is_beside & olds.level & ~news.level).any():
        raise _UnreadableError("a row of amounts is torn")
    # Only a label in the middle of its rows shows that it is the label of them all.
    old_middles = np.array([old.box.centre[1] if old.box else 0 for old, _, _ in whole])
    spans = np.array([old.row_span for old, _, _ in whole])
    n_rows = olds.level.sum(axis=0)
    is_central = (np.abs(middles - old_middles) < sizes / 4) & (n_rows > 1)
    is_own = is_beside | is_central & (spans[amounts, None] < spans)
    if (is_label & is_own & olds.before & olds.level & ~news.level).any():
        raise _UnreadableError("an amount has lost its label")
    is_value = amounts & ~np.array([wording.is_period(text) for text in texts])
    first_row = min((old.row for old, _, _ in compress(whole, is_value)), default=0)
    is_heading = np.array(
        [0 <= first_row - old.rows.stop < MAX_HEADING_ROWS for old, _, _ in whole]
    )
    # A heading may widen over blanks, but not over the amounts of the heading beside it.
    headings = [old for (old, _, _), found in zip(whole, is_heading, strict=True) if found]
    beside = _Places.of(headings, np.ones(len(headings), np.bool_)).level
    was, now = olds.plumb[:, is_heading], news.plumb[:, is_heading]
    has_neighbour = beside.sum(axis=0) > 1
    if (now & ~was & (was @ beside)).any() or (was & ~now & has_neighbour).any():
        raise _UnreadableError("an amount has changed its heading")


class _Places(NamedTuple):
    """Masks with a row for each chosen cell and a column for every cell."""

    level: Mask
    """The two share a row."""
    plumb: Mask
    """The two share a column."""
    before: Mask
    is_as_tall: Mask

    @classmethod
    def of(cls, cells: Sequence[Cell], chosen: Mask) -> "_Places":
        sides = [(cell.row, cell.rows.stop, cell.col, cell.cols.stop) for cell in cells]
        top, bottom, left, right = every = np.array(sides, np.int32).reshape(-1, 4).T
        own_top, own_bottom, own_left, own_right = every[:, chosen, None]
        return cls(
            (top < own_bottom) & (own_top < bottom),
            (left < own_right) & (own_left < right),
            right <= own_left,
            (top == own_top) & (bottom == own_bottom),
        )


# --- 6. The finished label


def check_label(table: Table, words: Sequence[Word], outline_pt: Box) -> None:
    """Raise VerificationError unless the boxes tile the outline, and hold their own words alone."""
    xs, ys = {0: outline_pt.x0, table.n_cols: outline_pt.x1}, {0: outline_pt.y0}
    ys[table.n_rows] = outline_pt.y1
    for cell in table.cells:
        box = cell.box
        if not (box and box.area) or box != (
            xs.setdefault(cell.col, box.x0),
            ys.setdefault(cell.row, box.y0),
            xs.setdefault(cell.cols.stop, box.x1),
            ys.setdefault(cell.rows.stop, box.y1),
        ):
            where = f"the label's cell ({cell.row}, {cell.col})"
            raise VerificationError("inconsistent", f"the box of {where} is off its grid lines")
    for word in words:
        box = table.cells[word.cell].box
        if not box or not lies_in(word.box, box.grown(SPILL_SLACK_PT)):
            raise VerificationError("inconsistent", f"{word.text!r} is not within its cell")
