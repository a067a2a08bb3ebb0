"""The whole pipeline as one flow: build, predict and score, gate, report."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from hwpgt.dataset.runs.summary import Summary
from hwpgt.errors import HwpgtError
from hwpgt.flows.temporary_server import prefect_api
from hwpgt.metrics.verdict import Verdict
from hwpgt.parsers.load import DEFAULT_OPTIONS, DEFAULT_PARSER, ParserOptions, load_parser
from hwpgt.stages.build import BuildSummary, build
from hwpgt.stages.gate import gate
from hwpgt.stages.predict import predict
from hwpgt.stages.preflight import baseline_for, check_sources, default_run_name
from hwpgt.stages.report import write_report

# The dataset's own content hashes decide what is redone, so Prefect caches nothing.
_stage = task(cache_policy=NO_CACHE, persist_result=False)
build_task, predict_task = _stage(build), _stage(predict)
gate_task, report_task = _stage(gate), _stage(write_report)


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


class GateRejectedError(HwpgtError):
    """Fails the flow run, so that Prefect shows the rejection."""

    exit_status = 1

    def __init__(self, outcome: Outcome, reason: str) -> None:
        super().__init__(reason)
        self.outcome = outcome


@flow(name="hwpgt-run", validate_parameters=False, persist_result=False)
def pipeline(
    sources: list[str],
    dataset: str,
    parser: str,
    run: str,
    baseline: str | None,
    options: ParserOptions,
    build_arguments: dict[str, Any],
) -> Outcome:
    # A parser that cannot start should say so before a long build.
    load_parser(parser, options)
    built = build_task(sources, dataset, **build_arguments)
    summary = predict_task(dataset, parser, run, options=options)
    try:
        verdict = gate_task(dataset, run, baseline) if baseline else None
    finally:
        page = report_task(dataset, run)
    outcome = Outcome(built, summary, verdict, page)
    if verdict and not verdict.accepted:
        raise GateRejectedError(
            outcome, f"the gate rejected {run}: {' '.join(verdict.failed_rules.values())}"
        )
    return outcome


def run(
    sources: str | Path | Iterable[str | Path],
    dataset: str | Path,
    parser: str = DEFAULT_PARSER,
    run: str | None = None,
    baseline: str | None = None,
    options: ParserOptions = DEFAULT_OPTIONS,
    **build_arguments: Any,
) -> Outcome:
    """Run the flow. It is gated on `baseline`, or else on the dataset's stored one, if any."""
    paths = check_sources(sources, build_arguments.get("pdf_dir"))
    name = run or default_run_name(parser)
    baseline = baseline_for(dataset, name, baseline)
    try:
        with prefect_api():
            return pipeline(paths, str(dataset), parser, name, baseline, options, build_arguments)
    except GateRejectedError as rejected:
        return rejected.outcome
