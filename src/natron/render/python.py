"""The `py` renderer: a Python file whose `run()` gives the data or the text."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from natron.errors import NatronError, Position, RenderError
from natron.render.document import Document
from natron.render.functions import FunctionLookup
from natron.render.options import MinionOptions


def run_python(text: str, document: Document) -> Any:
    namespace = module_globals(document)
    execute(text, namespace, document)
    with running(document):
        if not callable(run := namespace.get("run")):
            raise RenderError("The file has no run() function", hint="Define run() and return the result from it")
        return run()


def minion_variables(document: Document) -> dict[str, Any]:
    scope = document.scope
    return {
        "salt": FunctionLookup(scope.functions),
        "grains": scope.grains,
        "pillar": scope.pillar,
        "opts": MinionOptions(scope),
    }


def module_globals(document: Document) -> dict[str, Any]:
    shared, variables = minion_variables(document), document.variables
    return {
        "context": variables,
        **shared,
        **variables,
        **{f"__{name}__": value for name, value in shared.items()},
        "__env__": document.saltenv,
        "__sls__": variables.get("sls", ""),
        "__name__": "template",
        "__file__": variables.get("tplpath", document.source),
    }


def execute(text: str, namespace: dict[str, Any], document: Document) -> None:
    try:
        code = compile(text.removeprefix("\ufeff"), document.source, "exec", dont_inherit=True)
    except SyntaxError as error:
        raise RenderError(
            f"Python syntax error: {error.msg}", position=document.position(error.lineno), code="syntax"
        ) from None
    with running(document):
        exec(code, namespace)


@contextlib.contextmanager
def running(document: Document) -> Iterator[None]:
    """Inside, the file's code may import `salt.*`, and whatever it raises is a `RenderError` at its line."""
    try:
        with document.renderer.salt_library():
            yield
    except NatronError as error:
        raise RenderError(error.message, hint=error.hint, position=error.position or _line(error, document)) from None
    except (Exception, SystemExit) as error:
        raise RenderError(f"{type(error).__name__}: {error}", position=_line(error, document)) from None


def _line(error: BaseException, document: Document) -> Position:
    import traceback

    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == document.source]
    return document.position(lines[-1] if lines else None)
