"""Turning whatever a plug-in returns or prints into a Parsed."""

from hwpgt.execution.isolation import describe
from hwpgt.formats.answers import (
    MAX_CHARACTERS,
    UNKNOWN,
    Subject,
    UnfinishedAnswerError,
    read_answer,
)
from hwpgt.formats.tiling import encodable
from hwpgt.parsers.base import Parsed

MAX_WHOLE_CHARACTERS = 32 * MAX_CHARACTERS
"""The JSON for a whole document is far longer than the tables in it."""


def understand(answer: object, subject: Subject = UNKNOWN) -> Parsed:
    """Read an answer. One that cannot be understood is a miss, with its text and the reason."""
    if isinstance(answer, Parsed):
        return answer
    if isinstance(answer, bytes):
        answer = answer.decode("utf-8-sig", errors="replace")
    text = encodable(answer) if isinstance(answer, str) else None
    raw = text and text[:MAX_CHARACTERS]
    most = MAX_WHOLE_CHARACTERS if subject.is_whole else MAX_CHARACTERS
    if text and len(text) > most:
        return Parsed(raw=raw, error=f"the output is longer than {most:,} characters")
    try:
        tables = tuple(table for table in read_answer(text or answer, subject) if table.cells)
    except UnfinishedAnswerError as error:
        # With its text it would count as answered, and never be asked for again.
        return Parsed(error=str(error))
    except Exception as error:  # Anything may be wrong with a stranger's output.
        kept = raw or repr(answer)[:MAX_CHARACTERS]
        return Parsed(raw=kept, error=f"the output was not understood ({describe(error)})")
    return Parsed(tables, raw)
