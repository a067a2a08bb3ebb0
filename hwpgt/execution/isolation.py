"""Which faults cost one image, and which would cost every image and so stop the run."""

import re

from hwpgt.errors import HwpgtError

_CUDA_FAULT = re.compile(
    r"CUDA (?:error|failure|out of memory|driver error|driver initialization|unknown error)"
    r"|cuDNN error|\b(?:CUBLAS|CUDNN|CUSOLVER|CUSPARSE)_STATUS_|\bCUDA_ERROR_"
    r"|no kernel image is available|unable to find an engine to execute"
    r"|Found no NVIDIA driver|No CUDA GPUs are available|not compiled with CUDA",
    re.IGNORECASE,
)
CAUSE_KEPT_CHARS = 300


def stop_on_cuda_fault(fault: BaseException | str) -> None:
    """Raise HwpgtError if an exception, or what a failed program printed, tells of a GPU's fault.

    Such a fault says nothing about the parser, and most leave CUDA unusable for the process.
    It is known by its text, since torch raises several types and need not be imported here.
    """
    for line in str(fault).splitlines():
        if _CUDA_FAULT.search(line):
            raise HwpgtError(
                f"The GPU failed, which is no miss of the parser: {line[:CAUSE_KEPT_CHARS]}\n"
                "Repeat the command to go on, or run on the CPU (--device cpu)."
            )
    if isinstance(fault, BaseException) and fault.__cause__ not in (None, fault):
        stop_on_cuda_fault(fault.__cause__ or "")


def stop_on_set_up_fault(error: BaseException) -> None:
    """Raise HwpgtError unless the error may be the fault of the one image that was at work."""
    stop_on_cuda_fault(error)
    if isinstance(error, ImportError):
        raise HwpgtError(f"The parser cannot import what it needs: {error}") from error
