import codecs
import csv
import io
import json

import pytest
from click.testing import CliRunner

import hwpgt
from hwpgt.cli import main


@pytest.mark.parametrize("extractor", ["rules", "bros"])
def test_a_page_gives_its_values_with_the_unit_line_above_the_table(labelled, tmp_path, extractor):
    pages = hwpgt.Dataset.open(labelled).rows("pages")
    page = next(page for page in pages if page["source"].endswith("budget.hwp"))
    (tmp_path / "page.png").write_bytes(page["image"]["bytes"])
    [file] = hwpgt.extract_images(tmp_path, page=True, extractor=extractor)
    units = {record.unit for record in file.records if record.value == "328,175"}
    assert [unit.split(",")[0] for unit in units] == ["백만원"]


def test_the_command_prints_the_same_records_as_csv_and_json(labelled, tmp_path):
    rows = hwpgt.Dataset.open(labelled).rows("tables")
    row = next(row for row in rows if row["source"].endswith("budget.hwp"))
    (tmp_path / "a.png").write_bytes(row["image"]["bytes"])
    (tmp_path / "b.png").write_text("no image")

    as_json = CliRunner().invoke(main, ["extract", str(tmp_path), "--json"])
    good, bad = map(json.loads, as_json.stdout.splitlines())
    assert (as_json.exit_code, good["status"], bad["status"]) == (0, "ok", "failed")
    assert "749,190" in [record["value"] for record in good["records"]]
    written = CliRunner(charset="cp949").invoke(main, ["extract", str(tmp_path)]).stdout_bytes
    assert written.startswith(codecs.BOM_UTF8)
    lines = csv.DictReader(io.StringIO(written.decode("utf-8-sig")))
    assert [(line["value"], line["column_headers"]) for line in lines] == [
        (record["value"], " > ".join(record["column_headers"])) for record in good["records"]
    ]
    assert CliRunner().invoke(main, ["extract", str(tmp_path / "b.png")]).exit_code == 2
