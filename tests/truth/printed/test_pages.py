import pytest

from hwpgt.truth.printed.pages import piece_length


@pytest.mark.parametrize(
    ("remaining", "printed", "length"),
    [
        ("가나다라마", "가나다", 3),
        ("가나다라마", "", 0),
        ("_가나_다라", "l가나", 3),
        ("가나다라마바", "가다라", 4),
        ("가나다라", "가나상자속글", 2),
    ],
)
def test_how_much_of_a_cut_cell_a_page_used(remaining, printed, length):
    assert piece_length(remaining, printed) == length
