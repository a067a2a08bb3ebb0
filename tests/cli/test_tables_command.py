import csv
import io
import json

import pytest
from click.testing import CliRunner
from lxml import html

from hwpgt.cli import main
from hwpgt.synth import build, write_hwp, write_hwpx

HOSTILE = ["=1+1", "<script>a|b</script>"]


@pytest.fixture(autouse=True)
def _documents(tmp_path, monkeypatch):
    inner = build.table([["안"]])
    rows = [HOSTILE, [["304.0", build.superscript("6)")], inner]]
    document = build.document("(단위: 백만원)", build.table(rows, caption="<b>표 1"))
    # Each has the other's extension.
    (tmp_path / "b.hwp").write_bytes(write_hwpx(document))
    (tmp_path / "a.hwpx").write_bytes(write_hwp(document))
    (tmp_path / "empty.hwp").touch()
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(main, ["tables", *arguments])


def test_json_has_a_line_for_each_file_in_the_order_given():
    result = run("b.hwp", "empty.hwp", "typo.hwp", "a.hwpx", "--json")
    first, empty, typo, last = lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.exit_code == 0
    assert [line["path"] for line in lines] == ["b.hwp", "empty.hwp", "typo.hwp", "a.hwpx"]
    assert [line["status"] for line in lines] == ["ok", "failed", "failed", "ok"]
    assert (empty["reason"][:6], typo["tables"]) == ("empty:", [])
    assert first["tables"] == last["tables"]
    outer, inner = first["tables"]
    assert (outer["caption"], outer["unit"], inner["parent"]) == ("<b>표 1", "(단위: 백만원)", 0)
    assert (outer["cells"][2]["text"], outer["cells"][2]["superscripts"]) == ("304.06)", [[5, 7]])
    assert (outer["cells"][3]["flags"], inner["kind"]) == (["table"], "layout")


@pytest.mark.parametrize(
    "arguments", [["empty.hwp"], ["typo.hwp"], ["b.hwp", "--json", "--format", "csv"]]
)
def test_status_2_and_no_traceback_when_nothing_is_read(arguments):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "Traceback" not in result.stderr


def test_text_stays_text_in_every_format():
    page = html.fromstring(run("b.hwp", "--format", "html").stdout)
    assert [cell.text for cell in page.iter("td")][:2] == HOSTILE
    assert not page.xpath("//script | //b")
    sheet = run("b.hwp", "--format", "csv").stdout_bytes.decode("utf-8-sig")
    assert next(csv.reader(io.StringIO(sheet)))[0] == "'=1+1"
    markdown = run("b.hwp").stdout
    assert "304.0<sup>6)</sup>" in markdown
    assert "<script>" not in markdown
