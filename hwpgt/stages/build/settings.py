"""What a build is asked for, and the keys that tell whether it has been done."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Literal, NamedTuple

from hwpgt import versions
from hwpgt.dataset.documents import Edition
from hwpgt.dataset.store import ORIGINAL, stable_id
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.extras import require
from hwpgt.hwp.sources import Source
from hwpgt.render.fonts import font_digests

ORIGINS = ("rendered", "printed")
MIN_DPI, MAX_DPI = 72, 600
_VARIANT = re.compile(r"(fonts|resolution|scan|fax|photocopy|photo|screen)(-[1-9][0-9]{0,3})?")
# A new release of either can change a row.
_LIBRARIES = ("weasyprint", "pymupdf-lite")


@dataclass(frozen=True, slots=True)
class Settings:
    origins: tuple[str, ...] = ORIGINS
    variants: tuple[str, ...] = ()
    dpi: int = 200
    rasteriser: Literal["pymupdf", "poppler"] = "pymupdf"
    seed: int = 0
    empty_page_share: float = 0.1
    """The share of pages with no table whose images are kept, to measure false detections."""
    image_format: Literal["png", "webp"] = "png"

    def __post_init__(self) -> None:
        if not self.origins or not set(self.origins) <= set(ORIGINS):
            raise HwpgtError("the origin must be rendered, printed or both")
        if not MIN_DPI <= self.dpi <= MAX_DPI:
            raise HwpgtError(f"dpi must be from {MIN_DPI} to {MAX_DPI}, not {self.dpi}")
        if self.rasteriser not in ("pymupdf", "poppler"):
            raise HwpgtError(f"the rasteriser must be pymupdf or poppler, not {self.rasteriser}")
        if self.rasteriser == "poppler":
            require("pdf2image", "--rasteriser poppler")
        if not 0 <= self.empty_page_share <= 1:
            raise HwpgtError("the share of pages with no table must be from 0 to 1")
        if self.image_format not in ("png", "webp"):
            raise HwpgtError(f"the image format must be png or webp, not {self.image_format}")
        for variant in self.variants:
            check_variant(variant)

    def editions(
        self, sha256: str, print_sha256: str | None, held: Iterable[Edition] = ()
    ) -> list[Edition]:
        """Those asked for, and those `held` already, which must not fall behind their original.

        A document that would have none gets one, to count its tables.
        """
        origins = [o for o in ORIGINS if o in self.origins and (o == "rendered" or print_sha256)]
        wanted = [
            (origin, variant)
            for origin in origins
            for variant in dict.fromkeys((ORIGINAL, *self.variants))
            if origin == "rendered" or variant_kind(variant) != "fonts"
        ] or [("printed", ORIGINAL)]
        wanted += [edition[:2] for edition in held if edition.origin in self.origins]
        common = (
            sha256,
            code_digest(),
            self.dpi,
            self.rasteriser,
            self.seed,
            self.empty_page_share,
            # Datasets from before there was a choice keep their keys.
            *([] if self.image_format == "png" else [self.image_format]),
        )
        return [
            Edition(origin, variant, stable_id(*common, origin, variant, depends_on))
            for origin, variant in dict.fromkeys(wanted)
            for depends_on in [font_digests() if origin == "rendered" else print_sha256]
        ]


def check_variant(variant: str) -> None:
    if not _VARIANT.fullmatch(variant):
        raise HwpgtError(
            f"unknown variant {variant!r}: use fonts, resolution, scan, fax, photocopy, photo or "
            "screen, with -2, -3 and so on for further copies"
        )


def variant_kind(variant: str) -> str:
    return variant.partition("-")[0]


class LabelJob(NamedTuple):
    source: Source
    sha256: str
    print: Source | None
    print_sha256: str | None
    """None if there is no print, or it counts for the document's twin."""
    editions: tuple[Edition, ...]
    settings: Settings
    staging: str


def unchanged_bytes(source: Source, sha256: str) -> bytes:
    data = source.read()
    if hashlib.sha256(data).hexdigest() != sha256:
        raise DocumentError("changed", f"{source.path} changed during the build; build again")
    return data


@cache
def code_digest() -> str:
    return stable_id(versions.LABELS, *map(version, _LIBRARIES))


def code_versions() -> dict[str, str]:
    labelling = {"labelling": str(versions.LABELS)}
    return {name: version(name) for name in ("hwpgt", *_LIBRARIES)} | labelling
