import subprocess
import sys
import time
from pathlib import Path
from zipfile import ZIP_STORED, ZipFile

import pytest
from click.testing import CliRunner
from lxml import etree, html

from hwpgt.hwp.document import all_tables
from hwpgt.hwp.read import read_document
from hwpgt.hwp.text import native_grid
from hwpgt.synth.__main__ import main
from hwpgt.synth.samples import SAMPLES


def pyhwp(tool, *arguments):
    done = subprocess.run(
        [Path(sys.executable).with_name(tool), *arguments], capture_output=True, check=True
    )
    assert done.stderr == b""
    return done.stdout


def letters(text):
    return "".join(text.split())


def numbers(table, row):
    texts = (cell.text for cell in native_grid(table).slots()[row][-6:])
    return [float(text.replace(",", "").replace("△", "-")) for text in texts]


@pytest.mark.parametrize("suffix", [".hwp", ".hwpx"])
@pytest.mark.parametrize("name", SAMPLES)
def test_the_committed_files_are_current(samples, by_value, name, suffix):
    """If this fails, run `python -m hwpgt.synth samples`."""
    read = read_document((samples / f"{name}{suffix}").read_bytes())
    assert by_value(read) == by_value(SAMPLES[name]())


def test_the_command_writes_the_committed_files(samples, tmp_path):
    assert CliRunner().invoke(main, [str(tmp_path)]).exit_code == 0
    assert {path.name for path in tmp_path.iterdir()} == {p.name for p in samples.glob("*.hwp*")}


def test_the_bytes_do_not_depend_on_the_clock(write, monkeypatch):
    first = write(SAMPLES["budget"]())
    monkeypatch.setattr(time, "time", lambda: 2e9)
    assert write(SAMPLES["budget"]()) == first


@pytest.mark.parametrize("name", SAMPLES)
def test_hwp5proc_finds_the_same_cells(samples, name):
    root = etree.fromstring(
        pyhwp("hwp5proc", "xml", "--no-validate-wellformed", samples / f"{name}.hwp")
    )
    found = [
        [
            (
                *(int(cell.get(key)) for key in ("row", "col", "rowspan", "colspan")),
                letters("".join(cell.xpath("Paragraph/LineSeg/Text/text()"))),
            )
            for cell in body.iterfind("TableRow/TableCell")
        ]
        for body in root.iter("TableBody")
    ]
    assert found == [
        [(c.row, c.col, c.row_span, c.col_span, letters(c.text)) for c in native_grid(table).cells]
        for table in all_tables(SAMPLES[name]())
    ]


def test_hwp5txt_and_hwp5html_open_a_sample(samples):
    path = samples / "grant_notice.hwp"
    assert "디지털 전환 지원사업 공고" in pyhwp("hwp5txt", path).decode()
    page = html.fromstring(pyhwp("hwp5html", "--html", path))
    assert len(page.xpath("//table//table")) == 2


def test_an_hwpx_package_is_whole(samples):
    with ZipFile(samples / "budget.hwpx") as package:
        first = package.infolist()[0]
        assert (first.filename, first.compress_type) == ("mimetype", ZIP_STORED)
        parts = [name for name in package.namelist() if name.endswith((".xml", ".hpf"))]
        roots = [etree.fromstring(package.read(name)) for name in parts]
        listed = {path for root in roots for path in root.xpath("//@href | //@full-path")}
        assert "Contents/section0.xml" in listed
        assert listed <= set(package.namelist())


def test_the_budget_balances_and_adds_up():
    revenue, spending = all_tables(SAMPLES["budget"]())
    assert numbers(revenue, 2) == numbers(spending, 2)
    subtotals = [cell.row for cell in native_grid(spending).cells if cell.text == "소계"]
    items = [row for row in range(3, spending.n_rows) if row not in subtotals]
    for table, rows in ((revenue, range(3, 8)), (spending, subtotals), (spending, items)):
        for amount in (0, 2, 4):
            assert sum(numbers(table, row)[amount] for row in rows) == numbers(table, 2)[amount]
