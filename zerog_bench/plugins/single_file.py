"""Runs a plugin that is a single Python file."""

import ast
import sys
from contextlib import chdir
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from zerog_bench.errors import UsageError
from zerog_bench.system.files import digest

_PREFIX = "zerog_plugin_file_"


def module_name(path: Path) -> str:
    return f"{_PREFIX}{digest(str(path))}"


def is_plugin_file(module: str) -> bool:
    return module.startswith(_PREFIX)


def new_module(path: Path) -> ModuleType:
    """An empty module for the file, which can then import the modules beside it."""
    spec = spec_from_file_location(module_name(path), path)
    assert spec is not None
    sys.modules[spec.name] = module_from_spec(spec)
    sys.path.append(str(path.parent))
    return sys.modules[spec.name]


def run_file(module: ModuleType, path: Path) -> None:
    # From the source, since cached bytecode misses an edit made within the same second.
    with chdir(Path.cwd()):  # A plugin's own chdir must not move the user's paths.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))


def check_neighbours(path: Path) -> None:
    """Refuse a file that imports a module beside it, but would get another of that name."""
    files = [path]
    for file in files:
        for node in ast.walk(ast.parse(file.read_bytes(), file)):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += (
                [node.module or ""] if isinstance(node, ast.ImportFrom) and not node.level else []
            )
            for top in (name.partition(".")[0] for name in names):
                for beside in (path.parent / f"{top}.py", path.parent / top / "__init__.py"):
                    if beside.is_file() and beside not in files:
                        found = getattr(find_spec(top), "origin", None)
                        if not (found and beside.resolve() == Path(found).resolve()):
                            raise UsageError(f"Rename {beside}: importing it would give {found}.")
                        files.append(beside)
