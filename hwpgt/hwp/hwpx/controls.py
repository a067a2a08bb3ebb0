"""Controls that hold settings or print as text."""

import sys
from functools import partial

from hwpgt.hwp import codes, inline
from hwpgt.hwp.codes import pt
from hwpgt.hwp.context import COUNTERS, Context, automatic_number
from hwpgt.hwp.document import Columns, Run
from hwpgt.hwp.draft import guide_text
from hwpgt.hwp.hwpx.objects import read_margins
from hwpgt.hwp.numerals import NumberFormat
from hwpgt.hwp.styles import CharStyle
from hwpgt.hwp.symbols import UNSURE, unshortened
from hwpgt.hwp.xml_tree import ABSENT, Node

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
