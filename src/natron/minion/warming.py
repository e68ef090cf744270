"""What a minion loads before its fork server starts, so that no job has to."""

from __future__ import annotations

import importlib

import msgspec

from natron.minion.work import Work
from natron.sdk.registry import REGISTRIES

_PLUGINS = {"modules": ("test.ping", "cmd.run", "state.apply", "pillar.get"), "states": ("file.managed",)}
_MODULES = (
    "natron.engine.lock",
    "natron.engine.top",
    "natron.fileserver.remote",
    "natron.render.renderer",
    "natron.target.top",
    "subprocess",
)


def warm_up() -> None:
    """An idle minion holds all of this for good. So Jinja is left out: it would add a tenth to that memory."""
    for kind, names in _PLUGINS.items():
        for name in names:
            if plugin := REGISTRIES[kind].find(name):
                _ = plugin.signature
    for name in _MODULES:
        importlib.import_module(name)
    msgspec.msgpack.Decoder(Work)  # This resolves the annotations, which the class then keeps.
