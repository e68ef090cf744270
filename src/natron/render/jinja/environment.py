"""The sandbox, and how a template finds the others that it imports."""

from __future__ import annotations

import posixpath
from collections.abc import MutableMapping
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.sandbox import SandboxedEnvironment

from natron.errors import RenderError, did_you_mean
from natron.ports import RenderScope
from natron.render.document import Document, Mark, decode
from natron.render.jinja import library
from natron.render.jinja.bytecode import compiled
from natron.render.jinja.tags import DataTags

OPTIONS = (
    *(f"{kind}_{end}_string" for kind in ("block", "variable", "comment") for end in ("start", "end")),
    *("line_statement_prefix", "line_comment_prefix", "newline_sequence", "keep_trailing_newline"),
    *("trim_blocks", "lstrip_blocks"),
)


class Session:
    """One top-level render. Imported templates live this long, so a change to one never leaks into another file."""

    def __init__(self, document: Document, variables: dict[str, Any]) -> None:
        self.document = document
        self.variables = variables
        self.templates: dict[str, jinja2.Template] = {}


class MissingTemplate(jinja2.TemplateNotFound):
    """Carries the closest name that does exist."""

    hint: str | None = None


class _MarkingGenerator(CodeGenerator):
    """Makes a template note where each piece of output comes from, so that finding a line never needs a second run."""

    def visit_Output(self, node: nodes.Output, frame: Frame) -> None:
        if frame.buffer is not None:
            super().visit_Output(node, frame)
            return
        for child in node.nodes:
            self._mark(child, frame)
            super().visit_Output(nodes.Output([child], lineno=child.lineno), frame)

    def start_write(self, frame: Frame, node: nodes.Node | None = None) -> None:
        if node is not None:
            self._mark(node, frame)
        super().start_write(frame, node)

    def _mark(self, node: nodes.Node, frame: Frame) -> None:
        if frame.buffer is None:
            self.writeline(f"environment.mark = {(self.name, node.lineno, isinstance(node, nodes.TemplateData))!r}")


class Environment(SandboxedEnvironment):
    code_generator_class = _MarkingGenerator

    session: Session = None  # type: ignore[assignment]
    mark: Mark = ("", 1, False)

    def __init__(self, scope: RenderScope, options: dict[str, Any]) -> None:
        for name in options.keys() - OPTIONS:
            raise RenderError(
                f"Jinja has no option '{name}'", hint=did_you_mean(name, OPTIONS) or f"Use {', '.join(OPTIONS)}"
            )
        super().__init__(
            extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols", DataTags],
            undefined=jinja2.Undefined if scope.opts.get("allow_undefined") else jinja2.StrictUndefined,
            cache_size=0,
            # Folding a filter at compile time would freeze `random_hash` or `dns_check` into the cached code.
            optimized=False,
            finalize=None,
            **options,
        )
        self.scope = scope
        self.flavour = repr(sorted(options.items()))
        library.install(self)

    def template(self, text: str, name: str, variables: dict[str, Any]) -> jinja2.Template:
        return self.template_class.from_code(self, compiled(self, text, name), variables)

    def join_path(self, template: str, parent: str) -> str:
        """`./x` and `../x` start from the importing file or else, as Salt has it, from the file being rendered."""
        if not isinstance(template, str) or not template.startswith(("./", "../")):
            return template
        document = self.session.document
        importer = document.path if parent == document.source else parent
        folders = [posixpath.dirname(importer or ""), self.session.variables.get("tpldir", "")]
        paths = [posixpath.normpath(posixpath.join(folder, template)) for folder in folders]
        return next((path for path in paths if self._local_path(path)), paths[0])

    def _load_template(self, name: str, globals: MutableMapping[str, Any] | None) -> jinja2.Template:
        session = self.session
        if (found := session.templates.get(name)) is None:
            path = posixpath.normpath(str(name)).lstrip("/")
            with open(self._local_path(path) or self._missing(path), "rb") as file:
                text = decode(file.read(), path).removeprefix("\ufeff")
            folder = posixpath.dirname(path)
            own = {"tplfile": path, "tpldir": folder or ".", "tpldot": folder.replace("/", ".")}
            found = session.templates[name] = self.template(text, path, session.variables | own)
        return found

    def _local_path(self, path: str) -> str | None:
        if path.partition("/")[0] == "..":
            return None
        return self.scope.fileserver.local_path(path, self.session.document.saltenv)

    def _missing(self, path: str) -> str:
        saltenv = self.session.document.saltenv
        raise MissingTemplate(path, f"There is no template '{path}' in environment '{saltenv}'")
