"""Checks that find a mistake in a pipeline's arguments before any long work starts."""

from collections.abc import Iterable
from pathlib import Path

from hwpgt.dataset.runs.baselines import stored_baseline
from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.store import MANIFEST, Dataset
from hwpgt.errors import HwpgtError
from hwpgt.hwp.sources import find_sources
from hwpgt.parsers.load import BUILT_IN


def check_sources(
    sources: str | Path | Iterable[str | Path], pdf_dir: str | Path | None
) -> list[str]:
    paths = [str(path) for path in ([sources] if isinstance(sources, str | Path) else sources)]
    find_sources(paths, pdf_dir)
    return paths


def default_run_name(parser: str) -> str:
    return parser if parser in BUILT_IN else "latest"


def baseline_for(dataset: str | Path, run: str, baseline: str | None) -> str | None:
    """The run to gate on, if there is one."""
    candidate = Run.named(Dataset(Path(dataset)), run)
    if baseline is None and not Path(dataset, MANIFEST).exists():
        return None
    data = Dataset.open(dataset)
    base = stored_baseline(data, "crops") if baseline is None else Run.open(data, baseline)
    if base and base.name == candidate.name:
        raise HwpgtError(f"The run would replace its own baseline, {run}. Give another --run name.")
    return base.name if base else None
