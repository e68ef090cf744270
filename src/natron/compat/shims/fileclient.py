"""`salt.fileclient`, on the `cp` functions."""

from __future__ import annotations

from typing import Any

from natron.compat.shims.clients import Client
from natron.compat.shims.runtime import calling


def _cp(function: str, *positional: str) -> Any:
    """A method that takes these arguments by position. Its environment is `base` unless one is named."""

    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        given = {"saltenv": "base", **dict(zip(positional, args, strict=False)), **kwargs}
        if given.pop("cachedir", None) or given.pop("no_cache", None):
            raise NotImplementedError("Natron's file client has one cache, so it takes no cachedir or no_cache")
        if "url" in given and function != "cache_dest":
            given["path"] = given.pop("url")
        return calling(f"cp.{function}")(**given)

    return method


class FileClient(Client):
    cache_file = _cp("cache_file", "path", "saltenv", "cachedir", "source_hash", "verify_ssl", "use_etag")
    cache_files = _cp("cache_files", "paths", "saltenv", "cachedir")
    cache_dir = _cp("cache_dir", "path", "saltenv", "include_empty", "include_pat", "exclude_pat", "cachedir")
    cache_master = _cp("cache_master", "saltenv", "cachedir")
    cache_dest = _cp("cache_dest", "url", "saltenv", "cachedir")
    is_cached = _cp("is_cached", "path", "saltenv", "cachedir")
    hash_file = _cp("hash_file", "path", "saltenv")
    get_url = _cp("get_url", "url", "dest", "makedirs", "saltenv", "no_cache", "cachedir", "source_hash")
    get_dir = _cp("get_dir", "path", "dest", "saltenv", "gzip", "cachedir")
    get_template = _cp("get_template", "url", "dest", "template", "makedirs", "saltenv", "cachedir")
    file_list = _cp("list_master", "saltenv", "prefix")
    dir_list = _cp("list_master_dirs", "saltenv", "prefix")
    symlink_list = _cp("list_master_symlinks", "saltenv", "prefix")
    list_states = _cp("list_states", "saltenv")

    def get_file(self, path: str, dest: str = "", makedirs: bool = False, saltenv: str = "base", **_: Any) -> Any:
        if not dest:
            return self.cache_file(path, saltenv)
        return calling("cp.get_file")(path, dest, saltenv=saltenv, makedirs=makedirs)

    def get_state(self, sls: str, saltenv: str) -> dict[str, str]:
        for source in (f"salt://{sls.replace('.', '/')}{ending}" for ending in (".sls", "/init.sls")):
            if dest := self.cache_file(source, saltenv):
                return {"source": source, "dest": dest}
        return {}

    def envs(self) -> list[str]:
        return calling("cp.envs")()


def same_client(file_client: FileClient) -> FileClient:
    return file_client


class _Shared:
    value = FileClient


__file_client__ = _Shared()
