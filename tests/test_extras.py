"""The default paths need no optional package, and the others name the extra that they need."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from PIL import Image

import hwpgt
from hwpgt.errors import HwpgtError
from hwpgt.extraction.bros.network import Network, to_bytes
from hwpgt.extraction.bros.weights_file import WEIGHTS_NAME
from hwpgt.parsers.load import load_parser
from hwpgt.parsers.tatr import load_detector
from hwpgt.training.bros.settings import BrosSettings
from tests.extraction.bros.tables import BUDGET, TINY, labelled, write_dataset

OPTIONAL = ("transformers", "tokenizers", "huggingface_hub", "pdf2image")
INSTALL = r"pip install 'hwpgt\[transformers\]'"
DEFAULT_PATHS = """
import json, sys
from pathlib import Path
import hwpgt
from hwpgt.training.bros.settings import BrosSettings

hwpgt.build(sys.argv[1], "data", workers=1)
row = max(hwpgt.Dataset.open("data").rows("tables"), key=lambda row: len(row["cells"]))
Path("table.png").write_bytes(row["image"]["bytes"])
[parsed], [extracted] = hwpgt.parse("table.png"), hwpgt.extract_images("table.png")
hwpgt.train_bros("labels", "weights", BrosSettings(steps=1, batch_tokens=32), "cpu")
print(json.dumps([parsed.was_read, [record.value for record in extracted.records]]))
"""


def test_building_parsing_extracting_and_training_need_nothing_optional(tmp_path, samples):
    blocked, programs = tmp_path / "blocked", tmp_path / "programs"
    blocked.mkdir()
    programs.mkdir()
    # Files, so that worker processes cannot import them either.
    for module in OPTIONAL:
        (blocked / f"{module}.py").write_text(f"raise ModuleNotFoundError('{module} is blocked')")
    for program in ("fc-list", "fc-match"):
        (programs / program).symlink_to(shutil.which(program))
    write_dataset(tmp_path / "labels", train=[labelled(BUDGET)])
    paths = {"PYTHONPATH": f"{blocked}{os.pathsep}{samples.parent}", "PATH": str(programs)}
    done = subprocess.run(
        [sys.executable, "-c", DEFAULT_PATHS, samples / "budget.hwp"],
        cwd=tmp_path,
        env=os.environ | paths,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    was_read, values = json.loads(done.stdout)
    assert was_read
    assert "328,175" in values
    assert (tmp_path / "weights" / WEIGHTS_NAME).exists()


@pytest.fixture
def without_extras(monkeypatch):
    for module in OPTIONAL:
        monkeypatch.setitem(sys.modules, module, None)


def test_tatr_names_the_extra(without_extras):
    with pytest.raises(HwpgtError, match=f"--parser tatr needs .*{INSTALL}"):
        load_parser("tatr")


def test_a_plug_in_needs_the_extra_only_to_find_tables_on_pages(without_extras):
    load_detector.cache_clear()
    parser = load_parser(lambda _: [["a"]])
    images = [Image.new("RGB", (50, 50), "white")]
    assert parser.parse_crops(images)[0].tables[0].cells[0].text == "a"
    with pytest.raises(HwpgtError, match=f"--own-detection.*{INSTALL}"):
        parser.parse_pages(images)


def test_weights_from_a_bert_name_the_extra_before_any_work(tmp_path, without_extras):
    (tmp_path / WEIGHTS_NAME).write_bytes(to_bytes(Network(replace(TINY, word_pieces="{}"))))
    with pytest.raises(HwpgtError, match=INSTALL):
        hwpgt.load_extractor(tmp_path)
    data = write_dataset(tmp_path / "data", train=[labelled(BUDGET)])
    for init in (tmp_path, tmp_path / "some-bert"):
        with pytest.raises(HwpgtError, match=INSTALL):
            hwpgt.train_bros(data, tmp_path / "out", BrosSettings(init=str(init)))
    assert not (tmp_path / "out").exists()
