"""The reader's two phases: drawn lines to start it off, then those and real ones under CTC."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from random import Random

import cv2
import numpy as np

from hwpgt.parsers.neural.reader_net import LineReader
from hwpgt.training.drawn_lines import TrainingLine, draw_line
from hwpgt.training.examples import Examples, document_weights
from hwpgt.training.loop import Phase
from hwpgt.training.phrases import Phrases
from hwpgt.training.reader_loss import AlignedBatch, TextBatch, aligned_loss, ctc_loss, pack_strips
from hwpgt.training.settings import TrainingSettings
from hwpgt.training.type_case import TypeCase

_STRIPS_PER_STEP = 12
_REAL_SHARE = 0.25


def glyph_phase(
    reader: LineReader, case: TypeCase, settings: TrainingSettings
) -> Phase[AlignedBatch]:
    phrases = Phrases(case.texts)

    n_strips = _STRIPS_PER_STEP * settings.batch_factor

    def draw(rng: Random) -> AlignedBatch:
        return AlignedBatch.of(pack_strips(_drawn_lines(phrases, case, rng), n_strips, rng))

    loss = partial(aligned_loss, reader)
    return Phase(
        "glyphs", reader, draw, loss, settings.glyph_steps, learning_rate=3e-3, decay_share=0
    )


def reading_phase(
    reader: LineReader, case: TypeCase, examples: Examples, settings: TrainingSettings, rate: float
) -> Phase[TextBatch] | None:
    """None if there are neither real lines nor fonts to draw any with."""
    real = [(document, line) for document, table in examples.tables for line in table.lines]
    repeats = Counter(tuple(line.classes) for _, line in real)
    weights = list(
        accumulate(
            weight * repeats[tuple(line.classes)] ** -0.6
            for weight, (_, line) in zip(document_weights([d for d, _ in real]), real, strict=True)
        )
    )
    texts = dict.fromkeys(text for _, table in examples.tables for text in table.texts)
    phrases = Phrases([*case.texts, *texts])
    real_share = (_REAL_SHARE if case.korean else 1) if real else 0

    def lines(rng: Random) -> Iterator[TrainingLine]:
        drawn = _drawn_lines(phrases, case, rng)
        while True:
            if rng.random() < real_share:
                yield _jittered(rng.choices(real, cum_weights=weights)[0][1], rng)
            else:
                yield next(drawn)

    def draw(rng: Random) -> TextBatch:
        return TextBatch.of(pack_strips(lines(rng), _STRIPS_PER_STEP * settings.batch_factor, rng))

    if not real and not case.korean:
        return None
    loss = partial(ctc_loss, reader)
    return Phase("reading", reader, draw, loss, settings.reading_steps, rate, decay_share=0.6)


def _jittered(line: TrainingLine, rng: Random) -> TrainingLine:
    height, width = line.pixels.shape
    across, down = rng.triangular(0.7, 1.2, 1), rng.uniform(0.92, 1.03)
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
