"""From a call's keywords and the minion's settings to a server."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Annotated, Any

from natron.builtin.mysql.client import MySQL
from natron.sdk import Irreversible, Missing, ReadContext, Reversal
from natron.sdk.arguments import as_bool, converting
from natron.sdk.keywords import known_only, setting

_OPTIONS = {
    "host": "host",
    "port": "port",
    "user": "user",
    "pass": "password",
    "db": "database",
    "unix_socket": "socket",
    "charset": "default-character-set",
    "connect_timeout": "connect-timeout",
    "ssl_ca": "ssl-ca",
    "ssl_cert": "ssl-cert",
    "ssl_key": "ssl-key",
}
_KEYWORDS = [f"connection_{key}" for key in (*_OPTIONS, "default_file", "ssl_verify", "use_unicode")]
Login = Annotated[Any, _KEYWORDS]
"""The type of a state's `**login`, by which `natron check` knows its keywords."""


def way_back(
    login: Mapping[str, Any], description: str, function: str, *args: Any, **more: Any
) -> Reversal | Irreversible:
    """A call with the same login, unless that would put its password in the journal."""
    if login.get("connection_pass"):
        return Irreversible("its connection_pass is not kept. The setting mysql.pass lets an undo log in")
    return Reversal(description, function, args, {key: login[key] for key in _KEYWORDS if key in login} | more)


def _verifying(choice: Any) -> dict[str, str]:
    """MariaDB's client and MySQL's each have their own option, and pass over a `loose` one that they lack."""
    with converting("'connection_ssl_verify'"):
        verify = as_bool(choice)
    mode = "VERIFY_IDENTITY" if verify else "PREFERRED"
    return {"loose-ssl-verify-server-cert": str(int(verify)), "loose-ssl-mode": mode}


def connect(ctx: ReadContext, login: Mapping[str, Any]) -> MySQL:
    given = known_only(ctx, login, _KEYWORDS)

    def chosen(key: str) -> Any:
        return given[f"connection_{key}"] if f"connection_{key}" in given else setting(ctx, f"mysql.{key}")

    options = {"default-character-set": "utf8mb4", "connect-timeout": "30"}
    options |= {option: str(value) for key, option in _OPTIONS.items() if (value := chosen(key)) not in (None, "")}
    if (verify := chosen("ssl_verify")) is not None:
        options |= _verifying(verify)
    ctx.secrets.add(options.get("password", ""))
    if not (client := ctx.host.shell.which("mariadb") or ctx.host.shell.which("mysql")):
        raise Missing("Neither of the clients mariadb and mysql is installed")
    default_file = chosen("default_file") and os.path.expanduser(chosen("default_file"))
    if default_file and not os.path.isfile(default_file):
        raise Missing(f"The MySQL option file {default_file} does not exist")
    return MySQL(ctx.host.shell, client, options, default_file)
