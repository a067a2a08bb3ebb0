"""Samples the real, augmented and synthetic tables of a batch, as loose words or as cells.

Tables that go through the network together are of about one size, so that little is padding.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from random import Random

import numpy as np

from hwpgt.extraction.bros.config import Config
from hwpgt.extraction.bros.tokens import tokenizer_for
from hwpgt.extraction.bros.windows import windows_of
from hwpgt.extraction.words import arranged
from hwpgt.synth.augment import augmented, shortened
from hwpgt.synth.layout import Layout, overlapping
from hwpgt.synth.links import ROW_BIT
from hwpgt.training.bros.cell_tables import CellExample, cell_example
from hwpgt.training.bros.examples import Example, Source
from hwpgt.training.bros.settings import BrosSettings
from hwpgt.training.bros.tables import LabelledLayout, TextPool, as_recognised, roles_of
from hwpgt.training.examples import document_weights

# Loose words.
_MIN_WORDS = 24
_MIN_WINDOW_TOKENS = 64
_MAX_TABLES = 128
# Pairs of words cost most of the time and memory. A batch has those of tables this long, at most.
_PAIRS_PER_TOKEN = 256
_LAYOUT_WEIGHT, _UNDECIDED_WEIGHT = 0.05, 0.5
# How far, as a natural logarithm, a table's size tends to be from the batch's.
_SIZE_SPREAD = 0.7
_MAX_GROWTH = 4
_DISGUISED_SHARE = 0.6
# More tables are sampled than kept, so that those kept can be close in size.
_SAMPLED_PER_KEPT = 1.4

# Cells. Most decisions are made once for a table, so several short ones teach more than a long one.
_MOST_CELLS = (*[40] * 6, *[60] * 6, *[90] * 5, 140, 140, 220)
_AUGMENTED_SHARE, _REWORDED_SHARE = 0.5, 0.35
_MAX_PADDED_SHARE = 0.35
_MIN_TOKENS_IN_GROUP = 96


class TableSampler:
    def __init__(self, sources: Sequence[Source], config: Config, settings: BrosSettings) -> None:
        self.config, self.tokenizer = config, tokenizer_for(config)
        self._settings = settings
        self._tables = [
            LabelledLayout.of(
                source.table, source.words, source.truth, config.classes, source.looks
            )
            if source.table
            else Example.of(source.words, source.truth, config.classes)
            for source in sources
        ]
        self._pool = TextPool(
            (source.document, role, entity.text)
            for source in sources
            for entity, role in zip(source.truth.entities, roles_of(source.truth), strict=True)
        )
        self._sizes = np.array([len(source.words) for source in sources])
        self._weights = np.array(document_weights([source.document for source in sources])) * [
            _LAYOUT_WEIGHT if s.is_unscored else 1 if s.truth.has_classes else _UNDECIDED_WEIGHT
            for s in sources
        ]
        sample = [word.text for source in sources[:50] for word in source.words]
        self._tokens_per_word = float(self.tokenizer.count(sample).mean())

        grids = [
            (table, weight * len(source.truth.entities) ** 0.3)
            for source, table, weight in zip(sources, self._tables, self._weights, strict=True)
            if isinstance(table, LabelledLayout) and source.looks
            if source.truth.has_classes
        ]
        self._grids = [table for table, _ in grids]
        self._grid_totals = list(accumulate(weight for _, weight in grids))
        gridless = np.average([not source.table for source in sources], weights=self._weights)
        has_cells = config.reads_cells and (grids or settings.made_up_share)
        self._loose_share = (
            max(settings.loose_share, gridless * (1 - settings.made_up_share)) if has_cells else 1
        )

    def takes_words(self, rng: Random) -> bool:
        """Decide whether a batch is to be of loose words."""
        return bool(rng.random() < self._loose_share)

    # Cells.

    def cells(self, rng: Random, hides_wording: bool = False) -> list[list[CellExample]]:
        """Sample a batch's tables, in groups of about one size."""
        room = self.config.window_tokens - self.tokenizer.n_added
        examples, n_tokens = [], 0
        while n_tokens < self._settings.batch_tokens:
            example = cell_example(self._grid(rng), rng, hides_wording)
            blocks = example.blocks
            example = example.taken(arranged(blocks.texts, blocks.boxes_em, self.config.order))
            blocks, counts = example.blocks, self.tokenizer.count(example.blocks.texts)
            if counts.sum() > room:
                window = rng.choice(windows_of(blocks.boxes_em, counts, room, blocks))
                example, counts = example.taken(window.words), counts[window.words]
                example = example._replace(blocks=example.blocks._replace(boxes_em=window.boxes_em))
            examples.append(example)
            n_tokens += int(counts.sum())
        return _by_size(examples)

    def _grid(self, rng: Random) -> LabelledLayout:
        most_cells = min(rng.choice(_MOST_CELLS), self._settings.batch_tokens)
        if not self._grids or rng.random() < self._settings.made_up_share:
            return LabelledLayout.sample(self.config.classes, most_cells, rng)
        (table,) = rng.choices(self._grids, cum_weights=self._grid_totals)
        layout = table.layout
        room = most_cells / np.count_nonzero(layout.forms)
        if room >= 1 and rng.random() >= _AUGMENTED_SHARE:
            return table
        n_words = layout.n_words * min(room, rng.lognormvariate(0.1, 0.5))
        is_reworded = rng.random() < _REWORDED_SHARE and not _has_an_outline(layout)
        other = augmented(layout, round(n_words), rng, self._pool.like if is_reworded else None)
        room = 1.5 * most_cells / np.count_nonzero(other.forms)
        return table._replace(layout=shortened(other, int(other.n_words * room)))

    # Loose words.

    def words(self, rng: Random) -> list[Example]:
        # Scores count cells, so long tables matter more than their number says.
        (size,) = rng.choices(self._sizes.tolist(), (self._weights * self._sizes**0.5).tolist())
        room = self.config.window_tokens - self.tokenizer.n_added
        n_words = int(max(size * rng.uniform(0.8, 1.7), _MIN_WORDS))
        n_words = min(n_words, int(room / self._tokens_per_word), self._settings.max_words or room)
        n_tokens = n_words * self._tokens_per_word
        n_tables = self._settings.batch_tokens / n_tokens * min(_PAIRS_PER_TOKEN / n_tokens, 1)
        n_tables = int(np.clip(round(n_tables), 1, _MAX_TABLES))
        n_sampled = round(n_tables * _SAMPLED_PER_KEPT)
        n_synthetic = sum(rng.random() < self._settings.made_up_share for _ in range(n_sampled))

        distances = np.log(self._sizes / (0.75 * n_words)) / _SIZE_SPREAD
        weights = (self._weights / (1 + distances**4)).tolist()
        tables = rng.choices(self._tables, weights, k=n_sampled - n_synthetic)
        tables += [
            LabelledLayout.sample(self.config.classes, n_words, rng) for _ in range(n_synthetic)
        ]
        examples = [
            self._augmented(t, n_words, rng) if isinstance(t, LabelledLayout) else t for t in tables
        ]
        room = min(room, max(int(1.15 * n_tokens), _MIN_WINDOW_TOKENS))
        examples.sort(key=lambda example: len(example.texts))
        start = rng.choice([0, n_sampled - n_tables])
        kept = (self._disguised(example, rng) for example in examples[start : start + n_tables])
        return [self._within(as_recognised(example, rng), room, rng) for example in kept]

    def _disguised(self, example: Example, rng: Random) -> Example:
        if rng.random() >= _DISGUISED_SHARE:
            return example
        return replace(example, texts=self._pool.disguised(example.texts, rng))

    def _augmented(self, table: LabelledLayout, n_words: int, rng: Random) -> Example:
        goal = min(n_words * rng.uniform(0.8, 1), _MAX_GROWTH * table.layout.n_words)
        layout = augmented(table.layout, int(goal), rng, self._pool.like)
        return table._replace(layout=shortened(layout, n_words)).example()

    def _within(self, example: Example, room: int, rng: Random) -> Example:
        """Cut a table that has over `room` tokens to one of its windows."""
        windows = windows_of(example.boxes_em, self.tokenizer.count(example.texts), room)
        if len(windows) == 1:
            return example
        window = rng.choice(windows)
        return example.with_words(window.words, window.boxes_em)


def _has_an_outline(layout: Layout) -> bool:
    """Its bullets and numbers say which rows stand under which, so its words must stay."""
    first, end = (corner[:, 1] for corner in layout.extents)
    return layout.links is not None and bool(
        (layout.links & ROW_BIT)[~overlapping(first, end)].any()
    )


def _by_size(examples: list[CellExample]) -> list[list[CellExample]]:
    groups: list[list[CellExample]] = []
    for example in sorted(examples, key=lambda example: -len(example.classes)):
        longest = len(groups[-1][0].classes) if groups else 0
        is_short = len(example.classes) < (1 - _MAX_PADDED_SHARE) * longest
        if not groups or (
            is_short and longest * len(groups[-1]) >= _MIN_TOKENS_IN_GROUP and longest > _MIN_WORDS
        ):
            groups.append([])
        groups[-1].append(example)
    return groups
