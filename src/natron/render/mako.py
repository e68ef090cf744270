"""The `mako` renderer. Its templates hold Python, and find the files that they include in the tree."""

from __future__ import annotations

import posixpath
import re

from natron.errors import MissingExtraError, NatronError, Position, RenderError
from natron.render.document import Document, decode
from natron.render.python import minion_variables

try:
    from mako import exceptions
    from mako.lookup import TemplateCollection
    from mako.template import Template
except ImportError:
    raise MissingExtraError("Mako", "mako") from None

_RESERVED = ("context", "loop", "UNDEFINED", "STOP_RENDERING")


class _Tree(TemplateCollection):  # type: ignore[misc]
    def __init__(self, document: Document) -> None:
        self._document = document
        self._templates: dict[str, Template] = {}
        self.texts: dict[str, str] = {}
        """By path, in the order of reading."""

    def compile(self, text: str, path: str) -> Template:
        self.texts[path] = text
        strict = not self._document.scope.opts.allow_undefined
        return Template(text, uri=path, filename=path, lookup=self, strict_undefined=strict)

    def adjust_uri(self, uri: str, relativeto: str) -> str:
        if uri.startswith(("/", "salt://")):
            return posixpath.normpath(uri.removeprefix("salt://").lstrip("/"))
        includer = self._document.path if relativeto == self._document.source else relativeto
        return posixpath.normpath(posixpath.join(posixpath.dirname(includer or ""), uri))

    def get_template(self, uri: str, relativeto: str | None = None) -> Template:
        if uri not in self._templates:
            saltenv, is_inside = self._document.saltenv, uri.partition("/")[0] != ".."
            if not (local := is_inside and self._document.scope.fileserver.local_path(uri, saltenv)):
                raise RenderError(f"There is no template '{uri}' in environment '{saltenv}'")
            with open(local, "rb") as file:
                self._templates[uri] = self.compile(decode(file.read(), uri).removeprefix("\ufeff"), uri)
        return self._templates[uri]

    def position(self, error: BaseException) -> Position:
        source = self._document.source
        if isinstance(error, exceptions.SyntaxException | exceptions.CompileException):
            path, line = error.filename, error.lineno
        else:
            frames = exceptions.RichTraceback(error, error.__traceback__).traceback
            path, line = next((frame[:2] for frame in reversed(frames) if frame[0] in self.texts), (source, None))
            # Mako looks every name up before the first line.
            if isinstance(error, NameError) and (name := re.match(r"'(\w+)'", str(error))):
                used = re.search(rf"(?:\$\{{|<%|^[ \t]*%).*\b{name[1]}\b", self.texts[path], re.M)
                line = self.texts[path].count("\n", 0, used.start()) + 1 if used else None
        return self._document.position(line or None) if path == source else Position(path, line or None)


def run_mako(text: str, document: Document) -> str:
    tree = _Tree(document)
    variables = {key: value for key, value in document.variables.items() if key not in _RESERVED}
    try:
        with document.renderer.salt_library():
            output = tree.compile(text, document.source).render_unicode(**minion_variables(document) | variables)
    except NatronError as error:
        raise RenderError(error.message, hint=error.hint, position=error.position or tree.position(error)) from None
    except (Exception, SystemExit) as error:
        cause = re.sub(r" in file '.*' at line: \d+ char: \d+$", "", str(error))
        raise RenderError(f"Mako: {type(error).__name__}: {cause}", position=tree.position(error)) from None
    document.lines_are_known = document.lines_are_known and output == text
    return output
