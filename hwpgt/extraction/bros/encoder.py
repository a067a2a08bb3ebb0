"""The BROS encoder (Hong et al., 2022): a BERT whose attention sees where two boxes lie.

It computes what transformers' BrosModel does, without that model's token × token × sinusoid
tensor: sin(b − a) and cos(b − a) are sums of products of a term in a and a term in b, so the
relative term is one more dot product, of longer queries and keys.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from hwpgt.extraction.bros.config import Config
from hwpgt.extraction.bros.inputs import PADDING_ID

N_COORDINATES = 4
_INITIAL_SPREAD = 0.02
# Not cuDNN's, which is planned anew for each shape of batch.
_KERNELS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]


class Offsets(NamedTuple):
    projection: Tensor
    """From a head's query to its weight for each sinusoid, then to the same a quarter turn on."""
    turns: Tensor
    """(table, 1, box, 2, sinusoid): what each half is multiplied by."""
    sinusoids: Tensor
    """(table, 1, box, sinusoid): the sines, then the cosines."""


class BoxPositions(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self._config = config
        size = config.hidden_size // (config.n_heads if config.boxes == "relative" else 1)
        self.projection = nn.Parameter(torch.empty(size, 2 * N_COORDINATES * config.n_frequencies))
        nn.init.normal_(self.projection, std=0.1 if config.boxes == "relative" else _INITIAL_SPREAD)

    def absolute(self, boxes_em: Tensor) -> Tensor:
        return functional.linear(torch.cat(self._sines_and_cosines(boxes_em), -1), self.projection)

    def relative(self, boxes_em: Tensor) -> Offsets:
        sines, cosines = (part[:, None] for part in self._sines_and_cosines(boxes_em))
        of_sines, of_cosines = self.projection.chunk(2, -1)
        offsets = (
            torch.cat([of_sines, of_cosines, of_cosines, -of_sines], -1),
            torch.stack([cosines.tile(2), sines.tile(2)], -2),
            torch.cat([sines, cosines], -1),
        )
        return Offsets(*(part.to(working_dtype(boxes_em)) for part in offsets))

    def _sines_and_cosines(self, boxes_em: Tensor) -> tuple[Tensor, Tensor]:
        config = self._config
        places = boxes_em * config.box_scale
        if config.box_unit == "extent":
            places = places / boxes_em[..., 2:].amax(1, keepdim=True).tile(2)
        steps = torch.arange(config.n_frequencies, device=places.device) / config.n_frequencies
        angles = (places[..., None] * config.frequency_base**-steps).flatten(-2)
        return angles.sin(), angles.cos()


def working_dtype(tensor: Tensor) -> torch.dtype:
    """What a linear layer would turn this tensor into."""
    device_type = tensor.device.type
    is_mixed = torch.is_autocast_enabled(device_type)
    return torch.get_autocast_dtype(device_type) if is_mixed else tensor.dtype


class Layer(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        size = config.hidden_size
        self._n_heads = config.n_heads
        self.query_key_value = nn.Linear(size, 3 * size)
        self.attended = nn.Linear(size, size)
        self.attended_norm = nn.LayerNorm(size, config.norm_epsilon)
        self.expand = nn.Linear(size, config.inner_size)
        self.contract = nn.Linear(config.inner_size, size)
        self.norm = nn.LayerNorm(size, config.norm_epsilon)

    def forward(self, states: Tensor, offsets: Offsets | None, bias: Tensor) -> Tensor:
        heads = self.query_key_value(states).unflatten(-1, (3, self._n_heads, -1))
        query, key, value = heads.permute(2, 0, 3, 1, 4)
        scale = query.shape[-1] ** -0.5
        if offsets:
            first, second = (query @ offsets.projection).chunk(2, -1)
            turned = (first * offsets.turns[..., 0, :]).addcmul(second, offsets.turns[..., 1, :])
            query = torch.cat([query, turned], -1)
            key = torch.cat([key, offsets.sinusoids.expand_as(turned)], -1)
        seen = functional.scaled_dot_product_attention(query, key, value, bias, scale=scale)
        states = self.attended_norm(states + self.attended(seen.transpose(1, 2).flatten(2)))
        inner = functional.gelu(self.expand(states))
        result: Tensor = self.norm(states + self.contract(inner))
        return result


class Layers(nn.Module):
    def __init__(self, config: Config, n_layers: int) -> None:
        super().__init__()
        self._is_relative = config.boxes == "relative"
        self.boxes = BoxPositions(config)
        self.norm = nn.LayerNorm(config.hidden_size, config.norm_epsilon)
        self.layers = nn.ModuleList(Layer(config) for _ in range(n_layers))

    def forward(self, embedded: Tensor, boxes_em: Tensor, biases: Sequence[Tensor]) -> Tensor:
        """Each layer adds its bias to its attention logits."""
        offsets = self.boxes.relative(boxes_em) if self._is_relative else None
        states: Tensor = self.norm(
            embedded if self._is_relative else embedded + self.boxes.absolute(boxes_em)
        )
        with sdpa_kernel(_KERNELS):
            for layer, bias in zip(self.layers, biases, strict=True):
                states = layer(states, offsets, bias)
        return states


class Embeddings(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.tokens = nn.Embedding(config.vocabulary_size, config.hidden_size, PADDING_ID)
        self.positions = nn.Parameter(torch.empty(config.n_positions, config.hidden_size))
        nn.init.normal_(self.positions, std=_INITIAL_SPREAD)
        nn.init.normal_(self.tokens.weight[PADDING_ID + 1 :], std=_INITIAL_SPREAD)

    def forward(self, bags: Tensor) -> Tensor:
        embedded: Tensor = self.tokens(bags).sum(2)
        return embedded + self.positions[: bags.shape[1]] if len(self.positions) else embedded


def padding_bias(is_real: Tensor, dtype: torch.dtype) -> Tensor:
    """Keeps attention off the padding: (table, 1, 1, box)."""
    return torch.where(is_real, 0.0, -torch.inf).to(dtype)[:, None, None]
