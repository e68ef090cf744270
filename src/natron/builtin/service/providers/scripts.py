"""Managers whose services are scripts: sysvinit, OpenRC and FreeBSD's rc."""

from __future__ import annotations

import glob
import os
import re
from abc import abstractmethod
from collections.abc import Sequence

from natron.builtin.service.providers.manager import Service, ServiceManager, Verb
from natron.errors import CommandError
from natron.host.shell import Done

_STARTING, _INACTIVE, _CRASHED = 8, 16, 32
"""Exit statuses of OpenRC's `status`."""


class ScriptManager(ServiceManager):
    folders: Sequence[str] = ("/etc/init.d",)

    @abstractmethod
    def _script(self, name: str, verb: str) -> Done: ...

    @abstractmethod
    def _is_enabled(self, name: str) -> bool: ...

    def _read(self, names: Sequence[str]) -> list[Service]:
        return [
            (Service(True) if self.offline else self._status(name))._replace(enabled=self._is_enabled(name))
            if self._exists(name)
            else Service()
            for name in names
        ]

    def _status(self, name: str) -> Service:
        return Service(True, self._script(name, "status").ok)

    def _exists(self, name: str) -> bool:
        paths = (self.path(os.path.join(folder, name)) for folder in self.folders)
        return any(os.path.isfile(path) and os.access(path, os.X_OK) for path in paths)

    def names(self) -> list[str]:
        names = {
            name for folder in map(self.path, self.folders) if os.path.isdir(folder) for name in os.listdir(folder)
        }
        return sorted(filter(self._exists, names - {"rc", "rcS", "skeleton", "functions", "functions.sh"}))

    def _control(self, verb: Verb, name: str, wait: bool) -> None:
        done = self._script(name, verb)
        done._replace(stderr=done.stdout + done.stderr).check(f"{verb} {name}")

    def _run(self, doing: str, *argv: str) -> None:
        self.shell.run(argv).check(doing)


class SysVInit(ScriptManager):
    tool = "sysvinit"
    places = ("chroot",)
    definitions = ("/etc/init.d", *(f"/etc/rc{level}.d" for level in "S2345"))

    def _script(self, name: str, verb: str) -> Done:
        # `service` keeps the minion's environment away from the daemon.
        command = ["service", name] if self.shell.which("service") else [f"/etc/init.d/{name}"]
        return self.shell.run([*command, verb], cwd="/", umask=0o022)

    def _is_enabled(self, name: str) -> bool:
        folders = (self.path(f"/etc/rc{level}.d") for level in "S2345")
        return any(glob.glob(f"S[0-9][0-9]{glob.escape(name)}", root_dir=folder) for folder in folders)

    def _set_enabled(self, name: str, enabled: bool) -> None:
        verb = "enable" if enabled else "disable"
        if self.shell.which("update-rc.d"):
            self._run(f"{verb} {name}", "update-rc.d", name, "defaults")  # Does nothing if there are links.
            self._run(f"{verb} {name}", "update-rc.d", name, verb)
        else:
            self._run(f"{verb} {name}", "chkconfig", name, "on" if enabled else "off")


class OpenRc(ScriptManager):
    tool = "OpenRC"
    definitions = ("/etc/init.d", "/etc/runlevels/default", "/etc/runlevels/boot")

    def _script(self, name: str, verb: str) -> Done:
        return self.shell.run(["rc-service", name, "restart" if verb == "force-reload" else verb], umask=0o022)

    def _status(self, name: str) -> Service:
        status = self._script(name, "status").retcode
        return Service(True, status == 0, starting=status in (_STARTING, _INACTIVE, _CRASHED))

    def _control(self, verb: Verb, name: str, wait: bool) -> None:
        """OpenRC counts a crashed service as started, and may be unable to stop it."""
        if verb == "reload" or self._script(name, "status").retcode != _CRASHED:
            return super()._control(verb, name, wait)
        # Its own way of stopping clears up what is left. The services that need it stay up unless it is to stay down.
        self.shell.run(["rc-service", *["--nodeps"] * (verb != "stop"), name, "stop"], umask=0o022)
        self._run(f"reset {name}", "rc-service", name, "zap")
        return None if verb == "stop" else super()._control("start", name, wait)

    def _runlevels(self, name: str) -> list[str]:
        return [path.split("/")[3] for path in glob.glob(f"/etc/runlevels/*/{glob.escape(name)}")]

    def _is_enabled(self, name: str) -> bool:
        return bool(set(self._runlevels(name)) - {"shutdown", "off"})

    def _set_enabled(self, name: str, enabled: bool) -> None:
        if enabled:
            self._run(f"enable {name}", "rc-update", "add", name, "default")
        elif runlevels := self._runlevels(name):
            self._run(f"disable {name}", "rc-update", "del", name, *runlevels)


class FreeBsdRc(ScriptManager):
    tool = "rc"
    places = ("jail", "chroot")
    folders = ("/etc/rc.d", "/usr/local/etc/rc.d")
    definitions = (*folders, "/etc/rc.conf", "/etc/rc.conf.local", "/etc/rc.conf.d")

    def _script(self, name: str, verb: str) -> Done:
        # The `one` forms work whether or not the service is enabled.
        return self.shell.run(["service", name, f"one{'restart' if verb == 'force-reload' else verb}"])

    def _status(self, name: str) -> Service:
        if name != "jail":
            return super()._status(name)
        from natron.builtin.service.providers.jails import status_at_boot

        up = status_at_boot(
            self.shell, self.path
        ).values()  # The script's own status only lists jails, and never fails.
        return Service(True, all(up) and bool(up), starting=any(up) and not all(up))

    def _is_enabled(self, name: str) -> bool:
        return self.shell.run(["service", name, "enabled"]).ok

    def _set_enabled(self, name: str, enabled: bool) -> None:
        doing = f"{'enable' if enabled else 'disable'} {name}"
        settings = self.shell.run(["service", name, "rcvar"]).check(doing).stdout
        if not (variable := re.search(r"^(\w+)=", settings, re.MULTILINE)):
            raise CommandError(f"Cannot {doing}: its script has no rcvar")
        self._run(doing, "sysrc", "-s", name, f"{variable[1]}={'YES' if enabled else 'NO'}")
