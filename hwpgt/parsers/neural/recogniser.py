"""Recognise the words in the image of a line.

1. A small convolutional network gives a class, or none, to each narrow frame of the line.
2. The frames are decoded as in CTC, and each word gets the ends of its ink.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import groupby, pairwise
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from hwpgt.execution.devices import Batcher, to_host
from hwpgt.parsers.neural.alphabet import (
    NEW_ALPHABET,
    RELEASED_ALPHABET,
    SPACE,
    Alphabet,
    Ranges,
    is_syllable,
)
from hwpgt.parsers.neural.text_lines import INKED_LEVEL, LINE_HEIGHT_PX, MAX_GAP_PX, LineImage

# The network. Squeezed digits are some 7 pixels apart, and CTC needs a blank between two alike.
FRAME_PX = 2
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

# Decoding. A character's frames may lie this far from its ink.
_PLACING_ERROR_PX = 4
_NO_CHARACTER = -1
_LEADERS = {2: "‥", 3: "…"}


# 1. The network


@dataclass(frozen=True)
class RecognitionConfig:
    """The alphabet and the sizes of a recogniser, which its weights file carries."""

    alphabet: Alphabet = RELEASED_ALPHABET
    channels: tuple[int, ...] = (24, 32, 64, 96, 192)
    """The widths of the five stages, from the pixels to the frames."""
    embedding: int = 128

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> RecognitionConfig:
        try:
            return cls(
                Alphabet(**stored["alphabet"]), tuple(stored["channels"]), stored["embedding"]
            )
        except (KeyError, TypeError) as error:
            raise ValueError("This is not the config of a recogniser.") from error


RELEASED_CONFIG = RecognitionConfig()
"""The config of weights that carry none."""
NEW_CONFIG = RecognitionConfig(NEW_ALPHABET)
"""The config of a recogniser that is trained from nothing."""


class RecognitionNet(nn.Module):
    """Turns lines (batch × 1 × 24 × width, 0 to 1) into a feature vector for every frame.

    `gate` says whether a frame holds a character and `classify` says which. They are apart so that
    the costly choice among 3,000 classes is made only where there is something to choose.
    """

    parts: Tensor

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
        self._summed: Tensor | None = None

    def forward(self, lines: Tensor) -> Tensor:
        features: Tensor = self.shapes(lines.contiguous(memory_format=torch.channels_last))
        return features.squeeze(2).transpose(1, 2).reshape(len(lines), -1, self.gate.in_features)

    def classify(self, frames: Tensor) -> Tensor:
        weight = self.embedding(self.parts) if self._summed is None else self._summed
        return nn.functional.linear(self.hidden(frames), weight, self.prior)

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


class Recogniser:
    """Runs a `RecognitionNet` over many lines, in batches."""

    def __init__(self, network: RecognitionNet) -> None:
        self._network = network
        self._device = network.prior.device
        self._batcher = Batcher(_BATCH_WIDTH_PX[self._device.type])

    def recognise(self, lines: Sequence[LineImage]) -> list[list[LineWord]]:
        # A line's padding depends on its own width alone, so its batch cannot change its text.
        return self._batcher.run(lines, _padded_width_px, self._start, same_size=True)

    @torch.inference_mode()
    def _start(self, lines: list[LineImage]) -> Callable[[], list[list[LineWord]]]:
        pixels = np.zeros((len(lines), 1, LINE_HEIGHT_PX, _padded_width_px(lines[0])), np.uint8)
        for padded, line in zip(pixels, lines, strict=True):
            padded[0, :, _MARGIN_PX : _MARGIN_PX + line.pixels.shape[1]] = line.pixels
        on_gpu = self._device.type == "cuda"
        with torch.autocast(self._device.type, torch.float16, enabled=on_gpu):
            frames = self._network(torch.from_numpy(pixels).to(self._device) / 255)
            is_open = self._network.gate(frames)[..., 0] > 0
            # Picking out the open frames saves a CPU most of the work, but would stall a GPU.
            chosen = slice(None) if on_gpu else is_open
            sure, best = self._network.classify(frames[chosen]).float().softmax(-1).max(-1)
        classes, confidences = best.new_zeros(is_open.shape), sure.new_zeros(is_open.shape)
        classes[chosen], confidences[chosen] = best, sure
        wait = to_host(classes.masked_fill(~is_open, _NO_CHARACTER), confidences)

        def finish() -> list[list[LineWord]]:
            frame_classes, frame_confidences = (tensor.tolist() for tensor in wait())
            decode = partial(decode_line, self._network.config.alphabet)
            return list(map(decode, lines, frame_classes, frame_confidences))

        return finish


def _padded_width_px(line: LineImage) -> int:
    width_px = line.pixels.shape[1] + _MARGIN_PX + MAX_GAP_PX
    return int(-(-width_px // _BUCKET_PX) * _BUCKET_PX)


# 2. Decoding


@dataclass(frozen=True, slots=True)
class LineWord:
    """A recognised word. Its ends are in the ink that the line image was made from."""

    text: str
    superscripts: Ranges
    x0_px: float
    x1_px: float
    confidence: float
    """The probability of its least certain character."""


@dataclass(frozen=True, slots=True)
class _Character:
    index: int
    x_px: float
    confidence: float


def decode_line(
    alphabet: Alphabet, line: LineImage, classes: list[int], confidences: list[float]
) -> list[LineWord]:
    """Turn the class and the confidence of each frame into words."""
    characters = _counted_dots(_characters(classes, confidences), line, alphabet)
    words = [
        list(word)
        for is_space, word in groupby(characters, lambda character: character.index == SPACE)
        if not is_space
    ]
    inked = np.flatnonzero(line.pixels.max(axis=0) > INKED_LEVEL)
    if not words or not len(inked):
        return []
    # Two words part at the widest stretch of paper between them.
    starts, ends = [inked[0]], []
    paper = np.diff(inked, append=inked[-1])
    for before, after in pairwise(words):
        first, last = np.searchsorted(inked, [before[-1].x_px - _PLACING_ERROR_PX, after[0].x_px])
        first = min(first, len(inked) - 1)
        at = first + int(paper[first : max(last, first + 1)].argmax())
        ends.append(max(inked[at], starts[-1]))
        starts.append(inked[min(at + 1, len(inked) - 1)])
    ends.append(inked[-1])
    return [
        LineWord(
            *alphabet.spell([character.index for character in word]),
            float(line.source_x[start]) - 0.5,
            float(line.source_x[end]) + 0.5,
            min(character.confidence for character in word),
        )
        for word, start, end in zip(words, starts, ends, strict=True)
    ]


def _characters(classes: list[int], confidences: list[float]) -> list[_Character]:
    """Collapse each run of frames of one class into a character, as CTC does."""
    characters, frame = [], 0
    for index, run in groupby(classes):
        length = len(list(run))
        if index != _NO_CHARACTER:
            x_px = (frame + length / 2) * FRAME_PX - _MARGIN_PX
            characters.append(_Character(index, x_px, max(confidences[frame : frame + length])))
        frame += length
    return characters


def _counted_dots(
    characters: list[_Character], line: LineImage, alphabet: Alphabet
) -> list[_Character]:
    """Count lone dots in the ink. With no baseline to go by, the network miscounts them."""
    read = {alphabet.chars[character.index] for character in characters} - {" "}
    if not read or not read <= set(".·‥…"):
        return characters
    is_inked = line.pixels.max(axis=0) > INKED_LEVEL
    n_dots = int(np.count_nonzero(np.diff(is_inked, prepend=False, append=False))) // 2
    if n_dots not in _LEADERS:
        return characters
    text = "." * n_dots if read == {"."} else _LEADERS[n_dots]
    return [replace(characters[0], index=alphabet.plain.index(char)) for char in text]
