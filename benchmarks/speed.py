"""Every speed target, measured in one run. It exits with 1 if one is missed.

python -m benchmarks.speed [CORPUS...] [--only NAME]

The chain is compared on a seeded sample of the HWP 5 files in the CORPUS folders. The commands, the
API and the flow are compared with 0.3.0 on a small document and on three large ones. Without
CORPUS all documents are generated. Those are so short that starting up is most of the time, so
they need only beat the chain clearly, and be no slower than 0.3.0. Leave the machine idle.
"""

import hashlib
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

import click

from benchmarks.commands import (
    CHECKOUT,
    Cost,
    build,
    generate,
    hwpgt,
    megabytes,
    python,
    verified_tables,
)
from benchmarks.release import RELEASE_NAME, Version, unpack_release
from hwpgt.execution.host import usable_cores
from hwpgt.stages.tables import read_tables

SAME_MEMORY = 1.2
"""A tenth of the documents seldom holds the largest, so some growth is allowed."""
NO_SLOWER, JITTER_S = 0.8, 0.3
"""A command that is as fast as before may measure slower by chance: by this ratio, or this time."""
SAME_DISK = 1.05
"""The labels have gained columns."""
SPEED_UPS = {
    ("large", "run"): 2.0,
    ("large", "report --run"): 4.0,
    ("large", "export --format pubtables"): 4.0,
    ("small", "run, unchanged"): 3.4,
    ("small", "parse, one image"): 1.8,
}
"""The targets on real documents. The last two are 5 s and 1.5 s where 0.3.0 takes 17 and 2.7."""
NEW_COMMANDS = (("repair",), ("leaderboard", "old", "new"), ("status",))
SCORES = ("numeric_cell_match", "cell_match", "exact_structure", "teds")
SIZES = ("small", "large")
SMALL_TABLES, LARGE_TABLES = range(3, 10), range(80, 250)
_HWP5_SIGNATURE = b"\xd0\xcf\x11\xe0"


class Finding(NamedTuple):
    what: str
    value: float
    must_be: Literal["≤", "≥"]
    target: float | None
    evidence: str

    @property
    def met(self) -> bool:
        if self.target is None:
            return True
        return self.value <= self.target if self.must_be == "≤" else self.value >= self.target

    def __str__(self) -> str:
        target, result = "", ""
        if self.target is not None:
            target, result = f"{self.must_be} {self.target:g}", "met" if self.met else "MISSED"
        return f"| {self.what} | {self.value:.2f} | {target} | {result} | {self.evidence} |"


@dataclass(frozen=True)
class Bench:
    """Several targets share a build, which is made once."""

    folder: Path
    corpus: Sequence[Path]
    n_sampled: int
    n_generated: int
    sizes: Sequence[str]

    @cached_property
    def generated(self) -> list[Path]:
        return generate(self.folder / "generated", self.n_generated)

    @cached_property
    def one_worker(self) -> Cost:
        return build(self.generated, self.folder / "one")

    @cached_property
    def two_workers(self) -> Cost:
        return build(self.generated, self.folder / "two", workers=2)

    @cached_property
    def inputs(self) -> dict[str, list[Path]]:
        """A small document and three large ones, which are chosen by their contents alone."""
        if not self.corpus:
            return {"small": self.generated[:1], "large": self.generated[:40]}
        found = [
            file for folder in self.corpus for file in folder.resolve().rglob("*.[hH][wW][pP]")
        ]
        chosen: dict[str, list[Path]] = {"small": [], "large": []}
        for file in hwp5_sample(found, len(found)):
            n_tables = sum(len(document.tables) for document in read_tables(file))
            for size, fitting, most in (("small", SMALL_TABLES, 1), ("large", LARGE_TABLES, 3)):
                chosen[size] += [file] if n_tables in fitting and len(chosen[size]) < most else []
            if sum(map(len, chosen.values())) == 4:
                break
        if not all(chosen.values()):
            raise click.ClickException("CORPUS needs HWP files with 3 to 9 tables, and 80 to 249.")
        return chosen

    @cached_property
    def _codes(self) -> tuple[Path, Path]:
        codes = unpack_release(self.folder / "release"), CHECKOUT
        # Once for each installation, Python and numba compile, and Prefect makes its database.
        for index, code in enumerate(codes):
            python("-m", "compileall", "-q", code / "hwpgt", code / "flows")
            next(Version(code, self.folder / f"warm-up-{index}").flow(self.generated[:1]))
        return codes

    def versions(self, size: str) -> tuple[Version, Version]:
        old, new = self._codes
        return Version(old, self.folder / size / "old"), Version(new, self.folder / size / "new")

    def speed_up(self, size: str, name: str, old_s: float, new_s: float, more: str = "") -> Finding:
        least = round(min(NO_SLOWER, old_s / (old_s + JITTER_S)), 2)
        target = SPEED_UPS.get((size, name), least) if self.corpus else least
        what = f"`{name}`, {size}: speed over {RELEASE_NAME}'s"
        return Finding(what, old_s / new_s, "≥", target, f"{old_s:.1f} and {new_s:.1f} s{more}")

    def speed_ups(
        self, size: str, old: Iterable[tuple[str, Cost]], new: Iterable[tuple[str, Cost]]
    ) -> Iterator[Finding]:
        # The two take turns, so a busy minute slows both.
        for (name, was), (_, now) in zip(old, new, strict=True):
            more = f"; {was.cpu_s:.1f} and {now.cpu_s:.1f} CPU s"
            more += f"; {was.peak_mb:.0f} and {now.peak_mb:.0f} MB"
            yield self.speed_up(size, name, was.wall_s, now.wall_s, more)


def hwp5_sample(files: Sequence[Path], count: int) -> list[Path]:
    """It depends on the files' contents alone. Copies count once."""
    by_digest = {}
    for file in files:
        if file.is_file() and (data := file.read_bytes()).startswith(_HWP5_SIGNATURE):
            by_digest[hashlib.sha256(data).digest()] = file
    chosen = Random(0).sample(sorted(by_digest), min(count, len(by_digest)))
    return [by_digest[digest] for digest in chosen]


def chain(bench: Bench) -> Iterator[Finding]:
    found = [file for folder in bench.corpus for file in folder.rglob("*.[hH][wW][pP]")]
    sample = hwp5_sample(found if bench.corpus else bench.generated, bench.n_sampled)
    theirs = python("-m", "benchmarks.chain", *sample).json()
    if not (finished := [Path(file) for file in theirs["finished"]]):
        raise click.ClickException(f"the chain finished none of {len(sample)} HWP 5 files")
    their_s = theirs["start_s"] + sum(theirs["finished"].values())
    ours = build(finished, bench.folder / "sample", "--origin", "rendered")
    evidence = (
        f"{their_s:.0f} and {ours.cpu_s:.1f} CPU s; {verified_tables(ours)} tables in the "
        f"{len(finished)} of {len(sample)} {'real' if bench.corpus else 'generated'} documents "
        "that the chain finished"
    )
    ratio, target = their_s / ours.cpu_s, 10 if bench.corpus else 2.5
    yield Finding("The chain's CPU time over a build's", ratio, "≥", target, evidence)
    if not bench.corpus:
        return
    # By default a build also labels Hancom's prints, which the chain does not look at.
    both = build(finished, bench.folder / "both")
    evidence = f"{both.cpu_s:.1f} CPU s; {verified_tables(both, 'printed')} more tables"
    yield Finding("The same, building the prints too", their_s / both.cpu_s, "≥", None, evidence)


def commands(bench: Bench) -> Iterator[Finding]:
    for size in bench.sizes:
        (old, new), documents = bench.versions(size), bench.inputs[size]
        yield from bench.speed_ups(size, old.commands(documents), new.commands(documents))
        was, now = (_dataset_mb(each.folder / "commands") for each in (old, new))
        target = 0.5 if bench.corpus and size == "large" else SAME_DISK
        evidence = f"{was:.1f} and {now:.1f} MB"
        yield Finding(f"Disk, {size}, over {RELEASE_NAME}'s", now / was, "≤", target, evidence)
        data = new.folder / "commands"
        for name, *rest in NEW_COMMANDS:
            wall_s = new.hwpgt(name, data, *rest).wall_s
            yield Finding(f"`{name}`, {size}: s", wall_s, "≤", None, "")


def _dataset_mb(dataset: Path) -> float:
    return sum(megabytes(dataset / name) for name in ("tables", "pages", "pdf"))


def api(bench: Bench) -> Iterator[Finding]:
    for size in bench.sizes:
        was, now = (each.api(bench.inputs[size]) for each in bench.versions(size))
        for name in was:
            yield bench.speed_up(size, f"hwpgt.{name}", was[name], now[name])


def flow(bench: Bench) -> Iterator[Finding]:
    for size in bench.sizes:
        (old, new), documents = bench.versions(size), bench.inputs[size]
        yield from bench.speed_ups(size, old.flow(documents), new.flow(documents))
        if size == "large":
            was, now = old.scores(new), new.scores(new)
            for name in (name for name in SCORES if now[name] is not None):
                evidence = f"{was[name]:.4f} and {now[name]:.4f}, on {now['tables']} tables"
                gain = 100 * (now[name] - was[name])
                yield Finding(
                    f"Gain in {name}, points", gain, "≥", 0 if bench.corpus else None, evidence
                )


def cores(bench: Bench) -> Iterator[Finding]:
    data, run = bench.folder / "cores", ("--run", "timed")
    build(bench.inputs["large"], data, workers=usable_cores())
    export = ("--format", "pubtables", "-o", bench.folder / "cores-export")
    stages = {
        "predict": (*run, "--include-trained"),
        "extract": run,
        "report": run,
        "export": export,
    }
    costs = {}
    for count in (1, 2):
        shutil.rmtree(data / "runs", ignore_errors=True)
        for name, options in stages.items():
            costs[name, count] = hwpgt(name, data, *options, "--workers", count).wall_s
    for name in stages:
        one, two = costs[name, 1], costs[name, 2]
        what, target = f"`{name}`: two workers' speed over one's", 1.8 if bench.corpus else None
        yield Finding(what, one / two, "≥", target, f"{one:.1f} and {two:.1f} s")


def workers(bench: Bench) -> Iterator[Finding]:
    one, two = bench.one_worker, bench.two_workers
    evidence = f"{one.wall_s:.1f} and {two.wall_s:.1f} s; {verified_tables(one):,} tables"
    yield Finding("Two workers' speed over one's", one.wall_s / two.wall_s, "≥", 1.7, evidence)


def growth(bench: Bench) -> Iterator[Finding]:
    tenth = bench.generated[: bench.n_generated // 10]
    many, few = bench.one_worker, build(tenth, bench.folder / "tenth")
    evidence = f"{many.cpu_s:.1f} and {few.cpu_s:.1f} CPU s"
    yield Finding("Time for ten times the documents", many.cpu_s / few.cpu_s, "≤", 11, evidence)
    evidence = f"{many.peak_mb:.0f} and {few.peak_mb:.0f} MB"
    yield Finding("Memory for them", many.peak_mb / few.peak_mb, "≤", SAME_MEMORY, evidence)
    yield Finding("A worker's peak, GB", many.peak_mb * 2**20 / 1e9, "≤", 1.5, "the larger build")


def rerun(bench: Bench) -> Iterator[Finding]:
    first = bench.two_workers
    again = build(bench.generated, bench.folder / "two", workers=2)
    evidence = f"{again.wall_s:.1f} and {first.wall_s:.1f} s, with two workers"
    yield Finding("An unchanged rerun, %", 100 * again.wall_s / first.wall_s, "≤", 5, evidence)


def prefect(bench: Bench) -> Iterator[Finding]:
    """All the time outside the stages is put down to Prefect, Python's own start included."""
    # Once for each installation, numba compiles and Prefect makes its database.
    hwpgt("run", bench.generated[0], "-o", bench.folder / "first", "--json")
    options = ("-o", bench.folder / "flow", "--workers", 2)
    run = python("-m", "benchmarks.timed_run", *bench.generated, *options)
    for clock, key, whole_s in (("wall", "wall_s", run.wall_s), ("CPU", "cpu_s", run.cpu_s)):
        stages = {name: spent[key] for name, spent in run.json().items()}
        added = 100 * (whole_s / sum(stages.values()) - 1)
        parts = ", ".join(f"{name} {seconds:.1f}" for name, seconds in stages.items())
        evidence = f"{whole_s:.1f} s, of which {parts}"
        yield Finding(f"What Prefect adds to a run's {clock} time, %", added, "≤", 10, evidence)


def start(bench: Bench) -> Iterator[Finding]:
    wall_s = median(hwpgt("--help").wall_s for _ in range(5))
    yield Finding("`hwpgt --help`, s", wall_s, "≤", 0.5, "the median of five")


MEASURES: dict[str, Callable[[Bench], Iterator[Finding]]] = {
    each.__name__: each
    for each in (chain, commands, api, flow, cores, workers, growth, rerun, prefect, start)
}


@click.command(help=__doc__)
@click.argument("corpus", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", multiple=True, type=click.Choice(list(MEASURES)), help="May be repeated.")
@click.option("--sample", default=20, type=click.IntRange(1), help="Documents for the chain.")
@click.option("--documents", default=220, type=click.IntRange(10), help="About 1,000 tables.")
@click.option("--size", "sizes", multiple=True, default=SIZES, type=click.Choice(SIZES))
def main(
    corpus: tuple[Path, ...],
    only: tuple[str, ...],
    sample: int,
    documents: int,
    sizes: tuple[str, ...],
) -> None:
    print("| Measure | Value | Target | Result | From |\n" + "|---" * 5 + "|", flush=True)
    findings = []
    with TemporaryDirectory() as folder:
        bench = Bench(Path(folder), corpus, sample, documents, sizes)
        for name in only or MEASURES:
            for finding in MEASURES[name](bench):
                print(finding, flush=True)
                findings.append(finding)
    sys.exit(0 if all(finding.met for finding in findings) else 1)


if __name__ == "__main__":
    main()
