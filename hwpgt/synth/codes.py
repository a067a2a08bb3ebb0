"""The model's names and measures as the two formats spell them.

The readers keep tables of their own, so that a round trip checks one against the other.
"""

from typing import NamedTuple

HWPUNITS_PER_PT = 100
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
"""Above the line, below it, and between notes."""
KOREAN_LANGUAGE_ID = 1042


class Code(NamedTuple):
    hwp5: int
    hwpx: str


def _numbered(**hwpx_words: str) -> dict[str, Code]:
    return {name: Code(number, word) for number, (name, word) in enumerate(hwpx_words.items())}


LINE_KINDS = {
    "solid": Code(1, "SOLID"),
    # Not a slip: Hancom saves its dotted line as DASH, and its dashed line as DOT.
    "dash": Code(2, "DOT"),
    "dot": Code(3, "DASH"),
    "dash_dot": Code(4, "DASH_DOT"),
    "double": Code(8, "DOUBLE_SLIM"),
    "triple": Code(11, "SLIM_THICK_SLIM"),
    "wave": Code(12, "WAVE"),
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
    return round(length_pt * HWPUNITS_PER_PT)


def doubled_hwpunits(length_pt: float) -> int:
    """The measure of paragraph margins, line spacing and tab stops."""
    return hwpunits(2 * length_pt)


def percent(share: float) -> int:
    return round(share * 100)


def rule_width_index(width_pt: float) -> int:
    """A rule can have only the listed widths; this is the nearest."""
    errors = [abs(width_mm * PT_PER_MM - width_pt) for width_mm in RULE_WIDTHS_MM]
    return errors.index(min(errors))
