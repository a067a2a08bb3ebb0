"""The stages as Prefect tasks, here or on a cluster. Their summaries become artifacts."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from textwrap import indent
from typing import Any

from hwpgt.dataset.runs.folder import REPORT, Run
from hwpgt.dataset.runs.info import names
from hwpgt.dataset.runs.summary import Summary
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.execution.pool import (
    DOCUMENT_LIMITS,
    NO_LIMITS,
    Limits,
    LocalRunner,
    Runner,
    stage_runner,
)
from hwpgt.flows import adapter
from hwpgt.metrics.gate import Verdict
from hwpgt.report.terminal import align_text, build_text, summary_text, verdict_markdown
from hwpgt.stages.align import AlignSummary, align, scans_in
from hwpgt.stages.build import BuildSummary, build
from hwpgt.stages.build.plan import Found
from hwpgt.stages.build.settings import ORIGINS
from hwpgt.stages.extract import extract
from hwpgt.stages.gate import gate
from hwpgt.stages.predict import predict
from hwpgt.stages.predict.engines import Engine
from hwpgt.stages.report import write_report

_FAILURES_SHOWN = 100


@dataclass(frozen=True, slots=True)
class Steps:
    """Runs the stages on one dataset, each as a task. Its methods are for use inside a flow."""

    dataset: Dataset
    cluster: str | None = None
    name: str = "hwpgt-run"
    """It begins each artifact's key, under which Prefect keeps a history."""

    def __post_init__(self) -> None:
        if self.cluster is not None:
            check_cluster(self.cluster)

    def build(self, found: Found, arguments: Mapping[str, Any]) -> BuildSummary:
        limits = _limits(arguments)
        fonts = "rendered" in names(arguments.get("origins", ORIGINS))

        def work() -> BuildSummary:
            with self._runner(limits, fonts=fonts, files=found.sample_files()) as runner:
                summary = build(found, self.dataset.root, **{"runner": runner, **arguments})
            self._publish("build", _verbatim(build_text(summary, _FAILURES_SHOWN)))
            return summary

        return adapter.run_as_task("build", work)

    def align(
        self, scans: Sequence[str], arguments: Mapping[str, Any], must_read: bool = True
    ) -> AlignSummary:
        """Label scans with the workers, limits and `force` of a build's `arguments`."""

        def work() -> AlignSummary:
            # An inbox may be empty.
            firsts = {path: found[0] for path in scans if (found := scans_in(path))}
            limits, files = _limits(arguments), [str(f.absolute()) for f in firsts.values()]
            with self._runner(limits, files=files) as cluster, ExitStack() as stack:
                runner = cluster or stack.enter_context(
                    LocalRunner(arguments.get("workers"), limits)
                )
                force = arguments.get("force", False)
                summary = align(
                    list(firsts), self.dataset.root, runner=runner, force=force, must_read=must_read
                )
            self._publish("align", _verbatim(align_text(summary)))
            return summary

        return adapter.run_as_task("align", work)

    @contextmanager
    def workers(self, count: int | None = None) -> Iterator[Runner]:
        """Give the runner for the stages after a build. Sharing it saves loading models again."""
        with self._runner(NO_LIMITS) as cluster, stage_runner(cluster, count) as runner:
            yield runner

    def predict(self, engine: Engine, run: str, **arguments: Any) -> Summary:
        return adapter.run_as_task(
            "predict", lambda: predict(self.dataset.root, engine, run, **arguments)
        )

    def extract(self, run: str, **arguments: Any) -> Summary:
        return adapter.run_as_task("extract", lambda: extract(self.dataset.root, run, **arguments))

    def show_scores(self, summary: Summary) -> Summary:
        self._publish("scores", _verbatim(summary_text(summary)))
        return summary

    def judge(
        self,
        run: str,
        baseline: str | None,
        rules: Sequence[str],
        runner: Runner,
        promote: bool = False,
    ) -> tuple[Verdict | None, Path]:
        """Gate, unless there is nothing to compare or store. The report is written in any case."""
        # Or the gate would write it again too.
        Run.named(self.dataset, run).remove(REPORT)
        try:
            verdict = self._gate(run, baseline, rules, promote) if baseline or promote else None
        finally:
            report = adapter.run_as_task(
                "report", lambda: write_report(self.dataset.root, run, runner=runner)
            )
        return verdict, report

    def _gate(self, run: str, baseline: str | None, rules: Sequence[str], promote: bool) -> Verdict:
        def work() -> Verdict:
            verdict = gate(self.dataset.root, run, baseline, promote, rules=rules, unattended=True)
            self._publish("gate", verdict_markdown(verdict))
            return verdict

        return adapter.run_as_task("gate", work)

    @contextmanager
    def _runner(
        self, limits: Limits, *, fonts: bool = False, files: Sequence[str] = ()
    ) -> Iterator[Runner | None]:
        if self.cluster is None:
            yield None
            return
        adapter.configure()
        from hwpgt.flows.cluster import cluster_runner

        with cluster_runner(self.cluster, self.dataset, limits, fonts=fonts, files=files) as runner:
            yield runner

    def _publish(self, name: str, markdown: str) -> None:
        adapter.publish(f"{self.name}-{name}", markdown)


def check_cluster(address: str) -> None:
    if not address.strip():
        raise HwpgtError("The cluster's address is empty. Give one such as tcp://HOST:8786.")
    if not find_spec("prefect_dask"):
        raise HwpgtError("A cluster needs Dask. Install hwpgt with its extra: 'hwpgt[cluster]'.")


def _limits(arguments: Mapping[str, Any]) -> Limits:
    return Limits(
        arguments.get("time_limit_s", DOCUMENT_LIMITS.seconds),
        arguments.get("memory_limit_mb", DOCUMENT_LIMITS.memory_mb),
    )


def _verbatim(text: str) -> str:
    """Make an indented block, which no file's name or parser's message can close."""
    return indent(text, " " * 4)
