"""Lessons as one batch, and the loss of a lattice network on it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hwpgt.parsers.neural.lattice_net import LatticeNet
from hwpgt.parsers.neural.site_batch import SiteBatch
from hwpgt.training.lattice_lessons import Lesson

_NO_LOGIT = -1


class LessonBatch(NamedTuple):
    sites: SiteBatch
    targets: Tensor
    weights: Tensor
    choices: Tensor
    """A row of flat indices for each set of logits of which one should be true, padded."""

    @classmethod
    def of(cls, lessons: Sequence[Lesson]) -> LessonBatch:
        starts = np.cumsum([0, *(lesson.targets.size for lesson in lessons)])[:-1]
        sets = [
            start + choice
            for start, lesson in zip(starts, lessons, strict=True)
            for choice in lesson.choices
        ]
        choices = np.full((len(sets), max(map(len, sets), default=1)), _NO_LOGIT)
        for row, choice in zip(choices, sets, strict=True):
            row[: len(choice)] = choice
        targets = np.concatenate([lesson.targets.ravel() for lesson in lessons])
        weights = np.concatenate([lesson.weights.ravel() for lesson in lessons]) / len(lessons)
        sites = SiteBatch.of([lesson.sites for lesson in lessons])
        return cls(sites, *map(torch.from_numpy, (targets, weights, choices)))


def lesson_loss(network: LatticeNet, batch: LessonBatch | None) -> Tensor:
    device = next(network.parameters()).device
    if batch is None:
        # Every page drawn was blank.
        return torch.zeros((), device=device, requires_grad=True)
    targets, weights, choices = (tensor.to(device, non_blocking=True) for tensor in batch[1:])
    logits = network(batch.sites.to(device)).view(-1)
    loss = functional.binary_cross_entropy_with_logits(
        logits, targets.float(), weights, reduction="sum"
    )
    # A choice's logits were charged as all false. This makes it the chance of exactly one true.
    offered = logits.gather(0, choices.clamp(min=0).view(-1)).view(choices.shape)
    chosen = offered.masked_fill(choices == _NO_LOGIT, -torch.inf).logsumexp(dim=1)
    return loss - torch.sum(weights[choices[:, 0]] * chosen)
