import json
import unicodedata

import pytest
from PIL import Image

import hwpgt
from hwpgt.entities import Extraction, facts_of
from hwpgt.errors import HwpgtError
from hwpgt.metrics.entities import score_extraction


def form():
    def entry(id_, label, texts, x, linking):
        words = [
            {"text": t, "box": [x + 30 * i, 5, x + 30 * i + 25, 20]} for i, t in enumerate(texts)
        ]
        return {"id": id_, "label": label, "words": words, "linking": linking}

    return {
        "form": [
            entry(7, "항목", ["납부", "기한"], 0, [[7, 3], [7, 5]]),
            entry(3, "날짜", ["", "3월", "9일"], 70, [[7, 3]]),
            entry(5, "other", [" "], 170, [[7, 5]]),
        ]
    }


def save(folder, label, image="images/a.png", name="annotations/a.json", shade=255, **text):
    for path in (folder / image, folder / name):
        path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (200, 30), shade).save(folder / image)
    written = label if isinstance(label, str) else json.dumps(label, ensure_ascii=False)
    (folder / name).write_text(written, **{"encoding": "utf-8"} | text)


def rows(root):
    return list(hwpgt.Dataset.open(root).rows("tables"))


def test_spade_has_what_bros_reads_and_comes_back_whole(labelled, tmp_path):
    out = tmp_path / "spade"
    hwpgt.export(labelled, out, "spade")
    assert (out / "class_names.txt").read_text().split()[0] == "others"
    names = [name for file in out.glob("preprocessed_files_*") for name in file.read_text().split()]
    assert len(names) == len(rows(labelled))
    for document in (json.loads((out / name).read_bytes()) for name in names):
        tops = [word["boundingBox"][0][1] for word in document["words"]]
        assert tops == sorted(tops)
        assert not any("tokens" in word for word in document["words"])
        values = {entity[0] for entity in document["parse"]["class"].get("value", ())}
        assert {target for _, target in document["parse"]["relations"]} == values

    hwpgt.import_labels(out, tmp_path / "again", format="spade")
    again = {row["image"]["bytes"]: row for row in rows(tmp_path / "again")}
    for row in rows(labelled):
        copy = again[row["image"]["bytes"]]
        scores = score_extraction(Extraction.from_dict(row), Extraction.from_dict(copy))
        assert (scores.entity_f1, scores.neighbour_link_f1, copy["split"]) == (1, 1, row["split"])
        assert scores.matched_links == scores.true_links == scores.predicted_links


def test_spade_takes_the_ids_of_a_given_tokenizer(labelled, tmp_path):
    from transformers import BertTokenizer

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "소계"]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(tmp_path / "bert")
    hwpgt.export(labelled, tmp_path / "out", "spade", tokenizer=str(tmp_path / "bert"))
    documents = [json.loads(path.read_bytes()) for path in tmp_path.glob("out/preprocessed/*")]
    assert {(*w["tokens"],) for d in documents for w in d["words"] if w["text"] == "소계"} == {(5,)}


@pytest.mark.parametrize(
    ("saving", "source", "split"),
    [
        ({}, "", "train"),
        ({}, "annotations", "train"),
        ({}, "annotations/a.json", "train"),
        ({"image": "A.JPG", "name": "a.JSON"}, "", "train"),
        ({"encoding": "utf-8-sig", "newline": "\r\n"}, "", "train"),
        (
            {"image": "testing_data/images/a.png", "name": "testing_data/annotations/a.json"},
            "",
            "test",
        ),
        (
            {"image": "testing_data/images/a.png", "name": "testing_data/annotations/a.json"},
            "testing_data/annotations",
            "test",
        ),
    ],
)
def test_funsd_keeps_its_own_classes(tmp_path, saving, source, split):
    save(
        tmp_path / "in",
        unicodedata.normalize("NFD", json.dumps(form(), ensure_ascii=False)),
        **saving,
    )
    hwpgt.import_labels(tmp_path / "in" / source, tmp_path / "data", format="funsd")
    [row] = rows(tmp_path / "data")
    [fact] = facts_of(Extraction.from_dict(row))
    assert [(e.label, e.text) for e in (*fact.keys, fact.value)] == [
        ("항목", "납부 기한"),
        ("날짜", "3월 9일"),
    ]
    assert (row["split"], len(row["words"]), len(row["entities"])) == (split, 4, 2)


def spoilt(change):
    label = form()
    change(label["form"][0])
    return label


def spade(entities, relations=(), width=200):
    return {
        "words": [{"text": text, "boundingBox": [[0, 0], [9, 0], [9, 9], [0, 9]]} for text in "ab"],
        "parse": {"class": {"q": entities}, "relations": relations},
        "meta": {"imageSize": {"width": width, "height": 30}},
    }


@pytest.mark.parametrize("source", ["", "set", "set/preprocessed", "set/preprocessed/가a.json"])
@pytest.mark.parametrize(
    ("lists", "split"), [(["val"], "validation"), (["test", "train"], "mixed")]
)
def test_a_file_that_a_list_holds_out_is_not_trained_on(tmp_path, source, lists, split):
    save(tmp_path / "in/set", spade([[0]]), "images/가a.png", "preprocessed/가a.json")
    line = unicodedata.normalize("NFD", ".\\Preprocessed\\가A.json\r\n")
    for name in lists:
        (tmp_path / f"in/set/preprocessed_files_{name}.txt").write_text(line, "utf-8-sig")
    hwpgt.import_labels(tmp_path / "in" / source, tmp_path / "data", format="spade")
    assert [row["split"] for row in rows(tmp_path / "data")] == [split]


@pytest.mark.parametrize(
    ("format", "label", "message"),
    [
        ("funsd", {"form": [{"label": "q", "text": "a", "box": [0.1, 0.2, 0.4, 1]}]}, "in pixels"),
        ("funsd", spoilt(lambda e: e.update(linking=[[7, 9]])), "9, which is no entity's id"),
        ("funsd", spoilt(lambda e: e.update(id=3)), "the same id"),
        ("funsd", spoilt(lambda e: e.update(label=" ")), "no class"),
        ("funsd", spoilt(lambda e: e.pop("label")), "has no 'label'"),
        ("funsd", spoilt(lambda e: e["words"][1].update(box=[30, 5, 25, 15])), "width, height"),
        (
            "funsd",
            spoilt(lambda e: e["words"][1].update(box=[0, 0, 900, 9])),
            "outside the 200 × 30",
        ),
        ("funsd", spade([[0]]), "--format spade"),
        ("funsd", '{"form": [],}', "line 1"),
        ("funsd", "[1]", "a JSON object"),
        ("spade", spade([[1, 2]]), "no word 2"),
        ("spade", spade([[-1]]), "no word -1"),
        ("spade", spade([[0], [0, 1]]), "in two entities"),
        ("spade", spade([[0, 1]], [[0, 1]]), "not the first word"),
        ("spade", spade([[0]], width=100), "for 100 × 30 pixels"),
        ("spade", spade([]), "no entity"),
    ],
)
def test_a_faulty_label_is_refused_with_its_cause(tmp_path, format, label, message):
    save(tmp_path / "in", label)
    with pytest.raises(HwpgtError, match=message):
        hwpgt.import_labels(tmp_path / "in", tmp_path / "data", format=format)


def test_a_form_without_a_grid_is_in_no_table_score_or_export(space, tmp_path):
    before = hwpgt.score(space.root, "r").totals
    save(tmp_path / "in", form())
    hwpgt.import_labels(tmp_path / "in", space.root, format="funsd")
    assert hwpgt.score(space.root, "r").totals == before
    assert hwpgt.export(space.root, tmp_path / "otsl", "otsl").tables.left_out["no_grid"] == 1
    extraction = space.extract(words="truth").extractions["truth"]
    assert extraction.slices["origin"]["imported"].true_links == 1
    assert hwpgt.write_report(space.root).is_file()


@pytest.mark.parametrize("formats", [("tables", "funsd"), ("funsd", "tables")])
def test_a_grid_and_entities_never_erase_each_other(tmp_path, formats):
    save(tmp_path / "in", form(), image="a.png", name="a.json")
    (tmp_path / "in/a.html").write_text("<table><tr><td>a</td><td>1</td></tr></table>")
    first, second = formats
    for _ in range(2):
        hwpgt.import_labels(tmp_path / "in", tmp_path / "data", format=first)
    before = rows(tmp_path / "data")
    with pytest.raises(HwpgtError, match="would erase"):
        hwpgt.import_labels(tmp_path / "in", tmp_path / "data", format=second)
    assert rows(tmp_path / "data") == before
