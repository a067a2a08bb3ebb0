import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwpgt.extraction.bros.extractor import chains_of, runs_of


@pytest.mark.parametrize(
    ("steps", "chains"),
    [
        ([], [[0], [1], [2]]),
        ([(0.9, 2, 0), (0.8, 0, 1)], [[2, 0, 1]]),
        ([(0.6, 0, 1), (0.9, 0, 2)], [[0, 2], [1]]),
        ([(0.6, 0, 2), (0.9, 1, 2)], [[0], [1, 2]]),
        ([(0.9, 0, 1), (0.8, 1, 2), (0.7, 2, 0)], [[0, 1, 2]]),
    ],
)
def test_the_surest_steps_win(steps, chains):
    assert chains_of(3, steps) == chains


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 7), st.integers(0, 7))))
def test_every_word_is_in_one_chain(steps):
    assert sorted(word for chain in chains_of(8, steps) for word in chain) == list(range(8))


def test_bio_goes_on_only_within_a_class():
    assert runs_of([1, 1, 0, 1, 3, 2, 2, 3]) == [[0, 1], [2, 3], [4], [5], [6, 7]]
