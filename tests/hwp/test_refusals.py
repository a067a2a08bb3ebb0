import gc
import struct
import tracemalloc
from pathlib import Path

import pytest

from benchmarks.mutations import split_records
from benchmarks.reading_fuzz import outcome
from hwpgt.errors import DocumentError
from hwpgt.hwp import refusals as limits
from hwpgt.synth.compound_file import write_compound_file
from tests.hwp.stored import (
    anchored,
    control,
    deflated,
    grid,
    hwp5,
    hwpx,
    listed,
    p,
    para,
    refusal,
    sec,
    stream,
    tables,
    tbl,
    texts,
    wide,
    zipped,
)

TABLE = grid([para("가"), para("나")], [para("다"), para("라")])
BODY = stream([anchored(TABLE, last=False), para("사이", last=False), anchored(TABLE)])
TBL = tbl([p("가"), p("나")])
SECTION = "Contents/section0.xml"


def with_body(section):
    return hwp5(BodyText={"Section0": section})


@pytest.mark.parametrize(
    ("code", "data"),
    [
        ("empty", b""),
        ("empty", bytes(9000)),
        ("web_page", b"\r\n<!DOCTYPE html><html>"),
        ("web_page", "<script>alert('없는 파일')</script>".encode("utf-16")),
        ("hwp3", b"HWP Document File V3.00 \x1a\1\2\3\4\5"),
        ("drm", b"\x9b DRMONE  This Document is encrypted"),
        ("drm", b"SCDSA004"),
        ("drm", hwp5(para(), flags=1 << 4)),
        ("drm", hwp5(para(), flags=1 << 10)),
        ("certificate", hwp5(para(), flags=1 << 8)),
        ("password", hwp5(para(), flags=3)),
        ("password", hwpx(parts={"META-INF/manifest.xml": "<odf:encryption-data/>"})),
        ("not_hwp", b"%PDF-1.7"),
        ("not_hwp", zipped({"word/document.xml": ""})),
        ("not_hwp", write_compound_file({"WordDocument": b"x"})),
        ("damaged", hwp5(para(), n_sections=2)),
        ("damaged", hwp5(para(wide(11)))),
        ("damaged", hwp5(anchored(TABLE[:-2]))),
        ("damaged", hwp5(anchored(control("tbX ", *TABLE[1:])))),
        ("damaged", hwp5(anchored(control("what", b"", *listed(anchored(TABLE)))))),
        ("damaged", with_body(deflated(BODY)[:-20])),
        ("damaged", with_body(deflated(BODY)[:-8] + b"checksum")),
        ("damaged", with_body(deflated(bytes(8) + BODY))),
        ("damaged", hwpx(p(TBL), n_sections=2)),
        ("damaged", hwpx(TBL)),
        ("damaged", hwpx(p("<t><deleteBegin/></t>") + p(TBL))),
        ("damaged", hwpx(p(TBL.replace('colAddr="1"', 'colAddr="0"')))),
        ("damaged", hwpx(p(TBL.replace('rowCnt="1"', 'rowCnt="2"')))),
        ("damaged", hwpx(p(TBL.replace('rowCnt="1"', 'rowCnt="one"')))),
        ("damaged", hwpx(parts={SECTION: sec(p(TBL) * 2)[:-200]})),
        ("damaged", hwpx(parts={SECTION: ""})),
        ("damaged", hwpx(parts={SECTION: "<html/>"})),
        ("too_large", hwpx(p(TBL.replace('colCnt="2"', 'colCnt="60000"')))),
        ("too_large", hwpx(p(TBL.replace('rowCnt="1"', 'rowCnt="2000000000"')))),
        ("too_large", hwpx(p('<secPr><pagePr width="9000000" height="84188"/></secPr>'))),
        ("too_large", hwpx("<a>" * 5000 + "</a>" * 5000)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_cause_has_its_code(code, data):
    assert refusal(data) == code
    assert gc.isenabled()


@pytest.mark.parametrize("name", ["budget.hwp", "budget.hwpx"])
def test_a_cut_file_is_truncated_or_has_all_its_tables(samples, name):
    data = (samples / name).read_bytes()
    whole = texts(data)
    for length in (*range(1, len(data), 397), *range(512, len(data), 512)):
        try:
            found = texts(data[:length])
        except DocumentError as error:
            found = error.code
        assert found in (whole, "truncated"), length


def test_a_section_cut_between_records_is_damaged():
    assert len(tables(with_body(deflated(BODY)))) == 2
    assert len(tables(with_body(deflated(BODY + bytes(64))))) == 2
    end, ends = 0, []
    for _, _, payload in split_records(BODY):
        ends.append(end)
        end += 8 + len(payload)
    # The last cell's styles and lines come last, and nothing of its text is in them.
    assert {refusal(with_body(deflated(BODY[:end]))) for end in ends[:-2]} == {"damaged"}


def test_entities_and_outside_files_are_never_read(tmp_path):
    outside = tmp_path / "outside.txt"
    outside.write_text("outside")
    for declaration in (
        f'[<!ENTITY e SYSTEM "{outside.as_uri()}">]',
        '[<!ENTITY d "dddd"><!ENTITY e "&d;&d;&d;">]',
        f'SYSTEM "{outside.as_uri()}"',
    ):
        section = f"<!DOCTYPE sec {declaration}>{sec(p(tbl([p('&e;')])))}"
        assert refusal(hwpx(parts={SECTION: section})) == "unsafe_xml"


def test_nesting_is_read_up_to_the_limit():
    record, element = para("속"), p("속")
    for _ in range(limits.MAX_NESTING):
        record, element = anchored(grid([record])), p(tbl([element]))
    assert len(tables(hwp5(record))) == len(tables(hwpx(element))) == limits.MAX_NESTING
    assert (
        refusal(hwp5(anchored(grid([record])))) == refusal(hwpx(p(tbl([element])))) == "too_large"
    )


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_CELLS", 1), ("MAX_NODES", 12), ("MAX_FILE_BYTES", 100)]
)
def test_limits_hold_in_both_formats(monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    assert refusal(with_body(deflated(BODY))) == refusal(hwpx(p(TBL))) == "too_large"


def test_text_in_countless_pieces_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_RUNS", 50)
    assert refusal(hwp5(para("\n" * 60))) == refusal(hwpx(p("\uf0a7" * 60))) == "too_large"


def test_a_bomb_is_refused_without_being_inflated(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CONTENT_BYTES", limits.MB)
    filler = b" " * (64 * limits.MB)
    bombs = with_body(deflated(filler)), hwpx(parts={SECTION: filler})
    tracemalloc.start()
    codes = [refusal(bomb) for bomb in bombs]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert codes == ["too_large"] * 2
    assert peak < 16 * limits.MB


def test_a_stream_that_claims_gigabytes_is_not_followed():
    data = bytearray(with_body(deflated(BODY)))
    entry = data.index("Section0".encode("utf-16-le"))
    struct.pack_into("<I", data, entry + 120, 0xFFFFFFF0)
    assert refusal(bytes(data)) == "truncated"


@pytest.mark.parametrize("name", ["application.hwp", "application.hwpx", "features.hml"])
def test_fuzzing_gives_only_documents_and_refusals(samples, name):
    data = ((Path(__file__).parent if name.endswith("hml") else samples) / name).read_bytes()
    n_tables = len(tables(data))
    assert {outcome(data, n_tables, seed) for seed in range(200)} >= {
        "read",
        "damaged",
        "truncated",
    }


def test_unused_allocation_past_the_end_is_no_truncation():
    data = bytearray(with_body(deflated(BODY)) + bytes(512))
    last, [fat] = len(data) // 512 - 2, struct.unpack_from("<I", data, 76)
    struct.pack_into("<Ii", data, 512 * (fat + 1) + 4 * last, last + 1, -2)
    assert texts(bytes(data)) == texts(with_body(deflated(BODY)))


def test_real_documents_with_such_allocation_are_read(shared):
    files = list((shared / "corpus/train/rules").glob("*.hwp"))
    assert sum(len(tables(file.read_bytes())) for file in files) > 0


@pytest.mark.parametrize("n_bytes_cut", [1, 512, 4096])
def test_a_cut_in_a_stream_that_is_never_read_is_truncation(n_bytes_cut):
    """Hancom, unlike the project's writer, may put a stream after the container's tables."""
    data = bytearray(hwp5(anchored(TABLE), PrvImage=bytes(4096)))
    first, [fat] = len(data) // 512 - 1, struct.unpack_from("<I", data, 76)
    struct.pack_into("<8i", data, 512 * (fat + 1) + 4 * first, *range(first + 1, first + 8), -2)
    struct.pack_into("<I", data, data.index("PrvImage".encode("utf-16-le")) + 116, first)
    whole = bytes(data) + bytes(4096)
    assert len(tables(whole)) == 1
    assert refusal(whole[:-n_bytes_cut]) == "truncated"


def test_in_hwpml_an_invalid_byte_is_damage_only_in_the_text():
    data = (Path(__file__).parent / "features.hml").read_bytes()
    assert b'Name="' in data.partition(b"<BODY")[0]
    assert texts(data.replace(b'Name="', b'Name="\xb9', 1)) == texts(data)
    assert refusal(data.replace(b"<CHAR>", b"<CHAR>\xb9", 1)) == "damaged"
