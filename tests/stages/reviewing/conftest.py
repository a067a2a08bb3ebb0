"""A small built dataset, and a reviewer who edits its workbooks as a spreadsheet would."""

import shutil

import pytest
from openpyxl import load_workbook

import hwpgt
from hwpgt.formats.review_sheets import APPROVED, EXCLUDED, START
from hwpgt.hwp.document import Document
from hwpgt.synth import write_hwpx
from hwpgt.synth.build import cell, section, superscript, table
from tests.stages.building.conftest import InlineRunner


def paper(title="예산 현황", *before, wage="1,200"):
    budget = table(
        [
            [cell("구분", row_span=2), cell("금액", col_span=2)],
            ["2024", "2025"],
            ["인건비", wage, ["304.0", superscript("6)")]],
            ["운영 경비", "△5", "007"],
            ["두\n줄", "3-1", "=A"],
        ],
        header_rows=2,
    )
    people = table([["성명", "점수"], ["가람", "90"], ["나래", "85"]])
    return write_hwpx(Document((section(title, *before, budget, "", people),)))


class Sheet:
    """Cells are named by their row and column in the grid, from 0."""

    def __init__(self, sheet):
        self.sheet = sheet

    def __getitem__(self, place):
        corner = next(c for row in self.sheet.iter_rows() for c in row if c.value == START)
        return self.sheet.cell(corner.row + 1 + place[0], corner.column + 1 + place[1])

    def __setitem__(self, place, value):
        self[place].value = value

    def merge(self, first, last):
        self.sheet.merge_cells(f"{self[first].coordinate}:{self[last].coordinate}")

    def approve(self):
        self.sheet["B1"] = APPROVED

    def exclude(self):
        self.sheet["B1"] = EXCLUDED


class Desk:
    def __init__(self, folder):
        self.folder, self.source, self.root = folder, folder / "paper.hwpx", folder / "data"

    def build(self, **options):
        options = {"origins": ["rendered"], "dpi": 100} | options
        return hwpgt.build(self.source, self.root, runner=InlineRunner(), **options)

    def rows(self, folder="tables"):
        return list(hwpgt.Dataset.open(self.root).rows(folder))

    def everything(self):
        """The order of rows, and of a page's tables, means nothing."""
        pages = [p | {"tables": sorted(map(repr, p["tables"]))} for p in self.rows("pages")]
        return [sorted(map(repr, rows)) for rows in (self.rows(), self.rows("rejects"), pages)]

    def row(self, index=0, variant="original"):
        rows = (r for r in self.rows() if (r["table_index"], r["variant"]) == (index, variant))
        return next(rows, None)

    def texts(self, index=0, variant="original"):
        return [cell["text"] for cell in self.row(index, variant)["cells"]]

    def edited(self, edit, table_id=None):
        """Write a workbook of one table, by default the budget, and let `edit` change its sheet."""
        [path] = hwpgt.review(self.root, tables=[table_id or self.row()["table_id"]]).workbooks
        return self.edit(path, edit)

    @staticmethod
    def edit(path, edit):
        book = load_workbook(path, rich_text=True)
        for sheet in book.worksheets[1:]:
            edit(Sheet(sheet))
        book.save(path)
        return path

    def take(self, *paths):
        return hwpgt.import_labels(paths, self.root)

    def decide(self, edit, table_id=None):
        return self.take(self.edited(edit, table_id))


def typing(*place_and_text):
    *place, text = place_and_text
    return lambda sheet: sheet.__setitem__(place, text)


@pytest.fixture(scope="session")
def first_desk(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("review"))
    desk.source.write_bytes(paper())
    desk.build(variants=["scan"])
    return desk


@pytest.fixture
def own_desk(tmp_path):
    """A dataset whose document may be changed."""
    desk = Desk(tmp_path)
    desk.source.write_bytes(paper())
    desk.build()
    return desk


@pytest.fixture
def desk(first_desk, tmp_path):
    """A copy of the dataset, whose document stays where it was built from."""
    desk = Desk(tmp_path)
    shutil.copytree(first_desk.root, desk.root)
    desk.source = first_desk.source
    return desk
