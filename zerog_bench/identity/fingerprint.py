"""The fingerprint: hashes of all that decides a result, beyond the name of its cell."""

import uuid
from typing import Any

from pydantic import BaseModel, ConfigDict

UNKNOWN = "unknown"
"""Stands for a hash that could not be taken, and equals no other."""
REUSE = "reuse"
"""As `Fingerprint.live`: the caller has vouched that the state of its process does not matter."""


def unknown_but_equal_to_itself() -> str:
    """Stands for a hash that could not be taken, and is equal among the results of one call."""
    return f"{UNKNOWN} {uuid.uuid4().hex[:8]}"


def live_mark(reuse: bool) -> str:
    """`Fingerprint.live` for one call from Python."""
    return REUSE if reuse else unknown_but_equal_to_itself()


class Fingerprint(BaseModel):
    """The hashes. `read`, `listed`, `environment` and `written` come once the code has run."""

    model_config = ConfigDict(frozen=True, extra="ignore")

    data: dict[str, str]
    """The content of the target, of each source and of any recorded replies, by name."""
    encoder: str | None
    """The content of the encoder's files."""
    precision: str | None
    """Of the encoder. None in a run that asks for none by name, for which any will do."""
    files: dict[str, str]
    """The content of the files that settings name, and of those that the method declares."""
    code: str
    """The syntax tree of the method's own module, and the declarations that bear on its results."""
    read: dict[str, str] | None = None
    """The other modules and files that the code read. None in a result of format 1."""
    task: str | None = None
    """The code of a task or transform that is not built in."""
    harness: int
    listed: dict[str, str] = {}
    """What the code found when it listed a folder, or asked whether a file exists."""
    environment: dict[str, str] = {}
    """The variables that the code read."""
    written: tuple[str, ...] = ()
    """The files that the code wrote, which are none of its inputs."""
    data_files: str | None = None
    """All the data files near code that does not declare its inputs."""
    given: str | None = None
    """What this one seed was handed: a saved fit, its parent's choice of settings, or answers."""
    live: str | None = None
    """Set where the code ran from a script or notebook, whose state no hash describes."""

    def identity(self) -> dict[str, Any]:
        """The parts in which two results must agree to be averaged."""
        apart = {"precision", "listed", "written", "data_files", "given", "live"}
        return self.model_dump(exclude=apart, exclude_defaults=True)

    def with_precision(self, precision: str) -> "Fingerprint":
        """A copy with the precision that the encoder ran in, where there is an encoder."""
        return self.model_copy(update={"precision": precision if self.encoder else None})

    def with_reads_of(self, earlier: "Fingerprint") -> "Fingerprint":
        """A copy with what the code read and wrote before it was resumed from a checkpoint."""
        seen = {
            part: (getattr(earlier, part) or {}) | (getattr(self, part) or {})
            for part in ("read", "listed", "environment")
        }
        return self.model_copy(update=seen | {"written": (*earlier.written, *self.written)})
