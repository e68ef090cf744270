"""Turns what users' code raises into errors that name their file and line, and Natron's errors into Salt's."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import natron
from natron.compat import exceptions
from natron.errors import ArgumentError, CommandError, NatronError, Position, RenderError

_OURS = os.path.dirname(natron.__file__) + os.sep


class UserFault(CommandError):
    """An exception that left a user's module. Another user's module that called it gets `original` back."""

    def __init__(self, original: BaseException, path: str, shown_as: str) -> None:
        line = original.lineno if isinstance(original, SyntaxError) and original.filename == path else None
        inner, trace = None, original.__traceback__
        while trace:
            file = trace.tb_frame.f_code.co_filename
            if file == path:
                line, inner = trace.tb_lineno, None
            elif not file.startswith((_OURS, "<")):
                inner = Position(file, trace.tb_lineno)
            trace = trace.tb_next
        if isinstance(original, NatronError):
            message = str(original)
        else:
            reason = original.msg if isinstance(original, SyntaxError) else str(original)
            message = f"{type(original).__name__}: {reason}" + (f" (raised at {inner})" if inner else "")
        is_a_library = isinstance(original, ModuleNotFoundError) and not str(original.name).startswith("salt")
        hint = "Install its package with natron extension install --with PACKAGE" if is_a_library else None
        super().__init__(message, hint=hint, position=Position(shown_as, line))
        self.original = original

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process may lack the class of `original`."""
        return CommandError, (self.message,), {"position": self.position, "hint": self.hint}


@contextlib.contextmanager
def as_salt_errors() -> Iterator[None]:
    """Around a call out of a user's module, so that its `except CommandExecutionError` works."""
    try:
        yield
    except UserFault as fault:
        raise fault.original from None
    except (exceptions.SaltException, KeyError):
        raise
    except ArgumentError as error:
        raise exceptions.SaltInvocationError(str(error)) from error
    except RenderError as error:
        raise exceptions.SaltRenderError(str(error)) from error
    except NatronError as error:
        raise exceptions.CommandExecutionError(str(error)) from error
