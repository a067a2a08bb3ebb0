"""`hwpgt import`: images that were labelled elsewhere, as rows of a dataset.

1. `find` lists each source's images, with their labels and splits.
2. `validate` reads them once, to hash the images, spot conflicting labels and settle the splits.
3. `rows` reads them again, and writes a row of `tables/` or `rejects/` for each.

`corrections` and `workbooks` take labels for tables that are there already, as decisions.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import starmap
from pathlib import Path

from hwpgt.dataset.repair import changing
from hwpgt.dataset.reviews.log import Decision
from hwpgt.dataset.reviews.settling import record_decisions
from hwpgt.dataset.runs.info import names
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError, check_choice
from hwpgt.formats import ENTITY_FORMATS, IMPORT_FORMATS
from hwpgt.paths import Paths, path_list
from hwpgt.stages.align import refresh
from hwpgt.stages.import_labels.corrections import Corrections, find_corrections
from hwpgt.stages.import_labels.find import SPLITS, Labelled, find_labelled, find_workbooks
from hwpgt.stages.import_labels.rows import add_labelled
from hwpgt.stages.import_labels.summary import ImportSummary, Problem, check_any_usable


def import_labels(
    sources: Paths,
    dataset: str | Path,
    *,
    format: str = "tables",
    images: str | Path | None = None,
    splits: Sequence[str] = (),
) -> ImportSummary:
    """Add labelled images to a dataset, which is made if it does not exist.

    An image that the dataset already has gets its new label, and keeps its id and split. The
    sources may instead be workbooks from `review`, or folders of them.
    `format` is spade or funsd for entities and links, in place of grids.
    `images` is where the images are, if not with their labels. `splits` takes only those that
    the labels put in these splits.
    """
    paths = list(map(Path, path_list(sources)))
    check_choice("format", format, IMPORT_FORMATS)
    if any(books := list(map(find_workbooks, paths))):
        if not all(books) or images or splits or format in ENTITY_FORMATS:
            raise HwpgtError("Import workbooks by themselves, with no other labels or options.")
        return _import_workbooks([book for own in books for book in own], paths, dataset)
    splits = names(splits)
    if unknown := [split for split in splits if split not in SPLITS]:
        raise HwpgtError(f"There is no split {unknown[0]!r}. Use train, val or test.")
    wanted = {SPLITS[split] for split in splits}

    def found() -> Iterator[Labelled]:
        listed = [find_labelled(path, Path(images) if images else None, format) for path in paths]
        return (each for source in listed for each in source if not wanted or each.split in wanted)

    if next(found(), None) is None:
        scope = f" in the split {' or '.join(splits)}" if splits else ""
        raise HwpgtError(f"{', '.join(map(str, paths))} has no labelled images{scope}.")
    with changing(dataset) as (store, damage):
        has_grids = format not in ENTITY_FORMATS
        known = find_corrections(store, found()) if has_grids else Corrections()

        def others() -> Iterator[Labelled]:
            return (each for each in found() if each.source not in known.sources)

        summary = ImportSummary(str(store.root), 0, 0, 0, [], [])
        is_any_usable = len(known.rejected) < len(known.sources)
        if next(others(), None):
            summary = add_labelled(store, others, has_grids, must_add=not is_any_usable)
        summary = _with_corrections(summary, known)
        check_any_usable(summary)
        return replace(summary, damage=damage, decisions=take_decisions(store, known.decisions))


def take_decisions(store: Dataset, decisions: Sequence[Decision]) -> dict[str, int]:
    """Record the decisions in a dataset that is `changing`, and count them by their verdicts."""
    record_decisions(store, decisions)
    refresh(store)
    return dict(Counter(decision.verdict for decision in decisions))


def _import_workbooks(
    paths: Sequence[Path], given: Sequence[Path], dataset: str | Path
) -> ImportSummary:
    # Imported here, so that other imports do not wait for openpyxl.
    from hwpgt.stages.import_labels.workbooks import decisions_in, read_workbooks

    Dataset(Path(dataset)).check_exists()
    sheets = read_workbooks(paths)
    with changing(dataset) as (store, damage):
        store.check_whole()
        returned = decisions_in(store, sheets, set(given))
        decisions = take_decisions(store, list(returned.decisions.values()))
    n_taken = len(returned.decisions)
    return ImportSummary(
        *(str(store.root), len(sheets), n_taken, 0, [], []),
        damage=damage,
        decisions=decisions,
        unchanged=len(sheets) - n_taken,
        unapproved=returned.unapproved,
    )


def _with_corrections(summary: ImportSummary, known: Corrections) -> ImportSummary:
    return replace(
        summary,
        images=summary.images + len(known.sources),
        imported=summary.imported + len(known.changed),
        unchanged=len(known.sources - known.changed - known.rejected.keys()),
        rejected=[*summary.rejected, *starmap(Problem, known.rejected.items())],
        kept=[*summary.kept, *known.rejected],
    )
