"""Opens an HWP 5 file and gives its streams, decrypted and inflated within limits.

This is the one adapter for olefile and pyhwp. It overrides parts of olefile that are not public,
and calls pyhwp's undocumented decryption, so pyproject.toml pins both.
tests/hwp/hwp5/test_container.py names what has changed if either is upgraded.
"""

import io
import re
import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import IntFlag
from typing import Any

import olefile

from hwpgt.hwp.hwp5.records import Cursor, Tag, bits
from hwpgt.hwp.refusals import (
    MAX_STREAMS,
    MB,
    Allowance,
    Budget,
    damaged,
    not_hwp,
    refusal,
    too_large,
    truncated,
)

# The OLE file, with the checks that olefile lacks
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_HEADER = struct.Struct("<30xHH10xII12xI4xI")
_SECTOR_SHIFTS, _MINI_SECTOR_SHIFT = (9, 12), 6
_SMALLEST_SECTOR_BYTES = 512
_DIRECTORY_ENTRY_BYTES = 128
_OLE_FAULTS = (OSError, ValueError, IndexError, OverflowError, RecursionError, struct.error)

# HWP's streams
_SIGNATURE = b"HWP Document File"
_FLAGS_OFFSET = 36
_SECTION = re.compile(r"(bodytext|viewtext)/section(\d{1,6})")
_KEY_RECORD_BYTES = 260
_AES_BLOCK_BYTES = 16
_STUB_PROBE_BYTES = 4096


# The OLE file, with the checks that olefile lacks


class _CheckedFile(olefile.OleFileIO):  # type: ignore[type-arg]
    """Refuses a missing sector, which olefile would take for the end of a stream."""

    fat: Sequence[int]
    direntries: list[Any]
    minifatsect: int
    num_mini_fat_sectors: int
    nb_sect: int
    sectorsize: int

    def getsect(self, sect: int) -> bytes:
        self._require(sect)
        return super().getsect(sect)

    def loaddirectory(self, sect: int) -> None:
        self._require(sect)
        entries_per_sector = self.sectorsize // _DIRECTORY_ENTRY_BYTES
        for n_sectors, _ in enumerate(self._chain(sect), 1):
            if n_sectors * entries_per_sector > MAX_STREAMS:
                raise too_large(f"its container lists over {MAX_STREAMS:,} streams")
        super().loaddirectory(sect)

    def require_streams(self, n_bytes: int) -> None:
        """Refuses a file that ends before one of its streams does, even one that is never read.

        Only the streams can tell: a whole file may allocate sectors past its end that none uses.
        """
        streams = [
            (entry.isectStart, entry.size)
            for entry in self.direntries
            if entry and entry.entry_type != olefile.STGTY_STORAGE and not entry.is_minifat
        ]
        streams.append((self.minifatsect, self.num_mini_fat_sectors * self.sectorsize))
        seen: set[int] = set()
        for start, size in streams:
            lengths_left = range(size, 0, -self.sectorsize)
            for left, sector in zip(lengths_left, self._chain(start), strict=False):
                if sector in seen:
                    break
                seen.add(sector)
                # The header comes before sector 0.
                if (sector + 1) * self.sectorsize + min(left, self.sectorsize) > n_bytes:
                    raise truncated("it ends inside a sector")

    def _chain(self, sector: int) -> Iterator[int]:
        """Yields the sectors of a chain, without end if it loops."""
        while sector <= olefile.MAXREGSECT:
            self._require(sector)
            yield sector
            sector = self.fat[sector]

    def _require(self, sector: int) -> None:
        if sector >= self.nb_sect:
            raise truncated("its last sectors are missing")


class _OleFile:
    """Reads whole streams by name. A name is a path with `/`, in any case."""

    def __init__(self, data: bytes) -> None:
        self._n_bytes = len(data)
        with self._refusing():
            _check_header(data)
            self._file = _CheckedFile(io.BytesIO(data))
            self.names = frozenset("/".join(path).lower() for path in self._file.listdir())
            if self._file.root.size > len(data):  # type: ignore[union-attr]
                raise truncated("its small streams are incomplete")
            self._file.require_streams(len(data))

    def read(self, name: str) -> bytes:
        with self._refusing():
            if name.lower() not in self.names:
                raise OSError(f"no {name}")
            size = self._file.get_size(name)
            # olefile would follow a looping chain for as long as the declared size says.
            data = self._file.openstream(name).read() if size <= self._n_bytes else b""
        if len(data) != size:
            raise truncated(f"{name} is incomplete")
        return data

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except _OLE_FAULTS as error:
            if self._n_bytes % _SMALLEST_SECTOR_BYTES:
                raise truncated("it ends inside a sector") from error
            raise damaged(f"bad container: {error}") from error


def _check_header(data: bytes) -> None:
    shift, mini_shift, n_fat, _, n_mini_fat, n_difat = _HEADER.unpack_from(data)
    if shift not in _SECTOR_SHIFTS or mini_shift != _MINI_SECTOR_SHIFT:
        raise damaged("bad container: impossible sector size")
    n_sectors = len(data) >> shift
    sectors_per_difat = (1 << shift - 2) ** 2 // 2
    if max(n_fat, n_mini_fat) > n_sectors or n_difat > n_sectors // sectors_per_difat + 1:
        raise truncated("its last sectors are missing")


# HWP's streams


class _Flag(IntFlag):
    COMPRESSED = 1 << 0
    PASSWORD = 1 << 1
    DISTRIBUTION = 1 << 2
    DRM = 1 << 4 | 1 << 10
    CERTIFICATE = 1 << 8


class Container:
    """Gives an HWP 5 file's styles, sections and pictures as bytes, and refuses a locked file."""

    def __init__(self, data: bytes, budget: Budget) -> None:
        self._budget = budget
        self._ole = _OleFile(data)
        if self._ole.names.isdisjoint(("fileheader", "docinfo", "bodytext/section0")):
            if not self._ole.names:
                raise damaged("its container is empty")
            raise not_hwp("another program's file, such as Word or Excel")
        header = self._ole.read("FileHeader")
        if not header.startswith(_SIGNATURE):
            raise damaged("its header has no signature")
        self._flags = _Flag(Cursor(header, _FLAGS_OFFSET).number("I"))
        for flag in (_Flag.DRM, _Flag.CERTIFICATE, _Flag.PASSWORD):
            if self._flags & flag:
                raise refusal(str(flag.name).lower())

    def doc_info(self) -> bytes:
        return self._content(self._ole.read("DocInfo"))

    def sections(self, n_declared: int) -> Iterator[bytes]:
        """Yields the sections that Hancom shows, which are ViewText where there is a real one."""
        encrypted = _Flag.DISTRIBUTION in self._flags
        storage = "ViewText" if encrypted or self._has_plain_view_text() else "BodyText"
        matches = filter(None, map(_SECTION.fullmatch, self._ole.names))
        numbers = [int(match[2]) for match in matches if match[1] == storage.lower()]
        for number in range(max(n_declared, max(numbers, default=0) + 1)):
            stream = self._ole.read(f"{storage}/Section{number}")
            yield self._content(_decrypted(stream) if encrypted else stream)

    def picture(self, name: str, compressed: bool | None) -> bytes:
        """Returns no bytes if it is missing or broken: Hancom, too, opens such a document."""
        if f"bindata/{name.lower()}" not in self._ole.names:
            return b""
        stream = self._ole.read(f"BinData/{name}")
        self._budget.picture_bytes.spend(len(stream))
        if compressed or (compressed is None and _Flag.COMPRESSED in self._flags):
            try:
                return inflated(stream, self._budget.picture_bytes)
            except zlib.error:
                return b""
        return stream

    def _has_plain_view_text(self) -> bool:
        """ViewText is real if changes are tracked. Other documents may hold a stub there."""
        if "viewtext/section0" not in self._ole.names:
            return False
        start = self._ole.read("ViewText/Section0")[:_STUB_PROBE_BYTES]
        if _Flag.COMPRESSED in self._flags:
            try:
                start = zlib.decompressobj(-zlib.MAX_WBITS).decompress(start, 4)
            except zlib.error:
                return False
        return bits(Cursor(start).number("I"), 0, 20) == Tag.PARA_HEADER

    def _content(self, stream: bytes) -> bytes:
        if _Flag.COMPRESSED in self._flags:
            return inflated(stream, self._budget.content_bytes)
        self._budget.content_bytes.spend(len(stream))
        return stream


def inflated(stream: bytes, allowance: Allowance) -> bytes:
    """Inflates a stream. Raises zlib.error if it is incomplete, or its checksum is wrong."""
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
