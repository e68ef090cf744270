"""Reads the exceptions of device libraries, which need not be imported for it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from natron.errors import CommandError, NatronError

_REFUSING_CLASS = re.compile(r"Authentication|Auth(Error|Fail)|BadHostKey|PasswordRequired")
_REFUSING_TEXT = re.compile(
    r"authentication fail|unauthorized|login (failed|incorrect)|enter enable mode|not found in known_hosts", re.I
)
_NO_VERDICT = re.compile(r"Authentication timeout|transport shut down")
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


def describe(error: BaseException) -> str:
    """One line. netmiko wraps the cause of a failed login in a page of guesses, so that is unwrapped."""
    if isinstance(error, NatronError):
        return " ".join(str(error).split())
    if "Common causes of this problem" in str(error) and error.__context__:
        return describe(error.__context__)
    if isinstance(error, EOFError):
        return "the device closed the session"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    text = " ".join(str(error).partition("Things you might try")[0].split())
    shown = "".join(each if each.isprintable() else "?" for each in text[:_LONGEST])
    return f"{type(error).__name__}: {shown}" if shown else type(error).__name__


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
