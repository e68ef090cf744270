"""Programs that Supervisor runs. `bin_env` is `supervisorctl`, or a virtual environment that has it."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from natron.host.listing import plain_name
from natron.sdk import (
    Action,
    Change,
    CommandError,
    Context,
    Footprint,
    Missing,
    Plan,
    ReadContext,
    Report,
    Resource,
    Reversal,
    function,
    state,
)
from natron.sdk.arguments import is_on
from natron.sdk.groups import DEFAULTS, argument_group

_STATUS = re.compile(r"(\S+) +(STOPPED|STARTING|RUNNING|BACKOFF|STOPPING|EXITED|FATAL|UNKNOWN)\b *(.*)")
_PASSING = ("STARTING", "BACKOFF", "STOPPING")
_FAILURE = re.compile(r"^(?:\S+: )?ERROR(?! \((?:already started|not running)\))|^error:|^\*\*\*", re.M)
_UNREACHABLE = re.compile(r"^\w+://.* (?:no such file|refused connection)", re.M)
_PATIENCE = 120


class Process(NamedTuple):
    state: str
    reason: str


@argument_group
class Supervisor(NamedTuple):
    """One daemon, by the way to reach it."""

    user: str | None = None
    conf_file: str | None = None
    bin_env: str | None = None

    def _ask(self, ctx: ReadContext, *words: str) -> tuple[str, bool]:
        program = self.bin_env or "supervisorctl"
        program = os.path.join(program, "bin/supervisorctl") if os.path.isdir(program) else program
        done = ctx.query([program, *(["-c", self.conf_file] if self.conf_file else []), *words], user=self.user)
        if _UNREACHABLE.search(done.stdout):
            raise Missing(f"supervisord is not running: {done.stdout.strip()}")
        return done.stdout.strip() or ("" if done.ok else done.stderr.strip()), done.ok

    def run(self, ctx: ReadContext, *words: str) -> str:
        """Before version 4, supervisorctl exits with 0 whatever happened."""
        text, is_ok = self._ask(ctx, *words)
        if not is_ok or _FAILURE.search(text):
            raise CommandError(f"supervisorctl {words[0]} failed: {text}")
        return text

    def status(self, ctx: ReadContext, name: str | None = None) -> dict[str, str]:
        """The line of each process that a name covers: one process, a group, or `all`."""
        text, is_ok = self._ask(ctx, "status")
        found = [_STATUS.fullmatch(line) for line in text.splitlines()]
        if not all(found) or not (found or is_ok):
            raise CommandError(f"supervisorctl status failed: {text}")
        name = (name or "all").removesuffix("*").removesuffix(":")
        return {each[1]: each[0] for each in found if each and name in ("all", each[1], each[1].partition(":")[0])}

    def processes(self, ctx: ReadContext, name: str | None = None) -> dict[str, Process]:
        lines = self.status(ctx, name).items()
        return {key: Process(*found.groups()[1:]) for key, line in lines if (found := _STATUS.match(line))}

    def settled(self, ctx: ReadContext, name: str) -> dict[str, Process]:
        """A program that fails as it starts is STARTING for a while, like any other."""
        deadline = time.monotonic() + _PATIENCE
        while True:
            found = self.processes(ctx, name)
            if time.monotonic() > deadline or not any(each.state in _PASSING for each in found.values()):
                return found
            time.sleep(0.3)

    def outdated(self, ctx: ReadContext) -> list[str]:
        """The groups that `update` would add, replace or remove. Reading the files again affects no process."""
        return re.findall(r"^(\S+): (?:available|changed|disappeared)$", self.run(ctx, "reread"), re.M)

    def ensure_running(self, ctx: Context, name: str) -> None:
        if idle := _idle(found := self.settled(ctx, name)):
            self.run(ctx, "start", *idle)
            found = self.settled(ctx, name)
        if not found:
            raise CommandError(f"supervisord has no program {name}")
        for each in _idle(found):
            raise CommandError(f"{each} is {found[each].state}: {found[each].reason}")

    def way_back(self, verb: str, *names: str, last: bool = False) -> Reversal:
        command = " ".join([verb, *names])
        return Reversal(f"Run supervisorctl {command}", "supervisord.custom", [command, *self], last=last)


def _idle(processes: Mapping[str, Process]) -> list[str]:
    return [name for name, each in processes.items() if each.state != "RUNNING"]


def _target(name: str) -> str:
    return f"{plain_name('program', name)}{'*' * name.endswith(':')}"


def _group(name: str) -> str:
    return plain_name("program", name).partition(":")[0]


@function("supervisord.start")
def start(ctx: Context, name: str = "all", supervisor: Supervisor = DEFAULTS) -> str:
    """Start a process, a group such as `web:`, or all."""
    return supervisor.run(ctx, "start", _target(name))


@function("supervisord.restart")
def restart(ctx: Context, name: str = "all", supervisor: Supervisor = DEFAULTS) -> str:
    """Restart a process, a group such as `web:`, or all."""
    return supervisor.run(ctx, "restart", _target(name))


@function("supervisord.stop")
def stop(ctx: Context, name: str = "all", supervisor: Supervisor = DEFAULTS) -> str:
    """Stop a process, a group such as `web:`, or all."""
    return supervisor.run(ctx, "stop", _target(name))


@function("supervisord.add")
def add(ctx: Context, name: str, supervisor: Supervisor = DEFAULTS) -> str:
    """Take up a program or group that `supervisord.reread` has found."""
    return supervisor.run(ctx, "add", _group(name))


@function("supervisord.remove")
def remove(ctx: Context, name: str, supervisor: Supervisor = DEFAULTS) -> str:
    """Drop a stopped program or group from the daemon. Its files stay."""
    return supervisor.run(ctx, "remove", _group(name))


@function("supervisord.reread")
def reread(ctx: Context, supervisor: Supervisor = DEFAULTS) -> str:
    """Read the configuration again, and say what differs."""
    return supervisor.run(ctx, "reread")


@function("supervisord.update")
def update(ctx: Context, supervisor: Supervisor = DEFAULTS, name: str | None = None) -> str:
    """Add, replace and remove programs as the configuration says, or only the group `name`."""
    return supervisor.run(ctx, "update", *([_group(name)] if name else []))


@function("supervisord.custom")
def custom(ctx: Context, command: str, supervisor: Supervisor = DEFAULTS) -> str:
    """Run any command of `supervisorctl`."""
    return supervisor.run(ctx, *command.split() or ["help"])


@function("supervisord.status")
def status(ctx: Context, name: str | None = None, supervisor: Supervisor = DEFAULTS) -> dict[str, dict[str, str]]:
    """The `state` of each process, with the `reason` that Supervisor gives."""
    return {key: each._asdict() for key, each in supervisor.processes(ctx, name).items()}


@function("supervisord.status_raw")
def status_raw(ctx: Context, name: str | None = None, supervisor: Supervisor = DEFAULTS) -> str:
    """The lines of `supervisorctl status`."""
    return "\n".join(supervisor.status(ctx, name).values())


@function("supervisord.status_bool")
def status_bool(ctx: Context, name: str, expected_state: str | None = None, supervisor: Supervisor = DEFAULTS) -> bool:
    """Whether there is such a process, and if `expected_state` is given, whether it is in that."""
    found = supervisor.processes(ctx, name)
    return bool(found) and all(each.state == (expected_state or each.state).upper() for each in found.values())


@function("supervisord.withdraw")
def withdraw(ctx: Context, name: str, supervisor: Supervisor = DEFAULTS) -> str:
    """Stop a program or group, and drop it from the daemon. Undo calls this."""
    supervisor.run(ctx, "stop", f"{_group(name)}:*")
    return supervisor.run(ctx, "remove", _group(name))


def _managed(ctx: ReadContext, given: Mapping[str, Any]) -> Iterator[Resource]:
    yield Resource("supervised program", str(given["name"]), drift="never" if is_on(given.get("restart")) else "plan")


@state("supervisord.running", manages=_managed)
def running(
    ctx: ReadContext, name: str, restart: bool = False, update: bool = False, supervisor: Supervisor = DEFAULTS
) -> Plan:
    """Keep a process, a group such as `web:`, or `all` running, and restart it when a watched state changes.

    `restart` restarts it on every run. `update` first has the daemon take up every change in its configuration.
    """
    group = _group(name)
    found = supervisor.settled(ctx, name)
    outdated = supervisor.outdated(ctx) if update else []

    def step(doing: str, done: str, commands: list[list[str]], undo: Reversal) -> Change:
        def do(ctx: Context) -> None:
            for command in commands:
                supervisor.run(ctx, *command)
            supervisor.ensure_running(ctx, name)

        comment = f"{doing} service: {name}"
        would = Report(f"Service {name} will be {done}")
        return Action(do, would=would, done=Report(comment, {name: comment}), footprint=Footprint(), reversal=undo)

    def restarting(names: Collection[str]) -> Change:
        return step("Restarting", "restarted", [["restart", *names]], supervisor.way_back("restart", *names, last=True))

    changes: list[Change] = []
    if not found and name != "all":
        undo = Reversal(f"Stop and remove {group}", "supervisord.withdraw", [group, *supervisor])
        changes.append(step("Adding", "added and started", [["reread"], ["add", group]], undo))
        outdated = [each for each in outdated if each != group]
    if outdated:
        changes.append(step("Updating", "updated", [["update"]], supervisor.way_back("update", last=True)))
    kept = {key: each for key, each in found.items() if _group(key) not in outdated}  # An update restarts the others.
    if idle := _idle(kept):
        changes.append(step("Starting", "started", [], supervisor.way_back("stop", *idle)))
    if restart and (busy := [key for key in kept if key not in idle]):
        changes.append(restarting(busy))
    settled = f"Not starting already running {'group' if name.endswith(':') else 'service'}: {name}"
    return Plan(*changes, settled=settled, on_watch=restarting(found) if found else None)


@state("supervisord.dead", manages="supervised program")
def dead(ctx: ReadContext, name: str, supervisor: Supervisor = DEFAULTS) -> Plan:
    """Keep a process, a group or `all` stopped."""
    found = supervisor.processes(ctx, name)
    if not (alive := [key for key, each in found.items() if each.state in ("RUNNING", "STARTING", "BACKOFF")]):
        return Plan(settled=f"Service {name} {'is not running' if found else 'does not exist'}")
    comment = f"Stopping service: {name}"
    return Plan(
        Action(
            lambda ctx: supervisor.run(ctx, "stop", *alive),
            would=Report(f"Service {name} is set to be stopped"),
            done=Report(comment, {name: comment}),
            footprint=Footprint(),
            reversal=supervisor.way_back("start", *alive),
        )
    )
