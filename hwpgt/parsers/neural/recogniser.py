"""Recognise the words in the image of a line.

1. A small convolutional network gives a class, or none, to each narrow frame of the line.
2. It is run on lines in batches, and `decoding.py` turns its frames into words.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from hwpgt.execution.devices import Batcher, to_host
from hwpgt.parsers.neural.alphabet import (
    NEW_ALPHABET,
    RELEASED_ALPHABET,
    Alphabet,
    is_syllable,
)
from hwpgt.parsers.neural.bigrams import Bigrams
from hwpgt.parsers.neural.decoding import FRAME_PX, Frame, LineWord, Slot, decode_frames, line_words
from hwpgt.parsers.neural.text_lines import LINE_HEIGHT_PX, MAX_GAP_PX, LineImage

# The network.
_FRAMES_PER_STRIDE = 2
_PARTS_PER_CLASS = 5
_FIRST_SYLLABLE = 0xAC00
_N_VOWELS, _N_FINALS = 21, 28
# Where a vowel stands (0 beside the initial, 1 below it, 2 both) decides the initial's shape.
_VOWEL_PLACE = (0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 2, 2, 1, 1, 2, 2, 2, 1, 1, 2, 0)

# Batches. A line gets a margin, and is padded to a whole number of buckets.
_MARGIN_PX = 8
_BUCKET_PX = 32
_BATCH_WIDTH_PX = {"cpu": 3_000, "cuda": 400_000}

# Frames. One is classified if its gate is this far open, or as far as the second at a peak.
_AJAR_GATE = 0.06
_AJAR_PEAK_GATE = 0.003
# A frame whose first choice is less likely than this keeps so many options.
_PLAIN_PROBABILITY = 0.998
_N_OPTIONS = 5
_MIN_RIVAL_PROBABILITY = 0.0005


# 1. The network


@dataclass(frozen=True)
class RecognitionConfig:
    """The alphabet and the sizes of a recogniser, which its weights file carries."""

    alphabet: Alphabet = RELEASED_ALPHABET
    channels: tuple[int, ...] = (24, 32, 64, 96, 192)
    """The widths of the five stages, from the pixels to the frames."""
    embedding: int = 128
    n_bigrams: int = 0
    """The size of its table of bigram counts."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> RecognitionConfig:
        try:
            return cls(
                Alphabet(**stored["alphabet"]),
                tuple(stored["channels"]),
                stored["embedding"],
                stored["n_bigrams"],
            )
        except (KeyError, TypeError) as error:
            raise ValueError("This is not the config of a recogniser.") from error


RELEASED_CONFIG = RecognitionConfig()
"""The config of weights that carry none."""
NEW_CONFIG = RecognitionConfig(NEW_ALPHABET, n_bigrams=1 << 19)
"""The config of a recogniser that is trained from nothing."""


class RecognitionNet(nn.Module):
    """Turns lines (batch × 1 × 24 × width, 0 to 1) into a feature vector for every frame.

    `gate` says whether a frame holds a character and `classify` says which. They are apart so that
    the costly choice among 3,000 classes is made only where there is something to choose.
    """

    parts: Tensor
    bigrams: Tensor

    def __init__(self, config: RecognitionConfig = RELEASED_CONFIG) -> None:
        super().__init__()
        self.config = config
        edges, strokes, jamo, letters, width = config.channels
        self.shapes = nn.Sequential(
            _conv(1, edges, (4, 4), (2, 2), (1, 1)),
            _conv(edges, strokes, (3, 3), (1, 1), (1, 1)),
            _conv(strokes, jamo, (3, 3), (2, 2), (1, 1)),
            _Residual(_conv(jamo, jamo, (3, 3), (1, 1), (1, 1))),
            _conv(jamo, letters, (3, 3), (2, 1), (1, 1)),
            _conv(letters, width, (3, 3), (1, 1), (0, 1)),
            *(
                _Residual(_conv(width, width, (1, 3), (1, 1), (0, reach), reach))
                for reach in (1, 2, 3)
            ),
            _conv(width, _FRAMES_PER_STRIDE * width, (1, 1), (1, 1), (0, 0)),
        )
        self.gate = nn.Linear(width, 1)
        self.hidden = nn.Sequential(
            nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, config.embedding)
        )
        parts = _class_parts(config.alphabet)
        self.register_buffer("parts", parts, persistent=False)
        self.embedding = nn.EmbeddingBag(
            int(parts.max()) + 1, config.embedding, mode="sum", padding_idx=0
        )
        nn.init.normal_(self.embedding.weight, std=0.02)
        self.prior = nn.Parameter(torch.zeros(len(parts)))
        self.register_buffer(
            "bigrams", torch.zeros(config.n_bigrams), persistent=config.n_bigrams > 0
        )
        self._summed: Tensor | None = None

    def forward(self, lines: Tensor, n_frozen: int = 0) -> Tensor:
        """The first `n_frozen` layers get no gradient."""
        with torch.no_grad():
            strokes = self.shapes[:n_frozen](lines.contiguous(memory_format=torch.channels_last))
        features: Tensor = self.shapes[n_frozen:](strokes)
        return features.squeeze(2).transpose(1, 2).reshape(len(lines), -1, self.gate.in_features)

    def classify(self, frames: Tensor) -> Tensor:
        return self.logits(self.hidden(frames))

    def logits(self, embedded: Tensor, classes: Tensor | slice = slice(None)) -> Tensor:
        """Score some of the classes, for frames that have been through `hidden`."""
        weight = (
            self.embedding(self.parts[classes]) if self._summed is None else self._summed[classes]
        )
        return nn.functional.linear(embedded, weight, self.prior[classes])

    @torch.no_grad()
    def fused(self) -> RecognitionNet:
        """Return a quicker copy for inference, with norms folded in and embeddings summed."""
        network = copy.deepcopy(self).eval()
        network._summed = network.embedding(network.parts)
        for block in list(network.shapes.modules()):
            if isinstance(block, nn.Sequential) and isinstance(block[0], nn.Conv2d):
                block[0] = fuse_conv_bn_eval(block[0], cast(nn.BatchNorm2d, block[1]))
                del block[1]
        return network


class _Residual(nn.Module):
    def __init__(self, change: nn.Module) -> None:
        super().__init__()
        self.change = change

    def forward(self, features: Tensor) -> Tensor:
        changed: Tensor = features + self.change(features)
        return changed


def _conv(
    n_in: int,
    n_out: int,
    kernel: tuple[int, int],
    stride: tuple[int, int],
    padding: tuple[int, int],
    dilation: int = 1,
) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(n_in, n_out, kernel, stride, padding, (1, dilation), bias=False),
        nn.BatchNorm2d(n_out),
        nn.ReLU(inplace=True),
    )


def _class_parts(alphabet: Alphabet) -> Tensor:
    """List the embeddings that each class sums. Syllables share jamo, so rare ones learn too."""
    numbers: dict[object, int] = {None: 0}
    rows = []
    for index, char in enumerate(alphabet.chars):
        parts: list[object] = [index]
        if is_syllable(char):
            initial, rest = divmod(ord(char) - _FIRST_SYLLABLE, _N_VOWELS * _N_FINALS)
            vowel, final = divmod(rest, _N_FINALS)
            parts += [
                ("initial", initial),
                ("placed initial", initial, _VOWEL_PLACE[vowel], final > 0),
                ("vowel", vowel),
                ("final", final),
            ]
        parts += [None] * (_PARTS_PER_CLASS - len(parts))
        rows.append([numbers.setdefault(part, len(numbers)) for part in parts])
    return torch.tensor(rows)


# 2. Running it


class Recogniser:
    """Runs a `RecognitionNet` over many lines, in batches."""

    def __init__(self, network: RecognitionNet) -> None:
        self._network = network
        self._device = network.prior.device
        self._batcher = Batcher(_BATCH_WIDTH_PX[self._device.type])
        # HWP draws U+2024 as a middle dot, and so that is what an image of it shows.
        self._tokens = [token.replace("\u2024", "·") for token in network.config.alphabet.tokens]
        self._bigrams = Bigrams(network.bigrams.cpu().numpy())

    def recognise(self, lines: Sequence[LineImage]) -> list[list[LineWord]]:
        return list(map(line_words, self.slots(lines), lines))

    def slots(self, lines: Sequence[LineImage]) -> list[list[Slot]]:
        """Return the characters of each line, with their alternatives."""
        # A line's padding depends on its own width alone, so its batch cannot change its text.
        return self._batcher.run(lines, _padded_width_px, self._start, same_size=True)

    @torch.inference_mode()
    def _start(self, lines: list[LineImage]) -> Callable[[], list[list[Slot]]]:
        pixels = np.zeros((len(lines), 1, LINE_HEIGHT_PX, _padded_width_px(lines[0])), np.uint8)
        for padded, line in zip(pixels, lines, strict=True):
            padded[0, :, _MARGIN_PX : _MARGIN_PX + line.pixels.shape[1]] = line.pixels
        on_gpu = self._device.type == "cuda"
        with torch.autocast(self._device.type, torch.float16, enabled=on_gpu):
            frames = self._network(torch.from_numpy(pixels).to(self._device) / 255)
            gates = self._network.gate(frames)[..., 0].float().sigmoid()
            is_peak = gates == nn.functional.max_pool1d(gates, 3, 1, 1)
            is_ajar = gates > torch.where(is_peak, _AJAR_PEAK_GATE, _AJAR_GATE)
            # Picking out frames saves a CPU most of the work, but would stall a GPU.
            chosen = frames.flatten(0, 1) if on_gpu else frames[is_ajar]
            probabilities = self._network.classify(chosen).float().softmax(-1)
        wait = to_host(
            gates, is_ajar, *(probabilities.topk(_N_OPTIONS) if on_gpu else _top(probabilities))
        )

        def finish() -> list[list[Slot]]:
            gates, is_ajar, top, classes = map(np.asarray, wait())
            if on_gpu:
                top, classes = top[is_ajar.ravel()], classes[is_ajar.ravel()]
            return self._decoded(lines, gates, is_ajar, top, classes)

        return finish

    def _decoded(
        self,
        lines: list[LineImage],
        gates: np.ndarray,
        is_ajar: np.ndarray,
        top: np.ndarray,
        classes: np.ndarray,
    ) -> list[list[Slot]]:
        """`top` and `classes` hold the options of each frame that is ajar."""
        tokens = self._tokens
        frames: list[list[Frame]] = [[] for _ in lines]
        columns = (*np.nonzero(is_ajar), gates[is_ajar], top, classes)
        for row, at, gate, ps, indices in zip(*(one.tolist() for one in columns), strict=True):
            options = [(tokens[indices[0]], ps[0])]
            if ps[0] <= _PLAIN_PROBABILITY:
                rivals = zip(indices[1:], ps[1:], strict=True)
                options += [(tokens[index], p) for index, p in rivals if p > _MIN_RIVAL_PROBABILITY]
            frames[row].append(Frame((at + 0.5) * FRAME_PX - _MARGIN_PX, gate, options))
        return list(map(self._bigrams.settled, map(decode_frames, frames, lines)))


def _top(probabilities: Tensor) -> tuple[Tensor, Tensor]:
    """Rank the options of the doubtful frames only, since ranking costs as much as classifying."""
    best = torch.from_numpy(probabilities.numpy().argmax(-1))
    classes = best[:, None].repeat(1, _N_OPTIONS)
    top = probabilities.gather(1, classes)
    is_doubtful = top[:, 0] <= _PLAIN_PROBABILITY
    top[is_doubtful], classes[is_doubtful] = probabilities[is_doubtful].topk(_N_OPTIONS)
    return top, classes


def _padded_width_px(line: LineImage) -> int:
    width_px = line.pixels.shape[1] + _MARGIN_PX + MAX_GAP_PX
    return int(-(-width_px // _BUCKET_PX) * _BUCKET_PX)
