"""Cards and a model that need no torch, importable by workers and by a card's process."""

import os
import signal
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from hwpgt.execution import cards
from hwpgt.execution.cards import Cards, Networks, overlapped, place

VISIBLE = "CUDA_VISIBLE_DEVICES"


@dataclass(frozen=True)
class StandIn(Cards):
    n_cards: int = 1
    broken: tuple[str | None, ...] = ()

    def may_exist(self):
        return True

    def survey(self):
        return self.n_cards, "no kernels" if os.environ.get(VISIBLE) in self.broken else None


def wait_for(*paths):
    deadline = time.monotonic() + 60
    while not all(path.exists() for path in paths):
        assert time.monotonic() < deadline, f"{paths} never came"
        time.sleep(0.01)


class Announced:
    """It makes a file as it arrives in another process, and is that file's name there."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return _announce, (self.path,)


def _announce(path):
    path.touch()
    return path.name


def step(items):
    """Do as each item says, and answer it with itself and its whole batch."""
    for item in items:
        match item:
            case ("hold", held, *awaited):
                held.touch()
                wait_for(*awaited)
                time.sleep(0.05)
            case ("die once", path) if not path.exists():
                path.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            case "die":
                os.kill(os.getpid(), signal.SIGKILL)
            case "hang":
                os.kill(os.getpid(), signal.SIGSTOP)
            case Exception():
                raise item
    return [(item, list(items)) for item in items if item != "drop"]


def load(weights, device):
    def where(items):
        return [(device, os.getpid(), os.environ.get(VISIBLE))] * len(items)

    return Networks(weights.read_text() if weights else "", None, {"step": step, "where": where})


def whereabouts(device):
    where = place(load, None, device).steps["where"]
    return os.getpid(), {where([0])[0] for _ in range(6)}


def prepare_during_a_step(folder: Path):
    """The card answers the first piece only once the last has been prepared."""
    run, at_work = place(load, None, "cuda").steps["step"], []

    def work(piece):
        at_work.append(piece)
        time.sleep(0.01)
        assert at_work.pop() is piece
        assert not at_work
        (folder / piece[0]).touch()
        run([("hold", folder / "held", folder / "e")])
        return list(piece.upper())

    return overlapped(work, "abcde", 2)


def retrain_and_restart(weights: Path):
    run = place(load, weights, "cuda").steps["step"]
    weights.write_text("new")
    return run([("die once", weights.with_name("died"))])


def lock_over_a_step(_):
    run, lock = place(load, None, "cuda").steps["step"], threading.Lock()
    cards.SILENCE_S, begun = 0.5, []

    def work(piece):
        begun.append(piece)
        with lock:
            while len(begun) < 2:
                run(piece)
            return []

    return overlapped(work, "ab", 1)


@dataclass(frozen=True)
class OnCpu(StandIn):
    def load(self, load):
        return load("cpu")


def parse_one_by_one(images):
    from hwpgt.parsers.load import load_parser

    parser = load_parser("hwpgt")
    return overlapped(parser.parse_crops, images, 1) + overlapped(parser.parse_pages, images, 1)
