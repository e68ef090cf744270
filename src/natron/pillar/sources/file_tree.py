"""Pillar data from files: `hosts/ID/a/b` becomes the key `a:b`, over the same from `nodegroups/NAME`."""

from __future__ import annotations

import fnmatch
import os
from typing import Any

from natron.data.merge import merge_into
from natron.errors import ConfigError, RefusedError
from natron.fileserver.roots import Folders, Roots, Rules
from natron.pillar.scope import PillarScope
from natron.pillar.sources.nodegroups import groups_of


def file_tree(
    scope: PillarScope,
    root_dir: str,
    follow_dir_links: bool = False,
    keep_newline: bool | list[str] = False,
    template: bool = False,
    render_default: str | None = None,
    renderer_blacklist: list[str] | None = None,
    renderer_whitelist: list[str] | None = None,
    debug: bool = False,
) -> dict[str, Any]:
    opts = scope.opts
    if "/" in opts.id or opts.id in (".", ".."):
        raise RefusedError(f"The id {opts.id!r} cannot name a folder")
    kept = ["*"] if keep_newline is True else keep_newline or []
    limits = {"renderer_blacklist": renderer_blacklist, "renderer_whitelist": renderer_whitelist}
    rendering = scope.over(scope.fileserver)
    rendering.opts = opts.copy(**{key: value for key, value in limits.items() if value})
    renderer = scope.make_renderer(rendering)
    rules = Rules.from_opts(opts)._replace(follow_symlinks=follow_dir_links, links_may_leave=True)
    owners = [*(f"nodegroups/{name}" for name in sorted(groups_of(scope))), f"hosts/{opts.id}"]
    data: dict[str, Any] = {}
    for root in _roots(scope, root_dir):
        for owner in owners:
            listing = Roots({"base": [_literal(os.path.join(root, owner))]}, rules).listing("base")
            for path in sorted(listing.dirs - (set() if follow_dir_links else listing.symlinks.keys())):
                merge_into(data, _nested(path, {}))
            for path, found in sorted(listing.files.items()):
                with open(found.path, "rb") as file:
                    content = file.read()
                if not any(fnmatch.fnmatchcase(path, pattern) for pattern in kept):
                    content = content.removesuffix(b"\n")
                if template:
                    value = renderer.render_text(content, source=found.path, default=render_default).data
                else:
                    value = _text_or_bytes(content)
                merge_into(data, _nested(path, value))
    return data


def _roots(scope: PillarScope, root_dir: str) -> list[str]:
    """A relative folder is looked for in each of the environment's pillar_roots."""
    if os.path.isabs(root_dir):
        candidates = [root_dir]
    else:
        mounts = Folders(scope.opts.pillar_roots).mounts(scope.opts.pillarenv or "base")
        candidates = [os.path.normpath(os.path.join(mount.folder, root_dir)) for mount in mounts]
    if not any(map(os.path.isdir, candidates)):
        raise ConfigError(f"root_dir {root_dir} is not a directory")
    return candidates


def _literal(folder: str) -> str:
    """Roots may be globs, and an id must never act as one."""
    return folder if os.path.isdir(folder) else os.devnull


def _nested(path: str, value: Any) -> Any:
    for key in reversed(path.split("/")):
        value = {key: value}
    return value


def _text_or_bytes(content: bytes) -> str | bytes:
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content
