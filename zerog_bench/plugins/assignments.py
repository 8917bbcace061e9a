"""Values that a script has set on a module, as in `config.rate = 0.1`.

A worker imports the module afresh, and would run with the values in its file. So these are found
by comparing the loaded module with its source, and are hashed and sent along with the job.
"""

import ast
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from functools import cache, reduce
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any

from pydantic import BaseModel

_Path = tuple[str, ...]
"""A variable's name, or the names of a class and its attribute."""
_SCALARS = (bool, int, float, str, bytes, type(None))
_CONTAINERS = (dict, list, set, Namespace, SimpleNamespace, BaseModel)


@dataclass(frozen=True)
class Assignment:
    module: str
    path: _Path
    value: Any

    def apply(self) -> None:
        owner = reduce(getattr, self.path[:-1], import_module(self.module))
        old: Any = getattr(owner, self.path[-1], None)
        # In place where possible, since another module may have imported the object by now.
        if type(old) is not type(self.value) or not _is_container(old):
            setattr(owner, self.path[-1], self.value)
        elif isinstance(old, list):
            old[:] = self.value
        elif isinstance(old, dict | set):
            old.clear()
            old.update(self.value)
        else:
            vars(old).update(vars(self.value))


def assignments_to(module: ModuleType, source: bytes, *, containers: bool) -> Iterator[Assignment]:
    """With `containers`, every dict, list or configuration object is taken for changed, unless
    the source spells it out: nothing else tells whether it was modified in place."""
    literals, bound = _declared(source)
    for path, value in _variables(module):
        if path in literals and (containers or isinstance(literals[path], _SCALARS)):
            is_assigned = not _is_same(value, literals[path])
        else:
            is_from_script = getattr(value, "__module__", None) == "__main__"
            is_new = path[-1] not in bound and "*" not in bound and isinstance(value, _SCALARS)
            is_assigned = is_from_script or (containers and (is_new or _is_container(value)))
        if is_assigned:
            yield Assignment(module.__name__, path, value)


def _is_same(value: Any, literal: Any) -> bool:
    try:
        return type(value) is type(literal) and bool(value == literal)
    except (ValueError, RuntimeError):  # An array or a tensor has been put into it.
        return False


def _is_container(value: Any) -> bool:
    return isinstance(value, _CONTAINERS) or (is_dataclass(value) and not isinstance(value, type))


def _variables(module: ModuleType) -> Iterator[tuple[_Path, Any]]:
    for name, value in list(vars(module).items()):
        if not name.startswith("__"):
            yield (name,), value
        # A metaclass, such as an enum's or pydantic's, replaces what the source says.
        if type(value) is type and value.__module__ == module.__name__:
            yield from (((name, k), v) for k, v in vars(value).items() if not k.startswith("_"))


@cache
def _declared(source: bytes) -> tuple[dict[_Path, Any], frozenset[str]]:
    """The variables that the source sets once, to a literal; and all the names that it binds."""
    tree = ast.parse(source)
    literals: dict[_Path, Any] = {}
    scopes: dict[_Path, list[ast.stmt]] = {(): tree.body}
    scopes |= {(node.name,): node.body for node in tree.body if isinstance(node, ast.ClassDef)}
    for prefix, body in scopes.items():
        once = Counter(name for node in body for name in _bound(node))
        for node in body:
            match node:
                case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target, _, value):
                    found = _literals(target, value)
                    literals |= {(*prefix, name): v for name, v in found if once[name] == 1}
    return literals, frozenset(_bound(tree))


def _literals(target: ast.expr, value: ast.expr | None) -> Iterator[tuple[str, Any]]:
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        for one, item in zip(target.elts, value.elts, strict=False):
            yield from _literals(one, item)
    elif isinstance(target, ast.Name) and value:
        with suppress(ValueError, TypeError):
            yield target.id, ast.literal_eval(value)


def _bound(node: ast.AST) -> Iterator[str]:
    """The names that a statement binds. In a function or class, only a `global` reaches outside."""
    is_scope = isinstance(node, ast.FunctionDef | ast.ClassDef)
    for inner in ast.walk(node):
        match inner:
            case ast.Global(names):
                yield from names
            case ast.Name(name, ast.Store()) if not is_scope:
                yield name
            case ast.alias(name, other) if not is_scope:
                yield other or name
