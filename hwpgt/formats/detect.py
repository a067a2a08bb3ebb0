"""The tables in whatever text a tool emitted."""

import re

from hwpgt.errors import HwpgtError
from hwpgt.formats.html import read_html
from hwpgt.formats.markdown import read_markdown
from hwpgt.formats.otsl import CELL_TOKEN, read_otsl
from hwpgt.table import Table

MAX_CHARACTERS = 2_000_000

_HTML_CELL = re.compile(r"<t[dh][\s>/]", re.IGNORECASE)


def read_tables(text: str) -> list[Table]:
    """The tables of HTML, OTSL or Markdown, in order; none if the text holds none.

    Raises HwpgtError past MAX_CHARACTERS, or past `grid.MAX_SLOTS` in one table.
    """
    if len(text) > MAX_CHARACTERS:
        raise HwpgtError(f"the text is longer than {MAX_CHARACTERS:,} characters")
    # A reasoning model's drafts are not its answer.
    answer = text.rpartition("</think>")[2]
    if _HTML_CELL.search(answer) and (tables := read_html(answer)):
        return tables
    if CELL_TOKEN.search(answer):
        return read_otsl(answer)
    return read_markdown(answer)
