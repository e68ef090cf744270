"""The minion's own service, and the keys of a master on the same machine."""

from __future__ import annotations

from typing import Any

from natron.sdk import CommandError, Context, function

_SERVICE = "natron-minion"


@function("minion.list")
def list_keys(ctx: Context) -> dict[str, list[str]]:
    """List the accepted, pending, rejected and denied keys of the master that runs on this machine.

    Example: {% for id in salt['minion.list']()['minions'] %}
    """
    keys = ctx.call("saltutil.wheel", "key.list_all")["return"]
    return {kind: keys[kind] for kind in ("minions", "minions_pre", "minions_rejected", "minions_denied")}


@function("minion.restart")
def restart(ctx: Context) -> dict[str, Any]:
    """Restart the service natron-minion. This job outlives the restart, and returns after it."""
    if not ctx.call("service.restart", _SERVICE):
        raise CommandError(f"The service {_SERVICE} did not restart")
    return {"comment": f"Restarted the service {_SERVICE}", "retcode": 0}
