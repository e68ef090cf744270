"""Pillar top files, merged into one."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from natron.errors import NatronError, PillarError, Position, did_you_mean
from natron.pillar.scope import PillarScope
from natron.target.matchers import UnknownNodegroup, compile_target
from natron.target.top import check_entry

if TYPE_CHECKING:
    from natron.render.renderer import Rendered

_OPTIONS = ("match", "order", "ignore_missing")


class _Target(NamedTuple):
    names: dict[str, int]
    """Each SLS name, with its place in the target's list."""
    match: str
    order: int
    ignore_missing: bool
    where: functools.partial[Position]
    names_matcher: bool

    @property
    def entries(self) -> list[Any]:
        return [*([{"match": self.match}] if self.names_matcher else []), *self.names]


class Top:
    """Targets by environment. A target that a later file repeats is replaced."""

    def __init__(self) -> None:
        self._targets: dict[str, dict[str, _Target]] = {}

    def envs(self) -> list[str]:
        return list(self._targets)

    def as_data(self) -> dict[str, dict[str, list[Any]]]:
        return {
            saltenv: {expression: target.entries for expression, target in targets.items()}
            for saltenv, targets in self._targets.items()
        }

    def add(self, rendered: Rendered) -> list[str]:
        """Take in one file, and give the names of the top files that it includes."""
        sections = dict(_mapping(rendered.data, "environments", functools.partial(rendered.position)))
        includes = sections.pop("include", None) or []
        for saltenv, targets in sections.items():
            section = functools.partial(rendered.position, saltenv)
            for target, entries in _mapping(targets, "targets", section).items():
                parsed = _target(entries, functools.partial(section, target))
                self._targets.setdefault(str(saltenv), {})[str(target)] = parsed
        return [str(name) for name in (includes if isinstance(includes, list) else [includes])]

    def matches(
        self, saltenv: str, scope: PillarScope, errors: list[NatronError]
    ) -> Iterator[tuple[str, bool, functools.partial[Position]]]:
        """Each SLS name for this minion, whether it may be missing, and where it is listed."""
        targets = self._targets[saltenv]
        optional = {name for target in targets.values() if target.ignore_missing for name in target.names}
        seen = set()
        for expression, target in sorted(targets.items(), key=lambda item: item[1].order):
            try:
                matched = _selects(expression, target.match, scope)
            except UnknownNodegroup:
                continue  # One top file often serves several masters, each with its own groups.
            except NatronError as error:
                errors.append(PillarError(error.message, hint=error.hint, position=target.where()))
                continue
            for name, index in target.names.items() if matched else ():
                if name not in seen:
                    seen.add(name)
                    yield name, name in optional, functools.partial(target.where, index)


def _selects(expression: str, match: str, scope: PillarScope) -> bool:
    matcher = compile_target(expression, match, nodegroups=scope.opts.nodegroups)
    return matcher(scope.opts.id, scope.grains, scope.pillar)


def _mapping(data: Any, of: str, where: functools.partial[Position]) -> dict[Any, Any]:
    if data and not isinstance(data, dict):
        raise PillarError(
            f"Expected a dictionary of {of}", position=where(), hint="A top file reads: base: {'*': [name]}"
        )
    return data or {}


def _target(entries: Any, where: functools.partial[Position]) -> _Target:
    names: dict[str, int] = {}
    options: dict[str, Any] = {}
    for index, entry in enumerate(entries if isinstance(entries, list) else [entries]):
        if isinstance(entry, dict):
            for key in entry.keys() - _OPTIONS:
                hint = did_you_mean(str(key), _OPTIONS) or f"List SLS names, or one of {', '.join(_OPTIONS)}"
                raise PillarError(f"A target has no option '{key}'", position=where(index), hint=hint)
            options |= entry
        elif entry is not None:
            try:
                check_entry(entry)
            except NatronError as error:
                raise PillarError(error.message, hint=error.hint, position=where(index)) from None
            names.setdefault(str(entry), index)
    try:
        order = int(options.get("order", 0))
    except (TypeError, ValueError):
        raise PillarError("A target's order must be a whole number", position=where()) from None
    match, is_optional = options.get("match", "compound"), bool(options.get("ignore_missing"))
    return _Target(names, match, order, is_optional, where, "match" in options)
