"""Turns laid-out pages into the markup that WeasyPrint is given.

Each page's graphics become one SVG. Its pictures are encoded again, so that WeasyPrint sees only
plain pixels. Its strings stay out of the HTML, and weasy.py draws them over the page.

WeasyPrint takes as long to lay out even a blank sheet as to draw a table's rules. So the HTML has
one sheet for each size of paper, with the SVGs of all its pages, and weasy.py paints one at a time.
"""

import hashlib
import io
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from html import escape
from itertools import groupby
from typing import NamedTuple

from PIL import Image

from hwpgt.hwp.styles import Border, Gradient
from hwpgt.render.primitives import Area, Graphic, LaidOutPage, Picture, Stroke, Text
from hwpgt.table import Box

# Pages as HTML
_URL_SCHEME = "embedded"
_STYLE = """
body { margin: 0 }
div { position: relative; break-before: page; height: 1px }
img { position: absolute; left: 0; top: 0 }
"""

# Graphics as SVG
# Dash and gap lengths, in line widths.
_DASHES = {"dash": (6, 3), "dot": (1.5, 2.2), "dash_dot": (10, 3, 1.5, 3)}
_MIN_DASH_UNIT_PT = 0.34
# The offset and width of each strand, in line widths.
_STRANDS = {
    "double": ((-0.375, 0.25), (0.375, 0.25)),
    "triple": ((-0.42, 0.16), (0.0, 0.3), (0.42, 0.16)),
}
_MIN_STRANDED_PT = 1.1
_HATCH_WIDTH_PT = 0.3
_HATCH_PITCH_PT = 4.0

# Embedded pictures
_MAX_PIXELS = 80_000_000
_PIXELS_PER_PT = 200 / 72
# Pillow would hand some other formats, such as EPS, to an outside program.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "PCX", "WEBP")
_PLACEHOLDER = "#f2f2f2"
_JPEG_QUALITY = 90
_MID_LEVEL = 128


# Pages as HTML


class MarkupPage(NamedTuple):
    sheet: int
    image_id: str | None
    """This names the element on that sheet that has the page's graphics."""
    texts: Sequence[Text]


class Markup(NamedTuple):
    html: str
    resources: dict[str, bytes]
    """The HTML may load these, by their URLs, and nothing else."""
    pages: Sequence[MarkupPage]


def to_html(pages: Sequence[LaidOutPage]) -> Markup:
    resources: dict[str, bytes] = {}
    picture_urls: dict[tuple[object, ...], str] = {}

    def embed(data: bytes) -> str:
        url = f"{_URL_SCHEME}:{hashlib.sha256(data).hexdigest()}"
        resources[url] = data
        return url

    def url_of(picture: Picture) -> str:
        key = (picture.image, picture.crop, round(picture.box.width), round(picture.box.height))
        if key not in picture_urls:
            picture_urls[key] = embed(_encode_picture(picture))
        return picture_urls[key]

    sizes = dict.fromkeys((width, height) for width, height, _ in pages)
    sheet_of = {size: sheet for sheet, size in enumerate(sizes)}
    images, marked_up = [""] * len(sizes), []
    for number, (width, height, canvas) in enumerate(pages):
        sheet, name = sheet_of[width, height], f"g{number}" if canvas.graphics else None
        if name:
            url = embed(_to_svg(canvas.graphics, width, height, url_of).encode())
            style = f"width:{width:.2f}pt;height:{height:.2f}pt"
            images[sheet] += f'<img id="{name}" src="{url}" style="{style}">'
        marked_up.append(MarkupPage(sheet, name, canvas.texts))
    rules, body = [_STYLE], []
    for (width, height), sheet in sheet_of.items():
        rules.append(f"@page p{sheet} {{ size: {width:.2f}pt {height:.2f}pt; margin: 0 }}")
        body.append(f'<div style="page:p{sheet}">{images[sheet]}</div>')
    html = f"<!DOCTYPE html><style>{''.join(rules)}</style>{''.join(body)}"
    return Markup(html, resources, marked_up)


# Graphics as SVG


def _to_svg(
    graphics: Sequence[Graphic], width_pt: float, height_pt: float, url_of: Callable[[Picture], str]
) -> str:
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width_pt:.2f} {height_pt:.2f}">'
    ]
    # Neighbours that are painted alike share one element: WeasyPrint's time goes by the element.
    for paint, alike in groupby(enumerate(graphics), lambda pair: _shared_paint(pair[1])):
        numbered = list(alike)
        if isinstance(paint, Border):
            parts += _strokes(
                [graphic for _, graphic in numbered if isinstance(graphic, Stroke)], paint
            )
        elif paint:
            outlines = "".join(
                _outline(graphic.box) for _, graphic in numbered if isinstance(graphic, Area)
            )
            parts.append(f'<path d="{outlines}" fill="{escape(paint)}"/>')
        for number, graphic in () if paint else numbered:
            if isinstance(graphic, Area):
                parts += _area(graphic, f"fill{number}", Box(0.0, 0.0, width_pt, height_pt))
            elif isinstance(graphic, Picture) and graphic.box.area:
                parts.append(_picture(graphic.box, url_of(graphic)))
    return "".join(parts) + "</svg>"


def _shared_paint(graphic: Graphic) -> Border | str | None:
    if isinstance(graphic, Stroke):
        return graphic.border
    if isinstance(graphic, Area) and graphic.fill and not (graphic.oval or graphic.outline):
        return None if graphic.fill.gradient or graphic.fill.hatch_color else graphic.fill.color
    return None


def _outline(box: Box) -> str:
    return f"M{box.x0:.2f} {box.y0:.2f}H{box.x1:.2f}V{box.y1:.2f}H{box.x0:.2f}Z"


def _pen(border: Border, width_pt: float) -> str:
    pen = f'stroke="{escape(border.color)}" stroke-width="{width_pt:.2f}"'
    if pattern := _DASHES.get(border.kind):
        unit = max(border.width_pt, _MIN_DASH_UNIT_PT)
        return f'{pen} stroke-dasharray="{" ".join(f"{n * unit:.2f}" for n in pattern)}"'
    return f'{pen} stroke-linecap="square"'


def _strokes(strokes: Sequence[Stroke], border: Border) -> Iterator[str]:
    strands = _STRANDS.get(border.kind)
    width = max(border.width_pt, _MIN_STRANDED_PT) if strands else border.width_pt
    for offset, share in strands or ((0.0, 1.0),):
        path = []
        for x0, y0, x1, y1, _ in strokes:
            across = offset * width / (math.hypot(x1 - x0, y1 - y0) or 1.0)
            dx, dy = (y0 - y1) * across, (x1 - x0) * across
            path.append(f"M{x0 + dx:.2f} {y0 + dy:.2f}L{x1 + dx:.2f} {y1 + dy:.2f}")
        yield f'<path d="{"".join(path)}" fill="none" {_pen(border, width * share)}/>'


def _area(area: Area, gradient_id: str, page: Box) -> Iterator[str]:
    box, fill = area.box, area.fill
    paint = escape(fill.color) if fill and fill.color else "none"
    if fill and fill.gradient and fill.gradient.colors and box.area:
        yield _gradient(fill.gradient, gradient_id)
        paint = f"url(#{gradient_id})"
    pen = _pen(area.outline, area.outline.width_pt) if area.outline else ""
    if area.oval:
        x, y = box.centre
        radii = f'rx="{box.width / 2:.2f}" ry="{box.height / 2:.2f}"'
        yield f'<ellipse cx="{x:.2f}" cy="{y:.2f}" {radii} fill="{paint}" {pen}/>'
    elif pen or paint != "none":
        yield f'<rect {_frame(box)} fill="{paint}" {pen}/>'
    if fill and fill.hatch_color and (shown := box.clipped(page)).area:
        border = Border(width_pt=_HATCH_WIDTH_PT, color=fill.hatch_color)
        yield from _strokes(list(_hatch(shown, border)), border)


def _hatch(box: Box, border: Border) -> Iterator[Stroke]:
    for step in range(1, int((box.width + box.height) / _HATCH_PITCH_PT) + 1):
        along = step * _HATCH_PITCH_PT
        right, down = min(along, box.width), min(along, box.height)
        yield Stroke(
            box.x0 + right, box.y0 + along - right, box.x0 + along - down, box.y0 + down, border
        )


def _gradient(gradient: Gradient, name: str) -> str:
    last = max(len(gradient.colors) - 1, 1)
    stops = "".join(
        f'<stop offset="{index / last:.3f}" stop-color="{escape(color)}"/>'
        for index, color in enumerate(gradient.colors)
    )
    if gradient.radial:
        return f'<defs><radialGradient id="{name}" r="0.7">{stops}</radialGradient></defs>'
    # At 0° the colours run from top to bottom, and at 90° from left to right.
    angle = math.radians(gradient.angle_deg)
    dx, dy = math.sin(angle) / 2, math.cos(angle) / 2
    ends = f'x1="{0.5 - dx:.3f}" y1="{0.5 - dy:.3f}" x2="{0.5 + dx:.3f}" y2="{0.5 + dy:.3f}"'
    return f'<defs><linearGradient id="{name}" {ends}>{stops}</linearGradient></defs>'


def _frame(box: Box) -> str:
    return f'x="{box.x0:.2f}" y="{box.y0:.2f}" width="{box.width:.2f}" height="{box.height:.2f}"'


def _picture(box: Box, url: str) -> str:
    return f'<image {_frame(box)} preserveAspectRatio="none" href="{url}"/>'


# Embedded pictures


def _encode_picture(picture: Picture) -> bytes:
    """Encodes as PNG if it has transparency, else JPEG. An unreadable picture becomes grey."""
    try:
        with warnings.catch_warnings(action="ignore"):
            image = _adjusted(_decode(picture), picture)
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError):
        image = Image.new("RGB", (1, 1), _PLACEHOLDER)
    encoded = io.BytesIO()
    if image.mode == "RGBA":
        image.save(encoded, "PNG", compress_level=1)
    else:
        image.save(encoded, "JPEG", quality=_JPEG_QUALITY)
    return encoded.getvalue()


def _decode(picture: Picture) -> Image.Image:
    source = Image.open(io.BytesIO(picture.image.data), formats=_FORMATS)
    if source.width * source.height > _MAX_PIXELS:
        raise ValueError("too many pixels")
    shown = picture.box.scaled(_PIXELS_PER_PT)
    size = (max(round(shown.width), 1), max(round(shown.height), 1))
    if not picture.crop:
        source.draft("RGB", size)
    image = source.convert("RGBA" if source.has_transparency_data else "RGB")
    if picture.crop:
        x0, y0, x1, y1 = (min(max(share, 0.0), 1.0) for share in picture.crop)
        image = image.crop(
            (x0 * image.width, y0 * image.height, x1 * image.width, y1 * image.height)
        )
    image = image.resize((min(size[0], image.width), min(size[1], image.height)), reducing_gap=2.0)
    image.info.clear()
    if image.mode == "RGBA" and image.getchannel("A").getextrema()[0] == 255:
        return image.convert("RGB")
    return image


def _adjusted(image: Image.Image, picture: Picture) -> Image.Image:
    """Applies the picture's grey scale, brightness and contrast. Transparency is kept."""
    settings = picture.image
    if not (settings.effect or settings.brightness or settings.contrast):
        return image
    levels = [_level(level, settings.brightness, settings.contrast) for level in range(256)]
    if settings.effect == "black_and_white":
        levels = [255 if level >= _MID_LEVEL else 0 for level in levels]
    colours = image.convert("L" if settings.effect else "RGB").convert("RGB").point(levels * 3)
    if image.mode == "RGBA":
        colours.putalpha(image.getchannel("A"))
    return colours


def _level(level: int, brightness: int, contrast: int) -> int:
    """Contrast turns about mid grey, with half of the brightness added before it and half after."""
    half = 255 * brightness / 200
    slope = 1 + contrast / 100 if contrast <= 0 else 100 / max(100 - contrast, 0.1)
    return min(max(round((level + half - _MID_LEVEL) * slope + _MID_LEVEL + half), 0), 255)
