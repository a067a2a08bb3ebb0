"""The glyph bitmaps that synthetic lines are set in, from installed fonts and a glyph file."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from PIL import Image, ImageDraw, ImageFont

from hwpgt.dataset.shards import Row, read_shard, write_shard
from hwpgt.errors import DamagedError, HwpgtError
from hwpgt.parsers.neural.masks import Gray
from hwpgt.provenance import TrainedDocument, TrainingRecord

EM_PX = 48

_SYSTEM_DATA_FOLDERS = ("/usr/share", "/usr/local/share")
# These are file name patterns, with how often to use each match. Handwriting is left out.
_KOREAN_FONTS = {
    "NotoS*CJK-[RB]*.ttc": 3.0,
    "Nanum*Gothic.ttf": 2.0,
    "Nanum*Gothic*Bold.ttf": 1.0,
    "Nanum*GothicLight.ttf": 0.5,
    "NanumGothicCoding.ttf": 1.0,
    "NanumMyeongjo.ttf": 3.0,
    "NanumMyeongjo*Bold.ttf": 1.5,
    "NanumSquare[RB].ttf": 0.5,
    "NanumSquareRound[RB].ttf": 0.7,
    "NanumSquare*EB.ttf": 0.2,
    "UnBatang*.ttf": 2.5,
    "UnDotum*.ttf": 2.5,
    "UnDinaru*.ttf": 0.4,
    "UnGraphic*.ttf": 0.8,
    "UnGungseo.ttf": 1.0,
    "UnShinmun.ttf": 0.8,
    "Lexi*.ttf": 1.5,
    "batang.ttf": 1.5,
    "dotum.ttf": 1.5,
    "gulim.ttf": 2.0,
    "hline.ttf": 1.0,
}
_LATIN_FONTS = {"LiberationS*.ttf": 1.0, "DejaVuS*[sfd].ttf": 0.5, "LiberationMono-R*.ttf": 1.0}
# These have the signs that Korean fonts lack.
_SIGN_FONTS = {"Symbola*.ttf": 1.0, "DejaVuSans.ttf": 1.0, "NotoSansCJK-Regular.ttc": 1.0}
_KOREAN_FACE_IN_NOTO_COLLECTION = 1
# Korean fonts draw the first as a hyphen, the second as ₩, and the third lower than HWP does.
_MISDRAWN = "\u2027\\\u2024"
_NO_SUCH_CHARACTER = "\U0010fffd"

# A row is of the PDF with that SHA-256. It holds a glyph of a face; or, with no face, a line; or,
# with no text either, the PDF's fingerprint. Rows from before 0.4.0 name no PDF.
_GLYPH_FILE = pa.schema(
    [
        ("face", pa.string()),
        ("text", pa.string()),
        ("left_px", pa.int32()),
        ("top_px", pa.int32()),
        ("advance_px", pa.float32()),
        ("width_px", pa.int32()),
        ("pixels", pa.binary()),
        ("sha256", pa.string()),
        ("fingerprint", pa.list_(pa.uint32())),
    ]
)


@dataclass(frozen=True, slots=True)
class Glyph:
    pixels: Gray
    left_px: int
    top_px: int
    """This is measured down from the baseline, so it is mostly negative."""
    advance_px: float


@dataclass
class Face:
    """The glyphs of one font. Those of an installed font are rendered when first asked for."""

    weight: float
    """How often it is sampled, beside the other faces of its kind."""
    glyphs: dict[str, Glyph | None] = field(default_factory=dict)
    font: ImageFont.FreeTypeFont | None = None

    def glyph(self, char: str) -> Glyph | None:
        if char not in self.glyphs and self.font and char not in _MISDRAWN:
            glyph = _render_glyph(self.font, char)
            missing = None if char == _NO_SUCH_CHARACTER else self.glyph(_NO_SUCH_CHARACTER)
            is_missing = glyph and missing and np.array_equal(glyph.pixels, missing.pixels)
            self.glyphs[char] = None if is_missing else glyph
        return self.glyphs.get(char)


class Faces(list[Face]):
    @cached_property
    def _summed_weights(self) -> list[float]:
        return list(accumulate(face.weight for face in self))

    def pick(self, rng: Random, k: int = 1) -> list[Face]:
        return rng.choices(self, cum_weights=self._summed_weights, k=k) if self else []


@dataclass(frozen=True)
class GlyphBank:
    """The faces and the real wording that synthetic lines are made of."""

    korean: Faces
    latin: Faces
    signs: Faces
    printed: Faces
    """These come from a glyph file. Each has only the characters that its prints used."""
    texts: list[str]

    @cached_property
    def printed_digits(self) -> Faces:
        """The printed faces with digits, weighted evenly. One of digits alone is not rare."""
        # Each PDF brings its own copy of a Type 3 font.
        by_shape = {two.pixels.tobytes(): face for face in self.printed if (two := face.glyph("2"))}
        return Faces(Face(1, face.glyphs) for face in by_shape.values())

    @classmethod
    def gather(
        cls, glyph_file: Path | None = None, pdfs: TrainingRecord | None = None
    ) -> GlyphBank:
        """Load the fonts and the glyph file. Given `pdfs`, keep only what comes from those."""
        printed, texts = _read_glyph_file(glyph_file, pdfs) if glyph_file else (Faces(), [])
        korean, latin, signs = map(_installed, (_KOREAN_FONTS, _LATIN_FONTS, _SIGN_FONTS))
        return cls(korean, latin, signs, printed, texts)


class Collected(NamedTuple):
    """What one PDF gives to a glyph file."""

    glyphs: dict[tuple[str, str], Glyph]
    """These are keyed by face and character."""
    lines: list[str]


def write_glyph_file(path: Path, pdfs: Mapping[TrainedDocument, Collected]) -> None:
    rows: list[dict[str, object]] = []
    for pdf, (glyphs, lines) in pdfs.items():
        rows += [pdf._asdict(), *({"sha256": pdf.sha256, "text": line} for line in lines)]
        rows += [
            {
                "face": face,
                "text": char,
                "left_px": glyph.left_px,
                "top_px": glyph.top_px,
                "advance_px": glyph.advance_px,
                "width_px": glyph.pixels.shape[1],
                "pixels": glyph.pixels.tobytes(),
                "sha256": pdf.sha256,
            }
            for (face, char), glyph in glyphs.items()
        ]
    write_shard(path, _GLYPH_FILE, rows)


def glyph_file_pdfs(path: Path) -> TrainingRecord:
    """Return the PDFs whose wording the file holds."""
    rows = (row for row in _glyph_file_rows(path) if row["text"] is None)
    return TrainingRecord.of((row["sha256"], row["fingerprint"]) for row in rows)


def _glyph_file_rows(path: Path) -> Iterator[Row]:
    advice = f"{path} is not a glyph file. Run `hwpgt train glyphs`."
    try:
        for row in read_shard(path):
            if "face" not in row:
                raise HwpgtError(advice)
            yield row
    except DamagedError as error:
        raise HwpgtError(advice) from error


def _read_glyph_file(path: Path, pdfs: TrainingRecord | None) -> tuple[Faces, list[str]]:
    """Return the faces and the lines of text. The first PDF to have a glyph gives it."""
    wanted = {None, *(pdf.sha256 for pdf in pdfs.documents)} if pdfs is not None else None
    faces: dict[str, dict[str, Glyph | None]] = defaultdict(dict)
    lines: dict[str, None] = {}
    for row in _glyph_file_rows(path):
        if wanted and row.get("sha256") not in wanted:
            continue
        if row["face"] is not None:
            pixels = np.frombuffer(row["pixels"], np.uint8).reshape(-1, row["width_px"])
            glyph = Glyph(pixels, row["left_px"], row["top_px"], row["advance_px"])
            faces[row["face"]].setdefault(row["text"], glyph)
        elif row["text"] is not None:
            lines[row["text"]] = None
    return Faces(Face(len(glyphs) ** 1.5, glyphs) for glyphs in faces.values()), list(lines)


def _installed(patterns: dict[str, float]) -> Faces:
    own_folder = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    weights = {
        path: weight
        for pattern, weight in patterns.items()
        for folder in (*_SYSTEM_DATA_FOLDERS, own_folder)
        for path in sorted(Path(folder, "fonts").expanduser().rglob(pattern))
    }
    return Faces(Face(weight, font=_open_font(path)) for path, weight in weights.items())


def _open_font(path: Path) -> ImageFont.FreeTypeFont:
    index = _KOREAN_FACE_IN_NOTO_COLLECTION if path.suffix == ".ttc" else 0
    return ImageFont.truetype(path, EM_PX, index, layout_engine=ImageFont.Layout.BASIC)


def _render_glyph(font: ImageFont.FreeTypeFont, char: str) -> Glyph | None:
    left, top, right, bottom = map(int, font.getbbox(char, anchor="ls"))
    image = Image.new("L", (right - left, bottom - top))
    ImageDraw.Draw(image).text((-left, -top), char, 255, font, anchor="ls")
    pixels = np.asarray(image)
    return Glyph(pixels, left, top, font.getlength(char)) if pixels.any() else None
