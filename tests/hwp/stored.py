"""Files written record by record and element by element, apart from the project's writers."""

import io
import struct
import zipfile
import zlib

import pytest

from hwpgt.errors import DocumentError
from hwpgt.hwp.document import all_tables
from hwpgt.hwp.read import read_document
from hwpgt.hwp.text import cell_text
from hwpgt.synth.compound_file import write_compound_file


def texts(data):
    return [[cell_text(cell).text for cell in table.cells] for table in tables(data)]


def tables(data):
    return all_tables(read_document(data))


def first_cell(data):
    return cell_text(tables(data)[0].cells[0])


def refusal(data):
    with pytest.raises(DocumentError) as caught:
        read_document(data)
    return caught.value.code


# HWP 5. A record is (tag, payload, *children).


def utf16(text):
    return text.encode("utf-16-le", "surrogatepass")


def string(text):
    return struct.pack("<H", len(utf16(text)) // 2) + utf16(text)


def wide(code):
    return chr(code) + "\0" * 6 + chr(code)


def control(name, payload=b"", *children):
    return (71, name.encode()[::-1] + payload, *children)


def para(text="", *controls, shape=0, styles=((0, 0),), line_starts=(), ranges=(), last=True):
    stored = utf16(text + "\r")
    return (
        66,
        struct.pack("<IIHBB10x", len(stored) // 2 | last << 31, 0, shape, 0, 0),
        (67, stored),
        (68, b"".join(struct.pack("<II", *change) for change in styles)),
        (69, b"".join(struct.pack("<I32x", start) for start in line_starts)),
        *([(70, b"".join(struct.pack("<II3xB", *r) for r in ranges))] if ranges else []),
        *controls,
    )


def listed(*paragraphs, header=b""):
    return [(72, struct.pack("<II", len(paragraphs), 0) + header), *paragraphs]


def grid(*rows, zones=(), caption=None):
    """A cell is a paragraph or a list of them."""
    head = struct.pack(f"<IHH10x{2 * len(rows)}xHH", 0, len(rows), len(rows[0]), 0, len(zones))
    records = [*(listed(caption, header=bytes(14)) if caption else ())]
    records.append((77, head + b"".join(struct.pack("<5H", *zone) for zone in zones)))
    for row, cells in enumerate(rows):
        for col, cell in enumerate(cells):
            place = struct.pack("<4H2i8xH", col, row, 1, 1, 5000, 1000, 1)
            records += listed(*(cell if isinstance(cell, list) else [cell]), header=place)
    return control("tbl ", bytes(40), *records)


def anchored(*controls, **options):
    return para(wide(11) * len(controls), *controls, **options)


def stream(records, level=0):
    return b"".join(
        struct.pack("<II", tag | level << 10 | 0xFFF << 20, len(payload))
        + payload
        + stream(children, level + 1)
        for tag, payload, *children in records
    )


def deflated(data):
    return zlib.compress(data, wbits=-15) + struct.pack("<II", zlib.crc32(data), len(data))


def hwp5(*paragraphs, styles=(), flags=1, n_sections=1, **storages):
    info = [(16, struct.pack("<H", n_sections)), (17, bytes(72), *styles)]
    return write_compound_file(
        {
            "FileHeader": b"HWP Document File".ljust(32, b"\0") + struct.pack("<II216x", 0, flags),
            "DocInfo": deflated(stream(info)),
            "BodyText": {"Section0": deflated(stream(paragraphs))},
        }
        | storages
    )


def hwp5_cell(*paragraphs, **options):
    return hwp5(anchored(grid([list(paragraphs)])), **options)


# HWPX


def p(content="", shape=0, extra=""):
    content = content if content.startswith("<") else f"<t>{content}</t>"
    return f'<p paraPrIDRef="{shape}"><run charPrIDRef="0">{content}</run>{extra}</p>'


def tbl(*rows, extra=""):
    cells = "".join(
        "<tr>"
        + "".join(
            f'<tc borderFillIDRef="1"><subList>{cell}</subList>'
            f'<cellAddr rowAddr="{row}" colAddr="{col}"/></tc>'
            for col, cell in enumerate(cells)
        )
        + "</tr>"
        for row, cells in enumerate(rows)
    )
    return f'<tbl rowCnt="{len(rows)}" colCnt="{len(rows[0])}">{extra}{cells}</tbl>'


def sec(body, namespace="http://www.hancom.co.kr/hwpml/2011/paragraph"):
    return f'<sec xmlns="{namespace}">{body}</sec>'


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return out.getvalue()


def hwpx(body="", styles="", n_sections=1, parts=None):
    head = f'<head secCnt="{n_sections}"><refList>{styles}</refList></head>'
    return zipped(
        {
            "mimetype": "application/hwp+zip",
            "Contents/header.xml": head,
            "Contents/section0.xml": sec(body),
        }
        | (parts or {})
    )


def hwpx_cell(*paragraphs, **options):
    return hwpx(p(tbl(["".join(paragraphs)])), **options)
