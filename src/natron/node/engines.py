"""Engines: functions that run for as long as a master or minion does, each in a process of its own."""

from __future__ import annotations

import asyncio
import logging
import os
import signal
import threading
import time
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, NoReturn

from natron.config import Config
from natron.data.backoff import Backoff
from natron.errors import CommandError, ConfigError, NatronError, UnknownFunctionError
from natron.node.node import Node
from natron.sdk.context import Context, Job

log = logging.getLogger(__name__)

_LONGEST_PAUSE = 60
_REPLACED = {
    "thorium": "use the reactor",
    "reactor": "minions have no event bus, so put the reactor on the master",
}


class Engine(NamedTuple):
    name: str
    module: str
    settings: dict[str, Any]


def configured(opts: Config) -> list[Engine]:
    """The `engines` setting. `engine_module` lets one module run under several names."""
    setting = opts.engines or []
    engines = []
    for entry in [setting] if isinstance(setting, dict) else setting:
        for name, settings in (entry if isinstance(entry, dict) else {entry: None}).items():
            if not isinstance(settings or {}, dict):
                raise ConfigError(f"The settings of the engine '{name}' must be a mapping")
            settings = dict(settings or {})
            engines.append(Engine(str(name), str(settings.pop("engine_module", name)), settings))
    return [engine for engine in engines if engine.module != "reactor" or opts.role != "master"]


async def supervise(engine: Engine, run: Callable[[], Awaitable[object]]) -> None:
    """Start an engine again whenever it ends, with a growing pause if it keeps ending."""
    backoff = Backoff(1, _LONGEST_PAUSE)
    while True:
        began = time.monotonic()
        try:
            await run()
            log.info("The engine %s has ended, and will start again", engine.name)
        except NatronError as error:
            log.error("The engine %s has failed, and will start again: %s", engine.name, error)
        if time.monotonic() - began > _LONGEST_PAUSE:
            backoff.reset()
        await asyncio.sleep(backoff.next_pause())


def run_on_master(opts: Config, module: str, settings: dict[str, Any], daemon_pid: int) -> None:
    from natron.wire.blocking import local_link

    ctx = Node(opts, fleet=local_link(opts.paths.socket, "master")).context(Job(f"{module}.start"))
    run(ctx, module, settings, daemon_pid)


def run(ctx: Context, module: str, settings: dict[str, Any], daemon_pid: int) -> None:
    threading.Thread(target=_end_with, args=[daemon_pid], daemon=True).start()
    name = f"{module}.start"
    try:
        start = ctx.catalog.get("engines", name)
    except UnknownFunctionError as error:
        if module == "script":
            _script(ctx, settings)
        if module == "webhook":
            from natron.node.webhook import serve

            serve(ctx, settings)
        if module in _REPLACED:
            raise UnknownFunctionError(f"Natron has no {module} engine: {_REPLACED[module]}") from None
        error.hint = "An engine in salt://_engines loads after saltutil.sync_engines"
        raise
    start(ctx, **settings)


def _end_with(daemon_pid: int) -> None:
    """A daemon that is killed cannot stop its engines, and its successor starts them anew."""
    try:
        while True:
            time.sleep(1)
            os.kill(daemon_pid, 0)
    except OSError:
        (os.killpg if os.getpgrp() == os.getpid() else os.kill)(os.getpid(), signal.SIGKILL)


def _script(ctx: Context, settings: dict[str, Any]) -> NoReturn:
    """Run `cmd` every `interval` seconds. Each line that it prints, `{"tag": ..., "data": ...}`, becomes an event."""
    import shlex
    import subprocess

    from natron.data.serializers import deserialize

    if "cmd" not in settings or settings.keys() - {"cmd", "output", "interval", "onchange"}:
        raise ConfigError("The script engine takes cmd, and optionally output, interval and onchange")
    latest: dict[str, Any] = {}
    while True:
        with subprocess.Popen(shlex.split(settings["cmd"]), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as script:
            try:
                for line in filter(bytes.strip, script.stdout or ()):
                    event = deserialize(settings.get("output", "json"), line.decode(errors="replace"))
                    if not isinstance(event, dict) or "tag" not in event or not isinstance(event.get("data", {}), dict):
                        raise CommandError(f"{settings['cmd']} printed a line that is not a mapping with tag and data")
                    tag, data = str(event["tag"]), {"id": ctx.opts.id, **event.get("data", {})}
                    if latest.get(tag) != data:
                        ctx.call("event.fire_master", data, tag)
                    if settings.get("onchange"):
                        latest[tag] = data
            except BaseException:
                script.kill()
                raise
        if script.returncode:
            log.error("The script engine's %s exited with status %d", settings["cmd"], script.returncode)
        time.sleep(settings.get("interval", 1))
