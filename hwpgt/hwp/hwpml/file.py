"""An HWPML file, read as the HWPX that it translates to."""

import base64
import re
import zlib
from functools import cache

from hwpgt.hwp.context import Context
from hwpgt.hwp.document import Document
from hwpgt.hwp.hwp5.container import inflated
from hwpgt.hwp.hwpml.translation import translate
from hwpgt.hwp.hwpx.body import BodyReader
from hwpgt.hwp.hwpx.head import read_head
from hwpgt.hwp.limits import Budget
from hwpgt.hwp.refusals import damaged, not_hwp, truncated
from hwpgt.hwp.styles import Image
from hwpgt.hwp.xml_tree import ABSENT, Node, mended, parse_xml

# The one declaration that real files have; the national law database writes it.
_NBSP_DOCTYPE = re.compile(
    rb"""<!DOCTYPE\s+HWPML\s*\[\s*<!ENTITY\s+nbsp\s+["']&#160;["']\s*>\s*]>"""
)
_PROLOG_BYTES = 4096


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

    head, sections = translate(root.child("HEAD")), root.child("BODY").all("SECTION")
    if len(sections) < max(head.number("secCnt"), 1):
        raise damaged("a section is missing")
    body = BodyReader(Context(read_head(head, picture), budget), picture, lambda _: ABSENT)
    return Document(tuple(body.section(translate(section)) for section in sections))


def _embedded(node: Node, budget: Budget) -> bytes:
    """Empty if it is missing or broken."""
    try:
        data = base64.b64decode(node.text)
        budget.picture_bytes.spend(len(data))
        return inflated(data, budget.picture_bytes) if node.flag("Compress") else data
    except (ValueError, zlib.error):
        return b""
