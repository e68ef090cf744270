"""Turns whatever a template raised into an error with its file, line, import chain and likely fix."""

from __future__ import annotations

import re

import jinja2
from jinja2.exceptions import SecurityError

from natron.errors import NatronError, Position, RenderError, did_you_mean
from natron.render.jinja.environment import Session

_LONGEST_CHAIN = 8


def explain(error: Exception, session: Session) -> RenderError:
    message, hint = _describe(error, session)
    places = _template_frames(error, session)
    if isinstance(error, jinja2.TemplateSyntaxError):
        places.insert(0, _in_source(error.name or session.document.source, error.lineno, session))
    elif isinstance(error, NatronError) and error.position:
        places[:0] = [error.position, *error.chain]
    position, *chain = list(dict.fromkeys(places))[: _LONGEST_CHAIN + 1] or [Position(session.document.source)]
    return RenderError(message, hint=hint, position=position, chain=chain)


def _describe(error: Exception, session: Session) -> tuple[str, str | None]:
    if isinstance(error, NatronError):
        return error.message, error.hint
    if isinstance(error, jinja2.TemplateSyntaxError):
        return f"Jinja syntax error: {error.message}", None
    if isinstance(error, jinja2.UndefinedError):
        return f"Jinja variable {error.message}", None
    if isinstance(error, SecurityError):
        return f"Jinja sandbox: {error.message}", None
    if isinstance(error, RecursionError):
        return "Jinja recursion is too deep", "Look for a macro or an include that leads back to itself"
    if isinstance(error, jinja2.TemplateError):
        return f"Jinja error: {error.message}", None
    return f"Jinja error: {type(error).__name__}: {error}", None


def _template_frames(error: Exception, session: Session) -> list[Position]:
    """The template lines that were running, innermost first."""
    places = []
    traceback = error.__traceback__
    while traceback:
        if template := traceback.tb_frame.f_globals.get("__jinja_template__"):
            places.append(_in_source(template.name, template.get_corresponding_lineno(traceback.tb_lineno), session))
        traceback = traceback.tb_next
    return places[::-1]


def _in_source(name: str, line: int, session: Session) -> Position:
    return session.document.position(line) if name == session.document.source else Position(name, line)
