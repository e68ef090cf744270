"""The proxy types that have no device behind them."""

from __future__ import annotations

from typing import Any

from natron.devices.driver import Driver
from natron.ports import RenderScope


class ControlDriver(Driver):
    """`deltaproxy`: the minion whose `ids` name the devices of its process."""

    def open(self, scope: RenderScope) -> Any:
        return self


class DummyDriver(ControlDriver):
    """`dummy`: for trying out targeting, schedules and load."""

    def configured_grains(self) -> dict[str, Any]:
        return {"dummy_grain_1": "one", "dummy_grain_2": "two", "dummy_grain_3": "three"}
