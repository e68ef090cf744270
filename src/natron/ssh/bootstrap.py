"""`natron ssh --bootstrap` on the controller: what a host needs in order to become a minion of this master."""

from __future__ import annotations

import functools
import glob
import socket
import sysconfig
import time
from collections.abc import Iterator
from importlib import metadata

from packaging.requirements import Requirement

from natron.node.node import Outcome
from natron.ssh.channel import GetLibraries
from natron.ssh.controller import Controller
from natron.ssh.engine import zipped
from natron.ssh.hosts import Host
from natron.wire.fleet import Fleet

_TOKEN_SECONDS = 1800
_JOIN_SECONDS = 60


def bootstrap(controller: Controller, fleet: Fleet, master: str | None, root: str, host: Host) -> Outcome:
    """Install a minion with a token made for its id alone, and wait until it has logged in."""

    def has_joined() -> bool:
        return bool(fleet.targets([host.id], "list").get(host.id))

    if has_joined():
        return Outcome(f"{host.id} is already a minion of this master")
    interface = controller.opts.interface
    settings = {
        "id": host.id,
        "master": master or (socket.getfqdn() if interface in ("0.0.0.0", "::") else interface),
        "master_port": controller.opts.ret_port,
        "join_token": fleet.wheel("key.join_token", _TOKEN_SECONDS, glob.escape(host.id), 1)["token"],
        **({"grains": host.grains} if host.grains else {}),
    }
    requirements = [str(each) for each in _requirements("natron")]
    order = {"root": root, "settings": host.minion_opts | settings, "requirements": requirements}
    order["platform"] = sysconfig.get_config_var("EXT_SUFFIX")
    installed = controller.send(host, {"install": order}, GetLibraries.to(lambda _: _libraries()))
    deadline = time.monotonic() + _JOIN_SECONDS
    while not installed.retcode and not has_joined():
        if time.monotonic() > deadline:
            reason = f"The minion is installed, but has not logged in to {settings['master']}"
            return Outcome(f"{reason}\nHint: See {installed.value['log']} there, or give another --master", 1)
        time.sleep(0.2)
    return installed


def _requirements(name: str, extras: frozenset[str] = frozenset()) -> Iterator[Requirement]:
    for each in map(Requirement, metadata.requires(name) or ()):
        if not each.marker or any(each.marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            yield each


@functools.cache
def _libraries() -> bytes:
    """Every distribution that a minion needs, as installed here."""
    files: dict[str, str] = {}
    wanted, seen = list(_requirements("natron")), set()
    while wanted:
        if (requirement := wanted.pop()).name.lower() not in seen:
            seen.add(requirement.name.lower())
            wanted += _requirements(requirement.name, frozenset(requirement.extras))
            own = (file for file in metadata.files(requirement.name) or () if file.parts[0] != "..")
            files |= {str(file): str(file.locate()) for file in own if file.suffix != ".pyc"}
    return zipped(sorted(files.items()))
