"""The training loop that every network shares, with its optimisers and its folder.

A run holds a folder with `training_into`, and calls `fit` for each `Phase`. It can stop at any
time, and resumes from the last checkpoint to the weights that an unbroken run would have given.
A phase is validated as it goes, and ends with its best weights.
"""

from __future__ import annotations

import copy
import json
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, Generic, TypeVar, cast

import cv2
import torch
from filelock import FileLock, Timeout
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from hwpgt.dataset.shards import atomic_file, write_text
from hwpgt.errors import HwpgtError
from hwpgt.execution.host import usable_cores
from hwpgt.weights import RUN_NAME

# The loop.
_WARM_UP_STEPS = 40
_CHECKPOINT_EVERY_S = 60
_N_VALIDATIONS = 6
_MIN_STEPS_BETWEEN_VALIDATIONS = 100
_MAX_GRADIENT_NORM = 2.0
_MAX_WORKERS = 15
_BATCHES_BETWEEN_REPEATS = 100

# Muon.
_MOMENTUM = 0.92
_WEIGHT_DECAY = 0.05
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_NEWTON_SCHULZ_STEPS = 4
_MIN_INNER_SIZE = 20
# This gives an update the size of AdamW's, so that one learning rate serves both.
_UPDATE_RMS = 0.2

Progress = Callable[[Iterable[int], str], Iterable[int]]
Batch = TypeVar("Batch")
_Best = tuple[float, dict[str, Any]] | None
"""The highest validation score so far, and the weights that had it."""


# The folder of a run


@contextmanager
def training_into(folder: Path, record: Mapping[str, object]) -> Iterator[None]:
    """Hold the folder of a run, which is new or belongs to the same run.

    `record` is all that decides the weights.
    """
    _claim(folder, json.loads(json.dumps(record)))
    try:
        with FileLock(folder / ".lock", blocking=False):
            yield
    except Timeout as error:
        raise HwpgtError(f"Another process is training into {folder}.") from error
    except torch.OutOfMemoryError as error:
        raise HwpgtError("The GPU ran out of memory. Free some, or use --device cpu.") from error


def _claim(folder: Path, record: dict[str, object]) -> None:
    """Checkpoints of other settings or data must not pass for this run's."""
    path = folder / RUN_NAME
    if not path.exists():
        if folder.is_file() or any(folder.glob("[!.]*")):
            raise HwpgtError(f"{folder} exists and is not a training run. Choose a new folder.")
        write_text(path, json.dumps(record, indent=2))
        return
    try:
        earlier = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise HwpgtError(f"{path} is damaged. Choose a new folder.") from error
    if changed := [name for name, value in record.items() if earlier.get(name) != value]:
        raise HwpgtError(
            f"{folder} holds a run that differs in: {', '.join(changed)}. Its checkpoints "
            "suit only the same settings and data. Choose a new folder."
        )


# The optimisers


def optimisers_for(network: nn.Module) -> list[torch.optim.Optimizer]:
    """Give the inner weights of a network to Muon, and the rest to AdamW."""
    inner = {
        module.weight: None
        for module in network.modules()
        if isinstance(module, nn.Linear | nn.Conv1d | nn.Conv2d)
        and min(module.weight.flatten(1).shape) >= _MIN_INNER_SIZE
    }
    rest = [weight for weight in network.parameters() if weight not in inner]
    return [_Muon(inner), torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0.01, fused=True)]


class _Muon(torch.optim.Optimizer):
    """Muon (Jordan et al., 2024).

    torch's own takes no convolutions and works in bfloat16, which most CPUs only emulate.
    """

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


# The loop


@dataclass(frozen=True)
class Phase(Generic[Batch]):
    """A stretch of training of one network, with its own batches, loss and checkpoint."""

    name: str
    network: nn.Module
    sample: Callable[[Random], Batch]
    """Makes a batch. It may run in a worker process, so it uses no other rng and no GPU."""
    loss: Callable[[Batch], Tensor]
    """Moves the batch to the network's device, and scores it. A tuple's tensors are pinned."""
    n_steps: int
    learning_rate: float
    decay_share: float
    """Over this last share of the steps, the rate falls to nothing."""
    optimisers: Callable[[nn.Module], list[torch.optim.Optimizer]] = optimisers_for
    repeats: int = 1
    """How many steps use each batch. A GPU learns from one sooner than the cores can make it."""
    validate: Callable[[], float] | None = None
    """Scores the network as it stands on held-out examples. Higher is better."""

    def is_validated_after(self, n_steps: int) -> bool:
        every = max(self.n_steps // _N_VALIDATIONS, _MIN_STEPS_BETWEEN_VALIDATIONS)
        return self.validate is not None and (self.n_steps - n_steps) % every == 0

    def rate_at(self, step: int) -> float:
        left = (self.n_steps - step) / max(self.decay_share * self.n_steps, 1)
        return self.learning_rate * min((step + 1) / _WARM_UP_STEPS, left, 1)


def fit(
    phase: Phase[Any], folder: Path, seed: int, progress: Progress, n_workers: int | None = None
) -> None:
    """Train in place. `folder` gets NAME.checkpoint, and NAME.log with losses and scores.

    By default, a GPU is fed by a process on each spare core. Their number changes no batch.
    """
    network, optimisers = phase.network, phase.optimisers(phase.network)
    checkpoint = folder / f"{phase.name}.checkpoint"
    first_step, best = _restore(checkpoint, network, optimisers)
    device_type = next(network.parameters()).device.type
    on_gpu = device_type == "cuda"
    if n_workers is None:
        n_workers = min(usable_cores() - 1, _MAX_WORKERS) if on_gpu else 0
    mixed = _has_bfloat16(device_type)
    steps = range(first_step, phase.n_steps)
    sample = partial(_batches, _Sampler(phase, seed), n_workers=n_workers, pinned=on_gpu)
    batches = _repeated(sample, steps, phase.repeats)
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
        is_validated = phase.is_validated_after(step + 1)
        is_due = step + 1 == phase.n_steps or time.monotonic() - saved_at > _CHECKPOINT_EVERY_S
        if is_validated or is_due:
            _check_finite(phase, step + 1)
            line = f"step {step + 1}\tloss {torch.stack(losses).mean():.4f}"
            if is_validated:
                score = _score(phase)
                line += f"\tvalidation {score:.4f}"
                if not best or score >= best[0]:
                    best = score, copy.deepcopy(network.state_dict())
            _save(checkpoint, network, optimisers, step + 1, best)
            with (folder / f"{phase.name}.log").open("a", encoding="utf-8") as log:
                log.write(f"{line}\n")
            saved_at, losses = time.monotonic(), []
    torch.set_flush_denormal(False)
    if best:
        network.load_state_dict(best[1])
    network.eval()


def _has_bfloat16(device_type: str) -> bool:
    """Older cards, such as the T4, and most CPUs only emulate it, which is slower than float32."""
    if device_type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


def _check_finite(phase: Phase[Any], n_steps: int) -> None:
    if not all(weight.isfinite().all() for weight in phase.network.state_dict().values()):
        raise HwpgtError(
            f"Training of {phase.name} diverged by step {n_steps}. "
            "Train into a new folder with a lower learning rate."
        )


@torch.no_grad()
def _score(phase: Phase[Any]) -> float:
    assert phase.validate
    phase.network.eval()
    score = float(phase.validate())
    phase.network.train()
    return score


@dataclass(frozen=True)
class _Sampler(Dataset[Any]):
    phase: Phase[Any]
    seed: int

    def __getitem__(self, number: int) -> Any:
        # Seeding each batch anew makes a resumed run equal to an unbroken one.
        return self.phase.sample(Random(f"{self.seed} {self.phase.name} {number}"))


def _repeated(
    sample: Callable[[range], Iterator[Any]], steps: range, repeats: int
) -> Iterator[Any]:
    """Yield a batch for each step: a new one, then `repeats` - 1 that came a good while before."""
    reach = (repeats - 1) * _BATCHES_BETWEEN_REPEATS
    numbers = range(max(steps.start // repeats - reach, 0), -(-steps.stop // repeats))
    recent: deque[Any] = deque(maxlen=reach + 1)
    for number, batch in zip(numbers, sample(numbers), strict=True):
        recent.append(batch)
        for repeat in range(repeats):
            if number * repeats + repeat in steps:
                back = min(repeat * _BATCHES_BETWEEN_REPEATS, number * repeat // repeats)
                yield recent[-1 - back]


def _batches(sampler: _Sampler, numbers: range, n_workers: int, pinned: bool) -> Iterator[Any]:
    if not n_workers:
        yield from map(sampler.__getitem__, numbers)
        return
    yield from DataLoader(
        sampler,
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
    path: Path, network: nn.Module, optimisers: list[torch.optim.Optimizer], step: int, best: _Best
) -> None:
    states = [optimiser.state_dict() for optimiser in optimisers]
    saved = {"step": step, "network": network.state_dict(), "optimisers": states, "best": best}
    with atomic_file(path) as scratch, scratch.open("wb") as file:
        torch.save(saved, file)


def _restore(
    path: Path, network: nn.Module, optimisers: list[torch.optim.Optimizer]
) -> tuple[int, _Best]:
    if not path.exists():
        return 0, None
    saved = torch.load(path, map_location="cpu", weights_only=True)
    network.load_state_dict(saved["network"])
    for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
        optimiser.load_state_dict(state)
    return int(saved["step"]), saved.get("best")
