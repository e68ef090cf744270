"""Slots: arguments that a function call supplies at the state's turn, such as `__slot__:salt:cmd.run(id).stdout`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from natron.data.lookup import traverse
from natron.data.yamlio import plain_scalar
from natron.errors import ArgumentError

if TYPE_CHECKING:
    from natron.sdk.context import Context

PREFIX = "__slot__:"
_DEEPEST = 3
_CALL = r"(?s)__slot__:salt:\s*([\w.]+)\((.*)"
_AFTER_CALL = r"(?s)(?:\.([^~]+?))?\s*(?:~(.*))?"
_TOKEN = r"""(?s)"(?:\\.|[^"\\])*"|'[^']*'|."""
_ABSENT = object()


def has_slot(value: Any, depth: int = _DEEPEST) -> bool:
    if isinstance(value, str):
        return value.startswith(PREFIX)
    if depth and isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            if has_slot(item, depth - 1):
                return True
    return False


def slot_functions(value: Any) -> list[str]:
    """The functions that the slots in `value` call."""
    if isinstance(value, dict | list):
        return [
            name for item in (value.values() if isinstance(value, dict) else value) for name in slot_functions(item)
        ]
    return [parts[1]] if isinstance(value, str) and (parts := re.fullmatch(_CALL, value.strip())) else []


def fill_slots(ctx: Context, value: Any) -> Any:
    """A copy of `value` with each slot replaced by what its function returns."""
    if isinstance(value, dict):
        return {key: fill_slots(ctx, item) for key, item in value.items()}
    if isinstance(value, list):
        return [fill_slots(ctx, item) for item in value]
    return _evaluate(ctx, value) if isinstance(value, str) and value.startswith(PREFIX) else value


def _evaluate(ctx: Context, slot: str) -> Any:
    call = re.fullmatch(_CALL, slot.strip())
    arguments, rest = _split(call[2]) if call else ([], None)
    if not call or rest is None or not (after := re.fullmatch(_AFTER_CALL, rest)):
        raise ArgumentError(f"The slot '{slot}' is malformed", hint="Write __slot__:salt:module.function(arguments)")
    function, (path, suffix) = call[1], after.groups()
    args, kwargs = [], {}
    for argument in arguments:
        if named := re.fullmatch(r"(?s)(\w+)\s*=(?!=)(.*)", argument):
            kwargs[named[1]] = _literal(named[2].strip())
        else:
            args.append(_literal(argument))
    value = ctx.call(function, *args, **kwargs)
    if path and (value := traverse(value, path.strip(), _ABSENT, delimiter=".")) is _ABSENT:
        raise ArgumentError(f"What {function} returned has no '{path.strip()}', which a slot asks for")
    if suffix is None:
        return value
    if isinstance(value, dict | list) or value is None:
        raise ArgumentError(f"A slot can only append to text, which {function} did not return")
    return f"{value}{_unquoted(suffix.strip())}"


def _split(text: str) -> tuple[list[str], str | None]:
    """The arguments, parted by commas outside quotes and brackets, and what follows the parenthesis that ends them."""
    parts, depth = [""], 0
    for found in re.finditer(_TOKEN, text):
        if (token := found[0]) == ")" and depth <= 0:
            return [part.strip() for part in parts if part.strip()], text[found.end() :]
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return [], None


def _unquoted(text: str) -> str:
    if len(text) < 2 or text[0] != text[-1] or text[0] not in "'\"":
        return text
    return re.sub(r'\\(["\\])', r"\1", text[1:-1]) if text[0] == '"' else text[1:-1]


def _literal(text: str) -> Any:
    if text[:1] in ("[", "{"):
        from natron.data.yamlio import load_yaml

        return load_yaml(text, "<slot>")
    if text in ("True", "False", "None"):
        return None if text == "None" else plain_scalar(text)
    return _unquoted(text)
