"""Kernel modules."""

from __future__ import annotations

from natron.builtin.kmod.functions import BootList, built_in, canonical, is_present, load, mod_list, remove
from natron.sdk import Action, Change, Context, Footprint, Names, Plan, ReadContext, Report, Reversal, state


@state("kmod.present", manages="kernel module")
def present(ctx: ReadContext, name: str, persist: bool = False, mods: Names | None = None) -> Plan:
    """Keep the module `name`, or else `mods`, loaded, and with `persist` loaded at boot. A built-in one counts."""
    wanted, have = mods or [name], {*mod_list(ctx), *built_in(ctx)}
    changes = [_loading(mod) for mod in wanted if not is_present(ctx, mod, have)]
    boot = BootList(ctx)
    if persist and (new := [mod for mod in wanted if canonical(mod) not in boot.names]):
        subject = f"Kernel module {', '.join(new)}"
        done = Report(f"{subject} will be loaded at boot", dict.fromkeys(new, "loaded"))
        changes.append(boot.adding(new, Report(f"{subject} is set to be loaded at boot"), done))
    return Plan(*changes, settled=f"Kernel module {', '.join(wanted)} is already present")


@state("kmod.absent", manages="kernel module")
def absent(ctx: ReadContext, name: str, persist: bool = False, comment: bool = True, mods: Names | None = None) -> Plan:
    """Keep modules unloaded. `persist` also comments out their lines for boot, or without `comment` deletes them."""
    unwanted, have = mods or [name], mod_list(ctx)
    changes = [_unloading(mod) for mod in unwanted if canonical(mod) in have]
    boot = BootList(ctx)
    if persist and (old := [mod for mod in unwanted if canonical(mod) in boot.names]):
        subject = f"Kernel module {', '.join(old)}"
        done = Report(f"{subject} will not be loaded at boot", dict.fromkeys(old, "removed"))
        changes.append(boot.removing(old, comment, Report(f"{subject} is set not to be loaded at boot"), done))
    return Plan(*changes, settled=f"Kernel module {', '.join(unwanted)} is already removed")


def _loading(mod: str) -> Change:
    def insert(ctx: Context) -> Report:
        if loaded := load(ctx, mod):
            return Report(f"Loaded kernel module {mod}", dict.fromkeys(loaded, "loaded"))
        return Report(f"Kernel module {mod} is already present under another name")

    undo = Reversal(f"Unload the kernel module {mod}", "kmod.remove", [mod])
    return Action(
        insert, would=Report(f"Kernel module {mod} is set to be loaded"), footprint=Footprint(), reversal=undo
    )


def _unloading(mod: str) -> Change:
    return Action(
        lambda ctx: remove(ctx, mod),
        would=Report(f"Kernel module {mod} is set to be removed"),
        done=Report(f"Removed kernel module {mod}", {mod: "removed"}),
        footprint=Footprint(),
        reversal=Reversal(f"Load the kernel module {mod}", "kmod.load", [mod]),
    )
