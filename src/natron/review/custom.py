"""Users' own modules, read but never run."""

from __future__ import annotations

import ast
import os
import warnings
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from natron.compat import extensions
from natron.compat.sources import own_folders, sources_in
from natron.config import Config
from natron.ports import FileClient

_OF_MINIONS = ("modules", "states", "grains", "beacons", "returners", "renderers", "utils", "proxy", "sdb", "engines")


class Parameters(NamedTuple):
    names: tuple[str, ...] = ()
    takes_more: bool = True
    code: str = ""
    """The text of the function's module."""


class CustomModule:
    """What a file's text says of it. `source` is its name in a position."""

    def __init__(self, kind: str, stem: str, source: str, path: str, *, is_extension: bool = False) -> None:
        self.is_extension = is_extension
        self.kind = kind
        self.stem = stem
        self.source = source
        self.path = path

    @cached_property
    def content(self) -> bytes:
        with open(self.path, "rb") as file:
            return file.read()

    @cached_property
    def syntax(self) -> ast.Module | SyntaxError:
        return parse_python(self.content)

    @cached_property
    def families(self) -> set[str]:
        """The names that it may load under."""
        claims = [
            node
            for node in self._body
            if not {"__virtualname__", "__virtual_aliases__", "__virtual__"}.isdisjoint(_defined(node))
        ]
        texts = (each.value for node in claims for each in ast.walk(node) if isinstance(each, ast.Constant))
        return {self.stem, *(text for text in texts if isinstance(text, str) and text.isidentifier())}

    @cached_property
    def functions(self) -> dict[str, Parameters]:
        """Its public names. One that is assigned or decorated may take any argument."""
        found: dict[str, Parameters] = {}
        for node in self._body:
            if isinstance(node, ast.FunctionDef) and not node.decorator_list:
                names = tuple(each.arg for each in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs))
                found[node.name] = Parameters(names, node.args.kwarg is not None)
            else:
                found |= dict.fromkeys(_defined(node), Parameters())
        for node in self._body:
            if isinstance(node, ast.Assign) and "__func_alias__" in _defined(node) and isinstance(node.value, ast.Dict):
                for own, alias in zip(node.value.keys, node.value.values, strict=True):
                    if isinstance(own, ast.Constant) and isinstance(alias, ast.Constant):
                        found[str(alias.value)] = found.pop(str(own.value), Parameters())
        code = self.content.decode(errors="replace")
        return {name: each._replace(code=code) for name, each in found.items() if not name.startswith("_")}

    @cached_property
    def _body(self) -> list[ast.AST]:
        """Its statements at the top level, with those inside an `if` or a `try` there."""
        nodes: list[ast.AST] = list(self.syntax.body) if isinstance(self.syntax, ast.Module) else []
        for node in nodes:
            if isinstance(node, ast.If | ast.Try | ast.ExceptHandler):
                nodes += ast.iter_child_nodes(node)
        return nodes


def parse_python(text: str | bytes) -> ast.Module | SyntaxError:
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(text)
        except SyntaxError as error:
            return error
        except (ValueError, RecursionError, MemoryError) as error:
            return SyntaxError(str(error))


def _defined(node: ast.AST) -> list[str]:
    if isinstance(node, ast.FunctionDef):
        return [node.name]
    return [each.id for each in node.targets if isinstance(each, ast.Name)] if isinstance(node, ast.Assign) else []


class CustomModules:
    """Those in the tree, synced or not, then those in the module folders and the installed extensions."""

    def __init__(self, opts: Config, tree: FileClient) -> None:
        self._opts = opts
        self._tree = tree
        self._by_kind: dict[str, list[CustomModule]] = {}

    def of_kind(self, kind: str) -> list[CustomModule]:
        if kind not in self._by_kind:
            by_stem: dict[str, CustomModule] = {}
            for module in self._found(kind):
                by_stem.setdefault(module.stem, module)
            self._by_kind[kind] = list(by_stem.values())
        return self._by_kind[kind]

    def find(self, kind: str, name: str) -> Parameters | None:
        family, _, member = name.partition(".")
        for module in self.of_kind(kind):
            if family in module.families and member in module.functions:
                return module.functions[member]
        return None

    def names(self, kind: str) -> list[str]:
        modules = self.of_kind(kind)
        return [f"{family}.{name}" for each in modules for family in each.families for name in each.functions]

    def _found(self, kind: str) -> Iterator[CustomModule]:
        for saltenv in self._tree.envs():
            for source in self._tree.list_files(saltenv, f"_{kind}/"):
                stem = source.partition("/")[2].removesuffix("/__init__.py").removesuffix(".py")
                is_module = source.endswith(".py") and "/" not in stem and not stem.startswith(("_", "."))
                if is_module and (path := self._tree.local_path(source, saltenv)):
                    yield CustomModule(kind, stem, source, path)
        for folder in own_folders(self._opts, kind):
            yield from (CustomModule(kind, each.stem, each.path, each.path) for each in sources_in(folder, kind))
        homes = self.extension_homes if kind in _OF_MINIONS else extensions.homes(self._opts.paths.extensions)
        for each in (source for folder in extensions.folders(homes, kind) for source in sources_in(folder, kind)):
            yield CustomModule(kind, each.stem, each.path, each.path, is_extension=True)

    @cached_property
    def extension_homes(self) -> list[str]:
        """On a master, the extensions of its own machine's minion stand for those of all minions."""
        roots = [self._opts.paths.extensions]
        if self._opts.role == "master":
            roots.append(os.path.join(os.path.dirname(self._opts.paths.state), "minion", os.path.basename(roots[0])))
        return [home for root in roots for home in extensions.homes(root)]
