import io
import json
import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image
from playwright.sync_api import expect

from hwpgt.cli import main
from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.info import Selection
from hwpgt.dataset.schema import PAGES, TABLES
from hwpgt.dataset.shards import write_shard
from hwpgt.dataset.store import Dataset
from hwpgt.parsers.load import ParserOptions
from hwpgt.parsers.plugins.answers import understand
from hwpgt.report import run as run_report
from hwpgt.report.page import percent
from hwpgt.report.trend import find_trend
from hwpgt.stages.gate import gate
from hwpgt.stages.predict import predict
from hwpgt.stages.report import report_files, write_report
from hwpgt.table import Parsed

HEADER = ["구분", "수량", "금액"]
TRUTH = {
    "right": [HEADER, ["A", "1", "2"]],
    "shifted": [HEADER, ["A", "10", "500"], ["B", "20", "800"]],
    "misread": [HEADER, ["A", "△5", ""]],
}
FLAWED = TRUTH | {
    "shifted": [HEADER, ["A", "10", "500"], ["B", "", "20"]],
    "misread": [HEADER, ["4", "45", "7"]],
}
MARKUP = '</script><img src=x onerror="document.title=1"><!-- {{ 7 * 7 }}'


class Project:
    """An image's width is its table's place in `truth`, which is how the parser knows it."""

    def __init__(self, root):
        self.root = root
        self.dataset = Dataset.open_or_create(root)
        self.set_truth(TRUTH)

    @staticmethod
    def image(width, height=1):
        png = io.BytesIO()
        Image.new("L", (width, height), 255).save(png, "PNG")
        return {"bytes": png.getvalue(), "path": None}

    def set_truth(self, truth, folder="papers"):
        self.names = list(truth)
        rows = [
            {
                "table_id": name,
                "source": f"/{folder}/{name}.hwp",
                "table_index": 0,
                "fragment": 0,
                "page_id": "page",
                "origin": "printed" if name == "misread" else "rendered",
                "variant": "original",
                "kind": "layout" if name == "frame" else "data",
                "split": "test",
                "html": "",
                "image": self.image(width),
                **understand(grid).tables[0].to_dict(),
            }
            for width, (name, grid) in enumerate(truth.items(), 1)
        ]
        for cell in (cell for row in rows for cell in row["cells"]):
            cell["box"] = [0, 0, 1, 1]
        write_shard(self.dataset.shard("tables", "all"), TABLES, rows)

    def predict(self, run, answers, **options):
        predict(self.root, lambda image: answers[self.names[image.width - 1]], run, **options)

    def trend(self, run):
        return find_trend(self.dataset, Run.open(self.dataset, run), self.root / "page.html")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "dataset")


@pytest.fixture
def show(project, browser_page):
    def open_report(run, **options):
        browser_page.goto(write_report(project.root, run, **options).as_uri())
        return browser_page

    return open_report


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def test_scores_come_in_order_and_the_worst_table_first_with_its_faults_marked(project, show):
    project.predict("new", FLAWED)
    page = show("new")
    assert texts(page, ".label")[:2] == ["Numeric cell match", "Row shifts"]
    assert texts(page, ".figure")[:2] == ["57.1%", "1"]
    assert texts(page, ".pair h3") == ["shifted.hwp", "misread.hwp", "right.hwp"]
    shifted, misread, right = page.locator(".pair").all()
    assert texts(shifted, ".truth td.number") == ["20", "800"]
    assert texts(shifted, ".prediction td.number") == ["", "20"]
    assert texts(shifted, ".prediction :is(.shift, .row_shift)") == ["2 →1", "", "20"]
    assert shifted.locator(".picture .number").count() == 2
    assert shifted.locator("img").evaluate("img => img.decode().then(() => img.naturalWidth)") == 2
    marked = [texts(misread, f".prediction td.{mark}") for mark in ("text", "number", "spurious")]
    assert marked == [["4"], ["45"], ["7"]]
    assert right.locator("td[class]:not([class=''])").count() == 0
    assert texts(shifted, ".why li") == [
        "shifted row row 2, from column 1: values slid 1 to the right",
        "moved number row 2, column 1: “20” became a blank",
        "wrong digits row 2, column 2: “800” became “20”",
    ]
    lefts = [pane.bounding_box()["x"] for pane in shifted.locator(".panes > div").all()]
    assert lefts == sorted(set(lefts))


def test_the_verdict_and_the_slices_lead_to_their_tables(project, show):
    project.predict("old", TRUTH | {"misread": FLAWED["misread"]})
    project.predict("new", FLAWED)
    gate(project.root, "new", "old")
    page = show("new")
    assert texts(page, ".verdict .figure") == ["Rejected"]
    assert "Row shifts rose from 0 to 1." in texts(page, ".verdict li")
    assert page.locator(".chart circle").count() == 4
    page.click("text=1 table got worse")
    assert texts(page, ".pair h3") == ["shifted.hwp"]
    assert texts(page, ".truth .broken") == ["20", "800"]
    page.click("#slices >> text=printed")
    assert texts(page, ".pair h3") == ["misread.hwp"]
    page.click("text=Clear")
    page.fill("[name=search]", "RIGHT")
    assert texts(page, ".pair h3") == ["right.hwp"]


def test_text_stays_text(project, show):
    project.set_truth({"a": [[MARKUP, "1"]], "b": [["2"]]}, folder='"><b id=bold>')
    project.predict("new", {"a": [[MARKUP + "!", "1"]], "b": MARKUP})
    page = show("new")
    assert MARKUP in texts(page, ".truth td")
    assert MARKUP + "!" in texts(page, ".prediction td")
    assert texts(page, "pre") == [MARKUP]
    assert "1 table had no prediction" in page.inner_text(".notice")
    assert page.locator("#bold, img[src=x]").count() == 0
    page.click('#slices [href*="source_folder"]')
    assert page.input_value("[name=slice]") == 'source_folder:/"><b id=bold>'
    page.goto(f"{page.url}&table={MARKUP}")
    assert page.inner_text("#opened .notice").startswith("This report has no table </script>")
    assert page.locator("#bold, img[src=x]").count() == 0


def test_a_card_has_the_parser_s_warnings(project, show):
    class Doubting:
        signature = "doubting"

        def parse_crops(self, images):
            return [Parsed(warnings=(MARKUP,)) for _ in images]

        parse_pages = parse_crops

    predict(project.root, Doubting(), "new")
    assert texts(show("new"), ".pair .warning") == [f"The parser warned: {MARKUP}"] * 3


def test_each_view_has_a_link_and_back_restores_it(project, show):
    project.predict("new", FLAWED)
    page = show("new")

    def view():
        controls = [page.input_value(f"[name={name}]") for name in ("search", "fault", "slice")]
        return controls, texts(page, "#list h3"), texts(page, "#opened[open] h3")

    steps = [
        lambda: page.click("#slices >> text=rendered"),
        lambda: page.select_option("[name=fault]", "numbers"),
        lambda: page.locator("[name=search]").press_sequentially("shi"),
        lambda: page.click("#list h3 a"),
        lambda: page.keyboard.press("Escape"),
    ]
    seen = [(page.url, view())]
    for step in steps:
        step()
        seen.append((page.url, view()))
    assert seen[4][1] == (["shi", "numbers", "origin:rendered"], ["shifted.hwp"], ["shifted.hwp"])
    assert seen[5] == seen[3] != seen[2] != seen[1] != seen[0]
    for earlier in reversed(seen[:-1]):
        page.go_back()
        assert (page.url, view()) == earlier
    page.goto("about:blank")
    page.goto(seen[4][0])
    assert view() == seen[4][1]
    page.click("#opened >> text=Close")
    expect(page.locator("#list h3")).to_be_in_viewport()


@pytest.fixture
def long_run(project):
    """The later a table, the more numbers it loses."""
    truth = {f"t{n}": [[str(value) for value in range(n + 2)]] for n in range(40)}
    project.set_truth(truth | {"frame": [["1"] * 50]})
    project.predict("new", {name: [["0"]] for name in project.names}, all_kinds=True)
    return project.root / "runs/new"


def open_last_table(page):
    page.click(".pager >> text=Last")
    page.locator("#list h3 a").last.click()
    assert texts(page, "#opened h3") == ["t0.hwp"]


def test_the_last_table_opens_from_the_files_in_the_run(long_run, show, tmp_path):
    for output in (None, tmp_path / "else where #1/page.html"):
        page = show("new", details=4, output=output)
        assert (texts(page, ".pair h3")[0], page.locator(".pair").count()) == ("t39.hwp", 15)
        open_last_table(page)
        expect(page.locator("#opened .truth td")).to_have_text(["0", "1"])
        image = page.locator("#opened img")
        assert image.evaluate("img => img.decode().then(() => img.naturalWidth)") == 1
    assert list(output.parent.iterdir()) == [output]
    page.click("#opened >> text=Full size")
    assert page.locator("#opened .full").count() == 1
    page.click("#opened >> text=Previous")
    expect(page.locator("#opened .truth td")).to_have_text(["0", "1", "2"])
    page.keyboard.press("Escape")
    page.click("#slices >> text=layout")
    assert texts(page, "#list h3") == ["frame.hwp"]


def test_a_page_sent_alone_has_its_details_and_says_where_the_rest_is(
    project, long_run, browser_page, tmp_path
):
    sent = shutil.copy(write_report(project.root, "new", details=4), tmp_path / "sent.html")
    browser_page.goto(sent.as_uri())
    expect(browser_page.locator(".absent")).to_have_count(11)
    assert browser_page.locator(".picture img[src^='data:']").count() == 4
    open_last_table(browser_page)
    expect(browser_page.locator("#opened .absent")).to_contain_text("report_files/")


def test_no_details_means_no_picture_anywhere(project, long_run):
    assert "data:image" not in write_report(project.root, "new", details=0).read_text("utf-8")
    assert not (long_run / "report_files").exists()


def test_a_read_only_datasets_files_go_beside_the_default_page_only(
    project, long_run, monkeypatch, tmp_path
):
    monkeypatch.setattr(os, "access", lambda path, _: project.root not in Path(path).parents)
    (here := tmp_path / "here").mkdir()
    monkeypatch.chdir(here)
    assert write_report(project.root, "new", 4, "a.html").read_text().count("data:image") == 4
    assert list(here.iterdir()) == [here / "a.html"]
    write_report(project.root, "new", 4)
    assert len(list(here.glob("dataset-new-report_files/*.png"))) == 41
    assert not (long_run / "report_files").exists()


def test_writing_again_redoes_only_what_is_lost_and_removes_only_its_own(
    project, long_run, monkeypatch
):
    report = write_report(project.root, "new")
    _, *files = report_files(report)
    mine = [long_run / "report_files" / name for name in ("notes.js", f"{'0' * 20}.png")]
    for path in mine:
        path.write_text("mine")
    first = report.read_bytes()
    with monkeypatch.context() as patch:
        patch.delattr(run_report, "list_lines")
        assert write_report(project.root, "new").read_bytes() == first
    files[0].write_bytes(b"")
    files[1].unlink()
    assert write_report(project.root, "new").read_bytes() == first
    assert report_files(report) == [report, *files]
    project.set_truth(TRUTH)
    project.predict("new", TRUTH)
    write_report(project.root, "new")
    suffixes = sorted(path.suffix for path in report_files(report))
    assert suffixes == [".html", ".js", ".png", ".png", ".png"]
    assert [path.read_text() for path in mine] == ["mine", "mine"]
    gate(project.root, "new", promote=True)
    assert not (project.root / "runs/baseline/report_files").exists()


def test_nothing_of_a_table_that_has_left_outlasts_the_next_scoring(project):
    project.predict("new", FLAWED)
    report = write_report(project.root, "new")
    _, *files = report_files(report)
    project.predict("new", TRUTH)
    assert report_files(report) == [report, *files]
    project.set_truth({"right": TRUTH["right"]})
    project.predict("new", TRUTH)
    assert [path.name[-7:] for path in report.with_name("report_files").iterdir()] == ["1x1.png"]


def test_all_that_the_gate_names_come_first_even_if_the_run_lacks_them(project, show):
    truth = TRUTH | {f"t{n}": [["1", "2", "3", "4"]] for n in range(3)}
    project.set_truth(truth)
    hopeless = {f"t{n}": [["x"]] for n in range(3)}
    project.predict("old", truth | hopeless)
    slip = {"right": [HEADER, ["A", "1", "9"]]}
    project.predict("new", truth | hopeless | slip, selection=Selection("rendered"))
    gate(project.root, "new", "old")
    page = show("new", details=1)
    assert sorted(texts(page, ".pair h3")[:2]) == ["misread.hwp", "right.hwp"]
    assert "“△5” became no cell" in page.inner_text(".pair:has-text('misread.hwp')")
    held = page.locator(".pair:has(img[src^='data:'])")
    assert texts(held, ".why li") == [
        "wrong digits row 1, column 2: “2” became “9” right in the baseline"
    ]


def test_a_fault_far_down_is_in_sight_and_marked_on_both_sides_of_a_skipped_row(project, show):
    rows = [[f"item {n}", *(str(100 * n + col) for col in range(30))] for n in range(60)]
    answer = [[""] * 31, *rows[:-1], [*rows[-1][:-1], "7"]]
    project.set_truth({"long": rows})
    project.predict("new", {"long": answer})
    page = show("new")
    for side, text in (("truth", "5929"), ("prediction", "7")):
        pane, cell = page.locator(f".{side} .scroll"), page.locator(f".{side} td.number")
        pane.scroll_into_view_if_needed()
        expect(cell).to_have_text(text)
        expect(cell).to_be_in_viewport(ratio=0.9)
    page.click(".truth td.number")
    assert "“5929” became “7”" in page.inner_text(".said")


def test_invented_rows_spans_and_vertical_shifts_are_marked(project, show):
    merged = "<table><tr><td colspan=2>계<td>3<tr><td>a<td>b<td>4</table>"
    project.set_truth({"rows": TRUTH["shifted"], "spans": merged})
    invented = [*TRUTH["shifted"][:2], ["기타", "", ""], TRUTH["shifted"][2]]
    project.predict("new", {"rows": invented, "spans": [["계", "", "3"], ["a", "b", "4"]]})
    page = show("new")
    assert texts(page, ".prediction .invented") == ["2 +", "기타", "", ""]
    assert texts(page, ".truth .column_shift") == ["B", "20", "800"]
    assert texts(page, ".truth th.shift") == ["0 ↓1", "1 ↓1", "2 ↓1"]
    page.select_option("[name=fault]", "spans")
    assert texts(page, "td.span") == ["계", "계"]
    assert texts(page, ".why li") == ["wrong span row 0, column 0: a cell of 1 × 2 became 1 × 1"]


def test_extra_and_missed_tables_are_found_on_their_page(project, show):
    project.set_truth({name: TRUTH[name] for name in ("right", "shifted")})
    boxes = {"right": [0, 0, 100, 50], "shifted": [0, 60, 100, 120]}
    tables = [{"table_id": i, "kind": "data", "box": b, "crop_box": b} for i, b in boxes.items()]
    row = {"page_id": "page", "tables": tables, "ignore": [], "image": project.image(200, 200)}
    write_shard(project.dataset.shard("pages", "all"), PAGES, [row])
    found = [
        {"tables": TRUTH["right"], "box": boxes["right"]},
        {"tables": [[MARKUP, "77"]], "box": [100, 150, 200, 200]},
    ]
    options = ParserOptions(own_detection=True)
    predict(project.root, lambda _: found, "new", track="pages", options=options)
    page = show("new")
    assert texts(page, ".tiles .figure")[:2] == ["50.0%", "50.0%"]
    page.click("#scores >> text=1 extra table")
    assert texts(page, ".region") == ["found: table 0", "missed: table 0", "extra 1"]
    assert texts(page, ".extra td") == [MARKUP, "77"]
    picture, extra = (
        page.locator(name).bounding_box() for name in (".picture img", ".region.extra")
    )
    assert [round(extra[axis] - picture[axis], -1) for axis in "xy"] == [100, 150]
    page.click(".region.missed")
    assert "the parser found no table" in page.inner_text("#opened")
    page.click("#opened >> text=The page")
    assert page.locator("#opened .region").count() == 3


def test_a_growing_dataset_does_not_move_the_trend(project):
    project.predict("monday", FLAWED)
    gate(project.root, "monday", promote=True)
    project.set_truth(TRUTH | {"easy": [["1", "2", "3"]]})
    project.predict("tuesday", FLAWED | {"easy": [["1", "2", "3"]]})
    trend = project.trend("tuesday")
    assert [(p.run, p.numeric_cell_match) for p in trend.points] == [
        ("monday", 4 / 7),
        ("tuesday", 4 / 7),
    ]
    assert (trend.tables, trend.left_out) == (3, 0)


def test_runs_on_other_truth_or_settings_stay_out_of_the_trend(project):
    project.predict("other-truth", TRUTH)
    project.set_truth(FLAWED)
    project.predict("other-teds", TRUTH, teds="pubtabnet")
    project.predict("damaged", TRUTH)
    (project.root / "runs/damaged/summary.json").write_text("{")
    project.predict("new", TRUTH)
    trend = project.trend("new")
    assert ([point.run for point in trend.points], trend.left_out) == (["new"], 3)


def test_the_command_reports_on_the_present_truth(project):
    project.predict("new", FLAWED)
    project.set_truth(FLAWED)
    result = CliRunner().invoke(main, ["report", str(project.root), "--run", "new", "--json"])
    path = project.root / "runs/new/report.html"
    assert json.loads(result.stdout) == {"report": str(path)}
    assert 'id="numeric_cell_match">100.0%<' in path.read_text(encoding="utf-8")


def test_an_unknown_run_is_named(project):
    result = CliRunner().invoke(main, ["report", str(project.root), "--run", "nightly"])
    assert result.exit_code == 2
    assert "no run named 'nightly'" in result.stderr


@pytest.mark.parametrize(
    ("share", "text"), [(None, "–"), (0, "0.0%"), (1e-6, "0.1%"), (0.99999, "99.9%"), (1, "100.0%")]
)
def test_nearly_all_is_not_shown_as_all(share, text):
    assert percent(share) == text
