"""`hwpgt export`: a dataset in a format that others' training code reads.

1. `batches` parts the selected rows into batches.
2. Workers give each batch to the format's `Exporter`, which writes its samples' own files.
3. The exporter writes the files that list the samples, in the dataset's order.
4. `folder` puts all of it in the place of an earlier export.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from hwpgt.dataset.runs.info import Selection, names
from hwpgt.dataset.runs.scope import count_images
from hwpgt.dataset.schema import FOLDERS
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DocumentError, HwpgtError, check_choice
from hwpgt.execution.pool import InProcess, Runner, StagePool, runner_for
from hwpgt.execution.progress import progress
from hwpgt.formats import DEFAULT_KINDS, EXPORTERS, KINDS
from hwpgt.formats.samples import Counts, Entry, Exporter, Samples, Tally
from hwpgt.stages.export.batches import Batch, plan_batches
from hwpgt.stages.export.folder import export_folder


@dataclass(frozen=True, slots=True)
class ExportSummary:
    folder: str
    format: str
    tables: Tally
    pages: Tally
    lines: Tally
    without_header: int
    """This counts the written tables that have no header row, in a format that has headers."""

    def tallies(self) -> dict[str, Tally]:
        return {"tables": self.tables, "pages": self.pages, "lines": self.lines}

    def to_dict(self) -> dict[str, Any]:
        tallies = {
            name: {"written": dict(tally.written), "left_out": dict(tally.left_out)}
            for name, tally in self.tallies().items()
        }
        about = {"folder": self.folder, "format": self.format}
        return about | tallies | {"without_header": self.without_header}


def export(
    dataset: str | Path,
    folder: str | Path,
    format: str,
    *,
    splits: Sequence[str] = (),
    origins: Sequence[str] = (),
    variants: Sequence[str] = (),
    kinds: Sequence[str] = (),
    keep_flagged: bool = False,
    tokenizer: str | None = None,
    track: str | None = None,
    answer: str | None = None,
    prompt: str | None = None,
    license: str | None = None,
    workers: int | None = None,
) -> ExportSummary:
    """Write the dataset into `folder`, which is new, empty, or an earlier export to replace.

    An empty filter lets everything through, except that layout tables must be asked for.
    `tokenizer` is a hub name or a folder, whose ids the spade format then has. `track`, `answer`
    and `prompt` are the chat format's, and `license` goes on the huggingface format's card.
    The files are the same for any number of `workers`.
    """
    options = {"track": track, "answer": answer, "prompt": prompt}
    exporter = _exporter(format, options | {"tokenizer": tokenizer, "license": license})
    for kind in (kinds := names(kinds) or DEFAULT_KINDS):
        check_choice("kind", kind, KINDS)
    data, target = Dataset.open(dataset), Path(folder)
    if any(target.resolve().is_relative_to((data.root / part).resolve()) for part in FOLDERS):
        raise HwpgtError(f"{folder} would be read as rows of the dataset. Name another folder.")
    selection = Selection(origins, splits, variants)
    count_images(data, "crops" if "tables" in exporter.folders else "pages", selection)
    batches = [
        batch
        for name in exporter.folders
        for batch in plan_batches(data, name, selection, exporter.batch_rows)
    ]
    counts = Counts()
    # The workers must have stopped before a failed export's files are removed.
    with export_folder(target) as staging, StagePool(workers) as pool:
        cpu_s = exporter.row_cpu_s * sum(len(batch.ids) for batch in batches)
        runner: Runner = runner_for(pool, cpu_s) if pool.size > 1 else InProcess()
        work = partial(_write_batch, exporter, staging.absolute(), kinds, keep_flagged)
        results = progress(runner.map(work, batches), "exporting", len(batches))
        exporter.finish(_entries(results, counts), staging, data.manifest())
        if not (counts.tables.written or counts.pages.written):
            left_out = counts.tables.left_out + counts.pages.left_out
            reasons = ", ".join(f"{count} {reason}" for reason, count in left_out.items())
            raise HwpgtError(f"No table can be exported as {format}. Left out: {reasons}.")
    tallies = counts.tables, counts.pages, counts.lines
    return ExportSummary(str(target), format, *tallies, counts.without_header)


def _exporter(format: str, options: Mapping[str, str | None]) -> Exporter:
    check_choice("format", format, EXPORTERS)
    writer: type[Exporter] = import_module(f"hwpgt.formats.{format}").Writer
    given = {name: value for name, value in options.items() if value}
    if foreign := given.keys() - {field.name for field in fields(writer)}:
        raise HwpgtError(f"The {format} format takes no --{min(foreign)}.")
    return writer(**given)


def _write_batch(
    exporter: Exporter, folder: Path, kinds: Sequence[str], keep_flagged: bool, batch: Batch
) -> tuple[list[Entry], Counts]:
    samples = Samples(batch, folder, kinds, keep_flagged)
    exporter.write(samples)
    return samples.entries, samples.counts


def _entries(
    results: Iterator[tuple[list[Entry], Counts] | DocumentError], total: Counts
) -> Iterator[Entry]:
    """Yield each batch's entries, and add its counts to the total."""
    for result in results:
        if isinstance(result, DocumentError):
            raise HwpgtError(f"The export failed, and nothing was replaced: {result}")
        entries, counts = result
        total.add(counts)
        yield from entries
