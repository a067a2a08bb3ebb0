"""Compare a few steps of training on a GPU with the same steps on the CPU.

The first batch's gradient is taken in single precision, where little may differ. The steps then
run as training does, in bfloat16 if the device has it, and must move the weights much the same way.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import torch
from torch import Tensor

from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.execution.cards import Cards
from hwpgt.execution.devices import choose_device
from hwpgt.extraction.bros.network import load_checkpoint
from hwpgt.parsers.neural.model import load_model
from hwpgt.stages.check_gpu.comparison import Comparison, Effort, Gap
from hwpgt.training.bros.examples import Source, read_sources, with_looks
from hwpgt.training.bros.phases import FineTuning
from hwpgt.training.bros.sampling import TableSampler
from hwpgt.training.bros.settings import DEFAULT_BROS_SETTINGS
from hwpgt.training.examples import Examples, load_examples
from hwpgt.training.glyph_bank import Faces, GlyphBank
from hwpgt.training.loop import Phase, fit
from hwpgt.training.recogniser import reading_phase
from hwpgt.training.settings import DEFAULT_SETTINGS
from hwpgt.training.structure import structure_phases

# Each is a distance, as a share of the length of the CPU's vector.
MAX_GRADIENT_GAP = 0.01
MAX_UPDATE_GAP = 0.7

_RATE = 1e-3
_ENDLESS_STEPS = 10**6
# A bare host has no fonts, so all the lines are real.
_NO_GLYPHS = GlyphBank(Faces(), Faces(), Faces(), Faces(), [])


class _Trained(NamedTuple):
    gradient: Tensor
    update: Tensor
    """This is how the weights moved in the steps that are compared."""
    steps_per_s: float


def compare_training(
    dataset: Dataset, documents: Sequence[str], cards: Cards, effort: Effort
) -> Iterator[Comparison]:
    chosen = list(dict.fromkeys(documents))[: effort.n_documents]
    with TemporaryDirectory(prefix="hwpgt-") as cache:
        examples = load_examples([dataset], chosen, Path(cache), _unshown, degraded=[False])
        sources = list(read_sources([dataset], chosen, effort.n_tables))
        sources = with_looks(sources, [dataset], Path(cache), _unshown)
    train = partial(_train_all, examples, sources, effort)
    on_gpu, on_cpu = cards.load(train), train("cpu")
    if not on_cpu:
        raise HwpgtError(f"{dataset.root} has no tables with cell boxes or words to train on.")
    for name, ours in on_cpu.items():
        theirs = on_gpu[name]
        gaps = [
            Gap("gradient", _distance(theirs.gradient, ours.gradient), MAX_GRADIENT_GAP),
            Gap("change of the weights", _distance(theirs.update, ours.update), MAX_UPDATE_GAP),
        ]
        yield Comparison(f"training, {name}", gaps, "steps", theirs.steps_per_s, ours.steps_per_s)


def _unshown(items: Iterable[int], _label: str) -> Iterable[int]:
    return items


def _train_all(
    examples: Examples, sources: Sequence[Source], effort: Effort, device: str
) -> dict[str, _Trained]:
    chosen = choose_device(device)
    model, network = load_model()[0].placed_on(chosen), load_checkpoint()[0].to(chosen)
    phases: list[Phase[Any] | None] = [
        reading_phase(model.reader, _NO_GLYPHS, examples, DEFAULT_SETTINGS, _RATE, Examples()),
        *structure_phases(model, examples, Examples(), DEFAULT_SETTINGS, _RATE),
    ]
    if any(source.truth.has_classes for source in sources):
        task = FineTuning(network, TableSampler(sources, network.config, DEFAULT_BROS_SETTINGS))
        phases.append(Phase[Any]("extractor", network, task.sample, task.loss, 0, _RATE, 0))
    return {phase.name: _train(phase, effort) for phase in phases if phase}


def _train(phase: Phase[Any], effort: Effort) -> _Trained:
    weights = list(phase.network.train().parameters())
    start = _flat(weights)
    # By default a GPU's convolutions keep 10 bits, which alone moves this gradient by 2%.
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        loss = phase.loss(phase.sample(Random(0)))
        gradient = _flat(torch.autograd.grad(loss, weights, materialize_grads=True))
    trained: list[_Trained] = []

    def watched(steps: Iterable[int], _label: str) -> Iterator[int]:
        """Stop the loop to take the weights, and let it go on for as long as it is timed."""
        numbers = iter(steps)
        yield from (next(numbers) for _ in range(effort.n_steps))
        update, started, n_timed = _flat(weights) - start, time.monotonic(), 0
        while not n_timed or time.monotonic() < started + effort.seconds:
            yield next(numbers)
            n_timed += 1
        # Fetching the weights waits for the steps that the GPU still has queued.
        _flat(weights)
        trained.append(_Trained(gradient, update, n_timed / (time.monotonic() - started)))

    with TemporaryDirectory(prefix="hwpgt-") as folder:
        fit(replace(phase, n_steps=_ENDLESS_STEPS, decay_share=0), Path(folder), 0, watched)
    return trained[0]


def _flat(tensors: Iterable[Tensor]) -> Tensor:
    return torch.cat([tensor.detach().flatten().cpu() for tensor in tensors])


def _distance(theirs: Tensor, ours: Tensor) -> float:
    return float((theirs - ours).norm() / ours.norm())
