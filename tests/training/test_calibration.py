import pytest
import torch

from hwpgt.parsers.neural.confidence import Evidence
from hwpgt.parsers.neural.confidence_net import ConfidenceNet
from hwpgt.training.calibration import Outcomes, fit_confidence


def outcomes(n_tables, seed):
    """The recogniser is far too sure of itself, and the structure networks far too unsure."""
    rng, network = torch.Generator().manual_seed(seed), ConfidenceNet()
    for _ in range(n_tables):
        place, text = (torch.zeros(50, one.in_features) for one in (network.place, network.text))
        place[:, 0], text[:, 0] = torch.rand(2, 50, generator=rng)
        chance = (14 - 10 * place[:, 0]).sigmoid() * (8 - 11 * text[:, 0]).sigmoid()
        yield Outcomes(
            Evidence(place.numpy(), text.numpy()), torch.rand(50, generator=rng) < chance
        )


def test_fitted_confidences_are_the_shares_that_are_right_and_name_the_cause():
    network = ConfidenceNet()
    fit_confidence(network, list(outcomes(100, seed=0)))
    cells = [
        (confidence, doubts, is_right)
        for evidence, rights in outcomes(100, seed=1)
        for (confidence, doubts), is_right in zip(
            network.fitted().judge(evidence), rights.tolist(), strict=True
        )
    ]
    for low, high in ((0, 0.5), (0.5, 0.9), (0.9, 1)):
        band = torch.tensor([(sure, right) for sure, _, right in cells if low <= sure < high])
        confidence, share_right = band.mean(0).tolist()
        assert confidence == pytest.approx(share_right, abs=0.04)
    assert {doubts for _, doubts, _ in cells} == {(), ("text",)}


def test_one_small_table_changes_little():
    network, (one,) = ConfidenceNet(), outcomes(1, seed=0)
    before = network(one.evidence).sigmoid()
    fit_confidence(network, [Outcomes(Evidence(*(e[:3] for e in one.evidence)), torch.ones(3) > 0)])
    assert (network(one.evidence).sigmoid() - before).abs().mean() < 0.05
