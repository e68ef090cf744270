"""States for the public keys of a keychain."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, NamedTuple

from natron.builtin.file import Trust, choose_source
from natron.builtin.gpg.functions import Level
from natron.builtin.gpg.keychain import Key, Keychain, find_key
from natron.host.files import read_content
from natron.host.filesteps import Remove
from natron.sdk import (
    Action,
    ArgumentError,
    Change,
    CommandError,
    Context,
    Footprint,
    Names,
    Plan,
    ReadContext,
    Report,
    Resource,
    Reversal,
    state,
)
from natron.sdk.arguments import as_int, as_list
from natron.sdk.edits import FileChange


class Origin(NamedTuple):
    """Where keys come from. The fields are the state's arguments."""

    text: str | None
    source: Any
    keyserver: str | None
    skip_keyserver: bool

    @property
    def asks_server(self) -> bool:
        return not self.text and not self.skip_keyserver

    def offer(self, ctx: ReadContext, wanted: str) -> tuple[Key, str]:
        """The one key, without the others that came with it. Its ID vouches for it, so a source needs no hash."""
        problems = []
        for url in [None] if self.text else as_list(self.source):
            try:
                data = self.text or read_content(choose_source(ctx, url, Trust(skip_verify=True)).content(ctx))
                with Keychain.scratch(ctx) as scratch:
                    scratch.add(data, "--no-autostart")
                    if key := find_key(scratch.list_keys(), wanted):
                        return key, scratch.export(key.fingerprint)
            except CommandError as error:
                if len(as_list(self.source)) == 1:
                    raise
                problems.append(error.message)
        raise CommandError(". ".join([f"The {'text' if self.text else 'source'} has no key {wanted}", *problems]))

    def fetch(self, ctx: Context, chain: Keychain, wanted: str) -> None:
        if self.asks_server:
            try:
                chain.receive(self.keyserver, [wanted])
                return
            except CommandError:
                if not self.source:
                    raise
        chain.add(self.offer(ctx, wanted)[1])


def _way_back(chain: Keychain, wanted: str, old: Key | None) -> Reversal:
    was = (chain.export(old.fingerprint), old.trust) if old else (None, "unknown")
    arguments = [wanted, *was, chain.user, chain.home, chain.keyring]
    return Reversal(f"{'Restore' if old else 'Delete'} the GPG key {wanted}", "gpg.restore_key", arguments)


def _is_stale(key: Key, subkey_maxage: int) -> bool:
    since = time.time() - subkey_maxage * 86400
    return key.is_expired or any(each.is_expired and (each.expires or 0) > since for each in key.subkeys)


def _keeping(
    chain: Keychain, wanted: str, old: Key | None, origin: Origin, trust: str | None, maxage: int
) -> Change | None:
    fetches = not old or _is_stale(old, maxage)
    if fetches and not origin.asks_server:
        offered = origin.offer(chain.ctx, wanted)[0]
        if offered.is_expired and (not old or old.is_expired):
            raise CommandError(f"The key {wanted} has expired")
        ends = dict(old.life if old else ())
        fetches = any(key not in ends or (ends[key] and (end or 2**63) > (ends[key] or 0)) for key, end in offered.life)
    trusts = {"trust": trust} if trust and trust != (old.trust if old else "unknown") else {}
    if not fetches and not trusts:
        return None

    def keep(ctx: Context) -> Report:
        chain.prepared(ctx)
        if fetches:
            origin.fetch(ctx, chain, wanted)
        if not (new := find_key(chain.list_keys(), wanted)):
            raise CommandError(f"The key {wanted} is still not there", hint="Name a primary key, not a subkey")
        made: dict[str, Any] = {"added": True} if not old else {"refresh": True} if new.life != old.life else {}
        if new.is_expired:
            return Report(f"The key {wanted} has expired", made and {wanted: made}, result=False)
        if trust and trusts:
            chain.set_trust(new.fingerprint, trust)
        return Report(f"Key {wanted} is in the GPG keychain", (made or trusts) and {wanted: made | trusts})

    expected = {wanted: ({"refresh" if old else "added": True} if fetches else {}) | trusts}
    would = Report(f"Key {wanted} would be {'updated in' if old else 'added to'} the GPG keychain", expected)
    return Action(keep, would=would, footprint=Footprint(), reversal=_way_back(chain, wanted, old))


def _managed(ctx: ReadContext, given: Mapping[str, Any]) -> Iterator[Resource]:
    place = given.get("keyring") or given.get("gnupghome") or given.get("user")
    yield Resource("GPG key", f"{given['name']} of {place}" if place else str(given["name"]))
    yield Resource("file", str(given.get("keyring", "")), "shares", drift="never")


@state("gpg.present", manages=_managed)
def present(
    ctx: ReadContext,
    name: str,
    keys: Names | None = None,
    user: str | None = None,
    keyserver: str | None = None,
    gnupghome: str | None = None,
    trust: Level | None = None,
    keyring: str | None = None,
    source: Any = None,
    skip_keyserver: bool = False,
    text: str | None = None,
    subkey_maxage: Annotated[int, lambda days: as_int(days or 0)] = 100,
) -> Plan:
    """Keep the public key whose ID is `name`, or else `keys`. It comes from `text`, a key server or else `source`.

    It is fetched again once it has expired, or a subkey has within the last `subkey_maxage` days.
    """
    if skip_keyserver and not (source or text):
        raise ArgumentError("'skip_keyserver' needs a 'source'")
    chain, origin = Keychain.of(ctx, user, gnupghome, keyring), Origin(text, source, keyserver, skip_keyserver)
    have, wanted = chain.list_keys(), keys or [name]
    changes = (_keeping(chain, each, find_key(have, each), origin, trust, subkey_maxage) for each in wanted)
    return Plan(*filter(None, changes), settled=f"GPG Public Key {', '.join(wanted)} already in keychain")


@state("gpg.absent", manages=_managed)
def absent(
    ctx: ReadContext,
    name: str,
    keys: Names | None = None,
    user: str | None = None,
    gnupghome: str | None = None,
    keyring: str | None = None,
    keyring_absent_if_empty: bool = False,
) -> Plan:
    """Keep public keys out of a keychain. It fails for a key whose secret part is there."""
    chain, unwanted = Keychain.of(ctx, user, gnupghome, keyring), keys or [name]
    have = chain.list_keys()
    found: dict[str, Key] = {}
    for each in unwanted:
        if (key := find_key(have, each)) and key not in found.values():  # One key has several IDs.
            found[each] = key

    def deletion(wanted: str, key: Key, so_far: list[str]) -> Change:
        would, done = (
            Report(f"{verb} {wanted} from GPG keychain", {"deleted": so_far})
            for verb in ("Would have deleted", "Deleted")
        )
        undo = _way_back(chain, wanted, key)
        return Action(
            lambda _: chain.delete(key.fingerprint), would=would, done=done, footprint=Footprint(), reversal=undo
        )

    changes = [deletion(each, key, list(found)[: at + 1]) for at, (each, key) in enumerate(found.items())]
    if keyring_absent_if_empty and chain.keyring and ctx.files.kind(chain.keyring) and len(found) == len(have):
        would, done = (
            Report(f"{verb} the empty keyring", {"removed": keyring}) for verb in ("Would remove", "Removed")
        )
        changes.append(FileChange(ctx, [Remove(chain.keyring)], would=would, done=done))
    return Plan(*changes, settled=f"{', '.join(unwanted)} not found in GPG keychain")
