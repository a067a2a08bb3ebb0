from random import Random

import numpy as np
import pytest

from hwpgt.entities import CLASSES, LINK_KINDS
from hwpgt.extraction.words import group_boxes
from hwpgt.synth.augment import augmented
from hwpgt.training.bros.examples import Example, bits, some_labelled
from hwpgt.training.bros.tables import LabelledLayout, TextPool, as_recognised
from tests.extraction.bros.tables import BUDGET, FORM, GROUPED, labelled, long_table

SOURCES = [labelled(html) for html in (BUDGET, GROUPED, FORM, long_table(50))]
LINK_BITS = bits(*LINK_KINDS)


def grid_of(source):
    return LabelledLayout.of(source.table, source.words, source.truth, CLASSES)


def with_rows(source, rows):
    table = grid_of(source)
    return table._replace(layout=table.layout.with_rows(rows)).example()


def assert_same_labels(example, source):
    expected = Example.of(source.words, source.truth, CLASSES)
    assert example.texts == expected.texts
    assert (example.classes == expected.classes).all()
    assert (example.relations & LINK_BITS == expected.relations).all()


@pytest.mark.parametrize("source", SOURCES, ids=["budget", "grouped", "form", "long"])
def test_an_untouched_grid_is_the_table_itself(source):
    example = grid_of(source).example()
    assert_same_labels(example, source)
    assert np.allclose(example.boxes_em * 24, [word.box for word in source.words], atol=0.01)


def test_a_repeated_group_is_labelled_as_the_rules_would():
    lines = GROUPED.splitlines()
    repeated = labelled("\n".join([*lines[:4], *lines[2:]]))
    assert_same_labels(with_rows(SOURCES[1], [0, 1, 2, 1, 2, 3, 4]), repeated)


def test_a_row_repeated_within_a_group_lengthens_it():
    longer = GROUPED.replace("2>수도권", "3>수도권").splitlines()
    expected = labelled("\n".join([*longer[:4], *longer[3:]]))
    assert_same_labels(with_rows(SOURCES[1], [0, 1, 2, 2, 3, 4]), expected)


@pytest.mark.parametrize("seed", range(40))
def test_whatever_is_done_to_a_table_its_labels_fit_its_boxes(seed):
    rng, pool = Random(seed), TextPool([("d", "value", "아주 긴 낱말 몇 개")])
    is_real = seed % 2
    grid = grid_of(SOURCES[seed // 2 % 2]) if is_real else LabelledLayout.sample(CLASSES, 60, rng)
    example = grid._replace(
        layout=augmented(grid.layout, rng.randint(10, 120), rng, pool.like)
    ).example()
    boxes = group_boxes(example.boxes_em, example.owners)
    for kind, axis in (("right", 0), ("down", 1)):
        sources, targets = np.nonzero(example.relations & bits(kind))
        assert (boxes[sources, axis + 2] <= boxes[targets, axis]).all()
    values, headers = np.nonzero(example.relations & bits("column_header"))
    assert (boxes[headers, 3] <= boxes[values, 1]).all()
    if is_real:
        is_value = example.classes == CLASSES.index("value")
        for kind in ("row_header", "column_header"):
            assert ((example.relations & bits(kind)).any(axis=1) == is_value).all()
    assert np.unique(as_recognised(example, rng).owners).tolist() == list(range(len(boxes)))


def test_a_smaller_choice_of_tables_is_part_of_a_larger():
    few, more = ({s.table_id for s in some_labelled(SOURCES, n, seed=0)} for n in (2, 3))
    assert (len(few), len(more), few < more) == (2, 3, True)


def test_only_rare_words_are_disguised_and_each_in_one_way():
    names = ["김가람", "이나래", "박다솜", "최라온"]
    pool = TextPool((name, "value", f"성명 {name}") for name in names)
    seen = {tuple(pool.disguised(["성명", "김가람", "(김가람)"], Random(n))) for n in range(20)}
    assert len(seen) == len(names)
    assert all((key, again) == ("성명", f"({name})") for key, name, again in seen)
    alone = TextPool([("one", "key", "성명 주소")])
    assert {alone.disguised(["성명"], Random(n))[0] for n in range(20)} == {"성명"}
