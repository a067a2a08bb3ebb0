"""The phases that train the split, merge and find networks."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import accumulate
from random import Random

from hwpgt.parsers.neural.model import Model
from hwpgt.parsers.neural.rules import TooIntricateError
from hwpgt.training.collage import collage
from hwpgt.training.dissect import dissect
from hwpgt.training.examples import Examples, GridExample, PageExample, document_weights
from hwpgt.training.lattice_lessons import Lesson, find_lesson, merge_lesson, split_lesson
from hwpgt.training.lattice_loss import LessonBatch, lesson_loss
from hwpgt.training.loop import Phase
from hwpgt.training.made_up_grids import made_up_grid
from hwpgt.training.remix import remix, stock_pantry
from hwpgt.training.restyle import restyle_grid, restyle_page
from hwpgt.training.settings import TrainingSettings

_MADE_UP_SHARE = 0.4
_REMIXED_SHARE = 0.7
"""Of the real ones."""
_COLLAGE_SHARE = 0.6
# Fully ruled tables are soon learnt, and the cells of a layout table are often unknowable.
_RULING_WEIGHTS = {"partial": 2.0, "unruled": 1.5}
_KIND_WEIGHTS = {"layout": 0.1}


class Grids:
    """Draws tables: real, remixed or made up, and then restyled."""

    def __init__(self, examples: Examples) -> None:
        tables = [(document, table) for document, table in examples.tables if table.grid]
        self.real = [(table.grid, dissect(table.grid)) for _, table in tables if table.grid]
        by_document = document_weights([document for document, _ in tables])
        self._weights = list(
            accumulate(
                weight * _RULING_WEIGHTS.get(table.ruling, 1) * _KIND_WEIGHTS.get(table.kind, 1)
                for weight, (_, table) in zip(by_document, tables, strict=True)
            )
        )
        self._pantry = [content for _, parts in self.real for content in stock_pantry(parts)]

    def draw(self, rng: Random) -> GridExample:
        if not self.real or rng.random() < _MADE_UP_SHARE:
            return restyle_grid(made_up_grid(rng), rng)
        ((grid, parts),) = rng.choices(self.real, cum_weights=self._weights)
        remixed = remix(parts, self._pantry, rng) if rng.random() < _REMIXED_SHARE else None
        return restyle_grid(remixed or grid, rng)

    def draw_table(self, rng: Random) -> GridExample:
        """One with at least two rows and two columns, as a page's tables have."""
        while min((grid := self.draw(rng)).owners.shape) < 2:
            pass
        return grid


def lattice_phases(
    model: Model, examples: Examples, settings: TrainingSettings, rate: float
) -> list[Phase[LessonBatch | None]]:
    """Only those that there are examples for."""
    if not settings.structure_steps:
        return []
    grids = Grids(examples)
    page_weights = list(accumulate(document_weights([document for document, _ in examples.pages])))

    def real_page(rng: Random) -> PageExample:
        return rng.choices(examples.pages, cum_weights=page_weights)[0][1]

    def page(rng: Random) -> PageExample:
        is_collage = rng.random() < _COLLAGE_SHARE
        return restyle_page(
            collage(real_page, grids.draw_table, rng) if is_collage else real_page(rng), rng
        )

    def phase(
        name: str, lesson: Callable[[Random], Lesson | None], size: int, share: float
    ) -> Phase[LessonBatch | None]:
        network, n_steps = getattr(model, name), round(settings.structure_steps * share)
        draw = partial(_batch, lesson, size * settings.batch_factor)
        return Phase(name, network, draw, partial(lesson_loss, network), n_steps, rate, 0.6)

    phases = []
    if grids.real:
        phases.append(phase("split", lambda rng: split_lesson(grids.draw(rng), rng), 8, share=1))
        phases.append(phase("merge", lambda rng: merge_lesson(grids.draw(rng), rng), 12, share=0.5))
    if examples.pages:
        phases.append(phase("find", lambda rng: find_lesson(page(rng), rng), 2, share=0.4))
    return phases


def _batch(draw: Callable[[Random], Lesson | None], size: int, rng: Random) -> LessonBatch | None:
    lessons = []
    for _ in range(size):
        with suppress(TooIntricateError):
            lessons.append(draw(rng))
    kept = [lesson for lesson in lessons if lesson]
    return LessonBatch.of(kept) if kept else None
