"""Takes over the keys, grains and mine in a Salt master's folders, and writes keys back on request.

Each start takes only what has changed in those folders since the last. So a key that was deleted here does not come
back, and one that was accepted or deleted during a spell back on Salt is not missed.
"""

from __future__ import annotations

import asyncio
import logging
import os
import socket
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from natron.config import Config
from natron.config.places import salts_cache, salts_pki
from natron.data.replacing import replacing
from natron.errors import CommandError, ConfigError, NatronError
from natron.master.core import Master
from natron.master.peers import Peer
from natron.master.permissions import NOTHING, Caller
from natron.master.salt_gateway import codec, identity, mine
from natron.master.salt_gateway.signin import salt_key
from natron.store import tokens
from natron.store.minions import KEY_FOLDERS, KeyRow
from natron.wire.frames import pack, unpack
from natron.wire.grains import fitting

log = logging.getLogger(__name__)

_KIND = "salt seen 1"
_Seen = tuple[str, str, str]
"""An id, a status and a fingerprint."""


async def import_from_salt(master: Master) -> list[str]:
    """Give the ids of the keys that have just been accepted."""
    folder = Path(salts_pki(master.opts))
    if (files := await asyncio.to_thread(_read_keys, folder)) is None:
        return []
    found = _in_force(files)
    snapshots = await _snapshots(master)
    before, seen_anywhere = snapshots.get(_own_snapshot(master), set()), set().union(*snapshots.values())
    # Salt never deletes one of its folders, so that is no decision about the keys that were in it.
    unknown = {each for each in before if not (folder / KEY_FOLDERS[each[1]]).is_dir()}
    gone = before - unknown - set(map(_seen, found))
    removed = [key for key in master.keys.all() if _seen(key) in gone]
    added = [key for key in found if _seen(key) not in seen_anywhere and _has_room(master, key, removed)]
    await master.keys.swap(removed, added)
    accepted = [key.minion_id for key in added if key.status == "accepted"]
    await _import_data(master, accepted)
    await _remember(master, {*unknown, *map(_seen, found)})
    if added or removed:
        log.warning("Took %d keys from %s, and dropped %d that are no longer there", len(added), folder, len(removed))
    return accepted


async def export_to_salt(master: Master) -> dict[str, list[str]]:
    """Make Salt's folders say of each Salt minion what this master does. Give the files written and deleted."""
    await import_from_salt(master)  # What has changed there is not overwritten.
    folder = Path(salts_pki(master.opts))
    wanted = [key for key in master.keys.all() if key.is_salts]
    found = await asyncio.to_thread(_read_keys, folder) or []
    native = {key.minion_id for key in master.keys.own.values() if not key.is_salts and key.status == "accepted"}
    # Salt's minion may yet run on a native host.
    kept = [key for key in _in_force(found) if key.minion_id in native and not key.denied]
    wanted = [*kept, *(key for key in wanted if key.minion_id not in native)]
    stale, fresh = _without(found, wanted), _without(wanted, found)
    files = {_path(folder, key): key.public_key.encode() for key in fresh}
    for name in identity.key_names(master.opts):
        if not (folder / f"{name}.pem").is_symlink() and not (folder / f"{name}.pem").exists():
            public = (await identity.private_key(master.opts, master.store, name)).public_pem
            private = await identity.private_pem(master.opts, master.store, name)
            files |= {folder / f"{name}.pem": private, folder / f"{name}.pub": public.encode()}
    deleted = [path for key in stale if (path := _path(folder, key)) not in files]
    await asyncio.to_thread(_write, folder, files, deleted)
    await _remember(master, set(map(_seen, wanted)))
    return {"written": sorted(map(str, files)), "deleted": sorted(map(str, deleted))}


def _seen(key: KeyRow) -> _Seen:
    return key.minion_id, key.status, key.fingerprint


def _without(keys: Iterable[KeyRow], others: Iterable[KeyRow]) -> list[KeyRow]:
    known = set(map(_seen, others))
    return [key for key in keys if _seen(key) not in known]


def _has_room(master: Master, key: KeyRow, removed: list[KeyRow]) -> bool:
    """A decision that was made here stands. So does a native minion, whatever Salt's folders say of its id."""
    held = (master.keys.denied if key.denied else master.keys.own).get(key.minion_id)
    return held is None or held in removed or (held.status == "pending" and key.status != "pending")


def _own_snapshot(master: Master) -> str:
    """Each of several masters has Salt's folders of its own."""
    host = socket.gethostname() if master.store.is_shared else ""
    return tokens.digest_of(f"{_KIND} {host} {salts_pki(master.opts)}")


async def _snapshots(master: Master) -> dict[str, set[_Seen]]:
    return {row.digest: set(map(tuple, unpack(row.data))) for row in await master.store.read(tokens.valid, _KIND)}


async def _remember(master: Master, seen: set[_Seen]) -> None:
    row = tokens.TokenRow(_own_snapshot(master), _KIND, tokens.NEVER, pack(sorted(seen)))
    await master.store.change(tokens.save, row)


def _path(folder: Path, key: KeyRow) -> Path:
    return folder / KEY_FOLDERS[key.status] / key.minion_id


def _read_keys(folder: Path) -> list[KeyRow] | None:
    """None if Salt's master is not on this machine. Then nothing is taken for deleted."""
    try:
        if not (folder / "master.pub").is_symlink() and not (folder / "master.pub").exists():
            return None
        return [key for status in ("pending", "accepted", "rejected", "denied") for key in _keys_in(folder, status)]
    except OSError as error:
        hint = "Run the master as a user who can read Salt's keys"
        raise ConfigError(f"Cannot read {error.filename}: {error.strerror}", hint=hint) from None


def _in_force(keys: list[KeyRow]) -> list[KeyRow]:
    """An id may be in several folders. Salt looks for a rejected key first, and for a pending one last."""
    return list({(key.minion_id, key.denied): key for key in keys}.values())


def _keys_in(folder: Path, status: str) -> Iterator[KeyRow]:
    section = folder / KEY_FOLDERS[status]
    for path in sorted(section.iterdir()) if section.is_dir() else ():
        try:
            if path.is_file() and not path.name.startswith("."):
                yield salt_key(path.name, path.read_text("utf-8-sig", "replace"), status)
        except NatronError as error:
            log.error("Left out the key %s: %s", path, error)


def _write(folder: Path, files: dict[Path, bytes], deleted: list[Path]) -> None:
    """New files belong to the owner of the folder, since Salt's master may not run as root."""
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        owner = folder.stat()
        for path in deleted:
            path.unlink()
        for path, content in files.items():
            path.parent.mkdir(0o700, exist_ok=True)
            with replacing(str(path), durable=True) as file:
                file.write(content)
            for each in (path.parent, path):
                if each.stat().st_uid != owner.st_uid:
                    os.chown(each, owner.st_uid, owner.st_gid, follow_symlinks=False)
    except OSError as error:
        raise CommandError(f"Cannot write {error.filename}: {error.strerror}") from None


async def _import_data(master: Master, minion_ids: list[str]) -> None:
    """Grains let targets find a minion that is offline. Its pillar is rendered when it connects."""
    writes = []
    for minion_id in minion_ids:
        grains, entries = _cached(master.opts, minion_id)
        if grains:
            master.roster.remember("grains", minion_id, pack(fitting(grains | {"id": minion_id})[0]))
        if entries:
            writes.append(mine.write(master, Peer(Caller("minion", minion_id, NOTHING)), mine.Written(entries)))
    for outcome in await asyncio.gather(*writes, return_exceptions=True):
        if isinstance(outcome, Exception):
            log.error("Left out a minion's mine: %s", outcome)


def _cached(opts: Config, minion_id: str) -> tuple[dict[Any, Any], dict[Any, Any]]:
    """A minion's grains and mine, from the layout of Salt 3008 or else from that of 3006."""
    cache = Path(salts_cache(opts, "master"))
    older = cache / "minions" / minion_id
    grains = _mapping(cache / "grains" / f"{minion_id}.p") or _mapping(older / "data.p").get("grains")
    entries = _mapping(cache / "mine" / f"{minion_id}.p") or _mapping(older / "mine.p")
    return grains if isinstance(grains, dict) else {}, entries


def _mapping(path: Path) -> dict[Any, Any]:
    try:
        found = codec.unpack(path.read_bytes()) if path.exists() else {}
    except (OSError, NatronError) as error:
        log.error("Left out %s: %s", path, error)
        return {}
    return found if isinstance(found, dict) else {}
