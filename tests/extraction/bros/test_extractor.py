import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwpgt.entities import Extraction, facts_of
from hwpgt.errors import HwpgtError, TooIntricateError
from hwpgt.extraction.bros import batches, load_extractor, loose_words
from hwpgt.extraction.bros.loose_words import bio_chains, spade_chains
from hwpgt.extraction.bros.network import load_checkpoint
from hwpgt.extraction.bros.tokens import MAX_PIECES_PER_WORD
from hwpgt.extraction.bros.torch_steps import extractor_of
from hwpgt.extraction.bros.weights_file import SHIPPED_WEIGHTS
from hwpgt.extraction.bros.windows import widened, windows_of
from hwpgt.extraction.words import line_numbers
from hwpgt.metrics.entities import score_extraction
from hwpgt.table import Box, Word
from hwpgt.training.bros.examples import validate
from tests.extraction.bros.tables import (
    BUDGET,
    FORM,
    GROUPED,
    labelled,
    long_table,
    loose,
    needs_cuda,
)


@pytest.fixture(scope="module")
def extractor():
    return load_extractor(device="cpu")


def f1s(source, found):
    scores = score_extraction(source.truth, found)
    return scores.entity_f1, scores.link_f1, scores.neighbour_link_f1


def said(extraction):
    texts = [(entity.label, entity.text) for entity in extraction.entities]
    return texts, extraction.links


def with_config(**changes):
    network, digest = load_checkpoint()
    network.config = replace(network.config, **changes)
    return extractor_of(network, digest)


def test_the_shipped_weights_are_small():
    assert SHIPPED_WEIGHTS.stat().st_size <= 10_000_000


@pytest.mark.parametrize("html", [BUDGET, GROUPED, FORM], ids=["budget", "grouped", "form"])
def test_loose_words_of_plain_tables_give_all_entities_and_most_links(extractor, html):
    source = labelled(html)
    entities, links, _ = f1s(source, *extractor.extract([loose(source)]))
    assert (entities, links >= 0.75) == (1, True)


@pytest.mark.parametrize(
    "html", [BUDGET, GROUPED, FORM, long_table(300)], ids=["budget", "grouped", "form", "long"]
)
def test_plain_tables_come_out_right_as_validation_gives_them(extractor, html):
    """It gives their cells, to weights that read cells."""
    scores = validate(extractor, [labelled(html)])
    assert (scores.entity_f1, scores.link_f1, scores.record_match) == (1, 1, 1)


def test_a_value_has_all_its_headers(extractor):
    (found,) = extractor.extract([loose(labelled(BUDGET))])
    (fact,) = (fact for fact in facts_of(found) if fact.value.text == "88,100")
    names = [name.text for name in (*fact.row_headers, *fact.column_headers)]
    assert names == ["시설 운영비", "2024년 예산", "국비"]


@pytest.mark.parametrize("order", ["yx", "given"])
def test_order_cells_and_resolution_change_nothing(order):
    """With "given", the network itself sees the words shuffled."""
    extractor, source = with_config(order=order), labelled(BUDGET)
    other = [Word(word.text, word.box.scaled(3).moved(500, 70), 0) for word in source.words]
    random.Random(0).shuffle(other)
    one, two = extractor.extract([source.words, other])

    def named(found):
        texts = [(entity.label, entity.text) for entity in found.entities]
        return sorted(texts), sorted((texts[a], texts[b], kind) for a, b, kind in found.links)

    assert named(one) == named(two)


def test_the_last_rows_of_a_long_table_keep_their_headers():
    source = labelled(long_table(90))
    (found,) = with_config(window_tokens=80).extract([loose(source)])
    assert f1s(source, found) == (1, 1, 1)


def test_bio_tags_find_the_entities_too():
    source = labelled(GROUPED)
    assert f1s(source, *with_config(decoder="bio").extract([loose(source)])) == (1, 1, 1)


def test_odd_input_loses_no_word(extractor):
    piled = [Word(text, Box(0, 0, 0, 0), 0) for text in ("", " ", "😀", "\ud800", "a" * 5000)]
    none, one, many = extractor.extract([[], piled[2:3], piled])
    assert none == Extraction()
    assert [entity.text for entity in one.entities] == ["😀"]
    assert sorted(word for entity in many.entities for word in entity.words) == list(range(5))


@pytest.mark.parametrize(("content", "message"), [(None, "does not exist"), (b"x", "not hold")])
def test_bad_weights_are_named(tmp_path, content, message):
    if content:
        (tmp_path / SHIPPED_WEIGHTS.name).write_bytes(content)
    with pytest.raises(HwpgtError, match=message):
        load_extractor(tmp_path)


def test_tables_in_one_padded_batch_as_on_a_gpu_get_the_same_answers(extractor, monkeypatch):
    sources = [labelled(html) for html in (BUDGET, long_table(12), FORM)]
    grids, words = [(s.table, s.looks) for s in sources], list(map(loose, sources))
    alone = extractor.read(grids), extractor.extract(words)
    monkeypatch.setitem(batches._BATCH_PAIRS, "cpu", batches._BATCH_PAIRS["cuda"])
    monkeypatch.setitem(loose_words._TABLES_AT_ONCE, "cpu", len(words))
    batched = with_config()
    assert (batched.read(grids), batched.extract(words)) == alone


@needs_cuda
def test_cuda_batches_agree_with_the_cpu(extractor):
    tables = [loose(labelled(html)) for html in (BUDGET, long_table(40), GROUPED, FORM)]
    on_gpu = load_extractor(device="cuda").extract(tables)
    assert list(map(said, on_gpu)) == list(map(said, extractor.extract(tables)))


def word_grid(n_rows, n_cols):
    corners = np.array([(5 * col, 2 * row) for row in range(n_rows) for col in range(n_cols)])
    return np.hstack([corners, corners + np.array([3, 1])]).astype(np.float32)


@settings(max_examples=80)
@given(
    st.integers(1, 60),
    st.integers(1, 60),
    st.integers(1, MAX_PIECES_PER_WORD),
    st.integers(62, 400),
)
def test_each_word_is_answered_for_once_and_no_window_is_too_long(n_rows, n_cols, most, room):
    boxes = word_grid(n_rows, n_cols)[:500]
    noise = np.random.default_rng(room)
    boxes, counts = noise.permutation(boxes), noise.integers(1, most + 1, len(boxes))
    windows = windows_of(boxes, counts, room)
    owned = np.concatenate([window.words[window.is_own] for window in windows])
    assert sorted(owned) == list(range(len(boxes)))
    assert all(counts[window.words].sum() <= room for window in windows)
    assert all((np.diff(window.words) > 0).all() for window in windows)


def test_every_window_has_the_headers_and_the_lines_around_its_own():
    boxes = word_grid(100, 6)
    windows = windows_of(boxes, np.ones(len(boxes), int), 120)
    assert len(windows) > 5
    for window in windows:
        own = window.words[window.is_own]
        around = range(max(own.min() - 6, 0), min(own.max() + 7, len(boxes)))
        assert {*range(12), *around} <= set(window.words.tolist())
        assert np.diff(np.unique(window.boxes_em[:, 1])).max() <= 2


@pytest.mark.parametrize(("n_cols", "n_head_rows"), [(30, 3), (64, 3), (100, 2)])
def test_a_wide_table_keeps_its_headers_and_the_line_above(n_cols, n_head_rows):
    boxes = word_grid(40, n_cols)
    for window in windows_of(boxes, np.ones(len(boxes), int), widened(384, line_numbers(boxes))):
        above = window.words[window.is_own] - n_cols
        needed = {*range(n_head_rows * n_cols), *above[above >= 0].tolist()}
        assert needed <= set(window.words.tolist())


def test_a_table_too_wide_for_any_window_is_refused():
    with pytest.raises(TooIntricateError, match="over 100 words"):
        widened(384, line_numbers(word_grid(40, 101)))


def test_a_row_header_far_above_or_below_stays_in_view():
    values = word_grid(60, 6) + np.array([6, 0, 6, 0], np.float32)
    boxes = np.vstack([values, [[0, 60, 3, 61]]])
    windows = windows_of(boxes, np.ones(len(boxes), int), 100)
    assert all(len(values) in window.words for window in windows)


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
    assert spade_chains(3, steps) == chains


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 7), st.integers(0, 7))))
def test_every_word_is_in_one_chain(steps):
    assert sorted(word for chain in spade_chains(8, steps) for word in chain) == list(range(8))


def test_bio_goes_on_only_within_a_class():
    assert bio_chains([1, 1, 0, 1, 3, 2, 2, 3]) == [[0, 1], [2, 3], [4], [5], [6, 7]]
