"""systemd."""

from __future__ import annotations

import contextlib
import glob
import os
import re
from collections.abc import Sequence

from natron.builtin.service.providers.manager import Service, ServiceManager, Verb
from natron.errors import ArgumentError, CommandError
from natron.host.host import Host
from natron.sdk.places import HERE, Place

BOOTED = "/run/systemd/system"
_TYPES = ("service", "socket", "device", "mount", "automount", "swap", "target", "path", "timer", "slice", "scope")
_PROPERTIES = "--property=LoadState,ActiveState,UnitFileState,NeedDaemonReload"
_ENABLED = ("enabled", "enabled-runtime")
_FIXED = ("static", "generated", "transient")
_FOLDERS = (
    *("/etc/systemd/system", BOOTED, "/usr/local/lib/systemd/system"),
    *("/usr/lib/systemd/system", "/lib/systemd/system"),
)


def unit_name(name: str) -> str:
    return name if "." in name and name.rpartition(".")[2] in _TYPES else f"{name}.service"


class Systemd(ServiceManager):
    tool = "systemd"
    places = ("chroot", "root")
    root_options = {"systemctl": "--root"}
    definitions = (*_FOLDERS, "/etc/init.d")

    def __init__(self, host: Host, place: Place = HERE) -> None:
        super().__init__(host, place)
        self.offline |= not os.path.isdir(BOOTED)
        self.reads_many_at_once = not self.offline

    def _read(self, names: Sequence[str]) -> list[Service]:
        if self.offline:
            return [self._from_files(name) for name in names]
        try:
            shown = self.properties(names, _PROPERTIES)
        except CommandError:
            if len(names) == 1:
                raise
            return [self._read([name])[0] if name == names[0] else self._read_quietly(name) for name in names]
        return [self._describe(name, properties) for name, properties in zip(names, shown, strict=True)]

    def _read_quietly(self, name: str) -> Service:
        """One bad name must not fail the states of other services."""
        with contextlib.suppress(CommandError):
            return self._read([name])[0]
        return Service()

    def properties(self, names: Sequence[str], *flags: str) -> list[dict[str, str]]:
        done = self.shell.run(["systemctl", "show", *flags, "--", *map(unit_name, names)])
        blocks = done.check("ask systemd").stdout.strip().split("\n\n")
        if len(blocks) != len(names):
            raise CommandError(f"systemd described {len(blocks)} of {len(names)} units: {done.stderr.strip()}")
        return [dict(line.partition("=")[::2] for line in block.splitlines()) for block in blocks]

    def _describe(self, name: str, properties: dict[str, str]) -> Service:
        running = properties.get("ActiveState") in ("active", "reloading", "refreshing")
        outdated = properties.get("NeedDaemonReload") == "yes"
        if properties.get("LoadState") == "not-found":
            # Either it is new on disk, or its file is gone while it still runs.
            on_disk = self._from_files(name)
            return on_disk._replace(exists=on_disk.exists or running, running=running, outdated=on_disk.exists)
        setting = properties.get("UnitFileState", "")
        if outdated or setting in ("", "generated", "bad"):  # is-enabled alone knows about init scripts.
            setting = self._setting(name) or "static"
        starting = properties.get("ActiveState") == "activating"
        return self._service(name, setting)._replace(running=running, outdated=outdated, starting=starting)

    def _from_files(self, name: str) -> Service:
        setting = self._setting(name)
        return self._service(name, setting) if setting else Service()

    def _service(self, name: str, setting: str) -> Service:
        """An alias has the setting of its unit, and an indirect unit those of the units in its `Also=`."""
        if setting == "alias":
            setting = self._setting(name := self.canonical(name))
        if setting == "indirect":
            others = [each for each in map(self._setting, self._also(name)) if each not in ("", "indirect", *_FIXED)]
            if others or self._also(name):
                on = [each in _ENABLED for each in others]
                return Service(True, enabled=any(on) or not on, fixed=not on, partly=any(on) and not all(on))
        fixed = setting in _FIXED
        return Service(True, enabled=setting in _ENABLED or fixed, fixed=fixed, partly=setting == "enabled-runtime")

    def canonical(self, name: str) -> str:
        target = os.path.basename(self._unit_file(name) or os.devnull)
        is_alias = "@" not in name and target.rpartition(".")[2] in _TYPES and target != unit_name(name)
        return target.removesuffix(".service") if is_alias and self._unit_file(target) else name

    def _setting(self, name: str) -> str:
        """What `is-enabled` says; empty if there is no such unit."""
        words = self.shell.run(["systemctl", "is-enabled", "--", unit_name(name)]).stdout.split()
        return words[-1] if words and words[-1] != "not-found" else ""

    def names(self) -> list[str]:
        loaded = [] if self.offline else [name for name, _ in self._listed("list-units", "--type=service", "--plain")]
        return sorted({*loaded, *dict(self._listed("list-unit-files"))})

    def inspect_all(self) -> dict[str, Service]:
        return self.boot_settings() if self.offline else super().inspect_all()

    def boot_settings(self) -> dict[str, Service]:
        return {
            name: self._service(name, self._setting(name) if setting == "generated" and "." not in name else setting)
            for name, setting in self._listed("list-unit-files")
        }

    def _listed(self, *command: str) -> list[tuple[str, str]]:
        """The first two columns of a listing, without templates."""
        done = self.shell.run(["systemctl", *command, "--no-legend", "--no-pager", "--full"]).check("list units")
        rows = map(str.split, done.stdout.splitlines())
        return [(row[0].removesuffix(".service"), row[1]) for row in rows if row and "@." not in row[0]]

    def check_name(self, name: str) -> str:
        return name if name in ("-.mount", "-.slice") else super().check_name(name)

    def reload_definitions(self) -> None:
        self.forget()
        if not self.offline:
            self.shell.run(["systemctl", "daemon-reload"]).check("reload systemd's units")

    def _control(self, verb: Verb, name: str, wait: bool) -> None:
        if self.offline:
            raise CommandError(f"Cannot {verb} {name}: systemd is not running here")
        self._catch_up(name)
        try:
            self._systemctl(verb, name, *([] if wait else ["--no-block"]))
        except CommandError as error:
            raise CommandError(f"{error.message}\n{self.last_words(name)}".strip()) from None

    def _set_enabled(self, name: str, enabled: bool) -> None:
        self._catch_up(name)
        name = self.canonical(name)  # systemctl refuses to enable an alias.
        link = self.path(f"{_FOLDERS[0]}/{unit_name(name)}", follow=False)
        target = os.readlink(link) if os.path.islink(link) else None
        self._systemctl("enable" if enabled else "disable", name)
        if target and not os.path.lexists(link):  # For a unit that is kept elsewhere, disabling removes the unit.
            os.symlink(target, link)
            self.reload_definitions()
        if not enabled and not self.place and self._setting(name) == "enabled-runtime":
            self._systemctl("disable", name, "--runtime")

    def set_masked(self, name: str, masked: bool, runtime: bool) -> None:
        if runtime and self.place:  # Its /run is emptied when it boots, or is this system's own.
            raise self.place.refusal("a mask that lasts until the next boot")
        self.forget()
        self._systemctl("mask" if masked else "unmask", self.check_name(name), *(["--runtime"] if runtime else []))

    def is_masked(self, name: str, runtime: bool) -> bool:
        """Both kinds of mask can be in place at once, and systemd reports only one."""
        link = self.path(f"{BOOTED if runtime else _FOLDERS[0]}/{unit_name(self.check_name(name))}", follow=False)
        return os.path.islink(link) and os.readlink(link) == os.devnull

    def last_words(self, name: str) -> str:
        if not self.shell.which("journalctl"):
            return ""
        argv = ["journalctl", f"--unit={unit_name(name)}", "--lines=10", "--output=cat", "--no-pager", "--quiet"]
        return self.shell.run(argv, timeout=10).stdout.strip()

    def _catch_up(self, name: str) -> None:
        self.forget()  # A drop-in may have been written since the last look.
        if self.inspect(name).outdated:
            self.reload_definitions()

    def _unit_file(self, name: str) -> str | None:
        """The file that defines it, past any links."""
        paths = (f"{folder}/{unit_name(name)}" for folder in _FOLDERS)
        found = next((path for path in paths if os.path.lexists(self.path(path, follow=False))), None)
        return found and os.path.realpath(self.path(found))

    def _also(self, name: str) -> list[str]:
        """The units that are enabled and disabled with this one. systemctl has no way to ask."""
        main = self._unit_file(name) or self._unit_file(re.sub(r"@.*\.", "@.", unit_name(name)))
        folders = (f"{folder}/{unit_name(name)}.d" for folder in _FOLDERS)
        drop_ins = (
            self.path(f"{folder}/{file}")
            for folder in folders
            for file in glob.glob("*.conf", root_dir=self.path(folder))
        )
        units = []
        for path in filter(None, (main, *drop_ins)):
            with contextlib.suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
                text = file.read().replace("\\\n", " ")
                units += " ".join(re.findall(r"^\s*Also\s*=(.*)", text, re.MULTILINE)).split()
        instance = unit_name(name).partition("@")[2].rpartition(".")[0]
        return [unit.replace("%i", instance) for unit in units]

    def _systemctl(self, verb: str, name: str, *flags: str) -> None:
        argv = ["systemctl", "--no-ask-password", verb, *flags, "--", unit_name(name)]
        self.shell.run(argv).check(f"{verb} {name}")


def as_systemd(manager: ServiceManager, what: str) -> Systemd:
    if not isinstance(manager, Systemd):
        raise ArgumentError(f"{what} needs systemd, and this machine uses {manager.tool}")
    return manager
