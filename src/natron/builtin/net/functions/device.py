"""The session of a proxy minion, whatever its type."""

from __future__ import annotations

from typing import Any

from natron.builtin.net.session import device_of
from natron.sdk import Context, function


@function("device.status", read_only=True)
def status(ctx: Context) -> dict[str, Any]:
    """The session's state, its last error and its next retry. It answers at once, even while the device hangs.

    Example: natron exec edge1 device.status
    """
    return device_of(ctx).status()


@function("device.retry")
def retry(ctx: Context) -> bool:
    """Log in now, even after a refusal or during a back-off. An open session is closed first."""
    device_of(ctx).reconnect(ctx)
    return True
