"""The training loop that every network shares. It can stop and resume at any checkpoint."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, Generic, TypeVar

import cv2
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from hwpgt.dataset.shards import atomic_file
from hwpgt.errors import HwpgtError
from hwpgt.processes import usable_cores
from hwpgt.training.muon import optimisers_for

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
