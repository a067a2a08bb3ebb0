"""Collect the glyphs and text of PDFs, so that the reader learns fonts that are not installed."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pymupdf
from pymupdf import mupdf

from hwpgt.dataset.splits import fingerprint
from hwpgt.errors import HwpgtError
from hwpgt.execution.progress import progress
from hwpgt.parsers.neural.recogniser import class_of
from hwpgt.pdf.glyphs import draw_glyph
from hwpgt.provenance import TrainedDocument
from hwpgt.training.glyph_bank import EM_PX, Glyph, write_glyph_file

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
    collector = _GlyphCollector()
    texts: dict[TrainedDocument, dict[str, None]] = {}
    pymupdf.TOOLS.mupdf_display_errors(False)
    for number, path in enumerate(progress(paths, "Collecting glyphs")):
        collector.document_number = number
        try:
            with pymupdf.open(path) as pdf:
                for page in pdf.pages(0, min(len(pdf), _MAX_PAGES)):
                    mupdf.fz_run_page(page.this, collector, mupdf.FzMatrix(), mupdf.FzCookie())
                pages = [page.get_text() for page in pdf]
        except (RuntimeError, ValueError, mupdf.FzErrorBase) as error:
            raise HwpgtError(f"{path} cannot be read as a PDF: {error}") from error
        sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
        source = TrainedDocument(sha256, tuple(fingerprint("".join(pages))))
        lines = (
            " ".join(line.split()) for page in pages[:_MAX_PAGES] for line in page.splitlines()
        )
        texts[source] = dict.fromkeys(filter(None, lines))
    mupdf.fz_close_device(collector)
    glyphs = {key: glyph for key, glyph in collector.glyphs.items() if glyph}
    if not glyphs:
        raise HwpgtError("Found no PDF with text in it. Scans have no glyphs to collect.")
    write_glyph_file(Path(output), glyphs, texts)
    n_lines = len({line for own in texts.values() for line in own})
    return GlyphSummary(len(paths), len({face for face, _ in glyphs}), len(glyphs), n_lines)


def _pdfs_in(source: Path) -> list[Path]:
    if not source.exists():
        raise HwpgtError(f"{source} does not exist.")
    return list(source.rglob("*.[pP][dD][fF]")) if source.is_dir() else [source]


class _GlyphCollector(mupdf.FzDevice2):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.use_virtual_fill_text()
        self.document_number = 0
        self.glyphs: dict[tuple[str, str], Glyph | None] = {}

    def fill_text(self, _context: Any, text: Any, *_paint: Any) -> None:
        link = text.head
        while link:
            span = mupdf.FzTextSpan(link)
            self._collect(span)
            link = link.next

    def _collect(self, span: Any) -> None:
        font = span.font()
        # Korean font names are often not UTF-8.
        face = ascii(mupdf.fz_font_name(font).rpartition("+")[2])[1:-1]
        if face.startswith(_SYMBOL_FONTS):
            return
        if mupdf.ll_fz_font_t3_procs(font.m_internal):
            # A Type 3 font's name means nothing outside its own file.
            face = f"{self.document_number} {face}"
        for index in range(span.m_internal.len):
            item = span.items(index)
            if min(item.ucs, item.gid) < 0 or (key := (face, chr(item.ucs))) in self.glyphs:
                continue
            # Neither a space nor a character outside the alphabet is of use.
            self.glyphs[key] = _render(font, item.gid) if class_of(key[1]) else None


def _render(font: Any, glyph_id: int) -> Glyph | None:
    pixels, left_px, top_px = draw_glyph(font, glyph_id, EM_PX)
    if not pixels.any():
        return None
    advance_px = mupdf.fz_advance_glyph(font, glyph_id, 0) * EM_PX
    return Glyph(pixels, left_px, top_px, advance_px)
