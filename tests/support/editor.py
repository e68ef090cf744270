"""An editor for `natron lsp`: pygls's own client, driving the real process."""

import asyncio
import contextlib
import textwrap
from collections import defaultdict
from pathlib import Path

from lsprotocol import types
from pygls.lsp.client import LanguageClient
from pygls.uris import to_fs_path

CURSOR = "‸"


class Editor:
    def __init__(self, folder, command, options=None, *, has_workspace=True, env=None):
        self.folder = Path(folder)
        self.messages, self.watchers, self.published = [], [], defaultdict(list)
        self._versions, self._is_shut_down = {}, False
        self._loop = asyncio.new_event_loop()
        self._news = asyncio.Event()
        self.client = client = LanguageClient("test", "1")
        client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda p: self._heard(self.published[p.uri], p))
        client.feature(types.WINDOW_SHOW_MESSAGE)(lambda p: self._heard(self.messages, p.message))
        client.feature(types.WINDOW_LOG_MESSAGE)(lambda p: None)
        client.feature(types.CLIENT_REGISTER_CAPABILITY)(lambda p: self._heard(self.watchers, p))
        self._run(client.start_io(*map(str, command), env=env))
        watching = types.DidChangeWatchedFilesClientCapabilities(dynamic_registration=True)
        able = types.ClientCapabilities(types.WorkspaceClientCapabilities(did_change_watched_files=watching))
        root = self.folder.as_uri() if has_workspace else None
        self._run(client.initialize_async(types.InitializeParams(able, root_uri=root, initialization_options=options)))
        self._run(self._notify(client.initialized, types.InitializedParams()))

    def __enter__(self):
        return self

    def __exit__(self, *error):
        with contextlib.closing(self._loop):
            if self.client._server.returncode is None:
                self.shut_down()
                self._run(self._notify(self.client.exit, None))
            self._run(self.client.stop())
        self.status = self.client._server.returncode

    def shut_down(self):
        if not self._is_shut_down:
            self._is_shut_down = True
            self._run(self.client.shutdown_async(None))

    def terminate(self):
        self.client._server.terminate()
        self._run(self.client._server.wait())

    def uri(self, path):
        return (self.folder / path).as_uri()

    def type(self, path, text):
        """Open a file with this text, or change it to that. Nothing is saved."""
        uri, version = self.uri(path), self._versions.get(path, 0) + 1
        self._versions[path] = version
        self.published[uri].clear()
        if version == 1:
            opened = types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "sls", version, text))
            self._run(self._notify(self.client.text_document_did_open, opened))
        else:
            document = types.VersionedTextDocumentIdentifier(version=version, uri=uri)
            changed = types.DidChangeTextDocumentParams(document, [types.TextDocumentContentChangeWholeDocument(text)])
            self._run(self._notify(self.client.text_document_did_change, changed))

    def close(self, *paths):
        for path in paths or list(self._versions):
            del self._versions[path]
            closed = types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(self.uri(path)))
            self._run(self._notify(self.client.text_document_did_close, closed))

    def saw_change(self, path):
        seen = types.DidChangeWatchedFilesParams([types.FileEvent(self.uri(path), types.FileChangeType.Changed)])
        self._run(self._notify(self.client.workspace_did_change_watched_files, seen))

    def until(self, is_so):
        async def wait():
            while not is_so():
                self._news.clear()
                await self._news.wait()

        self._run(wait())

    def findings(self, path, text):
        """The first diagnostics that come for a text."""
        self.type(path, text)

        def answers():
            return [each for each in self.published[self.uri(path)] if each.version == self._versions[path]]

        self.until(answers)
        return list(answers()[0].diagnostics)

    def rules(self, path):
        """The rule and line of what is now shown in a file, or None if nothing has been said of it."""
        latest = self.published[self.uri(path)][-1:]
        return [(each.code, each.range.start.line + 1) for each in latest[0].diagnostics] if latest else None

    def complete(self, path, text):
        items = self._ask(self.client.text_document_completion_async, types.CompletionParams, path, text)
        return {item.label: item for item in items or ()}

    def hover(self, path, text):
        found = self._ask(self.client.text_document_hover_async, types.HoverParams, path, text)
        return found and found.contents.value

    def definition(self, path, text):
        places = self._ask(self.client.text_document_definition_async, types.DefinitionParams, path, text) or ()
        return [f"{Path(to_fs_path(p.uri)).relative_to(self.folder)}:{p.range.start.line + 1}" for p in places]

    def _ask(self, request, params, path, text):
        before, _, after = textwrap.dedent(text).partition(CURSOR)
        self.type(path, before + after)
        position = types.Position(before.count("\n"), len(before.rpartition("\n")[2].encode("utf-16-le")) // 2)
        return self._run(request(params(types.TextDocumentIdentifier(self.uri(path)), position)))

    def _heard(self, record, news):
        record.append(news)
        self._news.set()

    async def _notify(self, send, params):
        send(params)

    def _run(self, work):
        return self._loop.run_until_complete(asyncio.wait_for(work, 60))
