import json

import pymupdf
from click.testing import CliRunner

import hwpgt
from benchmarks import verified_share
from hwpgt.render.pdf import render_document
from hwpgt.synth.build import document, table
from hwpgt.synth.hwpx import write_hwpx
from tests.truth.printed.test_locate import BUDGET, CONTACTS, PROSE


def test_tables_are_counted_by_who_made_their_pdf(tmp_path):
    for producer, printed in ("Hancom PDF 1.3", [BUDGET, CONTACTS]), ("Polaris PDF", [BUDGET]):
        path = tmp_path / producer.split()[0]
        source = document(PROSE, producer, table(BUDGET), "", table(CONTACTS), "", table([["틀"]]))
        path.with_suffix(".hwpx").write_bytes(write_hwpx(source))
        blocks = (block for rows in printed for block in (table(rows), ""))
        rendering = render_document(document(PROSE, producer, *blocks))
        pdf = pymupdf.open(stream=rendering.pdf)
        pdf.set_metadata({"producer": producer})
        pdf.save(path.with_suffix(".pdf"))
    hwpgt.build(sorted(tmp_path.glob("*.hwpx")), tmp_path / "data", workers=1)
    [claim] = rendering.claims
    known = {"source": "Polaris.hwpx", "pdf": "Polaris.pdf", "page": 0, "box_pt": claim.box_pt}
    reference = tmp_path / "known.jsonl"
    with reference.open("w") as lines:
        for shift_pt in 0, 100:
            boxes = ((each.cell, each.box_pt.moved(shift_pt, 0)) for each in claim.cells)
            cells = [[cell.row, cell.col, 1, 1, "", box] for cell, box in boxes]
            print(json.dumps(known | {"cells": cells}), file=lines)
    arguments = [str(tmp_path / "data"), "--reference", str(reference)]
    output = CliRunner().invoke(verified_share.main, arguments).output
    assert "reference: 1 of 2 in the right place" in output
    assert f"{verified_share.RENDERED}: 6 of 6" in output
    assert f"{verified_share.HANCOM}: 2 of 2" in output
    assert f"{verified_share.OTHERS}: 1 of 2" in output
