"""Holds what the two writers share: the formats' codes and units, and a document's numbered styles.

The readers keep tables of codes of their own, so that a round trip checks one against the other.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Generic, NamedTuple, TypeVar

from hwpgt.hwp.document import Document, NativeTable, Paragraph, TextRun
from hwpgt.hwp.styles import BorderFill, CharStyle, Margins, ParagraphStyle, Script, TabStop

# Codes and units
_HWPUNITS_PER_PT = 100
PT_PER_MM = 72 / 25.4
RULE_WIDTHS_MM = (0.1, 0.12, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 1.0, 1.5, 2.0, 3.0, 4.0, 5.0)

OUTLINE_FORMATS = ("^1.", "^2.", "^3)", "^4)", "(^5)", "(^6)", "^7")
"""Every section names an outline numbering, whether or not it uses it."""
NUMBER_GAP_PERCENT = 50
GRADIENT_STEPS, GRADIENT_CENTRE_PERCENT = 255, 50
DEFAULT_TAB_PT = 40.0
COLUMN_GAP_PT = 11.34
SIDE_CAPTION_WIDTH_PT = 85.04
PAGE_BORDER_OFFSET_PT = 14.17
USUAL_NOTE_LINE_LENGTH = -1
NOTE_SPACING_PT = (8.5, 5.67, 2.83)
"""These gaps lie above the notes' line, below it, and between notes."""
KOREAN_LANGUAGE_ID = 1042

# Styles and content
T = TypeVar("T", bound=Hashable)

_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f]")
_PREVIEW_CHARACTERS = 1000


# Codes and units


class _Code(NamedTuple):
    hwp5: int
    hwpx: str


def _numbered(**hwpx_words: str) -> dict[str, _Code]:
    return {name: _Code(number, word) for number, (name, word) in enumerate(hwpx_words.items())}


LINE_KINDS = {
    "solid": _Code(1, "SOLID"),
    # Not a slip: Hancom saves its dotted line as DASH, and its dashed line as DOT.
    "dash": _Code(2, "DOT"),
    "dot": _Code(3, "DASH"),
    "dash_dot": _Code(4, "DASH_DOT"),
    "double": _Code(8, "DOUBLE_SLIM"),
    "triple": _Code(11, "SLIM_THICK_SLIM"),
    "wave": _Code(12, "WAVE"),
}
ALIGNMENTS = _numbered(
    justify="JUSTIFY",
    left="LEFT",
    right="RIGHT",
    center="CENTER",
    distribute="DISTRIBUTE",
    divide="DISTRIBUTE_SPACE",
)
LINE_SPACINGS = _numbered(
    percent="PERCENT", fixed="FIXED", between="BETWEEN_LINES", at_least="AT_LEAST"
)
TAB_ALIGNMENTS = _numbered(left="LEFT", right="RIGHT", center="CENTER", decimal="DECIMAL")
X_ALIGNMENTS = _numbered(left="LEFT", center="CENTER", right="RIGHT")
Y_ALIGNMENTS = _numbered(top="TOP", center="CENTER", bottom="BOTTOM")
X_ORIGINS = _numbered(paper="PAPER", page="PAGE", column="COLUMN", paragraph="PARA")
Y_ORIGINS = _numbered(paper="PAPER", page="PAGE", paragraph="PARA")
WRAPS = _numbered(
    around="SQUARE",
    top_and_bottom="TOP_AND_BOTTOM",
    behind="BEHIND_TEXT",
    in_front="IN_FRONT_OF_TEXT",
)
CAPTION_SIDES = _numbered(left="LEFT", right="RIGHT", top="TOP", bottom="BOTTOM")
PAGE_BREAKS = _numbered(never="NONE", between_rows="TABLE", inside_cells="CELL")


def hwpunits(length_pt: float) -> int:
    return round(length_pt * _HWPUNITS_PER_PT)


def doubled_hwpunits(length_pt: float) -> int:
    """Paragraph margins, line spacing and tab stops are stored in these units."""
    return hwpunits(2 * length_pt)


def percent(share: float) -> int:
    return round(share * 100)


def rule_width_index(width_pt: float) -> int:
    """A rule can have only the listed widths; this is the nearest."""
    errors = [abs(width_mm * PT_PER_MM - width_pt) for width_mm in RULE_WIDTHS_MM]
    return errors.index(min(errors))


# Styles and content


class _Numbered(Generic[T]):
    """Gives each distinct value the next number when it is first asked for."""

    def __init__(self, first: int = 0) -> None:
        self._first = first
        self._numbers: dict[T, int] = {}

    def number(self, value: T) -> int:
        return self._numbers.setdefault(value, self._first + len(self._numbers))

    def __iter__(self) -> Iterator[T]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)


class Catalogue:
    """Numbers the styles while the sections are written, and is then written itself."""

    def __init__(self) -> None:
        self.fonts = [_Numbered[str]() for _ in Script]
        self.char_styles = _Numbered[CharStyle]()
        self.paragraph_styles = _Numbered[ParagraphStyle]()
        self.tab_sets = _Numbered[tuple[TabStop, ...]]()
        self.border_fills = _Numbered[BorderFill](first=1)
        self.n_tables = 0
        self.no_border = self.border_fills.number(BorderFill())
        # The one named style, 바탕글, refers to the first of each.
        self.char_styles.number(CharStyle())
        self.paragraph_styles.number(ParagraphStyle())

    def next_table(self) -> int:
        self.n_tables += 1
        return self.n_tables

    def complete(self) -> None:
        """Numbers what the styles themselves refer to, since the counts are written first."""
        for char_style in self.char_styles:
            self.font_numbers(char_style)
        for style in self.paragraph_styles:
            self.tab_sets.number(style.tabs)
            self.border_fills.number(style.border_fill)
        if any(used.fill and used.fill.image for used in self.border_fills):
            raise ValueError("cannot write a picture fill")

    def font_numbers(self, style: CharStyle) -> list[int]:
        pairs = zip(self.fonts, style.scripts, strict=True)
        return [fonts.number(script.font) for fonts, script in pairs]


def writable_items(paragraph: Paragraph) -> Iterator[TextRun | NativeTable]:
    """Refuses what would be lost. Stored lines are a cache, which Hancom rebuilds."""
    if paragraph.marker or (paragraph.columns and paragraph.columns.widths):
        raise ValueError("cannot write automatic markers or unequal columns")
    for item in paragraph.items:
        if not isinstance(item, TextRun | NativeTable):
            raise ValueError(f"cannot write a {type(item).__name__}")
        if isinstance(item, TextRun) and _CONTROL_CHARACTER.search(item.text):
            raise ValueError(f"cannot write the control character in {item.text!r}")
        if isinstance(item, NativeTable) and any(cell.field_name for cell in item.cells):
            raise ValueError("cannot write a cell's field name")
        yield item


def usual_margins(table: NativeTable) -> Margins:
    """Returns the commonest margins. They are stored as the table's; other cells have theirs."""
    return Counter(cell.margins for cell in table.cells).most_common(1)[0][0]


def preview_text(document: Document) -> str:
    """Returns the start of the body text, which file managers show."""
    lines = (
        "".join(item.text for item in paragraph.items if isinstance(item, TextRun))
        for section in document.sections
        for paragraph in section.paragraphs
    )
    return "\r\n".join(lines)[:_PREVIEW_CHARACTERS]
