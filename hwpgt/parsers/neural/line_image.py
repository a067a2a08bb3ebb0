"""A line of ink, brought to the one size and contrast that the reader knows."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.reader_net import LINE_HEIGHT_PX

Gray = NDArray[np.uint8]

_INK_HEIGHT_PX = LINE_HEIGHT_PX - 2
# Authors space labels out across a cell. Reading all that paper would only cost time.
MAX_GAP_PX = 14
_FAINT = 40
INKED = 70
"""A darker pixel belongs to a stroke."""


@dataclass(frozen=True, slots=True)
class LineImage:
    pixels: Gray
    """24 rows; 0 is paper and 255 is ink."""
    source_x: NDArray[np.float32]
    """Where each column lies in the ink that it was made from."""


def normalise_line(ink: Gray, min_height_px: float) -> LineImage:
    """`ink` is cut tightly. `min_height_px` keeps a lone dash or dot from filling the height."""
    height, width = ink.shape
    scale = _INK_HEIGHT_PX / max(height, min_height_px)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    scaled = cv2.resize(ink, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    pixels = np.zeros((LINE_HEIGHT_PX, size[0]), np.uint8)
    top = (LINE_HEIGHT_PX - size[1]) // 2
    pixels[top : top + size[1]] = cv2.convertScaleAbs(scaled, alpha=255 / max(scaled.max(), 1))

    columns = np.arange(size[0])
    last_inked = np.maximum.accumulate(np.where(pixels.max(axis=0) > _FAINT, columns, 0))
    kept = columns[columns - last_inked <= MAX_GAP_PX]
    return LineImage(pixels[:, kept], ((kept + 0.5) * width / size[0]).astype(np.float32))
