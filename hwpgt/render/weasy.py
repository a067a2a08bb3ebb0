"""The adapter for WeasyPrint."""

from collections.abc import Sequence
from typing import Any

import weasyprint
from PIL import ImageFile
from weasyprint.urls import URLFetcher, URLFetcherResponse

from hwpgt.render.html import Markup
from hwpgt.render.marks import Text
from hwpgt.render.weasy_text import draw_text, font_configuration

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


class _LetteredPage:
    """A laid-out page that paints its strings over itself."""

    def __init__(self, page: Any, texts: Sequence[Text]) -> None:
        self._page = page
        self._texts = texts

    def __getattr__(self, name: str) -> Any:
        return getattr(self._page, name)

    def paint(self, stream: Any, scale: float = 1) -> None:
        self._page.paint(stream, scale)
        with stream.stacked():
            stream.transform(a=scale, d=scale)
            for text in self._texts:
                draw_text(stream, text)


def html_to_pdf(markup: Markup) -> bytes:
    html = weasyprint.HTML(string=markup.html, url_fetcher=_EmbeddedOnly(markup.resources))
    document = html.render(font_config=font_configuration())
    pages = [_LetteredPage(*pair) for pair in zip(document.pages, markup.texts, strict=True)]
    pdf: bytes = document.copy(pages).write_pdf()
    return pdf
