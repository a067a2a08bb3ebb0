"""The work that no cluster shares: what the commanding process does and holds by itself.

python -m benchmarks.driver [--documents N]

The jobs go to a child process, as they would to a worker, and only this one's time is counted.
"""

import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.commands import generate
from hwpgt.dataset.index import DocumentIndex
from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.store import Dataset
from hwpgt.execution.pool import NO_LIMITS, LocalRunner, Runner
from hwpgt.parsers.load import DEFAULT_OPTIONS, DEFAULT_PARSER
from hwpgt.stages.build import build
from hwpgt.stages.build.plan import Planner, find
from hwpgt.stages.build.settings import Settings
from hwpgt.stages.extract import extract
from hwpgt.stages.gate import gate
from hwpgt.stages.predict import predict
from hwpgt.stages.predict.engines import RemoteEngine
from hwpgt.stages.report import write_report


def cpu_s(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def held_kb(make: Callable[[], object]) -> float:
    tracemalloc.start()
    held = make()
    size, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del held
    return size / 1000


def stage_times(files: list[Path], root: Path, runner: Runner) -> dict[str, float]:
    engine = RemoteEngine(DEFAULT_PARSER, DEFAULT_OPTIONS, runner)
    stages: dict[str, Callable[[], object]] = {
        "build": lambda: build(files, root, runner=runner),
        "build, unchanged": lambda: build(files, root, runner=runner),
        "predict and score": lambda: predict(root, engine, "run"),
        "extract and score": lambda: extract(root, "run", runner=runner),
        "first promotion": lambda: gate(root, "run", promote=True),
        "gate": lambda: gate(root, "run"),
        "report, without its pictures": lambda: write_report(root, "run", details=0),
    }
    return {name: cpu_s(work) for name, work in stages.items()}


def planned(files: list[Path], dataset: Dataset, runner: Runner) -> object:
    planner = Planner(DocumentIndex(dataset), Settings(), runner)
    return planner, planner.contents_of(find(files).documents)


@click.command(help=__doc__)
@click.option("--documents", default=60, type=click.IntRange(10))
def main(documents: int) -> None:
    with TemporaryDirectory() as folder, LocalRunner(1, NO_LIMITS) as runner:
        files = generate(Path(folder, "generated"), documents)
        # What is done once in a process does not grow with the dataset.
        stage_times(files[:3], Path(folder, "warm-up"), runner)
        times = stage_times(files, Path(folder, "data"), runner)
        dataset = Dataset.open(Path(folder, "data"))
        n_rows = sum(1 for _ in dataset.rows("tables", ["table_id"]))
        print(f"{documents:,} documents, {n_rows:,} rows")
        for name, seconds in times.items():
            print(f"{name}: {1000 * seconds / n_rows:.2f} CPU ms a row")
        plan_kb = held_kb(lambda: planned(files, dataset, runner))
        scores_kb = held_kb(lambda: list(Run.open(dataset, "run").scored()))
        print(f"a build's plan: {plan_kb / documents:.1f} kB a document")
        print(f"a run's scores: {scores_kb / n_rows:.1f} kB a row")


if __name__ == "__main__":
    main()
