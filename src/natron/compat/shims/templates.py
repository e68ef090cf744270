"""`salt.template`, `salt.utils.templates`, `salt.renderers` and the decorators for Jinja, on Natron's renderer."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Mapping
from typing import Any

from natron.compat.dunders import Data, Functions
from natron.compat.exceptions import SaltRenderError
from natron.compat.faults import as_salt_errors
from natron.compat.jinja import REGISTERED
from natron.compat.provided import RENDERERS
from natron.compat.scope import current
from natron.compat.shims.files import mkstemp

_ENGINES = ("jinja", "mako")


def _variables(*given: Mapping[str, Any] | None) -> dict[str, Any]:
    """A template has the job's own `salt`, `grains` and so on already, and those can do more than the dunders."""
    merged = {key: value for each in given for key, value in (each or {}).items()}
    return {key: value for key, value in merged.items() if not isinstance(value, Data | Functions)}


def _read(source: Any) -> str:
    if hasattr(source, "read"):
        return source.read()
    with open(source, encoding="utf-8", newline="") as file:
        return file.read()


def _render(engine: str, text: str, variables: dict[str, Any], tmplpath: str | None) -> str:
    ctx = current()
    saltenv = variables.pop("saltenv", None) or ctx.saltenv
    source = tmplpath or "<template>"
    return ctx.renderer.render_template(
        text, engine, source=source, saltenv=saltenv, variables=variables, local_path=tmplpath
    )


def render_jinja_tmpl(tmplstr: str, context: Mapping[str, Any], tmplpath: str | None = None) -> str:
    with as_salt_errors():
        return _render("jinja", tmplstr, _variables(context), tmplpath)


def _engine(name: str) -> Callable[..., dict[str, Any]]:
    def render(
        tmplsrc: Any,
        from_str: bool = False,
        to_str: bool = False,
        context: Mapping[str, Any] | None = None,
        tmplpath: str | None = None,
        **more: Any,
    ) -> dict[str, Any]:
        """`data` is the text, or the path of a private file that holds it."""
        tmplpath = tmplpath or (tmplsrc if isinstance(tmplsrc, str) and not from_str else None)
        with as_salt_errors():
            text = _render(name, tmplsrc if from_str else _read(tmplsrc), _variables(more, context), tmplpath)
        if to_str:
            return {"result": True, "data": text}
        with open(path := mkstemp(), "w", encoding="utf-8", newline="") as file:
            file.write(text)
        return {"result": True, "data": path}

    return render


JINJA, MAKO, PY = map(_engine, ("jinja", "mako", "py"))


def py(sfn: str, string: bool = False, **kwargs: Any) -> dict[str, Any]:
    return PY(sfn, **{"to_str": string, **kwargs})


TEMPLATE_REGISTRY = {"jinja": JINJA, "mako": MAKO, "py": py}


def renderer(name: str) -> Callable[..., Any]:
    """One stage of a pipeline. As in Salt, text goes in as a string or a stream, and an engine gives a stream."""

    def stage(data: Any, saltenv: str = "base", sls: str = "", argline: str = "", **kwargs: Any) -> Any:
        data = data.read() if hasattr(data, "read") else data
        tmplpath, context = kwargs.pop("tmplpath", None), kwargs.pop("context", None)
        with as_salt_errors():
            if name in _ENGINES:
                variables = _variables(kwargs, context, {"saltenv": saltenv, "sls": sls})
                return io.StringIO(_render(name, data, variables, tmplpath))
            return current().renderer.transform(data, f"{name} {argline}", source=tmplpath or "<text>")

    return stage


class _Renderers(dict[str, Callable[..., Any]]):
    def __missing__(self, name: str) -> Callable[..., Any]:
        return renderer(name)


def render(*args: Any, **kwargs: Any) -> Mapping[str, Callable[..., Any]]:
    own = (name.partition(".")[0] for name in current().catalog.names("renderers"))
    return _Renderers({name: renderer(name) for name in (*RENDERERS, *own)})


def compile_template(
    template: str,
    renderers: Any = None,
    default: str | None = None,
    blacklist: Any = None,
    whitelist: Any = None,
    saltenv: str = "base",
    sls: str = "",
    input_data: Any = "",
    context: Mapping[str, Any] | None = None,
    **kwargs: Any,
) -> Any:
    """Render a file, or `input_data` if the template is `:string:`, by its shebang or else by `default`."""
    from natron.render.pipeline import split_shebang

    path = None if template == ":string:" else template
    text = _read(path) if path else input_data
    pipeline = (split_shebang(text)[0] if isinstance(text, str) else None) or default or ""
    names = [stage.split()[0] for stage in pipeline.split("|") if stage.strip()]
    if refused := [name for name in names if name in (blacklist or ()) or (whitelist and name not in whitelist)]:
        raise SaltRenderError(f"The renderer '{refused[0]}' is switched off by the caller")
    how = {"default": default, "saltenv": saltenv, "sls": sls, "variables": _variables(kwargs, context)}
    with as_salt_errors():
        data = current().renderer.render_text(text, source=path or "<text>", local_path=path, **how).data  # type: ignore[arg-type]
    return io.StringIO(data) if isinstance(data, str) and names and names[-1] in _ENGINES else data


def compile_template_str(template: str, *args: Any, **kwargs: Any) -> Any:
    kwargs["input_data"] = template
    return compile_template(":string:", *args, **kwargs)


def _decorator(table: str) -> Callable[..., Any]:
    def named(name: str | None = None) -> Callable[[Any], Any]:
        registered = sys._getframe(1).f_globals.setdefault(REGISTERED, {})

        def register(function: Any) -> Any:
            registered[f"{table}.{name or function.__name__}"] = function
            return function

        return register

    return named


jinja_filter, jinja_test, jinja_global = map(_decorator, ("filters", "tests", "globals"))
