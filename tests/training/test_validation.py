from types import SimpleNamespace

from hwpgt.provenance import TrainingRecord
from hwpgt.training.validation import held_out_ids


def dataset_of(*rows):
    keys = ("table_id", "sha256", "split", "kind")
    return SimpleNamespace(rows=lambda *_: [dict(zip(keys, row, strict=True)) for row in rows])


def test_a_document_that_another_dataset_trains_on_does_not_validate():
    one = dataset_of(
        ("a1", "a", "validation", "data"),
        ("b1", "b", "validation", "form"),
        ("b2", "b", "validation", "layout"),
    )
    assert held_out_ids([one], TrainingRecord()) == {"a1", "b1"}
    assert held_out_ids([one, dataset_of(("a9", "a", "train", "data"))], TrainingRecord()) == {"b1"}
