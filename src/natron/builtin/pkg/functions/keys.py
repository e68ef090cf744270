"""The keys that apt trusts."""

from __future__ import annotations

import hashlib
import os

from natron.builtin.pkg.functions.repos import apply_edit
from natron.builtin.pkg.repositories import aptkeys, repositories
from natron.builtin.pkg.repositories.apt import AptRepositories
from natron.builtin.pkg.repositories.editing import RepoEdit
from natron.sdk import AbsPath, ArgumentError, CommandError, Context, ReadContext, function
from natron.sdk.places import HERE


def _apt(ctx: ReadContext) -> AptRepositories:
    if not isinstance(found := repositories(ctx, HERE), AptRepositories):
        raise CommandError("Only apt keeps its keys apart from its repositories", hint="Give pkgrepo.managed a gpgkey")
    return found


@function("pkg.get_repo_keys", read_only=True)
def get_repo_keys(
    ctx: ReadContext,
    aptkey: bool = True,  # The keyrings are always read directly.
    keydir: AbsPath | None = None,
) -> dict[str, dict[str, str]]:
    """Give the `fingerprint`, `uid` and `file` of each key in apt's keyrings, or in `keydir`, by its long id."""
    _apt(ctx)
    paths = [path for path, _ in ctx.files.walk(keydir, max_depth=0)] if keydir else aptkeys.keyring_files()
    keyrings = {path: aptkeys.unarmored(ctx.files.read_bytes(path) or b"") for path in paths if os.path.isfile(path)}
    return {
        fingerprint[-16:]: {"keyid": fingerprint[-16:], "fingerprint": fingerprint, "uid": uid, "file": path}
        for path, keys in keyrings.items()
        for fingerprint, uid in aptkeys.describe_keys(ctx.host.shell, keys).items()
    }


@function("pkg.add_repo_key", exclusive=True)
def add_repo_key(
    ctx: Context,
    path: str | None = None,
    text: str | None = None,
    keyserver: str | None = None,
    keyid: str | None = None,
    saltenv: str | None = None,
    aptkey: bool = True,
    keydir: AbsPath | None = None,
    keyfile: str | None = None,
) -> bool:
    """Add a key from a file or URL, from `text`, or from a key server. apt then trusts it for every repository.

    With `aptkey=False`, `keydir` or `keyfile`, it goes to a file in /etc/apt/keyrings or `keydir`, for `signed-by`.

    Example: natron call pkg.add_repo_key salt://shop/key.asc
    """
    if [bool(path), bool(text), bool(keyserver and keyid)].count(True) != 1:
        raise ArgumentError("Give one of 'path', 'text', or 'keyserver' with 'keyid'")
    if path and path.startswith("http:"):
        raise ArgumentError("'path' is plain HTTP, so anyone could replace the key", hint="Use HTTPS")
    url = f"{path}?saltenv={saltenv}" if saltenv and path and path.startswith("salt://") and "?" not in path else path
    keys = _apt(ctx).obtain_keys({"key_url": url, "key_text": text, "keyserver": keyserver, "keyid": keyid}, "")
    if aptkey and not keydir and not keyfile:
        target = f"{aptkeys.TRUSTED}/{hashlib.sha256(keys).hexdigest()[:16]}.gpg"
    elif name := keyfile or os.path.basename((path or "").partition("?")[0]):
        target = os.path.join(keydir or aptkeys.KEYRINGS, name)
    else:
        raise ArgumentError("A key that does not come from a file needs the name 'keyfile'")
    if keys not in (have := aptkeys.unarmored(ctx.files.read_bytes(target) or b"")):
        edit = RepoEdit()
        edit.files[target] = aptkeys.keyring_content(target, have + keys)
        apply_edit(ctx, edit, f"Added the key to {target}")
    return True


@function("pkg.del_repo_key", exclusive=True)
def del_repo_key(ctx: Context, *, keyid: str) -> str:
    """Take a key out of every keyring of apt's."""
    if not (edit := _apt(ctx).remove("", {"keyid": keyid})).files:
        raise CommandError(f"apt has no key {keyid}")
    apply_edit(ctx, edit, f"Removed the key {keyid}")
    return keyid
