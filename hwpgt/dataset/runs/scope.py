"""Which rows a run is about: those of its track that pass its filters, and that it never learnt."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from hwpgt.dataset.runs.digests import dataset_rows
from hwpgt.dataset.runs.info import EVERYTHING, Selection, Track
from hwpgt.dataset.runs.pdfs import PDF_FOLDER, PdfView
from hwpgt.dataset.shards import Row
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.table import UNSCORED_KINDS

FILTER_COLUMNS = ("origin", "split", "variant")
SCOPE_COLUMNS = (*FILTER_COLUMNS, "sha256")
FOLDERS: dict[Track, str] = {"crops": "tables", "pages": "pages", "documents": PDF_FOLDER}
ID_COLUMNS: dict[Track, str] = {"crops": "table_id", "pages": "page_id", "documents": "page_id"}


class TruthSource(Protocol):
    """A dataset, or a stored baseline's copy of a part of one."""

    def rows(self, folder: str, columns: Sequence[str] | None = None) -> Iterator[Row]: ...


def source_rows(source: TruthSource, folder: str, columns: Sequence[str]) -> Iterator[Row]:
    """Read columns that may include digests, which only a plain dataset does not know of."""
    if isinstance(source, Dataset):
        return dataset_rows(source, folder, columns)
    return source.rows(folder, columns)


def track_view(dataset: Dataset, track: Track, needed: Selection | None = None) -> TruthSource:
    """Return the dataset with the folder that this track reads. `needed` is as in PdfView."""
    return PdfView(dataset, needed) if track == "documents" else dataset


@dataclass(frozen=True, slots=True)
class Scope:
    """The rows that a run is scored on."""

    source: TruthSource
    selection: Selection = EVERYTHING
    left_out: frozenset[str] = frozenset()
    """The SHA-256 of each document that the run's weights learnt from."""
    all_kinds: bool = True
    """If false, it lacks the layout tables and diagrams."""

    def holds(self, row: Row) -> bool:
        return self.selection.holds(row) and self.may_judge(row)

    def may_judge(self, row: Row) -> bool:
        is_wanted = self.all_kinds or row["kind"] not in UNSCORED_KINDS
        return is_wanted and row["sha256"] not in self.left_out

    @property
    def columns(self) -> tuple[str, ...]:
        """These are the columns that `holds` looks at."""
        return SCOPE_COLUMNS if self.all_kinds else (*SCOPE_COLUMNS, "kind")

    def rows(self, folder: str, *columns: str) -> Iterator[Row]:
        """`columns` may name digests."""
        names = sorted({*self.columns, *columns})
        return filter(self.holds, source_rows(self.source, folder, names))

    def count_unparsed(self) -> Counter[str]:
        """How many tables of each kind are outside it only for their kind."""
        every = Scope(self.source, self.selection, self.left_out)
        rows = () if self.all_kinds else every.rows("tables", "kind")
        return Counter(row["kind"] for row in rows if row["kind"] in UNSCORED_KINDS)

    def image_ids(self, track: Track) -> Iterator[str]:
        return (row[ID_COLUMNS[track]] for row in self.rows(FOLDERS[track], ID_COLUMNS[track]))

    def count_left_out(self) -> int:
        """How many selected tables are left out, apart from the unscored kinds."""
        rows = Scope(self.source, self.selection).rows("tables", "kind") if self.left_out else ()
        return sum(
            row["sha256"] in self.left_out and row["kind"] not in UNSCORED_KINDS for row in rows
        )


def count_images(dataset: Dataset, track: Track, selection: Selection) -> int:
    """Raises if no image is selected, or if a filter names a value that the dataset lacks."""
    folder = FOLDERS[track]
    source = track_view(dataset, track, selection)
    counts = Counter(tuple(row.items()) for row in source.rows(folder, FILTER_COLUMNS))
    rows = [dict(items) for items in counts]
    if not rows:
        raise HwpgtError(f"{dataset.root} has no {folder}.")
    for column, values in selection.filters().items():
        present = sorted({str(row[column]) for row in rows})
        if absent := [value for value in values if value not in present]:
            raise HwpgtError(
                f"{dataset.root} has no {folder} of {column} {absent[0]!r}, "
                f"only of {', '.join(present)}."
            )
    if not (count := sum(n for items, n in counts.items() if selection.holds(dict(items)))):
        raise HwpgtError(f"{dataset.root} has no {folder} of {selection}.")
    return count
