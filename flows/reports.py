"""The reports that regression runs keep, each in `reports/RUN/TIME/` of the dataset."""

import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

from hwpgt.stages.report import report_files

_FOLDER = "????-??-??T??????Z"


def keep_report(report: Path, home: Path, started: datetime, most: int) -> Path:
    """Copy a report into a new folder under `home`, and remove all but the `most` newest.

    The files are hard links where that is possible, so a picture that stays costs its space once.
    """
    shutil.rmtree(scratch := home / ".part", ignore_errors=True)
    for file in report_files(report):
        copy = scratch / file.relative_to(report.parent)
        copy.parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(file, copy)
        except OSError:
            shutil.copyfile(file, copy)
    kept = home / f"{started.astimezone(UTC):%Y-%m-%dT%H%M%SZ}"
    # The new one stays even if the clock has gone back.
    for old in sorted(home.glob(_FOLDER), reverse=True)[most - 1 :]:
        shutil.rmtree(old)
    return scratch.rename(kept) / report.name
