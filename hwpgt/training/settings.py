"""What decides the weights that a training run ends with. Light, so that `--help` can import it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class TrainingSettings:
    seed: int = 0
    start: str | None = None
    """Weights to go on from. None is the shipped ones."""
    from_scratch: bool = False
    glyphs: str | None = None
    """A file from `hwpgt train glyphs`."""
    glyph_steps: int = 0
    reading_steps: int = 500
    structure_steps: int = 500
    batch_factor: int = 1
    """Multiplies the size of every batch."""
    rate_factor: float = 1.0
    """Multiplies the learning rates of reading and structure."""
    repeats: int = 1
    """How many steps use each batch."""
    splits: tuple[str, ...] = ("train",)


DEFAULT_SETTINGS = TrainingSettings()
