"""Identifies a module by its syntax tree, so that comments and formatting do not count."""

import ast
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Any

from zerog_bench.system.files import digest

Fields = frozenset[tuple[str, str]]
"""Settings, as pairs of a class's name and a field's."""

_ALL_SETTINGS = "model_dump"
_READ_ALL_SETTINGS = {_ALL_SETTINGS, "model_dump_json", "model_fields", "__dict__"}


@dataclass(frozen=True)
class Syntax:
    digest: str
    words: frozenset[str]
    """Its attribute names and strings, and the modules that it imports."""

    def may_read(self, setting: str) -> bool:
        return setting in self.words or bool(self.words & _READ_ALL_SETTINGS)


def with_parents(module: str) -> list[str]:
    """`a.b` → `a` and `a.b`."""
    return list(accumulate(module.split("."), "{}.{}".format))


@cache
def syntax_of(source: bytes, settings: Fields = frozenset()) -> Syntax:
    """Docstrings are left out, and so are the lines that declare `settings`.

    A record holds those settings' values, which say more exactly whether they have changed.
    """
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # Importing it will say so, in the cells that need it.
        return Syntax(digest(source.hex()), frozenset())
    words: set[str] = set()
    reads_docstrings = any(
        getattr(node, "attr", getattr(node, "id", None)) in ("__doc__", "getdoc")
        for node in ast.walk(tree)
    )

    def counts(node: Any, parent: ast.AST) -> bool:
        match node, parent:
            case ast.Expr(value=ast.Constant()) | ast.Pass(), _:
                return reads_docstrings
            case ast.AnnAssign(target=ast.Name(id=field)), ast.ClassDef(name=owner):
                return (owner, field) not in settings
        return True

    def plain(node: Any) -> Any:
        match node:
            case ast.Attribute(attr=word) | ast.Constant(value=str(word)):
                words.add(word)
            case ast.Import(names):
                words.update(name for alias in names for name in with_parents(alias.name))
            case ast.ImportFrom(str(module), names):
                words.update(name for a in names for name in with_parents(f"{module}.{a.name}"))
            case ast.Call(func=ast.Name(id="dict" | "vars"), args=[argument]):
                words.update([_ALL_SETTINGS] * ast.unparse(argument).endswith("settings"))
        if not isinstance(node, ast.AST):
            return repr(node)
        # Empty parts are left out, since later versions of Python add some.
        parts: dict[str, Any] = {}
        for name, value in ast.iter_fields(node):
            items = value if isinstance(value, list) else [] if value is None else [value]
            if kept := [plain(item) for item in items if counts(item, node)]:
                parts[name] = kept
        return [type(node).__name__, parts]

    return Syntax(digest(plain(tree)), frozenset(words))
