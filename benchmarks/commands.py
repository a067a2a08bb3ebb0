"""Whole commands, measured from outside: start-up and child processes count."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

CHECKOUT = Path(__file__).resolve().parent.parent
_MB = 2**20
_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024
_POLL_S = 0.25


class Cost(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_mb: float
    """Of the largest process."""
    parent_peak_mb: float
    """Of the command's own process, which is the one that sees every document."""
    output: str

    def json(self) -> Any:
        return json.loads(self.output)


def cpu_s() -> float:
    """So far, of this process and the children that have ended."""
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


def python(*arguments: object, code: Path | None = None) -> Cost:
    """Run Python, with the hwpgt that is in `code`. Raises CalledProcessError if it fails."""
    environment = os.environ | ({"PYTHONPATH": str(code)} if code else {})
    command = [sys.executable, *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = psutil.Popen(command, stdout=output, cwd=code, env=environment)
        sizes: list[int] = []
        threading.Thread(target=_watch, args=(process, sizes), daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - started
        if status:
            raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
        output.seek(0)
        peak_mb, parent_mb = usage.ru_maxrss * _MAXRSS_BYTES / _MB, max(sizes, default=0) / _MB
        return Cost(usage.ru_utime + usage.ru_stime, wall_s, peak_mb, parent_mb, output.read())


def _watch(process: psutil.Process, sizes: list[int]) -> None:
    with suppress(psutil.Error):
        while True:
            sizes.append(process.memory_info().rss)
            time.sleep(_POLL_S)


def hwpgt(*arguments: object) -> Cost:
    return python("-m", "hwpgt", *arguments)


def build(sources: list[Path], dataset: Path, *options: object, workers: int = 1) -> Cost:
    """A build in which a document fails has done less than was asked, so it is an error."""
    cost = hwpgt("build", *sources, "-o", dataset, "--workers", workers, "--json", *options)
    if failed := cost.json()["failed"]:
        raise RuntimeError(f"the build failed on {failed}")
    return cost


def verified_tables(built: Cost, origin: str = "rendered") -> int:
    return sum(each["verified"] for each in built.json()["yields"] if each["origin"] == origin)


def generate(folder: Path, count: int, seed: int = 0) -> list[Path]:
    python("-m", "hwpgt.synth", folder, "--random", count, "--seed", seed)
    return sorted(folder.iterdir())[:count]


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / _MB
