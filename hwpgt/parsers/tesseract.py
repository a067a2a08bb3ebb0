"""The adapter for Tesseract, which only the `tatr` and `img2table` parsers need."""

import io
import os
import shutil
import subprocess
from collections.abc import Sequence

from PIL.Image import Image

from hwpgt.errors import HwpgtError

LANGUAGES = "kor+eng"
_SINGLE_LINE = "7"
_PAGE_SEPARATOR = "\f"
_INSTALL = (
    "Install it with `sudo apt-get install tesseract-ocr tesseract-ocr-kor`, "
    "or on macOS `brew install tesseract tesseract-lang`."
)


def tesseract_version() -> str:
    """Return the version, or raise HwpgtError if Tesseract or one of its languages is missing."""
    if not shutil.which("tesseract"):
        raise HwpgtError(f"This parser needs Tesseract, which is not on the PATH. {_INSTALL}")
    installed = _run(["--list-langs"]).split()
    for language in LANGUAGES.split("+"):
        if language not in installed:
            raise HwpgtError(f"Tesseract lacks the language {language!r}. {_INSTALL}")
    return _run(["--version"]).split()[1]


def read_lines(lines: Sequence[Image], timeout_s: float) -> list[str]:
    """Recognise each line. They go in as one TIFF, since starting costs more than a line does."""
    if not lines:
        return []
    tiff = io.BytesIO()
    lines[0].save(tiff, "TIFF", save_all=True, append_images=lines[1:], dpi=(300, 300))
    arguments = ["stdin", "stdout", "-l", LANGUAGES, "--psm", _SINGLE_LINE]
    arguments += ["-c", "tessedit_do_invert=0", "-c", "preserve_interword_spaces=1"]
    pages = _run(arguments, tiff.getvalue(), timeout_s).split(_PAGE_SEPARATOR)
    if len(pages) < len(lines):
        raise RuntimeError(f"Tesseract read {len(pages)} of {len(lines)} lines")
    return [" ".join(page.split()) for page in pages[: len(lines)]]


def _run(arguments: list[str], data: bytes = b"", timeout_s: float | None = None) -> str:
    return subprocess.run(
        ["tesseract", *arguments],
        input=data,
        capture_output=True,
        check=True,
        timeout=timeout_s,
        # Its threads spin, and make small images slower.
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
    ).stdout.decode()
