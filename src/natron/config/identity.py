"""A minion's id, when its config does not give one."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from typing import Any

from natron.config.files import read_text
from natron.config.settings import Paths


def minion_id(values: Mapping[str, Any], paths: Paths) -> str:
    """The id in a `minion_id` file, else the host's name, which is remembered so that a rename keeps the id."""
    caching = values.get("minion_id_caching", True)
    if caching:
        for folder in filter(None, (paths.config, values.get("inherit"))):
            if saved := _saved(folder):
                return saved
        if os.access(paths.state, os.X_OK) and (saved := _saved(paths.state)):
            return saved
    name = _host_name()
    if values.get("minion_id_lowercase"):
        name = name.lower()
    if domain := values.get("minion_id_remove_domain"):
        name = name.partition(".")[0] if domain is True else name.removesuffix(f".{domain}")
    if caching and values.get("file_client") != "local":
        with (
            contextlib.suppress(OSError),
            open(os.path.join(paths.ensure(paths.state), "minion_id"), "w", encoding="utf-8") as file,
        ):
            file.write(f"{name}\n")
    return name


def _saved(folder: str) -> str:
    return (read_text(os.path.join(folder, "minion_id")) or "").strip().partition("\n")[0].strip()


def _host_name() -> str:
    import socket

    candidates = (socket.getfqdn(), os.uname().nodename)
    return next((name for name in candidates if name and not name.startswith(("localhost", "ip6-"))), "localhost")
