"""Documents made by the project, written as real HWP 5 and HWPX files."""

from hwpgt.synth.hwp5.write import write_hwp
from hwpgt.synth.hwpx.write import write_hwpx

__all__ = ["write_hwp", "write_hwpx"]
