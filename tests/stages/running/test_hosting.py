import os
import pickle

import psutil

from hwpgt.execution.pool import NO_LIMITS
from hwpgt.stages import worker as hosting
from tests.processes import is_alive, wait_for
from tests.stages.running.faults import whereabouts


def test_a_child_serves_many_batches_and_ends_when_its_driver_goes_quiet(tmp_path, monkeypatch):
    def do():
        batch = pickle.dumps((NO_LIMITS, str(tmp_path), whereabouts, [None]))
        return pickle.loads(hosting.do_batch("session", batch))

    [(pid, folder)] = do()
    assert (pid != os.getpid(), folder) == (True, tmp_path)
    child = psutil.Process(pid)
    monkeypatch.setattr(hosting, "IDLE_S", 0)
    assert do() == [(pid, folder)]
    wait_for(lambda: not is_alive(child))
