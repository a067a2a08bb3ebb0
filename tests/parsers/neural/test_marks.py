import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from hwpgt.parsers.neural.preprocess import survey
from hwpgt.parsers.neural.rules import AT, HORIZONTAL, KIND, Kind, Remains, find_dotted, piece_boxes
from hwpgt.parsers.neural.separators import are_enclosed, propose_lattice
from hwpgt.parsers.neural.text_lines import cut_lines, line_bands
from hwpgt.table import Box
from tests.parsers.neural.drawing import BUDGET, FONTS, draw_table, needs_font

pytestmark = needs_font

INNER_XS = [201, 391, 581]
INNER_YS = [63, 115, 167, 219, 271]


def positions(rules, kind):
    return np.unique(rules[rules[:, KIND] == kind, AT].round()).tolist()


@pytest.mark.parametrize(("style", "kind"), [("solid", Kind.SOLID), ("dotted", Kind.DOTTED)])
def test_rules_are_found_and_leave_only_the_words(style, kind):
    drawn = draw_table(across=style, down=style)
    marks = survey(drawn.gray).marks
    assert positions(marks.vertical, kind) == pytest.approx(INNER_XS, abs=1.5)
    for x0, y0, x1, y1 in marks.words:
        assert any(word.box.holds((x0 + x1) / 2, (y0 + y1) / 2) for word in drawn.words)


def test_shading_shows_its_edges_and_is_no_ink():
    plain, shaded = (survey(draw_table(head_fill=fill).gray).marks for fill in (None, "#d9d9d9"))
    assert positions(shaded.vertical, Kind.SHADE) == pytest.approx([11, 772], abs=1.5)
    assert len(shaded.words) == len(plain.words)


def test_the_lattice_of_an_unruled_table_has_a_line_in_every_gap():
    drawn = draw_table(BUDGET[2:] + BUDGET[2:4], across=None, down=None)
    lattice = propose_lattice(survey(drawn.gray).marks)
    assert np.abs(lattice.ys[:, None] - INNER_YS).min(axis=0).max() < 5
    assert np.abs(lattice.xs[:, None] - INNER_XS).min(axis=0).max() < 25


@pytest.mark.parametrize("degrees", [-3.0, 0.4, 1.5])
def test_skew_is_measured_and_boxes_go_there_and_back(degrees):
    image = draw_table().image.rotate(degrees, Image.Resampling.BICUBIC, True, fillcolor="white")
    upright = survey(np.asarray(image.convert("L"))).upright
    assert np.degrees(np.arcsin(upright.from_source[1, 0])) == pytest.approx(degrees, abs=0.08)
    box = np.array([[50.0, 60, 400, 90]])
    assert upright.to_upright(upright.to_source(box)) == pytest.approx(box)


def test_a_diagonal_is_not_read():
    drawn = draw_table([["", "가"], ["나", "다"]])
    corner = drawn.table.cells[0].box
    ImageDraw.Draw(drawn.image).line(corner, "black", 2)
    assert cut_lines(survey(drawn.gray), corner) == []


def test_a_syllable_of_stacked_jamo_is_one_line():
    drawn = draw_table([["응", "을", "=", "드"], BUDGET[2]])
    sheet = survey(drawn.gray)
    assert [len(cut_lines(sheet, cell.box)) for cell in drawn.table.cells] == [1] * 8


def test_the_strokes_of_pale_letters_are_no_rules():
    drawn = draw_table([["미지원", "이익 111"], *[row[:2] for row in BUDGET[2:]]], head_ink="#aaa")
    assert positions(survey(drawn.gray).marks.vertical, Kind.DOTTED) == []


@pytest.mark.parametrize("degrees", [0, 1.2])
def test_text_that_a_crop_catches_below_the_table_is_left_out(degrees):
    drawn = draw_table()
    width, height = drawn.image.size
    page = Image.new("L", (width + 200, height + 200), "white")
    page.paste(drawn.image, (100, 100))
    note = "주: 괄호 안은 전년 대비 증감률이며, 단수 조정으로 합계가 다를 수 있음"
    ImageDraw.Draw(page).text((111, 100 + height - 6), note, font=ImageFont.truetype(FONTS[0], 24))
    drift = round(np.tan(np.radians(degrees)) * width / 2)
    turned = page.rotate(degrees, Image.Resampling.BICUBIC, fillcolor="white")
    crop = turned.crop((100 - drift, 100 - drift, 100 + width + drift, 100 + height + drift))
    marks = survey(np.asarray(crop)).marks
    assert marks.words[:, 3].max() < marks.horizontal[:, AT].max()


def test_a_few_words_feign_no_skew():
    image = Image.new("L", (1200, 200), "white")
    font = ImageFont.truetype(FONTS[0], 28)
    ImageDraw.Draw(image).text((120, 85), "서약자", font=font)
    ImageDraw.Draw(image).text(
        (350, 10), "소    속 :\n직    위 :\n생년월일 :\n성    명 :", font=font, spacing=22
    )
    ImageDraw.Draw(image).text((900, 154), "(서명)", font=font)
    assert survey(np.asarray(image)).upright.from_source[1, 0] == 0


@pytest.mark.parametrize("second", ["업", "스업", "공급업", "보험 및 연금 관련 서비스업"])
def test_lines_that_overlap_are_parted_between_them(second):
    image = Image.new("L", (600, 120), "white")
    font = ImageFont.truetype(FONTS[0], 28)
    ImageDraw.Draw(image).text((20, 20), "펄프, 종이(paper) 및 종이제품 제조", font=font)
    ImageDraw.Draw(image).text((20, 47), second, font=font)
    upper, lower = cut_lines(survey(np.asarray(image)), Box(0, 0, 600, 120))
    assert upper.box.y1 == pytest.approx(50, abs=3)
    assert lower.box.height > 23


def test_only_a_grid_within_another_is_enclosed():
    def grid(x0, y0, x1, y1):
        across = [(y, x0, x1, 1, Kind.SOLID) for y in (y0, (y0 + y1) / 2, y1)]
        return across, [(x, y0, y1, 1, Kind.SOLID) for x in (x0, (x0 + x1) / 2, x1)]

    grids = grid(0, 0, 800, 400), grid(20, 20, 300, 150), grid(0, 500, 300, 700)
    across, down = (np.vstack(rules, dtype="f4") for rules in zip(*grids, strict=True))
    for is_enclosed in are_enclosed(across, down):
        assert is_enclosed.tolist() == [False] * 3 + [True] * 3 + [False] * 3


def test_dashes_as_long_as_a_letters_stroke_are_a_rule():
    drawn = draw_table(down="dashed")
    marks = survey(drawn.gray).marks
    assert positions(marks.vertical, Kind.DOTTED) == pytest.approx(INNER_XS, abs=1.5)
    assert not (np.abs(marks.words[:, ::2, None] - INNER_XS) < 5).any()


def test_hatching_is_not_taken_for_large_type():
    image = draw_table([["", "", ""], ["가", "나", "다"], ["", "", ""]]).image
    pen = ImageDraw.Draw(image)
    for x in range(20, 520, 14):
        pen.line([x, 58, x + 42, 16], "black")
    upright = survey(np.asarray(image.convert("L"))).upright
    assert (upright.scale, upright.text_px) == (1, pytest.approx(25, abs=4))


@pytest.mark.parametrize(("end_px", "n_rules"), [(16, 0), (100, 1)])
def test_a_few_dots_at_the_images_edge_are_no_rule(end_px, n_rules):
    mask = np.zeros((60, 200), np.uint8)
    mask[30:32, 3:end_px:3] = 1
    boxes = piece_boxes(mask)
    remains = Remains(mask, 100 * mask, boxes, np.ones(len(boxes), bool), noise=16)
    crossing = np.array([[8, 0, 60, 1, Kind.SOLID]], np.float32)
    assert len(find_dotted(remains, crossing, HORIZONTAL, 23)[0]) == n_rules


def test_a_line_that_touches_the_one_above_keeps_its_lower_jamo():
    mask = np.zeros((70, 200), np.uint8)
    for x in range(0, 200, 20):
        mask[7:20, x : x + 8] = mask[22:36, x : x + 8] = 1
    for x in range(0, 60, 20):
        mask[37:53, x : x + 12] = mask[54:66, x : x + 12] = 1
    mask[36, 5] = mask[7:36, 196:198] = 1
    assert line_bands(mask, 23) == [(7, 36), (36, 66)]
