"""The document track, on a PDF of two pages with one table that runs over both."""

import hashlib
import sys
import zipfile

import pymupdf
import pytest

from hwpgt.dataset.parts import pdf_name
from hwpgt.dataset.repair import changing
from hwpgt.dataset.runs.info import Selection
from hwpgt.dataset.runs.pdfs import PdfFile
from hwpgt.dataset.schema import DOCUMENTS, REJECTS
from hwpgt.dataset.shards import write_shard
from hwpgt.errors import HwpgtError
from hwpgt.stages.gate import gate
from hwpgt.stages.predict import predict
from hwpgt.stages.report import write_report
from hwpgt.stages.score import score
from hwpgt.table import Parsed

SHA = "ab" * 32
PARTS = {"first": "Item|Cost;Wages|1,250;Rent|34,600", "second": "Item|Cost;Travel|7,800"}
JOINED, UNLABELLED = "Item|Cost;Wages|1,250;Rent|34,600;Travel|7,800", "Signed|2,468;Witness|1,357"


def draw(*pages):
    with pymupdf.open() as pdf:
        for grids in pages:
            page = pdf.new_page(width=300, height=300)
            for number, grid in enumerate(grids):
                for row, line in enumerate(grid.split(";")):
                    for col, text in enumerate(line.split("|")):
                        x, y = 20 + 100 * col, 20 + 120 * number + 25 * row
                        page.draw_rect((x, y, x + 100, y + 25))
                        page.insert_text((x + 5, y + 17), text)
        return pdf.tobytes()


def label(bench, origin="rendered", sha256=SHA):
    common = {"sha256": sha256, "origin": origin, "source": "/papers/budget.hwp"}
    columns = {name: common | {"fragment": n, "page": n} for n, name in enumerate(PARTS)}
    bench.set_truth(PARTS, **columns)
    reject = common | {"variant": "original", "table_index": 1, "fragment": 0, "page": 1}
    write_shard(bench.dataset.shard("rejects", "all"), REJECTS, [reject])


@pytest.fixture
def pdf(bench):
    # Without an inventory, a PDF that no build wrote would pass for a sign of lost rows.
    with changing(bench.root):
        pass
    label(bench)
    (path := bench.root / pdf_name(SHA)).parent.mkdir(exist_ok=True)
    path.write_bytes(draw([PARTS["first"]], [PARTS["second"], UNLABELLED]))
    return path


def run(bench, name, *grids):
    def parse(path):
        assert path.read_bytes().startswith(b"%PDF")
        return "\n\n".join(bench.table(grid).to_markdown() for grid in grids)

    return predict(bench.root, parse, name, track="documents")


def figures(summary):
    found = summary.to_dict()
    return [found[key] for key in ("numeric_matched", "extra_tables", "spurious_numbers")]


def test_joined_or_in_parts_costs_nothing_and_errors_do(bench, pdf):
    for grids in ([JOINED], [*PARTS.values()], [JOINED, UNLABELLED]):
        summary = run(bench, "r", *grids)
        assert (figures(summary), summary.totals.teds) == ([3, 0, 0], 1)
    assert figures(run(bench, "r", JOINED.replace("7,800", "7,300"))) == [2, 0, 0]
    # It stands where the unlabelled table does, but the PDF does not have its text.
    summary = run(bench, "r", JOINED, "Bonus|99,999")
    assert figures(summary) == figures(score(bench.root, "r")) == [3, 1, 1]
    assert "whole documents" in write_report(bench.root, "r").read_text("utf-8")


def test_a_stored_baseline_judges_even_when_its_pdf_has_left(bench, pdf):
    run(bench, "good", JOINED)
    assert gate(bench.root, "good", promote=True).baseline == "baseline-documents"
    for has_left in (False, True):
        if has_left:
            label(bench, sha256="cd" * 32)
            pdf.unlink()
            (bench.root / pdf_name("cd" * 32)).write_bytes(draw([JOINED]))
        run(bench, "parts", *PARTS.values())
        verdict = gate(bench.root, "parts")
        assert (verdict.accepted, verdict.tables, verdict.departed_tables) == (
            True,
            2,
            2 * has_left,
        )
        run(bench, "wrong", JOINED.replace("7,800", "7,300"))
        assert [table.table_id for table in gate(bench.root, "wrong").worse_tables] == ["second"]
        run(bench, "inventing", "Bonus|99,999", JOINED)
        assert not gate(bench.root, "inventing").accepted
    assert gate(bench.root, "parts", promote=True).promoted


def test_a_parser_of_images_gets_only_pixels(bench, pdf):
    seen = []

    class Reader:
        signature, parse_crops = "reader", None

        def parse_pages(self, images):
            seen.extend((image.mode, image.info) for image in images)
            return [Parsed((bench.table(grid),)) for grid in PARTS.values()]

    assert figures(predict(bench.root, Reader(), "r", track="documents")) == [3, 0, 0]
    assert seen == [("RGB", {})] * 2


def test_pymupdf_is_a_peer_on_documents_only(bench, pdf):
    summary = predict(bench.root, "pymupdf", "r", track="documents")
    assert (figures(summary), summary.totals.teds) == ([3, 0, 0], 1)
    with pytest.raises(HwpgtError, match="--track documents"):
        predict(bench.root, "cmd:cat {pdf}", "crops")
    assert not (bench.root / "runs" / "crops").exists()


def test_a_command_and_a_file_of_predictions(bench, pdf):
    code = "import sys; assert b'PDF' in open(sys.argv[1], 'rb').read(9)\n"
    code += f"print({bench.html(JOINED)!r})"
    (script := bench.folder / "tool.py").write_text(code)
    parser = f"cmd:{sys.executable} -S {script} {{pdf}}"
    assert figures(predict(bench.root, parser, "r", track="documents")) == [3, 0, 0]
    assert predict(bench.root, parser, "r", track="documents", reuse=True).info.reused_answers == 1
    file = bench.file("p.jsonl", [{"path": str(pdf), "html": bench.html(JOINED)}])
    assert figures(predict(bench.root, None, "s", predictions=file, track="documents")) == [3, 0, 0]


def test_a_print_must_be_the_one_that_was_labelled(bench, pdf):
    label(bench, "printed")
    digest = hashlib.sha256(pdf.read_bytes()).hexdigest()
    document = {"path": "/papers/budget.hwp", "sha256": SHA, "print_sha256": digest}
    rows = [document | {"print_path": str(pdf)}]
    write_shard(bench.dataset.shard("documents", "all"), DOCUMENTS, rows)
    assert figures(run(bench, "r", JOINED)) == [3, 0, 0]
    pdf.write_bytes(draw([JOINED]))
    with pytest.raises(HwpgtError, match="gone or changed"):
        run(bench, "r", JOINED)
    assert (bench.root / "runs" / "r" / "summary.json").exists()
    with pytest.raises(HwpgtError, match="variant 'scan'"):
        predict(bench.root, str, "s", track="documents", selection=Selection(variants="scan"))


def test_a_print_is_read_from_its_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "papers.zip", "w") as archive:
        archive.writestr("예산/", "")
        archive.writestr("예산/a.pdf", b"%PDF")
    assert PdfFile("", f"{tmp_path}/papers.zip/예산/a.pdf").read()["bytes"] == b"%PDF"
    assert not PdfFile("", f"{tmp_path}/papers.zip/예산/b.pdf").is_intact()
