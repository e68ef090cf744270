"""Docker containers."""

from __future__ import annotations

import contextlib
import os
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from natron.builtin.docker.api import Container, Engine, state_of
from natron.builtin.docker.engine import engine_of
from natron.builtin.docker.functions.containers import logs, wait
from natron.builtin.docker.functions.images import pull
from natron.builtin.docker.networks import Endpoints, attachment_drift, endpoints, reattach
from natron.builtin.docker.specs import OPTIONS, Spec
from natron.engine.changes import apply_change
from natron.sdk import (
    Action,
    ArgumentError,
    Change,
    CommandError,
    Context,
    Irreversible,
    Missing,
    Names,
    Plan,
    ReadContext,
    Report,
    Reversal,
    state,
)
from natron.sdk.onestep import one_step

_FILES_LOST = Irreversible("no copy of the removed container is kept")


def _putting_back(*containers: Container) -> Reversal:
    names = ", ".join(f"{each['Name'].lstrip('/')} {state_of(each)}" for each in containers)
    return Reversal(f"Have {names} again", "docker.put_back", [{each["Id"]: state_of(each) for each in containers}])


@dataclass
class _Create(Change):
    """A new container, in place of the `old` one if there is one. That is put back if the new one cannot start."""

    engine: Engine
    name: str
    image: str
    spec: Spec
    networks: Endpoints | None
    start: bool
    shutdown_timeout: int | None
    old: Container | None
    drift: dict[str, Any]
    keeps_volumes: bool = False

    def reversal(self) -> Irreversible:
        return _FILES_LOST if self.old else Irreversible("the container may hold data by now")

    def _changes(self, new_id: str | None) -> dict[str, Any]:
        changes: dict[str, Any] = {
            "container_id": {"added": new_id} | ({"removed": self.old["Id"]} if self.old else {})
        }
        before, after = self.old and state_of(self.old), "running" if self.start else "stopped"
        changes |= {"state": {"old": before, "new": after}} if before != after else {}
        return changes | ({"container": self.drift} if self.drift else {})

    def preview(self, ctx: ReadContext) -> Report:
        return Report(f"Container '{self.name}' would be {'replaced' if self.old else 'created'}", self._changes(None))

    def apply(self, ctx: Context) -> Report:
        engine, spare = self.engine, f"{self.name}-{os.urandom(4).hex()}"
        pulled = {"image": pull(ctx, self.image)} if engine.inspect("images", self.image) is None else {}
        body = self.spec.body(self.image)
        if self.old and self.keeps_volumes:
            body["HostConfig"]["Mounts"] = self.spec.inherited_volumes(
                self.old, engine.inspect("images", self.image) or {}
            )
        made = engine.create(body, spare if self.old else self.name)
        with contextlib.ExitStack() as undo:
            if old := self.old:
                undo.callback(self._restore, old)
            undo.callback(engine.remove, made["Id"])
            if self.networks is not None:
                created = engine.describe("containers", made["Id"])
                moves = attachment_drift(created, self.networks)
                first = moves.get(next(iter(self.networks), ""))
                if first and (address := self.spec.fields.get("MacAddress")):
                    first["new"] = {**(first["new"] or {}), "MacAddress": address}
                reattach(engine, made["Id"], moves)
            if old:
                engine.tell(old["Id"], "rename", name=f"{spare}-old")
                engine.stop(old, self.shutdown_timeout)
                engine.tell(made["Id"], "rename", name=self.name)
            if self.start:
                engine.tell(made["Id"], "start")
            undo.pop_all()
        if old:
            engine.remove(old["Id"])
        extra = {"warnings": made["Warnings"]} if made.get("Warnings") else None
        comment = f"{'Replaced' if old else 'Created'} container '{self.name}'"
        return Report(comment, self._changes(made["Id"]) | pulled, extra=extra)

    def _restore(self, old: Container) -> None:
        if now := self.engine.inspect("containers", old["Id"]):
            if now["Name"] != old["Name"]:
                self.engine.tell(old["Id"], "rename", name=self.name)
            if state_of(now) == "stopped" != state_of(old):
                self.engine.tell(old["Id"], "start")


@state("docker_container.running", manages="container")
def running(
    ctx: ReadContext,
    name: str,
    image: str,
    *,
    force: bool = False,
    watch_action: Literal["force", "SIGHUP"] = "force",
    start: bool = True,
    shutdown_timeout: int | None = None,
    client_timeout: float | None = None,
    networks: Any = None,
    **options: Annotated[Any, OPTIONS],
) -> Plan:
    """Keep a container running as declared. One that differs is replaced, as it is with `force` or by a watch.

    The new container takes over the unnamed volumes of the old one, and so the data in them.

    The options are those of `docker run` under the Docker SDK's names: `command`, `environment`, `binds`,
    `port_bindings`, `restart_policy`, `mem_limit` and so on. `networks` lists every network that it is on, each
    with any `aliases` and addresses. With `watch_action: SIGHUP`, a watch sends that signal instead.

    Example:
        shop:
          docker_container.running:
            - image: nginx:1.27
            - port_bindings: ['8080:80']
            - binds: [/srv/shop:/usr/share/nginx/html:ro]
            - restart_policy: unless-stopped
    """
    engine, spec = engine_of(ctx, client_timeout), Spec(options)
    wanted_networks = None if networks is None else endpoints(networks)
    have, found = engine.named("containers", name), engine.inspect("images", image)
    drift = spec.drift(have, found or {"Id": image}) if have else {}
    create = _Create(
        engine, name, image, spec, wanted_networks, start, shutdown_timeout, have, drift, keeps_volumes=True
    )
    if have is None or drift or force:
        return Plan(create)
    changes: list[Change] = []
    if moves := {} if wanted_networks is None else attachment_drift(have, wanted_networks):
        undo = Reversal(f"Put {name} back on its networks", "docker.restore_attachments", [{have["Id"]: moves}])
        said = ("Networks would be changed", "Networks were changed", {"container": {"Networks": moves}})
        changes += one_step(lambda ctx: reattach(engine, have["Id"], moves), *said, undo).changes
    if start and (old := state_of(have)) != "running":
        would, done = (f"State {verb} changed from '{old}' to 'running'" for verb in ("would be", "was"))
        action, moved = "unpause" if old == "paused" else "start", {"state": {"old": old, "new": "running"}}
        undo = _putting_back(have)
        changes += one_step(lambda ctx: engine.tell(have["Id"], action), would, done, moved, undo).changes
    would, done = (f"Signal SIGHUP {verb} sent to container" for verb in ("would be", "was"))
    signal, final = {"signal": "SIGHUP"}, Irreversible("a signal cannot be called back")
    [hang_up] = one_step(lambda ctx: engine.tell(have["Id"], "kill", **signal), would, done, signal, final).changes
    settled = f"Container '{name}' is already configured as specified"
    return Plan(*changes, settled=settled, on_watch=create if watch_action == "force" else hang_up)


@state("docker_container.run", manages=[])
def run(
    ctx: ReadContext,
    name: str,
    image: str,
    bg: bool = False,
    *,
    replace: bool = False,
    force: bool = False,
    auto_remove: bool = False,
    client_timeout: float | None = None,
    networks: Any = None,
    **options: Annotated[Any, OPTIONS],
) -> Plan:
    """Run a container to its end on every run, and fail if it does. With `bg`, only start it.

    With `failhard: False`, any exit status is a success.
    It takes the options of `docker_container.running`. An earlier container of this name needs `replace`, and also
    `force` if it is still running.
    """
    # The engine would remove it before its output could be read.
    engine, spec = engine_of(ctx, client_timeout), Spec(options | {"auto_remove": (bg and auto_remove) or None})
    have = engine.named("containers", name)
    if have and not (replace and (force or state_of(have) == "stopped")):
        raise CommandError(f"Container '{name}' exists", hint="Set replace: True, and force: True if it is running")
    create = _Create(engine, name, image, spec, None if networks is None else endpoints(networks), True, 0, have, {})

    lenient = ctx.state is not None and ctx.state.low.get("failhard") is False

    def execute(ctx: Context) -> Report:
        identity = {"Id": (apply_change(ctx, create).changes or {})["container_id"]["added"], "Name": name}
        if bg:
            return Report("Container was run in the background", identity)
        status = wait(ctx, name)["exit_status"]
        outcome = identity | {"ExitCode": status, "Logs": logs(ctx, name)}
        if auto_remove:
            engine.remove(identity["Id"])
        return Report(f"Container ran and exited with a return code of {status}", outcome, status == 0 or lenient)

    would = Report("Container would be run", {"Name": name} | ({"Replaces": have["Id"]} if have else {}))
    return Plan(Action(execute, would=would, reversal=Irreversible("what a container does is not known")))


@state("docker_container.stopped", manages="container")
def stopped(
    ctx: ReadContext,
    name: str,
    containers: Names | None = None,
    shutdown_timeout: int | None = None,
    unpause: bool = False,
    error_on_absent: bool = True,
) -> Plan:
    """Keep a container, or several `containers`, stopped. A paused one needs `unpause`."""
    engine = engine_of(ctx)
    found = {each: engine.named("containers", each) for each in containers or [name]}
    if error_on_absent and (missing := [each for each, container in found.items() if container is None]):
        raise Missing(f"The following container(s) do not exist: {', '.join(missing)}")
    live = {each: container for each, container in found.items() if container and state_of(container) != "stopped"}
    if not unpause and (paused := [each for each, container in live.items() if state_of(container) == "paused"]):
        raise ArgumentError(f"Container '{paused[0]}' is paused", hint="Set unpause: True to stop it")
    if not live:
        return Plan(settled=f"The following container(s) are not running: {', '.join(found)}")

    def stop(ctx: Context) -> None:
        for container in live.values():
            if state_of(container) == "paused":
                engine.tell(container["Id"], "unpause")
            engine.stop(container, shutdown_timeout)

    would, done = (f"The following container(s) {verb} stopped: {', '.join(live)}" for verb in ("will be", "were"))
    changes = {each: {"state": {"old": state_of(one), "new": "stopped"}} for each, one in live.items()}
    removes_itself = any(one["HostConfig"].get("AutoRemove") for one in live.values())
    return one_step(stop, would, done, changes, _FILES_LOST if removes_itself else _putting_back(*live.values()))


@state("docker_container.absent", manages="container")
def absent(ctx: ReadContext, name: str, force: bool = False) -> Plan:
    """Keep a container from existing. A running one needs `force`."""
    engine = engine_of(ctx)
    if (have := engine.named("containers", name)) is None:
        return Plan(settled=f"Container '{name}' does not exist")
    if state_of(have) != "stopped" and not force:
        raise CommandError("Container is running, set force to True to forcibly remove it")
    would, done = f"Container '{name}' will be removed", f"Removed container '{name}'"
    return one_step(lambda ctx: engine.remove(have["Id"]), would, done, {"removed": [have["Id"]]}, _FILES_LOST)
