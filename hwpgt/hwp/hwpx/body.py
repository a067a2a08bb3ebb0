"""Reads an HWPX file: its package, sections, paragraphs, tables and drawings.

1. `read_hwpx` opens the archive, reads the styles, and finds the sections in their order.
2. A paragraph's runs are flattened into text and controls, with tracked deletions marked.
3. A control changes a setting, prints as text, or is an object such as a table.
4. An object's own paragraphs are read in the same way.
"""

from __future__ import annotations

import io
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

from hwpgt.hwp import archives, codes
from hwpgt.hwp.codes import FIXED_SPACE, NO_BREAK_SPACE, Matrix, crop_shares, pt
from hwpgt.hwp.document import (
    Aside,
    Caption,
    Columns,
    Document,
    Drawing,
    Equation,
    Item,
    NativeCell,
    NativeTable,
    Paragraph,
    Placement,
    Section,
    Shape,
    TextRun,
)
from hwpgt.hwp.grid import Zone, reserve, tiled
from hwpgt.hwp.hwpx.head import (
    Pictures,
    chosen_branch,
    chosen_children,
    colour,
    read_fill,
    read_head,
    read_image,
)
from hwpgt.hwp.numbering import NumberFormat
from hwpgt.hwp.paragraphs import (
    CONTROL_UNITS,
    COUNTERS,
    FRAMES,
    BuiltParagraph,
    Catalogue,
    Context,
    ParagraphBuilder,
    automatic_number,
    form_object,
    guide_text,
    joined,
    overlapped,
    plain_contents,
    ruby,
)
from hwpgt.hwp.refusals import Allowance, Budget, damaged, not_hwp, refusal
from hwpgt.hwp.styles import Border, CharStyle, Image, Margins
from hwpgt.hwp.text import UNSURE, unshortened
from hwpgt.hwp.xml_tree import ABSENT, Node, mended, parse_xml
from hwpgt.table import Box

# The package
_HEADER_PART = "contents/header.xml"
_PACKAGE_PART = "contents/content.hpf"
_MANIFEST_PART = "meta-inf/manifest.xml"
_SECTION = re.compile(r"(?:contents/)?section\d+\.xml")

# Sections and paragraphs
_NOTES: dict[str, Literal["footnote", "endnote"]] = {"footNote": "footnote", "endNote": "endnote"}
_MARGINALS: dict[str, Literal["header", "footer"]] = {"header": "header", "footer": "footer"}

# A paragraph's text and controls
_CHARACTERS = {
    "lineBreak": "\n",
    "hyphen": "-",
    "hypen": "-",  # as Hancom spells it
    "nbSpace": NO_BREAK_SPACE,
    "fwSpace": FIXED_SPACE,
    **dict.fromkeys(("markpenBegin", "markpenEnd", "insertBegin", "insertEnd"), ""),
}
_LINE = ("textpos", "vertpos", "vertsize", "baseline", "spacing", "horzpos", "horzsize")
_NO_TEXT = Node("t", {})
_NEVER_PRINTED = frozenset(("hiddenComment", "fieldBegin", "memogroup"))

# Controls that hold settings or print as text
_FORM_OBJECTS = ("checkBtn", "radioBtn", "btn", "edit", "comboBox", "listBox", "scrollBar")
_DECORATIONS = ("prefixChar", "suffixChar", "userChar")

# Tables
_CELL_PARTS = ("subList", "cellAddr", "cellSpan", "cellSz")

# Pictures, text boxes, figures and groups
_SHAPES: dict[str, Literal["picture", "rectangle", "ellipse", "line", "other"]] = {
    "pic": "picture",
    "rect": "rectangle",
    "ellipse": "ellipse",
    "line": "line",
    "connectLine": "line",
    "container": "other",
    "polygon": "other",
    "curve": "other",
    "arc": "other",
    "ole": "other",
    "chart": "other",
    "textart": "other",
    "video": "other",
    "unknownObject": "other",
}
_POINTS = ("startPt", "endPt", "pt")


# The package


def read_hwpx(data: bytes, budget: Budget) -> Document:
    archive = archives.open_archive(io.BytesIO(data))
    if not archives.is_hwpx(archive):
        raise not_hwp("a ZIP archive without an HWPX document's parts")
    package = _Package(archive, budget)
    head = package.xml(_HEADER_PART)
    body = BodyReader(Context(read_head(head, package.image), budget), package.image, package.part)
    names = package.sections(head.number("secCnt"))
    return Document(tuple(body.section(package.xml(name)) for name in names))


class _Package:
    """Reads the archive's parts by name. Names are in lower case here, since writers differ."""

    def __init__(self, archive: zipfile.ZipFile, budget: Budget) -> None:
        self._archive = archive
        self._budget = budget
        self._members = {archives.member_name(m).lower(): m for m in archive.infolist()}
        self._images: dict[str, Image] = {}
        manifest = self._bytes(_MANIFEST_PART, budget.content_bytes)
        if b"encryption-data" in manifest:
            raise refusal("password")
        listing = self.xml(_PACKAGE_PART) if _PACKAGE_PART in self._members else ABSENT
        items = listing.child("manifest").all("item")
        self._paths = {item.get("id"): self._resolved(item.get("href")) for item in items}
        self._spine = [item.get("idref") for item in listing.child("spine").all("itemref")]

    def sections(self, n_declared: int) -> list[str]:
        """Names the sections in the spine's order. Any that it leaves out follow by number."""
        names = {
            path: None
            for item in self._spine
            if _SECTION.fullmatch(path := self._paths.get(item, self._resolved(f"{item}.xml")))
            or item.startswith("section")
        }
        if not n_declared or len(names) < n_declared:
            stored = filter(_SECTION.fullmatch, self._members)
            names |= dict.fromkeys(sorted(stored, key=lambda name: (len(name), name)))
        if len(names) < max(n_declared, 1):
            raise damaged("a section is missing")
        return list(names)

    def xml(self, name: str) -> Node:
        if name not in self._members:
            raise damaged(f"{name} is missing")
        # The archive's checksum shows that an invalid byte was written so, and is no damage.
        data = mended(self._bytes(name, self._budget.content_bytes))
        return parse_xml(data, self._budget.nodes)

    def part(self, item: str) -> Node:
        return self.xml(self._paths.get(item) or self._resolved(f"{item}.xml"))

    def image(self, item: str) -> Image:
        name = self._paths.get(item, "")
        if name not in self._images:
            self._images[name] = Image(self._bytes(name, self._budget.picture_bytes))
        return self._images[name]

    def _resolved(self, href: str) -> str:
        """Hancom writes paths from the archive's root, and others from the listing's folder."""
        path = href.lower().removeprefix("../").removeprefix("/")
        return f"contents/{path}" if f"contents/{path}" in self._members else path

    def _bytes(self, name: str, allowance: Allowance) -> bytes:
        member = self._members.get(name)
        if member is None:
            return b""
        allowance.spend(member.file_size)
        return archives.member_bytes(self._archive, member)


# Sections and paragraphs


class BodyReader:
    def __init__(self, context: Context, pictures: Pictures, part: Callable[[str], Node]) -> None:
        """`part` gives a master page by its id."""
        self.context = context
        self.pictures = pictures
        self._part = part
        self._deletions = _Deletions()

    def section(self, root: Node) -> Section:
        if root.tag != "sec":
            raise damaged("a section holds something else")
        self.context.tables_unread = _count_tables(root)
        paragraphs = self.paragraphs(root)
        if self._deletions.open:
            raise damaged("a tracked deletion never ends")
        return self.context.section(paragraphs)

    def paragraphs(self, holder: Node) -> tuple[Paragraph, ...]:
        return joined(self._paragraph(node) for node in chosen_children(holder) if node.tag == "p")

    def _paragraph(self, node: Node) -> BuiltParagraph:
        catalogue = self.context.catalogue
        if not self._deletions.open and (plain := _plain_paragraph(node, catalogue)):
            return plain, False
        contents, end_style, end_deleted = _paragraph_contents(node, catalogue, self._deletions)
        columns = None
        for content, _, _ in contents:
            if isinstance(content, Node) and content.tag == "secPr":
                _apply_section(content, self.context)
            elif isinstance(content, Node) and content.tag == "colPr":
                columns = _read_columns(content)
        style, heading = catalogue.paragraph_format(node.number("paraPrIDRef"))
        marker = None
        if heading and not end_deleted:
            marker = self.context.markers.next(heading, end_style)
        builder = self._builder(contents)
        paragraph = Paragraph(
            builder.items(),
            style,
            builder.lines(_line_segments(node.child("linesegarray"))),
            marker,
            end_style,
            "page" if node.flag("pageBreak") else "column" if node.flag("columnBreak") else None,
            columns,
        )
        return paragraph, end_deleted

    def _builder(self, contents: list[_RunPart]) -> ParagraphBuilder:
        builder = ParagraphBuilder(self.context.budget.runs)
        position = 0
        for content, style, deleted in contents:
            if isinstance(content, Node):
                if deleted:
                    self.context.tables_unread -= _count_tables(content)
                else:
                    self._add_control(builder, position, content, style)
                position += CONTROL_UNITS
            elif deleted:
                position += len(content.encode("utf-16-le")) // 2
            else:
                position = builder.add_text(position, content, style)
        return builder

    def _add_control(
        self, builder: ParagraphBuilder, position: int, node: Node, style: CharStyle
    ) -> None:
        if node.tag == "tab":
            builder.add(position, TextRun("\t", style))
        elif node.tag == "fieldBegin":
            builder.begin_field(_field_guide(node))
        elif node.tag == "fieldEnd":
            builder.end_field()
        elif run := _text_control(node, style):
            builder.add(position, run)
        else:
            with self.context.budget.nested():
                for item in self._objects(node, style):
                    builder.add(position, item)

    def _objects(self, node: Node, style: CharStyle) -> Iterator[Item]:
        if node.tag == "tbl":
            self.context.tables_unread -= 1
            yield _read_table(node, self)
        elif node.tag in _SHAPES:
            yield _read_drawing(node, self)
        elif node.tag == "equation":
            yield Equation(_read_placement(node), node.child("script").text)
        elif node.tag in _NOTES:
            yield _note_mark(node, style, self.context)
            yield Aside(_NOTES[node.tag], self.paragraphs(node.child("subList")))
        elif node.tag in _MARGINALS:
            pages = codes.PAGE_PARITIES[node.get("applyPageType")]
            yield Aside(_MARGINALS[node.tag], self.paragraphs(node.child("subList")), pages)
        elif node.tag == "secPr":
            yield from map(self._master_page, node.all("masterPage"))

    def _master_page(self, node: Node) -> Aside:
        if reference := node.get("idRef"):
            node = self._part(reference)
            self.context.tables_unread += _count_tables(node)
        pages = codes.PAGE_PARITIES[node.get("type")]
        return Aside("master_page", self.paragraphs(node.child("subList")), pages)


# A paragraph's text and controls


class _RunPart(NamedTuple):
    content: Node | str
    style: CharStyle
    deleted: bool


class _ParagraphParts(NamedTuple):
    contents: list[_RunPart]
    end_style: CharStyle
    end_deleted: bool


@dataclass(slots=True)
class _Deletions:
    open: int = 0
    """So many tracked deletions have begun and not ended. They run on across paragraphs."""


def _paragraph_contents(
    paragraph: Node, catalogue: Catalogue, deletions: _Deletions
) -> _ParagraphParts:
    contents = []
    style = catalogue.char_style(0)
    end_deleted = False
    for run in paragraph.all("run"):
        style = catalogue.char_style(run.number("charPrIDRef"))
        for content in _flattened(run):
            if isinstance(content, Node) and content.tag == "deleteBegin":
                deletions.open += 1
            elif isinstance(content, Node) and content.tag == "deleteEnd":
                deletions.open = max(deletions.open - 1, 0)
                end_deleted = content.flag("paraend")
            elif content:
                contents.append(_RunPart(content, style, deletions.open > 0))
                end_deleted = False
    return _ParagraphParts(contents, style, end_deleted or deletions.open > 0)


def _plain_paragraph(node: Node, catalogue: Catalogue) -> Paragraph | None:
    """Quickly reads a paragraph of one run of text with no breaks or marker, or gives None."""
    if [child.tag for child in node.children] not in (["run", "linesegarray"], ["run"]):
        return None
    run, *layout = node.children
    text = run.children[0] if run.children else _NO_TEXT
    if len(run.children) > 1 or text.tag != "t" or text.children:
        return None
    style, heading = catalogue.paragraph_format(node.number("paraPrIDRef"))
    if heading or node.flag("pageBreak") or node.flag("columnBreak"):
        return None
    end_style = catalogue.char_style(run.number("charPrIDRef"))
    contents = plain_contents(text.text, end_style, _line_segments(layout[0]) if layout else ())
    return Paragraph(contents[0], style, contents[1], None, end_style) if contents else None


def _line_segments(array: Node) -> list[tuple[int, ...]]:
    return [segment.numbers(*_LINE) for segment in array.children]


def _count_tables(node: Node) -> int:
    """Counts the tables that would be printed in an element, itself included."""
    count, level = 0, [node]
    while level:
        count += [node.tag for node in level].count("tbl")
        level = [
            child
            for node in level
            if node.tag not in _NEVER_PRINTED
            for child in (node.children if node.tag != "switch" else [chosen_branch(node)])
            if child.children
        ]
    return count


def _flattened(holder: Node) -> Iterator[Node | str]:
    if holder.tag == "t":
        yield holder.text
    for node in chosen_children(holder):
        if node.tag in ("t", "ctrl"):
            yield from _flattened(node)
        else:
            yield _CHARACTERS.get(node.tag, node)
        if holder.tag == "t":
            yield node.tail


# Controls that hold settings or print as text


def _apply_section(node: Node, context: Context) -> None:
    context.markers.outline = node.number("outlineShapeIDRef")
    if page := node.child("pagePr"):
        margin = page.child("margin")
        context.page = codes.page_setup(
            (page.number("width"), page.number("height")),
            _read_margins(margin),
            (margin.number("header"), margin.number("footer")),
            margin.number("gutter"),
            landscape=page.get("landscape") == "NARROWLY",
            gutter_on_top=page.get("gutterType") == "TOP_BOTTOM",
        )
    for counter, tag in (("FOOTNOTE", "footNotePr"), ("ENDNOTE", "endNotePr")):
        if look := node.child(tag).child("autoNumFormat"):
            context.note_formats[counter] = _number_format(look)


def _read_columns(node: Node) -> Columns:
    count = max(node.number("colCount"), 1)
    if count == 1:
        return Columns()
    sizes = node.all("colSz")
    if node.flag("sameSz") or len(sizes) != count:
        return Columns(count, pt(node.number("sameGap")))
    return Columns(count, 0.0, tuple(float(size.number("width")) for size in sizes))


def _field_guide(node: Node) -> str:
    if node.get("type") != "CLICK_HERE" or node.flag("dirty"):
        return ""
    parameters = {child.get("name"): child.text for child in node.child("parameters").children}
    command = parameters.get("Command") or node.get("command")
    return parameters.get("Direction") or guide_text(command)


def _note_mark(node: Node, style: CharStyle, context: Context) -> TextRun:
    counter = node.tag.upper()
    # Older files keep the number and its look only in the note's own text.
    repeats = (n for n in node.descendants() if n.tag == "autoNum" and n.get("numType") == counter)
    repeat, look = next(repeats, ABSENT), context.note_formats[counter]
    if not node.attributes.keys().isdisjoint(_DECORATIONS):
        prefix, suffix, user = map(partial(_own_character, node), _DECORATIONS, look[1:])
        look = NumberFormat(look.numeral, prefix, suffix, user)
    elif repeated_look := repeat.child("autoNumFormat"):
        look = _number_format(repeated_look)
    return context.note_mark(counter, node.number("number") or repeat.number("num"), look, style)


def _own_character(note: Node, name: str, inherited: str) -> str:
    """A note gives code points, with 0 for none, where a section gives the characters."""
    written = note.get(name)
    if not written.isdecimal():
        return note.get(name, inherited)[:1]
    code = note.number(name)
    return "" if not code else unshortened(chr(code)) if 0 < code <= sys.maxunicode else UNSURE


def _text_control(node: Node, style: CharStyle) -> TextRun | None:
    if node.tag == "autoNum":
        look = node.child("autoNumFormat")
        counter, number = COUNTERS[node.get("numType")], node.number("num", 1)
        return automatic_number(
            counter, number, _number_format(look), look.flag("supscript"), style
        )
    if node.tag == "compose":
        frame = FRAMES[node.get("circleType", "SHAPE_CIRCLE")]
        return overlapped(node.get("composeText"), frame, style)
    if node.tag == "dutmal":
        return ruby(node.child("mainText").text, node.child("subText").text, style)
    if node.tag in _FORM_OBJECTS:
        caption = node.get("caption") or node.child("text").text
        return form_object(node.tag, caption, node.get("value") == "CHECKED", style)
    return None


def _number_format(node: Node) -> NumberFormat:
    prefix, suffix, user = (node.get(name)[:1] for name in _DECORATIONS)
    return NumberFormat(node.get("type", "DIGIT"), prefix, suffix, user)


# What tables, drawings and notes share


def _read_margins(node: Node) -> Margins:
    return codes.margins_pt(*node.numbers(*Margins._fields))


def _read_placement(node: Node) -> Placement:
    size, position = node.child("sz"), node.child("pos")
    return Placement(
        pt(size.number("width")),
        pt(size.number("height")),
        position.flag("treatAsChar") or not position,
        _read_margins(node.child("outMargin")),
        codes.WRAPS[node.get("textWrap")],
        codes.X_ORIGINS[position.get("horzRelTo")],
        codes.HORIZONTAL_ALIGNMENTS[position.get("horzAlign")],
        pt(position.number("horzOffset")),
        codes.Y_ORIGINS[position.get("vertRelTo")],
        codes.VERTICAL_ALIGNMENTS[position.get("vertAlign")],
        pt(position.number("vertOffset")),
    )


def _read_caption(node: Node, body: BodyReader) -> Caption | None:
    caption = node.child("caption")
    if not caption:
        return None
    paragraphs = body.paragraphs(caption.child("subList"))
    return Caption(paragraphs, codes.CAPTION_SIDES[caption.get("side")], pt(caption.number("gap")))


# Tables


def _read_table(node: Node, body: BodyReader) -> NativeTable:
    catalogue = body.context.catalogue
    n_rows, n_cols = node.number("rowCnt"), node.number("colCnt")
    stored = [cell for row in node.all("tr") for cell in row.all("tc")]
    zones = [
        Zone(
            zone.number("startRowAddr"),
            zone.number("startColAddr"),
            zone.number("endRowAddr"),
            zone.number("endColAddr"),
            catalogue.border_fill(zone.number("borderFillIDRef")),
        )
        for zone in node.child("cellzoneList").children
    ]
    reserve(body.context.budget, n_rows, n_cols, len(stored))
    caption = _read_caption(node, body)
    table_margins = _read_margins(node.child("inMargin"))
    cells = [_cell(cell, table_margins, body) for cell in stored]
    return NativeTable(
        n_rows,
        n_cols,
        tiled(n_rows, n_cols, cells, zones, body.context.budget),
        _read_placement(node),
        caption,
        codes.PAGE_BREAKS[node.get("pageBreak")],
        node.flag("repeatHeader"),
        pt(node.number("cellSpacing")),
        catalogue.border_fill(node.number("borderFillIDRef")),
    )


def _cell(node: Node, table_margins: Margins, body: BodyReader) -> NativeCell:
    parts = {child.tag: child for child in node.children}
    content, address, span, size = [parts.get(tag, ABSENT) for tag in _CELL_PARTS]
    row, col = address.numbers("rowAddr", "colAddr")
    width, height = size.numbers("width", "height")
    return NativeCell(
        row,
        col,
        span.number("rowSpan", 1),
        span.number("colSpan", 1),
        pt(width),
        pt(height),
        body.paragraphs(content),
        _read_margins(node.child("cellMargin")) if node.flag("hasMargin") else table_margins,
        body.context.catalogue.border_fill(node.number("borderFillIDRef")),
        codes.VERTICAL_ALIGNMENTS[content.get("vertAlign")],
        vertical_text=content.get("textDirection").startswith("VERTICAL"),
        header=node.flag("header"),
        field_name=node.get("name"),
        one_line=content.get("lineWrap") == "SQUEEZE",
    )


# Pictures, text boxes, figures and groups


def _read_drawing(node: Node, body: BodyReader) -> Drawing:
    placement = _read_placement(node)
    caption = _read_caption(node, body)
    whole_pt = Box(0.0, 0.0, placement.width_pt, placement.height_pt)
    return Drawing(placement, tuple(_shapes(node, whole_pt, body)), caption)


def _shapes(node: Node, whole_pt: Box | None, body: BodyReader) -> Iterator[Shape]:
    """`whole_pt` is the drawing's box, for the shape that is not part of a group."""
    if node.tag == "container":
        with body.context.budget.nested():
            for member in chosen_children(node):
                if member.tag in _SHAPES:
                    yield from _shapes(member, None, body)
        return
    matrix = Matrix.product(map(_matrix, node.child("renderingInfo").children))
    size, text, picture = node.child("orgSz"), node.child("drawText"), node.child("img")
    image = read_image(picture, body.pictures)
    points = (child for child in node.children if child.tag in _POINTS)
    yield Shape(
        _SHAPES[node.tag],
        whole_pt or matrix.box_pt(size.number("width"), size.number("height")),
        _outline(node.child("lineShape")),
        read_fill(node.child("fillBrush"), body.pictures),
        image,
        _crop(node, image) if image else None,
        body.paragraphs(text.child("subList")),
        _read_margins(text.child("textMargin")),
        codes.VERTICAL_ALIGNMENTS[text.child("subList").get("vertAlign")],
        tuple(matrix.point_pt(point.number("x"), point.number("y")) for point in points),
    )


def _matrix(node: Node) -> Matrix:
    return Matrix(*(node.real(f"e{index}", default) for index, default in enumerate(Matrix(), 1)))


def _outline(node: Node) -> Border | None:
    kind = codes.LINE_KINDS[node.get("style", "NONE")]
    return Border(kind, pt(node.number("width")), colour(node.get("color"))) if kind else None


def _crop(node: Node, image: Image) -> Box | None:
    clip = Box(*map(node.child("imgClip").number, ("left", "top", "right", "bottom")))
    size = node.child("imgDim")
    return crop_shares(clip, (size.number("dimwidth"), size.number("dimheight")), image)
