"""`minion_blackout`, which the pillar or the grains set to stop a minion from running anything."""

from __future__ import annotations

import contextlib
import marshal
import os
from collections.abc import Mapping
from typing import Any

import natron
from natron.config import Config
from natron.errors import RefusedError
from natron.ports import CompiledPillar

_FORMAT = 2
RESTRICTIONS = ("minion_blackout", "minion_blackout_whitelist", "cmd_blacklist_glob", "cmd_whitelist_glob")
RESTRICTIONS_FILE = "pillar-brakes-v1"


def obey_blackout(fun: str, source: Mapping[str, Any]) -> None:
    """During a blackout only the pillar refresh that would end it, and listed functions, may run."""
    if not source.get("minion_blackout") or fun == "saltutil.refresh_pillar":
        return
    if fun not in (source.get("minion_blackout_whitelist") or ()):
        raise RefusedError(
            f"Minion in blackout mode: {fun} may not run",
            hint="Set minion_blackout to False and run saltutil.refresh_pillar, "
            "or add the function to minion_blackout_whitelist",
        )


def has_restrictions(opts: Config) -> bool:
    return os.path.lexists(os.path.join(opts.paths.state, RESTRICTIONS_FILE))


def pillar_unless_clear(opts: Config, grains: Mapping[str, Any]) -> CompiledPillar | None:
    """A masterless minion's pillar; None if it set no blackout last time and all that it read is as it was.

    Rendering would otherwise be half the cost of a call that never looks at the pillar. Only digests are stored.
    """
    from natron.pillar.inputs import Inputs, digest

    path = os.path.join(opts.paths.cache, "no-blackout")
    settings = digest([_FORMAT, natron.__version__, dict(opts)])
    with contextlib.suppress(OSError, EOFError, ValueError, TypeError), open(path, "rb") as file:
        seal, inputs = file.read(len(settings)), file.read()
        is_sound = seal == digest([settings, inputs]).encode() and not has_restrictions(
            opts
        )  # Only a render lifts them.
        if is_sound and Inputs(**marshal.loads(inputs)).unchanged(opts, grains):
            return None

    from natron.node.pillar import trace_pillar

    trace = trace_pillar(opts, opts.id, grains, saltenv=opts.saltenv)
    if trace.inputs.cacheable and not trace.pillar.data.get("minion_blackout"):
        with contextlib.suppress(OSError, ValueError):  # A record that cannot be written only costs time.
            from natron.host.files import Files

            opts.paths.ensure(opts.paths.cache)
            inputs = marshal.dumps(vars(trace.inputs))
            Files().write_atomically(path, digest([settings, inputs]).encode() + inputs)
    return trace.pillar
