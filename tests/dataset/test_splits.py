import hashlib
import json
import random
from collections import Counter

import pytest

from hwpgt.dataset import splits as module
from hwpgt.dataset.documents import DocumentRecord
from hwpgt.dataset.schema import DOCUMENTS
from hwpgt.dataset.shards import write_shard
from hwpgt.dataset.splits import (
    MIXED,
    Likeness,
    assign_splits,
    fingerprint,
    record_documents,
    repeats,
    trained_documents,
)
from hwpgt.dataset.store import Dataset
from hwpgt.provenance import TrainingRecord

BUDGET = "2026년도 일반회계 세출예산 사업별 명세서와 기금 운용 계획 및 성과 목표"
NOTICE = "청년 창업 지원 사업의 참여 기업을 다음과 같이 모집하니 기한 안에 신청하십시오"


def prose(seed, length=400):
    rng = random.Random(seed)
    return "".join(chr(rng.randrange(0xAC00, 0xD7A4)) for _ in range(length))


def likeness(text, *ties):
    return Likeness(hashlib.sha256(text.encode()).hexdigest(), fingerprint(text), ties)


def resemble(one, other):
    return sum(a == b for a, b in zip(one, other, strict=False)) >= 32


def relatives(rng, count, kept_share, n_families=3):
    """Fingerprints that each keep a share of one of a few originals."""
    originals = [[rng.getrandbits(32) for _ in range(64)] for _ in range(n_families)]
    return [
        [value if rng.random() < kept_share else rng.getrandbits(32) for value in original]
        for original in rng.choices(originals, k=count)
    ]


def test_unrelated_documents_fall_about_eight_one_one():
    counts = Counter(assign_splits([], [likeness(prose(seed, 50)) for seed in range(500)]))
    assert set(counts) == {"train", "validation", "test"}
    assert 370 < counts["train"] < 430


def test_near_copies_and_twins_stay_together():
    for seed in range(30):
        text = prose(seed)
        family = [
            likeness(f"{text} 1,234", "a/report"),
            likeness(f"{text[:360]} 98,765 {prose(-seed - 1, 40)}"),
            likeness(str(seed), "a/report"),
        ]
        assert len(set(assign_splits([], family))) == 1
        assert assign_splits([(family[0], "test")], family[1:]) == ["test", "test"]


def test_a_document_that_resembles_two_splits_is_kept_out_of_training():
    common = prose(0, 600)
    settled = [
        (likeness(common + prose(1, 200)), "train"),
        (likeness(common + prose(2, 200)), "test"),
    ]
    assert assign_splits(settled, [likeness(common)]) == [MIXED]


def test_half_the_hashes_make_a_near_copy_wherever_they_are():
    rng = random.Random(0)
    for agreeing in [31, 32] * 20:
        one = [rng.randrange(2**32) for _ in range(64)]
        same = rng.sample(range(64), agreeing)
        other = [value if place in same else value ^ 1 for place, value in enumerate(one)]
        # This SHA-256 draws "train" for a document with no relatives.
        splits = assign_splits([(Likeness("1" * 64, one), "test")], [Likeness("0" * 64, other)])
        assert (splits == ["test"]) == resemble(one, other) == (agreeing == 32)


@pytest.mark.parametrize("seed", range(10))
def test_splits_are_those_that_comparing_every_pair_gives(seed):
    rng = random.Random(seed)
    everyone = [
        Likeness(
            f"{rng.getrandbits(256):064x}", each[: 64 * (n % 9 > 0)], (str(rng.randrange(400)),)
        )
        for n, each in enumerate(relatives(rng, 80, 0.66, 8))
    ]
    settled = [(each, rng.choice(["train", "test"])) for each in everyone[: 3 * seed]]
    new = everyone[3 * seed :]

    def are_related(one, other):
        return one.ties == other.ties or resemble(one.fingerprint, other.fingerprint)

    expected = []
    for first in new:
        family = [first]
        for member in family:
            family += [each for each in new if are_related(member, each) and each not in family]
        found = {split for old, split in settled for each in family if are_related(old, each)}
        [drawn] = assign_splits([], [Likeness(min(each.sha256 for each in family), [])])
        expected.append(MIXED if len(found) > 1 else next(iter(found), drawn))
    assert assign_splits(settled, new) == expected


@pytest.mark.parametrize("seed", range(12))
def test_a_repeat_resembles_an_earlier_text_that_is_no_repeat(seed):
    rng = random.Random(seed)
    texts = relatives(rng, 30, 0.7)
    texts[seed // 3] = []
    settled, new = texts[: seed % 3], texts[seed % 3 :]
    firsts, expected = list(settled), set()
    for index, text in enumerate(new):
        if any(not (text and first) or resemble(text, first) for first in firsts):
            expected.add(index)
        else:
            firsts.append(text)
    assert repeats(settled, new) == expected


@pytest.mark.parametrize("n_settled", [0, 300])
def test_the_comparisons_in_a_family_grow_with_its_size_not_its_square(monkeypatch, n_settled):
    compared, agreeing = [], module._Stock._agreeing

    def counted(self, lists, buckets):
        compared.extend(map(len, lists))
        return agreeing(self, lists, buckets)

    monkeypatch.setattr(module._Stock, "_agreeing", counted)
    family = [
        Likeness(f"{n:064x}", each)
        for n, each in enumerate(relatives(random.Random(0), 600, 0.9, 1))
    ]
    settled = [(each, "test") for each in family[:n_settled]]
    assert len(set(assign_splits(settled, family[n_settled:]))) == 1
    assert 0 < sum(compared) < 64 * len(family)


def test_documents_with_no_text_do_not_resemble_each_other():
    empty = [Likeness(f"{index:064x}", []) for index in range(10)]
    assert set(assign_splits([], empty)) == {"train", "validation", "test"}


def test_fingerprints_stay_comparable_with_stored_ones():
    assert fingerprint("예산 현황 2024년 합계")[:2] == [6092558, 503145368]


def dataset_of(folder, *documents):
    dataset = Dataset.open_or_create(folder)
    write_shard(dataset.shard("documents", "all"), DOCUMENTS, [d.to_row() for d in documents])
    return dataset


def document(name, text="", **fields):
    return DocumentRecord(name, name, fingerprint=fingerprint(text), **fields)


def test_a_record_survives_json_and_joins_with_another():
    one = TrainingRecord.of([("a", fingerprint(BUDGET)), ("b", [])])
    both = one | TrainingRecord(suspect_splits=frozenset({"train"}))
    assert TrainingRecord.from_dict(json.loads(json.dumps(both.to_dict()))) == both != one
    assert one
    assert not TrainingRecord.from_dict(TrainingRecord().to_dict())


def test_a_saved_again_copy_is_known_in_another_dataset(tmp_path):
    first = dataset_of(tmp_path / "a", document("old", BUDGET), document("unused", NOTICE))
    record = record_documents([first], {"old"})
    second = dataset_of(
        tmp_path / "b",
        document("next year", BUDGET.replace("2026", "2027")),
        document("notice", NOTICE),
        document("blank"),
        DocumentRecord("unreadable", status="failed"),
    )
    assert trained_documents(second, record) == {"old", "next year"}
    assert trained_documents(second, TrainingRecord()) == set()


def test_a_bare_hash_a_print_or_a_suspect_split_names_documents_and_their_copies(tmp_path):
    dataset = dataset_of(
        tmp_path,
        document("budget", BUDGET, split="train", print_sha256="pdf"),
        document("copy", BUDGET, split="mixed"),
        document("notice", NOTICE, split="test"),
    )
    for record in (
        TrainingRecord.of([("budget", [])]),
        TrainingRecord.of([("pdf", [])]),
        TrainingRecord(suspect_splits=frozenset({"train"})),
    ):
        assert trained_documents(dataset, record) - {"pdf"} == {"budget", "copy"}


def test_near_copies_are_exactly_those_that_resemble_a_trained_document(tmp_path):
    rng = random.Random(0)
    known = [[rng.randrange(50) for _ in range(64)] for _ in range(20)]
    others = {}
    for number in range(200):
        others[str(number)] = changed = list(rng.choice(known))
        for place in rng.sample(range(64), rng.randint(30, 35)):
            changed[place] = rng.randrange(100)
    dataset = dataset_of(
        tmp_path, *(DocumentRecord(n, n, fingerprint=f) for n, f in others.items())
    )
    expected = {name for name, own in others.items() if any(resemble(own, k) for k in known)}
    assert 50 < len(expected) < 150
    record = TrainingRecord.of(("known", each) for each in known)
    assert trained_documents(dataset, record) == expected | {"known"}
