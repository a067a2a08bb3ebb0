"""Muon (Jordan et al., 2024) for the inner weights of a network, and AdamW for the rest.

torch's own Muon takes no convolutions and works in bfloat16, which most CPUs only emulate.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.92
_WEIGHT_DECAY = 0.05
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_NEWTON_SCHULZ_STEPS = 4
# Gives an update the size of AdamW's, so that one learning rate serves both.
_UPDATE_RMS = 0.2
_MIN_INNER_SIZE = 20


def optimisers_for(network: nn.Module) -> list[torch.optim.Optimizer]:
    inner = {
        module.weight: None
        for module in network.modules()
        if isinstance(module, nn.Linear | nn.Conv1d | nn.Conv2d)
        and min(module.weight.flatten(1).shape) >= _MIN_INNER_SIZE
    }
    rest = [weight for weight in network.parameters() if weight not in inner]
    return [Muon(inner), torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0.01, fused=True)]


class Muon(torch.optim.Optimizer):
    def __init__(self, weights: Iterable[Tensor]) -> None:
        super().__init__(list(weights), {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 1 - _MOMENTUM)
                update = _orthogonalised(weight.grad.lerp(momentum, _MOMENTUM).flatten(1))
                size = group["lr"] * _UPDATE_RMS * max(update.shape) ** 0.5
                weight.mul_(1 - group["lr"] * _WEIGHT_DECAY)
                weight.sub_(update.reshape(weight.shape), alpha=size)


def _orthogonalised(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
