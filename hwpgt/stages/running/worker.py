"""The child process of `LocalRunner`: it does the jobs that come down its pipe."""

import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

from hwpgt.errors import DocumentError, HwpgtError

# Layout makes millions of small objects; the default of 700 costs a sixth of the time.
_OBJECTS_PER_COLLECTION = 50_000


def _outcome(work: Callable[[object], object], job: object) -> object:
    try:
        return work(job)
    except (HwpgtError, OSError) as error:
        # A missing font or a full disk is no fault of the document, and ends the build.
        return error
    except ImportError as error:
        return HwpgtError(f"{error}. `hwpgt doctor` says what to install.")
    except Exception as error:
        return DocumentError("internal_error", f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    pipe = Connection(int(sys.argv[1]))
    # A program that a job starts would otherwise hide this process's death.
    os.set_inheritable(pipe.fileno(), False)
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(_outcome(*pipe.recv()))
