"""`hwpgt parse`: read the tables of images and PDFs, with no dataset.

The files' pages are batched across files, screened, parsed, and gathered by file again.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from PIL.Image import Image

from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.execution.progress import progress
from hwpgt.formats.images import is_pdf, read_pages
from hwpgt.parsers.base import Parsed, Parser
from hwpgt.parsers.load import BUILT_IN, DEFAULT_OPTIONS, DEFAULT_PARSER, ParserOptions, load_parser
from hwpgt.parsers.screening import Screened, doubts, reread, screen, unscreened
from hwpgt.paths import Paths, path_list

# An iPhone's HEIC cannot be read, but must be refused aloud rather than passed over.
SUFFIXES = {
    ".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".webp", ".bmp", ".gif", ".jp2", ".avif",
    ".ppm", ".pgm", ".pbm", ".heic", ".heif", ".pdf",
}  # fmt: skip
BATCH_IMAGES = 16
BATCH_PIXELS = 64_000_000

PageParser = Callable[[Sequence[Image], Sequence[bool]], list[Screened]]
"""It takes images, and for each whether it is known to be a page."""
_Result = TypeVar("_Result")


@dataclass(frozen=True, slots=True)
class ParsedFile:
    path: str
    pages: tuple[Parsed, ...]
    """An answer for each page; most image files have one."""
    rotations: tuple[tuple[int, ...], ...]
    """For each table of each page, the degrees by which it was turned clockwise to be read."""
    warnings: tuple[str, ...]
    """Everything that failed, was skipped or is in doubt."""
    reason: str | None
    """The first failure, or why a file gave no table though it seemed to hold one."""

    @property
    def was_read(self) -> bool:
        """Whether the parser answered for any of it, if only that it holds no table."""
        return any(page.tables or not page.error for page in self.pages)

    def to_dict(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "status": "failed" if self.reason else "ok",
            "reason": self.reason,
            "warnings": list(self.warnings),
            "tables": [
                table.to_dict()
                | {
                    "page": number,
                    "box": table.box,
                    "rotation": self.rotations[number][index],
                    "words": _words_of_table(page, index),
                }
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


@dataclass(frozen=True, slots=True)
class _PageAnswer:
    """What is kept of a page until its file ends, which is none of its pixels."""

    parsed: Parsed
    rotations: tuple[int, ...]
    junk: list[str]
    warnings: list[str]


def parse(
    paths: Paths,
    parser: str | Parser | Callable[[Image], object] = DEFAULT_PARSER,
    *,
    page: bool = False,
    as_is: bool = False,
    options: ParserOptions = DEFAULT_OPTIONS,
) -> Iterator[ParsedFile]:
    """Answer each file, or each image and PDF in a folder, in order.

    An image is one table, unless it looks like a page or `page` says that it is one. A PDF always
    holds pages. Sideways tables are turned, and charts and illegible images are skipped.
    With `as_is` the parser just gets each image, and its answer is kept whatever it is.
    """
    files = find_files(path_list(paths))
    read = page_parser(parser, load_parser(parser, options), options, as_is)
    return (file for file, _ in parse_files(files, read, page, lambda _: None))


def page_parser(spec: object, parser: Parser, options: ParserOptions, as_is: bool) -> PageParser:
    """Wrap `parser`, which was loaded from `spec`, in the screening that users' images need."""
    if as_is:
        return lambda images, pages: reread(parser, list(map(unscreened, images, pages)), True)
    from hwpgt.parsers.neural.parser import NeuralParser, create

    if isinstance(parser, NeuralParser):
        return partial(screen, parser)
    screener = create(replace(options, weights=None))
    # A plug-in may well read what we cannot, such as handwriting or another script.
    keep_junk = not (isinstance(spec, str) and spec in BUILT_IN)
    return lambda images, pages: reread(parser, screen(screener, images, pages), keep_junk)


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


def parse_files(
    files: list[Path], read: PageParser, whole_pages: bool, use: Callable[[Screened], _Result]
) -> Iterator[tuple[ParsedFile, list[_Result]]]:
    """Yield each file, with what `use` made of each of its pages while the pixels were at hand."""
    answers: list[_PageAnswer] = []
    results: list[_Result] = []
    for batch in _batches(_pages(files, whole_pages)):
        pages = [item for item in batch if isinstance(item, _Page)]
        screened = iter(read([page.image for page in pages], [page.is_whole for page in pages]))
        for item in batch:
            if isinstance(item, _Page):
                page = next(screened)
                answers.append(_page_answer(page, item.is_whole))
                results.append(use(page))
            else:
                yield _parsed_file(item, answers), results
                answers, results = [], []


def by_page(lines_of_pages: Sequence[Sequence[str]]) -> list[str]:
    """Join the lines, each with its page's number from 1 if there are several pages."""
    return [
        f"page {number}: {line}" if len(lines_of_pages) > 1 else line
        for number, lines in enumerate(lines_of_pages, 1)
        for line in lines
    ]


def _page_answer(page: Screened, said_whole: bool) -> _PageAnswer:
    parsed, junk = page.parsed, [each.description for each in page.junk]
    warnings = ["it was read as a whole page"] if page.is_page and not said_whole else []
    warnings += [view.parsed.error for view in page.views if view.parsed.error]
    rotations = tuple(view.rotation for view in page.views for _ in view.parsed.tables)
    return _PageAnswer(parsed, rotations, junk, [*warnings, *junk, *page.notes, *doubts(parsed)])


def _parsed_file(end: _FileEnd, answers: list[_PageAnswer]) -> ParsedFile:
    pages = tuple(answer.parsed for answer in answers)
    warnings = by_page([answer.warnings for answer in answers])
    warnings += [end.unreadable] if end.unreadable else []
    reason = end.unreadable or next((page.error for page in pages if page.error), None)
    if not reason and not any(page.tables for page in pages):
        reason = next(iter(by_page([answer.junk for answer in answers])), None)
        warnings.append("no table found")
    # A name in another encoding cannot be written as UTF-8.
    name = bytes(end.path).decode(errors="backslashreplace")
    rotations = tuple(answer.rotations for answer in answers)
    return ParsedFile(name, pages, rotations, tuple(warnings), reason)


def _pages(files: list[Path], whole_pages: bool) -> Iterator[_Page | _FileEnd]:
    for path in progress(files, "Reading"):
        try:
            is_whole = is_pdf(path) or whole_pages
            yield from (_Page(image, is_whole) for image in read_pages(path))
        except DocumentError as error:
            yield _FileEnd(path, str(error))
        else:
            yield _FileEnd(path, None)


def _batches(items: Iterable[_Page | _FileEnd]) -> Iterator[list[_Page | _FileEnd]]:
    """Group enough pages to keep a concurrent parser busy, and few enough to fit in memory."""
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
