"""The images that a run must answer for though the dataset has lost them: a baseline's."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hwpgt.dataset.runs.answers import Answers
from hwpgt.dataset.runs.baselines import stored_baselines
from hwpgt.dataset.runs.info import Track
from hwpgt.dataset.runs.inputs import FOLDERS, ID_COLUMNS, SCOPE_COLUMNS, Scope
from hwpgt.dataset.runs.kept_truth import DEPARTED_ID
from hwpgt.dataset.runs.twins import find_twins
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DamagedError


@dataclass(frozen=True, slots=True)
class Departed:
    shards: tuple[Path, ...]
    ids: frozenset[str]
    """Values of the shards' DEPARTED_ID column."""


NONE_DEPARTED = Departed((), frozenset())


def departed_images(dataset: Dataset, scope: Scope, track: Track) -> Departed:
    """Of each stored baseline, the images within the scope's filters that have no twin in it."""
    shards, ids, id_column = [], set(), ID_COLUMNS[track]
    for baseline in stored_baselines(dataset, track):
        # The gate names a damaged baseline. It is no reason not to predict.
        with suppress(DamagedError):
            kept = baseline.kept_truth()
            # A re-saved document may have changed its split since.
            takes_all = baseline.info().selection == scope.selection
            wanted = {
                row[id_column]: row[DEPARTED_ID]
                for row in kept.rows(FOLDERS[track], (id_column, DEPARTED_ID, *SCOPE_COLUMNS))
                if takes_all or scope.selection.holds(row)
                if row["sha256"] not in scope.left_out
            }
            keys = [k for k in Answers(baseline.answers_folder).image_keys() if k.id in wanted]
            twins = find_twins(keys, scope, track)
            if gone := {wanted[key.id] for key in keys if key.id not in twins}:
                shards.append(kept.file(FOLDERS[track]))
                ids |= gone
    return Departed(tuple(shards), frozenset(ids))
