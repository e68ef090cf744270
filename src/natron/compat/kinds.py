"""The kinds of module that users may bring."""

from __future__ import annotations

from typing import NamedTuple


class Kind(NamedTuple):
    """`folder` is its name under `salt://_` and in an extension; `setting` lists more folders to load it from."""

    folder: str
    setting: str
    synced_as: str
    """Its name in `saltutil.sync_NAME` and in the answer of `sync_all`."""


KINDS = {
    folder: Kind(folder, f"{stem}_dirs", "proxymodules" if folder == "proxy" else folder)
    for folder, stem in {
        "modules": "module",
        "states": "states",
        "grains": "grains",
        "utils": "utils",
        "runners": "runner",
        "beacons": "beacons",
        "returners": "returner",
        "pillar": "pillar",
        "renderers": "render",
        "engines": "engines",
        "proxy": "proxy",
        "sdb": "sdb",
        "tops": "top",
        "output": "outputter",
        "matchers": "matchers",
        "serializers": "serializers",
        "auth": "auth",
        "roster": "roster",
        "wheel": "wheel",
    }.items()
}
MASTER_ONLY = ("runners", "auth", "roster", "wheel")
"""Never copied to a minion, like `_pillar` and `_tops` when it has a master."""
NOT_LOADED = ("clouds", "thorium", "log_handlers", "executors", "resources", "wrapper")
"""Salt's other kinds. Trees name them in `sync_*` calls, and Natron has nothing that would run them."""
