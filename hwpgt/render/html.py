"""Sheets as HTML pages with their graphics, and the strings to draw over each."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from hwpgt.render.marks import Picture, Sheet, Text
from hwpgt.render.pictures import encode_picture
from hwpgt.render.svg import to_svg

URL_SCHEME = "embedded"
_STYLE = """
body { margin: 0 }
div { position: relative; break-before: page; height: 1px }
img { position: absolute; left: 0; top: 0 }
"""


class Markup(NamedTuple):
    html: str
    resources: dict[str, bytes]
    """By URL: all that the HTML may load."""
    texts: Sequence[Sequence[Text]]
    """By page."""


def to_html(sheets: Sequence[Sheet]) -> Markup:
    resources: dict[str, bytes] = {}
    picture_urls: dict[tuple[object, ...], str] = {}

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
        body.append("</div>")
    html = f"<!DOCTYPE html><style>{''.join(rules)}</style>{''.join(body)}"
    return Markup(html, resources, [sheet.canvas.texts for sheet in sheets])
