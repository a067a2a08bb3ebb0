import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image

from hwpgt.cli import main

PLUGIN = """
def parse(image):
    print("thinking")
    if image.width == 13:
        return "no idea"
    return {"html": f"<td>너비<td>{image.width}", "box": [0, 0, 1, 1]}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(PLUGIN, encoding="utf-8")
    Path("scans").mkdir()
    for width in range(1, 21):
        Image.new("L", (width, 4)).save(f"scans/{width:02}.PNG")
    Path("broken.png").write_text("text")


def run(*arguments):
    return CliRunner().invoke(main, ["parse", "--parser", "mine:parse", *arguments])


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def widths(line):
    return [table["cells"][1]["text"] for table in line["tables"]]


def test_a_line_for_each_file_in_order_whatever_fails():
    result = run("broken.png", "scans", "--json")
    assert result.exit_code == 0
    broken, *scans = lines(result)
    assert (broken["path"], broken["status"], broken["tables"]) == ("broken.png", "failed", [])
    assert [widths(line) for line in scans] == [[] if w == 13 else [str(w)] for w in range(1, 21)]
    assert (scans[12]["status"], scans[12]["raw"]) == ("failed", "no idea")
    assert "scans/13.PNG: the output was not understood" in result.stderr


def test_no_picture_in_a_folder_is_passed_over():
    Path("사진").mkdir()
    for name in ("표.jfif", "표.jp2", "표.pgm"):
        Image.new("L", (7, 4)).save(f"사진/{name}")
    Path("사진/표.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    assert [(line["path"], widths(line)) for line in lines(run("사진", "--json"))] == [
        ("사진/표.HEIC", []),
        *((f"사진/표.{suffix}", ["7"]) for suffix in ("jfif", "jp2", "pgm")),
    ]


def test_the_pages_of_a_file_stay_together():
    pages = [Image.new("L", (width, 4)) for width in range(21, 41)]
    pages[0].save("long.tif", save_all=True, append_images=pages[1:])
    pages[0].save("one.pdf", resolution=200)
    tiff, pdf, crop = lines(run("long.tif", "one.pdf", "scans/01.PNG", "--own-detection", "--json"))
    assert widths(tiff) == [str(width) for width in range(21, 41)]
    assert [table["page"] for table in tiff["tables"]] == list(range(20))
    assert (widths(pdf), pdf["tables"][0]["box"], widths(crop)) == (["21"], [0, 0, 1, 1], ["1"])


@pytest.mark.parametrize(
    ("arguments", "text"), [([], "| 너비 | 2 |"), (["--format", "csv"], "\ufeff너비,2")]
)
def test_without_json_stdout_is_the_table(arguments, text):
    assert run("scans/02.PNG", *arguments).stdout.splitlines()[0] == text


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("broken.png", "not_an_image"),
        ("scans/13.PNG", "No file could be parsed"),
        ("absent.png", "absent.png does not exist"),
    ],
)
def test_when_nothing_can_be_parsed_the_status_is_2(path, message):
    result = run(path)
    assert result.exit_code == 2
    assert message in result.stderr
    assert "Traceback" not in result.stderr
