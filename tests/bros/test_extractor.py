import random
from dataclasses import replace

import pytest

from hwpgt.entities import Extraction, facts_of
from hwpgt.errors import HwpgtError
from hwpgt.extraction.bros import load_extractor
from hwpgt.extraction.bros.extractor import BrosExtractor
from hwpgt.extraction.bros.network import SHIPPED_WEIGHTS, load_checkpoint
from hwpgt.extraction.nearest import NearestNeighbourRule
from hwpgt.metrics.entities import score_extraction
from hwpgt.table import Box, Word
from tests.bros.tables import BUDGET, FORM, GROUPED, labelled, long_table, loose, needs_cuda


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
    return BrosExtractor(network, digest)


def test_the_shipped_weights_are_small():
    assert SHIPPED_WEIGHTS.stat().st_size <= 10_000_000


@pytest.mark.parametrize("html", [BUDGET, GROUPED, FORM], ids=["budget", "grouped", "form"])
def test_plain_tables_come_out_right(extractor, html):
    source = labelled(html)
    assert f1s(source, *extractor.extract([loose(source)])) == (1, 1, 1)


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


@pytest.mark.parametrize("kind", ["model", "rule"])
def test_odd_input_loses_no_word(extractor, kind):
    piled = [Word(text, Box(0, 0, 0, 0), 0) for text in ("", " ", "😀", "\ud800", "a" * 5000)]
    chosen = extractor if kind == "model" else NearestNeighbourRule()
    none, one, many = chosen.extract([[], piled[2:3], piled])
    assert none == Extraction()
    assert [entity.text for entity in one.entities] == ["😀"]
    assert sorted(word for entity in many.entities for word in entity.words) == list(range(5))


def test_the_rule_reads_a_plain_table_but_not_merged_headers():
    plain, merged = labelled(long_table(5)), labelled(BUDGET)
    easy, hard = NearestNeighbourRule().extract([loose(plain), loose(merged)])
    assert f1s(plain, easy) == (1, 1, 1)
    assert f1s(merged, hard)[1] < 0.8


@pytest.mark.parametrize(("content", "message"), [(None, "does not exist"), (b"x", "not hold")])
def test_bad_weights_are_named(tmp_path, content, message):
    if content:
        (tmp_path / SHIPPED_WEIGHTS.name).write_bytes(content)
    with pytest.raises(HwpgtError, match=message):
        load_extractor(tmp_path)


@needs_cuda
def test_cuda_batches_agree_with_the_cpu(extractor):
    tables = [loose(labelled(html)) for html in (BUDGET, long_table(40), GROUPED, FORM)]
    on_gpu = load_extractor(device="cuda").extract(tables)
    assert list(map(said, on_gpu)) == list(map(said, extractor.extract(tables)))
