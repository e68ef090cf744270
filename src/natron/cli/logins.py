"""`-a` and `-T`: running a command under an external login, and keeping its token for the next."""

from __future__ import annotations

import atexit
import contextlib
import getpass
import sys

import msgspec

from natron.cli.flags import CommandLine
from natron.data.replacing import replacing
from natron.errors import AuthenticationError, ConfigError, NatronError
from natron.wire.blocking import local_link
from natron.wire.fleet import Fleet
from natron.wire.from_operator import DescribeLogin, LogIn, LogOut


class _Saved(msgspec.Struct):
    version: int = 1
    tokens: dict[str, str] = {}
    """By the master's socket, so that no master sees another's."""


def logged_in_fleet(line: CommandLine, socket: str, saved_path: str) -> Fleet | None:
    """None if the command line asks for no login, and none is saved for this master."""
    if not line["eauth"] and (line["mktoken"] or line["username"] or line["password"]):
        raise line.misuse("Name the authentication system too, as in --auth pam")
    link, saved = local_link(socket, "master"), _read(saved_path)
    master = Fleet(link)
    if (token := saved.tokens.get(socket)) and not (line["password"] or line["mktoken"]):
        try:
            session = master.ask(DescribeLogin(token))
        except AuthenticationError as error:
            del saved.tokens[socket]
            _write(saved_path, saved)
            if not line["eauth"]:  # Going on as the local user could give this command more rights than were meant.
                raise AuthenticationError(f"{error.message}, so it is now deleted", hint="Log in with -a") from None
        else:
            if line["eauth"] in (None, session["eauth"]) and line["username"] in (None, session["user"]):
                return Fleet(link, {"token": token})
    if not line["eauth"]:
        return None
    username = line["username"] or _ask("username: ")
    password = line["password"] or (getpass.getpass("password: ") if sys.stdin.isatty() else _ask(""))
    token = master.ask(LogIn(eauth=line["eauth"], username=username, password=password))["token"]
    if line["mktoken"]:
        saved.tokens[socket] = token
        _write(saved_path, saved)
    else:
        atexit.register(_log_out, master, token)
    return Fleet(link, {"token": token})


def _ask(prompt: str) -> str:
    if sys.stdin.isatty():
        print(prompt, end="", file=sys.stderr, flush=True)
    return input().removesuffix("\r")


def _log_out(master: Fleet, token: str) -> None:
    with contextlib.suppress(NatronError):
        master.ask(LogOut(token))


def _read(path: str) -> _Saved:
    try:
        with open(path, "rb") as file:
            return msgspec.json.decode(file.read(), type=_Saved)
    except FileNotFoundError:
        return _Saved()
    except msgspec.DecodeError as error:
        raise ConfigError(f"{path} is damaged: {error}", hint="Delete it, and log in again") from None


def _write(path: str, saved: _Saved) -> None:
    with replacing(path) as file:
        file.write(msgspec.json.encode(saved))
