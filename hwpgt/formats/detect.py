"""The tables in whatever text a tool emitted."""

import re

from hwpgt.errors import HwpgtError
from hwpgt.formats.html import read_html
from hwpgt.formats.markdown import read_markdown
from hwpgt.formats.otsl import CELL_TOKEN, read_otsl
from hwpgt.table import Table

MAX_CHARACTERS = 2_000_000

_HTML_CELL = re.compile(r"<t[dh][\s>/]", re.IGNORECASE)
REASONING_START = re.compile(r"<think(?:ing)?>", re.IGNORECASE)
_REASONING_END = re.compile(r"</think(?:ing)?>", re.IGNORECASE)


class UnfinishedAnswerError(HwpgtError):
    """The tool stopped before it gave its answer."""


def without_reasoning(text: str) -> str:
    """What follows a reasoning model's drafts, which are not its answer."""
    answer = _REASONING_END.split(text)[-1]
    if start := REASONING_START.search(answer):
        raise UnfinishedAnswerError(f"the output ends inside {start[0]}, before any answer")
    return answer


def read_tables(text: str) -> list[Table]:
    """The tables of HTML, OTSL or Markdown, in order; none if the text holds none.

    Raises HwpgtError past MAX_CHARACTERS, past `grid.MAX_SLOTS` in one table, or if the text ends
    in a model's reasoning.
    """
    if len(text) > MAX_CHARACTERS:
        raise HwpgtError(f"the text is longer than {MAX_CHARACTERS:,} characters")
    answer = without_reasoning(text)
    if _HTML_CELL.search(answer) and (tables := read_html(answer)):
        return tables
    if CELL_TOKEN.search(answer):
        return read_otsl(answer)
    return read_markdown(answer)
