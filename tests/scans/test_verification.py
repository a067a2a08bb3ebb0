"""Changes are made in the document, so the sheet is a real print of something else."""

from functools import cache

import cv2
import numpy as np
import pytest

from benchmarks.align_simulation import capture
from hwpgt.pdf.document import open_whole_pdf, rasterise
from hwpgt.pdf.page import read_page
from hwpgt.render.pdf import render_document
from hwpgt.scans.ink import DPI, above, blurred, window
from hwpgt.scans.matching import find_page, thumbnail
from hwpgt.scans.retrieval import Index, page_features
from hwpgt.scans.surroundings import added_to_page
from hwpgt.scans.verification import Labels, verify
from hwpgt.table import Box, Word
from tests.stages.aligning.conftest import paper, printed


class OnePage:
    def __init__(self):
        rendering = render_document(paper(), None)
        with open_whole_pdf(rendering.pdf) as pdf:
            self.pixels = cv2.cvtColor(rasterise(pdf[0], DPI), cv2.COLOR_RGB2GRAY)
            glyphs = read_page(pdf[0]).glyphs
        self.words = [Word(glyph.char, glyph.box.scaled(DPI / 72), 0) for glyph in glyphs]
        boxes = [claim.box_pt.scaled(DPI / 72) for claim in rendering.claims]
        self.tables = [Labels(b, [w for w in self.words if b.holds(*w.box.centre)]) for b in boxes]
        self.index = Index.of([page_features(self.pixels)])

    def clean(self, _):
        return self.pixels, self.tables

    def thumbnail(self, _):
        return thumbnail(self.pixels)

    def box_of(self, text):
        return next(word.box for word in self.tables[0].words if word.text == text)


page = cache(OnePage)


def reasons(verdict):
    return [fault and fault.reason for fault in verdict.faults]


def through(kind, sheet):
    taken = capture(kind, sheet, np.random.default_rng(3))
    scan = cv2.imdecode(np.frombuffer(taken.data, np.uint8), cv2.IMREAD_GRAYSCALE)
    return reasons(find_page(scan, page().index, page()).verdict)


def in_place(change):
    scan = blurred(page().pixels, 0.7)
    unseen = np.zeros_like(scan)
    change(scan, unseen)
    return verify(page().pixels, scan, unseen, page().tables)


@pytest.mark.parametrize(
    ("kind", "changes", "reason"),
    [
        ("scan", {}, None),
        ("photo", {}, None),
        ("bilevel", {}, None),
        ("photo", {"r1c1": "1,805"}, "letters_differ"),
        ("bilevel", {"r1c1": "1,306"}, "letters_differ"),
        ("scan", {"r2c1": "4,868"}, "letters_differ"),
        ("photo", {"r2c1": "4.860"}, "letters_differ"),
        ("scan", {"r1c2": "▽2.5"}, "letters_differ"),
        ("photo", {"r1c2": "△25"}, "letters_differ"),
        ("scan", {"r1c1": "4,860", "r2c1": "1,305"}, "letters_differ"),
        ("photo", {"r1c0": "인견비"}, "letters_differ"),
        ("photo", {"r2c2": "-"}, "added_ink"),
    ],
)
def test_only_the_changed_table_is_rejected(kind, changes, reason):
    assert through(kind, printed(paper(**changes))) == [reason, None]


def test_another_title_rejects_tables_that_are_the_same():
    assert through("scan", printed(paper("4월 결산 현황 보고"))) == ["other_issue"] * 2


def test_a_point_that_is_rubbed_out_is_missed():
    def rub(scan, _):
        scan[window(page().box_of(".").grown(2))] = 255

    assert reasons(in_place(rub)) == ["letters_differ", None]


def with_ground(shade, change):
    """Verify a page whose first amount lies on a shade, and whose scan may have another digit."""
    clean, three = page().pixels.copy(), page().box_of("3")
    scan = clean.copy()
    if change:
        x0, y0, x1, y1 = map(round, three.grown(1))
        scan[y0:y1, x0:x1] = np.minimum(clean[y0:y1, x0:x1], clean[y0:y1, x0:x1][:, ::-1])
    for image in (clean, scan):
        shade(image[window(three.grown(3)._replace(x0=three.x0 - 60, x1=three.x1 + 80))])
    return reasons(verify(clean, blurred(scan, 0.8), np.zeros_like(scan), page().tables))[0]


def highlight(band):
    band[:] = band * 0.7


def reverse(band):
    band[:] = 255 - band * 0.8


def hatch(band):
    band[::4] = 120


@pytest.mark.parametrize("shade", [highlight, reverse])
def test_text_on_a_narrow_fill_is_verified_like_any_other(shade):
    assert [with_ground(shade, change) for change in (False, True)] == [None, "letters_differ"]


def test_text_among_lines_cannot_be_verified():
    assert with_ground(hatch, False) == "too_degraded"


def blank_cell():
    table = page().tables[0].box
    return round(table.x1 - 110), round(table.y1 - 25)


def test_dust_on_bare_paper_and_notes_outside_the_tables_do_no_harm():
    def soil(scan, _):
        cv2.circle(scan, blank_cell(), 1, 40, -1)
        cv2.rectangle(scan, (520, 420), (690, 480), 0, 2)

    assert reasons(in_place(soil)) == [None, None]
    soil(scan := page().pixels.copy(), None)
    tables = [table.box for table in page().tables]
    added = added_to_page(thumbnail(page().pixels), thumbnail(scan), tables)
    assert max(box.iou(Box(520, 420, 690, 480)) for box in added) > 0.8


def test_a_thumb_on_a_blank_cell_covers_it():
    def press(scan, _):
        cv2.ellipse(scan, (blank_cell(), (150, 40), 0), 170, -1)

    assert reasons(in_place(press)) == ["hidden", None]


def test_a_rule_that_has_gone_is_another_grid():
    def merge(scan, _):
        x, y = round(page().tables[0].box.x1 - 80 * DPI / 72), blank_cell()[1]
        scan[y - 18 : y + 18, x - 5 : x + 5] = 255

    assert reasons(in_place(merge)) == ["rule_lost", None]


def test_a_table_that_leaves_the_frame_is_cut_off():
    def crop(_, unseen):
        unseen[:, round(page().tables[0].box.x1) - 5 :] = 255

    assert reasons(in_place(crop)) == ["cut_off", None]


@pytest.mark.parametrize(
    "spoil",
    [lambda scan: blurred(scan, 2.6), lambda scan: above(blurred(scan, 1), 95)],
    ids=["out of focus", "a threshold that drops the points"],
)
def test_a_scan_that_could_hide_a_change_is_rejected(spoil):
    def apply(scan, _):
        scan[:] = spoil(scan)

    assert reasons(in_place(apply))[0] == "too_degraded"
