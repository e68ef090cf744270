"""The key pairs of the host and its users."""

from __future__ import annotations

import glob
import os
import re
from typing import Any

from natron.builtin.ssh.keyfile import KeyFile
from natron.host.lines import decode
from natron.sdk import AbsPath, Context, Names, function


@function("ssh.host_keys")
def host_keys(ctx: Context, keydir: AbsPath = "/etc/ssh", private: bool = True, certs: bool = True) -> dict[str, str]:
    """The host's keys by type, such as `ed25519.pub`. Set `private=False` to leave the private ones out."""
    keys = {}
    for path in sorted(glob.glob(f"{glob.escape(keydir)}/ssh_host_*")):
        match = re.fullmatch(r"ssh_host_(.+)_key(-cert)?(\.pub)?", os.path.basename(path))
        if match and (private or match[3]) and (certs or not match[2]):
            keys["".join(match.groups(""))] = text = decode(ctx.files.read_bytes(path) or b"").strip()
            if not match[3]:
                ctx.secrets.add(text)
    return keys


@function("ssh.user_keys")
def user_keys(
    ctx: Context, user: Names | None = None, pubfile: Any = None, prvfile: Any = None
) -> dict[str, dict[str, str]]:
    """Users' key pairs. `pubfile` and `prvfile` each name one file in ~/.ssh, or are False for none."""
    import pwd

    usual = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"]
    public = [pubfile] if isinstance(pubfile, str) else [] if pubfile is False else [f"{name}.pub" for name in usual]
    private = [prvfile] if isinstance(prvfile, str) else [] if prvfile is False else usual
    found: dict[str, dict[str, str]] = {}
    for name in user or [account.pw_name for account in pwd.getpwall()]:
        for file in public + private:
            if data := KeyFile(ctx, name, os.path.join(".ssh", file)).data:
                found.setdefault(name, {})[os.path.basename(file)] = text = decode(data).strip()
                if file in private:
                    ctx.secrets.add(text)
    return found


@function("ssh.key_is_encrypted", read_only=True)
def key_is_encrypted(ctx: Context, key: AbsPath) -> bool:
    """Whether a private key file needs a passphrase."""
    done = ctx.query(["ssh-keygen", "-y", "-P", "", "-f", key])
    return "passphrase" in done.stderr or not done.check(f"read the key {key}").ok
