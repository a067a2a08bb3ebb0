"""Chooses an installed open font to stand in for each of Hancom's, and measures its glyphs.

Text is laid out with the widths of Hancom's own letters, so that lines break as they did there.
"""

import hashlib
import random
import re
import subprocess
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import uharfbuzz as hb

from hwpgt.errors import HwpgtError

# Installed fonts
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

# Stand-ins for Hancom's fonts
_SERIF = ("NanumMyeongjo", "UnBatang", "Noto Serif CJK KR", "UnGungseo", "Liberation Serif")
_SERIF_FALLBACKS = ("UnBatang", "Noto Serif CJK KR", "Liberation Serif")
_SANS_FALLBACKS = ("NanumGothic", "UnDotum", "Noto Sans CJK KR", "Liberation Sans")
_LAST_RESORTS = ("Noto Sans CJK KR", "DejaVu Sans", "Symbola")
# Some Nanum or Un font draws these as something else: the backslash as ₩, and < as 〈.
# The ranges are kana and old jamo.
_MISDRAWN = re.compile("[\\\\<>＜＞⊙▒▤▥〓\u3041-\u30ff\u3165-\u318c]")
_VARIANT_FAMILIES = (
    *("NanumMyeongjo", "UnBatang", "Noto Serif CJK KR", "NanumGothic", "NanumBarunGothic"),
    *("NanumSquare", "UnDotum", "UnGraphic", "Noto Sans CJK KR"),
)


# Installed fonts


class Font:
    """Measures the glyphs of one installed face, in ems."""

    def __init__(self, family: str, bold: bool, path: Path, index: int) -> None:
        self.family = family
        self.bold = bold
        self.path = path
        self._face = hb.Face(hb.Blob.from_file_path(str(path)), index)
        self._font = hb.Font(self._face)
        extents = self._font.get_font_extents("ltr")
        self.baseline_drop: float = (extents.ascender + extents.descender) / 2 / self._face.upem
        """The baseline lies this far below a CSS line of no height."""

    def glyph(self, char: str) -> int:
        """Returns the glyph's number, or 0 if the font lacks the character."""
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
    """Returns the SHA-256 of each font file by name, which a dataset records."""
    paths = {load_font(family, bold).path for family in FAMILIES for bold in (False, True)}
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(paths)}


# Stand-ins for Hancom's fonts


@dataclass(frozen=True, slots=True)
class Typeface:
    """Names the stand-in for one of Hancom's fonts, and gives the original's widths.

    They are in ems, measured from Hancom's prints. None takes the stand-in's own.
    """

    family: str
    hangul: float = 1.0
    digit: float | None = None
    point: float | None = None
    bracket: float | None = None
    hyphen: float | None = None
    monospaced: bool = False
    heavy: bool = False

    def width(self, char: str) -> float | None:
        if "가" <= char <= "힣":
            return self.hangul
        if not char.isascii():
            kind = unicodedata.east_asian_width(char)
            is_wide = kind in "WF" or (kind == "A" and char >= "←")
            return self.hangul if is_wide else None
        if self.monospaced:
            return 0.5
        if char.isdigit():
            return self.digit
        if char in ".,":
            return self.point
        if char in "()":
            return self.bracket
        return self.hyphen if char == "-" else None


# The first match wins.
_BY_NAME = (
    (
        "(굴림|돋움)체|(gulim|dotum)che|courier|consol|coding|mono",
        Typeface("NanumGothicCoding", monospaced=True),
    ),
    ("^바탕체|batangche", Typeface("UnBatang", monospaced=True)),
    ("함초롬 ?바탕|hcr batang", Typeface("Noto Serif CJK KR", 0.97, 0.55, 0.32, 0.32, 0.55)),
    ("함초롬 ?돋움|hcr dotum", Typeface("Noto Sans CJK KR", 0.97, 0.55, 0.27, 0.31, 0.47)),
    ("맑은|malgun", Typeface("NanumBarunGothic", 1.0, 0.55, 0.22, 0.3, 0.41)),
    ("한컴 ?고딕", Typeface("NanumBarunGothic", 0.93, 0.58, 0.3, 0.45)),
    ("나눔 ?명조|nanum ?myeongjo", Typeface("NanumMyeongjo", 0.95)),
    ("나눔|nanum", Typeface("NanumGothic", 0.94)),
    (
        "헤드라인|견고딕|울릉도|태고딕|수평선|백제|black",
        Typeface("Noto Sans CJK KR", 1.0, 0.58, 0.21, 0.29, 0.58, heavy=True),
    ),
    ("견명조|태명조", Typeface("NanumMyeongjo", heavy=True)),
    ("궁서|gungs|해서|옛체", Typeface("UnGungseo")),
    ("그래픽", Typeface("UnGraphic")),
    ("times|poppy|palatino|garamond|georgia|century|cambria|antiqua", Typeface("Liberation Serif")),
    ("arial|helvet|calibri|tahoma|verdana|hollyhock|segoe|trebuchet", Typeface("Liberation Sans")),
    ("휴먼 ?명조|한양 ?신명조|^신명|^명조", Typeface("UnBatang", 1.0, 0.5, 0.26, 0.31, 0.5)),
    ("휴먼 ?고딕|한양 ?중고딕|^고딕", Typeface("UnDotum", 1.0, 0.5, 0.25, 0.31, 0.5)),
    ("^굴림|gulim|새굴림", Typeface("NanumGothic", 1.0, 0.57, 0.33, 0.37, 0.62)),
    ("^돋움|dotum", Typeface("UnDotum", 1.0, 0.58, 0.37, 0.37, 0.59)),
    ("kopub.*바탕", Typeface("NanumMyeongjo", 0.94)),
    ("kopub", Typeface("NanumBarunGothic", 0.87)),
    (
        "바탕|명조|batang|myeongjo|(?<!sans.)serif",
        Typeface("NanumMyeongjo", 1.0, 0.6, 0.29, 0.38, 0.63),
    ),
)
_OTHER = Typeface("NanumGothic", 1.0, 0.57, 0.29, 0.35)


@cache
def typeface_for(hancom_font: str) -> Typeface:
    name = hancom_font.lower()
    return next((face for pattern, face in _BY_NAME if re.search(pattern, name)), _OTHER)


@cache
def other_family(family: str, seed: int) -> str:
    others = [other for other in _VARIANT_FAMILIES if other != family]
    return random.Random(f"{seed} {family}").choice(others)


@cache
def font_for(char: str, family: str, bold: bool) -> Font | None:
    """Returns the nearest font that can draw the character."""
    fallbacks = _SERIF_FALLBACKS if family in _SERIF else _SANS_FALLBACKS
    families = [family, *fallbacks, *_LAST_RESORTS]
    if not _is_safe_in_korean_fonts(char):
        families = [name for name in families if not name.startswith(("Nanum", "Un"))]
    if char == "\\":
        # Widened, one that stays above the baseline could be taken for ₩.
        families = [name for name in families if not name.startswith("Liberation")]
    shared = None
    for font in (load_font(name, bold) for name in families):
        if font.draws(char):
            if char.isascii() or "가" <= char <= "힣" or not font.shares_glyph(char):
                return font
            shared = shared or font
    return shared


def _is_safe_in_korean_fonts(char: str) -> bool:
    """Only their KS X 1001 glyphs have been compared with Noto's."""
    in_standard = "가" <= char <= "힣" or bool(char.encode("euc-kr", "ignore"))
    return in_standard and not _MISDRAWN.match(char)
