"""Documents to verified truth. A rerun does only what has changed."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from hwpgt.dataset.ledger import Ledger
from hwpgt.dataset.parts import clear_staging, staging_folder
from hwpgt.dataset.runs.info import names
from hwpgt.dataset.store import Dataset
from hwpgt.dataset.yields import Yield, count_yields
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.paths import Paths
from hwpgt.render.fonts import font_digests
from hwpgt.stages.building.found import Found, find
from hwpgt.stages.building.jobs import label
from hwpgt.stages.building.plan import Content, Failure, Planner
from hwpgt.stages.building.pruning import Pruner
from hwpgt.stages.building.settings import ORIGINS, Settings, code_versions
from hwpgt.stages.progress import progress
from hwpgt.stages.running.local import LocalRunner
from hwpgt.stages.running.runner import DOCUMENT_LIMITS, Limits, Runner

_FAILURES_NAMED = 10
_REMEMBERED = ("dpi", "rasteriser", "seed", "empty_page_share")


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
    """Over the whole dataset."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"failed": [failure._asdict() for failure in self.failed]}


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
    workers: int | None = None,
    time_limit_s: float = DOCUMENT_LIMITS.seconds,
    memory_limit_mb: float = DOCUMENT_LIMITS.memory_mb,
    runner: Runner | None = None,
    force: bool = False,
    retry_failed: bool = False,
    prune: bool = False,
) -> BuildSummary:
    """A setting that is left out keeps the dataset's last value. Rows go only with `prune`."""
    chosen = dict(zip(_REMEMBERED, (dpi, rasteriser, seed, empty_page_share), strict=True))
    given: dict[str, Any] = {name: value for name, value in chosen.items() if value is not None}
    asked = Settings(names(origins), names(variants), **given)
    fonts = font_digests() if "rendered" in asked.origins else None
    found = sources if isinstance(sources, Found) else find(sources, pdf_dir)
    documents = found.documents
    store = Dataset.open_or_create(dataset)
    with store.writing(), ExitStack() as stack:
        last = store.manifest().get("settings", {})
        settings = replace(
            asked, **{name: last[name] for name in _REMEMBERED if name in last} | given
        )
        store.update_manifest(
            {"settings": asdict(settings), "versions": code_versions()}
            | ({"fonts": fonts} if fonts else {})
        )
        ledger = Ledger(store)
        if force:
            clear_staging(store)
        limits = Limits(time_limit_s, memory_limit_mb)
        runner = runner or stack.enter_context(LocalRunner(workers, limits))
        planner = Planner(ledger, settings, runner)
        pruner = Pruner(ledger, found)
        if prune:
            pruner.forget_prints()
        contents = planner.contents_of(documents)
        if not (force or retry_failed):
            contents = planner.without_earlier_failures(contents)
        contents = planner.readable(contents)
        pruned = pruner.remove_documents() if prune else 0
        built = _label_all(store, ledger, planner, contents, runner, force)
        clear_staging(store)
        failed = sorted(set(planner.failures))
        usable = len({source.path for source in documents} - {failure.path for failure in failed})
        if not usable:
            lines = [f"  {path}: {reason}" for path, reason in failed[:_FAILURES_NAMED]]
            raise HwpgtError(
                "\n".join([f"none of the {len(documents)} documents could be read", *lines])
            )
        yields = count_yields(store)
    return BuildSummary(
        str(store.root), len(documents), built, usable - built, pruned, failed, yields
    )


def _label_all(
    store: Dataset,
    ledger: Ledger,
    planner: Planner,
    contents: list[Content],
    runner: Runner,
    force: bool,
) -> int:
    """Returns how many files were built."""
    staging = staging_folder(store).resolve()
    # Made here, since a network mount may go on saying that it is absent after a worker makes it.
    staging.mkdir(exist_ok=True)
    jobs = planner.jobs_for(contents, str(staging), force)
    results = progress(runner.map(label, [job for _, job in jobs]), "building", len(jobs))
    built = 0
    for (content, job), result in zip(jobs, results, strict=True):
        if isinstance(result, DocumentError):
            planner.fail(content, result)
            continue
        for index, record in enumerate(content.records(content.record)):
            ledger.put(record, () if index else job.editions)
            built += 1
        if ledger.worth_committing:
            ledger.commit()
    ledger.commit()
    return built
