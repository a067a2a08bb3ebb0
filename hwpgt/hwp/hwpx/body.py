"""The sections and paragraphs of an HWPX document."""

from collections.abc import Callable, Iterator
from typing import Literal

from hwpgt.hwp import codes
from hwpgt.hwp.context import Context
from hwpgt.hwp.document import Aside, Equation, Item, Paragraph, Run, Section
from hwpgt.hwp.draft import CONTROL_UNITS, Draft, stored_length
from hwpgt.hwp.hwpx import controls
from hwpgt.hwp.hwpx.drawings import SHAPES, read_drawing
from hwpgt.hwp.hwpx.fills import Pictures
from hwpgt.hwp.hwpx.objects import read_placement
from hwpgt.hwp.hwpx.switch import chosen_children
from hwpgt.hwp.hwpx.tables import read_table
from hwpgt.hwp.styles import CharStyle
from hwpgt.hwp.xml_tree import Node

_CHARACTERS = {
    "lineBreak": "\n",
    "hyphen": "-",
    "hypen": "-",
    "nbSpace": "\u00a0",
    "fwSpace": "\u2002",
}
_RANGE_MARKS = (
    "markpenBegin",
    "markpenEnd",
    "insertBegin",
    "insertEnd",
    "deleteBegin",
    "deleteEnd",
)
_NOTES: dict[str, Literal["footnote", "endnote"]] = {"footNote": "footnote", "endNote": "endnote"}
_MARGINALS: dict[str, Literal["header", "footer"]] = {"header": "header", "footer": "footer"}
_LINE = (
    "textpos",
    "vertpos",
    "vertsize",
    "textheight",
    "baseline",
    "spacing",
    "horzpos",
    "horzsize",
)


class BodyReader:
    def __init__(self, context: Context, pictures: Pictures, part: Callable[[str], Node]) -> None:
        self.context = context
        self.pictures = pictures
        self._part = part

    def section(self, root: Node) -> Section:
        paragraphs = self.paragraphs(root)
        return Section(paragraphs, self.context.page)

    def paragraphs(self, holder: Node) -> tuple[Paragraph, ...]:
        return tuple(self._paragraph(node) for node in chosen_children(holder) if node.tag == "p")

    def _paragraph(self, node: Node) -> Paragraph:
        catalogue = self.context.catalogue
        contents: list[tuple[Node | str, CharStyle]] = []
        end_style = catalogue.char_style(0)
        for run in node.all("run"):
            end_style = catalogue.char_style(run.number("charPrIDRef"))
            contents += ((content, end_style) for content in _contents(run))
        columns = None
        for content, _ in contents:
            if isinstance(content, Node) and content.tag == "secPr":
                controls.apply_section(content, self.context)
            elif isinstance(content, Node) and content.tag == "colPr":
                columns = controls.read_columns(content)
        style, heading = catalogue.paragraph_format(node.number("paraPrIDRef"))
        marker = self.context.markers.next(heading, end_style) if heading else None
        draft = self._draft(contents)
        segments = node.child("linesegarray").children
        return Paragraph(
            draft.items(),
            style,
            draft.lines(tuple(map(segment.number, _LINE)) for segment in segments),
            marker,
            end_style,
            "page" if node.flag("pageBreak") else "column" if node.flag("columnBreak") else None,
            columns,
        )

    def _draft(self, contents: list[tuple[Node | str, CharStyle]]) -> Draft:
        draft = Draft()
        position = 0
        for content, style in contents:
            if isinstance(content, str):
                draft.add_text(position, content, style)
                position += stored_length(content)
            elif content.tag not in _RANGE_MARKS:
                self._add_control(draft, position, content, style)
                position += CONTROL_UNITS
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
            for reference in node.all("masterPage"):
                page = self._part(reference.get("idRef"))
                pages = codes.PAGE_PARITIES[page.get("type")]
                yield Aside("master_page", self.paragraphs(page.child("subList")), pages)


def _contents(holder: Node) -> Iterator[Node | str]:
    """A run's text and controls in order."""
    for node in chosen_children(holder):
        if node.tag == "t":
            yield node.text
            yield from _contents(node)
        elif node.tag == "ctrl":
            yield from _contents(node)
        else:
            yield _CHARACTERS.get(node.tag, node)
        if holder.tag == "t":
            yield node.tail
