"""The functions that compile states and run none."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from natron.engine.compiler import Compiler
from natron.engine.session import Session, in_session
from natron.sdk import Context, Names, function


def _look(ctx: Context, options: dict[str, Any], work: Callable[[Session], Any]) -> Any:
    is_local = ctx.opts.get("__cli") == "salt-call"
    value = in_session(ctx, options, work, exclusive=False)
    # Code that asks may go on to use the data, and whoever runs `natron call` can read the pillar anyway.
    if not ctx.job.fun.startswith("state.") or (is_local and not ctx.secrets.holds_guarded(value)):
        return value
    return ctx.secrets.redact(value)


def _highstate(session: Session) -> Compiler:
    return session.read_highstate() or Compiler(session.ctx)


def _high_data(session: Session, compiler: Compiler) -> dict[str, Any]:
    session.check(compiler)
    return compiler.high.as_data()


@function("state.show_sls")
def show_sls(ctx: Context, mods: Names, test: Any = None, **options: Any) -> Any:
    """Show the high data that SLS files render to.

    Example: natron call state.show_sls nginx saltenv=dev
    """
    return _look(ctx, options | {"test": test}, lambda session: _high_data(session, session.read_sls(mods)))


@function("state.show_highstate")
def show_highstate(ctx: Context, **options: Any) -> Any:
    """Show the high data of this minion's highstate."""
    return _look(ctx, options, lambda session: _high_data(session, _highstate(session)))


@function("state.show_low_sls")
def show_low_sls(ctx: Context, mods: Names, test: Any = None, *, resolved: bool = False, **options: Any) -> Any:
    """Show the low chunks of SLS files.

    As in Salt, they are shown before `extend`, `exclude`, `use` and the `_in` requisites take effect.
    With `resolved=True` they are exactly what would run, in that order.
    """

    def work(session: Session) -> Any:
        compiler = session.read_sls(mods)
        if resolved:
            return [chunk.low for chunk in session.compile(compiler)]
        chunks = compiler.as_written()
        session.check(compiler)
        return chunks

    return _look(ctx, options | {"test": test}, work)


@function("state.show_lowstate")
def show_lowstate(ctx: Context, **options: Any) -> Any:
    """Show the low chunks of this minion's highstate, in the order that they would run."""
    return _look(ctx, options, lambda session: [chunk.low for chunk in session.compile(_highstate(session))])


@function("state.show_states")
def show_states(ctx: Context, **options: Any) -> Any:
    """List the SLS files whose states the highstate would run."""

    def work(session: Session) -> list[str]:
        return list(dict.fromkeys(chunk.low["__sls__"] for chunk in session.compile(_highstate(session))))

    return _look(ctx, options, work)


@function("state.show_top")
def show_top(ctx: Context, **options: Any) -> Any:
    """Show the SLS names that the top files assign to this minion, by environment."""

    def work(session: Session) -> dict[str, list[str]]:
        compiler = Compiler(ctx)
        matches = compiler.match_top()
        session.check(compiler)
        return {saltenv: list(names) for saltenv, names in matches.items()}

    return _look(ctx, options, work)


@function("state.show_state_usage")
def show_state_usage(ctx: Context, **options: Any) -> Any:
    """List the SLS files of each environment that the highstate uses, and those that it does not."""

    def work(session: Session) -> dict[str, Any]:
        compiler = _highstate(session)
        session.check(compiler)
        usage = {}
        for saltenv in ctx.fileserver.envs():
            names, read = compiler.tree.available(saltenv), compiler.tree.read_names(saltenv)
            used, unused = [name for name in names if name in read], [name for name in names if name not in read]
            counts = {"count_all": len(names), "count_used": len(used), "count_unused": len(unused)}
            usage[saltenv] = {"used": used, "unused": unused, **counts}
        return usage

    return _look(ctx, options, work)


@function("state.sls_exists")
def sls_exists(ctx: Context, mods: Names, test: Any = None, **options: Any) -> bool:
    """Whether these SLS files exist and render."""
    with ctx.keeping_retcode():
        return isinstance(show_sls(ctx, mods, test, **options), dict)


@function("state.id_exists")
def id_exists(ctx: Context, ids: Names, mods: Names, test: Any = None, **options: Any) -> bool:
    """Whether these SLS files declare all of these IDs."""
    with ctx.keeping_retcode():
        data = show_sls(ctx, mods, test, **options)
    return isinstance(data, dict) and data.keys() >= set(ids)


@function("state.graph", out="txt")
def graph(ctx: Context, mods: Names, test: Any = None, **options: Any) -> Any:
    """Draw the requisites of SLS files in Graphviz's DOT language."""
    return _look(ctx, options | {"test": test}, lambda session: _dot(session, session.read_sls(mods)))


@function("state.graph_highstate", out="txt")
def graph_highstate(ctx: Context, **options: Any) -> Any:
    """Draw the requisites of the highstate in Graphviz's DOT language."""
    return _look(ctx, options, lambda session: _dot(session, _highstate(session)))


def _dot(session: Session, compiler: Compiler) -> str:
    import json

    numbers = {chunk: number for number, chunk in enumerate(session.compile(compiler))}
    lines = []
    for chunk, number in numbers.items():
        label = session.ctx.secrets.redact(f"{chunk.low['__id__']}\n{chunk.function}")
        lines.append(f"  {number} [label={json.dumps(label, ensure_ascii=False)}];")
        for kind, targets in {**chunk.needs, "listen": chunk.listens}.items():
            if kind != "prereq":
                lines += [f'  {numbers[target]} -> {number} [label="{kind}"];' for target in targets]
    return "\n".join(["digraph states {", *lines, "}"])
