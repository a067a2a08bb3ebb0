"""Whether a PDF is a print of this document at all.

Documents made from one template share whole tables, so no single table can settle it.
"""

import re
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from hwpgt.hwp.document import Document, Paragraph, Run
from hwpgt.hwp.walk import paragraphs_of
from hwpgt.truth.printed.spelling import letters_of, unsigned

PHRASE_LETTERS = 6
# Real prints share 85% or more with their documents; other issues of one template, under 50%.
MIN_SHARED_TEXT = 0.7
# A document with no text of its own still prints page numbers and equations.
MAX_UNTYPED_PHRASES = 200
_HASH_FACTOR = 0x10FFFF + 2
# A text layer that names glyphs at random gives a few of them Hangul's codes.
MAX_STRAY_HANGUL = 0.2
# Whole prints leave only some bullets and signs unnamed.
MAX_UNNAMED_SHARE = 0.1
MIN_LOWER_CASE_IN_ENGLISH = 0.5
HANGUL = re.compile("[가-힣]")
_LOWER_CASE = re.compile("[a-z]")


def typed_letters(document: Document) -> str:
    return letters_of("".join(text for s in document.sections for text in _texts(s.paragraphs)))


def shared_text_share(typed: str, printed: str) -> float:
    """The share of the shorter text's phrases that the other has.

    A print may be of some pages only, or have attachments bound in.
    """
    ours, theirs = _phrases(typed), _phrases(printed)
    if not len(ours):
        return float(len(theirs) <= MAX_UNTYPED_PHRASES)
    shared = len(np.intersect1d(ours, theirs, assume_unique=True))
    return shared / max(min(len(ours), len(theirs)), 1)


def lacks_hangul(typed: str, printed: str, n_unnamed: int) -> bool:
    """Whether the print's text layer has lost its Hangul, as opposed to saying something else."""
    typed_share, printed_share = _share(HANGUL, typed), _share(HANGUL, printed)
    if typed_share and n_unnamed > MAX_UNNAMED_SHARE * len(printed):
        return True
    if printed_share >= MAX_STRAY_HANGUL * typed_share:
        return False
    if _share(_LOWER_CASE, printed) < MIN_LOWER_CASE_IN_ENGLISH:
        return True
    # The English is either what is left of this document, or another one.
    rest = HANGUL.sub("", typed)
    return len(_phrases(rest)) > 0 and shared_text_share(rest, printed) >= MIN_SHARED_TEXT


def _share(letter: re.Pattern[str], letters: str) -> float:
    return len(letter.findall(letters)) / max(len(letters), 1)


def _texts(paragraphs: Iterable[Paragraph]) -> Iterator[str]:
    for paragraph in paragraphs:
        if paragraph.marker:
            yield paragraph.marker.text
        for item in paragraph.items:
            if isinstance(item, Run):
                yield item.text
            else:
                yield from _texts(paragraphs_of(item))


def _phrases(letters: str) -> NDArray[np.uint64]:
    """A hash of each distinct run of PHRASE_LETTERS letters."""
    codes = np.frombuffer(unsigned(letters).encode("utf-32-le"), np.uint32)
    count = max(len(codes) - PHRASE_LETTERS + 1, 0)
    hashes = np.zeros(count, np.uint64)
    for shift in range(PHRASE_LETTERS):
        hashes = hashes * np.uint64(_HASH_FACTOR) + codes[shift : shift + count]
    return np.unique(hashes)
