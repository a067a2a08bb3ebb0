"""Writes an OLE compound file (MS-CFB, version 3). olefile reads these but cannot make one."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil

Storage = Mapping[str, "bytes | Storage"]

_SIGNATURE = bytes.fromhex("d0cf11e0a1b11ae1")
_MINOR_VERSION, _MAJOR_VERSION, LITTLE_ENDIAN = 0x3E, 3, 0xFFFE
_SECTOR_SHIFT, _MINI_SECTOR_SHIFT = 9, 6
_SECTOR_BYTES = 1 << _SECTOR_SHIFT
_LINKS_PER_SECTOR = _SECTOR_BYTES // 4
_MINI_STREAM_CUTOFF_BYTES = 4096
_FAT_SECTORS_IN_HEADER = 109
_DIFAT_SECTOR, _FAT_SECTOR, _END_OF_CHAIN, _FREE = -4, -3, -2, -1
_NO_ENTRY = -1
_UNUSED, _STORAGE, _STREAM, _ROOT = 0, 1, 2, 5
_RED, _BLACK = 0, 1
_ENTRY = struct.Struct("<64sHBB3i36xiQ")


@dataclass(slots=True)
class _Entry:
    name: str
    kind: int
    start: int = 0
    size: int = 0
    color: int = _BLACK
    left: int = _NO_ENTRY
    right: int = _NO_ENTRY
    child: int = _NO_ENTRY

    def packed(self) -> bytes:
        name = (self.name + "\0").encode("utf-16-le") if self.name else b""
        links = self.left, self.right, self.child
        return _ENTRY.pack(name, len(name), self.kind, self.color, *links, self.start, self.size)


class _Sectors:
    def __init__(self, shift: int) -> None:
        self._sector_bytes = 1 << shift
        self.data = bytearray()
        self.links: list[int] = []

    def add(self, data: bytes) -> int:
        """Returns the first sector of the new chain."""
        if not data:
            return _END_OF_CHAIN
        first, count = len(self.links), ceil(len(data) / self._sector_bytes)
        self.links += [*range(first + 1, first + count), _END_OF_CHAIN]
        self.data += data.ljust(count * self._sector_bytes, b"\0")
        return first


def write_compound_file(root: Storage) -> bytes:
    sectors, mini = _Sectors(_SECTOR_SHIFT), _Sectors(_MINI_SECTOR_SHIFT)
    entries = [_Entry("Root Entry", _ROOT)]

    def add_children(storage: Storage) -> int:
        first = len(entries)
        names = sorted(storage, key=lambda name: (len(name), name.upper()))
        entries.extend(_Entry(name, _STORAGE) for name in names)
        for entry in entries[first:]:
            content = storage[entry.name]
            if isinstance(content, bytes):
                holder = mini if len(content) < _MINI_STREAM_CUTOFF_BYTES else sectors
                entry.kind, entry.start, entry.size = _STREAM, holder.add(content), len(content)
            else:
                entry.child = add_children(content)
        return _link_tree(entries, range(first, first + len(names)), _full_levels(len(names)))

    entries[0].child = add_children(root)
    entries[0].start, entries[0].size = sectors.add(bytes(mini.data)), len(mini.data)
    entries += [_Entry("", _UNUSED, color=_RED)] * (-len(entries) % (_SECTOR_BYTES // _ENTRY.size))
    directory = sectors.add(b"".join(entry.packed() for entry in entries))
    mini_fat = _packed_links(mini.links)
    mini_fat_start = sectors.add(mini_fat)

    fat, difat = _table_sectors(len(sectors.links))
    links = sectors.links + [_FAT_SECTOR] * len(fat) + [_DIFAT_SECTOR] * len(difat)
    header = struct.pack(
        "<8s16x5H10x2i4x5i",
        *(
            _SIGNATURE,
            _MINOR_VERSION,
            _MAJOR_VERSION,
            LITTLE_ENDIAN,
            _SECTOR_SHIFT,
            _MINI_SECTOR_SHIFT,
        ),
        *(len(fat), directory, _MINI_STREAM_CUTOFF_BYTES),
        *(mini_fat_start, len(mini_fat) // _SECTOR_BYTES),
        *(difat[0] if difat else _END_OF_CHAIN, len(difat)),
    )
    header += _packed_links(fat[:_FAT_SECTORS_IN_HEADER], _FAT_SECTORS_IN_HEADER)
    return header + sectors.data + _packed_links(links) + _packed_difat(fat, difat)


def _full_levels(n_entries: int) -> int:
    return (n_entries + 1).bit_length() - 1


def _link_tree(entries: list[_Entry], siblings: range, black_levels: int) -> int:
    """A balanced tree is red-black when only its last, incomplete level is red."""
    if not siblings:
        return _NO_ENTRY
    middle = len(siblings) // 2
    entry = entries[siblings[middle]]
    entry.color = _BLACK if black_levels > 0 else _RED
    entry.left = _link_tree(entries, siblings[:middle], black_levels - 1)
    entry.right = _link_tree(entries, siblings[middle + 1 :], black_levels - 1)
    return siblings[middle]


def _table_sectors(n_data: int) -> tuple[range, range]:
    """Returns the sectors of the FAT and of the DIFAT. The FAT must cover these too."""
    n_fat = n_difat = 0
    while n_fat * _LINKS_PER_SECTOR < n_data + n_fat + n_difat:
        n_fat += 1
        n_difat = ceil(max(n_fat - _FAT_SECTORS_IN_HEADER, 0) / (_LINKS_PER_SECTOR - 1))
    return range(n_data, n_data + n_fat), range(n_data + n_fat, n_data + n_fat + n_difat)


def _packed_difat(fat: range, difat: range) -> bytes:
    packed, rest, listed = b"", fat[_FAT_SECTORS_IN_HEADER:], _LINKS_PER_SECTOR - 1
    for sector in difat:
        following = sector + 1 if sector + 1 in difat else _END_OF_CHAIN
        packed += _packed_links(rest[:listed], listed) + struct.pack("<i", following)
        rest = rest[listed:]
    return packed


def _packed_links(links: Sequence[int], multiple: int = _LINKS_PER_SECTOR) -> bytes:
    padded = [*links, *[_FREE] * (-len(links) % multiple)]
    return struct.pack(f"<{len(padded)}i", *padded)
