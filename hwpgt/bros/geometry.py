"""What the paper's network lacks: the gaps around each box, and how each two boxes line up.

BROS compares a corner only with the same corner of another box. Whether two boxes overlap, or
have anything between them, it has to learn from millions of pages.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from hwpgt.bros.config import Config
from hwpgt.bros.encoder import working_dtype

_N_BOX_MEASURES = 16
_N_PAIR_MEASURES = 24
_FAR_EM = 60.0
# Two squashings of each measure: one tells aligned from nearly aligned, one near from far.
_SHARPNESS_PER_EM = 2.5
# An attention logit has to move by several units to matter, and an embedding by hundredths.
_BIAS_GAIN = 8.0
_BOX_GAIN = 0.3


class Described(NamedTuple):
    boxes: Tensor
    """(table, box, hidden), to add to the embeddings."""
    pairs: Tensor
    """(table, box, box, pair)."""
    biases: tuple[Tensor, ...]
    """(table, head, box, box) for each layer."""


class Geometry(nn.Module):
    def __init__(self, config: Config, n_layers: int) -> None:
        super().__init__()
        self._n_heads = config.n_heads
        size = config.pair_size
        self.pair = nn.Linear(2 * _N_PAIR_MEASURES, size)
        self.box = nn.Linear(2 * _N_BOX_MEASURES, config.hidden_size)
        # These start at zero, so that a pretrained encoder starts as it was.
        self.to_box = nn.Parameter(torch.zeros(config.hidden_size, config.hidden_size))
        self.to_bias = nn.Parameter(torch.zeros(n_layers * config.n_heads, size))

    def forward(self, boxes_em: Tensor, is_real: Tensor) -> Described:
        of_boxes, as_source, as_target = _measures(boxes_em, is_real)
        offsets = (as_target[:, None] - as_source[:, :, None]).to(working_dtype(boxes_em))
        pairs = functional.gelu(self.pair(_squashed(offsets)))
        boxes = functional.linear(functional.gelu(self.box(_squashed(of_boxes))), self.to_box)
        biases = pairs_to_channels(pairs, self.to_bias * _BIAS_GAIN)
        return Described(boxes * _BOX_GAIN, pairs, torch.split(biases, self._n_heads, 1))


def pairs_to_channels(pairs: Tensor, weight: Tensor) -> Tensor:
    """A linear map of (table, box, box, pair) that comes out as (table, channel, box, box)."""
    # Turned only afterwards: a gradient for `pairs` in another layout would double a step's time.
    return functional.linear(pairs, weight).permute(0, 3, 1, 2).contiguous()


def _squashed(measures_em: Tensor) -> Tensor:
    if measures_em.is_cuda:
        far = measures_em.asinh()
    else:
        # The same; torch's own is not vectorised for CPUs.
        far = measures_em.square().add_(1).sqrt_().add_(measures_em.abs()).log_()
        far.copysign_(measures_em)
    return torch.cat([(measures_em * _SHARPNESS_PER_EM).tanh_(), far.div_(2)], -1)


def _measures(boxes_em: Tensor, is_real: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each box's own measures, and two sets of coordinates whose differences describe a pair.

    Both axes go at once: the last dimension is x and y.
    """
    low, high = boxes_em[..., :2], boxes_em[..., 2:]
    middle, size = (low + high) / 2, high - low
    real = is_real[:, None, :, None]
    ahead = low[:, None] - high[:, :, None]
    behind = ahead.transpose(1, 2)
    in_line = ((ahead < 0) & (behind < 0)).flip(-1) & real
    onward = middle[:, None] - middle[:, :, None]
    after = torch.where(in_line & (onward > 0), ahead, _FAR_EM).amin(2)
    before = torch.where(in_line & (onward < 0), behind, _FAR_EM).amin(2)
    # A box's reach ends half way to its neighbours.
    start, end = low - before / 2, high + after / 2

    # Few other boxes lie across a gap between rows or columns; many across one within a cell.
    points = torch.stack([start, end, middle])[:, :, :, None]
    crossings = ((low[:, None] <= points) & (points <= high[:, None]) & real).sum(3)
    crossed = crossings / (crossings[2] + 1)
    extent = high.amax(1, keepdim=True)
    own = [size, before, after, low, extent - high, crossed[0], crossed[1], crossings[2] / 4]

    source_and_target = [
        (low, low),
        (high, high),
        (middle, middle),
        (size, size),
        (high, low),
        (low, high),
        (high + after, low),
        (low - before, high),
        (middle, start),
        (middle, end),
        (start, middle),
        (end, middle),
    ]
    as_source, as_target = zip(*source_and_target, strict=True)
    return torch.cat(own, -1), torch.cat(as_source, -1), torch.cat(as_target, -1)
