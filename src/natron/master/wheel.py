"""Salt's wheel functions, which manage keys. They never block: signing runs in a child and queries in a thread."""

from __future__ import annotations

import fnmatch
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from natron.errors import ArgumentError, CommandError
from natron.master import jointokens
from natron.master.core import Master
from natron.master.keys import new_key
from natron.sdk.registry import Plugin
from natron.store.minions import KEY_FOLDERS, KeyRow, is_native
from natron.wire.child import made_in_child

F = TypeVar("F", bound=Callable[..., Any])
Listing = dict[str, list[str]]

WHEEL: dict[str, Plugin] = {}
SECRET_FIELDS: dict[str, str] = {}
"""By function, the part of its return that only its caller may see."""
_STATUS_PREFIXES = {"acc": "accepted", "pre": "pending", "un": "pending", "rej": "rejected", "den": "denied"}
_SHOWN = ("id", "nodegroups", "reactor", "state_compress_ids", "state_output", "state_output_pct", "state_verbose")
_MASTER_KEY = "master.pub"
# A signature drops one trailing underscore, so `id__` below is the argument that Salt calls `id_`.


def _wheel(*names: str, read_only: bool = False, secret: str | None = None) -> Callable[[F], F]:
    def register(implementation: F) -> F:
        WHEEL.update({name: Plugin(name, implementation, read_only=read_only) for name in names})
        SECRET_FIELDS.update(dict.fromkeys(names, secret) if secret else {})
        return implementation

    return register


def _matching(master: Master, match: Any, statuses: Iterable[str] = KEY_FOLDERS) -> list[KeyRow]:
    """Keys by globs, in a list or with commas, or in a mapping of sections to ids or to id: fingerprint."""
    keys = [key for key in master.keys.all() if key.status in statuses]
    if isinstance(match, dict):
        wanted = {
            (section, str(minion_id)): ids[minion_id] if isinstance(ids, dict) else None
            for section, ids in match.items()
            for minion_id in (ids if isinstance(ids, list | dict) else [ids])
        }
        keys = [
            key for key in keys if wanted.get((KEY_FOLDERS[key.status], key.minion_id), "") in (None, key.fingerprint)
        ]
    else:
        patterns = {str(each) for each in (match if isinstance(match, list) else str(match).split(","))}
        globs = [each for each in patterns if set(each) & set("*?[")]
        keys = [k for k in keys if k.minion_id in patterns or any(fnmatch.fnmatchcase(k.minion_id, g) for g in globs)]
    return sorted(keys, key=lambda key: key.minion_id.lower())


def _listed(keys: Iterable[KeyRow], sections: Iterable[str] = ()) -> Listing:
    listing: Listing = {section: [] for section in sections}
    for key in keys:
        listing.setdefault(KEY_FOLDERS[key.status], []).append(key.minion_id)
    return listing


def _detailed(keys: Iterable[KeyRow], field: str) -> dict[str, dict[str, str]]:
    listing: dict[str, dict[str, str]] = {}
    for key in keys:
        listing.setdefault(KEY_FOLDERS[key.status], {})[key.minion_id] = getattr(key, field)
    return listing


@_wheel("key.list_all", read_only=True)
def list_all(master: Master) -> Listing:
    """Every key's id, by status."""
    return {"local": [_MASTER_KEY], **_listed(_matching(master, "*"), KEY_FOLDERS.values())}


@_wheel("key.list", read_only=True)
def list_status(master: Master, match: str) -> Listing:
    """The ids of the keys that are `accepted`, `unaccepted`, `rejected` or `denied`, or of `all`."""
    if match == "all":
        return list_all(master)
    for prefix, status in _STATUS_PREFIXES.items():
        if match.startswith(prefix):
            return _listed(_matching(master, "*", [status]), [KEY_FOLDERS[status]])
    raise ArgumentError(f"'{match}' is not a key status", hint="Use accepted, unaccepted, rejected, denied or all")


@_wheel("key.name_match", "key.glob_match", read_only=True)
def name_match(master: Master, match: Any) -> Listing:
    """The ids that match a glob, by status."""
    return _listed(_matching(master, match))


async def _decide(master: Master, match: Any, status: str, sources: Sequence[str]) -> Listing:
    # Where both of an id's keys match, the denied one is meant: that is how a rebuilt machine takes over its id.
    keys = {key.minion_id: key for key in sorted(_matching(master, match, sources), key=lambda key: key.denied)}
    await master.keys.decide(list(keys.values()), status)
    return {KEY_FOLDERS[status]: list(keys)} if keys else {}


@_wheel("key.accept", "key.accept_dict")
async def accept(master: Master, match: Any, include_rejected: bool = False, include_denied: bool = False) -> Listing:
    """Accept the pending keys that match."""
    return await _decide(
        master, match, "accepted", ["pending"] + ["rejected"] * include_rejected + ["denied"] * include_denied
    )


@_wheel("key.reject", "key.reject_dict")
async def reject(master: Master, match: Any, include_accepted: bool = False, include_denied: bool = False) -> Listing:
    """Reject the pending keys that match. A connected minion is cut off at once."""
    return await _decide(
        master, match, "rejected", ["pending"] + ["accepted"] * include_accepted + ["denied"] * include_denied
    )


@_wheel("key.delete", "key.delete_dict")
async def delete(master: Master, match: Any, preserve_minions: bool = False) -> Listing:
    """Delete the keys that match, and give the ids of those that were deleted."""
    keys = _matching(master, match)
    await master.keys.delete(keys, preserve_minions)
    return _listed(keys)


@_wheel("key.print", "key.key_str", read_only=True)
def key_str(master: Master, match: Any) -> dict[str, dict[str, str]]:
    """The public keys that match, as PEM."""
    return _detailed(_matching(master, match), "public_key")


@_wheel("key.finger", read_only=True)
def finger(master: Master, match: Any, hash_type: str = "sha256") -> dict[str, dict[str, str]]:
    """The fingerprints of the keys that match."""
    _check_hash(hash_type)
    return _detailed(_matching(master, match), "fingerprint")


@_wheel("key.finger_master", read_only=True)
async def finger_master(master: Master, hash_type: str = "sha256") -> dict[str, dict[str, str]]:
    """The fingerprint that minions pin as `master_finger`. Salt minions pin that of `salt.pub`."""
    _check_hash(hash_type)
    fingers = {_MASTER_KEY: master.authority.fingerprint}
    if master.salt_keys:
        fingers["salt.pub"] = await master.salt_keys.fingerprint()
    return {"local": fingers}


@_wheel("key.export_to_salt")
async def export_to_salt(master: Master) -> dict[str, list[str]]:
    """Write the keys of Salt minions to Salt's own folders, and delete those that have been deleted here."""
    return await master.require_salt_keys().export()


@_wheel("key.master_key_str", read_only=True)
def master_key_str(master: Master) -> dict[str, dict[str, str]]:
    """The certificate of the master's authority."""
    return {"local": {_MASTER_KEY: master.authority.certificate}}


def _check_hash(hash_type: str) -> None:
    if hash_type != "sha256":
        raise ArgumentError(f"Fingerprints are always sha256, not {hash_type}")


@_wheel("key.gen", secret="priv")
async def generate(master: Master, id__: str | None = None, keysize: int = 2048) -> dict[str, str]:
    """A new key pair, which the master does not keep. Keys are always P-256, whatever `keysize` says."""
    private, public = await made_in_child("natron.wire.certificates:new_key")
    return {"priv": private, "pub": public}


@_wheel("key.gen_accept", secret="priv")
async def generate_accepted(master: Master, id__: str, keysize: int = 2048, force: bool = False) -> dict[str, str]:
    """A new key pair that is already accepted, to seed a minion with."""
    pair = await generate(master)
    await seed(master, id__, pair["pub"], force)
    return pair


@_wheel("key.seed")
async def seed(master: Master, id__: str, pub: str, force: bool = False) -> Listing:
    """Accept a public key before its minion first connects."""
    key = master.salt_keys.accepted(id__, pub) if master.salt_keys and not is_native(pub) else None
    key = key or new_key(id__, pub, "accepted")
    if id__ in master.keys.accepted and not force:
        raise CommandError(f"{id__} already has an accepted key", hint="Pass force=True to replace it")
    await master.keys.decide([key], "accepted")
    return _listed([key])


@_wheel("key.join_token", secret="token")
async def join_token(master: Master, ttl: float = 3600, match: str = "*", uses: int = 0) -> dict[str, Any]:
    """A token that gets minions whose id matches accepted, for `ttl` seconds and at most `uses` times (0: any)."""
    return await jointokens.create(master.store, master.authority.fingerprint, ttl, match, uses)


@_wheel("key.list_join_tokens", read_only=True)
async def list_join_tokens(master: Master) -> dict[str, Any]:
    """The join tokens that still work, by id."""
    return await jointokens.listing(master.store)


@_wheel("key.revoke_join_token")
async def revoke_join_token(master: Master, id__: str) -> bool:
    """Withdraw a join token. The minions that it let in stay accepted."""
    await jointokens.revoke(master.store, id__)
    return True


@_wheel("key.rotate_authority")
async def rotate_authority(master: Master) -> dict[str, dict[str, str]]:
    """Replace the authority, and give the new fingerprint. Accepted minions get new certificates by themselves."""
    await master.authority.rotate()
    await master.adopt_authority()
    master.authority_news.tell()
    master.events.publish("natron/master/authority", {"fingerprint": master.authority.fingerprint})
    return {"local": {_MASTER_KEY: master.authority.fingerprint}}


@_wheel("config.values", read_only=True)
def config_values(master: Master) -> dict[str, Any]:
    """The settings that front ends show. The rest stay private, since any of them might hold a password."""
    return {key: value for key, value in master.opts.items() if key in _SHOWN or str(key).startswith("saltgui_")}


@_wheel("minions.connected", read_only=True)
def connected(master: Master) -> list[str]:
    """The minions that are logged in."""
    return list(master.presence.addresses())
