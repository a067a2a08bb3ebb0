"""The sections and paragraphs of an HWP 5 document."""

import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Literal

from hwpgt.hwp import codes
from hwpgt.hwp.context import Context
from hwpgt.hwp.document import Aside, Document, Equation, Item, Paragraph, Run, Section
from hwpgt.hwp.draft import Draft, Drafted, joined
from hwpgt.hwp.hwp5 import controls
from hwpgt.hwp.hwp5.container import Container
from hwpgt.hwp.hwp5.doc_info import read_doc_info
from hwpgt.hwp.hwp5.drawings import read_drawing
from hwpgt.hwp.hwp5.fills import Pictures
from hwpgt.hwp.hwp5.objects import paragraph_lists, read_placement
from hwpgt.hwp.hwp5.para_text import FIELD_END, TAB
from hwpgt.hwp.hwp5.paragraphs import StoredParagraph, is_last_in_list, plain_paragraph
from hwpgt.hwp.hwp5.records import Cursor, Record, Tag, bits, control_id, record_tree
from hwpgt.hwp.hwp5.tables import read_table
from hwpgt.hwp.limits import Budget
from hwpgt.hwp.refusals import damaged
from hwpgt.hwp.styles import CharStyle

_NOTES: dict[bytes, Literal["footnote", "endnote"]] = {b"fn  ": "footnote", b"en  ": "endnote"}
_MARGINALS: dict[bytes, Literal["header", "footer"]] = {b"head": "header", b"foot": "footer"}
_HIDDEN_COMMENT = b"tcmt"
_FIRST_MASTER_PAGE_BIT = 29


def read_hwp5(data: bytes, budget: Budget) -> Document:
    try:
        container = Container(data, budget)
        info = read_doc_info(record_tree(container.doc_info(), budget.nodes), container)
        body = BodyReader(Context(info.catalogue, budget), info.pictures)
        streams = container.sections(info.n_sections)
        return Document(tuple(body.section(record_tree(s, budget.nodes)) for s in streams))
    except struct.error as error:
        raise damaged("a record is too short") from error
    except zlib.error as error:
        raise damaged(str(error)) from error


class BodyReader:
    def __init__(self, context: Context, pictures: Pictures) -> None:
        self.context = context
        self.pictures = pictures

    def section(self, root: Record) -> Section:
        records = list(takewhile(lambda record: record.tag == Tag.PARA_HEADER, root.children))
        if not records or not _is_whole(records):
            raise damaged("the end of a section is missing")
        self.context.tables_unmet = _count_tables([root])
        *paragraphs, last = self.paragraphs(records)
        appended = records[-1].children + root.children[len(records) :]
        last = replace(last, items=last.items + tuple(self._appended_pages(appended)))
        return self.context.section((*paragraphs, last))

    def paragraphs(self, records: Sequence[Record]) -> tuple[Paragraph, ...]:
        return joined(map(self._paragraph, records))

    def _paragraph(self, record: Record) -> Drafted:
        if plain := plain_paragraph(record, self.context):
            return plain, False
        stored = StoredParagraph(record, self.context)
        columns = None
        for control in stored.controls:
            if control_id(control.data) == b"secd":
                controls.apply_section(control, self.context)
            elif control_id(control.data) == b"cold":
                columns = controls.read_columns(control)
        style, heading = self.context.catalogue.paragraph_format(stored.format_number)
        marker = None
        if heading and not stored.end_deleted:
            marker = self.context.markers.next(heading, stored.end_style)
        draft = self._draft(stored)
        items, lines = draft.items(), draft.lines(stored.lines)
        paragraph = Paragraph(
            items, style, lines, marker, stored.end_style, stored.break_before, columns
        )
        return paragraph, stored.end_deleted

    def _draft(self, stored: StoredParagraph) -> Draft:
        draft = Draft(self.context.budget.runs)
        for (position, text, code), style, control, deleted in stored.contents():
            if deleted or (control and control_id(control.data) == _HIDDEN_COMMENT):
                self.context.tables_unmet -= _count_tables([control] if control else [])
            elif control:
                self._add_control(draft, position, control, style)
            elif text:
                draft.add_text(position, text, style)
            elif code == TAB:
                draft.add(position, Run("\t", style))
            elif code == FIELD_END:
                draft.end_field()
        return draft

    def _add_control(self, draft: Draft, position: int, control: Record, style: CharStyle) -> None:
        if control_id(control.data).startswith(b"%"):
            draft.begin_field(controls.field_guide(control))
            self.context.tables_unmet -= _count_tables([control])
        elif run := controls.text_control(control, style):
            draft.add(position, run)
        else:
            with self.context.budget.nested():
                for item in self._objects(control, style):
                    draft.add(position, item)

    def _objects(self, control: Record, style: CharStyle) -> Iterator[Item]:
        kind = control_id(control.data)
        flags = Cursor(control.data, 4).number("I")
        if kind == b"tbl ":
            self.context.tables_unmet -= 1
            yield read_table(control, self)
        elif kind == b"gso ":
            yield read_drawing(control, self)
        elif kind == b"eqed":
            script = control.first(Tag.EQEDIT)
            text = Cursor(script.data, 4).string() if script else ""
            yield Equation(read_placement(control), text)
        elif kind in _NOTES:
            yield controls.note_mark(control, _NOTES[kind].upper(), style, self.context)
            yield Aside(_NOTES[kind], self._listed(control))
        elif kind in _MARGINALS:
            pages = codes.PAGE_PARITIES[bits(flags, 0, 2)]
            yield Aside(_MARGINALS[kind], self._listed(control), pages)
        elif kind == b"secd":
            parities = (code for code in range(3) if bits(flags, _FIRST_MASTER_PAGE_BIT + code))
            for _, records in paragraph_lists(control.children):
                pages = codes.PAGE_PARITIES[next(parities, 0)]
                yield Aside("master_page", self.paragraphs(records), pages)

    def _listed(self, control: Record) -> tuple[Paragraph, ...]:
        lists = paragraph_lists(control.children)
        if not lists:
            raise damaged("a header, footer or note has no text")
        return self.paragraphs([record for _, records in lists for record in records])

    def _appended_pages(self, records: list[Record]) -> Iterator[Aside]:
        """After a section's text come master pages for single pages, and then memos."""
        pages = list(takewhile(lambda record: record.tag != Tag.MEMO_LIST, records))
        self.context.tables_unmet -= _count_tables(records[len(pages) :])
        for _, paragraphs in paragraph_lists(pages):
            yield Aside("master_page", self.paragraphs(paragraphs), "one")


def _is_whole(paragraphs: list[Record]) -> bool:
    """The last paragraph of each list is marked, unless the writer marks none even in cells."""
    if any(map(is_last_in_list, paragraphs)):
        return True
    inner = [r for p in paragraphs for r in p.descendants() if r.tag == Tag.PARA_HEADER]
    return bool(inner) and not any(map(is_last_in_list, inner))


def _count_tables(records: list[Record]) -> int:
    count = 0
    while records:
        records = [child for record in records for child in record.children]
        count += [record.tag for record in records].count(Tag.TABLE)
    return count
