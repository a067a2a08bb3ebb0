"""A small built dataset, and sheets that are printed from it and scanned."""

import shutil

import numpy as np
import pytest

import hwpgt
from benchmarks.align_simulation import capture, draw
from hwpgt.dataset.store import Dataset
from hwpgt.execution.pool import InProcess
from hwpgt.hwp.document import Margins, PageSetup
from hwpgt.render.pdf import render_document
from hwpgt.synth import write_hwpx
from hwpgt.synth.build import document, table

SLIP = PageSetup(270, 210, Margins(14, 14, 14, 14), 0, 0)
BUDGET = (("구분", "금액", "증감"), ("인건비", "1,305", "△2.5"), ("운영 경비", "4,860", ""))
PEOPLE = (("성명", "점수"), ("가람", "90"), ("나래", "85"))
BUDGET_TEXTS, PEOPLE_TEXTS = ([text for row in rows for text in row] for rows in (BUDGET, PEOPLE))


def paper(title="3월 예산 현황 보고", **changes):
    """`changes` maps r1c1 and the like to another text for that cell of the budget."""
    rows = [
        [changes.get(f"r{r}c{c}", text) for c, text in enumerate(row)]
        for r, row in enumerate(BUDGET)
    ]
    budget, people = table(rows, widths_pt=[80] * 3), table(PEOPLE, widths_pt=[80] * 2)
    return document(title, budget, "담당 부서는 기획조정실이다.", people, page=SLIP)


def printed(doc):
    return draw(render_document(doc, None).pdf, 0, np.random.default_rng(0))


class Runner(InProcess):
    """It notes the work that it is given."""

    def __init__(self):
        self.work = []

    def map(self, work, jobs):
        self.work += [work.__name__] * len(jobs)
        return super().map(work, jobs)


class Office:
    def __init__(self, folder):
        self.sources, self.inbox, self.root = folder / "sources", folder / "inbox", folder / "data"
        self.runner = Runner()

    def build(self, **options):
        return hwpgt.build(self.sources, self.root, runner=self.runner, **options)

    def add(self, name, doc):
        (self.sources / f"{name}.hwpx").write_bytes(write_hwpx(doc))

    def scan(self, name, sheet, kind="scan", seed=0):
        taken = capture(kind, sheet.copy(), np.random.default_rng(seed))
        (self.inbox / f"{name}{taken.suffix}").write_bytes(taken.data)
        return taken

    def align(self, **options):
        self.runner.work.clear()
        return hwpgt.align(self.inbox, self.root, runner=self.runner, **options)

    def rows(self, folder="tables", origin="scanned"):
        return [row for row in Dataset.open(self.root).rows(folder) if row["origin"] == origin]

    def texts(self):
        return sorted([cell["text"] for cell in row["cells"]] for row in self.rows())


@pytest.fixture(scope="session")
def sheet():
    return printed(paper())


@pytest.fixture(scope="session")
def first_office(tmp_path_factory, sheet):
    office = Office(tmp_path_factory.mktemp("office"))
    office.sources.mkdir()
    office.inbox.mkdir()
    office.add("march", paper())
    office.build(dpi=72)
    copies = tmp_path_factory.mktemp("copies")
    shutil.copytree(office.root.parent, copies / "built")
    office.scan("first", sheet)
    office.align()
    shutil.copytree(office.root.parent, copies / "aligned")
    return office.root.parent, copies


def restored(first_office, state):
    """It stays in one place, since a dataset knows its documents by their paths."""
    folder, copies = first_office
    shutil.rmtree(folder)
    shutil.copytree(copies / state, folder)
    return Office(folder)


@pytest.fixture
def office(first_office):
    return restored(first_office, "built")


@pytest.fixture
def aligned(first_office):
    return restored(first_office, "aligned")
