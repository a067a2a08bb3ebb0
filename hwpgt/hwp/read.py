"""Recognising a file by its bytes, whatever its name, and reading it."""

import re

from hwpgt.errors import DocumentError
from hwpgt.hwp.document import Document
from hwpgt.hwp.hwp5.body import read_hwp5
from hwpgt.hwp.hwpx.package import read_hwpx
from hwpgt.hwp.limits import Budget, check_file_size
from hwpgt.hwp.refusals import not_hwp, refusal, truncated

_OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_ZIP = b"PK\x03\x04"
_HEAD_BYTES = 4096
_DRM = re.compile(rb"\x9b DRMONE|SCDSA|<## NASCA DRM|<DOCUMENT SAFER|<DOCUMENTSAFER")
_WEB_PAGE = re.compile(rb"<(!doctype\s+html|html|head|body|script|meta)[\s>]", re.IGNORECASE)


def read_document(data: bytes) -> Document:
    """Read HWP 5, HWPX or HWPML. Raises DocumentError, whose `code` names the cause."""
    check_file_size(len(data))
    if data.startswith(_OLE):
        return read_hwp5(data, Budget())
    if data.startswith(_ZIP):
        return read_hwpx(data, Budget())
    # Without its zero bytes, UTF-16 markup looks like ASCII.
    head = data[:_HEAD_BYTES].replace(b"\0", b"")
    raise _unreadable(data, head)


def _unreadable(data: bytes, head: bytes) -> DocumentError:
    if len(data) <= _HEAD_BYTES and not data.strip():
        return refusal("empty")
    if _OLE.startswith(data) or _ZIP.startswith(data):
        return truncated("only its first bytes are there")
    if head.startswith(b"HWP Document File V"):
        return refusal("hwp3")
    if _DRM.match(head):
        return refusal("drm")
    if head.startswith(b"%PDF"):
        return not_hwp("a PDF")
    if _WEB_PAGE.search(head):
        return refusal("web_page")
    return not_hwp("not a Hancom document")
