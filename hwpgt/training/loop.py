"""The training loop that every network shares. It can stop and resume at any checkpoint."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, Generic, TypeVar, cast

import cv2
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from hwpgt.dataset.shards import atomic_file
from hwpgt.errors import HwpgtError
from hwpgt.execution.processes import usable_cores

# MERGED training.muon
# Muon (Jordan et al., 2024) for the inner weights of a network, and AdamW for the rest.
#
# torch's own Muon takes no convolutions and works in bfloat16, which most CPUs only emulate.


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


# MERGED training.loop
# The training loop that every network shares. It can stop and resume at any checkpoint.


_WARM_UP_STEPS = 40
_CHECKPOINT_EVERY_S = 60
_MAX_GRADIENT_NORM = 2.0
_MAX_WORKERS = 15
_DRAWS_BETWEEN_REPEATS = 100

Progress = Callable[[Iterable[int], str], Iterable[int]]
Batch = TypeVar("Batch")


@dataclass(frozen=True)
class Phase(Generic[Batch]):
    name: str
    network: nn.Module
    draw: Callable[[Random], Batch]
    """Uses no other source of chance, and no GPU: it may run in a worker process."""
    loss: Callable[[Batch], Tensor]
    """Moves the batch to the network's device. Its tensors are pinned, if it is a tuple of them."""
    n_steps: int
    learning_rate: float
    decay_share: float
    """The last part of the steps, over which the rate falls to nothing."""
    optimisers: Callable[[nn.Module], list[torch.optim.Optimizer]] = optimisers_for
    repeats: int = 1
    """How many steps use each batch. A GPU learns from one sooner than the cores can draw it."""

    def rate_at(self, step: int) -> float:
        left = (self.n_steps - step) / max(self.decay_share * self.n_steps, 1)
        return self.learning_rate * min((step + 1) / _WARM_UP_STEPS, left, 1)


def fit(
    phase: Phase[Any], folder: Path, seed: int, progress: Progress, n_workers: int | None = None
) -> None:
    """Train in place. `folder` gets NAME.checkpoint, and NAME.log with the loss at each.

    By default, a GPU is fed by a process on each spare core. Their number changes no batch.
    """
    network, optimisers = phase.network, phase.optimisers(phase.network)
    checkpoint = folder / f"{phase.name}.checkpoint"
    first_step = _restore(checkpoint, network, optimisers) if checkpoint.exists() else 0
    device_type = next(network.parameters()).device.type
    on_gpu = device_type == "cuda"
    if n_workers is None:
        n_workers = min(usable_cores() - 1, _MAX_WORKERS) if on_gpu else 0
    # Older cards, such as the T4, only emulate bfloat16.
    mixed = on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
    steps = range(first_step, phase.n_steps)
    draw = partial(_batches, _Draws(phase, seed), n_workers=n_workers, pinned=on_gpu)
    batches = _repeated(draw, steps, phase.repeats)
    # Late in training, tiny gradients would otherwise slow a CPU several times over.
    torch.set_flush_denormal(True)
    network.train()
    saved_at, losses = time.monotonic(), []
    for step in progress(steps, f"Training: {phase.name}"):
        with torch.autocast(device_type, torch.bfloat16, enabled=mixed):
            loss = phase.loss(next(batches))
        network.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT_NORM)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = phase.rate_at(step)
            optimiser.step()
        losses.append(loss.detach())
        if step + 1 == phase.n_steps or time.monotonic() - saved_at > _CHECKPOINT_EVERY_S:
            if not all(weight.isfinite().all() for weight in network.state_dict().values()):
                raise HwpgtError(
                    f"Training of {phase.name} diverged by step {step + 1}. "
                    "Train into a new folder with a lower learning rate."
                )
            _save(checkpoint, network, optimisers, step + 1)
            with (folder / f"{phase.name}.log").open("a", encoding="utf-8") as log:
                log.write(f"step {step + 1}\tloss {torch.stack(losses).mean():.4f}\n")
            saved_at, losses = time.monotonic(), []
    torch.set_flush_denormal(False)
    network.eval()


@dataclass(frozen=True)
class _Draws(Dataset[Any]):
    phase: Phase[Any]
    seed: int

    def __getitem__(self, number: int) -> Any:
        # Seeding each batch anew makes a resumed run equal to an unbroken one.
        return self.phase.draw(Random(f"{self.seed} {self.phase.name} {number}"))


def _repeated(draw: Callable[[range], Iterator[Any]], steps: range, repeats: int) -> Iterator[Any]:
    """A batch for each step: a new one, then `repeats` - 1 that came a good while before."""
    reach = (repeats - 1) * _DRAWS_BETWEEN_REPEATS
    numbers = range(max(steps.start // repeats - reach, 0), -(-steps.stop // repeats))
    recent: deque[Any] = deque(maxlen=reach + 1)
    for number, batch in zip(numbers, draw(numbers), strict=True):
        recent.append(batch)
        for repeat in range(repeats):
            if number * repeats + repeat in steps:
                back = min(repeat * _DRAWS_BETWEEN_REPEATS, number * repeat // repeats)
                yield recent[-1 - back]


def _batches(draws: _Draws, numbers: range, n_workers: int, pinned: bool) -> Iterator[Any]:
    if not n_workers:
        yield from map(draws.__getitem__, numbers)
        return
    yield from DataLoader(
        draws,
        batch_size=None,
        sampler=numbers,
        num_workers=n_workers,
        collate_fn=lambda batch: batch,
        pin_memory=pinned,
        worker_init_fn=lambda _: cv2.setNumThreads(0),
        # Forked, so that the examples are shared rather than copied to each.
        multiprocessing_context="fork",
        generator=torch.Generator(),
    )


def _save(
    path: Path, network: nn.Module, optimisers: list[torch.optim.Optimizer], step: int
) -> None:
    states = [optimiser.state_dict() for optimiser in optimisers]
    with atomic_file(path) as scratch, scratch.open("wb") as file:
        torch.save({"step": step, "network": network.state_dict(), "optimisers": states}, file)


def _restore(path: Path, network: nn.Module, optimisers: list[torch.optim.Optimizer]) -> int:
    saved = torch.load(path, map_location="cpu", weights_only=True)
    network.load_state_dict(saved["network"])
    for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
        optimiser.load_state_dict(state)
    return int(saved["step"])
