"""Keeping look-alike documents on one side of every split.

Each document's text has a MinHash fingerprint, and near-copies agree in half of its hashes or more.
`assign_splits` gives a family of near-copies one split. `trained_documents` finds the documents
that a model has learnt from, and their near-copies, so that no score counts them.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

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


def _mixed(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    values = values * np.uint64(_GOLDEN)
    return (values ^ (values >> np.uint64(29))) * np.uint64(_GOLDEN)


class _Stock:
    """Fingerprints, from which near-copies are found or taken without trying every pair.

    A bucket holds those that have one value in one place. An empty fingerprint resembles nothing.
    """

    def __init__(self, fingerprints: Sequence[Sequence[int]]) -> None:
        self._is_left = np.array([len(each) > 0 for each in fingerprints], np.bool_)
        keys = _bucket_keys([each for each in fingerprints if len(each)]).ravel()
        self._keys, buckets, self._n_left = np.unique(keys, return_inverse=True, return_counts=True)
        self._buckets = np.zeros((len(fingerprints), _HASHES), np.int32)
        self._buckets[self._is_left] = buckets.reshape(-1, _HASHES)
        # The members of all buckets, one bucket after another.
        self._members = np.flatnonzero(self._is_left)[np.argsort(buckets) // _HASHES]
        self._ends = np.cumsum(self._n_left)
        self._starts = self._ends - self._n_left
        self._places = np.zeros(len(fingerprints), np.intp)

    def has_near_copy(self, fingerprint: Sequence[int]) -> bool:
        buckets = self._buckets_of(fingerprint)
        lists = self._candidates(buckets)
        # In a large family nearly any member will do, so a few are tried before all.
        return bool(
            self._agreeing([members[:1] for members in lists], buckets)
            or self._agreeing(lists, buckets)
        )

    def take_near_copies(self, fingerprint: Sequence[int]) -> list[int]:
        """Remove them, so that no later search has to pass over a family again."""
        buckets = self._buckets_of(fingerprint)
        found = self._agreeing(self._candidates(buckets), buckets)
        self._is_left[found] = False
        np.subtract.at(self._n_left, self._buckets[found], 1)
        return found

    def _buckets_of(self, fingerprint: Sequence[int]) -> NDArray[np.intp]:
        """Give its bucket in each place, or -1 where nothing that is left has its value."""
        if not (len(fingerprint) and len(self._keys)):
            return np.full(_HASHES, -1)
        [keys] = _bucket_keys([fingerprint])
        nearest = self._keys.searchsorted(keys) % len(self._keys)
        return np.where((self._keys[nearest] == keys) & (self._n_left[nearest] > 0), nearest, -1)

    def _candidates(self, buckets: NDArray[np.intp]) -> list[NDArray[np.intp]]:
        shared = buckets[buckets >= 0]
        # A near-copy cannot be absent from so many of them, so the smallest will do.
        count = max(len(shared) - _MIN_AGREEING + 1, 0)
        smallest = shared[np.argsort(self._n_left[shared])[:count]]
        return [*map(self._members_left, smallest.tolist())]

    def _members_left(self, bucket: int) -> NDArray[np.intp]:
        start, n_left = self._starts[bucket], self._n_left[bucket]
        members = self._members[start : self._ends[bucket]]
        if len(members) > n_left:
            members[:n_left], self._ends[bucket] = members[self._is_left[members]], start + n_left
        return members[:n_left]

    def _agreeing(self, lists: Sequence[NDArray[np.intp]], buckets: NDArray[np.intp]) -> list[int]:
        if not lists:
            return []
        listed = np.concatenate(lists)
        # Of a member's several places in the list, one is left here. `np.unique` is far slower.
        self._places[listed] = places = np.arange(len(listed))
        candidates = listed[self._places[listed] == places]
        is_same = self._buckets.take(candidates, axis=0) == buckets.astype(np.int32)
        agreeing = is_same.sum(axis=1, dtype=np.uint8)
        found: list[int] = candidates[agreeing >= _MIN_AGREEING].tolist()
        return found


def _bucket_keys(fingerprints: Sequence[Sequence[int]]) -> NDArray[np.int64]:
    return np.array(fingerprints, np.int64).reshape(-1, _HASHES) * _HASHES + np.arange(_HASHES)


def resembling(asked: Mapping[str, Sequence[int]], known: Iterable[Sequence[int]]) -> Iterator[str]:
    """The keys whose fingerprints are near-copies of a known one."""
    stock = _Stock([*known])
    return (key for key, fingerprint in asked.items() if stock.has_near_copy(fingerprint))


def repeats(settled: Sequence[Sequence[int]], new: Sequence[Sequence[int]]) -> set[int]:
    """The indices of the new fingerprints that may be of a text that came earlier.

    That is a settled one, or a new one that is no repeat itself. An empty one may be of any text.
    """
    if not all(map(len, settled or new[:1])):
        return set(range(0 if settled else 1, len(new)))
    stock = _Stock(new)
    found = {index for fingerprint in settled for index in stock.take_near_copies(fingerprint)}
    for index, fingerprint in enumerate(new):
        if not len(fingerprint):
            found.add(index)
        elif index not in found:
            found |= set(stock.take_near_copies(fingerprint)) - {index}
    return found


# Splits


def assign_splits(settled: Sequence[tuple[Likeness, str]], new: Sequence[Likeness]) -> list[str]:
    """A split for each new document. The settled ones never move."""
    if not new:
        return []
    ties: dict[str, set[str]] = defaultdict(set)
    fingerprints = defaultdict(list)
    for likeness, split in settled:
        ties[split].update((likeness.sha256, *likeness.ties))
        fingerprints[split].append(likeness.fingerprint)
    stocks = {split: _Stock(each) for split, each in fingerprints.items()}

    def resembles(likeness: Likeness, split: str) -> bool:
        is_tied = not ties[split].isdisjoint((likeness.sha256, *likeness.ties))
        return is_tied or stocks[split].has_near_copy(likeness.fingerprint)

    splits = {}
    for family in _families(new):
        members = [new[index] for index in family]
        resembled = [split for split in stocks if any(resembles(m, split) for m in members)]
        lot = int(min(member.sha256 for member in members)[-8:], 16)
        choices = resembled or [_SPLIT_BY_TENTH[lot % len(_SPLIT_BY_TENTH)]]
        splits.update(dict.fromkeys(family, choices[0] if len(choices) == 1 else MIXED))
    return [splits[index] for index in range(len(new))]


def _families(documents: Sequence[Likeness]) -> Iterator[set[int]]:
    """Yield the indices of each group that is connected by near-copies and twins."""
    stock = _Stock([likeness.fingerprint for likeness in documents])
    tied = defaultdict(list)
    for index, likeness in enumerate(documents):
        for tie in (likeness.sha256, *likeness.ties):
            tied[tie].append(index)
    done: set[int] = set()
    for first in range(len(documents)):
        if first in done:
            continue
        family, waiting = {first}, [first]
        while waiting:
            likeness = documents[waiting.pop()]
            relatives = set(stock.take_near_copies(likeness.fingerprint))
            relatives.update(*(tied.pop(tie, ()) for tie in (likeness.sha256, *likeness.ties)))
            waiting += relatives - family
            family |= relatives
        done |= family
        yield family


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
