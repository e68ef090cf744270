"""Lists users' own modules, with what each needs that Natron lacks. None is run."""

from __future__ import annotations

import ast
import importlib.util
import sys
from collections.abc import Iterator

from natron.compat.kinds import KINDS, NOT_LOADED
from natron.compat.provided import ALIASES, FORMATS, PROVIDED
from natron.review.custom import CustomModule
from natron.review.findings import Finding, Level, shown_file
from natron.review.guard import GuardedContext
from natron.review.migration.settings import why_missing

_Fault = tuple[Level, str, int, str | None]
_TABLES = {"__salt__": "modules", "__states__": "states", "__runners__": "runners"}
_NEVER_RUN = (*NOT_LOADED, "output")


def module_findings(ctx: GuardedContext) -> Iterator[Finding]:
    own = {module.stem for module in ctx.custom.of_kind("utils")}
    for kind in dict.fromkeys([*KINDS, *NOT_LOADED]):
        for module in ctx.custom.of_kind(kind):
            file = shown_file(ctx, module.source, ctx.saltenv)
            ctx.guard.files.add(file)
            faults = list(_faults(ctx, module, own | {each.stem for each in ctx.custom.of_kind(kind)}))
            for level, message, line, hint in faults or [("note", "Natron has all that this module names", 1, None)]:
                yield Finding("custom-module", level, message, file, line, hint)


def _faults(ctx: GuardedContext, module: CustomModule, own: set[str]) -> Iterator[_Fault]:
    if module.kind in _NEVER_RUN:
        yield "error", f"Natron does not load modules of _{module.kind}", 1, None
        return
    if isinstance(module.syntax, SyntaxError):
        yield "error", f"Python syntax error: {module.syntax.msg}", module.syntax.lineno or 1, None
        return
    tries = (node for node in ast.walk(module.syntax) if isinstance(node, ast.Try))
    optional = {inner for node in tries for part in (*node.body, *node.handlers) for inner in ast.walk(part)}
    told = set()
    for node, name in _library_names(module.syntax):
        level: Level = "warning" if node in optional and not isinstance(node, ast.Attribute) else "error"
        package = name.partition(".")[0]
        if package == "salt" and (lacking := _lacking(name)) and lacking not in told:
            told.add(lacking)
            yield level, f"{lacking} is not provided by Natron", node.lineno, "docs/how-to/plugins.md lists what is"
        elif package not in ("salt", *told, *own, *sys.modules) and not importlib.util.find_spec(package):
            told.add(package)
            message = f"The library {package} is not installed for Natron's Python"
            yield "warning", message, node.lineno, "Install it with natron extension install"
    yield from _missing_functions(ctx, module.kind, module.syntax)


def _missing_functions(ctx: GuardedContext, own_kind: str, tree: ast.Module) -> Iterator[_Fault]:
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(ast.Name(table), ast.Constant(str(name))) if table in _TABLES:
                kind = "runners" if (own_kind, table) == ("runners", "__salt__") else _TABLES[table]
                if error := why_missing(ctx, kind, name):
                    yield "error", error.message, node.lineno, error.hint
            case ast.Subscript(ast.Name("__utils__"), ast.Constant(str(name))):
                if not ctx.custom.find("utils", name) and _lacking(f"salt.utils.{name}"):
                    yield "error", f"__utils__['{name}'] is not provided by Natron", node.lineno, None


def _library_names(tree: ast.Module) -> Iterator[tuple[ast.stmt | ast.expr, str]]:
    """Each name that is imported, and each that is reached by dots from `salt`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((node, each.name) for each in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from ((node, f"{node.module}.{each.name}".removesuffix(".*")) for each in node.names)
        elif isinstance(node, ast.Attribute):
            root = node.value
            while isinstance(root, ast.Attribute):
                root = root.value
            if isinstance(root, ast.Name) and root.id == "salt" and _imports_salt(tree):
                yield node, ast.unparse(node)


def _imports_salt(tree: ast.Module) -> bool:
    return any(isinstance(node, ast.Import) and node.names[0].name.partition(".")[0] == "salt" for node in tree.body)


def _lacking(name: str) -> str | None:
    """The part of a dotted name in Salt's library at which Natron's stand-in for it ends."""
    if f"{name}.".startswith((*(f"{each}." for each in ALIASES), "salt.modules.", "salt.states.")):
        return None
    modules = [*PROVIDED, *ALIASES, *(f"salt.serializers.{each}" for each in FORMATS)]
    steps = name.split(".")
    for depth in range(1, len(steps)):
        parent, path = ".".join(steps[:depth]), ".".join(steps[: depth + 1])
        members = [entry.partition("=")[0] for entry in PROVIDED.get(parent, ("", ""))[1].split()]
        if steps[depth] in members or parent.startswith("salt.serializers."):
            return None
        if not any(f"{each}.".startswith(f"{path}.") for each in modules):
            return path
    return None
