"""Turns whatever a template raised into an error with its file, line, import chain and likely fix."""

from __future__ import annotations

import re
import traceback
from collections.abc import Mapping
from typing import Any

import jinja2
from jinja2.exceptions import SecurityError
from jinja2.utils import missing

from natron.errors import NatronError, Position, RenderError, did_you_mean
from natron.render.functions import Family, FunctionLookup
from natron.render.jinja.environment import Environment, Session

_LONGEST_CHAIN = 8
_SYNTAX_HINTS = {
    "Missing end of comment": "Close the comment with #}; put shell text like ${#name} in {% raw %} and {% endraw %}",
    "Unexpected end of template": "Close the block that the message names",
    "nesting mistake": "Close the blocks in the reverse of the order in which they open",
    "expected token ':', got '}'": "Inside a tag, name a variable without {{ }}, and join text with ~",
    "unexpected '.'": "Put text that is meant for another template language in {% raw %} and {% endraw %}",
    "unexpected '}'": "Check that each {{ ends with }} and each {% with %}",
    "end of print statement": "Check that each {{ ends with }}, and that text inside it is quoted",
    "end of statement block": "Check that each {% ends with %}",
}


def explain(error: Exception, environment: Environment, session: Session) -> RenderError:
    fault = _describe(error, environment, session)
    places = _template_frames(error, session)
    if isinstance(error, jinja2.TemplateSyntaxError):
        places.insert(0, _in_source(error.name or session.document.source, error.lineno, session))
    elif isinstance(error, NatronError) and error.position:
        places[:0] = [error.position, *error.chain]
    position, *chain = list(dict.fromkeys(places))[: _LONGEST_CHAIN + 1] or [Position(session.document.source)]
    return RenderError(
        fault.message, hint=fault.hint, position=position, chain=chain, code=fault.code, subject=fault.subject
    )


def _describe(error: Exception, environment: Environment, session: Session) -> NatronError:
    if isinstance(error, NatronError):
        return error
    if isinstance(error, jinja2.TemplateSyntaxError):
        return RenderError(
            f"Jinja syntax error: {error.message}", hint=_syntax_hint(error.message or "", environment), code="syntax"
        )
    if isinstance(error, jinja2.UndefinedError):
        return _undefined(error, environment, session)
    if isinstance(error, jinja2.TemplateNotFound):
        known = environment.scope.fileserver.list_files(session.document.saltenv)
        hint = did_you_mean(str(error.name), known) or "A path starts at the root of the tree, or with ./ or ../"
        return RenderError(f"Jinja error: {error.message}", hint=hint, code="missing-file")
    if isinstance(error, SecurityError):
        return RenderError(
            f"Jinja sandbox: {error.message}", hint="Move this logic into an execution module or a #!py file"
        )
    if isinstance(error, RecursionError):
        return RenderError(
            "Jinja recursion is too deep", hint="Look for a macro or an include that leads back to itself"
        )
    if isinstance(error, jinja2.TemplateError):
        return RenderError(f"Jinja error: {error.message}", hint=_syntax_hint(error.message or "", environment))
    return RenderError(
        f"Jinja error: {type(error).__name__}: {error}",
        code="missing-file" if isinstance(error, FileNotFoundError) else "",
    )


def _syntax_hint(message: str, environment: Environment) -> str | None:
    if unknown := re.match(r"No (filter|test) named '(.+)'", message):
        return did_you_mean(unknown[2], environment.filters if unknown[1] == "filter" else environment.tests)
    if re.match(r"Encountered unknown tag '(elseif|elsif)'", message):
        return "Did you mean 'elif'?"
    return next((hint for symptom, hint in _SYNTAX_HINTS.items() if symptom in message), None)


def _undefined(error: jinja2.UndefinedError, environment: Environment, session: Session) -> NatronError:
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    undefined: Any = frame.f_locals.get("self")
    if not isinstance(undefined, jinja2.Undefined) or undefined._undefined_hint:
        return RenderError(f"Jinja error: {error.message}")
    holder, name = undefined._undefined_obj, undefined._undefined_name
    if isinstance(holder, FunctionLookup | Family):
        try:
            environment.scope.functions[f"{holder}.{name}" if isinstance(holder, Family) else str(name)]
        except NatronError as unknown:
            return unknown
    if holder is missing:
        hint = did_you_mean(str(name), session.variables) or f"Set it, or write {name} | default(...)"
        return RenderError(f"Jinja variable {error.message}", hint=hint, code="undefined-variable", subject=str(name))
    if isinstance(holder, Mapping):
        label = next((key for key, value in session.variables.items() if value is holder), "dict object")
        hint = did_you_mean(str(name), map(str, holder)) or f"Set the key, or write .get({name!r}, default)"
        return RenderError(
            f"Jinja variable '{label}' has no attribute {name!r}",
            hint=hint,
            code="undefined-pillar" if label == "pillar" else "undefined-member",
        )
    return RenderError(f"Jinja variable {error.message}", code="undefined-member")


def _template_frames(error: Exception, session: Session) -> list[Position]:
    """The template lines that were running, innermost first."""
    return [
        _in_source(template.name, template.get_corresponding_lineno(line), session)
        for frame, line in reversed(list(traceback.walk_tb(error.__traceback__)))
        if (template := frame.f_globals.get("__jinja_template__"))
    ]


def _in_source(name: str, line: int, session: Session) -> Position:
    return session.document.position(line) if name == session.document.source else Position(name, line)
