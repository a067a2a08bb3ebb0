"""What reading a body carries from one paragraph to the next, in any format."""

from hwpgt.hwp.catalogue import Catalogue, raised
from hwpgt.hwp.codes import Choices
from hwpgt.hwp.document import Run
from hwpgt.hwp.limits import Budget
from hwpgt.hwp.markers import Markers
from hwpgt.hwp.numerals import NumberFormat
from hwpgt.hwp.styles import CharStyle, PageSetup
from hwpgt.hwp.symbols import to_unicode

COUNTERS = Choices(
    {
        name: name
        for name in ("PAGE", "FOOTNOTE", "ENDNOTE", "PICTURE", "TABLE", "EQUATION", "TOTAL_PAGE")
    },
    "PAGE",
)
_PAGE_COUNTERS = ("PAGE", "TOTAL_PAGE")


class Context:
    def __init__(self, catalogue: Catalogue, budget: Budget) -> None:
        self.catalogue = catalogue
        self.budget = budget
        self.markers = Markers(catalogue.numberings, catalogue.bullets)
        self.page = PageSetup()
        self.note_formats = dict.fromkeys(("FOOTNOTE", "ENDNOTE"), NumberFormat(suffix=")"))
        self._last_notes = dict.fromkeys(self.note_formats, 0)

    def note_mark(self, counter: str, number: int, look: NumberFormat, style: CharStyle) -> Run:
        """A `number` of 0 was not stored, and follows the last."""
        self._last_notes[counter] = number or self._last_notes[counter] + 1
        return Run(to_unicode(look.text(self._last_notes[counter])), raised(style))


def automatic_number(
    counter: str, number: int, look: NumberFormat, superscript: bool, style: CharStyle
) -> Run:
    """A page number depends on the layout, so the stored one only stands for it."""
    text = to_unicode(look.text(number))
    return Run(text, raised(style) if superscript else style, counter in _PAGE_COUNTERS)
