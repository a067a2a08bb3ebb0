"""Text as it can be told apart on a page."""

import unicodedata

_LOOK_ALIKES = {
    "·": "ㆍ‧・･∙⋅․•·",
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


def fold_marks(text: str) -> str:
    """NFC with one form for each look-alike mark. NFKC would turn 10² into 102."""
    return unicodedata.normalize("NFC", text).translate(_FOLDS)


def fold(text: str) -> str:
    """`fold_marks` without whitespace, since a page does not show where the spaces are."""
    return "".join(fold_marks(text).split())
