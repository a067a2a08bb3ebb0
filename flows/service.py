"""`hwpgt serve`: the nightly, regression and manual flows, served until a signal stops them.

They run in the folder of the service's file. Call `adapter.configure()` before importing this.
"""

import asyncio
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import UUID

import httpx
from filelock import FileLock, Timeout
from prefect import Flow, State, flow, get_client
from prefect.client.schemas import FlowRun
from prefect.client.schemas.filters import FlowRunFilter
from prefect.context import FlowRunContext
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.states import Completed, Crashed, Failed

from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.flows import adapter
from hwpgt.flows.config import Config, Nightly, Regression
from hwpgt.flows.pipeline import Pipeline, baseline_for, check_accepted
from hwpgt.flows.server import prefect_api
from hwpgt.flows.steps import Steps
from hwpgt.metrics.gate import Verdict
from hwpgt.parsers.base import ParserOptions
from hwpgt.parsers.load import BUILT_IN
from hwpgt.paths import missing_paths, path_list
from hwpgt.report.terminal import documents_text, headline
from hwpgt.stages.build.plan import find

AnyFlow = Flow[..., State[Any]]


# The service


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


def serve(config: Config, on_ready: Callable[[str], None]) -> None:
    """Serve until stopped. Call it in the file's folder. `on_ready` gets the API's URL."""
    with _only_service(config.name), prefect_api(config.port) as url:
        try:
            asyncio.run(_serve(config, lambda: on_ready(url)))
        except (httpx.HTTPError, RuntimeError, ExceptionGroup) as error:
            raise HwpgtError(f"Cannot use the Prefect server at {url}: {error}") from None


async def _serve(config: Config, on_ready: Callable[[], None]) -> None:
    # One run at a time, oldest first: each uses all the cores.
    runner = Runner(config.name, limit=1)
    ids = [
        await runner.aadd_flow(
            each.flow, each.name, schedules=[Cron(each.cron, config.timezone)] if each.cron else []
        )
        for each in deployments(config)
    ]
    await _close_abandoned_runs(ids)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, adapter.stop_handler(runner))
    on_ready()
    await runner.start()


async def _close_abandoned_runs(deployment_ids: list[UUID]) -> None:
    """Mark as crashed the runs that a killed service left running."""
    at_work = FlowRunFilter.model_validate(
        {
            "deployment_id": {"any_": deployment_ids},
            "state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}},
        }
    )
    async with get_client() as client:
        for run in await client.read_flow_runs(flow_run_filter=at_work):
            message = "The service was killed. The next run goes on with the work."
            await client.set_flow_run_state(run.id, Crashed(message=message), force=True)


@contextmanager
def _only_service(name: str) -> Iterator[None]:
    """Refuse a second service of this name, since two would take each other's runs."""
    try:
        turn = FileLock(adapter.configure() / f"serve-{name}.lock").acquire(timeout=0)
    except Timeout:
        raise HwpgtError(
            f"A service named {name} is already running. Stop it, or give this one another "
            "`name` and `port`."
        ) from None
    with turn:
        yield


# The flows


def _nightly_flow(config: Config, section: Nightly) -> AnyFlow:
    def nightly() -> State[Any]:
        """Add what is new or has changed in the sources to the dataset."""
        return _served(config, "nightly", lambda steps: build_nightly(steps, config, section))

    return _as_flow(config, nightly)


def _regression_flow(config: Config, section: Regression) -> AnyFlow:
    def regression() -> State[Any]:
        """Score the parser, and fail if it is worse than its baseline."""
        return _served(
            config, "regression", lambda steps: _score_regression(steps, config, section)
        )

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
        retry_failed: bool = False,
        force: bool = False,
        prune: bool = False,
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
            retry_failed: Try again the documents that failed before.
            force: Build and parse unchanged documents again too.
            prune: Remove the documents and PDFs that have left these sources.
        """

        def work(steps: Steps) -> str:
            spec, options = chosen_parser(config, parser, weights)
            steps = replace(steps, dataset=Dataset(Path(_typed("dataset", dataset)[0])))
            arguments = dict(config.build) | {"variants": variants, "pdf_dir": pdf_dir or None}
            arguments |= {"retry_failed": retry_failed, "force": force, "prune": prune}
            pipeline = Pipeline(
                build_arguments=arguments,
                parser=spec,
                options=options,
                run=run,
                baseline=baseline or None,
                extract=extract,
                extractor=config.extractor,
                rules=config.gate.rules,
            )
            outcome = pipeline.prepare(_typed("sources", sources), steps)()
            return f"{documents_text(outcome.build)}. {_judged(outcome.verdict, outcome.report)}"

        return _served(config, "manual", work)

    return _as_flow(config, manual)


def _as_flow(config: Config, function: Callable[..., State[Any]]) -> AnyFlow:
    return flow(name=config.name, persist_result=False)(function)


def build_nightly(steps: Steps, config: Config, section: Nightly) -> str:
    arguments = dict(config.build) | {"retry_failed": section.retry_failed}
    told = documents_text(steps.build(find(section.sources, config.build.pdf_dir), arguments))
    if missing := missing_paths(section.sources):
        raise HwpgtError(f"No such file or folder: {', '.join(missing)}. Its rows stay. {told}.")
    return f"{told}."


def _score_regression(steps: Steps, config: Config, section: Regression) -> str:
    run, dataset = section.run, Dataset.open(steps.dataset.root)
    options = config.parser.options
    with dataset.held():
        baseline = baseline_for(dataset.root, run, section.baseline, section.track)
        with steps.parser(config.parser.name, options) as engine:
            summary = steps.predict(
                engine, run, track=section.track, selection=section.selection, reuse=section.reuse
            )
        if section.extract:
            summary = steps.extract(run, extractor=config.extractor, device=options.device)
        steps.show_scores(summary)
        promote = section.promote or not baseline
        return _judged(*steps.judge(run, baseline, config.gate.rules, promote))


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
    """Return the paths typed in a field. A blank one would mean the service's whole folder."""
    typed = [path for path in path_list(paths) if path.strip()]
    if not typed:
        raise HwpgtError(f"The parameter {parameter} is empty. Give a path.")
    return [os.path.expanduser(path) for path in typed]  # noqa: PTH111


def _judged(verdict: Verdict | None, report: Path) -> str:
    check_accepted(verdict)
    return f"{f'{headline(verdict)}. ' if verdict else ''}Report: {report.absolute()}"


def _served(config: Config, deployment: str, work: Callable[[Steps], str]) -> State[Any]:
    """Do a flow run's work in its own process, and say how it went on the service's stderr."""
    threading.Thread(target=_exit_with_service, daemon=True).start()

    def say(text: str) -> None:
        print(f"{datetime.now():%F %T} {deployment}: {text}", file=sys.stderr, flush=True)

    say("started")
    context = FlowRunContext.get()
    state: State[Any]
    steps = Steps(Dataset(Path(config.dataset)), config.cluster, f"{config.name}-{deployment}")
    try:
        if context and context.flow_run and is_overtaken(context.flow_run, datetime.now(UTC)):
            state = Completed(name="Skipped", message="A later run is already due.")
        else:
            state = Completed(message=work(steps))
    except (HwpgtError, OSError) as error:
        state = Failed(message=str(error))
    except Exception:
        say(traceback.format_exc())
        raise
    say(f"{state.name}. {state.message}")
    return state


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
