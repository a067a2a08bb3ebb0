"""What another machine must share with this one, for its work to be the same as ours."""

import os
import socket
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

from hwpgt.errors import HwpgtError
from hwpgt.render.fonts import font_digests
from hwpgt.stages.building.settings import source_digest
from hwpgt.stages.running.runner import Job, Result

Versions = tuple[tuple[str, str], ...]

# Not flows/ and cli/, which no job runs.
_WORKING_CODE = (
    "*.py",
    *(
        f"{name}/**/*.py"
        for name in (
            "bros",
            "dataset",
            "formats",
            "hwp",
            "metrics",
            "parsers",
            "render",
            "stages",
            "truth",
        )
    ),
)
_LIBRARIES = (
    "numpy",
    "opencv-contrib-python-headless",
    "pillow",
    "pymupdf-lite",
    "uharfbuzz",
    "weasyprint",
    "zlib-ng",
)


@dataclass(frozen=True, slots=True)
class Demands:
    software: Versions
    fonts: Versions
    """Empty for work that draws no text."""
    paths: tuple[str, ...]
    """Files that show whether it has the same folders mounted in the same places."""

    @classmethod
    def of_this_machine(cls, paths: tuple[str, ...], *, fonts: bool) -> "Demands":
        return cls(_software(), _fonts() if fonts else (), paths)


def if_met(demands: Demands, work: Callable[[Job], Result], job: Job) -> Result:
    check_met(demands)
    return work(job)


@cache
def check_met(demands: Demands) -> None:
    try:
        fault = _fault(demands)
    except HwpgtError as error:
        fault = str(error)
    if fault:
        raise HwpgtError(f"The worker on {socket.gethostname()} is refused: {fault}")


def _fault(demands: Demands) -> str | None:
    if names := _differing(demands.software, _software()):
        return f"its versions of these differ: {names}. Install the same on every machine."
    if demands.fonts and (names := _differing(demands.fonts, _fonts())):
        return f"its fonts differ: {names}. Install the same font packages on every machine."
    for path in demands.paths:
        if not os.access(path, os.R_OK):
            return (
                f"it cannot read {path}. Mount {Path(path).parent} at that same path on every "
                "machine."
            )
    return None


def _differing(ours: Versions, theirs: Versions) -> str:
    return ", ".join(sorted({name for name, _ in set(ours) ^ set(theirs)}))


def _software() -> Versions:
    code = ("hwpgt's code", source_digest(_WORKING_CODE))
    return (code, *((name, version(name)) for name in _LIBRARIES))


def _fonts() -> Versions:
    return tuple(font_digests().items())
