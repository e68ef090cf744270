"""Checks a job that an orchestration step or a reaction would start: its function, arguments, target and SLS files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from natron.engine.compiler import Compiler
from natron.engine.tree import is_glob
from natron.errors import NatronError, did_you_mean
from natron.fileserver.urls import SCHEME, suggest_sls
from natron.review.guard import CustomPlugin, GuardedContext
from natron.review.review import is_known
from natron.sdk.arguments import as_names
from natron.sdk.registry import REGISTRIES
from natron.target.matchers import UnknownNodegroup, compile_target

_KEY_FUNCTIONS = """
    accept accept_dict delete delete_dict export_to_salt finger finger_master gen gen_accept glob_match join_token
    key_str list list_all list_join_tokens master_key_str name_match print reject reject_dict revoke_join_token
    rotate_authority seed
"""
WHEEL_FUNCTIONS = frozenset({"config.values", "minions.connected", *(f"key.{each}" for each in _KEY_FUNCTIONS.split())})
"""The master has them, in a layer above this one. A test keeps the two alike."""
_APPLYING = {
    "modules": ("state.apply", "state.sls", "state.test"),
    "runners": ("state.orchestrate", "state.orch", "state.sls"),
}


class Fault(NamedTuple):
    rule: str
    message: str
    hint: str | None = None
    word: str = ""
    """The name at fault. If the file spells it out, no other data would put it right."""

    def is_spelt_out(self, text: str) -> bool:
        return bool(self.word and re.search(rf"(?<![\w.}}-]){re.escape(self.word)}(?![\w{{-])", text))


def call_faults(
    ctx: GuardedContext, kind: str, fun: str, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Iterator[Fault]:
    """`kind` is `modules`, `runners` or `wheel`."""
    if not is_known(fun):
        return
    if kind == "wheel":
        if fun not in WHEEL_FUNCTIONS and not ctx.custom.find(kind, fun):
            message = f"Wheel function '{fun}' is not available."
            yield Fault("unknown-function", message, did_you_mean(fun, WHEEL_FUNCTIONS), fun)
        return
    try:
        # The guard has no runners, so that no template can reach one.
        plugin = (kind == "runners" and not ctx.custom.find(kind, fun) and REGISTRIES[kind].find(fun)) or None
        plugin = plugin or ctx.catalog.get(kind, fun)
    except NatronError as error:
        yield Fault("unknown-function", error.message, error.hint or did_you_mean(fun, ctx.custom.names(kind)), fun)
        return
    if isinstance(plugin, CustomPlugin):
        return
    signature = plugin.signature
    unknown = [key for key in signature.unknown(kwargs) if key not in signature.by_position()]
    for key in filter(is_known, unknown):
        hint = did_you_mean(str(key), signature.parameters)
        yield Fault("unknown-argument", f"{fun} has no argument '{key}'", hint, str(key))
    given = dict(zip(signature.positional, args, strict=False)) | dict(kwargs)
    if not unknown and is_known([*given]) and all(map(is_known, args)):
        for key in (key for key in signature.required if key not in given):
            yield Fault("invalid-argument", f"{fun} needs the argument '{key}'")
    if fun in _APPLYING[kind] and given.get("mods"):
        yield from sls_faults(ctx, given["mods"], given.get("saltenv"))


def sls_faults(ctx: GuardedContext, names: Any, saltenv: Any) -> Iterator[Fault]:
    """With no environment named, a minion may have one of its own, so a file in any will do."""
    tree, envs = Compiler(ctx).tree, _environments(ctx, saltenv)
    try:
        listed = as_names(names) if envs else []
    except ValueError as error:
        yield Fault("invalid-argument", f"The SLS files must be {error}")
        return
    for name in listed:
        if is_known(name) and not is_glob(name) and not any(tree.path_of(name, env) for env in envs):
            message = f"No matching sls found for '{name}' in env '{envs[0]}'"
            yield Fault("missing-sls", message, suggest_sls(name, tree.available(envs[0])), name)


def top_faults(ctx: GuardedContext, top: str, saltenv: Any) -> Iterator[Fault]:
    envs, path = _environments(ctx, saltenv), top.removeprefix(SCHEME).lstrip("/")
    if envs and is_known(top) and not any(ctx.fileserver.local_path(path, env) for env in envs):
        yield Fault("missing-sls", f"There is no top file '{top}' in env '{envs[0]}'", word=top)


def _environments(ctx: GuardedContext, saltenv: Any) -> list[str]:
    """Empty for an environment that is not among the trees here, as when one branch is checked alone."""
    envs = ctx.fileserver.envs()
    return [env for env in envs if env == str(saltenv)] if saltenv else sorted(envs, key=lambda env: env != ctx.saltenv)


def target_faults(ctx: GuardedContext, tgt: Any, tgt_type: Any) -> Iterator[Fault]:
    if tgt in (None, "", []):
        yield Fault("invalid-argument", "The target is empty")
    elif is_known(tgt) and is_known(tgt_type):
        try:
            compile_target(tgt, str(tgt_type or "glob"), nodegroups=ctx.opts.get("nodegroups"))
        except NatronError as error:
            # Only a master's config has the node groups.
            if ctx.opts.role == "master" or not isinstance(error, UnknownNodegroup):
                yield Fault("invalid-argument", error.message, error.hint, str(tgt))
