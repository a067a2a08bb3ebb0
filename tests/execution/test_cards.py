import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import psutil
import pytest

from hwpgt.errors import HwpgtError
from hwpgt.execution import card_process
from hwpgt.execution.card_process import CardLine, StepError
from hwpgt.execution.pool import StagePool
from tests.execution import stand_in
from tests.execution.stand_in import VISIBLE, Announced, StandIn, step, whereabouts
from tests.parsers.neural.drawing import draw_table, needs_font
from tests.processes import is_alive, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has CUDA")


@pytest.fixture(autouse=True)
def all_visible(monkeypatch):
    monkeypatch.delenv(VISIBLE, raising=False)


@pytest.fixture
def line():
    line = CardLine(uuid4().hex, 0)
    yield line
    line._process.end()


def while_held(line, folder, *requests):
    """Send the requests at once, while the card is busy with another."""
    arrivals = [folder / str(number) for number in range(len(requests))]
    with ThreadPoolExecutor(len(requests) + 1) as threads:
        threads.submit(line.ask, step, [("hold", folder / "held", *arrivals)])
        wait_for((folder / "held").exists, every_s=0.01)
        return [
            threads.submit(line.ask, step, [*items, Announced(arrival)])
            for items, arrival in zip(requests, arrivals, strict=True)
        ]


def test_what_comes_while_the_card_is_busy_is_one_batch_and_each_gets_its_own(line, tmp_path):
    replies = [each.result() for each in while_held(line, tmp_path, "ab", "", "c")]
    assert [[item for item, _ in reply] for reply in replies] == [[*"ab0"], ["1"], [*"c2"]]
    assert {"".join(sorted(batch)) for reply in replies for _, batch in reply} == {"012abc"}


@pytest.mark.parametrize("bad", [ValueError("torn"), "drop"])
def test_items_that_fail_or_get_no_answer_cost_no_other_worker_its_own(line, tmp_path, bad):
    failed, good = while_held(line, tmp_path, [bad], "a")
    assert isinstance(failed.exception(), StepError)
    assert [item for item, _ in good.result()] == ["a", "1"]


def test_a_fault_of_the_card_is_no_miss(line):
    with pytest.raises(HwpgtError, match=r"The GPU failed.*out of memory"):
        line.ask(step, [RuntimeError("CUDA out of memory")])


def test_a_dead_process_is_replaced_but_not_for_ever(line, tmp_path):
    [(item, _)] = line.ask(step, [("die once", tmp_path / "died")])
    assert item[1].exists()
    with pytest.raises(HwpgtError, match="lost 3 times"):
        line.ask(step, ["die"])


def test_a_hung_process_is_an_error(line, monkeypatch):
    line.ask(step, ["started"])
    line._idle.clear()
    monkeypatch.setattr(card_process, "SILENCE_S", 1)
    with pytest.raises(HwpgtError, match="no answer for 1 s"):
        line.ask(step, ["hang"])


def test_a_worker_sends_nothing_to_another_user_s_socket(line, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    with pytest.raises(HwpgtError, match="Another user"):
        line.ask(step, ["secret"])


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
def test_the_process_hangs_up_on_another_user(line):
    line.ask(step, ["started"])
    with socket.socket(socket.AF_UNIX) as stranger:
        stranger.settimeout(30)
        os.seteuid(65534)
        try:
            stranger.connect(line._address)
        finally:
            os.seteuid(0)
        assert stranger.recv(1) == b""
    assert line.ask(step, ["still there"])


def test_pools_of_one_name_share_a_process_for_each_card_that_works(monkeypatch):
    """Each of a cluster's processes on a host has such a pool."""
    monkeypatch.setenv(VISIBLE, "4,5,7")
    cards = StandIn(n_cards=3, broken=("5",))
    with StagePool(1, cards) as one, StagePool(1, cards) as other, ThreadPoolExecutor() as threads:
        asked = [pool.map(whereabouts, ["auto"]) for pool in (one, other)]
        (worker, places), (other_worker, other_places) = threads.map(next, asked)
        processes = [psutil.Process(pid) for _, pid, _ in places]
    wait_for(lambda: not any(map(is_alive, processes)))
    assert worker != other_worker
    assert places == other_places
    assert sorted((device, seen) for device, _, seen in places) == [
        ("cuda", "4,5,7"),
        ("cuda", "7"),
    ]
    assert not {worker, other_worker} & {process.pid for process in processes}


def test_without_a_card_that_works_auto_is_the_cpu_and_cuda_is_refused():
    with StagePool(1, StandIn(broken=(None,))) as pool:
        for worker, places in pool.map(whereabouts, ["auto", "cpu"]):
            assert places == {("cpu", worker, None)}
        with pytest.raises(HwpgtError, match=r"no kernels.*--device cpu"):
            next(pool.map(whereabouts, ["cuda"]))


def test_a_worker_prepares_one_piece_at_a_time_while_the_card_is_busy(tmp_path):
    with StagePool(1, StandIn()) as pool:
        assert next(pool.map(stand_in.prepare_during_a_step, [tmp_path])) == [*"ABCDE"]


def test_a_new_process_never_answers_with_other_weights(tmp_path):
    (weights := tmp_path / "weights").write_text("old")
    with StagePool(1, StandIn()) as pool, pytest.raises(HwpgtError, match="weights changed"):
        next(pool.map(stand_in.retrain_and_restart, [weights]))


def test_pieces_that_wait_for_each_other_are_an_error_and_no_hang():
    with StagePool(1, StandIn()) as pool, pytest.raises(HwpgtError, match="stuck"):
        next(pool.map(stand_in.lock_over_a_step, [None]))


@needs_font
def test_the_parser_answers_through_a_card_as_it_does_alone():
    """A turned image takes the parser's longest way, with steps inside steps."""
    table = draw_table().image
    images = [table.rotate(turn, expand=True) for turn in (90, 180, 0)]
    with StagePool(1, stand_in.OnCpu()) as pool:
        [answers] = pool.map(stand_in.parse_one_by_one, [images])
    assert [[table.rotation for table in answer.tables] for answer in answers[:3]] == [
        [90],
        [180],
        [0],
    ]
    assert [a.tables for a in answers] == [a.tables for a in stand_in.parse_one_by_one(images)]
