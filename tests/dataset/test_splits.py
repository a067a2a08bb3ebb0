import hashlib
import random
from collections import Counter

from hwpgt.dataset.splits import MIXED, Likeness, assign_splits, fingerprint, resemble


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
