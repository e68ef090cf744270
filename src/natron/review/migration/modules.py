"""Reads users' own Python, for what it needs that Natron lacks. None is run."""

from __future__ import annotations

import ast
import glob
import importlib.machinery
import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from natron.compat.kinds import KINDS, NOT_LOADED
from natron.compat.provided import lacking
from natron.errors import Position
from natron.render.pyobjects import as_python
from natron.review.custom import CustomModule, parse_python
from natron.review.findings import shown_file
from natron.review.migration.calls import Call
from natron.review.migration.judge import Judge
from natron.review.unknown import UNKNOWN

_TABLES = {"__salt__": "modules", "__states__": "states", "__runners__": "runners"}
_SALTS_LIBRARIES = "aiohttp cherrypy croniter Cryptodome distro gnupg looseversion msgpack OpenSSL requests tornado zmq"
"""Salt's packages bring these, so no site says that it needs them."""
_SALTS_PYTHON = ("/opt/saltstack/salt/extras-3.*", "/opt/saltstack/salt/lib/python3.*/site-packages")


def check_modules(judge: Judge) -> Iterator[str]:
    """Judge each module, and give the files that were read."""
    ctx = judge.ctx
    for kind in dict.fromkeys([*KINDS, *NOT_LOADED]):
        for module in (each for each in ctx.custom.of_kind(kind) if not each.is_extension):
            file = shown_file(ctx, module.source, ctx.saltenv)
            if kind in NOT_LOADED:
                judge.flag("custom-module", "error", f"Natron does not load modules of _{kind}", Position(file, 1))
                yield file
                continue
            for path in _files_of(module):
                yield (part := os.path.normpath(os.path.join(file, os.path.relpath(path, module.path))))
                with open(path, "rb") as stream:
                    Code(judge, part, stream.read(), kind, os.path.dirname(path)).check()


def _files_of(module: CustomModule) -> list[str]:
    folder, name = os.path.split(module.path)
    return (
        sorted(glob.glob(f"{glob.escape(folder)}/**/*.py", recursive=True)) if name == "__init__.py" else [module.path]
    )


class Code:
    """A module of some kind, or a Python file of a tree, whose kind is its renderer."""

    def __init__(self, judge: Judge, file: str, text: str | bytes, kind: str, folder: str) -> None:
        self._judge = judge
        self._file = file
        self._kind = kind
        self._folder = folder
        self._words = set[str]()
        """Those of its imports from the tree, which are not Python's syntax."""
        if kind == "pyobjects" and isinstance(text, str):
            self._words = set(re.findall(r"\w+", " ".join(re.findall(r"(?m)^\s*(?:from|import) +salt://.*", text))))
            text = as_python(text)
        self._syntax = parse_python(text)
        self._nodes = [] if isinstance(self._syntax, SyntaxError) else list(ast.walk(self._syntax))

    def check(self) -> None:
        if isinstance(error := self._syntax, SyntaxError):
            place = Position(self._file, error.lineno or 1)
            self._judge.flag(
                "custom-module", "error", f"Python syntax error: {error.msg}", place, "Write it for Python 3"
            )
        self._check_imports()
        for call in self._calls():
            self._judge.call(call, self._file)

    @cached_property
    def _optional(self) -> set[ast.AST]:
        """What stands in a `try`, so that the module may do without it."""
        tries = (node for node in self._nodes if isinstance(node, ast.Try) and node.handlers)
        return {inner for node in tries for part in (*node.body, *node.handlers) for inner in ast.walk(part)}

    @cached_property
    def _has_own_table(self) -> bool:
        """Whether it sets `__salt__`, as a runner does that loads the execution functions."""
        return any(isinstance(each, ast.Assign) and _dotted(each.targets[0]) == "__salt__" for each in self._nodes)

    def _check_imports(self) -> None:
        told: set[str] = set()
        for node, name in sorted(self._library_names(), key=lambda each: isinstance(each[0], ast.stmt)):
            place, package = Position(self._file, node.lineno), name.partition(".")[0]
            if package != "salt":
                if package not in told:
                    self._check_library(package, place, is_optional=node in self._optional)
                told.add(package)
            elif (part := lacking(name)) and part not in told:
                told.add(part)
                # A name that Natron lacks fails where it is used, so to import it does no harm.
                is_used = not isinstance(node, ast.stmt) and not re.search(r"\.(?:win|mac)_", part)
                message, hint = f"{part} is not provided by Natron", "docs/reference/salt-library.md lists what is"
                self._judge.flag("custom-module", "error" if is_used else "warning", message, place, hint)

    def _check_library(self, package: str, place: Position, *, is_optional: bool) -> None:
        custom, find = self._judge.ctx.custom, importlib.machinery.PathFinder.find_spec
        if package in sys.modules or any(each.stem == package for each in custom.of_kind("utils")):
            return
        if importlib.util.find_spec(package) or find(package, [self._folder, *custom.extension_homes]):
            return
        hint = "Install its package with natron extension install --with PACKAGE, on each host that runs this"
        if package in _SALTS_LIBRARIES.split() or find(package, [p for each in _SALTS_PYTHON for p in glob.glob(each)]):
            self._judge.flag("custom-module", "error", f"Salt has the library {package}, and Natron not", place, hint)
        else:
            needs = "can use" if is_optional else "needs"
            message = f"This {needs} the library {package}, which is not installed here"
            self._judge.flag("custom-module", "warning", message, place, hint)

    def _library_names(self) -> Iterator[tuple[ast.stmt | ast.expr, str]]:
        """Each name that is imported, and each of Salt's library that is used."""
        bound: dict[str, str] = {}
        for node in self._nodes:
            if isinstance(node, ast.Import):
                yield from ((node, each.name) for each in node.names)
                for each in node.names:
                    package = each.name.partition(".")[0]
                    bound[each.asname or package] = each.name if each.asname else package
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names = {each.asname or each.name: f"{node.module}.{each.name}" for each in node.names}
                yield from ((node, name.removesuffix(".*")) for name in names.values())
                bound = names | bound  # A second import of a name is the fallback for an older Salt.
        for node in self._nodes:
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                first, dot, rest = _dotted(node).partition(".")
                if bound.get(first, "").partition(".")[0] == "salt":
                    yield node, bound[first] + dot + rest
            elif (name := _key_of(node, "__utils__")) and not self._judge.ctx.custom.find("utils", name):
                assert isinstance(node, ast.expr)
                yield node, f"salt.utils.{name}"

    def _calls(self) -> Iterator[Call]:
        called = {node.func: node for node in self._nodes if isinstance(node, ast.Call)}
        asked = {_value(node.left) for node in self._nodes if isinstance(node, ast.Compare)}
        tables = _TABLES | ({"__salt__": "runners"} if self._kind == "runners" else {})
        tables |= {"salt": "modules"} if self._kind in ("py", "pyobjects") else {}
        for node in (each for each in self._nodes if isinstance(each, ast.expr)):
            for table, name in ((table, name) for table in tables if (name := _key_of(node, table))):
                is_loaded = table == "__salt__" and self._has_own_table and not self._judge.has(tables[table], name)
                kind = "modules" if is_loaded else tables[table]
                found = Call(node.lineno, kind, name, is_guarded=name in asked)
                call = called.get(node) if kind != "states" else None
                is_plain = call and all(each.arg for each in call.keywords)
                if call and is_plain and not any(isinstance(each, ast.Starred) for each in call.args):
                    kwargs = {str(each.arg): _value(each.value) for each in call.keywords}
                    found = found._replace(args=[*map(_value, call.args)], kwargs=kwargs)
                yield found
            if self._kind == "py" and isinstance(node, ast.Dict):
                yield from _declared_in(node)
            elif self._kind == "pyobjects" and node in called and (found_here := self._object(node)):
                yield found_here

    def _object(self, node: ast.expr) -> Call | None:
        """What `File.managed(...)` or `salt.cmd.run(...)` calls."""
        dotted = _dotted(node)
        if match := re.fullmatch(r"salt\.(\w+\.\w+)", dotted):
            return None if match[1].startswith("utils.") else Call(node.lineno, "modules", match[1])
        if match := re.fullmatch(r"((?:[A-Z][a-z0-9]+)+)\.([a-z]\w*)", dotted):
            name = f"{re.sub(r'(?<!^)(?=[A-Z])', '_', match[1]).lower()}.{match[2]}"
            if self._judge.is_family("states", name) or self._is_undefined(match[1]):
                return Call(node.lineno, "states", name)
        return None

    def _is_undefined(self, name: str) -> bool:
        """A bare `import salt://` may bring any name."""
        defined = {getattr(node, "asname", None) or getattr(node, "name", None) for node in self._nodes}
        defined |= {node.id for node in self._nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        return name not in {*defined, *self._words, "Map"} and ("salt" not in self._words or "from" in self._words)


def _declared_in(node: ast.Dict) -> Iterator[Call]:
    """The states in `{"file.managed": [{...}]}`."""
    for key, value in zip(node.keys, node.values, strict=True):
        is_arguments = isinstance(value, ast.List) and value.elts and isinstance(value.elts[0], ast.Dict)
        if key and is_arguments and re.fullmatch(r"\w+\.\w+", name := str(_value(key))):
            yield Call(key.lineno, "states", name)


def _dotted(node: ast.expr) -> str:
    """`a.b.c`, or nothing for an expression of another shape."""
    if isinstance(node, ast.Attribute):
        return (start := _dotted(node.value)) and f"{start}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _key_of(node: ast.AST, table: str) -> str | None:
    match node:
        case ast.Subscript(ast.Name(name), ast.Constant(str(key)), ast.Load()) if name == table and "." in key:
            return key
    return None


def _value(node: ast.expr) -> Any:
    return node.value if isinstance(node, ast.Constant) else UNKNOWN
