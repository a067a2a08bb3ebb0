"""Keeping look-alike documents on one side of every split.

Each document's text has a MinHash fingerprint, and near-copies agree in half of its hashes or more.
`assign_splits` gives a family of near-copies one split. `trained_documents` finds the documents
that a model has learnt from, and their near-copies, so that no score counts them.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwpgt.dataset.store import Dataset
from hwpgt.provenance import TrainingRecord

MIXED = "mixed"
"""A document that resembles two splits gets this one, which is kept out of training."""
SPLITS = ("train", "validation", "test", MIXED)

# A stored fingerprint must stay comparable, so changing these is a change of format.
_HASHES = 64
_SHINGLE = 5
_GOLDEN = 0x9E3779B97F4A7C15

_MIN_AGREEING = _HASHES // 2
_SPLIT_BY_TENTH = ("train",) * 8 + ("validation", "test")


class Likeness(NamedTuple):
    """What a document is compared with others by."""

    sha256: str
    fingerprint: Sequence[int]
    """It is empty for a document with almost no text."""
    ties: tuple[str, ...] = ()
    """Documents that share one of these are twins: a path without its suffix, or a print."""


# Fingerprints


def fingerprint(text: str) -> list[int]:
    """The MinHash of the text. All numbers count alike, so next month's report is a near-copy."""
    folded = re.sub(r"\d+", "0", "".join(text.split()))
    codes = np.frombuffer(folded.encode("utf-32-le"), np.uint32).astype(np.uint64)
    count = len(codes) - _SHINGLE + 1
    if count < 1:
        return []
    shingles = np.zeros(count, np.uint64)
    for offset in range(_SHINGLE):
        shingles = _mixed(shingles + codes[offset : offset + count])
    distinct = np.unique(shingles)
    return [int(_mixed(distinct ^ np.uint64(seed)).min()) >> 32 for seed in range(_HASHES)]


def resemble(one: Sequence[int], other: Sequence[int]) -> bool:
    """Whether two fingerprints may be of one text. An empty one says nothing against it."""
    if not (len(one) and len(other)):
        return True
    return bool(np.count_nonzero(np.equal(one, other)) >= _MIN_AGREEING)


def _mixed(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    values = values * np.uint64(_GOLDEN)
    return (values ^ (values >> np.uint64(29))) * np.uint64(_GOLDEN)


class _NearCopies:
    """Finds the `known` fingerprints that `resemble` an `asked` one, without trying every pair."""

    def __init__(self, asked: NDArray[np.uint32], known: NDArray[np.uint32]) -> None:
        self._asked, self._known = asked, known
        self._order = np.empty(known.T.shape, np.int32)
        self._first, self._end = np.empty((2, *asked.shape), np.int32)
        for place, values in enumerate(known.T):
            self._order[place] = order = np.argsort(values)
            self._first[:, place] = np.searchsorted(values[order], asked[:, place], "left")
            self._end[:, place] = np.searchsorted(values[order], asked[:, place], "right")

    def of(self, index: int) -> list[int]:
        is_candidate = np.zeros(len(self._known), bool)
        for candidates in self._candidates(index):
            is_candidate[candidates] = True
        candidates = np.flatnonzero(is_candidate)
        agreeing = (self._known[candidates] == self._asked[index]).sum(axis=1)
        found: list[int] = candidates[agreeing >= _MIN_AGREEING].tolist()
        return found

    def any_of(self, index: int) -> bool:
        others = (self._known[other].tolist() for each in self._candidates(index) for other in each)
        return any(resemble(self._asked[index], other) for other in others)

    def _candidates(self, index: int) -> Iterator[NDArray[Any]]:
        first, end = self._first[index], self._end[index]
        # A near-copy cannot differ in all of these places, so the rarest will do.
        places = np.argsort(end - first)[: _HASHES - _MIN_AGREEING + 1]
        for place in places[end[places] > first[places]]:
            yield self._order[place, first[place] : end[place]]


def resembling(asked: Mapping[str, Sequence[int]], known: Iterable[Sequence[int]]) -> Iterator[str]:
    """The keys whose fingerprints `resemble` a known one, found without comparing every pair."""
    asked = {key: each for key, each in asked.items() if each}
    known = [each for each in known if each]
    if not (asked and known):
        return
    near_copies = _NearCopies(np.array([*asked.values()], np.uint32), np.array(known, np.uint32))
    yield from (key for index, key in enumerate(asked) if near_copies.any_of(index))


# Splits


def assign_splits(settled: Sequence[tuple[Likeness, str]], new: Sequence[Likeness]) -> list[str]:
    """A split for each new document. The settled ones never move."""
    if not new:
        return []
    everyone = [*(likeness for likeness, _ in settled), *new]
    fingerprints = np.zeros((len(everyone), _HASHES), np.uint32)
    tied: dict[str, list[int]] = {}
    for index, likeness in enumerate(everyone):
        if len(likeness.fingerprint):
            fingerprints[index] = likeness.fingerprint
        for tie in (likeness.sha256, *likeness.ties):
            tied.setdefault(tie, []).append(index)
    near_copies = _NearCopies(fingerprints, fingerprints)

    def relatives(index: int) -> set[int]:
        likeness = everyone[index]
        found = {other for tie in (likeness.sha256, *likeness.ties) for other in tied[tie]}
        if len(likeness.fingerprint):
            found.update(near_copies.of(index))
        return found

    splits = {index: split for index, (_, split) in enumerate(settled)}
    for first in range(len(settled), len(everyone)):
        if first in splits:
            continue
        family, waiting, resembled = {first}, [first], set()
        while waiting:
            for other in relatives(waiting.pop()) - family:
                if other in splits:
                    resembled.add(splits[other])
                else:
                    family.add(other)
                    waiting.append(other)
        lot = int(min(everyone[member].sha256 for member in family)[-8:], 16)
        choices = resembled or {_SPLIT_BY_TENTH[lot % len(_SPLIT_BY_TENTH)]}
        splits |= dict.fromkeys(family, choices.pop() if len(choices) == 1 else MIXED)
    return [splits[index] for index in range(len(settled), len(everyone))]


# Documents that a model has learnt from


def record_documents(datasets: Iterable[Dataset], sha256s: Collection[str]) -> TrainingRecord:
    """The record of training on these documents of the datasets."""
    # A shard of the user's own may hold tables of documents that have no row.
    fingerprints: dict[str, Sequence[int]] = dict.fromkeys(sha256s, ())
    for dataset in datasets:
        for row in dataset.rows("documents", ["sha256", "fingerprint"]):
            if row["sha256"] in fingerprints and row["fingerprint"]:
                fingerprints[row["sha256"]] = row["fingerprint"]
    return TrainingRecord.of(fingerprints.items())


def trained_documents(dataset: Dataset, record: TrainingRecord) -> frozenset[str]:
    """The `sha256` of the rows to leave out: the record's own, and copies and near-copies."""
    if not record:
        return frozenset()
    trained = {document.sha256 for document in record.documents}
    named = frozenset(trained)
    known = {document.fingerprint for document in record.documents}
    others: dict[str, Sequence[int]] = {}
    for row in dataset.rows("documents", ["sha256", "print_sha256", "split", "fingerprint"]):
        sha256, fingerprint = row["sha256"], row["fingerprint"] or ()
        if sha256 in named or row["print_sha256"] in named or row["split"] in record.suspect_splits:
            trained.add(sha256)
            known.add(tuple(fingerprint))
        else:
            others[sha256] = fingerprint
    trained.update(resembling(others, known))
    return frozenset(trained)
