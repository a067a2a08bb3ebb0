"""Raised text and footnote marks, which stand beside a number and are no part of it."""

import re
from collections.abc import Iterator

from hwpgt.korean.folding import fold, fold_marks

Ranges = tuple[tuple[int, int], ...]

_LEVEL = "0123456789()+-n"
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾⁺⁻ⁿ"
RAISE, LOWER = str.maketrans(_LEVEL, _RAISED), str.maketrans(_RAISED, _LEVEL)
# Authors also raise text just to make it small, and an amount or a sign is no footnote.
_NOT_A_MARK = re.compile(r"[0-9]\.[0-9]|[0-9]{3}|[%△▲▼▽]|^[+-]")
_POWER_OF_TEN = re.compile(r"(?<![0-9.,])10[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+(?![⁰¹²³⁴⁵⁶⁷⁸⁹]*⁾)")
_SQUARED_LENGTH = re.compile(r"(?<=[m㎝㎞㎜])([²³])(?![⁰¹²³⁴⁵⁶⁷⁸⁹]*⁾)")
_MARK = re.compile(rf"[{_RAISED}]+\)?|\(\*+\)|[*†‡※]+")
_NUMBER_END = re.compile(r"\d[.,]? *\Z")
_NUMBER_START = re.compile(r" *[-+.,]?\d")
# After a number these would read as its unit, its scale or its decimal point.
_LEVEL_START = re.compile(rf" *(?![{_RAISED}])[\w.,]")
_PRODUCT = re.compile(r"[0-9](?:\*| \* )[0-9]")
_LEVEL_MARK = re.compile(r"[(\[<]|[)\]>]|(?:주|(?<![0-9.,]))[0-9]{1,2}\)")


def text_runs(text: str, superscripts: Ranges) -> Iterator[tuple[str, bool]]:
    """Yield the text in pieces, each with whether it is raised."""
    done = 0
    for start, end in sorted(superscripts):
        start = max(start, done)
        yield text[done:start], False
        if end > start:
            yield text[start:end], True
        done = max(start, end)
    yield text[done:], False


def raised_form(text: str, superscripts: Ranges) -> str:
    """Fold the text, and spell its raised runs in superscript characters."""
    return "".join(
        fold(part).translate(RAISE) if raised else fold(part)
        for part, raised in text_runs(text, superscripts)
    )


def with_raised_characters(text: str, superscripts: Ranges, caret: str = "^") -> str:
    """Write the text for formats without superscripts, so that no raised run joins a number.

    A mark is spelt in raised characters, as in `25.7⁶⁾`, or follows a caret if it has none, as
    in `25.7^p`. An amount that was raised only to make it small stays an amount. Labels
    take no `caret`, since the image shows none.
    """
    runs = list(text_runs(text, superscripts))
    has_level_text = any(part.strip() for part, raised in runs if not raised)
    written, end = "", 0
    for part, raised in runs:
        start, end = end, end + len(part)
        if raised and has_level_text:
            written += _raised_run(text[:start], part, text[end:], caret)
        else:
            written += part
    return written


def _raised_run(before: str, run: str, after: str, caret: str) -> str:
    follows_number = _NUMBER_END.search(before)
    joins = (follows_number and _NUMBER_START.match(fold(run))) or (
        _NUMBER_END.search(run) and _NUMBER_START.match(after)
    )
    if _NOT_A_MARK.search(fold(run)) and not joins:
        return run
    spelt = fold_marks(run).translate(RAISE)
    return caret + spelt if follows_number and _LEVEL_START.match(spelt) else spelt


def level_form(text: str, superscripts: Ranges) -> str:
    """Fold the text, and lower its raised runs unless their digits would then join a number."""
    form = ""
    for part, raised in text_runs(text, superscripts):
        folded = fold(part)
        joins = raised and form[-1:].isdigit() and folded.lstrip("+-")[:1].isdigit()
        form += folded.translate(RAISE) if joins else folded
    return form


def without_footnotes(text: str, superscripts: Ranges) -> str:
    """Return the text with its marks folded, and a space for each footnote mark."""
    if _POWER_OF_TEN.search(raised := raised_form(text, superscripts)):
        return raised
    parts = list(text_runs(text, superscripts))
    if any(part.strip() for part, is_raised in parts if not is_raised):
        text = "".join(_as_marks(part) if is_raised else part for part, is_raised in parts)
    text = _SQUARED_LENGTH.sub(lambda power: "2" if power[1] == "²" else "3", fold_marks(text))
    return text if _PRODUCT.search(text) else _without_level_marks(_MARK.sub(" ", text))


def _as_marks(raised: str) -> str:
    folded = fold(raised)
    if _NOT_A_MARK.search(folded):
        return f" {raised} "
    return folded.translate(RAISE) if folded in ("2", "3") else " "


def _without_level_marks(text: str) -> str:
    """Drops the `1)` of `5명1)` and `304.0 1)`, whose bracket closes nothing."""
    depth = 0

    def replace(found: re.Match[str]) -> str:
        nonlocal depth
        if found[0] in "([<":
            depth += 1
        elif depth:
            depth -= 1
        elif len(found[0]) > 1 and found.start():
            return " "
        return found[0]

    return _LEVEL_MARK.sub(replace, text) if ")" in text else text
