"""How platforms differ in their candidates, snapshots and revert timers. `connection` is NAPALM's driver."""

from __future__ import annotations

import contextlib
import math
import os
import re
from typing import Any

from natron.devices.driver import library
from natron.devices.faults import DeviceError


class Platform:
    def prepare(self, connection: Any, owner: str) -> None:
        """Get ready to load a new candidate. No other live session has the same `owner`."""

    def claim(self, connection: Any) -> None:
        """Before a commit or rollback with no candidate of ours: fail if it would take in someone else's edits."""

    def release(self, connection: Any) -> None:
        """After a commit that was made behind the driver's back."""

    def discard(self, connection: Any, owner: str) -> None:
        connection.discard_config()

    def snapshot(self, connection: Any) -> str:
        """The running configuration, in the form that a replacement takes."""
        return connection.get_config(retrieve="running")["running"]

    def loadable(self, text: str) -> str:
        return text

    def timer_for(self, connection: Any, seconds: float) -> int | None:
        """The seconds after which the device would revert by itself, or None if it cannot be asked to."""
        return None

    def session(self, connection: Any) -> str:
        """What `resume` needs in order to find the candidate again, once it is committed with a timer."""
        return ""

    def resume(self, connection: Any, session: str) -> None:
        """Point the driver at a commit that waits for confirmation, or with no `session` away from it."""

    def confirm(self, connection: Any) -> None:
        connection.confirm_commit()

    def ntp_peers(self, connection: Any) -> list[str]:
        return list(connection.get_ntp_peers())


def _whole_minutes(seconds: float) -> int:
    return 60 * math.ceil(seconds / 60)


class Junos(Platform):
    """All who edit the device share one candidate, so it is ours only while we hold its lock."""

    def claim(self, connection: Any) -> None:
        if not connection.lock_disable and not connection.config_private:
            connection._lock()

    def release(self, connection: Any) -> None:
        if not connection.session_config_lock:
            connection._unlock()

    def discard(self, connection: Any, owner: str) -> None:
        if connection.config_private:
            with contextlib.suppress(library("jnpr.junos.exception").RpcError):  # None is open.
                connection.device.rpc.close_configuration()
        elif connection.locked or connection.lock_disable:
            connection.discard_config()

    def timer_for(self, connection: Any, seconds: float) -> int | None:
        return None if connection.config_private else _whole_minutes(seconds)

    def confirm(self, connection: Any) -> None:
        # A check confirms too. NAPALM's way, a plain commit, would also commit whatever the candidate holds.
        if (verdict := connection.device.cu.commit_check()) is not True:
            raise DeviceError(f"The device did not confirm the commit: {verdict}")


class Ios(Platform):
    _BANNER = re.compile(r"^(banner \S+ +)\^C(.*?)\^C[ \t]*$", re.MULTILINE | re.DOTALL)

    def loadable(self, text: str) -> str:
        """IOS shows a banner's delimiter as `^C`, but reads only the control character."""
        return self._BANNER.sub("\\1\x03\\2\x03", text)

    def timer_for(self, connection: Any, seconds: float) -> int | None:
        return _whole_minutes(seconds) if 60 <= seconds <= 120 * 60 and connection._check_archive_feature() else None

    def ntp_peers(self, connection: Any) -> list[str]:
        """NAPALM lists every association, so servers would be removed as unwanted peers."""
        listing = connection._send_command("show run | include ntp peer")
        return re.findall(r"^ntp peer (?:vrf \S+ )?(\S+)", listing, re.MULTILINE)


class Eos(Platform):
    """A candidate is a named session, which outlasts its login and blocks every other."""

    def prepare(self, connection: Any, owner: str) -> None:
        self._abort_leftovers(connection, owner)
        connection.config_session = f"{owner}_{os.urandom(4).hex()}"

    def discard(self, connection: Any, owner: str) -> None:
        # Aborting by name a session that never began, or whose commit waits on a timer, is not wanted.
        self._abort_leftovers(connection, owner)
        connection.config_session = None

    def _abort_leftovers(self, connection: Any, owner: str) -> None:
        for name, session in connection._run_commands(["show configuration sessions"])[0]["sessions"].items():
            if name.startswith(f"{owner}_") and session["state"] == "pending":
                connection._run_commands([f"configure session {name} abort"], encoding="text")

    def timer_for(self, connection: Any, seconds: float) -> int | None:
        return math.ceil(seconds) if math.ceil(seconds) < 24 * 3600 else None

    def session(self, connection: Any) -> str:
        return connection.config_session

    def resume(self, connection: Any, session: str) -> None:
        connection.config_session = session or None


class Nxos(Platform):
    def snapshot(self, connection: Any) -> str:
        """Only a checkpoint has the `shutdown` lines and single VLANs without which a replacement does harm."""
        return connection._get_checkpoint_file()


_BY_DRIVER = {"junos": Junos(), "ios": Ios(), "eos": Eos(), "nxos": Nxos(), "nxos_ssh": Nxos()}


def platform_of(driver_class: type) -> Platform:
    """By the NAPALM driver that a class is or extends."""
    modules = (each.__module__.split(".") for each in driver_class.__mro__)
    names = (parts[1] for parts in modules if parts[0] == "napalm" and len(parts) > 1)
    return next((_BY_DRIVER[name] for name in names if name in _BY_DRIVER), Platform())
