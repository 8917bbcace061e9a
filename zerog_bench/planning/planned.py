"""A cell on its way to a job: with its method's configuration, and then with its inputs."""

from dataclasses import dataclass, field

from zerog_bench.identity.code import Code
from zerog_bench.identity.comparison import Certainty, Difference
from zerog_bench.identity.fingerprint import Fingerprint
from zerog_bench.models.encoder.model_files import EncoderFiles
from zerog_bench.models.language.model import Recording
from zerog_bench.models.language.service import Service
from zerog_bench.planning.catalog import StoredGraph
from zerog_bench.planning.checks import Shared
from zerog_bench.planning.settings import MethodConfig, as_json, changed_settings, training_settings
from zerog_bench.planning.tasks import TaskConfig
from zerog_bench.results.record import Cell, Listing, Record
from zerog_bench.results.saved_fit import SavedFit
from zerog_bench.system.files import digest, slug


@dataclass(frozen=True)
class PlannedCell:
    """A cell and its method. `prepare_cells` adds its inputs, or the reason why it cannot run."""

    cell: Cell
    listings: tuple[Listing, ...]
    candidates: tuple[MethodConfig, ...]
    """The method's configuration, or several among which the sources choose."""
    task: TaskConfig
    saved_fit: SavedFit | None = None
    """The one that `--fit` names, which is loaded in place of training."""
    loaded_fits: tuple[SavedFit, ...] = ()
    """That one, and those that the method's settings and declared files name."""
    parent: "PlannedCell | None" = None
    """For an ablation: the cell whose choice among the candidates it takes."""
    graphs: dict[str, StoredGraph] = field(default_factory=dict)
    encoder: EncoderFiles | None = None
    replies: Service | Recording | None = None
    shared: Shared | None = None
    fingerprint: Fingerprint | None = None
    """None where an input is `unavailable`."""
    unavailable: str | None = None
    inapplicable: str | None = None
    """Why the method cannot serve the cell, where that is known without running it."""

    @property
    def config(self) -> MethodConfig:
        return self.candidates[0]

    @property
    def listing(self) -> Listing:
        return self.listings[0]

    @property
    def other_codes(self) -> tuple[Code, ...]:
        """What runs for the cell besides its method: a task, a transform or its parent."""
        return (*self.task.codes, *([self.parent.config.code] if self.parent else []))

    def changes(self, record: Record | None) -> list[Difference]:
        """The reasons why a record of this cell is out of date."""
        if not (record and record.fingerprint and self.fingerprint):
            return []
        settings = record.cell.settings, self.cell.settings
        return self.config.code.changes(record.fingerprint, self.fingerprint, settings)

    def is_done(self, record: Record | None) -> bool:
        """Whether this is a finished record that still holds."""
        is_finished = bool(record and record.status == "ok" and self.fingerprint)
        return is_finished and not self.changes(record)

    @property
    def fit_seed(self) -> int:
        """The method's seed. The cell may have one only for its task or transform."""
        return (self.cell.seed or 0) if self.config.spec.uses_seed else 0

    @property
    def fit_key(self) -> str:
        """A key that is equal for the cells that one fit serves."""
        spec = self.config.spec
        if self.cell.select:  # The choice depends on the task, and on prediction settings too.
            apart = {"sample", "settings", "target", "transform"}
            chooser = {"seed": self.fit_seed, "parent": self.parent and self.parent.fit_key}
            return digest(self.cell.model_dump(mode="json", exclude=apart) | chooser)
        of_prediction = {"target", "task", "shots", "transform"} if spec.uses_sources else set()
        fit = self.cell.model_dump(mode="json", exclude={"sample", "settings", *of_prediction})
        fit["changed"] = training_settings(spec, fit["changed"])
        return digest(fit | ({"seed": self.fit_seed} if spec.uses_sources else {}))

    @property
    def fit_name(self) -> str:
        """The name of the fit's folder, from its method, sources, seed, settings and encoder."""
        cell, spec = self.cell, self.config.spec
        settings = training_settings(spec, changed_settings(spec, self.config.settings))
        key = digest(
            [spec.name, cell.sources, settings, cell.encoder, cell.max_tokens, cell.prefix]
        )
        return f"{slug(spec.name)}.{slug('-'.join(cell.sources))}.seed-{self.fit_seed}.{key[:8]}"

    @property
    def fit_fingerprint(self) -> Fingerprint:
        """The cell's fingerprint, less what only its prediction depends on."""
        assert self.fingerprint is not None
        made, code, unread = (
            self.fingerprint,
            self.config.code,
            self.config.spec.prediction_settings,
        )
        of_fit = {
            "data": {name: made.data[name] for name in self.cell.sources},
            "files": {k: h for k, h in made.files.items() if k.partition(".")[0] not in unread},
            "data_files": code.data_files,
            "live": None if code.is_built_in else made.live,
        }
        return made.model_copy(update=of_fit | {"task": None, "given": None})

    def fit_changes(self, saved: SavedFit) -> list[Difference]:
        """How a saved fit differs from the one that would be trained for this cell now."""
        if saved.fingerprint is None:
            return [Difference("format 1", "", Certainty.UNKNOWN)]
        # An encoder is known by its content, whatever a setting calls it.
        both = (saved.settings, as_json(self.config.settings))
        settings = [training_settings(self.config.spec, one) | {"encoder": None} for one in both]
        return self.config.code.changes(saved.fingerprint, self.fit_fingerprint, settings)
