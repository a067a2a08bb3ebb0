"""Sketch the things on a page that are not tables, though they have rows, columns or rules.

Each is made of primitives alone, with its corner at the origin. Lengths are in text heights.
"""

from __future__ import annotations

from collections.abc import Callable
from random import Random

import numpy as np

from hwpgt.parsers.neural.preprocess import Primitives
from hwpgt.parsers.neural.rules import Kind
from hwpgt.table import Box

TEXT_PX = 25.0


class _Sketch:
    """Collects words and rules. `y` is where the next line of text goes."""

    def __init__(self, width: float, rng: Random) -> None:
        self.width, self.rng, self.y = width, rng, 0.0
        self.pitch = rng.uniform(1.35, 2.3)
        self._space, self._weight = rng.uniform(0.38, 0.75), rng.uniform(0.8, 2.5)
        self._words: list[Box] = []
        self._rules: tuple[list[list[float]], list[list[float]]] = [], []

    def primitives(self) -> Primitives:
        words = np.array(self._words, np.float32).reshape(-1, 4) * np.float32(TEXT_PX)
        scale = np.array([TEXT_PX, TEXT_PX, TEXT_PX, 1, 1], np.float32)
        across, down = (np.array(own, np.float32).reshape(-1, 5) * scale for own in self._rules)
        return Primitives(words, across, down, TEXT_PX)

    def blot(self, x: float, y: float, width: float, height: float = 1.05) -> None:
        self._words.append(Box(x, y, x + width, y + height))

    def text(self, x: float, y: float, length: float, size: float = 1.0) -> None:
        end = x + length
        while x < end - 0.6:
            width = min(size * (1.1 * self.rng.choice((1, 2, 2, 3, 3, 4, 5, 7)) - 0.1), end - x)
            self.blot(x, y + self.rng.uniform(0, 0.06), width, 1.03 * size)
            x += width + size * self._space

    def level(self, y: float, x0: float, x1: float, kind: Kind = Kind.SOLID) -> None:
        self._rules[0].append([y, x0, x1, self._weight * (kind == Kind.SOLID), kind])

    def upright(self, x: float, y0: float, y1: float, kind: Kind = Kind.SOLID) -> None:
        self._rules[1].append([x, y0, y1, self._weight * (kind == Kind.SOLID), kind])

    def frame(self, box: Box, kind: Kind = Kind.SOLID) -> None:
        for x, y in (box[:2], box[2:]):
            self.level(y, box.x0, box.x1, kind)
            self.upright(x, box.y0, box.y1, kind)

    def paragraph(self, n_lines: int, left: float = 0, right: float = 0, under: float = 0) -> None:
        """Write lines between the margins. `under` is the share that have an underline."""
        rng, room = self.rng, self.width - left - right
        ragged = rng.choice([0, 0, 3])
        for line in range(n_lines):
            is_last = line + 1 == n_lines
            length = room * rng.uniform(0.2, 1) if is_last else room - rng.uniform(0, ragged)
            self.text(left, self.y, length)
            if rng.random() < under and length > 4:
                start = rng.choice([0, rng.uniform(0, length - 3)])
                end = rng.choice([length, rng.uniform(start + 3, length)])
                self.level(self.y + 1.2, left + start, left + end)
            self.y += self.pitch


def sample_text(width_th: float, rng: Random) -> Primitives:
    return _sketch(rng.choice([_prose, _prose, _blanks]), width_th, rng)


def sample_headings(width_th: float, rng: Random) -> Primitives:
    return _sketch(_headings, width_th, rng)


def sample_question(width_th: float, rng: Random) -> Primitives:
    return _sketch(_question, width_th, rng)


def sample_figure(width_th: float, rng: Random) -> Primitives:
    return _sketch(rng.choice([_chart, _chart, _tree, _picture]), width_th, rng)


def _sketch(draw: Callable[[_Sketch, Random], None], width_th: float, rng: Random) -> Primitives:
    sketch = _Sketch(width_th, rng)
    draw(sketch, rng)
    return sketch.primitives()


def _prose(sketch: _Sketch, rng: Random) -> None:
    indent, under = rng.choice([0, 0, 1.6, 2.2]), rng.choice([0, 0, 0, 0.5])
    for _ in range(rng.randint(1, 3)):
        if indent:
            sketch.blot(0, sketch.y, 1)
        sketch.paragraph(rng.randint(1, 5), indent, under=under)


def _headings(sketch: _Sketch, rng: Random) -> None:
    """Write some of what stands between two tables: notes, a heading, prose, a title, a unit."""
    sketch.pitch = rng.uniform(1.3, 2)
    # Each has its size, its longest share of the width, and the share of the rest on its left.
    lines = [(0.8, 0.9, 0), (0.8, 0.5, 0), (1.15, 0.4, 0), (1, 1, 0.1), (1, 0.5, 0.5), (0.85, 0, 1)]
    for number in sorted(rng.sample(range(len(lines)), rng.choice([1, 1, 2, 2, 3, 4, 6]))):
        size, share, left = lines[number]
        length = max(sketch.width * share * rng.uniform(0.3, 1), min(6, sketch.width))
        sketch.text(left * (sketch.width - length), sketch.y, length, size)
        sketch.y += sketch.pitch * size


def _blanks(sketch: _Sketch, rng: Random) -> None:
    """Write the clauses of a contract, with lines to fill in among their words."""
    for _ in range(rng.randint(2, 7)):
        x, end = rng.choice([0.0, 1.5]), sketch.width * rng.uniform(0.5, 1)
        while (length := min(rng.uniform(3, 12), end - x)) >= 3:
            if x > 2 and rng.random() < 0.55:
                sketch.level(sketch.y + 1.15, x, x + length)
            else:
                sketch.text(x, sketch.y, length)
            x += length + 0.4
        sketch.y += sketch.pitch


def _question(sketch: _Sketch, rng: Random) -> None:
    """Write a question, perhaps a framed passage, and its choices, one or several to a line."""
    sketch.blot(0, 0, 0.9)
    sketch.paragraph(rng.choice([1, 1, 2]), 1.5)
    if rng.random() < 0.6:
        top, pad = sketch.y, rng.uniform(0.4, 1)
        sketch.y += pad
        sketch.paragraph(rng.randint(2, 7), 0.8 + pad, pad, rng.choice([0, 0, 0.2]))
        sketch.frame(Box(0.8, top, sketch.width, sketch.y))
        sketch.y += pad
    per_line, indent = rng.choice([1, 1, 1, 2, 3, 5]), rng.uniform(0.5, 1.5)
    room = (sketch.width - indent) / per_line
    for choice in range(rng.choice([4, 5])):
        line, place = divmod(choice, per_line)
        x, y = indent + place * room, sketch.y + line * sketch.pitch
        sketch.blot(x, y, 1)
        sketch.text(x + 1.5, y, max((room - 2.5) * rng.uniform(0.25, 1), 1))


def _chart(sketch: _Sketch, rng: Random) -> None:
    """Draw axes with ticks and perhaps a grid, and bars or a curve."""
    size, height = rng.uniform(0.6, 1), rng.uniform(8, 20)
    plot = Box(4.5, 2.5, sketch.width - 1, 2.5 + height)
    grid = rng.choice([None, Kind.SOLID, Kind.SOLID, Kind.DOTTED])
    tick_width = size * rng.uniform(1, 3)
    for y in np.linspace(plot.y0, plot.y1, rng.randint(4, 8)).tolist():
        sketch.blot(plot.x0 - 0.6 - tick_width, y - size / 2, tick_width, 0.8 * size)
        if grid is not None:
            sketch.level(y, plot.x0, plot.x1, grid)
    sketch.level(plot.y1, plot.x0, plot.x1)
    if (axes := rng.random()) < 0.35:
        sketch.frame(plot)
    elif axes < 0.8:
        sketch.upright(plot.x0, plot.y0, plot.y1)
    n_steps = rng.randint(3, max(min(int(plot.width / 3), 12), 3))
    step, value = plot.width / n_steps, rng.uniform(0.2, 0.9)
    bar = rng.choice([None, Kind.SOLID, Kind.SHADE, Kind.SHADE])
    half, is_crossed, is_labelled = step * rng.uniform(0.15, 0.4), *rng.choices([0, 0, 1], k=2)
    for x in (plot.x0 + step * (np.arange(n_steps) + 0.5)).tolist():
        last, value = value, min(max(value + rng.uniform(-0.3, 0.3), 0.15), 0.95)
        top = plot.y1 - value * height
        sketch.blot(x - size, plot.y1 + 0.6, 2 * size, size)
        if grid is not None and is_crossed:
            sketch.upright(x, plot.y0, plot.y1, grid)
        if bar is None:
            rise = abs(value - last) * height
            sketch.blot(x - step / 2, plot.y1 - max(value, last) * height, step, rise + 0.3)
        else:
            sketch.frame(Box(x - half, top, x + half, plot.y1), bar)
        if is_labelled:
            sketch.blot(x - size, top - 1.3 * size, 2 * size, 0.8 * size)
    sketch.text(sketch.width / 3, rng.choice([0.6, plot.y1 + 2.2]), sketch.width / 3, size)
    if rng.random() < 0.4:
        sketch.frame(Box(0, 0, sketch.width, plot.y1 + 4))


def _tree(sketch: _Sketch, rng: Random) -> None:
    """Draw an organisation chart: tiers of boxes, joined by lines."""
    height, gap, n_boxes = rng.uniform(2, 4), rng.uniform(2, 4), 1
    most = max(min(int(sketch.width / 7), 6), 2)
    for tier in range(rng.randint(2, 4)):
        room, top = sketch.width / n_boxes, tier * (height + gap)
        half = min(room * rng.uniform(0.33, 0.46), 7)
        middles = (room * (np.arange(n_boxes) + 0.5)).tolist()
        for x in middles:
            sketch.frame(Box(x - half, top, x + half, top + height))
            sketch.text(x - 0.6 * half, top + height / 2 - 0.5, 1.2 * half)
            if tier:
                sketch.upright(x, top - gap / (2 if tier == 1 else 1), top)
        if not tier:
            sketch.upright(middles[0], height, height + gap / 2)
            n_boxes = rng.randint(2, most)
        elif tier == 1:
            sketch.level(top - gap / 2, middles[0], middles[-1])


def _picture(sketch: _Sketch, rng: Random) -> None:
    """Scatter the blots and stray edges that a photograph or a drawing is reduced to."""
    width, height = sketch.width, rng.uniform(8, 22)
    if rng.random() < 0.7:
        sketch.frame(Box(0, 0, width, height), rng.choice([Kind.SOLID, Kind.SHADE]))
    for _ in range(rng.randint(10, 60)):
        x, y = rng.uniform(0, width - 2), rng.uniform(0, height - 2)
        across, down = (min(rng.lognormvariate(0.3, 1), room) for room in (width - x, height - y))
        if (sort := rng.random()) < 0.6:
            sketch.blot(x, y, across, down)
        elif sort < 0.8:
            sketch.level(y, x, x + max(across, 1.5), rng.choice(list(Kind)))
        else:
            sketch.upright(x, y, y + max(down, 1.5), rng.choice(list(Kind)))
