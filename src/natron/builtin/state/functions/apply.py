"""The functions that run states."""

from __future__ import annotations

from typing import Any

from natron.engine.chunk import Chunk
from natron.engine.compiler import Compiler
from natron.engine.session import OPTION_NAMES, STATE_FAILED, Refusal, Session, in_session
from natron.engine.single import single_chunk
from natron.errors import ArgumentError, NatronError, did_you_mean
from natron.sdk import Context, Names, function

_RUN_ONLY = OPTION_NAMES - {"exclude", "force", "failhard"}
"""Options that `state.single` keeps for itself. The others are also arguments of states."""


@function("state.apply", out="highstate")
def apply(ctx: Context, mods: Names | None = None, **options: Any) -> Any:
    """Apply the named SLS files, or with none the highstate.

    Options: test, mock, saltenv, pillarenv, pillar, pillar_enc, exclude, queue, concurrent, failhard, sync_mods,
    state_events, force.

    Example: natron exec 'web*' state.apply nginx,users test=True pillar='{"port": 8080}'
    """
    # Through the catalog, so that switching either function off holds here too.
    return ctx.call("state.sls", mods, **options) if mods else ctx.call("state.highstate", **options)


@function("state.test", out="highstate")
def dry_run(ctx: Context, mods: Names | None = None, **options: Any) -> Any:
    """Show what `state.apply` would change, and change nothing."""
    return apply(ctx, mods, **options | {"test": True})


@function("state.sls", out="highstate")
def sls(ctx: Context, mods: Names, test: Any = None, exclude: Any = None, queue: Any = None, **options: Any) -> Any:
    """Apply SLS files, named as a list, a comma-separated string or globs. Options are those of `state.apply`.

    Example: natron call state.sls 'web.*' exclude='[{id: reload}]'
    """

    def work(session: Session) -> Any:
        session.refuse_if_disabled(mods)
        return session.run(session.compile(session.read_sls(mods)))

    return in_session(ctx, options | {"test": test, "exclude": exclude, "queue": queue}, work)


@function("state.highstate", out="highstate")
def highstate(ctx: Context, test: Any = None, queue: Any = None, **options: Any) -> Any:
    """Apply what the top file assigns to this minion, after syncing users' own modules.

    Options are those of `state.apply`, and `whitelist`: the only SLS names to take from the top file.
    """
    return in_session(ctx, options | {"test": test, "queue": queue}, lambda session: _run_top(session, None))


@function("state.top", out="highstate")
def top(ctx: Context, topfn: str, test: Any = None, queue: Any = None, **options: Any) -> Any:
    """Apply the highstate of another top file.

    Example: natron call state.top staging_top.sls
    """
    return in_session(ctx, options | {"test": test, "queue": queue}, lambda session: _run_top(session, topfn))


def _run_top(session: Session, top_file: str | None) -> Any:
    session.refuse_if_disabled(["highstate"])
    if compiler := session.read_highstate(top_file):
        return session.run(session.compile(compiler))
    session.retcode = STATE_FAILED
    comment = f"No Top file or master_tops data matches found for '{session.ctx.opts.id}'."
    result = {"name": "No States", "changes": {}, "result": False, "comment": comment, "__run_num__": 0}
    return {"no_|-states_|-states_|-None": result}


@function("state.orchestrate", out="highstate")
def orchestrate(ctx: Context, mods: Names, **options: Any) -> Any:
    """Apply an orchestration SLS on a masterless minion. Options are those of `state.apply`."""
    return ctx.call("state.sls", mods, **options)


@function("state.sls_id", out="highstate")
def sls_id(ctx: Context, id_: str, mods: Names, test: Any = None, queue: Any = None, **options: Any) -> Any:
    """Apply one ID of some SLS files, with the states that it requires.

    Example: natron call state.sls_id nginx-config nginx
    """

    def work(session: Session) -> Any:
        session.refuse_if_disabled(mods)
        chunks = session.compile(session.read_sls(mods))
        wanted = [chunk for chunk in chunks if chunk.low["__id__"] == id_]
        if not wanted:
            raise ArgumentError(
                f"No matches for ID '{id_}' found in SLS '{','.join(mods)}' within saltenv '{ctx.saltenv}'",
                hint=did_you_mean(id_, {chunk.low["__id__"] for chunk in chunks}),
            )
        needed = _with_requisites(wanted)
        return session.run([chunk for chunk in chunks if chunk in needed])

    return in_session(ctx, options | {"test": test, "queue": queue}, work)


def _with_requisites(wanted: list[Chunk]) -> set[Chunk]:
    """The target of a `prereq` is only previewed, but what that target requires must run."""
    visits = [(chunk, False) for chunk in wanted]
    seen = set(visits)
    for chunk, previewed in visits:
        for kind, targets in chunk.needs.items():
            if not (previewed and kind == "prerequired"):
                fresh = {(target, kind == "prereq") for target in targets} - seen
                seen |= fresh
                visits += fresh
    return {chunk for chunk, previewed in visits if not previewed}


@function("state.single", out="highstate")
def single(ctx: Context, fun: str, name: Any, test: Any = None, queue: Any = None, **arguments: Any) -> Any:
    """Apply one state function.

    Example: natron exec '*' state.single pkg.installed name=vim
    """
    options = {key: arguments.pop(key) for key in _RUN_ONLY.intersection(arguments)}
    module, _, member = fun.partition(".")
    if not module or not member:
        raise ArgumentError(f"'{fun}' is not a state function", hint="Write module.function, as in pkg.installed")
    declaration = [*({key: value} for key, value in arguments.items()), member]
    return high(ctx, {str(name): {module: declaration}}, test, queue, **options)


@function("state.low")
def low(ctx: Context, data: Any, queue: Any = None, **options: Any) -> Any:
    """Apply one chunk of low data, and give its result.

    Example: natron call state.low '{state: pkg, fun: installed, name: vim}'
    """
    if not isinstance(data, dict) or not data.keys() >= {"state", "fun", "name"}:
        raise ArgumentError("Low data is a dictionary with 'state', 'fun' and 'name'")

    def work(session: Session) -> Any:
        [result] = session.run([single_chunk(ctx, f"{data['state']}.{data['fun']}", data["name"], data)]).values()
        return result

    return in_session(ctx, options | {"queue": queue}, work)


@function("state.high", out="highstate")
def high(ctx: Context, data: Any, test: Any = None, queue: Any = None, **options: Any) -> Any:
    """Apply high data, such as `state.show_sls` gives.

    Example: natron call state.high '{vim: {pkg: [installed]}}'
    """
    if not isinstance(data, dict):
        raise ArgumentError("High data is a dictionary of state IDs")

    def work(session: Session) -> Any:
        compiler = Compiler(ctx)
        compiler.add_data(data, ctx.saltenv)
        return session.run(session.compile(compiler))

    return in_session(ctx, options | {"test": test, "queue": queue}, work)


@function("state.template", out="highstate")
def template(ctx: Context, tem: str, queue: Any = None, **options: Any) -> Any:
    """Apply an SLS file that is on this machine and not in the tree.

    Example: natron call state.template /root/repair.sls
    """
    path = tem if tem.endswith(".sls") else f"{tem}.sls"
    with open(path, "rb") as file:
        return _apply_text(ctx, file.read(), path, options | {"queue": queue})


@function("state.template_str", out="highstate")
def template_str(ctx: Context, tem: Any, queue: Any = None, **options: Any) -> Any:
    """Apply SLS text."""
    if isinstance(tem, dict):  # The command line has already read it as YAML.
        return high(ctx, tem, queue=queue, **options)
    return _apply_text(ctx, str(tem), "<template>", options | {"queue": queue})


def _apply_text(ctx: Context, text: str | bytes, source: str, options: dict[str, Any]) -> Any:
    def work(session: Session) -> Any:
        try:
            rendered = ctx.renderer.render_text(text, source=source, saltenv=ctx.saltenv, sls=source)
        except NatronError as fault:
            raise Refusal([fault]) from None
        compiler = Compiler(ctx)
        compiler.add_rendered(rendered, ctx.saltenv)
        return session.run(session.compile(compiler))

    return in_session(ctx, options, work)
