from dataclasses import replace
from random import Random

import torch

from hwpgt.parsers.neural.nodes import LABEL
from hwpgt.parsers.neural.structure_net import StructureNet, StructureShape
from hwpgt.training.detection import detection_score, find_phase, find_targets
from hwpgt.training.loop import fit
from hwpgt.training.synthetic_pages import side_by_side, two_columns


def test_an_ignored_region_teaches_nothing_and_a_layout_little():
    page = side_by_side(50, Random(0))
    none = page.tables[:0]
    as_table = find_targets(page)
    inside = as_table.targets[..., LABEL]
    as_layout = find_targets(replace(page, tables=none, layouts=page.tables))
    as_ignored = find_targets(replace(page, tables=none, ignored=page.tables))
    weights = [one.weights[..., LABEL][inside].sum() for one in (as_table, as_layout, as_ignored)]
    assert weights[0] > 2 * weights[1] > weights[2] == 0
    assert not as_layout.targets.any()


def test_the_network_learns_from_nothing_to_find_tables(tmp_path):
    def pages(seeds):
        makers = side_by_side, two_columns
        return [(str(seed), makers[seed % 2](50, Random(seed))) for seed in seeds]

    torch.manual_seed(0)
    network, held_out = StructureNet(StructureShape(24, 1)), pages(range(8))
    before = detection_score(network, held_out)
    fit(find_phase(network, pages(range(8, 28)), [], 40, 0.03), tmp_path, 0, lambda steps, _: steps)
    after = detection_score(network, held_out)
    assert after > max(before + 0.2, 0.6)
