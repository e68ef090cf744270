"""What a pillar template sees."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from natron.ports import FileClient, RenderScope

if TYPE_CHECKING:
    from natron.pillar.inputs import Inputs
    from natron.render.renderer import Renderer


class PillarScope:
    """A `RenderScope` whose imports come from a pillar tree, while its functions still reach `salt://`."""

    def __init__(
        self, base: RenderScope, tree: FileClient, inputs: Inputs | None, why_missing: Callable[[str, str], str | None]
    ) -> None:
        self.base = base
        self.why_missing = why_missing
        """Why a user's plugin of some kind and name is there but did not load."""
        self.inputs = inputs
        self.opts = base.opts
        self.grains = base.grains
        self.pillar = base.pillar
        self.secrets = base.secrets
        self.functions = inputs.watch_functions(base.functions) if inputs else base.functions
        self.fileserver = inputs.watch_files(tree) if inputs else tree

    def over(self, tree: FileClient) -> PillarScope:
        """The same minion, reading another tree."""
        return PillarScope(self.base, tree, None, self.why_missing)

    def make_renderer(self, scope: RenderScope) -> Renderer:
        return self.base.make_renderer(scope)

    def plugin(self, kind: str, name: str) -> Callable[..., Any] | None:
        found = self.base.plugin(kind, name)
        if found:
            self.depends_on(f"the plugin {name}")
        return found

    def plugin_names(self, kind: str, family: str) -> list[str]:
        return self.base.plugin_names(kind, family)

    def depends_on(self, unseen: str) -> None:
        if self.inputs:
            self.inputs.depends_on(unseen)
