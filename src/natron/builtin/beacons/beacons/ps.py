"""Processes, by name."""

from __future__ import annotations

from typing import Any

from natron.builtin.beacons.offering import Event, mapping, offer, only
from natron.sdk import Context


def _read(given: dict[str, Any]) -> dict[str, str]:
    only(given, "processes")
    wanted = {name: str(state).lower() for name, state in mapping(given, "processes").items()}
    for name, state in wanted.items():
        if state not in ("running", "stopped"):
            raise ValueError(f"The state of {name} must be running or stopped")
    return wanted


@offer("ps", _read)
def poll(ctx: Context, wanted: dict[str, str]) -> list[Event]:
    """Report each process while it is in the state that is named for it."""
    import psutil

    processes = (process.info for process in psutil.process_iter(["name", "status"]))
    running = {each["name"] for each in processes if each["status"] != psutil.STATUS_ZOMBIE}
    return [{name: state.title()} for name, state in wanted.items() if (name in running) == (state == "running")]
