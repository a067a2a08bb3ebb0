"""Work that goes wrong in each way, importable by a worker process."""

import ctypes
import os
import signal


def misbehave(fault):
    if fault == "hang":
        ctypes.PyDLL(None).sleep(60)
    elif fault == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    elif fault == "greed":
        hoard = b"x" * 400 * 2**20
        signal.pause()
        return hoard
    elif fault == "bug":
        raise KeyError("oops")
    elif fault == "full disk":
        raise OSError(28, "No space left on device")
    return fault
