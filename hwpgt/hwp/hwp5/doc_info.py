"""Reads HWP 5's DocInfo stream, which holds the styles and pictures that the body refers to."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import NamedTuple

from hwpgt.hwp import codes
from hwpgt.hwp.codes import (
    BORDER_WIDTHS_MM,
    LINE_KINDS,
    border_width_pt,
    colour,
    optional_colour,
    pt,
)
from hwpgt.hwp.hwp5.container import Container
from hwpgt.hwp.hwp5.records import Cursor, Record, Tag, bits
from hwpgt.hwp.numbering import Bullet, Heading, Level, Numbering, numeral_name
from hwpgt.hwp.paragraphs import Catalogue, ParagraphFormat, on_demand
from hwpgt.hwp.refusals import check_style_count, damaged
from hwpgt.hwp.styles import (
    WHITE,
    Border,
    BorderFill,
    CharStyle,
    Fill,
    Gradient,
    Image,
    Margins,
    ParagraphStyle,
    Script,
    TabStop,
)

# Pictures, borders and fills
_SOLID_FILL, _IMAGE_FILL, _GRADIENT_FILL = 1, 2, 4
_UNSET_LINE_KIND = 0xFF
_LINEAR = 1
_LINKED = 0
_COMPRESSION = {1: True, 2: False}

# Character and paragraph styles
_UNDERLINE_BELOW, _UNDERLINE_ABOVE = 1, 3
_MAX_TAB_STOPS = 256
_LAST_STRIKE_SHAPE = 12
_LEVEL_BLOCKS = (7, 3)
"""Levels 8 to 10 were added later, at the end of the record."""


# Pictures, borders and fills


class Pictures:
    """Inflates each embedded file once, when it is first shown."""

    def __init__(self, container: Container, bin_data: list[bytes]) -> None:
        self._container = container
        self._bin_data = bin_data
        self._images: dict[int, Image] = {}

    def read(self, cursor: Cursor) -> Image:
        """Reads the settings and the number that a picture, or a fill, gives its file."""
        # The specification puts brightness first, but Hancom writes it second.
        contrast, brightness, effect, number = cursor.take("bbBH")
        if number not in self._images:
            self._images[number] = Image(self._data(number))
        return codes.adjusted(self._images[number], effect, brightness, contrast)

    def _data(self, number: int) -> bytes:
        if not 0 < number <= len(self._bin_data):
            return b""
        cursor = Cursor(self._bin_data[number - 1])
        flags, stream_number = cursor.take("HH")
        if bits(flags, 0, 4) == _LINKED:
            return b""
        name = f"BIN{stream_number:04X}.{cursor.string()}"
        return self._container.picture(name, _COMPRESSION.get(bits(flags, 4, 2)))


def _read_border_fill(data: bytes, pictures: Pictures) -> BorderFill:
    cursor = Cursor(data)
    flags = cursor.number("H")
    left, right, top, bottom, diagonal = (_border(*cursor.take("BBI")) for _ in range(5))
    slash = diagonal if bits(flags, 2, 3) else None
    backslash = diagonal if bits(flags, 5, 3) else None
    middle = diagonal if bits(flags, 13) else None
    return BorderFill(
        *(left, right, top, bottom, slash, backslash),
        read_fill(cursor, pictures),
        mid_horizontal=middle if bits(flags, 8, 2) else None,
        mid_vertical=middle if bits(flags, 10) else None,
    )


def read_fill(cursor: Cursor, pictures: Pictures) -> Fill | None:
    kinds = cursor.number("I")
    color = hatch_color = gradient = image = None
    if kinds & _SOLID_FILL:
        face, hatch, pattern = cursor.take("IIi")
        color, hatch_color = optional_colour(face), colour(hatch) if pattern >= 0 else None
    if kinds & _GRADIENT_FILL:
        gradient = _gradient(cursor)
    if kinds & _IMAGE_FILL:
        cursor.take("x")
        image = pictures.read(cursor)
    fill = Fill(color, hatch_color, gradient, image)
    return None if fill == Fill() else fill


def _border(kind_code: int, width_code: int, bgr: int) -> Border | None:
    # Hancom prints nothing for a border whose kind is unset.
    kind = None if kind_code == _UNSET_LINE_KIND else LINE_KINDS[kind_code]
    width_mm = BORDER_WIDTHS_MM[width_code if width_code < len(BORDER_WIDTHS_MM) else 0]
    return Border(kind, border_width_pt(width_mm), colour(bgr)) if kind else None


def _gradient(cursor: Cursor) -> Gradient | None:
    kind, angle_deg, count = cursor.take("Bi12xI")
    if count > 2:
        cursor.repeated("i", count)  # where each colour lies
    colors = tuple(colour(bgr) for (bgr,) in cursor.repeated("I", count))
    return Gradient(colors, kind > _LINEAR, float(angle_deg)) if colors else None


# Character and paragraph styles


class DocInfo(NamedTuple):
    n_sections: int
    catalogue: Catalogue
    pictures: Pictures


def read_doc_info(root: Record, container: Container) -> DocInfo:
    payloads: dict[int, list[bytes]] = defaultdict(list)
    for record in root.descendants():
        payloads[record.tag].append(record.data)
    check_style_count(sum(map(len, payloads.values())))
    if not payloads[Tag.DOCUMENT_PROPERTIES] or not payloads[Tag.ID_MAPPINGS]:
        raise damaged("its list of styles is missing")
    pictures = Pictures(container, payloads[Tag.BIN_DATA])
    _check_counts(payloads)
    fonts = _fonts(payloads[Tag.ID_MAPPINGS][0], payloads[Tag.FACE_NAME])

    def numbered(tag: Tag, first: int) -> dict[int, bytes]:
        return dict(enumerate(payloads[tag], first))

    border_fill = on_demand(
        numbered(Tag.BORDER_FILL, 1), partial(_read_border_fill, pictures=pictures), BorderFill()
    )
    own_style = on_demand(numbered(Tag.CHAR_SHAPE, 0), partial(_char_style, fonts=fonts), None)
    base_style = own_style(_base_char_style(payloads[Tag.STYLE])) or CharStyle()
    length_pt = partial(codes.paragraph_pt, base_size_pt=base_style.size_pt)
    tabs: Callable[[int], tuple[TabStop, ...]] = on_demand(
        numbered(Tag.TAB_DEF, 0), partial(_tab_stops, length_pt=length_pt), ()
    )
    paragraph_format = partial(
        _paragraph_format, tabs=tabs, border_fill=border_fill, length_pt=length_pt
    )
    catalogue = Catalogue(
        lambda number: own_style(number) or base_style,
        on_demand(numbered(Tag.PARA_SHAPE, 0), paragraph_format, ParagraphFormat()),
        border_fill,
        on_demand(numbered(Tag.NUMBERING, 1), partial(_numbering, own_style=own_style), None),
        on_demand(numbered(Tag.BULLET, 1), partial(_bullet, own_style=own_style), None),
    )
    return DocInfo(Cursor(payloads[Tag.DOCUMENT_PROPERTIES][0]).number("H"), catalogue, pictures)


def _check_counts(payloads: dict[int, list[bytes]]) -> None:
    """Without its styles a document would lose its numbers, superscripts and rules."""
    declared = Cursor(payloads[Tag.ID_MAPPINGS][0], 4 * (1 + len(Script))).take("6I")
    for tag, count in zip(range(Tag.BORDER_FILL, Tag.STYLE), declared, strict=True):
        if len(payloads[tag]) < count:
            raise damaged("some of its styles are missing")


def _fonts(id_mappings: bytes, face_names: list[bytes]) -> list[dict[int, str]]:
    """Each script numbers its own fonts."""
    names = (Cursor(data, 1).string() for data in face_names)
    counts = Cursor(id_mappings, 4).take(f"{len(Script)}I")
    return [dict(enumerate(islice(names, count))) for count in counts]


def _char_style(data: bytes, fonts: list[dict[int, str]]) -> CharStyle:
    cursor = Cursor(data)
    columns = [cursor.take(f"{len(Script)}{kind}") for kind in "HBbBb"]
    scripts = tuple(
        codes.script_style(names.get(font), width, spacing, size, offset)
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


def _base_char_style(named_styles: list[bytes]) -> int:
    """Returns the number of the character style of 바탕글, the first named style."""
    cursor = Cursor(named_styles[0] if named_styles else b"")
    cursor.string()
    cursor.string()
    return cursor.number("6xH")


def _tab_stops(data: bytes, length_pt: Callable[[int], float]) -> tuple[TabStop, ...]:
    cursor = Cursor(data, 4)
    return tuple(
        TabStop(length_pt(position), codes.TAB_ALIGNMENTS[kind], bool(leader))
        for position, kind, leader in cursor.repeated(
            "iBB2x", min(cursor.number("I"), _MAX_TAB_STOPS)
        )
    )


def _paragraph_format(
    data: bytes,
    tabs: Callable[[int], tuple[TabStop, ...]],
    border_fill: Callable[[int], BorderFill],
    length_pt: Callable[[int], float],
) -> ParagraphFormat:
    cursor = Cursor(data)
    flags, left, right, indent, before, after, spacing = cursor.take("I6i")
    tab_number, definition, border_number = cursor.take("3H12x")
    spacing_kind = codes.LINE_SPACINGS[bits(flags, 0, 2)]
    if cursor.left >= 8:
        kind_code, spacing = cursor.take("Ii")
        spacing_kind = codes.LINE_SPACINGS[bits(kind_code, 0, 5)]
    level = cursor.number("I") or bits(flags, 25, 3)
    style = ParagraphStyle(
        codes.ALIGNMENTS[bits(flags, 2, 3)],
        Margins(*map(length_pt, (left, right, before, after))),
        length_pt(indent),
        float(spacing) if spacing_kind == "percent" else length_pt(spacing),
        spacing_kind,
        break_hangul_anywhere=bool(bits(flags, 7)),
        page_break_before=bool(bits(flags, 19)),
        tabs=tabs(tab_number),
        border_fill=border_fill(border_number),
    )
    kind = codes.HEADINGS[bits(flags, 23, 2)]
    return ParagraphFormat(style, Heading(kind, definition, level) if kind else None)


def _numbering(data: bytes, own_style: Callable[[int], CharStyle | None]) -> Numbering:
    cursor = Cursor(data)
    levels: list[Level] = []
    first_start = 0
    for count in _LEVEL_BLOCKS:
        if cursor.left <= 0:
            break
        heads = [(cursor.number("I4x"), cursor.number("I"), cursor.string()) for _ in range(count)]
        if not levels:
            first_start = cursor.number("H")
        has_starts = cursor.left >= 4 * count
        starts = cursor.take(f"{count}I") if has_starts else (first_start, *[1] * (count - 1))
        levels += (
            Level(pattern, numeral_name(bits(flags, 5, 4)), start, own_style(style))
            for (flags, style, pattern), start in zip(heads, starts, strict=True)
        )
    return Numbering(tuple(levels), continues=not first_start)


def _bullet(data: bytes, own_style: Callable[[int], CharStyle | None]) -> Bullet:
    cursor = Cursor(data, 8)
    style = own_style(cursor.number("I"))
    return Bullet(cursor.character(), style, is_picture=bool(cursor.number("B")))
