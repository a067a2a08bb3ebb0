"""Choosing the device that torch runs on, and feeding it batches that fit its memory.

Importing this does not load torch, so a `Batcher` can feed another runtime too.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from hwpgt.errors import HwpgtError, check_choice
from hwpgt.execution import DEVICES

if TYPE_CHECKING:
    import torch

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def choose_device(name: str) -> torch.device:
    """`auto` takes the GPU only if this build of torch can compute on it."""
    import torch

    check_choice("device", name, DEVICES)
    if name == "cpu":
        return torch.device("cpu")
    if not torch.cuda.is_available():
        if name == "cuda":
            raise HwpgtError(f"torch {torch.__version__} finds no CUDA device. Use --device cpu.")
        return torch.device("cpu")
    if fault := gpu_fault():
        if name == "cuda":
            raise HwpgtError(
                f"{fault}. Install a build of torch for this card, or use --device cpu."
            )
        _say_once(f"{fault}. Using the CPU.")
        return torch.device("cpu")
    return torch.device("cuda")


def gpu_count() -> int:
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def gpu_fault() -> str | None:
    """Say why the GPU that torch finds cannot be used, or return None if it can.

    torch calls a card available even if it has no kernels for it, so some are tried: one of its
    own, one of cuDNN's and one of cuBLAS's.
    """
    import torch

    try:
        pixels = torch.ones(1, 1, 8, 8, device="cuda")
        features = torch.nn.functional.conv2d(pixels, pixels[..., :3, :3])[0, 0]
        (features @ features).sum().item()
    except Exception as error:  # Its type depends on the build, the driver and the library.
        cause = str(error).strip().partition("\n")[0]
        return f"torch {torch.__version__} cannot compute on the GPU ({cause})"
    return None


@cache
def _say_once(notice: str) -> None:
    print(f"hwpgt: {notice}", file=sys.stderr)


class Batcher:
    """Runs a network over many items in batches, which shrink if the device runs out of memory."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        """The most that the sizes in a batch add up to. Running out of memory lowers it."""

    def run(
        self,
        items: Sequence[Item],
        size_of: Callable[[Item], int],
        start: Callable[[list[Item]], Callable[[], list[Answer]]],
        *,
        same_size: bool = False,
    ) -> list[Answer]:
        """Answer the items in order.

        `start` queues a batch on the device and returns a function that waits for its answers and
        decodes them. That is called once the next batch is queued, so the two overlap.
        """
        sizes = [size_of(item) for item in items]
        waiting = sorted(range(len(items)), key=sizes.__getitem__)
        answers: dict[int, Answer] = {}
        running: list[tuple[list[int], Callable[[], list[Answer]]]] = []
        while waiting or running:
            if waiting:
                batch = self._next_batch(waiting, sizes, same_size)
                try:
                    running.append((batch, start([items[index] for index in batch])))
                except _out_of_memory() as error:
                    self._shrink([sizes[index] for index in batch], error)
                    continue
                del waiting[: len(batch)]
            if len(running) > 1 or not waiting:
                batch, finish = running.pop(0)
                answers.update(zip(batch, finish(), strict=True))
        return [answers[index] for index in range(len(items))]

    def _next_batch(self, waiting: list[int], sizes: list[int], same_size: bool) -> list[int]:
        batch, total = waiting[:1], sizes[waiting[0]]
        for index in waiting[1:]:
            total += sizes[index]
            if total > self.budget or (same_size and sizes[index] != sizes[batch[0]]):
                break
            batch.append(index)
        return batch

    def _shrink(self, failed_sizes: list[int], error: Exception) -> None:
        import torch

        if len(failed_sizes) == 1:
            raise HwpgtError(
                "The GPU has no memory even for a batch of one. Free some, or use --device cpu."
            ) from error
        self.budget = sum(failed_sizes) // 2
        torch.cuda.empty_cache()


def _out_of_memory() -> tuple[type[Exception], ...]:
    """Only torch raises this, so there is nothing to catch unless it is loaded."""
    return (loaded.OutOfMemoryError,) if (loaded := sys.modules.get("torch")) else ()


def to_host(*tensors: torch.Tensor) -> Callable[[], list[torch.Tensor]]:
    """Start copying; the function returned waits for these copies and for no later work."""
    import torch

    copies = [tensor.to("cpu", non_blocking=True) for tensor in tensors]
    if not tensors[0].is_cuda:
        return lambda: copies
    copied = torch.cuda.current_stream().record_event()

    def wait() -> list[torch.Tensor]:
        copied.synchronize()
        return copies

    return wait
