"""From a call's keywords and the minion's settings to a server."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from natron.modules._keywords import known_only, setting
from natron.sdk import Missing, ReadContext
from natron.system.databases.mysql import MySQL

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
_KEYWORDS = [f"connection_{key}" for key in (*_OPTIONS, "default_file", "use_unicode")]


def connect(ctx: ReadContext, login: Mapping[str, Any]) -> MySQL:
    given = known_only(ctx, login, _KEYWORDS)

    def chosen(key: str) -> Any:
        return given[f"connection_{key}"] if f"connection_{key}" in given else setting(ctx, f"mysql.{key}")

    options = {"default-character-set": "utf8mb4", "connect-timeout": "30"}
    options |= {option: str(value) for key, option in _OPTIONS.items() if (value := chosen(key)) not in (None, "")}
    ctx.secrets.add(options.get("password", ""))
    if not (client := ctx.host.shell.which("mariadb") or ctx.host.shell.which("mysql")):
        raise Missing("Neither of the clients mariadb and mysql is installed")
    default_file = chosen("default_file") and os.path.expanduser(chosen("default_file"))
    if default_file and not os.path.isfile(default_file):
        raise Missing(f"The MySQL option file {default_file} does not exist")
    return MySQL(ctx.host.shell, client, options, default_file)
