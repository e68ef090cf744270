"""What hover and completion say of states, functions, their arguments and the keywords that every state takes."""

from __future__ import annotations

import ast
import re
from textwrap import dedent
from typing import NamedTuple

from natron.engine.keywords import INVERSE, REQUISITES
from natron.review.custom import parse_python
from natron.review.guard import CustomPlugin
from natron.sdk.registry import Plugin

_REQUISITES = {
    "require": "Run after the targets, and fail if one of them failed.",
    "watch": "As `require`. If a target changed, also react: a service restarts, and `cmd.wait` runs.",
    "onchanges": "Run only if a target succeeded with changes.",
    "onfail": "Run only if a target failed.",
    "prereq": "Run before the target, and only if a dry run of the target shows a change.",
    "listen": "React as for `watch`, but once, at the end of the run.",
    "use": "Copy the target's arguments, except for its requisites.",
}
_EXAMPLE = re.compile(r"^Examples?:(.*(?:\n+ .*)*)", re.M)
_FORMS = {"any": "One target that succeeds is enough.", "all": "Every target must have failed."}


def _requisite(name: str) -> str:
    if plain := INVERSE.get(name):
        return f"Give each target a `{plain}` on this state.\n\n`{plain}`: {_REQUISITES[plain]}"
    plain, _, form = name.partition("_")
    is_same = form == "any" and plain in ("onchanges", "onfail")
    return _REQUISITES[plain] if is_same or not form else f"{_REQUISITES[plain]} {_FORMS[form]}"


KEYWORDS = {name: _requisite(name) for name in sorted(REQUISITES)} | {
    "names": "Make one state for each name. An entry may have arguments of its own.",
    "order": "Where the state comes in the run: a number, `first` or `last`. Requisites outrank it.",
    "onlyif": "Run only if all of these commands or functions succeed.",
    "unless": "Run only if at least one of these commands or functions fails.",
    "creates": "Skip the state if all of these paths exist.",
    "check_cmd": "Commands that decide the result of a real run.",
    "retry": "Try again. The defaults are `{attempts: 2, interval: 30, splay: 0, until: True}`.",
    "failhard": "End the run if the state fails.",
    "parallel": "Run beside the states that follow.",
    "reload_modules": "Let later states use the modules and programs that this one installed.",
    "reload_grains": "Let later states see the grains that this one changed.",
    "reload_pillar": "Let later states see the pillar as it is after this one.",
    "runas": "The user of the programs that the state starts.",
    "umask": "The umask of the programs that the state starts.",
    "no_log": "Hide the state's comment and changes.",
    "fire_event": "Send the state's result as an event.",
    "saltenv": "The environment that the state's `salt://` sources come from.",
}


class Entry(NamedTuple):
    """A state's or a function's page. Each argument has its default as text, or nothing if that is not known."""

    name: str
    doc: str
    arguments: dict[str, str]

    @classmethod
    def of(cls, plugin: Plugin) -> Entry:
        if isinstance(plugin, CustomPlugin):
            return cls(plugin.name, _docstring(plugin), dict.fromkeys(plugin.parameters.names, ""))
        signature = plugin.signature
        arguments = dict.fromkeys([*signature.parameters, *sorted(signature.further)], "")
        arguments |= dict.fromkeys(signature.required, "required")
        shown = {key: each for key, each in signature.defaults.items() if isinstance(each, str | int | float)}
        return cls(plugin.name, plugin.doc, arguments | {key: _default(key, each) for key, each in shown.items()})

    def page(self) -> str:
        listed = ", ".join(f"`{key}`" + (f" ({note})" if note else "") for key, note in self.arguments.items())
        doc = _EXAMPLE.sub(lambda found: f"Example:\n\n```yaml\n{dedent(found[1]).strip()}\n```", self.doc)
        return "\n\n".join(filter(None, [f"**{self.name}**", doc, listed and f"Arguments: {listed}"]))

    def about(self, argument: str) -> str:
        """An argument's default, and the sentences of the page that mention it."""
        sentences = re.split(r"(?<=\.)\s+", self.doc)
        said = " ".join(" ".join(each.split()) for each in sentences if re.search(rf"`{re.escape(argument)}\b", each))
        note = self.arguments[argument]
        heading = f"`{argument}` of **{self.name}**" + (f" ({note})" if note else "")
        return "\n\n".join(filter(None, [heading, said or KEYWORDS.get(argument)]))


def summary(plugin: Plugin) -> str:
    return "Your own" if isinstance(plugin, CustomPlugin) else plugin.doc.partition("\n")[0]


def _default(key: str, value: object) -> str:
    return f"default {value:04o}" if key.endswith("mode") and type(value) is int else f"default {value!r}"


def _docstring(plugin: CustomPlugin) -> str:
    module, name = parse_python(plugin.parameters.code), plugin.name.partition(".")[2]
    functions = (node for node in getattr(module, "body", ()) if isinstance(node, ast.FunctionDef))
    return next((ast.get_docstring(node) or "" for node in functions if node.name == name), "")
