"""Work that goes wrong in each way, importable by a worker process."""

import ctypes
import os
import signal
from pathlib import Path


def misbehave(fault):
    if fault == "hang":
        ctypes.PyDLL(None).sleep(3600)
    elif fault == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    elif isinstance(fault, Path) and not fault.exists():
        fault.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    elif fault == "greed":
        hoard = b"x" * 600 * 2**20
        signal.pause()
        return hoard
    elif fault == "bug":
        raise KeyError("oops")
    elif fault == "full disk":
        raise OSError(28, "No space left on device")
    return fault


def whereabouts(_):
    return os.getpid(), Path.cwd()
