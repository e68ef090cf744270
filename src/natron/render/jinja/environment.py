"""The sandbox, and how a template finds the others that it imports."""

from __future__ import annotations

import functools
import posixpath
from collections.abc import MutableMapping
from typing import Any, cast

import jinja2
from jinja2 import nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment

from natron.errors import LimitError, RenderError, did_you_mean
from natron.ports import RenderScope
from natron.render.document import Document, Mark, decode
from natron.render.jinja import library
from natron.render.jinja.bytecode import compiled
from natron.render.jinja.tracing import MAX_OUTPUT, Template

_EXTENSIONS = ("jinja2.ext.do", "jinja2.ext.loopcontrols", "natron.render.jinja.tags.DataTags")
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


class _MarkingGenerator(CodeGenerator):
    """Makes a template note where each piece of output comes from, so that finding a line never needs a second run.

    It folds no constants: that would freeze `5 | random_hash` or `'/etc/x' | file_hashsum` into the cached code.
    """

    def visit_Output(self, node: nodes.Output, frame: Frame) -> None:
        if frame.buffer is not None:
            super().visit_Output(node, frame)
        elif cast(Environment, self.environment).needs_lines(self.name):
            for child in node.nodes:
                self._mark(child, frame)
                super().visit_Output(nodes.Output([child], lineno=child.lineno), frame)
        else:  # One piece is much cheaper than several.
            self.buffer(joined := frame.copy())
            super().visit_Output(node, joined)
            self.writeline(f"yield concat({joined.buffer})")

    def _output_child_to_const(self, node: nodes.Expr, frame: Frame, finalize: Any) -> str:
        if not isinstance(node, nodes.TemplateData):
            raise nodes.Impossible
        return super()._output_child_to_const(node, frame, finalize)

    def start_write(self, frame: Frame, node: nodes.Node | None = None) -> None:
        if node is not None:
            self._mark(node, frame)
        super().start_write(frame, node)

    def _mark(self, node: nodes.Node, frame: Frame) -> None:
        if frame.buffer is None:
            self.writeline(f"environment.mark = {(self.name, node.lineno, isinstance(node, nodes.TemplateData))!r}")


class Environment(SandboxedEnvironment):
    code_generator_class = _MarkingGenerator
    template_class = Template
    intercepted_binops = frozenset({"*", "**"})

    session: Session = None  # type: ignore[assignment]
    mark: Mark = ("", 1, False)

    def __init__(self, scope: RenderScope, options: dict[str, Any]) -> None:
        for name in options.keys() - OPTIONS:
            raise RenderError(
                f"Jinja has no option '{name}'", hint=did_you_mean(name, OPTIONS) or f"Use {', '.join(OPTIONS)}"
            )
        super().__init__(
            undefined=jinja2.Undefined if scope.opts.allow_undefined else jinja2.StrictUndefined,
            cache_size=0,
            optimized=False,
            finalize=library.printable,
            **options,
        )
        self.scope = scope
        self.flavour = repr(sorted(options.items()))
        library.install(self, scope)

    def template(self, text: str, name: str, variables: dict[str, Any]) -> Template:
        return cast(Template, Template.from_code(self, compiled(self, text, name), variables))

    def needs_lines(self, name: str | None) -> bool:
        """Whether a template's output may be parsed. That of a managed file's own template is only written."""
        return name != self.session.document.source or self.session.document.stage_names != ["jinja"]

    def _parse(self, source: str, name: str | None, filename: str | None) -> nodes.Template:
        """The extensions are slow to import, and compiled code does not need them."""
        for extension in () if self.extensions else _EXTENSIONS:
            self.add_extension(extension)
        return super()._parse(source, name, filename)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        """A bound function holds the whole context, which would lead round `disable_modules`."""
        return not isinstance(obj, functools.partial) and super().is_safe_attribute(obj, attr, value)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        """Refuse a repetition or a power that would fill the memory before any output is counted."""
        if operator == "**":
            size = left.bit_length() * right * 256 if isinstance(left, int) and isinstance(right, int) else 0
        else:
            items, count = (right, left) if isinstance(left, int) else (left, right)
            size = len(items) * count if isinstance(items, str | list | tuple) and isinstance(count, int) else 0
        if size > MAX_OUTPUT:
            raise LimitError(f"The result of '{operator}' would be too large")
        return super().call_binop(context, operator, left, right)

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
        raise jinja2.TemplateNotFound(path, f"There is no template '{path}' in environment '{saltenv}'")
