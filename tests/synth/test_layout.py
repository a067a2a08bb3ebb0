from dataclasses import replace
from random import Random

import numpy as np
import pytest

from benchmarks.synthetic import is_canonical
from hwpgt.synth.augment import restyled, sample_layout
from hwpgt.synth.layout import ABSENT, SHADE, SOLID, lay_out
from hwpgt.synth.legibility import legible
from hwpgt.synth.links import linked
from hwpgt.synth.table_spec import HALF_RULED, Entry, Look, Rules, TableSpec, entries, framed

HEADER = entries("head", "구분", "예산", "결산")
OPEN, RULED = Look(HALF_RULED, head_fill=None, total_fill=None), Look()


def row(name, role="item"):
    return [Entry(name, role), *entries("number", "1,200", "△35")]


def laid_out(rows, look=OPEN, header_rows=1, stub_cols=1):
    return legible(lay_out(TableSpec(rows, header_rows, stub_cols), look, 400, Random(0)))


def ruled_lines(sides):
    return np.flatnonzero((sides[..., SOLID] != ABSENT).any(axis=1)).tolist()


def names_of(layout, text):
    cell = [block.typed for block in layout.blocks].index(text)
    return [
        layout.blocks[name].typed.strip() for name in np.flatnonzero(linked(layout).links[cell])
    ]


def test_rows_and_columns_of_amounts_need_no_rules():
    layout = laid_out([HEADER, row("서울"), row("부산"), row("대구")])
    assert (ruled_lines(layout.across), ruled_lines(layout.down)) == ([0, 1, 4], [])
    assert is_canonical(layout)


def test_lists_one_under_another_get_the_rule_that_tells_them_apart():
    lists = [[Entry("사업", "stub"), *entries("prose", "○ 운영\n○ 관리", "- 점검\n- 교육")]] * 2
    layout = laid_out([HEADER, *lists], replace(OPEN, rules=Rules(between_rows=None)))
    assert ruled_lines(layout.across) == [0, 1, 2, 3]
    assert is_canonical(layout)


def test_a_label_takes_in_the_blank_unruled_places_below_it():
    spec = TableSpec([HEADER, row("서울"), row(""), row("")], 1, 1)
    authored = lay_out(spec, replace(OPEN, rules=Rules(between_rows=None)), 400, Random(0))
    layout = legible(authored)
    assert layout.owners[:, 0].tolist() == [0, 3, 3, 3]
    assert np.allclose(layout.drawn().boxes, authored.drawn().boxes, atol=1e-4)
    assert is_canonical(layout)
    assert not is_canonical(authored)


def test_a_title_a_unit_and_a_note_lie_outside_the_rules_and_fills():
    spec = framed(TableSpec([HEADER, row("서울")], 1, 1), "예산 현황", "(단위: 원)", "주: 잠정")
    layout = legible(lay_out(spec, RULED, 400, Random(0)))
    roles = [layout.roles[cell] for cell in layout.owners[:, 0]]
    assert roles == ["title", "unit", "column_header", "row_header", "note"]
    assert ruled_lines(layout.across) == [2, 3, 4]
    assert np.flatnonzero(layout.across[:, 0, SHADE] != ABSENT).tolist() == [2, 3]
    assert layout.is_filled.tolist() == [role == "column_header" for role in layout.roles]
    assert is_canonical(layout)


def test_most_sampled_grids_are_those_that_the_truth_would_read():
    layouts = [restyled(sample_layout(Random(n), most_rows=8), Random(n)) for n in range(60)]
    assert sum(map(is_canonical, layouts)) >= 54


def test_a_value_is_named_by_its_headers_and_their_indented_parents():
    child = [Entry("  - 공공", "item"), *entries("number", "7", "8")]
    last = [Entry("지방", "item"), *entries("number", "9", "10")]
    layout = laid_out([HEADER, row("수도권"), child, last])
    assert names_of(layout, "8") == ["결산", "수도권", "- 공공"]
    assert names_of(layout, "9") == ["예산", "지방"]
    parent, inner = layout.indents[layout.owners[1:3, 0]]
    assert inner - parent == pytest.approx(1, abs=0.3)


def test_a_field_is_named_by_its_own_key_and_its_group():
    def pair(key, value):
        return [Entry(key, "head"), Entry(value, "word")]

    first = [Entry("신청인", "head", 2), *pair("성명", "김가람"), *pair("소속", "기획팀")]
    layout = laid_out([first, pair("주소", "세종") + pair("전화", "없음")], RULED, 0, 0)
    assert names_of(layout, "기획팀") == ["신청인", "소속"]
    assert names_of(layout, "세종") == ["신청인", "주소"]
