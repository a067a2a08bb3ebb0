"""The phases that train the split, merge and find networks."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import accumulate
from random import Random

import torch
from torch import Tensor

from hwpgt.parsers.neural.lattice_net import LatticeNet, SiteBatch
from hwpgt.parsers.neural.model import Model
from hwpgt.parsers.neural.rules import TooIntricateError
from hwpgt.training.examples import Examples, GridExample, PageExample, document_weights
from hwpgt.training.lattice_lessons import Lesson, find_lesson, merge_lesson, split_lesson
from hwpgt.training.loop import Phase
from hwpgt.training.made_up_grids import made_up_grid
from hwpgt.training.restyle import restyle_grid, restyle_page

_MADE_UP_SHARE = 0.4
# Fully ruled tables are soon learnt, and the cells of a layout table are often unknowable.
_RULING_WEIGHTS = {"partial": 2.5, "unruled": 2.0}
_KIND_WEIGHTS = {"layout": 0.15}


def lattice_phases(model: Model, examples: Examples, n_steps: int, rate: float) -> list[Phase]:
    """Only those that there are examples for."""
    tables = [(document, table) for document, table in examples.tables if table.grid]
    grids = [table.grid for _, table in tables if table.grid]
    grid_weights = list(
        accumulate(
            weight * _RULING_WEIGHTS.get(table.ruling, 1) * _KIND_WEIGHTS.get(table.kind, 1)
            for weight, (_, table) in zip(
                document_weights([d for d, _ in tables]), tables, strict=True
            )
        )
    )
    page_weights = list(accumulate(document_weights([document for document, _ in examples.pages])))

    def grid(rng: Random) -> GridExample:
        if rng.random() < _MADE_UP_SHARE:
            return restyle_grid(made_up_grid(rng), rng)
        return restyle_grid(rng.choices(grids, cum_weights=grid_weights)[0], rng)

    def page(rng: Random) -> PageExample:
        return restyle_page(rng.choices(examples.pages, cum_weights=page_weights)[0][1], rng)

    def phase(name: str, draw: Callable[[Random], Lesson | None], size: int, share: float) -> Phase:
        network: LatticeNet = getattr(model, name)

        def loss(rng: Random) -> Tensor:
            return _mean_loss(network, _batch(draw, size, rng))

        return Phase(
            name, network, lambda rng: rng, loss, round(n_steps * share), rate, decay_share=0.5
        )

    phases = []
    if grids:
        phases.append(phase("split", lambda rng: split_lesson(grid(rng), rng), size=8, share=1))
        phases.append(phase("merge", lambda rng: merge_lesson(grid(rng), rng), size=12, share=0.5))
    if examples.pages:
        phases.append(phase("find", lambda rng: find_lesson(page(rng), rng), size=4, share=0.2))
    return phases


def _batch(draw: Callable[[Random], Lesson | None], size: int, rng: Random) -> list[Lesson]:
    lessons = []
    for _ in range(size):
        with suppress(TooIntricateError):
            lessons.append(draw(rng))
    return [lesson for lesson in lessons if lesson]


def _mean_loss(network: LatticeNet, lessons: Sequence[Lesson]) -> Tensor:
    if not lessons:
        # Every page drawn was blank.
        return torch.zeros((), requires_grad=True)
    device = next(network.parameters()).device
    judgements = network(SiteBatch.of([lesson.sites for lesson in lessons], device))
    losses = [lesson.loss(judged) for lesson, judged in zip(lessons, judgements, strict=True)]
    return torch.stack(losses).mean()
