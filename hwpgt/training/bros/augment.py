"""Draw the tables of one batch. They are of about one size, so that little of it is padding."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np
from numpy.typing import NDArray

from hwpgt.entities import VALUE
from hwpgt.extraction.bros.config import Config
from hwpgt.extraction.bros.extractor import windows_of
from hwpgt.extraction.bros.inputs import Indices, group_boxes, in_ems, skewed, tokenizer_for
from hwpgt.training.bros.examples import Example, Source, bits
from hwpgt.training.bros.layout import (
    BLANK,
    Block,
    Grid,
    Lengths,
    Type,
    Wording,
    overlapping,
    role_of,
    roles_of,
)
from hwpgt.training.bros.settings import BrosSettings
from hwpgt.training.bros.synthetic_tables import MINUS_SIGNS, Writer, figures, made_up_grid
from hwpgt.training.examples import document_weights

# MERGED training.bros.reshaping
# Other tables from one labelled grid: fewer or more rows and columns, or the two exchanged.


_ROW, _COLUMN, _KEY = bits("row_header"), bits("column_header"), bits("key")
_MAX_ROWS = 60
_MAX_COLUMNS = 16
_MAX_TRANSPOSED_ROWS = 10
_MAX_TRANSPOSED_WORDS_PER_CELL = 2


def reshaped(grid: Grid, n_words: int, rng: Random) -> Grid:
    """With about `n_words`, if its rows and columns allow that."""
    if rng.random() < 0.12:
        grid = _transposed(grid)
    if rng.random() < 0.4 and (grid.names & _COLUMN).any():
        growth = (n_words / max(grid.n_words(), 1)) ** rng.uniform(0.2, 0.7) * rng.uniform(0.7, 1.3)
        grid = _resized(grid.flipped(), growth, _MAX_COLUMNS, rng).flipped()
    return _resized(grid, n_words / max(grid.n_words(), 1), _MAX_ROWS, rng)


def shortened(grid: Grid, n_words: int) -> Grid:
    """Without the last rows, as at the end of a page. Some words always stay."""
    counts = [len(block.texts) for block in grid.blocks]
    if sum(counts) <= n_words:
        return grid
    totals = np.bincount(grid.extents()[0][:, 1], counts).cumsum()
    n_rows = max(int(np.searchsorted(totals, n_words, "right")), int(np.argmax(totals > 0)) + 2)
    return grid.with_rows(np.arange(min(n_rows, len(grid.owners))))


def _resized(grid: Grid, growth: float, max_rows: int, rng: Random) -> Grid:
    n_rows, free = len(grid.owners), _free_rows(grid)
    change = round(min(n_rows * growth, max(max_rows, n_rows))) - n_rows
    # The rules read a lone row or column in a way of its own.
    if not change or len(free) < 2:
        return grid
    rows = list(range(n_rows))
    if change < 0:
        n_dropped = max(min(-change, len(free) - 2), 0)
        start = rng.randint(0, len(free) - n_dropped)
        is_run = rng.random() < 0.6
        dropped = free[start : start + n_dropped] if is_run else rng.sample(list(free), n_dropped)
        return grid.with_rows(np.delete(rows, dropped))
    # Only between groups can several rows be repeated without tearing a merged cell.
    is_torn = (grid.owners[1:] == grid.owners[:-1]).any(axis=1)
    groups = np.split(np.arange(n_rows), np.flatnonzero(~is_torn) + 1)
    runs = [group.tolist() for group in groups if len(group) > 1 and set(group) <= set(free)]
    after: dict[int, list[int]] = {row: [] for row in rows}
    single = not runs or rng.random() < 0.3
    while change > 0:
        run = [int(rng.choice(free))] if single else rng.choice(runs)
        after[run[-1]] += run
        change -= len(run)
    return grid.with_rows([each for row in rows for each in (row, *after[row])])


def _free_rows(grid: Grid) -> Indices:
    """Rows of values, which no other row needs for a header or key."""
    if not grid.has_classes:
        return np.arange(1, len(grid.owners))
    first, end = (corner[:, 1] for corner in grid.extents())
    across = grid.names * ~overlapping(first, end)
    is_bound = np.logical_or(across.any(axis=0), (across & _KEY).any(axis=1))
    has_values = grid.is_value()[grid.owners].any(axis=1)
    return np.flatnonzero(has_values & ~is_bound[grid.owners].any(axis=1))


def _transposed(grid: Grid) -> Grid:
    """Only a plain table of short values, with headers both ways, reads as well transposed."""
    first, end = grid.extents()
    by_row, by_column = grid.names == _ROW, grid.names == _COLUMN
    is_linked = grid.is_value() | grid.names.any(axis=0)
    if (
        len(grid.owners) > _MAX_TRANSPOSED_ROWS
        or grid.n_words() > _MAX_TRANSPOSED_WORDS_PER_CELL * len(grid.blocks)
        or not (by_row.any() and by_column.any())
        or (by_row & ~overlapping(first[:, 1], end[:, 1])).any()
        or any(
            block.texts for block, on in zip(grid.blocks[1:], is_linked[1:], strict=True) if not on
        )
    ):
        return grid
    return replace(
        grid.flipped(),
        widths_em=np.zeros_like(grid.heights_em),
        heights_em=np.full_like(grid.widths_em, grid.heights_em.min()),
        shifts_em=np.zeros_like(grid.shifts_em),
        names=(by_row * _COLUMN + by_column * _ROW).astype(np.uint8),
    )


# MERGED training.bros.restyling
# The same grid with other wording, blanks, alignment and spacing.


_MIN_MARGIN_EM = 0.12
_MIN_WRAP_EM = 6.0
_MIN_RETYPED_WRAP_EM = 3.5


def reworded(grid: Grid, wording: Wording, rng: Random) -> Grid:
    """Some values go blank. Unless it is made up, some cells get another text of their role."""
    swapped = rng.choice([0, 0, 0.15, 0.4, 1]) if grid.widths_em.any() else 0
    blanked = rng.choice([0] * 12 + [0.1, 0.4])
    first, end = grid.extents()
    type_, blocks = _type_like(grid, rng), _copies_varied(grid, first[:, 0], end[:, 0], rng)
    rooms = _rooms_em(grid.widths_em, first[:, 0], end[:, 0]).tolist()
    is_value, anchors = grid.is_value().tolist(), grid.anchors[:, 0].tolist()
    minus = rng.choice(MINUS_SIGNS)
    amounts: dict[int, Writer] = defaultdict(lambda: figures(rng, minus))
    for cell, role in enumerate(grid.roles) if swapped or blanked else ():
        if is_value[cell] and rng.random() < blanked:
            blocks[cell] = BLANK
        elif role and rng.random() < swapped:
            is_amount = role == role_of(VALUE, "1,000")
            if text := amounts[first[cell, 0]]() if is_amount else wording.like(role, rng):
                room = max(rooms[cell], 1.3 * blocks[cell].size_em[0], _MIN_WRAP_EM)
                blocks[cell] = type_.set(text, room, anchors[cell])
    return replace(grid, blocks=blocks)


def _rooms_em(widths: Lengths, first: Indices, end: Indices) -> Lengths:
    """The width that each cell has for its text."""
    edges = np.cumsum([0, *widths])
    return np.asarray(edges[end] - edges[first] - 0.6)


def _type_like(grid: Grid, rng: Random) -> Type:
    """A table's lines have one pitch, and that is what tells them from its rows."""
    type_ = Type.drawn(rng)
    steps = [
        np.diff(block.boxes_em[:, 1::2].mean(1)) for block in grid.blocks if len(block.texts) > 1
    ]
    pitches = np.concatenate([[], *steps])
    pitches = pitches[pitches > 1]
    return replace(type_, pitch_em=float(np.median(pitches))) if len(pitches) else type_


def retyped(grid: Grid, rng: Random) -> Grid:
    """All its texts set anew, in wider or narrower columns. It has no heights yet."""
    type_, widths = Type.drawn(rng), grid.widths_em * np.float32(rng.triangular(0.55, 1.4, 1))
    first, end = grid.extents()
    rooms = np.maximum(_rooms_em(widths, first[:, 0], end[:, 0]), _MIN_RETYPED_WRAP_EM).tolist()
    blocks = [
        type_.set(block.typed, room, anchor)
        for block, room, anchor in zip(grid.blocks, rooms, grid.anchors[:, 0].tolist(), strict=True)
    ]
    shifts = grid.shifts_em * np.array([1, 0], np.float32)
    heights = np.zeros_like(grid.heights_em)
    return replace(grid, blocks=blocks, widths_em=widths, heights_em=heights, shifts_em=shifts)


def _copies_varied(grid: Grid, first: Indices, end: Indices, rng: Random) -> list[Block]:
    """Repeated rows would be all alike, so each copy takes some like cell of its column."""
    keys = list(zip(grid.roles, first.tolist(), end.tolist(), strict=True))
    alike: dict[tuple[str, int, int], dict[int, Block]] = defaultdict(dict)
    copies = []
    for cell, (key, block) in enumerate(zip(keys, grid.blocks, strict=True)):
        if id(block) in alike[key]:
            copies.append(cell)
        alike[key][id(block)] = block
    choices = {key: list(own.values()) for key, own in alike.items()}
    blocks = list(grid.blocks)
    for cell in copies:
        blocks[cell] = rng.choice(choices[keys[cell]]) if grid.roles[cell] else blocks[cell]
    return blocks


def respaced(grid: Grid, rng: Random) -> Grid:
    """Its own rows and columns, stretched or not, or ones that just fit the text."""
    widths, heights = grid.widths_em, grid.heights_em
    margins_em = [_MIN_MARGIN_EM, _MIN_MARGIN_EM]
    is_new = not widths.any()
    if is_new or rng.random() < 0.3:
        widths, margins_em[0] = np.zeros_like(widths), rng.triangular(0.12, 1.4, 0.2)
    if not heights.any() or rng.random() < 0.3:
        heights, margins_em[1] = np.zeros_like(heights), rng.triangular(0.1, 1.0, 0.22)
    if not is_new and rng.random() < 0.15:
        grid = _realigned(grid, rng)
    first, end = grid.extents()
    needs = np.array([block.size_em for block in grid.blocks]) + abs(grid.shifts_em)
    needs = np.maximum(needs, [0.3, 0.7]) + 2 * np.array(margins_em)
    fitted = _fitted(widths, needs[:, 0], first[:, 0], end[:, 0])
    if not widths.any():
        fitted = _evened(fitted, rng)
    if rng.random() < 0.3:
        fitted = fitted * np.array([rng.uniform(1, 1.5) for _ in fitted], np.float32)
    if not heights.any() and rng.random() < 0.4:
        # Rows keep the height that the author gave them, until their text outgrows it.
        heights = heights + np.float32(rng.uniform(1.4, 3.2))
    heights = _fitted(heights, needs[:, 1], first[:, 1], end[:, 1])
    if rng.random() < 0.25:
        heights = heights + np.array([rng.random() ** 4 for _ in heights], np.float32)
    return replace(grid, widths_em=fitted, heights_em=heights)


def _realigned(grid: Grid, rng: Random) -> Grid:
    """Each column's values go left, right or to the middle."""
    choices = np.array([rng.choice([0, 0.5, 0.5, 1]) for _ in grid.widths_em], np.float32)
    is_value = grid.is_value()
    anchors, shifts = grid.anchors.copy(), grid.shifts_em.copy()
    anchors[is_value, 0] = choices[grid.extents()[0][is_value, 0]]
    shifts[is_value, 0] = (0.5 - anchors[is_value, 0]) * rng.uniform(0.4, 1.4)
    return replace(grid, anchors=anchors, shifts_em=shifts)


def _fitted(lengths: Lengths, needs: Lengths, first: Indices, end: Indices) -> Lengths:
    grown, spans = lengths.copy(), end - first
    np.maximum.at(grown, first[spans == 1], needs[spans == 1].astype(np.float32))
    for cell in sorted(np.flatnonzero(spans > 1).tolist(), key=spans.__getitem__):
        tracks = grown[first[cell] : end[cell]]
        tracks += max(needs[cell] - tracks.sum(), 0) / len(tracks)
    return grown


def _evened(widths: Lengths, rng: Random) -> Lengths:
    """Authors make like columns equally wide, and stretch a table across the page."""
    if len(widths) > 2 and rng.random() < 0.5:
        usual = np.sort(widths[1:])[-1 if rng.random() < 0.5 else len(widths) * 2 // 3 - 1]
        widths = np.where(widths > 2, np.maximum(widths, min(usual, 12)), widths)
    page_em = rng.choice([0, rng.uniform(30, 60)])
    return widths * np.float32(np.clip(page_em / widths.sum(), 1, 3))


# MERGED training.bros.wear
# True words made like words that were read from an image.


_MISREADINGS = "0123456789.,-·()l|ㅇ가이사기대수정지△○"
_MAX_JOINED_GAP_EM = 0.8
_MAX_SKEW = 0.008


def worn(example: Example, rng: Random) -> Example:
    noise = np.random.default_rng(rng.getrandbits(64))
    if rng.random() < 0.3:
        example = _split(_joined(example, noise, rng.uniform(0, 0.3)), noise, rng.uniform(0, 0.06))
    if rng.random() < 0.35:
        example = _misread(example, rng, rng.choice([0.02, 0.05, 0.25]))
    boxes = example.boxes_em
    if rng.random() < 0.45:
        # The reader gives every word the height of its line.
        lines = np.cumsum(np.concatenate([[False], ~_goes_on(example)]))
        boxes = boxes.copy()
        boxes[:, 1::2] = group_boxes(boxes, lines)[lines, 1::2]
    jitter = noise.normal(0, rng.choice([0.005, 0.02, 0.04]), boxes.shape)
    boxes = boxes + jitter + rng.uniform(-0.02, 0.05) * np.array([-1, -1, 1, 1])
    if rng.random() < 0.15:
        boxes = skewed(boxes, rng.uniform(-_MAX_SKEW, _MAX_SKEW))
    # The em is only an estimate, and type may be narrow or wide.
    scale = rng.uniform(0.9, 1.12) * np.tile([rng.uniform(0.9, 1.1), 1], 2)
    return replace(example, boxes_em=(in_ems(boxes) * scale).astype(np.float32))


def _goes_on(example: Example) -> NDArray[np.bool_]:
    """For each word but the first, whether it is on one line of one entity with the last."""
    last, word = example.boxes_em[:-1], example.boxes_em[1:]
    is_beside = (word[:, 0] > last[:, 0]) & (word[:, 1] < last[:, 3] + 0.1)
    result: NDArray[np.bool_] = is_beside & (np.diff(example.owners) == 0)
    return result


def _joined(example: Example, noise: np.random.Generator, share: float) -> Example:
    gaps = example.boxes_em[1:, 0] - example.boxes_em[:-1, 2]
    joins = _goes_on(example) & (gaps < _MAX_JOINED_GAP_EM) & (noise.random(len(gaps)) < share)
    is_start = np.concatenate([[True], ~joins])
    texts: list[str] = []
    for text, starts in zip(example.texts, is_start.tolist(), strict=True):
        texts.append(text if starts else texts.pop() + text)
    boxes = group_boxes(example.boxes_em, np.cumsum(is_start) - 1)
    return replace(example, texts=texts, boxes_em=boxes, owners=example.owners[is_start])


def _split(example: Example, noise: np.random.Generator, share: float) -> Example:
    lengths = np.array([len(text) for text in example.texts])
    splits = (noise.random(len(lengths)) < share) & (lengths > 1)
    words = np.repeat(np.arange(len(lengths)), 1 + splits)
    texts, boxes = [example.texts[word] for word in words.tolist()], example.boxes_em[words]
    for at in np.flatnonzero(np.diff(words) == 0).tolist():
        text, cut = texts[at], int(noise.integers(1, len(texts[at])))
        x = boxes[at, 0] + (boxes[at, 2] - boxes[at, 0]) * cut / len(text)
        texts[at : at + 2] = text[:cut], text[cut:]
        boxes[at, 2], boxes[at + 1, 0] = x - 0.1, x + 0.1
    return replace(example, texts=texts, boxes_em=boxes, owners=example.owners[words])


def _misread(example: Example, rng: Random, share: float) -> Example:
    texts = list(example.texts)
    for word in rng.sample(range(len(texts)), int(share * len(texts) + rng.random())):
        text, at = texts[word], rng.randrange(max(len(texts[word]), 1))
        is_hangul = "가" <= text[at : at + 1] <= "힣"
        wrong = chr(rng.randint(ord("가"), ord("힣"))) if is_hangul else rng.choice(_MISREADINGS)
        texts[word] = text[:at] + rng.choice([wrong, wrong, ""]) + text[at + 1 :] or wrong
    return replace(example, texts=texts)


# MERGED training.bros.drawing
# Draw the tables of one batch. They are of about one size, so that little of it is padding.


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
