"""What produced each entry of the page, as data for its script."""

from zerog_bench.reporting.rows import spell_settings
from zerog_bench.results.frame import trained_on
from zerog_bench.results.merging import fingerprint_digest
from zerog_bench.results.record import Record, Trial


class Provenance:
    """Numbers the records as the template meets them. Equal facts are stored once."""

    def __init__(self) -> None:
        self.facts: dict[tuple[str, str], int] = {}
        self.records: dict[tuple[int, ...], int] = {}

    def number(self, record: Record) -> int:
        facts = [(name, str(value)) for name, value in _facts(record).items() if value]
        own = tuple(self.facts.setdefault(fact, len(self.facts)) for fact in facts)
        return self.records.setdefault(own, len(self.records))


def _facts(record: Record) -> dict[str, object]:
    cell, training, made = record.cell, record.training, record.fingerprint
    provider = f"{record.provider} {record.provider_version}".strip()
    no_seed = "not given" if record.listing.from_answers else "none needed"
    scores = {
        f"Scores on {scope} nodes" if score.nodes else "Scores": ", ".join(
            f"{name} {value:.2f}" for name, value in score.metrics.items()
        )
        for scope, score in record.scores.items()
    }
    return {
        "Method": f"{cell.method}, from {provider}" if record.provider else cell.method,
        "Target": cell.target,
        "Trained on": trained_on(record),
        "Task": cell.task + (f", {cell.shots}-shot" if cell.shots else ""),
        "Transform": cell.transform,
        "Seed": no_seed if cell.seed is None else str(cell.seed),
        "Status": record.reason and f"{record.status}: {record.reason}",
        **scores,
        "Sample": (sample := record.scored_sample) and f"at most {sample.size} nodes",
        "Settings": spell_settings(record.settings),
        "Chosen on the sources": record.selection and spell_settings(record.selection.chosen),
        "Held-out scores": record.selection and "; ".join(map(_trial, record.selection.trials)),
        "Encoder": cell.encoder and f"{cell.encoder}, {record.max_tokens} tokens",
        "Precision": made and made.precision,
        "Training": training and f"{training.steps:,} of {training.planned_steps:,} steps",
        "Hardware": record.hardware,
        "Versions": ", ".join(f"{name} {version}" for name, version in record.versions.items()),
        "Finished": f"{record.finished:%Y-%m-%d}",
        "Fingerprint": fingerprint_digest(record),
        "Record": f"records/{record.stem}.json",
    }


def _trial(trial: Trial) -> str:
    scores = ", ".join(f"{score:.2f} on {name}" for name, score in trial.scores.items())
    return f"{spell_settings(trial.settings)}: {scores}"
