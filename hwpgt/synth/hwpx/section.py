"""Contents/sectionN.xml: page set-up, paragraphs and tables."""

from collections.abc import Sequence
from xml.sax.saxutils import escape

from hwpgt.hwp.document import (
    Caption,
    Columns,
    NativeCell,
    NativeTable,
    Paragraph,
    Placement,
    Run,
    Section,
)
from hwpgt.hwp.styles import BLACK, CharStyle, Margins, PageSetup
from hwpgt.synth import codes
from hwpgt.synth.catalogue import Catalogue, usual_margins, writable_items
from hwpgt.synth.codes import hwpunits
from hwpgt.synth.hwpx.markup import element, part, sides, zeros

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
