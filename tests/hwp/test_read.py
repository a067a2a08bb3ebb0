from benchmarks.reading_agreement import grids, matches, references, twins


def test_the_small_real_documents_match_the_reference(shared):
    corpus = shared / "corpus"
    documents = [d for d in references(corpus) if d["path"].startswith("fixture/")]
    assert documents
    for document in documents:
        tables = grids(corpus / document["path"])
        assert len(tables) == document["n_tables"], document["path"]
        assert all(table for _, table in matches(tables, document)), document["path"]


def test_twins_give_the_same_tables(shared):
    pairs = twins(shared / "corpus")
    assert pairs
    assert [hwp.name for hwp, hwpx in pairs if grids(hwp) != grids(hwpx)] == []
