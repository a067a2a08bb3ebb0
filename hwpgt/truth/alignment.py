"""The rows and columns that text forms where no rule is drawn.

A panel is a rectangle with no rule or change of fill inside it. It is one cell unless its words
line up. `divide_panels` takes three steps:

1. It finds columns. Panels that lie one on another with the same sides are read together, so the
   bands of a table with only level rules share their columns.
2. It finds rows, from the baselines that amounts share with their neighbours.
3. It lets labels grow over the blank places beside them. Any other blank place is a cell. A panel
   that is still whole is parted if it holds a heading for each of the ruled columns below it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache
from itertools import compress, groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from hwpgt.korean import wording
from hwpgt.korean.units import UNITS
from hwpgt.korean.values import value_of
from hwpgt.table import Box, Cell

# Lines:
SAME_LINE_EM = 0.45
MIN_OVERLAP_EM = 0.1
# Columns. A space is half an em wide.
MIN_GUTTER_EM = 0.9
MIN_BROAD_GUTTER_EM = 1.5
MIN_TYPED_LINES, MIN_TYPED_SHARE = 3, 0.6
MAX_MARKER_GAP_EM = 4.0
ALIGNED_EM = 0.3
CENTRED_EM = 0.8
MAX_OFF_CENTRE_SHARE = 0.2
MAX_PADDING_EM = 1.2
# A title or a note runs across gutters, so a line with no gap says little against one.
GAPLESS_LINE_WEIGHT = 0.34
# Rows. The default leading is 1.6 em.
ON_BASELINE_EM = 0.25
EXACTLY_EM = 0.1
MAX_LEADING_EM = 1.7
MAX_HEADING_ROWS = 3
# No text fits in a narrower band, so its two rules read as a double one.
MIN_BLANK_BAND_PT = 6.0

_MARKER = re.compile(
    r"[-–·•∙ㆍ‧▪▫■□☐☑○ㅇo◦●◎◇◆▶▷▸►❍※☞✓∘￭⦁①-⒛㉠-㉻❶-➓\ue000-\uf8ff\U000f0000-\U000fffff]|\*+"
    r"|(\d{1,2}|[가나다라마바사아자차카타파하a-zⅠ-Ⅻ])[.)]|\((\d{1,2}|[가나다라마바사a-z])\)|주\d?[):]"
)
_TICK_BOX = re.compile(r"[□■☐☑].*|\[[√✓]?\]?")
_CHOICE = re.compile(rf"{_TICK_BOX.pattern}|[①-⑳].*")
_LEADER = re.compile(r"[.·…‥]{4}")
# A label that is spaced out may have brackets round it, or a colon after it.
_SPACED = re.compile(r"\W*([가-힣]) ([가-힣])(\W.*)?")
_RANGE = re.compile(r"\D*(\d[\d,.]*)\D*(?:이상|초과)\n\D*(\d[\d,.]*)\D*(?:미만|이하)")
_TICKS = frozenset("○◯●◎〇ㅇ√✓✔∨×OXV")
_TILDES = tuple("~∼～")
_JOINS_LAST = (*_TILDES, *":：")
_JOINS_NEXT = (*_JOINS_LAST, *"△▲▼▽")
# A form leaves room to write before or after these.
_BEFORE_BLANK = re.compile(r".*[(\[<₩￦$]|\d*[년월]|\d*\.")
_AFTER_BLANK = re.compile(r"[(\[]|[)\]>.,].*|\((인|印|서명).*|[년월일시분원명인]\W*|년도|부터|까지")
_BRACKETS = tuple("([<〈")


class Token(NamedTuple):
    """A word or a symbol, as it stands on the page."""

    text: str
    """The text leaves out a raised footnote mark."""
    ink_pt: Box
    box_pt: Box
    """This box has the letters' advances and their em, so it does not depend on their shapes."""
    baseline_pt: float
    size_pt: float
    source: int
    """This is the index of the author's cell that has it."""
    start: int
    end: int
    """`start` and `end` are offsets into that cell's text."""
    before: str | None
    """This is the whitespace before it in that text, or None if it comes first."""
    is_symbol: bool = False
    is_wrapped: bool = False
    """It starts a line, but not a paragraph."""


Tokens = Sequence[Token]


class Region(NamedTuple):
    """A rectangle of the table, and the text in it."""

    box_pt: Box
    tokens: Tokens = ()
    is_opaque: bool = False
    """It holds a picture or the like, whose extent is not known, so it is never divided."""


@dataclass(eq=False, slots=True)
class _Piece:
    """Text that belongs in one cell."""

    tokens: list[Token]
    cols: range = range(1)
    rows: range = range(1)
    box: Box = field(init=False)
    main: Token = field(init=False)
    text: str = field(init=False)

    def __post_init__(self) -> None:
        self.box = Box.around([token.box_pt for token in self.tokens])
        self.main = max(self.tokens, key=attrgetter("size_pt"))
        self.text = " ".join([token.text for token in self.tokens])

    @property
    def is_value(self) -> bool:
        return is_entry(self.text) or wording.is_no_value(self.text)

    @property
    def is_wrapped(self) -> bool:
        """It goes on from the line above."""
        first = self.tokens[0]
        return first.is_wrapped and not (first.before and is_amount(self.text))

    def is_on(self, baselines_pt: Iterable[float], within_em: float = ON_BASELINE_EM) -> bool:
        reach_pt = within_em * self.main.size_pt
        return any(abs(self.main.baseline_pt - y) <= reach_pt for y in baselines_pt)


@dataclass(eq=False, slots=True)
class _Panel:
    region: Region
    slabs: list[list[Token]]
    pieces: list[_Piece]
    xs: list[float]
    ys: list[float]
    first_numeric: int | None = None
    """This is the first column that has values, in this panel or those read with it."""

    @property
    def box(self) -> Box:
        return self.region.box_pt

    @property
    def has_columns(self) -> bool:
        return len(self.xs) > 2


def divide_panels(regions: Sequence[Region]) -> list[Region]:
    """Return the cells into which the panels' text divides them."""
    panels = [
        _Panel(each, slabs_of(each.tokens), [], [*each.box_pt[::2]], [*each.box_pt[1::2]])
        for each in regions
        if not each.is_opaque
    ]
    for run in _runs(panels, lambda box: box):
        _find_columns(run, panels)
    for band in _runs(panels, Box.transposed):
        _find_rows(band, panels)
    cells = [cell for panel in panels for cell in _cells(panel, regions)]
    cells = [part for cell in cells for part in _with_corner_apart(cell, cells)]
    return [*cells, *(each for each in regions if each.is_opaque)]


def _runs(panels: Sequence[_Panel], turn: Callable[[Box], Box]) -> Iterator[list[_Panel]]:
    """Yield the panels that lie one on another with the same sides, once they are turned."""
    run: list[_Panel] = []
    for panel in sorted(panels, key=lambda each: (turn(each.box)[::2], turn(each.box).y0)):
        box, last = turn(panel.box), turn(run[-1].box) if run else None
        if last and (box.x0, box.x1, box.y0) != (last.x0, last.x1, last.y1):
            yield run
            run = []
        run.append(panel)
    if run:
        yield run


# --- Words, lines and phrases


@lru_cache(maxsize=1 << 14)
def is_amount(text: str) -> bool:
    return value_of(Cell(0, 0, text=text)).is_numeric


def is_entry(text: str) -> bool:
    """Return whether it is an amount or a tick, which mean nothing outside their row."""
    return text in _TICKS or is_amount(text)


def is_bracketed(text: str) -> bool:
    return text.startswith(_BRACKETS)


def is_marker(text: str) -> bool:
    """Return whether it is a bullet, or the number of an item in a list."""
    return bool(_MARKER.fullmatch(text))


def text_lines(tokens: Tokens) -> list[list[Token]]:
    """Return the lines from the top, each from the left."""
    lines: list[list[Token]] = []
    main = None
    for token in sorted(tokens, key=lambda each: each.baseline_pt):
        if main and token.baseline_pt - main.baseline_pt <= SAME_LINE_EM * max(
            token.size_pt, main.size_pt
        ):
            lines[-1].append(token)
            main = token if token.size_pt > main.size_pt else main
        else:
            lines.append([token])
            main = token
    return [sorted(line, key=lambda each: each.box_pt.x0) for line in lines]


def slabs_of(tokens: Tokens) -> list[list[Token]]:
    """Join lines that overlap in height, as a centred label does the two lines beside it."""
    slabs: list[list[Token]] = []
    bottom_pt = -np.inf
    for token in sorted(tokens, key=lambda each: each.box_pt.y0):
        if token.box_pt.y0 > bottom_pt - MIN_OVERLAP_EM * token.size_pt:
            slabs.append([])
        slabs[-1].append(token)
        bottom_pt = max(bottom_pt, token.box_pt.y1)
    return [sorted(slab, key=lambda each: each.box_pt.x0) for slab in slabs]


def in_reading_order(tokens: Tokens) -> list[Token]:
    if len({token.source for token in tokens}) <= 1:
        return sorted(tokens, key=lambda token: token.start)
    items = _wrapped_choices(tokens)
    later = {token for rest in items.values() for token in rest}
    ordered: list[Token] = []
    for slab in slabs_of([token for token in tokens if token not in later]):
        # A label between the baselines of the text beside it is read before all of that.
        first = next(line for line in text_lines(slab) if slab[0] in line)
        others = [token for token in slab if token not in first]
        if others and first[-1].box_pt.x1 <= others[0].box_pt.x0:
            ordered, slab = [*ordered, *first], others
        ordered += [token for line in text_lines(slab) for token in line]
    return [each for token in ordered for each in (token, *items.get(token, ()))]


def _wrapped_choices(tokens: Tokens) -> dict[Token, list[Token]]:
    """Return the further lines of each choice that wraps, under the last word of its first line."""
    items: dict[Token, list[Token]] = {}
    is_choice, rest = False, None
    in_text_order = sorted(tokens, key=lambda token: (token.source, token.start))
    for last, token in pairwise([*in_text_order[:1], *in_text_order]):
        if token.before is None or "\n" in token.before:
            is_choice, rest = bool(_TICK_BOX.fullmatch(token.text)), None
        elif is_choice and token.is_wrapped and rest is None:
            rest = items[last] = []
        if rest is not None:
            rest.append(token)
    return items


class _Parting(IntEnum):
    """How strongly a gap says that it lies between two columns."""

    NONE = 0
    SPACED = 1
    """It is between single syllables, as in a label that is spaced out."""
    RULE = 2
    WIDE = 3
    CERTAIN = 4


def _parting(left: Token, right: Token, opens_phrase: bool) -> _Parting:
    gap_em = (right.box_pt.x0 - left.box_pt.x1) / max(left.size_pt, right.size_pt)
    follows = right.before in ("", " ") and (left.source == right.source or not right.is_wrapped)
    if gap_em <= 0 or follows or _LEADER.search(left.text) or _LEADER.search(right.text):
        # One space stays one space, however far justification has stretched it.
        return _Parting.NONE
    is_level = len(text_lines([left, right])) == 1
    if is_amount(left.text) and is_amount(right.text) and not is_marker(left.text):
        if left.before is None and right.before is None:
            return _Parting.CERTAIN
        if gap_em >= MIN_GUTTER_EM or not (is_level and is_bracketed(right.text)):
            return _Parting.WIDE
    if gap_em < (MIN_GUTTER_EM if is_level else ALIGNED_EM):
        return _Parting.NONE
    if _is_room_to_write(left.text, right.text):
        return _Parting.NONE
    if left.text.endswith(_JOINS_NEXT) or right.text.startswith(_JOINS_LAST):
        return _Parting.NONE if gap_em < MAX_MARKER_GAP_EM else _Parting.SPACED
    if gap_em < MAX_MARKER_GAP_EM:
        is_value = is_entry(right.text) or wording.is_no_value(right.text)
        if opens_phrase and is_marker(left.text) and not is_value:
            return _Parting.NONE
        if is_amount(left.text) and right.text in UNITS:
            return _Parting.NONE
    if spaced := _SPACED.fullmatch(f"{left.text} {right.text}"):
        known = (wording.is_corner_word, wording.is_column_name, wording.is_field_name)
        is_word = left.source == right.source or any(f(spaced[1] + spaced[2]) for f in known)
        return _Parting.NONE if is_word else _Parting.SPACED
    return _Parting.WIDE


def _is_room_to_write(left: str, right: str) -> bool:
    if _AFTER_BLANK.fullmatch(right) and not (wording.is_no_value(right) and len(right) > 1):
        return not is_amount(right)
    return bool(_BEFORE_BLANK.fullmatch(left)) and not left[0].isdigit() and left != "."


class _Gap(NamedTuple):
    start_pt: float
    end_pt: float
    parting: _Parting
    at: int
    """This is the index in its slab of the token after it."""


def _gaps(slab: Tokens) -> list[_Gap]:
    gaps: list[_Gap] = []
    if all(token.before in ("", " ") and not token.is_wrapped for token in slab[1:]):
        # It is running text, which `_parting` would never part.
        return gaps
    left, left_at = slab[0], 0
    has_entry = any(is_entry(token.text) for token in slab)
    choices = [
        at
        for at, token in enumerate(slab)
        if _CHOICE.fullmatch(token.text)
        or (not has_entry and is_marker(token.text) and not wording.is_no_value(token.text))
    ]
    boxes = [slab[at] for at in choices if _TICK_BOX.fullmatch(slab[at].text)]
    is_list = len(choices) > 1 and (
        len(text_lines(slab)) == 1 or any(a.box_pt.x1 < b.box_pt.x0 for a, b in pairwise(boxes))
    )
    # Choices or items side by side are one list, and a tick box belongs with the words after it.
    for at, right in enumerate(slab[1 : choices[0] + 1 if is_list else None], 1):
        opens_phrase = left_at == (gaps[-1].at if gaps else 0)
        parting = _parting(left, right, opens_phrase)
        if (at == 1 and left in boxes and len(left.text) == 1 and not has_entry) or (
            _is_page_number(slab, at) and not (opens_phrase and is_amount(left.text))
        ):
            parting = _Parting.NONE
        # In a row of contacts, a telephone number follows a name closely.
        if gaps and right.box_pt.x0 > left.box_pt.x1 and wording.is_datum(right.text):
            parting = _Parting.WIDE if left.text.isalpha() else parting
        if parting:
            gaps.append(_Gap(left.box_pt.x1, right.box_pt.x0, parting, at))
        if right.box_pt.x1 > left.box_pt.x1:
            left, left_at = right, at
    return gaps


def _is_page_number(slab: Tokens, at: int) -> bool:
    """In a list of contents, a tab's leader ties each entry to its page. No amount follows it."""
    after = (token.text for token in slab[at + 1 : at + 2])
    return (
        "\t" in (slab[at].before or "")
        and slab[at].text.isdigit()
        and all(is_marker(text) or not is_entry(text) for text in after)
    )


def _parts(slab: Tokens, gaps: Iterable[_Gap]) -> list[list[Token]]:
    return [[*slab[a:b]] for a, b in pairwise([0, *(gap.at for gap in gaps), len(slab)])]


def _split(slab: Tokens, gaps: Iterable[_Gap]) -> list[_Piece]:
    return [*map(_Piece, _parts(slab, gaps))]


def phrases(line: Tokens) -> list[list[Token]]:
    """Return the parts of a line that wide gaps set apart."""
    return _parts(line, (gap for gap in _gaps(line) if gap.parting >= _Parting.WIDE))


# --- Tracks, which are rows or columns


class _Extent(NamedTuple):
    start_pt: float
    end_pt: float
    lanes: Sequence[int]
    """These number the lines or columns that it is in. No two in one lane can share a track."""


def _tracks(extents: Sequence[_Extent]) -> list[tuple[float, float]]:
    """Return where the text of each track lies, leaving out what spans several."""
    by_lane = defaultdict(list)
    for extent in sorted(extents, key=lambda each: each.start_pt):
        for lane in extent.lanes:
            by_lane[lane].append(extent)
    gaps = {(a.end_pt, b.start_pt) for lane in by_lane.values() for a, b in pairwise(lane)}
    starts, ends = np.array([gap for gap in gaps if gap[0] <= gap[1]]).reshape(-1, 2).T
    clumps: list[tuple[float, float, set[int]]] = []
    for start, end, lanes in sorted(extents, key=lambda each: each.start_pt):
        if ((start < starts) & (end > ends)).any():
            continue
        if clumps and start < clumps[-1][1] and clumps[-1][2].isdisjoint(lanes):
            clumps[-1] = (clumps[-1][0], max(end, clumps[-1][1]), clumps[-1][2].union(lanes))
        else:
            clumps.append((start, end, set(lanes)))
    # A centred heading and amounts set right need not overlap. So clumps that share no lane join,
    # into the fewest tracks and then the narrowest.
    best: list[tuple[int, float, list[tuple[float, float]]]] = [(0, 0.0, [])]
    for last, (_, end, _) in enumerate(clumps):
        options, seen = [], set[int]()
        for first in range(last, -1, -1):
            start, _, lanes_here = clumps[first]
            if not seen.isdisjoint(lanes_here):
                break
            seen |= lanes_here
            count, width, tracks = best[first]
            options.append((count + 1, width + end - start, [*tracks, (start, end)]))
        best.append(min(options))
    return best[-1][2]


def _covered(start_pt: float, end_pt: float, tracks: Sequence[tuple[float, float]]) -> range:
    """Return the tracks that an extent reaches into, or else the nearest."""
    for at, (start, end) in enumerate(tracks):
        if start <= start_pt and end_pt <= end:
            return range(at, at + 1)
    distances = [max(start - end_pt, start_pt - end) for start, end in tracks]
    reached = [at for at, distance in enumerate(distances) if distance < 0]
    reached = reached or [distances.index(min(distances))]
    return range(reached[0], reached[-1] + 1)


def _cuts(
    tracks: Sequence[tuple[float, float]], placed: Iterable[tuple[float, float, range]]
) -> list[float]:
    """Return a line between each two tracks, in the middle of the room that text leaves."""
    starts, ends = [start for start, _ in tracks], [end for _, end in tracks]
    for start, end, covered in placed:
        starts[covered[0]] = min(starts[covered[0]], start)
        ends[covered[-1]] = max(ends[covered[-1]], end)
    return [(end + start) / 2 for end, start in zip(ends[:-1], starts[1:], strict=True)]


# --- 1. Columns


class _Line(NamedTuple):
    slab: Tokens
    gaps: list[_Gap]
    panel: _Panel | None
    """A line of the panels above or below a run has none. It is only evidence."""


def _find_columns(run: Sequence[_Panel], panels: Sequence[_Panel]) -> None:
    lines = [_Line(slab, _gaps(slab), panel) for panel in run for slab in panel.slabs]
    if not any(line.gaps for line in lines):
        return
    lines = _with_aligned_gaps([*lines, *_lines_beside(run, panels)])
    if not any(line.gaps for line in lines if line.panel):
        return
    if any(gap.parting == _Parting.SPACED for line in lines for gap in line.gaps):
        lines = _with_spaced_labels_whole(lines)
    pieces = [_split(line.slab, line.gaps) for line in lines]
    tracks = _columns(pieces)
    for row in pieces:
        for piece in row:
            piece.cols = _covered(*piece.box[::2], tracks)
    numeric = {col for row in pieces for piece in row if piece.is_value for col in piece.cols}
    pieces = [_with_tight_pieces_parted(row, tracks, numeric) for row in pieces]
    divided = {line.panel for line, row in zip(lines, pieces, strict=True) if len(row) > 1}
    placed = [(*piece.box[::2], piece.cols) for row in pieces if len(row) > 1 for piece in row]
    cuts = _cuts(tracks, placed)
    is_grid = len(tracks) > 2 or any(piece.is_value for row in pieces for piece in row)
    is_grid &= 2 * len(divided - {None}) >= sum(bool(panel.slabs) for panel in run)
    for panel in run:
        own = [
            p for line, row in zip(lines, pieces, strict=True) if line.panel is panel for p in row
        ]
        if panel in divided or (is_grid and all(_keeps_to_a_column(p, panel) for p in own)):
            panel.xs[1:1] = cuts
            panel.first_numeric = min(numeric, default=None)
            panel.pieces = [_Piece(line, p.cols) for p in own for line in text_lines(p.tokens)]


def _columns(rows: Iterable[Sequence[_Piece]]) -> list[tuple[float, float]]:
    return _tracks([_Extent(*p.box[::2], [lane]) for lane, row in enumerate(rows) for p in row])


def _with_spaced_labels_whole(lines: Sequence[_Line]) -> list[_Line]:
    """Part two syllables only if they stand in two of the columns that the other gaps make."""
    firm = [[gap for gap in line.gaps if gap.parting != _Parting.SPACED] for line in lines]
    tracks = _columns(_split(line.slab, gaps) for line, gaps in zip(lines, firm, strict=True))

    def parts(slab: Tokens, gap: _Gap) -> bool:
        left, right = (_covered(*slab[at].box_pt[::2], tracks) for at in (gap.at - 1, gap.at))
        return gap.parting != _Parting.SPACED or left[-1] < right[0]

    return [line._replace(gaps=[g for g in line.gaps if parts(line.slab, g)]) for line in lines]


def _with_tight_pieces_parted(
    row: Sequence[_Piece], tracks: Sequence[tuple[float, float]], numeric: set[int]
) -> list[_Piece]:
    """Part the words that nearly touch, if each keeps to its own column of amounts."""
    parted = []
    is_rare = 3 * sum(len(piece.cols) > 1 for piece in row) < len(row)
    for piece in row:
        tokens = piece.tokens
        tail: list[_Piece] = []
        may_part = len(row) > 1 or len(tokens) == len(piece.cols) > 2
        for col in reversed(piece.cols[1:] if may_part else ()):
            if len(tokens) < 2 or col not in numeric:
                break
            last = _Piece(tokens[-1:], range(col, col + 1))
            if _covered(*last.box[::2], tracks) != last.cols:
                break
            if tokens[-2].box_pt.x1 >= last.box.x0:
                break
            is_heading = col - 1 in numeric and (is_rare or _is_aligned(last, *tracks[col]))
            if not (is_heading or last.is_value):
                break
            tokens, tail = tokens[:-1], [last, *tail]
        parted += [_Piece(tokens, piece.cols[: len(piece.cols) - len(tail)]), *tail]
    return parted


def _is_aligned(piece: _Piece, start_pt: float, end_pt: float) -> bool:
    left, right = piece.box.x0 - start_pt, piece.box.x1 - end_pt
    return min(abs(left), abs(right), abs(left + right) / 2) <= 2 * ALIGNED_EM * piece.main.size_pt


def _keeps_to_a_column(piece: _Piece, panel: _Panel) -> bool:
    is_centred = abs(piece.box.centre[0] - panel.box.centre[0]) < CENTRED_EM * piece.main.size_pt
    return len(piece.cols) == 1 and (piece.is_value or not is_centred)


def _lines_beside(run: Sequence[_Panel], panels: Sequence[_Panel]) -> Iterator[_Line]:
    """Yield the nearest line above the run and below it, with a gap wherever a rule parts it."""
    left, right = run[0].box[::2]
    above = [each.slabs[-1] for each in panels if each.slabs and each.box.y1 == run[0].box.y0]
    below = [each.slabs[0] for each in panels if each.slabs and each.box.y0 == run[-1].box.y1]
    for slabs in (above, below):
        tokens: list[Token] = []
        gaps: list[_Gap] = []
        for slab in sorted(slabs, key=lambda each: each[0].box_pt.x0):
            inside = [t for t in slab if left <= t.box_pt.x0 and t.box_pt.x1 <= right]
            if not inside:
                continue
            if tokens:
                end_pt = max(token.box_pt.x1 for token in tokens)
                gaps.append(_Gap(end_pt, inside[0].box_pt.x0, _Parting.RULE, len(tokens)))
            gaps += [gap._replace(at=gap.at + len(tokens)) for gap in _gaps(inside)]
            tokens += inside
        if gaps:
            yield _Line(tokens, gaps, None)


def _with_aligned_gaps(lines: Sequence[_Line]) -> list[_Line]:
    """Keep the gaps that lie in a gutter: more lines part there than run across it."""
    pieces = [_split(line.slab, line.gaps) for line in lines]
    gaps = [(at, gap) for at, line in enumerate(lines) for gap in line.gaps]
    edges = np.unique([side for row in pieces for piece in row for side in piece.box[::2]])
    xs = (edges[:-1] + edges[1:]) / 2
    inside = np.array([(gap.start_pt < xs) & (xs < gap.end_pt) for _, gap in gaps])
    crossing = np.zeros(len(xs))
    for line, row in zip(lines, pieces, strict=True):
        for piece in row if line.panel else ():
            weight = 1 if line.gaps else GAPLESS_LINE_WEIGHT
            crossing += weight * ((piece.box.x0 < xs) & (xs < piece.box.x1))
    # Text on two baselines cannot be one line, so such a gap needs no second.
    pairs = [pair for row in pieces for pair in pairwise(row)]
    staggered = np.array(
        [
            bool(lines[at].panel) and _are_staggered(*pair)
            for (at, _), pair in zip(gaps, pairs, strict=True)
        ]
    )
    is_wide = np.array([gap.parting >= _Parting.WIDE for _, gap in gaps])
    support = (1 + staggered) @ inside
    in_gutter = inside & (support >= 2) & (support > crossing) & inside[is_wide].any(axis=0)
    is_own = np.array([bool(lines[at].panel) for at, _ in gaps])
    # One gap in a form's line often falls under a rule by chance.
    is_lone = np.array([len(lines[at].gaps) == 1 for at, _ in gaps])
    is_rule = np.array([gap.parting == _Parting.RULE for _, gap in gaps])
    shares_gutter = in_gutter.astype(np.float32) @ in_gutter.T.astype(np.float32) > 0
    # What follows a gutter is an amount, or lines up with what follows it elsewhere.
    marks = np.array([(p.box.x0, p.box.centre[0], p.box.x1) for _, p in pairs])
    reach = ALIGNED_EM * np.array([piece.main.size_pt for _, piece in pairs])
    aligned = np.zeros_like(shares_gutter)
    for mark in marks.T:
        aligned |= np.abs(mark[:, None] - mark) <= reach
    np.fill_diagonal(aligned, False)
    aligned &= is_own[:, None] & ~(is_lone[:, None] & is_rule)
    has_entry = np.array([is_entry(piece.text) for _, piece in pairs])
    convinces = (aligned & shares_gutter).any(axis=1) | staggered
    convinces |= has_entry & (is_own | ~is_rule)
    is_kept = (shares_gutter & convinces).any(axis=1)
    # Typed spaces line up by chance in addresses and forms. So a gutter that only they make needs
    # amounts after it, or must be broad and run through most lines.
    is_typed = np.array([a.tokens[-1].source == b.tokens[0].source for a, b in pairs])
    is_broad = is_own & np.array(
        [b.box.x0 - a.box.x1 >= MIN_BROAD_GUTTER_EM * b.main.size_pt for a, b in pairs]
    )
    is_contact = [any(wording.is_datum(piece.text) for piece in row[1:]) for row in pieces]
    has_datum = np.array([is_contact[at] for at, _ in gaps]) & ~is_lone
    line_starts = np.unique([at for at, _ in gaps], return_index=True)[1]
    n_entries, n_broad = (
        np.logical_or.reduceat(shares_gutter & found, line_starts, axis=1).sum(axis=1)
        for found in (has_entry | has_datum, is_broad)
    )
    n_own = sum(bool(line.panel) for line in lines)
    is_kept &= (
        (shares_gutter & ~is_typed & ~is_rule).any(axis=1)
        | (n_entries >= 2)
        | (n_broad + n_entries >= max(MIN_TYPED_LINES, MIN_TYPED_SHARE * n_own))
    )
    kept: list[list[_Gap]] = [[] for _ in lines]
    for (at, gap), keeps in zip(gaps, is_kept.tolist(), strict=True):
        is_given = lines[at].panel is None and gap.parting >= _Parting.RULE
        if keeps or is_given or gap.parting == _Parting.CERTAIN:
            kept[at].append(gap)
    return [line._replace(gaps=own) for line, own in zip(lines, kept, strict=True)]


def _are_staggered(left: _Piece, right: _Piece) -> bool:
    return len(text_lines(left.tokens)) > 1 or len(text_lines(right.tokens)) > 1


# --- 2. Rows


class _Strip(NamedTuple):
    """Lines that follow each other down one column of a panel."""

    panel: _Panel
    lines: list[_Piece]

    @property
    def values(self) -> list[_Piece]:
        """These are its values, if it is a column of them."""
        # A line that wraps in the middle of a word is only part of a text.
        parts = {
            line
            for pair in pairwise(self.lines)
            if pair[1].is_wrapped and not pair[1].tokens[0].before
            for line in pair
        }
        values = [line for line in self.lines if line.is_value and line not in parts]
        entries = [line.text for line in values if is_entry(line.text)]
        # A label may have its points in brackets below it.
        if len(values) == 1 < len(self.lines) and all(map(is_bracketed, entries)):
            return []
        return values if entries and 2 * len(values) >= len(self.lines) else []

    @property
    def starts(self) -> list[_Piece]:
        return [line for line in self.lines if not line.is_wrapped]

    @property
    def is_list(self) -> bool:
        """It is a bulleted list in a box of its own."""
        bullets = (wording.has_bullet(line.text) and not line.is_value for line in self.starts)
        return not self.panel.has_columns and all(bullets)


def _strips(panel: _Panel) -> list[_Strip]:
    if not panel.has_columns:
        lines = [_Piece(line) for line in text_lines(panel.region.tokens)]
        return [_Strip(panel, _with_ranges_whole(lines))] if lines else []
    strips: list[_Strip] = []
    latest: dict[int, _Strip] = {}
    for line in sorted(panel.pieces, key=lambda each: each.main.baseline_pt):
        strip = latest.get(line.cols[0])
        goes_on = strip and all(latest.get(col) is strip for col in line.cols)
        if not (strip and goes_on and strip.lines[-1].cols == line.cols):
            strips.append(strip := _Strip(panel, []))
        strip.lines.append(line)
        latest |= dict.fromkeys(line.cols, strip)
    return strips


def _with_ranges_whole(lines: list[_Piece]) -> list[_Piece]:
    """A range that has a box to itself is one text, though it is broken between its two ends."""
    if len(lines) != 2:
        return lines
    upper, lower = lines
    ends = _RANGE.fullmatch(f"{upper.text}\n{lower.text}")
    has_tilde = upper.text.endswith(_TILDES) != lower.text.startswith(_TILDES)
    is_range = (ends and ends[1] != ends[2]) or (has_tilde and not upper.text.startswith(_TILDES))
    return [_Piece([*upper.tokens, *lower.tokens])] if is_range else lines


def _find_rows(band: Sequence[_Panel], panels: Sequence[_Panel]) -> None:
    if all(len(panel.slabs) < 2 and not panel.has_columns for panel in band):
        return
    strips = [strip for panel in band for strip in _strips(panel)]
    beside = _rows_beside(band, panels)
    anchors = _rows_of_amounts(strips) or _rows_of_text(strips)
    if not anchors and (anchors := _rows_from_beside(strips, beside)):
        strips = [s for s in strips if s.panel.has_columns or _follows(s, beside)]
    else:
        beside = []
    if not (anchors or any(panel.has_columns for panel in band)):
        return
    blocks: dict[_Panel, list[_Piece]] = {panel: [] for panel in band}
    for strip in strips:
        blocks[strip.panel] += _blocks(strip, anchors)
    values = [line for strip in strips for line in strip.values]
    divided = [
        p for p in band if p.has_columns or _has_rows(p, blocks[p], anchors, values, p is band[0])
    ]
    if beside and not values and beside[0].box.x0 > band[0].box.x0:
        # Labels get finer towards their ruled rows, so one before a merged cell is merged too.
        merged_pt = max((p.box.x0 for p in band if p.slabs and p not in divided), default=-np.inf)
        divided = [p for p in divided if p.has_columns or p.box.x0 > merged_pt]
    extents = [_Extent(*piece.box[1::2], [-1]) for piece in beside]
    first_lane = 0
    for panel in divided:
        panel.pieces = blocks[panel]
        for block in panel.pieces:
            extents.append(_Extent(*block.box[1::2], [first_lane + col for col in block.cols]))
        first_lane += len(panel.xs)
    if not extents:
        return
    tracks = _tracks(extents)
    pieces = [piece for panel in divided for piece in panel.pieces]
    for piece in pieces:
        piece.rows = _covered(*piece.box[1::2], tracks)
    cuts = _cuts(tracks, ((*piece.box[1::2], piece.rows) for piece in pieces))
    ys = [band[0].box.y0, *cuts, band[0].box.y1]
    inks = [(Box.around(token.ink_pt for token in piece.tokens), piece.rows) for piece in pieces]
    fits = all(ys[rows.start] - 1 <= ink.y0 and ink.y1 <= ys[rows.stop] + 1 for ink, rows in inks)
    for panel in divided:
        if fits:
            panel.ys[1:1] = cuts
        else:
            # Lists that stand side by side out of step form no grid.
            del panel.xs[1:-1]


def _baselines(lines: Iterable[_Piece]) -> list[float]:
    found: list[float] = []
    for line in sorted(lines, key=lambda each: each.main.baseline_pt):
        if not line.is_on(found[-1:], SAME_LINE_EM):
            found.append(line.main.baseline_pt)
    return found


def _rows_of_amounts(strips: Sequence[_Strip]) -> list[float]:
    """Return the baselines of stacked amounts, if lines in another column share two of them."""
    columns = [strip.values for strip in strips]
    values = [line for column in columns for line in column]
    if len(values) < 2:
        return []
    ys = np.array([line.main.baseline_pt for line in values])
    apart_em = np.abs(ys[:, None] - ys) / np.array([line.main.size_pt for line in values])
    level = (apart_em <= ON_BASELINE_EM).sum(axis=1)
    # A stack in one cell straddles the baseline of the rest of its row.
    straddles = ((apart_em < 1) & (level > 2 * level[:, None])).any(axis=1)
    baselines = _baselines(compress(values, ~straddles))
    if len(baselines) < 2:
        return []
    for strip, own in zip(strips, columns, strict=True):
        others = [line for column in columns if column is not own for line in column]
        if strip.is_list or _is_one_label(strip, others):
            continue
        theirs = _baselines(others)
        if sum(line.is_on(theirs) for line in strip.starts) >= 2:
            return baselines
    return baselines if any(len(s.values) > 1 and s.panel.has_columns for s in strips) else []


def _is_one_label(strip: _Strip, values: Sequence[_Piece]) -> bool:
    """Two lines beside an amount and its bracketed share are one label, unless bracketed alike."""
    if len(strip.lines) != 2 or strip.values or is_bracketed(strip.lines[1].text):
        return False
    level = [value for value in values if strip.lines[1].is_on([value.main.baseline_pt])]
    return bool(level) and all(is_bracketed(value.text) for value in level)


def _pitches_em(lines: Sequence[_Piece]) -> list[float]:
    return [
        (b.main.baseline_pt - a.main.baseline_pt) / max(a.main.size_pt, b.main.size_pt)
        for a, b in pairwise(lines)
    ]


def _rows_of_text(strips: Sequence[_Strip]) -> list[float]:
    """Return the baselines of a column of short entries, if the other columns keep step with it."""
    # Lines that wrap show the leading, which some authors set loose.
    leading_em = max(
        (
            pitch_em + EXACTLY_EM
            for strip in strips
            for line, pitch_em in zip(strip.lines[1:], _pitches_em(strip.lines), strict=True)
            if line.is_wrapped
        ),
        default=0,
    )
    for key in strips:
        lines = key.lines
        if len(lines) < 2 or len(key.starts) < len(lines) or key.is_list or _is_upright(lines):
            continue
        baselines = _baselines(lines)
        others = [s for s in strips if s is not key and len(s.lines) > 1 and not s.is_list]
        blocks = [(strip, _blocks(strip, baselines)) for strip in others]
        in_step = [
            strip
            for strip, own in blocks
            if sum(_is_level(block, lines) for block in own) >= max(2, len(lines) - 1)
            and not _is_glossed(strip.lines)
        ]
        if not in_step or _is_glossed(lines):
            continue
        # In a list of contacts, each telephone number has a row.
        if len(in_step) > 1 and all(wording.is_datum(t.text) and len(t.tokens) == 1 for t in lines):
            return baselines
        is_loose = min(_pitches_em(lines)) > max(MAX_LEADING_EM, leading_em)
        own_panel = [strip for strip in strips if strip.panel is key.panel and strip is not key]
        if key.panel.first_numeric is not None and not is_loose:
            # These are headings of several lines, over columns of amounts.
            continue
        if key.panel.has_columns:
            if len(lines) > 2 or is_loose or all(strip in in_step for strip in own_panel):
                return baselines
        elif is_loose and (len(lines) > 2 or len(in_step) == len(strips) - 1 > 1):
            return baselines
    return []


def _is_glossed(lines: Sequence[_Piece]) -> bool:
    """The lines after the first only add to it, in brackets."""
    return not is_bracketed(lines[0].text) and all(is_bracketed(line.text) for line in lines[1:])


def _is_level(block: _Piece, lines: Sequence[_Piece]) -> bool:
    """The block starts on one of the lines, or is centred on one."""
    reach_pt = ON_BASELINE_EM * block.main.size_pt
    return any(
        min(abs(block.box.y0 - line.box.y0), abs(block.box.centre[1] - line.box.centre[1]))
        <= reach_pt
        for line in lines
    )


def _is_upright(lines: Sequence[_Piece]) -> bool:
    """It is a word written downwards, a syllable to a line."""
    return all(len(line.text) == 1 and "가" <= line.text <= "힣" for line in lines)


def _rows_beside(band: Sequence[_Panel], panels: Sequence[_Panel]) -> list[_Piece]:
    """Return a piece for each of the lower panels that stand along one side of the band."""
    top, bottom = band[0].box[1::2]
    level = [each for each in panels if each.slabs and top <= each.box.y0 and each.box.y1 <= bottom]
    sides = (
        [each for each in level if each.box.x0 == band[-1].box.x1],
        [each for each in level if each.box.x1 == band[0].box.x0],
    )
    side = max(sides, key=lambda found: sum(len(each.slabs) for each in found))
    pieces = []
    for panel in side:
        for strip in _strips(panel)[-1:]:
            pieces += strip.values or [_Piece([*panel.region.tokens])]
    return pieces if len(side) > 1 else []


def _rows_from_beside(strips: Sequence[_Strip], beside: Sequence[_Piece]) -> list[float]:
    return _baselines(beside) if any(_follows(strip, beside) for strip in strips) else []


def _follows(strip: _Strip, beside: Sequence[_Piece]) -> bool:
    """Its lines stand in the ruled rows beside it, and they or those rows hold amounts."""
    if len(strip.lines) < 2:
        return False
    if strip.values:
        return len(strip.values) > 1 and all(_is_level(line, beside) for line in strip.values)
    if len(strip.starts) < len(strip.lines) or strip.is_list or _is_upright(strip.lines):
        return False
    has_amounts = any(is_amount(piece.text) for piece in beside)
    rows = _baselines(beside)
    is_table = has_amounts or strip.panel.has_columns or len(strip.lines) > 3
    return is_table and all(line.is_on(rows, EXACTLY_EM) for line in strip.lines)


def _blocks(strip: _Strip, anchors: Sequence[float]) -> list[_Piece]:
    """Return the strip's lines, joined into the texts of cells. `anchors` are rows' baselines."""
    lines = strip.lines
    groups = [[*lines[0].tokens]]
    row_pitch_pt = min((b - a for a, b in pairwise(anchors)), default=np.inf)
    pitches_em = _pitches_em(lines)
    is_in_step = len(lines) == len(anchors) and all(line.is_on(anchors) for line in lines)
    is_whole = not anchors or (_is_upright(lines) and not (strip.panel.has_columns or is_in_step))
    is_numbered = 2 * sum(bool(_MARKER.match(line.text)) for line in lines) > len(lines)
    is_sparse = 2 * len(lines) <= len(anchors)
    for (upper, lower), pitch_em in zip(pairwise(lines), pitches_em, strict=True):
        row_pitch_em = row_pitch_pt / max(upper.main.size_pt, lower.main.size_pt)
        if is_whole or lower.is_wrapped:
            joins = True
        elif upper.is_value or lower.is_value:
            middle_pt = (upper.main.baseline_pt + lower.main.baseline_pt) / 2
            joins = not (upper.is_on(anchors) or lower.is_on(anchors))
            joins &= any(abs(y - middle_pt) < SAME_LINE_EM * lower.main.size_pt for y in anchors)
        elif (
            pitch_em <= MAX_LEADING_EM
            and (is_sparse or not lower.is_on(anchors))
            and not _MARKER.match(lower.text)
            and (is_bracketed(lower.text) or (is_numbered and _MARKER.match(groups[-1][0].text)))
        ):
            # The author broke an item by hand.
            joins = True
        elif upper.is_on(anchors) and lower.is_on(anchors):
            joins = False
        else:
            among_rows = all(
                not line.is_on(anchors) and line.is_on(anchors, 0.75 * row_pitch_em)
                for line in (upper, lower)
            )
            is_tightest = pitch_em <= min(min(pitches_em) + EXACTLY_EM, MAX_LEADING_EM)
            joins = is_tightest and (among_rows or pitch_em < 0.9 * row_pitch_em)
        if not joins:
            groups.append([])
        groups[-1] += lower.tokens
    return [_Piece(group, lines[0].cols) for group in groups]


def _has_rows(
    panel: _Panel,
    blocks: Sequence[_Piece],
    anchors: Sequence[float],
    values: Sequence[_Piece],
    is_first: bool,
) -> bool:
    """Return whether a panel with one column is divided along its band's rows."""
    if not (anchors and blocks):
        return False
    if len(blocks) == 1:
        # An amount stays in its row, unless it is set in the middle of them all.
        off_centre_pt = abs(blocks[0].box.centre[1] - panel.box.centre[1])
        is_centred = off_centre_pt < SAME_LINE_EM * blocks[0].main.size_pt
        is_span = is_centred and blocks[0].text not in _TICKS
        return blocks[0].is_value and blocks[0].is_on(anchors) and not is_span
    strip = _strips(panel)[0]
    if _is_one_label(strip, values):
        return False
    # One text in the middle of the box, or a label for many rows, may fall on baselines by chance.
    whole = _Piece([*panel.region.tokens])
    is_compact = max(_pitches_em(strip.lines)) <= MAX_LEADING_EM
    is_centred = abs(whole.box.centre[1] - panel.box.centre[1]) < whole.main.size_pt
    is_label = is_centred or (is_first and 2 * len(strip.lines) < len(anchors))
    if is_compact and is_label and not strip.values and len(strip.lines) + 1 < len(anchors):
        return False
    is_prose = strip.is_list or 2 * len(strip.starts) <= len(strip.lines)
    return not is_prose or len(blocks) == len(anchors)


# --- 3. Cells


def _cells(panel: _Panel, regions: Sequence[Region]) -> list[Region]:
    xs, ys = panel.xs, panel.ys
    if len(xs) == len(ys) == 2:
        return _headings(panel, regions) or [panel.region]
    pieces = _without_collisions(panel.pieces)
    taken = np.zeros((len(ys) - 1, len(xs) - 1), np.bool_)
    for piece in pieces:
        taken[piece.rows.start : piece.rows.stop, piece.cols.start : piece.cols.stop] = True
    for piece, rows, cols in _wishes(pieces, panel):
        rows, cols = _hull(rows, piece.rows), _hull(cols, piece.cols)
        place = taken[rows.start : rows.stop, cols.start : cols.stop]
        if place.sum() == len(piece.rows) * len(piece.cols):
            place[:] = True
            piece.rows, piece.cols = rows, cols

    def box(rows: range, cols: range) -> Box:
        return Box(xs[cols.start], ys[rows.start], xs[cols.stop], ys[rows.stop])

    # The blank corner over the labels is one cell.
    corner = range(panel.first_numeric or 0)
    blanks = []
    if corner and not taken[0, corner].any():
        taken[0, corner] = True
        blanks.append(box(range(1), corner))
    blanks += [box(range(r, r + 1), range(c, c + 1)) for r, c in np.argwhere(~taken).tolist()]
    return [*(Region(box(p.rows, p.cols), p.tokens) for p in pieces), *map(Region, blanks)]


def _headings(panel: _Panel, regions: Sequence[Region]) -> list[Region]:
    """Return the panel parted as the ruled columns below it are, if it has a heading for each."""
    x0, _, x1, y1 = box = panel.box
    if not 0 < len(panel.slabs) <= MAX_HEADING_ROWS or len(phrases(panel.slabs[0])) < 2:
        return []
    # A field of a form has its like above it, and its gaps fall over rules by chance.
    if any(
        each.box_pt[::2] == (x0, x1) and each.box_pt.y1 == box.y0 and len(phrases(line)) > 1
        for each in regions
        for line in text_lines(each.tokens)[-1:]
    ):
        return []
    below = (each.box_pt for each in regions if 0 <= each.box_pt.y0 - y1 < MIN_BLANK_BAND_PT)
    walls = sorted({x0, x1, *(each.x0 for each in below if x0 < each.x0 < x1)})
    headings = headings_between(panel.slabs, walls)
    return [
        Region(box._replace(x0=left, x1=right), heading)
        for (left, right), heading in zip(pairwise(walls), headings, strict=False)
    ]


def _with_corner_apart(cell: Region, cells: Sequence[Region]) -> list[Region]:
    """Part the first heading over amounts from the blank corner over their labels."""
    box = cell.box_pt
    is_set_right = min((token.box_pt.x0 for token in cell.tokens), default=0) > box.centre[0]
    if not is_set_right or box.x0 > min(each.box_pt.x0 for each in cells):
        return [cell]
    below = [
        each for each in cells if each.box_pt.y0 == box.y1 and box.x0 <= each.box_pt.x0 < box.x1
    ]
    amounts = [each.box_pt for each in below if each.tokens and _Piece([*each.tokens]).is_value]
    has_neighbour = any(each.box_pt[:2] == (box.x1, box.y0) and each.tokens for each in cells)
    if len(below) < 2 or len(amounts) != 1 or amounts[0].x1 != box.x1 or not has_neighbour:
        return [cell]
    x0 = amounts[0].x0
    if any(token.ink_pt.x0 < x0 for token in cell.tokens):
        return [cell]
    return [Region(box._replace(x1=x0)), cell._replace(box_pt=box._replace(x0=x0))]


def headings_between(lines: Sequence[Tokens], walls_pt: Sequence[float]) -> list[list[Token]]:
    """Return the text between each two walls, if it is all set there. The first may have none."""

    def is_set_in(part: _Piece, left_pt: float, right_pt: float) -> bool:
        before_pt, after_pt = part.box.x0 - left_pt, right_pt - part.box.x1
        is_centred = abs(before_pt - after_pt) / 2 < MAX_OFF_CENTRE_SHARE * (right_pt - left_pt)
        is_set_left = before_pt < MAX_PADDING_EM * part.main.size_pt
        return min(before_pt, after_pt) >= 0 and (is_centred or is_set_left)

    parts = [_Piece(part) for line in lines for part in phrases(line)]
    headings = [
        [token for part in parts if is_set_in(part, *sides) for token in part.tokens]
        for sides in pairwise(walls_pt)
    ]
    is_whole = sum(map(len, headings)) == sum(map(len, lines))
    return headings if is_whole and all(headings[1:]) and sum(map(bool, headings)) > 1 else []


def _wishes(pieces: Sequence[_Piece], panel: _Panel) -> Iterator[tuple[_Piece, range, range]]:
    """Yield in turn the rows and columns over which a label should grow, if they are blank."""
    xs, ys = panel.xs, panel.ys
    n_rows, n_cols = len(ys) - 1, len(xs) - 1
    values = {piece for piece in pieces if piece.is_value and not wording.is_period(piece.text)}
    first_row = min((piece.rows.start for piece in values), default=n_rows)
    first_col = min((piece.cols.start for piece in values), default=n_cols)
    if values and panel.first_numeric is not None:
        first_col = min(first_col, panel.first_numeric)
    labels = sorted((piece for piece in pieces if piece not in values), key=_by_column)
    for piece in labels:
        stop = n_cols if piece.rows.stop <= first_row else first_col
        yield from ((piece, piece.rows, cols) for cols in _centred_ranges(piece, xs[: stop + 1]))
    for cols, same in groupby(labels, lambda piece: piece.cols):
        column = list(same)
        if cols.stop <= first_col:
            for piece, rows in zip(column, _label_rows(column, ys), strict=False):
                yield piece, rows, cols
        for piece in column:
            if piece.rows.stop <= first_row and (values or n_rows <= MAX_HEADING_ROWS):
                yield piece, range(piece.rows.start, first_row), cols
                yield piece, range(piece.rows.stop), cols
    for piece in labels if values else ():
        if piece.cols.stop < first_col:
            yield piece, piece.rows, range(piece.cols.start, first_col)


def _by_column(piece: _Piece) -> tuple[int, int, int]:
    return piece.cols.start, piece.cols.stop, piece.rows.start


def _without_collisions(pieces: Sequence[_Piece]) -> list[_Piece]:
    """Join the pieces that claim one place."""
    owners: dict[tuple[int, int], _Piece] = {}
    for piece in pieces:
        while True:
            slots = [(row, col) for row in piece.rows for col in piece.cols]
            other = next((owners[slot] for slot in slots if slot in owners), None)
            if other is None:
                break
            owners = {slot: owner for slot, owner in owners.items() if owner is not other}
            cols, rows = _hull(piece.cols, other.cols), _hull(piece.rows, other.rows)
            piece = _Piece([*other.tokens, *piece.tokens], cols, rows)
        owners |= dict.fromkeys(slots, piece)
    return list(dict.fromkeys(owners.values()))


def _hull(one: range, other: range) -> range:
    return range(min(one.start, other.start), max(one.stop, other.stop))


def _centred_ranges(piece: _Piece, xs: Sequence[float]) -> list[range]:
    """Return the runs of columns over which a heading is centred, the widest first."""
    found = []
    for start in range(piece.cols.start + 1):
        for stop in range(piece.cols.stop, len(xs)):
            # The lines are only guessed from gaps, so the slack grows with the columns.
            reach_pt = (xs[stop] - xs[start]) / (stop - start) / 4
            if abs((xs[start] + xs[stop]) / 2 - piece.box.centre[0]) <= reach_pt:
                found.append(range(start, stop))
    return sorted(found, key=len, reverse=True)


def _label_rows(labels: Sequence[_Piece], ys: Sequence[float]) -> list[range]:
    """Return the rows of each label in a column, if each is centred beside its own group."""
    n_rows = len(ys) - 1
    if len(labels) == 1:
        return [range(n_rows)]
    groups: list[range] = []
    limits = [*(label.rows.start for label in labels[1:]), n_rows]
    for label, limit in zip(labels, limits, strict=True):
        start = groups[-1].stop if groups else 0
        misses = {
            stop: abs((ys[start] + ys[stop]) / 2 - label.box.centre[1])
            for stop in range(label.rows.stop, limit + 1)
        }
        stop = min(misses, key=misses.__getitem__, default=None)
        if stop is None or misses[stop] > SAME_LINE_EM * label.main.size_pt:
            return []
        groups.append(range(start, stop))
    # Labels at the top of equal groups would pass for centred ones of growing size.
    on_top = len(groups[0]) == 1 and len(groups) == 2 and len(groups[1]) % 2
    return groups if groups[-1].stop == n_rows and not on_top else []
