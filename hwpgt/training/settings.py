"""The settings of the parser's training. This file is light, so that `--help` can import it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class TrainingSettings:
    seed: int = 0
    start: str | None = None
    """The weights to go on from. None means the shipped ones."""
    from_scratch: bool = False
    glyphs: str | None = None
    """The path of a file from `hwpgt train glyphs`."""
    glyph_steps: int = 0
    reading_steps: int = 500
    structure_steps: int = 500
    page_steps: int | None = None
    """None means a share of `structure_steps`."""
    batch_factor: int = 1
    """This multiplies the size of every batch."""
    rate_factor: float = 1.0
    """This multiplies the learning rates of the reading and structure phases."""
    repeats: int = 1
    """How many steps use each batch."""
    splits: tuple[str, ...] = ("train",)
    hold_out: str | None = None
    """The path of a list of documents to validate on, in place of the validation split."""


DEFAULT_SETTINGS = TrainingSettings()
