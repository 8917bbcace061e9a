"""Registers the built-in methods."""

from dataclasses import replace

from zerog_bench import MethodSpec, hookimpl
from zerog_methods import (
    attune,
    dgi,
    graphcl,
    graphmae,
    links,
    llm,
    ofa,
    similarity,
    supervised,
    zerog,
)


@hookimpl
def zerog_methods() -> list[MethodSpec]:
    families = (dgi, graphcl, graphmae, similarity, ofa, zerog, attune, llm, supervised, links)
    # None of them reads a file, except through a setting.
    return [replace(spec, files=()) for family in families for spec in family.SPECS]
