"""Reads HWPX's header.xml, which holds the styles that the body refers to."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from hwpgt.hwp import codes
from hwpgt.hwp.codes import pt
from hwpgt.hwp.numbering import LEVELS, Bullet, Heading, Level, Numbering
from hwpgt.hwp.paragraphs import Catalogue, ParagraphFormat, on_demand
from hwpgt.hwp.refusals import check_style_count, damaged
from hwpgt.hwp.styles import (
    BLACK,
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
from hwpgt.hwp.xml_tree import ABSENT, Node

# `hp:switch`, which holds the same content for newer and for older programs
_PLAIN_LENGTHS = "/HwpUnitChar"
_UNDERSTOOD = (_PLAIN_LENGTHS, "/paragraph")

# Colours, borders and fills
Pictures = Callable[[str], Image]

_RGB = re.compile(r"#(?:00)?([0-9a-fA-F]{6})")
_MILLIMETRES = re.compile(r"\d{1,2}(\.\d+)?")

# Character and paragraph styles
_SCRIPT_NAMES = tuple(script.name.lower() for script in Script)
_PER_SCRIPT = ("fontRef", "ratio", "spacing", "relSz", "offset")
_NO_STRIKE = ("NONE", "3D")


# `hp:switch`, which holds the same content for newer and for older programs


def chosen_children(node: Node) -> Iterator[Node]:
    """Yields the children, with one branch in place of each switch."""
    for child in node.children:
        if child.tag == "switch":
            yield from chosen_children(chosen_branch(child))
        else:
            yield child


def _chosen_lengths(style: Node) -> Iterator[tuple[Node, bool]]:
    """Yields each chosen child with whether its lengths are plain. Otherwise they are doubled."""
    for child in style.children:
        if child.tag == "switch":
            branch = chosen_branch(child)
            yield from ((node, _requires(branch, _PLAIN_LENGTHS)) for node in branch.children)
        else:
            yield child, False


def chosen_branch(switch: Node) -> Node:
    case = switch.child("case")
    return case if _requires(case, *_UNDERSTOOD) else switch.child("default") or case


def _requires(case: Node, *namespace_ends: str) -> bool:
    return any(value.endswith(namespace_ends) for value in case.attributes.values())


# Colours, borders and fills


def _optional_colour(text: str) -> str | None:
    """`none` is transparent, and so is a colour with a top byte."""
    if match := _RGB.fullmatch(text):
        return "#" + match[1].lower()
    return codes.optional_colour(int(text)) if text.isdecimal() and len(text) < 11 else None


def colour(text: str) -> str:
    return _optional_colour(text) or _optional_colour("#" + text[3:]) or BLACK


def _read_border_fill(node: Node, pictures: Pictures) -> BorderFill:
    diagonal = _border(node.child("diagonal"))
    return BorderFill(
        _border(node.child("leftBorder")),
        _border(node.child("rightBorder")),
        _border(node.child("topBorder")),
        _border(node.child("bottomBorder")),
        diagonal if node.child("slash").get("type", "NONE") != "NONE" else None,
        diagonal if node.child("backSlash").get("type", "NONE") != "NONE" else None,
        read_fill(node.child("fillBrush"), pictures),
        # The names say which way the line halves the cell.
        mid_horizontal=diagonal if node.get("centerLine") in ("VERTICAL", "CROSS") else None,
        mid_vertical=diagonal if node.get("centerLine") in ("HORIZONTAL", "CROSS") else None,
    )


def read_fill(node: Node, pictures: Pictures) -> Fill | None:
    brush, picture = node.child("winBrush"), node.child("imgBrush").child("img")
    hatched = brush.get("hatchStyle", "NONE") != "NONE"
    fill = Fill(
        _optional_colour(brush.get("faceColor")),
        colour(brush.get("hatchColor")) if hatched else None,
        _gradient(node.child("gradation")),
        read_image(picture, pictures),
    )
    return None if fill == Fill() else fill


def read_image(node: Node, pictures: Pictures) -> Image | None:
    if not node:
        return None
    image = pictures(node.get("binaryItemIDRef"))
    return codes.adjusted(image, node.get("effect"), *node.numbers("bright", "contrast"))


def _border(node: Node) -> Border | None:
    kind = codes.LINE_KINDS[node.get("type", "NONE")]
    width = _MILLIMETRES.match(node.get("width"))
    width_pt = codes.border_width_pt(float(width[0]) if width else codes.BORDER_WIDTHS_MM[0])
    return Border(kind, width_pt, colour(node.get("color"))) if kind else None


def _gradient(node: Node) -> Gradient | None:
    colors = tuple(colour(stop.get("value")) for stop in node.all("color"))
    radial = node.get("type", "LINEAR") != "LINEAR"
    return Gradient(colors, radial, float(node.number("angle"))) if colors else None


# Character and paragraph styles


def read_head(head: Node, pictures: Pictures) -> Catalogue:
    if head.tag != "head":
        raise damaged("its list of styles is missing")
    lists = head.child("refList")
    check_style_count(sum(len(styles.children) for styles in lists.children))
    fonts = {
        (faces.get("lang").lower(), font.number("id")): font.get("face")
        for faces in lists.child("fontfaces").all("fontface")
        for font in faces.all("font")
    }

    def numbered(tag: str) -> dict[int, Node]:
        return {node.number("id"): node for node in chosen_children(lists.child(tag))}

    border_fill = on_demand(
        numbered("borderFills"), partial(_read_border_fill, pictures=pictures), BorderFill()
    )
    own_style = on_demand(numbered("charProperties"), partial(_char_style, fonts=fonts), None)
    base_number = lists.child("styles").child("style").number("charPrIDRef")
    base_style = own_style(base_number) or CharStyle()
    base_pt = base_style.size_pt
    tabs: Callable[[int], tuple[TabStop, ...]] = on_demand(
        numbered("tabProperties"), partial(_tab_stops, base_pt=base_pt), ()
    )
    paragraph_format = partial(
        _paragraph_format, tabs=tabs, border_fill=border_fill, base_pt=base_pt
    )
    return Catalogue(
        lambda number: own_style(number) or base_style,
        on_demand(numbered("paraProperties"), paragraph_format, ParagraphFormat()),
        border_fill,
        on_demand(numbered("numberings"), partial(_numbering, own_style=own_style), None),
        on_demand(numbered("bullets"), partial(_bullet, own_style=own_style), None),
    )


def _char_style(node: Node, fonts: dict[tuple[str, int], str]) -> CharStyle:
    columns = [node.child(tag).numbers(*_SCRIPT_NAMES) for tag in _PER_SCRIPT]
    scripts = tuple(
        codes.script_style(fonts.get((script, font)), width, spacing, size, offset)
        for script, font, width, spacing, size, offset in zip(_SCRIPT_NAMES, *columns, strict=True)
    )
    shade = _optional_colour(node.get("shadeColor"))
    return CharStyle(
        pt(node.number("height", 1000)),
        scripts,
        colour(node.get("textColor")),
        None if shade == WHITE else shade,
        bold=bool(node.child("bold")),
        italic=bool(node.child("italic")),
        underline=node.child("underline").get("type") in ("BOTTOM", "TOP"),
        strike=node.child("strikeout").get("shape", "NONE") not in _NO_STRIKE,
        superscript=bool(node.child("supscript")),
        subscript=bool(node.child("subscript")),
        font_space=node.flag("useFontSpace"),
    )


def _length_pt(node: Node, name: str, plain: bool, base_pt: float) -> float:
    stored = node.number(name)
    return codes.paragraph_pt(
        2 * stored + (node.get("unit") == "CHAR") if plain else stored, base_pt
    )


def _tab_stops(node: Node, base_pt: float) -> tuple[TabStop, ...]:
    return tuple(
        TabStop(
            _length_pt(stop, "pos", plain, base_pt),
            codes.TAB_ALIGNMENTS[stop.get("type")],
            stop.get("leader", "NONE") != "NONE",
        )
        for stop, plain in _chosen_lengths(node)
    )


def _paragraph_format(
    node: Node,
    tabs: Callable[[int], tuple[TabStop, ...]],
    border_fill: Callable[[int], BorderFill],
    base_pt: float,
) -> ParagraphFormat:
    parts = {child.tag: child for child in chosen_children(node)}
    plain = {child.tag for child, is_plain in _chosen_lengths(node) if is_plain}
    margin, spacing, heading = (parts.get(t, ABSENT) for t in ("margin", "lineSpacing", "heading"))
    left, right, before, after, indent = (
        _length_pt(margin.child(side), "value", "margin" in plain, base_pt)
        for side in ("left", "right", "prev", "next", "intent")
    )
    spacing_kind = codes.LINE_SPACINGS[spacing.get("type")]
    spacing_pt = _length_pt(spacing, "value", "lineSpacing" in plain, base_pt)
    breaks = node.child("breakSetting")
    style = ParagraphStyle(
        codes.ALIGNMENTS[node.child("align").get("horizontal")],
        Margins(left, right, before, after),
        indent,
        float(spacing.number("value", 160)) if spacing_kind == "percent" else spacing_pt,
        spacing_kind,
        # The names are the wrong way round: KEEP_WORD breaks between syllables.
        break_hangul_anywhere=breaks.get("breakNonLatinWord") != "BREAK_WORD",
        page_break_before=breaks.flag("pageBreakBefore"),
        tabs=tabs(node.number("tabPrIDRef")),
        border_fill=border_fill(node.child("border").number("borderFillIDRef")),
    )
    kind = codes.HEADINGS[heading.get("type")]
    marked = Heading(kind, heading.number("idRef"), heading.number("level")) if kind else None
    return ParagraphFormat(style, marked)


def _numbering(node: Node, own_style: Callable[[int], CharStyle | None]) -> Numbering:
    heads = {head.number("level"): head for head in chosen_children(node)}
    levels = tuple(
        Level(
            head.text,
            head.get("numFormat", "DIGIT"),
            head.number("start", 1),
            own_style(head.number("charPrIDRef", -1)),
        )
        for head in (heads.get(level + 1, ABSENT) for level in range(LEVELS))
    )
    return Numbering(levels, continues=not node.number("start", 1))


def _bullet(node: Node, own_style: Callable[[int], CharStyle | None]) -> Bullet:
    style = own_style(node.child("paraHead").number("charPrIDRef", -1))
    return Bullet(node.get("char"), style, node.flag("useImage"))
