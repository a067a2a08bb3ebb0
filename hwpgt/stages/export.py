"""A dataset in the formats that others' training code reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from hwpgt.dataset.runs.info import Selection, names
from hwpgt.dataset.runs.inputs import count_images
from hwpgt.dataset.schema import FOLDERS
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError, check_choice
from hwpgt.stages.exporting.boxes import export_coco, export_pubtables
from hwpgt.stages.exporting.folder import export_folder
from hwpgt.stages.exporting.huggingface import export_huggingface
from hwpgt.stages.exporting.markup import export_otsl, export_pubtabnet
from hwpgt.stages.exporting.samples import Samples, Tally
from hwpgt.stages.exporting.spade import export_spade

FORMATS: dict[str, Callable[[Samples, Path], None]] = {
    "pubtabnet": export_pubtabnet,
    "pubtables": export_pubtables,
    "coco": export_coco,
    "otsl": export_otsl,
    "huggingface": export_huggingface,
    "spade": export_spade,
}
SCORED_KINDS = ("data", "form")
KINDS = (*SCORED_KINDS, "layout")


@dataclass(frozen=True, slots=True)
class ExportSummary:
    folder: str
    format: str
    tables: Tally
    pages: Tally
    without_header: int
    """Tables written in which the author marked no header row, whether or not one is visible."""

    def to_dict(self) -> dict[str, Any]:
        tallies = {
            name: {"written": dict(tally.written), "left_out": dict(tally.left_out)}
            for name, tally in (("tables", self.tables), ("pages", self.pages))
        }
        head = {"folder": self.folder, "format": self.format}
        return head | tallies | {"without_header": self.without_header}


def export(
    dataset: str | Path,
    folder: str | Path,
    format: str,
    *,
    splits: Sequence[str] = (),
    origins: Sequence[str] = (),
    variants: Sequence[str] = (),
    kinds: Sequence[str] = (),
    keep_flagged: bool = False,
    tokenizer: str | None = None,
) -> ExportSummary:
    """`folder` must be new, empty, or an earlier export, which is then replaced.

    An empty filter lets everything through, except that layout tables must be asked for.
    `tokenizer` is a hub name or a folder, whose ids the spade format then has.
    """
    check_choice("format", format, FORMATS)
    if tokenizer and format != "spade":
        raise HwpgtError("Only the spade format has a tokenizer's ids.")
    write = partial(export_spade, tokenizer=tokenizer) if tokenizer else FORMATS[format]
    for kind in (kinds := names(kinds)):
        check_choice("kind", kind, KINDS)
    data, target = Dataset.open(dataset), Path(folder)
    if any(target.resolve().is_relative_to((data.root / part).resolve()) for part in FOLDERS):
        raise HwpgtError(f"{folder} would be read as rows of the dataset. Name another folder.")
    selection = Selection(origins, splits, variants)
    count_images(data, "crops", selection)
    samples = Samples(data, selection, kinds or SCORED_KINDS, keep_flagged)
    with export_folder(target) as staging:
        write(samples, staging)
        tables, pages = samples.table_tally, samples.page_tally
        if not (tables.written or pages.written):
            reasons = ", ".join(f"{count} {reason}" for reason, count in tables.left_out.items())
            raise HwpgtError(f"No table can be exported as {format}. Left out: {reasons}.")
    return ExportSummary(str(target), format, tables, pages, samples.without_header)
