"""Placing a model's networks: in this process or, for a pool's workers, on the cards they share.

A model has `steps`, each of which runs a network on a list of items. `place` gives a worker steps
that send their items to a card's process (`card_process.py`) instead, so only that process opens a
CUDA context. While it waits, `overlapped` lets the worker prepare other images.

Nothing here imports torch in a worker.
"""

import ctypes
import os
import sys
import threading
import uuid
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import count
from typing import Any, Generic, NamedTuple, TypeVar

from hwpgt.errors import HwpgtError, check_choice
from hwpgt.execution import DEVICES
from hwpgt.execution.card_process import SILENCE_S, CardLine, Work
from hwpgt.execution.isolation import loading

PIECES_AT_ONCE = 4

Facts = TypeVar("Facts")
Item = TypeVar("Item")
Result = TypeVar("Result")


class Networks(NamedTuple, Generic[Facts]):
    """A model that has been loaded onto a device."""

    digest: str
    """It changes with the weights."""
    facts: Facts
    """This is the plain data that the code around the networks needs."""
    steps: Mapping[str, Work]


Loader = Callable[[Any, str], Networks[Facts]]
"""A module's own function, which takes the source of the weights and one of DEVICES."""


@dataclass(frozen=True)
class Cards:
    """A host's CUDA cards. Pools that have the same `name` share a process for each.

    These methods are all that knows of CUDA, so a subclass can stand in for it.
    """

    name: str = field(default_factory=lambda: uuid.uuid4().hex)

    def may_exist(self) -> bool:
        """Tell whether NVIDIA's driver is installed, which is quicker than asking torch."""
        try:
            ctypes.CDLL("libcuda.so.1")
        except OSError:
            return False
        return True

    def survey(self) -> tuple[int, str | None]:
        """Count the cards that this process sees, and say why the first is of no use if so."""
        from hwpgt.execution.devices import gpu_count, gpu_fault

        n_cards = gpu_count()
        return n_cards, gpu_fault() if n_cards else None

    def load(self, load: Callable[[str], Result]) -> Result:
        return load("cuda")


def is_cpu(device: str) -> bool:
    """Tell without torch whether one of DEVICES is sure to mean the CPU."""
    return device == "cpu" or (device == "auto" and not Cards().may_exist())


def check_device(device: str) -> None:
    """Raise HwpgtError if this device surely cannot be had. It loads torch only to say why."""
    check_choice("device", device, DEVICES)
    if device == "cuda" and not Cards().may_exist():
        from hwpgt.execution.devices import choose_device

        choose_device(device)


# A worker's side


@dataclass
class _Sharing:
    cards: Cards | None = None
    """They are known only in a pool's worker."""
    in_use: bool = False


class _Turn:
    """The right to run, which one of the pieces' threads holds at a time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holder: int | None = None

    def is_held(self) -> bool:
        return self._holder == threading.get_ident()

    def take(self) -> None:
        if not self._lock.acquire(timeout=SILENCE_S):
            raise HwpgtError(f"A worker was stuck for {SILENCE_S} s. Use --device cpu.")
        self._holder = threading.get_ident()

    def give_up(self) -> None:
        if self.is_held():
            self._holder = None
            self._lock.release()


_sharing = _Sharing()
_calls = count(os.getpid())
_turn = _Turn()


def share(cards: Cards) -> None:
    """Make this process one of the workers that feed these cards."""
    _sharing.cards = cards


def place(load: Loader[Facts], source: Hashable, device: str) -> Networks[Facts]:
    """Return `load(source, device)`, or the same with steps that run in the cards' processes."""
    cards = _sharing.cards
    if device == "cpu" or not cards or not cards.may_exist():
        return load(source, device)
    lines, faults = _usable_lines(cards)
    if not lines:
        if faults and device == "cuda":
            raise HwpgtError(f"{faults[0]}. Use --device cpu.")
        return load(source, "cpu" if faults else device)
    model = _Model(cards, load, source)
    [(digest, facts, names)] = lines[0].ask(model, [None])
    _sharing.in_use = True
    steps = {name: partial(_ask, lines, _Step(model, digest, name)) for name in names}
    return Networks(digest, facts, steps)


@cache
def _usable_lines(cards: Cards) -> tuple[list[CardLine], list[str]]:
    """Return a line to each card that computes, and what is wrong with each of the others."""
    lines = [CardLine(cards.name, 0)]
    [(n_cards, _)] = lines[0].ask(_Survey(cards), [None])
    lines = [*lines, *(CardLine(cards.name, number) for number in range(1, n_cards))][:n_cards]
    for line in lines[1:]:
        line.start()
    surveys = [line.ask(_Survey(cards), [None])[0] for line in lines]
    usable = [line for line, (n, fault) in zip(lines, surveys, strict=True) if n and not fault]
    return usable, [fault for _, fault in surveys if fault]


def _ask(lines: Sequence[CardLine], step: Work, items: Sequence[Any]) -> list[Any]:
    if not items:
        return []
    line = lines[next(_calls) % len(lines)]
    if not _turn.is_held():
        return line.ask(step, items)
    _turn.give_up()
    try:
        return line.ask(step, items)
    finally:
        _turn.take()


def overlapped(
    work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item], size: int
) -> list[Result]:
    """Do the items in pieces of this size. While one piece waits for a card, another goes on.

    The pieces' threads take turns, and change only at a card's step. So `work` need not be safe
    for threads, and the pieces do not all come to wait at the same moment. But it must hold no
    lock over a step, since the next piece could then wait for that lock and keep the turn.
    """

    def in_turn(piece: Sequence[Item]) -> list[Result]:
        _turn.take()
        try:
            return work(piece)
        finally:
            _turn.give_up()

    pieces = [items[start : start + size] for start in range(0, len(items), size)]
    if not _sharing.in_use:
        return [result for piece in pieces for result in work(piece)]
    with ThreadPoolExecutor(PIECES_AT_ONCE) as threads:
        return [result for results in threads.map(in_turn, pieces) for result in results]


# The works that a card's process is sent


@dataclass(frozen=True)
class _Survey:
    cards: Cards

    def __call__(self, asked: Sequence[None]) -> list[tuple[int, str | None]]:
        return [_surveyed(self.cards)] * len(asked)


@dataclass(frozen=True)
class _Model:
    cards: Cards
    load: Loader[Any]
    source: Hashable

    def __call__(self, asked: Sequence[None]) -> list[tuple[str, Any, list[str]]]:
        digest, facts, steps = _loaded(self)
        return [(digest, facts, list(steps))] * len(asked)


@dataclass(frozen=True)
class _Step:
    model: _Model
    digest: str
    name: str

    def __call__(self, items: Sequence[Any]) -> list[Any]:
        networks = _loaded(self.model)
        # Another card's process, or one that replaces a dead one, reads the file afresh.
        if networks.digest != self.digest:
            raise HwpgtError("The weights changed during the run. Repeat the command.")
        return networks.steps[self.name](items)


@cache
def _surveyed(cards: Cards) -> tuple[int, str | None]:
    n_cards, fault = cards.survey()
    if fault:
        print(f"hwpgt: {fault}. That card is not used.", file=sys.stderr)
    return n_cards, fault


@cache
def _loaded(model: _Model) -> Networks[Any]:
    with loading("a model on the GPU"):
        return model.cards.load(partial(model.load, model.source))
