"""Managers whose services are scripts: sysvinit, OpenRC and FreeBSD's rc."""

from __future__ import annotations

import glob
import os
import re
from abc import abstractmethod
from collections.abc import Sequence

from natron.errors import CommandError
from natron.system.services.manager import Service, ServiceManager, Verb
from natron.system.shell import Done


class ScriptManager(ServiceManager):
    folders: Sequence[str] = ("/etc/init.d",)

    @abstractmethod
    def _script(self, name: str, verb: str) -> Done: ...

    @abstractmethod
    def _is_enabled(self, name: str) -> bool: ...

    def _read(self, names: Sequence[str]) -> list[Service]:
        return [
            Service(True, self._script(name, "status").ok, self._is_enabled(name)) if self._exists(name) else Service()
            for name in names
        ]

    def _exists(self, name: str) -> bool:
        paths = (os.path.join(folder, name) for folder in self.folders)
        return any(os.path.isfile(path) and os.access(path, os.X_OK) for path in paths)

    def names(self) -> list[str]:
        names = {name for folder in self.folders if os.path.isdir(folder) for name in os.listdir(folder)}
        return sorted(filter(self._exists, names - {"rc", "rcS", "skeleton", "functions", "functions.sh"}))

    def _control(self, verb: Verb, name: str, wait: bool) -> None:
        done = self._script(name, verb)
        done._replace(stderr=done.stdout + done.stderr).check(f"{verb} {name}")

    def _run(self, doing: str, *argv: str) -> None:
        self.host.shell.run(argv).check(doing)


class SysVInit(ScriptManager):
    tool = "sysvinit"
    definitions = ("/etc/init.d", *(f"/etc/rc{level}.d" for level in "S2345"))

    def _script(self, name: str, verb: str) -> Done:
        # `service` keeps the minion's environment away from the daemon.
        command = ["service", name] if self.host.shell.which("service") else [f"/etc/init.d/{name}"]
        return self.host.shell.run([*command, verb], cwd="/", umask=0o022)

    def _is_enabled(self, name: str) -> bool:
        return bool(glob.glob(f"/etc/rc[S2345].d/S[0-9][0-9]{glob.escape(name)}"))

    def _set_enabled(self, name: str, enabled: bool) -> None:
        verb = "enable" if enabled else "disable"
        if self.host.shell.which("update-rc.d"):
            self._run(f"{verb} {name}", "update-rc.d", name, "defaults")  # Does nothing if there are links.
            self._run(f"{verb} {name}", "update-rc.d", name, verb)
        else:
            self._run(f"{verb} {name}", "chkconfig", name, "on" if enabled else "off")


class OpenRc(ScriptManager):
    tool = "OpenRC"
    definitions = ("/etc/init.d", "/etc/runlevels/default", "/etc/runlevels/boot")

    def _script(self, name: str, verb: str) -> Done:
        return self.host.shell.run(["rc-service", name, "restart" if verb == "force-reload" else verb], umask=0o022)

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
    folders = ("/etc/rc.d", "/usr/local/etc/rc.d")
    definitions = (*folders, "/etc/rc.conf", "/etc/rc.conf.local", "/etc/rc.conf.d")

    def _script(self, name: str, verb: str) -> Done:
        # The `one` forms work whether or not the service is enabled.
        return self.host.shell.run(["service", name, f"one{'restart' if verb == 'force-reload' else verb}"])

    def _is_enabled(self, name: str) -> bool:
        return self.host.shell.run(["service", name, "enabled"]).ok

    def _set_enabled(self, name: str, enabled: bool) -> None:
        doing = f"{'enable' if enabled else 'disable'} {name}"
        settings = self.host.shell.run(["service", name, "rcvar"]).check(doing).stdout
        if not (variable := re.search(r"^(\w+)=", settings, re.MULTILINE)):
            raise CommandError(f"Cannot {doing}: its script has no rcvar")
        self._run(doing, "sysrc", "-s", name, f"{variable[1]}={'YES' if enabled else 'NO'}")
