"""The sections and paragraphs of an HWP 5 document."""

import struct
import zlib
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Literal

from hwpgt.hwp import codes
from hwpgt.hwp.context import Context
from hwpgt.hwp.document import Aside, Document, Equation, Item, Paragraph, Run, Section
from hwpgt.hwp.draft import Draft
from hwpgt.hwp.hwp5 import controls
from hwpgt.hwp.hwp5.container import Container, Flag
from hwpgt.hwp.hwp5.doc_info import read_doc_info
from hwpgt.hwp.hwp5.drawings import read_drawing
from hwpgt.hwp.hwp5.fills import Pictures
from hwpgt.hwp.hwp5.objects import paragraph_lists, read_placement
from hwpgt.hwp.hwp5.para_text import FIELD_END, OWNS_CONTROL, TAB, tokens
from hwpgt.hwp.hwp5.records import Cursor, Record, Tag, bits, control_id, record_tree
from hwpgt.hwp.hwp5.tables import read_table
from hwpgt.hwp.limits import Budget
from hwpgt.hwp.refusals import damaged
from hwpgt.hwp.styles import CharStyle

_PARA_HEADER = struct.Struct("<I4xHxB")
_PAGE_BREAK, _COLUMN_BREAK = 4, 8
_NOTES: dict[bytes, Literal["footnote", "endnote"]] = {b"fn  ": "footnote", b"en  ": "endnote"}
_MARGINALS: dict[bytes, Literal["header", "footer"]] = {b"head": "header", b"foot": "footer"}


def read_hwp5(data: bytes, budget: Budget) -> Document:
    try:
        container = Container(data, budget)
        info = read_doc_info(record_tree(container.doc_info(), budget.nodes), container)
        body = BodyReader(Context(info.catalogue, budget), info.pictures)
        storage = "ViewText" if container.flags & Flag.DISTRIBUTION else "BodyText"
        names = container.section_names(storage)
        if len(names) < max(info.n_sections, 1):
            raise damaged("a section is missing")
        roots = (record_tree(container.section(name), budget.nodes) for name in names)
        return Document(tuple(map(body.section, roots)))
    except (struct.error, zlib.error, OSError) as error:
        raise damaged(str(error)) from error


class BodyReader:
    def __init__(self, context: Context, pictures: Pictures) -> None:
        self.context = context
        self.pictures = pictures

    def section(self, root: Record) -> Section:
        records = []
        for record in root.children:
            if record.tag != Tag.PARA_HEADER:
                break
            records.append(record)
        paragraphs = self.paragraphs(records)
        return Section(paragraphs, self.context.page)

    def paragraphs(self, records: Sequence[Record]) -> tuple[Paragraph, ...]:
        return tuple(map(self._paragraph, records))

    def _paragraph(self, record: Record) -> Paragraph:
        _, format_number, breaks = _PARA_HEADER.unpack_from(record.data)
        parts = {child.tag: child.data for child in record.children}
        owned = record.all(Tag.CTRL_HEADER)
        catalogue = self.context.catalogue
        changes = list(struct.iter_unpack("<II", parts.get(Tag.PARA_CHAR_SHAPE, b""))) or [(0, 0)]
        cuts = [position for position, _ in changes]
        styles = [catalogue.char_style(number) for _, number in changes]
        columns = None
        for control in owned:
            if control_id(control.data) == b"secd":
                controls.apply_section(control, self.context)
            elif control_id(control.data) == b"cold":
                columns = controls.read_columns(control)
        style, heading = catalogue.paragraph_format(format_number)
        marker = self.context.markers.next(heading, styles[-1]) if heading else None
        draft = self._draft(parts.get(Tag.PARA_TEXT, b""), cuts, styles, iter(owned))
        return Paragraph(
            draft.items(),
            style,
            draft.lines(struct.iter_unpack("<I7i4x", parts.get(Tag.PARA_LINE_SEG, b""))),
            marker,
            styles[-1],
            "page" if breaks & _PAGE_BREAK else "column" if breaks & _COLUMN_BREAK else None,
            columns,
        )

    def _draft(
        self, text: bytes, cuts: list[int], styles: list[CharStyle], owned: Iterator[Record]
    ) -> Draft:
        draft = Draft()
        for position, characters, code in tokens(text, cuts):
            style = styles[max(bisect_right(cuts, position) - 1, 0)]
            if characters:
                draft.add_text(position, characters, style)
            elif code == TAB:
                draft.add(position, Run("\t", style))
            elif code == FIELD_END:
                draft.end_field()
            elif code in OWNS_CONTROL:
                control = next(owned, None)
                if control is None:
                    raise damaged("a table or other object is missing")
                self._add_control(draft, position, control, style)
        for control in owned:
            self._add_control(draft, len(text) // 2, control, styles[-1])
        return draft

    def _add_control(self, draft: Draft, position: int, control: Record, style: CharStyle) -> None:
        if control_id(control.data).startswith(b"%"):
            draft.begin_field(controls.field_guide(control))
        elif run := controls.text_control(control, style):
            draft.add(position, run)
        else:
            with self.context.budget.nested():
                for item in self._objects(control, style):
                    draft.add(position, item)

    def _objects(self, control: Record, style: CharStyle) -> Iterator[Item]:
        kind = control_id(control.data)
        if kind == b"tbl ":
            yield read_table(control, self)
        elif kind == b"gso ":
            yield read_drawing(control, self)
        elif kind == b"eqed":
            script = control.first(Tag.EQEDIT)
            yield Equation(
                read_placement(control), Cursor(script.data, 4).string() if script else ""
            )
        elif kind in _NOTES:
            yield controls.note_mark(control, _NOTES[kind].upper(), style, self.context)
            yield Aside(_NOTES[kind], self._listed(control))
        elif kind in _MARGINALS:
            pages = codes.PAGE_PARITIES[bits(Cursor(control.data, 4).number("I"), 0, 2)]
            yield Aside(_MARGINALS[kind], self._listed(control), pages)
        elif kind == b"secd":
            for _, records in paragraph_lists(control.children):
                yield Aside("master_page", self.paragraphs(records))

    def _listed(self, control: Record) -> tuple[Paragraph, ...]:
        lists = paragraph_lists(control.children)
        return self.paragraphs([record for _, records in lists for record in records])
