"""Where a state's content comes from: sources, their hashes and signatures, and templates."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from natron.builtin.file.outcomes import not_there
from natron.fileserver.fetch import fetch_source, is_remote, resolve_source_hash
from natron.fileserver.urls import SCHEME, parse_salt_url, without_password
from natron.host.files import CHUNK, Blob, Content, hash_content, open_content, read_content
from natron.host.lines import encode
from natron.sdk import ArgumentError, CommandError, ReadContext


class Trust(NamedTuple):
    """How a source is checked. The fields are the states' arguments of the same names."""

    source_hash: Any = None
    source_hash_name: str | None = None
    skip_verify: bool = False
    use_etag: bool = False
    verify_ssl: bool | None = None
    signature: Any = None
    source_hash_sig: Any = None
    signed_by_any: Any = None
    signed_by_all: Any = None
    keyring: str | None = None
    gnupghome: str | None = None
    sig_backend: str = "gpg"

    def fetch_proof(self, ctx: ReadContext, url: str) -> str:
        """A local path that holds a signature or a file of hashes, which has no hash of its own."""
        return Source(url, Trust(skip_verify=True, verify_ssl=self.verify_ssl)).fetch(ctx)


class Source(NamedTuple):
    """One chosen source."""

    url: str
    trust: Trust

    def checksum(self, ctx: ReadContext) -> tuple[str, str] | None:
        """The type and digits of the hash that it must have, without fetching it."""
        trust = self.trust
        is_signed = trust.signature or (trust.source_hash_sig and trust.source_hash and not trust.skip_verify)
        if not is_signed and (trust.signed_by_any or trust.signed_by_all or trust.source_hash_sig):
            hint = "Set signature, or source_hash and source_hash_sig without skip_verify"
            raise ArgumentError(f"No signature of {without_password(self.url)} would be checked", hint=hint)
        if not trust.source_hash or trust.source_hash == "None" or trust.skip_verify:
            return None
        if not trust.source_hash_sig:
            return resolve_source_hash(
                ctx, self.url, ctx.saltenv, trust.source_hash, trust.source_hash_name, verify_ssl=trust.verify_ssl
            )
        from natron.builtin.file.signatures import signed_checksum

        return signed_checksum(ctx, self.url, trust)

    def fetch(self, ctx: ReadContext) -> str:
        """A local path that holds it."""
        checksum = self.checksum(ctx)
        path = fetch_source(
            ctx,
            self.url,
            ctx.saltenv,
            source_hash="=".join(checksum) if checksum else None,
            skip_verify=self.trust.skip_verify,
            use_etag=self.trust.use_etag,
            verify_ssl=self.trust.verify_ssl,
        )
        if path is None:
            raise _absent(ctx, [self.url])
        if self.trust.signature:
            from natron.builtin.file.signatures import verify

            verify(ctx, path, self.url, self.trust.signature, self.trust)
        return path

    def content(self, ctx: ReadContext) -> Content:
        if ctx.files.rehearsing and (path := _local(self.url)):
            entry = ctx.files.inspect(path)
            if entry is None:
                raise _absent(ctx, [self.url])
            if entry.content is not None or not os.path.exists(path):
                return ctx.files.content(path)
        return Blob.of(self.fetch(ctx))

    def rendered(
        self, ctx: ReadContext, engine: str, variables: Mapping[str, Any], content: Content | None = None
    ) -> str:
        content = self.content(ctx) if content is None else content
        return ctx.render_template(
            read_content(content),
            engine,
            source=self.url if self.url.startswith(SCHEME) else without_password(self.url),
            saltenv=ctx.saltenv,  # As in Salt, imports come from the state's environment, whatever the URL's is.
            variables={"source": self.url, **variables},
            local_path=_local(self.url) or (content.path if isinstance(content, Blob) else None),
        )

    def filled(
        self,
        ctx: ReadContext,
        name: str,
        engine: str,
        variables: Mapping[str, Any],
        encoding: str | None = None,
        errors: str = "strict",
    ) -> Content:
        """What the template gives the file `name`. Binary data is no template, and is passed on as it is."""
        from natron.render.document import is_no_template

        content = self.content(ctx)
        if isinstance(content, Blob) and content.size <= CHUNK:  # One read serves the test and the render.
            content = Blob(content.size, content.open, content.path, read_content(content))
        with open_content(content) as stream:
            if is_no_template(stream, engine):
                return content
        origin = _local(self.url) or (content.path if isinstance(content, Blob) else None)
        if origin and ctx.files.kind(name, follow=False) == "file" and ctx.files.relies_on(origin, name):
            raise CommandError(f"{name} is its own template, which would be lost: source and destination must differ")
        return as_bytes(self.rendered(ctx, engine, variables, content), encoding, errors)

    def mode(self, ctx: ReadContext) -> int | None:
        """Its own permission bits, where it has any."""
        if self.url.startswith(SCHEME):
            served = ctx.fileserver.entry(*parse_salt_url(self.url, ctx.saltenv))
            return served.mode & 0o7777 if served else None
        entry = ctx.files.inspect(path) if (path := _local(self.url)) else None
        return entry.mode if entry else None

    def is_already_at(self, ctx: ReadContext, path: str) -> bool:
        """Whether a file has the hash of a remote source, which then need not be downloaded."""
        if not is_remote(self.url) or ctx.files.kind(path) != "file" or not (checksum := self.checksum(ctx)):
            return False
        return hash_content(ctx.files.content(path), checksum[0]) == checksum[1]

    def forget(self, ctx: ReadContext) -> None:
        if is_remote(self.url):
            from natron.fileserver.downloads import forget_download

            forget_download(ctx.opts, self.url)


def choose_source(ctx: ReadContext, source: Any, trust: Trust) -> Source:
    """The source itself, or the first of a list that exists. An item may be a mapping of a URL to its hash."""
    if isinstance(source, str):
        return Source(source, trust)
    if not isinstance(source, list | tuple) or not source:
        raise ArgumentError("'source' must be a URL or a path, or a list of them")
    choices = [
        Source(str(url), trust._replace(source_hash=checksum or trust.source_hash))
        for item in source
        for url, checksum in (item if isinstance(item, Mapping) else {str(item): None}).items()
    ]
    for choice in choices:
        if is_remote(choice.url):
            try:
                choice.fetch(ctx)
            except CommandError as error:
                if choice is choices[-1] or error.code == "wrong-hash":
                    raise
                continue
            return choice
        if choice.url.startswith(SCHEME):
            if ctx.fileserver.entry(*parse_salt_url(choice.url, ctx.saltenv)):
                return choice
        elif (path := _local(choice.url)) is None or ctx.files.kind(path) == "file":
            return choice
    raise _absent(ctx, [choice.url for choice in choices])


def check_unread(ctx: ReadContext, function: Callable[..., Any], keywords: Iterable[str]) -> None:
    """Further keywords are a template's variables, so without a template nothing reads them."""
    if (unread := [key for key in keywords if key != "show_diff"]) and ctx.state and ctx.state.low["state"] == "file":
        import inspect

        for key in unread:
            ctx.state.unknown_argument(key, list(inspect.signature(function).parameters)[1:-1])


def template_variables(defaults: Any, context: Any) -> dict[str, Any]:
    """`context` over `defaults`, key by key."""
    for argument, value in (("defaults", defaults), ("context", context)):
        if value and not isinstance(value, Mapping):
            raise ArgumentError(f"'{argument}' must be a mapping", hint=f"Indent its keys deeper than '- {argument}:'")
    return {**(defaults or {}), **(context or {})}


def as_bytes(text: str, encoding: str | None, errors: str) -> bytes:
    return encode(text, encoding, errors) if encoding else encode(text)


def _local(url: str) -> str | None:
    path = url.removeprefix("file://")
    return path if os.path.isabs(path) else None


def _absent(ctx: ReadContext, urls: list[str]) -> CommandError:
    shown = without_password(", ".join(urls))
    message = (
        f"Source file {shown} not found" if len(urls) == 1 else f"None of the specified sources were found: {shown}"
    )
    if any(map(_local, urls)):
        return not_there(ctx, message)
    saltenv = parse_salt_url(urls[0], ctx.saltenv)[1] if urls[0].startswith(SCHEME) else ctx.saltenv
    return CommandError(f"{message} in saltenv '{saltenv}'")
