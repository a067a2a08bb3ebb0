"""Random damage to documents: to the file's bytes, and to the records or XML inside it."""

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


def corrupted(data: bytes, random: Random) -> bytes:
    """As by a bad disk or download. What is left must hold the same tables or be refused."""
    if random.random() < 0.2:
        return data[: random.choice((1, 512)) * random.randrange(len(data)) % len(data)]
    result = bytearray(data)
    for _ in range(random.choice((1, 1, 2, 8))):
        # The ends of a file hold its container's tables.
        reach = random.choice((len(data), min(len(data), 1536)))
        start = random.choice((1, -1)) * random.randrange(reach) % len(data)
        extreme = struct.pack("<I", random.choice(EXTREMES))[: random.choice((1, 2, 4))]
        patch = random.choice((extreme, random.randbytes(random.choice((1, 4)))))
        result[start : start + len(patch)] = patch
    return bytes(result)


def rewritten(data: bytes, random: Random) -> bytes:
    """As by a faulty writer: a sound container around damaged contents."""
    if data.startswith(b"PK"):
        return _rewritten_hwpx(data, random)
    if data.startswith(olefile.MAGIC):
        return _rewritten_hwp5(data, random)
    return _changed_xml(data, random)


def _rewritten_hwp5(data: bytes, random: Random) -> bytes:
    root: dict[str, Any] = {}
    with olefile.OleFileIO(io.BytesIO(data)) as ole:
        for *storages, name in ole.listdir():
            holder = root
            for storage in storages:
                holder = holder.setdefault(storage, {})
            holder[name] = ole.openstream([*storages, name]).read()
    holder, name = random.choice([(root, "DocInfo"), *3 * [(root["BodyText"], "Section0")]])
    compressed = root["FileHeader"][36] & 1
    stream = zlib.decompress(holder[name], -15) if compressed else holder[name]
    stream = (
        corrupted(stream, random) if random.random() < 0.2 else _changed_records(stream, random)
    )
    holder[name] = zlib.compress(stream, 1, wbits=-15) if compressed else stream
    return write_compound_file(root)


def split_records(stream: bytes) -> list[tuple[int, int, bytes]]:
    """Tag, level and payload."""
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


def _changed_records(stream: bytes, random: Random) -> bytes:
    records = split_records(stream)
    for _ in range(random.choice((1, 1, 3))):
        # By tag first, so that rare records get their share.
        wanted = random.choice(sorted({tag for tag, _, _ in records}))
        index = random.choice([i for i, record in enumerate(records) if record[0] == wanted])
        tag, level, payload = records[index]
        records[index : index + 1] = random.choice(
            (
                [],
                [records[index]] * 2,
                [random.choice(records)],
                [(random.choice(RECORD_TAGS), level, payload)],
                [(tag, max(level + random.choice((-1, 1)), 0), payload)],
                [(tag, level, payload[: random.randrange(len(payload) + 1)])],
                [(tag, level, random.choice(CONTROL_IDS) + payload[4:])],
                *4 * [[(tag, level, corrupted(payload or b"\0", random))]],
            )
        )
    return b"".join(
        struct.pack("<II", tag | level << 10 | 0xFFF << 20, len(payload)) + payload
        for tag, level, payload in records
    )


def _rewritten_hwpx(data: bytes, random: Random) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    name = "Contents/" + random.choice(("content.hpf", "header.xml", *3 * ["section0.xml"]))
    parts[name] = _changed_xml(parts[name], random)
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return out.getvalue()


def _changed_xml(data: bytes, random: Random) -> bytes:
    if random.random() < 0.1:
        return corrupted(data, random)
    root = etree.fromstring(data)
    by_tag: dict[object, list[etree._Element]] = {}
    for element in root.iterdescendants(etree.Element):
        by_tag.setdefault(element.tag, []).append(element)
    groups = list(by_tag.values())
    for _ in range(random.choice((1, 2, 6))):
        element, other = (random.choice(random.choice(groups)) for _ in range(2))
        action, parent = random.randrange(8), element.getparent()
        if action == 0 and parent is not None:
            parent.remove(element)
        elif action == 1:
            element.append(copy.deepcopy(other))
        elif action == 2:
            element.tag = other.tag
        elif action == 3:
            element.text = random.choice(ODD_VALUES)
        elif element.attrib:
            element.set(random.choice(element.keys()), random.choice(ODD_VALUES))
    return etree.tostring(root)
