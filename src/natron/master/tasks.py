"""What the master's workers do. `natron run` uses `run_runner` in its own process."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

from natron.config import Config
from natron.data.secrets import Secrets
from natron.errors import LinkError
from natron.node.node import Node, Outcome, new_jid
from natron.sdk.context import Job
from natron.wire.blocking import local_link
from natron.wire.fleet import Fleet
from natron.wire.frames import pack
from natron.wire.from_operator import BeginRunner
from natron.wire.summary import Asked, summarise


def render_pillar(opts: Config, minion_id: str, grains: dict[str, Any], options: dict[str, Any]) -> list[Any]:
    """Packed: the minion's answer; its data with secrets masked, unless it failed; its inputs, if it can be reused."""
    from natron.devices.settings import without_passwords
    from natron.node import pillar

    compiled, inputs, _ = pillar.trace_pillar(opts, minion_id, grains, **options)
    kept = without_passwords(compiled.data)
    return [
        pack(compiled._asdict()),
        None if compiled.errors else pack(Secrets(compiled.secrets).redact(kept) if compiled.secrets else kept),
        pack(vars(inputs)) if inputs.cacheable else None,
    ]


def render_pillar_at(
    opts: Config, minion_id: str, grains: dict[str, Any], options: dict[str, Any], settings: dict[str, Any]
) -> bytes:
    """The minion's answer, packed, from the trees that `settings` name."""
    from natron.node import pillar

    return pack(pillar.render_pillar(opts.copy(**settings), minion_id, grains, **options)._asdict())


def pillar_top(opts: Config, minion_id: str, grains: dict[str, Any], saltenv: str | None) -> Any:
    from natron.node import pillar

    return pillar.pillar_top(opts, minion_id, grains, saltenv=saltenv)


def check_pillar(opts: Config, minion_id: str, grains: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    from natron.review.subject import check_pillar

    return check_pillar(opts, minion_id, grains, **options)


def explain_pillar(opts: Config, minion_id: str, grains: dict[str, Any], key: str, options: dict[str, Any]) -> Any:
    from natron.review.explain.pillar import pillar_answer

    return pillar_answer(opts, minion_id, grains, key, options, shows_overridden=False)


def master_tops(opts: Config, minion_id: str, grains: dict[str, Any]) -> dict[str, list[Any]]:
    from natron.node import pillar

    return pillar.master_tops(opts, minion_id, grains)


def run_runner(
    opts: Config,
    fun: str,
    args: list[Any],
    kwargs: dict[str, Any],
    user: str | None = None,
    jid: str | None = None,
    fleet: Fleet | None = None,
    keep_secrets: bool = False,
    for_peer: bool = False,
    secrets: Sequence[str] = (),
    eauth: str = "",
) -> Outcome:
    """Run a runner, and have the master record it. Those that need no master also work while it is down."""
    fleet = fleet or Fleet(local_link(opts.paths.socket, "master"), {"user": user, "eauth": eauth} if user else None)
    recorded = None
    with contextlib.suppress(LinkError):
        recorded = fleet.ask(
            BeginRunner(jid=jid or new_jid(), fun=fun, args=args, kwargs=kwargs, for_peer=for_peer, secrets=secrets)
        )
    job = Job(fun, args, kwargs, recorded["jid"], recorded["user"]) if recorded else Job(fun, args, kwargs)
    job = job._replace(secrets=secrets)
    outcome = Node(opts, fleet=fleet).run(job._replace(peer=user) if for_peer and user else job, kind="runners")
    known = Secrets(outcome.secrets)
    if recorded:
        fleet.end_runner(job.jid, known.redact_return(fun, args, kwargs, outcome.value), outcome.retcode, outcome.out)
    return outcome if keep_secrets else outcome._replace(secrets=tuple(known.found_in(outcome.value)))


def run_wheel(opts: Config, fun: str, args: list[Any], kwargs: dict[str, Any], user: str) -> Outcome:
    """Run a function of `_wheel`."""
    fleet = Fleet(local_link(opts.paths.socket, "master"))
    outcome = Node(opts, fleet=fleet).run(Job(fun, args, kwargs, user=user), kind="wheel")
    return outcome._replace(secrets=tuple(Secrets(outcome.secrets).found_in(outcome.value)))


def run_scheduled(
    opts: Config, fun: str, args: list[Any], kwargs: dict[str, Any], jid: str, returner: str, metadata: dict[str, Any]
) -> str | None:
    """Run a runner of the master's schedule. Say why it failed, if it did."""
    outcome = run_runner(opts, fun, args, kwargs, jid=jid, keep_secrets=True)
    if returner:
        from natron.builtin.returners.deliver import deliver

        deliver(Node(opts), Job(fun, args, kwargs, jid, "schedule", returner=returner, metadata=metadata), outcome)
    if summarise(Asked(f"runner.{fun}"), "done", outcome.retcode, outcome.value).outcome != "failed":
        return None
    return str(outcome.value) if outcome.error else f"See natron run jobs.lookup_jid {jid}"


def flush_outbox(opts: Config, queue: str) -> Any:
    from natron.builtin.returners.sending import flush

    return flush(Node(opts, fleet=local_link(opts.paths.socket, "master")).context(Job("event_return")), queue)
