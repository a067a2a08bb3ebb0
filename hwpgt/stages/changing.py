"""The turn in which a build, an import or a repair changes a dataset."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hwpgt.dataset.checks import listed, loss_error
from hwpgt.dataset.inventory import PDF
from hwpgt.dataset.parts import losses
from hwpgt.dataset.repair import restore
from hwpgt.dataset.runs.following import secure_runs
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DamagedError


@contextmanager
def changing(root: str | Path) -> Iterator[tuple[Dataset, list[str]]]:
    """Give the dataset, put in order, and a line for each damaged file that was found in it.

    Raises DamagedError after the block, whose work is kept, for as long as rows are lost.
    """
    fault = Dataset(Path(root)).manifest_fault()
    dataset = Dataset.open_or_create(root)
    with dataset.writing():
        damage = [*filter(None, [fault]), *restore(dataset)]
        secure_runs(dataset)
        yield dataset, damage
        if lost := [loss for loss in losses(dataset) if loss.folder != PDF]:
            found = ["Found damaged:", *listed(damage)] if damage else []
            lines = ["the work is saved, but " + str(loss_error(dataset.root, lost)), *found]
            raise DamagedError("\n".join(lines))
