"""The interface that built-in parsers and plug-ins share, and the options that they are given."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, runtime_checkable

from PIL.Image import Image

from hwpgt.table import Parsed as Parsed
from hwpgt.table import ReadWord as ReadWord


@dataclass(frozen=True, slots=True)
class ParserOptions:
    """The settings that a parser may be given. Each parser reads those that concern it."""

    device: str = "auto"
    weights: str | None = None
    """A folder or hub name to use in place of a built-in parser's own model."""
    timeout_s: float = 120.0
    """The time allowed for one image, or for each page of a PDF."""
    concurrency: int | None = None
    """How many commands or requests run at once. Each kind has its own default."""
    own_detection: bool = False
    """A plug-in gets whole pages and finds their tables, instead of getting detected crops."""
    endpoint: str | None = field(default=None, repr=False)
    """Kept out of logs, since some services want a token in the URL."""
    api_key_env: str = "OPENAI_API_KEY"
    """The name of the variable, so that options can be logged and stored."""
    prompt: str | None = None
    extra_body: str | None = field(default=None, repr=False)
    """It is the JSON text of an object, whose fields are added to each request."""


class Parser(Protocol):
    """Takes RGB images and answers each, in order. A failure on one image is its `error`."""

    @property
    def signature(self) -> str:
        """Names the parser and every setting that changes its answers. Never holds a secret."""

    def parse_crops(self, images: Sequence[Image]) -> list[Parsed]:
        """Each image is one table."""

    def parse_pages(self, images: Sequence[Image]) -> list[Parsed]:
        """Each image is a whole page, and each table found has its `box`."""


@runtime_checkable
class PdfParser(Protocol):
    """A Parser that also has this method gets PDFs as files. Any other gets their pages' pixels."""

    def parse_documents(self, pdfs: Sequence[Path]) -> list[Parsed]:
        """Each answer has the tables of a whole PDF, in reading order."""
