"""From a method's settings to what will answer its questions: a service, or a recording."""

from importlib.util import find_spec

from zerog_bench.errors import Inapplicable, Unavailable, UsageError, unknown
from zerog_bench.graphs.io.downloads import fetch_files, missing_files
from zerog_bench.models.language.model import Recording, texts_digest
from zerog_bench.models.language.service import Service
from zerog_bench.planning.catalog import Catalog
from zerog_bench.planning.settings import MethodConfig, changed_settings
from zerog_bench.plugins.language_settings import RECORDED, LanguageModelSettings
from zerog_bench.plugins.registry import registry
from zerog_bench.plugins.specs import RecordedReplies


def find_service(config: MethodConfig) -> Service | None:
    """The live service that the settings name, if they do."""
    settings, name = config.settings, config.spec.name
    if not isinstance(settings, LanguageModelSettings):
        return None
    if (settings.model or "").startswith(RECORDED):
        if live := [
            k for k in settings.live_settings if k in changed_settings(config.spec, settings)
        ]:
            raise UsageError(
                f"{name}.{live[0]} cannot change the replies of {settings.model}. Leave it out."
            )
        return None
    if not settings.url:
        return None
    if not settings.model:
        raise UsageError(f"{name}.url needs the model's name too: add --set {name}.model=MODEL.")
    if find_spec("openai") is None:
        raise UsageError(
            f'{name}.url needs the openai library: pip install ".[llm]" in the checkout.'
        )
    sampling = {} if settings.temperature is None else {"temperature": float(settings.temperature)}
    return Service(settings.url, settings.model, sampling | settings.request, settings.system_role)


def declared_replies(config: MethodConfig, target: str) -> RecordedReplies | None:
    """The target's file of the recorded model that the settings name, if it has one."""
    model, spec = getattr(config.settings, "model", None), registry().datasets.specs.get(target)
    if not (spec and isinstance(config.settings, LanguageModelSettings)):
        return None
    return next((one for one in spec.replies if RECORDED + one.model == model), None)


def find_replies(config: MethodConfig, target: str, catalog: Catalog) -> Service | Recording | None:
    """What answers a method's questions, if it asks any. Raises `Inapplicable` or `Unavailable`."""
    settings, name, service = config.settings, config.spec.name, find_service(config)
    if service or not isinstance(settings, LanguageModelSettings):
        return service
    recorded: dict[str, list[str]] = {}
    for spec in registry().datasets.specs.values():
        for one in spec.replies:
            recorded.setdefault(RECORDED + one.model, []).append(spec.name)
    if not (model := settings.model or "").startswith(RECORDED):
        raise Inapplicable(
            f"{name} asks a language model, and no service is named. Add --set {name}.url=URL "
            f"--set {name}.model=MODEL, or replay published replies with --set {name}.model="
            f"{' or '.join(recorded)}."
        )
    if model not in recorded:
        raise unknown("recorded model", model, recorded)
    if (declared := declared_replies(config, target)) is None:
        raise Inapplicable(f"{model} has replies for {' and '.join(recorded[model])} alone.")
    return _recording(declared, target, catalog)


def _recording(declared: RecordedReplies, target: str, catalog: Catalog) -> Recording:
    model, expected = RECORDED + declared.model, registry().datasets[target].expected
    is_missing = catalog.offline and missing_files([declared.file], catalog.data_dir)
    if is_missing or not catalog.is_at_hand(target):
        raise Unavailable(f"The replies of {model} have not been fetched.")
    graph = catalog.stored(target)
    # The replies go by row, and in another copy of the graph the rows may be other nodes.
    if expected and expected.content not in (None, graph.digest):
        raise Inapplicable(f"{model} is about the published '{target}', and this is another graph.")
    fetch_files([declared.file], catalog.data_dir)
    by_node = dict(declared.read(declared.file.path(catalog.data_dir)))
    texts = texts_digest(catalog.graph(target))
    return Recording(model, declared.file.name, declared.note, texts, by_node)
