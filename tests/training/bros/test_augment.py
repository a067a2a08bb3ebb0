from random import Random

import numpy as np
import pytest

from hwpgt.entities import CLASSES, LINK_KINDS
from hwpgt.extraction.words import group_boxes
from hwpgt.training.bros.augment import degraded, reshaped, respaced, reworded
from hwpgt.training.bros.examples import Example, bits, some_labelled
from hwpgt.training.bros.layout import LabelledGrid, TextPool, roles_of
from hwpgt.training.bros.synthetic_tables import sample_grid
from tests.extraction.bros.tables import BUDGET, FORM, GROUPED, labelled, long_table

SOURCES = [labelled(html) for html in (BUDGET, GROUPED, FORM, long_table(50))]
LINK_BITS = bits(*LINK_KINDS)


def grid_of(source):
    return LabelledGrid.of(
        source.table, source.words, source.truth, CLASSES, roles_of(source.truth)
    )


def assert_same_labels(example, source):
    expected = Example.of(source.words, source.truth, CLASSES)
    assert example.texts == expected.texts
    assert (example.classes == expected.classes).all()
    assert (example.relations & LINK_BITS == expected.relations).all()


@pytest.mark.parametrize("source", SOURCES, ids=["budget", "grouped", "form", "long"])
def test_an_untouched_grid_is_the_table_itself(source):
    example = grid_of(source).laid_out()
    assert_same_labels(example, source)
    assert np.allclose(example.boxes_em * 24, [word.box for word in source.words], atol=0.01)


def test_a_repeated_group_is_labelled_as_the_rules_would():
    lines = GROUPED.splitlines()
    repeated = labelled("\n".join([*lines[:4], *lines[2:]]))
    assert_same_labels(grid_of(SOURCES[1]).with_rows([0, 1, 2, 1, 2, 3, 4]).laid_out(), repeated)


def test_a_row_repeated_within_a_group_lengthens_it():
    longer = GROUPED.replace("2>수도권", "3>수도권").splitlines()
    expected = labelled("\n".join([*longer[:4], *longer[3:]]))
    assert_same_labels(grid_of(SOURCES[1]).with_rows([0, 1, 2, 2, 3, 4]).laid_out(), expected)


@pytest.mark.parametrize("seed", range(40))
def test_whatever_is_done_to_a_table_its_labels_fit_its_boxes(seed):
    rng, pool = Random(seed), TextPool([("d", "value label", "아주 긴 낱말 몇 개")])
    is_real = seed % 2
    grid = grid_of(SOURCES[seed // 2 % 2]) if is_real else sample_grid(pool, CLASSES, 60, rng)
    grid = reworded(reshaped(grid, rng.randint(10, 120), rng), pool, rng)
    example = respaced(grid, rng).laid_out()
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
    assert np.unique(degraded(example, rng).owners).tolist() == list(range(len(boxes)))


def test_a_smaller_choice_of_tables_is_part_of_a_larger():
    few, more = ({s.table_id for s in some_labelled(SOURCES, n, seed=0)} for n in (2, 3))
    assert (len(few), len(more), few < more) == (2, 3, True)
