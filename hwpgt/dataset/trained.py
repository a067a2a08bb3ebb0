"""Which of a dataset's documents a model's weights have learnt from."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np

from hwpgt.dataset.splits import resemble
from hwpgt.dataset.store import Dataset
from hwpgt.provenance import TrainingRecord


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


def resembling(asked: Mapping[str, Sequence[int]], known: Iterable[Sequence[int]]) -> Iterator[str]:
    """The keys whose fingerprints `resemble` a known one, found without comparing every pair."""
    asked = {key: each for key, each in asked.items() if each}
    known = [each for each in known if each]
    if not (asked and known):
        return
    theirs, ours = np.array(known, np.uint32), np.array([*asked.values()], np.uint32)
    order = np.argsort(theirs, axis=0)
    firsts, ends = np.empty((2, *ours.shape), np.int32)
    for place, values in enumerate(np.take_along_axis(theirs, order, axis=0).T):
        firsts[:, place] = np.searchsorted(values, ours[:, place], "left")
        ends[:, place] = np.searchsorted(values, ours[:, place], "right")
    for key, own, first, end in zip(asked, ours, firsts, ends, strict=True):
        # A near-copy agrees in half of the places, so in one of any half and one more.
        rarest = np.argsort(end - first)[: len(own) // 2 + 1]
        candidates = (
            index
            for place in rarest[end[rarest] > first[rarest]]
            for index in order[first[place] : end[place], place]
        )
        if any(resemble(own, theirs[index]) for index in candidates):
            yield key
