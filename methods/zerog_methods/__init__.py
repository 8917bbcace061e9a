"""The built-in methods, which `plugin.py` registers.

Each subpackage declares its settings and specifications, and keeps its implementation in modules
that are imported only when a cell runs. This file imports none of them: a result depends on every
module that its method imports, and should not go out of date with an edit to another method.
"""
