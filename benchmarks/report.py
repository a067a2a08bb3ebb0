"""A run's report on many tables: `python -m benchmarks.report DATASET [TABLES]`.

The dataset's tables are repeated up to the count, and scored against copies with errors.
"""

import json
import random
import resource
import shutil
import sys
import tempfile
import time
from itertools import count, islice
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.teds import misparsed
from hwpgt.dataset.schema import TABLES
from hwpgt.dataset.shards import open_shard
from hwpgt.dataset.store import Dataset
from hwpgt.formats.html import to_html
from hwpgt.stages.predict import predict
from hwpgt.stages.report import write_report
from hwpgt.table import Table

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def make_run(source: Dataset, n_tables: int, folder: Path) -> Path:
    dataset = Dataset.open_or_create(folder / "dataset")
    rng = random.Random(0)
    answers = folder / "answers.jsonl"
    with open_shard(dataset.shard("tables", "all"), TABLES) as shard, answers.open("w") as lines:
        rows = (row for _ in count() for row in source.rows("tables"))
        for number, row in enumerate(islice(rows, n_tables)):
            shard.add(row | {"table_id": f"{number:020x}"})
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
        print(f"Chromium: opens in {opened_s:.2f} CPU s, sorts in {busy_s() - opened_s:.2f} CPU s")


def main(dataset: str, n_tables: str = "10000") -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = make_run(Dataset.open(dataset), int(n_tables), Path(folder))
        start = time.process_time()
        path = write_report(root, "run")
        spent_s = time.process_time() - start
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"{int(n_tables):,} tables: {path.stat().st_size / 1e6:.1f} MB in {spent_s:.0f} CPU s"
        )
        print(f"process peak, with scoring: {peak_mb:.0f} MB")
        time_in_browser(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
