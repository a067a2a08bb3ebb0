"""`--parser bros`, with the shipped weights of both models."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from hwpgt.entities import Entity, Extraction, Link
from hwpgt.errors import HwpgtError
from hwpgt.extraction.bros import load_extractor
from hwpgt.parsers.bros import BrosParser, grid_of
from hwpgt.parsers.load import ParserOptions, load_parser
from hwpgt.table import Box, Cell, Parsed, ReadWord, Table
from tests.extraction.bros.tables import BUDGET, FORM, GROUPED, labelled, long_table
from tests.parsers.neural.drawing import contents, draw_table, needs_font

BLANK = Image.new("RGB", (900, 400), "white")


class OneCellParser:
    """Reads every word right, puts them all in one cell, and raises the last character."""

    signature = "one cell"

    def __init__(self, *tables):
        self._tables = tables

    def parse_crops(self, images):
        return [self._answer(words) for words in self._tables]

    def _answer(self, words):
        text = " ".join(word.text for word in words)
        cell = Cell(0, 0, text=text, superscripts=((len(text) - 1, len(text)),))
        read = tuple(ReadWord(word.text, word.box, 0.5, 0, 0) for word in words)
        return Parsed((Table(1, 1, (cell,)),), words=read)


@needs_font
def test_it_parses_a_crop_and_finds_it_on_a_page():
    parser, drawn = load_parser("bros", ParserOptions(device="cpu")), draw_table()
    page = Image.new("RGB", (1654, 2339), "white")
    page.paste(drawn.image, (200, 700))
    crop, blank = parser.parse_crops([drawn.image, BLANK])
    ((found,),) = (answer.tables for answer in parser.parse_pages([page]))
    assert contents(crop.tables[0]) == contents(found) == contents(drawn.table)
    assert found.box.iou(Box(0, 0, *drawn.image.size).moved(200, 700)) > 0.8
    assert blank == Parsed()


def test_the_grid_comes_from_the_links_and_not_from_the_reader():
    source = labelled(long_table(3))
    parser = BrosParser(OneCellParser(source.words), load_extractor(device="cpu"))
    (answer,) = parser.parse_crops([BLANK])
    (table,) = answer.tables
    assert contents(table) == contents(source.table)
    assert table.cells[-1].superscripts == ((3, 4),)
    assert [(word.text, word.cell) for word in answer.words] == [
        (word.text, word.cell) for word in source.words
    ]


def test_a_crash_costs_one_image():
    class Fussy:
        signature = "fussy"

        def extract(self, tables):
            if any(words[0].text == "!" for words in tables):
                raise ValueError("no")
            return load_extractor(device="cpu").extract(tables)

    words = labelled(long_table(2)).words
    word_parser = OneCellParser(words, [replace(words[0], text="!")])
    good, bad = BrosParser(word_parser, Fussy()).parse_crops([BLANK, BLANK])
    assert (good.tables[0].n_rows, bad.error) == (3, "ValueError: no")


def test_weights_are_the_extractors(tmp_path):
    with pytest.raises(HwpgtError, match=r"bros\.safetensors does not exist"):
        load_parser("bros", ParserOptions(weights=str(tmp_path)))


OUTLINE = Box(0, 0, 900, 400)


@pytest.mark.parametrize("html", [BUDGET, GROUPED, FORM], ids=["budget", "grouped", "form"])
def test_true_links_give_the_true_grid(html):
    source = labelled(html)
    gridded = grid_of(source.truth, OUTLINE)
    assert contents(gridded.table) == contents(source.table)
    for entity, cell in zip(source.truth.entities, gridded.cells, strict=True):
        assert gridded.table.cells[cell].box.holds(*entity.box.centre)


def test_a_few_missing_links_move_nothing():
    source = labelled(BUDGET)
    links = [link for link in source.truth.links if link.source != 6]
    assert contents(grid_of(replace(source.truth, links=links), OUTLINE).table) == contents(
        source.table
    )


@settings(max_examples=60)
@given(
    st.lists(st.tuples(*[st.integers(0, 40)] * 4), min_size=1, max_size=9),
    st.lists(st.tuples(st.integers(0, 8), st.integers(0, 8), st.sampled_from(["right", "down"]))),
)
def test_any_links_give_a_grid_that_loses_no_text(places, pairs):
    entities = tuple(
        Entity("value", (index,), f"t{index}", Box(x, y, x + width, y + height))
        for index, (x, y, width, height) in enumerate(places)
    )
    links = tuple(Link(*pair) for pair in pairs if max(pair[:2]) < len(entities))
    gridded = grid_of(Extraction(entities, links), OUTLINE)
    for entity, cell in zip(entities, gridded.cells, strict=True):
        assert entity.text in gridded.table.cells[cell].text.split()
