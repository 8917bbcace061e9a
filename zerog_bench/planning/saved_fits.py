"""Plans cells around a saved fit, which brings its own method, settings, encoder and seed."""

from zerog_bench.errors import UsageError
from zerog_bench.models.encoder.model_files import EncoderFiles
from zerog_bench.planning.settings import MethodConfig, as_json, changed_settings, training_settings
from zerog_bench.planning.suite import MethodEntry, Suite
from zerog_bench.plugins.registry import registry
from zerog_bench.results.saved_fit import SavedFit


def with_saved_fit(suite: Suite, fit: SavedFit) -> Suite:
    """The suite with the fit's method as its only entry."""
    known = registry().methods[fit.method].settings.model_fields
    settings = {name: value for name, value in fit.settings.items() if name in known}
    own = {
        "methods": [MethodEntry(name=fit.method, settings=settings, seeds=[fit.seed])],
        "settings": {},
        "encoder": fit.encoder or suite.encoder,
        "max_tokens": fit.max_tokens,
        "prefix": fit.prefix,
    }
    return suite.model_copy(update=own)


def other_training(fit: SavedFit, config: MethodConfig) -> list[str]:
    """The settings in which `config` asks for another training than the fit had."""
    spec, values = config.spec, as_json(config.settings)
    asked = training_settings(spec, values) | {"encoder": fit.settings.get("encoder")}
    # A setting that the fit lacks is newer, and must stay at its default.
    newer = changed_settings(spec, config.settings).keys() - fit.settings.keys()
    found = [key for key, value in asked.items() if fit.settings.get(key, value) != value]
    found += [key for key in ("max_tokens", "prefix") if getattr(config, key) != getattr(fit, key)]
    return [*found, *sorted(newer & asked.keys())]


def check_saved_fit(fit: SavedFit, config: MethodConfig, encoder: EncoderFiles | None) -> None:
    """Refuse to load a fit under other training settings, or with another encoder."""
    if names := other_training(fit, config):
        raise UsageError(
            f"{fit.folder} brings its own training settings: leave out {', '.join(names)}."
        )
    if encoder and encoder.joint_revision(config.max_tokens) != fit.encoder_revision:
        raise UsageError(
            f"The encoder '{config.encoder}' is not the '{fit.encoder}' that {fit.folder} was "
            "fitted with: its files have changed, or the fit had another trust_remote_code."
        )
