"""Controls that print as characters: overlapped characters, ruby text and form objects."""

import re
import unicodedata

from hwpgt.hwp.codes import Choices
from hwpgt.hwp.document import Run
from hwpgt.hwp.styles import CharStyle
from hwpgt.hwp.symbols import printed_run

FRAMES = Choices(
    {
        "CHAR": "",
        "SHAPE_CIRCLE": "○",
        "SHAPE_REVERSAL_CIRCLE": "●",
        "SHAPE_RECTANGLE": "□",
        "SHAPE_REVERSAL_RECTANGLE": "■",
    },
    "△",
)
"""Around overlapped characters. The default stands for all the rarer shapes."""

_FRAME_CHARACTERS = "◯○●□■△▲☼◇◆▢♲♺♻\u3000\0"
# Hancom builds a two-digit number from half glyphs: tens 1 to 9, then units 0 to 9.
_HALF_DIGITS = {
    chr(first + offset): (frame, digit)
    for frame, first in {"○": 0xF0289, "●": 0xF029D, "□": 0xF02BA, "■": 0xF02D7}.items()
    for offset, digit in enumerate("1234567890123456789")
}
_CIRCLED = {
    unicodedata.normalize("NFKC", chr(code)): chr(code)
    for code in (*range(0x2460, 0x2500), *range(0x3251, 0x32C0))
    if unicodedata.decomposition(chr(code)).startswith("<circle>")
} | {"ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ"[offset]: chr(ord("㉠") + offset) for offset in range(14)}
_FILLED = {str(n): character for n, character in enumerate("⓿❶❷❸❹❺❻❼❽❾❿⓫⓬⓭⓮⓯⓰⓱⓲⓳⓴")}
_ENCLOSED = {"○": _CIRCLED, "●": _FILLED, "□": _CIRCLED, "■": _FILLED}
_BUTTON_MARKS = {"checkBtn": "☐☑", "radioBtn": "○◉"}
_MNEMONIC = re.compile("&(.)")


def overlapped(text: str, frame: str, style: CharStyle) -> Run:
    """One Unicode character where there is one with the same look; otherwise a stand-in."""
    if len(text) > 1 and text[0] in _FRAME_CHARACTERS:
        frame, text = frame or text[0].replace("◯", "○").strip("\u3000\0"), text[1:]
    if len(text) == 2 and all(half in _HALF_DIGITS for half in text):
        frame = _HALF_DIGITS[text[0]][0]
        text = "".join(_HALF_DIGITS[half][1] for half in sorted(text))
    if enclosed := _ENCLOSED.get(frame, {}).get(text):
        return printed_run(enclosed, style, stand_in=frame in "□■")
    return printed_run(text or frame, style, stand_in=bool(frame) or len(text) > 1)


def ruby(text: str, annotation: str, style: CharStyle) -> Run:
    """Flat text has no place for the annotation, so the cell is flagged if there is one."""
    return printed_run(text, style, stand_in=bool(annotation.strip()))


def form_object(kind: str, caption: str, checked: bool, style: CharStyle) -> Run:
    """`kind` is HWPX's name for it."""
    if kind not in _BUTTON_MARKS:
        return printed_run(caption or " ", style, stand_in=True)
    label = _MNEMONIC.sub(r"\1", caption)
    return printed_run(f"{_BUTTON_MARKS[kind][checked]} {label} ", style)
