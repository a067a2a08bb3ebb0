"""What this machine lacks, and how to install it."""

import shutil
import subprocess
import sys
from importlib.metadata import PackageNotFoundError, requires, version
from typing import NamedTuple

from packaging.requirements import Requirement

from hwpgt.errors import HwpgtError

_BREW_CASKS = {
    "fonts-nanum": "font-nanum-gothic font-nanum-myeongjo font-nanum-gothic-coding",
    "fonts-noto-cjk": "font-noto-sans-cjk-kr font-noto-serif-cjk-kr",
    "fonts-liberation": "font-liberation",
    "fonts-dejavu-core": "font-dejavu",
}


class Finding(NamedTuple):
    name: str
    needed_for: str
    ok: bool
    detail: str = ""
    fix: str = ""


def doctor() -> list[Finding]:
    packages = _packages()
    if not packages.ok:
        return [packages]
    return [packages, _pango(), _fonts(), _poppler(), _tesseract(), _device()]


def _install(apt: str, brew: str) -> str:
    return f"brew install {brew}" if sys.platform == "darwin" else f"sudo apt-get install {apt}"


def _packages() -> Finding:
    needed = [each for each in map(Requirement, requires("hwpgt") or ()) if not each.marker]
    missing = []
    for requirement in needed:
        try:
            version(requirement.name)
        except PackageNotFoundError:
            missing.append(f"'{requirement}'")
    fix = f"pip install {' '.join(missing)}" if missing else ""
    return Finding("Python packages", "everything", not missing, ", ".join(missing), fix)


def _pango() -> Finding:
    # In a process of its own, since a failed import prints to stdout.
    probe = subprocess.run([sys.executable, "-c", "import weasyprint"], capture_output=True)
    if probe.returncode:
        fix = _install("libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0", "pango")
        return Finding("Pango", "rendering", False, "WeasyPrint cannot load it", fix)
    return Finding("Pango", "rendering", True)


def _fonts() -> Finding:
    from hwpgt.render.fonts import FAMILIES, missing_families

    missing = missing_families()
    if not missing:
        return Finding("Fonts", "rendering", True, f"{len(FAMILIES)} families")
    packages = sorted({FAMILIES[family] for family in missing})
    casks = " ".join(_BREW_CASKS[package] for package in packages if package in _BREW_CASKS)
    fix = _install(" ".join(["fontconfig", *packages]), f"fontconfig {casks}")
    if sys.platform == "darwin":
        fix += "; see docs/install.md for the fonts that Homebrew lacks"
    return Finding("Fonts", "rendering", False, ", ".join(missing), fix)


def _poppler() -> Finding:
    ok = all(map(shutil.which, ("pdftoppm", "pdfinfo")))
    fix = "" if ok else _install("poppler-utils", "poppler")
    return Finding("Poppler", "--rasteriser poppler", ok, fix=fix)


def _tesseract() -> Finding:
    from hwpgt.parsers.tesseract import tesseract_version

    name, needed_for = "Tesseract with Korean", "--parser tatr"
    try:
        return Finding(name, needed_for, True, tesseract_version())
    except HwpgtError:
        fix = _install("tesseract-ocr tesseract-ocr-kor", "tesseract tesseract-lang")
        return Finding(name, needed_for, False, fix=fix)


def _device() -> Finding:
    import torch

    where = torch.cuda.get_device_name() if torch.cuda.is_available() else "the CPU"
    return Finding("PyTorch", "parsing", True, f"{torch.__version__}, on {where}")
