"""The seam that built-in parsers and plug-ins share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from PIL.Image import Image

from hwpgt.table import Table


@dataclass(frozen=True, slots=True)
class Parsed:
    """A parser's answer for one image. With no tables it is a miss."""

    tables: tuple[Table, ...] = ()
    raw: str | None = None
    """What the parser emitted, if it emitted text."""
    error: str | None = None
    """Why there is no answer: a crash, a timeout, or output that could not be understood."""


class Parser(Protocol):
    """Takes RGB images and answers each, in order. A failure on one image is its `error`."""

    @property
    def signature(self) -> str:
        """Names the parser and every setting that changes its answers. Never holds a secret."""

    def parse_crops(self, images: Sequence[Image]) -> list[Parsed]:
        """Each image is one table."""

    def parse_pages(self, images: Sequence[Image]) -> list[Parsed]:
        """Each image is a whole page, and each table found has its `box`."""
