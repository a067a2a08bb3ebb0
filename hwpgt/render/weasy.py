"""The adapter for WeasyPrint."""

from functools import cache
from typing import Any

import weasyprint
from PIL import ImageFile
from weasyprint.text.fonts import FontConfiguration
from weasyprint.urls import URLFetcher, URLFetcherResponse

from hwpgt.render.html import Markup

# Importing WeasyPrint sets this for the whole process, and half an image would pass as whole.
ImageFile.LOAD_TRUNCATED_IMAGES = False

_MEDIA_TYPES = {b"<sv": "image/svg+xml", b"\x89PN": "image/png", b"\xff\xd8\xff": "image/jpeg"}


class _EmbeddedOnly(URLFetcher):  # type: ignore[misc]
    """The default fetcher would read files and the network."""

    def __init__(self, resources: dict[str, bytes]) -> None:
        super().__init__(allowed_protocols=())
        self._resources = resources

    def fetch(self, url: str, headers: object = None) -> Any:
        if url not in self._resources:
            raise ValueError(f"not embedded in the document: {url}")
        data = self._resources[url]
        return URLFetcherResponse(url, data, {"Content-Type": _MEDIA_TYPES[data[:3]]})


@cache
def _fonts() -> Any:
    return FontConfiguration()


def html_to_pdf(markup: Markup) -> bytes:
    html = weasyprint.HTML(string=markup.html, url_fetcher=_EmbeddedOnly(markup.resources))
    pdf: bytes = html.write_pdf(font_config=_fonts())
    return pdf
