from random import Random

import numpy as np
import pytest
import torch
from torch.nn import functional

from hwpgt.parsers.neural.structure_net import (
    COLUMN_LINE,
    N_LOGITS,
    ROW_LINE,
    LatticeNet,
    SiteBatch,
)
from hwpgt.training.structure import LessonBatch, lesson_loss, merge_lesson, split_lesson
from hwpgt.training.synthetic_tables import made_up_grid


def lessons(make, n=4):
    return [make(made_up_grid(Random(seed)), Random(seed)) for seed in range(n)]


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    return LatticeNet().eval()


def test_a_lattice_is_judged_alike_alone_and_in_a_batch(network):
    lattices = [lesson.sites for lesson in lessons(split_lesson)]
    alone = torch.cat([network(SiteBatch.of([sites])) for sites in lattices])
    torch.testing.assert_close(network(SiteBatch.of(lattices)), alone, atol=1e-4, rtol=1e-4)


def test_the_sites_along_a_line_share_its_logit(network):
    sites = lessons(split_lesson, 1)[0].sites
    logits = network(SiteBatch.of([sites])).view(*sites.has_words.shape, N_LOGITS)
    assert (logits[..., ROW_LINE] == logits[:, :1, ROW_LINE]).all()
    assert (logits[..., COLUMN_LINE] == logits[:1, :, COLUMN_LINE]).all()
    assert logits[:, 0, ROW_LINE].std() > 0


@pytest.mark.parametrize("make", [split_lesson, merge_lesson])
def test_the_loss_of_a_batch_is_the_mean_of_its_lessons(network, make):
    expected = []
    for lesson in lessons(make):
        logits = network(SiteBatch.of([lesson.sites])).view(-1)
        weights, targets = (torch.tensor(one).view(-1) for one in (lesson.weights, lesson.targets))
        losses = weights * functional.softplus(torch.where(targets, -logits, logits))
        for choice in lesson.choices:
            chances = logits[choice].sigmoid()
            exactly_one = (1 - chances).prod() * (chances / (1 - chances)).sum()
            losses[choice] = -weights[choice] * exactly_one.log() / len(choice)
        expected.append(losses.sum().item())
    loss = lesson_loss(network, LessonBatch.of(lessons(make)))
    assert loss.item() == pytest.approx(np.mean(expected), rel=1e-3)


def test_the_loss_of_a_blank_batch_is_on_the_device_of_the_others():
    assert lesson_loss(LatticeNet().to("meta"), None).device.type == "meta"
