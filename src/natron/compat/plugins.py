"""A function of a user's module, as one of Natron's plugins."""

from __future__ import annotations

import inspect
import logging
import os
from collections.abc import Callable, Mapping
from functools import cached_property
from types import ModuleType
from typing import Any

from natron.compat.dunders import plain
from natron.compat.faults import UserFault
from natron.compat.scope import serving
from natron.compat.sources import Source
from natron.sdk.arguments import Signature
from natron.sdk.context import Context
from natron.sdk.registry import Plugin

log = logging.getLogger(__name__)


class UserSignature(Signature):
    """Checks the names of arguments and leaves their values alone, whatever the annotations say."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        declared = inspect.signature(function).parameters.values()
        named = [each for each in declared if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        self.name = name
        self.parameters = [each.name for each in named]
        self.positional = [each.name for each in named if each.kind is not each.KEYWORD_ONLY]
        self.takes_more_args = any(each.kind is each.VAR_POSITIONAL for each in declared)
        self.takes_more_kwargs = any(each.kind is each.VAR_KEYWORD for each in declared)
        self.defaults = {each.name: each.default for each in named if each.default is not each.empty}
        self.required = [each for each in self.parameters if each not in self.defaults]
        self._declared = dict(zip(self.parameters, self.parameters, strict=True))

    def convert(self, parameter: str, value: Any) -> Any:
        return value

    def accepted(self, offered: Mapping[str, Any]) -> dict[str, Any]:
        """The part of `offered` that the function takes."""
        return {key: value for key, value in offered.items() if self.takes_more_kwargs or key in self._declared}


class UserFunction(Plugin):
    def __init__(self, name: str, function: Callable[..., Any], module: ModuleType, source: Source) -> None:
        outputters = getattr(module, "__outputter__", None)
        super().__init__(name, function, outputters.get(name.partition(".")[2]) if outputters else None)
        self.module = module
        self.source = source

    @cached_property
    def signature(self) -> UserSignature:
        return UserSignature(self.name, self.implementation)

    @cached_property
    def source_text(self) -> str:
        with open(self.source.path, encoding="utf-8", errors="replace") as file:
            return file.read()

    def __call__(self, ctx: Any, /, *args: Any, **kwargs: Any) -> Any:
        return self.invoke(ctx, *args, **kwargs)

    def invoke(self, ctx: Context, /, *args: Any, **kwargs: Any) -> Any:
        self.signature.bind(args, kwargs)
        is_the_job = ctx.job.fun == self.name and self.source.kind in ("modules", "runners")
        # Modules trust these keywords to say who is calling, so they only ever come from the job itself.
        if claimed := [key for key in kwargs if key.startswith("__pub_")]:
            published = _published(ctx)
            kwargs = {key: published.get(key, kwargs[key]) for key in kwargs if key in published or key not in claimed}
        if is_the_job and self.signature.takes_more_kwargs:
            kwargs |= _published(ctx)
        # Text and lists cannot be stood in for, so these are set for each call.
        self.module.__dict__.update(__env__=ctx.saltenv, __lowstate__=ctx.state.chunks if ctx.state else [])
        if self.source.kind == "states":
            run = getattr(ctx.state, "run", ctx)
            self.module.__dict__.update(__instance_id__=str(id(run)), __user__=ctx.opts.user)
        elif self.source.kind == "runners":
            self.module.__dict__.update(__jid__=ctx.job.jid, __user__=ctx.job.user)
        try:
            with serving(ctx):
                value = self.implementation(*args, **kwargs)
                value = plain(list(value) if inspect.isgenerator(value) and self.source.kind == "modules" else value)
        except (Exception, SystemExit) as error:
            log.debug("%s raised", self.name, exc_info=True)
            raise UserFault(error, self.source.path, self.source.shown_as) from error
        if isinstance(retcode := ctx.memo.pop("retcode", None), int):
            ctx.retcode = retcode
        return value


def _published(ctx: Context) -> dict[str, Any]:
    job = ctx.job
    about = {"fun": job.fun, "arg": list(job.args), "jid": job.jid, "pid": os.getpid(), "user": job.user}
    about |= {"tgt": job.tgt or "salt-call", "tgt_type": job.tgt_type, "ret": job.returner}
    about |= {"id": job.peer} if job.peer else {}
    return {f"__pub_{key}": value for key, value in about.items()}
