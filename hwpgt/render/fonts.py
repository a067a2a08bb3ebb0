"""The open fonts on this machine, and their glyph widths."""

import hashlib
import subprocess
from collections import Counter
from functools import cache, cached_property
from pathlib import Path

import uharfbuzz as hb

from hwpgt.errors import HwpgtError

# Each family that rendering uses, with the Debian package that holds it.
FAMILIES = {
    "NanumMyeongjo": "fonts-nanum",
    "NanumGothic": "fonts-nanum",
    "NanumBarunGothic": "fonts-nanum",
    "NanumGothicCoding": "fonts-nanum",
    "NanumSquare": "fonts-nanum",
    "UnBatang": "fonts-unfonts-core",
    "UnDotum": "fonts-unfonts-core",
    "UnGraphic": "fonts-unfonts-core",
    "UnGungseo": "fonts-unfonts-core",
    "Noto Serif CJK KR": "fonts-noto-cjk",
    "Noto Sans CJK KR": "fonts-noto-cjk",
    "Liberation Serif": "fonts-liberation",
    "Liberation Sans": "fonts-liberation",
    "DejaVu Sans": "fonts-dejavu-core",
    "Symbola": "fonts-symbola",
}

_FC_FORMAT = "%{family[0]}\t%{style}\t%{weight}\t%{index}\t%{file}\n"
_FC_UPRIGHT = ":slant=0:variable=false"
_FC_REGULAR, _FC_BOLD = 80, 200


class Font:
    """One face. Lengths are in ems."""

    def __init__(self, family: str, bold: bool, path: Path, index: int) -> None:
        self.family = family
        self.bold = bold
        self.path = path
        self._face = hb.Face(hb.Blob.from_file_path(str(path)), index)
        self._font = hb.Font(self._face)
        extents = self._font.get_font_extents("ltr")
        self.baseline_drop: float = (extents.ascender + extents.descender) / 2 / self._face.upem
        """How far the baseline lies below a CSS line of no height."""

    def glyph(self, char: str) -> int:
        """0 if the font lacks the character."""
        return int(self._font.get_nominal_glyph(ord(char)) or 0)

    def advance(self, char: str) -> float:
        return float(self._font.get_glyph_h_advance(self.glyph(char)) / self._face.upem)

    def draws(self, char: str) -> bool:
        """Some fonts list a character and give it a blank glyph."""
        glyph = self.glyph(char)
        return bool(glyph and self._font.get_glyph_extents(glyph).width)

    def shares_glyph(self, char: str) -> bool:
        """A PDF names one character for each glyph, so a shared one may read back as another."""
        return self._characters_per_glyph[self.glyph(char)] > 1

    @cached_property
    def _characters_per_glyph(self) -> Counter[int | None]:
        return Counter(map(self._font.get_nominal_glyph, self._face.unicodes))


@cache
def _installed_faces() -> dict[str, list[tuple[float, Path, int]]]:
    try:
        listing = subprocess.run(
            ["fc-list", "--format", _FC_FORMAT, _FC_UPRIGHT],
            capture_output=True,
            text=True,
            check=True,
        ).stdout
    except (OSError, subprocess.CalledProcessError):
        return {}
    faces: dict[str, list[tuple[float, Path, int]]] = {}
    for line in sorted(listing.splitlines()):
        family, style, weight, index, path = line.split("\t")
        if family in FAMILIES and "Condensed" not in style:
            faces.setdefault(family, []).append((float(weight), Path(path), int(index)))
    return faces


def missing_families() -> list[str]:
    return [family for family in FAMILIES if family not in _installed_faces()]


@cache
def load_font(family: str, bold: bool = False) -> Font:
    if family in missing_families():
        raise HwpgtError(f"the font {family} is not installed. `hwpgt doctor` says how to get it.")
    wanted = _FC_BOLD if bold else _FC_REGULAR
    weight, path, index = min(_installed_faces()[family], key=lambda face: abs(face[0] - wanted))
    return Font(family, weight > (_FC_REGULAR + _FC_BOLD) / 2, path, index)


@cache
def font_digests() -> dict[str, str]:
    """The SHA-256 of each font file by name, which a dataset records."""
    paths = {load_font(family, bold).path for family in FAMILIES for bold in (False, True)}
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(paths)}
