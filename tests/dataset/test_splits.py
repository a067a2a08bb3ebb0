import hashlib
import json
import random
from collections import Counter

from hwpgt.dataset.documents import DocumentRecord
from hwpgt.dataset.schema import DOCUMENTS
from hwpgt.dataset.shards import write_shard
from hwpgt.dataset.splits import (
    MIXED,
    Likeness,
    assign_splits,
    fingerprint,
    record_documents,
    resemble,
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
