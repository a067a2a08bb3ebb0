"""HWPX's names for HWPML's elements, attributes and values."""

TAGS = {
    **{
        name.upper(): name
        for name in (
            *("head", "fontface", "font", "borderFill", "diagonal", "fillBrush", "gradation"),
            *("leftBorder", "rightBorder", "topBorder", "bottomBorder", "color", "ratio"),
            *("bold", "italic", "underline", "strikeout", "subscript", "tabItem", "style"),
            *("numbering", "paraHead", "bullet", "p", "tab", "lineBreak", "hypen", "nbSpace"),
            *("fwSpace", "markpenBegin", "markpenEnd", "insertBegin", "insertEnd", "deleteBegin"),
            *("deleteEnd", "masterPage", "autoNum", "autoNumFormat", "caption", "cellMargin"),
            *("cellzoneList", "cellzone", "header", "footer", "footNote", "endNote", "compose"),
            *("dutmal", "mainText", "subText", "fieldBegin", "fieldEnd", "hiddenComment"),
            *("equation", "script", "container", "line", "connectLine", "ellipse", "arc"),
            *("polygon", "curve", "ole", "textart", "unknownObject", "renderingInfo"),
            *("lineShape", "drawText", "textMargin", "edit", "comboBox", "listBox", "scrollBar"),
        )
    },
    "MAPPINGTABLE": "refList",
    "FACENAMELIST": "fontfaces",
    "BORDERFILLLIST": "borderFills",
    "WINDOWBRUSH": "winBrush",
    "IMAGEBRUSH": "imgBrush",
    "CHARSHAPELIST": "charProperties",
    "FONTID": "fontRef",
    "CHARSPACING": "spacing",
    "RELSIZE": "relSz",
    "CHAROFFSET": "offset",
    "SUPERSCRIPT": "supscript",
    "TABDEFLIST": "tabProperties",
    "NUMBERINGLIST": "numberings",
    "BULLETLIST": "bullets",
    "PARASHAPELIST": "paraProperties",
    "PARABORDER": "border",
    "STYLELIST": "styles",
    "SECTION": "sec",
    "TEXT": "run",
    "CHAR": "t",
    "SECDEF": "secPr",
    "PAGEDEF": "pagePr",
    "PAGEMARGIN": "margin",
    "FOOTNOTESHAPE": "footNotePr",
    "ENDNOTESHAPE": "endNotePr",
    "EXT_MASTERPAGE": "masterPage",
    "COLDEF": "colPr",
    "COLUMN": "colSz",
    "PARALIST": "subList",
    "MEMOLIST": "memogroup",
    "TABLE": "tbl",
    "ROW": "tr",
    "CELL": "tc",
    "SIZE": "sz",
    "POSITION": "pos",
    "OUTSIDEMARGIN": "outMargin",
    "INSIDEMARGIN": "inMargin",
    "PICTURE": "pic",
    "RECTANGLE": "rect",
    "POINT": "pt",
    "IMAGE": "img",
    "IMAGECLIP": "imgClip",
    "BUTTON": "btn",
    "CHECKBUTTON": "checkBtn",
    "RADIOBUTTON": "radioBtn",
}
WRAPPERS = frozenset(
    ("SHAPEOBJECT", "DRAWINGOBJECT", "SHAPECOMPONENT", "COLUMNTABLE", "FORMOBJECT", "BUTTONSET")
)
"""HWPX has no such elements: their attributes and children belong to the parent."""

ATTRIBUTES = {
    "BinItem": "binaryItemIDRef",
    "BorderFill": "borderFillIDRef",
    "CharShape": "charPrIDRef",
    "ParaShape": "paraPrIDRef",
    "TabDef": "tabPrIDRef",
    "OutlineShape": "outlineShapeIDRef",
    "RowCount": "rowCnt",
    "ColCount": "colCnt",
    "Count": "colCount",
    "SameSize": "sameSz",
    "Number": "num",
    "NumberType": "numType",
    "Superscript": "supscript",
    "Image": "useImage",
}
"""The others only lose their capital."""

CHOICES = frozenset(
    (
        *("Align", "ApplyPageType", "CircleType", "GutterType", "HatchStyle", "HeadingType"),
        *("HorzAlign", "HorzRelTo", "Leader", "LineSpacingType", "LineWrap", "NumFormat"),
        *("NumberType", "PageBreak", "Shape", "Side", "Style", "TextWrap", "Type", "Value"),
        *("VertAlign", "VertRelTo"),
    )
)
"""Attributes whose values HWPX writes in capitals, as DashDot becomes DASH_DOT."""

VALUES = {
    ("Type", "Clickhere"): "CLICK_HERE",
    ("NumberType", "Figure"): "PICTURE",
    ("Landscape", "1"): "NARROWLY",
    ("TextDirection", "1"): "VERTICAL",
    ("BreakNonLatinWord", "false"): "BREAK_WORD",
    ("Slash", "0"): "NONE",
    ("BackSlash", "0"): "NONE",
}

PARTS: dict[str, dict[str, dict[str, str]]] = {
    "CELL": {
        "cellAddr": {"colAddr": "colAddr", "rowAddr": "rowAddr"},
        "cellSpan": {"colSpan": "colSpan", "rowSpan": "rowSpan"},
        "cellSz": {"width": "width", "height": "height"},
    },
    "BORDERFILL": {"slash": {"type": "slash"}, "backSlash": {"type": "backSlash"}},
    "PARASHAPE": {
        "align": {"horizontal": "align"},
        "heading": {"type": "headingType", "idRef": "heading", "level": "level"},
        "breakSetting": {
            "breakNonLatinWord": "breakNonLatinWord",
            "pageBreakBefore": "pageBreakBefore",
        },
    },
    "SHAPECOMPONENT": {"orgSz": {"width": "oriWidth", "height": "oriHeight"}},
    "LINE": {"startPt": {"x": "startX", "y": "startY"}, "endPt": {"x": "endX", "y": "endY"}},
}
"""Children that HWPX has where HWPML has attributes, and which attribute gives which."""
