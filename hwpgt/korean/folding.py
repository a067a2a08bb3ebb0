"""Folding: giving one spelling to characters that need not be told apart.

There are three folds, from the strictest to the loosest:

- `fold_glyph` joins only characters that a font draws with one glyph. Verification uses it.
- `fold` and `fold_marks` join characters that look alike on a page. Scores use them.
- `letters_of` joins all signs. That is enough to find a table in a print.
"""

import re
import unicodedata

# Where a font has one glyph for several characters, the PDF names it by any one of them.
_SHARED_GLYPHS = (
    "\u00b7\u119e\u2027\u2219\u22c5\u30fb\uff65",  # middle dots, and the vowel ㆍ typed for one
    "\u002d\u2010\u2011",  # hyphens
    "\u2014\u2015",  # em dash and horizontal bar
    "\u223c\u301c\uff5e",  # wide tildes
    "\u0394\u2206",  # delta and increment
    "\u00b5\u03bc",  # micro and mu
    "\u20a9\uffe6",  # won signs
)
_FIRST_OF_GROUP = {char: group[0] for group in _SHARED_GLYPHS for char in group}
_LONE_JAMO = range(0x3131, 0x318F)

_LOOK_ALIKES = {
    "·": "ㆍ‧・･∙⋅•·",
    ".": "\u2024",
    "'": "‘’‚‛′`´ʼ｀",
    '"': "“”„‟″",
    "~": "∼〜˜⁓",
    "-": "‐‑‒–—―−﹣",
    "△": "Δ∆▵",
    "₩": "￦",
    "¥": "￥",
    "£": "￡",
    "「": "｢",
    "」": "｣",
}
_FULL_WIDTH_OFFSET = 0xFEE0
_INVISIBLE = "\u00ad\u200b\u200c\u200d\u2060\ufeff\ufe0e\ufe0f"
_FOLDS: dict[int, str | None] = {
    **{code + _FULL_WIDTH_OFFSET: chr(code) for code in range(ord("!"), ord("~") + 1)},
    **{ord(alike): mark for mark, alikes in _LOOK_ALIKES.items() for alike in alikes},
    **dict.fromkeys(map(ord, _INVISIBLE)),
    ord("\u3164"): " ",  # The Hangul filler, which authors use as a space.
}

# One sign and the letters that it is drawn as. Squares and cubes stay raised, so ㎡ is not m2.
_LIGATURES = "‥…" + "".join(map(chr, (*range(0x2160, 0x2180), *range(0x3380, 0x33C2))))
_SPELT = {
    ord(sign): unicodedata.normalize("NFKC", sign).translate(str.maketrans("23∕", "²³/"))
    for sign in _LIGATURES
} | dict.fromkeys(map(ord, "ㅇ◦◯〇"), "○")

# Fonts encode bullets, dashes and other signs as they please, so all of them fold to this one.
_SIGN = "_"
# Symbol fonts give their bullets the codes of accented Latin letters, and some draw circled digits.
_NOT_ALPHANUMERIC = re.compile(r"[\W\x80-\u024f\u2100-\u2bff]")


def fold_glyph(char: str, spelt: str) -> str:
    """Return one character for all those that share a glyph.

    `spelt` is what a private-use character stands for, and otherwise the character itself.
    """
    # Canonical equivalents are one character by definition: compatibility Hanja, Å, Ω.
    # A jamo typed alone shares its glyph with the one that builds syllables.
    normal = unicodedata.normalize("NFKC" if ord(char) in _LONE_JAMO else "NFC", spelt)
    char = normal if len(normal) == 1 else char
    return _FIRST_OF_GROUP.get(char, char)


def fold_marks(text: str) -> str:
    """Return the NFC text with one form for each look-alike mark. NFKC would turn 10² into 102."""
    return unicodedata.normalize("NFC", text).translate(_FOLDS)


def fold(text: str) -> str:
    """Return the text as a picture shows it, which does not say where the spaces are."""
    folded = "".join(fold_marks(text).split()).translate(_SPELT)
    # Alone, a letter has no neighbour to show its case by.
    return "X" if folded == "x" else folded


def letters_of(text: str) -> str:
    """Return one folded letter for each character that is not whitespace."""
    solid = "".join(text.split())
    if not unicodedata.is_normalized("NFKC", solid):
        solid = "".join(map(_plain, solid))
    return _NOT_ALPHANUMERIC.sub(_SIGN, solid)


def _plain(char: str) -> str:
    plain = unicodedata.normalize("NFKC", char)
    return plain if len(plain) == 1 and unicodedata.category(char) != "No" else _SIGN


def unsigned(letters: str) -> str:
    """Drop the signs from what `letters_of` gave, which leaves letters and digits."""
    return letters.replace(_SIGN, "")
