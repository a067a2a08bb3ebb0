"""The one process that computes on a graphics card, and a worker's line to it.

Workers send it lists of items. It joins the lists that wait for the same work into one batch, so a
batch holds whatever all the workers prepared while the card was busy with the last.

It listens on one of Linux's abstract sockets. Whichever worker binds the name starts the process,
so the workers of a host need no other agreement, and no file is left behind. Such a socket has no
permissions, so each end checks that the other is the same user before it reads a byte.
"""

import errno
import hashlib
import os
import pickle
import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import islice
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any, NamedTuple

from hwpgt.errors import HwpgtError
from hwpgt.execution.isolation import isolate
from hwpgt.execution.processes import Child, python_child

SILENCE_S = 300
"""A process that answers nothing for this long is taken to hang. Loading a model counts too."""
_ATTEMPTS = 3
_BIND_TO_LISTEN_S = 0.01
_VISIBLE = "CUDA_VISIBLE_DEVICES"
_ADVICE = "Repeat the command to go on, or run on the CPU (--device cpu)."

Work = Callable[[Sequence[Any]], list[Any]]
"""It answers each item in order. It can be pickled, and equal works can share a batch."""


class StepError(Exception):
    """The work failed on one worker's items, which is no fault of the card."""


# A worker's side


class CardLine:
    """Reaches the process of one card for the pool of this name. Threads may share it."""

    def __init__(self, pool: str, number: int) -> None:
        visible = os.environ.get(_VISIBLE)
        own = visible.split(",")[number] if visible else str(number)
        # The first must see all the cards to count them, and computes on the first anyway.
        self._env = os.environ | ({_VISIBLE: own} if number else {})
        name = hashlib.sha256(f"{os.getuid()} {pool} {own}".encode()).hexdigest()
        self._address = f"\0hwpgt-card-{name[:32]}"
        self._idle: list[Connection] = []
        self._process: Child | None = None

    def start(self) -> None:
        """Have the process start if there is none, without waiting for it."""
        with suppress(ConnectionError):
            self._idle.append(self._connect())

    def ask(self, work: Work, items: Sequence[Any]) -> list[Any]:
        """Return `work(items)`. If the process dies, another is started and asked again."""
        request = pickle.dumps((work, items), pickle.HIGHEST_PROTOCOL)
        for attempt in range(_ATTEMPTS):
            try:
                reply = self._exchange(request, reuse=not attempt)
            except BlockingIOError:
                raise HwpgtError(f"The GPU gave no answer for {SILENCE_S} s. {_ADVICE}") from None
            except (EOFError, OSError) as error:
                cause = str(error) or "it ended"
                continue
            if isinstance(reply, Exception):
                raise reply
            return reply
        raise HwpgtError(f"The GPU's process was lost {_ATTEMPTS} times ({cause}). {_ADVICE}")

    def _exchange(self, request: bytes, reuse: bool) -> list[Any] | Exception:
        line = None
        with suppress(IndexError):
            line = self._idle.pop() if reuse else None
        line = line or self._connect()
        try:
            line.send_bytes(request)
            reply: list[Any] | Exception = line.recv()
        except BaseException:
            # A late answer must never be taken for that of the next request.
            line.close()
            raise
        self._idle.append(line)
        return reply

    def _connect(self) -> Connection:
        deadline = time.monotonic() + SILENCE_S
        with socket.socket(socket.AF_UNIX) as own:
            # The kernel's limits, since a Connection does not go through Python's socket.
            for limit in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
                own.setsockopt(socket.SOL_SOCKET, limit, struct.pack("ll", SILENCE_S, 0))
            own.setblocking(True)
            while own.connect_ex(self._address):
                if time.monotonic() > deadline:
                    raise BlockingIOError
                if self._listen():
                    own.connect(self._address)
                    break
                time.sleep(_BIND_TO_LISTEN_S)
            if not _is_same_user(own):
                raise HwpgtError(f"Another user holds the socket of the GPU's process. {_ADVICE}")
            return Connection(own.detach())

    def _listen(self) -> bool:
        """Start the process, unless another worker is doing so."""
        with socket.socket(socket.AF_UNIX) as listener:
            try:
                listener.bind(self._address)
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
                return False
            listener.listen(socket.SOMAXCONN)
            if self._process:
                self._process.end()
            self._process = python_child(
                serve, listener.fileno(), sys.path, stdout=subprocess.DEVNULL, env=self._env
            )
        return True


def _is_same_user(connected: socket.socket) -> bool:
    layout = struct.Struct("iII")
    peer = connected.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, layout.size)
    _pid, uid, _gid = layout.unpack(peer)
    return bool(uid == os.geteuid())


# The card's side


class _Request(NamedTuple):
    work: Work
    items: Sequence[Any]
    reply: Future[list[Any] | Exception]


def serve(descriptor: int) -> None:
    """Answer the workers that connect to a listening socket, until killed."""
    os.set_inheritable(descriptor, False)
    threading.excepthook = _end
    arrived: SimpleQueue[_Request] = SimpleQueue()
    threading.Thread(target=_accept, args=(descriptor, arrived), daemon=True).start()
    waiting: list[_Request] = []
    while True:
        while not waiting or not arrived.empty():
            waiting.append(arrived.get())
        work = waiting[0].work
        batch = [request for request in waiting if request.work == work]
        waiting = [request for request in waiting if request.work != work]
        for request, reply in zip(batch, _replies(work, batch), strict=True):
            request.reply.set_result(reply)


def _replies(work: Work, batch: Sequence[_Request]) -> Sequence[list[Any] | Exception]:
    def joined(requests: Sequence[_Request]) -> list[list[Any] | Exception]:
        items = [item for request in requests for item in request.items]
        answers = (answer for _, answer in list(zip(items, work(items), strict=True)))
        return [list(islice(answers, len(request.items))) for request in requests]

    try:
        return isolate(joined, batch, StepError)
    except HwpgtError as error:
        return [error] * len(batch)


def _accept(descriptor: int, arrived: SimpleQueue[_Request]) -> None:
    listener = socket.socket(fileno=descriptor)
    while True:
        with listener.accept()[0] as connected:
            if _is_same_user(connected):
                line = Connection(connected.detach())
                threading.Thread(target=_attend, args=(line, arrived), daemon=True).start()


def _attend(line: Connection, arrived: SimpleQueue[_Request]) -> None:
    """Each line has a thread, so that the card never waits for a worker to write or to read."""
    with line, suppress(EOFError, OSError):
        while True:
            work, items = line.recv()
            arrived.put(request := _Request(work, items, Future()))
            line.send(request.reply.result())


def _end(failure: threading.ExceptHookArgs) -> None:
    """Without one of its threads the process would leave workers waiting, so it ends."""
    sys.excepthook(failure.exc_type, failure.exc_value or Exception(), failure.exc_traceback)
    os._exit(1)
