"""The styles that a document defines once and refers to by number."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from hwpgt.hwp.markers import Bullet, Heading, Numbering
from hwpgt.hwp.styles import BorderFill, CharStyle, ParagraphStyle

_PLAIN_TEXT = CharStyle()
_NO_BORDERS = BorderFill()


class ParagraphFormat(NamedTuple):
    style: ParagraphStyle = ParagraphStyle()
    heading: Heading | None = None


@dataclass(slots=True)
class Catalogue:
    """A number that is not defined gives the default style, as in Hancom."""

    char_styles: dict[int, CharStyle] = field(default_factory=dict)
    paragraph_formats: dict[int, ParagraphFormat] = field(default_factory=dict)
    border_fills: dict[int, BorderFill] = field(default_factory=dict)
    numberings: dict[int, Numbering] = field(default_factory=dict)
    bullets: dict[int, Bullet] = field(default_factory=dict)

    def char_style(self, number: int) -> CharStyle:
        return self.char_styles.get(number, _PLAIN_TEXT)

    def paragraph_format(self, number: int) -> ParagraphFormat:
        return self.paragraph_formats.get(number) or ParagraphFormat()

    def border_fill(self, number: int) -> BorderFill:
        return self.border_fills.get(number, _NO_BORDERS)


def raised(style: CharStyle) -> CharStyle:
    return replace(style, superscript=True, subscript=False)
