"""A stand-in for a card, for `benchmarks.cards`. Workers can import it only from its own module."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hwpgt.execution.card_process import Work
from hwpgt.execution.cards import Cards
from hwpgt.parsers.neural.nodes import Graph
from hwpgt.parsers.neural.recogniser import padded


@dataclass(frozen=True)
class StandIn(Cards):
    """It reads its delay from a file in `folder`, and logs each batch to another."""

    folder: Path = Path()

    def may_exist(self) -> bool:
        return True

    def survey(self) -> tuple[int, None]:
        return 1, None

    def load(self, load: Callable[[str], Any]) -> Any:
        networks = load("cpu")
        steps = {name: self._replayed(name, step) for name, step in networks.steps.items()}
        return networks._replace(steps=steps)

    def _replayed(self, name: str, step: Work) -> Work:
        known: dict[int, Any] = {}

        def replay(items: Sequence[Any]) -> list[Any]:
            keys = [hash(getattr(item, "features", item).tobytes()) for item in items]
            if new := {
                key: item for key, item in zip(keys, items, strict=True) if key not in known
            }:
                known.update(zip(new, step(list(new.values())), strict=True))
            # A real card's process must pack its batches too.
            _ = [padded([line], 1) for line in items] if name == "reader" else Graph.of(items)
            time.sleep(float((self.folder / "delay_s").read_text()))
            with (self.folder / "batches").open("a") as log:
                print(name, len(items), file=log)
            return [known[key] for key in keys]

        return replay
