"""What the harness lends a method: its models, device, seed, progress and checkpoints."""

import json
import os
import random
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from zerog_bench.errors import UsageError
from zerog_bench.models.encoder.model_files import (
    DEFAULT_ENCODER,
    MAX_TOKENS,
    EncoderFiles,
    find_encoder,
)
from zerog_bench.models.language.model import LanguageModel, Recording, Responder
from zerog_bench.models.language.usage import Usage
from zerog_bench.results.record import Training
from zerog_bench.results.saved_fit import Reports
from zerog_bench.system.checkpoints import Checkpoint
from zerog_bench.system.console import progress_bar
from zerog_bench.system.curves import Curves
from zerog_bench.system.hardware import Hardware
from zerog_bench.system.meters import Clock
from zerog_bench.system.secrets import remember_secret

if TYPE_CHECKING:
    from zerog_bench.models.encoder.frozen import Encoder

T = TypeVar("T")


def seed_everything(*entropy: int) -> None:
    """Seed Python's, NumPy's and PyTorch's global generators."""
    import torch

    seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


class Context:
    """The second argument of a method's constructor. `Context()` serves for trying one out."""

    def __init__(
        self,
        encoder: str | EncoderFiles | None = DEFAULT_ENCODER,
        *,
        seed: int = 0,
        max_tokens: int = MAX_TOKENS,
        prefix: str = "",
        hardware: Hardware | None = None,
        metered: bool = False,
        replies: Responder | Recording | None = None,
        files: Sequence[Path] = (),
    ) -> None:
        self.seed = seed
        self.files = list(files)
        """The paths of the files that the method declares, in that order."""
        self.hardware = hardware or Hardware()
        self.device = self.hardware.device
        self.clock = Clock(self.hardware)
        self.replies = replies
        """What answers for the language model: for the harness, not for methods."""
        self.checkpoint_type = Checkpoint
        """How loops are saved: for the harness, not for methods."""
        self._encoder = encoder
        self._max_tokens, self._prefix, self._metered = max_tokens, prefix, metered
        self.begin()

    def begin(
        self,
        checkpoints: Path | None = None,
        on_save: Callable[[], None] = lambda: None,
        tensorboard: Path | None = None,
    ) -> None:
        """Start a phase, a fit or a prediction: for the harness, not for methods."""
        self.reports, self.curves = Reports(), Curves(tensorboard)
        self._checkpoints, self._on_save = checkpoints, on_save
        self._step: int | None = None

    @cached_property
    def encoder(self) -> "Encoder":
        """The frozen text encoder; of several, the first."""
        return self.encoders[0]

    @cached_property
    def encoders(self) -> list["Encoder"]:
        """One for each name in the method's `encoder` setting, or else the suite's alone."""
        if self._encoder is None:
            raise UsageError("The method asks for the encoder but declares uses_encoder=False.")
        with self.untimed():
            from zerog_bench.models.encoder.frozen import Encoder

            files = find_encoder(self._encoder) if isinstance(self._encoder, str) else self._encoder
            prefixes = [self._prefix] + [""] * len(files.further)
            return [
                Encoder(one, self._max_tokens, prefix, self.hardware, self.clock, self._metered)
                for one, prefix in zip(files.with_further, prefixes, strict=True)
            ]

    @property
    def language_model(self) -> LanguageModel:
        """The one that the method's settings name."""
        if self.replies is None:
            raise UsageError(
                "The method asks for the language model, so its settings must extend "
                "zerog_bench.LanguageModelSettings."
            )

        def phase() -> tuple[Responder | Recording, Usage]:
            assert self.replies is not None
            return self.replies, self.reports.usage

        return LanguageModel(phase, self.clock)

    def untimed(self) -> AbstractContextManager[None]:
        """Leave a block out of the timings. It is for loading a model."""
        return self.clock.paused()

    def fast_kernels(self) -> AbstractContextManager[Any]:
        """Around one forward pass, it gives linear layers the processor's fastest fp32 products."""
        from zerog_bench.models.kernels import Kernels

        return Kernels(replace(self.hardware, precision="fp32"), attention=False)

    def progress(self, items: Collection[T], description: str) -> Iterator[T]:
        """Iterate with a progress bar."""
        with progress_bar(description, len(items)) as advance:
            for item in items:
                yield item
                advance(1)

    def secret(self, variable: str) -> str:
        """An environment variable's value, which is then blanked out of every record."""
        if not os.environ.get(variable):
            raise UsageError(f"Set the environment variable {variable}.")
        remember_secret(variable)
        return os.environ[variable]

    def report(self, **figures: Any) -> None:
        """Store figures in the record: from `fit` in all of its cells, from `predict` in one."""
        self.reports.figures |= json.loads(json.dumps(figures, default=_plain))

    def log(self, **numbers: Any) -> None:
        """Add a point to the curve of each name, as in `log(loss=loss)`.

        Within `training_steps` the point is at the step's number, from 1. Outside, it follows the
        steps and the points so far.
        """
        before = sum(loop.steps for loop in self.reports.loops)
        for name, number in numbers.items():
            try:
                value = float(number.item() if hasattr(number, "item") else number)
            except (TypeError, ValueError, RuntimeError) as error:
                raise TypeError(f"context.log takes one number for {name}.") from error
            earlier = self.curves.points.get(name)
            following = max(before, earlier[-1][0] + 1 if earlier else 0)
            with self.untimed():
                self.curves.add(name, before + self._step if self._step else following, value)

    def report_parameters(self, *, trainable: int, total: int) -> None:
        """Record the counts. `total` has every weight that prediction needs, the encoder's too."""
        self.reports.parameters = (int(trainable), int(total))

    def training_steps(
        self,
        *,
        epochs: int,
        steps_per_epoch: int = 1,
        max_steps: int | None = None,
        state: Mapping[str, Any] | None = None,
    ) -> Iterator[int]:
        """Yield a training loop's step numbers, timing them and recording a cap. `break` is fine.

        The global generators are seeded anew for each step. So where `state` holds all that the
        loop carries from step to step, a killed fit resumes and ends as an unbroken one would.

        Args:
            epochs, steps_per_epoch: Their product is the number of steps that is planned.
            max_steps: A cap on the steps. A result that it cuts short is marked as capped.
            state: By name, objects with `state_dict` and `load_state_dict`, and plain data. Lists,
                dicts, arrays and tensors are restored in place. A number cannot be, so the loop
                must read and write it in this dict, as in `state["best"]`.
        """
        planned = epochs * steps_per_epoch
        last = min(planned, max_steps or planned)
        loops, number = self.reports.loops, len(self.reports.loops) + 1
        checkpoint, done, seconds = None, 0, 0.0
        if state and self._checkpoints:
            with self.untimed():
                path = self._checkpoints / f"loop-{number}.pt"
                checkpoint = self.checkpoint_type(path, state, self.device)
                done, seconds = checkpoint.restore(self.curves)
        start = self.clock.now()
        self.clock.add(seconds)
        capped = False
        try:
            with progress_bar("training", last, done) as advance:
                for step in range(done, last):
                    seed_everything(self.seed, number, step)
                    self._step = done = step + 1
                    yield step
                    advance(1, self.curves.latest())
                    if checkpoint and checkpoint.is_due(done, last):
                        seconds = self.clock.now() - start
                        with self.untimed():
                            self._on_save()
                            checkpoint.save(done, seconds, self.curves)
            capped = last < planned
            seed_everything(self.seed, number, last)
        finally:
            self._step = None
            if done:
                epochs_done = done / steps_per_epoch
                loops.append(
                    Training(
                        steps=done,
                        planned_steps=planned,
                        capped=capped,
                        epoch_seconds=(self.clock.now() - start) / epochs_done,
                        epochs=epochs_done,
                    )
                )


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
