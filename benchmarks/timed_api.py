"""Call the Python API as a user's script would, and print each function's wall seconds.

python benchmarks/timed_api.py FOLDER DOCUMENT...

It uses only names that 0.3.0 has, and whichever hwpgt is on the path.
"""

import inspect
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hwpgt


def main(folder: Path, documents: list[str]) -> None:
    data = folder / "data"

    def predict() -> object:
        leaves_out = "include_trained" in inspect.signature(hwpgt.predict).parameters
        options: dict[str, Any] = {"include_trained": True} if leaves_out else {}
        return hwpgt.predict(data, "hwpgt", "timed", **options)

    calls: dict[str, Callable[[], object]] = {
        "build": lambda: hwpgt.build(documents, data),
        "predict": predict,
        "extract": lambda: hwpgt.extract(data, "timed"),
        "write_report": lambda: hwpgt.write_report(data, "timed"),
        "export": lambda: hwpgt.export(data, folder / "export", "pubtables"),
    }
    seconds = {}
    for name, call in calls.items():
        started = time.perf_counter()
        call()
        seconds[name] = time.perf_counter() - started
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
