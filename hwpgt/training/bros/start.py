"""The network that training starts from, fitted to the classes of the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from hwpgt.bros.checkpoint import WEIGHTS_NAME, load_checkpoint
from hwpgt.bros.network import Network
from hwpgt.bros.pretrained import load_pretrained
from hwpgt.entities import CLASSES
from hwpgt.training.bros.settings import BrosSettings
from hwpgt.training.bros.sources import Source, classes_in, has_stray_words, naming_rules_in

_SCRATCH_RATE = 2e-3
_FINE_TUNING_RATE = 5e-4
_BERT_RATE = 1e-4


@dataclass(frozen=True, slots=True)
class Start:
    network: Network
    name: str | None
    """A digest of hwpgt's weights, or the name of a BERT or BROS. None from scratch."""
    is_trained: bool
    """Whether it can extract already."""

    @property
    def learning_rate(self) -> float:
        if self.network.config.word_pieces:
            return _BERT_RATE
        return _FINE_TUNING_RATE if self.is_trained else _SCRATCH_RATE


def load_start(settings: BrosSettings) -> Start:
    if settings.from_scratch:
        return Start(Network(settings.shape), None, is_trained=False)
    init = settings.init
    if init and not (Path(init).name == WEIGHTS_NAME or Path(init, WEIGHTS_NAME).exists()):
        return Start(load_pretrained(init, settings.shape), init, is_trained=False)
    return Start(*load_checkpoint(init), is_trained=True)


def fitted_to(network: Network, sources: Sequence[Source], settings: BrosSettings) -> Network:
    """Data with classes of its own replaces the network's. Those of the same name carry over."""
    old, found = network.config, classes_in(sources)
    if settings.made_up_share:
        found |= set(CLASSES)
    rules = naming_rules_in(sources)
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
