"""`hwpgt doctor`: what this machine lacks, and how to install it."""

import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import PackageNotFoundError, distributions, requires, version
from typing import NamedTuple

from packaging.requirements import Requirement

from hwpgt.errors import HwpgtError
from hwpgt.execution.onnx_runtime import NO_TELEMETRY
from hwpgt.execution.processes import describe_exit

_OPENCV = "opencv-contrib-python-headless"
_OPENCV_BUILD = re.compile(r"opencv(-contrib)?-python(-headless)?")
# Packages that may be installed and yet not load, by the module that shows it.
_COMPILED = {
    "pyarrow": "pyarrow.parquet",
    "numba": "numba",
    "onnxruntime": "onnxruntime",
    "pymupdf-lite": "pymupdf",
    "torch": "torch",
}
_BREW_CASKS = {
    "fonts-nanum": "font-nanum-gothic font-nanum-myeongjo font-nanum-gothic-coding",
    "fonts-noto-cjk": "font-noto-sans-cjk-kr font-noto-serif-cjk-kr",
    "fonts-liberation": "font-liberation",
    "fonts-dejavu-core": "font-dejavu",
}
# What a default command needs a thing for. Anything else is needed only on request.
_DEFAULT_USES = ("everything", "rendering", "parsing")
_EXTRA_USES = {
    "transformers": "--parser tatr, plug-ins on whole pages, a start from BERT, and --tokenizer",
    "poppler": "--rasteriser poppler",
}


class Finding(NamedTuple):
    """The result of one check. `fix` is a shell command."""

    name: str
    needed_for: str
    ok: bool
    detail: str = ""
    fix: str = ""

    @property
    def optional(self) -> bool:
        """Whether every command works without it, as long as no option asks for it."""
        return self.needed_for not in _DEFAULT_USES


def doctor() -> list[Finding]:
    """Check the machine. It is ready if every finding is `ok` or `optional`."""
    packages = _packages()
    if not packages.ok:
        return [packages]
    compiled = [_opencv(), *(_imported(*each) for each in _COMPILED.items())]
    # The other checks import these.
    if broken := [finding for finding in compiled if not finding.ok]:
        return [packages, *broken]
    optional = [*map(_extra, _EXTRA_USES), _poppler(), _tesseract()]
    return [packages, compiled[0], _pango(), _fonts(), _device(), *optional]


def _install(apt: str, brew: str) -> str:
    return f"brew install {brew}" if sys.platform == "darwin" else f"sudo apt-get install {apt}"


def _packages() -> Finding:
    needed = [each for each in _requirements() if not each.marker]
    missing = [f"'{requirement}'" for requirement in needed if not _is_met(requirement)]
    fix = f"pip install {' '.join(missing)}" if missing else ""
    return Finding("Python packages", "everything", not missing, ", ".join(missing), fix)


def _extra(name: str) -> Finding:
    needed = [
        each for each in _requirements() if each.marker and each.marker.evaluate({"extra": name})
    ]
    missing = [f"{each.name}{each.specifier}" for each in needed if not _is_met(each)]
    fix = f"pip install 'hwpgt[{name}]'" if missing else ""
    return Finding(f"hwpgt[{name}]", _EXTRA_USES[name], not missing, ", ".join(missing), fix)


def _requirements() -> list[Requirement]:
    return [Requirement(line) for line in requires("hwpgt") or ()]


def _is_met(requirement: Requirement) -> bool:
    try:
        return requirement.specifier.contains(version(requirement.name), prereleases=True)
    except PackageNotFoundError:
        return False


def _import_fault(module: str) -> str | None:
    """Say why the import fails. It runs in its own process, since it may crash or print."""
    command = [sys.executable, "-P", "-c", f"import {module}"]
    env = os.environ | NO_TELEMETRY
    probe = subprocess.run(command, capture_output=True, text=True, errors="replace", env=env)
    if not probe.returncode:
        return None
    return probe.stderr.strip().rpartition("\n")[2] or f"it {describe_exit(probe.returncode)}"


def _reinstall(package: str) -> str:
    return (
        f"pip install --force-reinstall --no-deps {package}=={version(package).partition('+')[0]}"
    )


def _imported(package: str, module: str) -> Finding:
    fault = _import_fault(module)
    return Finding(
        package, "everything", not fault, fault or "", _reinstall(package) if fault else ""
    )


def _opencv() -> Finding:
    """OpenCV's builds all install as `cv2`, so the last overwrites the others."""
    if not (fault := _import_fault("cv2")):
        return Finding("OpenCV", "everything", True)
    names = (each.metadata["Name"] or "" for each in distributions())
    others = sorted({name for name in names if _OPENCV_BUILD.fullmatch(name)} - {_OPENCV})
    removal = f"pip uninstall -y {' '.join(others)} && " if others else ""
    return Finding("OpenCV", "everything", False, fault, removal + _reinstall(_OPENCV))


def _pango() -> Finding:
    if _import_fault("weasyprint"):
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

    name, needed_for = "Tesseract with Korean", "--parser tatr and --parser img2table"
    try:
        return Finding(name, needed_for, True, tesseract_version())
    except HwpgtError:
        fix = _install("tesseract-ocr tesseract-ocr-kor", "tesseract tesseract-lang")
        return Finding(name, needed_for, False, fix=fix)


def _device() -> Finding:
    import torch

    from hwpgt.execution.devices import gpu_fault

    where = "the CPU"
    if torch.cuda.is_available():
        fault = gpu_fault()
        cards = ", ".join(map(torch.cuda.get_device_name, range(torch.cuda.device_count())))
        where = f"the CPU, since {fault}" if fault else cards
    return Finding("PyTorch", "parsing", True, f"{torch.__version__}, on {where}")
