"""How well tables are located by rules and text alone, with Hancom's cell clips as the answer.

python -m benchmarks.printed_routes CORPUS [--only 'check/*']
"""

import csv
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

import click
import pymupdf

from hwpgt.hwp.read import read_document
from hwpgt.table import Box
from hwpgt.truth.printed.by_clips import clipped_parts
from hwpgt.truth.printed.by_rules import ruled_parts
from hwpgt.truth.printed.locate import scales_by_type, scales_by_windows
from hwpgt.truth.printed.pages import read_sheets
from hwpgt.truth.printed.parts import targets_of
from hwpgt.truth.printed.search import Continuation, Search

SAME_EDGE_PT = 2.0


def prints_in(corpus: Path, only: str) -> Iterator[tuple[str, Path]]:
    """Yield the real documents that have a PDF. Format twins share one print, and count once."""
    with (corpus / "manifest.tsv").open(encoding="utf-8") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t"))
    sources: dict[Path, str] = {}
    for row in rows:
        pdf = (corpus / row["path"]).with_suffix(".pdf")
        is_real = row["kind"] == "real" and row["format"] != "pdf"
        if is_real and pdf.exists() and fnmatch(row["path"], only):
            sources.setdefault(pdf, row["path"])
    return ((source, pdf) for pdf, source in sources.items())


def boxes_of(continuation: Continuation) -> dict[tuple[int, int], Box]:
    return {
        (part.page, s.slot.cell_index): s.box_pt for part in continuation.parts for s in part.cells
    }


def verdict(known: Continuation, found: Continuation | None) -> str:
    if not found or not found.complete:
        return "not found, or not to its end"
    theirs, ours = boxes_of(known), boxes_of(found)
    agrees = theirs.keys() == ours.keys() and all(
        abs(a - b) <= SAME_EDGE_PT
        for key in ours
        for a, b in zip(ours[key], theirs[key], strict=True)
    )
    return f"every edge within {SAME_EDGE_PT:g} pt" if agrees else "placed differently"


@click.command()
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", default="*", help="A pattern for the documents' paths.")
def main(corpus: Path, only: str) -> None:
    verdicts = Counter[str]()
    for source, path in prints_in(corpus, only):
        document = read_document((corpus / source).read_bytes())
        with pymupdf.open(path) as pdf:
            sheets, targets = read_sheets(pdf), targets_of(document)
        clips = Search(targets, sheets, scales_by_windows(document, targets, sheets), clipped_parts)
        rules = Search(targets, sheets, scales_by_type(document, targets, sheets), ruled_parts)
        clips.run()
        rules.run()
        verdicts.update(
            verdict(known, rules.continuations.get(target))
            for target, known in clips.continuations.items()
            if known.complete and min(target.table.n_rows, target.table.n_cols) >= 2
        )
    for name, count in verdicts.most_common():
        print(f"{name}: {count} of {verdicts.total()} tables of 2×2 or more")


if __name__ == "__main__":
    main()
