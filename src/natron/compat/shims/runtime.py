"""The parts of Salt's library that reach the running minion: loaders, settings, sdb and HTTP."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from natron.compat.dunders import dunders, exposed, run_state
from natron.compat.faults import as_salt_errors
from natron.compat.kinds import KINDS
from natron.compat.scope import current
from natron.config.load import load_config
from natron.data.merge import merge_into
from natron.errors import CommandError
from natron.ports import CompiledPillar
from natron.sdk.registry import REGISTRIES
from natron.target.matchers import TARGET_TYPES, compile_target
from natron.target.top import top_matcher
from natron.wire.from_operator import PreviewPillar

DEFAULT_HASH_TYPE = "sha256"


def built_in(kind: str, name: str) -> Callable[..., Any] | None:
    """`salt.modules.a.b`. The built-in function comes first, so that a user's module of its name can wrap it."""
    if not (plugin := REGISTRIES[kind].find(name) or current().catalog.find(kind, name)):
        return None
    if kind == "states":
        return exposed(lambda *args, **kwargs: run_state(current(), name, *args, **kwargs))

    def call(*args: Any, **kwargs: Any) -> Any:
        ctx = current()
        ctx.catalog.get(kind, name)  # Raises if a setting switches it off.
        return plugin(ctx, *args, **kwargs)

    return exposed(call)


def calling(name: str) -> Callable[..., Any]:
    """One of Natron's own functions, whatever users have put in its place. It never fails the job that it helps."""

    def call(*args: Any, **kwargs: Any) -> Any:
        function = built_in("modules", name)
        assert function
        with current().keeping_retcode():
            return function(*args, **kwargs)

    return call


def serializer(format: str, member: str) -> Any:
    return member == "available" or dunders("")["__serializers__"][f"{format.removesuffix('mod')}.{member}"]


def _loader(dunder: str) -> Callable[..., Any]:
    return lambda *args, **kwargs: dunders("")[dunder]


minion_mods, utils, states, runner, returners, serializers = map(
    _loader, ("__salt__", "__utils__", "__states__", "__runners__", "__ret__", "__serializers__")
)


class Minion:
    """`MasterMinion` and `SMinion`: the plugins of the job that is running."""

    def __init__(self, opts: Any = None, *args: Any, **kwargs: Any) -> None:
        self.opts = dunders("")["__opts__"]
        self.functions, self.utils, self.states = minion_mods(), utils(), states()
        self.returners, self.serializers = returners(), serializers()


class Pillar:
    """Renders a pillar afresh. Only a master's runners and engines may ask for that of another minion."""

    def __init__(
        self,
        opts: Any,
        grains: Mapping[str, Any],
        minion_id: str,
        saltenv: str | None = None,
        *,
        pillar_override: dict[str, Any] | None = None,
        pillarenv: str | None = None,
        **_: Any,
    ) -> None:
        self._grains, self._minion, self._override = dict(grains or {}), minion_id, pillar_override
        self._saltenv, self._pillarenv = saltenv, pillarenv

    def compile_pillar(self) -> dict[str, Any]:
        ctx = current()
        with as_salt_errors():
            if ctx.opts.get("minion_id"):
                raise CommandError("A pillar cannot be compiled while another is rendering")
            if ctx.opts.role == "master":
                answer = ctx.fleet.ask(PreviewPillar(self._minion, self._grains, self._saltenv, self._pillarenv))
                compiled = CompiledPillar(**answer)
                ctx.secrets.add(*compiled.secrets)
                merge_into(compiled.data, self._override or {})
            elif self._minion == ctx.opts.id:
                compiled = ctx.compile_pillar(saltenv=self._saltenv, pillarenv=self._pillarenv, override=self._override)
            else:
                raise CommandError(f"A minion can compile only its own pillar, not that of {self._minion}")
        return {**compiled.data, "_errors": compiled.errors} if compiled.errors else compiled.data


def grains(*args: Any, **kwargs: Any) -> dict[str, Any]:
    return dict(current().grains)


def matchers(opts: Any = None, **_: Any) -> dict[str, Callable[..., Any]]:
    loaded_with = opts

    def test(matcher: Any, opts: Any, minion_id: str | None) -> bool:
        ctx, opts = current(), opts or loaded_with or {}
        pillar = opts.get("pillar", ctx.pillar) if matcher.needs_pillar else {}
        return matcher(
            minion_id or opts.get("minion_id") or opts.get("id") or ctx.opts.id,
            opts.get("grains") or ctx.grains,
            pillar,
        )

    def match(
        tgt_type: str,
        tgt: Any,
        delimiter: str = ":",
        opts: Any = None,
        minion_id: str | None = None,
        nodegroups: Any = None,
    ) -> bool:
        if isinstance(delimiter, Mapping):  # The second argument of the matchers that take no delimiter.
            nodegroups, opts = (delimiter, opts) if tgt_type == "nodegroup" else (nodegroups, delimiter)
            delimiter = ":"
        groups = nodegroups or current().opts.nodegroups
        return test(compile_target(tgt, tgt_type, nodegroups=groups, delimiter=delimiter), opts, minion_id)

    def confirm_top(match: Any, data: Any, nodegroups: Any = None) -> bool:
        return test(top_matcher(match, data, nodegroups), None, None)

    found = {f"{tgt_type}_match.match": exposed(partial(match, tgt_type)) for tgt_type in TARGET_TYPES}
    return found | {"confirm_top.confirm_top": exposed(confirm_top)}


def master_config(path: str, *args: Any, **kwargs: Any) -> dict[str, Any]:
    """On a master, its own settings, whichever file is named."""
    opts = current().opts
    return dict(opts if opts.role == "master" else load_config("master", opts.paths.config))


def minion_config(path: str, *args: Any, **kwargs: Any) -> dict[str, Any]:
    opts = current().opts
    return dict(load_config("minion", opts.paths.config) if opts.role == "master" else opts)


def sdb_get(uri: Any, opts: Any = None, utils: Any = None, strict: bool = False) -> Any:
    return minion_mods()["sdb.get"](uri, strict=strict) if str(uri).startswith("sdb://") else uri


def sdb_set(uri: str, value: Any, opts: Any = None, utils: Any = None) -> Any:
    return minion_mods()["sdb.set"](uri, value)


def http_query(url: str, *args: Any, opts: Any = None, **kwargs: Any) -> Any:
    with current().keeping_retcode():
        return minion_mods()["http.query"](url, *args, **kwargs)


def get_returner_options(
    virtualname: str | None = None,
    ret: Mapping[str, Any] | None = None,
    attrs: Mapping[str, str] | None = None,
    *,
    defaults: Mapping[str, Any] | None = None,
    profile_attr: str | None = None,
    profile_attrs: Mapping[str, str] | None = None,
    **_: Any,
) -> dict[str, Any]:
    """Settings named `NAME.key`, or `key` under `NAME`. A job's `ret_config` and `ret_kwargs` override them."""
    option, ret = minion_mods()["config.option"], ret or {}
    prefixes = [f"{ret['ret_config']}.{virtualname}"] if ret.get("ret_config") else []

    def setting(key: str) -> Any:
        for prefix in (*prefixes, virtualname):
            section = option(prefix)
            for value in (option(f"{prefix}.{key}"), section.get(key) if isinstance(section, Mapping) else None):
                if value not in (None, ""):
                    return value
        return None

    options = {name: value for name, key in (attrs or {}).items() if (value := setting(key)) is not None}
    options = {name: value for name, value in (defaults or {}).items() if name in (attrs or ())} | options
    if profile_attr and profile_attr in options and isinstance(profile := option(options[profile_attr]), Mapping):
        options |= {name: profile.get(f"{virtualname}.{key}") for name, key in (profile_attrs or {}).items()}
    return options | dict(ret.get("ret_kwargs") or {})


def sync_kind(opts: Any, form: str, saltenv: Any = None, **lists: Any) -> tuple[list[str], bool]:
    """Sync one kind of module. Gives those that changed, and whether any did."""
    kind = "runners" if current().opts.role == "master" else "modules"
    function = built_in(kind, f"saltutil.sync_{KINDS[form].synced_as}") if form in KINDS else None
    changed = function(saltenv=saltenv, **lists) if function else []
    return changed, bool(changed)
