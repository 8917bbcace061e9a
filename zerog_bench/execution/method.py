"""How the harness calls a method: seeded, timed, watched, and off standard output."""

import json
import shutil
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from zerog_bench.graphs.types import Graph, Target, TextGraph
from zerog_bench.models.encoder.files import EncoderFiles
from zerog_bench.models.encoder.vocabulary import vocabulary_of
from zerog_bench.planning.fingerprints import named_paths
from zerog_bench.planning.settings import MethodConfig
from zerog_bench.plugins.code import Code
from zerog_bench.plugins.context import Context, Reports, seed_everything
from zerog_bench.plugins.language_model import Recording, Responder
from zerog_bench.plugins.reads import reads_of, unwatched
from zerog_bench.plugins.specs import Settings, resolve
from zerog_bench.system.files import cache_dir, write_text
from zerog_bench.system.hardware import Hardware
from zerog_bench.system.secrets import redact

G = TypeVar("G", bound=TextGraph)


@dataclass(frozen=True)
class Phase:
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
        )
        self.method: Any = None
        self.reads_edges = config.spec.reads_edges(config.settings)
        vocabulary = vocabulary_of(encoder) if encoder else None
        # One target is often asked for several times in a row.
        self._unknown_texts = vocabulary and lru_cache(maxsize=1)(vocabulary.unknown_texts)
        self._reads = reads_of(config.code.provider)
        self._reads.start_job()
        # The fingerprint covers these in other ways.
        self._known = [
            *named_paths(config.spec, config.settings).values(),
            cache_dir() / "embeddings",
            cache_dir() / "encoders",
        ]
        self._known += [files.folder for files in encoder.with_further] if encoder else []
        self._read_before_resuming: dict[str, str] = {}
        # A module is imported once, so a change of folder in it could hold for one job only.
        with redirect_stdout(sys.stderr), chdir(Path.cwd()), self._reads.watching():
            self.implementation = resolve(self.spec.implementation)
        config.code.check_loaded(self.spec.name)
        self.files_read()  # This hashes the modules before the user has time to edit them.
        _set_up(hardware)
        if metered:
            _warm_up(hardware)
        if self.spec.uses_encoder:
            # Libraries are imported before anything is seeded or metered.
            _ = self.context.encoders
            if metered:
                import_module("zerog_bench.models.encoder.loading")
                import_module("zerog_bench.models.encoder.trainable")

    def fit(self, sources: Sequence[Graph], checkpoints: Path | None = None) -> Phase:
        readable = list(map(self.readable, sources))
        return self._phase(lambda: self._build().fit(readable), checkpoints)

    def load(self, folder: Path) -> Phase:
        phase = self._phase(lambda: self._build().load(folder))
        self._reads.forget([folder])
        return phase

    def predict(
        self,
        target: Target,
        settings: Settings | None = None,
        checkpoints: Path | None = None,
        call: str = "predict",
    ) -> Phase:
        if settings is not None and self.spec.prediction_settings:
            self.method.settings = settings
        target = self.readable(target)
        return self._phase(lambda: getattr(self.method, call)(target), checkpoints)

    def readable(self, graph: G) -> G:
        """The graph as the method gets it: a text of unknown tokens says nothing, and is empty."""
        unknown = self._unknown_texts and self._unknown_texts(tuple(graph.texts))
        if not unknown:
            return graph
        return replace(graph, texts=tuple("" if text in unknown else text for text in graph.texts))

    def files_read(self, others: Iterable[Code] = ()) -> dict[str, str]:
        """What the method, and a task's or transform's code, have read so far."""
        self._reads.forget(self._known)
        return self._read_before_resuming | self._code.read(code.provider for code in others)

    def _build(self) -> Any:
        self.method = self.implementation(self._settings, self.context)
        return self.method

    def _phase(self, call: Callable[[], Any], checkpoints: Path | None = None) -> Phase:
        context = self.context
        context.begin(checkpoints, self._resume(checkpoints) if checkpoints else lambda: None)
        seed_everything(context.seed)
        with redirect_stdout(sys.stderr), self._reads.watching():
            start = context.clock.now()
            result = call()
            return Phase(result, context.clock.now() - start, context.reports)

    def _resume(self, checkpoints: Path) -> Callable[[], None]:
        """Drop checkpoints whose inputs have changed. The result notes the inputs of new ones."""
        self._known.append(checkpoints)
        file = checkpoints / "read.json"
        try:
            read = json.loads(file.read_bytes())
        except (OSError, ValueError):
            read = None
        if read is None or self._code.changed(read):
            shutil.rmtree(checkpoints, ignore_errors=True)
        else:
            self._read_before_resuming |= read

        def note_inputs() -> None:
            with unwatched():
                write_text(file, json.dumps(self.files_read()))

        return note_inputs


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
    """PyTorch sets much up on first use, which the first method of a process would pay for."""
    import torch

    layer = torch.nn.Linear(8, 8, device=hardware.device)
    layer(layer.weight).sum().backward()
    torch.optim.Adam(layer.parameters()).step()
