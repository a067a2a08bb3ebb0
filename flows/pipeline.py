"""The flows that commands start: the whole pipeline, and single stages for a cluster."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hwpgt.dataset.history import Entry
from hwpgt.dataset.runs.baselines import stored_baseline
from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.info import Track
from hwpgt.dataset.runs.summary import Summary
from hwpgt.dataset.store import MANIFEST, Dataset
from hwpgt.errors import HwpgtError
from hwpgt.flows.adapter import Result, run_as_flow
from hwpgt.flows.server import prefect_api
from hwpgt.flows.steps import Steps
from hwpgt.metrics.gate import Verdict
from hwpgt.metrics.rules import rules_in_force
from hwpgt.parsers.load import BUILT_IN, DEFAULT_OPTIONS, DEFAULT_PARSER, ParserOptions
from hwpgt.paths import Paths, missing_paths, path_list
from hwpgt.stages.align import AlignSummary
from hwpgt.stages.build import BuildSummary
from hwpgt.stages.build.plan import Found, find
from hwpgt.stages.extract import check_extractor
from hwpgt.stages.predict import replaceable
from hwpgt.stages.predict.engines import engine_for
from hwpgt.stages.recording import note_align, note_build, note_verdict, recording


@dataclass(frozen=True, slots=True)
class Outcome:
    build: BuildSummary
    summary: Summary
    verdict: Verdict | None
    report: Path
    align: AlignSummary | None = None

    def to_dict(self) -> dict[str, Any]:
        return self.summary.to_dict() | {
            "build": self.build.to_dict(),
            "align": self.align.to_dict() if self.align else None,
            "gate": self.verdict.to_dict() if self.verdict else None,
            "report": str(self.report),
        }


@dataclass(frozen=True, slots=True, kw_only=True)
class Pipeline:
    """What a whole run is asked for."""

    build_arguments: Mapping[str, Any]
    parser: str
    options: ParserOptions
    run: str
    baseline: str | None
    extract: bool
    extractor: str | Path | None
    scans: Sequence[str] = ()
    reuse: bool | None = None
    rules: Sequence[str] = ()
    include_trained: bool = False
    all_kinds: bool = False

    def prepare(self, sources: Paths, steps: Steps, entry: Entry) -> Callable[[], Outcome]:
        """Rule out the mistakes that are quick to find, and return the work for a flow to do.

        The work notes in `entry` how it went.
        """
        rules_in_force(self.rules)
        found = find(sources, self.build_arguments.get("pdf_dir"))
        if missing := missing_paths(self.scans):
            raise HwpgtError(f"no such file or folder: {', '.join(missing)}")
        if self.extract and self.extractor:
            check_extractor(self.extractor)
        steps.dataset.check_usable()
        baseline_for(steps.dataset.root, self.run, self.baseline)
        return lambda: self._perform(found, steps, entry)

    def _perform(self, found: Found, steps: Steps, entry: Entry) -> Outcome:
        reuse = False if self.reuse is None and self.build_arguments.get("force") else self.reuse
        with steps.workers(self.build_arguments.get("workers")) as runner:
            # A parser that cannot start should say so before a long build.
            engine = engine_for(self.parser, self.options, runner)
            built = steps.build(found, self.build_arguments)
            note_build(entry, built)
            aligned = steps.align(self.scans, self.build_arguments) if self.scans else None
            if aligned:
                note_align(entry, aligned)
            with steps.dataset.held():
                asked = {"include_trained": self.include_trained, "all_kinds": self.all_kinds}
                summary = steps.predict(engine, self.run, reuse=reuse, runner=runner, **asked)
                if self.extract:
                    device = self.options.device
                    summary = steps.extract(
                        self.run, extractor=self.extractor, device=device, runner=runner
                    )
                steps.show_scores(summary)
                baseline = baseline_for(steps.dataset.root, self.run, self.baseline)
                verdict, report = steps.judge(self.run, baseline, self.rules, runner)
        if verdict:
            note_verdict(entry, verdict)
        entry.report = str(report.absolute())
        return Outcome(built, summary, verdict, report, aligned)


def baseline_for(
    dataset: str | Path, run: str, baseline: str | None, track: Track = "crops"
) -> str | None:
    """Name the run to gate on, if any. Raise HwpgtError if `run` may not be written."""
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


class _RejectedError(HwpgtError):
    """Fails the flow run, so that Prefect shows the rejection."""


def run(
    sources: Paths,
    dataset: str | Path,
    parser: str = DEFAULT_PARSER,
    run: str | None = None,
    baseline: str | None = None,
    options: ParserOptions = DEFAULT_OPTIONS,
    *,
    scans: Paths = (),
    extract: bool = True,
    extractor: str | Path | None = None,
    reuse: bool | None = None,
    rules: Sequence[str] = (),
    include_trained: bool = False,
    all_kinds: bool = False,
    cluster: str | None = None,
    **build_arguments: Any,
) -> Outcome:
    """Run the flow. It is gated on `baseline`, or else on the dataset's stored one, if any.

    `scans` are aligned after the build. `cluster` is the address of a Dask scheduler.
    `force` also parses every image again.
    """
    run = run or (parser if parser in BUILT_IN else "latest")
    steps = Steps(Dataset(Path(dataset)), cluster)
    pipeline = Pipeline(
        build_arguments=build_arguments,
        parser=parser,
        options=options,
        run=run,
        baseline=baseline,
        extract=extract,
        extractor=extractor,
        scans=path_list(scans),
        reuse=reuse,
        rules=rules,
        include_trained=include_trained,
        all_kinds=all_kinds,
    )
    outcomes = []
    with recording(steps.dataset.root, entry := Entry("run")):
        work = pipeline.prepare(sources, steps, entry)
        if rules and not baseline_for(dataset, run, baseline):
            raise HwpgtError(
                "A rule needs a baseline. Name one, or store one with `gate --promote`."
            )

        def gated() -> None:
            outcomes.append(work())
            if entry.outcome == "rejected":
                raise _RejectedError(entry.message)

        with suppress(_RejectedError):
            _start(steps, gated)
    return outcomes[0]


def build_on(cluster: str, sources: Paths, dataset: str | Path, **arguments: Any) -> BuildSummary:
    """Run `build` as a flow on a cluster."""
    steps = Steps(Dataset(Path(dataset)), cluster, "hwpgt-build")
    found = find(sources, arguments.get("pdf_dir"))
    steps.dataset.check_usable()
    return _start(steps, lambda: steps.build(found, arguments))


def predict_on(
    cluster: str,
    dataset: str | Path,
    parser: str,
    run: str,
    options: ParserOptions,
    **arguments: Any,
) -> Summary:
    """Run `predict` as a flow on a cluster."""
    steps = Steps(Dataset.open(dataset), cluster, "hwpgt-predict")

    def perform() -> Summary:
        with steps.workers() as runner:
            engine = engine_for(parser, options, runner)
            with steps.dataset.held():
                return steps.show_scores(steps.predict(engine, run, runner=runner, **arguments))

    return _start(steps, perform)


def extract_on(cluster: str, dataset: str | Path, run: str, **arguments: Any) -> Summary:
    """Run `extract` as a flow on a cluster."""
    steps = Steps(Dataset.open(dataset), cluster, "hwpgt-extract")

    def perform() -> Summary:
        with steps.workers() as runner, steps.dataset.held():
            return steps.show_scores(steps.extract(run, runner=runner, **arguments))

    return _start(steps, perform)


def _start(steps: Steps, work: Callable[[], Result]) -> Result:
    with prefect_api():
        return run_as_flow(steps.name, str(steps.dataset.root.absolute()), work)
