"""How well the workers feed a card, shown with a stand-in that takes a known time for a batch.

python -m benchmarks.cards DATASET [--track pages] [--workers N] [--delay-ms MS]

`predict` runs three times. In the first, the stand-in works out its answers on the CPU. It then
gives them from memory: at once, and after the delay. With no overlap, the last run would be longer
than the second by all the time that the stand-in was busy.
"""

import shutil
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click
import psutil

from benchmarks.stand_in_card import StandIn
from hwpgt.dataset.runs.info import Track
from hwpgt.execution.pool import StagePool
from hwpgt.stages.predict import predict

CORES = 16


class Measured(NamedTuple):
    n_images: int
    wall_s: float
    cpu_s: dict[str, float]
    batches: dict[str, list[int]]


def cpu_by_role() -> dict[str, float]:
    used = {"workers": 0.0, "card": 0.0, "driver": time.process_time()}
    for child in psutil.Process().children(recursive=True):
        role = "card" if "card_process" in " ".join(child.cmdline()) else "workers"
        used[role] += sum(child.cpu_times()[:2])
    return used


def measure(folder: Path, pool: StagePool, track: Track, delay_s: float) -> Measured:
    (folder / "delay_s").write_text(str(delay_s))
    (folder / "batches").write_text("")
    shutil.rmtree(folder / "data" / "runs" / "stand-in", ignore_errors=True)
    before, started = cpu_by_role(), time.perf_counter()
    summary = predict(
        folder / "data", None, "stand-in", track=track, include_trained=True, runner=pool
    )
    wall_s = time.perf_counter() - started
    cpu_s = {role: used - before[role] for role, used in cpu_by_role().items()}
    batches = defaultdict(list)
    for name, size in map(str.split, (folder / "batches").read_text().splitlines()):
        batches[name].append(int(size))
    return Measured(summary.info.images or 0, wall_s, cpu_s, batches)


@click.command(help=__doc__)
@click.argument("dataset", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--track", type=click.Choice(["crops", "pages"]), default="crops")
@click.option("--workers", type=click.IntRange(1))
@click.option("--delay-ms", default=50.0)
def main(dataset: Path, track: Track, workers: int | None, delay_ms: float) -> None:
    with TemporaryDirectory() as name, StagePool(workers, StandIn(folder=Path(name))) as pool:
        shutil.copytree(dataset, Path(name, "data"), ignore=shutil.ignore_patterns("runs", "pdf"))
        # Even a small dataset goes to workers that are already running.
        list(pool.map(abs, [0]))
        _, at_once, delayed = (measure(Path(name), pool, track, s) for s in (0, 0, delay_ms / 1000))
    busy_s = sum(map(len, delayed.batches.values())) * delay_ms / 1000
    added_s = delayed.wall_s - at_once.wall_s
    print(f"{at_once.n_images:,} {track}, {pool.size} workers, {delay_ms:g} ms a batch")
    print(f"{at_once.wall_s:.1f} s without the delay, and {delayed.wall_s:.1f} s with it")
    print(f"the stand-in was busy for {busy_s:.1f} s, {1 - added_s / busy_s:.0%} of it hidden")
    for step, sizes in delayed.batches.items():
        print(f"{step}: {len(sizes)} batches of {fmean(sizes):.1f} items, at most {max(sizes)}")
    each_s = {role: used / at_once.n_images for role, used in at_once.cpu_s.items()}
    print("CPU ms an image:", ", ".join(f"{role} {1000 * s:.1f}" for role, s in each_s.items()))
    print(
        f"{CORES} such cores could feed and score {CORES / sum(each_s.values()):.0f} a second. "
        f"One card's process could take {1 / each_s['card']:.0f}, before it calls CUDA, "
        f"and the driver {1 / each_s['driver']:.0f}."
    )


if __name__ == "__main__":
    main()
