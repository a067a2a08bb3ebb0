"""Quarter turns of an image, and the way back for the boxes that were found on it."""

from dataclasses import dataclass, replace

from PIL.Image import Image

from hwpgt.parsers.base import Parsed
from hwpgt.table import Box

TURNS = (90, 270, 180)
"""In degrees clockwise, the commonest first."""


@dataclass(frozen=True, slots=True)
class View:
    """An image that has been turned, with the tables that were read on it that way up."""

    image: Image
    rotation: int
    parsed: Parsed

    def source_box(self, box: Box) -> Box:
        """Where a box of this view lies in the image as it was given."""
        width, height = self.image.size
        for _ in range(self.rotation // 90):
            box = Box(box.y0, width - box.x1, box.y1, width - box.x0)
            width, height = height, width
        return Box(*(round(side, 1) for side in box)) if self.rotation else box

    def in_source(self) -> Parsed:
        """The answer with all its boxes in the image as it was given."""
        tables = (
            replace(
                table,
                box=table.box and self.source_box(table.box),
                cells=tuple(replace(c, box=c.box and self.source_box(c.box)) for c in table.cells),
            )
            for table in self.parsed.tables
        )
        words = (replace(word, box=self.source_box(word.box)) for word in self.parsed.words)
        return replace(self.parsed, tables=tuple(tables), words=tuple(words))


def turned(image: Image, rotation: int) -> Image:
    return image.rotate(-rotation, expand=True) if rotation else image
