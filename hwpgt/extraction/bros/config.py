"""The shape of a network. The defaults are the shipped model's."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from typing import Literal

from hwpgt.entities import CLASSES

WordOrder = Literal["yx", "xy", "shuffled", "given"]
Decoder = Literal["spade", "bio"]
NamingRule = tuple[str, str, str]
"""A rule is the source's class, the kind of link, and the target's class."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Config:
    """It is stored in the weights file, so its fields keep their names."""

    hidden_size: int = 96
    n_heads: int = 4
    n_layers: int = 3
    inner_size: int = 192
    norm_epsilon: float = 1e-12
    vocabulary_size: int = 4096
    word_pieces: str | None = None
    """This is the text of a pretrained model's tokenizer.json. Without it, a word is one token."""
    window_tokens: int = 384

    n_positions: int = 0
    """The length of the 1D position embedding. With 0, the order of the words cannot matter."""
    order: WordOrder = "yx"

    boxes: Literal["relative", "absolute"] = "relative"
    box_unit: Literal["em", "extent"] = "em"
    """BROS checkpoints measure boxes against the page, for which the words' extent stands in."""
    box_scale: float = 2.0
    n_frequencies: int = 4
    frequency_base: float = 200.0

    pair_size: int = 24
    """The width of the learned geometry of two boxes. With 0 the network is the paper's."""
    n_entity_layers: int = 2

    reads_cells: bool = True
    """Whether a grid's cells can be its text blocks, as well as loose words."""

    decoder: Decoder = "spade"
    classes: tuple[str, ...] = CLASSES
    leaves_words_out: bool = False
    """Whether training has seen words in no entity. If not, every word is put in one."""
    naming_rules: tuple[NamingRule, ...] = ()
    """The header and key links that training has seen. No others are predicted."""

    def to_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str) -> Config:
        values = dict(json.loads(text))
        # Weights from before cells have no word about them.
        values.setdefault("reads_cells", False)
        values["classes"] = tuple(values["classes"])
        values["naming_rules"] = tuple(map(tuple, values["naming_rules"]))
        return cls(**values)


SIZES = {
    "small": Config(),
    "large": Config(
        hidden_size=192,
        n_heads=6,
        n_layers=8,
        inner_size=512,
        window_tokens=768,
        n_frequencies=6,
        pair_size=48,
        n_entity_layers=3,
    ),
}
