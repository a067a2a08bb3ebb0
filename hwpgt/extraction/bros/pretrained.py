"""Start from a BERT or BROS checkpoint of transformers, on the hub or on disk."""

from collections.abc import Mapping
from dataclasses import replace
from logging import ERROR
from typing import Any

import torch
from torch import Tensor

from hwpgt.errors import HwpgtError
from hwpgt.extraction.bros.config import Config
from hwpgt.extraction.bros.encoder import N_COORDINATES
from hwpgt.extraction.bros.network import Network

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


def load_pretrained(name: str, config: Config) -> Network:
    """`config` decides what the checkpoint does not. At first, the encoder gives what it gave."""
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
    """From (corner coordinate, sine or cosine, frequency) to (sine or cosine, coordinate, ...)."""
    by_corner = torch.unflatten(
        projection.detach(), 1, (len(_CORNER_COORDINATES), 2, -1)
    ).transpose(1, 2)
    summed = torch.zeros_like(by_corner[:, :, :N_COORDINATES])
    return summed.index_add(2, torch.tensor(_CORNER_COORDINATES), by_corner).flatten(1)
