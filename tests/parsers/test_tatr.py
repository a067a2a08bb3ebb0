import shutil
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from safetensors.torch import load_file, save_file

from hwpgt.errors import HwpgtError
from hwpgt.parsers.load import load_parser
from hwpgt.parsers.table_transformer import Detection, TableTransformer
from hwpgt.parsers.tatr import (
    COLUMN,
    DETECTION_MODEL,
    HEADER,
    ROW,
    SPANNING,
    cell_lines,
    detections_to_grid,
    find_ink,
    outlines,
)
from hwpgt.table import Box

ROWS = [Detection(ROW, 0.9, Box(20, 20, 520, 82)), Detection(ROW, 0.9, Box(20, 82, 520, 125))]
COLS = [
    Detection(COLUMN, 0.9, Box(20, 20, 300, 125)),
    Detection(COLUMN, 0.9, Box(300, 20, 520, 125)),
]


@pytest.fixture(scope="module")
def ink(draw_table):
    return find_ink(draw_table([["구분", "금액"], ["합계", "1,200"]]))


def test_edges_move_to_the_rules(ink):
    assert [cell.box for cell in detections_to_grid(ROWS + COLS, ink).cells] == [
        (11, 11, 271, 71),
        (271, 11, 531, 71),
        (11, 71, 271, 131),
        (271, 71, 531, 131),
    ]


def test_doubles_doubts_and_blank_margins_make_no_rows(ink):
    extras = [
        Detection(ROW, 0.8, Box(20, 30, 520, 80)),
        Detection(ROW, 0.3, Box(20, 0, 520, 25)),
        Detection(COLUMN, 0.9, Box(520, 20, 540, 125)),
    ]
    assert detections_to_grid(extras + ROWS + COLS, ink) == detections_to_grid(ROWS + COLS, ink)


def test_a_blank_ruled_row_stays(draw_table):
    form = find_ink(draw_table([["성명", "주소"], ["", ""]]))
    assert detections_to_grid(ROWS + COLS, form).n_rows == 2


def test_of_two_spans_that_cross_the_surer_wins(ink):
    marks = [
        Detection(SPANNING[0], 0.6, Box(20, 20, 300, 125)),
        Detection(SPANNING[0], 0.9, Box(20, 20, 520, 82)),
        Detection(HEADER, 0.9, Box(20, 20, 520, 82)),
    ]
    cells = detections_to_grid(ROWS + COLS + marks, ink).cells
    assert [(c.row_span, c.col_span, c.header) for c in cells] == [
        (1, 2, True),
        (1, 1, False),
        (1, 1, False),
    ]


boxes = st.builds(
    lambda x, y, width, height: Box(x, y, x + width, y + height),
    st.floats(-50, 560),
    st.floats(-50, 150),
    st.floats(0, 600),
    st.floats(0, 160),
)
labels = st.sampled_from([ROW, COLUMN, HEADER, *SPANNING])


@given(st.lists(st.builds(Detection, labels, st.floats(0.4, 1), boxes), min_size=8, max_size=30))
def test_any_output_of_the_model_gives_a_grid_that_can_be_read(ink, found):
    for cell in detections_to_grid(found, ink).cells:
        assert 0 <= cell.box.x0 <= cell.box.x1 <= 542
        assert 0 <= cell.box.y0 <= cell.box.y1 <= 142
        assert len(cell_lines(ink, cell.box)) <= 2


def test_a_dotted_rule_is_no_text_but_a_dash_is(draw_table):
    image = draw_table([["구분", "금액", "비고"], ["", "-", "스포츠 그릇"]])
    for x in range(20, 260, 6):
        ImageDraw.Draw(image).line((x, 100, x + 2, 100), "black", 2)
    ink = find_ink(image)
    cells = [Box(11 + 260 * col, 71, 271 + 260 * col, 131) for col in range(3)]
    assert [len(cell_lines(ink, cell)) for cell in cells] == [0, 1, 1]


def test_a_detected_box_grows_to_the_tables_rules_and_is_kept_once(draw_table, budget):
    page = Image.new("RGB", (1300, 600), "white")
    page.paste(draw_table(budget), (100, 200))
    [box] = outlines([Box(200, 225, 1070, 495), Box(200, 225, 700, 495)], find_ink(page))
    assert box == pytest.approx((111, 211, 1151, 511), abs=2)


def test_a_column_in_a_gap_is_dropped_though_a_header_spans_it(ink):
    cols = [
        Detection(COLUMN, 0.9, Box(x0, 20, x1, 125))
        for x0, x1 in [(20, 255), (255, 330), (330, 520)]
    ]
    header = Detection(SPANNING[0], 0.9, Box(255, 20, 520, 82))
    assert detections_to_grid([*ROWS, *cols, header], ink) == detections_to_grid(ROWS + COLS, ink)


@pytest.fixture(scope="module")
def tatr():
    return load_parser("tatr")


def texts(table):
    return [[cell.text.replace(" ", "") for cell in row] for row in table.slots()]


@pytest.mark.parametrize("dark_header", [False, True])
def test_a_crop_is_read(tatr, draw_table, budget, dark_header):
    [answer] = tatr.parse_crops([draw_table(budget, dark_header)])
    assert texts(answer.tables[0]) == budget
    assert not {"timm", "torchvision"} & sys.modules.keys()


def test_a_table_is_found_on_a_page_also_for_a_plug_in(tatr, draw_table, budget):
    page = Image.new("RGB", (1654, 2339), "white")
    page.paste(draw_table(budget), (300, 500))
    [table] = tatr.parse_pages([page])[0].tables
    assert table.box.iou(Box(311, 511, 1351, 811)) > 0.9
    assert texts(table) == budget
    assert table.cells[0].box.holds(440, 540)
    [lent] = load_parser(lambda crop: [[crop.width]]).parse_pages([page])[0].tables
    assert lent.box == table.box
    assert int(lent.cells[0].text) == table.box.width + 22


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (300, 200)])
def test_a_blank_image_has_no_table(tatr, size):
    [answer] = tatr.parse_crops([Image.new("RGB", size, "white")])
    assert (answer.tables, answer.error) == ((), None)


def test_a_weight_missing_from_the_checkpoint_is_refused(tmp_path):
    path = TableTransformer(DETECTION_MODEL, "cpu").weights_path
    shutil.copy(path.with_name("config.json"), tmp_path)
    weights = load_file(path)
    del weights["model.backbone.conv_encoder.model.layer3.0.downsample.1.running_var"]
    save_file(weights, tmp_path / path.name)
    with pytest.raises(HwpgtError, match=r"Missing key.*stages\.2.*running_var"):
        TableTransformer(str(tmp_path), "cpu")


def test_a_folder_without_weights_is_named(tmp_path):
    with pytest.raises(HwpgtError, match=r"has no model\.safetensors"):
        TableTransformer(str(tmp_path), "cpu")
