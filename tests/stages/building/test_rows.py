import io
import json
from dataclasses import replace

import duckdb
import numpy as np
import pymupdf
import pytest
from PIL import Image

from hwpgt.entities import Extraction, facts_of
from hwpgt.errors import HwpgtError
from hwpgt.render.pdf import render_document
from hwpgt.stages.build import build
from hwpgt.synth import write_hwp, write_hwpx
from hwpgt.synth.build import document, paragraph, table
from hwpgt.truth.claims import Rejection
from hwpgt.truth.printed.locate import locate_tables


def pixels(row):
    return np.asarray(Image.open(io.BytesIO(row["image"]["bytes"])).convert("L"))


def test_every_sample_table_is_verified_and_twins_share_a_split(space, samples):
    summary = space.build(samples)
    [rendered] = summary.yields
    documents = space.rows("documents")
    assert rendered.verified == rendered.tables == sum(row["n_tables"] for row in documents) > 20
    assert (
        len({(row["path"].rsplit(".")[-2], row["split"]) for row in documents})
        == len(documents) / 2
    )
    rows = space.rows("tables")
    assert len({row["table_id"] for row in rows}) == len(rows)
    assert any(row["has_nested"] for row in rows)
    assert any(row["parent_index"] is not None for row in rows)
    assert any(row["fragment"] > 0 for row in rows)
    assert duckdb.sql(f"select count(*) from '{space.dataset}/tables/*.parquet'").fetchall() == [
        (len(rows),)
    ]
    assert json.loads((space.dataset / "dataset.json").read_text())["fonts"]


@pytest.mark.parametrize("rasteriser", ["pymupdf", "poppler"])
def test_all_the_ink_inside_the_cells_is_in_word_boxes(space, rasteriser):
    space.write("a.hwpx", "인건비")
    space.build(rasteriser=rasteriser, dpi=200)
    [row], [page] = space.rows("tables"), space.rows("pages")
    assert [word["text"] for word in row["words"]] == ["구분", "금액", "인건비", "△1,234"]
    ink = pixels(row) < 128
    x0, y0, x1, y1 = map(int, page["tables"][0]["crop_box"])
    assert np.array_equal(pixels(page)[y0:y1, x0:x1], pixels(row))
    assert row["cells"][0]["box"][:2] == pytest.approx([4 * 200 / 72] * 2, abs=1)
    for word in row["words"]:
        x0, y0, x1, y1 = map(round, word["box"])
        assert ink[y0:y1, x0:x1].any()
        ink[y0 - 2 : y1 + 2, x0 - 2 : x1 + 2] = False
    for cell in row["cells"]:
        x0, y0, x1, y1 = map(round, cell["box"])
        assert not ink[y0 + 3 : y1 - 3, x0 + 3 : x1 - 3].any()


def test_variants_carry_the_label_and_the_split_to_other_pixels(space):
    space.write("a.hwpx", "인건비")
    space.build(variants=["fonts", "resolution", "scan", "scan-2", "photo", "screen"], dpi=200)
    rows = space.rows("tables")
    assert [row["dpi"] for row in rows if row["variant"] == "screen"] == [96]
    assert (
        len({row["variant"] for row in rows}) == len({row["image"]["bytes"] for row in rows}) == 7
    )
    assert len({(row["html"], row["split"]) for row in rows}) == 1
    for row in rows:
        for x0, y0, x1, y1 in (map(round, word["box"]) for word in row["words"]):
            assert np.ptp(pixels(row)[y0:y1, x0:x1]) > 80
    space.build(variants=["scan"], dpi=200, force=True)
    assert sorted(row["image"]["bytes"] for row in space.rows("tables")) == sorted(
        row["image"]["bytes"] for row in rows
    )


@pytest.mark.parametrize(
    "text",
    [
        "\u20dd\u20dd부문",
        "金 10㎡ ①",
        "전기\u2027수도\u2024가스",
        "a\\b <i>&amp;",
        "똠방각하 ☑",
        "가\t나\u3000다",
    ],
)
def test_unusual_text_is_verified_as_typed(space, text):
    (space.sources / "a.hwpx").write_bytes(
        write_hwpx(document(table([["가", "나"], [text, "다"]])))
    )
    space.build()
    assert (space.words(), space.rows("rejects")) == ([(text, "a.hwpx")], [])


def test_a_table_that_fails_is_a_reject_and_an_ignore_region(space):
    made = document(
        table([["가", "나"], ["다", "\U00030000"]]), table([["가", "나"], ["다", "라"]])
    )
    (space.sources / "a.hwpx").write_bytes(write_hwpx(made))
    [counts] = space.build().yields
    assert (counts.tables, counts.verified, counts.rejected) == (2, 1, {"missing_glyph": 1})
    [page], [reject] = space.rows("pages"), space.rows("rejects")
    assert page["ignore"] == [
        pytest.approx([side * 100 / 72 for side in reject["box_pt"]], abs=0.1)
    ]


@pytest.mark.parametrize(("share", "pages"), [(0, 0), (1, 3)])
def test_only_a_share_of_the_pages_with_no_table_is_kept(space, share, pages):
    made = document(*(replace(paragraph("본문"), break_before="page") for _ in range(3)))
    (space.sources / "a.hwpx").write_bytes(write_hwpx(made))
    space.build(empty_page_share=share)
    assert len(space.rows("pages")) == pages


def test_webp_holds_the_same_pixels_and_is_remembered(space):
    def stored():
        images = [row["image"] for name in ("tables", "pages") for row in space.rows(name)]
        opened = [Image.open(io.BytesIO(image["bytes"])) for image in images]
        formats = {(a.format, b["path"][-4:]) for a, b in zip(opened, images, strict=True)}
        return formats, [(each.mode, each.size, each.tobytes()) for each in opened]

    space.write("a.hwpx", "인건비")
    space.build()
    formats, shown = stored()
    assert formats == {("PNG", ".png")}
    assert space.build(image_format="webp").built == 1
    assert stored() == ({("WEBP", "webp")}, shown)
    assert space.build().unchanged == 1


def test_an_image_too_long_for_webp_is_a_png(space, monkeypatch):
    monkeypatch.setattr("hwpgt.stages.build.rows.MAX_WEBP_SIDE_PX", 1000)
    space.write("a.hwpx", "인건비")
    space.build(image_format="webp")
    [table], [page] = space.rows("tables"), space.rows("pages")
    assert (table["image"]["path"][-4:], page["image"]["path"][-4:]) == ("webp", ".png")


def test_the_longest_document_starts_first_and_rows_keep_their_order(space):
    space.write("a.hwpx", "인건비")
    tables = [table([["구분", "금액"], [word, "1"]]) for word in ("사업비", "운영비")]
    (space.sources / "b.hwpx").write_bytes(write_hwpx(document(*tables)))
    started = []

    class Runner:
        def map(self, work, jobs):
            started[:] = [job.source.path[-6:] for job in jobs]
            return map(work, jobs)

    build(space.sources, space.dataset, runner=Runner(), dpi=100)
    assert started == ["b.hwpx", "a.hwpx"]
    assert [row["source"][-6:] for row in space.rows("tables")] == ["a.hwpx", "b.hwpx", "b.hwpx"]


def test_a_print_that_twins_share_counts_once(space):
    made = space.paper("인건비")
    space.write("a.hwpx", "인건비")
    (space.sources / "a.hwp").write_bytes(write_hwp(made))
    (space.sources / "a.pdf").write_bytes(render_document(made).pdf)
    printed, _ = space.build().yields
    assert (printed.rows, printed.rejected) == (1, {"print_shared": 1})
    (space.sources / "a.pdf").unlink()
    assert space.build().yields[0] == printed


@pytest.mark.parametrize(
    ("pdf", "reason"),
    [(None, "no_print"), (b"", "print_unreadable"), (b"<html>", "print_unreadable")],
)
def test_a_print_that_cannot_be_used_gives_rejects(space, pdf, reason):
    space.write("a.hwpx", "인건비")
    if pdf is not None:
        (space.sources / "a.pdf").write_bytes(pdf)
    [printed] = space.build(origins=["printed"]).yields
    assert printed.rejected == {reason: 1}
    assert space.rows("pages") == []


@pytest.mark.parametrize("options", [{"dpi": 5000}, {"variants": ["blurry"]}, {"origins": []}])
def test_a_wrong_setting_is_refused_before_anything_is_made(space, options):
    space.write("a.hwpx", "인건비")
    with pytest.raises(HwpgtError):
        space.build(**options)
    assert not space.dataset.exists()


def test_a_namesake_does_not_take_another_documents_print(space, tmp_path):
    other = document("출장 결과 보고서", table([["날짜", "장소"], ["월요일", "세종특별자치시"]]))
    space.write("one/a.hwpx", "인건비").write_bytes(write_hwpx(other))
    space.write("two/a.hwpx", "인건비")
    (tmp_path / "a.pdf").write_bytes(render_document(space.paper("인건비")).pdf)
    space.build(origins=["printed"], pdf_dir=tmp_path)
    assert space.words() == [("인건비", "a.hwpx")]


def test_the_wrong_print_of_a_document_without_tables_gives_no_empty_page(space):
    (space.sources / "a.hwpx").write_bytes(write_hwpx(document("표가 없는 안내문")))
    (space.sources / "a.pdf").write_bytes(render_document(space.paper("인건비")).pdf)
    space.build(origins=["printed"], empty_page_share=1)
    assert space.rows("pages") == []


def test_a_scan_bound_into_a_print_is_not_a_page_without_tables(space):
    space.write("a.hwpx", "인건비")
    with pymupdf.open(stream=render_document(space.paper("인건비")).pdf) as pdf:
        scan = pdf[0].get_pixmap()
        page = pdf.new_page()
        page.insert_image(page.rect, pixmap=scan)
        pdf.save(space.sources / "a.pdf")
    space.build(origins=["printed"], empty_page_share=1)
    assert [row["page"] for row in space.rows("pages")] == [0]


def test_no_page_is_labelled_where_a_tables_later_rows_may_be(space, monkeypatch):
    def without_later_rows(*arguments):
        claims, _, _ = locate_tables(*arguments)
        return claims[:1], [Rejection(0, "not_in_print", "its later rows")], []

    made = document(table([[f"항목 {number}", "1,000"] for number in range(45)]))
    (space.sources / "a.hwpx").write_bytes(write_hwpx(made))
    (space.sources / "a.pdf").write_bytes(render_document(made).pdf)
    monkeypatch.setattr("hwpgt.stages.build.rows.locate_tables", without_later_rows)
    space.build(origins=["printed"], empty_page_share=1)
    assert (len(space.rows("tables")), space.rows("pages")) == (1, [])


def test_a_row_holds_the_roles_and_the_parents_that_the_page_shows(space):
    rows = [["(단위 : 억원)", "1월", "2월"], ["수도권", "4", "5"], ["  공공", "1", ""]]
    (space.sources / "a.hwpx").write_bytes(write_hwpx(document(table(rows))))
    space.build()
    [row] = space.rows("tables")
    assert [cell["role"] for cell in row["cells"]] == [
        *("unit", "column_header", "column_header"),
        *("row_header", "value", "value") * 2,
    ]
    assert row["unit"] == "(단위 : 억원)"
    *_, fact = facts_of(Extraction.from_dict(row))
    assert [name.text for name in fact.row_headers] == ["수도권", "공공"]
