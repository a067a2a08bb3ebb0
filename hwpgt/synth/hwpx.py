"""The parts of an HWPX package, put together."""

import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from xml.sax.saxutils import escape, quoteattr
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from hwpgt.hwp.document import (
    Caption,
    Columns,
    Document,
    NativeCell,
    NativeTable,
    Paragraph,
    Placement,
    Run,
    Section,
)
from hwpgt.hwp.styles import (
    BLACK,
    Border,
    BorderFill,
    CharStyle,
    Fill,
    Margins,
    PageSetup,
    ParagraphStyle,
    Script,
    TabStop,
)
from hwpgt.synth import catalogue as codes
from hwpgt.synth.catalogue import (
    Catalogue,
    doubled_hwpunits,
    hwpunits,
    percent,
    preview_text,
    usual_margins,
    writable_items,
)

# MERGED synth.hwpx.markup
# XML as strings: a tree of a 50,000-cell table would take ten times the memory.


DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes" ?>'
NAMESPACES = {
    "ha": "http://www.hancom.co.kr/hwpml/2011/app",
    "hc": "http://www.hancom.co.kr/hwpml/2011/core",
    "hh": "http://www.hancom.co.kr/hwpml/2011/head",
    "hp": "http://www.hancom.co.kr/hwpml/2011/paragraph",
    "hs": "http://www.hancom.co.kr/hwpml/2011/section",
    "hv": "http://www.hancom.co.kr/hwpml/2011/version",
    "ocf": "urn:oasis:names:tc:opendocument:xmlns:container",
    "odf": "urn:oasis:names:tc:opendocument:xmlns:manifest:1.0",
    "opf": "http://www.idpf.org/2007/opf/",
}


def element(tag: str, /, *children: str, **attributes: str | int) -> str:
    """Children are markup, so text must be escaped first. A bool is written 0 or 1."""
    opening = tag + "".join(
        f" {name}={quoteattr(value)}" if isinstance(value, str) else f' {name}="{value:d}"'
        for name, value in attributes.items()
    )
    content = "".join(children)
    return f"<{opening}>{content}</{tag}>" if content else f"<{opening}/>"


def part(tag: str, /, *children: str, **attributes: str | int) -> str:
    """A whole XML file."""
    prefixes = {tag.partition(":")[0], "hc", "hp"}
    declared = {f"xmlns:{prefix}": NAMESPACES[prefix] for prefix in sorted(prefixes)}
    return DECLARATION + element(tag, *children, **declared, **attributes)


def zeros(names: str) -> Mapping[str, int]:
    """Attributes that Hancom always writes, for features that are off."""
    return dict.fromkeys(names.split(), 0)


def sides(margins: Margins) -> Mapping[str, int]:
    return {side: hwpunits(length_pt) for side, length_pt in margins._asdict().items()}


# MERGED synth.hwpx.header
# Contents/header.xml: fonts and styles.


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


# MERGED synth.hwpx.section
# Contents/sectionN.xml: page set-up, paragraphs and tables.


UNSIGNED_RANGE = 1 << 32
"""Hancom writes a negative offset as its unsigned 32-bit value."""
CONTROL_CHARACTERS = {
    "\n": element("hp:lineBreak"),
    "\t": element("hp:tab", width=0, leader=0, type=1),
}


def section_xml(section: Section, catalogue: Catalogue) -> str:
    first, *others = section.paragraphs or [Paragraph()]
    opening = _paragraph(first, catalogue, section.page)
    return part("hs:sec", opening, *(_paragraph(other, catalogue) for other in others))


def _paragraph(paragraph: Paragraph, catalogue: Catalogue, page: PageSetup | None = None) -> str:
    """A section's first paragraph carries its `page`."""
    runs: list[tuple[CharStyle, str]] = []
    if page or paragraph.columns:
        definition = _section_definition(page, catalogue) if page else ""
        runs.append((paragraph.end_style, definition + _columns(paragraph.columns or Columns())))
    for item in writable_items(paragraph):
        if isinstance(item, Run):
            runs.append((item.style, element("hp:t", escape(item.text, CONTROL_CHARACTERS))))
        else:
            runs.append((paragraph.end_style, _table(item, catalogue) + element("hp:t")))
    if not runs or runs[-1][0] != paragraph.end_style:
        runs.append((paragraph.end_style, ""))
    return element(
        "hp:p",
        *(
            element("hp:run", content, charPrIDRef=catalogue.char_styles.number(style))
            for style, content in runs
        ),
        id=0,
        paraPrIDRef=catalogue.paragraph_styles.number(paragraph.style),
        styleIDRef=0,
        pageBreak=paragraph.break_before == "page",
        columnBreak=paragraph.break_before == "column",
        merged=0,
    )


def _section_definition(page: PageSetup, catalogue: Catalogue) -> str:
    # The sheet is stored upright, and "WIDELY" is Hancom's word for printing it so.
    width, height = sorted(map(hwpunits, [page.width_pt, page.height_pt]))
    header, footer = hwpunits(page.header_pt), hwpunits(page.footer_pt)
    offsets = element("hp:offset", **sides(Margins(*[codes.PAGE_BORDER_OFFSET_PT] * 4)))
    return element(
        "hp:secPr",
        element("hp:grid", **zeros("lineGrid charGrid wonggojiFormat")),
        element("hp:startNum", pageStartsOn="BOTH", **zeros("page pic tbl equation")),
        element(
            "hp:visibility",
            border="SHOW_ALL",
            fill="SHOW_ALL",
            **zeros("hideFirstHeader hideFirstFooter hideFirstMasterPage hideFirstPageNum"),
            **zeros("hideFirstEmptyLine showLineNumber"),
        ),
        element("hp:lineNumberShape", **zeros("restartType countBy distance startNumber")),
        element(
            "hp:pagePr",
            element("hp:margin", header=header, footer=footer, gutter=0, **sides(page.margins)),
            landscape="NARROWLY" if page.width_pt > page.height_pt else "WIDELY",
            width=width,
            height=height,
            gutterType="LEFT_ONLY",
        ),
        _note_style("hp:footNotePr", "EACH_COLUMN"),
        _note_style("hp:endNotePr", "END_OF_DOCUMENT"),
        *(
            element(
                "hp:pageBorderFill",
                offsets,
                type=pages,
                borderFillIDRef=catalogue.no_border,
                textBorder="PAPER",
                fillArea="PAPER",
                **zeros("headerInside footerInside"),
            )
            for pages in ("BOTH", "EVEN", "ODD")
        ),
        id="",
        textDirection="HORIZONTAL",
        spaceColumns=hwpunits(codes.COLUMN_GAP_PT),
        tabStop=codes.doubled_hwpunits(codes.DEFAULT_TAB_PT),
        outlineShapeIDRef=1,
        **zeros("memoShapeIDRef textVerticalWidthHead masterPageCnt"),
    )


def _note_style(tag: str, place: str) -> str:
    above, below, between = map(hwpunits, codes.NOTE_SPACING_PT)
    length = codes.USUAL_NOTE_LINE_LENGTH
    return element(
        tag,
        element("hp:autoNumFormat", type="DIGIT", prefixChar="", suffixChar=")", supscript=0),
        element("hp:noteLine", length=length, type="SOLID", width="0.12 mm", color=BLACK),
        element("hp:noteSpacing", betweenNotes=between, belowLine=below, aboveLine=above),
        element("hp:numbering", type="CONTINUOUS", newNum=1),
        element("hp:placement", place=place, beneathText=0),
    )


def _columns(columns: Columns) -> str:
    layout = element(
        "hp:colPr",
        id="",
        type="NEWSPAPER",
        layout="LEFT",
        colCount=columns.count,
        sameSz=1,
        sameGap=hwpunits(columns.gap_pt),
    )
    return element("hp:ctrl", layout)


def _table(table: NativeTable, catalogue: Catalogue) -> str:
    number, margins = catalogue.next_table(), usual_margins(table)
    rows: list[list[str]] = [[] for _ in range(table.n_rows)]
    for cell in table.cells:
        rows[cell.row].append(_cell(cell, margins, catalogue))
    return element(
        "hp:tbl",
        _placement(table.placement),
        _caption(table.caption, table.placement, catalogue) if table.caption else "",
        element("hp:inMargin", **sides(margins)),
        *(element("hp:tr", *cells) for cells in rows),
        id=number,
        zOrder=number,
        numberingType="TABLE",
        textWrap=codes.WRAPS[table.placement.wrap].hwpx,
        textFlow="BOTH_SIDES",
        lock=0,
        dropcapstyle="None",
        pageBreak=codes.PAGE_BREAKS[table.page_break].hwpx,
        repeatHeader=table.repeat_header,
        rowCnt=table.n_rows,
        colCnt=table.n_cols,
        cellSpacing=hwpunits(table.cell_spacing_pt),
        borderFillIDRef=catalogue.border_fills.number(table.border_fill),
        noAdjust=0,
    )


def _placement(placement: Placement) -> str:
    size = element(
        "hp:sz",
        width=hwpunits(placement.width_pt),
        widthRelTo="ABSOLUTE",
        height=hwpunits(placement.height_pt),
        heightRelTo="ABSOLUTE",
        protect=0,
    )
    position = element(
        "hp:pos",
        treatAsChar=placement.inline,
        flowWithText=1,
        **zeros("affectLSpacing allowOverlap holdAnchorAndSO"),
        vertRelTo=codes.Y_ORIGINS[placement.y_from].hwpx,
        horzRelTo=codes.X_ORIGINS[placement.x_from].hwpx,
        vertAlign=codes.Y_ALIGNMENTS[placement.y_align].hwpx,
        horzAlign=codes.X_ALIGNMENTS[placement.x_align].hwpx,
        vertOffset=hwpunits(placement.y_pt) % UNSIGNED_RANGE,
        horzOffset=hwpunits(placement.x_pt) % UNSIGNED_RANGE,
    )
    return size + position + element("hp:outMargin", **sides(placement.margins))


def _caption(caption: Caption, of: Placement, catalogue: Catalogue) -> str:
    return element(
        "hp:caption",
        _sub_list(caption.paragraphs, catalogue),
        side=codes.CAPTION_SIDES[caption.side].hwpx,
        fullSz=0,
        width=hwpunits(codes.SIDE_CAPTION_WIDTH_PT),
        gap=hwpunits(caption.gap_pt),
        lastWidth=hwpunits(of.width_pt),
    )


def _cell(cell: NativeCell, table_margins: Margins, catalogue: Catalogue) -> str:
    return element(
        "hp:tc",
        _sub_list(cell.paragraphs, catalogue, cell.align, cell.vertical_text, cell.one_line),
        element("hp:cellAddr", colAddr=cell.col, rowAddr=cell.row),
        element("hp:cellSpan", colSpan=cell.col_span, rowSpan=cell.row_span),
        element("hp:cellSz", width=hwpunits(cell.width_pt), height=hwpunits(cell.height_pt)),
        element("hp:cellMargin", **sides(cell.margins)),
        name="",
        header=cell.header,
        hasMargin=cell.margins != table_margins,
        **zeros("protect editable dirty"),
        borderFillIDRef=catalogue.border_fills.number(cell.border_fill),
    )


def _sub_list(
    paragraphs: Sequence[Paragraph],
    catalogue: Catalogue,
    align: str = "top",
    vertical: bool = False,
    one_line: bool = False,
) -> str:
    return element(
        "hp:subList",
        *(_paragraph(paragraph, catalogue) for paragraph in paragraphs or [Paragraph()]),
        id="",
        textDirection="VERTICALALL" if vertical else "HORIZONTAL",
        lineWrap="SQUEEZE" if one_line else "BREAK",
        vertAlign=codes.Y_ALIGNMENTS[align].hwpx,
        **zeros("linkListIDRef linkListNextIDRef textWidth textHeight hasTextRef hasNumRef"),
    )


# MERGED synth.hwpx.write
# The parts of an HWPX package, put together.


PACKAGE, PREVIEW = "Contents/content.hpf", "Preview/PrvText.txt"
UNCOMPRESSED = ("mimetype", "version.xml")
MS_DOS = 0


def write_hwpx(document: Document) -> bytes:
    """Text and tables, with their styles. Anything else raises ValueError."""
    catalogue = Catalogue()
    sections = {
        f"section{index}": section_xml(section, catalogue)
        for index, section in enumerate(document.sections)
    }
    contents = {"header": header(catalogue, len(sections)), **sections}
    preview = preview_text(document)
    caret = element("ha:CaretPosition", listIDRef=0, paraIDRef=0, pos=0)
    parts = {
        "mimetype": "application/hwp+zip",
        "version.xml": _version(),
        **{f"Contents/{name}.xml": xml for name, xml in contents.items()},
        PREVIEW: preview,
        "settings.xml": part("ha:HWPApplicationSetting", caret),
        PACKAGE: _package(list(contents), title=preview.partition("\r")[0]),
        "META-INF/container.xml": _container(),
        "META-INF/manifest.xml": part("odf:manifest"),
    }
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, text in parts.items():
            # A bare ZipInfo is dated 1980, so neither the clock nor the system shows in the bytes.
            member = ZipInfo(name)
            member.create_system = MS_DOS
            archive.writestr(member, text, ZIP_STORED if name in UNCOMPRESSED else ZIP_DEFLATED)
    return buffer.getvalue()


def _version() -> str:
    return part(
        "hv:HCFVersion",
        tagetApplication="WORDPROCESSOR",  # the format's own spelling
        major=5,
        minor=1,
        micro=0,
        buildNumber=1,
        os=1,
        xmlVersion=XML_VERSION,
        application="hwpgt",
        appVersion="1",
    )


def _file(tag: str, media_type: str, **attributes: str) -> str:
    return element(tag, **attributes, **{"media-type": media_type})


def _package(names: Sequence[str], title: str) -> str:
    paths = {name: f"Contents/{name}.xml" for name in names} | {"settings": "settings.xml"}
    items = (_file("opf:item", "application/xml", id=id_, href=path) for id_, path in paths.items())
    return part(
        "opf:package",
        element("opf:metadata", element("opf:title", escape(title)), element("opf:language", "ko")),
        element("opf:manifest", *items),
        element("opf:spine", *(element("opf:itemref", idref=name, linear="yes") for name in names)),
        **dict.fromkeys(["version", "unique-identifier", "id"], ""),
    )


def _container() -> str:
    types = {PACKAGE: "application/hwpml-package+xml", PREVIEW: "text/plain"}
    roots = (_file("ocf:rootfile", kind, **{"full-path": path}) for path, kind in types.items())
    return part("ocf:container", element("ocf:rootfiles", *roots))
