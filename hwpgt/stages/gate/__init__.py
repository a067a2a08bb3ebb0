"""Accept or reject a run against a baseline, and promote an accepted one."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hwpgt.dataset.runs import baselines
from hwpgt.dataset.runs.baselines import Inheritance
from hwpgt.dataset.runs.folder import REPORT, VERDICT, Run
from hwpgt.dataset.runs.scratch_view import are_runs_writable, writable_view
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.metrics.gate import Verdict
from hwpgt.metrics.rules import Rule, rules_in_force
from hwpgt.stages.gate.comparison import (
    Comparison,
    DamagedBaselineError,
    UnfitBaselineError,
    compare,
)
from hwpgt.stages.recording import note_verdict, recorded
from hwpgt.stages.report import write_report
from hwpgt.stages.score import current_summary


@recorded("gate", note_verdict)
def gate(
    dataset: str | Path,
    run: str,
    baseline: str | None = None,
    promote: bool = False,
    *,
    rules: Sequence[str] = (),
    prune: bool = False,
    unattended: bool = False,
) -> Verdict:
    """Compare on all of the baseline's tables; raises HwpgtError if that cannot be done fairly.

    Without `baseline` the stored one is used. With `promote`, an accepted run replaces the
    baseline, or becomes the first. `rules` are added to the default ones. `prune` lets go of the
    baseline's tables that have left the dataset. If `unattended`, a run that passes only by a
    tolerance is not promoted, since the baseline would sink a little each night.
    """
    in_force = rules_in_force(rules)
    stored = Dataset.open(dataset)
    if promote and not are_runs_writable(stored):
        raise HwpgtError(f"The runs of {dataset} are read-only, so none can be promoted.")
    with writable_view(stored) as data:
        candidate = Run.open(data, run)
        base = _baseline(data, candidate, baseline, promote)
        if base.root.exists() and base.root.samefile(candidate.root):
            raise HwpgtError(f"Run {candidate.name} cannot be gated against itself.")
        judge = _Judge(data, candidate, in_force, prune, unattended)
        with _report_kept_true(stored, candidate), candidate.locked(), base.locked():
            # No earlier verdict may outlive a gate that cannot reach one.
            candidate.remove(VERDICT, REPORT)
            verdict = judge.judge(base, promote)
            candidate.write(verdict)
    return verdict


def _baseline(dataset: Dataset, candidate: Run, name: str | None, promote: bool) -> Run:
    track = candidate.info().track
    stored = baselines.stored_baseline(dataset, track)
    first = Run.named(dataset, baselines.FIRST_BASELINE_NAMES[track])
    # Any other absent name may be a slip of the hand, and must not pass unchecked.
    if not stored and name in (None, first.name) and (promote or first.exists()):
        return first
    if name is not None:
        return Run.open(dataset, name)
    if not stored:
        raise HwpgtError(
            f"{dataset.root} has no stored baseline for {track}. Name a run with --baseline, or "
            "store this one as the first with --promote."
        )
    return stored


@contextmanager
def _report_kept_true(dataset: Dataset, run: Run) -> Iterator[None]:
    """Write the run's report again afterwards, if it had one."""
    had_report = (run.root / REPORT).exists() and are_runs_writable(dataset)
    try:
        yield
    finally:
        if had_report and not (run.root / REPORT).exists():
            # No report is better than an error that hides the verdict.
            with suppress(HwpgtError):
                write_report(dataset.root, run.name)


@dataclass(frozen=True, slots=True)
class _Judge:
    dataset: Dataset
    candidate: Run
    rules: Sequence[Rule]
    prune: bool
    unattended: bool

    def judge(self, base: Run, promote: bool) -> Verdict:
        if not base.exists():
            return self._store_first(base)
        comparison = self._compare(base)
        verdict = comparison.verdict
        if not (promote and verdict.accepted):
            return verdict
        self._check_fit_for_baseline()
        if lack := _lack(comparison):
            raise HwpgtError(
                f"Run {self.candidate.name} {lack}, which no later run would be judged on. "
                "Predict it again without a filter, then promote."
            )
        if self.unattended and comparison.needs_tolerance:
            return replace(verdict, not_promoted="It was not promoted: it needed a tolerance.")
        return self._promote_if_default_agrees(verdict, base, _inheritance(base, comparison))

    def _compare(self, base: Run) -> Comparison:
        return compare(self.dataset, self.candidate, base, self.rules, self.prune)

    def _store_first(self, base: Run) -> Verdict:
        if unreadable := baselines.unreadable_runs(self.dataset):
            raise HwpgtError(
                f"Run {unreadable[0].name} is damaged, and may have been the baseline. Restore "
                f"{unreadable[0].root}, or predict into it again, and name it with --baseline."
            )
        summary = current_summary(self.dataset, self.candidate)
        self._check_fit_for_baseline()
        verdict = Verdict(
            run=self.candidate.name,
            baseline=base.name,
            failed_rules={},
            differences={},
            signature=summary.signature,
            reviewed=summary.reviewed,
        )
        return self._promote(verdict, base, [])

    def _check_fit_for_baseline(self) -> None:
        summary = self.candidate.summary()
        if not summary.info.finished:
            fault = "was interrupted"
        elif not summary.totals.numeric_cells:
            fault = "has no numeric cell"
        elif not summary.statuses.get("predicted"):
            fault = "gave no table at all"
        elif not summary.totals.numeric_matched:
            fault = "has no number right"
        else:
            return
        raise HwpgtError(f"Run {summary.run} {fault}, so it cannot be a baseline.")

    def _promote_if_default_agrees(
        self, verdict: Verdict, base: Run, inherited: list[Inheritance]
    ) -> Verdict:
        """Beating a weaker run must not make the candidate the default baseline."""
        track = self.candidate.info().track
        more: list[Inheritance] = []
        given_up = []
        # While none is stored, a plain run of the usual name serves as the default.
        usual = Run.named(self.dataset, baselines.FIRST_BASELINE_NAMES[track])
        defaults = baselines.possible_defaults(self.dataset, track)
        if not defaults and usual.exists() and usual != self.candidate:
            defaults = [usual]
        with ExitStack() as locks:
            for default in defaults:
                if default == base:
                    continue
                why: str | None = "it is the run itself"
                try:
                    if default != self.candidate:
                        locks.enter_context(default.locked())
                        other = self._compare(default)
                        why = self._shortfall(other)
                        more += _inheritance(default, other)
                except DamagedBaselineError:
                    given_up.append(default)
                    why = None if self.prune else "it is damaged, and only --prune gives it up"
                except UnfitBaselineError:
                    why = None
                except HwpgtError as error:
                    why = str(error).rstrip(". ")
                if why:
                    note = f"The default stays {default.name}: {why}."
                    return self._promote(verdict, base, inherited, note)
            verdict = self._promote(verdict, base, inherited + more)
            for damaged in given_up:
                baselines.set_aside(damaged)
        return verdict

    def _shortfall(self, comparison: Comparison) -> str | None:
        if not comparison.verdict.accepted or (self.unattended and comparison.needs_tolerance):
            return f"{self.candidate.name} does not pass it"
        return (lack := _lack(comparison)) and f"{self.candidate.name} {lack}"

    def _promote(
        self,
        verdict: Verdict,
        base: Run,
        inherited: list[Inheritance],
        why_not_default: str | None = None,
    ) -> Verdict:
        kept = baselines.promote(self.dataset, self.candidate, base, inherited, not why_not_default)
        current_summary(self.dataset, base)
        return replace(
            verdict, promoted=True, replaced_run_kept_as=kept, not_promoted=why_not_default
        )


def _lack(comparison: Comparison) -> str | None:
    counts = {"tables": comparison.verdict.lacking_tables, "pages": comparison.lacking_pages}
    return next((f"lacks {n:,} of the baseline's {what}" for what, n in counts.items() if n), None)


def _inheritance(base: Run, comparison: Comparison) -> list[Inheritance]:
    inheritance = Inheritance(base, comparison.images, comparison.trained, comparison.superseded)
    is_stored = base.info().promoted_from
    return [inheritance] if is_stored else []
