"""The `stateconf` renderer: IDs that are private to a file, settings that an includer can extend, and a goal state."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from natron.errors import RenderError
from natron.render.document import Document

_REQUISITE = re.compile(r"(require|watch|prereq|use|onchanges|onfail|listen)(_in|_any|_all)?")
_USAGE = re.compile(r"(?P<flags>(?:-[Gops]+(?:\s+|$))*)(?:(?P<parser>[^-.][^.]*?)\s*\.\s*(?P<engine>\w.*))?")
_NOT_STATES = ("include", "exclude", "extend")


class Options(NamedTuple):
    flags: str
    pipeline: str
    """What renders the file before it is rewritten. It is empty with `-p`, where earlier stages have done that."""


class _State(NamedTuple):
    id: Any
    function: str
    """As written: `pkg` or `pkg.installed`."""
    arguments: list[Any]

    @property
    def target(self) -> dict[str, Any]:
        return {self.function.partition(".")[0]: self.id}

    def pairs(self) -> Iterator[tuple[Any, Any]]:
        return (pair for each in self.arguments if isinstance(each, dict) for pair in each.items())


def is_requisite(keyword: Any) -> bool:
    return bool(_REQUISITE.fullmatch(str(keyword)))


def options_of(argline: str) -> Options:
    if not (found := _USAGE.fullmatch(argline)):
        raise RenderError(
            f"The stateconf renderer does not understand '{argline}'",
            hint="It takes -G, -o, -p and -s, and then a parser and an engine, as in #!stateconf -o yaml . jinja",
            code="renderer",
        )
    pipeline = f"{found['engine'] or 'jinja'}|{found['parser'] or 'yaml'}"
    return Options(found["flags"], "" if "p" in found["flags"] else pipeline)


def read_settings(text: Any, document: Document, argline: str) -> Any:
    """Make a variable of each `stateconf.set` above the marker, for the template engine that comes next."""
    sls, renderer = _sls(document), document.renderer
    document.variables["sls_dir"] = (sls.rpartition(".")[0] or sls).replace(".", "/")
    if not (marker := isinstance(text, str) and re.search(document.scope.opts.stateconf_end_marker, text)):
        return text
    pipeline = options_of(argline).pipeline
    head = renderer.render_text(
        f"#!{pipeline}\n" * (document.first_line - 1) + text[: marker.start()],
        source=document.source,
        default=pipeline,
        saltenv=document.saltenv,
        variables=document.variables,
        path=document.path,
    ).data
    for state in _settings(head, document):
        overrides = renderer.extended_settings.pop(_absolute(state.id, sls), {})
        document.variables[str(state.id).removeprefix(".")] = _Settings([*state.pairs(), *overrides.items()])
    return text


class _Settings(dict[str, Any]):
    def __getattr__(self, name: str) -> Any:
        """Mako, unlike Jinja, does not look `settings.port` up as a key."""
        if name not in self:
            raise AttributeError(name)
        return self[name]


def rewrite(data: Any, document: Document, argline: str) -> Any:
    if not isinstance(data, dict):
        raise RenderError(f"The stateconf renderer needs states, but the one before it gave {type(data).__name__}")
    flags, opts, sls = options_of(argline).flags, document.scope.opts, _sls(document)
    states = _states(data)
    if "o" in flags:
        _chain(states, document)
    for state in states:
        is_named = "stateconf" in state.target or any(key == "name" for key, _ in state.pairs())
        if _is_relative(state.id) and not is_named:
            state.arguments.insert(0, {"name": state.id[1:]})
    if "s" in flags:
        if not states:
            raise RenderError("The stateconf option -s needs a state for the start state to come before")
        states += _generate(data, opts.stateconf_start_state, {"require_in": [states[0].target]}, document)
    if "G" not in flags:
        _generate(data, opts.stateconf_goal_state, {"require": [each.target for each in states]}, document)
    _make_absolute(data, document)
    if isinstance(extend := data.get("extend"), dict):
        _make_absolute(extend, document)
        for state in _settings(extend, document):
            document.renderer.extended_settings.setdefault(state.id, {}).update(state.pairs())
    if isinstance(data.get("include"), list):
        data["include"] = [_sibling(each, sls) for each in data["include"]]
    for entry in data["exclude"] if isinstance(data.get("exclude"), list) else ():
        if isinstance(entry, dict) and "sls" in entry:
            entry["sls"] = _sibling(entry["sls"], sls)
    return data


def _states(data: Any) -> list[_State]:
    """Each gets a list of its own, since YAML's aliases share one. What is misshapen is left for the compiler."""
    found = []
    for state_id, body in data.items() if isinstance(data, dict) else ():
        if state_id not in _NOT_STATES and isinstance(body, str | dict):
            body = data[state_id] = {body: []} if isinstance(body, str) else body.copy()
            for function, arguments in body.items():
                if isinstance(arguments, list):
                    body[function] = [each.copy() if isinstance(each, dict) else each for each in arguments]
                    found.append(_State(state_id, str(function), body[function]))
    return found


def _settings(data: Any, document: Document) -> list[_State]:
    wanted = document.scope.opts.stateconf_state_func
    family, _, function = wanted.partition(".")
    states = _states(data)
    return [s for s in states if s.function == wanted or (s.function == family and function in s.arguments)]


def _chain(states: list[_State], document: Document) -> None:
    """Have each state require the one before it. A requisite that goes against that is a cycle to the compiler."""
    for state in states:
        if any(key == "names" for key, _ in state.pairs()):
            raise RenderError(
                "The stateconf option -o cannot put the states of 'names' in order",
                position=document.position_of([state.id]),
                hint="Write a loop in the template",
            )
    for before, state in itertools.pairwise(states):
        written = (each for each in state.arguments if isinstance(each, dict) and isinstance(each.get("require"), list))
        if holder := next(written, None):
            holder["require"] = [*holder["require"], before.target]
        else:
            state.arguments.append({"require": [before.target]})


def _generate(data: dict[Any, Any], state_id: str, requisites: dict[str, Any], document: Document) -> list[_State]:
    if state_id in data:
        raise RenderError(
            f"The stateconf renderer adds a state '{state_id}', and the file has one already",
            position=document.position_of([state_id]),
            hint="Give the file's own state another ID",
        )
    state = _State(state_id, document.scope.opts.stateconf_state_func, [requisites])
    data[state_id] = {state.function: state.arguments}
    return [state]


def _make_absolute(data: dict[Any, Any], document: Document) -> None:
    """A state that is renamed moves to the end, which is where Salt runs it."""
    sls = _sls(document)

    def resolved(target: Any) -> Any:
        if isinstance(target, dict):
            return {kind: (_sibling if kind == "sls" else _absolute)(name, sls) for kind, name in target.items()}
        return _absolute(target, sls)

    for argument in (each for state in _states(data) for each in state.arguments if isinstance(each, dict)):
        for kind in filter(is_requisite, argument):
            if isinstance(argument[kind], list):
                argument[kind] = [resolved(each) for each in argument[kind]]
    for state_id in [each for each in data if _is_relative(each)]:
        if (absolute := _absolute(state_id, sls)) in data:
            raise RenderError(
                f"'{state_id}' and '{absolute}' are the same ID", position=document.position_of([state_id])
            )
        data[absolute] = data.pop(state_id)
        document.written_ids[absolute] = state_id


def _sls(document: Document) -> str:
    return document.variables.get("sls", "")


def _is_relative(name: Any) -> bool:
    return isinstance(name, str) and name.startswith(".")


def _sibling(name: Any, sls: str) -> Any:
    """The SLS that `.name` stands for. Each further dot goes one level up."""
    if not _is_relative(name):
        return name
    bare, parents = name.lstrip("."), sls.split(".")[:-1]
    if (kept := len(parents) - (len(name) - len(bare) - 1)) < 0:
        raise RenderError(f"The relative name '{name}' goes above the top of the tree", hint="Remove a leading dot")
    return ".".join([*parents[:kept], bare])


def _absolute(state_id: Any, sls: str) -> Any:
    """`.x` is this file's state, and `.other::x` that of a sibling."""
    if not _is_relative(state_id):
        return state_id
    return _sibling(state_id, sls) if "::" in state_id else f"{sls}::{state_id[1:]}"
