"""Renders a minion's pillar, on a master or without one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, MutableMapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict, Unpack, cast

from natron.config import Config
from natron.errors import NatronError
from natron.fileserver.roots import pillar_tree
from natron.node.site import BaseSite
from natron.pillar.compiler import compile_pillar, merged_top
from natron.pillar.layers import Layer, Origin
from natron.pillar.scope import PillarScope
from natron.ports import CompiledPillar
from natron.sdk.context import Context, Job

if TYPE_CHECKING:
    from natron.pillar.inputs import Inputs


class Choices(TypedDict, total=False):
    """What a caller may choose about a render."""

    saltenv: str | None
    pillarenv: str | None
    override: dict[str, Any] | None


class PillarTrace(NamedTuple):
    """A pillar, with how it came to be."""

    pillar: CompiledPillar
    inputs: Inputs
    """What the render read. It would come out the same while `inputs.unchanged(opts, grains)` holds."""
    layers: Layer

    def origins(self, *keys: Any) -> list[Origin]:
        """The file, line and value of everything that set a nested key, in merge order: the last one wins."""
        return list(self.layers.origins(keys))


def render_pillar(opts: Config, minion_id: str, grains: Mapping[str, Any], **chosen: Unpack[Choices]) -> CompiledPillar:
    """The pillar of `minion_id`, whatever id its grains claim."""
    return _compile(_context(opts, minion_id, grains, chosen), chosen.get("override"), None)[0]


def trace_pillar(opts: Config, minion_id: str, grains: Mapping[str, Any], **chosen: Unpack[Choices]) -> PillarTrace:
    """As `render_pillar`, also recording what was read and what set each key."""
    from natron.pillar.inputs import Inputs

    inputs = Inputs()
    inputs.watch_settings(opts)
    ctx = _context(opts, minion_id, inputs.watch_grains(grains), chosen)
    compiled, layers = _compile(ctx, chosen.get("override"), inputs)
    if compiled.errors:
        inputs.depends_on("a failure")
    if ctx.memo.get("sdb.used"):
        inputs.depends_on("sdb")
    return PillarTrace(compiled, inputs, layers)


def master_tops(opts: Config, minion_id: str, grains: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The SLS names, by environment, that the `master_tops` setting adds to a minion's top file."""
    if not opts.master_tops:
        return {}
    from natron.pillar.tops import external_tops

    return external_tops(_scope(_context(opts, minion_id, grains, {})))


def pillar_top(
    opts: Config, minion_id: str, grains: Mapping[str, Any], **chosen: Unpack[Choices]
) -> tuple[dict[str, Any], list[str]]:
    """The pillar's top files as they render for a minion, merged into one, and the faults in them."""
    return merged_top(_scope(_context(opts, minion_id, grains, chosen)))


def _scope(ctx: Context, inputs: Inputs | None = None) -> PillarScope:
    def why_missing(kind: str, family: str) -> str | None:
        try:
            ctx.catalog.get(kind, f"{family}.{'top' if kind == 'tops' else 'ext_pillar'}")
        except NatronError as error:
            return error.subject or None
        return None

    return PillarScope(ctx, pillar_tree(ctx.opts), inputs, why_missing)


def _compile(ctx: Context, override: dict[str, Any] | None, inputs: Inputs | None) -> tuple[CompiledPillar, Layer]:
    try:
        if not isinstance(override or {}, dict):
            raise NatronError("Pillar data must be formatted as a dictionary", hint="""Write pillar='{"key": 1}'""")
        return compile_pillar(_scope(ctx, inputs), override or {})
    except NatronError as error:
        return CompiledPillar({}, [ctx.secrets.redact(str(error))], []), Layer({})


def pillar_settings(opts: Config, minion_id: str, chosen: Choices) -> Config:
    """The settings that a minion's pillar is rendered with."""
    saltenv = chosen.get("saltenv")
    pillarenv = opts.pillarenv_for(saltenv, chosen.get("pillarenv"))
    return opts.copy(
        id=minion_id,
        minion_id=minion_id,
        saltenv=str(saltenv) if saltenv else None,
        pillarenv=str(pillarenv) if pillarenv else None,
        file_client="local",
    )


def _context(opts: Config, minion_id: str, grains: Mapping[str, Any], chosen: Choices) -> Context:
    opts = pillar_settings(opts, minion_id, chosen)
    node = _PillarSite(opts, grains=_GrainsOf(minion_id, grains), pillar=CompiledPillar({}, [], []))
    return node.context(Job("pillar.render"))


class _PillarSite(BaseSite):
    def current_pillar(self, ctx: Context) -> CompiledPillar:
        return cast(CompiledPillar, self._pillar)

    def compile_pillar(
        self, ctx: Context, *, saltenv: str | None, pillarenv: str | None, override: dict[str, Any] | None
    ) -> CompiledPillar:
        """A template that asks for a fresh pillar gets the one so far, since rendering again would never end."""
        return self.current_pillar(ctx)


class _GrainsOf(MutableMapping[str, Any]):
    """Grains with a trusted id. They stay lazy, and a template's changes stay here."""

    def __init__(self, minion_id: str, grains: Mapping[str, Any]) -> None:
        self._own: dict[str, Any] = {"id": minion_id}
        self._grains = grains

    def __getitem__(self, key: str) -> Any:
        return self._own[key] if key in self._own else self._grains[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self._own[key] = value

    def __delitem__(self, key: str) -> None:
        self._own, self._grains = dict(self), {}
        del self._own[key]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self._grains, *self._own]))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return repr(dict(self))

    def copy(self) -> dict[str, Any]:
        return dict(self)
