"""`master_tops`: states assigned to a minion by something other than a top file."""

from __future__ import annotations

from typing import Any

from natron.data.yamlio import load_yaml
from natron.errors import CompileError, ConfigError, NatronError
from natron.pillar.scope import PillarScope
from natron.pillar.sources.command import output_for
from natron.pillar.sources.reclass import applications


def external_tops(scope: PillarScope) -> dict[str, list[Any]]:
    """SLS names by environment. A source that fails raises, so that a highstate never runs with states missing."""
    sources = scope.opts.master_tops
    if not isinstance(sources, dict):
        raise ConfigError("The master_tops setting is malformed", hint="Write a dictionary of 'name: settings'")
    tops: dict[str, list[Any]] = {}
    for name, settings in sources.items():
        try:
            for saltenv, names in _assigned(scope, name, settings).items():
                listed = tops.setdefault(str(saltenv), [])
                listed += [each for each in ([names] if isinstance(names, str) else names) if each not in listed]
        except NatronError as error:
            raise CompileError(f"master_tops {name} failed: {error.message}", hint=error.hint) from None
        except Exception as error:  # A user's own code may raise anything.
            raise CompileError(f"master_tops {name} failed: {type(error).__name__}: {error}") from None
    return tops


def _assigned(scope: PillarScope, name: str, settings: Any) -> dict[str, Any]:
    if users := scope.plugin("tops", f"{name}.top"):
        return users(opts=scope.opts, grains=dict(scope.grains)) or {}
    if name == "reclass":
        return applications(scope, settings)
    if name != "ext_nodes":
        raise ConfigError(
            scope.why_missing("tops", name) or "there is no such source",
            hint=f"Use ext_nodes or reclass, or put {name}.py in the tops folder of extension_modules",
        )
    node = load_yaml(output_for(scope.opts.id, f'{settings} "$NATRON_MINION_ID"'), "<the command's output>") or {}
    if not isinstance(node, dict):
        raise CompileError("its command must print a dictionary with 'classes'")
    return {node.get("environment", "base"): node["classes"]} if node.get("classes") else {}
