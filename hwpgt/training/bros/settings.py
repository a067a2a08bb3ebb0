"""What decides the weights that `train bros` ends with. Light, so that `--help` can import it."""

from dataclasses import dataclass

from hwpgt.extraction.bros.config import Config, Decoder


@dataclass(frozen=True, slots=True, kw_only=True)
class BrosSettings:
    seed: int = 0
    init: str | None = None
    """Weights from `train bros`, or a BERT or BROS on disk or the hub. None is the shipped ones."""
    from_scratch: bool = False
    shape: Config = Config()
    """Of a network from scratch, and of what is added to a BERT or BROS."""
    decoder: Decoder = "spade"
    pretraining_steps: int = 0
    area_masking: bool = True
    steps: int = 300
    batch_tokens: int = 1024
    max_words: int | None = None
    """Tables are cut to about so many. A word costs more in a longer table."""
    learning_rate: float | None = None
    """None suits the starting point."""
    made_up_share: float = 0.0
    """Of the tables in a batch. They have the classes that `hwpgt build` gives."""
    splits: tuple[str, ...] = ("train",)
    max_tables: int | None = None
    """Fine-tune on so many only. Pre-training needs no labels, and still sees all."""


DEFAULT_BROS_SETTINGS = BrosSettings()
