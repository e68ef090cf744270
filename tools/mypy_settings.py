"""A mypy plugin that gives `opts.KEY` the type of its rows in `config/keys`, and refuses any other name."""

from __future__ import annotations

import hashlib
from collections.abc import Callable

from mypy.plugin import AttributeContext, Plugin, ReportConfigContext
from mypy.types import AnyType, NoneType, Type, TypeOfAny, UnionType

from natron.config import table

_CONFIG = "natron.config.settings.Config"
_ALWAYS_SET = ("id", "root_dir")
"""Loading works these out if the user has not set them."""
_KEYS: dict[str, list[table.Key]] = {}
for _row in (table.Key(*row) for rows in table.subjects().values() for row in rows):
    if _row.status == "supported":
        _KEYS.setdefault(_row.name, []).append(_row)
_DIGEST = hashlib.sha256(repr([key[:5] for keys in _KEYS.values() for key in keys]).encode()).hexdigest()


def _type_of(ctx: AttributeContext, name: str) -> Type:
    anything = AnyType(TypeOfAny.explicit)
    if name not in _KEYS:
        ctx.api.fail(f"There is no supported setting '{name}' in config/keys", ctx.context)
        return anything

    def builtin(kind: str, *arguments: Type) -> Type:
        return ctx.api.named_generic_type(f"builtins.{kind}", list(arguments))

    text = builtin("str")
    types = {kind: builtin(kind) for kind in ("bool", "int", "float", "str")} | {
        "any": anything,
        "port": builtin("int"),
        "list": builtin("list", anything),
        "names": builtin("list", text),
        "dict": builtin("dict", anything, anything),
        "level": text,
        "levels": builtin("dict", text, text),
        "roots": builtin("dict", text, builtin("list", text)),
    }
    keys = _KEYS[name]
    choices = [text if kind[0] == "=" else types[kind] for key in keys for kind in key.type.split("|")]
    if name not in _ALWAYS_SET and any(key.default_value() is None for key in keys):
        choices.append(NoneType())
    return UnionType.make_union(list(dict.fromkeys(choices)))


class Settings(Plugin):
    def get_attribute_hook(self, fullname: str) -> Callable[[AttributeContext], Type] | None:
        owner, _, name = fullname.rpartition(".")
        if owner != _CONFIG or (found := self.lookup_fully_qualified(owner)) is None or found.node.get(name):
            return None
        return lambda ctx: _type_of(ctx, name)

    def report_config_data(self, ctx: ReportConfigContext) -> str:
        """A changed table makes mypy's cache stale."""
        return _DIGEST


def plugin(version: str) -> type[Plugin]:
    return Settings
