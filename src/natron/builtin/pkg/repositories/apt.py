"""apt's repositories and their keys."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from natron.builtin.pkg.repositories import aptedits, aptkeys
from natron.builtin.pkg.repositories.aptsources import (
    FOLDER,
    MAIN_LIST,
    Source,
    SourceList,
    is_ignored,
    list_files,
    parse_source,
)
from natron.builtin.pkg.repositories.editing import (
    APT_SETTINGS,
    RPM_SETTINGS,
    RepoEdit,
    Repositories,
    differing,
    switch,
    wants_enabled,
)
from natron.builtin.pkg.targets import fetch
from natron.sdk import ArgumentError, CommandError, Missing
from natron.sdk.keywords import known_only

_KEY_SETTINGS = ("key_url", "key_text", "keyid")
_SAID_TWICE = ("enabled", "suites", "types", "uris")


class AptRepositories(Repositories):
    def listing(self) -> dict[str, Any]:
        found: dict[str, list[dict[str, Any]]] = {}
        for sources in self._lists():
            for source in sources.sources():
                found.setdefault(source.uri, []).append(source.describe(sources.path))
        return found

    def describe(self, name: str) -> dict[str, Any]:
        found = aptedits.find(self._lists(), self._wanted(name, {}))
        return found[0][1].describe(found[0][0].path) if found else {}

    def configure(self, name: str, settings: Mapping[str, Any]) -> RepoEdit:
        self._hide_passwords(name, *settings.values())
        known_only(self.ctx, settings, (*APT_SETTINGS, *RPM_SETTINGS))
        wanted, ppa, edit = self._wanted(name, settings), _ppa(name, settings), RepoEdit()
        path = str(settings.get("file") or "")
        if path and not os.path.isabs(path):
            raise ArgumentError(f"'file' must be an absolute path, not '{path}'")
        if is_ignored(path):
            hint = "End its name in .list or .sources, and use only letters, digits, _, - and ."
            raise ArgumentError(f"apt would ignore the file {path}", hint=hint)
        default = f"{FOLDER}/{ppa.replace('/', '-ubuntu-')}-{wanted.dist}.list" if ppa else MAIN_LIST
        lists = self._lists(path)
        home = next((each for each in lists if each.path == (path or default)), None) or self._lists(default)[0]
        lists += [home] * (home not in lists)
        line = wanted if ppa else parse_source(name)
        named = wanted._replace(comps=line.comps, options=line.options)
        declared, wanted = wanted, self._with_known_key(wanted, named, lists, home, keep=bool(ppa or not path))
        old = aptedits.configure(lists, home, named, wanted)
        if any(each.is_edited for each in lists):
            edit.changes |= _differences(name, old, lists, wanted)
        if path and switch(settings, "clean_file", False) and (others := _others(home, wanted)):
            lists = [SourceList(path, None)]
            lists[0].add(wanted)
            edit.changes["removed"] = others
        edit.files |= {each.path: each.render() for each in lists if each.is_edited}
        self._add_key(edit, wanted, settings, ppa, is_borrowed=declared != wanted)
        if switch(settings, "refresh", switch(settings, "refresh_db", True)):
            edit.check, edit.subject = self.manager.refresh, re.sub(r".*[@]", "", wanted.uri).rstrip("/")
        return edit

    def remove(self, name: str, settings: Mapping[str, Any]) -> RepoEdit:
        self._hide_passwords(name)
        known_only(self.ctx, settings, (*APT_SETTINGS, *RPM_SETTINGS))
        edit, keyid = RepoEdit(), settings.get("keyid")
        # With a key to remove, the name may be no more than the state's id.
        if not keyid or _ppa(name, settings) or name.lstrip("# ").startswith(("deb ", "deb-src ")):
            aptedits.remove(lists := self._lists(), self._wanted(name, settings))
            for sources in (each for each in lists if each.is_edited):
                data = sources.render()
                edit.files[sources.path] = data if data.strip() or sources.path == MAIN_LIST else None
                edit.changes["repo"] = name
        if keyid:
            self._remove_key(edit, aptkeys.key_id(str(keyid)))
        if switch(settings, "refresh", switch(settings, "refresh_db", True)):
            edit.check = self.manager.refresh
        return edit

    def _lists(self, only: str = "") -> list[SourceList]:
        files = self.ctx.files
        return [SourceList(path, files.read_bytes(path)) for path in ([only] if only else list_files(files))]

    def _with_known_key(
        self, wanted: Source, named: Source, lists: list[SourceList], home: SourceList, keep: bool
    ) -> Source:
        """Take the key that the repository has already: apt wants one for all its sources, and breaks without it."""
        own = aptedits.find(lists, named)
        others = [
            each
            for sources in self._lists()
            for each in sources.sources()
            if each.release == wanted.release and not each.disabled and each not in [source for _, source in own]
        ]
        for source in [*(each for sources, each in own if keep or sources.is_deb822), *others]:
            key = source.options.get("signed-by")
            if key and ("\n" not in key or (own[0][0] if own else home).is_deb822):
                return wanted._replace(options={"signed-by": key, **wanted.options})
        return wanted

    def _wanted(self, name: str, settings: Mapping[str, Any]) -> Source:
        if ppa := _ppa(name, settings):
            grains = self.ctx.grains
            if grains.get("os") == "Debian":
                raise ArgumentError("A PPA holds packages for Ubuntu, and this is Debian")
            name = f"deb https://ppa.launchpadcontent.net/{ppa}/ubuntu {grains['oscodename']} main"
        source = parse_source(name)
        options = dict(source.options)
        for option, key in (("arch", "architectures"), ("signed-by", "signedby")):
            if settings.get(key):
                options[option] = ",".join(_words(settings[key]))
        if settings.get("trusted") is not None:
            options["trusted"] = "yes" if switch(settings, "trusted", False) else "no"
        comments = settings.get("comments") or source.comment
        source = source._replace(
            dist=str(settings.get("dist") or source.dist),
            comps=tuple(_words(settings.get("comps") or source.comps)),
            options=options,
            disabled=not wants_enabled(settings, not source.disabled),
            comment=" ".join((" ".join(map(str, comments)) if isinstance(comments, list) else str(comments)).split()),
        )
        if bool(source.comps) == source.dist.endswith("/"):
            problem = "a suite that ends in / takes no components" if source.comps else "it names no component"
            raise ArgumentError(f"'{source.line}' is not an apt source: {problem}")
        return parse_source(source.line)

    def _add_key(
        self, edit: RepoEdit, source: Source, settings: Mapping[str, Any], ppa: str, is_borrowed: bool
    ) -> None:
        given = [key for key in _KEY_SETTINGS if settings.get(key)]
        if "key_url" in given and "key_text" in given:
            raise ArgumentError("Only one of key_url and key_text is permitted")
        if given == ["keyid"] and not settings.get("keyserver") and not ppa:
            raise ArgumentError("keyid needs a keyserver")
        url = str(settings.get("key_url") or "")
        if url.startswith("http:") and not switch(settings, "allow_insecure_key", False):
            raise ArgumentError(
                "key_url is plain HTTP, so anyone could replace the key",
                hint="Use HTTPS, or set allow_insecure_key: True",
            )
        path = source.options.get("signed-by", "").partition(",")[0] or _default_keyring(source)
        if not (given or ppa) or not os.path.isabs(path):
            return
        have = aptkeys.unarmored(self.ctx.files.read_bytes(path) or b"")
        if have and not url and "key_text" not in given and self._holds_ids(have, settings):
            return
        try:
            keys = self.obtain_keys(settings, ppa)
        except (CommandError, Missing) as error:
            if not (have and url.startswith(("http:", "https:")) and not edit.files and self.ctx.state):
                raise
            self.ctx.state.warn(f"The key in {path} could not be compared with key_url: {error}")
            return
        if keys in have:
            return
        # A keyring that other repositories rely on only gains the key.
        is_shared = is_borrowed or any(
            each.release[0] != source.release[0] and path in each.options.get("signed-by", "").split(",")
            for sources in self._lists()
            for each in sources.sources()
        )
        edit.files[path] = aptkeys.keyring_content(path, have + keys if is_shared else keys)
        if "repo" not in edit.changes:
            edit.changes["key"] = path

    def _holds_ids(self, keys: bytes, settings: Mapping[str, Any]) -> bool:
        try:
            return not settings.get("keyid") or bool(aptkeys.select_keys(self.ctx.host.shell, keys, _key_ids(settings)))
        except CommandError:
            return False

    def obtain_keys(self, settings: Mapping[str, Any], ppa: str) -> bytes:
        if text := settings.get("key_text"):
            return _checked(str(text).encode(), "key_text")
        if url := settings.get("key_url"):
            return _checked(self._download(str(url)), "key_url")
        ids = _key_ids(settings) or [self._ppa_fingerprint(ppa)]
        server = str(settings.get("keyserver") or "hkps://keyserver.ubuntu.com")
        keys = b"".join(_checked(self._download(aptkeys.lookup_url(server, each)), server) for each in ids)
        return aptkeys.select_keys(self.ctx.host.shell, keys, ids)

    def _ppa_fingerprint(self, ppa: str) -> str:
        import json

        owner, archive = ppa.split("/")
        description = json.loads(self._download(f"https://api.launchpad.net/1.0/~{owner}/+archive/ubuntu/{archive}"))
        return aptkeys.key_id(str(description.get("signing_key_fingerprint")))

    def _download(self, url: str) -> bytes:
        with open(fetch(self.ctx, url), "rb") as file:
            return file.read()

    def _remove_key(self, edit: RepoEdit, keyid: str) -> None:
        shell = self.ctx.host.shell
        for path in aptkeys.keyring_files():
            keys = aptkeys.unarmored(self.ctx.files.read_bytes(path) or b"")
            # A key's id is written in every signature that it has made, its own included, so most files are ruled out.
            if bytes.fromhex(keyid[-8:]) not in keys:
                continue
            fingerprints = aptkeys.describe_keys(shell, keys)
            kept = [each for each in fingerprints if not each.endswith(keyid)]
            if len(kept) < len(fingerprints):
                edit.files[path] = (
                    aptkeys.keyring_content(path, aptkeys.select_keys(shell, keys, kept)) if kept else None
                )
                edit.changes["keyid"] = keyid


def _words(value: Any) -> list[str]:
    return " ".join(map(str, value) if isinstance(value, list | tuple) else [str(value)]).replace(",", " ").split()


def _key_ids(settings: Mapping[str, Any]) -> list[str]:
    ids = settings.get("keyid") or []
    return [aptkeys.key_id(str(each)) for each in (ids if isinstance(ids, list) else [ids])]


def _differences(name: str, old: Source | None, lists: list[SourceList], wanted: Source) -> dict[str, Any]:
    found = [each for _, each in aptedits.find(lists, wanted) if each.disabled == wanted.disabled]
    changes = differing(old.describe(""), found[0].describe("")) if old and found else {}
    return {key: change for key, change in changes.items() if key not in _SAID_TWICE} or {"repo": name}


def _others(sources: SourceList, wanted: Source) -> list[str]:
    """What the file defines besides one copy of `wanted`."""
    found = sources.sources()
    own = next((each for each in found if each.overlaps(wanted) and each.disabled == wanted.disabled), None)
    if own:
        found.remove(own)
    return [each.line for each in [*(own.without(wanted.comps) if own else ()), *found]]


def _ppa(name: str, settings: Mapping[str, Any]) -> str:
    ppa = str(settings.get("ppa") or (name if name.startswith("ppa:") else "")).removeprefix("ppa:")
    if ppa and not re.fullmatch(r"\w[\w.+-]*(/\w[\w.+-]*)?", ppa):
        raise ArgumentError(f"'{ppa}' is not a PPA", hint="Write owner/name")
    return f"{ppa}/ppa" if ppa and "/" not in ppa else ppa


def _default_keyring(source: Source) -> str:
    place = re.sub(r"^[^/]*/+([^/]*@)?", "", source.uri) + f"/{source.dist}"
    return f"{aptkeys.TRUSTED}/{re.sub(r'[^A-Za-z0-9]+', '-', place).strip('-')}.gpg"


def _checked(data: bytes, origin: str) -> bytes:
    if keys := aptkeys.unarmored(data):
        return keys
    raise CommandError(f"{origin} does not give an OpenPGP public key")
