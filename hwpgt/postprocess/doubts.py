"""Why a cell should be checked by eye: each short code, in plain words."""

from collections.abc import Iterable
from dataclasses import replace

from hwpgt.table import Cell

TOTAL, PART, TEXT_LAYER = "total", "part", "text_layer"
OF_READING = ("text", "format", "watermark")
"""A second reader that agrees with the parser settles these."""

WORDING = {
    "text": "The text was hard to read.",
    "place": "It may belong in another row or column.",
    "format": "It is not written like the other numbers in its column.",
    "seal": "A seal covers part of it.",
    "strike": "It is struck out.",
    "watermark": "A watermark crosses it.",
    TEXT_LAYER: "The picture and the PDF's own text gave different numbers.",
    TOTAL: "The parts of this total do not add up to it.",
    PART: "It is part of a total that does not add up.",
    "sign_unclear": "Its brackets or triangle may or may not mean a minus.",
    "unit_unclear": "The table lists several units, and this one is a guess.",
    "layout_unclear": "The table's headers are unclear, so it may have the wrong ones.",
}


def in_words(codes: Iterable[str]) -> str:
    """Return a sentence for each code. One that a plug-in has made up is given as it is."""
    return " ".join(WORDING.get(code, code) for code in codes)


def doubted(cell: Cell, code: str) -> Cell:
    return cell if code in cell.doubts else replace(cell, doubts=(*cell.doubts, code))
