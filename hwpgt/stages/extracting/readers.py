"""Whose words a run's extraction starts from: its own parser's, or the default parser's."""

from hwpgt.bros.words import locates_words
from hwpgt.dataset.runs.answers import Answers
from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.store import Dataset


def locating_parser(dataset: Dataset, run: Run) -> str | None:
    """The signature of the run's parser, if its stored answers hold the crops' words."""
    info = run.info()
    if info.track != "crops":
        return None
    stored = map(Answers(run.answers_folder).get, run.scope(dataset).image_ids("crops"))
    return info.parser if locates_words(each.parsed for each in stored if each) else None


def forget_borrowed_words(dataset: Dataset, run: Run) -> None:
    """Once a run has words of its own, scores on the default parser's would pass for theirs."""
    folder = run.extractions("image")
    settings = folder.settings()
    if settings and not settings.reads_with_run and locating_parser(dataset, run):
        folder.remove()
