"""The BROS network (Hong et al., 2022), and the safetensors file of its weights and config.

1. The encoder is a BERT whose attention sees where two boxes lie.
2. Learned geometry adds the gaps around each box, and how each two boxes line up.
3. One head chains the words into entities. More layers then run over the entities, and other heads
   class and link them.

The encoder's text blocks are loose words, or the cells of a grid. A cell is an entity already, so
it needs no chaining, and its geometry is that of the grid.

The modules' attribute names are the keys in weights files, so they must not change.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from hwpgt.entities import LINK_KINDS, NEIGHBOUR_KINDS
from hwpgt.extraction.bros.cells import N_CELL_MEASURES
from hwpgt.extraction.bros.config import Config
from hwpgt.extraction.bros.inputs import (
    N_GRID_MEASURES,
    CellInputs,
    EntityInputs,
    WordInputs,
    pair_measures,
)
from hwpgt.extraction.bros.tokens import PADDING_ID
from hwpgt.extraction.bros.weights_file import CONFIG_KEY, WEIGHTS_FILE, config_of
from hwpgt.provenance import TrainingRecord
from hwpgt.weights import Weights, weights_bytes

RELATIONS = (*LINK_KINDS, "shares_a_row", "shares_a_column", "same_columns")
"""The linker scores these. The last three only help it to learn, and to keep to its rows."""
_VOTERS = [RELATIONS.index("shares_a_row"), RELATIONS.index("same_columns")]

# The encoder.
N_COORDINATES = 4
_INITIAL_SPREAD = 0.02
# Not cuDNN's, which is planned anew for each shape of batch.
_KERNELS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]

# Geometry.
_N_BOX_MEASURES = 16
_N_PAIR_MEASURES = 24
_FAR_EM = 60.0
# Two squashings of each measure: one tells aligned from nearly aligned, one near from far.
_SHARPNESS_PER_EM = 2.5
# An attention logit has to move by several units to matter, and an embedding by hundredths.
_BIAS_GAIN = 8.0
_BOX_GAIN = 0.3
# Word states are that much larger than the embeddings that geometry is scaled for.
_ENTITY_GEOMETRY_GAIN = 5.0
_PAIR_SPREAD, _CLASS_SPREAD = 0.3, 0.5

# The heads.
_BILINEAR_SIZE = 32
_RULED_OUT_LOGIT = -1e4
# Nearly all pairs are unrelated.
_INITIAL_LOGIT = -4.0
_LOGIT_GAIN = 4.0


# 1. The encoder. It computes what transformers' BrosModel does, without that model's token × token
# × sinusoid tensor: sin(b − a) and cos(b − a) are sums of products of a term in a and a term in b,
# so the relative term is one more dot product, of longer queries and keys.


class _Offsets(NamedTuple):
    """The terms that give attention the offsets between boxes."""

    projection: Tensor
    """It maps a head's query to a weight for each sinusoid, and to the same a quarter turn on."""
    turns: Tensor
    """(table, 1, box, 2, sinusoid): what each half is multiplied by."""
    sinusoids: Tensor
    """(table, 1, box, sinusoid): the sines, then the cosines."""


class _BoxPositions(nn.Module):
    """Encodes boxes as sinusoids, for embeddings (absolute) or for attention (relative)."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self._config = config
        size = config.hidden_size // (config.n_heads if config.boxes == "relative" else 1)
        self.projection = nn.Parameter(torch.empty(size, 2 * N_COORDINATES * config.n_frequencies))
        nn.init.normal_(self.projection, std=0.1 if config.boxes == "relative" else _INITIAL_SPREAD)

    def absolute(self, boxes_em: Tensor) -> Tensor:
        return functional.linear(torch.cat(self._sines_and_cosines(boxes_em), -1), self.projection)

    def relative(self, boxes_em: Tensor) -> _Offsets:
        sines, cosines = (part[:, None] for part in self._sines_and_cosines(boxes_em))
        of_sines, of_cosines = self.projection.chunk(2, -1)
        offsets = (
            torch.cat([of_sines, of_cosines, of_cosines, -of_sines], -1),
            torch.stack([cosines.tile(2), sines.tile(2)], -2),
            torch.cat([sines, cosines], -1),
        )
        return _Offsets(*(part.to(_working_dtype(boxes_em)) for part in offsets))

    def _sines_and_cosines(self, boxes_em: Tensor) -> tuple[Tensor, Tensor]:
        config = self._config
        places = boxes_em * config.box_scale
        if config.box_unit == "extent":
            places = places / boxes_em[..., 2:].amax(1, keepdim=True).tile(2)
        steps = torch.arange(config.n_frequencies, device=places.device) / config.n_frequencies
        angles = (places[..., None] * config.frequency_base**-steps).flatten(-2)
        return angles.sin(), angles.cos()


def _working_dtype(tensor: Tensor) -> torch.dtype:
    """Give the type that a linear layer would turn this tensor into."""
    device_type = tensor.device.type
    is_mixed = torch.is_autocast_enabled(device_type)
    return torch.get_autocast_dtype(device_type) if is_mixed else tensor.dtype


class _Layer(nn.Module):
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

    def forward(self, states: Tensor, offsets: _Offsets | None, bias: Tensor) -> Tensor:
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


class _Encoder(nn.Module):
    def __init__(self, config: Config, n_layers: int) -> None:
        super().__init__()
        self._is_relative = config.boxes == "relative"
        self.boxes = _BoxPositions(config)
        self.norm = nn.LayerNorm(config.hidden_size, config.norm_epsilon)
        self.layers = nn.ModuleList(_Layer(config) for _ in range(n_layers))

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


class _Embeddings(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.tokens = nn.Embedding(config.vocabulary_size, config.hidden_size, PADDING_ID)
        self.positions = nn.Parameter(torch.empty(config.n_positions, config.hidden_size))
        nn.init.normal_(self.positions, std=_INITIAL_SPREAD)
        nn.init.normal_(self.tokens.weight[PADDING_ID + 1 :], std=_INITIAL_SPREAD)

    def forward(self, bags: Tensor) -> Tensor:
        embedded: Tensor = self.tokens(bags).sum(2)
        return embedded + self.positions[: bags.shape[1]] if len(self.positions) else embedded


def _padding_bias(is_real: Tensor, dtype: torch.dtype) -> Tensor:
    """Make the bias (table, 1, 1, box) that keeps attention off the padding."""
    return torch.where(is_real, 0.0, -torch.inf).to(dtype)[:, None, None]


# 2. Geometry, which the paper's network lacks. BROS compares a corner only with the same corner of
# another box. Whether two boxes overlap, or have anything between them, it has to learn from
# millions of pages.


class _GeometryFeatures(NamedTuple):
    boxes: Tensor
    """(table, box, hidden): what is added to the embeddings."""
    pairs: Tensor
    """(table, box, box, pair): the features of each two boxes."""
    biases: tuple[Tensor, ...]
    """(table, head, box, box): what each layer adds to its attention logits."""


class _Geometry(nn.Module):
    def __init__(self, config: Config, n_layers: int) -> None:
        super().__init__()
        self._n_heads = config.n_heads
        size = config.pair_size
        self.pair = nn.Linear(2 * _N_PAIR_MEASURES, size)
        self.box = nn.Linear(2 * _N_BOX_MEASURES, config.hidden_size)
        # These start at zero, so that a pretrained encoder starts as it was.
        self.to_box = nn.Parameter(torch.zeros(config.hidden_size, config.hidden_size))
        self.to_bias = nn.Parameter(torch.zeros(n_layers * config.n_heads, size))

    def forward(self, boxes_em: Tensor, is_real: Tensor) -> _GeometryFeatures:
        of_boxes, as_source, as_target = _measures(boxes_em, is_real)
        offsets = (as_target[:, None] - as_source[:, :, None]).to(_working_dtype(boxes_em))
        pairs = functional.gelu(self.pair(_squashed(offsets)))
        boxes = functional.linear(functional.gelu(self.box(_squashed(of_boxes))), self.to_box)
        biases = _pairs_to_channels(pairs, self.to_bias * _BIAS_GAIN)
        return _GeometryFeatures(boxes * _BOX_GAIN, pairs, torch.split(biases, self._n_heads, 1))


class _GridGeometry(nn.Module):
    """Does for cells what `_Geometry` does for loose boxes, for both encoders at once."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self._n_heads = config.n_heads
        size = config.hidden_size
        self.cell = nn.Linear(N_CELL_MEASURES, config.inner_size)
        self.to_cell = nn.Linear(config.inner_size, size, bias=False)
        self.to_class = nn.Embedding(len(config.classes) + 1, size)
        nn.init.zeros_(self.to_cell.weight)
        nn.init.normal_(self.to_class.weight, std=_CLASS_SPREAD)
        if config.pair_size:
            self.pair = nn.Linear(N_GRID_MEASURES, config.pair_size)
            nn.init.normal_(self.pair.weight, std=_PAIR_SPREAD)
            n_biases = (config.n_layers + config.n_entity_layers) * config.n_heads
            self.to_bias = nn.Parameter(torch.zeros(n_biases, config.pair_size))

    def of_cells(self, inputs: CellInputs) -> Tensor:
        features: Tensor = self.to_cell(functional.gelu(self.cell(inputs.measures)))
        return features

    def of_pairs(self, inputs: CellInputs, is_real: Tensor) -> tuple[Tensor, Sequence[Tensor]]:
        """Give the features of each two cells, and each layer's attention bias."""
        measures = pair_measures(inputs.places, is_real)
        pairs = functional.gelu(self.pair(measures.flatten(1).T)).view(*measures.shape[1:], -1)
        biases = _pairs_to_channels(pairs, self.to_bias * _BIAS_GAIN)
        return pairs, torch.split(biases, self._n_heads, 1)


def _pairs_to_channels(pairs: Tensor, weight: Tensor) -> Tensor:
    """Map (table, box, box, pair) linearly to (table, channel, box, box)."""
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
    """Give each box's measures, and two sets of coordinates whose differences describe a pair.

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


# 3. SPADE's heads: the next word of an entity, and the links between entities.


class Succession(NamedTuple):
    """The scores that chain words into entities."""

    follows: Tensor
    """(table, word, word): the logit that the second comes straight after the first."""
    starts: Tensor
    ends: Tensor
    """(table, word): the logits that nothing comes before it, and nothing after."""
    together: Tensor
    """(table, word, word): the logit that they are of one entity. It only helps training."""

    def log_probabilities(self) -> tuple[Tensor, Tensor]:
        """Give each word's distributions over its predecessor and its successor. None is last."""
        before = torch.cat([self.follows.mT, self.starts[..., None]], -1)
        after = torch.cat([self.follows, self.ends[..., None]], -1)
        return before.log_softmax(-1), after.log_softmax(-1)


class _PairScores(nn.Module):
    """Scores pairs by the paper's bilinear form, plus a term from their geometry, if any."""

    def __init__(self, config: Config, n_scores: int) -> None:
        super().__init__()
        self._n_scores = n_scores
        self.bilinear = nn.Linear(config.hidden_size, 2 * n_scores * _BILINEAR_SIZE)
        self.offset = nn.Parameter(torch.full((n_scores, 1, 1), _INITIAL_LOGIT))
        if config.pair_size:
            self.ends = nn.Linear(config.hidden_size, 2 * config.pair_size)
            self.pair = nn.Linear(config.pair_size, config.pair_size, bias=False)
            self.score = nn.Parameter(torch.zeros(n_scores, config.pair_size))

    def forward(self, states: Tensor, pairs: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """Give logits (table, score, source, target), and pair features with their ends."""
        ends = self.bilinear(states).unflatten(-1, (2, self._n_scores, -1))
        sources, targets = ends.permute(2, 0, 3, 1, 4)
        logits = (sources * _BILINEAR_SIZE**-0.5) @ targets.mT + self.offset
        if pairs is None:
            return logits, None
        as_source, as_target = self.ends(states).chunk(2, -1)
        summed = self.pair(pairs) + as_source[:, :, None]
        pairs = functional.gelu(summed.add_(as_target[:, None]))
        return logits + _pairs_to_channels(pairs, self.score * _LOGIT_GAIN), pairs


class _NextWord(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.pairs = _PairScores(config, 2)
        self.none = nn.Linear(config.hidden_size, 2)

    def forward(self, states: Tensor, pairs: Tensor | None, is_real: Tensor) -> Succession:
        follows, together = self.pairs(states, pairs)[0].unbind(1)
        starts, ends = self.none(states).float().unbind(-1)
        follows = follows.masked_fill(~distinct_pairs(is_real), _RULED_OUT_LOGIT)
        return Succession(follows, starts, ends, together)


class _Linker(nn.Module):
    """Has a sigmoid for each pair and relation, so that a value can have several parents."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.pairs = _PairScores(config, len(RELATIONS))
        if config.pair_size:
            self.pair = nn.Linear(config.pair_size, config.pair_size)
            self.votes = nn.Linear((2 + len(_VOTERS)) * len(RELATIONS), config.pair_size)
            self.score = nn.Parameter(torch.zeros(len(RELATIONS), config.pair_size))

    def forward(self, states: Tensor, pairs: Tensor | None, is_real: Tensor) -> list[Tensor]:
        """Give logits (table, relation, source, target): a first guess, and any revision of it.

        In the revision, each entity hears what the others of its row and its column link to.
        """
        logits, pairs = self.pairs(states, pairs)
        if pairs is None:
            return [logits]
        probabilities = (logits.detach().sigmoid() * distinct_pairs(is_real)[:, None]).to(
            pairs.dtype
        )
        heard = [probabilities, probabilities.mT]
        for relation in _VOTERS:
            voters = probabilities[:, relation, None]
            heard.append(voters / (voters.sum(-1, keepdim=True) + 0.1) @ probabilities)
        votes = self.votes(torch.cat([part.permute(0, 2, 3, 1) for part in heard], -1))
        revised = functional.gelu(self.pair(pairs) + votes)
        return [logits, logits + _pairs_to_channels(revised, self.score * _LOGIT_GAIN)]


def likely_links(logits: Tensor) -> Tensor:
    """Mark links (table, kind, source, target). A header names a value in its likeliest way."""
    probabilities = logits[:, : len(LINK_KINDS)].sigmoid()
    neighbours, naming = (
        probabilities[:, : len(NEIGHBOUR_KINDS)],
        probabilities[:, len(NEIGHBOUR_KINDS) :],
    )
    is_named = (naming.sum(1, keepdim=True) > 0.5) & (naming == naming.amax(1, keepdim=True))
    return torch.cat([neighbours > 0.5, is_named], 1)


def distinct_pairs(is_real: Tensor) -> Tensor:
    """Mark the pairs (table, box, box) of two different boxes, neither of which is padding."""
    numbers = torch.arange(is_real.shape[1], device=is_real.device)
    return is_real[:, None] & is_real[:, :, None] & (numbers != numbers[:, None])


# The whole network.


class Encoded(NamedTuple):
    tokens: Tensor
    words: Tensor
    """A word's state is that of its first token."""
    pairs: Tensor | None
    is_word: Tensor
    later_biases: Sequence[Tensor] = ()
    """With cells, these are the attention biases of the entities' layers."""


class Network(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.trained_on = TrainingRecord()
        size = config.hidden_size
        # One more for words that belong to no entity.
        n_classes = len(config.classes) + 1
        self._n_answers = len(config.classes) + config.leaves_words_out
        self.embeddings = _Embeddings(config)
        self.encoder = _Encoder(config, config.n_layers)
        self.masked_token = nn.Sequential(nn.Linear(size, size), nn.GELU(), nn.LayerNorm(size))
        # A BERT's head for masked tokens has one.
        self.id_bias = (
            nn.Parameter(torch.zeros(config.vocabulary_size)) if config.word_pieces else None
        )
        self.tags = nn.Linear(size, 2 * n_classes)
        self.next_word = _NextWord(config)
        self.classes = nn.Linear(size, n_classes)
        self.linker = _Linker(config)
        if config.pair_size:
            self.word_geometry = _Geometry(config, config.n_layers)
            self.entity_geometry = _Geometry(config, config.n_entity_layers)
            self.entity_encoder = _Encoder(config, config.n_entity_layers)
        if config.reads_cells:
            self.grid_geometry = _GridGeometry(config)

    @property
    def device(self) -> torch.device:
        return self.classes.weight.device

    def encode(self, inputs: WordInputs, cells: CellInputs | None = None) -> Encoded:
        """With `cells`, each of the inputs' words is the whole text of a cell."""
        is_word, n_layers = inputs.first_tokens >= 0, self.config.n_layers
        embedded = self.embeddings(inputs.bags)
        padding = _padding_bias(inputs.token_words >= 0, _working_dtype(embedded))
        biases: Sequence[Tensor] = ()
        pairs = None
        if cells:
            embedded = embedded + _picked(self.grid_geometry.of_cells(cells), inputs.token_words)
            if self.config.pair_size:
                pairs, biases = self.grid_geometry.of_pairs(cells, is_word)
        elif self.config.pair_size:
            box_features, pairs, biases = self.word_geometry(inputs.boxes_em, is_word)
            embedded = embedded + _picked(box_features, inputs.token_words)
        own = biases[:n_layers]
        if self.config.word_pieces:
            own = [_of_tokens(bias, inputs.token_words) for bias in own]
        own = [bias + padding for bias in own] or [padding] * n_layers
        tokens = self.encoder(embedded, _picked(inputs.boxes_em, inputs.token_words), own)
        words = _picked(tokens, inputs.first_tokens)
        return Encoded(tokens, words, pairs, is_word, biases[n_layers:])

    def guess_ids(self, states: Tensor) -> Tensor:
        """Give logits over the vocabulary, for pre-training."""
        return functional.linear(
            self.masked_token(states), self.embeddings.tokens.weight, self.id_bias
        )

    def tag(self, encoded: Encoded) -> Tensor:
        """Give each word's BIO logits. A class's B tag is at twice its index, and its I next."""
        logits: Tensor = self.tags(encoded.words)[..., : 2 * self._n_answers]
        return logits

    def chain(self, encoded: Encoded) -> Succession:
        succession: Succession = self.next_word(encoded.words, encoded.pairs, encoded.is_word)
        return succession

    def class_cells(self, encoded: Encoded, boxes_em: Tensor) -> tuple[Tensor, Tensor]:
        """Give the cells' last states, and their class logits."""
        states = encoded.words
        if encoded.pairs is not None:
            padding = _padding_bias(encoded.is_word, encoded.pairs.dtype)
            biases = [bias + padding for bias in encoded.later_biases]
            states = self.entity_encoder(states, boxes_em, biases)
        return states, self.classes(states)[..., : len(self.config.classes)]

    def link_cells(self, encoded: Encoded, states: Tensor, classes: Tensor) -> list[Tensor]:
        """Give the linker's guesses. It is told the classes, so that its links agree with them."""
        states = states + self.grid_geometry.to_class(classes)
        guesses: list[Tensor] = self.linker(states, encoded.pairs, encoded.is_word)
        return guesses

    def read_cells(self, words: WordInputs, cells: CellInputs) -> tuple[Tensor, Tensor]:
        """Give each cell's class, and mark the naming links (table, kind, source, target)."""
        encoded = self.encode(words, cells)
        states, class_logits = self.class_cells(encoded, words.boxes_em)
        classes = class_logits.argmax(-1)
        is_link = likely_links(self.link_cells(encoded, states, classes)[-1])
        return classes, is_link[:, len(NEIGHBOUR_KINDS) :] & distinct_pairs(encoded.is_word)[
            :, None
        ]

    def link(self, word_states: Tensor, inputs: EntityInputs) -> tuple[Tensor, list[Tensor]]:
        """Give the entities' class logits, and the linker's guesses."""
        is_entity = inputs.first_words >= 0
        states, pairs = _picked(word_states, inputs.first_words), None
        if self.config.pair_size:
            numbers = torch.arange(states.shape[1], device=states.device)
            members = (inputs.word_entities[:, None] == numbers[:, None]).to(states.dtype)
            means = members / members.sum(-1, keepdim=True).clamp(min=1) @ word_states
            box_features, pairs, biases = self.entity_geometry(inputs.boxes_em, is_entity)
            padding = _padding_bias(is_entity, pairs.dtype)
            states = self.entity_encoder(
                (states + means) / 2 + _ENTITY_GEOMETRY_GAIN * box_features,
                inputs.boxes_em,
                [bias + padding for bias in biases],
            )
        return self.classes(states)[..., : self._n_answers], self.linker(states, pairs, is_entity)


def _picked(rows: Tensor, indices: Tensor) -> Tensor:
    """Gather each table's rows at its indices. Padding gets the first."""
    return rows.gather(1, indices.clamp(min=0)[..., None].expand(-1, -1, rows.shape[-1]))


def _of_tokens(bias: Tensor, token_words: Tensor) -> Tensor:
    """Spread a bias between words over the tokens of those words."""
    words = token_words.clamp(min=0)[:, None]
    return bias.take_along_dim(words[..., None], 2).take_along_dim(words[:, :, None], 3)


# The weights file.


def to_bytes(network: Network) -> bytes:
    """Store the weights in half precision, which halves the file and changes next to no answer."""
    tensors = {name: tensor.half().cpu() for name, tensor in network.state_dict().items()}
    return weights_bytes(tensors, network.trained_on, {CONFIG_KEY: network.config.to_json()})


def load_checkpoint(weights: str | Path | None = None) -> tuple[Network, str]:
    """Load a network and a digest of its weights. `weights` is their file, or its folder."""
    with WEIGHTS_FILE.opened(weights) as stored:
        return network_of(stored), stored.digest


def network_of(stored: Weights) -> Network:
    network = Network(config_of(stored))
    network.load_state_dict(stored.tensors)
    network.trained_on = stored.trained_on
    return network.eval()
