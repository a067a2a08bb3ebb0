import io
import json

import pytest
from click.testing import CliRunner
from PIL import Image

from hwpgt.cli import main
from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.schema import PAGES, TABLES
from hwpgt.dataset.shards import write_shard
from hwpgt.dataset.store import Dataset
from hwpgt.parsers.load import ParserOptions
from hwpgt.parsers.plugins.answers import understand
from hwpgt.report.page import percent
from hwpgt.report.run import find_trend
from hwpgt.stages.gate import gate
from hwpgt.stages.predict import predict
from hwpgt.stages.report import write_report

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
    def image(width):
        png = io.BytesIO()
        Image.new("L", (width, 1), 255).save(png, "PNG")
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
        return find_trend(self.dataset, Run.open(self.dataset, run))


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
    assert texts(shifted, ".prediction tr.shift > *") == ["2 →1", "B", "", "20"]
    assert shifted.locator(".picture .number").count() == 2
    assert shifted.locator("img").evaluate("img => img.decode().then(() => img.naturalWidth)") == 2
    marked = [texts(misread, f".prediction td.{mark}") for mark in ("text", "number", "spurious")]
    assert marked == [["4"], ["45"], ["7"]]
    assert right.locator("td[class]:not([class=''])").count() == 0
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
    page.click('#slices [data-axis="source_folder"]')
    assert page.input_value("[name=slice]") != ""


def test_a_long_list_is_built_a_page_at_a_time_and_details_are_bounded(project, show):
    truth = {f"t{n}": [[str(value) for value in range(n + 1)]] for n in range(20)}
    project.set_truth(truth | {"frame": [["1"] * 50]})
    project.predict("new", dict.fromkeys(project.names))
    page = show("new", details=4)
    assert texts(page, ".pair h3")[:2] == ["t19.hwp", "t18.hwp"]
    assert (page.locator(".pair").count(), page.locator(".picture").count()) == (15, 4)
    page.click("#more")
    assert page.inner_text("#shown") == "20 of 20"
    page.click("#slices >> text=layout")
    assert texts(page, ".pair h3") == ["frame.hwp"]


def test_the_page_track_shows_detection(project, show):
    box = [0, 0, 5, 1]
    tables = [{"table_id": "right", "kind": "data", "box": box, "crop_box": box}]
    project.set_truth({"right": TRUTH["right"]})
    row = {"page_id": "page", "tables": tables, "ignore": [], "image": project.image(1)}
    write_shard(project.dataset.shard("pages", "all"), PAGES, [row])
    found = [{"tables": TRUTH["right"], "box": b} for b in (box, [9, 0, 20, 1])]
    project.predict(
        "new", {"right": found}, track="pages", options=ParserOptions(own_detection=True)
    )
    tiles = texts(show("new"), ".tiles .card")
    assert tiles[:2] == ["Detection precision50.0%", "Detection recall100.0%"]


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
