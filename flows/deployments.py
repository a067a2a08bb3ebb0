"""The nightly, regression and manual flows that `hwpgt serve` serves.

They run in the folder of the service's file. Call `adapter.configure()` before importing this.
"""

import multiprocessing
import os
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect import Flow, State, flow, get_client
from prefect.client.schemas import FlowRun
from prefect.context import FlowRunContext
from prefect.states import Completed, Failed

from hwpgt.dataset import history
from hwpgt.dataset.history import Entry
from hwpgt.dataset.runs.folder import REPORT, Run
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.flows.config import Config, Nightly, Regression
from hwpgt.flows.notify import Event, notice_about, say, tell_webhook
from hwpgt.flows.pipeline import Pipeline, baseline_for
from hwpgt.flows.reports import keep_report
from hwpgt.flows.steps import Steps
from hwpgt.parsers.base import ParserOptions
from hwpgt.parsers.load import BUILT_IN
from hwpgt.paths import missing_paths, path_list
from hwpgt.stages.build.plan import find
from hwpgt.stages.predict.engines import engine_for
from hwpgt.stages.recording import note_align, note_build, note_verdict, recording
from hwpgt.stages.status import failure_lines

AnyFlow = Flow[..., State[Any]]


@dataclass(frozen=True, slots=True)
class Deployment:
    name: str
    flow: AnyFlow
    cron: str | None = None


def deployments(config: Config) -> list[Deployment]:
    found = []
    if nightly := config.nightly:
        found.append(Deployment("nightly", _nightly_flow(config, nightly), nightly.cron))
    if regression := config.regression:
        found.append(
            Deployment("regression", _regression_flow(config, regression), regression.cron)
        )
    return [*found, Deployment("manual", manual_flow(config))]


def record_schedules(config: Config) -> None:
    """Let `hwpgt status` tell when a run is overdue."""
    sections = {"nightly": config.nightly, "regression": config.regression}
    crons = {name: section.cron for name, section in sections.items() if section}
    history.write_schedules(Path(config.dataset), config.name, crons, config.timezone)


# The flows


def _nightly_flow(config: Config, section: Nightly) -> AnyFlow:
    def nightly() -> State[Any]:
        """Add what is new or has changed in the sources to the dataset."""
        return _served(config, "nightly", partial(build_nightly, config, section))

    return _as_flow(config, nightly)


def _regression_flow(config: Config, section: Regression) -> AnyFlow:
    def regression() -> State[Any]:
        """Score the parser, and fail if it is worse than its baseline."""
        return _served(config, "regression", partial(score_regression, config, section))

    return _as_flow(config, regression)


def manual_flow(config: Config) -> AnyFlow:
    def manual(
        sources: list[str] | str,
        dataset: str = config.dataset,
        parser: str | None = None,
        weights: str | None = None,
        run: str = "manual",
        baseline: str | None = None,
        variants: list[str] = config.build.variants,
        pdf_dir: str | None = config.build.pdf_dir,
        extract: bool = True,
        all_kinds: bool = False,
        retry_failed: bool = False,
        force: bool = False,
        prune: bool = False,
        scans: list[str] | str = "",
    ) -> State[Any]:
        """Do what `hwpgt run` does. Paths start from the folder of the service's file.

        Args:
            sources: Files, folders or ZIP archives.
            dataset: The dataset folder, new or existing.
            parser: A built-in parser, or one that the file names. By default, the file's own.
            weights: Other weights for a built-in parser.
            run: The name to keep the predictions under.
            baseline: The run to beat. By default the stored baseline, if there is one.
            variants: Seeded copies to add, such as fonts, scan, photo or screen.
            pdf_dir: Where else to look for Hancom's PDFs.
            extract: Extract entities and links too.
            all_kinds: Also parse layout tables and diagrams.
            retry_failed: Try again the documents that failed before.
            force: Build and parse unchanged documents again too.
            prune: Remove the documents and PDFs that have left these sources.
            scans: Files or folders of scans and photos, to align after the build.
        """

        def work(steps: Steps, entry: Entry) -> None:
            _typed("dataset", dataset)
            spec, options = chosen_parser(config, parser, weights)
            arguments = dict(config.build) | {"variants": variants, "pdf_dir": pdf_dir or None}
            arguments |= {"retry_failed": retry_failed, "force": force, "prune": prune}
            pipeline = Pipeline(
                build_arguments=arguments,
                parser=spec,
                options=options,
                run=run,
                baseline=baseline or None,
                scans=_paths(scans),
                extract=extract,
                all_kinds=all_kinds,
                extractor=config.extractor,
                rules=config.gate.rules,
            )
            pipeline.prepare(_typed("sources", sources), steps, entry)()

        return _served(config, "manual", work, dataset)

    return _as_flow(config, manual)


def _as_flow(config: Config, function: Callable[..., State[Any]]) -> AnyFlow:
    def notify(flow: AnyFlow, flow_run: FlowRun, state: State[Any]) -> None:
        tell_of_run(config, function.__name__, flow_run, state)

    # The service calls the second hook for a run whose process has died.
    hooks: dict[str, Any] = {"on_failure": [notify], "on_crashed": [notify]}
    return flow(name=config.name, persist_result=False, **hooks)(function)


def build_nightly(config: Config, section: Nightly, steps: Steps, entry: Entry) -> None:
    """Fail for a file only on its first night, or one unreadable file would hide all later ones."""
    record_schedules(config)
    arguments = dict(config.build) | {"retry_failed": section.retry_failed}
    note_build(entry, steps.build(find(section.sources, config.build.pdf_dir), arguments))
    missing = missing_paths([*section.sources, *section.scans])
    if scans := [path for path in section.scans if path not in missing]:
        note_align(entry, steps.align(scans, arguments, must_read=False))
    if missing:
        raise HwpgtError(f"No such file or folder: {', '.join(missing)}. Its rows stay.")
    nights = history.entries(steps.dataset.root, entry.kind)
    # Nobody was told of what failed in a night that was cancelled.
    told = (night.failed for night in nights if night.outcome != "interrupted")
    known = next((failed for failed in told if failed is not None), {})
    failed = entry.failed or {}
    if new := {path: reason for path, reason in failed.items() if path not in known}:
        entry.failed = new | failed
        raise HwpgtError(f"New failures, named first: {len(new):,}.")


def score_regression(config: Config, section: Regression, steps: Steps, entry: Entry) -> None:
    record_schedules(config)
    run, dataset = section.run, Dataset.open(steps.dataset.root)
    options = config.parser.options
    with dataset.held(), steps.workers(config.build.workers) as runner:
        baseline = baseline_for(dataset.root, run, section.baseline, section.track)
        engine = engine_for(config.parser.name, options, runner)
        asked = section.model_dump(include={"track", "reuse", "all_kinds"})
        summary = steps.predict(engine, run, selection=section.selection, runner=runner, **asked)
        if section.extract:
            summary = steps.extract(
                run, extractor=config.extractor, device=options.device, runner=runner
            )
        steps.show_scores(summary)
        promote = section.promote or not baseline
        try:
            verdict, _ = steps.judge(run, baseline, config.gate.rules, runner, promote)
            if verdict:
                note_verdict(entry, verdict)
        finally:
            if (report := Run.named(dataset, run).root / REPORT).exists():
                home = dataset.root.absolute() / "reports" / run
                entry.report = str(keep_report(report, home, entry.started, section.keep_reports))


def chosen_parser(
    config: Config, parser: str | None, weights: str | None
) -> tuple[str, ParserOptions]:
    """A parser can be any program, so those who reach the server choose only from the file."""
    own, options = config.parser.name, config.parser.options
    if parser and parser != own:
        if parser not in (*BUILT_IN, *config.manual.parsers):
            raise HwpgtError(
                f"The parser {parser!r} is not built in. Add it to manual.parsers in the "
                "service's file, and start the service again."
            )
        options = replace(options, weights=None)
    return parser or own, replace(options, weights=weights or options.weights)


def _typed(parameter: str, paths: list[str] | str) -> list[str]:
    if not (typed := _paths(paths)):
        raise HwpgtError(f"The parameter {parameter} is empty. Give a path.")
    return typed


def _paths(paths: list[str] | str) -> list[str]:
    """Return the paths typed in a field. A blank one would mean the service's whole folder."""
    return [os.path.expanduser(path) for path in path_list(paths) if path.strip()]  # noqa: PTH111


# Running one

_entries: dict[UUID, Entry] = {}
"""A flow run's process keeps its entry here for the hook, to which Prefect gives only the state."""


def _served(
    config: Config, deployment: str, work: Callable[[Steps, Entry], None], dataset: str = ""
) -> State[Any]:
    """Do a flow run's work in its own process, and say how it went on the service's stderr."""
    threading.Thread(target=_exit_with_service, daemon=True).start()
    say(deployment, "started")
    context = FlowRunContext.get()
    run = context.flow_run if context else None
    state: State[Any]
    if run and is_overtaken(run, datetime.now(UTC)):
        state = Completed(name="Skipped", message="A later run is already due.")
    else:
        root = _dataset_folder(config, dataset)
        entry = Entry("run" if deployment == "manual" else f"{config.name}/{deployment}")
        if run:
            _entries[run.id] = entry
        try:
            with suppress(HwpgtError, OSError), recording(root, entry):
                work(Steps(Dataset(root), config.cluster, f"{config.name}-{deployment}"), entry)
        except Exception:
            say(deployment, traceback.format_exc())
            raise
        state = _final_state(entry)
    say(deployment, f"{state.name}. {state.message}")
    return state


def _final_state(entry: Entry) -> State[Any]:
    message = _reason(entry) + (f"\nReport: {entry.report}" if entry.report else "")
    if entry.outcome == "incomplete":
        return Completed(name="Incomplete", message=message)
    return (Completed if entry.outcome == "done" else Failed)(message=message)


def _reason(entry: Entry) -> str:
    return "\n".join([entry.message, *failure_lines(entry.failed or {})])


def _dataset_folder(config: Config, typed: str) -> Path:
    return Path(*_paths(typed) or [config.dataset])


def is_overtaken(run: FlowRun, now: datetime) -> bool:
    """After a long wait, only the last of a schedule's runs is worth making."""
    if not (run.auto_scheduled and run.deployment_id):
        return False
    with get_client(sync_client=True) as client:
        due = client.get_scheduled_flow_runs_for_deployments([run.deployment_id], now)
    return any(other.auto_scheduled and other.id != run.id for other in due)


def _exit_with_service() -> None:
    if service := multiprocessing.parent_process():
        service.join()
        os._exit(1)


def tell_of_run(config: Config, deployment: str, run: FlowRun, state: State[Any]) -> None:
    event: Event = "crashed" if state.is_crashed() else "failed"
    reason = state.message or ""
    report: str | None = None
    if (entry := _entries.get(run.id)) and entry.outcome in ("failed", "rejected", "crashed"):
        event, reason, report = entry.outcome, _reason(entry), entry.report
    dataset = str(_dataset_folder(config, run.parameters.get("dataset", "")).absolute())
    notice = notice_about(config, deployment, event, reason)
    tell_webhook(config, replace(notice, dataset=dataset, report=report, flow_run_id=str(run.id)))
