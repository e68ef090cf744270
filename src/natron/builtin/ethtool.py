"""The settings of a network card, until the next boot. Names are ethtool's own, with `_` or `-`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from natron.builtin.network import HostName
from natron.errors import did_you_mean
from natron.grains.probe import pairs
from natron.sdk import (
    ArgumentError,
    CommandError,
    Context,
    Footprint,
    Missing,
    Plan,
    ReadContext,
    Reversal,
    function,
    state,
)
from natron.sdk.onestep import one_step

Settings = dict[str, int | bool]
_SHORT_NAMES = {
    "rx": "rx_checksumming",
    "tx": "tx_checksumming",
    "sg": "scatter_gather",
    "tso": "tcp_segmentation_offload",
    "gso": "generic_segmentation_offload",
    "gro": "generic_receive_offload",
    "lro": "large_receive_offload",
}


class Group(NamedTuple):
    """The settings that one of ethtool's options shows, and that its capital sets."""

    name: str
    option: str
    setter: str

    def read(self, ctx: ReadContext, device: str) -> Settings:
        done = ctx.query(["ethtool", f"-{self.option}", device])
        if "no such device" in done.stderr.lower() or "no device matches" in done.stderr:
            raise Missing(f"There is no interface {device}")
        listing = done.check(f"read the {self.name} settings of {device}").stdout.lower()
        listing = re.sub(r"adaptive rx: (\S+) +tx:", r"adaptive rx: \1\nadaptive tx:", listing)
        largest, _, now = listing.replace("autonegotiate", "autoneg").rpartition("current hardware settings")
        return {
            re.sub("[ -]", "_", key) + suffix: int(word) if word.isdecimal() else word == "on"
            for text, suffix in ((largest, "_max"), (now, ""))
            for key, value in pairs(text, ":").items()
            if (word := value.partition(" ")[0]).isdecimal() or word in ("on", "off")
        }

    def differences(self, have: Settings, given: Mapping[str, Any]) -> Settings:
        wanted: Settings = {}
        for spelt, value in given.items():
            key = spelt.replace("-", "_")
            key = _SHORT_NAMES.get(key, key) if self.name == "offload" else key
            value = have.get(f"{key}_max", value) if value == "max" else {"on": True, "off": False}.get(value, value)
            if key not in have and value:
                raise ArgumentError(f"The interface has no {self.name} setting '{key}'", hint=did_you_mean(key, have))
            if not isinstance(value, int) and not str(value).isdecimal():
                raise ArgumentError(f"'{spelt}' must be a number, on or off")
            if have.get(key, 0) != int(value):
                wanted[key] = type(have[key])(int(value))
        return wanted

    def write(self, ctx: Context, device: str, given: Mapping[str, Any]) -> Settings:
        if wanted := self.differences(self.read(ctx, device), given):
            short = {long: name for name, long in _SHORT_NAMES.items()}
            argv = ["ethtool", f"-{self.option.upper()}", device]
            for key, value in wanted.items():
                argv += [
                    short.get(key, key.replace("_", "-")),
                    ("off", "on")[value] if isinstance(value, bool) else str(value),
                ]
            ctx.run(argv).check(f"change the {self.name} settings of {device}")
        if ignored := self.differences(now := self.read(ctx, device), wanted):
            raise CommandError(f"The driver of {device} did not take {', '.join(ignored)}")
        return now

    def plan(self, ctx: ReadContext, device: str, given: Mapping[str, Any]) -> Plan:
        have, subject = self.read(ctx, device), f"Device {device} {self.name} settings"
        if not (wanted := self.differences(have, {key: given[key] for key in given if not key.startswith("__")})):
            return Plan(settled=f"{subject} are up to date.")
        old = {key: have[key] for key in wanted}
        return one_step(
            lambda ctx: self.write(ctx, device, wanted),
            f"{subject} are set to be updated.",
            f"{subject} updated.",
            {f"ethtool_{self.name}": "\n".join(f"{key}: {value}" for key, value in wanted.items())},
            Reversal(f"Restore the {self.name} settings of {device}", self.setter, [device], old),
            Footprint(),
        )


_RING = Group("ring", "g", "ethtool.set_ring")
_COALESCE = Group("coalesce", "c", "ethtool.set_coalesce")
_OFFLOAD = Group("offload", "k", "ethtool.set_offload")
_PAUSE = Group("pause", "a", "ethtool.set_pause")


@function("ethtool.show_driver", read_only=True)
def show_driver(ctx: ReadContext, devname: HostName) -> dict[str, str]:
    """An interface's driver, and its place on the bus."""
    found = pairs(ctx.query(["ethtool", "-i", devname]).check(f"read the driver of {devname}").stdout, ":")
    return {"driver": found["driver"], "bus_info": found["bus-info"]}


@function("ethtool.show_ring", read_only=True)
def show_ring(ctx: ReadContext, devname: HostName) -> Settings:
    """The sizes of an interface's ring buffers, and the largest that each can have."""
    return _RING.read(ctx, devname)


@function("ethtool.set_ring")
def set_ring(ctx: Context, devname: HostName, **kwargs: Any) -> Settings:
    """Set the ring buffers `rx`, `rx_mini`, `rx_jumbo` or `tx` to a size, or to `max`."""
    return _RING.write(ctx, devname, kwargs)


@state("ethtool.ring", manages="ring buffers")
def ring(ctx: ReadContext, name: HostName, **kwargs: Any) -> Plan:
    """Keep the ring buffers `rx`, `rx_mini`, `rx_jumbo` or `tx` at a size, or at `max`."""
    return _RING.plan(ctx, name, kwargs)


@function("ethtool.show_coalesce", read_only=True)
def show_coalesce(ctx: ReadContext, devname: HostName) -> Settings:
    """How an interface gathers its interrupts."""
    return _COALESCE.read(ctx, devname)


@function("ethtool.set_coalesce")
def set_coalesce(ctx: Context, devname: HostName, **kwargs: Any) -> Settings:
    """Set how an interface gathers its interrupts, such as `rx_usecs` or `adaptive_rx`."""
    return _COALESCE.write(ctx, devname, kwargs)


@state("ethtool.coalesce", manages="interrupt settings")
def coalesce(ctx: ReadContext, name: HostName, **kwargs: Any) -> Plan:
    """Keep an interface's settings for gathering interrupts, such as `rx_usecs` or `adaptive_rx`."""
    return _COALESCE.plan(ctx, name, kwargs)


@function("ethtool.show_offload", "ethtool.show_features", read_only=True)
def show_offload(ctx: ReadContext, devname: HostName) -> Settings:
    """Whether each of an interface's features is on."""
    return _OFFLOAD.read(ctx, devname)


@function("ethtool.set_offload", "ethtool.set_feature")
def set_offload(ctx: Context, devname: HostName, **kwargs: Any) -> Settings:
    """Turn features of an interface on or off.

    Example: natron exec '*' ethtool.set_offload eth0 tcp_segmentation_offload=off
    """
    return _OFFLOAD.write(ctx, devname, kwargs)


@state("ethtool.offload", manages="offload settings")
def offload(ctx: ReadContext, name: HostName, **kwargs: Any) -> Plan:
    """Keep features of an interface, such as `tcp_segmentation_offload`, on or off."""
    return _OFFLOAD.plan(ctx, name, kwargs)


@function("ethtool.show_pause", read_only=True)
def show_pause(ctx: ReadContext, devname: HostName) -> Settings:
    """An interface's flow control."""
    return _PAUSE.read(ctx, devname)


@function("ethtool.set_pause")
def set_pause(ctx: Context, devname: HostName, **kwargs: Any) -> Settings:
    """Turn an interface's flow control, `autoneg`, `rx` or `tx`, on or off."""
    return _PAUSE.write(ctx, devname, kwargs)


@state("ethtool.pause", manages="flow control")
def pause(ctx: ReadContext, name: HostName, **kwargs: Any) -> Plan:
    """Keep an interface's flow control, `autoneg`, `rx` or `tx`, on or off."""
    return _PAUSE.plan(ctx, name, kwargs)
