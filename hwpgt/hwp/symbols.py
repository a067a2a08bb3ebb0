"""Hancom's private-use characters, as Unicode. One that is not listed here stays as it is."""

import re

from hwpgt.hwp.document import Run
from hwpgt.hwp.styles import CharStyle

UNSURE = "\ufff9"
"""Put into text that may not be what Hancom prints. It is removed, and the run stands in."""

_SHORTENED = range(0xA000, 0xAC00)
_HANGUL_JAMO_EXTENDED = range(0xA960, 0xA980)
_WINGDINGS_BASE, _HANCOM_BASE = 0xF000, 0xF0000


def _from(base: int, series: dict[int, str]) -> dict[int, str]:
    """Each string gives the characters of consecutive codes."""
    return {
        base + first + offset: character
        for first, characters in series.items()
        for offset, character in enumerate(characters)
    }


_WINGDINGS = {
    0x20: " ",
    0x22: "✂",
    0x28: "☎✆",
    0x45: "☜☞☝☟",
    0x4A: "☺",
    0x6C: "●❍■□",
    0x71: "❑❒",
    0x75: "◆❖◆",
    0x80: "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿",
    0x9E: "·•▪○",
    0xA4: "◉◎",
    0xA7: "▪□",
    0xAA: "✦★",
    0xD8: "➢",
    0xDF: "←→↑↓↖↗↙↘",
    0xE8: "➔",
    0xEF: "⇦⇨⇧⇩",
    0xFB: "✗✓☒☑",
}
_HANCOM = {
    0x2EC: "◇",
    0x2EF: "◆",
    0x2FB: "▸►",
    0x31C: "■",
    0x3A7: "⊟⊞",
    0x3C5: "□",
    0x3DA: "□",
    0x3EF: "한글과컴퓨터",
    0x3FF: "□",
    0x806: "┌┬┐",
    0x80C: "└",
    0x80E: "┘",
    0x810: "│",
    0x81C: "┈",
    0x827: "═",
    0x832: "═",
    0x848: "━",
    0x852: "“”『』",
}
_SAME = _from(_WINGDINGS_BASE, _WINGDINGS) | _from(_HANCOM_BASE, _HANCOM)
# Unicode has no single character for these: boxed digits, ringed syllables, Hancom's own 한.
_SIMILAR = _from(_HANCOM_BASE, {0x2B0: "⓪①②③④⑤⑥⑦⑧⑨", 0x2CE: "❶❷❸❹❺❻❼❽❾"}) | {
    _HANCOM_BASE + 0x124: "(예)",
    _HANCOM_BASE + 0x12B: "(인)",
    0xF53A: "한",
    ord(UNSURE): "",
}
_UNPRINTED = dict.fromkeys((*range(0x09), *range(0x0B, 0x20), 0xFFFE, 0xFFFF), "")
_LONE_SURROGATES = dict.fromkeys(range(0xD800, 0xE000), "\ufffd")
_REPLACEMENTS = _SAME | _SIMILAR | _UNPRINTED | _LONE_SURROGATES

SPECIAL = re.compile("[\x00-\x08\x0b-\x1f\ud800-\uf8ff\ufff9\ufffe-\U0010ffff]")
"""Every character that is replaced, or takes more than one stored unit."""


def printed_run(text: str, style: CharStyle, stand_in: bool = False) -> Run:
    stand_in = stand_in or not _SIMILAR.keys().isdisjoint(map(ord, text))
    return Run(text.translate(_REPLACEMENTS), style, stand_in)


def unshortened(character: str) -> str:
    """HWP 5 may store U+F0xxx in one unit, as U+Axxx."""
    code = ord(character)
    if code in _SHORTENED and code not in _HANGUL_JAMO_EXTENDED:
        return chr(code - _SHORTENED.start + _HANCOM_BASE)
    return character
