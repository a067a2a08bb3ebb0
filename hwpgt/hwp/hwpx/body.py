"""The parts of an HWPX archive."""

import io
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

from hwpgt.hwp import archives, codes
from hwpgt.hwp import paragraphs as inline
from hwpgt.hwp.codes import FIXED_SPACE, NO_BREAK_SPACE, pt
from hwpgt.hwp.document import Aside, Columns, Document, Equation, Item, Paragraph, Run, Section
from hwpgt.hwp.hwpx.head import Pictures, chosen_branch, chosen_children, read_head
from hwpgt.hwp.hwpx.objects import SHAPES, read_drawing, read_margins, read_placement, read_table
from hwpgt.hwp.numbering import NumberFormat
from hwpgt.hwp.paragraphs import (
    CONTROL_UNITS,
    COUNTERS,
    Catalogue,
    Context,
    Draft,
    Drafted,
    automatic_number,
    guide_text,
    joined,
    plain_contents,
)
from hwpgt.hwp.refusals import Allowance, Budget, damaged, not_hwp, refusal
from hwpgt.hwp.styles import CharStyle, Image
from hwpgt.hwp.text import UNSURE, unshortened
from hwpgt.hwp.xml_tree import ABSENT, Node, mended, parse_xml

# MERGED hwp.hwpx.contents
# The text and controls of a paragraph in order, and which of them are tracked deletions.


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


class Content(NamedTuple):
    content: Node | str
    style: CharStyle
    deleted: bool


class Contents(NamedTuple):
    contents: list[Content]
    end_style: CharStyle
    end_deleted: bool


@dataclass(slots=True)
class Deletions:
    open: int = 0
    """They run on from one paragraph to the next."""


def paragraph_contents(paragraph: Node, catalogue: Catalogue, deletions: Deletions) -> Contents:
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
                contents.append(Content(content, style, deletions.open > 0))
                end_deleted = False
    return Contents(contents, style, end_deleted or deletions.open > 0)


def plain_paragraph(node: Node, catalogue: Catalogue) -> Paragraph | None:
    """A short cut for most paragraphs: one run of text, and no breaks or marker."""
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
    contents = plain_contents(text.text, end_style, line_segments(layout[0]) if layout else ())
    return Paragraph(contents[0], style, contents[1], None, end_style) if contents else None


def line_segments(array: Node) -> list[tuple[int, ...]]:
    return [segment.numbers(*_LINE) for segment in array.children]


def count_tables(node: Node) -> int:
    """Those in it, itself included, that would be printed."""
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


# MERGED hwp.hwpx.controls
# Controls that hold settings or print as text.


_FORM_OBJECTS = ("checkBtn", "radioBtn", "btn", "edit", "comboBox", "listBox", "scrollBar")
_DECORATIONS = ("prefixChar", "suffixChar", "userChar")


def apply_section(node: Node, context: Context) -> None:
    context.markers.outline = node.number("outlineShapeIDRef")
    if page := node.child("pagePr"):
        margin = page.child("margin")
        context.page = codes.page_setup(
            (page.number("width"), page.number("height")),
            read_margins(margin),
            (margin.number("header"), margin.number("footer")),
            margin.number("gutter"),
            landscape=page.get("landscape") == "NARROWLY",
            gutter_on_top=page.get("gutterType") == "TOP_BOTTOM",
        )
    for counter, tag in (("FOOTNOTE", "footNotePr"), ("ENDNOTE", "endNotePr")):
        if look := node.child(tag).child("autoNumFormat"):
            context.note_formats[counter] = _number_format(look)


def read_columns(node: Node) -> Columns:
    count = max(node.number("colCount"), 1)
    if count == 1:
        return Columns()
    sizes = node.all("colSz")
    if node.flag("sameSz") or len(sizes) != count:
        return Columns(count, pt(node.number("sameGap")))
    return Columns(count, 0.0, tuple(float(size.number("width")) for size in sizes))


def field_guide(node: Node) -> str:
    if node.get("type") != "CLICK_HERE" or node.flag("dirty"):
        return ""
    parameters = {child.get("name"): child.text for child in node.child("parameters").children}
    command = parameters.get("Command") or node.get("command")
    return parameters.get("Direction") or guide_text(command)


def note_mark(node: Node, style: CharStyle, context: Context) -> Run:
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


def text_control(node: Node, style: CharStyle) -> Run | None:
    if node.tag == "autoNum":
        look = node.child("autoNumFormat")
        counter, number = COUNTERS[node.get("numType")], node.number("num", 1)
        return automatic_number(
            counter, number, _number_format(look), look.flag("supscript"), style
        )
    if node.tag == "compose":
        frame = inline.FRAMES[node.get("circleType", "SHAPE_CIRCLE")]
        return inline.overlapped(node.get("composeText"), frame, style)
    if node.tag == "dutmal":
        return inline.ruby(node.child("mainText").text, node.child("subText").text, style)
    if node.tag in _FORM_OBJECTS:
        caption = node.get("caption") or node.child("text").text
        return inline.form_object(node.tag, caption, node.get("value") == "CHECKED", style)
    return None


def _number_format(node: Node) -> NumberFormat:
    prefix, suffix, user = (node.get(name)[:1] for name in _DECORATIONS)
    return NumberFormat(node.get("type", "DIGIT"), prefix, suffix, user)


# MERGED hwp.hwpx.body
# The sections and paragraphs of an HWPX document.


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
                apply_section(content, self.context)
            elif isinstance(content, Node) and content.tag == "colPr":
                columns = read_columns(content)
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
            draft.begin_field(field_guide(node))
        elif node.tag == "fieldEnd":
            draft.end_field()
        elif run := text_control(node, style):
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
            yield note_mark(node, style, self.context)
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


# MERGED hwp.hwpx.package
# The parts of an HWPX archive.


_HEADER = "contents/header.xml"
_PACKAGE = "contents/content.hpf"
_MANIFEST = "meta-inf/manifest.xml"
_SECTION = re.compile(r"(?:contents/)?section\d+\.xml")


def read_hwpx(data: bytes, budget: Budget) -> Document:
    archive = archives.open_archive(io.BytesIO(data))
    if not archives.is_hwpx(archive):
        raise not_hwp("a ZIP archive without an HWPX document's parts")
    package = _Package(archive, budget)
    head = package.xml(_HEADER)
    body = BodyReader(Context(read_head(head, package.image), budget), package.image, package.part)
    names = package.sections(head.number("secCnt"))
    return Document(tuple(body.section(package.xml(name)) for name in names))


class _Package:
    """Part names are in lower case here, since writers differ."""

    def __init__(self, archive: zipfile.ZipFile, budget: Budget) -> None:
        self._archive = archive
        self._budget = budget
        self._members = {archives.member_name(m).lower(): m for m in archive.infolist()}
        self._images: dict[str, Image] = {}
        manifest = self._bytes(_MANIFEST, budget.content_bytes)
        if b"encryption-data" in manifest:
            raise refusal("password")
        listing = self.xml(_PACKAGE) if _PACKAGE in self._members else ABSENT
        items = listing.child("manifest").all("item")
        self._paths = {item.get("id"): self._resolved(item.get("href")) for item in items}
        self._spine = [item.get("idref") for item in listing.child("spine").all("itemref")]

    def sections(self, n_declared: int) -> list[str]:
        """In the spine's order; where that falls short, the rest follow by number."""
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
