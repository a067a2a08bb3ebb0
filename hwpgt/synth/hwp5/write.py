"""The streams of an HWP 5 file, put together."""

import struct
import zlib
from itertools import chain
from uuid import UUID

from hwpgt.hwp.document import Document
from hwpgt.synth.catalogue import Catalogue, preview_text
from hwpgt.synth.hwp5.body_text import body_text
from hwpgt.synth.hwp5.compound_file import LITTLE_ENDIAN, write_compound_file
from hwpgt.synth.hwp5.doc_info import doc_info
from hwpgt.synth.hwp5.records import utf16

SIGNATURE = b"HWP Document File"
VERSION = 0x05000304
COMPRESSED = 1
LINK_DOC_BYTES = 524
SUMMARY_FORMAT = UUID("9fa2b660-1061-11d4-b4c6-006097c09d8c").bytes_le
DICTIONARY_PROPERTY, TITLE_PROPERTY, WIDE_STRING = 0, 2, 0x1F


def write_hwp(document: Document) -> bytes:
    """Text and tables, with their styles. Anything else raises ValueError."""
    catalogue = Catalogue()
    sections = {
        f"Section{index}": _deflated(body_text(section, catalogue))
        for index, section in enumerate(document.sections)
    }
    preview = preview_text(document)
    return write_compound_file(
        {
            "FileHeader": struct.pack("<32sII216x", SIGNATURE, VERSION, COMPRESSED),
            "DocInfo": _deflated(doc_info(catalogue, len(sections))),
            "BodyText": sections,
            "\x05HwpSummaryInformation": _summary(title=preview.partition("\r")[0]),
            "PrvText": utf16(preview),
            "DocOptions": {"_LinkDoc": bytes(LINK_DOC_BYTES)},
            "Scripts": {
                "JScriptVersion": _deflated(struct.pack("<2I", 1, 0)),
                "DefaultJScript": _deflated(struct.pack("<16xi", -1)),  # four empty scripts
            },
        }
    )


def _deflated(data: bytes) -> bytes:
    """As Hancom does it: gzip's body and trailer, without its header."""
    trailer = struct.pack("<2I", zlib.crc32(data), len(data))
    return zlib.compress(data, wbits=-zlib.MAX_WBITS) + trailer


def _summary(title: str) -> bytes:
    """A property set (MS-OLEPS): the title, and an empty dictionary, without which pyhwp fails."""
    stream, listing = struct.Struct("<H6x16sI16sI"), struct.Struct("<6I")
    text = utf16(title + "\0")
    value = struct.pack("<2I", WIDE_STRING, len(text) // 2) + text + bytes(-len(text) % 4)
    dictionary = struct.pack("<I", 0)
    offsets = {TITLE_PROPERTY: listing.size, DICTIONARY_PROPERTY: listing.size + len(value)}
    size = listing.size + len(value) + len(dictionary)
    return (
        stream.pack(LITTLE_ENDIAN, SUMMARY_FORMAT, 1, SUMMARY_FORMAT, stream.size)
        + listing.pack(size, len(offsets), *chain(*offsets.items()))
        + value
        + dictionary
    )
