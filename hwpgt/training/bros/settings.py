"""The settings that decide the weights of `train bros`. It is light, so `--help` can import it."""

from dataclasses import dataclass

from hwpgt.extraction.bros.config import Config, Decoder


@dataclass(frozen=True, slots=True, kw_only=True)
class BrosSettings:
    seed: int = 0
    init: str | None = None
    """It names weights from `train bros`, or a BERT or BROS. None means the shipped weights."""
    from_scratch: bool = False
    shape: Config = Config()
    """It shapes a network from scratch, and the layers that are added to a BERT or BROS."""
    decoder: Decoder = "spade"
    pretraining_steps: int = 0
    area_masking: bool = True
    steps: int = 300
    batch_tokens: int = 1024
    max_words: int | None = None
    """Tables of loose words are cut to about so many. A word costs more in a longer table."""
    loose_share: float = 0.2
    """This share of the batches shows loose words, even of tables whose cells are known."""
    learning_rate: float | None = None
    """None picks a rate that suits the starting point."""
    made_up_share: float = 0.0
    """This share of a batch's tables is synthetic, with the classes that `hwpgt build` gives."""
    repeats: int = 1
    """How many steps use each batch."""
    splits: tuple[str, ...] = ("train",)
    hold_out: str | None = None
    """The path of a list of documents to validate on, in place of the validation split."""
    tables_per_document: int | None = None
    """Take no more than so many, of shapes as varied as can be."""
    relabel: bool = False
    """Whether data and form tables get the labels of today's rules, in place of their own."""
    max_tables: int | None = None
    """Fine-tune on so many only. Pre-training needs no labels, and still sees all."""


DEFAULT_BROS_SETTINGS = BrosSettings()
