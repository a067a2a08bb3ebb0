"""Muon (Jordan et al., 2024) for the inner weights of a network, and AdamW for the rest.

torch's own Muon takes no convolutions and works in bfloat16, which most CPUs only emulate.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, cast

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
        (group,) = self.param_groups
        # Weights of one shape go together: a GPU would otherwise wait on thousands of tiny calls.
        alike = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is not None:
                alike[weight.shape].append(weight)
        for weights in alike.values():
            self._update(weights, group["lr"])

    def _update(self, weights: list[Tensor], rate: float) -> None:
        for weight in weights:
            if not self.state[weight]:
                self.state[weight]["momentum"] = torch.zeros_like(weight)
        momenta = [self.state[weight]["momentum"] for weight in weights]
        gradients = [cast(Tensor, weight.grad) for weight in weights]
        torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
        ahead = torch.stack(torch._foreach_lerp(gradients, momenta, _MOMENTUM))
        updates = _orthogonalised(ahead.flatten(2))
        size = rate * _UPDATE_RMS * max(updates.shape[1:]) ** 0.5
        torch._foreach_mul_(weights, 1 - rate * _WEIGHT_DECAY)
        torch._foreach_sub_(weights, updates.reshape(ahead.shape).unbind(), alpha=size)


def _orthogonalised(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT.contiguous()
    a, b, c = _NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrices @ matrices.mT
        mixed = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        matrices = torch.baddbmm(matrices, mixed, matrices, beta=a)
    return matrices
