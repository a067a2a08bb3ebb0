"""A safetensors file of weights, which also holds the record of what they were trained on."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch
from safetensors import safe_open
from torch import Tensor

from hwpgt.provenance import TrainingRecord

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
    tensors: dict[str, Tensor]
    metadata: dict[str, str]
    digest: str
    """This hashes all but the record, which changes no answer."""
    trained_on: TrainingRecord


def weights_bytes(
    tensors: Mapping[str, Tensor],
    trained_on: TrainingRecord,
    metadata: dict[str, str] | None = None,
) -> bytes:
    """Return the bytes of a weights file that holds the tensors and the record."""
    record = bytearray(json.dumps(trained_on.to_dict()).encode())
    stored = {**tensors, _RECORD_KEY: torch.frombuffer(record, dtype=torch.uint8)}
    return safetensors.torch.save(stored, metadata)


def read_weights(path: Path) -> Weights:
    with safe_open(path, "pt") as file:
        metadata = file.metadata()
    tensors = safetensors.torch.load_file(path)
    record = tensors.pop(_RECORD_KEY, None)
    digest = hashlib.sha256(safetensors.torch.save(tensors, metadata)).hexdigest()[:12]
    if record is not None:
        trained_on = TrainingRecord.from_dict(json.loads(record.numpy().tobytes()))
    else:
        inherited = released_record()
        trained_on = inherited if digest in _RELEASED else _recovered(path, inherited)
    return Weights(tensors, metadata or {}, digest, trained_on)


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
