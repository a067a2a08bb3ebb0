"""`hwpgt run`, printing the wall and CPU seconds spent inside each stage.

python -m benchmarks.timed_run SOURCE... -o DATASET
"""

import io
import json
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout, suppress

import psutil

from benchmarks.commands import cpu_s
from hwpgt.cli import main as hwpgt
from hwpgt.execution import pool
from hwpgt.flows import steps

STAGES = ("build", "predict", "extract", "write_report")
"""What the flow calls to do its work, none of which knows Prefect."""


def work_s() -> float:
    """CPU seconds so far, with those of the workers, which outlive a stage. Prefect's are not."""
    running_s = 0.0
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if pool.__name__ in " ".join(child.cmdline()):
                running_s += sum(child.cpu_times()[:4])
    return cpu_s() + running_s


def main(arguments: list[str]) -> None:
    spent: dict[str, dict[str, float]] = {}

    def timed(name: str, stage: Callable[..., object]) -> Callable[..., object]:
        def call(*args: object, **keywords: object) -> object:
            wall_s, used_s = time.perf_counter(), work_s()
            result = stage(*args, **keywords)
            spent[name] = {"wall_s": time.perf_counter() - wall_s, "cpu_s": work_s() - used_s}
            return result

        return call

    for name in STAGES:
        setattr(steps, name, timed(name, getattr(steps, name)))
    with redirect_stdout(io.StringIO()):
        hwpgt(["run", *arguments], standalone_mode=False)
    print(json.dumps({name: spent[name] for name in STAGES}))


if __name__ == "__main__":
    main(sys.argv[1:])
