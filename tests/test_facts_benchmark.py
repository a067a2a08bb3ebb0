import json
from dataclasses import replace

import pymupdf
import pytest
from click.testing import CliRunner

from benchmarks import facts
from hwpgt.extraction.records import Record
from hwpgt.stages.extract.results import ExtractedFile
from hwpgt.table import Box

FACT = {
    "box_pt": [50, 50, 80, 60],
    "value": "△1,200",
    "headers": ["① 인건비1)", "2024년"],
    "optional_headers": ["경상"],
    "unit": "천 원",
    "unit_unclear": False,
}
RIGHT = Record(
    "-1,200", ("①인건비¹⁾",), ("2024년",), (), "천원", None, 0, 0, Box(110, 102, 150, 118)
)


@pytest.mark.parametrize(
    ("changes", "label", "causes"),
    [
        ({}, {}, []),
        ({"keys": ("경상",)}, {}, []),
        ({"keys": ("자본",)}, {}, ["extra header"]),
        ({"column_headers": ()}, {}, ["missing header"]),
        ({"value": "1,200"}, {}, ["value"]),
        ({"unit": None}, {}, ["unit"]),
        ({"unit": "천원, %"}, {}, ["unit"]),
        ({}, {"unit": None}, ["unit"]),
        ({"unit": None}, {"unit_unclear": True}, []),
        ({"value": "3명", "unit": "명"}, {"value": "3명", "unit": None}, []),
        ({"box": Box(110, 130, 150, 146)}, {}, ["no record"]),
    ],
)
def test_a_record_is_right_only_with_its_value_headers_and_unit(changes, label, causes):
    assert facts.faults(FACT | label, [replace(RIGHT, **changes)], 144)[0] == causes


def test_each_extractor_is_scored_on_the_drawn_page(tmp_path, monkeypatch):
    with pymupdf.open() as pdf:
        pdf.new_page(width=100, height=100)
        pdf.save(tmp_path / "a.pdf")
    (tmp_path / "facts").write_text(json.dumps({"pdf": "a.pdf", "page": 0, "facts": [FACT] * 2}))

    def extract_images(images, page, extractor):
        assert [image.size for image in images] == [(200, 200)]
        record = RIGHT if extractor == "rules" else replace(RIGHT, keys=("23",))
        return [ExtractedFile("", (record,), None, (), True, ())]

    monkeypatch.setattr(facts, "extract_images", extract_images)
    arguments = [str(tmp_path / "facts"), str(tmp_path), "--dpi", "144"]
    lines = CliRunner().invoke(facts.main, arguments, catch_exceptions=False).output.splitlines()
    rows = {line[:30].strip(): line[30:].split() for line in lines}
    assert rows["wholly right"] == ["100.0%", "0.0%"]
    assert rows["extra header"] == rows[facts.ONLY_A_YEAR] == ["0", "2"]
