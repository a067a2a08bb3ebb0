import pytest
import torch

from hwpgt.errors import HwpgtError
from hwpgt.execution.devices import choose_device
from hwpgt.extraction.bros import load_extractor
from hwpgt.extraction.words import LooseWords
from hwpgt.parsers.base import Parsed
from hwpgt.parsers.load import ParserOptions, load_parser
from hwpgt.stages.extract import extract_each
from hwpgt.stages.predict.engines import _answer_each

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"
FAULTS = [
    torch.AcceleratorError("CUDA error: an illegal memory access was encountered\nAdvice."),
    RuntimeError("cuDNN error: CUDNN_STATUS_EXECUTION_FAILED"),
    torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB."),
]
CPU = ParserOptions(device="cpu")


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.fixture
def card(monkeypatch):
    """One that torch finds, with the CPU standing in for it."""
    ones = torch.ones
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", lambda *size, device: ones(*size))


@pytest.mark.usefixtures("card")
def test_a_card_that_computes_is_taken():
    assert [choose_device(name).type for name in ("auto", "cuda", "cpu")] == ["cuda", "cuda", "cpu"]


@pytest.mark.usefixtures("card")
@pytest.mark.parametrize("kernel", ["torch.ones", "torch.nn.functional.conv2d"])
def test_a_card_without_kernels_is_left_with_one_notice_or_refused(monkeypatch, capsys, kernel):
    monkeypatch.setattr(kernel, raising(RuntimeError(f"{NO_KERNEL} in {kernel}")))
    assert [choose_device("auto").type for _ in range(2)] == ["cpu", "cpu"]
    [notice] = capsys.readouterr().err.splitlines()
    assert NO_KERNEL in notice
    with pytest.raises(HwpgtError, match=f"{NO_KERNEL}.*--device cpu"):
        choose_device("cuda")


@pytest.mark.parametrize("fault", FAULTS, ids=str)
def test_a_cuda_fault_stops_predict_and_extract(fault, images):
    with pytest.raises(HwpgtError, match="The GPU failed"):
        _answer_each(raising(fault), images)
    extractor = load_extractor(None, "cpu")
    extractor.extract = raising(fault)
    with pytest.raises(HwpgtError, match="The GPU failed"):
        extract_each(extractor, [LooseWords.read(Parsed())])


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
    parse = getattr(load_parser(name, CPU), track)
    monkeypatch.setattr(step, raising(RuntimeError("shapes differ")))
    assert "shapes differ" in parse([draw_table(budget)])[0].error
    monkeypatch.setattr(step, raising(FAULTS[0]))
    with pytest.raises(HwpgtError, match="illegal memory access"):
        parse([draw_table(budget)])
