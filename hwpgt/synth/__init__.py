"""Makes synthetic documents, and writes them as real HWP 5 and HWPX files."""

from hwpgt.synth.hwp5 import write_hwp
from hwpgt.synth.hwpx import write_hwpx

__all__ = ["write_hwp", "write_hwpx"]
