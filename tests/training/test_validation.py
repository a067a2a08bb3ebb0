from types import SimpleNamespace

import pytest

from hwpgt.dataset.splits import fingerprint
from hwpgt.errors import HwpgtError
from hwpgt.provenance import TrainingRecord
from hwpgt.training.validation import partition

NOTHING = TrainingRecord()


def dataset_of(*documents):
    rows = [
        {
            "sha256": name,
            "split": split,
            "source": f"corpus/{name[0]}/{name}.hwp",
            "print_sha256": None,
            "fingerprint": fingerprint(text),
        }
        for name, split, text in documents
    ]
    return SimpleNamespace(rows=lambda *_: rows)


def test_a_document_that_another_dataset_trains_on_does_not_validate():
    one = dataset_of(("a", "validation", ""), ("b", "validation", ""), ("c", "train", ""))
    assert partition([one], ["train"], None, NOTHING) == ({"c"}, {"a", "b"})
    other = dataset_of(("a", "train", ""))
    assert partition([one, other], ["train"], None, NOTHING) == ({"a", "c"}, {"b"})
    assert partition([one], ["train"], None, TrainingRecord.of([("b", ())])).held_out == {"a"}


def test_a_listed_publisher_is_held_out_and_its_near_copies_are_not_learnt(tmp_path):
    data = dataset_of(
        ("a1", "train", "일반회계 세출예산 사업별 명세서"),
        ("a2", "test", "지역별 인구와 가구의 변화 추이"),
        ("b1", "train", "일반회계 세출예산 사업별 명세서"),
        ("c1", "validation", "청년 창업 지원 사업 공고"),
    )
    (listed := tmp_path / "list.txt").write_bytes(b"\xef\xbb\xbf# A publisher\r\na/* \r\n\r\n")
    found = partition([data], ["train", "validation"], str(listed), NOTHING)
    assert found == ({"c1"}, {"a1", "a2"})

    listed.write_text("z/*")
    with pytest.raises(HwpgtError, match="names no document"):
        partition([data], ["train"], str(listed), NOTHING)
