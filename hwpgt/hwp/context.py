"""What reading a body carries from one paragraph to the next, in any format."""

from hwpgt.hwp.catalogue import Catalogue, raised
from hwpgt.hwp.codes import Choices
from hwpgt.hwp.document import Paragraph, Run, Section
from hwpgt.hwp.limits import Budget
from hwpgt.hwp.markers import Markers
from hwpgt.hwp.numerals import NumberFormat
from hwpgt.hwp.refusals import damaged
from hwpgt.hwp.styles import CharStyle, PageSetup
from hwpgt.hwp.symbols import printed_run

_COUNTER_NAMES = ("PAGE", "FOOTNOTE", "ENDNOTE", "PICTURE", "TABLE", "EQUATION", "TOTAL_PAGE")
COUNTERS = Choices({name: name for name in _COUNTER_NAMES}, "PAGE")
_PAGE_COUNTERS = ("PAGE", "TOTAL_PAGE")


class Context:
    def __init__(self, catalogue: Catalogue, budget: Budget) -> None:
        self.catalogue = catalogue
        self.budget = budget
        self.markers = Markers(catalogue.numbering, catalogue.bullet)
        self.page = PageSetup()
        self.note_formats = dict.fromkeys(("FOOTNOTE", "ENDNOTE"), NumberFormat(suffix=")"))
        self.tables_unmet = 0
        """Stored, but neither read yet nor known to be unprinted."""
        self._last_notes = dict.fromkeys(self.note_formats, 0)

    def section(self, paragraphs: tuple[Paragraph, ...]) -> Section:
        """Close the current section, once all of it has been read."""
        if self.tables_unmet > 0:
            raise damaged("a table lies outside the document's text")
        return Section(paragraphs, self.page)

    def note_mark(self, counter: str, number: int, look: NumberFormat, style: CharStyle) -> Run:
        """A `number` of 0 was not stored, and follows the last."""
        self._last_notes[counter] = number or self._last_notes[counter] + 1
        return printed_run(look.text(self._last_notes[counter]), raised(style))


def automatic_number(
    counter: str, number: int, look: NumberFormat, superscript: bool, style: CharStyle
) -> Run:
    """A page number depends on the layout, so the stored one only stands for it."""
    style = raised(style) if superscript else style
    return printed_run(look.text(number), style, stand_in=counter in _PAGE_COUNTERS)
