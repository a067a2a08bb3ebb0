"""Sheets as HTML in which every string already has its place."""

import hashlib
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from hwpgt.render.marks import Picture, Sheet, Text
from hwpgt.render.pictures import encode_picture
from hwpgt.render.svg import to_svg

URL_SCHEME = "embedded"
_ITALIC_SLANT = -0.21

# Kerning, ligatures and local forms are off so that a string is as wide as it was measured to be.
# A set width saves WeasyPrint from measuring each string twice more.
_STYLE = """
body { margin: 0; font-kerning: none; font-variant-ligatures: none;
       font-feature-settings: "locl" 0 }
div { position: relative; break-before: page; height: 1px }
img { position: absolute; left: 0; top: 0 }
p { position: absolute; left: 0; top: 0; width: 0; margin: 0; line-height: 0; white-space: pre;
    transform-origin: 0 0; direction: ltr }
"""


class Markup(NamedTuple):
    html: str
    resources: dict[str, bytes]
    """By URL: all that the HTML may load."""


def to_html(sheets: Sequence[Sheet]) -> Markup:
    resources: dict[str, bytes] = {}
    picture_urls: dict[tuple[object, ...], str] = {}
    classes: dict[str, str] = {}

    def embed(data: bytes) -> str:
        url = f"{URL_SCHEME}:{hashlib.sha256(data).hexdigest()}"
        resources[url] = data
        return url

    def url_of(picture: Picture) -> str:
        key = (picture.image, picture.crop, round(picture.box.width), round(picture.box.height))
        if key not in picture_urls:
            picture_urls[key] = embed(encode_picture(picture))
        return picture_urls[key]

    rules, body = [_STYLE], []
    for number, (width, height, canvas) in enumerate(sheets):
        rules.append(f"@page p{number} {{ size: {width:.2f}pt {height:.2f}pt; margin: 0 }}")
        body.append(f'<div style="page:p{number}">')
        if canvas.graphics:
            url = embed(to_svg(canvas.graphics, width, height, url_of).encode())
            body.append(f'<img src="{url}" style="width:{width:.2f}pt;height:{height:.2f}pt">')
        for text in canvas.texts:
            name = classes.setdefault(_font_rule(text), f"f{len(classes)}")
            body.append(f'<p class={name} style="{_position(text)}">{escape(text.text)}</p>')
        body.append("</div>")
    rules += [f".{name} {{ {rule} }}" for rule, name in classes.items()]
    return Markup(f"<!DOCTYPE html><style>{''.join(rules)}</style>{''.join(body)}", resources)


def _font_rule(text: Text) -> str:
    return (
        f'font-family: "{text.font.family}"; font-weight: {700 if text.font.bold else 400};'
        f"font-size: {text.size:.2f}pt; color: #{int(text.color[1:], 16):06x}"
    )


def _position(text: Text) -> str:
    drop = text.font.baseline_drop * text.size
    slant = _ITALIC_SLANT if text.italic else 0.0
    x, y = text.x - slant * drop, text.baseline - drop
    px = 96 / 72
    style = f"transform:matrix({text.scale_x:.3f},0,{slant},1,{x * px:.2f},{y * px:.2f})"
    if len(text.text) > 1 and abs(text.letter_spacing) > 0.005:
        style += f";letter-spacing:{text.letter_spacing:.3f}pt"
    if text.word_spacing:
        style += f";word-spacing:{text.word_spacing:.3f}pt"
    return style
