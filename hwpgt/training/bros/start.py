"""The network that training starts from, fitted to the classes of the data."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import nn

from hwpgt.entities import CLASSES, HEADER, KEY, VALUE
from hwpgt.extraction.bros.config import NamingRule
from hwpgt.extraction.bros.network import WEIGHTS_NAME, Network, load_checkpoint
from hwpgt.extraction.bros.pretrained import load_pretrained
from hwpgt.training.bros.examples import Source, classes_in, has_stray_words, naming_rules_in
from hwpgt.training.bros.settings import BrosSettings

_SCRATCH_RATE = 2e-3
_FINE_TUNING_RATE = 5e-4
# Of the rate, for the weights that came from a BERT. What is added to them has far more to learn.
_PRETRAINED_RATE_SHARE = 0.1
_PRETRAINED_PARTS = ("embeddings.", "encoder.layers.", "encoder.norm.", "masked_token.", "id_bias")
_MADE_UP_RULES: set[NamingRule] = {
    (VALUE, "row_header", HEADER),
    (VALUE, "column_header", HEADER),
    (VALUE, "key", KEY),
}


@dataclass(frozen=True, slots=True)
class Start:
    network: Network
    digest: str | None
    """Of the weights. None from scratch."""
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
    return Start(*load_checkpoint(init), is_trained=True)


def _pretrained_digest(network: Network) -> str:
    """A folder or a hub name may come to hold other weights."""
    digest = hashlib.sha256(network.config.to_json().encode())
    for name, weight in network.state_dict().items():
        if name.startswith(_PRETRAINED_PARTS):
            digest.update(weight.numpy().tobytes())
    return digest.hexdigest()[:12]


def fitted_to(network: Network, sources: Sequence[Source], settings: BrosSettings) -> Network:
    """Data with classes of its own replaces the network's. Those of the same name carry over."""
    old, found = network.config, classes_in(sources)
    rules = naming_rules_in(sources)
    if settings.made_up_share:
        found, rules = found | set(CLASSES), rules | _MADE_UP_RULES
    if found <= set(old.classes) and (not found or any(source.table for source in sources)):
        classes, rules = old.classes, rules | set(old.naming_rules)
    else:
        classes = tuple(sorted(found))
    config = replace(
        old,
        leaves_words_out=any(map(has_stray_words, sources)),
        classes=classes,
        naming_rules=tuple(sorted(rules)),
        decoder=settings.decoder,
    )
    fitted = Network(config)
    weights, fresh = network.state_dict(), fitted.state_dict()
    for name in ("classes.weight", "classes.bias", "tags.weight", "tags.bias"):
        by_class = fresh[name].unflatten(0, (len(classes) + 1, -1))
        known = weights[name].unflatten(0, (len(old.classes) + 1, -1))
        by_name = dict(zip([*old.classes, None], known, strict=True))
        rows = [
            by_name.get(each, new) for each, new in zip([*classes, None], by_class, strict=True)
        ]
        weights[name] = torch.cat(rows)
    fitted.load_state_dict(weights, assign=True)
    return fitted


def gentle_on_the_encoder(network: nn.Module) -> list[torch.optim.Optimizer]:
    """A BERT or BROS was trained with Adam, and Muon's step would cost more than its batch."""
    parts: dict[bool, list[nn.Parameter]] = {True: [], False: []}
    for name, weight in network.named_parameters():
        parts[name.startswith(_PRETRAINED_PARTS)].append(weight)
    pretrained, added = (torch.optim.AdamW(part, fused=True) for part in parts.values())

    def slow_down(*_: object) -> None:
        # The loop sets the full rate anew before each step.
        pretrained.param_groups[0]["lr"] *= _PRETRAINED_RATE_SHARE

    pretrained.register_step_pre_hook(slow_down)
    return [pretrained, added]
