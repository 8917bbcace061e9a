"""How an error in a plugin's code is shown."""

import traceback
from pathlib import Path

from zerog_bench.errors import UsageError
from zerog_bench.identity.locations import is_library
from zerog_bench.system.secrets import redact

_HARNESS = Path(__file__).parents[1]


def described(error: BaseException) -> str:
    """An error's type and text, with the last line of the plugin's own that it came through."""
    notes = "".join(f" {note}" for note in getattr(error, "__notes__", ()))
    if isinstance(error, UsageError):
        return str(redact(f"{error}{notes}"))
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not (frame.filename.startswith("<") or Path(frame.filename).is_relative_to(_HARNESS))
    ]
    # An installed plugin lies among the libraries, and is the first that the harness calls.
    own = [frame for frame in frames if not is_library(frame.filename)] or frames[:1]
    where = ""
    if own and not isinstance(error, SyntaxError):  # That one names its own place.
        file = Path(own[-1].filename)
        shown = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
        where = f" (at {shown}, line {own[-1].lineno})"
    return str(redact(f"{type(error).__name__}: {error}{where}{notes}"))
