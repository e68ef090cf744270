"""Containers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from natron.builtin.docker import values
from natron.builtin.docker.api import Container, path_of, split_streams, state_of
from natron.builtin.docker.engine import engine_of
from natron.builtin.docker.functions.images import pull
from natron.builtin.docker.specs import Spec
from natron.sdk import CommandError, Context, ReadContext, function
from natron.sdk.arguments import converting


@function("docker.ps", read_only=True)
def ps(
    ctx: ReadContext, filters: Mapping[Any, Any] | None = None, all: bool = False, verbose: bool = False
) -> dict[str, Any]:
    """Describe the running containers by id, or with `all` every one.

    Example: natron exec '*' docker.ps filters='{label: shop}'
    """
    chosen = values.as_filters(filters)
    found = {each["Id"]: each for each in engine_of(ctx).ask("GET", "/containers/json", all=all, filters=chosen)}
    return {key: each | ({"Info": inspect_container(ctx, key)} if verbose else {}) for key, each in found.items()}


@function("docker.list_containers", read_only=True)
def list_containers(ctx: ReadContext, all: bool = False) -> list[str]:
    """List the names of the running containers, or with `all` of every one."""
    return sorted(name[1:] for each in ps(ctx, all=all).values() for name in each["Names"] if name.count("/") == 1)


@function("docker.inspect_container", read_only=True)
def inspect_container(ctx: ReadContext, name: str) -> Container:
    """Describe a container."""
    return engine_of(ctx).describe("containers", name)


@function("docker.exists", read_only=True)
def exists(ctx: ReadContext, name: str) -> bool:
    """Tell whether a container exists."""
    return engine_of(ctx).inspect("containers", name) is not None


@function("docker.state", read_only=True)
def state(ctx: ReadContext, name: str) -> str:
    """Tell whether a container is running, paused or stopped."""
    return state_of(inspect_container(ctx, name))


@function("docker.pid", read_only=True)
def pid(ctx: ReadContext, name: str) -> int:
    """Give the id of a container's first process."""
    return inspect_container(ctx, name)["State"]["Pid"]


@function("docker.port", read_only=True)
def port(ctx: ReadContext, name: str, private_port: str | None = None) -> dict[str, Any]:
    """Give the host's ports for each of a container's, or for one."""
    ports = inspect_container(ctx, name)["NetworkSettings"].get("Ports") or {}
    return {key: each for key, each in ports.items() if private_port in (None, key, key.partition("/")[0])}


@function("docker.logs", read_only=True)
def logs(ctx: ReadContext, name: str, timestamps: bool = False, tail: str = "all", since: int | None = None) -> str:
    """Give what a container has printed."""
    params = {"stdout": True, "stderr": True, "timestamps": timestamps, "tail": tail, "since": since}
    data = engine_of(ctx).send("GET", path_of("containers", name, "logs"), params=params)
    has_terminal = inspect_container(ctx, name)["Config"].get("Tty")
    return data.decode(errors="replace") if has_terminal else split_streams(data)[2]


@function("docker.create")
def create(
    ctx: Context,
    image: str,
    name: str | None = None,
    start: bool = False,
    *,
    client_timeout: float | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Create a container with the options of the state `docker_container.running`, pulling its image if need be."""
    engine, spec = engine_of(ctx, client_timeout), Spec(options)
    if engine.inspect("images", image) is None:
        pull(ctx, image)
    created = engine.create(spec.body(image), name)
    if start:
        engine.tell(created["Id"], "start")
    return created | {"Name": name or inspect_container(ctx, created["Id"])["Name"].lstrip("/")}


def _transition(ctx: Context, name: str, expected: str, change: Callable[[], object]) -> dict[str, Any]:
    old = state(ctx, name)
    change()
    now = engine_of(ctx).inspect("containers", name)
    new = state_of(now) if now else None
    return {"result": (new or "stopped") == expected, "state": {"old": old, "new": new}}


def _command(ctx: Context, name: str, action: str, expected: str, **params: Any) -> dict[str, Any]:
    return _transition(ctx, name, expected, lambda: engine_of(ctx).tell(name, action, **params))


@function("docker.start")
def start(ctx: Context, name: str) -> dict[str, Any]:
    """Start a container."""
    return _command(ctx, name, "start", "running")


@function("docker.stop")
def stop(ctx: Context, name: str, timeout: int | None = None) -> dict[str, Any]:
    """Stop a container, killing it after `timeout` seconds."""
    return _transition(ctx, name, "stopped", lambda: engine_of(ctx).stop(inspect_container(ctx, name), timeout))


@function("docker.restart")
def restart(ctx: Context, name: str, timeout: int = 10) -> dict[str, Any]:
    """Restart a container."""
    return _command(ctx, name, "restart", "running", wait=timeout, t=timeout) | {"restarted": True}


@function("docker.kill")
def kill(ctx: Context, name: str) -> dict[str, Any]:
    """Stop a container at once."""
    return _command(ctx, name, "kill", "stopped")


@function("docker.pause", "docker.freeze")
def pause(ctx: Context, name: str) -> dict[str, Any]:
    """Freeze a container's processes."""
    return _command(ctx, name, "pause", "paused")


@function("docker.unpause", "docker.unfreeze")
def unpause(ctx: Context, name: str) -> dict[str, Any]:
    """Let a paused container go on."""
    return _command(ctx, name, "unpause", "running")


@function("docker.signal")
def signal(ctx: Context, name: str, signal: str) -> bool:
    """Send a signal to a container."""
    engine_of(ctx).tell(name, "kill", signal=signal)
    return True


@function("docker.rename")
def rename(ctx: Context, name: str, new_name: str) -> bool:
    """Rename a container."""
    engine_of(ctx).tell(name, "rename", name=new_name)
    return True


@function("docker.wait")
def wait(
    ctx: Context, name: str, ignore_already_stopped: bool = False, fail_on_exit_status: bool = False
) -> dict[str, Any]:
    """Wait for a container to stop, and give its `exit_status`."""
    old = state(ctx, name)
    status = engine_of(ctx).tell(name, "wait", wait=None)["StatusCode"]
    result = (old != "stopped" or ignore_already_stopped) and not (fail_on_exit_status and status)
    return {"result": result, "state": {"old": old, "new": "stopped"}, "exit_status": status}


@function("docker.rm")
def rm(
    ctx: Context, name: str, force: bool = False, volumes: bool = False, stop: bool = False, timeout: int | None = None
) -> list[str]:
    """Remove a container, and with `volumes` its unnamed volumes. A running one needs `stop` or `force`."""
    engine, container = engine_of(ctx), inspect_container(ctx, name)
    if state_of(container) != "stopped" and not (force or stop):
        raise CommandError(f"The container {name} is running", hint="Set stop=True or force=True")
    if stop:
        engine.stop(container, timeout)
    engine.remove(container["Id"], volumes)
    return [container["Id"]]


def _execute(ctx: Context, name: str, cmd: Any, python_shell: bool, ignore_retcode: bool) -> tuple[int, str, str, str]:
    engine = engine_of(ctx)
    with converting("'cmd'"):
        argv = ["sh", "-c", cmd] if python_shell and isinstance(cmd, str) else values.command(cmd)
    request = {"Cmd": argv, "AttachStdout": True, "AttachStderr": True}
    run_id = engine.ask("POST", path_of("containers", name, "exec"), request)["Id"]
    out, err, both = split_streams(engine.send("POST", path_of("exec", run_id, "start"), {"Detach": False}, wait=None))
    status = engine.ask("GET", path_of("exec", run_id, "json"))["ExitCode"]
    if not ignore_retcode:
        ctx.retcode = status
    return status, out.rstrip(), err.rstrip(), both.rstrip()


@function("docker.run")
def run(ctx: Context, name: str, cmd: Any, *, python_shell: bool = True, ignore_retcode: bool = False) -> str:
    """Run a command in a running container, and give all that it printed.

    Example: natron exec 'web*' docker.run shop 'nginx -t'
    """
    return _execute(ctx, name, cmd, python_shell, ignore_retcode)[3]


@function("docker.run_all")
def run_all(
    ctx: Context, name: str, cmd: Any, *, python_shell: bool = True, ignore_retcode: bool = False
) -> dict[str, Any]:
    """As `docker.run`, giving the exit status and each stream apart."""
    status, out, err, _ = _execute(ctx, name, cmd, python_shell, ignore_retcode)
    return {"retcode": status, "stdout": out, "stderr": err}


@function("docker.retcode")
def retcode(ctx: Context, name: str, cmd: Any, *, python_shell: bool = True, ignore_retcode: bool = False) -> int:
    """As `docker.run`, giving the exit status."""
    return _execute(ctx, name, cmd, python_shell, ignore_retcode)[0]


@function("docker.put_back")
def put_back(ctx: Context, states: Mapping[Any, Any]) -> bool:
    """Bring containers, by id, back to `running`, `paused` or `stopped`."""
    for name, wanted in states.items():
        if (now := state(ctx, name)) == "paused" != wanted:
            unpause(ctx, name)
        if wanted == "stopped":
            stop(ctx, name)
        elif now == "stopped":
            start(ctx, name)
        if wanted == "paused" != now:
            pause(ctx, name)
    return all(state(ctx, name) == wanted for name, wanted in states.items())
