import pytest

from hwpgt.dataset.runs.inputs import PdfBatch
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.execution.pool import StagePool
from hwpgt.parsers.load import DEFAULT_OPTIONS
from hwpgt.stages.predict import engines, predict
from hwpgt.stages.predict.engines import RemoteEngine
from tests.execution.stand_in import StandIn
from tests.stages.scoring.test_predict import TRUTH, Oracle


class DiesOnSecondRow:
    def map(self, work, jobs):
        for job in jobs:
            dies = 1 in getattr(job, "rows", ())
            yield DocumentError("crashed", "it died") if dies else work(job)


@pytest.fixture
def oracle(bench, monkeypatch):
    bench.set_truth(TRUTH)
    oracle = Oracle(bench)
    monkeypatch.setattr(engines, "_loaded", lambda *_: oracle)
    return oracle


def test_an_image_that_kills_the_parser_s_process_is_the_only_miss(bench, oracle):
    summary = predict(bench.root, RemoteEngine("any", DEFAULT_OPTIONS, DiesOnSecondRow()), "r")
    assert (summary.statuses, summary.errors) == ({"predicted": 2, "failed": 1}, {"it died": 1})


def test_a_worker_with_other_weights_is_refused(bench, oracle):
    engine = RemoteEngine("any", DEFAULT_OPTIONS, DiesOnSecondRow())
    oracle.signature = "retrained"
    with pytest.raises(HwpgtError, match="one is oracle and another retrained"):
        predict(bench.root, engine, "r")


def test_a_cuda_fault_in_the_parser_stops_the_run(bench, oracle):
    def fail(_):
        raise RuntimeError("CUDA error: an illegal memory access was encountered")

    oracle.parse_crops = fail
    with pytest.raises(HwpgtError, match="The GPU failed"):
        predict(bench.root, oracle, "r")


@pytest.mark.parametrize(("device", "sizes"), [("cpu", [1] * 7), ("auto", [4, 1, 2])])
def test_the_last_batches_are_cut_but_leave_a_card_s_feeder_several_pieces(device, sizes):
    batches = [PdfBatch(range(n)) for n in (8, 5, 2)]
    with StagePool(1, StandIn()) as pool:
        jobs = engines.with_fine_tail(batches, pool, device, 1)
    assert [len(job.rows) for job in jobs] == [8, *sizes]
