"""SELinux: its mode, booleans and modules, and the labels of files and ports."""

from __future__ import annotations

from typing import Any

from natron.builtin.selinux.functions import labels, policy
from natron.builtin.selinux.functions.labels import FileType
from natron.builtin.selinux.functions.policy import EnforcingMode, Switch
from natron.sdk import (
    AbsPath,
    Action,
    ArgumentError,
    Change,
    Irreversible,
    Missing,
    Plan,
    ReadContext,
    Report,
    Resource,
    Reversal,
    state,
)
from natron.sdk.edits import Rewrite
from natron.sdk.onestep import one_step


@state("selinux.mode", manages="SELinux policy")
def mode(ctx: ReadContext, name: EnforcingMode) -> Plan:
    """Keep SELinux `enforcing`, `permissive` or `disabled`. Entering or leaving `disabled` takes a reboot."""
    now, at_boot = policy.getenforce(ctx), policy.getconfig(ctx)
    changes: list[Change] = []
    if now not in ("Disabled", reachable := "Permissive" if name == "Disabled" else name):
        would, done = (
            Report(f"SELinux {verb} set to {reachable} mode", {"old": now, "new": name})
            for verb in ("would be", "has been")
        )
        undo = Reversal(f"Set SELinux to {now}", "selinux.setenforce", [now], {"persist": False})
        changes.append(Action(lambda ctx: policy.switch_mode(ctx, name), would=would, done=done, reversal=undo))
    if at_boot != name:
        would, done = (
            Report(f"SELinux {verb} boot in {name} mode", {"old": at_boot, "new": name}) for verb in ("would", "will")
        )
        changes.append(Rewrite(ctx, policy.CONFIG, policy.config_with(ctx, name), would=would, done=done))
    if (now == "Disabled") != (name == "Disabled") and ctx.state:
        ctx.state.warn(f"SELinux will not be {name.lower()} until the next boot.")
    return Plan(*changes, settled=f"SELinux is already set to {name} mode")


@state("selinux.boolean", manages="SELinux policy")
def boolean(ctx: ReadContext, name: str, value: Switch, *, persist: bool = False) -> Plan:
    """Keep a boolean on or off, with `persist` at boot too."""
    if not (have := policy.getsebool(ctx, name)):
        raise Missing(f"Boolean {name} is not available")
    keys = ("State", "Default") if persist else ("State",)
    if not (changes := {key: {"old": have[key], "new": value} for key in keys if have[key] != value}):
        return Plan(settled="Boolean is in the correct state")
    would, done = f"Boolean {name} is set to be changed to {value}", f"Boolean {name} has been set to {value}"
    undo: Reversal | Irreversible = Reversal(f"Restore {name}", "selinux.setsebool", [name, have["State"], persist])
    if persist and have["State"] != have["Default"]:
        undo = Irreversible("the boolean differed from its setting for boot")
    return one_step(lambda ctx: policy.setsebool(ctx, name, value, persist), would, done, changes, undo)


@state("selinux.module", manages="SELinux policy")
def module(
    ctx: ReadContext,
    name: str,
    module_state: Any = "Enabled",
    version: str = "any",
    install: bool = False,
    remove: bool = False,
    source: str | None = None,
) -> Plan:
    """Keep a module `Enabled` or `Disabled`. `install` takes a missing one from `source`; `remove` keeps it out."""
    if remove:
        return module_remove(ctx, name)
    if (
        wanted := {"1": "enabled", "true": "enabled", "0": "disabled", "false": "disabled"}.get(
            text := str(module_state).lower(), text
        )
    ) not in ("enabled", "disabled"):
        raise ArgumentError("'module_state' must be Enabled or Disabled")
    if version != "any":
        raise ArgumentError("SELinux no longer keeps the versions of modules", hint="Leave out 'version'")
    have = policy.getsemod(ctx, name)
    if not have and not install:
        raise Missing(f"Module {name} is not available")
    changes = (
        []
        if have
        else [*_install(source or name, Reversal(f"Remove the module {name}", "selinux.remove_semod", [name])).changes]
    )
    if (old := "enabled" if have.get("Enabled", True) else "disabled") != wanted:
        would, done = f"Module {name} is set to be {wanted}", f"Module {name} has been {wanted}"
        undo = Reversal(f"Make the module {name} {old}", "selinux.setsemod", [name, old])
        changes += one_step(
            lambda ctx: policy.setsemod(ctx, name, wanted), would, done, {"old": old, "new": wanted}, undo
        ).changes
    return Plan(*changes, settled=f"Module {name} is in the desired state")


@state("selinux.module_install", manages="SELinux policy")
def module_install(ctx: ReadContext, name: str) -> Plan:
    """Install the policy module in the file `name`, each time."""
    return _install(name, Irreversible("a module that it replaced is not kept"))


def _install(name: str, undo: Reversal | Irreversible) -> Plan:
    would, done = f"Module {name} is set to be installed", f"Module {name} has been installed"
    return one_step(lambda ctx: policy.install_semod(ctx, name), would, done, {name: "Installed"}, undo)


@state("selinux.module_remove", manages="SELinux policy")
def module_remove(ctx: ReadContext, name: str) -> Plan:
    """Keep a policy module out."""
    if not policy.getsemod(ctx, name):
        return Plan(settled=f"Module {name} is not installed")
    would, done = f"Module {name} is set to be removed", f"Module {name} has been removed"
    return one_step(
        lambda ctx: policy.remove_semod(ctx, name),
        would,
        done,
        {name: "Removed"},
        Irreversible("the module is not kept"),
    )


@state("selinux.fcontext_policy_present", manages="SELinux policy")
def fcontext_policy_present(
    ctx: ReadContext,
    name: str,
    sel_type: str,
    filetype: FileType = "a",
    sel_user: str | None = None,
    sel_level: str | None = None,
) -> Plan:
    """Keep a rule that labels the paths which the expression `name` matches.

    Example:
        /srv/www(/.*)?:
          selinux.fcontext_policy_present:
            - sel_type: httpd_sys_content_t
    """
    old = labels.file_rule(ctx, name, filetype)
    if old and labels.fits(old, sel_type=sel_type, sel_user=sel_user, sel_level=sel_level):
        return Plan(settled=f'SELinux policy for "{name}" already present')
    return one_step(
        lambda ctx: labels.fcontext_add_policy(ctx, name, filetype, sel_type, sel_user, sel_level),
        f'SELinux policy for "{name}" would be set',
        f'SELinux policy for "{name}" was set',
        {
            "old": {name: old} if old else {},
            "new": {name: {"filetype": labels.FILE_TYPES[filetype], "sel_type": sel_type}},
        },
        _file_rule_now(name, filetype, old and labels.file_rule(ctx, name, filetype, local=True)),
    )


def _file_rule_now(name: str, filetype: str, local: dict[str, str] | None) -> Reversal:
    if not local:
        return Reversal(f"Remove the rule for {name}", "selinux.fcontext_delete_policy", [name, filetype])
    context = {key: local[key] or None for key in ("sel_type", "sel_user", "sel_level")}
    return Reversal(f"Restore the rule for {name}", "selinux.fcontext_add_policy", [name, filetype], context)


@state("selinux.fcontext_policy_absent", manages="SELinux policy")
def fcontext_policy_absent(
    ctx: ReadContext,
    name: str,
    filetype: FileType = "a",
    sel_type: str | None = None,
    sel_user: str | None = None,
    sel_level: str | None = None,
) -> Plan:
    """Keep out the local rule for the expression `name`."""
    old = labels.file_rule(ctx, name, filetype, local=True)
    if not old or not labels.fits(old, sel_type=sel_type, sel_user=sel_user, sel_level=sel_level):
        return Plan(settled=f'SELinux policy for "{name}" already absent')
    would, done = f'SELinux policy for "{name}" would be removed', f'SELinux policy for "{name}" was removed'
    return one_step(
        lambda ctx: labels.fcontext_delete_policy(ctx, name, filetype),
        would,
        done,
        {"old": {name: old}, "new": {}},
        _file_rule_now(name, filetype, old),
    )


@state("selinux.fcontext_policy_applied", manages=Resource("SELinux label", drift="never"))
def fcontext_policy_applied(ctx: ReadContext, name: AbsPath, recursive: bool = False) -> Plan:
    """Keep a path labelled as the policy says."""
    if not ctx.files.kind(name):
        raise Missing(f"{name} does not exist")
    if not (changes := labels.relabel(ctx, name, recursive, dry=True)[1]):
        return Plan(settled=f'SElinux policies are already applied for filespec "{name}"')
    would, done = f"{name} would be relabelled", f"{name} was relabelled"
    return one_step(
        lambda ctx: labels.relabel(ctx, name, recursive, dry=False),
        would,
        done,
        changes,
        Irreversible("the old labels are not kept"),
    )


@state("selinux.port_policy_present", manages="SELinux policy")
def port_policy_present(
    ctx: ReadContext,
    name: str,
    sel_type: str,
    protocol: str | None = None,
    port: str | None = None,
    sel_range: str | None = None,
) -> Plan:
    """Keep a port, such as `tcp/8080`, labelled `sel_type`."""
    if labels.port_get_policy(ctx, name, sel_type, protocol, port):
        return Plan(settled=f'SELinux policy for "{name}" already present')
    new = dict(
        zip(("protocol", "port"), labels.protocol_and_port(name, protocol, port), strict=True), sel_type=sel_type
    )
    return one_step(
        lambda ctx: labels.port_add_policy(ctx, name, sel_type, protocol, port, sel_range),
        f'SELinux policy for "{name}" would be set',
        f'SELinux policy for "{name}" was set',
        {"old": labels.port_get_policy(ctx, name, None, protocol, port), "new": new},
        _port_rule_now(ctx, name, *labels.protocol_and_port(name, protocol, port)),
    )


def _port_rule_now(ctx: ReadContext, name: str, protocol: str, port: str) -> Reversal:
    where = {"protocol": protocol, "port": port}
    if types := labels.port_types(ctx, protocol, port, local=True):
        return Reversal(f"Restore the rule for {name}", "selinux.port_add_policy", [name, types[0]], where)
    return Reversal(f"Remove the rule for {name}", "selinux.port_delete_policy", [name], where)


@state("selinux.port_policy_absent", manages="SELinux policy")
def port_policy_absent(
    ctx: ReadContext, name: str, sel_type: str | None = None, protocol: str | None = None, port: str | None = None
) -> Plan:
    """Keep out the local rule for a port."""
    protocol, port = labels.protocol_and_port(name, protocol, port)
    if not (types := [each for each in labels.port_types(ctx, protocol, port, local=True) if sel_type in (None, each)]):
        return Plan(settled=f'SELinux policy for "{name}" already absent')
    would, done = f'SELinux policy for "{name}" would be removed', f'SELinux policy for "{name}" was removed'
    changes = {"old": {"sel_type": types[0], "protocol": protocol, "port": port}, "new": None}
    return one_step(
        lambda ctx: labels.port_delete_policy(ctx, name, protocol, port),
        would,
        done,
        changes,
        _port_rule_now(ctx, name, protocol, port),
    )
