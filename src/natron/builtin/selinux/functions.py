"""SELinux: its mode, booleans and modules, and the labels of files and ports."""

from __future__ import annotations

import re
import shutil
import tempfile
from typing import Annotated, Any

from natron.builtin.selinux.labels import FileType, Label, Port, file_rule, relabel, semanage
from natron.host.assignments import read_assignments, with_assignment
from natron.host.listing import plain_name
from natron.sdk import AbsPath, ArgumentError, CommandError, Context, Missing, ReadContext, function
from natron.sdk.arguments import as_bool
from natron.sdk.groups import DEFAULTS

CONFIG = "/etc/selinux/config"
_MODES = {"1": "Enforcing", "true": "Enforcing", "0": "Permissive", "false": "Permissive"}


def _as_mode(value: Any) -> str:
    if (mode := _MODES.get(str(value).lower(), str(value).capitalize())) not in ("Enforcing", "Permissive", "Disabled"):
        raise ValueError("enforcing, permissive or disabled")
    return mode


def _as_switch(value: Any) -> str:
    return "on" if as_bool(value) else "off"


EnforcingMode = Annotated[str, _as_mode]
Switch = Annotated[str, _as_switch]


def config_with(ctx: ReadContext, mode: str) -> bytes:
    if (data := ctx.files.read_bytes(CONFIG)) is None:
        raise Missing(f"{CONFIG} does not exist", hint="Install an SELinux policy first")
    return with_assignment(data, "SELINUX", mode.lower())


@function("selinux.getenforce", read_only=True)
def getenforce(ctx: ReadContext) -> str:
    """The mode now: `Enforcing`, `Permissive` or `Disabled`."""
    return ctx.query(["getenforce"]).check().stdout.strip() if ctx.host.shell.which("getenforce") else "Disabled"


@function("selinux.getconfig", read_only=True)
def getconfig(ctx: ReadContext) -> str | None:
    """The mode at the next boot."""
    return read_assignments(ctx.files.read_bytes(CONFIG)).get("SELINUX", "").capitalize() or None


def switch_mode(ctx: Context, mode: str) -> None:
    ctx.run(["setenforce", "1" if mode == "Enforcing" else "0"]).check(f"set SELinux to {mode}")


@function("selinux.setenforce", exclusive=True)
def setenforce(ctx: Context, mode: EnforcingMode, *, persist: bool = True) -> str:
    """Set the mode, and with `persist` at boot too. Entering or leaving `Disabled` takes a reboot. Gives the mode."""
    data = config_with(ctx, mode)
    if getenforce(ctx) != "Disabled":
        switch_mode(ctx, mode)
    if persist:
        ctx.files.write_atomically(CONFIG, data)
    return getenforce(ctx)


@function("selinux.list_sebool", read_only=True)
def list_sebool(ctx: ReadContext) -> dict[str, dict[str, str]]:
    """Each boolean with its `State` now, its `Default` at boot and its `Description`."""
    listing = ctx.query(["semanage", "boolean", "--list"]).check("list SELinux booleans").stdout
    rows = re.findall(r"^(\S+) +\((\w+) *, *(\w+)\) *(.*)$", listing, re.MULTILINE)
    return {name: {"State": now, "Default": default, "Description": about} for name, now, default, about in rows}


@function("selinux.getsebool", read_only=True)
def getsebool(ctx: ReadContext, boolean: str) -> dict[str, str]:
    """One boolean; empty if there is no such boolean."""
    return list_sebool(ctx).get(boolean, {})


@function("selinux.setsebools")
def setsebools(ctx: Context, pairs: Any, persist: bool = False) -> bool:
    """Set each boolean of a mapping, with `persist` at boot too."""
    try:
        settings = [f"{plain_name('boolean', name)}={_as_switch(value)}" for name, value in dict(pairs).items()]
    except (TypeError, ValueError):
        raise ArgumentError("'pairs' must be a mapping of names to on or off") from None
    return ctx.run(["setsebool", *["-P"] * persist, *settings]).check("set SELinux booleans").ok


@function("selinux.setsebool")
def setsebool(ctx: Context, boolean: str, value: Switch, persist: bool = False) -> bool:
    """Set a boolean, with `persist` at boot too."""
    return setsebools(ctx, {boolean: value}, persist)


@function("selinux.list_semod", read_only=True)
def list_semod(ctx: ReadContext) -> dict[str, dict[str, Any]]:
    """Each policy module, and whether it is `Enabled`. SELinux no longer keeps a `Version`."""
    listing = ctx.query(["semodule", "--list-modules=full"]).check("list SELinux modules").stdout
    rows = map(str.split, listing.splitlines())
    return {row[1]: {"Enabled": row[-1] != "disabled", "Version": None} for row in rows if row[0].isdecimal()}


@function("selinux.getsemod", read_only=True)
def getsemod(ctx: ReadContext, module: str) -> dict[str, Any]:
    """One policy module; empty if there is no such module."""
    return list_semod(ctx).get(module, {})


@function("selinux.setsemod")
def setsemod(ctx: Context, module: str, state: str) -> bool:
    """Make a policy module `Enabled` or `Disabled`."""
    if state.lower() not in ("enabled", "disabled"):
        raise CommandError(f"{state} is not a state of a module", hint="Use Enabled or Disabled")
    return ctx.run(["semodule", f"--{state.lower()[:-1]}={module}"]).check().ok


@function("selinux.install_semod")
def install_semod(ctx: Context, module_path: str) -> bool:
    """Install a policy module from a local or `salt://` file."""
    from natron.fileserver.fetch import fetch_source

    if not (path := fetch_source(ctx, module_path, ctx.saltenv)):
        raise Missing(f"The policy module {module_path} does not exist")
    name = module_path.partition("?")[0].rpartition("/")[2]
    with tempfile.TemporaryDirectory() as folder:  # semodule takes the module's name and language from the file's name.
        return ctx.run(["semodule", f"--install={shutil.copy(path, f'{folder}/{name}')}"]).check().ok


@function("selinux.remove_semod")
def remove_semod(ctx: Context, module: str) -> bool:
    """Remove a policy module."""
    return ctx.run(["semodule", f"--remove={module}"]).check().ok


@function("selinux.fcontext_get_policy", read_only=True)
def fcontext_get_policy(
    ctx: Context, name: str, filetype: FileType | None = None, label: Label = DEFAULTS
) -> dict[str, str] | None:
    """The rule for the path expression `name`, if it has the fields that are given."""
    rule = file_rule(ctx, name, filetype)
    return rule if rule and label.fits(rule) else None


@function("selinux.fcontext_add_policy")
def fcontext_add_policy(ctx: Context, name: str, filetype: FileType = "a", label: Label = DEFAULTS) -> dict[str, Any]:
    """Add or change the rule for a path expression. No file is relabelled."""
    action = "--modify" if file_rule(ctx, name, filetype) else "--add"
    kind, user, level = label
    return semanage(ctx, "fcontext", action, name, ftype=filetype, type=kind, seuser=user, range=level)


@function("selinux.fcontext_delete_policy")
def fcontext_delete_policy(
    ctx: Context,
    name: str,
    filetype: FileType = "a",
    label: Label = DEFAULTS,  # The expression and file type identify a rule.
) -> dict[str, Any]:
    """Remove the local rule for a path expression."""
    return semanage(ctx, "fcontext", "--delete", name, ftype=filetype)


@function("selinux.fcontext_policy_is_applied", read_only=True)
def fcontext_policy_is_applied(ctx: Context, name: AbsPath, recursive: bool = False) -> str:
    """The relabelling that a path needs; empty if it needs none."""
    return relabel(ctx, name, recursive, dry=True)[0]


@function("selinux.fcontext_apply_policy")
def fcontext_apply_policy(ctx: Context, name: AbsPath, recursive: bool = False) -> dict[str, Any]:
    """Give a path the labels that the policy says."""
    output, changes = relabel(ctx, name, recursive, dry=False)
    return {"retcode": 0, "stdout": output, "stderr": "", "changes": changes}


@function("selinux.port_get_policy", read_only=True)
def port_get_policy(
    ctx: ReadContext, name: str, sel_type: str | None = None, protocol: str | None = None, port: str | None = None
) -> dict[str, str] | None:
    """The rule for a port such as `tcp/8080`, if it has `sel_type` or none is given."""
    place = Port.parse(name, protocol, port)
    return place.rule(place.types(ctx, local=True) or place.types(ctx), sel_type)


@function("selinux.port_add_policy")
def port_add_policy(
    ctx: Context,
    name: str,
    sel_type: str,
    protocol: str | None = None,
    port: str | None = None,
    sel_range: str | None = None,
) -> dict[str, Any]:
    """Add or change the rule for a port."""
    place = Port.parse(name, protocol, port)
    action = "--modify" if place.types(ctx) else "--add"
    return semanage(ctx, "port", action, place.port, type=sel_type, proto=place.protocol, range=sel_range)


@function("selinux.port_delete_policy")
def port_delete_policy(ctx: Context, name: str, protocol: str | None = None, port: str | None = None) -> dict[str, Any]:
    """Remove the local rule for a port."""
    place = Port.parse(name, protocol, port)
    return semanage(ctx, "port", "--delete", place.port, proto=place.protocol)
