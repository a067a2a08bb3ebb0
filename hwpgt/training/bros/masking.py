"""BROS's pre-training task: guess the tokens of masked areas, and of single masked tokens."""

import math

import numpy as np
from numpy.typing import NDArray

from hwpgt.bros.boxes import Boxes
from hwpgt.bros.tokens import PADDING_ID, Indices

Mask = NDArray[np.bool_]

AREA_SHARE = 0.15
TOKEN_SHARE = 0.15
_GROWTH_RATE = -math.log(0.8)
_HIDDEN_SHARE, _REPLACED_SHARE = 0.8, 0.1
_REACH_EM = np.array([8.0, 3.0])


def area_mask(token_boxes: Boxes, noise: np.random.Generator) -> Mask:
    """Grow a token's box, and take every token that then has its centre inside, up to a share.

    The paper grows a box by a share of its own size. A word in a table would then seldom reach
    any other, so here it is a share of a fixed reach.
    """
    centres = (token_boxes[:, :2] + token_boxes[:, 2:]) / 2
    sizes = token_boxes[:, 2:] - token_boxes[:, :2]
    masked, budget = np.zeros(len(centres), bool), AREA_SHARE * len(centres)
    seeds = noise.permutation(len(centres))[: math.ceil(budget)]
    # An exponential distribution, cut at 1.
    growths = -np.log1p(noise.random(len(seeds)) * math.expm1(-_GROWTH_RATE)) / _GROWTH_RATE
    reaches = sizes[seeds] / 2 + growths[:, None] * _REACH_EM
    for area in (abs(centres - centres[seeds, None]) <= reaches[:, None]).all(-1):
        if np.count_nonzero(masked | area) <= budget:
            masked |= area
    return masked


def token_mask(taken: Mask, noise: np.random.Generator) -> Mask:
    """A share of the tokens that are not taken yet."""
    return ~taken & (noise.random(len(taken)) < TOKEN_SHARE)


def corrupted(bags: Indices, masked: Mask, mask_id: int, noise: np.random.Generator) -> Indices:
    """As in BERT, most masked tokens are hidden, some become another token, and some stay."""
    chances, result = noise.random(len(bags)), bags.copy()
    is_replaced = masked & (chances < _HIDDEN_SHARE + _REPLACED_SHARE)
    result[is_replaced] = bags[noise.integers(len(bags), size=np.count_nonzero(is_replaced))]
    is_hidden = masked & (chances < _HIDDEN_SHARE)
    result[is_hidden] = PADDING_ID
    result[is_hidden, 0] = mask_id
    return result
