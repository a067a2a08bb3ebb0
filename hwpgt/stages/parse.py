"""Tables from images and PDFs, with no dataset."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from PIL.Image import Image

from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.parsers.base import Parsed, Parser
from hwpgt.parsers.load import DEFAULT_OPTIONS, DEFAULT_PARSER, ParserOptions, load_parser
from hwpgt.paths import Paths, path_list
from hwpgt.stages.images import is_pdf, read_pages
from hwpgt.stages.progress import progress

# An iPhone's HEIC cannot be read, but must be refused aloud rather than passed over.
SUFFIXES = {
    ".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".webp", ".bmp", ".gif", ".jp2", ".avif",
    ".ppm", ".pgm", ".pbm", ".heic", ".heif", ".pdf",
}  # fmt: skip
BATCH_IMAGES = 16
BATCH_PIXELS = 64_000_000
# Upright prints gave 0.97 or more even at 72 dpi, and the same ones turned gave under 0.6.
_MIN_MEAN_CONFIDENCE = 0.7


@dataclass(frozen=True, slots=True)
class ParsedFile:
    path: str
    pages: tuple[Parsed, ...]
    """An answer for each page; most image files have one."""
    unreadable: str | None = None
    """Why the file, or the rest of it, could not be read."""

    @property
    def reason(self) -> str | None:
        return self.unreadable or next((page.error for page in self.pages if page.error), None)

    @property
    def illegible_pages(self) -> list[int]:
        """Those whose words are mostly guesses, from 0."""
        return [
            number
            for number, page in enumerate(self.pages)
            if page.words and fmean(word.confidence for word in page.words) < _MIN_MEAN_CONFIDENCE
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "status": "failed" if self.reason else "ok",
            "reason": self.reason,
            "tables": [
                table.to_dict()
                | {"page": number, "box": table.box, "words": _words_of_table(page, index)}
                for number, page in enumerate(self.pages)
                for index, table in enumerate(page.tables)
            ],
            "raw": next((page.raw for page in self.pages if page.error), None),
        }


def _words_of_table(page: Parsed, index: int) -> list[dict[str, Any]]:
    return [
        {"text": word.text, "box": word.box, "confidence": word.confidence, "cell": word.cell}
        for word in page.words
        if word.table == index
    ]


@dataclass(frozen=True, slots=True)
class _Page:
    image: Image
    is_whole: bool


@dataclass(frozen=True, slots=True)
class _FileEnd:
    path: Path
    unreadable: str | None


def parse(
    paths: Paths,
    parser: str | Parser | Callable[[Image], object] = DEFAULT_PARSER,
    *,
    page: bool = False,
    options: ParserOptions = DEFAULT_OPTIONS,
) -> Iterator[ParsedFile]:
    """Answer each file, or each image and PDF in a folder, in order.

    An image is one table, or with `page` a page to find tables on. A PDF always holds pages.
    """
    files = find_files(path_list(paths))
    return _parse_files(files, load_parser(parser, options), page)


def find_files(paths: Iterable[str | Path]) -> list[Path]:
    files = []
    for path in map(Path, paths):
        if not path.exists():
            raise HwpgtError(f"{path} does not exist.")
        if not path.is_dir():
            files.append(path)
        elif inside := [file for file in path.rglob("[!.]*") if file.suffix.lower() in SUFFIXES]:
            files += sorted(inside)
        else:
            raise HwpgtError(f"{path} holds no image and no PDF.")
    return files


def _parse_files(files: list[Path], parser: Parser, whole_pages: bool) -> Iterator[ParsedFile]:
    answers: list[Parsed] = []
    for batch in _batches(_pages(files, whole_pages)):
        pages = [item for item in batch if isinstance(item, _Page)]
        crops = [page.image for page in pages if not page.is_whole]
        wholes = [page.image for page in pages if page.is_whole]
        of_crops = iter(parser.parse_crops(crops) if crops else ())
        of_wholes = iter(parser.parse_pages(wholes) if wholes else ())
        for item in batch:
            if isinstance(item, _Page):
                answers.append(next(of_wholes if item.is_whole else of_crops))
            else:
                # A name in another encoding cannot be written as UTF-8.
                name = bytes(item.path).decode(errors="backslashreplace")
                yield ParsedFile(name, tuple(answers), item.unreadable)
                answers = []


def _pages(files: list[Path], whole_pages: bool) -> Iterator[_Page | _FileEnd]:
    for path in progress(files, "Parsing"):
        try:
            is_whole = is_pdf(path) or whole_pages
            yield from (_Page(image, is_whole) for image in read_pages(path))
        except DocumentError as error:
            yield _FileEnd(path, str(error))
        else:
            yield _FileEnd(path, None)


def _batches(items: Iterable[_Page | _FileEnd]) -> Iterator[list[_Page | _FileEnd]]:
    """Enough to keep a concurrent parser busy, and few enough to keep memory small."""
    batch: list[_Page | _FileEnd] = []
    sizes: list[int] = []
    for item in items:
        if isinstance(item, _Page):
            if len(sizes) >= BATCH_IMAGES or sum(sizes) >= BATCH_PIXELS:
                yield batch
                batch, sizes = [], []
            sizes.append(item.image.width * item.image.height)
        batch.append(item)
    yield batch
