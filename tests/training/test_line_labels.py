from random import Random

import numpy as np

from hwpgt.parsers.neural.preprocess import Marks
from hwpgt.parsers.neural.separators import propose_lattice
from hwpgt.training.augment import restyle_grid
from hwpgt.training.structure import NO_LINE, label_rows
from hwpgt.training.synthetic_tables import made_up_grid

WORDS = np.array([[10, 5, 90, 25], [10, 30, 90, 50], [10, 100, 90, 120]], np.float32)
LINES = np.array([0, 27, 60, 80, 95, 130], np.float32)
NO_RULES = np.zeros((0, 5), np.float32)


def label(rules):
    marks = Marks(WORDS, rules, NO_RULES, 20)
    true_ys, true_xs = np.array([0, 80, 130], np.float32), np.array([0, 100], np.float32)
    return label_rows(marks, LINES, true_ys, true_xs, np.array([[0], [1]])).stands_for.tolist()


def test_any_line_in_an_unruled_gap_will_do_but_not_one_inside_a_cell():
    assert label(NO_RULES) == [NO_LINE, NO_LINE, 1, 1, 1, NO_LINE]


def test_only_the_rule_will_do_where_there_is_one():
    rule = np.array([[80, 0, 100, 1, 0]], np.float32)
    assert label(rule) == [NO_LINE, NO_LINE, NO_LINE, 1, NO_LINE, NO_LINE]


def test_the_lattice_can_express_nearly_every_made_up_table():
    n_whole = 0
    for seed in range(100):
        rng = Random(seed)
        grid = restyle_grid(made_up_grid(rng), rng)
        lines = propose_lattice(grid.marks).ys
        labels = label_rows(grid.marks, lines, grid.ys, grid.xs, grid.owners)
        n_whole += len(labels.choose(rng)) == len(grid.owners) - 1
    assert n_whole >= 90
