import json

from hwpgt.stages.predict import predict

TRUTH = {"a": "x|y;1|2", "b": "x|y;3|4"}


def test_a_draft_is_never_scored_and_is_asked_for_again(bench):
    bench.set_truth(TRUTH)
    asked = []

    def parse(image):
        asked.append(image.width)
        html = bench.html([*TRUTH.values()][image.width - 1])
        return f"<think>{html}" if asked == [1, 2] else html

    scores = []
    for _ in range(2):
        predict(bench.root, parse, "r", reuse=True)
        summary = json.loads((bench.root / "runs/r/summary.json").read_bytes())
        scores.append(summary["numeric_cell_match"])
    assert scores == [0.5, 1]
    assert asked == [1, 2, 2]
