"""The streams of an HWP 5 file, decrypted and inflated within limits."""

import re
import struct
import zlib
from collections.abc import Iterator
from enum import IntFlag

from hwpgt.hwp.hwp5.ole import OleFile
from hwpgt.hwp.hwp5.records import Cursor, Tag, bits
from hwpgt.hwp.limits import MB, Allowance, Budget
from hwpgt.hwp.refusals import damaged, not_hwp, refusal

_SIGNATURE = b"HWP Document File"
_FLAGS_OFFSET = 36
_SECTION = re.compile(r"(bodytext|viewtext)/section(\d{1,6})")
_KEY_RECORD_BYTES = 260
_AES_BLOCK_BYTES = 16
_STUB_PROBE_BYTES = 4096


class Flag(IntFlag):
    COMPRESSED = 1 << 0
    PASSWORD = 1 << 1
    DISTRIBUTION = 1 << 2
    DRM = 1 << 4 | 1 << 10
    CERTIFICATE = 1 << 8


class Container:
    def __init__(self, data: bytes, budget: Budget) -> None:
        self._budget = budget
        self._ole = OleFile(data)
        if self._ole.names.isdisjoint(("fileheader", "docinfo", "bodytext/section0")):
            if not self._ole.names:
                raise damaged("its container is empty")
            raise not_hwp("another program's file, such as Word or Excel")
        header = self._ole.read("FileHeader")
        if not header.startswith(_SIGNATURE):
            raise damaged("its header has no signature")
        self._flags = Flag(Cursor(header, _FLAGS_OFFSET).number("I"))
        for flag in (Flag.DRM, Flag.CERTIFICATE, Flag.PASSWORD):
            if self._flags & flag:
                raise refusal(str(flag.name).lower())

    def doc_info(self) -> bytes:
        return self._content(self._ole.read("DocInfo"))

    def sections(self, n_declared: int) -> Iterator[bytes]:
        """The text that Hancom shows, which is ViewText where there is a real one."""
        encrypted = Flag.DISTRIBUTION in self._flags
        storage = "ViewText" if encrypted or self._has_plain_view_text() else "BodyText"
        matches = filter(None, map(_SECTION.fullmatch, self._ole.names))
        numbers = [int(match[2]) for match in matches if match[1] == storage.lower()]
        for number in range(max(n_declared, max(numbers, default=0) + 1)):
            stream = self._ole.read(f"{storage}/Section{number}")
            yield self._content(_decrypted(stream) if encrypted else stream)

    def picture(self, name: str, compressed: bool | None) -> bytes:
        """Empty if it is missing or broken: Hancom, too, opens such a document."""
        if f"bindata/{name.lower()}" not in self._ole.names:
            return b""
        stream = self._ole.read(f"BinData/{name}")
        self._budget.picture_bytes.spend(len(stream))
        if compressed or (compressed is None and Flag.COMPRESSED in self._flags):
            try:
                return inflated(stream, self._budget.picture_bytes)
            except zlib.error:
                return b""
        return stream

    def _has_plain_view_text(self) -> bool:
        """A document with tracked changes has one. Others may hold a stub that is not records."""
        if "viewtext/section0" not in self._ole.names:
            return False
        start = self._ole.read("ViewText/Section0")[:_STUB_PROBE_BYTES]
        if Flag.COMPRESSED in self._flags:
            try:
                start = zlib.decompressobj(-zlib.MAX_WBITS).decompress(start, 4)
            except zlib.error:
                return False
        return bits(Cursor(start).number("I"), 0, 20) == Tag.PARA_HEADER

    def _content(self, stream: bytes) -> bytes:
        if Flag.COMPRESSED in self._flags:
            return inflated(stream, self._budget.content_bytes)
        self._budget.content_bytes.spend(len(stream))
        return stream


def inflated(stream: bytes, allowance: Allowance) -> bytes:
    """Raises zlib.error if it is incomplete, or its checksum is wrong."""
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    chunks = []
    while not inflater.eof:
        chunks.append(inflater.decompress(stream, min(allowance.left + 1, 16 * MB)))
        allowance.spend(len(chunks[-1]))
        stream = inflater.unconsumed_tail
        if not chunks[-1] and not inflater.eof:
            raise zlib.error("a compressed stream ends early")
    data = b"".join(chunks)
    # Hancom appends a checksum and the length. Other writers leave them out, or zero.
    if len(inflater.unused_data) == 8:
        checksum, _ = struct.unpack("<II", inflater.unused_data)
        if checksum not in (0, zlib.crc32(data)):
            raise zlib.error("a compressed stream fails its checksum")
    return data


def _decrypted(stream: bytes) -> bytes:
    # pyhwp is slow to import, and few documents need it.
    from hwp5.distdoc import decode_head_to_key, decrypt_tail

    head, tail = stream[:_KEY_RECORD_BYTES], stream[_KEY_RECORD_BYTES:]
    if not tail or bits(Cursor(head).number("I"), 0, 10) != Tag.DISTRIBUTE_DOC_DATA:
        raise damaged("a distribution document has no key")
    whole_blocks = tail[: len(tail) - len(tail) % _AES_BLOCK_BYTES]
    return bytes(decrypt_tail(bytes(decode_head_to_key(head[4:])), whole_blocks))
