"""Compiles one tree of pillar SLS files: its top files, then what they match, with includes."""

from __future__ import annotations

import fnmatch
import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from natron.data.merge import merge
from natron.errors import LimitError, NatronError, PillarError, Position
from natron.fileserver.urls import sls_names, suggest_sls
from natron.pillar.layers import Layer
from natron.pillar.scope import PillarScope
from natron.pillar.top import Top

if TYPE_CHECKING:
    from natron.render.renderer import Rendered, Renderer

DEEPEST_INCLUDE = 64
_Chain = Sequence[functools.partial[Position]]
"""Who named a file, innermost first. Lines are worked out only for an error."""


def combine(opts: dict[str, Any], layers: Sequence[Layer]) -> Layer:
    """Merge in order, by the configured strategy."""
    strategy, merge_lists = opts.get("pillar_source_merging_strategy") or "smart", bool(opts.get("pillar_merge_lists"))
    data: dict[Any, Any] = {}
    for layer in layers:
        if not data.keys() & layer.data.keys():
            data.update(layer.data)
            continue
        # Only the shared keys take part, so that the cost follows each layer's size and not the whole pillar's.
        shared = {key: data[key] for key in layer.data if key in data}
        data.update(merge(shared, layer.data, "recurse" if strategy == "none" else strategy, merge_lists))
    return Layer(data, parts=layers)


class SlsCompiler:
    """Collects faults in `errors` and carries on, so that one run reports every broken file."""

    def __init__(self, scope: PillarScope, errors: list[NatronError]) -> None:
        self._scope = scope
        self._opts = scope.opts
        self._errors = errors
        self._names: dict[str, list[str]] = {}
        self._compiled: dict[tuple[str, str, str], Layer] = {}
        self._open: list[tuple[str, str, str]] = []

    @functools.cached_property
    def _renderer(self) -> Renderer:
        return self._scope.make_renderer(self._scope)

    def compile(self, envs: Sequence[str], only_env: str | None) -> Layer:
        """The pillar that the top files of `envs` assign; with `only_env`, from that environment's section alone."""
        layers = []
        for saltenv, name, optional, where in self.assigned(envs, only_env):
            layers += self._named(name, saltenv, {}, [where], optional)
        return combine(self._opts, layers)

    def for_any_minion(self, envs: Sequence[str]) -> Iterator[tuple[str, Layer]]:
        """The environment and layer of each SLS that the top files name, whatever its target."""
        for saltenv, targets in self.top(envs).as_data().items():
            for name in dict.fromkeys(each for names in targets.values() for each in names if isinstance(each, str)):
                yield from ((saltenv, layer) for layer in self._named(name, saltenv, {}, [], optional=True))

    def assigned(
        self, envs: Sequence[str], only_env: str | None
    ) -> Iterator[tuple[str, str, bool, functools.partial[Position]]]:
        """Each environment and name that the top files give this minion, if it is optional, and where it is listed."""
        top = self.top(envs)
        for saltenv in top.envs():
            if only_env in (None, saltenv):
                for match in top.matches(saltenv, self._scope, self._errors):
                    yield saltenv, *match

    def top(self, envs: Sequence[str]) -> Top:
        top = Top()
        for saltenv in envs:
            self._read_top(top, saltenv)
        return top

    def _read_top(self, top: Top, saltenv: str) -> None:
        first = (self._opts.state_top or "top.sls").removeprefix("salt://")
        paths = [first] if self._scope.fileserver.local_path(first, saltenv) else []
        for path in paths:
            try:
                for name in top.add(self._renderer.render_sls(path, saltenv)):
                    included = self._path_of(name, saltenv)
                    if included is None:
                        raise PillarError(f"The included top file '{name}' does not exist", position=Position(path))
                    if included not in paths:
                        paths.append(included)
            except NatronError as error:
                self._errors.append(_within(f"Rendering the pillar top file of '{saltenv}' failed", error))

    def _named(
        self, name: str, saltenv: str, defaults: dict[str, Any], chain: _Chain, optional: bool = False
    ) -> list[Layer]:
        """The layers of every SLS that a name or a glob stands for."""
        is_glob = any(character in name for character in "*?[")
        names = fnmatch.filter(self._available(saltenv), name.replace("/", ".")) if is_glob else [name]
        layers = []
        for sls in names or [name]:
            try:
                if path := self._path_of(sls, saltenv):
                    layers.append(self._sls(sls, path, saltenv, defaults, chain))
                elif not optional:
                    raise PillarError(
                        f"Specified SLS '{sls}' in environment '{saltenv}' is not available",
                        position=chain[0](),
                        chain=[link() for link in chain[1:]],
                        hint=self._way_out(sls, saltenv),
                        code="missing-pillar-sls",
                    )
            except NatronError as error:
                self._errors.append(error)
        return layers

    def _sls(self, sls: str, path: str, saltenv: str, defaults: dict[str, Any], chain: _Chain) -> Layer:
        identity = saltenv, path, repr(defaults)
        if identity in self._compiled:
            return self._compiled[identity]
        if identity in self._open:
            return Layer({})
        self._open.append(identity)
        try:
            if len(self._open) > DEEPEST_INCLUDE:
                raise LimitError(f"Pillar includes nest more than {DEEPEST_INCLUDE} deep", position=chain[0]())
            rendered = self._renderer.render_sls(path, saltenv, sls=sls, variables=dict(defaults))
            layer = self._with_includes(rendered, sls, path, saltenv, defaults, chain)
        except NatronError as error:
            error.chain = [*error.chain, *(link() for link in chain[:8])]
            self._errors.append(_within(f"Rendering SLS '{sls}' failed", error))
            layer = Layer({})
        finally:
            self._open.pop()
        self._compiled[identity] = layer
        return layer

    def _with_includes(
        self, rendered: Rendered, sls: str, path: str, saltenv: str, defaults: dict[str, Any], chain: _Chain
    ) -> Layer:
        if not rendered.data:
            return Layer({})
        if not isinstance(rendered.data, dict):
            raise PillarError(
                "It does not render to a dictionary", position=rendered.position(), hint="Write 'key: value' lines"
            )
        own = Layer({key: value for key, value in rendered.data.items() if key != "include"}, rendered.position)
        includes = rendered.data.get("include") or []
        if not isinstance(includes, list):
            raise PillarError("'include' is not a list", position=rendered.position("include"), hint="Write '- name'")
        layers = []
        for index, entry in enumerate(includes):
            where = functools.partial(rendered.position, "include", index)
            name, key, variables = _include(entry, defaults, where)
            for layer in self._named(self._absolute(name, path, saltenv), saltenv, variables, [where, *chain]):
                if layer.data:
                    layers.append(layer.nested(key.split(":")) if key else layer)
        includes_win = self._opts.pillar_includes_override_sls
        return combine(self._opts, [own, *layers] if includes_win else [*layers, own]) if layers else own

    def _absolute(self, name: str, including_path: str, saltenv: str) -> str:
        """Resolve leading dots. Where nothing is there, trees rely on the name being tried from the root."""
        bare = name.lstrip(".")
        if bare == name:
            return name
        absolute = ".".join([*including_path.split("/")[: len(bare) - len(name)], bare])
        if not self._path_of(absolute, saltenv) and self._path_of(bare, saltenv):
            return bare
        return absolute

    def _path_of(self, sls: str, saltenv: str) -> str | None:
        stem = sls.replace(".", "/").strip("/")
        paths = (f"{stem}.sls", f"{stem}/init.sls") if stem else ()
        return next((path for path in paths if self._scope.fileserver.local_path(path, saltenv)), None)

    def _way_out(self, sls: str, saltenv: str) -> str:
        if not self._available(saltenv):
            return f"pillar_roots has no SLS files for the environment '{saltenv}'"
        create = f"Create {sls.replace('.', '/')}.sls, or add 'ignore_missing: True' in the top file"
        return suggest_sls(sls, self._available(saltenv)) or create

    def _available(self, saltenv: str) -> list[str]:
        if saltenv not in self._names:
            self._names[saltenv] = sls_names(self._scope.fileserver.list_files(saltenv))
        return self._names[saltenv]


def _include(entry: Any, inherited: dict[str, Any], where: functools.partial[Position]) -> tuple[str, str, Any]:
    """An include's name, the key to nest it under, and its template's variables."""
    if isinstance(entry, str):
        return entry, "", inherited
    if isinstance(entry, dict) and len(entry) == 1:
        [(name, options)] = entry.items()
        options = options or {}
        known = isinstance(options, dict) and options.keys() <= {"key", "defaults"}
        if known and isinstance(options.get("defaults") or {}, dict):
            return str(name), str(options.get("key") or ""), options.get("defaults") or {}
    raise PillarError(
        "This include is malformed",
        position=where(),
        hint="Write '- name', or '- name:' with 'key' and a 'defaults' dictionary indented four spaces below it",
    )


def _within(doing: str, error: NatronError) -> PillarError:
    return PillarError(
        f"{doing}: {error.message}", hint=error.hint, position=error.position, chain=error.chain, code=error.code
    )
