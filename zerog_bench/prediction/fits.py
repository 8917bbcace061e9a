"""A fitted method outside a sweep, for `predict` and `tsne`: trained once, saved and reused."""

import logging
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from zerog_bench.errors import Inapplicable, Unavailable, UsageError
from zerog_bench.execution.method import Checkpoints, MethodRun, described
from zerog_bench.execution.task import answering_call
from zerog_bench.graphs.types import Graph
from zerog_bench.identity.comparison import Certainty, describe
from zerog_bench.identity.fingerprint import Fingerprint
from zerog_bench.models.encoder.model_files import (
    DEFAULT_ENCODER,
    EncoderFiles,
    one_spelling,
)
from zerog_bench.planning.catalog import Catalog, GraphRef, StoredGraph
from zerog_bench.planning.checks import SplitChecks
from zerog_bench.planning.fingerprints import input_digests, planned_fingerprint
from zerog_bench.planning.language_models import find_replies
from zerog_bench.planning.request import Request
from zerog_bench.planning.settings import (
    MethodConfig,
    Overrides,
    as_json,
    changed_settings,
    check_per_source,
    training_settings,
)
from zerog_bench.planning.suite import Suite
from zerog_bench.plugins.registry import registry
from zerog_bench.plugins.specs import MethodSpec
from zerog_bench.prediction.saved import FitMetadata, read_metadata, write_metadata
from zerog_bench.results.record import DEFAULT_TASK
from zerog_bench.system.files import atomic, cache_dir, digest, is_taken, move_aside, slug
from zerog_bench.system.hardware import Hardware

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class FitRequest:
    """The arguments of `predict` and `tsne` that decide the fit."""

    method: str | None
    """None for the command's default, or for a kept fit, which names its own."""
    sources: Sequence[GraphRef]
    settings: Mapping[str, Any]
    seed: int
    device: str
    precision: str
    live: str | None = None
    """For a call from Python, its `live_mark`."""

    def hardware(self) -> Hardware:
        return Request(device=self.device, precision=self.precision).hardware[0].resolved()


def fit_method(
    request: FitRequest, catalog: Catalog, target: StoredGraph, keep: Path | None = None
) -> MethodRun:
    """The fitted method. One that has `save` and `load` is cached, and also put in `keep`."""
    spec = _zero_shot(request.method or "")
    if request.sources and not spec.uses_sources:
        raise UsageError(f"{spec.name} learns from no source: leave --source out, or use zerog.")
    if request.seed < 0:
        raise UsageError("The seed must not be negative.")
    overrides = Overrides(request.settings, catalog.data_dir)
    overrides.warn_if_unused([spec.name])
    config = overrides.configure(spec, overrides.apply(Suite()), {})
    names = sorted({catalog.add(source) for source in request.sources})
    check_per_source(config.settings, catalog.names())
    files = config.encoder_files()
    config.fetch_declared_files()
    sources, inputs = {name: catalog.stored(name).digest for name in names}, input_digests(config)
    graphs = [catalog.graph(name) for name in names]
    _check_graphs(catalog, spec, target, names, files)
    metadata = FitMetadata(
        method=spec.name,
        settings=as_json(config.settings),
        encoder=config.encoder,
        encoder_revision=files and files.joint_revision(config.max_tokens),
        max_tokens=config.max_tokens,
        prefix=config.prefix,
        seed=request.seed,
        sources=sources,
    )
    replies = find_replies(config, target.name, catalog)
    run = MethodRun(config, files, metadata.seed, request.hardware(), replies=replies)
    answering_call(registry().tasks[DEFAULT_TASK], run)
    if not (sources and hasattr(run.implementation, "save")):
        if keep:
            raise UsageError(
                f"--fit has nothing to keep: {spec.name} saves no fit to sources here."
            )
        run.fit(graphs)
        return run

    planned = planned_fingerprint(config, sources, files, inputs, live=request.live)
    training = training_settings(spec, changed_settings(spec, config.settings))
    inputs_and_code = planned.identity(), run.context.hardware.precision, bool(planned.live)
    key = digest([training, config.max_tokens, config.prefix, request.seed, *inputs_and_code])
    cached = cache_dir() / "fits" / f"{slug(spec.name)}-{key}"
    cached.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(cached.with_suffix(".lock")):
        kept = read_metadata(keep) if keep and is_taken(keep) else None
        if keep and kept:
            if not kept.is_like(metadata, config):
                raise UsageError(
                    f"{keep} holds a fit with another method, sources or settings. To use it, "
                    "leave those options out; to train anew, name another folder."
                )
            if not (changes := kept.changes(config, planned)):
                run.load(keep)
                return run
            log.warning("%s is out of date (%s), and is trained again.", keep, describe(changes))
        if reusable := _reusable(cached, config, planned):
            log.info("Reusing the fit in %s", cached)
            metadata.fingerprint = reusable.fingerprint
            run.load(cached)
        else:
            _train_and_save(run, graphs, metadata, planned, cached)
        if keep:
            with atomic(keep) as scratch:
                shutil.copytree(cached, scratch)
                write_metadata(metadata, scratch)
                if kept:
                    log.warning("The earlier fit is now %s.", move_aside(keep, "-old-"))
    return run


@contextmanager
def explaining_failures() -> Iterator[None]:
    """Turn a method's error into a message, since outside a sweep no record holds it."""
    try:
        yield
    except (UsageError, Unavailable):
        raise
    except Inapplicable as error:
        raise UsageError(str(error)) from error
    except (Exception, SystemExit) as error:
        raise UsageError(f"The method failed. {described(error)}") from error


def _check_graphs(
    catalog: Catalog,
    spec: MethodSpec,
    target: StoredGraph,
    sources: Sequence[str],
    encoder: EncoderFiles | None,
) -> None:
    checks = SplitChecks(catalog)
    checks.check_meaning(spec, registry().tasks[DEFAULT_TASK], target.name, sources, encoder)
    checks.shared(target.name, sources)


def _reusable(cached: Path, config: MethodConfig, planned: Fingerprint) -> FitMetadata | None:
    """A cached fit's metadata. A fit that is damaged or out of date is deleted."""
    if not cached.exists():
        return None
    try:
        metadata = read_metadata(cached)
        if not (changes := metadata.changes(config, planned)):
            return metadata
        log.info("The cached fit is out of date (%s), and is trained again.", describe(changes))
    except UsageError:
        log.warning("The cached fit %s is damaged, and is trained again.", cached)
    shutil.rmtree(cached)
    return None


def load_fit(
    folder: Path,
    request: FitRequest,
    catalog: Catalog,
    target: StoredGraph,
    allow_old: bool = False,
) -> MethodRun:
    """The fit that `--fit` kept, with the method, settings and encoder that it was made with."""
    metadata = read_metadata(folder)
    spec = _zero_shot(metadata.method)
    overrides = Overrides(request.settings, catalog.data_dir)
    suite = overrides.apply(
        Suite(
            encoder=metadata.encoder or DEFAULT_ENCODER,
            max_tokens=metadata.max_tokens,
            prefix=metadata.prefix,
        )
    )
    config = overrides.configure(spec, suite, metadata.settings)
    asked = {
        "method": request.method or spec.name,
        "settings": as_json(config.settings),
        "max_tokens": config.max_tokens,
        "prefix": config.prefix,
    }
    spellings = {name and one_spelling(name) for name in (config.encoder, metadata.encoder)}
    if len(spellings) > 1 or not metadata.is_like(metadata.model_copy(update=asked), config):
        raise UsageError(f"{folder} brings its own method and training settings: leave those out.")
    files = config.encoder_files()
    if (files and files.joint_revision(config.max_tokens)) != metadata.encoder_revision:
        raise UsageError(
            f"The encoder '{metadata.encoder}' has changed since {folder} was fitted, or the fit "
            "was made with another trust_remote_code."
        )
    config.fetch_declared_files()
    planned = planned_fingerprint(config, metadata.sources, files, input_digests(config))
    # The user has named this fit, and may have copied it here without its inputs.
    changes = [
        change
        for change in metadata.changes(config, planned)
        if change.certainty is Certainty.CERTAIN or change.part == "code"
    ]
    if changes and not allow_old:
        raise UsageError(
            f"The fit in {folder} is out of date: {spec.name} has changed in {describe(changes)}. "
            "Train it again by naming its sources and settings, or add --allow-old-fit."
        )
    _check_graphs(catalog, spec, target, (), files)
    replies = find_replies(config, target.name, catalog)
    run = MethodRun(config, files, metadata.seed, request.hardware(), replies=replies)
    log.info("Using %s, fitted on %s", spec.name, ", ".join(metadata.sources))
    run.load(folder)
    return run


def _zero_shot(name: str) -> MethodSpec:
    spec = registry().methods[name]
    if spec.semi_supervised:
        raise UsageError(f"{name} needs labels of the target. Choose a zero-shot method.")
    return spec


def _train_and_save(
    run: MethodRun,
    sources: Sequence[Graph],
    metadata: FitMetadata,
    planned: Fingerprint,
    folder: Path,
) -> None:
    checkpoints = folder.with_suffix(".checkpoints")
    run.fit(sources, Checkpoints(checkpoints, planned))
    metadata.fingerprint = run.completed(planned).with_precision(run.context.hardware.precision)
    with atomic(folder) as scratch:
        scratch.mkdir()
        run.method.save(scratch)
        write_metadata(metadata, scratch)
    shutil.rmtree(checkpoints, ignore_errors=True)
    log.info("The fit is saved in %s", folder)
