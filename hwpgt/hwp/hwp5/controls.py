"""Controls that hold settings or print as text."""

import re

from hwpgt.hwp import codes, inline
from hwpgt.hwp.codes import pt
from hwpgt.hwp.context import COUNTERS, Context, automatic_number
from hwpgt.hwp.document import Columns, Run
from hwpgt.hwp.draft import guide_text
from hwpgt.hwp.hwp5.records import Cursor, Record, Tag, bits, control_id
from hwpgt.hwp.numerals import NumberFormat, numeral_name
from hwpgt.hwp.styles import CharStyle
from hwpgt.hwp.symbols import unshortened

_CLICK_HERE = b"%clk"
_FIELD_EDITED = 1 << 15
_GUTTER_ON_TOP = 2
_FORM_KINDS = {b"+cbt": "checkBtn", b"+rbt": "radioBtn"}
_FORM_CAPTION = re.compile(r"\b(?:Caption|Text):wstring:(\d{1,6}):")
_FORM_CHECKED = re.compile(r"\bValue:int:1\b")


def apply_section(control: Record, context: Context) -> None:
    context.markers.outline = Cursor(control.data, 18).number("H")
    if page := control.first(Tag.PAGE_DEF):
        width, height, *margins, header, footer, gutter, flags = Cursor(page.data).take("2I7iI")
        context.page = codes.page_setup(
            (width, height),
            codes.margins_pt(*margins),
            (header, footer),
            gutter,
            landscape=bool(bits(flags, 0)),
            gutter_on_top=bits(flags, 1, 2) == _GUTTER_ON_TOP,
        )
    for counter, shape in zip(context.note_formats, control.all(Tag.FOOTNOTE_SHAPE), strict=False):
        cursor = Cursor(shape.data)
        context.note_formats[counter] = _number_format(bits(cursor.number("I"), 0, 8), cursor)


def read_columns(control: Record) -> Columns:
    cursor = Cursor(control.data, 4)
    flags, gap = cursor.take("Hh")
    count = max(bits(flags, 2, 8), 1)
    if count == 1:
        return Columns()
    if bits(flags, 12):
        return Columns(count, pt(gap))
    return Columns(count, 0.0, tuple(float(w) for w, _ in cursor.repeated("HH", count)))


def field_guide(control: Record) -> str:
    cursor = Cursor(control.data, 4)
    edited = cursor.number("Ix") & _FIELD_EDITED
    untouched = control_id(control.data) == _CLICK_HERE and not edited
    return guide_text(cursor.string()) if untouched else ""


def note_mark(control: Record, counter: str, style: CharStyle, context: Context) -> Run:
    cursor = Cursor(control.data, 4)
    look = context.note_formats[counter]
    if cursor.left < 12:
        return context.note_mark(counter, cursor.number("I"), look, style)
    number, prefix, suffix = cursor.number("I"), cursor.character(), cursor.character()
    look = NumberFormat(numeral_name(cursor.number("H")), prefix, suffix, look.user_character)
    return context.note_mark(counter, number, look, style)


def text_control(control: Record, style: CharStyle) -> Run | None:
    kind = control_id(control.data)
    cursor = Cursor(control.data, 4)
    if kind == b"atno":
        flags, number = cursor.take("IH")
        look = _number_format(bits(flags, 4, 8), cursor)
        counter = COUNTERS[bits(flags, 0, 4)]
        return automatic_number(counter, number, look, bool(bits(flags, 12)), style)
    if kind == b"tcps":
        text = "".join(map(unshortened, cursor.string()))
        return inline.overlapped(text, inline.FRAMES[cursor.number("B")], style)
    if kind == b"tdut":
        return inline.ruby(cursor.string(), cursor.string(), style)
    if form := control.first(Tag.FORM_OBJECT):
        return _form_object(form.data, style)
    return None


def _number_format(code: int, cursor: Cursor) -> NumberFormat:
    user_character = cursor.character()
    return NumberFormat(numeral_name(code), cursor.character(), cursor.character(), user_character)


def _form_object(data: bytes, style: CharStyle) -> Run:
    properties = Cursor(data, 12).string()
    match = _FORM_CAPTION.search(properties)
    caption = properties[match.end() : match.end() + int(match[1])] if match else ""
    kind = _FORM_KINDS.get(control_id(data), "")
    return inline.form_object(kind, caption, bool(_FORM_CHECKED.search(properties)), style)
