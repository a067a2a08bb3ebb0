import numpy as np
import pytest
from PIL import Image, ImageDraw

from hwpgt.parsers.neural.cell_lines import cut_lines
from hwpgt.parsers.neural.lattice import propose_lattice
from hwpgt.parsers.neural.marks import survey
from hwpgt.parsers.neural.rules import AT, KIND, Kind
from tests.parsers.neural.drawing import BUDGET, draw_table, needs_font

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
