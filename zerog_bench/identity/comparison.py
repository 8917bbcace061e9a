"""The one comparison of fingerprints."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from zerog_bench.identity.data_files import stored_listing
from zerog_bench.identity.fingerprint import REUSE, UNKNOWN, Fingerprint
from zerog_bench.system.files import digest

MOST_NAMED = 5
"""The differences that one message names."""


class Certainty(Enum):
    """How sure it is that a difference changes the result."""

    CERTAIN = auto()
    """An input has changed."""
    POSSIBLE = auto()
    """Something has changed that may be an input."""
    UNKNOWN = auto()
    """It cannot be told, as for a file that is missing here, or for a notebook's code."""


@dataclass(frozen=True)
class Difference:
    """One way in which fingerprints differ. Its text is the reason that users read."""

    part: str
    """A field of `Fingerprint`, or `settings`, or `format 1`."""
    name: str
    """The graph, file, variable or setting, for a part that has several."""
    certainty: Certainty

    def __str__(self) -> str:
        titles = {
            "read": "code" if self.name.endswith(".py") else "files",
            "listed": "folder",
            "data_files": "data files",
            "given": "saved fit or chosen settings",
            "live": "live code",
        }
        title = titles.get(self.part, self.part)
        return f"{title} ({self.name.replace('//', '/')})" if self.name else title


def describe(found: Sequence[Difference]) -> str:
    """The first few differences, as a list within a sentence."""
    more = f" and {len(found) - MOST_NAMED:,} more" if len(found) > MOST_NAMED else ""
    return ", ".join(map(str, found[:MOST_NAMED])) + more


def differences(
    then: Fingerprint, now: Fingerprint, settings: Sequence[Mapping[str, Any]] = ()
) -> list[Difference]:
    """Every reason not to reuse a result. `settings` holds the method's, then and now."""
    found = list(_among([then, now]))
    for part in ("precision", "given"):
        if len({getattr(then, part), getattr(now, part)} - {None}) > 1:
            found.append(Difference(part, "", Certainty.CERTAIN))
    found += _by_name("settings", [{k: digest(v) for k, v in one.items()} for one in settings])
    found += (
        Difference("listed", one.name, Certainty.POSSIBLE)
        for one in _by_name("listed", [then.listed, now.listed])
    )
    if then.data_files != now.data_files and then.read is not None:
        found += _in_data_files(then, now)
    if now.live not in (REUSE, then.live):
        found.append(Difference("live", "", Certainty.UNKNOWN))
    return found


def conflicts(fingerprints: Iterable[Fingerprint]) -> list[Difference]:
    """The differences under which results are not averaged: of inputs, and of code."""
    return [
        one
        for one in _among(list(fingerprints))
        if one.certainty is Certainty.CERTAIN or one.part in ("code", "task", "format 1")
    ]


def _among(fingerprints: Sequence[Fingerprint]) -> Iterator[Difference]:
    """The differences in what is known to be an input."""
    for part in ("data", "encoder", "files", "code", "read", "task", "harness", "environment"):
        values = [getattr(one, part) for one in fingerprints]
        if part == "code" and len({one.read is None for one in fingerprints}) > 1:
            yield Difference("format 1", "", Certainty.UNKNOWN)  # It hashed code in another way.
        elif part in ("data", "files", "read", "environment"):
            yield from _by_name(part, [value or {} for value in values])
        elif certainty := _certainty(set(values)):
            yield Difference(part, "", certainty)


def _by_name(part: str, hashes: Sequence[Mapping[str, str]]) -> Iterator[Difference]:
    for name in sorted(set().union(*hashes)):
        if certainty := _certainty({one.get(name, UNKNOWN) for one in hashes}):
            yield Difference(part, name, certainty)


def _certainty(hashes: set[Any]) -> Certainty | None:
    """How sure it is that these stand for different things. None where they do not."""
    if len(hashes) < 2 and UNKNOWN not in hashes:
        return None
    known = [one for one in hashes if not str(one).startswith(UNKNOWN)]
    return Certainty.CERTAIN if len(known) > 1 else Certainty.UNKNOWN


def _in_data_files(then: Fingerprint, now: Fingerprint) -> list[Difference]:
    before, after = stored_listing(then.data_files), stored_listing(now.data_files)
    if before is None or after is None:
        return [Difference("data_files", "", Certainty.UNKNOWN)]
    return [
        Difference("data_files", name, Certainty.POSSIBLE if name in after else Certainty.UNKNOWN)
        for name in sorted((before.keys() | after.keys()) - {*then.written, *now.written})
        if before.get(name) != after.get(name)
    ]
