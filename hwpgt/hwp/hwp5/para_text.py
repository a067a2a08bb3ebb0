"""The characters and controls in a PARA_TEXT record."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from hwpgt.hwp.draft import CONTROL_UNITS
from hwpgt.hwp.refusals import damaged

FIELD_END = 4
TAB = 9
OWNS_CONTROL = frozenset((1, 2, 3, 11, 12, 14, 15, 16, 17, 18, 21, 22, 23))
_WIDE = OWNS_CONTROL | {4, 5, 6, 7, 8, 9, 19, 20}
_CHARACTERS = {10: "\n", 24: "-", 30: "\u00a0", 31: "\u2002"}
_UP_TO_CODE = re.compile(rb"(?:[\x20-\xff].|.[^\x00])*+", re.DOTALL)
_SHORTENED_SYMBOL = re.compile("[\ua000-\ua48f]")
_SHORTENED_SYMBOL_SHIFT = 0xF0000 - 0xA000


class Token(NamedTuple):
    position: int
    text: str
    code: int = 0
    """Of a tab or a control."""


def tokens(data: bytes, cuts: list[int]) -> Iterator[Token]:
    """Text is also divided at the positions in `cuts`, which are sorted."""
    position, end = 0, len(data) // 2
    next_cut = 0
    while position < end:
        match = _UP_TO_CODE.match(data, 2 * position)
        stop = match.end() // 2 if match else position
        if stop > position:
            edges = [position]
            while next_cut < len(cuts) and cuts[next_cut] < stop:
                if cuts[next_cut] > edges[-1] and not _is_low_surrogate(data, cuts[next_cut]):
                    edges.append(cuts[next_cut])
                next_cut += 1
            for first, last in pairwise((*edges, stop)):
                yield Token(first, data[2 * first : 2 * last].decode("utf-16-le", "replace"))
        if stop == end:
            return
        code = data[2 * stop]
        position = stop + (CONTROL_UNITS if code in _WIDE else 1)
        if position > end:
            raise damaged("a paragraph ends inside a control")
        if code in _WIDE:
            yield Token(stop, "", code)
        elif code in _CHARACTERS:
            yield Token(stop, _CHARACTERS[code])


def _is_low_surrogate(data: bytes, position: int) -> bool:
    return data[2 * position + 1] & 0xFC == 0xDC
