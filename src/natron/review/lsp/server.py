"""Speaks the Language Server Protocol, and turns its documents and positions into files, lines and columns."""

from __future__ import annotations

import multiprocessing
import os
import re
import shutil
import signal
import tempfile
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

import natron
from natron.errors import MissingExtraError, NatronError
from natron.review.findings import Finding
from natron.review.lsp.cursor import Spot
from natron.review.lsp.layout import folder_around
from natron.review.lsp.names import Names
from natron.review.lsp.session import Session
from natron.review.lsp.trees import TreeFile, Trees
from natron.review.subject import Subject

try:
    from lsprotocol import types
    from pygls.lsp.server import LanguageServer
    from pygls.uris import from_fs_path, to_fs_path
except ImportError:
    raise MissingExtraError("pygls", "lsp") from None

Chooser = Callable[[Sequence[str], Any], Sequence[Subject]]
"""Gives the minions in question, from the workspace's folders and the editor's initialization options."""
_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "note": types.DiagnosticSeverity.Information,
}


def serve(choose: Chooser) -> int:
    """Serve one editor on standard input and output, and give the exit status."""
    # Copies keep stray prints out of the protocol, and spare a fork the lock of the thread that reads.
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    with tempfile.TemporaryDirectory(prefix="natron-lsp-", ignore_cleanup_errors=True) as scratch:
        signal.signal(signal.SIGTERM, lambda number, frame: _end(scratch))
        editor = _Editor(choose, os.path.realpath(scratch))
        editor.server.start_io(source, sink)
    return int(not editor.has_shut_down)


def _clean_up(scratch: str) -> None:
    for child in multiprocessing.active_children():
        child.kill()
        child.join()
    shutil.rmtree(scratch, ignore_errors=True)


def _end(scratch: str) -> NoReturn:
    """An ordinary exit would wait for the thread that reads standard input."""
    _clean_up(scratch)
    os._exit(128 + signal.SIGTERM)


class _Asked(NamedTuple):
    spot: Spot
    names: Names
    line: str
    range: types.Range


class _Editor:
    def __init__(self, choose: Chooser, scratch: str) -> None:
        self._choose = choose
        self._scratch = scratch
        self._options: Any = None
        self._session: Session | None = None
        self._files: dict[str, TreeFile] = {}
        """The open documents that lie in a tree, by URI."""
        self._told: set[Finding] = set()
        self.has_shut_down = False
        # With whole texts, nothing rests on how pygls counts lines.
        self.server = LanguageServer("natron", natron.__version__, types.TextDocumentSyncKind.Full)
        on = self.server.feature
        on(types.INITIALIZE)(lambda params: self._initialize(params))
        on(types.INITIALIZED)(lambda params: self._watch_files())
        on(types.SHUTDOWN)(lambda params: self._shut_down())
        on(types.WORKSPACE_DID_CHANGE_CONFIGURATION)(lambda params: None)  # Editors send it unasked.
        on(types.TEXT_DOCUMENT_DID_OPEN)(lambda params: self._opened(params.text_document.uri))
        on(types.TEXT_DOCUMENT_DID_CHANGE)(lambda params: self._changed(params.text_document.uri))
        on(types.TEXT_DOCUMENT_DID_CLOSE)(lambda params: self._closed(params.text_document.uri))
        on(types.TEXT_DOCUMENT_DID_SAVE)(lambda params: self._on_disk([params.text_document.uri]))
        on(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)(lambda params: self._on_disk([c.uri for c in params.changes]))
        triggers = types.CompletionOptions(trigger_characters=[".", ":", "/", "'", '"'])
        self._answer(types.TEXT_DOCUMENT_COMPLETION, self._completion, triggers)
        self._answer(types.TEXT_DOCUMENT_HOVER, self._hover)
        self._answer(types.TEXT_DOCUMENT_DEFINITION, self._definition)

    def _initialize(self, params: types.InitializeParams) -> None:
        self._options = params.initialization_options

    def _shut_down(self) -> None:
        """Some editors kill the server as soon as it has answered this."""
        if self._session:
            self._session.stop()
        _clean_up(self._scratch)
        self.has_shut_down = True

    def _watch_files(self) -> None:
        workspace = self.server.client_capabilities.workspace
        if workspace and (watching := workspace.did_change_watched_files) and watching.dynamic_registration:
            everything = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher("**/*")])
            watch = types.Registration("trees", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, everything)
            self.server.client_register_capability(types.RegistrationParams([watch]))

    def _start(self, first_file: str) -> Session | None:
        """A failure is tried again with the next file that is opened."""
        workspace = self.server.workspace
        uris = [folder.uri for folder in workspace.folders.values()] or filter(None, [workspace.root_uri])
        folders = [*filter(None, map(to_fs_path, uris))] or [folder_around(first_file)]
        try:
            return Session(Trees(self._choose(folders, self._options), self._scratch), self._publish, self._tell)
        except (NatronError, OSError) as error:
            self._tell(Finding("not-run", "error", f"Nothing is checked: {error}"))
            return None

    def _opened(self, uri: str) -> None:
        if not (path := to_fs_path(uri)):
            return
        self._session = self._session or self._start(path)
        if self._session and (file := self._session.trees.locate(path)):
            self._files[uri] = file
            self._changed(uri)
        elif self._session and path.endswith(".sls"):
            hint = "Name its tree with --file-root or --pillar-root"
            self._tell(Finding("not-run", "warning", f"{path} is not checked, as it is in no known tree", hint=hint))

    def _changed(self, uri: str) -> None:
        if self._session and (file := self._files.get(uri)):
            self._session.edited(file, self.server.workspace.get_text_document(uri).source)

    def _closed(self, uri: str) -> None:
        if self._session and (file := self._files.pop(uri, None)):
            self._session.edited(file, None)

    def _on_disk(self, uris: Sequence[str]) -> None:
        paths = [path for path in map(to_fs_path, uris) if path and "/.git/" not in path]
        if self._session and any(map(self._session.trees.locate, paths)):
            self._session.disk_changed()

    def _tell(self, finding: Finding) -> None:
        """Say once what belongs to no file. A note goes only to the editor's log."""
        if finding not in self._told:
            self._told.add(finding)
            if finding.level == "note":
                self.server.window_log_message(types.LogMessageParams(types.MessageType.Info, _worded(finding)))
            else:
                level = types.MessageType[finding.level.title()]
                self.server.window_show_message(types.ShowMessageParams(level, f"natron: {_worded(finding)}"))

    def _publish(self, path: str, findings: Sequence[Finding]) -> None:
        assert self._session
        lines, diagnostics, uri = self._session.lines(path), [], self._uri(path)
        for finding in findings:
            row = min(max(finding.line or 1, 1), len(lines)) - 1
            span = self._range(row, lines[row], *_blamed(finding, lines[row]))
            severity = _SEVERITIES[finding.level]
            diagnostics.append(types.Diagnostic(span, _worded(finding), severity, code=finding.rule, source="natron"))
        version = self.server.workspace.get_text_document(uri).version if uri in self._files else None
        self.server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics, version))

    def _uri(self, path: str) -> str:
        """An open file is named as the editor names it, which may be through a link."""
        return next((uri for uri, file in self._files.items() if file.local == path), None) or str(from_fs_path(path))

    def _range(self, row: int, line: str, start: int, end: int) -> types.Range:
        units = self.server.workspace.position_codec.client_num_units
        return types.Range(types.Position(row, units(line[:start])), types.Position(row, units(line[:end])))

    def _answer(self, method: str, answer: Callable[[_Asked], Any], options: Any = None) -> None:
        async def handle(params: Any) -> Any:
            try:
                asked = await self._asked(params.text_document.uri, params.position)
                return asked and answer(asked)
            except NatronError as error:
                self._tell(Finding("not-run", "warning", str(error)))
                return None

        self.server.feature(method, options)(handle)

    async def _asked(self, uri: str, position: types.Position) -> _Asked | None:
        if not self._session or not (file := self._files.get(uri)):
            return None
        lines, row = self._session.lines(file.local), position.line
        if row >= len(lines):
            return None
        units, column, left = self.server.workspace.position_codec.client_num_units, 0, position.character
        while column < len(lines[row]) and (left := left - units(lines[row][column])) >= 0:
            column += 1
        if not (found := await self._session.names_at(file, lines, row, column)):
            return None
        return _Asked(*found, lines[row], self._range(row, lines[row], found[0].start, found[0].end))

    def _completion(self, asked: _Asked) -> list[types.CompletionItem]:
        if asked.line.startswith("salt://", asked.spot.start):
            return []
        has_colon = asked.line[asked.spot.end :].lstrip("'\" ").startswith(":")
        return [
            types.CompletionItem(
                label=choice.label,
                kind=types.CompletionItemKind[choice.sort],
                detail=choice.detail or None,
                documentation=_markdown(choice.doc) if choice.doc else None,
                sort_text=f"{rank:05}",
                text_edit=types.TextEdit(asked.range, choice.label + ": " * (choice.is_key and not has_colon)),
            )
            for rank, choice in enumerate(asked.names.choices())
        ]

    def _hover(self, asked: _Asked) -> types.Hover | None:
        text = asked.names.meaning()
        return types.Hover(_markdown(text), asked.range) if text else None

    def _definition(self, asked: _Asked) -> list[types.Location]:
        places = ((place.file, types.Position((place.line or 1) - 1, 0)) for place in asked.names.definitions())
        return [types.Location(self._uri(file), types.Range(start, start)) for file, start in places]


def _markdown(text: str) -> types.MarkupContent:
    return types.MarkupContent(types.MarkupKind.Markdown, text)


def _worded(finding: Finding) -> str:
    return f"{finding.message}\n{finding.hint}" if finding.hint else finding.message


def _blamed(finding: Finding, line: str) -> tuple[int, int]:
    """The columns of the first name that a finding quotes and its line has, or else of the whole line's text."""
    for name in re.findall(r"(?<=')[^'\s]+(?=')|salt://\S+", finding.message):
        if found := re.search(rf"(?<!\w){re.escape(name)}(?!\w)", line):
            return found.span()
    return len(line) - len(line.lstrip()), max(len(line.rstrip()), len(line) - len(line.lstrip()))
