"""`hwpgt build` and `hwpgt repair`: turn documents into verified, labelled images.

`plan` decides which documents are due, workers do `jobs` on them and stage the `rows`, and this
module commits those to the dataset. A rerun does only what has changed.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from hwpgt.dataset.checks import loss_lines
from hwpgt.dataset.index import DocumentIndex
from hwpgt.dataset.inventory import PDF
from hwpgt.dataset.leftovers import leftovers
from hwpgt.dataset.parts import clear_staging, losses, staging_folder
from hwpgt.dataset.repair import accept_losses, changing
from hwpgt.dataset.runs.info import names
from hwpgt.dataset.shards import make_folder
from hwpgt.dataset.store import Dataset
from hwpgt.dataset.yields import Yield, count_yields
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.execution.pool import DOCUMENT_LIMITS, Limits, LocalRunner, Runner
from hwpgt.execution.progress import progress
from hwpgt.paths import Paths
from hwpgt.render.fonts import font_digests
from hwpgt.stages.align import refresh
from hwpgt.stages.build.jobs import label
from hwpgt.stages.build.plan import (
    Failure,
    Found,
    PlannedDocument,
    Planner,
    Pruner,
    find,
    sources_to_mend,
)
from hwpgt.stages.build.settings import ORIGINS, LabelJob, Settings, code_versions
from hwpgt.stages.recording import note_build, recorded

_FAILURES_NAMED = 10
# Their rows may all wait in staging, to be committed in order.
_LAST_JOBS = 100
_REMEMBERED = ("dpi", "rasteriser", "seed", "empty_page_share", "image_format")


@dataclass(frozen=True, slots=True)
class BuildSummary:
    dataset: str
    documents: int
    """The files found in the sources."""
    built: int
    unchanged: int
    pruned: int
    failed: list[Failure]
    yields: list[Yield]
    """These cover the whole dataset."""
    damage: list[str] = field(default_factory=list)
    """The dataset's files that were found damaged, and have been repaired."""
    lost_pdfs: list[str] = field(default_factory=list)
    """The documents whose file in `pdf/` is damaged, and cannot be built again."""
    leftovers: list[str] = field(default_factory=list)
    """The dataset's folders that may still have text or pictures of the pruned documents."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"failed": [failure._asdict() for failure in self.failed]}


@recorded("build", note_build)
def build(
    sources: Paths | Found,
    dataset: str | Path,
    *,
    origins: Sequence[str] = ORIGINS,
    variants: Sequence[str] = (),
    pdf_dir: str | Path | None = None,
    dpi: int | None = None,
    rasteriser: Literal["pymupdf", "poppler"] | None = None,
    seed: int | None = None,
    empty_page_share: float | None = None,
    image_format: Literal["png", "webp"] | None = None,
    workers: int | None = None,
    time_limit_s: float = DOCUMENT_LIMITS.seconds,
    memory_limit_mb: float = DOCUMENT_LIMITS.memory_mb,
    runner: Runner | None = None,
    force: bool = False,
    retry_failed: bool = False,
    prune: bool = False,
) -> BuildSummary:
    """Add the documents under `sources` to a dataset, new or existing.

    A setting that is left out keeps the dataset's last value. Rows go only with `prune`.
    """
    values = dpi, rasteriser, seed, empty_page_share, image_format
    chosen = dict(zip(_REMEMBERED, values, strict=True))
    given: dict[str, Any] = {name: value for name, value in chosen.items() if value is not None}
    asked = Settings(names(origins), names(variants), **given)
    fonts = font_digests() if "rendered" in asked.origins else None
    found = sources if isinstance(sources, Found) else find(sources, pdf_dir)
    documents = found.documents
    with changing(dataset) as (store, damage), ExitStack() as stack:
        settings = replace(asked, **_remembered(store) | given)
        store.update_manifest(
            {"settings": asdict(settings), "versions": code_versions()}
            | ({"fonts": fonts} if fonts else {})
        )
        index = DocumentIndex(store)
        if force:
            clear_staging(store)
        limits = Limits(time_limit_s, memory_limit_mb)
        runner = runner or stack.enter_context(LocalRunner(workers, limits))
        mended = _mend(store, index, settings, runner)
        planner = Planner(index, settings, runner)
        pruner = Pruner(index, found)
        if prune:
            pruner.forget_prints()
        planned = planner.contents_of(documents)
        planned = planner.with_earlier_prints(planned, prune)
        if not (force or retry_failed):
            planned = planner.without_earlier_failures(planned)
        planned = planner.readable(planned)
        contents = index.contents()
        pruned = pruner.remove_documents() if prune else 0
        removed = contents - index.contents()
        built = _label_all(store, index, planner, planned, runner, force)
        # A document that has only moved is back by now.
        refresh(store, runner, pruned=removed - index.contents())
        clear_staging(store)
        failed = sorted(set(planner.failures))
        usable = {source.path for source in documents} - {failure.path for failure in failed}
        if not usable:
            lines = [f"  {path}: {reason}" for path, reason in failed[:_FAILURES_NAMED]]
            raise HwpgtError(
                "\n".join([f"none of the {len(documents)} documents could be read", *lines])
            )
        yields, lost_pdfs = count_yields(store), _lost_pdfs(store)
        left = leftovers(store) if pruned else []
    n_built = len((built | mended) & usable)
    counts = len(documents), n_built, len(usable) - n_built, pruned
    return BuildSummary(str(store.root), *counts, failed, yields, damage, lost_pdfs, left)


@dataclass(frozen=True, slots=True)
class RepairSummary:
    dataset: str
    damage: list[str]
    """The files that were found damaged."""
    rebuilt: int
    given_up: list[str]
    """The documents whose lost rows were let go."""
    lost_pdfs: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def repair(
    dataset: str | Path,
    *,
    accept_loss: bool = False,
    workers: int | None = None,
    runner: Runner | None = None,
) -> RepairSummary:
    """Check every byte of a dataset, and rebuild what is damaged from the documents that remain.

    Raises DamagedError if rows are still lost, unless `accept_loss` lets them go.
    """
    Dataset(Path(dataset)).check_exists()
    with changing(dataset, accept_loss) as (store, damage), ExitStack() as stack:
        runner = runner or stack.enter_context(LocalRunner(workers, DOCUMENT_LIMITS))
        mended = _mend(store, DocumentIndex(store), Settings(**_remembered(store)), runner)
        refresh(store, runner)
        given_up = loss_lines(losses(store)) if accept_loss else []
        if given_up:
            accept_losses(store)
            refresh(store, runner)
        return RepairSummary(str(store.root), damage, len(mended), given_up, _lost_pdfs(store))


def _remembered(store: Dataset) -> dict[str, Any]:
    last = store.manifest().get("settings", {})
    return {name: last[name] for name in _REMEMBERED if name in last}


def _lost_pdfs(store: Dataset) -> list[str]:
    return sorted({loss.path for loss in losses(store) if loss.folder == PDF})


def _mend(store: Dataset, index: DocumentIndex, settings: Settings, runner: Runner) -> set[str]:
    """Build again what was lost, whether or not it is among the sources. Returns its paths."""
    mended = set()
    for origins, sources in sources_to_mend(index).items():
        planner = Planner(index, replace(settings, origins=origins, variants=()), runner)
        planned = planner.readable(planner.contents_of(sources))
        mended |= _label_all(store, index, planner, planned, runner, force=False)
    return mended


def _label_all(
    store: Dataset,
    index: DocumentIndex,
    planner: Planner,
    planned: list[PlannedDocument],
    runner: Runner,
    force: bool,
) -> set[str]:
    """Label the documents and commit their rows. Return the paths of the files built."""
    staging = staging_folder(store).resolve()
    # Made here, since a network mount may go on saying that it is absent after a worker makes it.
    make_folder(staging)
    jobs = planner.jobs_for(planned, str(staging), force)
    results = _labelled(jobs, runner)
    built = set()
    for (document, job), result in zip(jobs, results, strict=True):
        if isinstance(result, DocumentError):
            planner.fail(document, result)
            continue
        variants = planner.arrivals(document, job)
        for copy, record in enumerate(document.records(document.record)):
            index.put(record, () if copy else variants)
            built.update([record.path] if variants else [])
        if index.worth_committing:
            index.commit()
    index.commit()
    return built


def _labelled(
    jobs: Sequence[tuple[PlannedDocument, LabelJob]], runner: Runner
) -> Iterator[DocumentError | None]:
    """Yield the jobs' results in order.

    The last jobs start longest first, so that no core waits while another begins a long document.
    """
    work = [(document.record.n_tables or 0) * len(job.editions) for document, job in jobs]
    order = [*range(len(jobs))]
    order[-_LAST_JOBS:] = sorted(order[-_LAST_JOBS:], key=lambda index: -work[index])
    results = progress(
        runner.map(label, [jobs[index][1] for index in order]), "building", len(jobs)
    )
    early, due = {}, 0
    for index, result in zip(order, results, strict=True):
        early[index] = result
        while due in early:
            yield early.pop(due)
            due += 1
