"""A run's report on many tables: `python -m benchmarks.report DATASET [TABLES]`.

The dataset's tables are repeated up to the count, and scored against copies with errors.
"""

import json
import os
import random
import resource
import shutil
import sys
import tempfile
from itertools import count, islice
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.teds import misparsed
from hwpgt.dataset.schema import TABLES
from hwpgt.dataset.shards import open_shard
from hwpgt.dataset.store import Dataset
from hwpgt.formats.html import to_html
from hwpgt.stages.predict import predict
from hwpgt.stages.report import report_files, write_report
from hwpgt.table import Table

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def make_run(source: Dataset, n_tables: int, folder: Path) -> Path:
    dataset = Dataset.open_or_create(folder / "dataset")
    rng = random.Random(0)
    answers = folder / "answers.jsonl"
    with open_shard(dataset.shard("tables", "all"), TABLES) as shard, answers.open("w") as lines:
        rows = (row for _ in count() for row in source.rows("tables"))
        for number, row in enumerate(islice(rows, n_tables)):
            # A report stores equal images once. Decoders ignore what follows an image's end.
            image = row["image"] | {"bytes": row["image"]["bytes"] + number.to_bytes(4)}
            shard.add(row | {"table_id": f"{number:020x}", "image": image})
            html = to_html(misparsed(Table.from_dict(row), rng))
            print(json.dumps({"id": f"{number:020x}", "html": html}), file=lines)
    predict(dataset.root, None, "run", predictions=answers)
    return dataset.root


def time_in_browser(path: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(offline=True)
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy_s() -> float:
            page.evaluate("new Promise(requestAnimationFrame)")
            metrics = session.send("Performance.getMetrics")["metrics"]
            return float(next(m["value"] for m in metrics if m["name"] == "TaskDuration"))

        page.goto(path.as_uri())
        opened_s = busy_s()
        page.select_option("[name=order]", "Lowest TEDS")
        sorted_s = busy_s()
        page.click(".pager >> text=Last")
        page.locator("#list h3 a").last.click()
        page.wait_for_selector("#opened .truth td")
        print(
            f"Chromium, in CPU s: opens in {opened_s:.2f}, sorts in {sorted_s - opened_s:.2f}, "
            f"shows the last table in {busy_s() - sorted_s:.2f}"
        )


def main(dataset: str, n_tables: str = "10000") -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = make_run(Dataset.open(dataset), int(n_tables), Path(folder))
        for attempt in ("written", "written again"):
            start = os.times()
            path = write_report(root, "run")
            *cpu_s, wall_s = (now - then for now, then in zip(os.times(), start, strict=True))
            print(f"{int(n_tables):,} tables {attempt} in {wall_s:.1f} s, {sum(cpu_s):.1f} CPU s")
        page_mb, *files_mb = (each.stat().st_size / 1e6 for each in report_files(path))
        print(f"page: {page_mb:.0f} MB; report_files/: {sum(files_mb):.0f} MB")
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"process peak, with scoring: {peak_mb:.0f} MB")
        time_in_browser(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
