"""Processes, and the machine's use of processors, memory, disks and network."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Iterator
from typing import Any

import psutil

from natron.sdk import (
    AbsPath,
    ArgumentError,
    CommandError,
    Context,
    Irreversible,
    Names,
    Plan,
    ReadContext,
    function,
    state,
)
from natron.sdk.onestep import one_step

_EXIT_WAIT = 30


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {key: _plain(each) for key, each in value._asdict().items()}
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return getattr(value, "value", value)


def compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise ArgumentError(f"{pattern!r} is not a valid pattern: {error}") from None


def command_lines() -> Iterator[tuple[int, str, str]]:
    """Each process's id, user and command."""
    for process in psutil.process_iter(["username", "name", "cmdline"]):
        yield (
            process.pid,
            process.info["username"],
            " ".join(process.info["cmdline"] or ()) or f"[{process.info['name']}]",
        )


def own_processes() -> set[int]:
    """This job and what started it. Their command lines may hold the pattern that is sought."""
    return {os.getpid(), *(each.pid for each in psutil.Process().parents())}


def _matching(pattern: str, user: str | None, full: bool, is_regex: bool = False) -> Iterator[psutil.Process]:
    search = compiled(pattern if is_regex else re.escape(pattern)).search
    for process in psutil.process_iter(["username", "cmdline" if full else "name"]):
        text = " ".join(process.info["cmdline"] or ()) if full else process.info["name"] or ""
        # This job's own command line holds the pattern.
        if process.pid != os.getpid() and user in (None, process.info["username"]) and search(text):
            yield process


def _signal(process: psutil.Process, signal: int) -> bool:
    try:
        process.send_signal(signal)
    except psutil.NoSuchProcess:
        return False
    except (psutil.Error, OSError, ValueError, OverflowError) as error:
        raise CommandError(f"Cannot send the signal {signal} to process {process.pid}: {error}") from None
    return True


@function("ps.top", read_only=True)
def top(ctx: ReadContext, num_processes: int = 5, interval: float = 3) -> list[dict[str, Any]]:
    """Describe the processes that used the most processor time during `interval` seconds.

    Example: natron exec '*' ps.top 3
    """

    def used() -> dict[psutil.Process, float]:
        return {
            each: sum(times[:2]) for each in psutil.process_iter(["cpu_times"]) if (times := each.info["cpu_times"])
        }

    before = used()
    time.sleep(max(interval, 0))
    after, found = used(), list[dict[str, Any]]()
    for process in sorted(after, key=lambda each: before.get(each, 0) - after[each]):
        if len(found) >= num_processes:
            break
        with contextlib.suppress(psutil.Error), process.oneshot():
            identity = {"cmd": process.cmdline() or process.name(), "user": process.username(), "pid": process.pid}
            use = {"cpu": _plain(process.cpu_times()), "mem": _plain(process.memory_info())}
            found.append(identity | {"status": process.status(), "create_time": process.create_time()} | use)
    return found


@function("ps.get_pid_list", read_only=True)
def get_pid_list(ctx: ReadContext) -> list[int]:
    """List the ids of all processes."""
    return psutil.pids()


@function("ps.proc_info", read_only=True)
def proc_info(ctx: ReadContext, pid: int, attrs: Names | None = None) -> dict[str, Any]:
    """Describe a process by all of psutil's attributes, or by some."""
    try:
        return _plain(psutil.Process(pid).as_dict(attrs))
    except (psutil.Error, ValueError) as error:
        raise CommandError(f"Cannot describe process {pid}: {error}") from None


@function("ps.kill_pid")
def kill_pid(ctx: Context, pid: int, signal: int = 15) -> bool:
    """Send a signal to a process. Give False if there is no such process."""
    if pid <= 0:
        raise ArgumentError(f"{pid} is not the id of a process")
    try:
        return _signal(psutil.Process(pid), signal)
    except psutil.NoSuchProcess:
        return False


@function("ps.pgrep", read_only=True)
def pgrep(
    ctx: ReadContext, pattern: str, user: str | None = None, full: bool = False, pattern_is_regex: bool = False
) -> list[int] | None:
    """List the processes whose name, or with `full` whose command line, holds some text. None if there are none.

    Example: natron exec 'web*' ps.pgrep nginx
    """
    return [process.pid for process in _matching(pattern, user, full, pattern_is_regex)] or None


@function("ps.pkill")
def pkill(ctx: Context, pattern: str, user: str | None = None, signal: int = 15, full: bool = False) -> Any:
    """Send a signal to the processes that `ps.pgrep` finds."""
    if not pattern and not user:
        raise ArgumentError("An empty pattern would match every process")
    killed = [process.pid for process in list(_matching(pattern, user, full)) if _signal(process, signal)]
    return {"killed": killed} if killed else None


@function("ps.status", read_only=True)
def status(ctx: ReadContext, status: Names) -> list[dict[str, Any]]:
    """List the processes in any of some states, such as `running` or `zombie`."""
    found = psutil.process_iter(["name", "status"])
    return [{"pid": each.pid, "name": each.info["name"]} for each in found if each.info["status"] in status]


def _lines_with(ctx: ReadContext, argv: list[str], text: str) -> list[Any]:
    return [text, [line for line in ctx.query(argv).check().stdout.splitlines() if text in line]]


@function("ps.psaux", read_only=True)
def psaux(ctx: ReadContext, name: str) -> list[Any]:
    """Give the lines of `ps aux` that match a pattern."""
    search, own = compiled(name).search, str(os.getpid())
    lines = ctx.query(["ps", "auxww"]).check().stdout.splitlines()[1:]
    return [name, [line for line in lines if search(line) and line.split()[1] != own]]


@function("ps.netstat", read_only=True)
def netstat(ctx: ReadContext, name: str) -> list[Any]:
    """Give the lines of `netstat -nap` that hold some text."""
    return _lines_with(ctx, ["netstat", "-nap"], name)


@function("ps.ss", read_only=True)
def ss(ctx: ReadContext, name: str) -> list[Any]:
    """Give the lines of `ss -neap` that hold some text."""
    return _lines_with(ctx, ["ss", "-neap"], name)


@function("ps.lsof", read_only=True)
def lsof(ctx: ReadContext, name: str) -> list[str]:
    """Give the open files of the processes whose name starts with some text."""
    return [name, ctx.query(["lsof", f"-c{name}"]).stdout.rstrip()]


@function("ps.cpu_percent", read_only=True)
def cpu_percent(ctx: ReadContext, interval: float = 0.1, per_cpu: bool = False) -> Any:
    """Give how busy the processors were during `interval` seconds."""
    return psutil.cpu_percent(max(interval, 0), True) if per_cpu else psutil.cpu_percent(max(interval, 0))


@function("ps.cpu_times", read_only=True)
def cpu_times(ctx: ReadContext, per_cpu: bool = False) -> Any:
    """Give the seconds that the processors have spent in each mode."""
    return _plain(psutil.cpu_times(True) if per_cpu else psutil.cpu_times())


@function("ps.num_cpus", read_only=True)
def num_cpus(ctx: ReadContext) -> int | None:
    """Count the logical processors."""
    return psutil.cpu_count()


@function("ps.virtual_memory", read_only=True)
def virtual_memory(ctx: ReadContext) -> dict[str, Any]:
    """Give the use of memory, in bytes."""
    return _plain(psutil.virtual_memory())


@function("ps.swap_memory", read_only=True)
def swap_memory(ctx: ReadContext) -> dict[str, Any]:
    """Give the use of swap, in bytes."""
    return _plain(psutil.swap_memory())


@function("ps.total_physical_memory", read_only=True)
def total_physical_memory(ctx: ReadContext) -> int:
    """Give the size of memory, in bytes."""
    return psutil.virtual_memory().total


@function("ps.disk_partitions", read_only=True)
def disk_partitions(ctx: ReadContext, all: bool = False) -> list[dict[str, Any]]:
    """Describe the file systems that are on disks, or with `all` every one."""
    return _plain(psutil.disk_partitions(all))


@function("ps.disk_usage", read_only=True)
def disk_usage(ctx: ReadContext, path: AbsPath) -> dict[str, Any]:
    """Give the use of the file system that holds a path, in bytes."""
    try:
        return _plain(psutil.disk_usage(path))
    except OSError as error:
        raise CommandError(f"Cannot measure {path}: {error.strerror}") from None


@function("ps.disk_partition_usage", read_only=True)
def disk_partition_usage(ctx: ReadContext, all: bool = False) -> list[dict[str, Any]]:
    """As `ps.disk_partitions`, with the use of each one that can be measured."""
    partitions = disk_partitions(ctx, all)
    for partition in partitions:
        with contextlib.suppress(CommandError):
            partition |= disk_usage(ctx, partition["mountpoint"])
    return partitions


def _one(counters: dict[str, Any], kind: str, name: str) -> Any:
    if name not in counters:
        raise CommandError(f"There is no {kind} '{name}'", hint=f"This minion has {', '.join(counters)}")
    return counters[name]


@function("ps.network_io_counters", read_only=True)
def network_io_counters(ctx: ReadContext, interface: str | None = None) -> dict[str, int]:
    """Give the traffic of all interfaces together, or of one."""
    return _plain(_one(psutil.net_io_counters(True), "interface", interface) if interface else psutil.net_io_counters())


@function("ps.disk_io_counters", read_only=True)
def disk_io_counters(ctx: ReadContext, device: str | None = None) -> dict[str, int]:
    """Give the reads and writes of all disks together, or of one."""
    return _plain(_one(psutil.disk_io_counters(True), "disk", device) if device else psutil.disk_io_counters() or {})


@function("ps.boot_time", read_only=True)
def boot_time(ctx: ReadContext, time_format: str | None = None) -> int | str:
    """Give when the machine started, in seconds since 1970 or in a `strftime` format."""
    booted = int(psutil.boot_time())
    return time.strftime(time_format, time.localtime(booted)) if time_format else booted


@function("ps.get_users", read_only=True)
def get_users(ctx: ReadContext) -> list[dict[str, Any]]:
    """Describe who is logged in."""
    return _plain(psutil.users())


def _is_alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@state("process.absent", manages="process")
def absent(ctx: ReadContext, name: str, user: str | None = None, signal: int = 15) -> Plan:
    """End the processes whose command line holds the text `name`, and fail if one is still there after 30 seconds.

    The job itself and the processes that started it are spared.
    """
    if not name.strip():
        raise ArgumentError("An empty pattern would match every process")
    own = own_processes()
    if not (found := [each for each in _matching(name, user, full=True) if each.pid not in own]):
        return Plan(settled="No matching processes running")

    def end(ctx: Context) -> None:
        left, deadline = [each for each in found if _signal(each, signal)], time.monotonic() + _EXIT_WAIT
        while left := list(filter(_is_alive, left)):
            if time.monotonic() > deadline:
                pids = ", ".join(str(each.pid) for each in left)
                raise CommandError(f"Still running after the signal {signal}: {pids}", hint="'signal: 9' forces it")
            time.sleep(0.05)

    would, done = f"{len(found)} processes will be killed", f"Killed {len(found)} processes"
    changes = {"killed": [each.pid for each in found]}
    return one_step(end, would, done, changes, Irreversible("a process that has ended cannot be brought back"))
