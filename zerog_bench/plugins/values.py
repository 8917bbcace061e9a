"""Identifies code that no module's file describes, such as a class in a script, by its values."""

import dis
import hashlib
import io
import sys
from collections.abc import Iterator
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import cloudpickle
from pydantic import BaseModel

from zerog_bench.plugins.files import is_plugin_file


def module_of(code: Any) -> ModuleType | None:
    """Where a class, a function or a `partial` of one was defined."""
    return sys.modules.get(
        getattr(code.func if isinstance(code, partial) else code, "__module__", "")
    )


def is_importable(module: ModuleType) -> bool:
    """False for a script, and for a module loaded from its path, as pytest may load a test."""
    top = module.__name__.partition(".")[0]
    if top == "__main__":
        return False
    return is_plugin_file(top) or any(finder.find_spec(top, None) for finder in sys.meta_path)


def is_sent_by_value(code: Any) -> bool:
    """Whether another process could not get this object by importing its module."""
    module = module_of(code)
    is_made = isinstance(code, MethodType) or "<" in getattr(code, "__qualname__", "<")
    return is_made or module is None or not is_importable(module)


def value_digest(code: Any, settings: type) -> str | None:
    """Of its instructions and of every value that they name. None where one cannot be pickled.

    The defaults of `settings` are left out, since a record holds those values.
    """
    stream = io.BytesIO()
    try:
        _Describer(stream, settings).dump([code])
    except Exception:  # An object's own pickling may raise anything.
        return None
    return hashlib.sha256(stream.getvalue()).hexdigest()[:16]


class _Describer(cloudpickle.Pickler):
    """Writes nothing that differs between processes: no file name, line number or set order."""

    def __init__(self, stream: io.BytesIO, settings: type) -> None:
        super().__init__(stream)
        self._settings = settings
        self._described: set[int] = set()

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            return value.__name__
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        if isinstance(value, CodeType):
            steps = [(step.opname, step.argval) for step in dis.get_instructions(value)]
            return [value.co_varnames, [step for step in steps if step[0] != "NOP"]]
        if not (isinstance(value, type | FunctionType) and is_sent_by_value(value)):
            return None
        if id(value) in self._described:
            return value.__qualname__
        self._described.add(id(value))
        if isinstance(value, type):
            is_model = issubclass(value, BaseModel) and value not in self._settings.__mro__
            fields = getattr(value, "model_fields", {}) if is_model else {}
            defaults = {name: (f.default, f.default_factory) for name, f in fields.items()}
            return [value.__bases__, dict(_members(value)), defaults]
        names = sorted(set(_names(value.__code__)) & value.__globals__.keys())
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        used = {name: value.__globals__[name] for name in names}
        return [
            value.__code__,
            value.__defaults__,
            value.__kwdefaults__,
            closure,
            used,
            vars(value),
        ]


def _members(owner: type) -> Iterator[tuple[str, Any]]:
    """Its code and its own attributes, but not what Python or pydantic keep on it."""
    for name, member in vars(owner).items():
        if getattr(member, "__module__", None) == owner.__module__ or not name.startswith(
            ("__", "_abc_", "model_config")
        ):
            yield name, member


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
