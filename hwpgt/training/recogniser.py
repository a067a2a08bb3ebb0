"""Train the recogniser, in the phases `glyphs` and `reading`.

1. Sample lines, which are real or synthetic.
2. Pack them into strips.
3. Score the network on the strips, frame by frame or with CTC.
"""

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

from hwpgt.parsers.neural.alphabet import SPACE, Alphabet
from hwpgt.parsers.neural.masks import Gray
from hwpgt.parsers.neural.recogniser import FRAME_PX, RecognitionNet
from hwpgt.parsers.neural.text_lines import LINE_HEIGHT_PX
from hwpgt.training.examples import Examples, document_weights
from hwpgt.training.glyph_bank import GlyphBank
from hwpgt.training.loop import Phase
from hwpgt.training.settings import TrainingSettings
from hwpgt.training.synthetic_lines import Phrases, TrainingLine, render_line

# Sampling.
_REAL_SHARE = 0.25
_STRIPS_PER_STEP = 12

# Packing.
_STRIP_WIDTH_PX = 640
_N_FRAMES = _STRIP_WIDTH_PX // FRAME_PX
_END_MARGIN_PX = 4
_MISFITS_UNTIL_FULL = 10

# The losses.
_NO_CHARACTER = -1
# A frame whose gate is shut this far is not classified: that would double the cost of a step.
_SHUT_GATE_LOGIT = -4.5
_UNCLASSIFIED_LOG_P = -5.0
_IMPOSSIBLE_LOG_P = -1e4


# 1. Sampling


def glyph_phase(
    network: RecognitionNet, bank: GlyphBank, settings: TrainingSettings
) -> Phase[_AlignedBatch]:
    """Start a new recogniser on synthetic lines, in which each character's place is known."""
    alphabet = network.config.alphabet
    phrases = Phrases(bank.texts, alphabet)
    n_strips = _STRIPS_PER_STEP * settings.batch_factor

    def sample(rng: Random) -> _AlignedBatch:
        return _AlignedBatch.of(
            pack_strips(_synthetic_lines(phrases, alphabet, bank, rng), alphabet, n_strips, rng)
        )

    loss = partial(_aligned_loss, network)
    return Phase(
        "glyphs", network, sample, loss, settings.glyph_steps, learning_rate=3e-3, decay_share=0
    )


def reading_phase(
    network: RecognitionNet,
    bank: GlyphBank,
    examples: Examples,
    settings: TrainingSettings,
    rate: float,
) -> Phase[TextBatch] | None:
    """Train on real and synthetic lines. Return None if there are no lines and no fonts."""
    alphabet = network.config.alphabet
    real = [
        (document, line)
        for document, table in examples.tables
        for line in table.lines
        if alphabet.encode(line.text, line.superscripts)
    ]
    repeats = Counter(line.text for _, line in real)
    weights = list(
        accumulate(
            weight * repeats[line.text] ** -0.6
            for weight, (_, line) in zip(document_weights([d for d, _ in real]), real, strict=True)
        )
    )
    texts = dict.fromkeys(text for _, table in examples.tables for text in table.texts)
    phrases = Phrases([*bank.texts, *texts], alphabet)
    real_share = (_REAL_SHARE if bank.korean else 1) if real else 0

    def lines(rng: Random) -> Iterator[TrainingLine]:
        synthetic = _synthetic_lines(phrases, alphabet, bank, rng)
        while True:
            if rng.random() < real_share:
                yield _jittered(rng.choices(real, cum_weights=weights)[0][1], rng)
            else:
                yield next(synthetic)

    def sample(rng: Random) -> TextBatch:
        return TextBatch.of(
            pack_strips(lines(rng), alphabet, _STRIPS_PER_STEP * settings.batch_factor, rng)
        )

    if not real and not bank.korean:
        return None
    loss = partial(ctc_loss, network)
    return Phase("reading", network, sample, loss, settings.reading_steps, rate, decay_share=0.6)


def _jittered(line: TrainingLine, rng: Random) -> TrainingLine:
    height, width = line.pixels.shape
    across, down = rng.triangular(0.7, 1.2, 1), rng.uniform(0.92, 1.03)
    top_px = height * (1 - down) / 2 + rng.uniform(-0.7, 0.7)
    move = np.array([[across, 0, 0], [0, down, top_px]])
    pixels = cv2.warpAffine(
        line.pixels, move, (round(width * across) + 1, height), flags=cv2.INTER_CUBIC
    )
    tones = (np.linspace(0, 1, 256) ** rng.uniform(0.7, 1.4) * 255).astype(np.uint8)
    return TrainingLine(tones[np.asarray(pixels, np.uint8)], line.text, line.superscripts)


def _synthetic_lines(
    phrases: Phrases, alphabet: Alphabet, bank: GlyphBank, rng: Random
) -> Iterator[TrainingLine]:
    while True:
        if line := render_line(phrases.sample(rng), alphabet, bank, rng):
            yield line


# 2. Packing


@dataclass
class Strip:
    """Lines side by side, taken as one long line, so that no work goes into padding."""

    end_px: int
    pixels: Gray = field(default_factory=lambda: np.zeros((LINE_HEIGHT_PX, _STRIP_WIDTH_PX), "u1"))
    classes: list[int] = field(default_factory=list)
    spans_px: list[tuple[float, float]] = field(default_factory=list)

    def add(self, line: TrainingLine, alphabet: Alphabet, gap_px: int) -> bool:
        """Append the line if it fits, and tell whether it did."""
        start_px = self.end_px + gap_px * bool(self.classes)
        end_px = start_px + line.pixels.shape[1]
        if end_px > _STRIP_WIDTH_PX - _END_MARGIN_PX:
            return False
        if self.classes:
            self.classes.append(SPACE)
            self.spans_px.append((self.end_px, start_px))
        self.pixels[:, start_px:end_px] = line.pixels
        self.classes += alphabet.encode(line.text, line.superscripts) or ()
        self.spans_px += [(start_px + x0, start_px + x1) for x0, x1 in line.spans_px or ()]
        self.end_px = end_px
        return True


def pack_strips(
    lines: Iterator[TrainingLine], alphabet: Alphabet, n_strips: int, rng: Random
) -> list[Strip]:
    strips = [Strip(rng.randint(4, 12)) for _ in range(n_strips)]
    misfits = 0
    while misfits < _MISFITS_UNTIL_FULL:
        line, gap_px = next(lines), rng.randint(11, 20)
        misfits += not any(strip.add(line, alphabet, gap_px) for strip in strips)
    return strips


class _AlignedBatch(NamedTuple):
    """Strips, with the class of each frame."""

    pixels: Tensor
    frame_classes: Tensor

    @classmethod
    def of(cls, strips: list[Strip]) -> _AlignedBatch:
        classes = np.stack([_frame_classes(strip) for strip in strips])
        return cls(_pixels(strips), torch.from_numpy(classes))


class TextBatch(NamedTuple):
    """Strips, with their text."""

    pixels: Tensor
    present: Tensor
    """Each padded row holds the distinct classes of a strip."""
    targets: Tensor
    """Each row is a strip's text, as places in `present` counted from 1. The blank is 0."""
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


def _pixels(strips: list[Strip]) -> Tensor:
    return torch.from_numpy(np.stack([strip.pixels[None] for strip in strips]))


def _frame_classes(strip: Strip) -> np.ndarray:
    """Give each character the frames near its middle."""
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


# 3. The losses


def _aligned_loss(network: RecognitionNet, batch: _AlignedBatch) -> Tensor:
    """Score each frame. Told where each character is, a new network learns sooner than by CTC."""
    pixels, targets = (tensor.to(network.prior.device, non_blocking=True) for tensor in batch)
    frames = network(pixels / 255)
    inside = targets != _NO_CHARACTER
    gate = functional.binary_cross_entropy_with_logits(network.gate(frames)[..., 0], inside.float())
    # A character's frames are much alike, and classifying is costly.
    logits = network.classify(frames[inside][::2])
    return 2 * gate + functional.cross_entropy(logits, targets[inside][::2])


def ctc_loss(network: RecognitionNet, batch: TextBatch) -> Tensor:
    """Return the CTC loss per character. It sums over every alignment, so needs only the text."""
    pixels, present, targets = (
        tensor.to(network.prior.device, non_blocking=True) for tensor in batch[:3]
    )
    frames = network(pixels / 255)
    gate = network.gate(frames).float()
    strips, places = torch.nonzero(gate[..., 0] > _SHUT_GATE_LOGIT, as_tuple=True)
    which = gate.new_full((*gate.shape[:2], present.shape[1]), _UNCLASSIFIED_LOG_P)
    classified = network.classify(frames[strips, places]).float().log_softmax(-1)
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
