"""A labelled image as a row of `tables/` or of `rejects/`."""

import io
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image

from hwpgt.dataset.documents import DocumentRecord
from hwpgt.dataset.inventory import IMPORTED
from hwpgt.dataset.shards import Row
from hwpgt.dataset.store import ORIGINAL, stable_id
from hwpgt.errors import DocumentError
from hwpgt.formats.images import is_pdf, read_pages
from hwpgt.pdf.colors import PAPER
from hwpgt.stages.importing.truth import Label
from hwpgt.table import Box
from hwpgt.truth.kind import table_kind

KEPT_FORMATS = ("PNG", "JPEG")
BOX_OVERHANG_PX = 3


class StoredImage(NamedTuple):
    data: bytes
    size_px: tuple[int, int]


def stored_image(path: Path) -> StoredImage:
    """The file's own bytes if a plain decoder shows them as a viewer does, and otherwise a PNG."""
    if is_pdf(path):
        raise DocumentError("not_an_image", "a PDF; save the table's crop as an image")
    shown, *others = islice(read_pages(path), 2)
    if others:
        raise DocumentError("several_pages", "save each table as an image of its own")
    with Image.open(path) as plain:
        upright = plain.getexif().get(ExifTags.Base.Orientation, 1) == 1
        if plain.format in KEPT_FORMATS and upright and _same_pixels(plain, shown):
            return StoredImage(path.read_bytes(), shown.size)
    buffer = io.BytesIO()
    shown.save(buffer, "PNG")
    return StoredImage(buffer.getvalue(), shown.size)


def _same_pixels(plain: Image.Image, shown: Image.Image) -> bool:
    return not plain.has_transparency_data and plain.convert("RGB").tobytes() == shown.tobytes()


def _identity(record: DocumentRecord) -> Row:
    where = {"source": record.path, "sha256": record.sha256, "table_index": 0, "fragment": 0}
    return where | {"origin": IMPORTED, "variant": ORIGINAL}


def reject_row(record: DocumentRecord, error: DocumentError) -> Row:
    return _identity(record) | {"reason": error.code, "detail": error.message}


def table_row(record: DocumentRecord, image: StoredImage, label: Label) -> Row:
    """Raises DocumentError if the label cannot be this image's."""
    whole = Box(0, 0, *image.size_px).grown(BOX_OVERHANG_PX)
    table = label.table
    width, height = image.size_px
    if label.size_px not in (None, image.size_px):
        detail = "the label is for {:g} × {:g} pixels".format(*label.size_px or ())
        raise DocumentError("other_size", f"{detail}, and the image has {width} × {height}")
    for box in (*(word.box for word in label.words), *(cell.box for cell in table.cells)):
        if box and box.clipped(whole) != box:
            detail = f"{list(box)} is outside the {width} × {height} image; was it resized?"
            raise DocumentError("box_outside_image", detail)
    return (
        _identity(record)
        | table.to_dict()
        | (label.extraction.to_dict() if label.extraction else {})
        | {
            "table_id": stable_id(record.sha256, 0, 0, IMPORTED, ORIGINAL),
            "n_fragments": 1,
            "kind": "form" if label.extraction else table_kind(table, [PAPER] * len(table.cells)),
            "split": record.split,
            "has_nested": any("table" in cell.flags for cell in table.cells),
            "words": [{"text": w.text, "box": w.box, "cell": w.cell} for w in label.words],
            "html": label.html,
            # Predictions made elsewhere name the image as its labels did.
            "image": {"bytes": image.data, "path": Path(record.path).name},
        }
    )
