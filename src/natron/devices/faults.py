"""Reads the exceptions of device libraries, which need not be imported for it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from natron.errors import CommandError, NatronError

_REFUSING_CLASS = re.compile(r"Authentication|Auth(Error|Fail)|BadHostKey|PasswordRequired")
_REFUSING_TEXT = re.compile(
    r"authentication fail|unauthorized|login (failed|incorrect)|enter enable mode|not found in known_hosts", re.I
)
_NO_VERDICT = re.compile(r"Authentication timeout|transport shut down")
_WRAPPER = re.compile(r"Common causes of this problem|paramiko SSHException occurred|^Cannot connect to \S+$")
_ADVICE = re.compile(r"Things you might try|Command echo verification can")
_NO_COMMON_ALGORITHM = re.compile(r"Incompatible ssh (peer|server)")
_LONGEST = 400


class DeviceError(CommandError):
    """The device cannot be reached, or a call to it failed."""


class Stopped(BaseException):
    """Unwinds the thread of a job that was killed."""


def is_refusal(error: BaseException) -> bool:
    """Whether the device turned the credentials down, so that trying them again could lock the account."""
    chain = list(_chain(error))
    if any(_NO_VERDICT.search(str(each)) for each in chain):
        return False
    return any(_REFUSING_CLASS.search(type(each).__name__) or _REFUSING_TEXT.search(str(each)) for each in chain)


def has_other_key(error: BaseException) -> bool:
    return any("BadHostKey" in type(each).__name__ for each in _chain(error))


def describe(error: BaseException, hide: Callable[[str], str] = str) -> str:
    """One line. netmiko wraps the cause of a failed login in a page of guesses, so that is unwrapped.

    `hide` masks passwords, before shortening or respacing can disguise them.
    """
    if isinstance(error, NatronError):
        return " ".join(hide(str(error)).split())
    if _WRAPPER.search(str(error)) and error.__context__:
        return describe(error.__context__, hide)
    if isinstance(error, EOFError):
        return "the device closed the session"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if isinstance(error, NotImplementedError) and not str(error):
        return "the driver does not support it"
    text = " ".join(hide(_ADVICE.split(str(error))[0]).split())
    shown = "".join(each if each.isprintable() else "?" for each in text[:_LONGEST])
    if _NO_COMMON_ALGORITHM.search(shown):
        shown += ". If the device offers only SHA-1 algorithms, install a paramiko older than 5"
    return f"{type(error).__name__}: {shown}" if shown else type(error).__name__


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
