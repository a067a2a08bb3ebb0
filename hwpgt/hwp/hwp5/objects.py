"""What tables, drawings and notes share: placement, captions and lists of paragraphs."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from hwpgt.hwp import codes
from hwpgt.hwp.codes import pt
from hwpgt.hwp.context import Context
from hwpgt.hwp.document import Caption, Paragraph, Placement
from hwpgt.hwp.hwp5.fills import Pictures
from hwpgt.hwp.hwp5.records import Cursor, Record, Tag, bits
from hwpgt.hwp.refusals import damaged


class Body(Protocol):
    """What objects need from the reader of the text around them."""

    context: Context
    pictures: Pictures

    def paragraphs(self, records: Sequence[Record]) -> tuple[Paragraph, ...]: ...


class ParagraphList(NamedTuple):
    header: bytes
    records: list[Record]


def paragraph_lists(records: Iterable[Record]) -> list[ParagraphList]:
    """A list's paragraphs follow its header, as siblings."""
    lists: list[ParagraphList] = []
    list_header, para_header = int(Tag.LIST_HEADER), int(Tag.PARA_HEADER)
    for record in records:
        if record.tag == list_header:
            lists.append(ParagraphList(record.data, []))
        elif record.tag == para_header and lists:
            lists[-1].records.append(record)
    for header, paragraphs in lists:
        if len(paragraphs) < int.from_bytes(header[:2], "little"):
            raise damaged("paragraphs are missing")
    return lists


def read_placement(control: Record) -> Placement:
    flags, y, x, width, height, *margins = Cursor(control.data, 4).take("I4i4x4h")
    return Placement(
        pt(width),
        pt(height),
        bool(bits(flags, 0)),
        codes.margins_pt(*margins),
        codes.WRAPS[bits(flags, 21, 3)],
        codes.X_ORIGINS[bits(flags, 8, 2)],
        codes.HORIZONTAL_ALIGNMENTS[bits(flags, 10, 3)],
        pt(x),
        codes.Y_ORIGINS[bits(flags, 3, 2)],
        codes.VERTICAL_ALIGNMENTS[bits(flags, 5, 3)],
        pt(y),
    )


def read_caption(records: Iterable[Record], body: Body) -> Caption | None:
    for header, paragraphs in paragraph_lists(records):
        flags, gap = Cursor(header, 8).take("I4xh")
        return Caption(body.paragraphs(paragraphs), codes.CAPTION_SIDES[bits(flags, 0, 2)], pt(gap))
    return None
