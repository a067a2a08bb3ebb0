"""The text and controls of a paragraph in order, and which of them are tracked deletions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from hwpgt.hwp.catalogue import Catalogue
from hwpgt.hwp.codes import FIXED_SPACE, NO_BREAK_SPACE
from hwpgt.hwp.document import Paragraph
from hwpgt.hwp.draft import plain_contents
from hwpgt.hwp.hwpx.switch import chosen_branch, chosen_children
from hwpgt.hwp.styles import CharStyle
from hwpgt.hwp.xml_tree import Node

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
