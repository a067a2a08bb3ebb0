"""The time and memory of building one long table, by its rows.

python -m benchmarks.render_scale [--rows 500 5000]
"""

import argparse
import os
import random
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from hwpgt.dataset.store import Dataset
from hwpgt.dataset.yields import count_yields
from hwpgt.synth import write_hwp
from hwpgt.synth.build import document, font, table

COLUMNS = 10


def long_table(rows: int) -> bytes:
    rng = random.Random(rows)
    header = [f"항목{col}" for col in range(COLUMNS)]
    body = [[f"{rng.randrange(100_000):,}" for _ in range(COLUMNS)] for _ in range(rows - 1)]
    return write_hwp(document(table([header, *body], header_rows=1, style=font("돋움", 8))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[500, 5000])
    for rows in parser.parse_args().rows:
        with TemporaryDirectory() as folder:
            source, dataset = Path(folder, "long.hwp"), Path(folder, "dataset")
            source.write_bytes(long_table(rows))
            command = [sys.executable, "-m", "hwpgt", "build", source, "-o", dataset]
            # The usage of a process includes that of the workers that it has waited for.
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            if status:
                sys.exit("the build failed")
            [counts] = count_yields(Dataset.open(dataset))
        seconds = usage.ru_utime + usage.ru_stime
        print(
            f"{rows:>6} rows: {seconds:6.1f} CPU s, {1000 * seconds / rows:5.1f} ms a row, "
            f"peak {usage.ru_maxrss / 1024:.0f} MB, {counts.rows} fragments, "
            f"rejected {counts.rejected or 'none'}"
        )


if __name__ == "__main__":
    main()
