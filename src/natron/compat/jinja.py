"""The Jinja filters, tests and globals that users' modules add with Salt's decorators.

Their names are read from the files, so a module runs only when a template uses one, and `natron check` knows them all.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any

from natron.compat.userpaths import version_of

HOMES = ("modules", "utils", "renderers", "states")
"""The kinds of module that may hold them."""
REGISTERED = "__jinja__"
"""The global in which a decorator keeps each function, under a name such as `filters.shout`."""
_DECORATOR = r"(?:jinja_|Jinja)((?i:filter|test|global))"


def declared(path: str) -> tuple[str, ...]:
    """The names that a file registers."""
    return _declared(path, version_of(path))


@lru_cache(maxsize=4096)
def _declared(path: str, version: Hashable) -> tuple[str, ...]:
    try:
        with open(path, "rb") as file:
            text = file.read()
        if b"inja" not in text or not re.search(_DECORATOR.encode(), text):
            return ()
        import ast

        nodes = list(ast.walk(ast.parse(text)))
    except (OSError, SyntaxError, ValueError):
        return ()
    decorated = {each: node.name for node in nodes if isinstance(node, ast.FunctionDef) for each in node.decorator_list}
    names = []
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        if table := re.search(rf"\b{_DECORATOR}$", ast.unparse(call.func)):
            given = [*call.args, *(each.value for each in call.keywords)]
            name = getattr(given[0], "value", None) if given else decorated.get(call)
            names += [f"{table[1].lower()}s.{name}"] if isinstance(name, str) else []
    return tuple(names)


def taking_context(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that takes the template's context first, and passes on only what Jinja's own decorators ask for."""
    wanted = getattr(getattr(function, "jinja_pass_arg", None), "name", None)

    def call(context: Any, /, *args: Any, **kwargs: Any) -> Any:
        first = {"context": [context], "eval_context": [context.eval_ctx], "environment": [context.environment]}
        return function(*first.get(str(wanted), ()), *args, **kwargs)

    return call
