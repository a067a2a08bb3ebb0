"""The line reader: a small convolutional network whose frames are decoded as in CTC."""

import copy
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from hwpgt.parsers.neural.alphabet import CLASSES, HANGUL

LINE_HEIGHT_PX = 24
FRAME_PX = 2
"""Squeezed digits are some 7 pixels apart, and CTC needs a blank frame between two alike."""
_FRAMES_PER_STRIDE = 2
_CHANNELS = 192
_FRAME_CHANNELS = 192
_EMBEDDING = 128

_FIRST_SYLLABLE = 0xAC00
_N_VOWELS, _N_FINALS = 21, 28
# Where a vowel stands (0 beside the initial, 1 below it, 2 both) decides the initial's shape.
_VOWEL_PLACE = (0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 2, 2, 1, 1, 2, 2, 2, 1, 1, 2, 0)
_PARTS_PER_CLASS = 5


class LineReader(nn.Module):
    """Lines of ink (batch × 1 × 24 × width, 0 to 1) to a feature vector for every frame.

    `gate` says whether a frame holds a character and `classify` says which. They are apart so
    that the costly choice among 3,000 classes is made only where there is something to choose.
    """

    parts: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.shapes = nn.Sequential(
            _conv(1, 24, (4, 4), (2, 2), (1, 1)),
            _conv(24, 32, (3, 3), (1, 1), (1, 1)),
            _conv(32, 64, (3, 3), (2, 2), (1, 1)),
            _Residual(_conv(64, 64, (3, 3), (1, 1), (1, 1))),
            _conv(64, 96, (3, 3), (2, 1), (1, 1)),
            _conv(96, _CHANNELS, (3, 3), (1, 1), (0, 1)),
            *(
                _Residual(_conv(_CHANNELS, _CHANNELS, (1, 3), (1, 1), (0, reach), reach))
                for reach in (1, 2, 3)
            ),
            _conv(_CHANNELS, _FRAMES_PER_STRIDE * _FRAME_CHANNELS, (1, 1), (1, 1), (0, 0)),
        )
        self.gate = nn.Linear(_FRAME_CHANNELS, 1)
        self.hidden = nn.Sequential(
            nn.Linear(_FRAME_CHANNELS, 2 * _CHANNELS),
            nn.ReLU(),
            nn.Linear(2 * _CHANNELS, _EMBEDDING),
        )
        parts = _class_parts()
        self.register_buffer("parts", parts, persistent=False)
        self.embedding = nn.EmbeddingBag(
            int(parts.max()) + 1, _EMBEDDING, mode="sum", padding_idx=0
        )
        nn.init.normal_(self.embedding.weight, std=0.02)
        self.prior = nn.Parameter(torch.zeros(len(CLASSES)))
        self._summed: Tensor | None = None

    def forward(self, lines: Tensor) -> Tensor:
        features: Tensor = self.shapes(lines.contiguous(memory_format=torch.channels_last))
        return features.squeeze(2).transpose(1, 2).reshape(len(lines), -1, _FRAME_CHANNELS)

    def classify(self, frames: Tensor) -> Tensor:
        weight = self.embedding(self.parts) if self._summed is None else self._summed
        return nn.functional.linear(self.hidden(frames), weight, self.prior)

    @torch.no_grad()
    def fused(self) -> "LineReader":
        """A quicker copy that can only read: its norms are folded in and its embeddings summed."""
        reader = copy.deepcopy(self).eval()
        reader._summed = reader.embedding(reader.parts)
        for block in list(reader.shapes.modules()):
            if isinstance(block, nn.Sequential) and isinstance(block[0], nn.Conv2d):
                block[0] = fuse_conv_bn_eval(block[0], cast(nn.BatchNorm2d, block[1]))
                del block[1]
        return reader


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


def _class_parts() -> Tensor:
    """The embeddings that each class sums. Syllables share their jamo's, so rare ones learn too."""
    numbers: dict[object, int] = {None: 0}
    syllables = set(HANGUL)
    rows = []
    for index, char in enumerate(CLASSES):
        parts: list[object] = [index]
        if char in syllables:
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
