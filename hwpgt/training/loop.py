"""The training loop that every network shares. It can stop and resume at any checkpoint."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from random import Random

import torch
from torch import Tensor, nn

from hwpgt.dataset.shards import atomic_file
from hwpgt.training.muon import optimisers_for

_WARM_UP_STEPS = 40
_CHECKPOINT_EVERY_S = 60
_MAX_GRADIENT_NORM = 2.0

Progress = Callable[[Iterable[int], str], Iterable[int]]


@dataclass(frozen=True)
class Phase:
    name: str
    network: nn.Module
    loss: Callable[[Random], Tensor]
    """Draws a batch, using no other source of chance."""
    n_steps: int
    learning_rate: float
    decay_share: float
    """The last part of the steps, over which the rate falls to nothing."""

    def rate_at(self, step: int) -> float:
        left = (self.n_steps - step) / max(self.decay_share * self.n_steps, 1)
        return self.learning_rate * min((step + 1) / _WARM_UP_STEPS, left, 1)


def fit(phase: Phase, folder: Path, seed: int, progress: Progress) -> None:
    """Train in place. `folder` gets NAME.checkpoint, and NAME.log with the loss at each."""
    network, optimisers = phase.network, optimisers_for(phase.network)
    checkpoint = folder / f"{phase.name}.checkpoint"
    first_step = _restore(checkpoint, network, optimisers) if checkpoint.exists() else 0
    device_type = next(network.parameters()).device.type
    mixed = device_type == "cuda" and torch.cuda.is_bf16_supported()
    # Late in training, tiny gradients would otherwise slow a CPU several times over.
    torch.set_flush_denormal(True)
    network.train()
    saved_at, losses = time.monotonic(), []
    for step in progress(range(first_step, phase.n_steps), f"Training: {phase.name}"):
        # Seeding each step anew makes a resumed run equal to an unbroken one.
        with torch.autocast(device_type, torch.bfloat16, enabled=mixed):
            loss = phase.loss(Random(f"{seed} {phase.name} {step}"))
        network.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT_NORM)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = phase.rate_at(step)
            optimiser.step()
        losses.append(loss.item())
        if step + 1 == phase.n_steps or time.monotonic() - saved_at > _CHECKPOINT_EVERY_S:
            _save(checkpoint, network, optimisers, step + 1)
            with (folder / f"{phase.name}.log").open("a", encoding="utf-8") as log:
                log.write(f"step {step + 1}\tloss {sum(losses) / len(losses):.4f}\n")
            saved_at, losses = time.monotonic(), []
    torch.set_flush_denormal(False)
    network.eval()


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
