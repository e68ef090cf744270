"""Hands a finished job to the returners that it, or the minion's `return` setting, names."""

from __future__ import annotations

import contextlib
import datetime
from typing import TYPE_CHECKING, Any

from natron.builtin.returners.outbox import Parcel, Queue, returner_names, unsealed
from natron.config import Config
from natron.data.sealing import Sealer
from natron.data.secrets import Secrets
from natron.errors import CommandError, LinkError, NatronError
from natron.wire.control import WakeReturners
from natron.wire.fleet import salt_arguments

if TYPE_CHECKING:
    from natron.node.node import Node, Outcome
    from natron.sdk.context import Job

_FOR_RETURNERS = ("ret_config", "ret_kwargs")


def deliver(node: Node, job: Job, outcome: Outcome, *, wait: bool = False) -> None:
    """Put the return in the outbox, from which the daemon sends it. With `wait`, try to send it before returning."""
    record, faults = as_record(node.opts, job, outcome), []
    for name in returner_names(job.returner, node.opts.get("return")):
        try:
            _deliver_to(name, node, job, record, wait)
        except NatronError as error:
            faults.append(f"The returner {name} does not have job {job.jid}. {error}")
    if node.control:
        with contextlib.suppress(LinkError):  # The next daemon looks in the outbox when it starts.
            node.control.ask(WakeReturners())
    if faults:
        raise CommandError("\n".join(faults))


def as_record(opts: Config, job: Job, outcome: Outcome) -> dict[str, Any]:
    """What a returner gets: Salt's return, with secrets masked."""
    metadata = dict(job.metadata or {})
    lifted = {key: metadata.pop(key) for key in (*_FOR_RETURNERS, "schedule") if key in metadata}
    secrets = Secrets([*outcome.secrets, *job.secrets]).learn(job.metadata)
    if "ret_kwargs" in lifted:
        lifted["ret_kwargs"] = Sealer(opts.paths.pki).seal_values(
            lifted["ret_kwargs"], secrets.redact(lifted["ret_kwargs"])
        )
    optional = {"out": outcome.out, "user": job.user, "metadata": secrets.redact(metadata)}
    return {
        "id": opts.id,
        "jid": job.jid,
        "fun": job.fun,
        "fun_args": salt_arguments(*secrets.redact_call(job.fun, job.args, job.kwargs)),
        "return": secrets.redact_return(job.fun, job.args, job.kwargs, outcome.value),
        "retcode": outcome.retcode,
        "success": not outcome.retcode,
        "_stamp": datetime.datetime.now(datetime.UTC).replace(tzinfo=None).isoformat(timespec="microseconds"),
        **{key: value for key, value in optional.items() if value},
        **lifted,
    }


def queue_for(opts: Config, returner: str, record: dict[str, Any]) -> Queue:
    variant = [unsealed(opts, record).get(key) for key in _FOR_RETURNERS]
    return Queue.to(opts.paths, returner, variant if any(variant) else None)


def _deliver_to(name: str, node: Node, job: Job, record: dict[str, Any], wait: bool) -> None:
    queue = queue_for(node.opts, name, record)
    if wait:
        node.context(job).catalog.get("returners", f"{name}.returner")
    try:
        queue.put(Parcel("returns", [record]))
    except OSError:  # With a full disk, a late job is better than a lost return.
        ctx = node.context(job)
        ctx.catalog.get("returners", f"{name}.returner")(ctx, unsealed(node.opts, record))
        return
    if wait:
        from natron.builtin.returners.sending import flush

        progress = flush(node.context(job), queue.name)
        if progress.fault:
            raise CommandError(progress.fault, hint="It is kept, and will be sent by the minion or the next call")
        if progress.rejections:
            raise CommandError("; ".join(progress.rejections), hint="See returner.backlog")
