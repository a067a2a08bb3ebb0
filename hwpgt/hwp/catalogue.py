"""The styles that a document defines once and refers to by number."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple, TypeVar

from hwpgt.hwp.markers import Bullet, Heading, Numbering
from hwpgt.hwp.styles import BorderFill, CharStyle, ParagraphStyle

Stored = TypeVar("Stored")
Style = TypeVar("Style")


class ParagraphFormat(NamedTuple):
    style: ParagraphStyle = ParagraphStyle()
    heading: Heading | None = None


class Catalogue(NamedTuple):
    """Each field gives the style with a number."""

    char_style: Callable[[int], CharStyle]
    paragraph_format: Callable[[int], ParagraphFormat]
    border_fill: Callable[[int], BorderFill]
    numbering: Callable[[int], Numbering | None]
    bullet: Callable[[int], Bullet | None]


def on_demand(
    stored: Mapping[int, Stored], decode: Callable[[Stored], Style], default: Style
) -> Callable[[int], Style]:
    """Decodes a style once, if it is used. A number that is not defined gives the default."""
    return cache(lambda number: decode(stored[number]) if number in stored else default)


def raised(style: CharStyle) -> CharStyle:
    return replace(style, superscript=True, subscript=False)
