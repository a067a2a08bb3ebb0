import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pymupdf
import pytest
from click.testing import CliRunner

from hwpgt.cli import main
from hwpgt.cli.train_commands import train_command
from hwpgt.dataset.documents import DocumentRecord
from hwpgt.dataset.schema import DOCUMENTS, FOLDERS, PAGES, TABLES
from hwpgt.dataset.shards import read_shard, write_shard
from hwpgt.dataset.splits import fingerprint
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DamagedError, HwpgtError
from hwpgt.parsers.load import ParserOptions, load_parser
from hwpgt.parsers.neural.model import load_model
from hwpgt.stages.train import train_parser
from hwpgt.stages.train_glyphs import collect_glyphs
from hwpgt.table import Box
from hwpgt.training.examples import load_examples
from hwpgt.training.glyph_bank import GlyphBank, glyph_file_pdfs
from hwpgt.training.recogniser import reading_phase
from hwpgt.training.settings import TrainingSettings
from tests.parsers.neural.drawing import FONTS, contents, draw_table, needs_font

pytestmark = needs_font

BRIEF = TrainingSettings(reading_steps=1, structure_steps=3)
BRIEFEST = replace(BRIEF, structure_steps=0)
TEXTS = {"train": "일반회계 세출예산 사업별 명세서", "validation": "지역별 인구와 가구의 변화 추이"}


def no_progress(items, _):
    return items


def rows_of(split, drawn):
    png = io.BytesIO()
    drawn.image.save(png, "PNG")
    both = {
        "sha256": split,
        "split": split,
        "origin": "printed",
        "dpi": 200,
        "source": f"{split}.hwp",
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
    documents = [DocumentRecord(n, n, split=n, fingerprint=fingerprint(TEXTS[n])) for n in TEXTS]
    write_shard(made.shard("documents", "drawn"), DOCUMENTS, [d.to_row() for d in documents])
    return made.root


def changed_copy(dataset, target, folder, change):
    """A copy in which `change` has altered the first row of one folder."""
    shard = shutil.copytree(dataset, target) / folder / "drawn.parquet"
    rows = list(read_shard(shard))
    change(rows[0])
    write_shard(shard, FOLDERS[folder], rows)
    return target


@pytest.fixture(scope="module")
def built(samples, tmp_path_factory):
    """A dataset as `build` writes it, with an inventory of its shards."""
    root = tmp_path_factory.mktemp("built")
    sample = samples / "budget.hwpx"
    result = CliRunner().invoke(main, ["build", str(sample), "-o", str(root), "--workers", "1"])
    assert result.exit_code == 0, result.output
    return root


def partial_copy(dataset, target, folders):
    for folder in folders:
        shutil.copytree(dataset / folder, target / folder)
    shutil.copy(dataset / "dataset.json", target)
    return target


def write_pdf(path, text):
    with pymupdf.open() as pdf:
        pdf.new_page().insert_text((50, 50), text, fontname="own", fontfile=FONTS[0])
        pdf.subset_fonts()
        pdf.save(path)
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.fixture(scope="module")
def tuned(dataset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    train_parser([dataset], folder, BRIEFEST, "cpu")
    return folder


def test_examples_come_from_the_chosen_split_with_their_words(dataset, tmp_path):
    examples = load_examples([Dataset.open(dataset)], ["train"], tmp_path, no_progress, [False])
    ((_, table),) = examples.tables
    assert [line.text for line in table.lines] == [w.text for w in draw_table().words]
    assert table.grid.owners.shape == (6, 4)
    letters = "".join(word.text for word in draw_table().words)
    assert not Counter(letters) - Counter("".join(table.grid.primitives.texts))


def changed_networks(weights):
    """Only parameters count, since a batch norm's statistics change without any learning."""
    shipped = dict(load_model()[0].named_parameters())
    own = load_model(weights)[0].named_parameters()
    return {name.split(".")[0] for name, weight in own if not weight.equal(shipped[name])}


def test_fine_tuning_teaches_a_sign_that_the_shipped_weights_misread(tmp_path):
    def with_sign(rows):
        """The image shows あ, which is outside the alphabet, where the truth says ★."""
        image = draw_table([[text.replace("★", "あ") for text in row] for row in rows])
        truth = draw_table(rows)
        words = [replace(a, box=b.box) for a, b in zip(truth.words, image.words, strict=True)]
        return replace(truth, image=image.image, words=words)

    tables = [
        rows_of("train", with_sign([["★", "★1"], ["2★", "★★"]]))[0],
        rows_of("validation", with_sign([["지역", "인구"], ["서울", "★"], ["★", "330"]]))[0],
    ]
    data = Dataset.open_or_create(tmp_path / "data")
    write_shard(data.shard("tables", "drawn"), TABLES, tables)
    settings = replace(BRIEFEST, reading_steps=16, rate_factor=20)
    trained = train_parser([data.root], tmp_path / "out", settings, "cpu")
    assert trained.after.cell_match > trained.before.cell_match == pytest.approx(4 / 6)
    assert changed_networks(trained.weights) == {"reader", "confidence"}


@pytest.mark.parametrize("folders", [["tables"], ["tables", "pages"]])
def test_a_copy_with_only_the_folders_that_are_read_can_be_trained_on(built, tmp_path, folders):
    copy = partial_copy(built, tmp_path / "copy", folders)
    trained = train_parser([copy], tmp_path / "out", BRIEFEST, "cpu")
    assert trained.n_tables > 0
    assert bool(trained.n_pages) == ("pages" in folders)

    next((copy / folders[-1]).glob("part-*")).write_bytes(b"cut short")
    with pytest.raises(DamagedError, match=f"{folders[-1]}/part-"):
        train_parser([copy], tmp_path / "again", BRIEFEST, "cpu")


def test_wording_is_refused_where_held_out_prints_cannot_be_told(built, tmp_path):
    write_pdf(tmp_path / "print.pdf", "청년 창업 지원 사업 공고")
    collect_glyphs([tmp_path], tmp_path / "glyphs")
    copy = partial_copy(built, tmp_path / "copy", ["tables"])
    with pytest.raises(HwpgtError, match="has no documents/"):
        train_parser([copy], tmp_path / "out", replace(BRIEFEST, glyphs=str(tmp_path / "glyphs")))


def test_fine_tuning_changes_every_network_and_keeps_what_they_knew(dataset, tmp_path):
    steps = ["--reading-steps", "1", "--structure-steps", "3"]
    result = CliRunner().invoke(
        main, ["train", "parser", str(dataset), "-o", str(tmp_path), *steps, "--json"]
    )
    trained = json.loads(result.stdout)
    assert (trained["n_tables"], trained["n_pages"], trained["after"]["tables"]) == (1, 1, 1)
    weights = (tmp_path / "parser.safetensors").read_bytes()
    assert changed_networks(tmp_path) == {"reader", "split", "merge", "find", "confidence"}
    drawn = draw_table()
    (answer,) = load_parser("hwpgt", ParserOptions(weights=str(tmp_path))).parse_crops(
        [drawn.image]
    )
    assert contents(answer.tables[0]) == contents(drawn.table)

    train_parser([dataset], tmp_path, BRIEF)
    assert (tmp_path / "parser.safetensors").read_bytes() == weights
    with pytest.raises(HwpgtError, match="differs in: seed"):
        train_parser([dataset], tmp_path, replace(BRIEF, seed=1))


def test_weights_know_their_documents_and_those_of_their_start(tuned, tmp_path):
    alone = shutil.copy(tuned / "parser.safetensors", tmp_path)
    record = load_parser("hwpgt", ParserOptions(weights=alone)).trained_on
    own = {("train", tuple(fingerprint(TEXTS["train"])))}
    assert record.documents == load_parser("hwpgt").trained_on.documents | own


def test_a_copy_of_a_trained_document_does_not_validate(dataset, tmp_path):
    alike = {"fingerprint": fingerprint(TEXTS["validation"])}
    data = changed_copy(dataset, tmp_path / "data", "documents", lambda row: row.update(alike))
    assert train_parser([data], tmp_path / "out", BRIEFEST, "cpu").after.tables == 0


@pytest.mark.parametrize(
    ("folder", "change"),
    [
        ("tables", lambda row: row["cells"][0].update(text="고침")),
        ("tables", lambda row: row["words"][0].update(box=[1, 1, 9, 9])),
        ("tables", lambda row: row["image"].update(bytes=row["image"]["bytes"] + b"\0")),
        ("pages", lambda row: row["tables"][0].update(kind="layout")),
    ],
)
def test_relabelled_data_does_not_get_the_old_weights(dataset, tuned, tmp_path, folder, change):
    data = changed_copy(dataset, tmp_path / "data", folder, change)
    with pytest.raises(HwpgtError, match=f"differs in: {folder}"):
        train_parser([data], tuned, BRIEFEST, "cpu")


def test_a_moved_document_is_the_same_data(dataset, tuned, tmp_path):
    weights = (tuned / "parser.safetensors").read_bytes()
    data = changed_copy(dataset, tmp_path / "data", "tables", lambda row: row.update(source="new"))
    train_parser([data], tuned, BRIEFEST, "cpu")
    assert (tuned / "parser.safetensors").read_bytes() == weights


def test_shards_of_one_name_size_and_time_are_told_apart(dataset, tmp_path):
    datasets = []
    for name in "ab":
        root = shutil.copytree(dataset, tmp_path / name)
        shard = root / "tables" / "drawn.parquet"
        table = pq.read_table(shard).slice(0, 1)
        pq.write_table(table.set_column(2, "sha256", [[name]]), shard, compression="none")
        os.utime(shard, (0, 0))
        datasets.append(Dataset.open(root))
    examples = load_examples(datasets, ["a", "b"], tmp_path / "cache", no_progress, [False])
    assert [document for document, _ in examples.tables] == ["a", "b"]


def test_the_wording_and_glyphs_of_a_held_out_print_are_not_learnt(dataset, tmp_path, monkeypatch):
    used = write_pdf(tmp_path / "other.pdf", "청년 창업 지원 사업 공고")
    write_pdf(tmp_path / "held.pdf", TEXTS["validation"])
    collect_glyphs([tmp_path], tmp_path / "glyphs")
    banks = []

    def watched(network, bank, *others):
        banks.append(bank)
        return reading_phase(network, bank, *others)

    monkeypatch.setattr("hwpgt.stages.train.reading_phase", watched)
    settings = replace(BRIEFEST, glyphs=str(tmp_path / "glyphs"))
    trained = train_parser([dataset], tmp_path / "out", settings, "cpu")
    assert banks[0].texts == ["청년 창업 지원 사업 공고"]
    assert {char for face in banks[0].printed for char in face.glyphs} == set(
        "청년창업지원사업공고"
    )
    added = (
        load_model(trained.weights)[0].trained_on.documents - load_model()[0].trained_on.documents
    )
    assert {document.sha256 for document in added} == {"train", used}


def test_a_glyph_file_that_names_no_pdf_keeps_its_wording(tmp_path):
    pq.write_table(pa.Table.from_pylist([{"face": None, "text": "예산"}]), tmp_path / "glyphs")
    pdfs = glyph_file_pdfs(tmp_path / "glyphs")
    assert GlyphBank.gather(tmp_path / "glyphs", pdfs).texts == ["예산"]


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
    write_pdf(tmp_path / "print.pdf", "예산 △12")
    assert collect_glyphs([tmp_path], tmp_path / "glyphs").n_glyphs == 5
    bank = GlyphBank.gather(tmp_path / "glyphs")
    assert bank.texts == ["예산 △12"]
    glyph = bank.printed[0].glyph("예")
    assert -48 < glyph.top_px < -30
    assert glyph.advance_px == pytest.approx(45, abs=3)


def test_a_file_that_is_no_pdf_is_named(tmp_path):
    (tmp_path / "notes.pdf").write_text("notes")
    with pytest.raises(HwpgtError, match=r"notes\.pdf cannot be read"):
        collect_glyphs([tmp_path], tmp_path / "glyphs")


def test_a_recipe_sets_options_and_those_given_win(dataset, tmp_path):
    (tmp_path / "held.txt").write_text("train.hwp")
    recipe = tmp_path / "recipe.toml"
    text = 'split = "validation"\nhold-out = "held.txt"\nreading-steps = 9\nstructure-steps = 0'
    recipe.write_text(text, "utf-8-sig")
    command = [
        "train",
        "parser",
        str(dataset),
        "-o",
        str(tmp_path / "out"),
        "--recipe",
        str(recipe),
    ]
    result = CliRunner().invoke(main, [*command, "--reading-steps", "1"])
    assert result.exit_code == 0, result.output
    run = json.loads((tmp_path / "out" / "training.json").read_text())
    assert (run["reading_steps"], run["structure_steps"], run["splits"]) == (1, 0, ["validation"])
    added = (
        load_model(tmp_path / "out")[0].trained_on.documents - load_model()[0].trained_on.documents
    )
    assert {document.sha256 for document in added} == {"validation"}

    for text, message in (("steps = 1", "no option --steps"), ("seed = -1", "-1"), ("=", "TOML")):
        recipe.write_text(text)
        result = CliRunner().invoke(main, command)
        assert (result.exit_code, message in result.output) == (2, True)


@pytest.mark.parametrize(
    "recipe", sorted(Path(__file__).parents[2].glob("recipes/*.toml")), ids=lambda p: p.name
)
def test_each_shipped_recipe_starts_from_nothing_and_holds_publishers_out(recipe):
    command = train_command.commands[recipe.stem]
    given = command.make_context("train", ["dataset", "--recipe", str(recipe)]).params
    assert given["from_scratch"]
    assert Path(given["hold_out"]).is_file()
