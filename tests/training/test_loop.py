from dataclasses import replace

import pytest
import torch

from hwpgt.errors import HwpgtError
from hwpgt.training import loop
from hwpgt.training.loop import Phase, fit


def phase(stop_after=None, repeats=1):
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(24, 24), torch.nn.Linear(24, 1))
    losses = []

    def sample(rng):
        return torch.randn(32, 24, generator=torch.Generator().manual_seed(rng.getrandbits(32)))

    def loss(inputs):
        if len(losses) == stop_after:
            raise KeyboardInterrupt
        losses.append((network(inputs)[:, 0] - inputs[:, 0]).square().mean())
        return losses[-1]

    return Phase("sum", network, sample, loss, 80, 0.02, 0.5, repeats=repeats), losses


def run(one, folder, seed=0, n_workers=None):
    fit(one, folder, seed, lambda steps, _: steps, n_workers)
    return torch.cat([weight.flatten() for weight in one.network.parameters()])


def test_it_learns(tmp_path):
    one, losses = phase()
    run(one, tmp_path)
    assert losses[-1] < losses[0] / 100


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_resumed_run_ends_as_an_unbroken_one_and_another_seed_does_not(
    tmp_path, monkeypatch, repeats
):
    monkeypatch.setattr(loop, "_BATCHES_BETWEEN_REPEATS", 2)
    unbroken = run(phase(repeats=repeats)[0], tmp_path / "unbroken")
    assert not torch.equal(run(phase(repeats=repeats)[0], tmp_path / "other", seed=1), unbroken)
    monkeypatch.setattr(loop, "_CHECKPOINT_EVERY_S", -1)
    with pytest.raises(KeyboardInterrupt):
        run(phase(31, repeats)[0], tmp_path / "broken")
    resumed, losses = phase(repeats=repeats)
    assert torch.equal(run(resumed, tmp_path / "broken"), unbroken)
    assert len(losses) == 49


def test_weights_that_have_diverged_are_not_saved(tmp_path):
    one, _ = phase()
    with pytest.raises(HwpgtError, match="sum diverged by step 2"):
        run(replace(one, loss=lambda batch: one.loss(batch) * torch.inf, n_steps=2), tmp_path)
    assert not list(tmp_path.iterdir())


def test_workers_sample_the_same_batches(tmp_path):
    assert torch.equal(
        run(phase()[0], tmp_path / "a", n_workers=2), run(phase()[0], tmp_path / "b")
    )


def test_a_repeated_batch_comes_again_after_others(tmp_path):
    one, _ = phase(repeats=3)
    seen = []

    def loss(batch):
        seen.append(batch.sum().item())
        return one.loss(batch)

    run(replace(one, loss=loss), tmp_path)
    assert len(set(seen)) == 27
    assert all(seen[step] != seen[step - 1] for step in range(30, 80))


def test_a_phase_ends_with_the_weights_that_validated_best_even_if_resumed(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_MIN_STEPS_BETWEEN_VALIDATIONS", 20)
    scores, seen = iter([1, 3, 2, 2]), []

    def validated(one):
        def validate():
            seen.append(torch.cat([weight.flatten() for weight in one.network.parameters()]))
            return next(scores)

        return replace(one, validate=validate)

    with pytest.raises(KeyboardInterrupt):
        run(validated(phase(stop_after=50)[0]), tmp_path)
    assert torch.equal(run(validated(phase()[0]), tmp_path), seen[1])
    assert not torch.equal(seen[1], seen[3])
    assert "validation 3.0000" in (tmp_path / "sum.log").read_text()
