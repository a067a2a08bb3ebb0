"""The folder that a training run writes its checkpoints and weights into."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from hwpgt.dataset.shards import write_text
from hwpgt.errors import HwpgtError
from hwpgt.weights import RUN_NAME


@contextmanager
def training_into(folder: Path, record: Mapping[str, object]) -> Iterator[None]:
    """`record` is all that decides the weights. The folder is new, or that of the same run."""
    _claim(folder, json.loads(json.dumps(record)))
    try:
        with FileLock(folder / ".lock", blocking=False):
            yield
    except Timeout as error:
        raise HwpgtError(f"Another process is training into {folder}.") from error
    except torch.OutOfMemoryError as error:
        raise HwpgtError("The GPU ran out of memory. Free some, or use --device cpu.") from error


def _claim(folder: Path, record: dict[str, object]) -> None:
    """Checkpoints of other settings or data must not pass for this run's."""
    path = folder / RUN_NAME
    if not path.exists():
        if folder.is_file() or any(folder.glob("[!.]*")):
            raise HwpgtError(f"{folder} exists and is not a training run. Choose a new folder.")
        write_text(path, json.dumps(record, indent=2))
        return
    try:
        earlier = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise HwpgtError(f"{path} is damaged. Choose a new folder.") from error
    if changed := [name for name, value in record.items() if earlier.get(name) != value]:
        raise HwpgtError(
            f"{folder} holds a run that differs in: {', '.join(changed)}. Its checkpoints "
            "suit only the same settings and data. Choose a new folder."
        )
