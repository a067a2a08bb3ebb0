"""A run's report.html, which the templates draw from its summary, its trend and its tables.

The page lists every table, and holds the worst in full, so that it still serves if it is sent on
alone. It loads the others from `report_files/`.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

from hwpgt.dataset.inventory import file_sha256
from hwpgt.dataset.runs.digests import STORED, StoredRow
from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.info import Track
from hwpgt.dataset.runs.inputs import BATCH_IMAGES, ImageBatch, batches_of
from hwpgt.dataset.runs.scope import Scope
from hwpgt.dataset.runs.summary import Summary
from hwpgt.dataset.store import Dataset, stable_id
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.execution.pool import Runner, runner_for
from hwpgt.execution.progress import progress
from hwpgt.formats.stored_images import decode_rgb
from hwpgt.metrics.gate import WorseTable
from hwpgt.report.files import Contents, ReportFiles, pictured_folders, small_digest, to_json
from hwpgt.report.items import ITEM_KINDS, Json
from hwpgt.report.listing import choose, list_lines, packed
from hwpgt.report.page import link, render_page
from hwpgt.report.pictures import Picture, too_large
from hwpgt.report.trend import find_trend

PICTURE_BYTES_PER_DETAIL = 80_000
ITEM_CPU_S = 0.005
SHRINK_CPU_S = 0.035

Job = TypeVar("Job")
Result = TypeVar("Result")


def run_report(
    dataset: Dataset, run: Run, details: int, page: Path, folder: Path | None, runner: Runner
) -> str:
    """The HTML for the file at `page`, with `details` tables in it. All go into `folder`."""
    summary, verdict = run.summary(), run.verdict()
    worse = verdict.worse_tables if verdict else ()
    digest = _digest(summary, worse, details)
    with TemporaryDirectory() as scratch:
        files = ReportFiles(folder.absolute() if folder else Path(scratch))
        if not (contents := files.recall(digest)):
            scope = run.scope(dataset)
            lines = list_lines(scope, run, summary, worse)
            chosen = choose(lines, [*summary.extractions], details)
            maker = _Maker(lines, lines if folder else chosen, chosen, files, runner)
            contents = maker.contents(scope, run, summary, details * PICTURE_BYTES_PER_DETAIL)
            files.keep(digest, contents)
        pictures = {name: Picture.of(files.read(own)).uri for name, own in contents.held.items()}
    return render_page(
        "run.html",
        dataset=dataset.root.resolve().name,
        summary=summary,
        verdict=verdict,
        trend=find_trend(dataset, run, page),
        data=contents.data,
        pictures=pictures,
        details=details,
        folder=folder and link(folder, page),
    )


def _digest(summary: Summary, worse: Sequence[WorseTable], details: int) -> str:
    """It hashes all that the contents are made from, this package's code included."""
    code = map(file_sha256, sorted(Path(__file__).parent.glob("*.py")))
    extractions = (each.digest for each in summary.extractions.values())
    scores = summary.signature, summary.truth_digest, summary.files_digest
    return stable_id(*code, *scores, *extractions, worse, details)


# The workers' jobs


class _ItemJob(NamedTuple):
    kind: str
    batch: ImageBatch
    chosen: Collection[str]


class _Items(NamedTuple):
    script: str
    fault_kinds: dict[str, list[str]]
    """It has every id of the batch."""
    chosen: dict[str, Json]


def _write_items(files: ReportFiles, job: _ItemJob) -> _Items:
    id_column, columns, make = ITEM_KINDS[job.kind]
    items = {row[id_column]: make(row) for row in job.batch.columns(id_column, *columns)}
    return _Items(
        files.add_script({job.kind: items}),
        {i: sorted({fault.kind for fault in item.get("faults", ())}) for i, item in items.items()},
        {i: item for i, item in items.items() if i in job.chosen},
    )


def _write_pictures(files: ReportFiles, rows: Sequence[tuple[str, StoredRow]]) -> list[str]:
    return [files.add_picture(digest, Picture.of(row.read()["bytes"])) for digest, row in rows]


def _write_small_copy(files: ReportFiles, name: str) -> str:
    data = files.read(name)
    smaller = min(Picture.of(data), Picture.small(decode_rgb(data)), key=lambda p: len(p.data))
    return files.add_picture(small_digest(name), smaller)


class _Maker(NamedTuple):
    """Has the workers write the lines' items and pictures, and notes in each where they are."""

    lines: Mapping[str, Json]
    wanted: Collection[str]
    chosen: set[str]
    """The page itself is to hold these."""
    files: ReportFiles
    runner: Runner

    def contents(self, scope: Scope, run: Run, summary: Summary, picture_bytes: int) -> Contents:
        shards = {"cells": run.pairs_file}
        shards |= {words: run.extractions(words).pairs_file for words in summary.extractions}
        shards |= {"extras": run.pages_file} if summary.info.track != "crops" else {}
        cpu_s = ITEM_CPU_S * len(self.wanted) * len(shards)
        names = self._pictures(scope, summary.info.track, cpu_s)
        for line_id, name in names.items():
            self.lines[line_id]["picture"] = name
        held = {name: name for line_id, name in names.items() if line_id in self.chosen}
        large = too_large({name: self.files.size(name) for name in held}, picture_bytes)
        present = self.files.names()
        due = [name for name in large if small_digest(name) not in present]
        cpu_s += SHRINK_CPU_S * len(due)
        held |= {name: present[small_digest(name)] for name in set(large).difference(due)}
        held |= dict(zip(due, self._map(_write_small_copy, due, cpu_s), strict=True))
        items, scripts = self._items(shards, cpu_s)
        data = to_json(packed(self.lines) | {"items": items, "scripts": scripts})
        return Contents(data, held, [*scripts, *names.values()])

    def _pictures(self, scope: Scope, track: Track, cpu_s: float) -> dict[str, str]:
        """Return the name of each line's picture. One that is among the files is not even read."""
        present, digests = self.files.names(), {}
        due: dict[str, StoredRow] = {}
        for folder in pictured_folders(track) if self.wanted else ():
            for row in Scope(scope.source).rows(folder, STORED, "image_digest"):
                if row[STORED].id in self.wanted:
                    digests[row[STORED].id] = digest = row["image_digest"]
                    if digest not in present:
                        due.setdefault(digest, row[STORED])
        rows = [*due.items()]
        jobs = [rows[start : start + BATCH_IMAGES] for start in range(0, len(rows), BATCH_IMAGES)]
        written = chain.from_iterable(self._map(_write_pictures, jobs, cpu_s))
        present |= dict(zip(due, written, strict=True))
        return {line_id: present[digest] for line_id, digest in digests.items()}

    def _items(self, shards: Mapping[str, Path], cpu_s: float) -> tuple[Json, list[str]]:
        """Return the chosen items by their kind, and the names of the scripts with all of them."""
        jobs = [job for kind, shard in shards.items() for job in self._item_jobs(kind, shard)]
        items: dict[str, Json] = {kind: {} for kind in shards}
        scripts: list[str] = []
        for job, made in zip(jobs, self._map(_write_items, jobs, cpu_s), strict=True):
            items[job.kind] |= made.chosen
            for line_id, kinds in made.fault_kinds.items():
                line = self.lines[line_id]
                line.setdefault("scripts", {})[job.kind] = len(scripts)
                line |= {"faults": kinds} if kinds else {}
            scripts.append(made.script)
        return items, scripts

    def _item_jobs(self, kind: str, shard: Path) -> Iterator[_ItemJob]:
        id_column = ITEM_KINDS[kind].id_column
        for batch in batches_of([shard], id_column, (), lambda row: row[id_column] in self.wanted):
            ids = (row[id_column] for row in batch.columns(id_column))
            yield _ItemJob(kind, batch, self.chosen.intersection(ids))

    def _map(
        self, work: Callable[[ReportFiles, Job], Result], jobs: Sequence[Job], cpu_s: float
    ) -> Iterator[Result]:
        results = runner_for(self.runner, cpu_s).map(partial(work, self.files), jobs)
        for result in progress(results, "report", len(jobs)):
            if isinstance(result, DocumentError):
                raise HwpgtError(f"The report could not be written: {result.message}.")
            yield result
