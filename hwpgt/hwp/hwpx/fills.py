"""Colours, borders and fills."""

import re
from collections.abc import Callable

from hwpgt.hwp import codes
from hwpgt.hwp.styles import BLACK, Border, BorderFill, Fill, Gradient, Image
from hwpgt.hwp.xml_tree import Node

Pictures = Callable[[str], Image]

_RGB = re.compile(r"#(?:00)?([0-9a-fA-F]{6})")
_MILLIMETRES = re.compile(r"\d{1,2}(\.\d+)?")


def optional_colour(text: str) -> str | None:
    """`none` is transparent, and so is a colour with a top byte."""
    if match := _RGB.fullmatch(text):
        return "#" + match[1].lower()
    return codes.optional_colour(int(text)) if text.isdecimal() and len(text) < 11 else None


def colour(text: str) -> str:
    return optional_colour(text) or optional_colour("#" + text[3:]) or BLACK


def read_border_fill(node: Node, pictures: Pictures) -> BorderFill:
    diagonal = _border(node.child("diagonal"))
    return BorderFill(
        _border(node.child("leftBorder")),
        _border(node.child("rightBorder")),
        _border(node.child("topBorder")),
        _border(node.child("bottomBorder")),
        diagonal if node.child("slash").get("type", "NONE") != "NONE" else None,
        diagonal if node.child("backSlash").get("type", "NONE") != "NONE" else None,
        read_fill(node.child("fillBrush"), pictures),
        # The names say which way the line halves the cell.
        mid_horizontal=diagonal if node.get("centerLine") in ("VERTICAL", "CROSS") else None,
        mid_vertical=diagonal if node.get("centerLine") in ("HORIZONTAL", "CROSS") else None,
    )


def read_fill(node: Node, pictures: Pictures) -> Fill | None:
    brush, picture = node.child("winBrush"), node.child("imgBrush").child("img")
    hatched = brush.get("hatchStyle", "NONE") != "NONE"
    fill = Fill(
        optional_colour(brush.get("faceColor")),
        colour(brush.get("hatchColor")) if hatched else None,
        _gradient(node.child("gradation")),
        pictures(picture.get("binaryItemIDRef")) if picture else None,
    )
    return None if fill == Fill() else fill


def _border(node: Node) -> Border | None:
    kind = codes.LINE_KINDS[node.get("type", "NONE")]
    width = _MILLIMETRES.match(node.get("width"))
    width_pt = codes.border_width_pt(float(width[0]) if width else codes.BORDER_WIDTHS_MM[0])
    return Border(kind, width_pt, colour(node.get("color"))) if kind else None


def _gradient(node: Node) -> Gradient | None:
    colors = tuple(colour(stop.get("value")) for stop in node.all("color"))
    radial = node.get("type", "LINEAR") != "LINEAR"
    return Gradient(colors, radial, float(node.number("angle"))) if colors else None
