"""How the harness calls a method: seeded, timed, watched, and off standard output."""

import json
import logging
import shutil
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from zerog_bench.graphs.types import Graph, Target, TextGraph
from zerog_bench.identity.code import Code
from zerog_bench.identity.comparison import describe
from zerog_bench.identity.fingerprint import Fingerprint
from zerog_bench.models.encoder.model_files import EncoderFiles
from zerog_bench.models.encoder.vocabulary import vocabulary_of
from zerog_bench.models.language.model import Recording, Responder
from zerog_bench.planning.fingerprints import input_paths
from zerog_bench.planning.settings import MethodConfig, as_json, training_settings
from zerog_bench.plugins.context import Context, Reports, seed_everything
from zerog_bench.plugins.specs import Settings, resolve
from zerog_bench.system.files import write_text
from zerog_bench.system.hardware import Hardware
from zerog_bench.system.secrets import redact

log = logging.getLogger(__name__)

G = TypeVar("G", bound=TextGraph)


@dataclass(frozen=True)
class Checkpoints:
    """Where one fit or prediction keeps its checkpoints, and what they must have been made with."""

    folder: Path
    fingerprint: Fingerprint


@dataclass(frozen=True)
class Phase:
    """What came of one fit or prediction."""

    result: Any
    seconds: float
    reports: Reports


class MethodRun:
    """One instance of a method, from its construction to its last prediction."""

    def __init__(
        self,
        config: MethodConfig,
        encoder: EncoderFiles | None,
        seed: int,
        hardware: Hardware,
        *,
        metered: bool = False,
        replies: Responder | Recording | None = None,
    ) -> None:
        """`metered` is for a run whose time and memory are recorded."""
        self.spec, self._settings, self._code = config.spec, config.settings, config.code
        self.context = Context(
            encoder,
            seed=seed,
            max_tokens=config.max_tokens,
            prefix=config.prefix,
            hardware=hardware,
            metered=metered,
            replies=replies,
            files=config.declared_files,
        )
        self.method: Any = None
        self.reads_edges = config.spec.reads_edges(config.settings)
        vocabulary = vocabulary_of(encoder) if encoder else None
        # One target is often asked for several times in a row.
        self._unknown_texts = vocabulary and lru_cache(maxsize=1)(vocabulary.unknown_texts)
        self._inputs = list(input_paths(config).values())
        self._resumed: list[Fingerprint] = []
        self._code.reads.start_job()
        # A module is imported once, so a change of folder in it could hold for one job only.
        with redirect_stdout(sys.stderr), chdir(Path.cwd()), self._code.reads.watching():
            self.implementation = resolve(self.spec.implementation)
        self._code.check_loaded(self.spec.name)
        self._code.hash_modules()
        _set_up(hardware)
        if metered:
            _warm_up(hardware)
        if self.spec.uses_encoder:
            # Libraries are imported before anything is seeded or metered.
            _ = self.context.encoders
            if metered:
                import_module("zerog_bench.models.encoder.loading")
                import_module("zerog_bench.models.encoder.trainable")

    def fit(self, sources: Sequence[Graph], checkpoints: Checkpoints | None = None) -> Phase:
        readable = list(map(self.readable, sources))
        settings = training_settings(self.spec, as_json(self._settings))
        return self._phase(lambda: self._build().fit(readable), checkpoints, settings)

    def load(self, folder: Path) -> Phase:
        phase = self._phase(lambda: self._build().load(folder))
        self._code.reads.forget([folder])
        return phase

    def predict(
        self,
        target: Target,
        settings: Settings | None = None,
        checkpoints: Checkpoints | None = None,
        call: str = "predict",
    ) -> Phase:
        if settings is not None and self.spec.prediction_settings:
            self.method.settings = settings
        target, values = self.readable(target), as_json(settings or self._settings)
        return self._phase(lambda: getattr(self.method, call)(target), checkpoints, values)

    def readable(self, graph: G) -> G:
        """The graph as the method gets it: a text of unknown tokens says nothing, and is empty."""
        unknown = self._unknown_texts and self._unknown_texts(tuple(graph.texts))
        if not unknown:
            return graph
        return replace(graph, texts=tuple("" if text in unknown else text for text in graph.texts))

    def completed(self, planned: Fingerprint, others: Sequence[Code] = ()) -> Fingerprint:
        """`planned`, with what the method and a task's or transform's code have read so far."""
        for earlier in self._resumed:
            planned = planned.with_reads_of(earlier)
        self._code.reads.forget(self._inputs)
        return self._code.completed(planned, others)

    def _build(self) -> Any:
        self.method = self.implementation(self._settings, self.context)
        return self.method

    def _phase(
        self,
        call: Callable[[], Any],
        checkpoints: Checkpoints | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Phase:
        context = self.context
        if checkpoints:
            context.begin(checkpoints.folder, self._resume(checkpoints, settings or {}))
        else:
            context.begin()
        seed_everything(context.seed)
        with redirect_stdout(sys.stderr), self._code.reads.watching():
            start = context.clock.now()
            result = call()
            return Phase(result, context.clock.now() - start, context.reports)

    def _resume(self, checkpoints: Checkpoints, settings: Mapping[str, Any]) -> Callable[[], None]:
        """Drop checkpoints that no longer hold. The result notes the fingerprint of new ones."""
        file = checkpoints.folder / "fingerprint.json"
        planned = checkpoints.fingerprint.with_precision(self.context.hardware.precision)
        try:
            content, stored_settings = json.loads(file.read_bytes())
            stored = Fingerprint.model_validate(content)
        except (OSError, ValueError, TypeError):
            shutil.rmtree(checkpoints.folder, ignore_errors=True)
        else:
            if changes := self._code.changes(stored, planned, (stored_settings, settings)):
                log.info("The checkpoint is out of date (%s), and is dropped.", describe(changes))
                shutil.rmtree(checkpoints.folder)
            else:
                self._resumed.append(stored)
        return lambda: write_text(
            file, json.dumps([self.completed(planned).model_dump(), settings])
        )


def described(error: BaseException) -> str:
    """An error's type and text, with the first place outside the harness that it came through."""
    harness = Path(__file__).parents[1]
    frames = traceback.extract_tb(error.__traceback__)
    own = [
        frame
        for frame in frames
        if not (frame.filename.startswith("<") or Path(frame.filename).is_relative_to(harness))
    ]
    where = f" at {own[0].filename}, line {own[0].lineno}" if own else ""
    return redact(f"{type(error).__name__}{where}: {error}")


def _set_up(hardware: Hardware) -> None:
    import torch

    if hardware.device.startswith("cuda:"):
        torch.cuda.set_device(hardware.device)
    # Setting the number also fixes how MKL uses them, which must not depend on what ran before.
    torch.set_num_threads(torch.get_num_threads())


@cache
def _warm_up(hardware: Hardware) -> None:
    """Have PyTorch set itself up, which the first method of a process would otherwise pay for."""
    import torch

    layer = torch.nn.Linear(8, 8, device=hardware.device)
    layer(layer.weight).sum().backward()
    torch.optim.Adam(layer.parameters()).step()
