"""The streams of an HWP 5 file, decrypted and inflated within limits."""

import io
import re
import zlib
from enum import IntFlag

import olefile

from hwpgt.hwp.hwp5.records import Cursor
from hwpgt.hwp.limits import Allowance, Budget
from hwpgt.hwp.refusals import not_hwp, refusal, truncated

_SIGNATURE = b"HWP Document File"
_FLAGS_OFFSET = 36
_SECTION = re.compile(r"section(\d{1,6})", re.IGNORECASE)
_KEY_RECORD_BYTES = 260
_AES_BLOCK_BYTES = 16


class Flag(IntFlag):
    COMPRESSED = 1 << 0
    PASSWORD = 1 << 1
    DISTRIBUTION = 1 << 2
    DRM = 1 << 4 | 1 << 10
    CERTIFICATE = 1 << 8
    TRACKED_CHANGES = 1 << 14


class Container:
    def __init__(self, data: bytes, budget: Budget) -> None:
        self._budget = budget
        self._ole = olefile.OleFileIO(io.BytesIO(data))
        header = self._stream("FileHeader") if self._ole.exists("FileHeader") else b""
        if not header.startswith(_SIGNATURE):
            raise not_hwp("another program's file, such as Word or Excel")
        self.flags = Flag(Cursor(header, _FLAGS_OFFSET).number("I"))
        for flag in (Flag.DRM, Flag.CERTIFICATE, Flag.PASSWORD):
            if self.flags & flag:
                raise refusal(str(flag.name).lower())

    def doc_info(self) -> bytes:
        return self._content(self._stream("DocInfo"))

    def section_names(self, storage: str) -> list[str]:
        numbers = sorted(
            int(match[1])
            for path in self._ole.listdir()
            if path[0].lower() == storage.lower() and (match := _SECTION.fullmatch(path[-1]))
        )
        return [f"{storage}/Section{number}" for number in numbers]

    def section(self, name: str) -> bytes:
        stream = self._stream(name)
        if self.flags & Flag.DISTRIBUTION:
            stream = _decrypted(stream)
        return self._content(stream)

    def picture(self, name: str, compressed: bool | None) -> bytes:
        """Empty if it is missing or broken: Hancom, too, opens such a document."""
        if not self._ole.exists(f"BinData/{name}"):
            return b""
        stream = self._stream(f"BinData/{name}")
        if compressed or (compressed is None and self.flags & Flag.COMPRESSED):
            try:
                return _inflated(stream, self._budget.picture_bytes)
            except zlib.error:
                return b""
        self._budget.picture_bytes.spend(len(stream))
        return stream

    def _stream(self, name: str) -> bytes:
        data: bytes = self._ole.openstream(name).read()
        if len(data) != self._ole.get_size(name):
            raise truncated(f"{name} is incomplete")
        return data

    def _content(self, stream: bytes) -> bytes:
        if self.flags & Flag.COMPRESSED:
            return _inflated(stream, self._budget.content_bytes)
        self._budget.content_bytes.spend(len(stream))
        return stream


def _inflated(stream: bytes, allowance: Allowance) -> bytes:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    data = inflater.decompress(stream, allowance.left + 1)
    allowance.spend(len(data))
    if not inflater.eof:
        raise zlib.error("incomplete stream")
    return data


def _decrypted(stream: bytes) -> bytes:
    from hwp5.distdoc import decode_head_to_key, decrypt_tail

    head, tail = stream[4:_KEY_RECORD_BYTES], stream[_KEY_RECORD_BYTES:]
    whole_blocks = tail[: len(tail) - len(tail) % _AES_BLOCK_BYTES]
    return bytes(decrypt_tail(decode_head_to_key(head), whole_blocks))
