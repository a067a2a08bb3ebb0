from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch

from hwpgt.extraction.bros.network import Network
from hwpgt.training.bros.phases import (
    AREA_SHARE,
    FineTuning,
    Pretraining,
    area_mask,
    corrupted,
)
from hwpgt.training.bros.sampling import TableSampler
from hwpgt.training.bros.settings import BrosSettings
from tests.extraction.bros.tables import BUDGET, FORM, GROUPED, TINY, labelled, long_table


def test_areas_are_patches_of_neighbours_within_their_share():
    corners = np.indices((20, 20)).reshape(2, -1).T * np.array([4, 2])
    boxes = np.hstack([corners, corners + np.array([3, 1])]).astype(np.float32)
    masks = np.array([area_mask(boxes, np.random.default_rng(seed)) for seed in range(20)])
    assert AREA_SHARE - 0.02 < masks.mean() <= masks.mean(axis=1).max() <= AREA_SHARE
    beside = masks[:, 1:][masks[:, :-1]].mean()
    assert beside > 3 * AREA_SHARE


def test_masked_tokens_are_hidden_replaced_or_kept_80_10_10():
    bags, masked = np.arange(2, 20_002).reshape(-1, 2), np.arange(10_000) % 2 == 0
    result = corrupted(bags, masked, 1, np.random.default_rng(0))
    assert (result[~masked] == bags[~masked]).all()
    assert (result[masked] == [1, 0]).all(axis=1).mean() == pytest.approx(0.8, abs=0.02)
    assert (result[masked] == bags[masked]).all(axis=1).mean() == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize("loose_share", [0, 1])
@pytest.mark.parametrize(("masks_areas", "share"), [(True, 0.26), (False, 0.15)])
def test_both_maskings_add_up_and_spare_the_padding(masks_areas, share, loose_share):
    settings = BrosSettings(batch_tokens=3000, loose_share=loose_share)
    sampler = TableSampler([labelled(long_table(18))], TINY, settings)
    batches = Pretraining(Network(TINY), sampler, masks_areas).sample(Random(0))
    n_tokens = 0
    for batch in batches:
        is_token = batch.words.token_words.flatten() >= 0
        assert is_token[batch.places].all()
        assert (batch.bags != sampler.tokenizer.mask_id).all()
        assert (batch.cells is None) == loose_share
        n_tokens += int(is_token.sum())
    assert sum(len(b.places) for b in batches) / n_tokens == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize("order", ["yx", "xy", "shuffled"])
def test_targets_follow_the_words_into_any_order(order):
    sources = [labelled(html) for html in (BUDGET, GROUPED, FORM, long_table(50))]
    config = replace(TINY, order=order)
    task = FineTuning(
        Network(config),
        TableSampler(
            sources, config, BrosSettings(batch_tokens=200, made_up_share=0.5, loose_share=1)
        ),
    )
    words, entities, targets = task.sample(Random(1))
    assert words.bags.shape[1] <= config.window_tokens
    for owners, firsts, after in zip(*entities[:2], targets.after, strict=True):
        for entity, word in enumerate(firsts[firsts >= 0].tolist()):
            chain = [word]
            while after[chain[-1]] >= 0:
                chain.append(int(after[chain[-1]]))
            assert sorted(chain) == torch.nonzero(owners == entity).flatten().tolist()
