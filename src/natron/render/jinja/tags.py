"""The tags `import_yaml`, `load_yaml`, their kin for JSON and text, and `profile`."""

from __future__ import annotations

import time

from jinja2 import nodes
from jinja2.ext import Extension
from jinja2.parser import Parser

_FORMATS = ("yaml", "json", "text")


class DataTags(Extension):
    tags = {"profile", *(f"{verb}_{format}" for verb in ("import", "load") for format in _FORMATS)}

    def parse(self, parser: Parser) -> list[nodes.Node]:
        tag, line = parser.stream.current.value, parser.stream.current.lineno
        verb, _, format = tag.partition("_")
        if verb == "profile":
            statements = self._profile(parser)
        elif verb == "import":
            imported = parser.parse_import()
            statements = [imported, _convert(imported.target, format)]
        else:
            next(parser.stream)
            parser.stream.expect("name:as")
            target = parser.parse_assign_target(name_only=True)
            body = parser.parse_statements(("name:endload",), drop_needle=True)
            statements = [nodes.AssignBlock(target, None, body), _convert(target.name, format)]
        return [statement.set_lineno(line) for statement in statements]

    def _profile(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        parser.stream.expect("name:as")
        label = parser.parse_expression()
        started = parser.free_identifier()
        return [
            nodes.Assign(started, _call("time.perf_counter")),
            *parser.parse_statements(("name:endprofile",), drop_needle=True),
            nodes.ExprStmt(_call(f"{__name__}.report", label, started)),
        ]


def report(label: str, started: float) -> None:
    import logging

    seconds = time.perf_counter() - started
    logging.getLogger(__name__).log(15, "Time (in seconds) to render profile block '%s': %s", label, seconds)


def _call(function: str, *args: nodes.Expr) -> nodes.Call:
    return nodes.Call(nodes.ImportedName(function), list(args), [], None, None)


def _convert(name: str, format: str) -> nodes.Node:
    loaded = nodes.Filter(nodes.Name(name, "load"), f"load_{format}", [], [], None, None)
    return nodes.Assign(nodes.Name(name, "store"), loaded)
