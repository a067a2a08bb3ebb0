"""The pages that a table's own words point to."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, islice

from hwpgt.truth.printed.sheets import Sheet
from hwpgt.truth.printed.spelling import unsigned
from hwpgt.truth.printed.targets import Target

# A phrase is a clue if it is printed no more often than this: a title is in the contents too.
MAX_OCCURRENCES = 3
PHRASE_LETTERS = 16
MIN_PHRASE_LETTERS = 4
MAX_PHRASES = 24
# How many pages before its first clue a table may start.
REACH_PAGES = 2
MAX_WORDS = 6
WORD_LETTERS = 6


class Clues:
    def __init__(self, sheets: Sequence[Sheet]) -> None:
        self._page_texts = texts = [unsigned(sheet.letters) for sheet in sheets]
        self._text = "".join(texts)
        self._page_ends = list(accumulate(map(len, texts)))

    def pages(self, target: Target) -> list[int]:
        """The likeliest first. Cells are painted in order, so a phrase may run through several."""
        text = unsigned("".join(target.letters))
        for start in islice(range(0, len(text), PHRASE_LETTERS), MAX_PHRASES):
            phrase = text[start : start + PHRASE_LETTERS]
            if len(phrase) >= MIN_PHRASE_LETTERS and (pages := self._pages_with(phrase)):
                return [page - back for back in range(REACH_PAGES + 1) for page in pages]
        return []

    def plausible(self, target: Target, pages: Iterable[int]) -> Iterator[int]:
        """Of these, those with enough of its first words for it to start there."""
        own = (text for text, loose in zip(target.letters, target.loose, strict=True) if not loose)
        words = [
            text[:WORD_LETTERS] for text in islice(filter(None, map(unsigned, own)), MAX_WORDS)
        ]
        for page in pages:
            if 0 <= page < len(self._page_texts):
                # A page may have room for only the first row.
                near = "".join(self._page_texts[page : page + 2])
                if sum(word in near for word in words) >= len(words) // 2:
                    yield page

    def _pages_with(self, phrase: str) -> list[int]:
        pages: list[int] = []
        position = -1
        while (position := self._text.find(phrase, position + 1)) >= 0:
            if len(pages) == MAX_OCCURRENCES:
                return []
            pages.append(bisect_right(self._page_ends, position))
        return pages
