"""Mapping a clean page onto its scan: a homography for the view, and a spline for the paper's bend.

The homography comes from matched corners. The spline is then fitted to the ink itself, from coarse
to fine, by Gauss-Newton steps on sums over blocks. So a long rule holds the page across its length
even where there is no corner, and blocks whose ink differs have no say.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from hwpgt.scans.ink import Floats, Gray, plain_ink, shrunk
from hwpgt.scans.retrieval import Candidate
from hwpgt.table import Box

# The homography, with lengths in the page's pixels:
_MATCH_SLACK_PX = 14
_MIN_INLIERS = 6
_MIN_SPREAD_PX2 = 600 * 600
"""Matches that cover less than this cannot fix more than a turn, a scale and a shift."""
_MAX_STRETCH = 2.5

# The spline:
_BLOCK_PX = 32
_MESH_PX = 16
_POINTS_ON_A_SIDE = 9


class _Level(NamedTuple):
    shrink: int
    spans: int
    """This many spans of the spline lie along the page's longer side."""
    stiffness: float
    steps: int


_LEVELS = (
    _Level(16, 4, 0.3, 4),
    _Level(8, 6, 0.3, 4),
    _Level(4, 10, 0.1, 3),
    _Level(2, 16, 0.1, 2),
)
_FAINT_INK = 3.0
"""A block whose slopes are below this, of 255, counts for little."""
_MISFIT_SCALE = 0.35
_DAMPING = 1e-3


class Placement(NamedTuple):
    homography: Floats
    inliers: int


def place(candidate: Candidate) -> Placement | None:
    """Return the view of the page on which most of its matched corners agree, if any."""
    _, page_px, scan_px = candidate
    back, inliers = cv2.findHomography(scan_px, page_px, cv2.USAC_DEFAULT, _MATCH_SLACK_PX)
    agreeing = page_px[inliers.ravel() > 0] if back is not None else page_px[:0]
    spread = cv2.contourArea(cv2.convexHull(agreeing)) if len(agreeing) else 0
    if spread < _MIN_SPREAD_PX2 or len(agreeing) < 2 * _MIN_INLIERS:
        affine, inliers = cv2.estimateAffinePartial2D(
            scan_px, page_px, ransacReprojThreshold=_MATCH_SLACK_PX
        )
        if affine is None:
            return None
        back, agreeing = np.vstack([affine, (0, 0, 1)]), page_px[inliers.ravel() > 0]
    count = len(np.unique(agreeing, axis=0))
    if count < _MIN_INLIERS or not np.linalg.det(back):
        return None
    homography = np.linalg.inv(back)
    slopes = _jacobian(homography, agreeing.mean(axis=0))
    is_plausible = np.linalg.det(slopes) > 0 and np.linalg.cond(slopes) < _MAX_STRETCH
    return Placement(homography, count) if is_plausible else None


def count_inliers(candidate: Candidate, registration: Registration) -> int:
    """Count the matched corners that lie where another page's registration puts them."""
    misses = np.linalg.norm(registration.points(candidate.page_px) - candidate.scan_px, axis=1)
    return int((misses <= _MATCH_SLACK_PX * registration.scale).sum())


def _projected(homography: Floats, points: Floats) -> Floats:
    flat = cv2.perspectiveTransform(points.reshape(1, -1, 2).astype(np.float64), homography)
    return cast(Floats, flat.reshape(points.shape))


def _jacobian(homography: Floats, at: Floats) -> Floats:
    moved = _projected(homography, at + np.array([[0, 0], [1, 0], [0, 1]]))
    return cast(Floats, (moved[1:] - moved[0]).T)


def _basis(places_px: Floats, length_px: int, knots: int) -> Floats:
    """Return the weight of each knot of a cubic B-spline at each place."""
    spans = places_px.clip(0, length_px) * ((knots - 3) / length_px)
    away = np.abs(spans[:, None] + 1 - np.arange(knots))
    return cast(Floats, ((2 - away).clip(0) ** 3 - 4 * (1 - away).clip(0) ** 3) / 6)


def _centres(length_px: int, step_px: int) -> Floats:
    return (np.arange(length_px // step_px) + 0.5) * step_px


@dataclass(frozen=True, slots=True)
class Registration:
    """The map from a page's pixels to its scan's: first the bend, and then the homography."""

    homography: Floats
    bend: Floats
    """This has the spline's coefficients for x and for y, each as rows by columns."""
    size_px: tuple[int, int]
    """This is the page's width and height, rounded up to whole blocks."""

    def points(self, page_px: Floats) -> Floats:
        across, down = self._bases(page_px[:, 0], page_px[:, 1])
        shifts = ((down @ self.bend) * across).sum(axis=2).T
        return _projected(self.homography, page_px + shifts)

    def outlines(self, boxes_px: Sequence[Box]) -> Floats:
        """Return points along the sides of each box, which the bend may curve."""
        along = np.linspace(0, 1, _POINTS_ON_A_SIDE)[:-1]
        xs = np.concatenate([along, along * 0 + 1, 1 - along, along * 0])
        corners = np.array(boxes_px).reshape(-1, 2, 1, 2)
        points = corners[:, 0] + np.c_[xs, np.roll(xs, len(along))] * np.diff(corners, axis=1)[:, 0]
        return self.points(points.reshape(-1, 2)).reshape(points.shape)

    def boxes(self, boxes_px: Sequence[Box]) -> list[Box]:
        """Return the upright box round where each box has gone."""
        if not boxes_px:
            return []
        moved = self.outlines(boxes_px)
        return [Box(*sides) for sides in np.c_[moved.min(axis=1), moved.max(axis=1)].tolist()]

    def upright(self, scan_shape: tuple[int, ...]) -> tuple[int, Registration]:
        """Return the quarter turns leftwards that set the page upright, and the map after them."""
        (across, _), (down, _) = self.slopes()
        turns = round(math.atan2(down, across) / (math.pi / 2)) % 4
        homography, (height, width) = self.homography, scan_shape[:2]
        for _ in range(turns):
            homography = np.array([[0, 1, 0], [-1, 0, width], [0, 0, 1]]) @ homography
            height, width = width, height
        return turns, replace(self, homography=homography)

    def slopes(self) -> Floats:
        """Return how the scan's x and y change with the page's, at the middle of the page."""
        return _jacobian(self.homography, np.array(self.size_px) / 2)

    @property
    def scale(self) -> float:
        """This is how many of the scan's pixels lie along one of the page's."""
        return math.sqrt(abs(np.linalg.det(self.slopes())))

    def rectified(self, scan: Gray, shape: tuple[int, ...]) -> tuple[Gray, Gray]:
        """Return the scan in the page's pixels, and a mask of those that lie outside its frame."""
        small = shrunk(scan, 2 / self.scale) if self.scale > 2.5 else scan
        sources = self._sources(1, np.array(small.shape[::-1]) / scan.shape[::-1])
        sources = sources[: shape[0], : shape[1]]
        if (ratio := self.scale * small.shape[1] / scan.shape[1]) > 1.2:
            small = cast(Gray, cv2.GaussianBlur(small, (3, 3), 0.33 * ratio))
        inside = cv2.inRange(sources, (-0.5, -0.5), (small.shape[1] - 0.5, small.shape[0] - 0.5))
        return _remapped(small, sources, cv2.BORDER_REPLICATE), cast(Gray, cv2.bitwise_not(inside))

    def _bases(self, xs: Floats, ys: Floats) -> tuple[Floats, Floats]:
        (width, height), (_, rows, columns) = self.size_px, self.bend.shape
        return _basis(xs, width, columns), _basis(ys, height, rows)

    def _sources(self, shrink: int, scan_factor: Floats) -> Floats:
        """Return where each pixel of the shrunk page lies in a scan that has been resized too."""
        xs, ys = (_centres(side, _MESH_PX) for side in self.size_px)
        across, down = self._bases(xs, ys)
        mesh = np.dstack(np.meshgrid(xs, ys)) + np.dstack(list(down @ self.bend @ across.T))
        coarse = (_projected(self.homography, mesh) * scan_factor - 0.5).astype(np.float32)
        # Resizing would repeat the outermost points, so the mesh is first continued past them.
        coarse = np.pad(coarse, ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd")
        step = _MESH_PX // shrink
        return cast(Floats, cv2.resize(coarse, None, fx=step, fy=step)[step:-step, step:-step])


def _remapped(image: NDArray[Any], sources: Floats, border: int) -> Gray:
    return cast(Gray, cv2.remap(image, sources, None, cv2.INTER_LINEAR, borderMode=border))


def register(page: Gray, scan: Gray, homography: Floats) -> Registration:
    """Bend the page until its ink lies on the scan's. The homography must be roughly right."""
    below, right = (-side % _BLOCK_PX for side in page.shape)
    page = cast(Gray, cv2.copyMakeBorder(page, 0, below, 0, right, cv2.BORDER_REPLICATE))
    fit = Registration(homography, np.zeros((2, 4, 4)), (page.shape[1], page.shape[0]))
    factor = min(0.5 / fit.scale, 2.0)
    inks = {2: (plain_ink(shrunk(page, 0.5), 7), plain_ink(shrunk(scan, factor), 7))}
    for shrink in (4, 8, 16):
        finer = inks[shrink // 2]
        inks[shrink] = shrunk(finer[0], 0.5), shrunk(finer[1], 0.5)
    for level in _LEVELS:
        fit = _refined(_with_spans(fit, level.spans), level, *inks[level.shrink], scan.shape)
    return fit


def _with_spans(fit: Registration, spans: int) -> Registration:
    """Return nearly the same map, with a finer spline."""
    xs, ys = (_centres(side, _MESH_PX // 4) for side in fit.size_px)
    columns, rows = (math.ceil(spans * side / max(fit.size_px)) + 3 for side in fit.size_px)
    finer = replace(fit, bend=np.zeros((2, rows, columns)))
    across, down = (
        np.linalg.lstsq(new, old)[0]
        for new, old in zip(finer._bases(xs, ys), fit._bases(xs, ys), strict=True)
    )
    return replace(fit, bend=down @ fit.bend @ across.T)


def _refined(
    fit: Registration, level: _Level, page_ink: Gray, scan_ink: Gray, scan_shape: tuple[int, ...]
) -> Registration:
    def smooth(image: Gray) -> Any:
        return cv2.GaussianBlur(image.astype(np.float32), (5, 5), 1.0)

    def block_means(image: Floats) -> Any:
        blocks = [side // _BLOCK_PX for side in fit.size_px]
        return cv2.resize(image, blocks, interpolation=cv2.INTER_AREA).astype(np.float64)

    def pooled(blocks: Floats) -> Any:
        return cv2.blur(blocks, (3, 3))

    def detail(image: Any) -> Any:
        return image - cv2.blur(image, (9, 9))

    page, scan = detail(smooth(page_ink)), smooth(scan_ink)
    dx, dy = (cv2.Sobel(page, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1)))
    xx, xy, yy, energy = map(block_means, (dx * dx, dx * dy, dy * dy, page * page))
    own_x, own_y = block_means(dx * page), block_means(dy * page)
    across, down = fit._bases(*(_centres(side, _BLOCK_PX) for side in fit.size_px))
    penalty = np.kron(np.eye(2), level.stiffness * _bending(*fit.bend.shape[1:]))
    factor = np.array(scan.shape[::-1]) / scan_shape[::-1]
    for _ in range(level.steps):
        seen = detail(_remapped(scan, fit._sources(level.shrink, factor), cv2.BORDER_CONSTANT))
        seen_energy, shared = block_means(seen * seen), block_means(seen * page)
        gain = np.sqrt((pooled(energy) + 0.1) / (pooled(seen_energy) + 0.1)).clip(0.2, 5)
        misfit = 1 - shared / np.sqrt(energy * seen_energy + 1e-3)
        weights = 1 / (xx + yy + (_FAINT_INK * 2 / level.shrink) ** 2)
        weights /= 1 + (misfit / _MISFIT_SCALE) ** 2
        pulls = own_x - gain * block_means(dx * seen), own_y - gain * block_means(dy * seen)
        forces = np.array([down.T @ (weights * pull) @ across for pull in pulls]) * level.shrink
        a, b, c = (_normal_matrix(weights * each, across, down) for each in (xx, xy, yy))
        matrix = np.block([[a, b], [b, c]]) + penalty + _DAMPING * np.eye(len(penalty))
        step = np.linalg.solve(matrix, forces.ravel() - penalty @ fit.bend.ravel())
        fit = replace(fit, bend=fit.bend + step.reshape(fit.bend.shape))
    return fit


def _normal_matrix(weights: Floats, across: Floats, down: Floats) -> Floats:
    rows, columns = down.shape[1], across.shape[1]
    downs, acrosses = ((b[:, :, None] * b[:, None]).reshape(len(b), -1) for b in (down, across))
    products = (downs.T @ weights @ acrosses).reshape(rows, rows, columns, columns)
    return cast(Floats, products.transpose(0, 2, 1, 3).reshape(rows * columns, -1))


def _bending(rows: int, columns: int) -> Floats:
    """Return the matrix of a thin plate's energy, in which an affine map costs nothing."""

    def squared(count: int, order: int) -> Floats:
        differences = np.diff(np.eye(count), order, axis=0)
        return cast(Floats, differences.T @ differences)

    terms = ((1, 2, 0), (2, 1, 1), (1, 0, 2))
    return cast(
        Floats, sum(k * np.kron(squared(rows, a), squared(columns, b)) for k, a, b in terms)
    )
