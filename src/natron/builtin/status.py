"""The machine's load and counters. Their keys are the kernel's own, so they differ between Linux and FreeBSD."""

from __future__ import annotations

import contextlib
import os
import time
from datetime import UTC, datetime
from fnmatch import fnmatch
from typing import Any, Literal

from natron.grains.probe import is_linux, pairs, read
from natron.sdk import Context, Plan, ReadContext, function, state
from natron.sdk.keywords import setting
from natron.sdk.onestep import verdict

_DISK_COUNTERS = (
    *("reads_issued", "reads_merged", "sectors_read", "ms_spent_reading", "writes_completed", "writes_merged"),
    *("sectors_written", "ms_spent_writing", "io_in_progress", "ms_spent_in_io", "weighted_ms_spent_in_io"),
)
_LINK_COUNTERS = (
    *(f"rx_{name}" for name in ("bytes", "packets", "errs", "drop", "fifo", "frame", "compressed", "multicast")),
    *(f"tx_{name}" for name in ("bytes", "packets", "errs", "drop", "fifo", "colls", "carrier", "compressed")),
)
_ALL = (
    "cpuinfo",
    "cpustats",
    "diskstats",
    "diskusage",
    "loadavg",
    "meminfo",
    "netdev",
    "netstats",
    "uptime",
    "vmstats",
    "w",
)


def _rows(path: str) -> list[list[str]]:
    return [line.split() for line in read(path).splitlines() if line]


def _sysctls(ctx: ReadContext, *names: str) -> dict[str, Any]:
    found = pairs(ctx.query(["sysctl", "-e", *names]).check("read the kernel's counters").stdout, "=")
    return {key: int(value) if value.isdecimal() else value for key, value in found.items()}


@function("status.time", read_only=True)
def time_(ctx: ReadContext, format: str = "%A, %d. %B %Y %I:%M%p") -> str:
    """Give the local time in a `strftime` format."""
    return datetime.now().strftime(format)


@function("status.uptime", read_only=True)
def uptime(ctx: ReadContext) -> dict[str, Any]:
    """Give how long the machine has been up, and how many users are logged in.

    Example: natron exec '*' status.uptime
    """
    import psutil

    booted = psutil.boot_time()
    seconds = int(time.time() - booted)
    return {
        "seconds": seconds,
        "since_iso": datetime.fromtimestamp(booted, UTC).replace(tzinfo=None).isoformat(timespec="microseconds"),
        "since_t": int(booted),
        "days": seconds // 86400,
        "time": f"{seconds % 86400 // 3600}:{seconds % 3600 // 60}",
        "users": len(psutil.users()),
    }


@function("status.loadavg", read_only=True)
def loadavg(ctx: ReadContext) -> dict[str, float]:
    """Give the load averages."""
    return dict(zip(("1-min", "5-min", "15-min"), os.getloadavg(), strict=True))


@function("status.nproc", read_only=True)
def nproc(ctx: ReadContext) -> int:
    """Count the processors."""
    return os.cpu_count() or 1


@function("status.version", read_only=True)
def version(ctx: ReadContext) -> str:
    """Give the kernel's description of its version."""
    return read("/proc/version") if is_linux() else os.uname().version


@function("status.meminfo", read_only=True)
def meminfo(ctx: ReadContext) -> dict[str, Any]:
    """Give the use of memory."""
    if not is_linux():
        return _sysctls(ctx, "vm.stats.vm")
    return {
        name.rstrip(":"): dict(zip(("value", "unit"), rest, strict=False)) for name, *rest in _rows("/proc/meminfo")
    }


@function("status.vmstats", read_only=True)
def vmstats(ctx: ReadContext) -> dict[str, Any]:
    """Give the counters of virtual memory."""
    return {name: int(value) for name, value in _rows("/proc/vmstat")} if is_linux() else _sysctls(ctx, "vm.stats")


@function("status.cpuinfo", read_only=True)
def cpuinfo(ctx: ReadContext) -> dict[str, Any]:
    """Describe the last processor."""
    if not is_linux():
        return _sysctls(ctx, "hw.model", "hw.ncpu")
    lines = (line.partition(":") for line in read("/proc/cpuinfo").splitlines() if line)
    return {key.strip(): value.split() if key.strip() == "flags" else value.strip() for key, _, value in lines}


@function("status.cpustats", read_only=True)
def cpustats(ctx: ReadContext) -> dict[str, Any]:
    """Give the ticks that the processors have spent in each mode, and the counts of interrupts and switches."""
    if not is_linux():
        ticks = map(int, _sysctls(ctx, "kern.cp_time")["kern.cp_time"].split())
        return {"cpu": dict(zip(("user", "nice", "system", "irq", "idle"), ticks, strict=True))}
    found: dict[str, Any] = {}
    for name, *words in _rows("/proc/stat"):
        first, *rest = map(int, words)
        if name == "cpu":
            modes = ("user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal")
            found[name] = dict(zip(modes, (first, *rest), strict=False))
        elif name in ("intr", "softirq"):
            found[name] = {"total": first, "irqs" if name == "intr" else "softirqs": rest}
        else:
            found[name] = first
    return found


@function("status.diskstats", read_only=True)
def diskstats(ctx: ReadContext) -> dict[str, Any]:
    """Give the reads and writes of each block device."""
    if not is_linux():
        import psutil

        return {name: each._asdict() for name, each in psutil.disk_io_counters(True).items()}
    return {
        name: {"major": int(major), "minor": int(minor), "device": name}
        | dict(zip(_DISK_COUNTERS, map(int, rest), strict=False))
        for major, minor, name, *rest in _rows("/proc/diskstats")
    }


@function("status.diskusage", read_only=True)
def diskusage(ctx: ReadContext, *args: Any) -> dict[str, dict[str, int]]:
    """Give the free and total bytes of every file system, or at some paths, or of some types such as `ext?`."""
    import psutil

    paths = [str(each) for each in args if str(each).startswith("/")]
    types = [str(each) for each in args if str(each) not in paths] if args else ["*"]
    mounts = [
        each.mountpoint for each in psutil.disk_partitions(True) if any(fnmatch(each.fstype, one) for one in types)
    ]
    found = {}
    for path in (*paths, *mounts):
        with contextlib.suppress(*[OSError] * (path not in paths)):
            stats = os.statvfs(path)
            found[path] = {"available": stats.f_bavail * stats.f_frsize, "total": stats.f_blocks * stats.f_frsize}
    return found


@function("status.netdev", read_only=True)
def netdev(ctx: ReadContext) -> dict[str, Any]:
    """Give the traffic of each interface."""
    if not is_linux():
        import psutil

        keys = ("tx_bytes", "rx_bytes", "tx_packets", "rx_packets", "rx_errs", "tx_errs", "rx_drop", "tx_drop")
        return {
            name: {"iface": name, **dict(zip(keys, each, strict=True))}
            for name, each in psutil.net_io_counters(True).items()
        }
    lines = (line.rpartition(":") for line in read("/proc/net/dev").splitlines()[2:])
    return {
        name.strip(): {"iface": name.strip(), **dict(zip(_LINK_COUNTERS, map(int, counters.split()), strict=True))}
        for name, _, counters in lines
    }


@function("status.netstats", read_only=True)
def netstats(ctx: ReadContext) -> dict[str, Any]:
    """Give the counters of each network protocol."""
    if not is_linux():
        import json

        return json.loads(ctx.query(["netstat", "-s", "--libxo", "json"]).check().stdout)["statistics"]
    rows = _rows("/proc/net/netstat")
    tables = zip(rows[::2], rows[1::2], strict=True)
    return {names[0].rstrip(":"): dict(zip(names[1:], map(int, values[1:]), strict=True)) for names, values in tables}


@function("status.w", read_only=True)
def w(ctx: ReadContext) -> list[dict[str, str]]:
    """Describe who is logged in, and what they are doing."""
    listing = ctx.query(["w"]).check("list the users").stdout.splitlines()
    heading, *lines = listing if listing[0].startswith("USER") else listing[1:]  # BusyBox's has no line of uptime.
    keys = [key.rstrip("@").lower() for key in heading.split()]
    if keys[-2:] == ["time", "host"]:  # BusyBox's time has spaces, as in Nov 27 10:00:00.
        rows = (line.split() for line in lines)
        return [dict(zip(keys, [*row[:3], " ".join(row[3:6]), " ".join(row[6:])], strict=False)) for row in rows]
    return [dict(zip(keys, line.split(None, len(keys) - 1), strict=False)) for line in lines]


@function("status.procs", read_only=True)
def procs(ctx: ReadContext) -> dict[str, dict[str, str]]:
    """Give the user and command of each process, by id."""
    from natron.builtin.ps import command_lines

    return {str(pid): {"user": user, "cmd": command} for pid, user, command in command_lines()}


@function("status.pid", read_only=True)
def pid(ctx: ReadContext, sig: str) -> str:
    """Give the ids of the processes whose command line matches a pattern, one on each line."""
    from natron.builtin.ps import command_lines, compiled

    search = compiled(sig).search
    return "\n".join(str(each) for each, _, command in command_lines() if each != os.getpid() and search(command))


@function("status.all_status", read_only=True)
def all_status(ctx: Context) -> dict[str, Any]:
    """Give the answers of all the status functions that count something."""
    return {name: ctx.call(f"status.{name}") for name in _ALL}


@function("status.custom", read_only=True)
def custom(ctx: Context) -> dict[str, Any]:
    """Give the items listed in settings such as `status.meminfo.custom: [MemFree]`."""
    chosen = {name: keys for name in _ALL if (keys := setting(ctx, f"status.{name}.custom"))}
    answers = {name: ctx.call(f"status.{name}") for name in chosen}
    return {key: answers[name].get(key, "UNKNOWN") for name, keys in chosen.items() for key in keys}


@state("status.loadavg", manages=[])
def load_is_within(
    ctx: ReadContext,
    name: Literal["1-min", "5-min", "15-min"],
    maximum: float | None = None,
    minimum: float | None = None,
) -> Plan:
    """Fail unless a load average is within the limits."""
    load = loadavg(ctx)[name]
    if maximum is not None and load > maximum:
        return verdict(False, f"Load avg above maximum of {maximum:g} at {load}", load)
    if minimum is not None and load < minimum:
        return verdict(False, f"Load avg is below minimum of {minimum:g} at {load}", load)
    return verdict(True, "Load avg in acceptable range", load)


@state("status.process", manages=[])
def process_is_running(ctx: ReadContext, name: str) -> Plan:
    """Fail unless some process has a command line that matches the pattern `name`."""
    from natron.builtin.ps import own_processes

    own = own_processes()
    pids = "\n".join(each for each in pid(ctx, name).split() if int(each) not in own)
    return verdict(bool(pids), f'Process signature "{name}" {"was" if pids else "not"} found ', pids or {})
