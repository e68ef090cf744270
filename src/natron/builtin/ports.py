"""Programs that are built from FreeBSD's ports tree."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Annotated, Any

from natron.sdk import (
    ArgumentError,
    CommandError,
    Context,
    Irreversible,
    Missing,
    Plan,
    ReadContext,
    Report,
    function,
    state,
)
from natron.sdk.arguments import as_bool, as_list
from natron.sdk.onestep import one_step


def _as_origin(value: Any) -> str:
    if not re.fullmatch(r"\w[\w.+-]*/\w[\w.+-]*", str(value)):
        raise ValueError("a port's category and name, such as security/nmap")
    return str(value)


def _as_options(value: Any) -> dict[str, str]:
    if not all(
        isinstance(each, Mapping) and all(re.fullmatch(r"\w+", str(key)) for key in each) for each in as_list(value)
    ):
        raise ValueError("a list such as [IPV6: off]")
    return {str(key): "on" if as_bool(wanted) else "off" for each in as_list(value) for key, wanted in each.items()}


Origin = Annotated[str, _as_origin]
Options = Annotated[dict[str, str], _as_options]


def _make(ctx: ReadContext, origin: str, *arguments: str) -> str:
    if not os.path.isdir(folder := os.path.join(ctx.host.shell.env.get("PORTSDIR", "/usr/ports"), origin)):
        raise Missing(f"The port {folder} does not exist", hint="Check its name, and that the ports tree is there")
    done = ctx.query(["make", "-C", folder, "BATCH=yes", *arguments], merge_stderr=True)
    if not done.ok:
        raise CommandError("\n".join([f"make failed for {origin}:", *done.stdout.splitlines()[-30:]]))
    return done.stdout


def _query(ctx: ReadContext, origin: str, pattern: str) -> dict[str, str]:
    """The pairs that pkg gives for an installed port. It fails without a word if there is none."""
    done = ctx.query(["pkg", "query", pattern, origin])
    if done.stderr.strip():
        done.check(f"ask about {origin}")
    return dict(line.split(None, 1) for line in done.stdout.splitlines() if line.strip())


@function("ports.install")
def install(ctx: Context, name: Origin, clean: bool = True, *, options: Options | None = None) -> dict[str, Any]:
    """Build a port and install it. The installed version is replaced only once the build has succeeded.

    Example: natron call ports.install security/nmap options='[IPV6: off]'
    """
    options = options or {}
    if options and (unknown := options.keys() - {*_make(ctx, name, "-V", "COMPLETE_OPTIONS_LIST").split()}):
        raise ArgumentError(f"The following options are not available for {name}: {', '.join(sorted(unknown))}")
    # These variables bind only this port, and not those that it depends on.
    chosen = [
        f"{name.replace('/', '_')}_{variable}_FORCE={' '.join(keys)}"
        for variable, value in (("SET", "on"), ("UNSET", "off"))
        if (keys := [key for key in options if options[key] == value])
    ]
    old = _query(ctx, name, "%n %v")
    for target in (*["clean"] * clean, "stage", *["deinstall"] * bool(old), "install", *["clean"] * clean):
        _make(ctx, name, *chosen, target)
    return {key: {"old": old.get(key, ""), "new": new} for key, new in _query(ctx, name, "%n %v").items()}


@function("ports.deinstall")
def deinstall(ctx: Context, name: Origin) -> dict[str, Any]:
    """Remove a port."""
    old = _query(ctx, name, "%n %v")
    _make(ctx, name, "deinstall")
    return {key: {"old": version, "new": ""} for key, version in old.items()}


@state("ports.installed", manages="port")
def installed(ctx: ReadContext, name: Origin, options: Options | None = None) -> Plan:
    """Keep a port installed, and build it again if one of `options` differs. Other options are not compared.

    Example:
        security/nmap:
          ports.installed:
            - options: [IPV6: off]
    """

    def differing() -> dict[str, Any]:
        have = _query(ctx, name, "%Ok %Ov")
        return {key: {"old": have.get(key), "new": new} for key, new in (options or {}).items() if have.get(key) != new}

    if (is_there := _query(ctx, name, "%n %v")) and not differing():
        return Plan(settled=f"{name} is already installed")

    def build(ctx: Context) -> Report:
        changes = install(ctx, name, options=options)
        if not changes or (wrong := differing()):
            raise CommandError(
                f"{name} was built, but "
                + (f"not with {', '.join(wrong)} as asked" if changes else "pkg does not list it")
            )
        return Report(f"Successfully installed {name}", changes)

    changes = {name: {"options": differing()} if is_there else {"old": "", "new": "installed"}}
    return one_step(
        build,
        f"{name} will be installed",
        "",
        changes,
        Irreversible("no copy is kept of an earlier build, and the ports that it brought stay"),
    )
