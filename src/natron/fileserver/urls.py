"""`salt://` URLs, and the rule for what a served path may be."""

from __future__ import annotations

import re

from natron.errors import ArgumentError, RefusedError, did_you_mean

SCHEME = "salt://"
_ENVIRONMENT = re.compile(r"\?(?:.*&)?saltenv=([^&]*)")


def parse_salt_url(url: str, default_env: str) -> tuple[str, str]:
    """The path and environment of `salt://path?saltenv=name`. After `salt://|`, a `?` is part of the name."""
    if not url.startswith(SCHEME):
        raise ArgumentError(f"'{without_password(url)}' is not a salt:// URL")
    path = url[len(SCHEME) :]
    if path.startswith("|"):
        path, _, saltenv = path[1:].partition("?saltenv=")
        return path, saltenv or default_env
    if found := _ENVIRONMENT.search(path):
        return path[: found.start()].lstrip("/"), found[1] or default_env
    if "?env=" in path:
        raise ArgumentError(f"'{url}' names its environment with env=", hint="Write ?saltenv= instead")
    return path.lstrip("/"), default_env


def confined(path: str) -> str:
    """The normal form of a path below some root. One that could name anything outside is refused."""
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if path.startswith("/") or ".." in parts or "\0" in path:
        raise RefusedError(f"The path {path!r} is refused: it must be relative, with no '..' and no NUL")
    return "/".join(parts)


def without_password(text: str) -> str:
    """Text in which no URL shows its credentials."""
    return re.sub(r"(?<=://)[^/\s]+@", "", text)


def sls_names(paths: list[str]) -> list[str]:
    """The SLS names that these served files answer to."""
    stems = (path.removesuffix(".sls").removesuffix("/init") for path in paths if path.endswith(".sls"))
    return sorted({stem.replace("/", ".") for stem in stems})


def suggest_sls(name: str, available: list[str]) -> str | None:
    """A hint for an SLS name that leads to no file."""
    if name in available:
        return "A dot in an SLS name stands for a folder, so rename the file or folder that has a dot in its own name"
    return did_you_mean(name, available)
