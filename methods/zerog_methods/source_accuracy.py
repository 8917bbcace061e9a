"""When a method that trains on sources measures its accuracy on them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import nn

from zerog_bench import Context

SAMPLE_SIZE = 256
"""The most nodes in a sample. Scoring them costs less than a usual training step."""
_FIRST_INTERVAL = 16


@dataclass(frozen=True)
class SourceAccuracy:
    """Logs `source_accuracy` before training, after 16, 32, 64, … steps, and at the end.

    Doubling the interval keeps the cost small however long a fit turns out to be. The schedule
    depends on the step alone, so a resumed fit follows it too.
    """

    context: Context
    network: nn.Module
    measure: Callable[[], float]
    """The accuracy, in percent, of the network's present weights on a fixed sample."""

    def before_step(self, step: int) -> None:
        if step == 0:
            self._log()

    def after_step(self, step: int, *, is_last: bool) -> None:
        done = step + 1
        if is_last or (done >= _FIRST_INTERVAL and done.bit_count() == 1):
            self._log()

    def _log(self) -> None:
        with self.context.untimed(), evaluating(self.network):
            self.context.log(source_accuracy=self.measure())


@contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """Eval mode without gradients. Afterwards each module has its own earlier mode again."""
    modes = {module: module.training for module in network.modules()}
    network.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for module, was_training in modes.items():
            module.training = was_training
