"""A safetensors file of weights, which also holds the record of what they were trained on.

Reading one does not load torch.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from hwpgt.errors import HwpgtError
from hwpgt.provenance import TrainingRecord

if TYPE_CHECKING:
    from torch import Tensor

RUN_NAME = "training.json"
EXAMPLES_NAME = "examples"
"""A training run writes its settings and its cache of examples under these two names."""

# The record is a tensor of JSON bytes, since safetensors limits the size of metadata.
_RECORD_KEY = "trained_on"
# The digests of the parsers and extractors that were shipped without a record.
_RELEASED = frozenset({"4fae76533ea7", "966a7dd7bdcf", "b9072acf542d", "1928787de88f"})
_RELEASED_RECORD = Path(__file__).with_name("trained_on_0.3.0.json")
_PICKLED_SHA256 = re.compile(rb"\x8c\x40([0-9a-f]{64})")


class Weights(NamedTuple):
    arrays: dict[str, NDArray[Any]]
    metadata: dict[str, str]
    digest: str
    """This hashes all but the record, which changes no answer."""
    trained_on: TrainingRecord

    @property
    def tensors(self) -> dict[str, Tensor]:
        import torch

        return {name: torch.from_numpy(array) for name, array in self.arrays.items()}


class WeightsFile(NamedTuple):
    """One model's kind of weights file."""

    shipped: Path
    written_by: str
    """This is the command that trains the model."""
    hallmark: str
    """Every file of this kind has a tensor of this name, and no other model's has."""

    @contextmanager
    def opened(self, weights: str | Path | None) -> Iterator[Weights]:
        """Read a file, a folder's or else the shipped one. If the block fails, it is foreign."""
        path = Path(weights or self.shipped)
        if path.is_dir():
            path /= self.shipped.name
        if not path.is_file():
            raise HwpgtError(
                f"{path} does not exist. `{self.written_by}` writes it when it finishes."
            )
        try:
            stored = read_weights(path)
            if self.hallmark not in stored.arrays:
                raise KeyError(self.hallmark)
            yield stored
        except (SafetensorError, RuntimeError, ValueError, KeyError, TypeError) as error:
            raise HwpgtError(f"{path} does not hold weights from `{self.written_by}`.") from error


def weights_bytes(
    tensors: Mapping[str, Tensor],
    trained_on: TrainingRecord,
    metadata: dict[str, str] | None = None,
) -> bytes:
    """Return the bytes of a weights file that holds the tensors and the record."""
    import safetensors.torch
    import torch

    record = bytearray(json.dumps(trained_on.to_dict()).encode())
    stored = {**tensors, _RECORD_KEY: torch.frombuffer(record, dtype=torch.uint8)}
    return safetensors.torch.save(stored, metadata)


def read_weights(path: Path) -> Weights:
    with safe_open(path, "np") as file:
        metadata = file.metadata()
    arrays = safetensors.numpy.load_file(path)
    record = arrays.pop(_RECORD_KEY, None)
    digest = hashlib.sha256(safetensors.numpy.save(arrays, metadata)).hexdigest()[:12]
    if record is not None:
        trained_on = TrainingRecord.from_dict(json.loads(record.tobytes()))
    else:
        inherited = released_record()
        trained_on = inherited if digest in _RELEASED else _recovered(path, inherited)
    return Weights(arrays, metadata or {}, digest, trained_on)


def released_record() -> TrainingRecord:
    """Return what the weights up to 0.3.0 learnt from. Training started there by default."""
    return TrainingRecord.from_dict(json.loads(_RELEASED_RECORD.read_bytes()))


def _recovered(path: Path, shipped: TrainingRecord) -> TrainingRecord:
    """Work out the record of weights from before 0.4.0, assuming the worst where unknown."""
    unknown = shipped | TrainingRecord(suspect_splits=frozenset({"train"}))
    try:
        run = dict(json.loads(path.with_name(RUN_NAME).read_bytes()))
        splits, start = frozenset(run["splits"]), run.get("start", run.get("init"))
    except (OSError, ValueError, TypeError, KeyError):
        return unknown
    # Unpickling would run whatever code the folder's maker put there.
    own = TrainingRecord.of(
        (sha256.decode(), ())
        for cached in path.with_name(EXAMPLES_NAME).glob("*.pickle")
        for sha256 in _PICKLED_SHA256.findall(cached.read_bytes())
    )
    own = own or TrainingRecord(suspect_splits=splits)
    return own | (shipped if start in _RELEASED else unknown) if start else own
