"""A card whose convolutions are slightly bent. It changes the recogniser, and no text."""

from dataclasses import dataclass

from hwpgt.execution.cards import Networks
from tests.execution.stand_in import StandIn


def skewed(work):
    import torch

    class Skew(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, _types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            return result + 0.03 * result.abs() if function is torch.conv2d else result

    def run(*arguments):
        with Skew():
            return work(*arguments)

    return run


@dataclass(frozen=True)
class WrongCard(StandIn):
    def load(self, load):
        loaded = skewed(load)("cpu")
        if isinstance(loaded, Networks):
            return loaded._replace(steps={name: skewed(s) for name, s in loaded.steps.items()})
        return loaded
