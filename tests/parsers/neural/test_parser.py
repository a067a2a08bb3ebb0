"""The shipped weights, end to end."""

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageFont

from hwpgt.errors import HwpgtError
from hwpgt.parsers.load import DEFAULT_PARSER, ParserOptions, load_parser
from hwpgt.parsers.neural import parser as parser_module
from hwpgt.parsers.neural.model import Model, load_model
from hwpgt.parsers.neural.recognition_net import RecognitionNet
from hwpgt.parsers.neural.weights_file import SHIPPED_WEIGHTS
from hwpgt.render.degradation import degrade
from hwpgt.table import Box
from tests.parsers.neural.drawing import FONTS, contents, draw_table, needs_font

pytestmark = needs_font


@pytest.fixture(scope="module")
def parser():
    return load_parser(DEFAULT_PARSER, ParserOptions(device="cpu"))


def read(parser, image):
    (answer,) = parser.parse_crops([image])
    assert answer.error is None
    return contents(answer.tables[0])


def test_it_is_the_default_and_its_weights_are_small(parser):
    assert parser.signature.startswith("hwpgt|")
    assert SHIPPED_WEIGHTS.stat().st_size <= 20_000_000


@pytest.mark.parametrize(
    "style",
    [
        {},
        {"across": "dotted", "down": "dotted"},
        {"across": None},
        {"across": None, "down": None},
        {"head_fill": "#d9d9d9"},
        {"head_fill": "#1f3864", "head_ink": "white"},
        {"head_ink": "red"},
    ],
    ids=str,
)
def test_it_reads_a_table_however_it_is_ruled_and_shaded(parser, style):
    drawn = draw_table(**style)
    assert read(parser, drawn.image) == contents(drawn.table)


@pytest.mark.parametrize("scale", [0.6, 2.5])
def test_resolution_does_not_matter(parser, scale):
    drawn = draw_table()
    size = [round(side * scale) for side in drawn.image.size]
    assert read(parser, drawn.image.resize(size, Image.Resampling.LANCZOS)) == contents(drawn.table)


def test_it_reads_a_skewed_scan(parser):
    drawn = draw_table()
    turned = drawn.image.rotate(1.5, Image.Resampling.BICUBIC, True, fillcolor="white")
    scan = Image.fromarray(degrade(np.asarray(turned), "scan", 1, 200).pixels)
    assert read(parser, scan) == contents(drawn.table)


@pytest.mark.parametrize(("height_px", "rise_px"), [(11, 2), (10, -6)])
def test_a_small_or_raised_triangle_is_still_a_minus_sign(parser, height_px, rise_px):
    drawn = draw_table()
    word = next(word for word in drawn.words if word.text == "911")
    x, y = word.box.x0 - 9, round(word.box.centre[1]) - rise_px
    ImageDraw.Draw(drawn.image).polygon([(x - 6, y), (x, y - height_px), (x + 6, y)], None, "black")
    assert read(parser, drawn.image)[word.cell][-1] == "△911"


@pytest.mark.parametrize("spacing", [0.8, 0.7])
def test_an_amount_is_read_though_its_digits_overlap(parser, spacing):
    drawn = draw_table()
    word = next(word for word in drawn.words if word.text == "11,935")
    pen, font = ImageDraw.Draw(drawn.image), ImageFont.truetype(FONTS[0], 28)
    pen.rectangle(word.box.grown(3), "white")
    x = word.box.x0 - 20
    for char in "△2,648.3":
        pen.text((x, word.box.centre[1]), char, "black", font, "lm")
        x += spacing * font.getlength(char)
    assert read(parser, drawn.image)[word.cell][-1] == "△2,648.3"


def test_words_and_cells_have_their_boxes(parser):
    drawn = draw_table()
    (answer,) = parser.parse_crops([drawn.image])
    assert [(word.text, word.cell) for word in answer.words] == [
        (w.text, w.cell) for w in drawn.words
    ]
    assert min(a.box.iou(b.box) for a, b in zip(answer.words, drawn.words, strict=True)) > 0.7
    assert all(0.5 < word.confidence <= 1 for word in answer.words)
    cells = zip(answer.tables[0].cells, drawn.table.cells, strict=True)
    assert min(a.box.iou(b.box) for a, b in cells) > 0.9


def test_it_finds_the_tables_of_a_page_among_its_text(parser):
    page = Image.new("RGB", (1654, 2339), "white")
    font = ImageFont.truetype(FONTS[0], 30)
    sentence = (
        "내년도 예산안은 지난해보다 조금 늘었으며, 회계별 내역은 아래의 표와 같이 정리하였다."
    )
    for y in (200, 250, 300, 850, 900, 950, 1500, 1550):
        ImageDraw.Draw(page).text((200, y), sentence, "black", font)
    tables = {420: draw_table(), 1070: draw_table(across=None)}
    for y, drawn in tables.items():
        page.paste(drawn.image, (400, y))
    (answer,) = parser.parse_pages([page])
    assert [contents(t) for t in answer.tables] == [contents(d.table) for d in tables.values()]
    for table, (y, drawn) in zip(answer.tables, tables.items(), strict=True):
        assert table.box.iou(Box.around(c.box for c in drawn.table.cells).moved(400, y)) > 0.95


def test_a_table_in_a_frame_is_found_and_the_frame_is_not(parser):
    page, drawn = Image.new("RGB", (1654, 2339), "white"), draw_table()
    page.paste(drawn.image, (400, 500))
    ImageDraw.Draw(page).rectangle((200, 300, 1450, 1400), outline="black", width=2)
    (answer,) = parser.parse_pages([page])
    assert contents(drawn.table) in [contents(table) for table in answer.tables]
    assert all(table.box.height < 500 for table in answer.tables)


@pytest.mark.parametrize("size", [(1, 1), (2, 900), (900, 2), (300, 200)])
@pytest.mark.parametrize("colour", ["white", "black"])
def test_a_blank_image_is_a_miss_and_no_error(parser, size, colour):
    image = Image.new("RGB", size, colour)
    for answer in (*parser.parse_crops([image]), *parser.parse_pages([image])):
        assert (answer.tables, answer.error) == ((), None)


def test_a_crash_costs_one_image(parser, monkeypatch):
    good, bad = draw_table().image, draw_table([["가", "나"], ["다", "라"]]).image
    cut_lines = parser_module.cut_run

    def fragile(preprocessed, cell):
        if preprocessed.upright.source_size == bad.size:
            raise ValueError("torn")
        return cut_lines(preprocessed, cell)

    monkeypatch.setattr(parser_module, "cut_run", fragile)
    errors = [answer.error for answer in parser.parse_crops([good, bad, good])]
    assert errors == [None, "ValueError: torn", None]


def test_batches_threads_and_a_lack_of_memory_change_no_answer(parser, monkeypatch):
    images = [draw_table().image, Image.new("RGB", (9, 9)), draw_table(down=None).image] * 3
    alone = [parser.parse_crops([image])[0].tables for image in images[:3]] * 3
    forward, refusals = RecognitionNet.forward, []

    def cramped(reader, lines):
        if len(lines) > 3:
            refusals.append(len(lines))
            raise torch.OutOfMemoryError
        return forward(reader, lines)

    monkeypatch.setattr(RecognitionNet, "forward", cramped)
    model, _ = load_model()
    on_torch = parser_module.NeuralParser(model.scorers(), model.facts(), "")
    assert [answer.tables for answer in on_torch.parse_crops(images)] == alone
    assert refusals
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert load_parser("hwpgt").parse_crops(images) == parser.parse_crops(images)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_gpu_agrees_with_the_cpu(parser):
    image = draw_table(across=None).image
    assert read(load_parser("hwpgt", ParserOptions(device="cuda")), image) == read(parser, image)


def test_other_weights_change_the_signature(parser, tmp_path):
    (tmp_path / "parser.safetensors").write_bytes(Model().to_bytes())
    assert load_parser("hwpgt", ParserOptions(weights=str(tmp_path))).signature != parser.signature


def test_missing_and_foreign_weights_are_named(tmp_path):
    with pytest.raises(HwpgtError, match="does not exist"):
        load_model(tmp_path)
    (tmp_path / "parser.safetensors").write_text("no tensors")
    with pytest.raises(HwpgtError, match="does not hold weights"):
        load_model(tmp_path)
