"""SELinux: its mode, booleans and modules, and the labels of files and ports."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from natron.builtin.selinux import functions, labels
from natron.builtin.selinux.functions import EnforcingMode, Switch
from natron.builtin.selinux.labels import FileType, Label, Port
from natron.sdk import (
    AbsPath,
    ArgumentError,
    Change,
    Context,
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
from natron.sdk.groups import DEFAULTS
from natron.sdk.onestep import WayBack, one_change, one_step

_MODULE_STATES = {"1": "enabled", "true": "enabled", "0": "disabled", "false": "disabled"}


@state("selinux.mode", manages="SELinux policy")
def mode(ctx: ReadContext, name: EnforcingMode) -> Plan:
    """Keep SELinux `enforcing`, `permissive` or `disabled`. Entering or leaving `disabled` takes a reboot."""
    now, at_boot = functions.getenforce(ctx), functions.getconfig(ctx)
    changes: list[Change] = []
    if now not in ("Disabled", reachable := "Permissive" if name == "Disabled" else name):
        texts = f"SELinux would be set to {reachable} mode", f"SELinux has been set to {reachable} mode"
        undo = Reversal(f"Set SELinux to {now}", "selinux.setenforce", [now], {"persist": False})
        changes.append(
            one_change(lambda ctx: functions.switch_mode(ctx, name), *texts, {"old": now, "new": name}, undo)
        )
    if at_boot != name:
        would, done = (
            Report(f"SELinux {verb} boot in {name} mode", {"old": at_boot, "new": name}) for verb in ("would", "will")
        )
        changes.append(Rewrite(ctx, functions.CONFIG, functions.config_with(ctx, name), would=would, done=done))
    if (now == "Disabled") != (name == "Disabled") and ctx.state:
        ctx.state.warn(f"SELinux will not be {name.lower()} until the next boot.")
    return Plan(*changes, settled=f"SELinux is already set to {name} mode")


@state("selinux.boolean", manages="SELinux policy")
def boolean(ctx: ReadContext, name: str, value: Switch, *, persist: bool = False) -> Plan:
    """Keep a boolean on or off, with `persist` at boot too."""
    if not (have := functions.getsebool(ctx, name)):
        raise Missing(f"Boolean {name} is not available")
    keys = ("State", "Default") if persist else ("State",)
    if not (changes := {key: {"old": have[key], "new": value} for key in keys if have[key] != value}):
        return Plan(settled="Boolean is in the correct state")
    would, done = f"Boolean {name} is set to be changed to {value}", f"Boolean {name} has been set to {value}"
    undo: WayBack = Reversal(f"Restore {name}", "selinux.setsebool", [name, have["State"], persist])
    if persist and have["State"] != have["Default"]:
        undo = Irreversible("the boolean differed from its setting for boot")
    return one_step(lambda ctx: functions.setsebool(ctx, name, value, persist), would, done, changes, undo)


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
    text = str(module_state).lower()
    if (wanted := _MODULE_STATES.get(text, text)) not in ("enabled", "disabled"):
        raise ArgumentError("'module_state' must be Enabled or Disabled")
    if version != "any":
        raise ArgumentError("SELinux no longer keeps the versions of modules", hint="Leave out 'version'")
    have = functions.getsemod(ctx, name)
    if not have and not install:
        raise Missing(f"Module {name} is not available")
    undo = Reversal(f"Remove the module {name}", "selinux.remove_semod", [name])
    changes = [] if have else [_installing(source or name, undo)]
    if (old := "enabled" if have.get("Enabled", True) else "disabled") != wanted:
        would, done = f"Module {name} is set to be {wanted}", f"Module {name} has been {wanted}"
        undo = Reversal(f"Make the module {name} {old}", "selinux.setsemod", [name, old])
        moved = {"old": old, "new": wanted}
        changes.append(one_change(lambda ctx: functions.setsemod(ctx, name, wanted), would, done, moved, undo))
    return Plan(*changes, settled=f"Module {name} is in the desired state")


@state("selinux.module_install", manages="SELinux policy")
def module_install(ctx: ReadContext, name: str) -> Plan:
    """Install the policy module in the file `name`, each time."""
    return Plan(_installing(name, Irreversible("a module that it replaced is not kept")))


def _installing(name: str, undo: WayBack) -> Change:
    would, done = f"Module {name} is set to be installed", f"Module {name} has been installed"
    return one_change(lambda ctx: functions.install_semod(ctx, name), would, done, {name: "Installed"}, undo)


@state("selinux.module_remove", manages="SELinux policy")
def module_remove(ctx: ReadContext, name: str) -> Plan:
    """Keep a policy module out."""
    if not functions.getsemod(ctx, name):
        return Plan(settled=f"Module {name} is not installed")
    would, done = f"Module {name} is set to be removed", f"Module {name} has been removed"
    undo = Irreversible("the module is not kept")
    return one_step(lambda ctx: functions.remove_semod(ctx, name), would, done, {name: "Removed"}, undo)


def _changing(name: str, do: Callable[[Context], object], changes: Mapping[str, object], undo: Reversal) -> Plan:
    subject, verb = f'SELinux policy for "{name}"', "set" if changes["new"] else "removed"
    return one_step(do, f"{subject} would be {verb}", f"{subject} was {verb}", changes, undo)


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
    old, label = labels.file_rule(ctx, name, filetype), Label(sel_type, sel_user, sel_level)
    if old and label.fits(old):
        return Plan(settled=f'SELinux policy for "{name}" already present')
    new = {"filetype": labels.FILE_TYPES[filetype], "sel_type": sel_type}
    undo = _file_rule_now(name, filetype, old and labels.file_rule(ctx, name, filetype, local=True))
    changes = {"old": {name: old} if old else {}, "new": {name: new}}
    return _changing(name, lambda ctx: functions.fcontext_add_policy(ctx, name, filetype, label), changes, undo)


def _file_rule_now(name: str, filetype: str, local: dict[str, str] | None) -> Reversal:
    if not local:
        return Reversal(f"Remove the rule for {name}", "selinux.fcontext_delete_policy", [name, filetype])
    context = {key: local[key] or None for key in Label._fields}
    return Reversal(f"Restore the rule for {name}", "selinux.fcontext_add_policy", [name, filetype], context)


@state("selinux.fcontext_policy_absent", manages="SELinux policy")
def fcontext_policy_absent(ctx: ReadContext, name: str, filetype: FileType = "a", label: Label = DEFAULTS) -> Plan:
    """Keep out the local rule for the expression `name`."""
    old = labels.file_rule(ctx, name, filetype, local=True)
    if not old or not label.fits(old):
        return Plan(settled=f'SELinux policy for "{name}" already absent')
    changes, undo = {"old": {name: old}, "new": {}}, _file_rule_now(name, filetype, old)
    return _changing(name, lambda ctx: functions.fcontext_delete_policy(ctx, name, filetype), changes, undo)


@state("selinux.fcontext_policy_applied", manages=Resource("SELinux label", drift="never"))
def fcontext_policy_applied(ctx: ReadContext, name: AbsPath, recursive: bool = False) -> Plan:
    """Keep a path labelled as the policy says."""
    if not ctx.files.kind(name):
        raise Missing(f"{name} does not exist")
    if functions.getenforce(ctx) == "Disabled":  # restorecon would find nothing to do, whatever the labels are.
        return Plan(settled=f"SELinux is disabled, so {name} is not labelled")
    if not (changes := labels.relabel(ctx, name, recursive, dry=True)[1]):
        return Plan(settled=f'SElinux policies are already applied for filespec "{name}"')
    would, done = f"{name} would be relabelled", f"{name} was relabelled"
    undo = Irreversible("the old labels are not kept")
    return one_step(lambda ctx: labels.relabel(ctx, name, recursive, dry=False), would, done, changes, undo)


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
    place = Port.parse(name, protocol, port)
    types = (local := place.types(ctx, local=True)) or place.types(ctx)
    if sel_type in types:
        return Plan(settled=f'SELinux policy for "{name}" already present')
    changes, undo = {"old": place.rule(types), "new": place.rule([sel_type])}, _port_rule_now(name, place, local)
    return _changing(name, lambda ctx: functions.port_add_policy(ctx, name, sel_type, *place, sel_range), changes, undo)


def _port_rule_now(name: str, place: Port, local: list[str]) -> Reversal:
    if local:
        return Reversal(f"Restore the rule for {name}", "selinux.port_add_policy", [name, local[0]], place._asdict())
    return Reversal(f"Remove the rule for {name}", "selinux.port_delete_policy", [name], place._asdict())


@state("selinux.port_policy_absent", manages="SELinux policy")
def port_policy_absent(
    ctx: ReadContext, name: str, sel_type: str | None = None, protocol: str | None = None, port: str | None = None
) -> Plan:
    """Keep out the local rule for a port."""
    place = Port.parse(name, protocol, port)
    if not (old := place.rule(local := place.types(ctx, local=True), sel_type)):
        return Plan(settled=f'SELinux policy for "{name}" already absent')
    undo = _port_rule_now(name, place, local)
    return _changing(name, lambda ctx: functions.port_delete_policy(ctx, name, *place), {"old": old, "new": None}, undo)
