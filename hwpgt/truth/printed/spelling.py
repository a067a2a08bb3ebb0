"""Text reduced to what a document and its print can be expected to spell alike.

This is enough to tell which table is which. Verification compares the exact characters later.
"""

import re
import unicodedata

from rapidfuzz.distance import Indel

# Fonts encode bullets, dashes and other signs as they please, so all of them fold to this one.
SIGN = "_"
# How many letters a piece of a cut cell may lose or gain in print.
PIECE_SLACK = 40

# Symbol fonts give their bullets the codes of accented Latin letters, and some draw circled digits.
_NOT_ALPHANUMERIC = re.compile(r"[\W\x80-\u024f\u2100-\u2bff]")


def letters_of(text: str) -> str:
    """One folded letter for each character that is not whitespace."""
    solid = "".join(text.split())
    if not unicodedata.is_normalized("NFKC", solid):
        solid = "".join(map(_plain, solid))
    return _NOT_ALPHANUMERIC.sub(SIGN, solid)


def _plain(char: str) -> str:
    plain = unicodedata.normalize("NFKC", char)
    return plain if len(plain) == 1 and unicodedata.category(char) != "No" else SIGN


def unsigned(letters: str) -> str:
    return letters.replace(SIGN, "")


def count_shared(typed: str, printed: str) -> int:
    """The length of the longest subsequence that both have."""
    return len(typed) if typed == printed else Indel.similarity(typed, printed) // 2


def piece_length(remaining: str, printed: str) -> int:
    """How many of the `remaining` letters of a cell were used up to print `printed`."""
    if remaining.startswith(printed):
        return len(printed)
    # Of the letters printed, some may belong to text boxes in the cell.
    shared = count_shared(remaining[: len(printed) + PIECE_SLACK], printed)
    longest = min(len(printed) + PIECE_SLACK, len(remaining))
    lengths = range(max(shared - PIECE_SLACK, 0), longest + 1)
    return min(
        lengths, key=lambda n: (Indel.distance(remaining[:n], printed), abs(n - len(printed)))
    )
