"""The rows of the tables: one method with its settings, under a name that no other row has."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from zerog_bench.reporting.formats.tex import escape
from zerog_bench.results.merging import grouped, newest
from zerog_bench.results.record import BETWEEN_ENCODERS, Listing, Record


@dataclass(frozen=True, eq=False)
class Row:
    name: str
    display_name: str
    """For LaTeX and figures."""
    method: str
    identity: dict[str, Any] = field(repr=False)
    """The settings, with `method`, `encoder`, `max_tokens`, `encoder prefix` and `sample`."""
    listing: Listing = field(repr=False)
    records: tuple[Record, ...] = field(repr=False)
    """Repeats included: `Results.runs` counts each seed once."""
    latex_name: str = ""
    """The author's own LaTeX, followed by what tells the row from others of its name."""

    @property
    def changed(self) -> dict[str, Any]:
        """The settings that differ from the method's defaults."""
        cell = newest(self.records).cell
        return cell.changed | cell.open_choices

    @property
    def block(self) -> str:
        """What the row has that a plain zero-shot method lacks. Tables sort and head rows by it."""
        if self.listing.semi_supervised:
            return "Semi-supervised"
        return "Asks a language model" * any(record.language_model for record in self.records)

    def differences(self, other: "Row") -> list[str]:
        """The settings, and other parts of the identity, that tell the two rows apart."""
        names = dict.fromkeys([*self.identity, *other.identity])
        return [name for name in names if self.identity.get(name) != other.identity.get(name)]


def find_rows(records: Iterable[Record]) -> list[Row]:
    """The rows in the suite's order."""
    groups = grouped(records, lambda r: r.cell.identity("sources", "target", "seed", "transform"))
    members = [groups[key] for key in sorted(groups)]
    # A suite of transforms has its own order, which is not that of the main tables.
    plain = (newest([r for r in group if not r.cell.transform] or group) for group in members)
    pairs = sorted(zip(plain, members, strict=True), key=lambda pair: _order(pair[0]))
    firsts = [first for first, _ in pairs]
    names = _distinct_names(firsts, lambda listing: listing.label)
    display_names = _distinct_names(firsts, lambda listing: listing.display_name)
    return [
        Row(
            name,
            display_name,
            first.cell.method,
            _identity(first),
            first.listing,
            tuple(group),
            _latex_name(first.listing, display_name),
        )
        for (first, group), name, display_name in zip(pairs, names, display_names, strict=True)
    ]


def spell(value: Any) -> str:
    """A setting's value, as `--set` takes it."""
    return (
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
    )


def spell_settings(settings: Mapping[str, Any]) -> str:
    """As in `rank=4, rounds=2`."""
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


def _latex_name(listing: Listing, display_name: str) -> str:
    details = escape(display_name.removeprefix(listing.display_name))
    return f"{{{listing.latex_name}}} {details}".strip() if listing.latex_name else ""


def _identity(record: Record) -> dict[str, Any]:
    cell = record.cell
    own = {
        "method": cell.method,
        "encoder": cell.encoder,
        "max_tokens": cell.max_tokens,
        "encoder prefix": cell.prefix or None,
        "sample": f"{cell.sample.size} of {cell.sample.scope} nodes" if cell.sample else None,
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
    return listing.position, grid, listing.label, len(record.cell.changed)


def _distinct_names(records: Sequence[Record], name: Callable[[Listing], str]) -> list[str]:
    names = [name(record.listing) for record in records]
    for shared, places in grouped(range(len(names)), names.__getitem__).items():
        if len(places) == 1:
            continue
        rivals = [records[place] for place in places]
        details = _details(rivals, defaults=False)
        if len(set(details)) < len(details):
            details = _details(rivals, defaults=True)
        for place, detail in zip(places, details, strict=True):
            names[place] = f"{shared} ({detail})" if detail else shared
    return numbered(names)


def _details(rivals: Sequence[Record], *, defaults: bool) -> list[str]:
    """For each record, what tells it from its rivals; with or without settings at their default."""
    identities = [_identity(record) for record in rivals]
    # Beside a selected row, a plain one names its values, so that neither has the bare name.
    selected = {name for record in rivals for name in record.cell.select}
    details = []
    for record, identity in zip(rivals, identities, strict=True):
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
