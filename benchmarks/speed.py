"""Every speed target, measured in one run. It exits with 1 if one is missed.

python -m benchmarks.speed [CORPUS...] [--only NAME]

The chain is compared on a seeded sample of the HWP 5 files in the CORPUS folders, or else on
generated ones. The rest uses generated documents. Leave the machine otherwise idle.
"""

import hashlib
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

import click

from benchmarks.commands import Cost, build, generate, hwpgt, python, verified_tables

SAME_MEMORY = 1.2
"""A tenth of the documents seldom holds the largest, so some growth is allowed."""
_HWP5_SIGNATURE = b"\xd0\xcf\x11\xe0"


class Finding(NamedTuple):
    what: str
    value: float
    must_be: Literal["≤", "≥"]
    target: float
    evidence: str

    @property
    def met(self) -> bool:
        return self.value <= self.target if self.must_be == "≤" else self.value >= self.target

    def __str__(self) -> str:
        target, result = f"{self.must_be} {self.target:g}", "met" if self.met else "MISSED"
        return f"| {self.what} | {self.value:.2f} | {target} | {result} | {self.evidence} |"


@dataclass(frozen=True)
class Bench:
    """Several targets share a build, which is made once."""

    folder: Path
    corpus: Sequence[Path]
    n_sampled: int
    n_generated: int

    @cached_property
    def generated(self) -> list[Path]:
        return generate(self.folder / "generated", self.n_generated)

    @cached_property
    def one_worker(self) -> Cost:
        return build(self.generated, self.folder / "one")

    @cached_property
    def two_workers(self) -> Cost:
        return build(self.generated, self.folder / "two", workers=2)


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
    yield Finding("The chain's CPU time over a build's", their_s / ours.cpu_s, "≥", 6, evidence)
    if not bench.corpus:
        return
    # By default a build also labels Hancom's prints, which the chain does not look at.
    both = build(finished, bench.folder / "both")
    evidence = f"{both.cpu_s:.1f} CPU s; {verified_tables(both, 'printed')} more tables"
    yield Finding("The same, building the prints too", their_s / both.cpu_s, "≥", 6, evidence)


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
    each.__name__: each for each in (chain, workers, growth, rerun, prefect, start)
}


@click.command(help=__doc__)
@click.argument("corpus", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", multiple=True, type=click.Choice(list(MEASURES)), help="May be repeated.")
@click.option("--sample", default=20, type=click.IntRange(1), help="Documents for the chain.")
@click.option("--documents", default=220, type=click.IntRange(10), help="About 1,000 tables.")
def main(corpus: tuple[Path, ...], only: tuple[str, ...], sample: int, documents: int) -> None:
    print("| Measure | Value | Target | Result | From |\n" + "|---" * 5 + "|", flush=True)
    findings = []
    with TemporaryDirectory() as folder:
        bench = Bench(Path(folder), corpus, sample, documents)
        for name in only or MEASURES:
            for finding in MEASURES[name](bench):
                print(finding, flush=True)
                findings.append(finding)
    sys.exit(0 if all(finding.met for finding in findings) else 1)


if __name__ == "__main__":
    main()
