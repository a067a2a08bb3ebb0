"""A printer, a scanner and a phone, simulated for `benchmarks.align`.

Nothing here is shared with hwpgt's variants or its training. Even the page is drawn by PDFium, and
not by the MuPDF that draws the clean page. Each capture keeps the exact map from the page to its
pixels.
"""

import io
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np
import pypdfium2
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import ExifTags, Image

Array = NDArray[Any]
Projection = Callable[[Array], Array]
"""It maps points of the page, in inches, to pixels."""

PRINT_DPI = 300
KINDS = ("scan", "photo", "bilevel")
_MESH_PX = 16
_EXIF_OF_TURNS = (1, 6, 3, 8)


class Capture(NamedTuple):
    data: bytes
    suffix: str
    dpi: float
    project: Projection
    """This leads to the pixels as they are when the page is upright."""


def draw(pdf: bytes, number: int, rng: Generator) -> Array:
    """Return the page in grey, with its colours weighed as no two devices quite agree."""
    document = pypdfium2.PdfDocument(pdf)
    page = document[number]
    pixels = page.render(PRINT_DPI / 72, rev_byteorder=True).to_numpy()
    grey = cv2.transform(pixels[..., :3], rng.dirichlet([6, 12, 3])[None])
    # PDFium stretches the page to whole pixels.
    stretch = np.array(grey.shape[::-1]) / (np.array(page.get_size()) * PRINT_DPI / 72)
    document.close()
    matrix = np.c_[np.diag(stretch), (stretch - 1) / 2]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(grey, matrix, grey.shape[::-1], flags=flags, borderValue=255)


def capture(kind: str, page: Array, rng: Generator) -> Capture:
    """Print the page, and take it through one of KINDS, turned any of the four ways."""
    sheet = _printed(page, rng)
    return _photo(sheet, rng) if kind == "photo" else _scan(sheet, rng, kind == "bilevel")


def _printed(page: Array, rng: Generator) -> Array:
    """Toner spreads or starves, and neither it nor the paper is pure."""
    spread = cv2.GaussianBlur(page, (0, 0), rng.uniform(0.4, 0.7))
    black, white = rng.uniform(10, 55), rng.uniform(228, 252)
    curve = black + (white - black) * np.linspace(0, 1, 256) ** rng.uniform(0.85, 1.7)
    return cv2.LUT(spread, curve.round().astype(np.uint8))


def _scan(sheet: Array, rng: Generator, is_bilevel: bool) -> Capture:
    dpi = float(rng.choice([200, 300] if is_bilevel else [150, 200, 200, 240, 300]))
    size_in = np.array(sheet.shape[::-1]) / PRINT_DPI
    matrix = _rotation(rng.uniform(-3, 3), 2)[:2, :2] * rng.uniform(0.985, 1.005, 2)
    shift_in, phases = rng.uniform(-0.08, 0.08, 2), rng.uniform(0, 2 * math.pi, 2)
    wobble_in, waves = rng.uniform(0, 0.012, 2), rng.uniform(0.5, 1.8, 2)

    def project(points_in: Array) -> Array:
        # The feeder's rollers run unevenly.
        slip = wobble_in * np.sin(points_in[..., 1:] * waves + phases)
        moved = (points_in + slip - size_in / 2) @ matrix.T
        return np.asarray((moved + size_in / 2 + shift_in) * dpi)

    for x, y in rng.uniform(0, 1, (rng.integers(12), 2)) * sheet.shape[::-1]:
        cv2.circle(sheet, (int(x), int(y)), 1, int(rng.integers(60, 200)), -1)
    size_px = (size_in * dpi).round().astype(int)
    lid = np.full(size_px[::-1], rng.choice([30, 200, 250]), np.uint8)
    pixels = _seen(sheet, project, lid, dpi)
    pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 0.8) * max(1, dpi / 200))
    pixels = _noisy(_lit(pixels, rng, 0.04), rng.uniform(1, 5), rng)
    if rng.random() < 0.4:
        pixels = _sharpened(pixels, rng)
    turned = np.rot90(pixels, int(rng.integers(4)))
    if is_bilevel:
        image = Image.fromarray(turned > rng.uniform(135, 170))
        return Capture(_saved(image, "TIFF", compression="group4"), ".tif", dpi, project)
    data = _saved(Image.fromarray(turned), "JPEG", quality=int(rng.integers(55, 92)))
    return Capture(data, ".jpg", dpi, project)


def _photo(sheet: Array, rng: Generator) -> Capture:
    dpi = 150 * 2 ** rng.random()
    size_in = np.array(sheet.shape[::-1]) / PRINT_DPI
    tilts = rng.uniform(-1, 1, 3) * (20, 12, 12)
    pose = _rotation(tilts[2], 2) @ _rotation(tilts[1], 1) @ _rotation(tilts[0], 0)
    distance_in, curl_in = rng.uniform(12, 18), rng.uniform(-0.25, 0.25, 2)
    ripple_in, wave, phase = rng.uniform(0, 0.05), rng.uniform(-1.3, 1.3, 2), rng.uniform(0, 7)
    barrel = rng.uniform(-0.03, 0.03)

    def view(points_in: Array) -> Array:
        flat = points_in - size_in / 2
        lift = (flat / size_in * 2) ** 2 @ curl_in + ripple_in * np.sin(flat @ wave + phase)
        space = np.concatenate([flat, lift[..., None]], axis=-1) @ pose.T
        rays = space[..., :2] / (space[..., 2:] + distance_in)
        return np.asarray(rays * (1 + barrel * (rays**2).sum(-1)[..., None]) * distance_in * dpi)

    corners = view(np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size_in)
    margins = rng.uniform(0.05, 0.7, (2, 2)) * dpi
    start = corners.min(axis=0) - margins[0]
    width, height = (corners.max(axis=0) + margins[1] - start).astype(int)

    def project(points_in: Array) -> Array:
        return np.asarray(view(points_in) - start)

    grain = rng.normal(rng.uniform(50, 170), 14, (12, 300)).clip(0, 255).astype(np.uint8)
    pixels = _seen(sheet, project, cv2.resize(grain, (width, height)), dpi)
    # One side is less in focus than the other, and the hand shakes.
    sharp = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.5, 0.8) * dpi / 200)
    soft = cv2.GaussianBlur(sharp, (0, 0), rng.uniform(0.3, 0.9), sigmaY=rng.uniform(0.3, 0.9))
    share = cv2.resize(rng.random((2, 2), np.float32), (width, height))
    pixels = cv2.blendLinear(sharp, soft, share, 1 - share)
    pixels = _noisy(_lit(pixels, rng, 0.45), rng.uniform(2, 6), rng)
    if rng.random() < 0.6:
        pixels = _sharpened(pixels, rng)
    turns, exif = int(rng.integers(4)), Image.Exif()
    if rng.random() < 0.5:
        exif[ExifTags.Base.Orientation] = _EXIF_OF_TURNS[turns]
    pixels = np.ascontiguousarray(np.rot90(pixels, turns))
    tinted = cv2.merge([cv2.convertScaleAbs(pixels, alpha=a) for a in rng.uniform(0.88, 1.02, 3)])
    data = _saved(Image.fromarray(tinted), "JPEG", quality=int(rng.integers(65, 93)), exif=exif)
    return Capture(data, ".jpg", dpi, project)


def _rotation(degrees: float, axis: int) -> Array:
    return np.asarray(cv2.Rodrigues(np.eye(3)[axis] * math.radians(degrees))[0])


def _seen(sheet: Array, project: Projection, ground: Array, dpi: float) -> Array:
    """Lay the sheet on the ground. The projection is inverted on a mesh, by iteration."""
    height, width = ground.shape
    xs, ys = ((np.arange(-1, side // _MESH_PX + 2) + 0.5) * _MESH_PX for side in (width, height))
    mesh = np.dstack(np.meshgrid(xs, ys))
    size_in = np.array(sheet.shape[::-1]) / PRINT_DPI
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size_in
    back = cv2.findHomography(project(corners), corners)[0]
    points = flat = cv2.perspectiveTransform(mesh, back)
    for _ in range(6):
        on_sheet = points.clip(-0.3, size_in + 0.3)
        points = on_sheet + flat - cv2.perspectiveTransform(project(on_sheet), back)
    sources = (points * PRINT_DPI - 0.5).astype(np.float32)
    dense = cv2.resize(sources, None, fx=_MESH_PX, fy=_MESH_PX)[_MESH_PX:, _MESH_PX:]
    if dpi < 0.9 * PRINT_DPI:
        # A sensor's pixel gathers the light of its whole area.
        sheet = cv2.GaussianBlur(sheet, (0, 0), 0.3 * PRINT_DPI / dpi)
    at = dense[:height, :width]
    return cv2.remap(sheet, at, None, cv2.INTER_LINEAR, ground, cv2.BORDER_TRANSPARENT)


def _lit(pixels: Array, rng: Generator, depth: float) -> Array:
    """Dim it unevenly, with the soft edge of a shadow across it."""
    light = cv2.resize(rng.random((3, 3)), (64, 64), interpolation=cv2.INTER_CUBIC).clip(0, 1)
    xs, ys = np.meshgrid(*[np.linspace(-1, 1, 64)] * 2)
    angle = rng.uniform(0, 2 * math.pi)
    across = xs * math.cos(angle) + ys * math.sin(angle) - rng.uniform(0, 1.2)
    shadow = 1 / (1 + np.exp(-across / rng.uniform(0.02, 0.1)))
    field = (255 * (1 - depth * 0.6 * light) * (1 - depth * 0.6 * shadow)).astype(np.uint8)
    return cv2.multiply(pixels, cv2.resize(field, pixels.shape[::-1]), scale=1 / 255)


def _noisy(pixels: Array, sigma: float, rng: Generator) -> Array:
    height, width = pixels.shape
    tile = rng.normal(0, sigma, (701, 691)).round().astype(np.int8)
    noise = np.tile(tile, (height // 701 + 1, width // 691 + 1))[:height, :width]
    return cv2.add(pixels, noise, dtype=cv2.CV_8U)


def _sharpened(pixels: Array, rng: Generator) -> Array:
    amount, blurred = rng.uniform(0.3, 1), cv2.GaussianBlur(pixels, (0, 0), rng.uniform(1, 2))
    return cv2.addWeighted(pixels, 1 + amount, blurred, -amount, 0)


def _saved(image: Image.Image, format: str, **options: Any) -> bytes:
    image.save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()
