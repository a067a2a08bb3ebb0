"""The sections and paragraphs of an HWPX document."""

from collections.abc import Callable, Iterator
from typing import Literal

from hwpgt.hwp import codes
from hwpgt.hwp.context import Context
from hwpgt.hwp.document import Aside, Equation, Item, Paragraph, Run, Section
from hwpgt.hwp.draft import CONTROL_UNITS, Draft, Drafted, joined
from hwpgt.hwp.hwpx import controls
from hwpgt.hwp.hwpx.contents import (
    Content,
    Deletions,
    count_tables,
    line_segments,
    paragraph_contents,
    plain_paragraph,
)
from hwpgt.hwp.hwpx.drawings import SHAPES, read_drawing
from hwpgt.hwp.hwpx.fills import Pictures
from hwpgt.hwp.hwpx.objects import read_placement
from hwpgt.hwp.hwpx.switch import chosen_children
from hwpgt.hwp.hwpx.tables import read_table
from hwpgt.hwp.refusals import damaged
from hwpgt.hwp.styles import CharStyle
from hwpgt.hwp.xml_tree import Node

_NOTES: dict[str, Literal["footnote", "endnote"]] = {"footNote": "footnote", "endNote": "endnote"}
_MARGINALS: dict[str, Literal["header", "footer"]] = {"header": "header", "footer": "footer"}


class BodyReader:
    def __init__(self, context: Context, pictures: Pictures, part: Callable[[str], Node]) -> None:
        """`part` gives a master page by its id."""
        self.context = context
        self.pictures = pictures
        self._part = part
        self._deletions = Deletions()

    def section(self, root: Node) -> Section:
        if root.tag != "sec":
            raise damaged("a section holds something else")
        self.context.tables_unmet = count_tables(root)
        paragraphs = self.paragraphs(root)
        if self._deletions.open:
            raise damaged("a tracked deletion never ends")
        return self.context.section(paragraphs)

    def paragraphs(self, holder: Node) -> tuple[Paragraph, ...]:
        return joined(self._paragraph(node) for node in chosen_children(holder) if node.tag == "p")

    def _paragraph(self, node: Node) -> Drafted:
        catalogue = self.context.catalogue
        if not self._deletions.open and (plain := plain_paragraph(node, catalogue)):
            return plain, False
        contents, end_style, end_deleted = paragraph_contents(node, catalogue, self._deletions)
        columns = None
        for content, _, _ in contents:
            if isinstance(content, Node) and content.tag == "secPr":
                controls.apply_section(content, self.context)
            elif isinstance(content, Node) and content.tag == "colPr":
                columns = controls.read_columns(content)
        style, heading = catalogue.paragraph_format(node.number("paraPrIDRef"))
        marker = None
        if heading and not end_deleted:
            marker = self.context.markers.next(heading, end_style)
        draft = self._draft(contents)
        paragraph = Paragraph(
            draft.items(),
            style,
            draft.lines(line_segments(node.child("linesegarray"))),
            marker,
            end_style,
            "page" if node.flag("pageBreak") else "column" if node.flag("columnBreak") else None,
            columns,
        )
        return paragraph, end_deleted

    def _draft(self, contents: list[Content]) -> Draft:
        draft = Draft(self.context.budget.runs)
        position = 0
        for content, style, deleted in contents:
            if isinstance(content, Node):
                if deleted:
                    self.context.tables_unmet -= count_tables(content)
                else:
                    self._add_control(draft, position, content, style)
                position += CONTROL_UNITS
            elif deleted:
                position += len(content.encode("utf-16-le")) // 2
            else:
                position = draft.add_text(position, content, style)
        return draft

    def _add_control(self, draft: Draft, position: int, node: Node, style: CharStyle) -> None:
        if node.tag == "tab":
            draft.add(position, Run("\t", style))
        elif node.tag == "fieldBegin":
            draft.begin_field(controls.field_guide(node))
        elif node.tag == "fieldEnd":
            draft.end_field()
        elif run := controls.text_control(node, style):
            draft.add(position, run)
        else:
            with self.context.budget.nested():
                for item in self._objects(node, style):
                    draft.add(position, item)

    def _objects(self, node: Node, style: CharStyle) -> Iterator[Item]:
        if node.tag == "tbl":
            self.context.tables_unmet -= 1
            yield read_table(node, self)
        elif node.tag in SHAPES:
            yield read_drawing(node, self)
        elif node.tag == "equation":
            yield Equation(read_placement(node), node.child("script").text)
        elif node.tag in _NOTES:
            yield controls.note_mark(node, style, self.context)
            yield Aside(_NOTES[node.tag], self.paragraphs(node.child("subList")))
        elif node.tag in _MARGINALS:
            pages = codes.PAGE_PARITIES[node.get("applyPageType")]
            yield Aside(_MARGINALS[node.tag], self.paragraphs(node.child("subList")), pages)
        elif node.tag == "secPr":
            yield from map(self._master_page, node.all("masterPage"))

    def _master_page(self, node: Node) -> Aside:
        if reference := node.get("idRef"):
            node = self._part(reference)
            self.context.tables_unmet += count_tables(node)
        pages = codes.PAGE_PARITIES[node.get("type")]
        return Aside("master_page", self.paragraphs(node.child("subList")), pages)
