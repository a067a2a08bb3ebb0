from dataclasses import replace

import numpy as np
import pytest

from hwpgt.parsers.neural.nodes import describe_nodes
from hwpgt.parsers.neural.phrases import (
    IS_AMOUNT,
    N_TRAITS,
    OPENS_PHRASE,
    find_phrases,
    find_runs,
    parts_only_words,
    word_texts,
    word_traits,
)
from hwpgt.parsers.neural.preprocess import Primitives
from hwpgt.parsers.neural.separators import Separators, propose_separators
from hwpgt.table import Box

NO_RULES = np.zeros((0, 5), "f4")


def line_of(*words, rules=NO_RULES):
    """Each word is its text and its two ends."""
    boxes = np.array([[x0, 0, x1, 20] for _, x0, x1 in words], "f4")
    return Primitives(boxes, NO_RULES, np.array(rules, "f4"), 20, tuple(w[0] for w in words))


def test_a_phrase_ends_at_a_wide_gap_or_a_rule():
    words = ("다", 60, 80), ("가", 0, 20), ("나", 30, 50), ("라", 110, 130)
    assert find_phrases(line_of(*words)) == [[1, 2, 0], [3]]
    assert find_phrases(line_of(*words, rules=[[55, -5, 25, 1, 0]])) == [[1, 2], [0], [3]]


def test_a_run_goes_from_rule_to_rule_but_not_across_an_unruled_table_or_two_lines():
    words = ("구", 0, 20), ("분", 50, 70), ("계", 200, 220), ("1", 300, 320)
    ruled = line_of(*words, rules=[[250, -5, 25, 1, 0]])
    assert find_runs(ruled) == [[0, 1, 2], [3]]
    assert find_runs(line_of(*words)) == [[0, 1], [2], [3]]
    ruled.words[2, 1::2] += 8
    assert find_runs(ruled) == find_phrases(ruled) == [[0], [1], [2], [3]]


def test_many_lines_keep_their_own_words():
    boxes = np.array(
        [[x, y, x + 20, y + 20] for y in range(0, 9000, 30) for x in (0, 30, 60)], "f4"
    )
    phrases = find_phrases(Primitives(boxes, NO_RULES, NO_RULES, 20))
    assert phrases == np.arange(900).reshape(-1, 3).tolist()


def test_letters_go_to_the_boxes_that_they_were_read_in():
    boxes = line_of(("", 0, 20), ("", 32, 52), ("", 62, 130))
    read = [("합계", Box(0, 0, 52, 20)), ("12", Box(62, 0, 90, 20)), ("원", Box(96, 0, 130, 20))]
    assert word_texts(boxes, [[0, 1, 2]], [read]) == ("합", "계", "12 원")


def test_the_networks_see_which_nodes_hold_amounts():
    words = line_of(("△1,234", 0, 60), ("○", 100, 120), ("사업", 130, 170), ("(7.5%)", 220, 280))
    traits = word_traits(words)
    assert traits[:, IS_AMOUNT].tolist() == [1, 0, 0, 1]
    assert traits[:, OPENS_PHRASE].tolist() == [1, 1, 0, 1]

    lines = Separators(np.array([0, 20], "f4"), np.array([0, 30, 80, 200, 280], "f4"))
    wording = describe_nodes(words, lines).features[0, :, -N_TRAITS - 2 :]
    assert wording[:, IS_AMOUNT].tolist() == [1, 1, 0, 1]
    assert not describe_nodes(replace(words, texts=()), lines).features[..., -N_TRAITS:].any()


def test_a_space_in_prose_is_no_column_but_one_between_numbers_may_be():
    assert len(propose_separators(line_of(("사업", 0, 40), ("개요", 52, 92))).xs) == 2
    assert len(propose_separators(line_of(("1,200", 0, 40), ("340", 52, 92))).xs) == 3


@pytest.mark.parametrize(
    ("left", "gaps", "rules", "is_barred"),
    [
        ("장기요양", [17] * 5, [], True),
        ("장기요양", [17] * 3, [], False),
        ("장기요양", [17] * 5, [(108, 0, 200, 1, 0)], False),
        ("장기요양", [17] * 4 + [40] * 2, [], False),
        ("1,200", [17] * 5, [], False),
    ],
    ids=["like wordings", "too few", "ruled", "parts other rows", "tight numbers"],
)
def test_spaces_that_line_up_are_no_edge_of_a_column(left, gaps, rules, is_barred):
    boxes = [
        [x0, 30 * row, x1, 30 * row + 20]
        for row, gap in enumerate(gaps)
        for x0, x1 in ((0, 100), (100 + gap, 200))
    ]
    vertical, texts = np.array(rules, "f4").reshape(-1, 5), (left, "1등급") * len(gaps)
    primitives = Primitives(np.array(boxes, "f4"), NO_RULES, vertical, 20, texts)
    assert parts_only_words(np.array([108], "f4"), primitives).tolist() == [is_barred]
