"""olefile, with the checks that it needs on damaged files."""

import io
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import olefile

from hwpgt.hwp.limits import MAX_STREAMS
from hwpgt.hwp.refusals import damaged, too_large, truncated

OLE_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_HEADER = struct.Struct("<30xHH10xII12xI4xI")
_SECTOR_SHIFTS, _MINI_SECTOR_SHIFT = (9, 12), 6
_SMALLEST_SECTOR_BYTES = 512
_DIRECTORY_ENTRY_BYTES = 128
_OLE_FAULTS = (OSError, ValueError, IndexError, OverflowError, RecursionError, struct.error)


class _CheckedFile(olefile.OleFileIO):  # type: ignore[type-arg]
    """olefile takes a sector that is not there for the end of a stream."""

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
        """Refuse a file that ends before one of its streams does, even one that is never read.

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
        """Endless if it loops."""
        while sector <= olefile.MAXREGSECT:
            self._require(sector)
            yield sector
            sector = self.fat[sector]

    def _require(self, sector: int) -> None:
        if sector >= self.nb_sect:
            raise truncated("its last sectors are missing")


class OleFile:
    """Stream names are paths with `/`, in any case."""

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
