import os

import pytest

from hwpgt.execution import host

GB = 2**30
V1 = "4:memory:/job\n3:cpu,cpuacct:/job\n"


@pytest.mark.parametrize(
    ("groups", "files", "workers"),
    [
        ("0::/\n", {}, 64),
        ("0::/\n", {"cpu.max": "max 100000", "memory.max": "max"}, 64),
        ("0::/\n", {"cpu.max": "250000 100000"}, 3),
        ("0::/slice/job\n", {"slice/memory.max": 8 * GB, "slice/job/memory.max": "max"}, 7),
        ("0::/\n", {"memory.max": GB}, 1),
        (V1, {"cpu/cpu.cfs_quota_us": 400000, "cpu/cpu.cfs_period_us": 100000}, 4),
        (V1, {"cpu/job/cpu.cfs_quota_us": -1, "cpu/job/cpu.cfs_period_us": 100000}, 64),
        (V1, {"memory/job/memory.limit_in_bytes": 17 * GB}, 16),
    ],
)
def test_a_large_host_s_workers_keep_within_its_limits(
    monkeypatch, tmp_path, groups, files, workers
):
    for name, content in {**files, "own": groups}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(content))
    monkeypatch.setattr(host, "_CGROUPS", tmp_path)
    monkeypatch.setattr(host, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": 128, "SC_PAGE_SIZE": GB}.get)
    assert host.default_workers() == workers
