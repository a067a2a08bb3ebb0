"""Compare the logits of the parser's networks on a GPU and on the CPU, given the same inputs.

A network that is a little wrong changes no answer on easy tables, and shows only here.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwpgt.execution.cards import place
from hwpgt.parsers.base import Parser
from hwpgt.parsers.neural.parser import load_networks, parser_of
from hwpgt.parsers.neural.recogniser import Frames
from hwpgt.stages.check_gpu.comparison import Gap

MAX_LOGIT_GAP = 0.01
"""It is a distance, as a share of the length of the CPU's vector.

On a CPU, rounding as half precision does gave 0.0008 at most.
"""
# Nearer to 0 or 1 than this, a float32 keeps too little of its logit.
_LEAST_PROBABILITY = 1e-5

Squares = list[tuple[str, float, float]]
"""Each is a network's name, and for one input the summed squares of the gaps and of the logits."""


def squares_during(parse: Callable[[Parser], object]) -> Squares:
    """Let `parse` use a parser that asks both devices, and goes on with the CPU's answer."""
    on_gpu, on_cpu = place(load_networks, None, "cuda"), load_networks(None, "cpu")
    squares: Squares = []

    def both(name: str, items: Sequence[Any]) -> list[Any]:
        answers = on_cpu.steps[name](items)
        for pair in zip(on_gpu.steps[name](items), answers, strict=True):
            theirs, ours = _paired_logits(*pair)
            squares.append((name, np.square(theirs - ours).sum(), np.square(ours).sum()))
        return answers

    parse(parser_of(on_cpu._replace(steps={name: partial(both, name) for name in on_cpu.steps})))
    return squares


def logit_gaps(squares: Squares) -> list[Gap]:
    gaps = []
    for name in dict.fromkeys(name for name, *_ in squares):
        gap, length = np.sqrt(np.sum([sums for own, *sums in squares if own == name], axis=0))
        gaps.append(Gap(f"logits of {name}", float(gap / (length or np.nan)), MAX_LOGIT_GAP))
    return gaps


def _paired_logits(theirs: Any, ours: Any) -> Iterable[NDArray[np.float64]]:
    if not isinstance(ours, Frames):
        return (np.concatenate(one, axis=None, dtype=float) for one in (theirs, ours))
    _, *shared = np.intersect1d(theirs.numbers, ours.numbers, return_indices=True)
    return map(_frame_logits, (theirs, ours), shared)


def _frame_logits(frames: Frames, chosen: NDArray[np.intp]) -> NDArray[np.float64]:
    both = np.concatenate([frames.gates[chosen], frames.probabilities[chosen, 0]], dtype=float)
    probabilities = both.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    return np.asarray(np.log(probabilities / (1 - probabilities)))
