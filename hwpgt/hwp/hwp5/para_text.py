"""The characters and controls in a PARA_TEXT record."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from hwpgt.hwp.codes import FIXED_SPACE, NO_BREAK_SPACE
from hwpgt.hwp.draft import CONTROL_UNITS
from hwpgt.hwp.refusals import damaged
from hwpgt.hwp.symbols import unshortened

FIELD_END = 4
TAB = 9
OWNS_CONTROL = frozenset((1, 2, 3, 11, 12, 14, 15, 16, 17, 18, 21, 22, 23))
NEEDS_TOKENS = re.compile("[\x00-\x1f\ua000-\uabff]")
_WIDE = OWNS_CONTROL | {4, 5, 6, 7, 8, 9, 19, 20}
_CHARACTERS = {10: "\n", 24: "-", 30: NO_BREAK_SPACE, 31: FIXED_SPACE}
_FIRST_CHARACTER = 0x20
_CODE_OR_SHORTENED_SYMBOL = re.compile(rb"(?:..)*?([\x00-\x1f]\x00|.[\xa0-\xab])", re.DOTALL)


class Token(NamedTuple):
    position: int
    text: str
    code: int = 0
    """Of a tab or a control."""


def tokens(data: bytes, cuts: list[int]) -> Iterator[Token]:
    """Text is also divided at the positions in `cuts`, which are sorted."""
    position, end = 0, len(data) // 2
    while position < end:
        match = _CODE_OR_SHORTENED_SYMBOL.match(data, 2 * position)
        stop = match.start(1) // 2 if match else end
        if stop > position:
            inside = cuts[bisect_right(cuts, position) : bisect_left(cuts, stop)]
            edges = (position, *[cut for cut in inside if not _is_low_surrogate(data, cut)], stop)
            for first, last in pairwise(edges):
                yield Token(first, data[2 * first : 2 * last].decode("utf-16-le", "replace"))
        if not match:
            return
        code = int.from_bytes(match[1], "little")
        position = stop + (CONTROL_UNITS if code in _WIDE else 1)
        if position > end:
            raise damaged("a paragraph ends inside a control")
        if code >= _FIRST_CHARACTER:
            yield Token(stop, unshortened(chr(code)))
        else:
            yield Token(stop, _CHARACTERS.get(code, ""), code)


def _is_low_surrogate(data: bytes, position: int) -> bool:
    return data[2 * position + 1] & 0xFC == 0xDC
