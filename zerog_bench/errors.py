"""The errors that carry a message for the user rather than a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import get_args

from pydantic import BaseModel, ValidationError


class UsageError(Exception):
    """A bad name, setting, device, encoder or file. The commands print it and exit 2."""


class Unavailable(Exception):
    """A download cannot be had. The cells that need it are skipped, and `run` exits 1."""


class Inapplicable(Exception):
    """Raised by a method for a cell that it cannot serve. The cell is skipped, with exit 0."""


def quoted(value: str, most: int = 60) -> str:
    """A user's value as a message shows it: short, with invisible characters spelled out."""
    return repr(value if len(value) <= most else value[:most] + "...")


def unknown(kind: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = sorted(known)
    nearest = get_close_matches(name.lower(), names, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return UsageError(f"Unknown {kind} '{name}'.{hint} Known: {', '.join(names) or 'none'}.")


def explain(error: ValidationError, model: type[BaseModel], where: str) -> UsageError:
    """The first of pydantic's complaints about a method's settings or a suite, as one message."""
    first = error.errors()[0]
    *parents, last = first["loc"] or ("",)
    if first["type"] == "extra_forbidden":
        for part in parents:
            if part in model.model_fields:
                inner = get_args(model.model_fields[part].annotation)
                nested = (t for t in inner if isinstance(t, type) and issubclass(t, BaseModel))
                model = next(nested, model)
        return UsageError(f"In {where}: {unknown('setting', str(last), model.model_fields)}")
    key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
    if first["type"] == "missing":
        return UsageError(f"In {where}: {key} is missing.")
    setting = f"{key} = {first['input']!r} is refused. " if key else ""
    return UsageError(f"In {where}: {setting}{first['msg']}.")
