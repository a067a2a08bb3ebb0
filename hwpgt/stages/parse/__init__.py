"""`hwpgt parse`: read the tables of images and PDFs, with no dataset.

The files' pages are batched across files (`sources`), screened, parsed and finished (`pages`), and
gathered by file again, where their tables are joined and checked (`results`).
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PIL.Image import Image

from hwpgt.parsers.base import Parsed, Parser
from hwpgt.parsers.load import BUILT_IN, DEFAULT_OPTIONS, DEFAULT_PARSER, ParserOptions, load_parser
from hwpgt.parsers.screening import Screened, doubts, reread, screen, unscreened
from hwpgt.stages.parse.pages import UprightTable, finish_page
from hwpgt.stages.parse.results import ParsedFile, whole_tables
from hwpgt.stages.parse.sources import FileEnd, Page, Source, Sources, batches, find_sources

if TYPE_CHECKING:
    from hwpgt.pdf.document import Pdf
    from hwpgt.pdf.page import PdfPage

PageParser = Callable[[Sequence[Image], Sequence[bool]], list[Screened]]
"""It takes images, and for each whether it is known to be a page."""
FileWithLooks = tuple[ParsedFile, list[list[UprightTable]]]
"""With the file come the tables of each of its pages, upright and measured."""


@dataclass(frozen=True, slots=True)
class _Plan:
    read: PageParser
    line_reader: Parser | None
    """The default parser reads the titles, so that a plug-in is asked only for tables."""
    whole_pages: bool
    as_is: bool
    join: bool
    text_layer: bool


@dataclass(frozen=True, slots=True)
class _PageAnswer:
    """What is kept of a page until its file ends, which is none of its pixels."""

    parsed: Parsed
    upright: list[UprightTable]
    junk: list[str]
    warnings: list[str]
    is_page: bool


def parse(
    paths: Sources,
    parser: str | Parser | Callable[[Image], object] = DEFAULT_PARSER,
    *,
    page: bool = False,
    as_is: bool = False,
    join: bool = True,
    text_layer: bool = True,
    options: ParserOptions = DEFAULT_OPTIONS,
) -> Iterator[ParsedFile]:
    """Answer each file, PIL image or RGB array, or each image and PDF in a folder, in order.

    An image is one table, unless it looks like a page or `page` says that it is one. A PDF always
    holds pages. Sideways tables are turned, and charts and illegible images are skipped. A table
    that runs over pages is joined, and a PDF's text layer corrects the text.
    With `as_is` the parser just gets each image, and its answer is kept whatever it is.
    """
    files = parse_with_looks(paths, parser, page, as_is, join, text_layer, options)
    return (file for file, _ in files)


def parse_with_looks(
    paths: Sources,
    spec: str | Parser | Callable[[Image], object],
    page: bool,
    as_is: bool,
    join: bool,
    text_layer: bool,
    options: ParserOptions,
) -> Iterator[FileWithLooks]:
    sources = find_sources(paths)
    read, line_reader = _page_parser(spec, load_parser(spec, options), options, as_is)
    plan = _Plan(read, line_reader, page, as_is, join and not as_is, text_layer and not as_is)
    return _parse_files(sources, plan)


def _page_parser(
    spec: object, parser: Parser, options: ParserOptions, as_is: bool
) -> tuple[PageParser, Parser | None]:
    """Wrap `parser`, which was loaded from `spec`, in the screening that users' images need.

    The default parser is returned too, if it is in use.
    """

    def as_given(images: Sequence[Image], pages: Sequence[bool]) -> list[Screened]:
        return reread(parser, list(map(unscreened, images, pages)), True)

    if as_is:
        return as_given, parser if spec == DEFAULT_PARSER else None
    from hwpgt.parsers.neural.parser import NeuralParser, create

    if isinstance(parser, NeuralParser):
        return partial(screen, parser), parser
    screener = create(replace(options, weights=None))
    # A plug-in may well read what we cannot, such as handwriting or another script.
    keep_junk = not (isinstance(spec, str) and spec in BUILT_IN)
    return lambda ims, pages: reread(parser, screen(screener, ims, pages), keep_junk), screener


def _parse_files(sources: list[Source], plan: _Plan) -> Iterator[FileWithLooks]:
    answers: list[_PageAnswer] = []
    with _TextLayers() as layers:
        for batch in batches(sources, plan.whole_pages):
            pages = [item for item in batch if isinstance(item, Page)]
            screened = iter(plan.read([p.image for p in pages], [p.is_whole for p in pages]))
            for item in batch:
                if isinstance(item, Page):
                    layer = partial(layers.read, item.pdf, len(answers)) if item.pdf else None
                    answers.append(_page_answer(item, next(screened), layer, plan))
                else:
                    layers.close()
                    yield _parsed_file(item, answers, plan.join), [a.upright for a in answers]
                    answers = []


class _TextLayers(ExitStack):
    """Reads the text of one PDF's pages. Drawing them runs ahead, so it opens its own copy."""

    _pdf: "Pdf | None" = None

    def read(self, path: Path, number: int) -> "PdfPage | None":
        from hwpgt.pdf.document import READ_ERRORS, open_whole_pdf
        from hwpgt.pdf.page import read_page

        if self._pdf is None:
            self._pdf = self.enter_context(open_whole_pdf(path.read_bytes()))
            self.callback(setattr, self, "_pdf", None)
        try:
            return read_page(self._pdf[number])
        except READ_ERRORS:
            return None


def by_page(lines_of_pages: Sequence[Sequence[str]]) -> list[str]:
    """Join the lines, each with its page's number from 1 if there are several pages."""
    return [
        f"page {number}: {line}" if len(lines_of_pages) > 1 else line
        for number, lines in enumerate(lines_of_pages, 1)
        for line in lines
    ]


def _page_answer(
    page: Page, screened: Screened, read_layer: "Callable[[], PdfPage | None] | None", plan: _Plan
) -> _PageAnswer:
    parsed, junk = screened.parsed, [each.description for each in screened.junk]
    warnings = ["it was read as a whole page"] if screened.is_page and not page.is_whole else []
    warnings += [parsed.error] if parsed.error else []
    warnings += parsed.warnings
    layer = read_layer() if read_layer and plan.text_layer and parsed.tables else None
    line_reader = plan.line_reader if screened.is_page else None
    parsed, upright = finish_page(page.image, parsed, line_reader, layer, plan.as_is)
    warnings += [*junk, *screened.notes, *doubts(parsed)]
    return _PageAnswer(parsed, upright, junk, warnings, screened.is_page)


def _parsed_file(end: FileEnd, answers: list[_PageAnswer], join: bool) -> ParsedFile:
    pages = tuple(answer.parsed for answer in answers)
    warnings = by_page([answer.warnings for answer in answers])
    warnings += [end.unreadable] if end.unreadable else []
    reason = end.unreadable or next((page.error for page in pages if page.error), None)
    if not reason and not any(page.tables for page in pages):
        reason = next(iter(by_page([answer.junk for answer in answers])), None)
        warnings.append("no table found")
    tables = whole_tables(pages, [answer.upright for answer in answers], join)
    are_pages = tuple(answer.is_page for answer in answers)
    return ParsedFile(end.name, tables, pages, tuple(warnings), reason, are_pages)
