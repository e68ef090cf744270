"""Hands a remote's credentials to git through its environment, never its command line or a file."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from natron.data.replacing import replacing
from natron.errors import ConfigError
from natron.fileserver.urls import without_password

_CREDENTIAL_HELPER = (
    r"""!f() { test "$1" = get && printf 'username=%s\npassword=%s\n' "$NATRON_GIT_USER" "$NATRON_GIT_SECRET"; }; f"""
)
_ASKPASS = b"""#!/bin/sh\nprintf '%s\\n' "$NATRON_GIT_SECRET"\n"""


def access(url: str, settings: Mapping[str, Any], folder: str) -> tuple[str, dict[str, str]]:
    """The URL to fetch, with no password in it, and the variables that let git in."""
    if url.startswith(("http://", "https://")):
        return without_password(url), {"GIT_TERMINAL_PROMPT": "0", **_over_http(url, settings)}
    return url, _over_ssh(settings, folder)


def _over_http(url: str, settings: Mapping[str, Any]) -> dict[str, str]:
    parts = urlsplit(url)
    if settings.get("password") and parts.scheme == "http" and not settings.get("insecure_auth"):
        raise ConfigError(
            f"The password for {without_password(url)} would travel unencrypted",
            hint="Use https://, or set insecure_auth: True",
        )
    env, config = {}, []
    if user := settings.get("user") or unquote(parts.username or ""):
        env["NATRON_GIT_USER"] = str(user)
        env["NATRON_GIT_SECRET"] = str(settings.get("password") or unquote(parts.password or ""))
        # The empty helper switches off the user's own, which might store the password.
        helper = f"credential.{parts.scheme}://{parts.netloc.rpartition('@')[2]}.helper"
        config += [("credential.helper", ""), (helper, _CREDENTIAL_HELPER)]
    if settings.get("ssl_verify") is False:
        env["GIT_SSL_NO_VERIFY"] = "1"
    if bundle := settings.get("ca_bundle"):
        env["GIT_SSL_CAINFO"] = str(bundle)
    if proxy := settings.get("proxy"):
        config.append(("http.proxy", str(proxy)))
    inherited = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    for index, (key, value) in enumerate(config, inherited):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return {**env, "GIT_CONFIG_COUNT": str(inherited + len(config))}


def _over_ssh(settings: Mapping[str, Any], folder: str) -> dict[str, str]:
    env, options = {}, ["-o", "ConnectTimeout=20", "-o", "ServerAliveInterval=20"]
    if key := settings.get("privkey"):
        options += ["-i", os.path.expanduser(key), "-o", "IdentitiesOnly=yes"]
    if known_hosts := settings.get("known_hosts"):
        options += ["-o", f'UserKnownHostsFile="{known_hosts}"']
    if passphrase := settings.get("passphrase"):
        askpass = os.path.join(folder, "askpass")
        with replacing(askpass, 0o700) as script:
            script.write(_ASKPASS)
        env = {"SSH_ASKPASS": askpass, "SSH_ASKPASS_REQUIRE": "force", "NATRON_GIT_SECRET": str(passphrase)}
        # The passphrase must answer no other question, least of all a server's request for a password.
        options += ["-o", "StrictHostKeyChecking=yes", "-o", "PreferredAuthentications=publickey"]
    else:
        options += ["-o", "BatchMode=yes"]
    return {**env, "GIT_SSH_COMMAND": f"{os.environ.get('GIT_SSH_COMMAND') or 'ssh'} {shlex.join(options)}"}
