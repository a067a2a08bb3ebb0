from types import SimpleNamespace

import pytest
import torch

from hwpgt.errors import HwpgtError
from hwpgt.execution.devices import choose_device
from hwpgt.parsers.base import Parsed
from hwpgt.stages.extract.crops import Crop, extract_each

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"
FAULTS = [
    torch.AcceleratorError("CUDA error: an illegal memory access was encountered\nAdvice."),
    RuntimeError("cuDNN error: CUDNN_STATUS_EXECUTION_FAILED"),
    torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB."),
]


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
def test_a_cuda_fault_stops_the_run(fault):
    extractor = SimpleNamespace(extract=raising(fault))
    with pytest.raises(HwpgtError, match="The GPU failed"):
        extract_each(extractor, [Crop(Parsed(), None)] * 2)
