"""Child processes that never outlive this one, and words for how one ended."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

LONGEST_TIMEOUT_S = 86_400

# The second read returns when the pipe closes, which the kernel does however this process dies.
# A thread in the child could not do this: it needs the GIL, which hung C code never gives up.
_GUARD = 'read group && { read _; kill -s KILL -- "-$group"; }'


class Child(subprocess.Popen[bytes]):
    """A process that is killed, with all that it has started, when this one ends in any way.

    It has a session of its own, so Ctrl-C does not reach it.
    Call `end` when done with it, even if it has exited.
    """

    def __init__(self, arguments: Sequence[str], **options: Any) -> None:
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            super().__init__(arguments, stdin=subprocess.DEVNULL, start_new_session=True, **options)
        except BaseException:
            self._guard.communicate()
            raise
        assert self._guard.stdin
        self._guard.stdin.write(b"%d\n" % self.pid)

    def end(self, grace_s: float = 0) -> None:
        """Give it `grace_s` to exit, then kill whatever is left of its group."""
        if self._guard.returncode is not None:
            return
        with suppress(subprocess.TimeoutExpired):
            self.wait(grace_s)
        # macOS answers "not permitted" for a group that holds only finished processes.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        self._guard.kill()
        self._guard.communicate()
        self.wait()


def python_child(
    main: Callable[[int], None], descriptor: int, search_path: Iterable[str], **options: Any
) -> Child:
    """Start a Python that imports from `search_path`, and calls `main` with the descriptor."""
    program = (
        f"import sys; sys.path[:] = {[*map(str, search_path)]!r}\n"
        f"from {main.__module__} import {main.__name__}; {main.__name__}({descriptor})"
    )
    return Child([sys.executable, "-u", "-c", program], pass_fds=[descriptor], **options)


def describe_exit(status: int) -> str:
    if status < 0:
        return f"was ended by signal {-status} ({signal.strsignal(-status)})"
    return f"exited with status {status}"


def describe_timeout(timeout_s: float) -> str:
    return f"timed out after {timeout_s:g} s"
