"""How much the check of a GPU does, and what it finds."""

from math import isfinite
from typing import Any, NamedTuple


class Effort(NamedTuple):
    n_tables: int = 128
    n_pages: int = 32
    n_documents: int = 3
    """Training takes its examples from so many."""
    n_steps: int = 6
    seconds: float = 5
    """Each thing is timed for about this long on each device."""


DEFAULT_EFFORT = Effort()


class Gap(NamedTuple):
    """How far the GPU's results lie from the CPU's, as a share."""

    of: str
    size: float
    limit: float


class Comparison(NamedTuple):
    name: str
    gaps: list[Gap]
    unit: str
    gpu_per_s: float
    cpu_per_s: float

    @property
    def agrees(self) -> bool:
        """A gap that is not a number is too large."""
        return all(gap.size <= gap.limit for gap in self.gaps)

    def to_dict(self) -> dict[str, Any]:
        gaps = [g._asdict() | {"size": g.size if isfinite(g.size) else None} for g in self.gaps]
        return self._asdict() | {"ok": self.agrees, "gaps": gaps}
