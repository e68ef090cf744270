"""Turns SLS files into data, and templates into text."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Any

from natron.errors import NatronError, Position, RenderError
from natron.ports import RenderScope
from natron.render.document import Document, Rendered, decode
from natron.render.pipeline import Stage, find_stages, split_shebang

if TYPE_CHECKING:
    from natron.render.jinja.engine import Jinja

__all__ = ["Rendered", "Renderer"]

MAX_NESTED_RENDERS = 16
"""How deep a template may go by calling functions that render other templates."""


class Renderer:
    """Renders for one minion. Every fault is a `RenderError` with the file and the source line."""

    def __init__(
        self, scope: RenderScope, salt_library: Callable[[], AbstractContextManager[None]] = nullcontext
    ) -> None:
        self.scope = scope
        self.salt_library = salt_library
        """Inside, a user's Python may import `salt.*`."""
        self.extended_settings: dict[str, dict[str, Any]] = {}
        """By state ID, what `extend` gives a `stateconf.set` whose file is still to be rendered."""
        self._depth = 0

    def render_sls(
        self, path: str, saltenv: str, *, sls: str = "", variables: Mapping[str, Any] | None = None
    ) -> Rendered:
        """Render a file of the scope's tree, such as `web/init.sls`, by its shebang or the `renderer` setting."""
        local_path = self.scope.fileserver.local_path(path, saltenv)
        if local_path is None:
            raise RenderError(f"There is no file '{path}' in environment '{saltenv}'")
        with open(local_path, "rb") as file:
            content = file.read()
        return self.render_text(
            content, source=path, saltenv=saltenv, sls=sls, variables=variables, path=path, local_path=local_path
        )

    def render_text(
        self,
        text: Any,
        *,
        source: str = "<text>",
        default: str | None = None,
        saltenv: str = "base",
        sls: str = "",
        variables: Mapping[str, Any] | None = None,
        path: str | None = None,
        local_path: str | None = None,
    ) -> Rendered:
        """Pass text or bytes through the pipeline of its shebang, or else `default`, or else the `renderer` setting.

        `source` names the text in errors, and `path` is its place in the tree, from which `tpldir` and relative
        imports follow.
        """
        shebang, first_line = None, 1
        if isinstance(text, bytes | str):
            text = decode(text, source).removeprefix("\ufeff").replace("\r\n", "\n")
            shebang, text = split_shebang(text)
            first_line = 2 if shebang else 1
        pipeline = shebang or default or self.scope.opts.renderer or "jinja|yaml"
        names = {"saltenv": saltenv, "sls": sls, **_path_variables(path, local_path), **(variables or {})}
        document = Document(self, source, path, saltenv, names, is_sls=bool(sls), first_line=first_line)
        try:
            stages = document.plan(find_stages(self.scope, pipeline))
        except NatronError as error:
            error.position = Position(source, 1 if shebang else None)
            raise
        if isinstance(text, str) and not text.strip():
            return Rendered({}, document)
        return Rendered(self._run(stages, text, document), document)

    def render_template(
        self,
        text: str | bytes,
        engine: str = "jinja",
        *,
        source: str = "<template>",
        saltenv: str = "base",
        variables: Mapping[str, Any] | None = None,
        path: str | None = None,
        local_path: str | None = None,
    ) -> str:
        """Render a managed file's template with one engine: `jinja`, `mako`, `py` or a user's renderer.

        A shebang is part of the text here. `path` defaults to that of a `salt://` source.
        """
        if path is None and source.startswith("salt://"):
            path = source.removeprefix("salt://").partition("?")[0]
        names = {"saltenv": saltenv, **_path_variables(path, local_path), **(variables or {})}
        document = Document(self, source, path, saltenv, names)
        stages = document.plan(find_stages(self.scope, engine))
        result = self._run(stages, decode(text, source), document)
        if not isinstance(result, str):
            raise RenderError(
                f"The {engine} template gave {type(result).__name__}, not text", position=Position(source)
            )
        return result

    def transform(self, data: Any, pipeline: str, *, source: str) -> Any:
        """Pass any value through a pipeline such as `gpg`. The value never chooses the pipeline by a shebang."""
        document = Document(self, source, None, "base", {})
        document.lines_are_known = False
        return self._run(document.plan(find_stages(self.scope, pipeline)), data, document)

    @cached_property
    def jinja(self) -> Jinja:
        from natron.render.jinja.engine import Jinja

        return Jinja(self.scope)

    def _run(self, stages: list[Stage], data: Any, document: Document) -> Any:
        if self._depth >= MAX_NESTED_RENDERS:
            raise RenderError(
                f"Templates render one another more than {MAX_NESTED_RENDERS} deep",
                position=Position(document.source),
                hint="Look for a template that renders itself",
            )
        self._depth += 1
        try:
            for stage in stages:
                data = stage.run(data, document, stage.argline)
        except NatronError as error:
            error.position = error.position or Position(document.source)
            error.message = self.scope.secrets.redact(error.message)
            raise
        finally:
            self._depth -= 1
        return data


def _path_variables(path: str | None, local_path: str | None) -> dict[str, str]:
    tplfile = path or posixpath.basename(local_path or "")
    folder = tplfile.rpartition("/")[0]
    return {
        "tplpath": local_path or tplfile,
        "tplfile": tplfile,
        "tpldir": folder or ".",
        "tpldot": folder.replace("/", "."),
        "slspath": folder,
        "slsdotpath": folder.replace("/", "."),
        "slscolonpath": folder.replace("/", ":"),
        "sls_path": folder.replace("/", "_"),
    }
