from importlib import import_module
from pathlib import Path

import pytest

FILES = sorted((Path(__file__).parent.parent / "benchmarks").glob("*.py"))
SCRIPTS = [file.stem for file in FILES if "__main__" in file.read_text(encoding="utf-8")]


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_benchmark_still_loads(name):
    assert callable(import_module(f"benchmarks.{name}").main)
