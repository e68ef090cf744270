"""Which SLS files the top files and the master tops assign to this minion."""

from __future__ import annotations

import fnmatch
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from natron.engine.chunk import Source, Where
from natron.engine.tree import Tree, is_glob
from natron.errors import ConfigError, NatronError
from natron.fileserver.urls import parse_salt_url
from natron.ports import GetTops

if TYPE_CHECKING:
    from natron.sdk.context import Context

Matches = dict[str, dict[str, Where]]
"""By environment, each SLS name with where it is listed."""
_SHAPE = "A top file reads  base: {'*': [name]}"


class _Target(NamedTuple):
    entries: Any
    source: Source


_Sections = dict[str, dict[Any, list[_Target]]]
"""By environment and expression, what each top file lists there."""


def match_tops(ctx: Context, tree: Tree, faults: list[NatronError], top_file: str | None = None) -> Matches:
    from natron.target.top import match_top

    pinned = ctx.opts.saltenv
    matches: Matches = {}
    for saltenv, targets in _Tops(ctx, tree, faults, top_file).merged().items():
        listings = [(expression, target) for expression, each in targets.items() for target in each]
        for expression, (entries, source) in listings if pinned in (None, "", saltenv) else ():
            where = partial(source.position, saltenv, expression)
            try:
                own = match_top({expression: entries}, ctx.opts.id, ctx.grains, ctx.pillar, ctx.opts.nodegroups)
            except NatronError as fault:
                fault.position = where()
                faults.append(fault)
                continue
            for entry in own:
                listed = partial(where, entries.index(entry)) if isinstance(entries, list) else where
                for env, name in entry.items() if isinstance(entry, dict) else [(saltenv, entry)]:
                    if isinstance(name, str | int) and not isinstance(name, bool):
                        matches.setdefault(str(env), {}).setdefault(str(name), listed)
                    elif env != "ignore_missing":
                        faults.append(source.fault("This entry is not an SLS name", saltenv, expression, hint=_SHAPE))
    for saltenv, names in _master_tops(ctx).items():  # As in Salt, a pinned environment does not narrow these.
        listed_here = matches.get(saltenv, {})
        added: dict[str, Where] = {str(name): lambda: None for name in names}
        matches[saltenv] = (added | listed_here) if ctx.opts.master_tops_first else (listed_here | added)
    return matches


def all_listed(ctx: Context, tree: Tree) -> Iterator[tuple[str, str, Where]]:
    """The environment, name and place of each SLS that the top files name, whatever its target."""
    for saltenv, targets in _Tops(ctx, tree, [], None).merged().items():
        for expression, (entries, source) in ((key, target) for key, each in targets.items() for target in each):
            for index, entry in enumerate(entries if isinstance(entries, list) else ()):
                if isinstance(entry, str):
                    yield saltenv, entry, partial(source.position, saltenv, expression, index)


def _master_tops(ctx: Context) -> dict[str, list[Any]]:
    if ctx.master:
        return ctx.master.ask(GetTops()) or {}
    if not ctx.opts.master_tops:
        return {}
    from natron.pillar.scope import PillarScope
    from natron.pillar.tops import external_tops

    return external_tops(PillarScope(ctx, ctx.fileserver, None, lambda kind, family: None))


class _Tops:
    """The top files that count, merged by `top_file_merging_strategy`."""

    def __init__(self, ctx: Context, tree: Tree, faults: list[NatronError], top_file: str | None) -> None:
        self._ctx = ctx
        self._tree = tree
        self._faults = faults
        name = top_file or ctx.opts.state_top or "top.sls"
        self._path = parse_salt_url(name, "base")[0] if name.startswith("salt://") else name

    def merged(self) -> _Sections:
        opts = self._ctx.opts
        strategy = opts.top_file_merging_strategy or "merge"
        if strategy not in ("merge", "same", "merge_all"):
            raise ConfigError(f"top_file_merging_strategy must be merge, same or merge_all, not '{strategy}'")
        tops = {saltenv: self._read(saltenv) for saltenv in self._envs()}
        merged: _Sections = dict(tops.get("base") or {}) if strategy == "merge" else {}
        fallback: _Sections = {}
        if strategy == "same" and None in tops.values() and not opts.saltenv:
            default = opts.default_top or "base"
            fallback = (tops[default] if default in tops else self._read(default)) or {}
        for saltenv, top in tops.items():
            if strategy == "merge_all":
                for section, targets in (top or {}).items():
                    for expression, target in targets.items():
                        merged.setdefault(section, {}).setdefault(expression, []).extend(target)
            elif own := (fallback if top is None else top).get(saltenv):
                merged.setdefault(saltenv, own)
        return merged

    def _envs(self) -> list[str]:
        if pinned := self._ctx.opts.saltenv or self._ctx.opts.state_top_saltenv:
            return [pinned]
        envs = list(dict.fromkeys(["base", *self._ctx.fileserver.envs()]))
        return [saltenv for saltenv in self._ctx.opts.env_order or envs if saltenv in envs]

    def _read(self, saltenv: str) -> _Sections | None:
        """One environment's top file with those that it includes; None if it has none."""
        if not self._ctx.fileserver.local_path(self._path, saltenv):
            return None
        sections: _Sections = {}
        paths = [self._path]
        for path in paths:
            try:
                rendered = self._ctx.renderer.render_sls(path, saltenv)
                included = self._take(rendered.data or {}, Source(rendered), sections, saltenv)
                paths += [each for each in included if each not in paths]
            except NatronError as fault:
                fault.message = f"The top file of environment '{saltenv}' is broken: {fault.message}"
                fault.code = fault.code or "render"
                self._faults.append(fault)
        return sections

    def _take(self, data: Any, source: Source, sections: _Sections, saltenv: str) -> list[str]:
        if not isinstance(data, dict):
            raise source.fault("it is not a dictionary of environments", hint=_SHAPE)
        for section, targets in data.items():
            if section == "include" or targets is None:
                continue
            if not isinstance(targets, dict):
                raise source.fault(f"'{section}' is not a dictionary of targets", section, hint=_SHAPE)
            for expression, entries in targets.items():
                if isinstance(entries, dict):
                    raise source.fault(f"'{expression}' is not a list of SLS names", section, expression, hint=_SHAPE)
                sections.setdefault(str(section), {})[expression] = [_Target(entries, source)]
        includes, paths = data.get("include") or [], []
        for name in map(str, includes if isinstance(includes, list) else [includes]):
            for sls in fnmatch.filter(self._tree.available(saltenv), name) if is_glob(name) else [name]:
                if (path := self._tree.path_of(sls, saltenv)) is None:
                    raise source.fault(f"the included top file '{sls}' does not exist", "include")
                paths.append(path)
        return paths
