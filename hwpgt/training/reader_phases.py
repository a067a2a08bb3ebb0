"""The reader's two phases: drawn lines to start it off, then those and real ones under CTC."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from random import Random

import cv2
import numpy as np
from torch import Tensor

from hwpgt.parsers.neural.reader_net import LineReader
from hwpgt.training.drawn_lines import TrainingLine, draw_line
from hwpgt.training.examples import Examples, document_weights
from hwpgt.training.loop import Phase
from hwpgt.training.phrases import Phrases
from hwpgt.training.reader_loss import aligned_loss, ctc_loss, pack_strips
from hwpgt.training.type_case import TypeCase

_STRIPS_PER_STEP = 12
_REAL_SHARE = 0.28
# Drawn lines already cover the fonts that our renderer has.
_ORIGIN_WEIGHTS = {"rendered": 0.2}


def glyph_phase(reader: LineReader, case: TypeCase, n_steps: int) -> Phase:
    phrases = Phrases(case.texts)

    def loss(rng: Random) -> Tensor:
        lines = _drawn_lines(phrases, case, rng)
        return aligned_loss(reader, pack_strips(lines, _STRIPS_PER_STEP, rng))

    return Phase(
        "glyphs", reader, lambda rng: rng, loss, n_steps, learning_rate=3e-3, decay_share=0
    )


def reading_phase(
    reader: LineReader, case: TypeCase, examples: Examples, n_steps: int, rate: float
) -> Phase | None:
    """None if there are neither real lines nor fonts to draw any with."""
    real = [(document, table, line) for document, table in examples.tables for line in table.lines]
    repeats = Counter(tuple(line.classes) for *_, line in real)
    weights = list(
        accumulate(
            weight * _ORIGIN_WEIGHTS.get(table.origin, 1) * repeats[tuple(line.classes)] ** -0.6
            for weight, (_, table, line) in zip(
                document_weights([d for d, *_ in real]), real, strict=True
            )
        )
    )
    texts = dict.fromkeys(text for _, table in examples.tables for text in table.texts)
    phrases = Phrases([*case.texts, *texts])
    real_share = (_REAL_SHARE if case.korean else 1) if real else 0

    def lines(rng: Random) -> Iterator[TrainingLine]:
        drawn = _drawn_lines(phrases, case, rng)
        while True:
            if rng.random() < real_share:
                yield _jittered(rng.choices(real, cum_weights=weights)[0][2], rng)
            else:
                yield next(drawn)

    def loss(rng: Random) -> Tensor:
        return ctc_loss(reader, pack_strips(lines(rng), _STRIPS_PER_STEP, rng))

    return (
        Phase("reading", reader, lambda rng: rng, loss, n_steps, rate, decay_share=0.85)
        if real or case.korean
        else None
    )


def _jittered(line: TrainingLine, rng: Random) -> TrainingLine:
    height, width = line.pixels.shape
    across, down = rng.uniform(0.85, 1.12), rng.uniform(0.92, 1.03)
    top_px = height * (1 - down) / 2 + rng.uniform(-0.7, 0.7)
    move = np.array([[across, 0, 0], [0, down, top_px]])
    pixels = cv2.warpAffine(
        line.pixels, move, (round(width * across) + 1, height), flags=cv2.INTER_CUBIC
    )
    tones = (np.linspace(0, 1, 256) ** rng.uniform(0.7, 1.4) * 255).astype(np.uint8)
    return TrainingLine(tones[np.asarray(pixels, np.uint8)], line.classes)


def _drawn_lines(phrases: Phrases, case: TypeCase, rng: Random) -> Iterator[TrainingLine]:
    while True:
        if line := draw_line(phrases.draw(rng), case, rng):
            yield line
