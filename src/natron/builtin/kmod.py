"""Kernel modules, now and at boot. `-` and `_` in a name are the same."""

from __future__ import annotations

import os
import re

from natron.engine.changes import apply_change
from natron.host.filesteps import Write
from natron.sdk import (
    Action,
    ArgumentError,
    Change,
    Context,
    Footprint,
    Names,
    Plan,
    ReadContext,
    Report,
    Reversal,
    function,
    state,
)
from natron.sdk.edits import Access, FileChange, Rewrite, TextFile

_LOAD_FOLDER = "/etc/modules-load.d"
_LINUX_ENTRY = re.compile(r"\s*([\w-]+)(?:\s.*)?")
_FREEBSD_ENTRY = re.compile(r'\s*([\w-]+)_load="?(?i:yes)"?(?:\s.*)?')


def _canonical(mod: str) -> str:
    if not re.fullmatch(r"\w[\w-]*", mod):
        raise ArgumentError(f"{mod!r} is not the name of a kernel module")
    return mod.replace("-", "_")


def _is_freebsd(ctx: ReadContext) -> bool:
    return bool(ctx.grains["kernel"] == "FreeBSD")


class _BootList:
    """The files that list the modules to load at boot. New ones go to Salt's file, so that its entries are adopted."""

    def __init__(self, ctx: ReadContext) -> None:
        self._ctx = ctx
        if _is_freebsd(ctx):
            self._path, self._entry, self._form = "/boot/loader.conf", _FREEBSD_ENTRY, '{}_load="YES"'
            others = ["/boot/loader.conf.local"]
        else:
            self._path = f"{_LOAD_FOLDER}/salt_managed.conf" if "systemd" in ctx.grains else "/etc/modules"
            self._entry, self._form = _LINUX_ENTRY, "{}"
            others = [path for path, _ in ctx.files.walk(_LOAD_FOLDER, max_depth=0) if path.endswith(".conf")]
        paths = map(ctx.files.resolve, (self._path, *others))
        self._files = {path: TextFile(ctx.files.read_bytes(path)) for path in paths}
        self.names = {name for file in self._files.values() for line in file.lines if (name := self._name_in(line))}

    def _name_in(self, line: str) -> str | None:
        return match[1].replace("-", "_") if (match := self._entry.fullmatch(line)) else None

    def adding(self, mods: list[str], would: Report, done: Report) -> FileChange:
        file = self._files[self._ctx.files.resolve(self._path)]
        data = file.render([*file.lines, *map(self._form.format, mods)])
        return Rewrite(self._ctx, self._path, data, would=would, done=done, parents=Access(mode=0o755))

    def removing(self, mods: list[str], comment: bool, would: Report, done: Report) -> FileChange:
        unwanted, steps = {*map(_canonical, mods)}, []
        for path, file in self._files.items():
            lines = [
                line.changed(f"#{line}") if self._name_in(line) in unwanted else line
                for line in file.lines
                if comment or self._name_in(line) not in unwanted
            ]
            if lines != file.lines:
                steps.append(Write(path, file.render(lines)))
        return FileChange(self._ctx, steps, would=would, done=done)


def _is_present(ctx: ReadContext, mod: str, have: set[str]) -> bool:
    """Whether a module is among these, also under the name for which its own is an alias."""
    if _canonical(mod) in have or _is_freebsd(ctx) or not ctx.host.shell.which("modprobe"):
        return _canonical(mod) in have
    names = ctx.query(["modprobe", "--resolve-alias", mod]).stdout.split()
    return bool(names) and have.issuperset(name.replace("-", "_") for name in names)


def _built_in(ctx: ReadContext) -> set[str]:
    listing = ctx.files.read_bytes(f"/lib/modules/{ctx.grains['kernelrelease']}/modules.builtin")
    return {_name_of(line) for line in TextFile(listing).lines}


def _name_of(path: str) -> str:
    return os.path.basename(path).partition(".ko")[0].replace("-", "_")


@function("kmod.lsmod", read_only=True)
def lsmod(ctx: ReadContext) -> list[dict[str, object]]:
    """The loaded modules, each with its size and users."""
    listing = ctx.query(["kldstat" if _is_freebsd(ctx) else "lsmod"]).check("list kernel modules").stdout
    rows = [line.split() for line in listing.splitlines()[1:]]
    if _is_freebsd(ctx):
        return [{"module": _name_of(row[4]), "size": row[3], "depcount": row[1]} for row in rows]
    return [
        {"module": name, "size": size, "depcount": count, "deps": users[0].split(",") if users else []}
        for name, size, count, *users in rows
    ]


@function("kmod.mod_list", read_only=True)
def mod_list(ctx: ReadContext, only_persist: bool = False) -> list[str]:
    """The names of the loaded modules, or of those that are loaded at boot."""
    return sorted(_BootList(ctx).names if only_persist else (str(row["module"]) for row in lsmod(ctx)))


@function("kmod.is_loaded", read_only=True)
def is_loaded(ctx: Context, mod: str) -> bool:
    """Whether a module is loaded."""
    return _canonical(mod) in mod_list(ctx)


@function("kmod.available", read_only=True)
def available(ctx: Context) -> list[str]:
    """The modules that this kernel has, whether loadable or built in."""
    top = "/boot" if _is_freebsd(ctx) else f"/lib/modules/{ctx.grains['kernelrelease']}"
    return sorted({_name_of(name) for _, _, names in os.walk(top) for name in names if ".ko" in name} | _built_in(ctx))


@function("kmod.check_available", read_only=True)
def check_available(ctx: Context, mod: str) -> bool:
    """Whether this kernel has a module."""
    return _canonical(mod) in available(ctx)


@function("kmod.load", exclusive=True)
def load(ctx: Context, mod: str, persist: bool = False) -> list[str]:
    """Load a module, and with `persist` at boot too. Gives all that were loaded for it."""
    name, before = _canonical(mod), mod_list(ctx)
    ctx.run(["kldload", "-n", mod] if _is_freebsd(ctx) else ["modprobe", mod]).check(f"load the kernel module {mod}")
    if persist and name not in (boot := _BootList(ctx)).names:
        apply_change(ctx, boot.adding([mod], Report(), Report()))
    return [each for each in mod_list(ctx) if each not in before]


@function("kmod.remove", exclusive=True)
def remove(ctx: Context, mod: str, persist: bool = False, comment: bool = True) -> list[str]:
    """Unload a module, and with `persist` comment out or delete its line for boot. Gives all that were unloaded."""
    if (name := _canonical(mod)) in (before := mod_list(ctx)):
        ctx.run(["kldunload" if _is_freebsd(ctx) else "rmmod", mod]).check(f"unload the kernel module {mod}")
    if persist and name in (boot := _BootList(ctx)).names:
        apply_change(ctx, boot.removing([mod], comment, Report(), Report()))
    return sorted(set(before) - set(mod_list(ctx)))


@state("kmod.present", manages="kernel module")
def present(ctx: ReadContext, name: str, persist: bool = False, mods: Names | None = None) -> Plan:
    """Keep the module `name`, or else `mods`, loaded, and with `persist` loaded at boot. A built-in one counts."""
    wanted, have = mods or [name], {*mod_list(ctx), *_built_in(ctx)}
    changes = [_loading(mod) for mod in wanted if not _is_present(ctx, mod, have)]
    boot = _BootList(ctx)
    if persist and (new := [mod for mod in wanted if _canonical(mod) not in boot.names]):
        subject = f"Kernel module {', '.join(new)}"
        done = Report(f"{subject} will be loaded at boot", dict.fromkeys(new, "loaded"))
        changes.append(boot.adding(new, Report(f"{subject} is set to be loaded at boot"), done))
    return Plan(*changes, settled=f"Kernel module {', '.join(wanted)} is already present")


@state("kmod.absent", manages="kernel module")
def absent(ctx: ReadContext, name: str, persist: bool = False, comment: bool = True, mods: Names | None = None) -> Plan:
    """Keep modules unloaded. `persist` also comments out their lines for boot, or without `comment` deletes them."""
    unwanted, have = mods or [name], mod_list(ctx)
    changes = [_unloading(mod) for mod in unwanted if _canonical(mod) in have]
    boot = _BootList(ctx)
    if persist and (old := [mod for mod in unwanted if _canonical(mod) in boot.names]):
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
