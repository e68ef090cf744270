"""Lists the nodegroups that a minion belongs to."""

from __future__ import annotations

from natron.pillar.scope import PillarScope
from natron.target.matchers import compile_target


def nodegroups(scope: PillarScope, pillar_name: str | None = None) -> dict[str, list[str]]:
    names = groups_of(scope)
    return {pillar_name or "nodegroups": names} if names else {}


def groups_of(scope: PillarScope) -> list[str]:
    groups = scope.opts.nodegroups
    minion = scope.opts.id, scope.grains, scope.pillar
    return [name for name in groups if compile_target(name, "nodegroup", nodegroups=groups)(*minion)]
