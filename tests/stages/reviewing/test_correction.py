"""After a correction, every column of the row says what the new grid says."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwpgt.dataset.reviews.correction import corrected_columns
from hwpgt.dataset.reviews.subjects import without_unused_lines
from hwpgt.formats.html import to_html
from hwpgt.table import Box, Cell, Table


def bare(table):
    cells = (
        Cell(c.row, c.col, c.row_span, c.col_span, c.text, c.superscripts) for c in table.cells
    )
    return replace(table, cells=tuple(cells))


def merged(table, rows, cols):
    inside = [cell for cell in table.cells if cell.row in rows and cell.col in cols]
    text = " ".join(cell.text for cell in inside)
    cells = [cell for cell in table.cells if cell not in inside]
    return replace(table, cells=(*cells, Cell(rows[0], cols[0], len(rows), len(cols), text)))


def rows_joined(table):
    for col in range(3):
        table = merged(table, range(2, 4), range(col, col + 1))
    return without_unused_lines(table)


def last_row_lost(table):
    return Table(4, 3, tuple(cell for cell in table.cells if cell.row < 4))


def retyped(table, **texts):
    cells = (
        replace(cell, text=texts.get(f"c{index}", cell.text))
        for index, cell in enumerate(table.cells)
    )
    return replace(table, cells=tuple(cells))


def check_consistent(row):
    table = Table.from_dict(row)
    assert row["html"] == to_html(table)
    assert row["native_cells"] is None
    for index, cell in enumerate(table.cells if row["words"] else ()):
        assert [w["text"] for w in row["words"] if w["cell"] == index] == cell.text.split()
    for entity in row["entities"] or ():
        [index] = {row["words"][word]["cell"] for word in entity["words"]}
        assert entity["text"] == table.cells[index].text
    assert len(row["entities"] or ()) == sum(bool(c.text and row["words"]) for c in table.cells)


@pytest.mark.parametrize("variant", ["original", "scan"])
@pytest.mark.parametrize(
    "spoil",
    [
        rows_joined,
        last_row_lost,
        lambda table: merged(table, range(3, 4), range(3)),
        lambda table: retyped(table, c5="1,700", c7="운영경비", c8=""),
    ],
)
def test_mending_a_spoilt_label_gives_back_the_true_boxes_roles_and_links(
    first_desk, spoil, variant
):
    true = first_desk.row(variant=variant)
    grid = bare(Table.from_dict(true))
    spoilt = true | corrected_columns(true, spoil(grid))
    check_consistent(spoilt)
    assert bare(Table.from_dict(spoilt)) == spoil(grid)
    mended = spoilt | corrected_columns(spoilt, grid)
    check_consistent(mended)
    for name, most_px in (("cells", 2), ("words", 5)):
        for one, other in zip(mended[name], true[name], strict=True):
            assert one["box"] == pytest.approx(other["box"], abs=most_px), one["text"]
    assert [cell["role"] for cell in mended["cells"]] == [cell["role"] for cell in true["cells"]]
    assert sorted(map(repr, mended["links"])) == sorted(map(repr, true["links"]))


def test_a_new_amount_changes_only_what_says_the_amount(first_desk):
    true = first_desk.row()
    row = true | corrected_columns(true, retyped(bare(Table.from_dict(true)), c5="1,300"))
    for name in ("cells", "words", "entities", "links", "html", "undecided"):
        assert repr(row[name]) == repr(true[name]).replace("1,200", "1,300")


def test_a_word_that_wraps_keeps_a_box_on_each_line(first_desk):
    true = first_desk.row()
    wrapped = true | retyped(Table.from_dict(true), c10="두줄").to_dict()
    row = corrected_columns(wrapped, retyped(bare(Table.from_dict(true)), c10="두줄 끝"))
    assert [word for word in row["words"] if word["cell"] == 10][:2] == true["words"][-4:-2]


def test_a_grid_that_cannot_be_located_has_no_boxes_and_no_roles(first_desk):
    true = first_desk.row(1)
    grid = bare(Table.from_dict(true))
    blanks = tuple(Cell(row, col) for row in (3, 4) for col in (0, 1))
    row = true | corrected_columns(true, Table(5, 2, (*grid.cells, *blanks)))
    check_consistent(row)
    assert {(cell["box"], cell["role"]) for cell in row["cells"]} == {(None, None)}
    assert (row["words"], row["undecided"]) == (true["words"], "no_cell_boxes")
    row = true | corrected_columns(true, retyped(Table(5, 2, (*grid.cells, *blanks)), c9="새"))
    assert (row["words"], row["entities"], row["links"]) == ([], None, None)


def test_flags_and_a_unit_follow_their_cells(first_desk):
    true = first_desk.row(1)
    old = retyped(Table.from_dict(true), c0="(단위: 원)")
    old = replace(old, cells=(*old.cells[:5], replace(old.cells[5], flags=("picture",))))
    new = merged(retyped(bare(old), c0="(단위: 천원)"), range(2, 3), range(2))
    row = corrected_columns(true | old.to_dict() | {"unit": "(단위: 원)"}, new)
    assert [cell["flags"] for cell in row["cells"]] == [[], [], [], [], ["picture"]]
    assert row["unit"] == "(단위: 천원)"


@settings(max_examples=15)
@given(st.integers(1, 7), st.integers(1, 5), st.sampled_from(["original", "scan"]), st.data())
def test_any_grid_gives_a_consistent_row(first_desk, n_rows, n_cols, variant, data):
    true = first_desk.row(variant=variant)
    texts = st.sampled_from(["", "새 글", *(cell["text"] for cell in true["cells"])])
    cells = (Cell(r, c, text=data.draw(texts)) for r in range(n_rows) for c in range(n_cols))
    row = true | corrected_columns(true, Table(n_rows, n_cols, tuple(cells)))
    check_consistent(row)
    assert all(Box(*each["box"]).area > 0 for each in row["cells"] + row["words"] if each["box"])
