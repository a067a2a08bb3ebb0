"""Damages documents at random: the file's bytes, or the records or XML inside it."""

import copy
import io
import struct
import zipfile
import zlib
from random import Random
from typing import Any

import olefile
from lxml import etree

from hwpgt.synth.compound_file import write_compound_file

EXTREMES = (0, 1, 2, 0x7F, 0xFF, 0x7FFF, 0xFFFF, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFE, 0xFFFFFFFF)
ODD_VALUES = ("", "-1", "0", "1", "65536", "4294967295", "1e308", "nan", "９", "9" * 5000, "²", "x")
RECORD_TAGS = (*range(16, 27), *range(66, 94))
CONTROL_IDS = (b" lbt", b" osg", b"deqe", b"  nf", b"daeh", b"dces", b"dloc", b"onta", b"spct")


def corrupted(data: bytes, rng: Random) -> bytes:
    """Damages bytes as a bad disk or download does. The tables must survive, or be refused."""
    if rng.random() < 0.2:
        return data[: rng.choice((1, 512)) * rng.randrange(len(data)) % len(data)]
    result = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 8))):
        # The ends of a file hold its container's tables.
        reach = rng.choice((len(data), min(len(data), 1536)))
        start = rng.choice((1, -1)) * rng.randrange(reach) % len(data)
        extreme = struct.pack("<I", rng.choice(EXTREMES))[: rng.choice((1, 2, 4))]
        patch = rng.choice((extreme, rng.randbytes(rng.choice((1, 4)))))
        result[start : start + len(patch)] = patch
    return bytes(result)


def rewritten(data: bytes, rng: Random) -> bytes:
    """Puts damaged contents in a sound container, as a faulty writer does."""
    if data.startswith(b"PK"):
        return _rewritten_hwpx(data, rng)
    if data.startswith(olefile.MAGIC):
        return _rewritten_hwp5(data, rng)
    return _changed_xml(data, rng)


def _rewritten_hwp5(data: bytes, rng: Random) -> bytes:
    root: dict[str, Any] = {}
    with olefile.OleFileIO(io.BytesIO(data)) as ole:
        for *storages, name in ole.listdir():
            holder = root
            for storage in storages:
                holder = holder.setdefault(storage, {})
            holder[name] = ole.openstream([*storages, name]).read()
    holder, name = rng.choice([(root, "DocInfo"), *3 * [(root["BodyText"], "Section0")]])
    compressed = root["FileHeader"][36] & 1
    stream = zlib.decompress(holder[name], -15) if compressed else holder[name]
    stream = corrupted(stream, rng) if rng.random() < 0.2 else _changed_records(stream, rng)
    holder[name] = zlib.compress(stream, 1, wbits=-15) if compressed else stream
    return write_compound_file(root)


def split_records(stream: bytes) -> list[tuple[int, int, bytes]]:
    """Returns each record's tag, level and payload."""
    records, position = [], 0
    while position < len(stream):
        (header,) = struct.unpack_from("<I", stream, position)
        position, size = position + 4, header >> 20
        if size == 0xFFF:
            (size,) = struct.unpack_from("<I", stream, position)
            position += 4
        records.append((header & 0x3FF, header >> 10 & 0x3FF, stream[position : position + size]))
        position += size
    return records


def _changed_records(stream: bytes, rng: Random) -> bytes:
    records = split_records(stream)
    for _ in range(rng.choice((1, 1, 3))):
        # By tag first, so that rare records get their share.
        wanted = rng.choice(sorted({tag for tag, _, _ in records}))
        index = rng.choice([i for i, record in enumerate(records) if record[0] == wanted])
        tag, level, payload = records[index]
        records[index : index + 1] = rng.choice(
            (
                [],
                [records[index]] * 2,
                [rng.choice(records)],
                [(rng.choice(RECORD_TAGS), level, payload)],
                [(tag, max(level + rng.choice((-1, 1)), 0), payload)],
                [(tag, level, payload[: rng.randrange(len(payload) + 1)])],
                [(tag, level, rng.choice(CONTROL_IDS) + payload[4:])],
                *4 * [[(tag, level, corrupted(payload or b"\0", rng))]],
            )
        )
    return b"".join(
        struct.pack("<II", tag | level << 10 | 0xFFF << 20, len(payload)) + payload
        for tag, level, payload in records
    )


def _rewritten_hwpx(data: bytes, rng: Random) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    name = "Contents/" + rng.choice(("content.hpf", "header.xml", *3 * ["section0.xml"]))
    parts[name] = _changed_xml(parts[name], rng)
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return out.getvalue()


def _changed_xml(data: bytes, rng: Random) -> bytes:
    if rng.random() < 0.1:
        return corrupted(data, rng)
    root = etree.fromstring(data)
    by_tag: dict[object, list[etree._Element]] = {}
    for element in root.iterdescendants(etree.Element):
        by_tag.setdefault(element.tag, []).append(element)
    groups = list(by_tag.values())
    for _ in range(rng.choice((1, 2, 6))):
        element, other = (rng.choice(rng.choice(groups)) for _ in range(2))
        action, parent = rng.randrange(8), element.getparent()
        if action == 0 and parent is not None:
            parent.remove(element)
        elif action == 1:
            element.append(copy.deepcopy(other))
        elif action == 2:
            element.tag = other.tag
        elif action == 3:
            element.text = rng.choice(ODD_VALUES)
        elif element.attrib:
            element.set(rng.choice(element.keys()), rng.choice(ODD_VALUES))
    return etree.tostring(root)
