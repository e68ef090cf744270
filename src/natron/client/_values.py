"""What the two clients take and give. These are apart from the wire's types, which may change."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, cast

from natron.config.load import load_config
from natron.errors import CommandError, NatronError
from natron.wire import fleet

Target = str | Sequence[str]
Arguments = list[Any] | tuple[Any, ...]
Keywords = Mapping[str, Any] | None


class NoMatchError(NatronError):
    """The target names no accepted minion, so no job was started."""


class JobOptions(TypedDict, total=False):
    target_type: str
    """`glob`, `list`, `pcre`, `grain`, `pillar`, `ipcidr`, `nodegroup`, `compound`... A list of ids needs none."""
    timeout: float
    """Seconds that a minion may be quiet before it is asked whether it is alive."""
    batch: int | str
    """How many minions may run at once: a number, or a percentage such as "10%"."""
    batch_wait: float
    failhard: bool
    """Start no more batches once a minion has failed."""
    subset: int
    returner: str
    metadata: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Started:
    """A job has been sent. A run in batches has one for each batch."""

    jid: str
    minions: list[str]


@dataclass(frozen=True, kw_only=True)
class Progress:
    """A minion has begun the job (`events` is empty), or reports from within a state run."""

    jid: str
    minion: str
    events: list[Any]


@dataclass(frozen=True, kw_only=True)
class Result:
    """How a job ended on one minion."""

    jid: str
    minion: str
    state: str
    """`done`, `failed`, `offline`, `timed out`, `crashed` or `killed`."""
    retcode: int
    value: Any
    """What the function returned, or why it did not."""

    @property
    def ok(self) -> bool:
        return self.state == "done"


@dataclass(frozen=True, kw_only=True)
class Event:
    id: int
    """Give it as `after` to resume reading."""
    tag: str
    data: dict[str, Any]


Update = Started | Progress | Result


def socket_of(config_dir: str | os.PathLike[str] | None) -> str:
    return load_config("master", None if config_dir is None else os.fspath(config_dir)).paths.socket


def bearer(token: str | None) -> dict[str, str] | None:
    return None if token is None else {"token": token}


def targeting(target: Target, target_type: str | None) -> tuple[str | list[str], str]:
    return (target, target_type or "glob") if isinstance(target, str) else (list(target), target_type or "list")


def arguments(args: Arguments, kwargs: Keywords) -> tuple[list[Any], dict[str, Any]]:
    if isinstance(args, str):
        raise TypeError("args must be a list of arguments, not one string")
    return list(args), dict(kwargs or {})


def job(target: Target, function: str, args: Arguments, kwargs: Keywords, options: JobOptions) -> fleet.JobFields:
    for name in options.keys() - JobOptions.__optional_keys__:
        raise TypeError(f"{name} is not a job option; give a function's own keywords as kwargs={{...}}")
    tgt, tgt_type = targeting(target, options.pop("target_type", None))
    values, keywords = arguments(args, kwargs)
    made = fleet.JobFields(tgt=tgt, tgt_type=tgt_type, fun=function, args=values, kwargs=keywords)
    return made | cast(fleet.JobFields, options)


def patterns(tags: str | Sequence[str]) -> list[str]:
    return [tags] if isinstance(tags, str) else list(tags)


def public(update: fleet.Update) -> Update:
    if isinstance(update, fleet.Started):
        return Started(jid=update.jid, minions=update.minions)
    if isinstance(update, fleet.Progress):
        return Progress(jid=update.jid, minion=update.minion, events=update.events)
    return Result(jid=update.jid, minion=update.minion, state=update.state, retcode=update.retcode, value=update.value)


def started(job: fleet.JobFields, answer: tuple[str, list[str]] | None) -> Started:
    if not answer:
        raise no_match(job)
    return Started(jid=answer[0], minions=answer[1])


def no_match(job: fleet.JobFields) -> NoMatchError:
    return NoMatchError(f"No minions match the target {job['tgt']!r}")


def runner_value(outcome: Sequence[Any]) -> Any:
    value, _retcode, _outputter, raised, *_ = outcome
    if raised:
        raise CommandError(str(value))
    return value
