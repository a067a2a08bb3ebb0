"""Checks that find a mistake in a pipeline's arguments before any long work starts."""

from pathlib import Path

from hwpgt.dataset.runs.baselines import stored_baseline
from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.info import Track
from hwpgt.dataset.store import MANIFEST, Dataset
from hwpgt.errors import HwpgtError
from hwpgt.extraction.bros import load_extractor
from hwpgt.parsers.load import BUILT_IN
from hwpgt.stages.predict import replaceable


def default_run_name(parser: str) -> str:
    return parser if parser in BUILT_IN else "latest"


def check_extractor(weights: str | Path) -> None:
    load_extractor(weights, "cpu")


def baseline_for(
    dataset: str | Path, run: str, baseline: str | None, track: Track = "crops"
) -> str | None:
    """The run to gate on, if there is one."""
    candidate = Run.named(Dataset(Path(dataset)), run)
    if baseline is None and not Path(dataset, MANIFEST).exists():
        return None
    # Not opened, since the build that follows may yet repair it.
    data = Dataset(Path(dataset))
    data.check_exists()
    base = stored_baseline(data, track) if baseline is None else Run.open(data, baseline)
    if base and base.name == candidate.name:
        raise HwpgtError(f"The run would replace its own baseline, {run}. Give another --run name.")
    replaceable(candidate, track)
    return base.name if base else None
