"""Drives the master of this machine from Python. The names here are public and stay compatible across releases.

from natron.client import Client

with Client() as natron:
    for minion, result in natron.run("web*", "cmd.run", ["uptime"]).items():
        print(minion, result.state, result.value)
"""

from typing import TYPE_CHECKING, Any

from natron.client._blocking import Client
from natron.client._values import Event, JobOptions, NoMatchError, Progress, Result, Started
from natron.errors import AuthenticationError, CommandError, LinkError, NatronError, RefusedError

if TYPE_CHECKING:
    from natron.client._asynchronous import AsyncClient

__all__ = [
    "AsyncClient",
    "AuthenticationError",
    "Client",
    "CommandError",
    "Event",
    "JobOptions",
    "LinkError",
    "NatronError",
    "NoMatchError",
    "Progress",
    "RefusedError",
    "Result",
    "Started",
]


def __getattr__(name: str) -> Any:
    if name != "AsyncClient":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from natron.client._asynchronous import AsyncClient  # Importing asyncio would slow every short script.

    return AsyncClient
