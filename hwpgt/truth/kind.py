"""What sort of table a grid is: its `kind`, its `ruling` and how its cells look.

The rules that tell diagrams and layout from tables are in `figures`.
`native_kind` gives the kind of a table that is on no page, going by its stored sizes and colours.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Literal, NamedTuple

from hwpgt.hwp.document import NativeCell, NativeTable
from hwpgt.hwp.grid import column_edges_pt, solve_edges
from hwpgt.hwp.text import cell_text, printed_runs
from hwpgt.korean import wording
from hwpgt.pdf.colors import PAPER, Rgb, look_alike
from hwpgt.table import Box, Cell, Table
from hwpgt.truth.figures import (
    Figure,
    has_columns_of_prose,
    is_diagram,
    is_layout,
    is_single_file,
    merely_frames,
)
from hwpgt.truth.grid import ShownCell, VisibleGrid, visible_grid
from hwpgt.truth.letters import cell_letters, fill_rgb, is_hidden, shown_text

MIN_NUMBER_SHARE_OF_DATA = 0.3
MIN_BLANK_SHARE_OF_FORM = 0.5
MIN_FIELD_NAMES_OF_FORM = 2
MIN_RULED_SHARE = 0.9

# Tables on no page:
# A track that no cell gives a size to must still keep its two edges in order.
MIN_STEP_PT = 0.02


Kind = Literal["data", "form", "layout", "diagram"]
Ruling = Literal["ruled", "partial", "unruled"]


class Look(NamedTuple):
    """What sets a cell apart, beside its text. The extraction rules go by it."""

    fill: Rgb = PAPER
    bold: bool = False
    is_field: bool = False
    """The author named the cell, so that a program can fill it in."""
    size_pt: float = 10.0
    """This is the size of most of its letters."""


def cell_look(cell: NativeCell, fill: Rgb) -> Look:
    sizes: dict[float, int] = {}
    boldness = 0
    for run in printed_runs(cell.paragraphs):
        letters = len(run.text.strip())
        sizes[run.style.size_pt] = sizes.get(run.style.size_pt, 0) + letters
        boldness += letters if run.style.bold else -letters
    size_pt = max(sizes, key=sizes.__getitem__) if any(sizes.values()) else Look().size_pt
    return Look(fill, boldness > 0, bool(cell.field_name), size_pt)


def cell_looks(cells: Sequence[NativeCell], background: Rgb) -> list[Look]:
    return [cell_look(cell, fill_rgb(cell.border_fill.fill, background)) for cell in cells]


def grid_kind(
    label: Table, looks: Sequence[Look], visible: VisibleGrid, visible_looks: Sequence[Look]
) -> Kind:
    """Return the kind of a table whose rules are known. Each cell of both grids has a look.

    `label` is the canonical grid. It has lost the gaps between boxes, which `visible` still has.
    """
    fills, sizes_pt = zip(*((look.fill, look.size_pt) for look in visible_looks), strict=True)
    figure = Figure(visible, fills, sizes_pt)
    if is_diagram(figure):
        return "diagram"
    if is_layout(figure) or _is_one_text(label):
        return "layout"
    if is_single_file(figure):
        # The page may show rows and columns inside what the author made as one cell.
        is_table = has_columns_of_prose(figure) or _is_mostly_in_rows(label)
    else:
        # A table whose rows no rule parts may have become a single row, but is still a table.
        has_columns = visible.ruled_down[1:-1].any() or figure.forms_a_grid(figure.filled)
        is_table = _is_grid(label) or bool(has_columns)
    return _scored_kind(label, [look.fill for look in looks]) if is_table else "layout"


def table_kind(table: Table) -> Kind:
    """Return the kind of a table of which only the cells are known, such as an imported one."""
    if not _is_grid(table) or merely_frames(table):
        return "layout"
    return _scored_kind(table, [PAPER] * len(table.cells))


def _is_grid(table: Table) -> bool:
    return min(table.n_rows, table.n_cols) >= 2


def _is_one_text(table: Table) -> bool:
    """Return whether the page shows one text, with at most a bar or a blank beside it."""
    return len(table.cells) <= 2 and sum(bool(c.text or c.flags) for c in table.cells) == 1


def _is_mostly_in_rows(table: Table) -> bool:
    """Return whether its divided rows outnumber the others, and have more of its text."""
    rows = [[cell.text for cell in row if cell.text] for row in table.cells_by_row()]
    divided = ["".join(row) for row in rows if len(row) > 1]
    others = [row[0] for row in rows if len(row) == 1 and not wording.is_note(row[0])]
    has_more_text = sum(map(len, divided)) > sum(map(len, others))
    return len(divided) > max(1, len(others)) and has_more_text


def _scored_kind(table: Table, fills: Sequence[Rgb]) -> Kind:
    return "form" if _is_form(table, fills) else "data"


def _is_form(table: Table, fills: Sequence[Rgb]) -> bool:
    """Its labels stand beside their fields, or its fields wait to be filled in."""
    texts = ["".join(cell.text.split()) for cell in table.cells]
    written = [text for text in texts if text]
    if sum(map(wording.looks_like_number, written)) > MIN_NUMBER_SHARE_OF_DATA * len(written):
        return False
    # The first row that is divided: above it are titles.
    head_row = next((cell.row for cell in table.cells if cell.col > 0), 0)
    head = [i for i, cell in enumerate(table.cells) if cell.row == head_row and texts[i]]
    body = [i for i, cell in enumerate(table.cells) if cell.row > head_row]
    field_names = sum(wording.is_form_label(texts[i]) for i in body)
    choices = any(wording.has_choices(cell.text) for cell in table.cells)
    blanks = sum(not (texts[i] or table.cells[i].flags) for i in body)
    # Under a shaded label in the corner come more labels; beside it, an unshaded value.
    labels_at_left = (
        len(head) > 1
        and bool(body)
        and look_alike(fills[head[0]], fills[body[0]])
        and min(fills[head[0]]) < min(fills[head[1]])
    )
    return (
        labels_at_left
        or choices
        or field_names >= MIN_FIELD_NAMES_OF_FORM
        or blanks >= MIN_BLANK_SHARE_OF_FORM * len(body) > 0
    )


def table_ruling(grid: VisibleGrid) -> Ruling:
    """Return `ruled` if rules part nearly all its cells, both ways. The outline may be open."""
    if not (grid.ruled_across.any() or grid.ruled_down.any()):
        return "unruled"
    owner = grid.table.owners()
    inner = [
        ruled[1:-1][slots[:-1] != slots[1:]]
        for ruled, slots in ((grid.ruled_across, owner), (grid.ruled_down, owner.T))
    ]
    if len(grid.table.cells) == 1:
        inner = [grid.ruled_across, grid.ruled_down]
    return "ruled" if all(e.sum() >= MIN_RULED_SHARE * e.size for e in inner) else "partial"


# --- Tables on no page


def native_kind(table: NativeTable) -> Kind:
    grid = stored_grid(table)
    shown = [table.cells[index] for index in grid.sources]
    looks = cell_looks(shown, fill_rgb(table.border_fill.fill))
    return grid_kind(grid.table, looks, grid, looks)


def stored_grid(table: NativeTable) -> VisibleGrid:
    """Return the visible grid that the table would have at its stored sizes."""
    background = fill_rgb(table.border_fill.fill)
    gap = table.cell_spacing_pt
    xs = _apart(column_edges_pt(table))
    ys = _apart(
        solve_edges(table.n_rows, ((c.row, c.row_span, _height_pt(c) + gap) for c in table.cells))
    )
    shown = []
    for cell in table.cells:
        whole = cell_text(cell)
        letters = cell_letters(cell, whole.text)
        behind = fill_rgb(cell.border_fill.fill, background)
        offsets = {letter.offset for letter in letters if not is_hidden(letter.style, behind)}
        text = shown_text(whole, letters, offsets)
        box = Box(
            xs[cell.col], ys[cell.row], xs[cell.col + cell.col_span], ys[cell.row + cell.row_span]
        )
        content = Cell(0, 0, 1, 1, text.text, text.superscripts, cell.header, text.flags)
        shown.append(ShownCell(content, box, cell.border_fill))
    return visible_grid(shown, background)


def _height_pt(cell: NativeCell) -> float:
    """The stored height is a minimum. Content sets the real one, even an empty paragraph."""
    lines = cell.paragraphs[-1].lines if cell.paragraphs else ()
    if lines:
        content_pt = lines[-1].top_pt + lines[-1].height_pt
    else:
        content_pt = sum(paragraph.end_style.size_pt for paragraph in cell.paragraphs)
    return max(cell.height_pt, content_pt + cell.margins.top + cell.margins.bottom)


def _apart(edges_pt: list[float]) -> list[float]:
    return list(accumulate(edges_pt, lambda last, edge: max(edge, last + MIN_STEP_PT)))
