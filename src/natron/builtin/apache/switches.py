"""Modules, sites and configuration snippets, which `a2enmod` and its relatives turn on and off."""

from __future__ import annotations

import os
import re
from typing import Literal, NamedTuple

from natron.host.filesteps import Link, Remove, Step, Write, make_folders
from natron.sdk import Action, ArgumentError, Change, CommandError, Context, Footprint, Missing, ReadContext, Report
from natron.sdk.edits import FileChange, TextFile
from natron.sdk.plan import Thing

Kind = Literal["module", "site", "conf"]
WORDS: dict[Kind, str] = {"module": "mod", "site": "site", "conf": "conf"}
_FOLDERS = {"module": "/etc/apache2/mods", "site": "/etc/apache2/sites", "conf": "/etc/apache2/conf"}
_SUSE_LIST = "/etc/sysconfig/apache2"


class _ByTool(FileChange):
    """Its steps say what the tool will do, for the dry run and the journal. The tool itself makes the change."""

    def apply(self, ctx: Context) -> Report:
        assert self.after
        self.after(ctx)
        return self.done


class Switch(NamedTuple):
    """One module, site or snippet."""

    ctx: ReadContext
    kind: Kind
    name: str

    @classmethod
    def named(cls, ctx: ReadContext, kind: Kind, name: str) -> Switch:
        if not re.fullmatch(r"\w[\w.+@,=:-]*", name):
            raise ArgumentError(f"{name!r} is not the name of an Apache {kind}")
        switch = cls(ctx, kind, re.sub(r"\.(conf|load)$" if kind == "module" else r"\.conf$", "", name))
        if (kind, switch.name) == ("site", "default") and not ctx.files.kind(switch._path("available")):
            return switch._replace(name="000-default")
        return switch

    def _path(self, folder: str, suffix: str = "") -> str:
        return f"{_FOLDERS[self.kind]}-{folder}/{self.name}{suffix or ('.load' if self.kind == 'module' else '.conf')}"

    @property
    def _is_suse(self) -> bool:
        return self.kind == "module" and self.ctx.files.kind(_SUSE_LIST) == "file"

    @property
    def is_on(self) -> bool:
        if self._is_suse:
            return self.name in self.ctx.query(["a2enmod", "-l"]).check("list Apache's modules").stdout.split()
        return self.ctx.files.kind(self._path("enabled")) is not None

    def change(self, on: bool, would: Report, done: Report) -> Change | None:
        """None if it is that way already."""
        files, switch = self.ctx.files, self
        if not self._is_suse and not files.kind(folder := f"{_FOLDERS[self.kind]}-enabled"):
            raise Missing(f"There is no {folder}", hint="This needs the apache2 package of Debian or Ubuntu")
        if on and (self.kind, self.name) == ("module", "cgi") and not self.is_on and self._is_threaded:
            switch = self._replace(name="cgid")  # As a2enmod does.
        is_dangling = not switch.is_on and files.kind(switch._path("enabled"), follow=False)
        if switch.is_on == on and (on or not is_dangling):
            return None
        if self._is_suse:
            footprint = Footprint(writes=[Thing("file", _SUSE_LIST)])
            return Action(lambda ctx: self._run(ctx, on), would=would, done=done, footprint=footprint)
        steps = switch._enabling(set()) if on else switch._disabling()
        return _ByTool(self.ctx, steps, would=would, done=done, after=lambda ctx: switch._run(ctx, on))

    @property
    def _is_threaded(self) -> bool:
        return not self._is_suse and any(self._module(name).is_on for name in ("mpm_event", "mpm_worker"))

    def _module(self, name: str) -> Switch:
        return Switch(self.ctx, "module", name)

    def _related(self, header: str) -> list[Switch]:
        """The modules that the comments at the top of its file name."""
        text = TextFile(self.ctx.files.read_bytes(self._path("available"))).plain
        found = re.match(rf"(?:[ \t]*(?:#.*)?\n)*?# {header}:[ \t]+(.*)", text)
        return [self._module(name) for name in found[1].split()] if found else []

    def _enabling(self, seen: set[str]) -> list[Step]:
        files, steps = self.ctx.files, list[Step]()
        if not files.kind(available := self._path("available")):
            raise Missing(f"Apache has no {self.kind} {self.name}: there is no {available}")
        seen.add(self.name)
        for other in self._related("Conflicts"):
            if other.is_on:
                raise CommandError(f"The module {self.name} conflicts with {other.name}", hint="Disable that first")
        for other in self._related("Depends"):
            if self.kind != "module" and not other.is_on:
                raise Missing(f"The {self.kind} {self.name} needs the module {other.name}, which is not enabled")
            if self.kind == "module" and other.name not in seen:
                steps += other._enabling(seen)
        for suffix in (".conf", ".load"):
            if files.kind(target := self._path("available", suffix)):
                link = self._path("enabled", suffix)
                steps += [] if files.kind(link) else [Link(link, os.path.relpath(target, os.path.dirname(link)))]
        return steps if self.is_on else steps + self._marking("enabled")

    def _disabling(self) -> list[Step]:
        files = self.ctx.files
        if files.kind(link := self._path("enabled"), follow=False) != "link":
            raise CommandError(f"{link} is not a link, so disabling it would lose it", hint="Move it, or delete it")
        if self.kind == "module":
            paths = (path for path, _ in files.walk(os.path.dirname(link), 0) if path.endswith(".load"))
            enabled = (self._module(os.path.basename(path).removesuffix(".load")) for path in paths)
            if users := [each.name for each in enabled if self in each._related("Depends")]:
                raise CommandError(f"The module {self.name} is needed by {', '.join(users)}", hint="Disable that first")
        links = dict.fromkeys((link, self._path("enabled", ".conf")))
        return [
            *(Remove(path) for path in links if files.kind(path, follow=False) == "link"),
            *self._marking("disabled"),
        ]

    def _marking(self, choice: str) -> list[Step]:
        """The tools note an administrator's choice, so that an upgrade of a package respects it."""
        files, top = self.ctx.files, f"/var/lib/apache2/{self.kind}"
        mark = f"{top}/{choice}_by_admin/{self.name}"
        others = (f"{top}/{way}_by_{who}/{self.name}" for way in ("enabled", "disabled") for who in ("admin", "maint"))
        stale = [Remove(path) for path in others if path != mark and files.kind(path)]
        return [*stale, *make_folders(files, os.path.dirname(mark)), Write(mark, b"")]

    def _run(self, ctx: Context, on: bool) -> None:
        verb = "enable" if on else "disable"
        # Without --force, a2dismod asks before it disables such a module as autoindex. Nothing depends on this one.
        force = ["--force"] * (not on and not self._is_suse)
        ctx.run([f"a2{verb[:-4]}{WORDS[self.kind]}", *force, self.name]).check(f"{verb} the {self.kind} {self.name}")
        if self.is_on != on:
            raise CommandError(f"The {self.kind} {self.name} is still not {verb}d")
