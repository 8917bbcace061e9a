"""Identifies a module by its syntax tree, so that comments and formatting do not count."""

import ast
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Any

from zerog_bench.system.files import digest

Fields = frozenset[tuple[str, str]]
"""Settings, as pairs of a class's name and a field's."""


@dataclass(frozen=True)
class Syntax:
    """A module's syntax tree, as a hash."""

    digest: str
    imports: frozenset[str]
    """The modules that it names in `import` statements, with their parents."""


def with_parents(module: str) -> list[str]:
    """`a.b` → `a` and `a.b`."""
    return list(accumulate(module.split("."), "{}.{}".format))


@cache
def syntax_of(source: bytes, settings: Fields = frozenset()) -> Syntax:
    """A module's syntax, without its docstrings and the lines that declare `settings`.

    A record holds those settings' values, which say more exactly whether they have changed.
    """
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # Importing it will say so, in the cells that need it.
        return Syntax(digest(source.hex()), frozenset())
    imports: set[str] = set()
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
            case ast.Import(names):
                imports.update(name for alias in names for name in with_parents(alias.name))
            case ast.ImportFrom(str(module), names):
                imports.update(name for a in names for name in with_parents(f"{module}.{a.name}"))
        if not isinstance(node, ast.AST):
            return repr(node)
        # Empty parts are left out, since later versions of Python add some.
        parts: dict[str, Any] = {}
        for name, value in ast.iter_fields(node):
            items = value if isinstance(value, list) else [] if value is None else [value]
            if kept := [plain(item) for item in items if counts(item, node)]:
                parts[name] = kept
        return [type(node).__name__, parts]

    return Syntax(digest(plain(tree)), frozenset(imports))
