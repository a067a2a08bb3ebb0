import numpy as np
import pytest

from hwpgt.parsers.neural.detection import table_regions
from hwpgt.parsers.neural.nodes import (
    CUT_LEFT,
    LABEL,
    N_LAYOUT_FEATURES,
    N_LOGITS,
    NodeLogits,
    describe_nodes,
)
from hwpgt.parsers.neural.page_features import describe_page, find_figures, nodes_in
from hwpgt.parsers.neural.preprocess import Primitives
from hwpgt.parsers.neural.rules import Kind
from hwpgt.parsers.neural.separators import Separators, propose_separators
from hwpgt.table import Box

XS, YS = [0, 100, 200, 300, 400], [0, 50, 100]


def page(across=(), down=(), words=()):
    """Each rule is its position and its two ends."""
    rules = ([(*rule, 1, Kind.SOLID) for rule in own] for own in (across, down))
    rules = (np.array(own, "f4").reshape(-1, 5) for own in rules)
    return Primitives(np.array(words, "f4").reshape(-1, 4), *rules, 20)


def grid(xs, ys):
    return [(y, xs[0], xs[-1]) for y in ys], [(x, ys[0], ys[-1]) for x in xs]


def detect(primitives, *inside, outside_logit=-5):
    """Decode logits that say that these boxes are in a table, and that there is no edge."""
    separators = propose_separators(primitives)
    logits = np.full((*separators.shape, N_LOGITS), -5, "f4")
    logits[..., LABEL] = outside_logit
    for box in inside:
        logits[..., LABEL][nodes_in(Box(*box), separators)] = 9
    return table_regions(primitives, separators, NodeLogits.of(logits))


@pytest.mark.parametrize(
    ("stretches", "boxes"),
    [
        ([(0, 400)], [(0, 0, 400, 100)]),
        ([(0, 198), (202, 400)], [(0, 0, 200, 100), (200, 0, 400, 100)]),
    ],
    ids=["rules run on", "rules stop"],
)
def test_an_edge_parts_two_tables_only_if_their_rules_stop_there(stretches, boxes):
    primitives = page([(y, *ends) for y in YS for ends in stretches], grid(XS, YS)[1])
    logits = np.full((2, 4, N_LOGITS), -9, "f4")
    logits[..., LABEL] = logits[:, 2, CUT_LEFT] = 9
    separators = Separators(np.array(YS, "f4"), np.array(XS, "f4"))
    assert table_regions(primitives, separators, NodeLogits.of(logits)).tables == boxes


@pytest.mark.parametrize(
    ("top_rules", "sides"),
    [([(0, 400), (450, 850)], [(1, 400), (450, 849)]), ([(0, 850)], [(1, 849)])],
    ids=["all rules stop", "one runs on"],
)
def test_tables_side_by_side_are_parted_where_all_their_rules_stop(top_rules, sides):
    across = [(y, x, x + 400) for y in (40, 200) for x in (0, 450)]
    words = [(x, y, x + 80, y + 20) for x in (20, 300, 470, 750) for y in (10, 60, 160)]
    primitives = page([*across, *((0, *ends) for ends in top_rules)], words=words)
    assert [box[::2] for box in detect(primitives, (0, 0, 850, 200)).tables] == sides


@pytest.mark.parametrize(
    ("gap_logit", "words", "spans"),
    [
        (1, [(0, 115, 90, 135)], [(0, 100), (150, 250)]),
        (9, [(0, 115, 90, 135)], [(0, 250)]),
        (1, [], [(0, 250)]),
    ],
    ids=["a heading", "a form's section", "a blank band"],
)
def test_text_between_two_grids_parts_them_unless_it_is_surely_inside(gap_logit, words, spans):
    upper, lower = grid(XS, YS), grid(XS, [150, 200, 250])
    primitives = page(upper[0] + lower[0], upper[1] + lower[1], words)
    found = detect(primitives, (0, 0, 400, 100), (0, 150, 400, 250), outside_logit=gap_logit)
    assert [box[1::2] for box in found.tables] == spans


@pytest.mark.parametrize(
    ("lefts", "top"), [([300], 0), ([10, 210], -34)], ids=["a unit line", "unruled headings"]
)
def test_a_box_leaves_out_the_caption_over_its_top_rule(lefts, top):
    primitives = page(*grid(XS, YS), [(x, -30, x + 80, -10) for x in lefts])
    [found] = detect(primitives, (0, -40, 400, 100)).tables
    assert found.y0 == pytest.approx(top, abs=5)


def test_a_cell_of_prose_does_not_cut_a_closed_form_in_two():
    form = page(*grid(XS, [0, 100, 200, 300, 400, 500]))
    assert detect(form, (0, 0, 400, 200), (0, 300, 400, 500)).tables == [(0, 0, 400, 500)]


def test_a_border_round_a_page_does_not_join_its_table():
    across, down = grid([-100, 500], [-100, 900])
    primitives = page([*across, *((y, 0, 400) for y in YS)], down)
    assert detect(primitives, (0, 0, 400, 100)).tables == [(0, 0, 400, 100)]


def test_a_ruled_row_is_offered_only_if_it_opens_the_page():
    row, lines = grid(XS, [100, 150]), [(0, y, 300, y + 20) for y in (0, 40)]
    assert detect(page(*row, words=lines[:1])).tables == [(0, 100, 400, 150)]
    assert detect(page(*row, words=lines)).tables == []


def test_the_sides_of_a_row_show_it_but_those_of_two_frames_do_not():
    assert detect(page(down=grid([0, 400, 800], [0, 600])[1])).tables == [(0, 0, 800, 600)]
    left, right = (grid([x, x + 380], [0, 600]) for x in (0, 420))
    assert detect(page(left[0] + right[0], left[1] + right[1])).tables == []


def test_a_ruled_grid_that_is_not_taken_for_a_table_is_listed():
    assert detect(page(*grid(XS, YS))) == ([], [(0, 0, 400, 100)])
    assert detect(page(*grid(XS, YS)), (0, 0, 400, 100)).passed_over == []
    assert detect(page(*grid([0, 400], YS))) == ([], [])


def test_a_figure_knows_its_rows_and_its_open_sides():
    across, down = grid(XS, YS)
    [figure] = find_figures(page(across, down[1:-1]))
    assert (figure.n_rows, figure.closed_share) == (2, 1)
    assert (figure.transposed().n_rows, figure.transposed().closed_share) == (4, 0)


def test_the_context_of_a_page_leaves_the_inputs_of_old_weights_alone():
    primitives = page(*grid(XS, YS), words=[(10, 10, 60, 30)])
    separators = propose_separators(primitives)
    plain, own = (one(primitives, separators).features for one in (describe_nodes, describe_page))
    assert (own[..., :N_LAYOUT_FEATURES] == plain[..., :N_LAYOUT_FEATURES]).all()
    assert own[..., N_LAYOUT_FEATURES:].any(axis=-1).all()


def test_a_heading_brings_the_long_prose_under_it_that_shares_its_rules():
    primitives = page([(0, 0, 400), (40, 0, 400)], [(x, 0, 900) for x in (0, 200, 400)])
    [found] = detect(primitives, (200, 0, 400, 40)).tables
    assert found == pytest.approx((0, 0, 400, 900), abs=5)


@pytest.mark.parametrize("bottom", [300, 900], ids=["small", "filling its holder"])
def test_a_nested_table_and_the_form_that_holds_it_are_both_found(bottom):
    form, nested = grid([0, 100, 800], [0, 50, 950]), grid([130, 400, 770], [80, 200, bottom])
    words = [(x, y, x + 50, y + 20) for x in (150, 450) for y in (100, 140, 210, 250)]
    primitives = page(form[0] + nested[0], form[1] + nested[1], words)
    found = detect(primitives, (0, 0, 800, 950)).tables
    assert found == [(0, 0, 800, 950), (130, 80, 770, bottom)]


def test_a_table_that_fills_a_frame_is_found_once():
    frame, nested = grid([0, 800], [0, 950]), grid([30, 400, 770], [30, 200, 900])
    primitives = page(frame[0] + nested[0], frame[1] + nested[1], [(150, 100, 200, 120)])
    for inside in ((0, 0, 800, 950), (30, 30, 770, 900)):
        assert detect(primitives, inside).tables == [(30, 30, 770, 900)]
