"""`natron api`: serve the REST interface and the web console of this machine's master."""

from __future__ import annotations

import datetime
import importlib.util

from natron.api.settings import Settings, read_settings
from natron.cli import daemon, flags
from natron.config import Config
from natron.config.places import file_place
from natron.errors import MissingExtraError
from natron.output import display
from natron.wire.fleet import Fleet, local_fleet
from natron.wire.from_operator import HeldLogin, Invite, ListLogins, RevokeLogins

_FLAGS = [
    flags.Flag("--invite", "invited", "str", help="Print a link that logs this user in once, with every permission"),
    flags.Flag("--list-tokens", "list_tokens", help="List who holds a token"),
    flags.Flag("--revoke-tokens", "revoked", "str", help="Revoke all of this user's tokens"),
]


def main(argv: list[str]) -> int:
    line = flags.parse("api", argv, extra=_FLAGS)
    opts = line.load_config("master")
    settings, fleet = read_settings(opts), local_fleet(opts.paths.socket)
    if line["invited"]:
        print(invitation_link(fleet, settings, line["invited"]))
    elif line["revoked"]:
        print(f"Tokens revoked: {fleet.ask(RevokeLogins(line['revoked']))}")
    elif line["list_tokens"]:
        display([_dated(each) for each in fleet.ask(ListLogins())], opts, "yaml")
    else:
        _serve(line, opts, settings)
    return 0


def invitation_link(fleet: Fleet, settings: Settings, user: str) -> str:
    """The code is in the fragment, which a browser sends to no server and no proxy logs."""
    return f"{settings.url}/console/#invitation={fleet.ask(Invite(user))}"


def check_extra() -> None:
    for library in ("fastapi", "uvicorn", "prometheus_client"):
        if importlib.util.find_spec(library) is None:
            raise MissingExtraError(library, "api")


def _dated(login: HeldLogin) -> dict[str, object]:
    start, expire = (datetime.datetime.fromtimestamp(each, datetime.UTC) for each in (login["start"], login["expire"]))
    return {**login, "start": start.isoformat(timespec="seconds"), "expire": expire.isoformat(timespec="seconds")}


def _serve(line: flags.CommandLine, opts: Config, settings: Settings) -> None:
    check_extra()
    from natron.api import server

    pid_file = file_place(opts, "api_pidfile", "/var/run/natron/api.pid")
    log_file = file_place({"api_logfile": settings.log_error_file} | opts, "api_logfile", "/var/log/natron/api")
    # The port is taken before root is given up, so that it can be 443.
    with (
        server.bind(settings) as listener,
        daemon.running(line, opts, pid_file=pid_file, log_file=log_file, keep=listener.fileno()) as ready,
    ):
        server.serve(opts, settings, listener, ready)
