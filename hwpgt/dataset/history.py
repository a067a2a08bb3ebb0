"""A dataset's `.history/`: how its last builds, gates and flow runs ended, and when more are due.

Each has a file, which is empty and locked while the work goes on. So an empty file that is not
locked stands for work whose process was killed. Reading needs no right to write, and no library.
"""

import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

from hwpgt.errors import DamagedError

HISTORY = ".history"
ENTRIES_KEPT = 30
"""Each kind keeps this many."""
_SCHEDULES = "schedules.json"
_TIME = "%Y%m%dT%H%M%S.%f%z"
_ENTRY = "[0-9]" * 8 + "T*.json"

Ending = Literal[
    "running", "done", "incomplete", "rejected", "failed", "crashed", "interrupted", "killed"
]


def now() -> datetime:
    return datetime.now(UTC)


# Entries


@dataclass(slots=True)
class Entry:
    kind: str
    """It is `build`, `align`, `gate`, `run`, or a scheduled deployment such as `hwpgt/nightly`."""
    started: datetime = field(default_factory=now)
    ended: datetime | None = None
    outcome: Ending = "running"
    """`incomplete` is done, apart from the files in `failed`."""
    message: str = ""
    failed: dict[str, str] | None = None
    """Each failed file's reason, by its path. It is None if no build came to its end."""
    report: str | None = None

    def to_dict(self) -> dict[str, Any]:
        ended = self.ended and self.ended.isoformat()
        return asdict(self) | {"started": self.started.isoformat(), "ended": ended}


@contextmanager
def held_open(root: Path, entry: Entry) -> Iterator[None]:
    """Show the entry as running during the block, and then store what it has become."""
    path = entry_file(root, entry)
    path.parent.mkdir(parents=True, exist_ok=True)
    for old in _files(root, entry.kind)[ENTRIES_KEPT - 1 :]:
        old.unlink(missing_ok=True)
    # It gets its name only once it is locked, or a reader could take it for a killed one.
    with (scratch := path.with_suffix(".part")).open("x", encoding="ascii") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        scratch.replace(path)
        try:
            yield
        finally:
            entry.ended = now()
            json.dump(entry.to_dict(), file)


def entry_file(root: Path, entry: Entry) -> Path:
    return root / HISTORY / entry.kind / f"{entry.started:{_TIME}}_{os.getpid()}.json"


def kinds(root: Path) -> list[str]:
    folder = root / HISTORY
    return sorted({path.parent.relative_to(folder).as_posix() for path in folder.rglob(_ENTRY)})


def entries(root: Path, kind: str) -> Iterator[Entry]:
    """Yield the newest first."""
    for path in _files(root, kind):
        # Work that starts now removes the oldest.
        with suppress(FileNotFoundError):
            yield _read(path, kind)


def _files(root: Path, kind: str) -> list[Path]:
    return sorted((root / HISTORY / kind).glob(_ENTRY), reverse=True)


def _read(path: Path, kind: str) -> Entry:
    started = datetime.strptime(path.name.partition("_")[0], _TIME)
    with path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            stored = json.load(file)
        except BlockingIOError:
            return Entry(kind, started)
        except ValueError:
            return Entry(kind, started, None, "killed", "Its process ended without a word.")
    rest = (stored[key] for key in ("outcome", "message", "failed", "report"))
    return Entry(kind, started, datetime.fromisoformat(stored["ended"]), *rest)


# Schedules


class Schedule(NamedTuple):
    cron: str
    timezone: str
    since: datetime
    """No run was due before this time."""


def schedules(root: Path) -> dict[str, Schedule]:
    """Return the schedules of every service, by the kind of their entries."""
    return {
        f"{path.parent.name}/{name}": schedule
        for path in sorted(root.glob(f"{HISTORY}/*/{_SCHEDULES}"))
        for name, schedule in _read_schedules(path).items()
    }


def _read_schedules(path: Path) -> dict[str, Schedule]:
    try:
        return {
            name: Schedule(cron, timezone, datetime.fromisoformat(since))
            for name, (cron, timezone, since) in json.loads(path.read_bytes()).items()
        }
    except ValueError as error:
        raise DamagedError(f"{path} is damaged. The service's next run replaces it.") from error


def write_schedules(root: Path, service: str, crons: Mapping[str, str], timezone: str) -> None:
    """Replace a service's schedules. One that stays keeps its age, so a restart hides no miss."""
    # Readers of the history should not pay for importing pyarrow.
    from hwpgt.dataset.shards import write_text

    path = root / HISTORY / service / _SCHEDULES
    earlier: dict[str, Schedule] = {}
    with suppress(FileNotFoundError, DamagedError):
        earlier = _read_schedules(path)
    stored = {}
    for name, cron in crons.items():
        old = earlier.get(name)
        since = old.since if old and old[:2] == (cron, timezone) else now()
        stored[name] = (cron, timezone, since.isoformat())
    write_text(path, json.dumps(stored))
