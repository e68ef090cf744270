"""Edits by whole lines: file.append, prepend and blockreplace."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import Any, NamedTuple

from natron.builtin.file.editing import NO_CHANGES, Editing
from natron.builtin.file.keeping import HIDDEN, accumulated_for
from natron.builtin.file.sources import Trust, choose_source, template_variables
from natron.host.files import read_content
from natron.host.filesteps import make_folders
from natron.host.lines import TextFile, diff_files, printable, split_keeping_ends
from natron.host.textedits import blocks
from natron.sdk import AbsPath, ArgumentError, Plan, ReadContext, Report, Resource, state
from natron.sdk.arguments import as_list
from natron.sdk.groups import DEFAULTS, argument_group
from natron.sdk.siblings import siblings


@argument_group
class _Origin(NamedTuple):
    """Files that hold the text for an edit, and how they are rendered."""

    source: Any = None
    source_hash: Any = None
    template: Any = "jinja"
    sources: Any = None
    source_hashes: Any = None
    defaults: Any = None
    context: Any = None

    def texts(self, ctx: ReadContext, name: str) -> list[str]:
        """The text of `source`, or of each of `sources`, for the file `name`."""
        variables = {"name": name, **template_variables(self.defaults, self.context)}
        if self.source and self.sources:
            raise ArgumentError("source and sources are mutually exclusive")
        urls = [self.source] if self.source else as_list(self.sources)
        hashes = [self.source_hash] if self.source else as_list(self.source_hashes)
        texts = []
        for number, url in enumerate(urls):
            chosen = choose_source(ctx, url, Trust(hashes[number] if number < len(hashes) else None))
            if self.template:
                texts.append(chosen.rendered(ctx, str(self.template), variables))
            else:
                texts.append(read_content(chosen.content(ctx)).decode(errors="surrogateescape"))
        return texts


@state("file.append", manages=Resource("file", role="edits"))
def append(
    ctx: ReadContext,
    name: AbsPath,
    text: Any = None,
    makedirs: bool = False,
    origin: _Origin = DEFAULTS,
    ignore_whitespace: bool = True,
    show_changes: bool = True,
) -> Plan:
    """Add each piece of `text`, or of the rendered `source` or `sources`, that the file does not hold yet to its end.

    An absent file is created.

    Example:
        /etc/modules:
          file.append:
            - text: [loop, dummy]
    """
    chunks = _chunks(origin.texts(ctx, name) or text)
    return _add(
        ctx, name, lambda file: blocks.absent_lines(file, chunks, ignore_whitespace), True, makedirs, show_changes
    )


@state("file.prepend", manages=Resource("file", role="edits"))
def prepend(
    ctx: ReadContext,
    name: AbsPath,
    text: Any = None,
    makedirs: bool = False,
    origin: _Origin = DEFAULTS,
    header: bool = False,
    show_changes: bool = True,
) -> Plan:
    """As `file.append`, at the file's start. With `header`, the text counts only if the file begins with it."""
    chunks = _chunks(origin.texts(ctx, name) or text)

    def lacking(file: TextFile) -> list[str]:
        if not header:
            return blocks.absent_lines(file, chunks)
        lines = [line for chunk in chunks for line in blocks.split_lines(chunk)]
        return [] if file.lines[: len(lines)] == lines else lines

    return _add(ctx, name, lacking, False, makedirs, show_changes)


@state("file.blockreplace", manages=Resource("file", role="edits"))
def blockreplace(
    ctx: ReadContext,
    name: AbsPath,
    marker_start: str = blocks.START,
    marker_end: str = blocks.END,
    origin: _Origin = DEFAULTS,
    content: str = "",
    append_if_not_found: bool = False,
    prepend_if_not_found: bool = False,
    backup: Any = ".bak",
    show_changes: bool = True,
    append_newline: bool | None = None,
    insert_before_match: str | None = None,
    insert_after_match: str | None = None,
) -> Plan:
    """Keep the lines between two marker lines equal to `content`, what `file.accumulated` gathered, and any source.

    Without the markers it fails, unless told where to add the block.

    Example:
        /etc/hosts:
          file.blockreplace:
            - marker_start: '# BEGIN cluster'
            - marker_end: '# END cluster'
            - content: 192.0.2.1 db1
            - append_if_not_found: True
    """
    gathered = _gathered(ctx, name)
    texts = origin.texts(ctx, name)
    body = "\n".join([content, *gathered] if content else gathered)
    for text in texts:
        body += text if body[-1:] in ("", "\n") else f"\n{text}"
    others = siblings(ctx, "file.blockreplace")
    other_markers = [str(low[key]) for low in others for key in ("marker_start", "marker_end") if low.get(key)]

    def edit(file: TextFile) -> bytes:
        return blocks.replace_block(
            file,
            marker_start,
            marker_end,
            body,
            append_newline=append_newline,
            append=append_if_not_found,
            prepend=prepend_if_not_found,
            before_match=insert_before_match,
            after_match=insert_after_match,
            other_markers=other_markers,
        )

    change = Editing(ctx, name).change(edit, show_changes=show_changes, backup=backup)
    return Plan(change) if change else Plan(settled=NO_CHANGES)


def _gathered(ctx: ReadContext, name: str) -> list[str]:
    """The lines of the file's accumulators that name this state's ID in a requisite or, if none does, of all."""
    lists, own = accumulated_for(ctx, name), set()
    if lists and ctx.state:
        for low in ctx.state.required():
            if low.get("fun") == "accumulated" and low.get("filename") == name:
                links = [*as_list(low.get("require_in") or []), *as_list(low.get("watch_in") or [])]
                targets = [each for link in links for each in (link.values() if isinstance(link, dict) else [link])]
                if ctx.state.low["__id__"] in targets:
                    own.add(str(low["name"]))
    return [str(line) for key, lines in lists.items() if key in own or not own for line in lines]


def _chunks(text: Any) -> list[str]:
    if text is None or any(isinstance(chunk, dict | list) for chunk in as_list(text)):
        raise ArgumentError("'text' must be a line or a list of lines", hint="Quote a line that holds ': '")
    return [str(chunk) for chunk in as_list(text) if chunk is not None]


def _add(
    ctx: ReadContext, name: str, lacking: Callable[[TextFile], list[str]], at_end: bool, makedirs: bool, show: bool
) -> Plan:
    editing = Editing(ctx, name, may_be_absent=True)
    lacking = functools.cache(lacking)
    if not lacking(editing.file):
        return Plan(settled=f"File {name} is in correct state")

    def edit(file: TextFile) -> bytes:
        if at_end:
            return file.render_text(file.text) + file.ending(lacking(file))
        return file.render_text(file.newline.join([*lacking(file), file.text]))

    change = editing.change(
        edit,
        would=f"File {name} is set to be updated",
        done=f"{'Appended' if at_end else 'Prepended'} {len(lacking(editing.file))} lines",
        diff=(_spaced_diff if at_end else diff_files) if show else lambda old, new: HIDDEN,
        first=make_folders(ctx.files, os.path.dirname(editing.path)) if makedirs else (),
    )
    assert change
    if editing.old is None:
        change.would = Report(f"File {name} is set to be created", {"new": name})
    return Plan(change)


def _spaced_diff(old: TextFile, new: TextFile) -> str:
    """The form of diff that Salt gives for file.append alone."""
    from natron.host.diffs import changed_part, diff_lines

    *texts, skipped = changed_part(old.plain, new.plain)
    before, after = ([line.removesuffix("\n") for line in split_keeping_ends(text)] for text in texts)
    return printable("\n".join(diff_lines(before, after, skipped=skipped)))
