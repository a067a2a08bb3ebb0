"""The DocInfo stream: fonts and styles."""

import struct

from hwpgt.hwp.styles import BLACK, Border, BorderFill, CharStyle, Fill, ParagraphStyle, TabStop
from hwpgt.synth import codes
from hwpgt.synth.catalogue import Catalogue
from hwpgt.synth.codes import doubled_hwpunits, hwpunits, percent
from hwpgt.synth.hwp5.records import Tag, colorref, counted_text, record

TRUE_TYPE = 1
SLASH, BACKSLASH = 2 << 2, 2 << 5
COLOR_FILL, GRADIENT_FILL = 1, 4
NO_HATCH, SLASH_HATCH = -1, 3
LINEAR, RADIAL = 1, 2
SHADOW_OFFSET_PERCENT, SHADOW_COLOR = 10, "#c0c0c0"
SAME_CHAR_SHAPE = -1


def doc_info(catalogue: Catalogue, n_sections: int) -> bytes:
    catalogue.complete()
    # In the order in which ID_MAPPINGS counts them, after the embedded files.
    groups = [
        *((Tag.FACE_NAME, [_face(name) for name in fonts]) for fonts in catalogue.fonts),
        (Tag.BORDER_FILL, [_border_fill(used) for used in catalogue.border_fills]),
        (Tag.CHAR_SHAPE, [_char_shape(style, catalogue) for style in catalogue.char_styles]),
        (Tag.TAB_DEF, [_tab_set(tabs) for tabs in catalogue.tab_sets]),
        (Tag.NUMBERING, [_outline_numbering()]),
        (Tag.PARA_SHAPE, [_para_shape(style, catalogue) for style in catalogue.paragraph_styles]),
        (Tag.STYLE, [_normal_style()]),
    ]
    # The gaps count embedded files, bullets, and memo shapes, tracked changes and their authors.
    counts = struct.pack("<4x11i4x2i12x", *(len(payloads) for _, payloads in groups))
    first_numbers = [1] * 6  # of pages, footnotes, endnotes, pictures, tables and equations
    return b"".join(
        [
            record(Tag.DOCUMENT_PROPERTIES, 0, struct.pack("<7H12x", n_sections, *first_numbers)),
            record(Tag.ID_MAPPINGS, 0, counts),
            *(record(tag, 1, payload) for tag, payloads in groups for payload in payloads),
            record(Tag.COMPATIBLE_DOCUMENT, 0, bytes(4)),
            record(Tag.LAYOUT_COMPATIBILITY, 1, bytes(20)),
        ]
    )


def _face(name: str) -> bytes:
    return bytes([TRUE_TYPE]) + counted_text(name)


def _border_fill(used: BorderFill) -> bytes:
    diagonals = SLASH * bool(used.slash) | BACKSLASH * bool(used.backslash)
    rules = used.left, used.right, used.top, used.bottom, used.slash or used.backslash
    return struct.pack("<H", diagonals) + b"".join(map(_rule, rules)) + _fill(used.fill or Fill())


def _rule(border: Border | None) -> bytes:
    if border is None:
        return bytes(6)
    kind, width = codes.LINE_KINDS[border.kind].hwp5, codes.rule_width_index(border.width_pt)
    return struct.pack("<BBI", kind, width, colorref(border.color))


def _fill(fill: Fill) -> bytes:
    """The kinds present, each one's values, a counted extension, and an opacity for each."""
    if gradient := fill.gradient:
        n_colors, centre = len(gradient.colors), codes.GRADIENT_CENTRE_PERCENT
        stops = [100 * i // (n_colors - 1) for i in range(n_colors)] if n_colors > 2 else []
        return struct.pack(
            f"<IB{5 + len(stops)}i{n_colors}IIBx",
            *(GRADIENT_FILL, RADIAL if gradient.radial else LINEAR, round(gradient.angle_deg)),
            *(centre, centre, codes.GRADIENT_STEPS, n_colors, *stops),
            *map(colorref, gradient.colors),
            *(1, centre),
        )
    if fill.color or fill.hatch_color:
        colors = colorref(fill.color), colorref(fill.hatch_color or BLACK)
        hatch = SLASH_HATCH if fill.hatch_color else NO_HATCH
        return struct.pack("<3Ii4xx", COLOR_FILL, *colors, hatch)
    return bytes(8)


def _char_shape(style: CharStyle, catalogue: Catalogue) -> bytes:
    flags = (
        style.italic
        | style.bold << 1
        # A strike is also stored as a line through the middle, which older versions draw.
        | (1 if style.underline else 2 * style.strike) << 2
        | style.superscript << 15
        | style.subscript << 16
        | style.strike << 18
        | style.font_space << 25
    )
    color = colorref(style.color)
    return struct.pack(
        "<7H7B7b7B7biI2b4IHI",
        *catalogue.font_numbers(style),
        *(percent(script.width) for script in style.scripts),
        *(percent(script.spacing) for script in style.scripts),
        *(percent(script.size) for script in style.scripts),
        *(percent(script.offset) for script in style.scripts),
        *(hwpunits(style.size_pt), flags, SHADOW_OFFSET_PERCENT, SHADOW_OFFSET_PERCENT),
        *(color, color, colorref(style.shade), colorref(SHADOW_COLOR), catalogue.no_border, color),
    )


def _tab_set(tabs: tuple[TabStop, ...]) -> bytes:
    return struct.pack("<4xI", len(tabs)) + b"".join(
        struct.pack(
            "<iBB2x",
            doubled_hwpunits(tab.position_pt),
            codes.TAB_ALIGNMENTS[tab.align].hwp5,
            codes.LINE_KINDS["dot"].hwp5 if tab.leader else 0,
        )
        for tab in tabs
    )


def _outline_numbering() -> bytes:
    head = struct.pack("<6xhi", codes.NUMBER_GAP_PERCENT, SAME_CHAR_SHAPE)
    levels = b"".join(head + counted_text(pattern) for pattern in codes.OUTLINE_FORMATS)
    return levels + struct.pack("<2x7I", *[1] * len(codes.OUTLINE_FORMATS))


def _para_shape(style: ParagraphStyle, catalogue: Catalogue) -> bytes:
    spacing_kind = codes.LINE_SPACINGS[style.line_spacing_kind].hwp5
    in_units = round if style.line_spacing_kind == "percent" else doubled_hwpunits
    spacing = in_units(style.line_spacing)
    flags = (
        spacing_kind
        | codes.ALIGNMENTS[style.align].hwp5 << 2
        | style.break_hangul_anywhere << 7
        | style.page_break_before << 19
    )
    left, right, before, after = map(doubled_hwpunits, style.margins)
    return struct.pack(
        "<I6iH2xH12xIi",
        *(flags, left, right, doubled_hwpunits(style.indent_pt), before, after, spacing),
        *(catalogue.tab_sets.number(style.tabs), catalogue.border_fills.number(style.border_fill)),
        *(spacing_kind, spacing),
    )


def _normal_style() -> bytes:
    names = counted_text("바탕글") + counted_text("Normal")
    return names + struct.pack("<2xH6x", codes.KOREAN_LANGUAGE_ID)
