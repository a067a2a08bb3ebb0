"""The three built-in parsers side by side: `python -m benchmarks.parsers DATASET`.

Accuracy is on the printed data and form tables. It comes from the runs `benchmark-PARSER-PART`,
which are made if they are missing and reused if they are not. Speed and memory are measured anew
each time: every parser gets the same seeded sample, one thread and a process of its own.
"""

import argparse
import io
import os
import random
import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from PIL import Image

from hwpgt.dataset.runs.info import Selection, Track
from hwpgt.dataset.runs.summary import Summary
from hwpgt.dataset.store import ORIGINAL, Dataset
from hwpgt.parsers.load import ParserOptions, load_parser
from hwpgt.parsers.plugins.img2table_peer import Img2Table
from hwpgt.stages.predict import predict
from hwpgt.table import UNSCORED_KINDS, Parsed

PARSERS = ("hwpgt", "tatr", "img2table")
PARTS: dict[str, tuple[Track, str]] = {
    "crops": ("crops", ORIGINAL),
    "scan": ("crops", "scan"),
    "pages": ("pages", ORIGINAL),
}
METRICS = (
    "numeric_cell_match",
    "triangle_cell_match",
    "cell_match",
    "exact_structure",
    "teds",
    "row_shift_rate",
)


def accuracy(dataset: Path, parser: str, part: str, options: ParserOptions) -> dict[str, str]:
    track, variant = PARTS[part]
    selection = Selection(origins=("printed",), variants=(variant,))
    run = f"benchmark-{parser}-{part}"
    # Every parser gets the same tables, even those that only one of them was trained on.
    summary = predict(
        dataset,
        parser,
        run,
        options=options,
        track=track,
        selection=selection,
        include_trained=True,
    )
    totals = summary.totals
    figures = {name: getattr(totals, name) for name in METRICS}
    if part == "pages":
        figures["detection F1"] = detection_f1(summary)
    counts = f"{totals.tables} / {totals.numeric_cells} / {totals.triangle_cells}"
    return {f"{part}: tables / numeric / △": counts} | {
        f"{part}: {name}": "n/a" if value is None else f"{value:.4f}"
        for name, value in figures.items()
    }


def detection_f1(summary: Summary) -> float | None:
    found = summary.detection
    if not found or not found.true_tables:
        return None
    return 2 * found.found_tables / (found.true_tables + found.found_tables + found.extra_tables)


def sample_images(dataset: Path, size: int) -> list[bytes]:
    images = {
        row["table_id"]: row["image"]["bytes"]
        for row in Dataset.open(dataset).rows("tables")
        if (row["origin"], row["variant"]) == ("printed", ORIGINAL)
        and row["kind"] not in UNSCORED_KINDS
    }
    return [images[id_] for id_ in random.Random(0).sample(sorted(images), min(size, len(images)))]


def speed(parser: str, images: list[bytes], options: ParserOptions) -> dict[str, str]:
    """Time the parser, with decoding and Tesseract's processes but not loading or warming up."""
    # A plug-in's own process would hide its time and memory from this one.
    engine = Img2Table() if parser == "img2table" else load_parser(parser, options)
    engine.parse_crops(_decoded(images if options.device == "cuda" else images[:1]))
    before = os.times()
    answers = engine.parse_crops(_decoded(images))
    spent = [now - then for now, then in zip(os.times(), before, strict=True)]
    peak_kib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    figures = {
        "tables per CPU second": f"{len(images) / sum(spent[:4]):.2f}",
        "tables per second": f"{len(images) / spent[4]:.2f}",
        "peak memory, MB": f"{peak_kib * 1024 / 1e6:.0f}",
    }
    if options.device == "cuda" and parser == "hwpgt":
        on_cpu = load_parser(parser, ParserOptions("cpu")).parse_crops(_decoded(images))
        ours, theirs = _cells(answers), _cells(on_cpu)
        figures["cells as on the CPU"] = f"{len(ours & theirs)} of {len(theirs)}"
    return figures


def _decoded(images: list[bytes]) -> list[Image.Image]:
    return [Image.open(io.BytesIO(image)).convert("RGB") for image in images]


def _cells(answers: list[Parsed]) -> set[tuple[int, range, range, str]]:
    return {
        (index, cell.rows, cell.cols, cell.text)
        for index, answer in enumerate(answers)
        for table in answer.tables
        for cell in table.cells
    }


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("dataset", type=Path, help="the part `scan` needs --variant scan")
    arguments.add_argument("--parsers", nargs="+", default=PARSERS, choices=PARSERS)
    arguments.add_argument("--parts", nargs="*", default=list(PARTS), choices=list(PARTS))
    arguments.add_argument(
        "--baseline-parts",
        nargs="*",
        default=["crops"],
        choices=list(PARTS),
        help="for tatr and img2table, which take several minutes a part",
    )
    arguments.add_argument("--sample", type=int, default=40, help="how many tables to time")
    arguments.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    arguments.add_argument("--threads", default="1", help="that each parser may use")
    given = arguments.parse_args()
    options = ParserOptions(device=given.device)
    os.environ |= {
        "OMP_NUM_THREADS": given.threads,
        "OMP_THREAD_LIMIT": "1",
        "OPENCV_FOR_THREADS_NUM": "1",
    }

    columns: dict[str, dict[str, str]] = {parser: {} for parser in given.parsers}
    # First, while this process is small: a child's peak memory starts from its parent's.
    images = sample_images(given.dataset, given.sample)
    for parser, column in columns.items() if images else ():
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            column |= process.submit(speed, parser, images, options).result()
    for parser, column in columns.items():
        for part in given.parts if parser == "hwpgt" else given.baseline_parts:
            column |= accuracy(given.dataset, parser, part, options)

    print("| |", " | ".join(columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for name in dict.fromkeys(name for column in columns.values() for name in column):
        print(
            f"| {name} |",
            " | ".join(column.get(name, "not run") for column in columns.values()),
            "|",
        )


if __name__ == "__main__":
    main()
