"""Fuzz the readers: `python -m benchmarks.reading_fuzz MINUTES FILE...`.

Any outcome but a document or a clear refusal is a fault. So is a slow answer, and so is a
corrupted file that passes with fewer tables. The exit status is 1 if there was a fault.
"""

import json
import resource
import sys
import time
import traceback
from collections import Counter
from pathlib import Path
from random import Random

from benchmarks.mutations import corrupted, rewritten
from hwpgt.errors import DocumentError
from hwpgt.hwp.document import all_tables
from hwpgt.hwp.read import read_document
from hwpgt.stages.tables import document_tables

SLOW_CPU_S = 5.0


def outcome(data: bytes, n_tables: int, seed: int) -> str:
    """Reads one mutant, and returns `read` or the refusal's code. A fault raises."""
    rng = Random(seed)
    is_corruption = rng.random() < 0.35
    mutant = corrupted(data, rng) if is_corruption else rewritten(data, rng)
    try:
        tables = document_tables(read_document(mutant))
    except DocumentError as error:
        str(error).encode()
        return error.code
    json.dumps([table.to_dict() for table in tables], ensure_ascii=False, allow_nan=False).encode()
    if is_corruption and len(tables) < n_tables:
        raise AssertionError(f"passed with {len(tables)} of {n_tables} tables")
    return "read"


def main(minutes: float, paths: list[Path]) -> bool:
    files = [(path, path.read_bytes()) for path in paths]
    n_tables = {path: len(all_tables(read_document(data))) for path, data in files}
    counts: Counter[str] = Counter()
    deadline, slowest_s = time.monotonic() + 60 * minutes, 0.0
    while time.monotonic() < deadline:
        seed = counts.total()
        path, data = files[seed % len(files)]
        start = time.process_time()
        try:
            result = outcome(data, n_tables[path], seed)
        except Exception:
            result = "FAULT"
            print(f"{path}, seed {seed}: {traceback.format_exc(limit=-2)}", flush=True)
        slowest_s = max(slowest_s, time.process_time() - start)
        counts[result] += 1
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(
        f"{counts.total():,} files in {time.process_time():.0f} CPU s: {dict(counts.most_common())}"
    )
    print(
        f"slowest {slowest_s:.2f} CPU s; peak {peak >> (20 if sys.platform == 'darwin' else 10)} MB"
    )
    return not counts["FAULT"] and slowest_s < SLOW_CPU_S


if __name__ == "__main__":
    sys.exit(not main(float(sys.argv[1]), list(map(Path, sys.argv[2:]))))
