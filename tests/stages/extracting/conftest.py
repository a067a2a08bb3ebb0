"""A built dataset, with a parser and an extractor that answer from its truth."""

import io
import shutil
from dataclasses import replace

import pytest
from PIL import Image

import hwpgt
from hwpgt.entities import Entity, Extraction
from hwpgt.extraction.words import without_answers
from hwpgt.parsers.base import Parsed, ReadWord
from hwpgt.table import Box, Table


class TrueParser:
    def __init__(self, rows, signature="true-parser", locates=True, has_cell_boxes=None):
        self.signature, self.answers = signature, {}
        for row in rows:
            words = [ReadWord(w["text"], Box(*w["box"]), 1, 0, w["cell"]) for w in row["words"]]
            size = Image.open(io.BytesIO(row["image"]["bytes"])).size
            table = without_answers(Table.from_dict(row))
            if not (locates if has_cell_boxes is None else has_cell_boxes):
                table = replace(table, cells=tuple(replace(c, box=None) for c in table.cells))
            self.answers[size] = Parsed((table,), words=tuple(words) * locates)

    def parse_crops(self, images):
        return [self.answers[image.size] for image in images]

    parse_pages = parse_crops


class TrueExtractor:
    def __init__(self, rows, signature="true-extractor"):
        self.signature, self.seen, self.crash_on = signature, [], None
        self.rows = {frozenset(Box(*word["box"]) for word in row["words"]): row for row in rows}

    def extract(self, tables):
        return list(map(self._extract, tables))

    def _extract(self, words):
        self.seen.append(words)
        if any(word.text == self.crash_on for word in words):
            raise RuntimeError("out of luck")
        row = self.rows.get(frozenset(word.box for word in words))
        if not row:
            return Extraction()
        truth, place = Extraction.from_dict(row), {w.box: i for i, w in enumerate(words)}
        entities = (
            Entity.of(e.label, [place[Box(*row["words"][i]["box"])] for i in e.words], words)
            for e in truth.entities
        )
        return replace(truth, entities=tuple(entities))


class Space:
    def __init__(self, root):
        self.root = root
        self.rows = list(hwpgt.Dataset.open(root).rows("tables"))
        self.extractor = TrueExtractor(self.rows)

    def predict(self, **settings):
        return hwpgt.predict(self.root, TrueParser(self.rows, **settings), "r", reuse=True)

    def extract(self, **options):
        self.extractor.seen.clear()
        return hwpgt.extract(self.root, "r", extractor=self.extractor, **options)


@pytest.fixture(scope="session")
def labelled(tmp_path_factory, samples):
    root = tmp_path_factory.mktemp("labelled") / "data"
    hwpgt.build([samples / "budget.hwp", samples / "application.hwp"], root, workers=1)
    return root


@pytest.fixture
def space(labelled, tmp_path):
    made = Space(shutil.copytree(labelled, tmp_path / "data"))
    made.predict()
    return made
