"""What states take from the tree and the pillar: the files that they write, and the sources that they use."""

from __future__ import annotations

import base64
import io
import os
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from natron.builtin.file.served import listing
from natron.builtin.file.sources import as_bytes, template_variables
from natron.builtin.file.states.managed import contents_text, looked_up
from natron.data.masks import leaves
from natron.data.merge import deep_copy
from natron.data.secrets import Secrets
from natron.engine.chunk import Chunk
from natron.engine.keywords import INTERNAL, OPTIONS, REQUISITES
from natron.errors import ArgumentError, CommandError, NatronError, RefusedError
from natron.fileserver.digests import hash_bytes
from natron.fileserver.urls import SCHEME, parse_salt_url, without_password
from natron.host.access import octal
from natron.host.files import normal
from natron.ports import FileEntry
from natron.render.document import is_no_template
from natron.review.diff.context import RevisionContext
from natron.review.diff.purity import is_self_contained
from natron.review.diff.sharing import Gap, fingerprint
from natron.review.review import is_known, saltenv_of
from natron.review.sources import source_urls, template_engine
from natron.sdk.arguments import as_list, as_mode, is_on
from natron.sdk.registry import REGISTRIES

INLINE = ("contents", "contents_pillar", "contents_grains", "dataset", "dataset_pillar", "encoded_data")
_WRITERS = ("file.managed", "file.serialize", "file.decode")
_UNSEEN = frozenset({"order", "__sls__", "__sls_included_from__"})
_NOT_ARGUMENTS = _UNSEEN | {"state", "fun", "__id__"}
_PLAIN = REQUISITES | {"state", "fun", "__id__", "__env__"}
_SCRIPTS = ("cmd.script", "cmd.wait_script")
_URL = re.compile(rf"""{SCHEME}[^\s'";]+""")
_RUNNING_STATES = re.compile(r"'(state\.(?:apply|highstate|sls|sls_id|template|top))'")
_NOT_SOURCES = _NOT_ARGUMENTS | REQUISITES | {"context", "defaults", *INLINE}


class State:
    """A compiled state. Many minions may share one."""

    def __init__(self, chunk: Chunk) -> None:
        self.chunk = chunk
        self.low = chunk.low
        self.function = chunk.function
        self.saltenv = saltenv_of(chunk)
        self.accumulator: dict[str, list[Any]] = {}
        self._has_told = False

    def tell_secrets(self, secrets: Secrets) -> None:
        """Have the values of arguments such as `password` masked, before anything of this state is shown."""
        if not self._has_told:
            self._has_told = True
            secrets.learn(self.low)

    @cached_property
    def arguments(self) -> dict[Any, Any]:
        """Where it is written and its `order` are left out. They matter only through its turn in the run."""
        return {key: self.low[key] for key in sorted(self.low.keys() - _NOT_ARGUMENTS, key=str)}

    @cached_property
    def fingerprint(self) -> bytes:
        return fingerprint([self.function, self.arguments, self.accumulator])

    def is_like(self, other: State) -> bool:
        """Quick where both come from one shared render, and so hold the very same values."""
        if self.low.keys() == other.low.keys() and self.accumulator == other.accumulator == {}:
            differing = (key for key, value in self.low.items() if value is not other.low[key])
            if all(key in _UNSEEN or (key in _PLAIN and self.low[key] == other.low[key]) for key in differing):
                return True
        return self.fingerprint == other.fingerprint


class Served(NamedTuple):
    """A file of the tree."""

    url: str
    entry: FileEntry
    local: str


class Content(NamedTuple):
    digest: str = ""
    data: bytes | None = None
    local: str | None = None
    """Where the data is, if it was not needed so far."""
    mode: int | None = None
    """That of the source, where a state keeps it."""
    error: NatronError | None = None

    def read(self) -> bytes:
        if self.local is None:
            return self.data or b""
        with open(self.local, "rb") as file:
            return file.read()


class Piece(NamedTuple):
    """One thing with content. With `is_file` it is the whole of the file `name`, and otherwise the state uses it."""

    state: State
    name: str
    is_file: bool
    served: Served | None = None
    engine: str | None = None
    fixed: Content | None = None
    """Its content, if that is the same for every minion."""
    must_render: bool = False
    """Whether only a render can tell what it reads."""

    @property
    def recipe(self) -> tuple[Any, ...]:
        """Unless it `must_render`, its content follows from this, the grains and the pillar."""
        if self.fixed:
            return self.fixed.digest, self.fixed.mode, str(self.fixed.error)
        return self.state.fingerprint, self.name, self.served and self.served[:2]

    def is_like(self, other: Piece) -> bool:
        """Whether the two have one recipe."""
        if self.fixed or other.fixed:
            return self.recipe == other.recipe
        sources = [each.served and each.served[:2] for each in (self, other)]
        return self.name == other.name and sources[0] == sources[1] and self.state.is_like(other.state)


class Contents:
    """Finds and renders the pieces of one revision."""

    def __init__(self, ctx: RevisionContext) -> None:
        self._ctx = ctx
        self._self_contained: dict[str, bool] = {}
        self._has_own_syntax = bool((ctx.opts.jinja_env or {}).keys() - {"trim_blocks", "lstrip_blocks"})

    def pieces(self, states: list[State]) -> list[Piece]:
        accumulators: dict[str, dict[str, list[Any]]] = {}
        found: list[Piece] = []
        for state in states:
            low, name = state.low, str(state.low["name"])
            if state.function == "file.accumulated":
                lines = accumulators.setdefault(str(low.get("filename")), {}).setdefault(name, [])
                for line in as_list(low.get("text")):
                    lines += [] if line in lines else [line]
            elif name in accumulators:
                state.accumulator = deep_copy(accumulators[name])
            try:
                found += self._pieces_of(state, name)
            except NatronError as error:
                found.append(
                    Piece(state, _path(name), state.low["state"] == "file", fixed=Content(error=_placed(error, state)))
                )
        return found

    def of(self, piece: Piece) -> Content:
        """Its content for the minion that the context is turned to."""
        return piece.fixed or self._ctx.inputs.shared(("content", piece.recipe), lambda: self._made(piece))

    def _pieces_of(self, state: State, name: str) -> Iterator[Piece]:
        low, function = state.low, state.function
        engine = template_engine(state.chunk) or low.get("template") or ("template_name" in low and "jinja")
        engine = str(engine) if engine else None
        if function == "file.recurse":
            yield from self._folder(state, _path(name), engine)
        elif function in _WRITERS and any(low.get(key) is not None for key in INLINE):
            must_render = bool(engine) and not self._is_self_contained(engine, low.get("contents"))
            yield Piece(state, _path(name), True, engine=engine, must_render=must_render)
        elif function == "file.managed":
            yield from self._managed(state, _path(name), engine)
        elif engine and low["state"] == "cmd" and function not in _SCRIPTS:
            yield Piece(state, "the command", False, engine=engine, must_render=True)
        elif low["state"] == "module" and (call := _RUNNING_STATES.search(repr(state.arguments))):
            self._ctx.inputs.note_gap(Gap(f"The states that '{low['__id__']}' runs with {call[1]} were not compiled"))
        is_writer = function in (*_WRITERS, "file.recurse")
        given = [value for key, value in low.items() if key not in _NOT_SOURCES and not (is_writer and key == "source")]
        for text in leaves(given) if SCHEME in repr(given) else ():
            # It may be a URL with a space in it, or a command with a URL in it.
            for url in dict.fromkeys([text] * text.startswith(SCHEME) + _URL.findall(text)):
                yield from self._used(state, url, None if is_writer else engine)

    def _managed(self, state: State, path: str, engine: str | None) -> Iterator[Piece]:
        urls = source_urls(state.low.get("source"))
        outside = [url for url in urls if not url.startswith(SCHEME) or not is_known(url)]
        if outside and engine:
            self._ctx.inputs.note_gap(Gap(f"The template {without_password(outside[0])} is not in the tree"))
        if served := next(filter(None, (self._served(state, url) for url in urls if url not in outside)), None):
            yield self._piece(state, path, True, served, engine)
        elif urls and not outside:
            raise CommandError(f"Source file {', '.join(urls)} not found in saltenv '{state.saltenv}'")

    def _folder(self, state: State, folder: str, engine: str | None) -> Iterator[Piece]:
        depth = state.low.get("maxdepth")
        given = state.low | {"maxdepth": int(depth) if str(depth).isdigit() else None}  # type: ignore[arg-type]
        for relative, each in listing(self._ctx, given, state.saltenv).items():
            path = os.path.join(folder, relative)
            if each.kind != "file":
                text = f"(a link to {each.path})\n" if each.kind == "link" else "(a folder)\n"
                yield Piece(state, path, True, fixed=_of_bytes(text.encode(errors="surrogateescape")))
            elif served := self._served_at(state, each.path, each.saltenv):
                yield self._piece(state, path, True, served, engine)

    def _used(self, state: State, url: str, engine: str | None) -> Iterator[Piece]:
        """A URL in any other argument names a file, or else a folder. What the state does with it is not known."""
        try:
            path, saltenv = parse_salt_url(url, state.saltenv)
            is_file = self._served(state, url)
        except (ArgumentError, RefusedError):  # Then it is only text.
            return
        paths = [path] if is_file else self._ctx.fileserver.list_files(saltenv, f"{path.rstrip('/')}/")
        for served in filter(None, (self._served_at(state, each, saltenv) for each in paths)):
            yield self._piece(state, served.url, False, served, engine)

    def _served(self, state: State, url: str) -> Served | None:
        return self._served_at(state, *parse_salt_url(url, state.saltenv), url)

    def _served_at(self, state: State, path: str, saltenv: str, url: str = "") -> Served | None:
        tree, url = self._ctx.fileserver, url or SCHEME + path + f"?saltenv={saltenv}" * (saltenv != state.saltenv)
        entry, local = tree.entry(path, saltenv), tree.local_path(path, saltenv)
        return Served(url, entry, local) if entry and local else None

    def _piece(self, state: State, name: str, is_file: bool, served: Served, engine: str | None) -> Piece:
        if not engine:
            fixed = Content(served.entry.sha256, local=served.local, mode=_kept_mode(state, served))
            return Piece(state, name, is_file, served, fixed=fixed)
        if (key := f"{engine} {served.entry.sha256}") not in self._self_contained:
            text = Content(local=served.local).read().decode(errors="replace")
            self._self_contained[key] = self._is_self_contained(engine, text)
        return Piece(state, name, is_file, served, engine, must_render=not self._self_contained[key])

    def _is_self_contained(self, engine: str | None, text: Any) -> bool:
        return engine == "jinja" and not self._has_own_syntax and isinstance(text, str) and is_self_contained(text)

    def _made(self, piece: Piece) -> Content:
        ctx, state = self._ctx, piece.state
        outer, ctx.saltenv = ctx.saltenv, state.saltenv
        try:
            data = self._from_source(piece, piece.served) if piece.served else self._inline(piece)
            return _of_bytes(data)._replace(mode=piece.served and _kept_mode(state, piece.served))
        except NatronError as error:
            return Content(error=_placed(error, state))
        finally:
            ctx.saltenv = outer

    def _from_source(self, piece: Piece, served: Served) -> bytes:
        data = Content(local=served.local).read()
        if is_no_template(io.BytesIO(data), str(piece.engine)):
            return data
        return self._rendered(piece, data, {"source": served.url}, source=served.url, local_path=served.local)

    def _inline(self, piece: Piece) -> bytes:
        ctx, low, function = self._ctx, piece.state.low, piece.state.function
        if not piece.is_file:
            return self._rendered(piece, f"{low['name']}\n{low.get('cwd') or ''}", {}, source="<command>")
        value = next((low[key] for key in ("contents", "dataset", "encoded_data") if low.get(key) is not None), None)
        if value is None:
            in_pillar = low.get("contents_pillar", low.get("dataset_pillar"))
            value = looked_up(ctx, in_pillar, low.get("contents_grains"), str(low.get("contents_delimiter") or ":"))
        if function == "file.serialize":
            from natron.builtin.file.states.serialize import serialized

            return serialized(ctx, low, value)
        if function == "file.decode":
            try:
                return base64.b64decode("".join(str(value).split()), validate=True)
            except ValueError:  # An encrypted value is not decrypted, so is no base64 yet.
                return as_bytes(str(value), None, "strict")
        if isinstance(value, bytes):
            return value
        text = contents_text(value, is_on(low.get("contents_newline", True)))
        return (
            self._rendered(piece, text, {}, source=f"<contents of {piece.name}>")
            if piece.engine
            else _encoded(low, text)
        )

    def _rendered(self, piece: Piece, text: str | bytes, own: dict[str, Any], **how: Any) -> bytes:
        variables = deep_copy(own | _variables(piece))
        renderer, state = self._ctx.renderer, piece.state
        rendered = renderer.render_template(text, str(piece.engine), saltenv=state.saltenv, variables=variables, **how)
        return _encoded(state.low, rendered)


def _variables(piece: Piece) -> dict[str, Any]:
    """A template gets the arguments that its state has no use for itself, and then `defaults` and `context`."""
    low, plugin = piece.state.low, REGISTRIES["states"].find(piece.state.function)
    taken = {*INTERNAL, *OPTIONS, *(plugin.signature.parameters if plugin else ())}
    variables = {str(key): value for key, value in low.items() if key not in taken}
    mode = low.get("file_mode", low.get("mode"))
    try:
        mode = octal(as_mode(mode))
    except ValueError:
        mode = None
    name = piece.name if piece.state.function == "file.recurse" else low["name"]
    variables |= {"name": name, "user": low.get("user"), "group": low.get("group"), "mode": mode}
    variables |= template_variables(low.get("defaults"), low.get("context"))
    return variables | ({"accumulator": piece.state.accumulator} if piece.state.accumulator else {})


def _encoded(low: Mapping[str, Any], text: str) -> bytes:
    return as_bytes(text, low.get("encoding"), low.get("encoding_errors") or "strict")


def _of_bytes(data: bytes) -> Content:
    return Content(hash_bytes(data), data)


def _kept_mode(state: State, served: Served) -> int | None:
    return served.entry.mode if str(state.low.get("file_mode", state.low.get("mode"))).lower() == "keep" else None


def _path(name: str) -> str:
    return normal(name) if os.path.isabs(name) else name


def _placed(error: NatronError, state: State) -> NatronError:
    error.position = error.position or state.chunk.position("source")
    return error.with_traceback(None)
