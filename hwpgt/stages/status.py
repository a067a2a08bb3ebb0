"""What a dataset's last builds, gates and flow runs did, and whether a monitor should call."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from cronsim import CronSim

from hwpgt.dataset import history
from hwpgt.dataset.history import Entry, Schedule
from hwpgt.errors import HwpgtError

GRACE = timedelta(minutes=10)
"""A scheduled run may start this long after its time, or after the run that it waited for."""
_FAILURES_SHOWN = 10
_REJECTED = 1
_BY_COMMAND = ("build", "align", "gate", "run")


class Problem(NamedTuple):
    kind: str
    outcome: str
    """It is an entry's outcome, or `overdue`."""
    message: str


@dataclass(frozen=True, slots=True)
class Status:
    dataset: str
    entries: list[Entry]
    """The newest comes first."""
    problems: list[Problem]

    @property
    def exit_status(self) -> int:
        outcomes = {problem.outcome for problem in self.problems}
        return HwpgtError.exit_status if outcomes - {"rejected"} else _REJECTED if outcomes else 0

    def to_dict(self) -> dict[str, Any]:
        return {
            "dataset": self.dataset,
            "ok": not self.problems,
            "problems": [problem._asdict() for problem in self.problems],
            "entries": [entry.to_dict() for entry in self.entries],
        }


def status(dataset: str | Path, *, last: int = 10, max_age_hours: float | None = None) -> Status:
    """List the `last` entries of the dataset's history, and the newest of each kind in any case.

    It is a problem if the newest of a kind to end did not end well, if a service's schedule has
    missed a run, or if no build has ended within `max_age_hours`.
    """
    root, now = Path(dataset), history.now()
    schedules, kinds = history.schedules(root), history.kinds(root)
    if not (schedules or kinds):
        raise HwpgtError(f"No build or gate is recorded in {root}. Run `hwpgt build`.")
    by_kind = {kind: list(_newest(root, kind, last)) for kind in kinds}
    problems = [*_bad_endings(by_kind, schedules), *_missed_runs(by_kind, schedules, now)]
    if max_age_hours is not None:
        ends = (entry.ended for entry in by_kind.get("build", ()) if entry.ended)
        if not any((now - end) / timedelta(hours=1) <= max_age_hours for end in ends):
            message = f"None has ended in the last {max_age_hours:g} hours."
            problems.append(Problem("build", "overdue", message))
    entries = sorted(
        (entry for each in by_kind.values() for entry in each), key=_start, reverse=True
    )
    shown = [e for place, e in enumerate(entries) if place < last or e is by_kind[e.kind][0]]
    return Status(str(root), shown, problems)


def _newest(root: Path, kind: str, count: int) -> Iterator[Entry]:
    """Yield this many that are over, and those still running among them."""
    for entry in history.entries(root, kind):
        yield entry
        count -= entry.outcome != "running"
        if count <= 0:
            return


def _start(entry: Entry) -> datetime:
    return entry.started


def _bad_endings(
    by_kind: Mapping[str, Sequence[Entry]], schedules: Mapping[str, Schedule]
) -> Iterator[Problem]:
    """A deployment that is no longer served does not count."""
    scheduled = [entry for kind in schedules for entry in by_kind.get(kind, ())]
    for kind in (*schedules, *_BY_COMMAND):
        entry = next((e for e in by_kind.get(kind, ()) if e.outcome != "running"), None)
        if not entry or entry.outcome in ("done", "incomplete"):
            continue
        # Nobody may ever repeat a run by hand, so the next scheduled one takes its place.
        if kind != "run" or all(other.started < entry.started for other in scheduled):
            yield Problem(kind, entry.outcome, entry.message)


def _missed_runs(
    by_kind: Mapping[str, Sequence[Entry]], schedules: Mapping[str, Schedule], now: datetime
) -> Iterator[Problem]:
    """A service does one run at a time, so a run may wait for another, until its next is due."""
    flow_runs = [entry for kind in (*schedules, "run") for entry in by_kind.get(kind, ())]
    is_busy = any(
        entry.outcome == "running" or (entry.ended and now < entry.ended + GRACE)
        for entry in flow_runs
    )
    for kind, (cron, timezone, since) in schedules.items():
        last = max([since, *map(_start, by_kind.get(kind, ()))])
        times = list(islice(CronSim(cron, last.astimezone(ZoneInfo(timezone))), 2))
        if now > times[1 if is_busy else 0] + GRACE:
            message = f"The run of {times[0]:%F %R} {timezone} has not started."
            yield Problem(kind, "overdue", message)


def status_text(found: Status) -> str:
    """The problems come first, since a monitor may show only one line."""
    told = (f"{kind} ({outcome}): {message}" for kind, outcome, message in found.problems)
    lines = [problem.partition("\n")[0] for problem in told]
    lines = [*(lines or ["OK"]), ""]
    width = max((len(entry.kind) for entry in found.entries), default=0)
    named: list[dict[str, str]] = []
    for entry in found.entries:
        first, *details = entry.message.split("\n")
        when = f"{entry.started.astimezone():%F %R %Z}"
        lines.append(f"{when}  {entry.kind:<{width}}  {entry.outcome:<11}  {first}".rstrip())
        if entry.failed and entry.failed not in named:
            named.append(entry.failed)
            details += failure_lines(entry.failed)
        details += [f"Report: {entry.report}"] if entry.report else []
        lines += [f"    {line}" for line in details]
    return "\n".join([*lines, f"Dataset: {found.dataset}"])


def failure_lines(failed: Mapping[str, str]) -> list[str]:
    lines = [f"{path}: {reason}" for path, reason in islice(failed.items(), _FAILURES_SHOWN)]
    more = len(failed) - len(lines)
    return [*lines, f"and {more:,} more, which `hwpgt status --json` lists"] if more else lines
