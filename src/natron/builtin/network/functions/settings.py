"""Change the host name, and the ring buffers of an interface."""

from __future__ import annotations

import os
import re
import socket
from typing import Any

from natron.builtin.network import HostName
from natron.grains.probe import is_linux, pairs
from natron.host.lines import Line, TextFile
from natron.sdk import ArgumentError, Context, function

_RINGS = ("rx", "rx-mini", "rx-jumbo", "tx")


def renamed_hosts(data: bytes | None, old: str, new: str) -> bytes:
    """A hosts file in which the host's long and short names are the new ones. A namesake in another domain stays."""
    old = old.lower()
    short, new_short = old.partition(".")[0], new.partition(".")[0]

    def rename(line: Line) -> Line:
        entry, mark, comment = line.partition("#")
        address, *known = entry.lower().split() or [""]
        if short == "localhost" or not (old in known or address.startswith(("127.", "::1"))):
            return line
        names = {
            each: new if "." in new else new + each[len(short) :] for each in known if each.startswith(f"{short}.")
        }
        names[short] = new_short if names or short != old else new
        return line.changed(
            re.sub(r"(?<=\s)\S+", lambda name: names.get(name[0].lower(), name[0]), entry) + mark + comment
        )

    file = TextFile(data)
    return file.render(map(rename, file.lines))


@function("network.mod_hostname", exclusive=True)
def mod_hostname(ctx: Context, hostname: HostName) -> bool:
    """Set the host name, now and for later boots, and rename its entries in /etc/hosts."""
    old, doing = socket.gethostname(), "set the host name"
    if os.path.isdir("/run/systemd/system") and ctx.host.shell.which("hostnamectl"):
        ctx.run(["hostnamectl", "set-hostname", hostname]).check(doing)
    else:
        ctx.run(["hostname", hostname]).check(doing)
        if is_linux():
            ctx.files.write_atomically("/etc/hostname", f"{hostname}\n".encode())
        else:
            ctx.run(["sysrc", f"hostname={hostname}"]).check(doing)
    if (hosts := ctx.files.read_bytes("/etc/hosts")) and (renamed := renamed_hosts(hosts, old, hostname)) != hosts:
        ctx.files.write_atomically("/etc/hosts", renamed)
    return True


@function("network.get_bufsize", read_only=True)
def get_bufsize(ctx: Context, iface: HostName) -> dict[str, Any]:
    """Give the current and largest sizes of an interface's ring buffers. This needs Linux and ethtool."""
    listing = ctx.query(["ethtool", "-g", iface]).check(f"read the ring buffers of {iface}").stdout
    largest, _, now = listing.lower().partition("current hardware settings")
    sizes = {
        name.replace(" ", "-") + suffix: int(size)
        for text, suffix in ((largest, "-max"), (now, ""))
        for name, size in pairs(text, ":").items()
        if size.isdecimal()
    }
    return {"result": True, **sizes}


@function("network.mod_bufsize")
def mod_bufsize(ctx: Context, iface: HostName, **sizes: Any) -> dict[str, Any]:
    """Set the sizes `rx`, `rx-mini`, `rx-jumbo` or `tx` of an interface's ring buffers, with ethtool."""
    if not sizes or not all(ring in _RINGS and str(size).isdecimal() for ring, size in sizes.items()):
        raise ArgumentError(f"network.mod_bufsize takes a whole number for one or more of {', '.join(_RINGS)}")
    words = [str(word) for pair in sizes.items() for word in pair]
    ctx.run(["ethtool", "-G", iface, *words]).check(f"set the ring buffers of {iface}")
    return {"result": True, "comment": " ".join(words)}
