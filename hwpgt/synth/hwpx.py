"""Writes a Document as an HWPX file.

The sections are written first, which numbers their styles. header.xml then lists those styles, and
the parts go into a ZIP archive. XML is built as strings, since a tree of a 50,000-cell table would
take ten times the memory.
"""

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
    Section,
    TextRun,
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

# The package
_PACKAGE, _PREVIEW = "Contents/content.hpf", "Preview/PrvText.txt"
_UNCOMPRESSED = ("mimetype", "version.xml")
_MS_DOS = 0

# XML
_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes" ?>'
_NAMESPACES = {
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

# A section: page set-up, paragraphs and tables
_UNSIGNED_RANGE = 1 << 32
"""Hancom writes a negative offset as its unsigned 32-bit value."""

# header.xml: fonts and styles
_XML_VERSION = "1.4"
_TRUE_UNITS = {"hp:required-namespace": "http://www.hancom.co.kr/hwpml/2016/HwpUnitChar"}
_SAME_CHAR_STYLE = 0xFFFFFFFF


# The package


def write_hwpx(document: Document) -> bytes:
    """Writes text and tables, with their styles. Anything else raises ValueError."""
    catalogue = Catalogue()
    sections = {
        f"section{index}": _section_xml(section, catalogue)
        for index, section in enumerate(document.sections)
    }
    contents = {"header": _header(catalogue, len(sections)), **sections}
    preview = preview_text(document)
    caret = _element("ha:CaretPosition", listIDRef=0, paraIDRef=0, pos=0)
    parts = {
        "mimetype": "application/hwp+zip",
        "version.xml": _version(),
        **{f"Contents/{name}.xml": xml for name, xml in contents.items()},
        _PREVIEW: preview,
        "settings.xml": _part("ha:HWPApplicationSetting", caret),
        _PACKAGE: _package(list(contents), title=preview.partition("\r")[0]),
        "META-INF/container.xml": _container(),
        "META-INF/manifest.xml": _part("odf:manifest"),
    }
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, text in parts.items():
            # A bare ZipInfo is dated 1980, so neither the clock nor the system shows in the bytes.
            member = ZipInfo(name)
            member.create_system = _MS_DOS
            archive.writestr(member, text, ZIP_STORED if name in _UNCOMPRESSED else ZIP_DEFLATED)
    return buffer.getvalue()


def _version() -> str:
    return _part(
        "hv:HCFVersion",
        tagetApplication="WORDPROCESSOR",  # the format's own spelling
        major=5,
        minor=1,
        micro=0,
        buildNumber=1,
        os=1,
        xmlVersion=_XML_VERSION,
        application="hwpgt",
        appVersion="1",
    )


def _file(tag: str, media_type: str, **attributes: str) -> str:
    return _element(tag, **attributes, **{"media-type": media_type})


def _package(names: Sequence[str], title: str) -> str:
    paths = {name: f"Contents/{name}.xml" for name in names} | {"settings": "settings.xml"}
    items = (_file("opf:item", "application/xml", id=id_, href=path) for id_, path in paths.items())
    return _part(
        "opf:package",
        _element(
            "opf:metadata", _element("opf:title", escape(title)), _element("opf:language", "ko")
        ),
        _element("opf:manifest", *items),
        _element(
            "opf:spine", *(_element("opf:itemref", idref=name, linear="yes") for name in names)
        ),
        **dict.fromkeys(["version", "unique-identifier", "id"], ""),
    )


def _container() -> str:
    types = {_PACKAGE: "application/hwpml-package+xml", _PREVIEW: "text/plain"}
    roots = (_file("ocf:rootfile", kind, **{"full-path": path}) for path, kind in types.items())
    return _part("ocf:container", _element("ocf:rootfiles", *roots))


# XML


def _element(tag: str, /, *children: str, **attributes: str | int) -> str:
    """Children are markup, so text must be escaped first. A bool is written 0 or 1."""
    opening = tag + "".join(
        f" {name}={quoteattr(value)}" if isinstance(value, str) else f' {name}="{value:d}"'
        for name, value in attributes.items()
    )
    content = "".join(children)
    return f"<{opening}>{content}</{tag}>" if content else f"<{opening}/>"


def _part(tag: str, /, *children: str, **attributes: str | int) -> str:
    """Returns a whole XML file, with its declaration and namespaces."""
    prefixes = {tag.partition(":")[0], "hc", "hp"}
    declared = {f"xmlns:{prefix}": _NAMESPACES[prefix] for prefix in sorted(prefixes)}
    return _DECLARATION + _element(tag, *children, **declared, **attributes)


def _zeros(names: str) -> Mapping[str, int]:
    """Gives the attributes that Hancom always writes, for features that are off."""
    return dict.fromkeys(names.split(), 0)


def _sides(margins: Margins) -> Mapping[str, int]:
    return {side: hwpunits(length_pt) for side, length_pt in margins._asdict().items()}


# A section: page set-up, paragraphs and tables


_CONTROL_ELEMENTS = {
    "\n": _element("hp:lineBreak"),
    "\t": _element("hp:tab", width=0, leader=0, type=1),
}


def _section_xml(section: Section, catalogue: Catalogue) -> str:
    first, *others = section.paragraphs or [Paragraph()]
    opening = _paragraph(first, catalogue, section.page)
    return _part("hs:sec", opening, *(_paragraph(other, catalogue) for other in others))


def _paragraph(paragraph: Paragraph, catalogue: Catalogue, page: PageSetup | None = None) -> str:
    """A section's first paragraph carries its `page`."""
    runs: list[tuple[CharStyle, str]] = []
    if page or paragraph.columns:
        definition = _section_definition(page, catalogue) if page else ""
        runs.append((paragraph.end_style, definition + _columns(paragraph.columns or Columns())))
    for item in writable_items(paragraph):
        if isinstance(item, TextRun):
            runs.append((item.style, _element("hp:t", escape(item.text, _CONTROL_ELEMENTS))))
        else:
            runs.append((paragraph.end_style, _table(item, catalogue) + _element("hp:t")))
    if not runs or runs[-1][0] != paragraph.end_style:
        runs.append((paragraph.end_style, ""))
    return _element(
        "hp:p",
        *(
            _element("hp:run", content, charPrIDRef=catalogue.char_styles.number(style))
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
    # The paper is stored upright, and "WIDELY" is Hancom's word for printing it so.
    width, height = sorted(map(hwpunits, [page.width_pt, page.height_pt]))
    header, footer = hwpunits(page.header_pt), hwpunits(page.footer_pt)
    offsets = _element("hp:offset", **_sides(Margins(*[codes.PAGE_BORDER_OFFSET_PT] * 4)))
    return _element(
        "hp:secPr",
        _element("hp:grid", **_zeros("lineGrid charGrid wonggojiFormat")),
        _element("hp:startNum", pageStartsOn="BOTH", **_zeros("page pic tbl equation")),
        _element(
            "hp:visibility",
            border="SHOW_ALL",
            fill="SHOW_ALL",
            **_zeros("hideFirstHeader hideFirstFooter hideFirstMasterPage hideFirstPageNum"),
            **_zeros("hideFirstEmptyLine showLineNumber"),
        ),
        _element("hp:lineNumberShape", **_zeros("restartType countBy distance startNumber")),
        _element(
            "hp:pagePr",
            _element("hp:margin", header=header, footer=footer, gutter=0, **_sides(page.margins)),
            landscape="NARROWLY" if page.width_pt > page.height_pt else "WIDELY",
            width=width,
            height=height,
            gutterType="LEFT_ONLY",
        ),
        _note_style("hp:footNotePr", "EACH_COLUMN"),
        _note_style("hp:endNotePr", "END_OF_DOCUMENT"),
        *(
            _element(
                "hp:pageBorderFill",
                offsets,
                type=pages,
                borderFillIDRef=catalogue.no_border,
                textBorder="PAPER",
                fillArea="PAPER",
                **_zeros("headerInside footerInside"),
            )
            for pages in ("BOTH", "EVEN", "ODD")
        ),
        id="",
        textDirection="HORIZONTAL",
        spaceColumns=hwpunits(codes.COLUMN_GAP_PT),
        tabStop=codes.doubled_hwpunits(codes.DEFAULT_TAB_PT),
        outlineShapeIDRef=1,
        **_zeros("memoShapeIDRef textVerticalWidthHead masterPageCnt"),
    )


def _note_style(tag: str, place: str) -> str:
    above, below, between = map(hwpunits, codes.NOTE_SPACING_PT)
    length = codes.USUAL_NOTE_LINE_LENGTH
    return _element(
        tag,
        _element("hp:autoNumFormat", type="DIGIT", prefixChar="", suffixChar=")", supscript=0),
        _element("hp:noteLine", length=length, type="SOLID", width="0.12 mm", color=BLACK),
        _element("hp:noteSpacing", betweenNotes=between, belowLine=below, aboveLine=above),
        _element("hp:numbering", type="CONTINUOUS", newNum=1),
        _element("hp:placement", place=place, beneathText=0),
    )


def _columns(columns: Columns) -> str:
    layout = _element(
        "hp:colPr",
        id="",
        type="NEWSPAPER",
        layout="LEFT",
        colCount=columns.count,
        sameSz=1,
        sameGap=hwpunits(columns.gap_pt),
    )
    return _element("hp:ctrl", layout)


def _table(table: NativeTable, catalogue: Catalogue) -> str:
    number, margins = catalogue.next_table(), usual_margins(table)
    rows: list[list[str]] = [[] for _ in range(table.n_rows)]
    for cell in table.cells:
        rows[cell.row].append(_cell(cell, margins, catalogue))
    return _element(
        "hp:tbl",
        _placement(table.placement),
        _caption(table.caption, table.placement, catalogue) if table.caption else "",
        _element("hp:inMargin", **_sides(margins)),
        *(_element("hp:tr", *cells) for cells in rows),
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
    size = _element(
        "hp:sz",
        width=hwpunits(placement.width_pt),
        widthRelTo="ABSOLUTE",
        height=hwpunits(placement.height_pt),
        heightRelTo="ABSOLUTE",
        protect=0,
    )
    position = _element(
        "hp:pos",
        treatAsChar=placement.inline,
        flowWithText=1,
        **_zeros("affectLSpacing allowOverlap holdAnchorAndSO"),
        vertRelTo=codes.Y_ORIGINS[placement.y_from].hwpx,
        horzRelTo=codes.X_ORIGINS[placement.x_from].hwpx,
        vertAlign=codes.Y_ALIGNMENTS[placement.y_align].hwpx,
        horzAlign=codes.X_ALIGNMENTS[placement.x_align].hwpx,
        vertOffset=hwpunits(placement.y_pt) % _UNSIGNED_RANGE,
        horzOffset=hwpunits(placement.x_pt) % _UNSIGNED_RANGE,
    )
    return size + position + _element("hp:outMargin", **_sides(placement.margins))


def _caption(caption: Caption, of: Placement, catalogue: Catalogue) -> str:
    return _element(
        "hp:caption",
        _sub_list(caption.paragraphs, catalogue),
        side=codes.CAPTION_SIDES[caption.side].hwpx,
        fullSz=0,
        width=hwpunits(codes.SIDE_CAPTION_WIDTH_PT),
        gap=hwpunits(caption.gap_pt),
        lastWidth=hwpunits(of.width_pt),
    )


def _cell(cell: NativeCell, table_margins: Margins, catalogue: Catalogue) -> str:
    return _element(
        "hp:tc",
        _sub_list(cell.paragraphs, catalogue, cell.align, cell.vertical_text, cell.one_line),
        _element("hp:cellAddr", colAddr=cell.col, rowAddr=cell.row),
        _element("hp:cellSpan", colSpan=cell.col_span, rowSpan=cell.row_span),
        _element("hp:cellSz", width=hwpunits(cell.width_pt), height=hwpunits(cell.height_pt)),
        _element("hp:cellMargin", **_sides(cell.margins)),
        name="",
        header=cell.header,
        hasMargin=cell.margins != table_margins,
        **_zeros("protect editable dirty"),
        borderFillIDRef=catalogue.border_fills.number(cell.border_fill),
    )


def _sub_list(
    paragraphs: Sequence[Paragraph],
    catalogue: Catalogue,
    align: str = "top",
    vertical: bool = False,
    one_line: bool = False,
) -> str:
    return _element(
        "hp:subList",
        *(_paragraph(paragraph, catalogue) for paragraph in paragraphs or [Paragraph()]),
        id="",
        textDirection="VERTICALALL" if vertical else "HORIZONTAL",
        lineWrap="SQUEEZE" if one_line else "BREAK",
        vertAlign=codes.Y_ALIGNMENTS[align].hwpx,
        **_zeros("linkListIDRef linkListNextIDRef textWidth textHeight hasTextRef hasNumRef"),
    )


# header.xml: fonts and styles


def _header(catalogue: Catalogue, n_sections: int) -> str:
    catalogue.complete()
    chars, paragraphs = enumerate(catalogue.char_styles), enumerate(catalogue.paragraph_styles)
    references = _element(
        "hh:refList",
        _counted("hh:fontfaces", (_faces(script, catalogue) for script in Script)),
        _counted("hh:borderFills", (_border_fill(b, catalogue) for b in catalogue.border_fills)),
        _counted("hh:charProperties", (_char_style(*each, catalogue) for each in chars)),
        _counted("hh:tabProperties", (_tab_set(*each) for each in enumerate(catalogue.tab_sets))),
        _counted("hh:numberings", [_outline_numbering()]),
        _counted("hh:paraProperties", (_paragraph_style(*each, catalogue) for each in paragraphs)),
        _counted("hh:styles", [_normal_style()]),
    )
    return _part(
        "hh:head",
        _element("hh:beginNum", page=1, footnote=1, endnote=1, pic=1, tbl=1, equation=1),
        references,
        _element(
            "hh:compatibleDocument", _element("hh:layoutCompatibility"), targetProgram="HWP201X"
        ),
        version=_XML_VERSION,
        secCnt=n_sections,
    )


def _counted(tag: str, items: Iterable[str]) -> str:
    listed = list(items)
    return _element(tag, *listed, itemCnt=len(listed))


def _color(color: str | None) -> str:
    return color.upper() if color else "none"


def _faces(script: Script, catalogue: Catalogue) -> str:
    fonts = [
        _element("hh:font", id=number, face=name, type="TTF", isEmbedded=0)
        for number, name in enumerate(catalogue.fonts[script])
    ]
    return _element("hh:fontface", *fonts, lang=script.name, fontCnt=len(fonts))


def _border_fill(used: BorderFill, catalogue: Catalogue) -> str:
    straight = _zeros("Crooked isCounter")
    return _element(
        "hh:borderFill",
        _element("hh:slash", type="CENTER" if used.slash else "NONE", **straight),
        _element("hh:backSlash", type="CENTER" if used.backslash else "NONE", **straight),
        _rule("hh:leftBorder", used.left),
        _rule("hh:rightBorder", used.right),
        _rule("hh:topBorder", used.top),
        _rule("hh:bottomBorder", used.bottom),
        _rule("hh:diagonal", used.slash or used.backslash),
        _element("hc:fillBrush", _brush(used.fill)) if used.fill else "",
        id=catalogue.border_fills.number(used),
        centerLine="NONE",
        **_zeros("threeD shadow breakCellSeparateLine"),
    )


def _rule(tag: str, border: Border | None) -> str:
    if border is None:
        return _element(tag, type="NONE", width="0.1 mm", color=BLACK)
    width_mm = codes.RULE_WIDTHS_MM[codes.rule_width_index(border.width_pt)]
    kind = codes.LINE_KINDS[border.kind].hwpx
    return _element(tag, type=kind, width=f"{width_mm} mm", color=_color(border.color))


def _brush(fill: Fill) -> str:
    if gradient := fill.gradient:
        centre = codes.GRADIENT_CENTRE_PERCENT
        return _element(
            "hc:gradation",
            *(_element("hc:color", value=_color(color)) for color in gradient.colors),
            type="RADIAL" if gradient.radial else "LINEAR",
            angle=round(gradient.angle_deg),
            **dict.fromkeys(["centerX", "centerY", "stepCenter"], centre),
            step=codes.GRADIENT_STEPS,
            colorNum=len(gradient.colors),
            alpha=0,
        )
    hatch = {"hatchStyle": "SLASH"} if fill.hatch_color else {}
    face, lines = _color(fill.color), _color(fill.hatch_color or BLACK)
    return _element("hc:winBrush", faceColor=face, hatchColor=lines, **hatch, alpha=0)


def _char_style(number: int, style: CharStyle, catalogue: Catalogue) -> str:
    def by_script(tag: str, values: Iterable[int]) -> str:
        return _element(tag, **{s.name.lower(): v for s, v in zip(Script, values, strict=True)})

    color, underline = _color(style.color), "BOTTOM" if style.underline else "NONE"
    return _element(
        "hh:charPr",
        by_script("hh:fontRef", catalogue.font_numbers(style)),
        by_script("hh:ratio", (percent(script.width) for script in style.scripts)),
        by_script("hh:spacing", (percent(script.spacing) for script in style.scripts)),
        by_script("hh:relSz", (percent(script.size) for script in style.scripts)),
        by_script("hh:offset", (percent(script.offset) for script in style.scripts)),
        _element("hh:italic") * style.italic,
        _element("hh:bold") * style.bold,
        _element("hh:underline", type=underline, shape="SOLID", color=color),
        _element("hh:strikeout", shape="SOLID" if style.strike else "NONE", color=color),
        _element("hh:supscript") * style.superscript,
        _element("hh:subscript") * style.subscript,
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
    case = _element("hp:case", markup(hwpunits), **_TRUE_UNITS)
    return _element("hp:switch", case, _element("hp:default", markup(doubled_hwpunits)))


def _tab_set(number: int, tabs: tuple[TabStop, ...]) -> str:
    def stop(tab: TabStop) -> str:
        kind = codes.TAB_ALIGNMENTS[tab.align].hwpx
        leader = codes.LINE_KINDS["dot"].hwpx if tab.leader else "NONE"
        return _in_both_units(
            lambda units: _element(
                "hh:tabItem", pos=units(tab.position_pt), type=kind, leader=leader
            )
        )

    return _element("hh:tabPr", *map(stop, tabs), id=number, **_zeros("autoTabLeft autoTabRight"))


def _outline_numbering() -> str:
    levels = (
        _element(
            "hh:paraHead",
            pattern,
            start=1,
            level=level,
            align="LEFT",
            textOffsetType="PERCENT",
            textOffset=codes.NUMBER_GAP_PERCENT,
            numFormat="DIGIT",
            charPrIDRef=_SAME_CHAR_STYLE,
            **_zeros("useInstWidth autoIndent widthAdjust checkable"),
        )
        for level, pattern in enumerate(codes.OUTLINE_FORMATS, 1)
    )
    return _element("hh:numbering", *levels, id=1, start=0)


def _paragraph_style(number: int, style: ParagraphStyle, catalogue: Catalogue) -> str:
    def lengths(units: Callable[[float], int]) -> str:
        names = "hc:intent", "hc:left", "hc:right", "hc:prev", "hc:next"
        margins = (
            _element(name, value=units(length_pt), unit="HWPUNIT")
            for name, length_pt in zip(names, (style.indent_pt, *style.margins), strict=True)
        )
        kind = style.line_spacing_kind
        spacing = round(style.line_spacing) if kind == "percent" else units(style.line_spacing)
        return _element("hh:margin", *margins) + _element(
            "hh:lineSpacing", type=codes.LINE_SPACINGS[kind].hwpx, value=spacing, unit="HWPUNIT"
        )

    return _element(
        "hh:paraPr",
        _element("hh:align", horizontal=codes.ALIGNMENTS[style.align].hwpx, vertical="BASELINE"),
        _element("hh:heading", type="NONE", idRef=0, level=0),
        _element(
            "hh:breakSetting",
            breakLatinWord="KEEP_WORD",
            # Hancom has these two words the wrong way round.
            breakNonLatinWord="KEEP_WORD" if style.break_hangul_anywhere else "BREAK_WORD",
            **_zeros("widowOrphan keepWithNext keepLines"),
            pageBreakBefore=style.page_break_before,
            lineWrap="BREAK",
        ),
        _element("hh:autoSpacing", **_zeros("eAsianEng eAsianNum")),
        _in_both_units(lengths),
        _element(
            "hh:border",
            borderFillIDRef=catalogue.border_fills.number(style.border_fill),
            **_zeros("offsetLeft offsetRight offsetTop offsetBottom connect ignoreMargin"),
        ),
        id=number,
        tabPrIDRef=catalogue.tab_sets.number(style.tabs),
        **_zeros("condense fontLineHeight snapToGrid suppressLineNumbers checked"),
    )


def _normal_style() -> str:
    return _element(
        "hh:style",
        type="PARA",
        name="바탕글",
        engName="Normal",
        langID=codes.KOREAN_LANGUAGE_ID,
        **_zeros("id paraPrIDRef charPrIDRef nextStyleIDRef lockForm"),
    )
