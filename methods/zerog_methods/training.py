"""How the baselines train: Adam with a check on the loss, and early stopping."""

import copy
import math
from typing import Any

import torch
from torch import Tensor, nn

from zerog_bench import Context


class Optimiser:
    """Adam on all of a network's weights, which logs each step's `loss`.

    It serves as `state` for `Context.training_steps`.
    """

    def __init__(self, network: nn.Module, context: Context, weight_decay: float = 0) -> None:
        self._context = context
        self._weights = list(network.parameters())
        self._adam = torch.optim.Adam(self._weights, weight_decay=weight_decay)
        self._losses: dict[str, float] = {}

    def step(self, loss: Tensor, learning_rate: float) -> None:
        value = loss.item()
        if not math.isfinite(value):
            raise FloatingPointError(f"The training loss is {value}. Lower learning_rate.")
        self._losses.setdefault("first_loss", value)
        self._losses["loss"] = value
        self._context.log(loss=value)
        self._adam.param_groups[0]["lr"] = learning_rate
        loss.backward()
        self._adam.step()
        self._adam.zero_grad()

    def report(self) -> None:
        """Record the first and the last step's loss, and the parameter counts."""
        self._context.report(**self._losses)
        trainable = sum(weights.numel() for weights in self._weights)
        total = trainable + self._context.encoder.parameter_count
        self._context.report_parameters(trainable=trainable, total=total)

    def state_dict(self) -> dict[str, Any]:
        return {"adam": self._adam.state_dict(), "losses": self._losses}

    def load_state_dict(self, state: dict[str, Any], /) -> None:
        self._adam.load_state_dict(state["adam"])
        self._losses = dict(state["losses"])


class EarlyStopping:
    """Keeps the weights with the lowest loss so far."""

    def __init__(self, network: nn.Module, patience: int) -> None:
        self._network, self._patience = network, patience
        self.lowest, self._waited = math.inf, 0
        self._best: dict[str, Any] | None = None

    def observe(self, loss: Tensor) -> None:
        """Take the loss of the weights that the network has now."""
        value = loss.item()
        if not math.isfinite(value):
            raise FloatingPointError(f"The loss is {value}. Lower learning_rate.")
        self._waited += 1
        if value < self.lowest:
            self.lowest, self._waited = value, 0
            self._best = copy.deepcopy(self._network.state_dict())

    @property
    def is_due(self) -> bool:
        return self._waited >= self._patience

    def restore_best(self) -> None:
        """Where no loss was observed, the network stays as it is."""
        if self._best is not None:
            self._network.load_state_dict(self._best)

    def state_dict(self) -> dict[str, Any]:
        return {"lowest": self.lowest, "waited": self._waited, "best": self._best}

    def load_state_dict(self, state: dict[str, Any], /) -> None:
        self.lowest, self._waited, self._best = state["lowest"], state["waited"], state["best"]
