"""The time and memory of building one long table, by its rows.

python -m benchmarks.render_scale [--rows 500 5000]
"""

import argparse
import random
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import build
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
            cost = build([source], dataset)
        [counts] = cost.json()["yields"]
        print(
            f"{rows:>6} rows: {cost.cpu_s:6.1f} CPU s, {1000 * cost.cpu_s / rows:5.1f} ms a row, "
            f"peak {cost.peak_mb:.0f} MB, {counts['rows']} fragments, "
            f"rejected {counts['rejected'] or 'none'}"
        )


if __name__ == "__main__":
    main()
