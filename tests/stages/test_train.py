import io
import json
import subprocess
import sys
from dataclasses import replace

import pymupdf
import pytest
from click.testing import CliRunner

from hwpgt.cli import main
from hwpgt.dataset.schema import PAGES, TABLES
from hwpgt.dataset.shards import write_shard
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.parsers.load import ParserOptions, load_parser
from hwpgt.parsers.neural.alphabet import spell
from hwpgt.parsers.neural.model import SHIPPED_WEIGHTS
from hwpgt.stages.train import train_parser
from hwpgt.stages.train_glyphs import collect_glyphs
from hwpgt.table import Box
from hwpgt.training.examples import load_examples
from hwpgt.training.settings import TrainingSettings
from hwpgt.training.type_case import TypeCase
from tests.parsers.neural.drawing import FONTS, contents, draw_table, needs_font

pytestmark = needs_font

BRIEF = TrainingSettings(reading_steps=1, structure_steps=3)


def rows_of(split, drawn):
    png = io.BytesIO()
    drawn.image.save(png, "PNG")
    both = {
        "sha256": split,
        "split": split,
        "origin": "printed",
        "image": {"bytes": png.getvalue()},
    }
    words = [{"text": word.text, "box": word.box, "cell": word.cell} for word in drawn.words]
    table = drawn.table.to_dict() | {"table_id": split, "kind": "data", "words": words}
    box = Box.around(cell.box for cell in drawn.table.cells)
    return both | table, both | {
        "page_id": split,
        "tables": [{"kind": "data", "box": box}],
        "ignore": [],
    }


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    made = Dataset.open_or_create(tmp_path_factory.mktemp("dataset"))
    tables, pages = zip(
        rows_of("train", draw_table()),
        rows_of("validation", draw_table([["지역", "인구"], ["서울", "940"], ["부산", "330"]])),
        strict=True,
    )
    write_shard(made.shard("tables", "drawn"), TABLES, tables)
    write_shard(made.shard("pages", "drawn"), PAGES, pages)
    return made.root


def test_examples_come_from_the_chosen_split_with_their_words(dataset, tmp_path):
    examples = load_examples([Dataset.open(dataset)], ["train"], tmp_path, lambda items, _: items)
    ((_, table),) = examples.tables
    assert [spell(line.classes)[0] for line in table.lines] == [w.text for w in draw_table().words]
    assert table.grid.owners.shape == (6, 4)


def test_fine_tuning_gives_weights_that_a_parser_can_use(dataset, tmp_path):
    steps = ["--reading-steps", "1", "--structure-steps", "3"]
    result = CliRunner().invoke(
        main, ["train", "parser", str(dataset), "-o", str(tmp_path), *steps, "--json"]
    )
    trained = json.loads(result.stdout)
    assert (trained["n_tables"], trained["n_pages"], trained["after"]["tables"]) == (1, 1, 1)
    assert trained["before"]["cell_match"] == trained["after"]["cell_match"] == 1
    weights = (tmp_path / "parser.safetensors").read_bytes()
    assert weights != SHIPPED_WEIGHTS.read_bytes()
    drawn = draw_table()
    (answer,) = load_parser("hwpgt", ParserOptions(weights=str(tmp_path))).parse_crops(
        [drawn.image]
    )
    assert contents(answer.tables[0]) == contents(drawn.table)

    train_parser([dataset], tmp_path, BRIEF)
    assert (tmp_path / "parser.safetensors").read_bytes() == weights
    with pytest.raises(HwpgtError, match="differs in: seed"):
        train_parser([dataset], tmp_path, replace(BRIEF, seed=1))


def test_a_seed_decides_the_weights_from_scratch(dataset, tmp_path):
    settings = replace(BRIEF, from_scratch=True, glyph_steps=1)
    for name in "ab":
        assert train_parser([dataset], tmp_path / name, settings, "cpu").before is None
    first, second = (path.read_bytes() for path in tmp_path.glob("*/parser.safetensors"))
    assert first == second


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"splits": ("validation",)}, "cannot be trained on"),
        ({"splits": ("test",)}, "No table is in the split test"),
        ({"glyph_steps": 5}, "go together"),
        ({"from_scratch": True, "start": "weights"}, "two starting points"),
        ({"glyphs": __file__}, "not a glyph file"),
        ({"reading_steps": 0, "structure_steps": 0}, "nothing to train"),
    ],
)
def test_mistakes_are_named(dataset, tmp_path, change, message):
    with pytest.raises(HwpgtError, match=message):
        train_parser([dataset], tmp_path, replace(BRIEF, **change))


def test_it_does_not_write_into_someone_elses_folder(dataset):
    with pytest.raises(HwpgtError, match="not a training run"):
        train_parser([dataset], dataset, BRIEF)


def test_training_loads_no_document_or_pdf_code():
    script = "import sys, hwpgt.stages.train; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pymupdf", "weasyprint", "hwp5", "prefect"} & set(loaded)


def test_glyphs_and_wording_are_collected_from_a_pdf(tmp_path):
    with pymupdf.open() as pdf:
        pdf.new_page().insert_text((50, 50), "예산 △12", fontname="own", fontfile=FONTS[0])
        pdf.save(tmp_path / "print.pdf")
    assert collect_glyphs([tmp_path], tmp_path / "glyphs").n_glyphs == 5
    case = TypeCase.gather(tmp_path / "glyphs")
    assert case.texts == ["예산 △12"]
    glyph = case.printed[0].glyph("예")
    assert -48 < glyph.top_px < -30
    assert glyph.advance_px == pytest.approx(45, abs=3)


def test_a_file_that_is_no_pdf_is_named(tmp_path):
    (tmp_path / "notes.pdf").write_text("notes")
    with pytest.raises(HwpgtError, match=r"notes\.pdf cannot be read"):
        collect_glyphs([tmp_path], tmp_path / "glyphs")
