"""Copies `salt://_modules` and its kin into the folder that users' modules load from."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from natron.compat.sources import salts_copy
from natron.errors import CommandError
from natron.sdk.arguments import as_names
from natron.sdk.context import Context

_SUFFIXES = (".py", ".so")


def sync(
    ctx: Context, folders: Iterable[str], saltenvs: Sequence[str], whitelist: Any = None, blacklist: Any = None
) -> dict[str, list[str]]:
    """Bring each kind's folder into line, and give the modules that changed or left. Later environments win."""
    known, served = ctx.fileserver.envs(), dict[str, dict[str, str]]()
    # A commit or a `__env__` name is not listed. One that holds nothing is a slip, which must not delete every module.
    present = [saltenv for saltenv in saltenvs if saltenv in known or ctx.fileserver.list_files(saltenv)]
    if not present:
        if saltenvs and [*saltenvs] != ["base"]:
            raise CommandError(f"Cannot sync from {', '.join(saltenvs)}: there is no such environment")
        return {folder: [] for folder in folders}
    for saltenv in present:
        for path in ctx.fileserver.list_files(saltenv, "_"):
            folder, _, relative = path[1:].partition("/")
            if relative.endswith(_SUFFIXES):
                served.setdefault(folder, {})[relative] = saltenv
    changed = {}
    for folder in folders:
        allowed = _listed(whitelist or ctx.opts.extmod_whitelist, folder)
        barred = _listed(blacklist or ctx.opts.extmod_blacklist, folder) or ()
        wanted = {
            relative: saltenv
            for relative, saltenv in served.get(folder, {}).items()
            if (allowed is None or _names(relative) & allowed) and not _names(relative).intersection(barred)
        }
        changed[folder] = [f"{folder}.{_dotted(relative)}" for relative in sorted(_mirror(ctx, folder, wanted))]
    return changed


def synced(ctx: Context, folder: str) -> list[str]:
    """The modules of one kind that are here now."""
    return sorted(map(_dotted, _present(os.path.join(ctx.opts.paths.extmods, folder))))


def _dotted(relative: str) -> str:
    return os.path.splitext(relative)[0].replace("/", ".")


def _names(relative: str) -> set[str]:
    """A file is listed by its own name or by its package's."""
    return {_dotted(relative), _dotted(relative).partition(".")[0]}


def _listed(setting: Any, folder: str) -> set[str] | None:
    names = setting.get(folder) if isinstance(setting, Mapping) else setting or None
    return None if names is None else set(as_names(names))


def _present(root: str) -> Iterator[str]:
    for parent, _, names in os.walk(root):
        yield from (os.path.relpath(os.path.join(parent, name), root) for name in names if name.endswith(_SUFFIXES))


def _pending(ctx: Context, folder: str, wanted: Mapping[str, str]) -> Iterator[tuple[str, bytes | None]]:
    """Each file that differs, with its new bytes, or None if it is to go."""
    root = os.path.join(ctx.opts.paths.extmods, folder)
    for saltenv in set(wanted.values()):
        ctx.fileserver.prefetch([f"_{folder}/{name}" for name in wanted if wanted[name] == saltenv], saltenv)
    for relative, saltenv in wanted.items():
        source, target = ctx.fileserver.local_path(f"_{folder}/{relative}", saltenv), os.path.join(root, relative)
        if source is None or ".." in relative.split("/") or os.path.isabs(relative):
            raise CommandError(f"Cannot fetch salt://_{folder}/{relative} from the environment {saltenv}")
        with open(source, "rb") as file:
            data = file.read()
        if ctx.files.read_bytes(target) != data:
            yield relative, data
    if ctx.opts.clean_dynamic_modules:
        yield from ((relative, None) for relative in set(_present(root)) - wanted.keys())


def _mirror(ctx: Context, folder: str, wanted: Mapping[str, str]) -> list[str]:
    pending = dict(_pending(ctx, folder, wanted))
    if not pending and not salts_copy(ctx.opts, folder):
        return []
    if ctx.stage:
        ctx.stage.begin()
    root = ctx.opts.paths.ensure(os.path.join(ctx.opts.paths.extmods, folder))
    for relative, data in pending.items():
        target = os.path.join(root, relative)
        if data is None:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(target)
        else:
            ctx.opts.paths.ensure(os.path.dirname(target))
            ctx.files.write_atomically(target, data)
    return list(pending)
