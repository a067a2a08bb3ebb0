"""Scores records from images against labelled facts, for the rules and for BROS side by side.

python -m benchmarks.facts FACTS CORPUS [--extractor rules --extractor bros] [--faults]

FACTS has a JSON line for each table: its `pdf` in CORPUS, its `page` from 0, and its `facts`. Each
of those has a `box_pt`, a `value`, `headers`, `optional_headers`, a `unit` and `unit_unclear`. The
whole page is drawn and given to `hwpgt extract` as an image, so finding the table counts too.

A record is right if it has the value, all the headers, none beyond the optional ones, and the unit
unless that is unclear. Headers are compared by their letters and digits, without note marks.
"""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click
from PIL import Image

from hwpgt.extraction.records import Record
from hwpgt.korean.note_marks import without_footnotes
from hwpgt.korean.quantities import value_in
from hwpgt.korean.values import equal
from hwpgt.pdf.document import open_print, rasterise
from hwpgt.stages.extract.images import extract_images
from hwpgt.table import PT_PER_INCH, Box

REACH_PT = 2.0
CAUSES = ("no record", "value", "missing header", "extra header", "unit")
ONLY_A_YEAR = "of the wrong, only by a year"
"""Labellers differ on whether, and how, `23.1/4` gives its year to `2/4`. It counts as wrong."""
_YEAR = re.compile(r"(19|20)?\d\d년?")

Fact = Mapping[str, Any]


def letters(text: str) -> str:
    bare = unicodedata.normalize("NFKC", without_footnotes(text, ()))
    # ❶ and ➊ are drawn alike.
    return "".join(str(unicodedata.digit(char, char)) for char in bare if char.isalnum())


def faults(fact: Fact, records: Sequence[Record], dpi: int) -> tuple[list[str], Record | None]:
    """Return what is wrong with the best of the records in the fact's place, and that record."""
    place = Box(*fact["box_pt"]).grown(REACH_PT).scaled(dpi / PT_PER_INCH)
    there = [r for r in records if place.holds(*r.box.centre) or r.box.holds(*place.centre)]
    judged = [(_faults_of(fact, record), record) for record in there]
    return min(judged, key=lambda each: len(each[0]), default=(["no record"], None))


def _faults_of(fact: Fact, record: Record) -> list[str]:
    missing, extra = _header_faults(fact, record)
    unit, wanted = (_spelt(each or "") for each in (record.unit, fact["unit"]))
    # A value such as `3명` has its unit, whether or not the label gives that again.
    is_spelt_in_value = not wanted and unit in _spelt(fact["value"])
    wrong = {
        "value": not equal(value_in(fact["value"], ()), value_in(record.value, ())),
        "missing header": missing,
        "extra header": extra,
        "unit": not (fact["unit_unclear"] or unit == wanted or is_spelt_in_value),
    }
    return [cause for cause, holds in wrong.items() if holds]


def _header_faults(fact: Fact, record: Record) -> tuple[set[str], set[str]]:
    given = set(map(letters, (*record.row_headers, *record.column_headers, *record.keys))) - {""}
    needed = set(map(letters, fact["headers"])) - {""}
    return needed - given, given - needed - set(map(letters, fact["optional_headers"]))


def _spelt(unit: str) -> str:
    return "".join(unicodedata.normalize("NFKC", unit).split())


def _is_only_a_year(fact: Fact, record: Record, causes: Sequence[str]) -> bool:
    differing = set().union(*_header_faults(fact, record))
    are_headers = bool(causes) and all(cause.endswith("header") for cause in causes)
    return are_headers and all(map(_YEAR.fullmatch, differing))


def count(fact: Fact, records: Sequence[Record], dpi: int, shows_faults: bool) -> Counter[str]:
    causes, record = faults(fact, records, dpi)
    counts = Counter(["facts", *(causes or ["right"])])
    counts[ONLY_A_YEAR] += bool(record and _is_only_a_year(fact, record, causes))
    counts["wrong, and marked doubtful"] += bool(causes and record and record.doubtful)
    counts["right, but marked doubtful"] += bool(not causes and record and record.doubtful)
    if causes and shows_faults:
        got = record and (record.value, *record.keys, *record.row_headers, *record.column_headers)
        wanted = (fact["value"], *fact["headers"])
        print(f"{', '.join(causes)}: {wanted} {fact['unit']} ≠ {got} {record and record.unit}")
    return counts


def _pages(path: Path, corpus: Path, dpi: int) -> Iterator[tuple[Image.Image, list[Fact]]]:
    on_page: dict[tuple[str, int], list[Fact]] = defaultdict(list)
    for line in path.read_text("utf-8").splitlines():
        table = json.loads(line)
        on_page[table["pdf"], table["page"]] += table["facts"]
    for (name, page), facts in on_page.items():
        with open_print(corpus / name) as pdf:
            yield Image.fromarray(rasterise(pdf[page], dpi)), facts


@click.command()
@click.argument("facts", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--extractor", "extractors", multiple=True, default=("rules", "bros"))
@click.option("--dpi", default=200)
@click.option("--faults", "shows_faults", is_flag=True, help="Print each wrong record.")
def main(
    facts: Path, corpus: Path, extractors: Sequence[str], dpi: int, shows_faults: bool
) -> None:
    images, labels = zip(*_pages(facts, corpus, dpi), strict=True)
    totals = {name: Counter[str]() for name in extractors}
    for name, total in totals.items():
        files = extract_images(list(images), page=True, extractor=name)
        for file, on_page in zip(files, labels, strict=True):
            for fact in on_page:
                total.update(count(fact, file.records, dpi, shows_faults))
    print(f"{'':30}" + "".join(f"{name:>12}" for name in totals))
    print(
        f"{'wholly right':30}"
        + "".join(f"{t['right'] / t['facts']:12.1%}" for t in totals.values())
    )
    doubts = ("wrong, and marked doubtful", "right, but marked doubtful")
    for row in ("facts", "right", *CAUSES, ONLY_A_YEAR, *doubts):
        print(f"{row:30}" + "".join(f"{total[row]:12}" for total in totals.values()))


if __name__ == "__main__":
    main()
