from dataclasses import replace

import cv2
import numpy as np
import pytest

from hwpgt.render.degradation import coarsened, degrade, degrade_crop
from hwpgt.synth.build import cell, font, table
from hwpgt.table import Box
from hwpgt.truth.ink import words_without_ink
from tests.truth.pages import DPI, claim_of, page_of, pixels_of, verified

KINDS = ["scan", "fax", "photocopy", "photo"]
TABLE = table(
    [
        [cell("구분", fill="#dddddd"), cell("금액", fill="#223355", style=font(color="#ffffff"))],
        ["합계", "1.5"],
    ]
)


@pytest.fixture(scope="module")
def pixels():
    return pixels_of(page_of(TABLE))


@pytest.fixture(scope="module")
def words():
    found = verified(claim_of(TABLE), page_of(TABLE)).words
    return [replace(word, box=word.box.scaled(DPI / 72)) for word in found]


def lost(degraded, words, pixels=None):
    carried = [replace(word, box=degraded.carry(word.box)) for word in words]
    pixels = degraded.pixels if pixels is None else pixels
    erased = words_without_ink(pixels, carried, degraded.clean)
    return [word.text for word in carried if word in erased or degraded.is_too_small(word)]


@pytest.mark.parametrize("kind", KINDS)
def test_the_seed_decides_the_pixels(pixels, kind):
    before = pixels.copy()
    first, again, other = (degrade(pixels, kind, seed, DPI).pixels for seed in (1, 1, 2))
    assert (first.shape, first.dtype) == (pixels.shape, np.uint8)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert np.array_equal(pixels, before)


def test_a_fax_is_black_and_white(pixels):
    assert set(np.unique(degrade(pixels, "fax", 0, DPI).pixels)) == {0, 255}


@pytest.mark.parametrize("kind", KINDS[:3])
@pytest.mark.parametrize("seed", range(4))
def test_boxes_follow_the_ink_even_in_a_corner(kind, seed):
    page = np.full((700, 1000, 3), 255, np.uint8)
    page[670:698, 950:998] = 0
    degraded = degrade(page, kind, seed, DPI)
    dark = degraded.pixels[..., 0] < 128
    rows, cols = np.flatnonzero(dark.sum(axis=1) > 20), np.flatnonzero(dark.sum(axis=0) > 12)
    ink = cols[0], rows[0], cols[-1] + 1, rows[-1] + 1
    assert degraded.carry(Box(950, 670, 998, 698)) == pytest.approx(ink, abs=1.6)


@pytest.mark.parametrize(
    ("wear", "kind"), [(degrade, "photo"), *((degrade_crop, kind) for kind in [*KINDS, "screen"])]
)
@pytest.mark.parametrize("seed", range(3))
def test_boxes_follow_the_ink_of_photos_and_crops(wear, kind, seed):
    page = np.full((300, 900, 3), 255, np.uint8)
    page[230:270, 760:860] = 0
    degraded = wear(page, kind, seed, DPI)
    box = degraded.carry(Box(760, 230, 860, 270))
    x0, y0, x1, y1 = map(round, box.grown(5))
    near = degraded.pixels[y0:y1, x0:x1, 1].astype(float)
    dark = cv2.medianBlur((near < (near.min() + near.max()) / 2).view(np.uint8), 3)
    x, y, width, height = cv2.boundingRect(dark)
    assert box == pytest.approx(Box(x, y, x + width, y + height).moved(x0, y0), abs=2)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(4))
def test_ordinary_text_outlasts_degradation(pixels, words, kind, seed):
    assert lost(degrade(pixels, kind, seed, DPI), words) == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_word_that_loses_its_decimal_point_fails(pixels, words, kind):
    x0, _, x1, y1 = words[-1].box
    middle = round((x0 + x1) / 2)
    damaged = pixels.copy()
    damaged[round(y1) - 6 : round(y1) + 2, middle - 5 : middle + 3] = 255
    assert lost(degrade(pixels, kind, 0, DPI), words, degrade(damaged, kind, 0, DPI).pixels) == [
        "1.5"
    ]


@pytest.mark.parametrize("fill", ["noise", "black", "white"])
def test_noise_and_blots_are_not_ink(pixels, words, fill):
    degraded = degrade(pixels, "fax", 0, DPI)
    level = {"noise": 0.5, "black": 0, "white": 1}[fill]
    dots = (np.random.default_rng(0).random(degraded.clean.shape) < level).astype(np.uint8) * 255
    assert lost(degraded, words, np.dstack([dots] * 3)) == [word.text for word in words]


@pytest.mark.parametrize(
    ("text", "size_pt", "is_lost"),
    [("특별활동", 4, True), ("특별활동", 7, False), ("1,250", 3, True), ("1,250", 7, False)],
)
def test_type_too_small_for_a_screen_fails(text, size_pt, is_lost):
    tiny = table([["합계", cell(text, style=font(size_pt=size_pt))]])
    page = page_of(tiny)
    words = [replace(w, box=w.box.scaled(DPI / 72)) for w in verified(claim_of(tiny), page).words]
    assert lost(coarsened(pixels_of(page), 96 / DPI), words) == [text] * is_lost


def test_pale_text_that_a_fax_drops_fails():
    pale = table([["합계", cell("12", style=font(color="#d8d8d8"))]])
    page = page_of(pale)
    words = [replace(w, box=w.box.scaled(DPI / 72)) for w in verified(claim_of(pale), page).words]
    assert lost(degrade(pixels_of(page), "fax", 0, DPI), words) == ["12"]
