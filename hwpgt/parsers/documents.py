"""Giving a parser a whole PDF: the file if it reads PDFs, and else only the pixels of its pages."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NoReturn

from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.execution.processes import LONGEST_TIMEOUT_S
from hwpgt.formats.images import read_pages
from hwpgt.parsers.base import Parsed, Parser, PdfParser
from hwpgt.parsers.pages import joined

BATCH_PAGES = 4


def parse_documents(parser: Parser, pdfs: Sequence[Path]) -> list[Parsed]:
    if isinstance(parser, PdfParser):
        return parser.parse_documents(pdfs)
    return [from_pixels(parser, pdf) for pdf in pdfs]


def from_pixels(parser: Parser, pdf: Path) -> Parsed:
    """Parse each page as it is drawn. Tables stay in their parts, which costs nothing."""
    pages, answers = read_pages(pdf), list[Parsed]()
    try:
        while batch := list(islice(pages, BATCH_PAGES)):
            answers += (replace(answer, words=()) for answer in parser.parse_pages(batch))
    except DocumentError as error:
        answers.append(Parsed(error=str(error)))
    return joined(answers)


def time_limit_s(pdf: Path, page_timeout_s: float) -> float:
    # Imported here, so that parsing an image does not wait for MuPDF.
    from hwpgt.pdf.document import open_print

    with open_print(pdf) as opened:
        return min(page_timeout_s * max(len(opened), 1), LONGEST_TIMEOUT_S)


def refuse_images(*_images: object) -> NoReturn:
    raise HwpgtError("This parser reads only PDFs. Run it with `hwpgt predict --track documents`.")
