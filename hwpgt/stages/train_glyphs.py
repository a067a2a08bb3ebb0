"""Collecting the glyphs and text of PDFs, to teach the recogniser fonts that are not installed."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from hwpgt.dataset.splits import fingerprint
from hwpgt.errors import HwpgtError
from hwpgt.execution.progress import progress
from hwpgt.parsers.neural.alphabet import NEW_ALPHABET
from hwpgt.pdf.document import READ_ERRORS, open_pdf, page_text
from hwpgt.pdf.glyphs import FontGlyph, font_glyphs
from hwpgt.provenance import TrainedDocument
from hwpgt.training.glyph_bank import EM_PX, Collected, Glyph, write_glyph_file

# Long documents repeat themselves, and would drown the text of the rest.
_MAX_PAGES = 40
# These draw pictures under the codes of letters and digits.
_SYMBOL_FONTS = ("Marlett", "Wingdings", "Webdings", "Symbol", "SegoeUIEmoji")


@dataclass(frozen=True, slots=True)
class GlyphSummary:
    n_pdfs: int
    n_faces: int
    n_glyphs: int
    n_text_lines: int


def collect_glyphs(sources: Sequence[str | Path], output: str | Path) -> GlyphSummary:
    """Write a glyph file for `train_parser`. A source is a PDF or a folder of them."""
    paths = sorted(path for source in sources for path in _pdfs_in(Path(source)))
    pdfs: dict[TrainedDocument, Collected] = {}
    for number, path in enumerate(progress(paths, "Collecting glyphs")):
        found: dict[tuple[str, str], Glyph | None] = {}
        try:
            with open_pdf(path) as pdf:
                for page in islice(pdf, _MAX_PAGES):
                    _add_glyphs(found, font_glyphs(page), number)
                pages = [page_text(page) for page in pdf]
        except READ_ERRORS as error:
            raise HwpgtError(f"{path} cannot be read as a PDF: {error}") from error
        sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
        source = TrainedDocument(sha256, tuple(fingerprint("".join(pages))))
        lines = (
            " ".join(line.split()) for page in pages[:_MAX_PAGES] for line in page.splitlines()
        )
        drawn = {key: glyph for key, glyph in found.items() if glyph}
        pdfs[source] = Collected(drawn, list(dict.fromkeys(filter(None, lines))))
    glyphs = {key for own in pdfs.values() for key in own.glyphs}
    if not glyphs:
        raise HwpgtError("Found no PDF with text in it. Scans have no glyphs to collect.")
    write_glyph_file(Path(output), pdfs)
    n_lines = len({line for own in pdfs.values() for line in own.lines})
    return GlyphSummary(len(paths), len({face for face, _ in glyphs}), len(glyphs), n_lines)


def _pdfs_in(source: Path) -> list[Path]:
    if not source.exists():
        raise HwpgtError(f"{source} does not exist.")
    return list(source.rglob("*.[pP][dD][fF]")) if source.is_dir() else [source]


def _add_glyphs(
    found: dict[tuple[str, str], Glyph | None], used: Sequence[FontGlyph], pdf_number: int
) -> None:
    """Draw each glyph whose face and character are new. One that is of no use is noted as None."""
    for glyph in used:
        # Korean font names are often not UTF-8.
        face = ascii(glyph.font_name.rpartition("+")[2])[1:-1]
        if face.startswith(_SYMBOL_FONTS):
            continue
        if glyph.is_type3:
            # A Type 3 font's name means nothing outside its own file.
            face = f"{pdf_number} {face}"
        if (face, glyph.char) not in found:
            # Neither a space nor a character outside the alphabet is of use.
            found[face, glyph.char] = _drawn(glyph) if NEW_ALPHABET.class_of(glyph.char) else None


def _drawn(glyph: FontGlyph) -> Glyph | None:
    pixels, left_px, top_px = glyph.draw(EM_PX)
    return Glyph(pixels, left_px, top_px, glyph.advance_em * EM_PX) if pixels.any() else None
