"""An output may change only together with its number in hwpgt/versions.py.

output_digests.json has a digest of each kind's outputs on fixed inputs, under its version.
"""

import json
import random
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path

import pytest
from PIL import Image

import hwpgt
from benchmarks.teds import misparsed
from hwpgt import versions
from hwpgt.dataset.runs.inputs import SourceImage, pixel_digest
from hwpgt.dataset.store import stable_id
from hwpgt.entities import Entity, Extraction, Link
from hwpgt.execution.pool import InProcess
from hwpgt.formats.html import to_html
from hwpgt.metrics.entities import score_extraction
from hwpgt.metrics.suite import score_table
from hwpgt.parsers.load import load_parser
from hwpgt.parsers.plugins.answers import understand
from hwpgt.parsers.plugins.pymupdf_peer import FindTables
from hwpgt.render.fonts import font_digests
from hwpgt.synth import write_hwpx
from hwpgt.synth.build import document, table
from hwpgt.table import Box, Cell, Table, Word
from tests.stages.aligning.conftest import paper, printed

RECORDED = json.loads(Path(__file__).with_name("output_digests.json").read_bytes())
KINDS = [name for name in vars(versions) if name.isupper()]
VALUES = (
    "구  분", "1,234원", "₩1234", "△2.5", "-2.5", "▽3", "(5.5)", "₩(7,310)",
    "10\n20", "1020", "5%p", "5%", "1억 5천만", "150백만", "304.0⁶⁾", "304",
    "2024년", "3~5", "-", "", "①", "10²", "ㅇ 가", "○ 가",
)  # fmt: skip
REPLIES = (
    "```html\n<table><tr><th colspan=2>가<br>나</th><tr><td>1<sup>2)</sup></table>\n```",
    "<think>|x|y|</think>|구분|금액|\n|--|--|\n|합계|1|2|",
    "<think><table><td>1",
    "<fcel>가<lcel><nl><ecel><fcel>1<nl>",
    "Sorry, I see no table.",
    "There is no table.",
    "<fcel>가<lcel><nl><ucel><xcel><nl>",
)


def rounded(value):
    """The last bits of a float differ from one processor to another."""
    return json.loads(json.dumps(value), parse_float=lambda digits: round(float(digits), 2))


def texts(answers):
    return [([to_html(each) for each in answer.tables], answer.error) for answer in answers]


class Outputs:
    """Each method is named for a version, and gives that kind's outputs."""

    def __init__(self, folder, samples):
        self.folder, self.samples = folder, samples

    @cached_property
    def dataset(self):
        # A rendered PDF serves as its own document's print, so that both origins are covered.
        printed = self.folder / "printed.hwpx"
        rows = [["구분", "금액", "증감"], ["인건비", "1,234", "△5.6"], ["합계", "7,890", "1.2"]]
        printed.write_bytes(write_hwpx(document("예산 현황 보고", table(rows))))
        root = self.folder / "data"
        hwpgt.build(printed, root, workers=1, variants=["fonts", "resolution", "scan"])
        printed.with_suffix(".pdf").write_bytes(
            min(root.glob("pdf/*.pdf"), key=lambda p: len(p.name)).read_bytes()
        )
        names = ("application.hwp", "budget.hwp", "press_release.hwpx", "statistics.hwpx")
        hwpgt.build([printed, *(self.samples / name for name in names)], root, workers=1)
        return hwpgt.Dataset.open(root)

    @cached_property
    def rows(self):
        return sorted(self.dataset.rows("tables"), key=lambda row: row["table_id"])

    def images(self, folder="tables", count=None):
        key = "table_id" if folder == "tables" else "page_id"
        rows = sorted(self.dataset.rows(folder), key=lambda row: row[key])
        clean = [row for row in rows if row["variant"] == "original"][:count]
        return [SourceImage.of(row, key).pixels() for row in clean]

    def labels(self):
        for row in self.rows:
            pixels = SourceImage.of(row, "table_id").pixels()
            # OpenCV's blur and warp round differently on different processors.
            image = pixels.size if row["variant"] == "scan" else pixel_digest(pixels)
            yield row | {"image": image, "source": None}
        yield sorted(row["reason"] for row in self.dataset.rows("rejects"))

    def metrics(self):
        def grid(cell_texts):
            cells = (Cell(n // 4, n % 4, text=text) for n, text in enumerate(cell_texts))
            return Table(len(cell_texts) // 4, 4, tuple(cells))

        rng = random.Random(0)
        for text in VALUES:
            yield score_table(grid([text] * len(VALUES)), grid(VALUES)).to_dict()
            truth = grid(rng.choices(VALUES, k=40))
            yield score_table(truth, misparsed(truth, rng)).to_dict()
        for above in ("", "(단위: 원)"):
            yield score_table(grid([above, "", "", "", *VALUES]), grid(VALUES)).to_dict()

    def entity_metrics(self):
        rng = random.Random(0)
        boxes = [
            Box(80 * (n % 4), 30 * (n // 4), 80 * (n % 4) + 60, 30 * (n // 4) + 20)
            for n in range(len(VALUES))
        ]

        def extraction(jitter):
            entities = (
                Entity(
                    "value" if n > 3 and n % 4 else "header",
                    (n,),
                    text,
                    box.moved(rng.randint(0, jitter), 0),
                )
                for n, (text, box) in enumerate(zip(VALUES, boxes, strict=True))
            )
            values = [n for n in range(4, len(VALUES)) if n % 4]
            links = [Link(n, n % 4, "column_header") for n in values]
            links += [Link(n, n - n % 4, "row_header") for n in values]
            links += [Link(n - 1, n, "right") for n in values]
            return Extraction(tuple(entities), tuple(rng.sample(links, len(links) - jitter // 10)))

        return [score_extraction(extraction(0), extraction(n)).to_dict() for n in range(0, 60, 10)]

    def parser(self):
        parser, crops = load_parser("hwpgt"), self.images()
        # The parser reads the samples almost perfectly, so a change shows best on small images.
        crops += [
            crop.resize((crop.width // 3, crop.height // 3), Image.Resampling.BOX)
            for crop in crops[:4]
        ]
        answers = parser.parse_crops(crops) + parser.parse_pages(self.images("pages", 2))
        yield texts(answers)
        yield [[round(side) for side in word.box] for answer in answers for word in answer.words]

    def scans(self):
        """A scan of a page, and one of the page with another amount."""
        (sources := self.folder / "scanned").mkdir()
        (sources / "paper.hwpx").write_bytes(write_hwpx(paper()))
        for name, changes in (("same", {}), ("other", {"r1c1": "1,805"})):
            Image.fromarray(printed(paper(**changes))).rotate(90, expand=True).save(
                sources / f"{name}.png"
            )
        hwpgt.build(sources, root := self.folder / "scans", runner=InProcess())
        yield hwpgt.align(sources, root, runner=InProcess()).rejected
        for row in hwpgt.Dataset.open(root).rows("tables"):
            if row["origin"] == "scanned":
                yield row["html"], row["dpi"], [round(w["box"][0], -1) for w in row["words"]]

    def extractor(self):
        tables = [
            [Word(w["text"], Box(*w["box"]), -1) for w in row["words"]]
            for row in self.rows
            if row["variant"] == "original"
        ]
        return [each.to_dict() for each in hwpgt.load_extractor().extract(tables)]

    def bros_parser(self):
        return texts(load_parser("bros").parse_crops(self.images(count=4)))

    def tatr(self):
        return texts(optional_parser("tatr").parse_crops(self.images(count=1)))

    def img2table(self):
        return texts(optional_parser("img2table").parse_crops(self.images(count=2)))

    def pymupdf(self):
        pdfs = sorted((self.dataset.root / "pdf").glob("*.pdf"))[:1]
        assert pdfs
        return texts(FindTables().parse_documents(pdfs))

    def endpoint(self):
        return texts(map(understand, REPLIES))


def optional_parser(name):
    try:
        return load_parser(name)
    except hwpgt.HwpgtError as error:
        pytest.skip(str(error))


@cache
def environment():
    """Other fonts or libraries draw other pixels, and a build is keyed by those too."""
    return stable_id(font_digests(), *map(version, ("weasyprint", "pymupdf-lite")))


@pytest.fixture(scope="module")
def outputs(tmp_path_factory, samples):
    return Outputs(tmp_path_factory.mktemp("outputs"), samples)


@pytest.mark.parametrize("kind", KINDS)
def test_outputs_change_only_with_their_version(kind, outputs):
    if kind not in ("METRICS", "ENDPOINT") and RECORDED["environment"] != environment():
        pytest.skip(f"the digests are for other fonts or libraries than these ({environment()})")
    number = getattr(versions, kind)
    digest = stable_id(rounded(list(getattr(outputs, kind.lower())())))
    assert RECORDED.get(f"{kind} {number}") == digest, (
        f"Output has changed. Raise {kind} in hwpgt/versions.py if you have not, and add "
        f'"{kind} <its number>": "{digest}" to tests/output_digests.json.'
    )
