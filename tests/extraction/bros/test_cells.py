from dataclasses import replace

import numpy as np
import pytest
import torch

from hwpgt.extraction.bros.cells import Cells, blocks_of
from hwpgt.extraction.bros.inputs import CellInputs, pair_measures
from hwpgt.extraction.bros.network import Network
from hwpgt.extraction.bros.torch_steps import extractor_of
from hwpgt.extraction.bros.windows import windows_of
from hwpgt.extraction.looks import MeasuredLook
from hwpgt.table import Box, Cell, Table
from tests.extraction.bros.tables import BUDGET, GROUPED, TINY, labelled, long_table


def blocks(source, **options):
    return blocks_of(Cells.of(source.table, source.looks), **options)


def test_each_cell_with_text_is_one_block():
    found = blocks(labelled(BUDGET))
    assert found.texts[:3] == ["구분", "2024년예산", "증감률"]
    assert len(found.texts) == len(labelled(BUDGET).table.cells) - 1


def test_roles_flags_and_resolution_change_no_input():
    source = labelled(GROUPED)
    cells = tuple(
        replace(cell, role="key", header=True, box=cell.box.scaled(3).moved(70, 500))
        for cell in source.table.cells
    )
    looks = [o._replace(words=tuple(box.scaled(3) for box in o.words)) for o in source.looks]
    one, other = blocks(source), blocks_of(Cells.of(replace(source.table, cells=cells), looks))
    assert np.allclose(one.measures, other.measures, atol=1e-4)
    assert np.allclose(one.places, other.places, atol=1e-4)


@pytest.mark.parametrize(
    "change",
    [{"fill": (200, 200, 255)}, {"bold": True}, {"ruled": MeasuredLook().ruled}, {"size": 1.5}],
    ids=str,
)
def test_a_cells_look_reaches_its_block(change):
    source = labelled(GROUPED)
    looks = (*source.looks[:-1], source.looks[-1]._replace(**change))
    assert (blocks(source).measures[-1] != blocks(replace(source, looks=looks)).measures[-1]).any()


def test_hidden_wording_leaves_no_trace_in_the_measures():
    source = labelled(BUDGET)
    cells = tuple(replace(cell, text=cell.text and "※ 9") for cell in source.table.cells)
    other = replace(source, table=replace(source.table, cells=cells))
    one, two = (blocks(each, hides_wording=True) for each in (source, other))
    assert (one.measures == two.measures).all()
    assert (one.places == two.places).all()


def test_one_pair_measure_marks_the_rows_indented_under_a_label():
    indents = [0, 20, 40, 20, 0, 20]
    cells = tuple(Cell(n, 0, text="가", box=Box(0, 30 * n, 99, 30 * n + 30)) for n in range(6))
    looks = [MeasuredLook(words=(Box(x, 5, x + 20, 25),)) for x in indents]
    places = CellInputs.of([blocks_of(Cells.of(Table(6, 1, cells), looks))]).places
    measures = pair_measures(places, torch.arange(8)[None] < 6)[:, 0, :6, :6]
    under = torch.eye(6)
    under[[1, 2, 2, 3, 5], [0, 0, 1, 0, 4]] = 1
    assert any(measure.equal(under) for measure in measures)


def test_every_window_has_the_heading_and_a_section_far_above():
    rows = "<tr><td>서울</td><td>1</td><td>2</td></tr>" * 40
    html = long_table(20).replace("</table>", f"<tr><td colspan=3>수도권</td></tr>{rows}</table>")
    found = blocks(labelled(html))
    windows = windows_of(found.boxes_em, np.ones(len(found.texts), int), 60, found)
    assert {"금액", "수도권"} <= set(found.taken(windows[-1].words).texts)
    assert sorted(np.concatenate([w.words[w.is_own] for w in windows])) == list(range(184))


def test_every_cell_with_text_gets_a_class_in_odd_tables():
    def row(*texts):
        cells = tuple(Cell(0, n, text=text, box=Box(0, 0, 0, 0)) for n, text in enumerate(texts))
        return Table(1, len(cells), cells), [MeasuredLook()] * len(cells)

    long = labelled(long_table(60))
    tables = [(Table(0, 0, ()), []), row(" "), row("😀", "", "\ud800", "a" * 5000)]
    readings = extractor_of(Network(TINY)).read([*tables, (long.table, long.looks)])
    assert [sorted(r.classes) for r in readings] == [[], [], [0, 2, 3], list(range(183))]
