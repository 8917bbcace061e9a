"""How the harness calls a method: seeded, timed, watched, and off standard output."""

import json
import logging
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import chdir, closing, nullcontext, redirect_stdout, suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, Self, TypeVar

from zerog_bench.errors import UsageError
from zerog_bench.graphs.types import Graph, Target, TextGraph
from zerog_bench.identity.code import Code
from zerog_bench.identity.comparison import describe
from zerog_bench.identity.fingerprint import Fingerprint
from zerog_bench.models.encoder.model_files import EncoderFiles
from zerog_bench.models.encoder.vocabulary import vocabulary_of
from zerog_bench.models.language.model import Recording, Responder
from zerog_bench.planning.fingerprints import input_paths
from zerog_bench.planning.planned import PlannedCell
from zerog_bench.planning.settings import MethodConfig, as_json, training_settings
from zerog_bench.plugins.context import Context, seed_everything
from zerog_bench.plugins.specs import Settings, resolve
from zerog_bench.results.saved_fit import Reports, fits_at
from zerog_bench.system.files import write_text
from zerog_bench.system.hardware import Hardware
from zerog_bench.system.meters import PeakMemory

log = logging.getLogger(__name__)

G = TypeVar("G", bound=TextGraph)

_named_fits: set[Path] = set()
"""The saved fits that this process's cells have named. What a plugin has read outlives a cell."""


@dataclass(frozen=True)
class Checkpoints:
    """A folder of work that is taken up again for as long as its fingerprint holds."""

    folder: Path
    fingerprint: Fingerprint
    tensorboard: Path | None = None
    """Where the curves of this work go."""

    def resume(self, code: Code, settings: Mapping[str, Any]) -> Fingerprint | None:
        """The fingerprint of the work so far, if it holds. Any other work is deleted."""
        with suppress(OSError, ValueError, TypeError):
            content, stored_settings = json.loads((self.folder / "fingerprint.json").read_bytes())
            stored = Fingerprint.model_validate(content)
            if not (changes := code.changes(stored, self.fingerprint, (stored_settings, settings))):
                return stored
            log.info("Earlier work is out of date (%s), and is dropped.", describe(changes))
        shutil.rmtree(self.folder, ignore_errors=True)
        return None

    def note(self, made: Fingerprint, settings: Mapping[str, Any]) -> None:
        """Write the fingerprint of new work, which must never be in the folder without it."""
        write_text(self.folder / "fingerprint.json", json.dumps([made.model_dump(), settings]))


@dataclass(frozen=True)
class Phase:
    """What came of one fit or prediction."""

    result: Any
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
        self.earlier: list[Fingerprint] = []
        """Of the checkpoints, the saved fit and the choice of settings that this run took up."""
        self._memory = PeakMemory(hardware) if metered else None
        self._code.reads.start_job()
        import_module("safetensors.torch")  # Only what is imported can be watched.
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

    @classmethod
    def of(cls, planned: PlannedCell, hardware: Hardware, *, metered: bool = False) -> Self:
        config, seed, replies = planned.config, planned.fit_seed, planned.replies
        return cls(config, planned.encoder, seed, hardware, metered=metered, replies=replies)

    @property
    def can_save(self) -> bool:
        return hasattr(self.implementation, "save") and hasattr(self.implementation, "load")

    def fit(self, sources: Sequence[Graph], checkpoints: Checkpoints | None = None) -> Reports:
        readable = list(map(self.readable, sources))
        settings = training_settings(self.spec, as_json(self._settings))
        return self._phase(lambda: self._build().fit(readable), checkpoints, settings).reports

    def save(self, folder: Path) -> None:
        folder.mkdir()
        with redirect_stdout(sys.stderr):
            self.method.save(folder)

    def load(self, folder: Path) -> Reports:
        """Take up a saved fit in place of `fit`. The time that it takes is not that of a fit."""
        self._inputs.append(folder)
        loading = self._phase(lambda: self._build().load(folder))
        self._code.reads.forget([folder])
        return loading.reports.model_copy(update={"hardware": None})

    def check_fits_read(self) -> None:
        """Refuse a saved fit that the code opened on its own, since its sources went unchecked."""
        _named_fits.update(fit.folder for fit in fits_at(self._inputs))
        own = map(Path, filter(self._code.locations.is_own, self._code.reads.files))
        for folder in {fit.folder for fit in fits_at(filter(Path.is_file, own))} - _named_fits:
            raise UsageError(
                f"The plugin of {self.spec.name} has read the saved fit in {folder}. Name it in a "
                "setting or in MethodSpec(files=…), so that its sources can be compared with the "
                "target. In a notebook, then restart."
            )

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
        planned = planned.with_precision(self.context.hardware.precision)
        planned = planned.model_copy(update={"written": ()})
        for earlier in self.earlier:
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
        context, memory, values = self.context, self._memory, settings or {}
        if checkpoints:
            planned = checkpoints.fingerprint.with_precision(context.hardware.precision)
            kept = replace(checkpoints, fingerprint=planned)
            if stored := kept.resume(self._code, values):
                self.earlier.append(stored)
            context.begin(
                kept.folder, lambda: kept.note(self.completed(planned), values), kept.tensorboard
            )
        else:
            context.begin()
        seed_everything(context.seed)
        with (
            memory.watching() if memory else nullcontext(),
            closing(context.curves),
            redirect_stdout(sys.stderr),
            self._code.reads.watching(),
        ):
            start = context.clock.now()
            result = call()
            context.reports.seconds = context.clock.now() - start
        context.reports.curves = context.curves.thinned()
        if memory:
            context.reports.peak_memory_bytes = memory.bytes
            context.reports.hardware = context.hardware.describe()
        return Phase(result, context.reports)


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
