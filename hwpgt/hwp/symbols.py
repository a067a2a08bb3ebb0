"""Hancom's private-use characters, as Unicode."""

import re

_SPECIAL = re.compile("[\x00-\x08\x0b-\x1f\ud800-\uf8ff\ufffe\uffff\U000f0000-\U000fffff]")
_WINGDINGS = {0x6C: "●", 0x6E: "■", 0x6F: "□", 0x75: "◆", 0x76: "❖", 0x9F: "•", 0xA7: "▪"}
_MAPPED = {chr(0xF000 + code): symbol for code, symbol in _WINGDINGS.items()}


def to_unicode(text: str) -> str:
    return _SPECIAL.sub(_replacement, text)


def _replacement(match: re.Match[str]) -> str:
    character = match[0]
    if character < " " or character in "\ufffe\uffff":
        return ""
    if "\ud800" <= character <= "\udfff":
        return "\ufffd"
    return _MAPPED.get(character, character)
