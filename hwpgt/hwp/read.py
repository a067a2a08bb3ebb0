"""Recognises a file by its bytes, whatever its name, and reads it."""

import gc
import re

from hwpgt.errors import DocumentError
from hwpgt.hwp.archives import ZIP_SIGNATURE
from hwpgt.hwp.document import Document
from hwpgt.hwp.hwp5.body import read_hwp5
from hwpgt.hwp.hwp5.container import OLE_SIGNATURE
from hwpgt.hwp.hwpml import read_hwpml
from hwpgt.hwp.hwpx.body import read_hwpx
from hwpgt.hwp.refusals import Budget, check_file_size, not_hwp, refusal, truncated

_HEAD_BYTES = 4096
_DRM = re.compile(rb"\x9b DRMONE|SCDSA|<## NASCA DRM|<DOCUMENT SAFER|<DOCUMENTSAFER")
_HWPML = re.compile(rb"[^<]{0,8}(?:<[?!][^<]*)*<HWPML[\s>]")
_WEB_PAGE = re.compile(rb"<(!doctype\s+html|html|head|body|script|meta)[\s>]", re.IGNORECASE)


def read_document(data: bytes) -> Document:
    """Reads HWP 5, HWPX or HWPML. Raises DocumentError, whose `code` names the cause."""
    check_file_size(len(data))
    # Reading makes millions of objects and hardly a cycle, so collecting only costs time.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return _read(data)
    finally:
        if was_collecting:
            gc.enable()


def _read(data: bytes) -> Document:
    if data.startswith(OLE_SIGNATURE):
        return read_hwp5(data, Budget())
    if data.startswith(ZIP_SIGNATURE):
        return read_hwpx(data, Budget())
    # Without its zero bytes, UTF-16 markup looks like ASCII.
    head = data[:_HEAD_BYTES].replace(b"\0", b"")
    if _HWPML.match(head):
        return read_hwpml(data, Budget())
    raise _unreadable(data, head)


def _unreadable(data: bytes, head: bytes) -> DocumentError:
    if not data.strip(b"\0 \t\r\n"):
        return refusal("empty")
    if OLE_SIGNATURE.startswith(data) or ZIP_SIGNATURE.startswith(data):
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
