"""The bullets and numbers that are printed before paragraphs but not stored in them."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from hwpgt.hwp.document import Run
from hwpgt.hwp.numerals import UNKNOWN, numeral
from hwpgt.hwp.styles import CharStyle
from hwpgt.hwp.symbols import to_unicode

LEVELS = 10
_PLACEHOLDER = re.compile(r"\^(10|[1-9nN])")
_MAX_PATTERN_LENGTH = 100


class Heading(NamedTuple):
    kind: Literal["outline", "number", "bullet"]
    definition: int
    level: int
    """From 0."""


class Level(NamedTuple):
    """One level of a numbering."""

    pattern: str
    """`^2` is the second level's number; `^n` is the path, as in 1.1.1, and `^N` adds a dot."""
    numeral: str = "DIGIT"
    start: int = 1
    style: CharStyle | None = None


class Bullet(NamedTuple):
    character: str
    style: CharStyle | None = None
    is_picture: bool = False


_DEFAULT_OUTLINE = (Level("^N"),) * LEVELS


class Markers:
    """Counts paragraphs. They must come in document order, those in cells included."""

    def __init__(
        self, numberings: Mapping[int, tuple[Level, ...]], bullets: Mapping[int, Bullet]
    ) -> None:
        self.outline = 0
        """The numbering that the current section's outline uses."""
        self._numberings = numberings
        self._bullets = bullets
        self._counts: dict[tuple[str, int], list[int]] = {}

    def next(self, heading: Heading, style: CharStyle) -> Run | None:
        if heading.kind == "bullet":
            return self._bullet(heading.definition, style)
        definition = self.outline if heading.kind == "outline" else heading.definition
        levels = self._numberings.get(definition, _DEFAULT_OUTLINE)
        if not 0 <= heading.level < len(levels):
            return Run(UNKNOWN, style)
        counts = self._counts.setdefault((heading.kind, definition), [])
        del counts[heading.level + 1 :]
        if len(counts) > heading.level:
            counts[-1] += 1
        counts += (level.start for level in levels[len(counts) : heading.level + 1])
        level = levels[heading.level]
        pattern = level.pattern[:_MAX_PATTERN_LENGTH]
        text = _PLACEHOLDER.sub(lambda match: _number(match[1], counts, levels), pattern)
        return Run(to_unicode(text), level.style or style) if text.strip() else None

    def _bullet(self, definition: int, style: CharStyle) -> Run | None:
        bullet = self._bullets.get(definition)
        if bullet is None:
            return None
        if bullet.is_picture:
            return Run("•", bullet.style or style, stand_in=True)
        text = to_unicode(bullet.character)
        return Run(text, bullet.style or style) if text else None


def _number(placeholder: str, counts: list[int], levels: tuple[Level, ...]) -> str:
    if placeholder in "nN":
        return ".".join(map(str, counts)) + ("." if placeholder == "N" else "")
    index = int(placeholder) - 1
    if index >= len(counts):
        return UNKNOWN
    return numeral(counts[index], levels[index].numeral)
