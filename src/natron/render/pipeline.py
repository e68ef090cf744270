"""The stages that a shebang such as `#!jinja|yaml|gpg` can name."""

from __future__ import annotations

import importlib
import io
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from natron.data.yamlio import Ordered, load_yaml
from natron.errors import NatronError, RenderError, did_you_mean
from natron.ports import RenderScope
from natron.render.document import Document

_Run = Callable[[Any, Document, str], Any]
_JINJA_STARTS = ("{{", "{%", "{#")
_FIXED = ("jinja", "yaml", "yamlex", "json", "toml", "py", "gpg")
"""A module in `_renderers` can take the place of any other."""
_NOT_BUILT_IN = ("genshi", "cheetah", "wempy", "pydsl", "hjson", "json5")


class Stage(NamedTuple):
    name: str
    run: _Run
    argline: str
    is_users_own: bool = False


def split_shebang(text: str) -> tuple[str | None, str]:
    """The pipeline that the first line names, and the rest. `#!/bin/sh` names none."""
    if not text.startswith("#!") or text.startswith("#!/"):
        return None, text
    first, *rest = re.split(r"\r\n?|\n", text, maxsplit=1)
    return first[2:].strip() or None, "".join(rest)


def find_stages(scope: RenderScope, pipeline: str) -> list[Stage]:
    """The stages of `jinja|yaml`, or of its old spelling `yaml_jinja`."""
    parser, _, engine = pipeline.partition("_")
    is_old = parser in ("yaml", "yamlex", "json") and engine in ("jinja", "mako")
    stages = [_find_stage(scope, part) for part in ([engine, parser] if is_old else pipeline.split("|"))]
    return [each for stage in stages for each in _spelled_out(scope, stage)]


def _spelled_out(scope: RenderScope, stage: Stage) -> list[Stage]:
    """`stateconf` works before and after an engine and a parser, which its arguments name."""
    if stage.name != "stateconf" or stage.is_users_own:
        return [stage]
    from natron.render.stateconf import options_of, read_settings

    inner = options_of(stage.argline).pipeline
    return [stage._replace(run=read_settings), *find_stages(scope, inner), stage] if inner else [stage]


def _find_stage(scope: RenderScope, part: str) -> Stage:
    name, _, argline = part.strip().partition(" ")
    allowed = scope.opts.renderer_whitelist
    if name in scope.opts.renderer_blacklist or (allowed and name not in allowed):
        raise RenderError(
            f"The renderer '{name}' is switched off by renderer_blacklist or renderer_whitelist", code="renderer"
        )
    if name and name not in _FIXED and (render := scope.plugin("renderers", f"{name}.render")):
        return Stage(name, partial(_users_own, name, render), argline.strip(), is_users_own=True)
    if name in _BUILT_IN:
        return Stage(name, _BUILT_IN[name], argline.strip())
    hint = None if name in _NOT_BUILT_IN else did_you_mean(name, _BUILT_IN)
    reason = scope.why_missing("renderers", name) if name else None
    raise RenderError(
        f"The renderer '{name}' is not available{f': {reason}' if reason else ''}",
        hint=hint or f"Use one of {', '.join(_BUILT_IN)}, or add your own to _renderers",
        code="unknown-renderer",
    )


def _text(data: Any, stage: str) -> str:
    if not isinstance(data, str):
        raise RenderError(
            f"The {stage} renderer needs text, but the one before it gave {type(data).__name__}",
            hint="Put template engines first, as in #!jinja|yaml|gpg",
        )
    return data


def _jinja(data: Any, document: Document, argline: str) -> str:
    text, opts = _text(data, "jinja"), document.scope.opts
    options = opts.get("jinja_sls_env" if document.is_sls else "jinja_env") or {}
    is_customised = options.keys() - {"trim_blocks", "lstrip_blocks"} or text.startswith("#jinja2:")
    if is_customised or "\r" in text or any(start in text for start in _JINJA_STARTS):
        return document.renderer.jinja.render(text, document)
    return text


def _parse(load: Callable[[str], Any], name: str, data: Any, document: Document, argline: str) -> Any:
    text = _text(data, name)
    try:
        parsed = load(text)
    except RenderError as error:
        line = error.position.line if error.position else None
        raise _unrendered_jinja(text, line, document) or _placed(error, line, document) from None
    # JSON is YAML too, once its tabs are spaces.
    document.parsed_text = None if name == "toml" else text.replace("\t", " ") if name == "json" else text
    return {} if parsed is None else parsed


def _placed(error: RenderError, line: int | None, document: Document) -> RenderError:
    error.position = document.position(line)
    if error.position.file != document.source:
        error.chain = [document.position(None)]
    return error


def _unrendered_jinja(text: str, line: int | None, document: Document) -> RenderError | None:
    """The true cause of a parser's complaint about Jinja that no stage rendered."""
    if line is None or "jinja" in document.stage_names:
        return None
    # An opening tag at the start of a line can upset the parser only on the next line that has content.
    lines = [(number, each) for number, each in enumerate(text.split("\n")[:line], 1) if each.strip()]
    for number, each in lines[-2:]:
        if re.match(r"""[^"'#]*\{[{%#]""" if number == line else r"\s*\{[{%#]", each):
            pipeline = "|".join(document.stage_names)
            return RenderError(
                f"This line has Jinja in it, but the file is rendered by '{pipeline}', which leaves jinja out",
                position=document.position(number),
                hint=f"Make the first line #!jinja|{pipeline}",
                code="unrendered-jinja",
            )
    return None


def _load_json(text: str) -> Any:
    from natron.data.serializers import load_json

    return load_json(text)


def _load_yamlex(text: str) -> Any:
    from natron.data.yamlex import load_yamlex

    return load_yamlex(text)


def _load_toml(text: str) -> Any:
    from natron.data.serializers import load_toml

    return load_toml(text)


def _code(name: str, module: str, data: Any, document: Document, argline: str) -> Any:
    """A renderer that runs the file's own Python."""
    from natron.render.impurity import note_impurity

    note_impurity(document.scope, f"the renderer {name}")
    run = getattr(importlib.import_module(f"natron.render.{module}"), f"run_{module}")
    return run(_text(data, name), document)


def _stateconf(data: Any, document: Document, argline: str) -> Any:
    from natron.render.stateconf import rewrite

    return rewrite(data, document, argline)


def _nacl(data: Any, document: Document, argline: str) -> Any:
    from natron.render.nacl import decrypt_all

    return decrypt_all(data, document)


def _gpg(data: Any, document: Document, argline: str) -> Any:
    from natron.render.gpg import decrypt_all

    return decrypt_all(data, document)


def _users_own(name: str, render: Callable[..., Any], data: Any, document: Document, argline: str) -> Any:
    """Salt's contract: text arrives as a file object, and may come back as one."""
    keywords = {key: value for key, value in document.variables.items() if key not in ("saltenv", "sls")}
    keywords |= {"tmplpath": document.variables.get("tplpath")} | ({"argline": argline} if argline else {})
    given = io.StringIO(data) if isinstance(data, str) else data
    try:
        result = render(given, document.saltenv, document.variables.get("sls", ""), **keywords)
    except NatronError:
        raise
    except Exception as error:
        raise RenderError(f"The renderer '{name}' raised {type(error).__name__}: {error}", code="renderer") from error
    result = result.getvalue() if isinstance(result, io.StringIO) else result
    if isinstance(result, str) and result != data:
        document.lines_are_known = False
    return result


_BUILT_IN: dict[str, _Run] = {
    "jinja": _jinja,
    "yaml": partial(_parse, partial(load_yaml, mapping=Ordered), "yaml"),
    "yamlex": partial(_parse, _load_yamlex, "yamlex"),
    "json": partial(_parse, _load_json, "json"),
    "toml": partial(_parse, _load_toml, "toml"),
    "py": partial(_code, "py", "python"),
    "pyobjects": partial(_code, "pyobjects", "pyobjects"),
    "mako": partial(_code, "mako", "mako"),
    "stateconf": _stateconf,
    "gpg": _gpg,
    "nacl": _nacl,
}
