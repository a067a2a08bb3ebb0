"""Reads HWPML, Hancom's older XML format.

Its elements, attributes and values are renamed to HWPX's, and the HWPX reader does the rest.
"""

import base64
import re
import zlib
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache

from hwpgt.hwp.document import Document
from hwpgt.hwp.hwp5.container import inflated
from hwpgt.hwp.hwpx.body import BodyReader
from hwpgt.hwp.hwpx.head import read_head
from hwpgt.hwp.paragraphs import Context
from hwpgt.hwp.refusals import Budget, damaged, not_hwp, truncated
from hwpgt.hwp.styles import Image
from hwpgt.hwp.xml_tree import ABSENT, Node, mended, parse_xml

# HWPX's names for HWPML's
_TAGS = {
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
_WRAPPERS = frozenset(
    ("SHAPEOBJECT", "DRAWINGOBJECT", "SHAPECOMPONENT", "COLUMNTABLE", "FORMOBJECT", "BUTTONSET")
)
"""HWPX has no such elements: their attributes and children belong to the parent."""

_ATTRIBUTES = {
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
"""Attributes that are not listed only lose their capital."""

_CHOICES = frozenset(
    (
        *("Align", "ApplyPageType", "CircleType", "GutterType", "HatchStyle", "HeadingType"),
        *("HorzAlign", "HorzRelTo", "Leader", "LineSpacingType", "LineWrap", "NumFormat"),
        *("NumberType", "PageBreak", "Shape", "Side", "Style", "TextWrap", "Type", "Value"),
        *("VertAlign", "VertRelTo", "Effect"),
    )
)
"""HWPX writes these attributes' values in capitals: DashDot becomes DASH_DOT."""

_VALUES = {
    ("Type", "Clickhere"): "CLICK_HERE",
    ("NumberType", "Figure"): "PICTURE",
    ("Landscape", "1"): "NARROWLY",
    ("TextDirection", "1"): "VERTICAL",
    ("BreakNonLatinWord", "false"): "BREAK_WORD",
    ("Slash", "0"): "NONE",
    ("BackSlash", "0"): "NONE",
}

_PARTS: dict[str, dict[str, dict[str, str]]] = {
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
"""HWPX has these children where HWPML has attributes. Each lists which gives which."""

# The file
# The one declaration that real files have; the national law database writes it.
_NBSP_DOCTYPE = re.compile(
    rb"""<!DOCTYPE\s+HWPML\s*\[\s*<!ENTITY\s+nbsp\s+["']&#160;["']\s*>\s*]>"""
)
_PROLOG_BYTES = 4096

# Translating elements
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_IN_CHARACTERS = re.compile(r"(-?\d{1,6}(?:\.\d+)?)ch")
_MARGIN_SIDES = {
    "intent": "indent",
    "left": "left",
    "right": "right",
    "prev": "prev",
    "next": "next",
}


# The file


def read_hwpml(data: bytes, budget: Budget) -> Document:
    budget.content_bytes.spend(len(data))
    if b"</HWPML" not in data[-_PROLOG_BYTES:].replace(b"\0", b""):
        raise truncated("its XML is never closed")
    if doctype := _NBSP_DOCTYPE.search(data, 0, _PROLOG_BYTES):
        data = data[: doctype.start()] + data[doctype.end() :].replace(b"&nbsp;", b"&#160;")
    # With no checksum, an invalid byte past the fonts and styles may well be damage.
    styles, body_tag, rest = data.partition(b"<BODY")
    root = parse_xml(mended(styles) + body_tag + rest, budget.nodes)
    if root.tag != "HWPML":
        raise not_hwp("XML of another kind")
    items = root.child("HEAD").child("MAPPINGTABLE").child("BINDATALIST").children
    stored = {node.get("Id"): node for node in root.child("TAIL").child("BINDATASTORAGE").children}
    files = {str(n): stored.get(item.get("BinData"), ABSENT) for n, item in enumerate(items, 1)}

    @cache
    def picture(item: str) -> Image:
        return Image(_embedded(files.get(item, ABSENT), budget))

    head, sections = _translate(root.child("HEAD")), root.child("BODY").all("SECTION")
    if len(sections) < max(head.number("secCnt"), 1):
        raise damaged("a section is missing")
    body = BodyReader(Context(read_head(head, picture), budget), picture, lambda _: ABSENT)
    return Document(tuple(body.section(_translate(section)) for section in sections))


def _embedded(node: Node, budget: Budget) -> bytes:
    """Returns an embedded file's bytes, or none if it is missing or broken."""
    try:
        data = base64.b64decode(node.text)
        budget.picture_bytes.spend(len(data))
        return inflated(data, budget.picture_bytes) if node.flag("Compress") else data
    except (ValueError, zlib.error):
        return b""


# Translating elements


def _translate(node: Node) -> Node:
    """Returns the HWPX element, and empties `node` so that a large document is not held twice."""
    attributes = _attributes(tuple(node.attributes.items()))
    children = list(_parts(node.tag, attributes))
    originals, node.children = node.children, []
    for original in originals:
        child = _translate(original)
        if original.tag in _WRAPPERS:
            attributes = {**child.attributes, **attributes}
            children += child.children
        elif original.tag == "PARAMARGIN":
            children += _paragraph_lengths(child.attributes)
        else:
            children.append(child)
    if node.tag == "FONT":
        attributes = {**attributes, "face": attributes.get("name", "")}
    elif node.tag == "COMPOSE":
        attributes = {"composeText": node.text.strip(), **attributes}
    translated = _node(_TAGS.get(node.tag, node.tag), attributes, children)
    translated.text, translated.tail = node.text, node.tail
    return translated


@lru_cache(maxsize=1024)
def _attributes(items: tuple[tuple[str, str], ...]) -> Mapping[str, str]:
    return {
        _ATTRIBUTES.get(name, name[:1].lower() + name[1:]): _value(name, value)
        for name, value in items
    }


def _value(name: str, value: str) -> str:
    if (name, value) in _VALUES:
        return _VALUES[name, value]
    if name in _CHOICES and value[:1].isupper():
        return _WORD_START.sub("_", value).upper()
    return value


def _parts(tag: str, attributes: Mapping[str, str]) -> Iterator[Node]:
    for part, sources in _PARTS.get(tag, {}).items():
        yield Node(part, {to: attributes[of] for to, of in sources.items() if of in attributes})


def _paragraph_lengths(attributes: Mapping[str, str]) -> list[Node]:
    sides = [
        Node(side, {"value": _length(attributes.get(source, ""))})
        for side, source in _MARGIN_SIDES.items()
    ]
    spacing = {
        "type": attributes.get("lineSpacingType", ""),
        "value": _length(attributes.get("lineSpacing", "")),
    }
    return [_node("margin", {}, sides), Node("lineSpacing", spacing)]


def _length(text: str) -> str:
    """A length in characters is stored as in HWP 5: in hundredths, doubled and made odd."""
    match = _IN_CHARACTERS.fullmatch(text)
    return str(2 * round(100 * float(match[1])) + 1) if match else text


def _node(tag: str, attributes: Mapping[str, str], children: list[Node]) -> Node:
    node = Node(tag, attributes)
    node.children = children
    return node
