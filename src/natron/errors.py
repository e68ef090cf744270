"""The faults that are a user's to fix. Anything else that is raised is a bug in Natron."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

Code = Literal[
    "",
    "render",
    "syntax",
    "yaml",
    "renderer",
    "unknown-renderer",
    "unrendered-jinja",
    "undefined-variable",
    "undefined-member",
    "undefined-pillar",
    "missing-file",
    "missing-sls",
    "missing-pillar-sls",
    "wrong-shape",
    "dangling",
    "misspelt-id",
    "cycle",
    "unknown-function",
    "wrong-hash",
    "not-running",
]
"""The kinds of fault that some caller tells apart. Code goes by these, and never by an error's wording."""


class Position(NamedTuple):
    """A place in a user's file."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


class NatronError(Exception):
    """A fault with its cause, where it is, how that file was reached, and the likely fix."""

    exit_code = 1
    code: Code = ""
    subject = ""
    """The name that is undefined, or why a function is not available."""
    preamble = ""
    """The start of `message` that says only what was being done."""

    def __init__(
        self,
        message: str,
        *,
        hint: str | None = None,
        position: Position | None = None,
        chain: Sequence[Position] = (),
        code: Code = "",
        subject: str = "",
    ) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.position = position
        self.chain = list(chain)
        self.code = code or self.code
        self.subject = subject

    def __str__(self) -> str:
        lines = [f"{self.position}: {self.message}" if self.position else self.message]
        lines += [f"  included from {link}" for link in self.chain]
        if self.hint:
            lines.append(f"Hint: {self.hint}")
        return "\n".join(lines)


class UsageError(NatronError):
    """A command line that cannot be followed."""

    exit_code = 64


class ConfigError(NatronError):
    """A setting that is wrong or refused."""


class RenderError(NatronError):
    """A template, YAML or JSON text that cannot be rendered."""


class CompileError(NatronError):
    """Rendered states that do not form a valid run."""


class PillarError(NatronError):
    """A pillar that could not be compiled."""


class UnknownFunctionError(NatronError):
    """No such function is available here."""

    code = "unknown-function"


class ArgumentError(NatronError):
    """A function was given arguments that it cannot use."""


class CommandError(NatronError):
    """The system could not do what was asked."""


class Missing(CommandError):
    """Something a state must look at is not there. A dry run only notes it, since an earlier state may supply it."""


class RefusedError(NatronError):
    """A restriction or an access rule forbids the request."""


class AuthenticationError(RefusedError):
    """A password or token does not prove who is asking."""


class ThrottledError(RefusedError):
    """Too many logins have failed lately."""


class LimitError(NatronError):
    """Input past a stated limit of size, nesting or rate."""


class LinkError(NatronError):
    """A daemon cannot be reached, or the connection to it was lost."""


class MissingExtraError(NatronError):
    """An optional library is not installed."""

    def __init__(self, library: str, extra: str) -> None:
        super().__init__(f"{library} is not installed: install Natron with its '{extra}' extra, natron[{extra}]")


def closest(name: str, known: Iterable[str], cutoff: float = 0.75) -> str | None:
    import difflib

    return next(iter(difflib.get_close_matches(name, list(known), n=1, cutoff=cutoff)), None)


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    """A hint that names the closest known spelling, if one is close."""
    return f"Did you mean '{close}'?" if (close := closest(name, known)) else None
