"""The seam that built-in parsers and plug-ins share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from PIL.Image import Image

from hwpgt.table import Box, Table


@dataclass(frozen=True, slots=True)
class ReadWord:
    text: str
    box: Box
    """In the pixels of the parsed image."""
    confidence: float
    table: int
    """An index into the answer's `tables`."""
    cell: int
    """An index into that table's `cells`."""


@dataclass(frozen=True, slots=True)
class Parsed:
    """A parser's answer for one image. With no tables it is a miss."""

    tables: tuple[Table, ...] = ()
    raw: str | None = None
    """What the parser emitted, if it emitted text."""
    error: str | None = None
    """Why there is no answer: a crash, a timeout, or output that could not be understood."""
    words: tuple[ReadWord, ...] = ()
    """From a parser that locates words."""


class Parser(Protocol):
    """Takes RGB images and answers each, in order. A failure on one image is its `error`."""

    @property
    def signature(self) -> str:
        """Names the parser and every setting that changes its answers. Never holds a secret."""

    def parse_crops(self, images: Sequence[Image]) -> list[Parsed]:
        """Each image is one table."""

    def parse_pages(self, images: Sequence[Image]) -> list[Parsed]:
        """Each image is a whole page, and each table found has its `box`."""
