"""Ending a child process with everything it started, and saying how one ended."""

import os
import signal
import subprocess
from contextlib import suppress


def end_group(process: subprocess.Popen[bytes]) -> None:
    """For a process that was started with `start_new_session`."""
    # macOS answers "not permitted" for a group that holds only finished processes.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def describe_exit(status: int) -> str:
    if status < 0:
        return f"was ended by signal {-status} ({signal.strsignal(-status)})"
    return f"exited with status {status}"


def describe_timeout(timeout_s: float) -> str:
    return f"timed out after {timeout_s:g} s"
