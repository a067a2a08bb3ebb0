"""Tiny documents, and what a dataset holds, for tests that compare one run with another."""

import hashlib

import pyarrow.parquet as pq

from hwpgt.dataset.inventory import incoming_rows, install
from hwpgt.dataset.schema import FOLDERS
from hwpgt.synth import write_hwpx
from hwpgt.synth.build import document, table

WORDS = ("인건비", "운영비", "사업비", "시설비", "출연금", "예비비")
PARSERS = """
import os
from pathlib import Path

HTML = "<table><tr><td>구분</td><td>금액</td></tr><tr><td>합계</td><td>{}</td></tr></table>"

def right(image):
    return HTML.format("-1234")

def wrong(image):
    return HTML.format("1234")

def as_its_weights_say(image):
    return HTML.format(Path("weights.txt").read_text())

def by_its_pixels(image):
    with Path("parsed.log").open("a") as log:
        print(os.getpid(), file=log)
    return HTML.format(sum(image.convert("L").tobytes()))
"""


def write_papers(folder, words):
    """One for each word, with one table, whose amount the parser `right` reads."""
    folder.mkdir(exist_ok=True)
    paths = [folder / f"{WORDS.index(word)}.hwpx" for word in words]
    for path, word in zip(paths, words, strict=True):
        rows = [["구분", "금액"], [word, "△1,234"]]
        path.write_bytes(write_hwpx(document(f"{word} 현황 보고", table(rows))))
    return paths


def relabel(dataset, rows, name="tables/part-00000.parquet"):
    """Replaces a built shard as a build would, so that readers do not take it for damage."""
    with incoming_rows(dataset, name, FOLDERS[name.split("/")[0]]) as shard:
        for row in rows:
            shard.add(row)
    install(dataset, [name], ())


def contents(dataset):
    """Every row as a plain reader sees it, and the PDFs' names."""
    rows = {name: pq.read_table(dataset / name, use_threads=False).to_pylist() for name in FOLDERS}
    digests = {
        name: sorted(hashlib.sha256(repr(row).encode()).hexdigest() for row in rows[name])
        for name in rows
    }
    return digests | {"pdf": sorted(path.name for path in dataset.glob("pdf/*"))}
