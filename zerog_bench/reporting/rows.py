"""The rows of the tables: one method with its settings, under a name that no other row has."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from zerog_bench.reporting.parts import Note
from zerog_bench.results.merging import grouped, newest
from zerog_bench.results.record import BETWEEN_ENCODERS, Listing, Record


@dataclass(frozen=True, eq=False, kw_only=True)
class Row:
    """One method with its settings, encoder, text length and sample, and all its records."""

    name: str
    original_name: str
    """The name before any `--rename`, by which the options refer to the row."""
    details: str
    """What the name has in brackets to tell the row from others of its label."""
    display_name: str
    """The name for LaTeX and figures."""
    identity: dict[str, Any] = field(repr=False)
    """The settings, with `method`, `encoder`, `max_tokens`, `encoder prefix`, `sample` and
    `saved fit`."""
    listing: Listing = field(repr=False)
    records: tuple[Record, ...] = field(repr=False)
    """Repeats included: `Results.runs` counts each seed once."""
    own_records: tuple[Record, ...] = field(repr=False)
    """Those that are the user's, and not published."""
    trained_on: str = ""
    """As in results.csv, but without the names of each split's sources."""
    notes: tuple[Note, ...] = ()
    """Footnotes on training or answers from outside the run. Most rows have none."""

    @property
    def method(self) -> str:
        return self.records[0].cell.method

    @property
    def task(self) -> tuple[str, int | None]:
        """The task's name and number of shots."""
        return self.records[0].cell.task, self.records[0].cell.shots

    @property
    def changed(self) -> dict[str, Any]:
        """The settings that differ from the method's defaults."""
        cell = newest(self.records).cell
        return cell.changed | cell.open_choices

    @property
    def is_reference(self) -> bool:
        """Whether the row is out of competition, since it had labels of the target."""
        return self.listing.semi_supervised

    @property
    def is_grid_point(self) -> bool:
        return bool(self.listing.grid)

    @property
    def block(self) -> str:
        """The title above the rows that have something which a plain zero-shot method lacks."""
        return ("", "Asks a language model", "Semi-supervised")[_block_number(self)]

    def differences(self, other: "Row") -> list[str]:
        """The settings, and other parts of the identity, that tell this row from `other`."""
        names = dict.fromkeys([*self.identity, *other.identity])
        return [name for name in names if self.identity.get(name) != other.identity.get(name)]

    def is_published(self, record: Record) -> bool:
        """Whether one of the row's records, or a rescored copy of it, is from the leaderboard."""
        # A record's copies share its `Cell` object, and a rerun has an equal one.
        return not any(record.cell is own.cell for own in self.own_records)


def by_block(rows: Iterable[Row]) -> list[Row]:
    """`rows` with the plain ones first and the references last, and otherwise in their order."""
    return sorted(rows, key=_block_number)


def _block_number(row: Row) -> int:
    if row.is_reference:
        return 2
    return 1 if any(record.language_model for record in row.records) else 0


def find_rows(own: Sequence[Record], published: Sequence[Record]) -> list[Row]:
    """The rows by task and shots, with the points of a task's grids after its other rows."""
    listed = [
        record.model_copy(update={"listing": listing})
        for record in (*own, *published)
        for listing in (record.listing, *record.also_listed)
    ]
    tables = grouped(listed, lambda r: (r.cell.task, r.cell.shots or 0, bool(r.listing.grid)))
    own_cells = {id(record.cell) for record in own}
    return [row for key in sorted(tables) for row in _rows(tables[key], own_cells)]


def _rows(records: Iterable[Record], own_cells: set[int]) -> list[Row]:
    """The rows that may share a table, in the suite's order."""
    groups = grouped(records, lambda r: r.cell.identity("sources", "target", "seed", "transform"))
    members = [groups[key] for key in sorted(groups)]
    # A suite of transforms has its own order, which is not that of the main tables.
    plain = (newest([r for r in group if not r.cell.transform] or group) for group in members)
    pairs = sorted(zip(plain, members, strict=True), key=lambda pair: _order(pair[0]))
    firsts = [first for first, _ in pairs]
    names, details = _distinct_names(firsts, [first.listing.label for first in firsts])
    display_names, _ = _distinct_names(firsts, [first.listing.display_name for first in firsts])
    return [
        Row(
            name=names[number],
            original_name=names[number],
            details=details[number],
            display_name=display_names[number],
            identity=_identity(first),
            listing=first.listing,
            records=tuple(group),
            own_records=tuple(record for record in group if id(record.cell) in own_cells),
        )
        for number, (first, group) in enumerate(pairs)
    ]


def spell(value: Any) -> str:
    """A setting's value, as `--set` takes it."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def spell_settings(settings: Mapping[str, Any]) -> str:
    """The names and values of `settings` as one text, such as `rank=4, rounds=2`."""
    return ", ".join(f"{name}={spell(value)}" for name, value in settings.items())


def numbered(names: Sequence[str]) -> list[str]:
    """The names, with a number after each that repeats an earlier one."""
    taken: list[str] = []
    for name in names:
        free, number = name, 1
        while free in taken or (number > 1 and free in names):
            number += 1
            free = f"{name} ({number})"
        taken.append(free)
    return taken


def _identity(record: Record) -> dict[str, Any]:
    cell = record.cell
    own = {
        "method": cell.method,
        "encoder": cell.encoder,
        "max_tokens": cell.max_tokens,
        "encoder prefix": cell.prefix or None,
        "sample": f"{cell.sample.size} of {cell.sample.scope} nodes" if cell.sample else None,
        "saved fit": "+".join(cell.saved_fit) or None,
    }
    # A method's own setting may have one of these names. Only `encoder` then means the same.
    return own | {
        f"{cell.method}.{name}" if name in own else name: value
        for name, value in sorted((cell.settings | cell.open_choices).items())
        if name != "encoder"
    }


def _order(record: Record) -> tuple[Any, ...]:
    listing = record.listing
    grid = [
        (name, value if isinstance(value, int | float) else 0, spell(value))
        for name, value in listing.grid.items()
    ]
    return listing.position, grid, listing.label, record.cell.saved_fit, len(record.cell.changed)


def _distinct_names(
    records: Sequence[Record], labels: Sequence[str]
) -> tuple[list[str], list[str]]:
    """A name for each record that no other has, and the details that it adds to the label."""
    details = [""] * len(records)
    fits = [record.cell.saved_fit for record in records]
    for places in grouped(range(len(labels)), lambda n: (labels[n], fits[n])).values():
        if len(places) > 1:
            namesakes = [records[place] for place in places]
            found = _details(namesakes, defaults=False)
            if len(set(found)) < len(found):
                found = _details(namesakes, defaults=True)
            for place, detail in zip(places, found, strict=True):
                details[place] = detail
    for place, fit in enumerate(fits):
        if fit:  # Also without a namesake, since the bare label means training on the split.
            details[place] = ", ".join(filter(None, [f"fit on {'+'.join(fit)}", details[place]]))
    pairs = zip(labels, details, strict=True)
    names = [f"{label} ({detail})" if detail else label for label, detail in pairs]
    return numbered(names), details


def _details(namesakes: Sequence[Record], *, defaults: bool) -> list[str]:
    """What tells each record from the others, with or without the settings at their default."""
    identities = [_identity(record) for record in namesakes]
    # Beside a selected row, a plain one names its values, so that neither has the bare name.
    selected = {name for record in namesakes for name in record.cell.select}
    details = []
    for record, identity in zip(namesakes, identities, strict=True):
        chosen = {*record.cell.changed, *record.listing.grid, *selected}
        brief = {} if defaults else record.cell.select
        parts = ["selected"] if brief else []
        for name, value in identity.items():
            if name in brief or all(other.get(name) == value for other in identities):
                continue
            if name == "encoder" and value:
                parts.append(value if defaults else short_name(value))
            elif defaults or name in chosen or (value and name not in record.cell.settings):
                parts.append(f"{name}={spell(value)}")
        details.append(", ".join(parts))
    return details


def short_name(encoder: str) -> str:
    """Each encoder's name without its owner or its parent folders."""
    names = encoder.split(BETWEEN_ENCODERS)
    return BETWEEN_ENCODERS.join(name.rstrip("/").rpartition("/")[2] or name for name in names)
