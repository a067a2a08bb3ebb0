import io
import random

import pytest
from PIL import Image

from hwpgt.formats.answers import read_tables
from hwpgt.metrics.suite import score_table
from hwpgt.report.faults import find_faults
from hwpgt.report.pictures import Picture, too_large
from hwpgt.table import Cell, Table

TRUTH = "name|2023|2024;apples|11|12;pears|21|22;plums|31|32"


def table(grid):
    text = grid if "<" in grid else "\n".join(f"|{row}|" for row in grid.split(";"))
    return read_tables(text)[0]


def faults(truth, prediction):
    return find_faults(truth, prediction, score_table(truth, prediction)).faults


def grid_faults(truth, prediction):
    found = faults(table(truth), table(prediction))
    return [f[:3] for f in found if f.kind.startswith(("invented", "dropped", "span"))]


@pytest.mark.parametrize(
    ("prediction", "expected"),
    [
        (TRUTH.replace("pears|21|22", "x|8|9"), []),
        (TRUTH.replace(";pears", "; | | ;pears"), []),
        (TRUTH.replace(";pears", ";figs|5|6;peers"), [("invented_row", None, (2, None))]),
        (TRUTH + ";plums|31|32", [("invented_row", None, (4, None))]),
        (TRUTH.replace("apples|11|12;", ""), [("dropped_row", (1, None), None)]),
        (
            TRUTH.replace("apples|11|12;", "") + ";sum|63|66",
            [("invented_row", None, (3, None)), ("dropped_row", (1, None), None)],
        ),
        ("name|2024;apples|12;pears|22;plums|32", [("dropped_column", (None, 1), None)]),
        (
            "name||2023|2024;apples||11|12;pears||21|22;plums||31|32",
            [("invented_column", None, (None, 1))],
        ),
    ],
)
def test_only_a_row_or_column_with_no_twin_is_invented_or_dropped(prediction, expected):
    assert grid_faults(TRUTH, prediction) == expected


def test_a_span_is_wrong_on_either_side_but_not_for_lying_below_an_invented_row():
    merged = "<table><tr><td>a<td>1<tr><td rowspan=2>b<td>22<tr><td>333</table>"
    assert grid_faults(merged, "a|1;b|22; |333") == [("span", (1, 0), (1, 0))]
    assert grid_faults("a|1;b|22; |333", merged) == [("span", (1, 0), (1, 0))]
    pushed_down = merged.replace("<table>", "<table><tr><td>x<td>9")
    assert grid_faults(merged, pushed_down) == [("invented_row", None, (0, None))]


def test_every_fault_of_a_random_pair_begins_inside_its_tables():
    rng = random.Random(0)

    def random_table():
        n_rows, n_cols = rng.randint(1, 5), rng.randint(1, 4)
        texts = ("", "", "1", "2", "3", "a", "주: 비고")
        slots = ((row, col) for row in range(n_rows) for col in range(n_cols))
        return Table(n_rows, n_cols, tuple(Cell(*at, text=rng.choice(texts)) for at in slots))

    kinds = set()
    for _ in range(200):
        sides = random_table(), random_table()
        for fault in faults(*sides):
            kinds.add(fault.kind)
            assert fault.truth or fault.prediction
            for place, side in zip(fault[1:3], sides, strict=True):
                assert not place or 0 <= (place[0] or 0) < side.n_rows
    assert {"row_shift", "column_shift", "invented_row", "spurious"} <= kinds


def stored(image_format, **options):
    data = io.BytesIO()
    Image.new("RGB", (8, 4), "red").save(data, image_format, **options)
    return data.getvalue()


def test_stored_bytes_are_passed_on_unless_a_browser_would_show_other_pixels():
    for image_format in ("PNG", "JPEG", "WEBP"):
        assert Picture.of(stored(image_format)).data == stored(image_format)
    turned = Image.Exif()
    turned[0x0112] = 6
    for data in (stored("TIFF"), stored("JPEG", exif=turned)):
        shown = Image.open(io.BytesIO(Picture.of(data).data))
        assert (shown.format, shown.size, dict(shown.getexif())) == ("PNG", (8, 4), {})


def test_only_the_largest_pictures_are_shrunk_to_fit():
    sizes = {"small": 10, "large": 400, "middling": 100}
    assert [too_large(sizes, most) for most in (510, 300, 200)] == [
        [],
        ["large"],
        ["large", "middling"],
    ]
