import os
import subprocess
import sys

import pytest

from hwpgt.hwp.document import all_tables
from hwpgt.hwp.read import read_document
from hwpgt.hwp.text import native_grid
from hwpgt.synth.build import addressed
from hwpgt.synth.random_documents import GENRES, random_document
from hwpgt.synth.random_tables import budget_spec
from hwpgt.synth.random_text import Rng
from hwpgt.synth.typeset import table_width_pt


@pytest.fixture(scope="session")
def documents():
    return [random_document(7, index) for index in range(60)]


@pytest.fixture(scope="session")
def tables(documents):
    return [table for document in documents for table in all_tables(document)]


def test_random_documents_are_read_back(documents, write, by_value):
    for document in documents[:6]:
        assert by_value(read_document(write(document))) == by_value(document)


def test_no_two_tables_are_alike(tables):
    assert len({native_grid(table) for table in tables}) == len(tables) > 200


def test_tables_fit_their_page(documents):
    for document in documents:
        room_pt = table_width_pt(document.sections[0].page)
        assert max(table.placement.width_pt for table in all_tables(document)) < room_pt + 0.2


def test_every_grid_line_is_some_cells_edge(tables):
    for table in tables:
        assert {cell.row for cell in table.cells} == set(range(table.n_rows))
        assert {cell.col for cell in table.cells} == set(range(table.n_cols))


def test_the_hard_cases_all_occur(tables):
    def features(table):
        cells, grid = table.cells, native_grid(table).cells
        rules = [(c.border_fill.right, c.border_fill.bottom) for c in cells]
        return {
            "ruled": all(bottom for _, bottom in rules),
            "half ruled": rules[0][1] and not any(right for right, _ in rules),
            "unruled": not any(any(pair) for pair in rules),
            "dotted": any(bottom and bottom.kind == "dot" for _, bottom in rules),
            "diagonal": cells[0].border_fill.backslash,
            "three header rows": any(c.header and c.row == 2 for c in cells),
            "spanning stub": any(c.row_span > 1 and not c.header for c in cells),
            "several pages": table.placement.height_pt > 842,
            "nested": any("table" in c.flags for c in grid),
            "title above the rules": cells[0].col_span == table.n_cols > 1
            and not cells[0].border_fill.top
            and cells[-1].border_fill.bottom,
            "notes below the rules": grid[-1].text.startswith("주") and not rules[-1][1],
            "one unruled column edge": 0 < sum(not r for r, _ in rules[:-1]) < len(rules) / 4,
            "one row": table.n_rows == 1,
            "empty": any(not c.text for c in grid),
            "note": any(c.superscripts for c in grid),
            **{sign: any(c.text.startswith(sign) for c in grid) for sign in "△▲▽"},
        }

    found = [features(table) for table in tables]
    assert [name for name in found[0] if not any(each[name] for each in found)] == []


@pytest.mark.parametrize("genre", GENRES)
@pytest.mark.parametrize(("n_rows", "most_cols"), [(1, 11), (7, 14), (60, 21)])
def test_every_genre_fills_a_grid_at_any_size(genre, n_rows, most_cols):
    for seed in range(5):
        spec = genre.spec(Rng(seed), n_rows, most_cols)
        slots = sum(entry.row_span * entry.col_span for _, _, entry in addressed(spec.rows))
        assert slots == len(spec.rows) * spec.n_cols


def test_a_budgets_total_is_the_sum_of_its_items():
    def amount(entry):
        return float(entry.text.replace(",", "").replace("-", "0"))

    for seed in range(20):
        spec = budget_spec(Rng(seed), 8, 14)
        firsts = [e for _, col, e in addressed(spec.rows) if col == spec.stub_cols]
        items = [amount(e) for e in firsts if e.role == "number" and not e.total]
        totals = [amount(e) for e in firsts if e.total]
        assert max(totals) == pytest.approx(sum(items)) == sum(totals) / 2


def test_a_seed_gives_the_same_files_in_any_process(tmp_path):
    def generate(folder, count, seed, hash_seed):
        command = [sys.executable, "-m", "hwpgt.synth", tmp_path / folder, "--random", count]
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        subprocess.run([*command, "--seed", seed], check=True, env=environment)
        return [path.read_bytes() for path in sorted((tmp_path / folder).iterdir())]

    first = generate("first", "2", "5", hash_seed="1")
    assert generate("longer", "3", "5", hash_seed="2")[:2] == first
    assert not set(generate("other", "2", "6", hash_seed="1")) & set(first)
