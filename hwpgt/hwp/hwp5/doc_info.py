"""The DocInfo stream: the styles that the body refers to."""

from collections import defaultdict
from itertools import islice
from typing import NamedTuple

from hwpgt.hwp import codes
from hwpgt.hwp.catalogue import Catalogue, ParagraphFormat
from hwpgt.hwp.codes import pt
from hwpgt.hwp.hwp5.container import Container
from hwpgt.hwp.hwp5.fills import Pictures, read_border_fill
from hwpgt.hwp.hwp5.records import Cursor, Record, Tag, bits
from hwpgt.hwp.markers import Bullet, Heading, Level
from hwpgt.hwp.numerals import numeral_name
from hwpgt.hwp.refusals import damaged
from hwpgt.hwp.styles import WHITE, CharStyle, ParagraphStyle, Script, ScriptStyle, TabStop

_UNDERLINE_BELOW, _UNDERLINE_ABOVE = 1, 3
_LAST_STRIKE_SHAPE = 12
_LEVEL_BLOCKS = (7, 3)
"""Levels 8 to 10 were added later, at the end of the record."""


class DocInfo(NamedTuple):
    n_sections: int
    catalogue: Catalogue
    pictures: Pictures


def read_doc_info(root: Record, container: Container) -> DocInfo:
    payloads: dict[int, list[bytes]] = defaultdict(list)
    for record in root.descendants():
        payloads[record.tag].append(record.data)
    if not payloads[Tag.DOCUMENT_PROPERTIES] or not payloads[Tag.ID_MAPPINGS]:
        raise damaged("its list of styles is missing")
    pictures = Pictures(container, payloads[Tag.BIN_DATA])
    fonts = _fonts(payloads[Tag.ID_MAPPINGS][0], payloads[Tag.FACE_NAME])
    tabs = dict(enumerate(map(_tab_stops, payloads[Tag.TAB_DEF])))
    catalogue = Catalogue()
    for number, data in enumerate(payloads[Tag.BORDER_FILL], 1):
        catalogue.border_fills[number] = read_border_fill(data, pictures)
    for number, data in enumerate(payloads[Tag.CHAR_SHAPE]):
        catalogue.char_styles[number] = _char_style(data, fonts)
    for number, data in enumerate(payloads[Tag.PARA_SHAPE]):
        catalogue.paragraph_formats[number] = _paragraph_format(data, tabs, catalogue)
    for number, data in enumerate(payloads[Tag.NUMBERING], 1):
        catalogue.numberings[number] = _numbering(data, catalogue)
    for number, data in enumerate(payloads[Tag.BULLET], 1):
        catalogue.bullets[number] = _bullet(data, catalogue)
    return DocInfo(Cursor(payloads[Tag.DOCUMENT_PROPERTIES][0]).number("H"), catalogue, pictures)


def _fonts(id_mappings: bytes, face_names: list[bytes]) -> list[dict[int, str]]:
    """Each script numbers its own fonts."""
    names = (Cursor(data, 1).string() for data in face_names)
    counts = Cursor(id_mappings, 4).take(f"{len(Script)}I")
    return [dict(enumerate(islice(names, count))) for count in counts]


def _char_style(data: bytes, fonts: list[dict[int, str]]) -> CharStyle:
    cursor = Cursor(data)
    columns = [cursor.take(f"{len(Script)}{kind}") for kind in "HBbBb"]
    scripts = tuple(
        ScriptStyle(
            names.get(font, ScriptStyle().font),
            width / 100 or 1.0,
            spacing / 100,
            size / 100 or 1.0,
            offset / 100,
        )
        for names, font, width, spacing, size, offset in zip(fonts, *columns, strict=True)
    )
    size, flags, color, shade_bgr = cursor.take("iI2xI4xI")
    shade = codes.optional_colour(shade_bgr)
    return CharStyle(
        pt(size),
        scripts,
        codes.colour(color),
        None if shade == WHITE else shade,
        bold=bool(bits(flags, 1)),
        italic=bool(bits(flags, 0)),
        underline=bits(flags, 2, 2) in (_UNDERLINE_BELOW, _UNDERLINE_ABOVE),
        strike=bool(bits(flags, 18, 3)) and bits(flags, 26, 4) <= _LAST_STRIKE_SHAPE,
        superscript=bool(bits(flags, 15)),
        subscript=bool(bits(flags, 16)),
        font_space=bool(bits(flags, 25)),
    )


def _paragraph_pt(doubled: int) -> float:
    """Paragraph lengths are stored doubled."""
    return pt(doubled / 2)


def _tab_stops(data: bytes) -> tuple[TabStop, ...]:
    cursor = Cursor(data, 4)
    return tuple(
        TabStop(_paragraph_pt(position), codes.TAB_ALIGNMENTS[kind], bool(leader))
        for position, kind, leader in cursor.repeated("iBB2x", cursor.number("I"))
    )


def _paragraph_format(
    data: bytes, tabs: dict[int, tuple[TabStop, ...]], catalogue: Catalogue
) -> ParagraphFormat:
    cursor = Cursor(data)
    flags, left, right, indent, before, after, spacing = cursor.take("I6i")
    tab_number, definition, border_fill = cursor.take("3H12x")
    spacing_kind = codes.LINE_SPACINGS[bits(flags, 0, 2)]
    if cursor.left >= 8:
        kind_code, spacing = cursor.take("Ii")
        spacing_kind = codes.LINE_SPACINGS[bits(kind_code, 0, 5)]
    level = cursor.number("I") or bits(flags, 25, 3)
    style = ParagraphStyle(
        codes.ALIGNMENTS[bits(flags, 2, 3)],
        codes.margins_pt(left / 2, right / 2, before / 2, after / 2),
        _paragraph_pt(indent),
        float(spacing) if spacing_kind == "percent" else _paragraph_pt(spacing),
        spacing_kind,
        break_hangul_anywhere=bool(bits(flags, 7)),
        page_break_before=bool(bits(flags, 19)),
        tabs=tabs.get(tab_number, ()),
        border_fill=catalogue.border_fill(border_fill),
    )
    kind = codes.HEADINGS[bits(flags, 23, 2)]
    return ParagraphFormat(style, Heading(kind, definition, level) if kind else None)


def _numbering(data: bytes, catalogue: Catalogue) -> tuple[Level, ...]:
    cursor = Cursor(data)
    levels: list[Level] = []
    for count in _LEVEL_BLOCKS:
        if cursor.left <= 0:
            break
        heads = [(*cursor.take("I4xI"), cursor.string()) for _ in range(count)]
        first_start = 1 if levels else cursor.number("H") or 1
        has_starts = cursor.left >= 4 * count
        starts = cursor.take(f"{count}I") if has_starts else (first_start, *[1] * (count - 1))
        levels += (
            Level(pattern, numeral_name(bits(flags, 5, 4)), start, catalogue.char_styles.get(style))
            for (flags, style, pattern), start in zip(heads, starts, strict=True)
        )
    return tuple(levels)


def _bullet(data: bytes, catalogue: Catalogue) -> Bullet:
    cursor = Cursor(data, 8)
    style = catalogue.char_styles.get(cursor.number("I"))
    return Bullet(cursor.character(), style, is_picture=bool(cursor.number("B")))
