"""Tables as users bring them: dark, photographed, stamped, watermarked, struck out or turned."""

import numpy as np
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageFont, ImageOps

from hwpgt.parsers.load import load_parser
from hwpgt.parsers.neural.grid import infer_grids
from hwpgt.parsers.neural.preprocess import preprocess
from hwpgt.parsers.neural.recogniser import Recogniser
from hwpgt.render.degradation import degrade, degrade_crop
from hwpgt.table import Box
from tests.parsers.neural.drawing import FONTS, contents, draw_table, needs_font

pytestmark = needs_font
AMOUNTS = [
    ["구분", "예산액", "집행액"],
    ["인건비", "286,143", "531,949"],
    ["운영비", "1,717", "921,866"],
    ["재료비", "947,234", "298,405"],
    ["보조금", "432,234", "73,980"],
]


@pytest.fixture(scope="module")
def parser():
    return load_parser("hwpgt")


def font(name, size):
    paths = sorted(FONTS[0].parent.glob(f"{name}.ttf"))
    return ImageFont.truetype(paths[0] if paths else FONTS[0], size)


def table_of(parser, image):
    return parser.parse_crops([image])[0].tables[0]


def spoilt(image, reason=None):
    overprints = preprocess(np.asarray(image)).overprints
    return [box for why, box in overprints if reason in (None, why)]


@pytest.mark.parametrize(
    ("ground", "ink", "rules", "margin_px"),
    [("#121212", "#eee", None, 0), ("#1f4e9c", "white", "solid", 0), ("#333", "#fc6", "solid", 20)],
)
def test_light_text_on_a_dark_ground(parser, ground, ink, rules, margin_px):
    drawn = draw_table(AMOUNTS, across=rules, down=rules)
    dark = ImageOps.colorize(drawn.image.convert("L"), ink, ground)
    image = ImageOps.expand(dark, margin_px, "white")
    texts = [cell.text for cell in table_of(parser, image).cells if cell.text]
    assert texts == [cell.text for cell in drawn.table.cells]


@pytest.mark.parametrize("kind", ["photo", "screen", "desk", "skew"])
def test_photos_screenshots_and_skew(parser, kind):
    drawn = draw_table(AMOUNTS)
    if kind == "skew":
        image = drawn.image.rotate(14, Image.Resampling.BICUBIC, True, fillcolor="white")
    elif kind == "desk":
        sheet = np.asarray(ImageOps.expand(drawn.image, 90, "white"))
        image = Image.fromarray(degrade(sheet, "photo", 3, 200).pixels)
    else:
        image = Image.fromarray(degrade_crop(np.asarray(drawn.image), kind, 0, 200).pixels)
    assert contents(table_of(parser, image)) == contents(drawn.table)


@pytest.mark.parametrize(
    ("shape", "colour", "face"),
    [("ellipse", "#e03c3c", "NanumMyeongjoBold"), ("rectangle", "#c8283c", "NanumGothicBold")],
)
def test_a_seal_is_taken_out_and_its_cells_are_doubted(parser, shape, colour, face):
    drawn = draw_table(AMOUNTS)
    seal = Image.new("RGB", drawn.image.size, "white")
    pen = ImageDraw.Draw(seal)
    getattr(pen, shape)((420, 122, 550, 252), outline=colour, width=5)
    pen.text((485, 187), "다라\n물산", colour, font(face, 42), "mm")
    table = table_of(parser, ImageChops.multiply(drawn.image, seal))
    assert contents(table) == contents(drawn.table)
    assert [c.text for c in table.cells if "seal" in c.doubts] == ["921,866", "298,405", "73,980"]


def test_red_text_and_a_red_ring_round_an_amount_are_no_seal(parser):
    drawn = draw_table(AMOUNTS)
    image = ImageOps.colorize(drawn.image.convert("L"), "red", "white")
    assert contents(table_of(parser, image)) == contents(drawn.table)
    ImageDraw.Draw(image).ellipse(drawn.words[7].box.grown(28), outline="red", width=3)
    assert spoilt(image) == []


@pytest.mark.parametrize(
    ("colour", "face", "size", "degrees", "copies"),
    [
        ("#e4e4e4", "NanumGothicBold", 130, 30, 1),
        ("#ffc4c4", "NanumMyeongjoBold", 110, -25, 1),
        ("#c8d8f0", "NanumGothicBold", 150, 0, 1),
        ("#d0d0d0", "NanumGothic", 34, 35, 4),
    ],
)
def test_a_watermark_is_no_ink(parser, colour, face, size, degrees, copies):
    drawn = draw_table(AMOUNTS)
    mark = Image.new("RGB", drawn.image.size, "white")
    for copy in range(copies):
        middle = (copy + 0.5) * mark.width / copies, mark.height / 2
        one = Image.new("RGB", mark.size, "white")
        ImageDraw.Draw(one).text(middle, "대외비용", colour, font(face, size), "mm")
        one = one.rotate(degrees, Image.Resampling.BICUBIC, center=middle, fillcolor="white")
        mark = ImageChops.darker(mark, one)
    image = ImageChops.multiply(drawn.image, mark)
    assert contents(table_of(parser, image)) == contents(drawn.table)
    assert spoilt(image, "watermark")


def test_a_picture_is_no_watermark():
    pixels = np.array(ImageOps.expand(draw_table(AMOUNTS).image, (0, 0, 0, 140), "white"))
    ys, xs = np.mgrid[:100, :180]
    ribbon = np.where(np.abs(ys - 0.45 * xs - 10) < 9, 225 - xs // 2, 255)
    pixels[-120:-20, 100:280] = ribbon[..., None]
    assert preprocess(pixels).strength[-70, 189] > 50


def test_a_thick_pale_frame_is_no_watermark():
    image = ImageOps.expand(ImageOps.expand(draw_table(AMOUNTS).image, 14, "#ccc"), 11, "white")
    assert preprocess(np.asarray(image)).strength[17, 100:500].min() == 255 - 0xCC


def test_pale_text_and_pale_rules_are_no_watermark(parser):
    drawn = draw_table(AMOUNTS, head_ink="#b4b4b4")
    pixels = np.array(drawn.image)
    for at in (115, 167, 219):
        pixels[at - 1 : at + 3] = np.maximum(pixels[at - 1 : at + 3], 200)
    image = Image.fromarray(pixels)
    assert (contents(table_of(parser, image)), spoilt(image)) == (contents(drawn.table), [])


@pytest.mark.parametrize(("colour", "width", "overhang_px"), [("black", 2, 0), ("red", 3, 8)])
def test_struck_out_amounts_are_read_and_doubted(parser, colour, width, overhang_px):
    drawn = draw_table(AMOUNTS)
    struck = [drawn.words[index] for index in (4, 7, 11)]
    for word in struck:
        (x0, _, x1, _), y = word.box.grown(overhang_px), word.box.centre[1] - 1
        ImageDraw.Draw(drawn.image).line((x0, y, x1, y), colour, width)
    table = table_of(parser, drawn.image)
    assert contents(table) == contents(drawn.table)
    assert [c.text for c in table.cells if "strike" in c.doubts] == [w.text for w in struck]


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_turned_crop_gives_the_upright_table_with_boxes_as_given(parser, rotation):
    image = draw_table(AMOUNTS).image
    upright, table = table_of(parser, image), table_of(parser, image.rotate(rotation, expand=True))
    assert (contents(table), table.rotation, upright.rotation) == (contents(upright), rotation, 0)
    mask = Image.new("L", image.size)
    ImageDraw.Draw(mask).rectangle(upright.cells[1].box, "white")
    assert table.cells[1].box.iou(Box(*mask.rotate(rotation, expand=True).getbbox())) > 0.9


@pytest.fixture
def read_widths(monkeypatch):
    """The widths of all the lines that reach the recogniser."""
    slots, widths = Recogniser.slots, []

    def counted(recogniser, lines):
        widths.extend(line.pixels.shape[1] for line in lines)
        return slots(recogniser, lines)

    monkeypatch.setattr(Recogniser, "slots", counted)
    return widths


def test_a_spaced_label_is_read_once(parser, read_widths):
    table = table_of(
        parser, draw_table([["구        분", "금      액"], ["합      계", "1,250"]]).image
    )
    assert [cell.text.replace(" ", "") for cell in table.cells] == ["구분", "금액", "합계", "1,250"]
    # A jamo that stands apart is read alone as well.
    assert len(read_widths) <= 5


@pytest.mark.parametrize("rotation", [90, 180])
def test_a_turned_crop_gets_only_one_grid(parser, monkeypatch, rotation):
    tables = []

    def counted(own, *networks):
        tables.extend(own)
        return infer_grids(own, *networks)

    monkeypatch.setattr("hwpgt.parsers.neural.parser.infer_grids", counted)
    table = table_of(parser, draw_table(AMOUNTS).image.rotate(rotation, expand=True))
    assert (table.rotation, len(tables)) == (rotation, 1)


def test_blank_margins_are_cut_off_and_move_only_the_boxes(parser):
    image = draw_table(AMOUNTS).image
    framed = ImageOps.expand(image, (700, 300, 100, 900), "white")
    assert preprocess(np.asarray(framed)).strength.size < framed.width * framed.height / 4
    plain, moved = table_of(parser, image), table_of(parser, framed)
    assert contents(moved) == contents(plain)
    assert moved.cells[4].box == pytest.approx(plain.cells[4].box.moved(700, 300))


def test_an_upside_down_page_is_turned(parser):
    drawn, page = draw_table(AMOUNTS), Image.new("RGB", (1000, 1400), "white")
    page.paste(drawn.image, (100, 200))
    [table] = parser.parse_pages([page.rotate(180)])[0].tables
    assert (contents(table), table.rotation) == (contents(drawn.table), 180)
    assert table.box.iou(Box(319, 929, 889, 1189)) > 0.9
