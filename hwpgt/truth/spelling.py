"""Characters that a document and a PDF spell differently, though they print the same."""

import unicodedata
from functools import lru_cache

# They take room or steer line breaking, and draw nothing.
BLANKS = frozenset(
    "\u00ad\u115f\u1160\u200b\u200c\u200d\u200e\u200f\u2060\u3164\ufe0e\ufe0f\ufeff\uffa0"
)

# A PDF names a glyph by one character, whichever of those that share the glyph was typed.
_SHARED_GLYPHS: tuple[str, ...] = ()
_FIRST_OF_GROUP = {char: group[0] for group in _SHARED_GLYPHS for char in group}


@lru_cache(maxsize=1 << 15)
def fold(char: str) -> str:
    """One character, the same for all that print alike."""
    # Canonical equivalents are one character by definition: compatibility Hanja, Å, Ω.
    composed = unicodedata.normalize("NFC", char)
    char = composed if len(composed) == 1 else char
    return _FIRST_OF_GROUP.get(char, char)


def is_unknown(char: str) -> bool:
    """A private-use or replacement character, which says nothing about the glyph's look."""
    return char == "\ufffd" or unicodedata.category(char) == "Co"
