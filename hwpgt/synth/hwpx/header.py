"""Contents/header.xml: fonts and styles."""

from collections.abc import Callable, Iterable

from hwpgt.hwp.styles import (
    BLACK,
    Border,
    BorderFill,
    CharStyle,
    Fill,
    ParagraphStyle,
    Script,
    TabStop,
)
from hwpgt.synth import codes
from hwpgt.synth.catalogue import Catalogue
from hwpgt.synth.codes import doubled_hwpunits, hwpunits, percent
from hwpgt.synth.hwpx.markup import element, part, zeros

XML_VERSION = "1.4"
TRUE_UNITS = {"hp:required-namespace": "http://www.hancom.co.kr/hwpml/2016/HwpUnitChar"}
SAME_CHAR_STYLE = 0xFFFFFFFF


def header(catalogue: Catalogue, n_sections: int) -> str:
    catalogue.complete()
    chars, paragraphs = enumerate(catalogue.char_styles), enumerate(catalogue.paragraph_styles)
    references = element(
        "hh:refList",
        _counted("hh:fontfaces", (_faces(script, catalogue) for script in Script)),
        _counted("hh:borderFills", (_border_fill(b, catalogue) for b in catalogue.border_fills)),
        _counted("hh:charProperties", (_char_style(*each, catalogue) for each in chars)),
        _counted("hh:tabProperties", (_tab_set(*each) for each in enumerate(catalogue.tab_sets))),
        _counted("hh:numberings", [_outline_numbering()]),
        _counted("hh:paraProperties", (_paragraph_style(*each, catalogue) for each in paragraphs)),
        _counted("hh:styles", [_normal_style()]),
    )
    return part(
        "hh:head",
        element("hh:beginNum", page=1, footnote=1, endnote=1, pic=1, tbl=1, equation=1),
        references,
        element(
            "hh:compatibleDocument", element("hh:layoutCompatibility"), targetProgram="HWP201X"
        ),
        version=XML_VERSION,
        secCnt=n_sections,
    )


def _counted(tag: str, items: Iterable[str]) -> str:
    listed = list(items)
    return element(tag, *listed, itemCnt=len(listed))


def _color(color: str | None) -> str:
    return color.upper() if color else "none"


def _faces(script: Script, catalogue: Catalogue) -> str:
    fonts = [
        element("hh:font", id=number, face=name, type="TTF", isEmbedded=0)
        for number, name in enumerate(catalogue.fonts[script])
    ]
    return element("hh:fontface", *fonts, lang=script.name, fontCnt=len(fonts))


def _border_fill(used: BorderFill, catalogue: Catalogue) -> str:
    straight = zeros("Crooked isCounter")
    return element(
        "hh:borderFill",
        element("hh:slash", type="CENTER" if used.slash else "NONE", **straight),
        element("hh:backSlash", type="CENTER" if used.backslash else "NONE", **straight),
        _rule("hh:leftBorder", used.left),
        _rule("hh:rightBorder", used.right),
        _rule("hh:topBorder", used.top),
        _rule("hh:bottomBorder", used.bottom),
        _rule("hh:diagonal", used.slash or used.backslash),
        element("hc:fillBrush", _brush(used.fill)) if used.fill else "",
        id=catalogue.border_fills.number(used),
        centerLine="NONE",
        **zeros("threeD shadow breakCellSeparateLine"),
    )


def _rule(tag: str, border: Border | None) -> str:
    if border is None:
        return element(tag, type="NONE", width="0.1 mm", color=BLACK)
    width_mm = codes.RULE_WIDTHS_MM[codes.rule_width_index(border.width_pt)]
    kind = codes.LINE_KINDS[border.kind].hwpx
    return element(tag, type=kind, width=f"{width_mm} mm", color=_color(border.color))


def _brush(fill: Fill) -> str:
    if gradient := fill.gradient:
        centre = codes.GRADIENT_CENTRE_PERCENT
        return element(
            "hc:gradation",
            *(element("hc:color", value=_color(color)) for color in gradient.colors),
            type="RADIAL" if gradient.radial else "LINEAR",
            angle=round(gradient.angle_deg),
            **dict.fromkeys(["centerX", "centerY", "stepCenter"], centre),
            step=codes.GRADIENT_STEPS,
            colorNum=len(gradient.colors),
            alpha=0,
        )
    hatch = {"hatchStyle": "SLASH"} if fill.hatch_color else {}
    face, lines = _color(fill.color), _color(fill.hatch_color or BLACK)
    return element("hc:winBrush", faceColor=face, hatchColor=lines, **hatch, alpha=0)


def _char_style(number: int, style: CharStyle, catalogue: Catalogue) -> str:
    def by_script(tag: str, values: Iterable[int]) -> str:
        return element(tag, **{s.name.lower(): v for s, v in zip(Script, values, strict=True)})

    color, underline = _color(style.color), "BOTTOM" if style.underline else "NONE"
    return element(
        "hh:charPr",
        by_script("hh:fontRef", catalogue.font_numbers(style)),
        by_script("hh:ratio", (percent(script.width) for script in style.scripts)),
        by_script("hh:spacing", (percent(script.spacing) for script in style.scripts)),
        by_script("hh:relSz", (percent(script.size) for script in style.scripts)),
        by_script("hh:offset", (percent(script.offset) for script in style.scripts)),
        element("hh:italic") * style.italic,
        element("hh:bold") * style.bold,
        element("hh:underline", type=underline, shape="SOLID", color=color),
        element("hh:strikeout", shape="SOLID" if style.strike else "NONE", color=color),
        element("hh:supscript") * style.superscript,
        element("hh:subscript") * style.subscript,
        id=number,
        height=hwpunits(style.size_pt),
        textColor=color,
        shadeColor=_color(style.shade),
        useFontSpace=style.font_space,
        useKerning=0,
        symMark="NONE",
        borderFillIDRef=catalogue.no_border,
    )


def _in_both_units(markup: Callable[[Callable[[float], int]], str]) -> str:
    """Newer versions read true lengths from the case; older ones, doubled from the default."""
    case = element("hp:case", markup(hwpunits), **TRUE_UNITS)
    return element("hp:switch", case, element("hp:default", markup(doubled_hwpunits)))


def _tab_set(number: int, tabs: tuple[TabStop, ...]) -> str:
    def stop(tab: TabStop) -> str:
        kind = codes.TAB_ALIGNMENTS[tab.align].hwpx
        leader = codes.LINE_KINDS["dot"].hwpx if tab.leader else "NONE"
        return _in_both_units(
            lambda units: element(
                "hh:tabItem", pos=units(tab.position_pt), type=kind, leader=leader
            )
        )

    return element("hh:tabPr", *map(stop, tabs), id=number, **zeros("autoTabLeft autoTabRight"))


def _outline_numbering() -> str:
    levels = (
        element(
            "hh:paraHead",
            pattern,
            start=1,
            level=level,
            align="LEFT",
            textOffsetType="PERCENT",
            textOffset=codes.NUMBER_GAP_PERCENT,
            numFormat="DIGIT",
            charPrIDRef=SAME_CHAR_STYLE,
            **zeros("useInstWidth autoIndent widthAdjust checkable"),
        )
        for level, pattern in enumerate(codes.OUTLINE_FORMATS, 1)
    )
    return element("hh:numbering", *levels, id=1, start=0)


def _paragraph_style(number: int, style: ParagraphStyle, catalogue: Catalogue) -> str:
    def lengths(units: Callable[[float], int]) -> str:
        names = "hc:intent", "hc:left", "hc:right", "hc:prev", "hc:next"
        margins = (
            element(name, value=units(length_pt), unit="HWPUNIT")
            for name, length_pt in zip(names, (style.indent_pt, *style.margins), strict=True)
        )
        kind = style.line_spacing_kind
        spacing = round(style.line_spacing) if kind == "percent" else units(style.line_spacing)
        return element("hh:margin", *margins) + element(
            "hh:lineSpacing", type=codes.LINE_SPACINGS[kind].hwpx, value=spacing, unit="HWPUNIT"
        )

    return element(
        "hh:paraPr",
        element("hh:align", horizontal=codes.ALIGNMENTS[style.align].hwpx, vertical="BASELINE"),
        element("hh:heading", type="NONE", idRef=0, level=0),
        element(
            "hh:breakSetting",
            breakLatinWord="KEEP_WORD",
            # Hancom has these two words the wrong way round.
            breakNonLatinWord="KEEP_WORD" if style.break_hangul_anywhere else "BREAK_WORD",
            **zeros("widowOrphan keepWithNext keepLines"),
            pageBreakBefore=style.page_break_before,
            lineWrap="BREAK",
        ),
        element("hh:autoSpacing", **zeros("eAsianEng eAsianNum")),
        _in_both_units(lengths),
        element(
            "hh:border",
            borderFillIDRef=catalogue.border_fills.number(style.border_fill),
            **zeros("offsetLeft offsetRight offsetTop offsetBottom connect ignoreMargin"),
        ),
        id=number,
        tabPrIDRef=catalogue.tab_sets.number(style.tabs),
        **zeros("condense fontLineHeight snapToGrid suppressLineNumbers checked"),
    )


def _normal_style() -> str:
    return element(
        "hh:style",
        type="PARA",
        name="바탕글",
        engName="Normal",
        langID=codes.KOREAN_LANGUAGE_ID,
        **zeros("id paraPrIDRef charPrIDRef nextStyleIDRef lockForm"),
    )
