"""Real processes for tests. Every wait is on a condition, with patience for a loaded machine."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

PATIENCE_S = 400
HWPGT = (sys.executable, "-m", "hwpgt")
ROOT = Path(__file__).parent.parent


def wait_for(condition, process=None, every_s=0.2):
    """The condition's first true value. It fails at once if `process` ends."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert not process or process.poll() is None, f"{process.args} ended early"
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(every_s)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def environment(**variables):
    """With no Prefect or Dask of the user's, and with the faults that `inject` asks for."""
    search_path = [ROOT / "tests/stages/faults/site", ROOT]
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PREFECT", "DASK"))}
    variables |= {"PYTHONPATH": os.pathsep.join(map(str, search_path)), "DO_NOT_TRACK": 1}
    variables |= {"PREFECT_PROFILES_PATH": os.devnull}
    return kept | {name: str(value) for name, value in variables.items()}


def inject(document, fault):
    """A worker that labels `document` meets the fault. The returned file then gets its pid."""
    Path(f"{document}.fault").write_text(fault)
    return Path(f"{document}.reached")


@contextmanager
def running(*command, **options):
    """In a session of its own, as a terminal's job is, and killed at the end."""
    process = subprocess.Popen(
        list(map(str, command)),
        start_new_session=True,
        text=True,
        # A shell's background job, as CI may be, ignores SIGINT and passes that on.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **options,
    )
    with process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def stop(process, how):
    """Ctrl-C goes to the whole job, and another signal to it alone. No offspring may stay."""
    offspring = psutil.Process(process.pid).children(recursive=True)
    assert offspring
    (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)
    process.wait(PATIENCE_S)
    wait_for(lambda: not any(map(is_alive, offspring)))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
