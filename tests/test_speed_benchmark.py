import subprocess

import pytest

from benchmarks.commands import python
from benchmarks.speed import Finding, hwp5_sample
from hwpgt.synth import write_hwp, write_hwpx
from hwpgt.synth.build import document

GREEDY_CHILD = """
import subprocess, sys
work = "import time; data = b'x' * 2**28\\nwhile time.process_time() < 0.5: pass"
subprocess.run([sys.executable, "-c", work])
print("[1]")
"""


def test_a_commands_cost_includes_its_children():
    cost = python("-c", GREEDY_CHILD)
    assert cost.cpu_s >= 0.5
    assert cost.parent_peak_mb < 256 < cost.peak_mb
    assert cost.json() == [1]


def test_a_command_that_fails_is_not_measured():
    with pytest.raises(subprocess.CalledProcessError):
        python("-c", "raise SystemExit(2)")


def test_the_sample_has_distinct_hwp5_files_whatever_their_order(tmp_path):
    contents = [write_hwp(document(str(n % 5))) for n in range(8)] + [write_hwpx(document("x"))]
    files = [tmp_path / f"{n}.hwp" for n in range(len(contents))]
    for file, data in zip(files, contents, strict=True):
        file.write_bytes(data)

    def sampled(among, count):
        return [file.read_bytes() for file in hwp5_sample(among, count)]

    assert sorted(sampled(files, 20)) == sorted(contents[:5])
    assert sampled(files, 3) == sampled(files[::-1], 3)


@pytest.mark.parametrize(
    ("value", "must_be", "result"),
    [(5.99, "≥", "MISSED"), (6.5, "≥", "met"), (6.01, "≤", "MISSED"), (5, "≤", "met")],
)
def test_a_miss_is_reported_as_one(value, must_be, result):
    assert f"| {result} |" in str(Finding("ratio", value, must_be, 6, ""))
