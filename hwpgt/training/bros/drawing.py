"""Draw the tables of one batch. They are of about one size, so that little of it is padding."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np

from hwpgt.bros.config import Config
from hwpgt.bros.tokens import tokenizer_for
from hwpgt.bros.windows import windows_of
from hwpgt.training.bros.example import Example
from hwpgt.training.bros.grid import Grid
from hwpgt.training.bros.made_up_tables import made_up_grid
from hwpgt.training.bros.reshaping import reshaped, shortened
from hwpgt.training.bros.restyling import respaced, retyped, reworded
from hwpgt.training.bros.settings import BrosSettings
from hwpgt.training.bros.sources import Source
from hwpgt.training.bros.wear import worn
from hwpgt.training.bros.wording import Wording, roles_of
from hwpgt.training.examples import document_weights

_MIN_WORDS = 24
_MIN_WINDOW_TOKENS = 64
_MAX_TABLES = 128
# Pairs of words cost most of the time and memory. A batch has those of tables this long, at most.
_PAIRS_PER_TOKEN = 256
_LAYOUT_WEIGHT, _UNDECIDED_WEIGHT = 0.05, 0.5
# How far, as a natural logarithm, a table's size tends to be from the batch's.
_SIZE_SPREAD = 0.7
_MAX_GROWTH = 4
_RETYPED_SHARE, _DISGUISED_SHARE = 0.35, 0.6
# More tables are drawn than kept, so that those kept can be close in size.
_DRAWN_PER_KEPT = 1.4


class Drawing:
    def __init__(self, sources: Sequence[Source], config: Config, settings: BrosSettings) -> None:
        self.config, self.tokenizer = config, tokenizer_for(config)
        self._settings = settings
        roles = [roles_of(source.truth) for source in sources]
        self._tables = [
            Grid.of(source.table, source.words, source.truth, config.classes, own)
            if source.table
            else Example.of(source.words, source.truth, config.classes)
            for source, own in zip(sources, roles, strict=True)
        ]
        self._wording = Wording(
            (source.document, role, entity.text)
            for source, own in zip(sources, roles, strict=True)
            for entity, role in zip(source.truth.entities, own, strict=True)
        )
        self._sizes = np.array([len(source.words) for source in sources])
        self._weights = np.array(document_weights([source.document for source in sources])) * [
            _LAYOUT_WEIGHT if s.is_layout else 1 if s.truth.has_classes else _UNDECIDED_WEIGHT
            for s in sources
        ]
        sample = [word.text for source in sources[:50] for word in source.words]
        self._tokens_per_word = float(self.tokenizer.count(sample).mean())

    def draw(self, rng: Random) -> list[Example]:
        # Scores count cells, so long tables matter more than their number says.
        (size,) = rng.choices(self._sizes.tolist(), (self._weights * self._sizes**0.5).tolist())
        room = self.config.window_tokens - self.tokenizer.n_added
        n_words = int(max(size * rng.uniform(0.8, 1.7), _MIN_WORDS))
        n_words = min(n_words, int(room / self._tokens_per_word), self._settings.max_words or room)
        n_tokens = n_words * self._tokens_per_word
        n_tables = self._settings.batch_tokens / n_tokens * min(_PAIRS_PER_TOKEN / n_tokens, 1)
        n_tables = int(np.clip(round(n_tables), 1, _MAX_TABLES))
        n_drawn = round(n_tables * _DRAWN_PER_KEPT)
        n_made_up = sum(rng.random() < self._settings.made_up_share for _ in range(n_drawn))

        distances = np.log(self._sizes / (0.75 * n_words)) / _SIZE_SPREAD
        weights = (self._weights / (1 + distances**4)).tolist()
        tables = rng.choices(self._tables, weights, k=n_drawn - n_made_up)
        tables += [
            made_up_grid(self._wording, self.config.classes, n_words, rng) for _ in range(n_made_up)
        ]
        examples = [self._varied(t, n_words, rng) if isinstance(t, Grid) else t for t in tables]
        room = min(room, max(int(1.15 * n_tokens), _MIN_WINDOW_TOKENS))
        examples.sort(key=lambda example: len(example.texts))
        start = rng.choice([0, n_drawn - n_tables])
        kept = (self._disguised(example, rng) for example in examples[start : start + n_tables])
        return [self._within(worn(example, rng), room, rng) for example in kept]

    def _disguised(self, example: Example, rng: Random) -> Example:
        if rng.random() >= _DISGUISED_SHARE:
            return example
        return replace(example, texts=self._wording.disguised(example.texts, rng))

    def _varied(self, grid: Grid, n_words: int, rng: Random) -> Example:
        if grid.n_words() > n_words or rng.random() < 0.7:
            goal = min(n_words * rng.uniform(0.8, 1), _MAX_GROWTH * grid.n_words())
            other = reshaped(grid, int(goal), rng)
            grid = other if other.n_words() else grid
        grid = reworded(grid, self._wording, rng)
        if grid.widths_em.any() and rng.random() < _RETYPED_SHARE:
            grid = retyped(grid, rng)
        return respaced(shortened(grid, n_words), rng).laid_out()

    def _within(self, example: Example, room: int, rng: Random) -> Example:
        windows = windows_of(example.boxes_em, self.tokenizer.count(example.texts), room)
        if len(windows) == 1:
            return example
        window = rng.choice(windows)
        return example.with_words(window.words, window.boxes_em)
