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
from itertools import accumulate, pairwise
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hwpgt.dataset.documents import ORIGINAL
from hwpgt.korean.folding import fold
from hwpgt.parsers.neural.alphabet import SPACE, Alphabet
from hwpgt.parsers.neural.bigrams import count_bigrams
from hwpgt.parsers.neural.decoding import FRAME_PX
from hwpgt.parsers.neural.masks import Gray
from hwpgt.parsers.neural.recognition_net import RecognitionNet
from hwpgt.parsers.neural.text_lines import LINE_HEIGHT_PX, LineImage
from hwpgt.synth.random_text import Rng
from hwpgt.training.examples import Examples, document_weights
from hwpgt.training.glyph_bank import GlyphBank
from hwpgt.training.line_degradation import degraded, struck, toned
from hwpgt.training.line_phrases import Phrases
from hwpgt.training.loop import Phase
from hwpgt.training.settings import TrainingSettings
from hwpgt.training.synthetic_lines import TrainingLine, render_line

# Sampling.
_REAL_SHARE = 0.3
# Synthetic lines already cover our renderer's fonts.
_RENDERED_WEIGHT = 0.25
_STRIPS_PER_GLYPH_STEP, _STRIPS_PER_READING_STEP = 12, 16
_STRUCK_SHARE = 0.01
_MAX_VALIDATION_LINES = 3_000
# The first layers have few weights, which settle early, and take a third of a step to train.
_N_STROKE_LAYERS = 4
_STROKE_STEP_SHARE = 0.35

# Packing.
_STRIP_WIDTH_PX = 640
_N_FRAMES = _STRIP_WIDTH_PX // FRAME_PX
_END_MARGIN_PX = 4
_MISFITS_UNTIL_FULL = 8

# The losses.
_NO_CHARACTER = -1
# A frame whose gate is shut this far is not classified: that would double the cost of a step.
_SHUT_GATE_LOGIT = -4.0
_UNCLASSIFIED_LOG_P = -5.0
# A step scores only so many classes for each strip: those in its text, and their closest rivals.
_CLASSES_PER_STRIP, _MIN_CLASSES = 48, 512
_IMPOSSIBLE_LOG_P = -1e4
# This narrows a character to a frame or two, which leaves fewer frames to classify.
_OPEN_GATE_COST = 0.03


# 1. Sampling


def glyph_phase(
    network: RecognitionNet, bank: GlyphBank, settings: TrainingSettings
) -> Phase[_AlignedBatch]:
    """Start a new recogniser on synthetic lines, in which each character's place is known."""
    alphabet = network.config.alphabet
    phrases = Phrases(bank.texts, alphabet)
    n_strips = _STRIPS_PER_GLYPH_STEP * settings.batch_factor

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
    held_out: Examples,
) -> Phase[TextBatch] | None:
    """Train on real and synthetic lines. Return None if there are no lines and no fonts."""
    alphabet = network.config.alphabet
    real, weights = _real_lines(examples, alphabet)
    if not real and not bank.korean:
        return None
    summed_weights = list(accumulate(weights))
    texts = dict.fromkeys(text for _, table in examples.tables for text in table.texts)
    phrases = Phrases([*bank.texts, *texts], alphabet)
    if len(network.bigrams) and not network.bigrams.any():
        # Fine-tuning keeps the counts that it starts with, which a few documents could not match.
        counts = count_bigrams([*bank.texts, *texts], len(network.bigrams))
        network.bigrams.copy_(torch.from_numpy(counts))
    real_share = (_REAL_SHARE if bank.korean else 1) if real else 0

    def lines(rng: Random) -> Iterator[TrainingLine]:
        synthetic = _synthetic_lines(phrases, alphabet, bank, rng)
        while True:
            if rng.random() < real_share:
                yield _jittered(*rng.choices(real, cum_weights=summed_weights)[0], rng)
            else:
                yield next(synthetic)

    def sample(rng: Random) -> TextBatch:
        n_strips = _STRIPS_PER_READING_STEP * settings.batch_factor
        batch = TextBatch.of(pack_strips(lines(rng), alphabet, n_strips, rng))
        return batch._replace(n_frozen=_N_STROKE_LAYERS * (rng.random() >= _STROKE_STEP_SHARE))

    checked = validation_lines(held_out, alphabet)
    return Phase(
        "reading",
        network,
        sample,
        partial(ctc_loss, network),
        settings.reading_steps,
        rate,
        decay_share=0.85,
        validate=partial(share_read_right, network, checked) if checked else None,
    )


def _real_lines(
    examples: Examples, alphabet: Alphabet
) -> tuple[list[tuple[TrainingLine, bool]], list[float]]:
    """Return each line that the alphabet can spell with whether it is clean, and their weights."""
    found = [
        (document, table, line)
        for document, table in examples.tables
        for line in table.lines
        if alphabet.encode(line.text, line.superscripts)
    ]
    repeats = Counter(line.text for *_, line in found)
    by_document = document_weights([document + table.origin for document, table, _ in found])
    weights = [
        weight
        * repeats[line.text] ** -0.6
        * (_RENDERED_WEIGHT if table.origin == "rendered" else 1)
        for weight, (_, table, line) in zip(by_document, found, strict=True)
    ]
    return [(line, table.variant == ORIGINAL) for _, table, line in found], weights


def validation_lines(examples: Examples, alphabet: Alphabet) -> list[TrainingLine]:
    """Take a sample of the lines, without repeats, and weighted as those for training are."""
    real, weights = _real_lines(examples, alphabet)
    order = np.argsort(np.random.default_rng(0).exponential(size=len(real)) / weights)
    return [real[at][0] for at in order[:_MAX_VALIDATION_LINES]]


def share_read_right(network: RecognitionNet, lines: list[TrainingLine]) -> float:
    images = [LineImage(line.pixels, np.arange(line.pixels.shape[1], dtype="f4")) for line in lines]
    read = network.recogniser().recognise(images)
    texts = ("".join(word.text for word in words) for words in read)
    return sum(
        fold(text) == fold(line.text) for text, line in zip(texts, lines, strict=True)
    ) / len(lines)


def _jittered(line: TrainingLine, is_clean: bool, rng: Random) -> TrainingLine:
    height, width = line.pixels.shape
    across, down = rng.triangular(0.7, 1.2, 1), rng.uniform(0.92, 1.03)
    top_px = height * (1 - down) / 2 + rng.uniform(-0.7, 0.7)
    move = np.array([[across, 0, 0], [0, down, top_px]])
    size = round(width * across) + 1, height
    pixels = np.asarray(cv2.warpAffine(line.pixels, move, size, flags=cv2.INTER_CUBIC), np.uint8)
    if rng.random() < _STRUCK_SHARE and len(line.text) > 1:
        pixels = struck(pixels, height / 2, height, rng)
    pixels = (
        degraded(pixels, height, rng) if is_clean and rng.random() < 0.7 else toned(pixels, rng)
    )
    return TrainingLine(pixels, line.text, line.superscripts)


def _synthetic_lines(
    phrases: Phrases, alphabet: Alphabet, bank: GlyphBank, rng: Random
) -> Iterator[TrainingLine]:
    words = Rng(rng.getrandbits(64))
    while True:
        if line := render_line(phrases.sample(words), alphabet, bank, rng):
            yield line


# 2. Packing


@dataclass
class Strip:
    """Lines side by side, taken as one long line, so that no work goes into padding."""

    end_px: int
    pixels: Gray = field(default_factory=lambda: np.zeros((LINE_HEIGHT_PX, _STRIP_WIDTH_PX), "u1"))
    classes: list[int] = field(default_factory=list)
    spans_px: list[tuple[float, float]] = field(default_factory=list)
    starts: list[tuple[int, int]] = field(default_factory=list)
    """The first frame and the first class of each line, counting the space before it."""

    def add(self, line: TrainingLine, alphabet: Alphabet, gap_px: int) -> bool:
        """Append the line if it fits, and tell whether it did."""
        start_px = self.end_px + gap_px * bool(self.classes)
        end_px = start_px + line.pixels.shape[1]
        if end_px > _STRIP_WIDTH_PX - _END_MARGIN_PX:
            return False
        first_frame = self.end_px // FRAME_PX + 1 if self.classes else 0
        self.starts.append((first_frame, len(self.classes)))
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
    """Strips, with the text of each of their lines. All but `pixels` have a row for each line."""

    pixels: Tensor
    frames: Tensor
    """The first frame of the line, counted through all the strips."""
    present: Tensor
    """Each padded row holds the distinct classes of a line."""
    targets: Tensor
    """Each row is a line's text, as places in `present` counted from 1. The blank is 0."""
    n_frames: Tensor
    lengths: Tensor
    n_frozen: int = 0
    """How many of the network's first layers this batch leaves as they are."""

    @classmethod
    def of(cls, strips: list[Strip]) -> TextBatch:
        lines = [
            (row * _N_FRAMES + frame, end_frame - frame, strip.classes[first:end])
            for row, strip in enumerate(strips)
            for (frame, first), (end_frame, end) in pairwise(
                [*(strip.starts or [(0, 0)]), (_N_FRAMES, len(strip.classes))]
            )
        ]
        frames, n_frames, texts = zip(*lines, strict=True)
        lengths = list(map(len, texts))
        present, targets = np.zeros((2, len(lines), max(*lengths, 1)), np.int64)
        for row, text in enumerate(texts):
            places = {index: at for at, index in enumerate(dict.fromkeys(text), 1)}
            present[row, : len(places)] = list(places)
            targets[row, : len(text)] = [places[index] for index in text]
        used = present[:, : max(targets.max(), 1)].copy()
        return cls(_pixels(strips), *map(torch.tensor, (frames, used, targets, n_frames, lengths)))  # type: ignore[arg-type]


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
    device = network.prior.device
    pixels, first_frames, present, targets, n_frames = (
        tensor.to(device, non_blocking=True) for tensor in batch[:5]
    )
    frames = network(pixels / 255, batch.n_frozen).flatten(0, 1)
    gate = network.gate(frames).float()[:, 0]
    is_classified = gate > _SHUT_GATE_LOGIT
    embedded = network.hidden(frames[is_classified])
    n_classes = max(_CLASSES_PER_STRIP * len(pixels), _MIN_CLASSES)
    classes = _rivals(network, embedded[gate[is_classified] > 0], present, n_classes)
    classified = network.logits(embedded, classes).float().log_softmax(-1)

    # From here on there is a row for each line, with a column for each of its frames.
    along = torch.arange(int(batch.n_frames.max()), device=device)
    at = (first_frames[:, None] + along).clamp(max=len(gate) - 1)
    rows = (is_classified.cumsum(0) - 1).masked_fill(~is_classified, len(classified))[at]
    which = functional.pad(classified, (0, 0, 0, 1), value=_UNCLASSIFIED_LOG_P).take(
        rows[:, :, None] * len(classes) + torch.searchsorted(classes, present)[:, None]
    )
    shut, opened = (functional.logsigmoid(sign * gate)[at, None] for sign in (-1, 1))
    log_p = torch.cat([shut, opened + which], -1).clamp(min=_IMPOSSIBLE_LOG_P)
    losses = functional.ctc_loss(
        log_p.transpose(0, 1),
        targets,
        batch.n_frames,
        batch.lengths,
        reduction="none",
        zero_infinity=True,
    )
    # torch's gradient takes each frame's probabilities to sum to 1. These leave out the classes
    # that the line lacks, so the term that would have cancelled is taken off by hand.
    mass = (log_p.exp().sum(2) * ((along < n_frames[:, None]) & (losses != 0)[:, None])).sum()
    # This shapes the gradient, and is kept out of the reported loss.
    shaping: Tensor = _OPEN_GATE_COST * gate.sigmoid().sum() - mass
    return (losses.sum() + shaping - shaping.detach()) / max(int(batch.lengths.sum()), 1)


@torch.no_grad()
def _rivals(network: RecognitionNet, embedded: Tensor, present: Tensor, n_classes: int) -> Tensor:
    """Return, in order, the classes that are present and those that come nearest to winning."""
    nearness = torch.zeros_like(network.prior)
    if len(embedded):
        logits = network.logits(embedded)
        nearness = logits.sub_(logits.amax(1, keepdim=True)).amax(0).float()
    nearness[present] = torch.inf
    n_classes = max(n_classes, int(nearness.isposinf().sum()))
    return nearness.topk(min(n_classes, len(nearness))).indices.sort().values
