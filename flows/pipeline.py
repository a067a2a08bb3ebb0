"""The flows that commands start: the whole pipeline, and single stages for a cluster."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hwpgt.dataset.runs.summary import Summary
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.flows.calls import Result, as_flow
from hwpgt.flows.server import prefect_api
from hwpgt.flows.steps import Steps
from hwpgt.metrics.verdict import Verdict
from hwpgt.parsers.load import DEFAULT_OPTIONS, DEFAULT_PARSER, ParserOptions
from hwpgt.paths import Paths
from hwpgt.stages.build import BuildSummary
from hwpgt.stages.building.found import Found, find
from hwpgt.stages.preflight import baseline_for, default_run_name
from hwpgt.text.verdict_text import headline


@dataclass(frozen=True, slots=True)
class Outcome:
    build: BuildSummary
    summary: Summary
    verdict: Verdict | None
    report: Path

    def to_dict(self) -> dict[str, Any]:
        return self.summary.to_dict() | {
            "build": self.build.to_dict(),
            "gate": self.verdict.to_dict() if self.verdict else None,
            "report": str(self.report),
        }


@dataclass(frozen=True, slots=True)
class Pipeline:
    """A whole run, with the mistakes that are quick to find already ruled out."""

    found: Found
    build_arguments: Mapping[str, Any]
    parser: str
    options: ParserOptions
    run: str
    baseline: str | None
    reuse: bool | None

    def perform(self, steps: Steps) -> Outcome:
        # A parser that cannot start should say so before a long build.
        with steps.parser(self.parser, self.options) as engine:
            built = steps.build(self.found, self.build_arguments)
            with steps.dataset.held():
                summary = steps.predict(engine, self.run, reuse=self.reuse)
                try:
                    verdict = steps.gate(self.run, self.baseline, False) if self.baseline else None
                finally:
                    report = steps.report(self.run)
        return Outcome(built, summary, verdict, report)


class GateRejectedError(HwpgtError):
    """Fails the flow run, so that Prefect shows the rejection."""


def check_accepted(verdict: Verdict | None) -> None:
    if verdict and not verdict.accepted:
        reasons = "; ".join(f"{rule} {event}" for rule, event in verdict.failed_rules.items())
        raise GateRejectedError(f"{headline(verdict)}: {reasons}.")


def run(
    sources: Paths,
    dataset: str | Path,
    parser: str = DEFAULT_PARSER,
    run: str | None = None,
    baseline: str | None = None,
    options: ParserOptions = DEFAULT_OPTIONS,
    *,
    reuse: bool | None = None,
    cluster: str | None = None,
    **build_arguments: Any,
) -> Outcome:
    """Run the flow. It is gated on `baseline`, or else on the dataset's stored one, if any.

    `cluster` is the address of a Dask scheduler. `force` also parses every image again.
    """
    steps = Steps(Dataset(Path(dataset)), cluster)
    name = run or default_run_name(parser)
    pipeline = prepare(
        sources, steps.dataset, parser, options, name, baseline, reuse, build_arguments
    )
    outcomes = []

    def perform() -> None:
        outcomes.append(pipeline.perform(steps))
        check_accepted(outcomes[0].verdict)

    with suppress(GateRejectedError):
        _start("hwpgt-run", steps, perform)
    return outcomes[0]


def prepare(
    sources: Paths,
    dataset: Dataset,
    parser: str,
    options: ParserOptions,
    run: str,
    baseline: str | None,
    reuse: bool | None,
    build_arguments: Mapping[str, Any],
) -> Pipeline:
    found = find(sources, build_arguments.get("pdf_dir"))
    dataset.check_usable()
    baseline = baseline_for(dataset.root, run, baseline)
    if reuse is None and build_arguments.get("force"):
        reuse = False
    return Pipeline(found, build_arguments, parser, options, run, baseline, reuse)


def build_on(cluster: str, sources: Paths, dataset: str | Path, **arguments: Any) -> BuildSummary:
    """`build`, as a flow on a cluster."""
    steps = Steps(Dataset(Path(dataset)), cluster, "hwpgt-build")
    found = find(sources, arguments.get("pdf_dir"))
    steps.dataset.check_usable()
    return _start("hwpgt-build", steps, lambda: steps.build(found, arguments))


def predict_on(
    cluster: str,
    dataset: str | Path,
    parser: str,
    run: str,
    options: ParserOptions,
    **arguments: Any,
) -> Summary:
    """`predict`, as a flow on a cluster."""
    steps = Steps(Dataset.open(dataset), cluster, "hwpgt-predict")

    def perform() -> Summary:
        with steps.parser(parser, options) as engine, steps.dataset.held():
            return steps.predict(engine, run, **arguments)

    return _start("hwpgt-predict", steps, perform)


def _start(name: str, steps: Steps, work: Callable[[], Result]) -> Result:
    with prefect_api():
        return as_flow(name, str(steps.dataset.root.absolute()), work)
