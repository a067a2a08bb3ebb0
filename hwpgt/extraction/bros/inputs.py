"""The network's input: batches of tables as padded tensors, and how each two cells lie.

Weights depend on the number and the order of `pair_measures`, so those must not change.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hwpgt.extraction.bros.cells import MIN_INDENT_EM, Blocks, Places
from hwpgt.extraction.bros.tokens import Tokenizer
from hwpgt.extraction.words import Boxes, Indices, group_boxes

N_GRID_MEASURES = 38
# The GPU's attention kernels want rows of a multiple of this.
_ALIGNMENT = 8


class WordInputs(NamedTuple):
    """A batch of tables, as the word encoder takes it."""

    bags: Tensor
    """(table, token, id): the ids in each token's bag."""
    token_words: Tensor
    """(table, token): the word of each, or -1 for padding."""
    first_tokens: Tensor
    """(table, word): the first token of each, or -1 for padding."""
    boxes_em: Tensor

    @classmethod
    def of(cls, tables: Sequence[tuple[Sequence[str], Boxes]], tokenizer: Tokenizer) -> WordInputs:
        bags, words, firsts = zip(*(tokenizer.encode(texts) for texts, _ in tables), strict=True)
        boxes = [boxes for _, boxes in tables]
        return cls(padded(bags), padded(words, -1), padded(firsts, -1), padded(boxes))

    def to(self, device: torch.device) -> WordInputs:
        return WordInputs(*(part.to(device, non_blocking=True) for part in self))


class EntityInputs(NamedTuple):
    """A batch of tables whose words are grouped, as the entities' layers take it."""

    word_entities: Tensor
    """(table, word): the entity of each, or -1 for padding."""
    first_words: Tensor
    """(table, entity): the first word of each, or -1 for padding."""
    boxes_em: Tensor

    @classmethod
    def of(cls, tables: Sequence[tuple[Indices, Indices, Boxes]]) -> EntityInputs:
        """Each table is its words' entities, its entities' first words, and its words' boxes."""
        entities, firsts, _ = zip(*tables, strict=True)
        boxes = [group_boxes(boxes, owners) for owners, _, boxes in tables]
        return cls(padded(entities, -1), padded(firsts, -1), padded(boxes))

    def to(self, device: torch.device) -> EntityInputs:
        return EntityInputs(*(part.to(device, non_blocking=True) for part in self))


class CellInputs(NamedTuple):
    """What a batch of tables has beside its `WordInputs`, if the blocks are cells."""

    measures: Tensor
    places: Tensor

    @classmethod
    def of(cls, tables: Sequence[Blocks]) -> CellInputs:
        return cls(padded([t.measures for t in tables]), padded([t.places for t in tables]))

    def to(self, device: torch.device) -> CellInputs:
        return CellInputs(*(part.to(device, non_blocking=True) for part in self))


def padded(arrays: Sequence[NDArray[Any]], fill: int = 0, n_ragged: int = 1) -> Tensor:
    """Stack arrays that differ in their first `n_ragged` dimensions."""
    longest = -(-max(map(len, arrays)) // _ALIGNMENT) * _ALIGNMENT
    shape = (len(arrays), *[longest] * n_ragged, *arrays[0].shape[n_ragged:])
    stack = np.full(shape, fill, arrays[0].dtype)
    for room, array in zip(stack, arrays, strict=True):
        room[(slice(len(array)),) * n_ragged] = array
    return torch.from_numpy(stack)


def pair_measures(places: Tensor, is_real: Tensor) -> Tensor:
    """Measure (measure, table, source, target) how the target lies from the source."""
    columns = places.permute(2, 0, 1).contiguous()
    source, target = Places(*columns[..., None]), Places(*columns[:, :, None])
    is_above, is_left = target.bottom <= source.top, target.right <= source.left
    in_row, in_column = ~(is_above | is_above.mT), ~(is_left | is_left.mT)
    starts_alike, is_outer = source.left == target.left, source.left < target.left
    fills_alike, marks_alike = source.fill == target.fill, source.marker == target.marker
    looks_alike = fills_alike & (source.bold == target.bold)
    indent_em = source.text_x - target.text_x

    def reach(stops: Tensor, is_past: Tensor, starts: Tensor) -> Tensor:
        """Find the line on which the first source starts that stops each target."""
        return torch.where(stops & is_past & is_real[..., None], starts, math.inf).amin(1, True)

    def holds_down(stops: Tensor) -> Tensor:
        return (target.top <= source.top) & (source.top < reach(stops, is_above, source.top))

    def holds_across(stops: Tensor) -> Tensor:
        return (target.left <= source.left) & (source.left < reach(stops, is_left, source.left))

    is_next_down = in_column & (source.top == reach(in_column, is_above, source.top))
    is_next_across = in_row & (source.left == reach(in_row, is_left, source.left))
    under_indent = holds_down(is_outer | starts_alike & (indent_em < MIN_INDENT_EM))
    covers_columns = (target.left <= source.left) & (source.right <= target.right)
    covers_rows = (target.top <= source.top) & (source.bottom <= target.bottom)
    one_way = [is_above, is_left, covers_columns, covers_rows]
    one_way += [is_next_down, is_next_across, under_indent]
    flags = [
        *(in_row, in_column, starts_alike, source.top == target.top, source.right == target.right),
        *(fills_alike, looks_alike, marks_alike, source.spelling == target.spelling),
        *one_way,
        *(flag.mT for flag in one_way),
        # Whether the target is still the last of some kind when the source comes.
        holds_down(in_column),
        holds_down(is_outer),
        holds_down(is_outer | starts_alike & marks_alike),
        holds_down(in_column & looks_alike),
        holds_down(source.is_alone > 0),
        holds_down(in_column & (source.starts_a_fill > 0)),
        holds_down(in_column & (source.has_year > 0)),
        holds_across(in_row & (source.has_year > 0)),
        holds_across(in_row),
        holds_across(in_row & looks_alike),
    ]
    amounts = [
        _shared_extent(source.x0, source.x1, target.x0, target.x1),
        _shared_extent(source.y0, source.y1, target.y0, target.y1),
        (indent_em / (2 * MIN_INDENT_EM)).clamp(-1, 1) * starts_alike,
        1 / (1 + (source.top - target.top).abs() / 2),
        1 / (1 + (source.left - target.left).abs() / 2),
    ]
    return torch.cat([torch.stack(flags).to(places.dtype), torch.stack(amounts)])


def _shared_extent(start: Tensor, end: Tensor, other_start: Tensor, other_end: Tensor) -> Tensor:
    """Give the share of the shorter of two stretches that lies in both."""
    shared = (end.minimum(other_end) - start.maximum(other_start)).clamp(min=0)
    return shared / (end - start).minimum(other_end - other_start).clamp(min=0.1)
