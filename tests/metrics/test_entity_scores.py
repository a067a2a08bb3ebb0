from dataclasses import replace

import pytest

from hwpgt.entities import Entity, Extraction, Link, facts_of
from hwpgt.metrics.entities import score_extraction, total_entity_scores
from hwpgt.table import Box


def entity(label, text, col, row):
    return Entity(label, (0,), text, Box(100 * col, 30 * row, 100 * col + 60, 30 * row + 20))


TRUTH = Extraction(
    (
        entity("header", "금 액", 1, 0),
        entity("header", "인건비", 0, 1),
        entity("value", "△1,234", 1, 1),
        entity("other", "주: 잠정", 0, 2),
    ),
    (
        Link(2, 0, "column_header"),
        Link(2, 1, "row_header"),
        Link(1, 2, "right"),
        Link(0, 2, "down"),
    ),
)


def changed(index, **fields):
    entities = list(TRUTH.entities)
    entities[index] = replace(entities[index], **fields)
    return replace(TRUTH, entities=tuple(entities))


def linked(*links):
    return replace(TRUTH, links=tuple(Link(*link) for link in links))


CASES = {
    "the truth": (TRUTH, (1, 1, 1, 1)),
    "nothing": (Extraction(), (0, 0, 0, 0)),
    "an equal value": (changed(2, text="-1234"), (1, 1, 1, 1)),
    "a lost sign": (changed(2, text="1,234"), (1, 1, 0, 1)),
    "a header without its spaces": (changed(0, text="금액"), (1, 1, 1, 1)),
    "a misread header": (changed(1, text="인견비"), (1, 1, 0, 1)),
    "a wrong class": (changed(1, label="key"), (3 / 4, 1 / 2, 1, 1)),
    "half the box": (changed(1, box=Box(0, 30, 30, 50)), (1, 1, 1, 1)),
    "under half the box": (changed(1, box=Box(0, 30, 29, 50)), (3 / 4, 1 / 2, 1, 1 / 2)),
    "one header of two": (linked((2, 0, "column_header")), (1, 2 / 3, 0, 0)),
    "one header too many": (linked(*TRUTH.links, (2, 3, "row_header")), (1, 4 / 5, 0, 1)),
    "links the wrong way": (linked((0, 2, "column_header"), (1, 2, "down")), (1, 0, 0, 0)),
    "everything twice": (
        Extraction(
            TRUTH.entities * 2, (*TRUTH.links, *(Link(s + 4, t + 4, k) for s, t, k in TRUTH.links))
        ),
        (2 / 3, 2 / 3, 1, 2 / 3),
    ),
}


@pytest.mark.parametrize(("prediction", "expected"), CASES.values(), ids=CASES)
def test_known_values(prediction, expected):
    scores = score_extraction(TRUTH, prediction)
    found = (scores.entity_f1, scores.link_f1, scores.record_match, scores.neighbour_link_f1)
    assert found == pytest.approx(expected)


def test_one_record_answers_for_one_of_two_that_say_the_same():
    twice = CASES["everything twice"][0]
    assert score_extraction(twice, TRUTH).record_match == 1 / 2


def test_rates_are_summed_counts_and_an_undecided_table_has_only_neighbours():
    undecided = Extraction(tuple(replace(e, label=None) for e in TRUTH.entities), TRUTH.links[2:])
    pairs = [(TRUTH, TRUTH), (TRUTH, Extraction()), (undecided, TRUTH), (Extraction(), TRUTH)]
    total = total_entity_scores(score_extraction(*pair) for pair in pairs)
    assert (total.entity_f1, total.record_match) == (2 / 3, 1 / 2)
    assert (total.neighbour_link_f1, total.entity_coverage) == (4 / 5, 1 / 2)


def test_only_a_grid_can_say_that_neighbours_are_wrong():
    form = replace(TRUTH, links=TRUTH.links[:2])
    assert score_extraction(form, TRUTH).neighbour_link_f1 == 0
    assert score_extraction(form, TRUTH, has_grid=False).neighbour_link_f1 is None


def test_a_centred_section_row_comes_before_the_row_s_own_header():
    def entity(label, text, x, y):
        return Entity(label, (), text, Box(x, y, x + 20, y + 10))

    headers = [
        entity("header", *each) for each in (("공공", 30, 40), ("수도권", 90, 0), ("분양", 0, 20))
    ]
    links = tuple(Link(3, index, "row_header") for index in range(3))
    [fact] = facts_of(Extraction((*headers, entity("value", "1", 150, 40)), links))
    assert [header.text for header in fact.row_headers] == ["수도권", "분양", "공공"]
