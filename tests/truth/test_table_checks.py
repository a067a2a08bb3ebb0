import json

import pymupdf
import pytest

from hwpgt.hwp.read import read_document
from hwpgt.render.pdf import render_document
from hwpgt.synth.build import font, table
from hwpgt.truth.verify import VerificationError
from tests.truth.pages import claim_of, page_of, texts, verified

ROWS = [["구분", "2024"], ["합계 금액", "△1,200"], ["비고", ""]]
OVER_FOUR_CELLS = (60, 30, 160, 75)
BEHIND_THE_TABLE = (0, 0, 300, 160)


def with_picture(source, box, level, *, in_front=False, band=(0, 160)):
    """The table's page with a picture, 160 pixels high, that has a grey band on white."""
    page = page_of(source)
    picture = pymupdf.Pixmap(pymupdf.csRGB, (0, 0, 4, 160), False)
    picture.clear_with(255)
    picture.set_rect((0, band[0], 4, band[1]), (level,) * 3)
    page.insert_image(box, pixmap=picture, keep_proportion=False, overlay=in_front)
    return page


@pytest.mark.parametrize("box", [OVER_FOUR_CELLS, BEHIND_THE_TABLE])
def test_text_over_a_pale_watermark_is_kept(box):
    page = with_picture(table(ROWS), box, 198, band=(51, 90))
    assert texts(verified(claim_of(table(ROWS)), page).table) == ROWS


@pytest.mark.parametrize(
    ("color", "box", "level", "options", "reason"),
    [
        ("#000000", OVER_FOUR_CELLS, 120, {}, "foreign_content"),
        ("#a0a0a0", OVER_FOUR_CELLS, 198, {}, "foreign_content"),
        ("#000000", (110, 62, 170, 78), 198, {}, "foreign_content"),
        ("#000000", OVER_FOUR_CELLS, 198, {"in_front": True}, "no_ink"),
        ("#000000", BEHIND_THE_TABLE, 0, {"band": (51, 58)}, "covered"),
    ],
    ids=["dark", "as pale as the text", "the size of a word", "in front", "swallowing the text"],
)
def test_any_other_picture_is_refused(color, box, level, options, reason):
    source = table(ROWS, style=font(color=color))
    with pytest.raises(VerificationError) as caught:
        verified(claim_of(source), with_picture(source, box, level, **options))
    assert caught.value.reason == reason


def test_a_table_over_a_picture_with_hancoms_watermark_setting_is_kept(shared):
    case = shared / "cases" / "watermark-picture"
    rendering = render_document(read_document((case / "input.hwpx").read_bytes()))
    fragment = verified(rendering.claims[0], pymupdf.open(stream=rendering.pdf)[0])
    assert texts(fragment.table) == json.loads((case / "expected.json").read_bytes())["rows"]
