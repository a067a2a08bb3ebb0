"""Makes a clean page look as it does after a scanner, a fax machine, a photocopier or a phone.

The page is skewed or seen at a slant, and then passes through one machine's blur, noise and tone
curve. The result keeps the matrix of that move, so that the labels' boxes can follow the ink.
Training imports this module, so it uses nothing else of the renderer.
"""

import math
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, cast

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hwpgt.table import Box, Word

DegradationKind = Literal["scan", "fax", "photocopy", "photo"]
Pixels = NDArray[np.uint8]

# Past this, the upright box round a wide cell takes in much of the next row.
_MAX_SKEW_DEG = 0.8
_MIN_SKEW_DEG = 0.1
# A phone is turned, tipped forwards and tipped sideways by up to these angles.
_MAX_ROLL_DEG, _MAX_PITCH_DEG, _MAX_YAW_DEG = 5.0, 15.0, 8.0
_CAMERA_DISTANCES_IN = (12.0, 18.0)
_LIGHT_GRID = 48
"""Light is worked out on a grid of this many points each way, and then enlarged."""
SCREEN_DPIS = range(72, 97)
# With fewer dots to a side, a syllable or a digit is a blot, however dark it is.
_MIN_SYLLABLE_DOTS, _MIN_LETTER_DOTS = 6.5, 3.5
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
    """The pixels are RGB."""
    clean: Pixels
    """This is the page in grey and only moved, which shows where the ink should be."""
    matrix: NDArray[np.float64]
    """The 3 × 3 homography from the page to `pixels`."""
    dots_per_px: float | None = None
    """This is set if the pixels were enlarged from a screen's dots."""

    def is_too_small(self, word_px: Word) -> bool:
        """Tells whether a screen has too few dots for the word's letters."""
        letters = list(filter(str.isalnum, word_px.text))
        if not letters or not self.dots_per_px:
            return False
        is_wide = any(unicodedata.east_asian_width(letter) == "W" for letter in letters)
        side_px = max(word_px.box.height, word_px.box.width / len(word_px.text))
        return side_px * self.dots_per_px < (_MIN_SYLLABLE_DOTS if is_wide else _MIN_LETTER_DOTS)

    def carry(self, box_px: Box) -> Box:
        """Returns the upright box round where `box_px` has gone."""
        return _carried(box_px, self.matrix)


def degrade(pixels: Pixels, kind: DegradationKind, seed: int, dpi: float) -> DegradedPage:
    """Degrade a page, which keeps its size. The same page, kind and seed give the same pixels."""
    rng = np.random.default_rng(seed)
    height, width, _ = pixels.shape
    if kind != "photo":
        return _through(kind, pixels, _skew(rng, width, height), (width, height), rng, dpi)
    slant = _slant(rng, width, height, dpi)
    seen = _carried(Box(0, 0, width, height), slant)
    scale = rng.uniform(0.95, 0.99) * min(width / seen.width, height / seen.height)
    matrix = _placing(scale, seen.centre, (width / 2, height / 2)) @ slant
    desk = rng.uniform(40, 190) * np.array([1, rng.uniform(0.75, 1), rng.uniform(0.55, 1)])
    return _through(kind, pixels, matrix, (width, height), rng, dpi, tuple(desk.tolist()))


def coarsened(page: Pixels, scale: float) -> DegradedPage:
    """Shrink a page and enlarge it again, which leaves what a screen of that scale can show."""
    enlarged = cv2.resize(_shrunk(page, scale), page.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return DegradedPage(cast(Pixels, enlarged), _gray(page), np.eye(3), scale)


def degrade_crop(
    pixels: Pixels, kind: DegradationKind | Literal["screen"], seed: int, dpi: float
) -> DegradedPage:
    """Degrade a table's crop as if it were cut from a degraded page. Its size changes."""
    rng = np.random.default_rng(seed)
    height, width, _ = pixels.shape
    if kind == "screen":
        small = _shrunk(pixels, min(1.0, rng.choice(SCREEN_DPIS) / dpi))
        matrix = np.diag([small.shape[1] / width, small.shape[0] / height, 1])
        return DegradedPage(small, _gray(small), matrix)
    if kind == "photo":
        move, scale = _slant(rng, width, height, dpi), rng.uniform(0.8, 0.95)
    else:
        move, scale = _skew(rng, 1, 1), 1.0
    seen = _carried(Box(0, 0, width, height), move)
    size = math.ceil(scale * seen.width), math.ceil(scale * seen.height)
    return _through(kind, pixels, _placing(scale, seen[:2], (0, 0)) @ move, size, rng, dpi)


def _through(
    kind: DegradationKind,
    page: Pixels,
    matrix: NDArray[np.float64],
    size: tuple[int, int],
    rng: Generator,
    dpi: float,
    ground: tuple[float, ...] = _WHITE,
) -> DegradedPage:
    if kind in ("scan", "photo"):
        moved = _warped(page, matrix, size, ground)
        clean = _gray(moved)
    else:
        moved = clean = _warped(_gray(page), matrix, size, ground)
    degraded = _MACHINES[kind](moved, rng, dpi / _REFERENCE_DPI)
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
    return _as_jpeg(page, quality=int(rng.integers(35, 80)))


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


def _photo(page: Pixels, rng: Generator, scale: float) -> Pixels:
    """Adds soft focus, tinted and uneven light with a shadow, sensor noise and JPEG."""
    page = _blurred(page, rng.uniform(0.5, 1.0) * scale)
    tint = 1 - rng.uniform(0, 0.14) * np.array([[0, 0.4, 1], [0.6, 0.3, 0]])[rng.integers(2)]
    veil = rng.uniform(10, 35)
    light = ((rng.uniform(205, 250) - veil) * _light(rng)[..., None] * tint).astype(np.uint8)
    lit = cv2.multiply(page, cv2.resize(light, page.shape[1::-1]), scale=1 / 255)
    page = cast(Pixels, cv2.convertScaleAbs(lit, beta=veil))
    page = _with_noise(page, rng, grain=rng.uniform(1.5, 4.5), drift=1)
    return _as_jpeg(page, quality=int(rng.integers(60, 92)))


def _light(rng: Generator) -> NDArray[np.float64]:
    """Samples light that falls off from a lamp, often with the soft shadow of a hand or phone."""
    ys, xs = np.mgrid[: 1 : _LIGHT_GRID * 1j, : 1 : _LIGHT_GRID * 1j]
    distance = np.hypot(xs - rng.random(), ys - rng.random())
    light = 1 - rng.uniform(0.1, 0.35) * (distance / distance.max()) ** 2
    if rng.random() < 0.6:
        x, y = rng.permutation([rng.random(), float(rng.integers(2))])
        beyond = np.hypot(xs - x, (ys - y) * rng.uniform(0.6, 1.6)) - rng.uniform(0.2, 0.6)
        light *= 1 - rng.uniform(0.15, 0.45) / (1 + np.exp(beyond / rng.uniform(0.008, 0.05)))
    return np.asarray(light)


_MACHINES: dict[DegradationKind, Callable[[Pixels, Generator, float], Pixels]] = {
    "scan": _scan,
    "fax": _fax,
    "photocopy": _photocopy,
    "photo": _photo,
}


def _skew(rng: Generator, width: int, height: int) -> NDArray[np.float64]:
    """Samples a turn about the middle, shrunk just enough to keep every corner on the paper."""
    angle_deg = rng.uniform(_MIN_SKEW_DEG, _MAX_SKEW_DEG)
    sine, cosine = math.sin(math.radians(angle_deg)), math.cos(math.radians(angle_deg))
    shrink = 1 / (cosine + sine * max(width / height, height / width))
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), angle_deg * rng.choice([-1, 1]), shrink)
    return np.vstack([turn, [0, 0, 1]])


def _slant(rng: Generator, width: int, height: int, dpi: float) -> NDArray[np.float64]:
    """Samples the view of a camera that points at the middle, which it puts at the origin."""
    angles = np.radians([_MAX_PITCH_DEG, _MAX_YAW_DEG, _MAX_ROLL_DEG]) * rng.uniform(-1, 1, 3)
    turn, _ = cv2.Rodrigues(angles)
    # From nearer than its own length, a poster's edge could come to lie behind the camera.
    distance_px = max(rng.uniform(*_CAMERA_DISTANCES_IN) * dpi, width, height)
    view = np.column_stack([turn[:, :2], [0, 0, distance_px]]) / [[1], [1], [distance_px]]
    return np.asarray(view @ _placing(1, (width / 2, height / 2), (0, 0)))


def _placing(scale: float, point: Sequence[float], target: Sequence[float]) -> NDArray[np.float64]:
    """Returns the matrix that scales, and brings `point` to `target`."""
    x, y = np.subtract(target, np.multiply(scale, point))
    return np.array([[scale, 0, x], [0, scale, y], [0, 0, 1]])


def _carried(box_px: Box, matrix: NDArray[np.float64]) -> Box:
    x0, y0, x1, y1 = box_px
    corners = matrix @ [[x0, x1, x1, x0], [y0, y0, y1, y1], [1, 1, 1, 1]]
    xs, ys = (corners[:2] / corners[2]).tolist()
    return Box(min(xs), min(ys), max(xs), max(ys))


def _warped(
    page: Pixels, matrix: NDArray[np.float64], size: tuple[int, int], ground: tuple[float, ...]
) -> Pixels:
    # Boxes count from a pixel's corner, and OpenCV from its middle.
    centred = _placing(1, (0.5, 0.5), (0, 0)) @ matrix @ _placing(1, (0, 0), (0.5, 0.5))
    if matrix[2, :2].any():
        return cast(Pixels, cv2.warpPerspective(page, centred, size, borderValue=ground))
    return cast(Pixels, cv2.warpAffine(page, centred[:2], size, borderValue=ground))


def _shrunk(page: Pixels, scale: float) -> Pixels:
    size = [max(1, round(side * scale)) for side in page.shape[1::-1]]
    return cast(Pixels, cv2.resize(page, size, interpolation=cv2.INTER_AREA))


def _as_jpeg(page: Pixels, quality: int) -> Pixels:
    _, encoded = cv2.imencode(".jpg", page, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return cast(Pixels, cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED))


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
