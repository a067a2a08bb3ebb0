import numpy as np
import pytest

from hwpgt.parsers.neural.ink import Ink
from hwpgt.parsers.neural.preprocess import preprocess
from hwpgt.parsers.neural.rules import AT, KIND, Kind, are_enclosed, find_ruling
from tests.parsers.neural.drawing import BUDGET, draw_table, needs_font

pytestmark = needs_font
INNER_XS = [201, 391, 581]


def positions(rules, kind):
    return np.unique(rules[rules[:, KIND] == kind, AT].round()).tolist()


@pytest.mark.parametrize(("style", "kind"), [("solid", Kind.SOLID), ("dotted", Kind.DOTTED)])
def test_rules_are_found_and_leave_only_the_words(style, kind):
    drawn = draw_table(across=style, down=style)
    primitives = preprocess(drawn.gray).primitives
    assert positions(primitives.vertical, kind) == pytest.approx(INNER_XS, abs=1.5)
    for x0, y0, x1, y1 in primitives.words:
        assert any(word.box.holds((x0 + x1) / 2, (y0 + y1) / 2) for word in drawn.words)


def test_shading_shows_its_edges_and_is_no_ink():
    plain, shaded = (
        preprocess(draw_table(head_fill=fill).gray).primitives for fill in (None, "#d9d9d9")
    )
    assert positions(shaded.vertical, Kind.SHADE) == pytest.approx([11, 772], abs=1.5)
    assert len(shaded.words) == len(plain.words)


def test_the_strokes_of_pale_letters_are_no_rules():
    drawn = draw_table([["미지원", "이익 111"], *[row[:2] for row in BUDGET[2:]]], head_ink="#aaa")
    assert positions(preprocess(drawn.gray).primitives.vertical, Kind.DOTTED) == []


def test_dashes_as_long_as_a_letters_stroke_are_a_rule():
    drawn = draw_table(down="dashed")
    primitives = preprocess(drawn.gray).primitives
    assert positions(primitives.vertical, Kind.DOTTED) == pytest.approx(INNER_XS, abs=1.5)
    assert not (np.abs(primitives.words[:, ::2, None] - INNER_XS) < 5).any()


@pytest.mark.parametrize(("end_px", "n_rules"), [(16, 0), (100, 1)])
def test_a_few_dots_at_the_images_edge_are_no_rule(end_px, n_rules):
    mask = np.zeros((60, 200), np.uint8)
    mask[30:32, 3:end_px:3] = 1
    mask[:, 8] = 1
    ruling = find_ruling(Ink(np.full_like(mask, 255), 100 * mask, 16, mask), 23)
    assert (len(ruling.horizontal), len(ruling.vertical)) == (n_rules, 1)


def test_only_a_grid_within_another_is_enclosed():
    def grid(x0, y0, x1, y1):
        across = [(y, x0, x1, 1, Kind.SOLID) for y in (y0, (y0 + y1) / 2, y1)]
        return across, [(x, y0, y1, 1, Kind.SOLID) for x in (x0, (x0 + x1) / 2, x1)]

    grids = grid(0, 0, 800, 400), grid(20, 20, 300, 150), grid(0, 500, 300, 700)
    across, down = (np.vstack(rules, dtype="f4") for rules in zip(*grids, strict=True))
    for is_enclosed in are_enclosed(across, down):
        assert is_enclosed.tolist() == [False] * 3 + [True] * 3 + [False] * 3
