"""Time and memory of one long table: `python -m benchmarks.reading_scale`."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from hwpgt.stages.tables import read_tables

ROW_COUNTS = (500, 1000, 2000, 5000)
N_COLS = 10


def write(path: Path, n_rows: int) -> None:
    from hwpgt.synth import build, write_hwp, write_hwpx

    rows = [[f"{row * 7919 + col:,}" for col in range(N_COLS)] for row in range(n_rows)]
    writer = write_hwp if path.suffix == ".hwp" else write_hwpx
    path.write_bytes(writer(build.document(build.table(rows, header_rows=1))))


def measure(path: Path) -> None:
    start = time.process_time()
    ((table,),) = (file.tables for file in read_tables(path))
    seconds, n_rows = time.process_time() - start, table.grid.n_rows
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_mb = peak / (1 << (20 if sys.platform == "darwin" else 10))
    print(
        f"{path.suffix:5} {n_rows:5} × {N_COLS}: {seconds:5.2f} CPU s, "
        f"{1000 * seconds / n_rows:.2f} ms a row, peak {peak_mb:.0f} MB"
    )


def main() -> None:
    """Each step has a process of its own, so that a peak is that step's alone."""
    this = [sys.executable, "-m", "benchmarks.reading_scale"]
    with tempfile.TemporaryDirectory() as folder:
        for suffix in (".hwp", ".hwpx"):
            for n_rows in ROW_COUNTS:
                path = f"{folder}/{n_rows}{suffix}"
                subprocess.run([*this, "--write", path, str(n_rows)], check=True)
                subprocess.run([*this, "--measure", path], check=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--write", path, n_rows]:
            write(Path(path), int(n_rows))
        case ["--measure", path]:
            measure(Path(path))
        case _:
            main()
