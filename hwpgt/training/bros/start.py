"""The network that training starts from, fitted to the classes of the data.

It has random weights, the weights of an earlier run, or those of a BERT or BROS that transformers
saved. Only the last needs the extra `hwpgt[transformers]`.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from logging import ERROR
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from hwpgt.entities import CLASSES, HEADER, KEY, VALUE
from hwpgt.errors import HwpgtError
from hwpgt.extraction.bros.config import Config, NamingRule
from hwpgt.extraction.bros.network import N_COORDINATES, Network, load_checkpoint
from hwpgt.extraction.bros.tokens import tokenizer_for
from hwpgt.extraction.bros.weights_file import WEIGHTS_NAME
from hwpgt.extras import require
from hwpgt.training.bros.examples import Source, classes_in, has_stray_words, naming_rules_in
from hwpgt.training.bros.settings import BrosSettings

_SCRATCH_RATE = 2e-3
_FINE_TUNING_RATE = 5e-4
# Weights that came from a BERT get this share of the rate. The new ones have far more to learn.
_PRETRAINED_RATE_SHARE = 0.1
_PRETRAINED_PARTS = ("embeddings.", "encoder.layers.", "encoder.norm.", "masked_token.", "id_bias")
_BY_CLASS = (
    "classes.weight",
    "classes.bias",
    "tags.weight",
    "tags.bias",
    "grid_geometry.to_class.weight",
)
_SYNTHETIC_RULES: set[NamingRule] = {
    (VALUE, "row_header", HEADER),
    (VALUE, "column_header", HEADER),
    (VALUE, "key", KEY),
}

# Our names for the weights, and transformers' names for the same.
_LAYER_PARTS = {
    "attended": "attention.output.dense",
    "attended_norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "contract": "output.dense",
    "norm": "output.LayerNorm",
}
_MASKED_HEAD = {
    "id_bias": "cls.predictions.bias",
    **{
        f"masked_token.{place}.{kind}": f"cls.predictions.transform.{part}.{kind}"
        for place, part in ((0, "dense"), (2, "LayerNorm"))
        for kind in ("weight", "bias")
    },
}
# BROS takes the four corners clockwise: each of x0, y0, x1 and y1 twice.
_CORNER_COORDINATES = (0, 1, 2, 1, 2, 3, 0, 3)
_BROS_FREQUENCY_BASE = 10_000.0


@dataclass(frozen=True, slots=True)
class Start:
    network: Network
    digest: str | None
    """It identifies the weights, and is None for a start from scratch."""
    is_trained: bool
    """Whether it can extract already."""

    @property
    def learning_rate(self) -> float:
        return _FINE_TUNING_RATE if self.digest else _SCRATCH_RATE


def load_start(settings: BrosSettings) -> Start:
    if settings.from_scratch:
        return Start(Network(settings.shape), None, is_trained=False)
    init = settings.init
    if init and not (Path(init).name == WEIGHTS_NAME or Path(init, WEIGHTS_NAME).exists()):
        network = load_pretrained(init, settings.shape)
        return Start(network, _pretrained_digest(network), is_trained=False)
    network, digest = load_checkpoint(init)
    # If its tokenizer needs a package that is missing, say so before any work.
    tokenizer_for(network.config)
    return Start(network, digest, is_trained=True)


def _pretrained_digest(network: Network) -> str:
    """Digest the weights themselves, since a folder or a hub name may come to hold others."""
    digest = hashlib.sha256(network.config.to_json().encode())
    for name, weight in network.state_dict().items():
        if name.startswith(_PRETRAINED_PARTS):
            digest.update(weight.numpy().tobytes())
    return digest.hexdigest()[:12]


def fitted_to(network: Network, sources: Sequence[Source], settings: BrosSettings) -> Network:
    """Give the network the data's classes, if any. Those of the same name keep their weights.

    If the data has no grids, the network forgets cells, so that it is used as it was trained.
    """
    old, found = network.config, classes_in(sources)
    rules = naming_rules_in(sources)
    if settings.made_up_share:
        found, rules = found | set(CLASSES), rules | _SYNTHETIC_RULES
    if found <= set(old.classes) and (not found or any(source.table for source in sources)):
        classes, rules = old.classes, rules | set(old.naming_rules)
    else:
        classes = tuple(sorted(found))
    has_cells = any(s.table and not s.is_unscored for s in sources)
    config = replace(
        old,
        leaves_words_out=any(map(has_stray_words, sources)),
        classes=classes,
        naming_rules=tuple(sorted(rules)),
        decoder=settings.decoder,
        reads_cells=old.reads_cells and (has_cells or bool(settings.made_up_share)),
    )
    fitted = Network(config)
    fresh = fitted.state_dict()
    weights = {name: weight for name, weight in network.state_dict().items() if name in fresh}
    for name in filter(fresh.__contains__, _BY_CLASS):
        by_class = fresh[name].unflatten(0, (len(classes) + 1, -1))
        known = weights[name].unflatten(0, (len(old.classes) + 1, -1))
        by_name = dict(zip([*old.classes, None], known, strict=True))
        rows = [
            by_name.get(each, new) for each, new in zip([*classes, None], by_class, strict=True)
        ]
        weights[name] = torch.cat(rows)
    fitted.load_state_dict(weights, assign=True)
    return fitted


def pretrained_optimisers(network: nn.Module) -> list[torch.optim.Optimizer]:
    """Make the optimisers for a start from a BERT or BROS, whose own weights learn slowly.

    Both are Adam, which those were trained with: Muon's step would cost more than the batch.
    """
    parts: dict[bool, list[nn.Parameter]] = {True: [], False: []}
    for name, weight in network.named_parameters():
        parts[name.startswith(_PRETRAINED_PARTS)].append(weight)
    pretrained, added = (torch.optim.AdamW(part, fused=True) for part in parts.values())

    def slow_down(*_: object) -> None:
        # The loop sets the full rate anew before each step.
        pretrained.param_groups[0]["lr"] *= _PRETRAINED_RATE_SHARE

    pretrained.register_step_pre_hook(slow_down)
    return [pretrained, added]


# Importing a BERT or BROS from transformers.


def load_pretrained(name: str, config: Config) -> Network:
    """Make a network whose encoder gives the checkpoint's states. `config` decides the rest."""
    model, word_pieces = _loaded(name)
    network = Network(replace(_config_of(model.config, config), word_pieces=word_pieces))
    weights = _renamed(model.base_model.state_dict(), model.config.num_hidden_layers)
    if model.config.model_type == "bros":
        weights["encoder.boxes.projection"] = _by_coordinate(
            model.bbox_embeddings.bbox_projection.weight
        )
    else:
        weights["encoder.boxes.projection"] = torch.zeros_like(network.encoder.boxes.projection)
        weights |= {ours: model.get_parameter(theirs) for ours, theirs in _MASKED_HEAD.items()}
    network.load_state_dict(network.state_dict() | weights)
    return network


def _loaded(name: str) -> tuple[Any, str]:
    require("transformers", f"{name} holds no {WEIGHTS_NAME}, and a start from a BERT or BROS")
    from transformers import AutoConfig, BertForMaskedLM, BertTokenizer, BrosModel
    from transformers.utils import logging

    # Its report of the heads that go unused would only alarm.
    verbosity = logging.get_verbosity()
    logging.set_verbosity(ERROR)
    try:
        found = AutoConfig.from_pretrained(name, trust_remote_code=False)
        # BrosModel would accept a BERT checkpoint, and silently leave every weight random.
        kinds: dict[str, Any] = {"bert": BertForMaskedLM, "bros": BrosModel}
        if found.model_type not in kinds or found.hidden_act != "gelu":
            raise HwpgtError(f"{name} is a {found.model_type}, not a BERT or BROS with GELU.")
        model, report = kinds[found.model_type].from_pretrained(
            name, output_loading_info=True, dtype=torch.float32
        )
        pieces = BertTokenizer.from_pretrained(name).backend_tokenizer
    except (OSError, ValueError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise HwpgtError(f"Could not load {name} from disk or the hub: {cause}") from error
    finally:
        logging.set_verbosity(verbosity)
    needed = {
        part for part, _ in model.named_parameters() if not part.startswith(("cls", "pooler"))
    }
    if missing := needed & set(report["missing_keys"]):
        raise HwpgtError(f"{name} lacks {len(missing)} weights, such as {min(missing)}.")
    if not found.vocab_size / 2 < pieces.get_vocab_size() <= found.vocab_size:
        raise HwpgtError(f"{name} has no vocab.txt or tokenizer.json that fits its weights.")
    return model, pieces.to_str()


def _config_of(found: Any, config: Config) -> Config:
    config = replace(
        config,
        hidden_size=found.hidden_size,
        n_heads=found.num_attention_heads,
        n_layers=found.num_hidden_layers,
        inner_size=found.intermediate_size,
        norm_epsilon=found.layer_norm_eps,
        vocabulary_size=found.vocab_size,
        n_positions=found.max_position_embeddings,
        window_tokens=min(config.window_tokens, found.max_position_embeddings // 8 * 8),
    )
    if found.model_type == "bert":
        return config
    return replace(
        config,
        box_unit="extent",
        box_scale=found.bbox_scale,
        n_frequencies=found.dim_bbox_sinusoid_emb_1d // 2,
        frequency_base=_BROS_FREQUENCY_BASE,
    )


def _renamed(theirs: Mapping[str, Tensor], n_layers: int) -> dict[str, Tensor]:
    # Every token is of the first segment.
    segment = theirs["embeddings.token_type_embeddings.weight"][0]
    ours = {
        "embeddings.tokens.weight": theirs["embeddings.word_embeddings.weight"],
        "embeddings.positions": theirs["embeddings.position_embeddings.weight"] + segment,
    }
    for kind in ("weight", "bias"):
        ours[f"encoder.norm.{kind}"] = theirs[f"embeddings.LayerNorm.{kind}"]
        for index in range(n_layers):
            our, their = f"encoder.layers.{index}", f"encoder.layer.{index}"
            ours[f"{our}.query_key_value.{kind}"] = torch.cat(
                [
                    theirs[f"{their}.attention.self.{part}.{kind}"]
                    for part in ("query", "key", "value")
                ]
            )
            for our_part, their_part in _LAYER_PARTS.items():
                ours[f"{our}.{our_part}.{kind}"] = theirs[f"{their}.{their_part}.{kind}"]
    return ours


def _by_coordinate(projection: Tensor) -> Tensor:
    """Regroup (corner coordinate, sine or cosine, frequency) as (sine or cosine, coordinate, …)."""
    by_corner = torch.unflatten(
        projection.detach(), 1, (len(_CORNER_COORDINATES), 2, -1)
    ).transpose(1, 2)
    summed = torch.zeros_like(by_corner[:, :, :N_COORDINATES])
    return summed.index_add(2, torch.tensor(_CORNER_COORDINATES), by_corner).flatten(1)
