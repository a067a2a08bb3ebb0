"""Finding the pages that look like a scan, without comparing it with all of them.

Each page is shrunk until a syllable is a few dots wide, where a scan and a clean page look alike.
Its corners get ORB descriptors, which are hashed by several slices of their bits. A scan's
descriptors, taken at several scales, vote for the pages that share a slice with them.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from hwpgt.scans.ink import Gray, plain_ink, shrunk

# Features:
_PAGE_AREA_PX = 551 * 780
"""Every page is shrunk to this, which is A4 at 67 dpi."""
_PAGE_CORNERS, _SCAN_CORNERS = 500, 1000
_CORNER_GAP_PX = 5
_PATCH_PX = 31

# The index:
_SLICES, _SLICE_BYTES = 10, 3
_MAX_DIFFERING_BITS = 52

# Voting:
_ANGLE_BINS = 12
_MAX_CANDIDATES = 400
_MIN_SHARE_OF_VOTES = 0.3
_MIN_MATCHES = 6

FEATURE = np.dtype([("xy", np.float32, 2), ("angle", np.float32), ("bits", np.uint8, 32)])
Features = NDArray[np.void]
"""These are records of FEATURE, placed in the pixels of the image that was described."""


class Effort(NamedTuple):
    scales: Sequence[float]
    """These say how much wider than the page the scan's frame may be."""
    pairs: int
    """About this many pairs of features are compared at most, however many pages there are."""


EFFORTS = (
    Effort((1.0, 1.18, 1.39), 100_000),
    Effort((0.61, 0.72, 0.85, 1.0, 1.18, 1.39, 1.64, 1.94, 2.29), 2_000_000),
)
"""The second is for a page that is near or far, or whose corners hundreds of others share."""


class Candidate(NamedTuple):
    """A page that looks like the scan, with the corners that the two seem to share."""

    page: int
    """This is its place among the pages of the index."""
    page_px: NDArray[np.float32]
    scan_px: NDArray[np.float32]


def page_features(page: Gray) -> Features:
    return _features(page, 1.0, _PAGE_CORNERS)


def _features(image: Gray, scale: float, most: int) -> Features:
    factor = scale * math.sqrt(_PAGE_AREA_PX / image.size)
    small = shrunk(image, factor)
    ink = cv2.GaussianBlur(plain_ink(small, 7), (0, 0), 0.8)
    ink = np.pad(ink, _PATCH_PX)
    # The root keeps bold titles from taking all the corners.
    root = cv2.LUT(ink, (np.sqrt(np.arange(256) * 255)).astype(np.uint8))
    corners = cv2.goodFeaturesToTrack(cv2.max(root, 80), most, 0.01, _CORNER_GAP_PX, blockSize=5)
    if corners is None:
        return np.zeros(0, FEATURE)
    xs, ys = corners.reshape(-1, 2).astype(int).clip(2, np.array(ink.shape[::-1]) - 3).T
    # A corner points to where most ink lies round it, whichever way the page is turned.
    mass = cv2.blur(cv2.blur(ink.astype(np.float32), (11, 11)), (11, 11))
    slopes = mass[ys + 2, xs] - mass[ys - 2, xs], mass[ys, xs + 2] - mass[ys, xs - 2]
    angles = np.degrees(np.arctan2(*slopes)) % 360
    points = [
        cv2.KeyPoint(x, y, _PATCH_PX, angle)
        for x, y, angle in zip(xs.tolist(), ys.tolist(), angles.tolist(), strict=True)
    ]
    kept, bits = cv2.ORB.create(nlevels=1, edgeThreshold=_PATCH_PX).compute(ink, points)
    features = np.zeros(len(kept), FEATURE)
    if kept:
        stretch = np.array(image.shape[::-1]) / small.shape[::-1]
        features["xy"] = (np.array([point.pt for point in kept]) - _PATCH_PX + 0.5) * stretch
        features["angle"], features["bits"] = [point.angle for point in kept], bits
    return features


def _keys(features: Features) -> NDArray[np.uint64]:
    """Return a key for each slice of each feature. Its low half is free for a feature's number."""
    slices = features["bits"][:, : _SLICES * _SLICE_BYTES].reshape(-1, _SLICES, _SLICE_BYTES)
    keys = np.zeros((len(features), _SLICES, 8), np.uint8)
    keys[..., 4:7], keys[..., 7] = slices, np.arange(_SLICES)
    return keys.view("<u8")[..., 0]


class Index(NamedTuple):
    """The features of many pages. Its arrays may be mapped from files."""

    features: Features
    ends: NDArray[np.int64]
    """This says where each page's features end."""
    keys: NDArray[np.uint64]
    """These are sorted, and each ends with the number of its feature."""

    @classmethod
    def of(cls, pages: Sequence[Features]) -> "Index":
        features = np.concatenate([np.zeros(0, FEATURE), *pages])
        keys = _keys(features)
        keys |= np.arange(len(features), dtype=np.uint64)[:, None]
        keys = keys.ravel()
        keys.sort()
        return cls(features, np.cumsum([len(page) for page in pages], dtype=np.int64), keys)

    def search(self, scan: Gray, effort: Effort) -> list[Candidate]:
        """Return the pages that look like the scan, the likeliest first."""
        sets = [_features(scan, scale, _SCAN_CORNERS) for scale in effort.scales]
        query = np.concatenate(sets)
        asked, found = self._near(query, effort.pairs)
        if not len(asked):
            return []
        pages = np.searchsorted(self.ends, found, side="right")
        # Each corner keeps its best match on a page, or a dotted line would outvote all else.
        best = _firsts(asked * len(self.ends) + pages)
        best = best[_firsts(found[best])]
        asked, found, pages = asked[best], found[best], pages[best]
        stored = self.features.take(found)
        # A corner that many pages have counts for less.
        weights = np.bincount(asked)[asked] ** -0.5
        turns = (query["angle"][asked] - stored["angle"]) % 360 * (_ANGLE_BINS / 360)
        return [
            Candidate(page, stored["xy"][hits], query["xy"][asked[hits]])
            for page, hits in _elected(pages, turns, weights)
        ]

    def _near(self, query: Features, most: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the pairs of a query's and a stored feature that match, the closest first."""
        keys = _keys(query).ravel()
        # In order, they touch less of the index's memory.
        keys = keys[order := keys.argsort()]
        starts = np.searchsorted(self.keys, keys)
        counts = np.searchsorted(self.keys, keys + np.uint64(2**32)) - starts
        # The fullest buckets are of bare rules and the like, and say least.
        sizes = np.sort(counts)
        counts[counts > sizes[np.cumsum(sizes) <= most].max(initial=0)] = 0
        places = np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        found = (self.keys[places] & np.uint64(2**32 - 1)).astype(np.int64)
        asked = np.repeat(order // _SLICES, counts)
        ours = np.ascontiguousarray(query["bits"]).take(asked, axis=0).view(np.uint64)
        differing = np.bitwise_count(ours ^ self.features.take(found)["bits"].view(np.uint64))
        distances = differing[:, 0] + differing[:, 1].astype(np.uint16)
        distances += differing[:, 2] + differing[:, 3]
        near = np.flatnonzero(distances <= _MAX_DIFFERING_BITS)
        near = near[np.argsort(distances[near], kind="stable")]
        return asked[near], found[near]


def _firsts(values: NDArray[Any]) -> NDArray[Any]:
    """Return where each value first comes, in order."""
    return np.sort(np.unique(values, return_index=True)[1])


def _elected(
    pages: NDArray[Any], turns: NDArray[Any], weights: NDArray[Any]
) -> Iterator[tuple[int, NDArray[Any]]]:
    """Yield the pages with the most votes for one turn, each with the numbers of those votes."""
    voted, ranks = np.unique(pages, return_inverse=True)
    bins = turns.astype(int) % _ANGLE_BINS
    votes = np.bincount(ranks * _ANGLE_BINS + bins, weights, len(voted) * _ANGLE_BINS)
    votes = votes.reshape(-1, _ANGLE_BINS)
    votes = votes + np.roll(votes, -1, axis=1)
    scores, agrees = votes.max(axis=1), (bins - votes.argmax(axis=1)[ranks]) % _ANGLE_BINS < 2
    agreeing = np.flatnonzero(agrees)[np.argsort(ranks[agrees], kind="stable")]
    ends = np.cumsum(np.bincount(ranks[agrees], minlength=len(voted)))
    for rank in np.argsort(-scores, kind="stable")[:_MAX_CANDIDATES]:
        if scores[rank] < _MIN_SHARE_OF_VOTES * scores.max():
            return
        if len(hits := agreeing[ends[rank - 1] if rank else 0 : ends[rank]]) >= _MIN_MATCHES:
            yield int(voted[rank]), hits
