"""The convolutional network that gives a class, or none, to each narrow frame of a line."""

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
from hwpgt.parsers.neural.alphabet import NEW_ALPHABET, RELEASED_ALPHABET, Alphabet, is_syllable
from hwpgt.parsers.neural.masks import Gray
from hwpgt.parsers.neural.recogniser import (
    CPU_BATCH_WIDTH_PX,
    N_OPTIONS,
    Frames,
    Recogniser,
    frames_by_line,
    padded,
    padded_width_px,
    top_options,
)

_FRAMES_PER_STRIDE = 2
_PARTS_PER_CLASS = 5
_FIRST_SYLLABLE = 0xAC00
_N_VOWELS, _N_FINALS = 21, 28
# Where a vowel stands (0 beside the initial, 1 below it, 2 both) decides the initial's shape.
_VOWEL_PLACE = (0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 2, 2, 1, 1, 2, 2, 2, 1, 1, 2, 0)

# A frame is classified if its gate is this far open, or as far as the second at a peak.
_AJAR_GATE = 0.06
_AJAR_PEAK_GATE = 0.003

_BATCH_WIDTH_PX = {"cpu": CPU_BATCH_WIDTH_PX, "cuda": 400_000}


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
        return features.squeeze(2).transpose(1, 2).reshape(lines.size(0), -1, self.gate.in_features)

    def classify(self, frames: Tensor) -> Tensor:
        return self.logits(self.hidden(frames))

    def logits(self, embedded: Tensor, classes: Tensor | slice = slice(None)) -> Tensor:
        """Score some of the classes, for frames that have been through `hidden`."""
        weight = (
            self.embedding(self.parts[classes]) if self._summed is None else self._summed[classes]
        )
        return nn.functional.linear(embedded, weight, self.prior[classes])

    def read(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return each frame's gate and whether that is ajar, and the classes' probabilities.

        Those are of the frames that are ajar, but on a GPU of all: picking some would stall it.
        """
        frames = self(pixels / 255)
        gates = self.gate(frames)[..., 0].float().sigmoid()
        is_peak = gates == nn.functional.max_pool1d(gates[:, None], 3, 1, 1)[:, 0]
        is_ajar = gates > torch.where(is_peak, _AJAR_PEAK_GATE, _AJAR_GATE)
        chosen = frames.flatten(0, 1) if frames.is_cuda else frames[is_ajar]
        return gates, is_ajar, self.classify(chosen).float().softmax(-1)

    def recogniser(self) -> Recogniser:
        scorer = RecognitionInference(self)
        return Recogniser(scorer, self.config.alphabet, self.bigrams.cpu().numpy())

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


class RecognitionInference:
    """Runs a `RecognitionNet` over many lines, in batches."""

    def __init__(self, network: RecognitionNet) -> None:
        self._network = network.fused()
        self._device = network.prior.device
        self._batcher = Batcher(_BATCH_WIDTH_PX[self._device.type])

    def predict(self, lines: Sequence[Gray]) -> list[Frames]:
        return self._batcher.run(lines, padded_width_px, self._start, same_size=True)

    @torch.inference_mode()
    def _start(self, lines: list[Gray]) -> Callable[[], list[Frames]]:
        if self._device.type == "cpu":
            read = self._network.read(torch.from_numpy(padded(lines, len(lines))))
            gates, is_ajar, probabilities = map(np.asarray, read)
            return lambda: frames_by_line(gates, is_ajar, *top_options(probabilities))
        # cuDNN plans anew for each shape, so blank lines fill the batch up to a power of two.
        pixels = torch.from_numpy(padded(lines, 1 << (len(lines) - 1).bit_length()))
        with torch.autocast(self._device.type, torch.float16):
            *gating, of_classes = self._network.read(pixels.to(self._device))
        wait = to_host(*gating, *of_classes.topk(N_OPTIONS))

        def finish() -> list[Frames]:
            gates, is_ajar, top, classes = map(np.asarray, wait())
            chosen = is_ajar.ravel()
            return frames_by_line(gates, is_ajar, top[chosen], classes[chosen])[: len(lines)]

        return finish
