"""The reader's two phases: drawn lines to start it off, then those and real ones under CTC."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hwpgt.parsers.neural.recogniser import FRAME_PX, LINE_HEIGHT_PX, SPACE, Gray, LineReader
from hwpgt.training.examples import Examples, document_weights
from hwpgt.training.glyph_bank import TypeCase
from hwpgt.training.loop import Phase
from hwpgt.training.settings import TrainingSettings
from hwpgt.training.synthetic_lines import Phrases, TrainingLine, draw_line

# MERGED training.reader_loss
# Pack lines into strips, and score the reader on them.


STRIP_WIDTH_PX = 640
_N_FRAMES = STRIP_WIDTH_PX // FRAME_PX
_END_MARGIN_PX = 4
_MISFITS_UNTIL_FULL = 10
_NO_CHARACTER = -1
# A frame whose gate is shut this far is not classified: that would double the cost of a step.
_SHUT_GATE_LOGIT = -4.5
_UNCLASSIFIED_LOG_P = -5.0
_IMPOSSIBLE_LOG_P = -1e4


@dataclass
class Strip:
    """Lines side by side, read as one long line, so that no work goes into padding."""

    end_px: int
    pixels: Gray = field(default_factory=lambda: np.zeros((LINE_HEIGHT_PX, STRIP_WIDTH_PX), "u1"))
    classes: list[int] = field(default_factory=list)
    spans_px: list[tuple[float, float]] = field(default_factory=list)

    def add(self, line: TrainingLine, gap_px: int) -> bool:
        start_px = self.end_px + gap_px * bool(self.classes)
        end_px = start_px + line.pixels.shape[1]
        if end_px > STRIP_WIDTH_PX - _END_MARGIN_PX:
            return False
        if self.classes:
            self.classes.append(SPACE)
            self.spans_px.append((self.end_px, start_px))
        self.pixels[:, start_px:end_px] = line.pixels
        self.classes += line.classes
        self.spans_px += [(start_px + x0, start_px + x1) for x0, x1 in line.spans_px or ()]
        self.end_px = end_px
        return True


def pack_strips(lines: Iterator[TrainingLine], n_strips: int, rng: Random) -> list[Strip]:
    strips = [Strip(rng.randint(4, 12)) for _ in range(n_strips)]
    misfits = 0
    while misfits < _MISFITS_UNTIL_FULL:
        line, gap_px = next(lines), rng.randint(11, 20)
        misfits += not any(strip.add(line, gap_px) for strip in strips)
    return strips


class AlignedBatch(NamedTuple):
    pixels: Tensor
    frame_classes: Tensor

    @classmethod
    def of(cls, strips: list[Strip]) -> AlignedBatch:
        classes = np.stack([_frame_classes(strip) for strip in strips])
        return cls(_pixels(strips), torch.from_numpy(classes))


class TextBatch(NamedTuple):
    pixels: Tensor
    present: Tensor
    """Each strip's distinct classes, padded."""
    targets: Tensor
    """Each strip's text, as places in `present` counted from 1, since 0 is the blank."""
    lengths: Tensor

    @classmethod
    def of(cls, strips: list[Strip]) -> TextBatch:
        lengths = [len(strip.classes) for strip in strips]
        present, targets = np.zeros((2, len(strips), max(*lengths, 1)), np.int64)
        for row, strip in enumerate(strips):
            distinct, places = np.unique(strip.classes, return_inverse=True)
            present[row, : len(distinct)], targets[row, : len(places)] = distinct, places + 1
        used = present[:, : max(targets.max(), 1)].copy()
        return cls(
            _pixels(strips), torch.tensor(used), torch.tensor(targets), torch.tensor(lengths)
        )


def aligned_loss(reader: LineReader, batch: AlignedBatch) -> Tensor:
    """For drawn lines. Told where each character is, a new reader learns far sooner than by CTC."""
    pixels, targets = (tensor.to(reader.prior.device, non_blocking=True) for tensor in batch)
    frames = reader(pixels / 255)
    inside = targets != _NO_CHARACTER
    gate = functional.binary_cross_entropy_with_logits(reader.gate(frames)[..., 0], inside.float())
    return 2 * gate + functional.cross_entropy(reader.classify(frames[inside]), targets[inside])


def ctc_loss(reader: LineReader, batch: TextBatch) -> Tensor:
    """Per character, over every alignment, so it needs only the text."""
    pixels, present, targets = (
        tensor.to(reader.prior.device, non_blocking=True) for tensor in batch[:3]
    )
    frames = reader(pixels / 255)
    gate = reader.gate(frames).float()
    strips, places = torch.nonzero(gate[..., 0] > _SHUT_GATE_LOGIT, as_tuple=True)
    which = gate.new_full((*gate.shape[:2], present.shape[1]), _UNCLASSIFIED_LOG_P)
    classified = reader.classify(frames[strips, places]).float().log_softmax(-1)
    which[strips, places] = classified.gather(1, present[strips])
    log_p = torch.cat([functional.logsigmoid(-gate), functional.logsigmoid(gate) + which], -1)
    log_p = log_p.clamp(min=_IMPOSSIBLE_LOG_P)
    losses = functional.ctc_loss(
        log_p.transpose(0, 1),
        targets,
        torch.full_like(batch.lengths, _N_FRAMES),
        batch.lengths,
        reduction="none",
        zero_infinity=True,
    )
    # torch's gradient takes each frame's probabilities to sum to 1. These leave out the classes
    # that the strip lacks, so the term that would have cancelled is taken off by hand.
    mass = (log_p.exp().sum((1, 2)) * (losses != 0)).sum()
    return (losses.sum() - mass + mass.detach()) / max(int(batch.lengths.sum()), 1)


def _pixels(strips: list[Strip]) -> Tensor:
    return torch.from_numpy(np.stack([strip.pixels[None] for strip in strips]))


def _frame_classes(strip: Strip) -> np.ndarray:
    """Each character claims the frames near its middle."""
    spans = np.array(strip.spans_px).reshape(-1, 2)
    targets = np.full(_N_FRAMES, _NO_CHARACTER)
    if not len(spans):
        return targets
    frame_x = (np.arange(_N_FRAMES) + 0.5) * FRAME_PX
    distance = np.abs(frame_x[:, None] - spans.mean(axis=1))
    nearest = distance.argmin(axis=1)
    reach = np.maximum(0.12 * (spans[:, 1] - spans[:, 0]), 0.7 * FRAME_PX)
    claimed = distance.min(axis=1) <= reach[nearest]
    targets[claimed] = np.array(strip.classes)[nearest[claimed]]
    return targets


# MERGED training.reader_phases
# The reader's two phases: drawn lines to start it off, then those and real ones under CTC.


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
