import shutil
import sys

import pytest
from PIL import Image
from safetensors.torch import load_file, save_file

from hwpgt.errors import HwpgtError
from hwpgt.parsers import tatr as detection
from hwpgt.parsers.load import load_parser
from hwpgt.parsers.table_transformer import ObjectFinder
from hwpgt.table import Box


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
    path = ObjectFinder(detection.MODEL, "cpu").weights_path
    shutil.copy(path.with_name("config.json"), tmp_path)
    weights = load_file(path)
    del weights["model.backbone.conv_encoder.model.layer3.0.downsample.1.running_var"]
    save_file(weights, tmp_path / path.name)
    with pytest.raises(HwpgtError, match=r"Missing key.*stages\.2.*running_var"):
        ObjectFinder(str(tmp_path), "cpu")


def test_a_folder_without_weights_is_named(tmp_path):
    with pytest.raises(HwpgtError, match=r"has no model\.safetensors"):
        ObjectFinder(str(tmp_path), "cpu")
