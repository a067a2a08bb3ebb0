"""The bullets and numbers that are printed before paragraphs but not stored in them."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from hwpgt.hwp.document import Run
from hwpgt.hwp.numerals import numeral
from hwpgt.hwp.styles import CharStyle
from hwpgt.hwp.symbols import UNSURE, printed_run

LEVELS = 10
_PLACEHOLDER = re.compile(r"\^(10|[1-9nN])")
_MAX_PATTERN_LENGTH = 100


class Heading(NamedTuple):
    kind: Literal["outline", "number", "bullet"]
    definition: int
    level: int
    """From 0."""


class Level(NamedTuple):
    pattern: str
    """`^2` is the second level's number; `^n` is the path, as in 1.1.1, and `^N` adds a dot."""
    numeral: str = "DIGIT"
    start: int = 1
    style: CharStyle | None = None


class Numbering(NamedTuple):
    levels: tuple[Level, ...]
    continues: bool
    """It takes up the count of the list before it."""


class Bullet(NamedTuple):
    character: str
    style: CharStyle | None = None
    is_picture: bool = False


_UNDEFINED = {
    "outline": Numbering((Level("^N"),) * LEVELS, continues=True),
    "number": Numbering((Level(UNSURE + "^N"),) * LEVELS, continues=False),
}


class Markers:
    """Counts paragraphs. They must come in document order, those in cells included."""

    def __init__(
        self, numbering: Callable[[int], Numbering | None], bullet: Callable[[int], Bullet | None]
    ) -> None:
        self.outline = 0
        """The numbering that the current section's outline uses."""
        self._numbering = numbering
        self._bullet = bullet
        self._counts: dict[tuple[str, int], list[int]] = {}
        self._latest: dict[str, list[int]] = {}

    def next(self, heading: Heading, style: CharStyle) -> Run | None:
        """`style` is that of the paragraph's end, for a marker without one of its own."""
        if heading.kind == "bullet":
            return _bullet_marker(self._bullet(heading.definition), style)
        definition = self.outline if heading.kind == "outline" else heading.definition
        levels, continues = self._numbering(definition) or _UNDEFINED[heading.kind]
        if not 0 <= heading.level < len(levels):
            return Run("•", style, stand_in=True)
        inherited = self._latest.get(heading.kind, []) if continues else []
        counts = self._counts.setdefault((heading.kind, definition), list(inherited))
        self._latest[heading.kind] = counts
        del counts[heading.level + 1 :]
        if len(counts) > heading.level:
            counts[-1] += 1
        # A level that was skipped counts as having had its first number.
        counts += [max(level.start, 1) for level in levels[len(counts) : heading.level + 1]]
        level = levels[heading.level]
        pattern = level.pattern[:_MAX_PATTERN_LENGTH]
        text = _PLACEHOLDER.sub(lambda match: _number(match[1], counts, levels), pattern)
        return _marker(text, level.style or style)


def _bullet_marker(bullet: Bullet | None, style: CharStyle) -> Run | None:
    if bullet is None:
        return None
    text = UNSURE + "•" if bullet.is_picture else bullet.character[:1]
    return _marker(text, bullet.style or style)


def _marker(text: str, style: CharStyle) -> Run | None:
    run = printed_run(text, style)
    return run if run.text.strip() else None


def _number(placeholder: str, counts: list[int], levels: tuple[Level, ...]) -> str:
    if placeholder in "nN":
        return ".".join(map(str, counts)) + ("." if placeholder == "N" else "")
    index = int(placeholder) - 1
    if index >= len(counts):
        return UNSURE + "1"
    return numeral(counts[index], levels[index].numeral)
