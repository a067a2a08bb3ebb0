"""header.xml: the styles that the body refers to."""

from collections.abc import Iterator

from hwpgt.hwp import codes
from hwpgt.hwp.catalogue import Catalogue, ParagraphFormat
from hwpgt.hwp.codes import pt
from hwpgt.hwp.hwpx.fills import Pictures, colour, optional_colour, read_border_fill
from hwpgt.hwp.hwpx.switch import chosen_children, chosen_lengths
from hwpgt.hwp.limits import check_style_count
from hwpgt.hwp.markers import LEVELS, Bullet, Heading, Level, Numbering
from hwpgt.hwp.refusals import damaged
from hwpgt.hwp.styles import WHITE, CharStyle, Margins, ParagraphStyle, Script, ScriptStyle, TabStop
from hwpgt.hwp.xml_tree import ABSENT, Node

_SCRIPT_NAMES = tuple(script.name.lower() for script in Script)
_NO_STRIKE = ("NONE", "3D")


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
    catalogue = Catalogue()
    for number, node in _numbered(lists, "borderFills"):
        catalogue.border_fills[number] = read_border_fill(node, pictures)
    for number, node in _numbered(lists, "charProperties"):
        catalogue.char_styles[number] = _char_style(node, fonts)
    base_style = catalogue.char_style(lists.child("styles").child("style").number("charPrIDRef"))
    base_pt = base_style.size_pt
    tabs = {n: _tab_stops(node, base_pt) for n, node in _numbered(lists, "tabProperties")}
    for number, node in _numbered(lists, "paraProperties"):
        catalogue.paragraph_formats[number] = _paragraph_format(node, tabs, catalogue, base_pt)
    for number, node in _numbered(lists, "numberings"):
        catalogue.numberings[number] = _numbering(node, catalogue)
    for number, node in _numbered(lists, "bullets"):
        style = _marker_style(node.child("paraHead"), catalogue)
        catalogue.bullets[number] = Bullet(node.get("char"), style, node.flag("useImage"))
    return catalogue


def _numbered(lists: Node, tag: str) -> Iterator[tuple[int, Node]]:
    return ((node.number("id"), node) for node in chosen_children(lists.child(tag)))


def _char_style(node: Node, fonts: dict[tuple[str, int], str]) -> CharStyle:
    font, width, spacing, size, offset = map(
        node.child, ("fontRef", "ratio", "spacing", "relSz", "offset")
    )
    scripts = tuple(
        ScriptStyle(
            fonts.get((script, font.number(script)), ScriptStyle().font),
            width.number(script) / 100 or 1.0,
            spacing.number(script) / 100,
            size.number(script) / 100 or 1.0,
            offset.number(script) / 100,
        )
        for script in _SCRIPT_NAMES
    )
    shade = optional_colour(node.get("shadeColor"))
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
        for stop, plain in chosen_lengths(node)
    )


def _paragraph_format(
    node: Node, tabs: dict[int, tuple[TabStop, ...]], catalogue: Catalogue, base_pt: float
) -> ParagraphFormat:
    parts = {child.tag: child for child in chosen_children(node)}
    plain = {child.tag for child, is_plain in chosen_lengths(node) if is_plain}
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
        tabs=tabs.get(node.number("tabPrIDRef"), ()),
        border_fill=catalogue.border_fill(node.child("border").number("borderFillIDRef")),
    )
    kind = codes.HEADINGS[heading.get("type")]
    marked = Heading(kind, heading.number("idRef"), heading.number("level")) if kind else None
    return ParagraphFormat(style, marked)


def _numbering(node: Node, catalogue: Catalogue) -> Numbering:
    heads = {head.number("level"): head for head in chosen_children(node)}
    levels = tuple(
        Level(
            head.text,
            head.get("numFormat", "DIGIT"),
            head.number("start", 1),
            _marker_style(head, catalogue),
        )
        for head in (heads.get(level + 1, ABSENT) for level in range(LEVELS))
    )
    return Numbering(levels, continues=not node.number("start", 1))


def _marker_style(head: Node, catalogue: Catalogue) -> CharStyle | None:
    return catalogue.char_styles.get(head.number("charPrIDRef", -1))
