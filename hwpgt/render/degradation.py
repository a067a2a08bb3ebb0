"""Makes a clean page look as it does after a scanner, a fax machine or a photocopier.

The page is skewed, and then passes through one machine's blur, noise and tone curve. The result
keeps the skew's matrix, so that the labels' boxes can follow the ink.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, cast

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hwpgt.table import Box

DegradationKind = Literal["scan", "fax", "photocopy"]
Pixels = NDArray[np.uint8]

# Past this, the upright box round a wide cell takes in much of the next row.
_MAX_SKEW_DEG = 0.8
_MIN_SKEW_DEG = 0.1
_REFERENCE_DPI = 200
"""The sizes below are in pixels at this resolution."""
_FINE_FAX_DPI = (204, 196)
# A prime, so that the grain does not repeat in step with JPEG's blocks.
_GRAIN_TILE_PX = 509
_COPIER_WHITE = 240
_WHITE = (255, 255, 255)


@dataclass(frozen=True)
class DegradedPage:
    pixels: Pixels
    """The pixels are RGB, and as many as the page had."""
    clean: Pixels
    """This is the page in grey and only skewed, which shows where the ink should be."""
    matrix: NDArray[np.float64]

    def carry(self, box_px: Box) -> Box:
        """Returns the upright box round where `box_px` has gone."""
        x0, y0, x1, y1 = box_px
        xs, ys = (self.matrix @ [[x0, x1, x1, x0], [y0, y0, y1, y1], [1, 1, 1, 1]]).tolist()
        return Box(min(xs), min(ys), max(xs), max(ys))


def degrade(pixels: Pixels, kind: DegradationKind, seed: int, dpi: float) -> DegradedPage:
    """The same page, kind and seed give the same pixels."""
    rng = np.random.default_rng(seed)
    height, width, _ = pixels.shape
    matrix = _skew(rng, width, height)
    if kind == "scan":
        skewed = _warped(pixels, matrix)
        clean = _gray(skewed)
    else:
        skewed = clean = _warped(_gray(pixels), matrix)
    degraded = _MACHINES[kind](skewed, rng, dpi / _REFERENCE_DPI)
    if degraded.ndim == 2:
        degraded = cast(Pixels, cv2.cvtColor(degraded, cv2.COLOR_GRAY2RGB))
    return DegradedPage(degraded, clean, matrix)


def _scan(page: Pixels, rng: Generator, scale: float) -> Pixels:
    """Adds soft focus, off-white paper under an uneven lamp, sensor noise and JPEG."""
    if rng.random() < 0.4:
        page = _gray(page)
    page = _blurred(page, rng.uniform(0.5, 0.9) * scale)
    levels = np.arange(256)[:, None] / 255
    paper = rng.uniform(234, 252) - np.array([0, rng.uniform(0, 3), rng.uniform(0, 10)])
    black = rng.uniform(8, 40)
    tones = (black + (paper - black) * levels ** rng.uniform(1.0, 1.5)).astype(np.uint8)
    page = cast(Pixels, cv2.LUT(page, tones[None] if page.ndim == 3 else tones[:, 0].copy()))
    page = _with_noise(page, rng, grain=rng.uniform(2, 6), drift=rng.uniform(1, 4))
    _, encoded = cv2.imencode(".jpg", page, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 80))])
    return cast(Pixels, cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED))


def _fax(page: Pixels, rng: Generator, scale: float) -> Pixels:
    """Keeps one bit a dot on the machine's own coarse grid, with ragged edges and specks."""
    height, width = page.shape
    across, down = (min(1.0, dpi / (_REFERENCE_DPI * scale)) for dpi in _FINE_FAX_DPI)
    # Poorer machines resolve fewer lines than they send.
    down *= rng.uniform(0.65, 1.0)
    size = max(1, round(width * across)), max(1, round(height * down))
    dots = cast(Pixels, cv2.resize(page, size, interpolation=cv2.INTER_AREA))
    # The machine sharpens what it sees, which keeps hairlines and the gaps in bold letters.
    gain = rng.uniform(0.7, 1.3)
    soft, halo = _blurred(dots, rng.uniform(0.3, 0.55)), _blurred(dots, 1.5)
    dots = cast(Pixels, cv2.addWeighted(soft, 1 + gain, halo, -gain, 0))
    dots = _with_noise(dots, rng, grain=rng.uniform(9, 16), drift=3)
    dots = cast(Pixels, cv2.threshold(dots, rng.uniform(145, 170), 255, cv2.THRESH_BINARY)[1])
    _add_specks(dots, rng, per_megapixel=rng.uniform(10, 60), scale=1.0)
    return cast(Pixels, cv2.resize(dots, (width, height), interpolation=cv2.INTER_NEAREST_EXACT))


def _photocopy(page: Pixels, rng: Generator, scale: float) -> Pixels:
    """Adds spread toner, hard contrast, grainy greys, dust, and a streak from the drum."""
    page = _blurred(page, rng.uniform(0.55, 0.9) * scale)
    page = _with_noise(page, rng, grain=rng.uniform(5, 10), drift=rng.uniform(2, 6))
    middle, softness = rng.uniform(160, 188), rng.uniform(14, 24)
    black, paper = rng.uniform(10, 45), rng.uniform(248, 255)
    curve = 1 / (1 + np.exp((middle - np.arange(256)) / softness))
    tones = black + (paper - black) * np.minimum(curve / curve[_COPIER_WHITE], 1)
    page = cast(Pixels, cv2.LUT(page, tones.astype(np.uint8)))
    _add_specks(page, rng, per_megapixel=rng.uniform(10, 50), scale=scale)
    # Faint and soft, so that it cannot pass for a rule.
    x, half = rng.integers(page.shape[1]), max(1, round(rng.uniform(4, 20) * scale))
    streak = page[:, max(0, x - half) : x + half]
    streak[:] = streak * (1 - rng.uniform(0, 0.05) * np.hanning(streak.shape[1]))
    return _blurred(page, 0.45 * scale)


_MACHINES: dict[DegradationKind, Callable[[Pixels, Generator, float], Pixels]] = {
    "scan": _scan,
    "fax": _fax,
    "photocopy": _photocopy,
}


def _skew(rng: Generator, width: int, height: int) -> NDArray[np.float64]:
    """Samples a turn about the middle, shrunk just enough to keep every corner on the paper."""
    angle_deg = rng.uniform(_MIN_SKEW_DEG, _MAX_SKEW_DEG)
    sine, cosine = math.sin(math.radians(angle_deg)), math.cos(math.radians(angle_deg))
    shrink = 1 / (cosine + sine * max(width / height, height / width))
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), angle_deg * rng.choice([-1, 1]), shrink)
    return np.asarray(turn, np.float64)


def _warped(page: Pixels, matrix: NDArray[np.float64]) -> Pixels:
    # Boxes count from a pixel's corner, and OpenCV from its middle.
    centred = matrix.copy()
    centred[:, 2] += matrix[:, :2].sum(axis=1) / 2 - 0.5
    return cast(Pixels, cv2.warpAffine(page, centred, page.shape[1::-1], borderValue=_WHITE))


def _gray(page: Pixels) -> Pixels:
    return cast(Pixels, cv2.cvtColor(page, cv2.COLOR_RGB2GRAY))


def _blurred(page: Pixels, sigma_px: float) -> Pixels:
    return cast(Pixels, cv2.GaussianBlur(page, (0, 0), sigma_px))


def _with_noise(page: Pixels, rng: Generator, grain: float, drift: float) -> Pixels:
    """`grain` varies from pixel to pixel and `drift` across the page, both in grey levels."""
    height, width = page.shape[:2]
    tile = rng.normal(0, grain, (_GRAIN_TILE_PX, _GRAIN_TILE_PX)).round().astype(np.int16)
    noise = np.tile(tile, (height // _GRAIN_TILE_PX + 1, width // _GRAIN_TILE_PX + 1))
    lamp = cv2.resize(rng.normal(0, drift, (5, 4)).astype(np.int16), (width, height))
    field = cv2.add(noise[:height, :width], lamp)
    if page.ndim == 3:
        field = cv2.merge([field] * 3)
    return cast(Pixels, cv2.add(page, field, dtype=cv2.CV_8U))


def _add_specks(page: Pixels, rng: Generator, per_megapixel: float, scale: float) -> None:
    """Adds specks that are smaller than a full stop, so that none is taken for one."""
    height, width = page.shape
    count = round(per_megapixel * height * width / scale**2 / 1e6)
    for y, x in rng.integers((height, width), size=(count, 2)):
        tall, wide = np.ceil(rng.uniform(0.3, 1.6, 2) * scale).astype(int)
        page[y : y + tall, x : x + wide] = 0
