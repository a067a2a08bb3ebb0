import subprocess
import sys

import pytest
import torch

from hwpgt.errors import HwpgtError
from hwpgt.execution.devices import choose_device
from hwpgt.parsers.load import ParserOptions, check_detector, load_parser
from tests.execution.test_devices import FAULTS, raising


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("tart", "no parser named 'tart'.*tatr"),
        ("cmd:", "Name a program"),
        ("cmd:no-such-program {image}", "no-such-program is not found"),
        ("cmd:echo 'open", "No closing quotation"),
        ("openai:model", "--endpoint"),
        (5, "of type int"),
        (lambda: None, "one argument"),
    ],
)
def test_a_wrong_parser_is_refused_with_its_cause(spec, message):
    with pytest.raises(HwpgtError, match=message):
        load_parser(spec)


def test_a_function_given_as_an_object_loses_only_the_image_it_crashes_on(images):
    answers = load_parser(lambda image: [[6 // (image.width - 2)]]).parse_crops(images)
    assert [[table.cells[0].text for table in a.tables] for a in answers] == [["-6"], [], ["6"]]
    assert "ZeroDivisionError" in answers[1].error


def test_a_missing_tesseract_is_named_with_its_cure(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(HwpgtError, match="tesseract-ocr-kor"):
        load_parser("tatr")


def test_tesseract_without_korean_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    with pytest.raises(HwpgtError, match="lacks the language 'kor'"):
        load_parser("tatr")


@pytest.mark.parametrize(
    ("has_cuda", "asked", "chosen"),
    [(True, "auto", "cuda"), (True, "cuda", "cuda"), (True, "cpu", "cpu"), (False, "auto", "cpu")],
)
def test_device(monkeypatch, has_cuda, asked, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_cuda)
    monkeypatch.setattr("hwpgt.execution.devices.gpu_fault", lambda: None)
    assert choose_device(asked).type == chosen


def test_cuda_is_not_silently_replaced(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(HwpgtError, match="no CUDA device"):
        choose_device("cuda")


def test_a_plug_in_needs_no_torch():
    program = (
        "import sys; from hwpgt.parsers.load import load_parser; load_parser('cmd:echo');"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@pytest.mark.parametrize(
    ("name", "track", "step"),
    [
        ("hwpgt", "parse_crops", "hwpgt.execution.devices.Batcher.run"),
        ("hwpgt", "parse_pages", "hwpgt.execution.devices.Batcher.run"),
        ("bros", "parse_crops", "hwpgt.extraction.bros.extractor.BrosExtractor.extract"),
    ],
)
def test_a_built_in_parser_stops_on_a_cuda_fault_and_on_no_other(
    monkeypatch, draw_table, budget, name, track, step
):
    parse = getattr(load_parser(name, ParserOptions(device="cpu")), track)
    monkeypatch.setattr(step, raising(RuntimeError("shapes differ")))
    assert "shapes differ" in parse([draw_table(budget)])[0].error
    monkeypatch.setattr(step, raising(FAULTS[0]))
    with pytest.raises(HwpgtError, match="illegal memory access"):
        parse([draw_table(budget)])


def test_a_plug_in_that_needs_the_missing_detector_is_told_of_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    check_detector("hwpgt", ParserOptions())
    check_detector("cmd:true", ParserOptions(own_detection=True))
    with pytest.raises(HwpgtError, match=r"hwpgt\[transformers\]"):
        check_detector("cmd:true", ParserOptions())
