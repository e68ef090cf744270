"""Checks what states read from the tree and the pillar: `salt://` sources, their templates, and pillar keys."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from natron.data.lookup import ABSENT, traverse
from natron.engine.chunk import Chunk
from natron.engine.keywords import INTERNAL, OPTIONS
from natron.errors import CommandError, NatronError, did_you_mean
from natron.fileserver.urls import SCHEME, parse_salt_url
from natron.render.document import is_no_template
from natron.review.review import Review, is_conditional, is_known, saltenv_of
from natron.review.subject import closest_key
from natron.sdk.arguments import as_list
from natron.sdk.context import Context

_ALTERNATIVES = ("source", "key_url")
"""Of a list in one of these, any that exists will do."""
_EACH_NEEDED = ("sources", "source_hash", "requirements", "signature")
_PILLAR_KEYS = ("contents_pillar", "dataset_pillar")
_TEMPLATED = {
    **dict.fromkeys(("file.managed", "file.recurse", "file.patch", "cmd.script")),
    **dict.fromkeys(("file.append", "file.prepend", "file.blockreplace"), "jinja"),
}
"""The states whose source may be a template, with the engine that they use unless told."""
_COPYING = ("file.managed", "file.patch", "cmd.script", "cmd.wait_script", "cron.file")
_JINJA_NAMES = (".j2", ".jinja", ".jinja2")
_JINJA_TAG = re.compile(rb"\{\{.*?\}\}|\{%.*?%\}")
_STAYS_A_TEMPLATE = re.compile(r"\.(?:j2|jinja2?|sls|tmpl|tpl|template)$|/templates?/|/$")


class SourceFile(NamedTuple):
    target: str
    path: str
    saltenv: str
    local: str


def check_sources(review: Review, chunk: Chunk) -> None:
    low = chunk.low
    for key in low.keys() & {*_ALTERNATIVES}:
        _need_one(review, chunk, key, source_urls(low[key]))
    for key in low.keys() & {*_EACH_NEEDED}:
        for item in as_list(low[key]):
            for url in item.values() if isinstance(item, Mapping) else [item]:
                _need_one(review, chunk, key, [str(url)])
    if chunk.function in ("cmd.script", "cmd.wait_script") and not low.get("source"):
        _need_one(review, chunk, "name", str(low["name"]).split()[:1])
    for key in low.keys() & {*_PILLAR_KEYS}:
        delimiter = str(low.get("contents_delimiter") or ":")
        for name in filter(is_known, map(str, as_list(low[key]))):
            if traverse(review.ctx.pillar, name, ABSENT, delimiter) is ABSENT:
                hint = closest_key(review.ctx.pillar, name, delimiter)
                level: Any = "warning" if is_conditional(chunk) else "error"
                message = f"The pillar key '{name}' is not set"
                review.flag("undefined-pillar", chunk, message, key, hint=hint, level=level, by_value=True)
    if engine := template_engine(chunk):
        _render_templates(review, chunk, engine)
    elif chunk.function in _COPYING and "template" not in low:
        _check_copy(review, chunk)


def _check_copy(review: Review, chunk: Chunk) -> None:
    """A template that keeps such a name where it goes, or goes among templates, is for another program to render."""
    is_file = chunk.function == "file.managed"
    for source in source_files(review.ctx, chunk):
        if not source.path.endswith(_JINJA_NAMES) or (is_file and _STAYS_A_TEMPLATE.search(source.target)):
            continue
        with open(source.local, "rb") as file:
            has_tags = _JINJA_TAG.search(file.read())
        if has_tags:
            message = f"{SCHEME}{source.path} is a Jinja template, but the state has no 'template' to render it"
            hint = "Add '- template: jinja', or '- template: null' to use it as it is"
            review.flag("unrendered-template", chunk, message, "source", hint=hint)


def template_engine(chunk: Chunk) -> str | None:
    engine = chunk.function in _TEMPLATED and chunk.low.get("template", _TEMPLATED[chunk.function])
    return str(engine) if engine else None


def source_urls(source: Any) -> list[str]:
    return [str(url) for item in as_list(source) for url in (item if isinstance(item, Mapping) else [item]) if url]


def _served_files(ctx: Context, chunk: Chunk) -> dict[str, tuple[str, str]]:
    """The path and environment of each file that a `file.recurse` copies, by its path below the target."""
    from natron.builtin.file.served import listing

    urls = [url for url in source_urls(chunk.low.get("source")) if url.startswith(SCHEME)]
    depth = chunk.low["maxdepth"] if isinstance(chunk.low.get("maxdepth"), int) else None
    try:
        served = listing(ctx, chunk.low | {"source": urls, "maxdepth": depth}, saltenv_of(chunk))
    except CommandError:  # A missing folder has its own finding.
        return {}
    return {relative: (each.path, each.saltenv) for relative, each in served.items() if each.kind == "file"}


def _in_tree(chunk: Chunk, urls: list[str]) -> list[tuple[str, str]]:
    return [parse_salt_url(url, saltenv_of(chunk)) for url in urls if url.startswith(SCHEME)]


def _need_one(review: Review, chunk: Chunk, key: str, urls: list[str]) -> None:
    if not urls or not all(url.startswith(SCHEME) and is_known(url) for url in urls):
        return
    tree, places = review.ctx.fileserver, _in_tree(chunk, urls)
    is_folder = chunk.function == "file.recurse"
    for path, saltenv in places:
        folder = path.rstrip("/")
        if (not folder or folder in tree.list_dirs(saltenv, folder)) if is_folder else tree.local_path(path, saltenv):
            return
    path, saltenv = places[-1]
    nearby = (tree.list_dirs if is_folder else tree.list_files)(saltenv, path.rpartition("/")[0].partition("/")[0])
    hint = did_you_mean(path, nearby)
    subject = f"{urls[0]} is not" if len(urls) == 1 else f"None of the {len(urls)} sources, down to {urls[-1]}, is"
    review.flag(
        "missing-source",
        chunk,
        f"{subject} {'a folder' if is_folder else 'a file'} in environment '{saltenv}'",
        key,
        hint=hint and hint.replace("'", f"'{SCHEME}", 1),
        level="warning" if chunk.low.get("onlyif") or chunk.low.get("unless") else "error",
        by_value=True,
        is_own=True,
    )


def source_files(ctx: Context, chunk: Chunk) -> Iterator[SourceFile]:
    """The files of the tree that a state reads its content from."""
    name, tree = str(chunk.low["name"]), ctx.fileserver
    if chunk.function == "file.recurse":
        places = {f"{name}/{relative}": place for relative, place in _served_files(ctx, chunk).items()}
    else:
        urls = source_urls(chunk.low.get("source")) or name.split()[:1]
        first = next((place for place in _in_tree(chunk, urls) if tree.local_path(*place)), None)
        places = {name: first} if first else {}
    for target, (path, saltenv) in places.items():
        if local := tree.local_path(path, saltenv):
            yield SourceFile(target, path, saltenv, local)


def templates(ctx: Context, chunk: Chunk, engine: str) -> Iterator[tuple[SourceFile, bytes]]:
    """Those that it renders, each with its content."""
    for source in source_files(ctx, chunk):
        with open(source.local, "rb") as file:
            if not is_no_template(file, engine):
                file.seek(0)
                yield source, file.read()


def _render_templates(review: Review, chunk: Chunk, engine: str) -> None:
    ctx, low = review.ctx, chunk.low
    variables: dict[str, Any] = dict.fromkeys(("user", "group", "mode"))
    variables |= {str(key): value for key, value in low.items() if key not in INTERNAL and key not in OPTIONS}
    if accumulator := review.accumulators.get(str(low["name"])):
        variables["accumulator"] = accumulator
    own = {
        str(k): v for key in ("defaults", "context") if isinstance(low.get(key), Mapping) for k, v in low[key].items()
    }
    sources = [origin.source.rendered.source for origin in chunk.origins if origin.source.rendered]
    is_unsure = review.is_unsure(*sources) or not is_known(low) or review.alters_data
    for (target, path, saltenv, local), content in templates(ctx, chunk, engine):
        url = SCHEME + path
        try:
            ctx.renderer.render_template(
                content,
                engine,
                source=url,
                saltenv=saltenv,
                variables=variables | {"source": url, "name": target} | own,
                local_path=local,
            )
        except NatronError as error:
            error.position = error.position or chunk.position("template")
            error.message += f" (rendering for the state '{low['__id__']}')"
            review.add_error(error, "render-error", is_unsure=is_unsure or review.is_unsure(url), saltenv=saltenv)
