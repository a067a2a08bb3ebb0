"""The tables that score a training run."""

from collections.abc import Sequence

from hwpgt.dataset.store import Dataset

VALIDATION = "validation"


def held_out_ids(datasets: Sequence[Dataset]) -> set[str]:
    """The data and form tables of the documents that every dataset keeps for validation."""
    columns = ["table_id", "sha256", "split", "kind"]
    rows = [row for dataset in datasets for row in dataset.rows("tables", columns)]
    seen = {row["sha256"] for row in rows if row["split"] in ("train", "test")}
    return {
        row["table_id"]
        for row in rows
        if row["split"] == VALIDATION and row["kind"] != "layout" and row["sha256"] not in seen
    }
