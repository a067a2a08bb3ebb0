from random import Random

import numpy as np
import pytest

from hwpgt.entities import CLASSES
from hwpgt.extraction.bros.cells import Cells, blocks_of
from hwpgt.training.bros.cell_tables import as_parsed, cell_example, true_cells
from hwpgt.training.bros.examples import NAMING_BITS
from hwpgt.training.bros.tables import LabelledLayout
from tests.extraction.bros.tables import BUDGET, FORM, GROUPED, labelled


def laid_out(source):
    return LabelledLayout.of(source.table, source.words, source.truth, CLASSES, source.looks)


@pytest.mark.parametrize("html", [BUDGET, GROUPED, FORM], ids=["budget", "grouped", "form"])
def test_training_sees_a_table_as_inference_does(html):
    source = labelled(html)
    trained, inferred = true_cells(laid_out(source)), Cells.of(source.table, source.looks)
    scale = inferred.xs_em[-1] / trained.xs_em[-1]
    lengths = {name: getattr(trained, name) * scale for name in ("xs_em", "ys_em", "words_em")}
    one, other = blocks_of(trained._replace(**lengths)), blocks_of(inferred)
    assert one.texts == other.texts
    assert np.allclose(one.measures, other.measures, atol=1e-3)


def test_a_faulty_grid_is_still_of_rectangles_that_hold_all_the_words():
    table, counts = laid_out(labelled(BUDGET)), set()
    true = true_cells(table)
    for seed in range(80):
        cells, origins = as_parsed(true, table.layout, Random(seed))
        first, end = cells.extents()
        assert ((end - first).prod(axis=1) == np.bincount(cells.owners.ravel())).all()
        assert len(set(origins[cells.holders])) >= len(set(true.holders)) - 10
        counts.add(np.sign(len(origins) - len(true.texts)))
    assert counts == {-1, 0, 1}


def test_labels_follow_the_words_into_a_faulty_grid():
    table, n_found = laid_out(labelled(GROUPED)), 0
    for seed in range(80):
        blocks, classes, relations = cell_example(table, Random(seed))
        if {"900", "수도권", "영남권"} <= set(blocks.texts):
            value, own, other = map(blocks.texts.index, ("900", "수도권", "영남권"))
            assert [CLASSES[classes[value]], CLASSES[classes[own]]] == ["value", "header"]
            assert relations[value, own] & NAMING_BITS
            assert not relations[value, other] & NAMING_BITS
            n_found += 1
    assert n_found > 50
