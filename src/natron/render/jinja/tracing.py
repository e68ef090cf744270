"""Runs a template while noting where each piece of its output comes from."""

from __future__ import annotations

from typing import Any

import jinja2
from jinja2.environment import TemplateModule
from jinja2.runtime import Context

from natron.errors import LimitError
from natron.render.document import LineMap, Mark

MAX_OUTPUT = 256 * 1024 * 1024


class Module(TemplateModule):
    """An imported template. The line map lets `import_yaml` blame the right line of its file."""

    _line_map: LineMap


class Template(jinja2.Template):
    def trace(self, context: Context) -> LineMap:
        environment: Any = self.environment
        outer, environment.mark = environment.mark, (self.name, 1, False)
        pieces: list[str] = []
        marks: list[Mark] = []
        size = 0
        for piece in self.root_render_func(context):
            pieces.append(piece)
            marks.append(environment.mark)
            if (size := size + len(piece)) > MAX_OUTPUT:
                raise LimitError(f"The template writes more than {MAX_OUTPUT >> 20} MiB")
        environment.mark = outer
        return LineMap(pieces or [""], marks or [(self.name or "", 1, False)])

    def make_module(self, vars: Any = None, shared: bool = False, locals: Any = None) -> Module:
        context = self.new_context(vars, shared, locals)
        line_map = self.trace(context)
        module = Module(self, context, line_map.pieces)
        module._line_map = line_map
        return module
