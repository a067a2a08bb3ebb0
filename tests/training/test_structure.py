from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch
from torch.nn import functional

from hwpgt.parsers.neural.model import Model
from hwpgt.parsers.neural.nodes import COLUMN_LINE, CUT_ABOVE, LACKS_ROW, N_LOGITS, ROW_LINE
from hwpgt.parsers.neural.preprocess import Primitives
from hwpgt.parsers.neural.separators import propose_separators
from hwpgt.parsers.neural.structure_net import NodeBatch, StructureNet
from hwpgt.training.examples import Examples, TableExample
from hwpgt.training.loop import fit
from hwpgt.training.settings import TrainingSettings
from hwpgt.training.structure import (
    NO_LINE,
    TargetBatch,
    label_rows,
    merge_targets,
    split_targets,
    structure_loss,
    structure_phases,
)
from hwpgt.training.synthetic_tables import sample_grid

WORDS = np.array([[10, 5, 90, 25], [10, 30, 90, 50], [10, 100, 90, 120]], np.float32)
LINES = np.array([0, 27, 60, 80, 95, 130], np.float32)
NO_RULES = np.zeros((0, 5), np.float32)


def label(rules):
    primitives = Primitives(WORDS, rules, NO_RULES, 20)
    true_ys, true_xs = np.array([0, 80, 130], np.float32), np.array([0, 100], np.float32)
    return label_rows(primitives, LINES, true_ys, true_xs, np.array([[0], [1]])).stands_for.tolist()


def targets_of(make, n=4):
    return [make(sample_grid(Random(seed)), Random(seed)) for seed in range(n)]


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    return StructureNet().eval()


def test_any_line_in_an_unruled_gap_will_do_but_not_one_inside_a_cell():
    assert label(NO_RULES) == [NO_LINE, NO_LINE, 1, 1, 1, NO_LINE]


def test_only_the_rule_will_do_where_there_is_one():
    rule = np.array([[80, 0, 100, 1, 0]], np.float32)
    assert label(rule) == [NO_LINE, NO_LINE, NO_LINE, 1, NO_LINE, NO_LINE]


def test_the_candidates_can_express_nearly_every_synthetic_table():
    n_whole = 0
    for seed in range(100):
        rng = Random(seed)
        grid = sample_grid(rng)
        lines = propose_separators(grid.primitives).ys
        labels = label_rows(grid.primitives, lines, grid.ys, grid.xs, grid.owners)
        n_whole += len(labels.choose(rng)) == len(grid.owners) - 1
    assert n_whole >= 90


def test_a_grid_is_scored_alike_alone_and_in_a_batch(network):
    grids = [one.nodes for one in targets_of(split_targets)]
    alone = torch.cat([network(NodeBatch.of([nodes])) for nodes in grids])
    torch.testing.assert_close(network(NodeBatch.of(grids)), alone, atol=1e-4, rtol=1e-4)


def test_the_nodes_along_a_line_share_its_logit(network):
    nodes = targets_of(split_targets, 1)[0].nodes
    logits = network(NodeBatch.of([nodes])).view(*nodes.has_words.shape, N_LOGITS)
    assert (logits[..., ROW_LINE] == logits[:, :1, ROW_LINE]).all()
    assert (logits[..., COLUMN_LINE] == logits[:1, :, COLUMN_LINE]).all()
    assert logits[:, 0, ROW_LINE].std() > 0


@pytest.mark.parametrize("make", [split_targets, merge_targets])
def test_the_loss_of_a_batch_is_the_mean_of_its_examples(network, make):
    expected = []
    for one in targets_of(make):
        logits = network(NodeBatch.of([one.nodes])).view(-1)
        weights, targets = (torch.tensor(one).view(-1) for one in (one.weights, one.targets))
        losses = weights * functional.softplus(torch.where(targets, -logits, logits))
        for choice in one.choices:
            probabilities = logits[choice].sigmoid()
            exactly_one = (1 - probabilities).prod() * (probabilities / (1 - probabilities)).sum()
            losses[choice] = -weights[choice] * exactly_one.log() / len(choice)
        expected.append(losses.sum().item())
    loss = structure_loss(network, TargetBatch.of(targets_of(make)))
    assert loss.item() == pytest.approx(np.mean(expected), rel=1e-3)


def test_the_loss_of_a_blank_batch_is_on_the_device_of_the_others():
    assert structure_loss(StructureNet().to("meta"), None).device.type == "meta"


@pytest.mark.parametrize("name", ["split", "merge"])
def test_each_network_learns_from_nothing_what_holds_for_unseen_tables(name, tmp_path):
    def examples(seeds):
        grids = (sample_grid(Random(f"example {seed}")) for seed in seeds)
        return Examples([("a", TableExample(grid, [], [], "data", "ruled")) for grid in grids])

    torch.manual_seed(0)
    phases = structure_phases(
        Model(), examples(range(5)), examples(range(5, 35)), TrainingSettings(), rate=0.03
    )
    (phase,) = (replace(one, n_steps=16) for one in phases if one.name == name)
    unseen = phase.sample(Random("unseen"))
    loss, share_right = phase.loss(unseen).item(), phase.validate()
    fit(phase, tmp_path, 0, lambda steps, _: steps)
    assert phase.loss(unseen).item() < 0.6 * loss
    assert phase.validate() > share_right


def test_merge_is_told_of_each_line_that_is_needless_or_missing():
    n_spoilt = 0
    for seed in range(40):
        grid = sample_grid(Random(seed))
        one = merge_targets(grid, Random(seed))
        targets = one.targets
        n_real = 1 + targets[1:, 0, ROW_LINE].sum()
        assert targets[..., LACKS_ROW].any() == (n_real < len(grid.owners))
        is_cut = (targets * one.weights)[1:, :, CUT_ABOVE].any(axis=1)
        assert not (is_cut & ~targets[1:, 0, ROW_LINE]).any()
        n_spoilt += not n_real == len(targets) == len(grid.owners)
    assert 5 < n_spoilt < 30
