import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwpgt.hwp.styles import Border, BorderFill
from hwpgt.pdf.colors import PAPER
from hwpgt.synth.build import RULED, THIN, UNRULED, cell, table
from hwpgt.table import Box, Cell
from hwpgt.truth.claims import VerificationError
from hwpgt.truth.grid import ShownCell, visible_grid
from hwpgt.truth.kind import table_ruling
from tests.truth.pages import claim_of, texts

LEVEL = BorderFill(top=THIN, bottom=THIN)
WHITE_RULES = BorderFill(*[Border(color="#ffffff")] * 4)


def grid_of(rows, words_pt=None, **options):
    """`words_pt` has the start and end of some texts. Any other fills its cell."""
    cells = []
    for placed in claim_of(table(rows, **options), 0, 0).cells:
        text, box = "".join(run.text for run in placed.cell.paragraphs[0].items), placed.box_pt
        x0, x1 = (words_pt or {}).get(text, box[::2])
        words = box._replace(x0=x0, x1=x1)
        cells.append(ShownCell(Cell(0, 0, text=text), box, placed.cell.border_fill, words))
    return visible_grid(cells, PAPER)


@pytest.mark.parametrize(
    ("width_pt", "row"), [(0, ["a", "b"]), (2.9, ["a", "b"]), (3, ["a", "", "b"])]
)
def test_edges_under_three_points_apart_are_one(width_pt, row):
    grid = grid_of([["a", "", "b"]], widths_pt=[50, width_pt, 50])
    assert texts(grid.table) == [row]
    assert grid.box_pt == (0, 0, 100 + width_pt, 20)


def test_a_jog_in_a_column_edge_makes_no_merged_cells():
    rows = [[cell("a", col_span=2), "b"], ["c", cell("d", col_span=2)]]
    grid = grid_of(rows, widths_pt=[50, 1, 50])
    assert [(c.row, c.col, c.col_span) for c in grid.table.cells] == [
        (0, 0, 1), (0, 1, 1), (1, 0, 1), (1, 1, 1),
    ]  # fmt: skip
    assert grid.table.cells[0].box == (0, 0, 50.5, 20)


@pytest.mark.parametrize(
    ("title_pt", "unit_pt", "borders", "edges_pt"),
    [
        pytest.param((5, 30), (120, 145), UNRULED, [0, 50, 150], id="room on both sides"),
        pytest.param((5, 60), (120, 145), UNRULED, [0, 50, 70, 150], id="the title is in the way"),
        pytest.param((5, 30), (120, 145), RULED, [0, 50, 70, 150], id="it is drawn"),
    ],
)
def test_an_undrawn_edge_makes_no_column_of_its_own(title_pt, unit_pt, borders, edges_pt):
    rows = [
        [cell("title", col_span=2, borders=borders), cell("unit", borders=borders)],
        ["a", cell("b", col_span=2)],
    ]
    grid = grid_of(rows, {"title": title_pt, "unit": unit_pt}, widths_pt=[50, 20, 80])
    assert sorted({edge for c in grid.table.cells for edge in c.box[::2]}) == edges_pt
    assert grid.ruled_down.shape == (len(edges_pt), 2)
    assert grid.ruled_down[1].tolist() == [False, True]


def test_two_undrawn_edges_meet_in_the_gap_that_they_share():
    rows = [[cell("a", col_span=2), "b"], ["c", cell("d", col_span=2)]]
    words_pt = {"a": (0, 56), "b": (80, 90), "c": (0, 10), "d": (60, 90)}
    grid = grid_of(rows, words_pt, widths_pt=[50, 20, 80], borders=LEVEL)
    assert texts(grid.table) == [["a", "b"], ["c", "d"]]
    assert grid.table.cells[0].box.x1 == 58


def test_a_spacer_goes_though_an_undrawn_edge_ran_through_it():
    title, unit, spacer = (cell(text, col_span=2) for text in ("title", "unit", ""))
    words_pt = {"title": (5, 30), "unit": (120, 145)}
    rows = [[title, unit], ["a", spacer, "b"]]
    grid = grid_of(rows, words_pt, widths_pt=[50, 10, 20, 70], borders=LEVEL)
    assert texts(grid.table) == [["title", "unit"], ["a", "b"]]
    assert grid.ruled_across.tolist() == [[True, True]] * 3


def test_the_edges_of_a_vanished_row_vanish_with_it():
    gap = [cell(borders=UNRULED), cell(col_span=2, borders=UNRULED)]
    assert texts(grid_of([[cell("a", col_span=2), "b"], gap]).table) == [["a", "b"]]


def test_an_undrawn_edge_makes_no_row_of_its_own():
    upper, lower = cell(row_span=2, borders=UNRULED), cell(borders=UNRULED)
    second, fourth = cell("b", row_span=2), cell("d", row_span=2)
    grid = grid_of([["a", upper, "c"], [second, fourth], [lower]])
    assert texts(grid.table) == [["a", "", "c"], ["b", "", "d"]]


def test_a_thin_column_with_text_stays():
    assert texts(grid_of([["a", "|", "b"]], widths_pt=[50, 2, 50]).table) == [["a", "|", "b"]]


def test_a_grid_line_that_no_cell_uses_vanishes():
    grid = grid_of([[cell("a", col_span=2), "b"], [cell("c", col_span=2), "d"]])
    assert texts(grid.table) == [["a", "b"], ["c", "d"]]


@pytest.mark.parametrize(
    ("spacer", "borders", "stays"),
    [
        pytest.param(cell(), RULED, True, id="ruled"),
        pytest.param(cell(), LEVEL, True, id="ruled above and below"),
        pytest.param(cell(fill="#dddddd"), UNRULED, True, id="shaded"),
        pytest.param(cell(), UNRULED, False, id="unruled"),
        pytest.param(cell(), WHITE_RULES, False, id="ruled in white"),
        pytest.param(cell(fill="#ffffff"), UNRULED, False, id="filled with white"),
        pytest.param(cell(borders=BorderFill(top=THIN)), UNRULED, False, id="padding under a rule"),
        pytest.param(cell(), BorderFill(left=THIN, right=THIN), False, id="only rules through it"),
    ],
)
def test_a_blank_row_stays_only_if_it_is_marked_off(spacer, borders, stays):
    grid = grid_of([["a", "b"], [spacer, spacer], ["c", "d"]], borders=borders)
    assert texts(grid.table) == [["a", "b"], *[["", ""]] * stays, ["c", "d"]]


def test_an_edge_stays_on_its_rule_when_padding_goes():
    padding = cell(borders=BorderFill(top=THIN))
    grid = grid_of([["a"], [padding], ["b"]], borders=UNRULED)
    assert [c.box for c in grid.table.cells] == [(0, 0, 80, 20), (0, 20, 80, 60)]


def test_two_blank_rows_between_rules_are_one():
    upper, lower = cell(borders=BorderFill(top=THIN)), cell(borders=BorderFill(bottom=THIN))
    grid = grid_of([["a"], [upper], [lower], ["b"]], borders=UNRULED)
    assert texts(grid.table) == [["a"], [""], ["b"]]


def test_a_blank_column_under_a_merged_heading_vanishes():
    grid = grid_of([[cell("h", col_span=3)], ["a", "", "b"]], borders=LEVEL)
    assert texts(grid.table) == [["h", "h"], ["a", "b"]]


def test_an_unseen_rim_is_not_part_of_the_outline():
    blank = cell(borders=UNRULED)
    grid = grid_of([[blank] * 3, [blank, "a", blank], [blank] * 3])
    assert (texts(grid.table), grid.box_pt) == ([["a"]], (80, 20, 160, 40))


@pytest.mark.parametrize("borders", [UNRULED, RULED])
def test_the_outline_does_not_close_in_over_a_heading(borders):
    blank, heading = cell(borders=UNRULED), cell("h", col_span=3, borders=UNRULED)
    grid = grid_of([[heading], [blank, "a", blank]], borders=borders)
    assert (texts(grid.table), grid.box_pt) == ([["h"], ["a"]], (0, 0, 240, 40))


def test_a_blank_column_at_an_open_side_stays_if_rules_run_on_through_it():
    open_side = cell(borders=LEVEL)
    assert texts(grid_of([["a", open_side], ["b", open_side]]).table) == [["a", ""], ["b", ""]]


def test_a_table_that_is_only_a_coloured_line_has_one_row():
    grid = grid_of([[cell(fill="#ff0000"), cell(fill="#0000ff")]], heights_pt=1)
    assert (grid.table.n_rows, grid.table.n_cols, grid.shows_anything) == (1, 2, True)


def test_boxes_that_leave_a_hole_are_refused():
    boxes = [Box(0, 0, 50, 20), Box(50, 0, 100, 20), Box(0, 20, 50, 40)]
    with pytest.raises(VerificationError, match="not_a_grid"):
        visible_grid([ShownCell(Cell(0, 0, text="a"), box, RULED) for box in boxes], PAPER)


@pytest.mark.parametrize(
    ("borders", "ruling"),
    [(RULED, "ruled"), (LEVEL, "partial"), (UNRULED, "unruled"), (WHITE_RULES, "unruled")],
)
def test_ruling(borders, ruling):
    assert table_ruling(grid_of([["a", "b"], ["c", "d"]], borders=borders)) == ruling


@given(st.data())
def test_any_grid_keeps_its_texts_in_order_and_its_cells_edge_to_edge(data):
    sizes = st.lists(st.sampled_from([0.5, 2, 2.9, 3, 20]), min_size=1, max_size=5)
    widths, heights = data.draw(sizes), data.draw(sizes)
    looks = st.tuples(st.booleans(), st.sampled_from([RULED, LEVEL, UNRULED, UNRULED]))
    rows, written = [], []
    for row in range(len(heights)):
        rows.append([])
        for col in range(len(widths)):
            has_text, borders = data.draw(looks)
            rows[-1].append(cell(f"{row},{col}" * has_text, borders=borders))
            written += [f"{row},{col}"] * has_text

    grid = grid_of(rows, widths_pt=widths, heights_pt=heights)

    assert [c.text for c in grid.table.cells if c.text] == written
    assert sum(c.box.area for c in grid.table.cells) == pytest.approx(grid.box_pt.area)


def test_a_spacer_stays_if_words_of_other_rows_reach_into_it_from_both_sides():
    rows = [["1", cell("label", col_span=2)], ["2", "", "x"], [cell("long", col_span=2), "y"]]
    words_pt = {"label": (22, 90), "long": (2, 48)}
    grid = grid_of(rows, words_pt, widths_pt=[20, 30, 60], borders=LEVEL)
    for shown in grid.table.cells:
        start_pt, end_pt = words_pt.get(shown.text, shown.box[::2])
        assert shown.box.x0 <= start_pt < end_pt <= shown.box.x1
