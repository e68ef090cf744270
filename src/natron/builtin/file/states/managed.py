"""file.managed and file.accumulated."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from natron.builtin.file.keeping import Check, Keeping, accumulated_for, label_change, locate, parse_mode, whole_file
from natron.builtin.file.sources import Trust, as_bytes, check_unread, choose_source, template_variables
from natron.host.access import Access, octal
from natron.host.files import Content, read_content
from natron.sdk import AbsPath, ArgumentError, CommandError, Mode, Plan, ReadContext, state
from natron.sdk.arguments import as_list

_ABSENT = object()


@state("file.managed", manages=whole_file)
def managed(
    ctx: ReadContext,
    name: AbsPath,
    source: Any = None,
    source_hash: Any = "",
    source_hash_name: str | None = None,
    keep_source: bool = True,
    user: str | int | None = None,
    group: str | int | None = None,
    mode: Any = None,
    attrs: str | None = None,
    template: str | None = None,
    makedirs: bool = False,
    dir_mode: Mode | None = None,
    context: Any = None,
    replace: bool = True,
    defaults: Any = None,
    backup: Any = "",
    show_changes: bool = True,
    create: bool = True,
    contents: Any = None,
    tmp_dir: str | None = None,
    tmp_ext: str = "",
    contents_pillar: Any = None,
    contents_grains: Any = None,
    contents_newline: bool = True,
    contents_delimiter: str = ":",
    encoding: str | None = None,
    encoding_errors: str = "strict",
    allow_empty: bool = True,
    follow_symlinks: bool = True,
    check_cmd: Any = None,
    skip_verify: bool = False,
    selinux: Mapping[Any, Any] | None = None,
    *,
    verify_ssl: bool | None = None,
    use_etag: bool = False,
    signature: Any = None,
    source_hash_sig: Any = None,
    signed_by_any: Any = None,
    signed_by_all: Any = None,
    keyring: str | None = None,
    gnupghome: str | None = None,
    ignore_ordering: bool = False,
    ignore_whitespace: bool = False,
    ignore_comment_characters: Any = None,
    new_file_diff: bool = False,
    sig_backend: str = "gpg",
    **kwargs: Any,
) -> Plan:
    """Keep a file's content, owner and mode as declared.

    The content is one of `source` (a URL or path, or a list of which the first that exists is used), `contents`,
    `contents_pillar` and `contents_grains`; with none, the file only has to exist. An HTTP source needs `source_hash`,
    `use_etag` or `skip_verify`. `template` renders it with `defaults`, `context` and any further arguments.
    `mode: keep` takes the source's mode. `replace: False` leaves existing content alone and `create: False` an absent
    file. `check_cmd` gets a temporary copy of the new content as its last argument and can veto it. `backup: minion`
    keeps the old version for `file.restore_backup`. The `ignore_*` arguments still make the change, but stop it from
    triggering watchers if it is only of that kind.

    Example:
        /etc/motd:
          file.managed:
            - source: salt://motd.j2
            - template: jinja
            - mode: '0644'
    """
    if kwargs and not template:
        check_unread(ctx, managed, kwargs)
    inline = [value for value in (contents, contents_pillar, contents_grains) if value is not None]
    if len(inline) + bool(source) > 1:
        raise ArgumentError("Only one of 'source', 'contents', 'contents_pillar' and 'contents_grains' is permitted")
    keep_mode = isinstance(mode, str) and mode.lower() == "keep"
    if keep_mode and inline:
        raise ArgumentError("'mode: keep' needs a source whose mode can be kept")
    access = Access(user, group, None if keep_mode else parse_mode(mode, "mode"))
    variables = template_variables(defaults, context)
    path, have = locate(ctx, name, follow_symlinks)
    if have is None and not create:
        return Plan(settled=f"File {name} is not present and is not set for creation")
    if template:
        shown_mode = None if access.mode is None else octal(access.mode)
        variables = {**kwargs, "name": name, "user": user, "group": group, "mode": shown_mode, **variables}
        if accumulator := accumulated_for(ctx, name):
            variables["accumulator"] = accumulator

    content: Content | None = None
    chosen = None
    wanted = replace or have is None
    if wanted and inline:
        value = looked_up(ctx, contents_pillar, contents_grains, contents_delimiter) if contents is None else contents
        if not value and not allow_empty:
            raise CommandError("The contents would be empty", hint="Set allow_empty: True to permit that")
        if not isinstance(value, str) and any(isinstance(part, Mapping) for part in as_list(value)) and ctx.state:
            ctx.state.warn("The contents hold a mapping, not text. Quote a line that has ': ', or use file.serialize.")
        if isinstance(value, bytes):
            content = value
        else:
            text = contents_text(value, contents_newline)
            if template:
                text = ctx.render_template(
                    text, template, source=f"contents of {name}", saltenv=ctx.saltenv, variables=variables
                )
            content = as_bytes(text, encoding, encoding_errors)
    elif wanted and (source or source == []):
        trust = Trust(
            *(source_hash, source_hash_name, skip_verify, use_etag, verify_ssl, signature, source_hash_sig),
            *(signed_by_any, signed_by_all, keyring, gnupghome, sig_backend),
        )
        chosen = choose_source(ctx, source, trust)
        if template:
            content = chosen.filled(ctx, path, template, variables, encoding, encoding_errors)
        elif not chosen.is_already_at(ctx, path):
            content = chosen.content(ctx)
        if keep_mode:
            access = access._replace(mode=chosen.mode(ctx))

    keeping = Keeping(
        access,
        access.for_parents(dir_mode) if makedirs else None,
        backup,
        show_changes and kwargs.get("show_diff", True),
        new_file_diff,
        from_source=chosen is not None,
        check=Check(check_cmd, tmp_dir, tmp_ext) if check_cmd else None,
    )
    change = keeping.change(ctx, name, path, have, content)
    if change and chosen and not keep_source:
        change.after = chosen.forget
    lenient = ignore_ordering or ignore_whitespace or ignore_comment_characters
    if lenient and change and have and content is not None and not have.drift(access):
        old, new = (
            _essence(read_content(version), ignore_whitespace, as_list(ignore_comment_characters))
            for version in (ctx.files.content(path), content)
        )
        if old == new:
            change.would, change.done = (r._replace(extra={"skip_req": True}) for r in (change.would, change.done))
    labels = label_change(ctx, path, attrs, selinux) if attrs is not None or selinux else None
    if content is None and chosen is None:
        settled = f"File {name} exists with proper permissions. No changes made."
        return Plan(*filter(None, (change, labels)), settled=settled, settled_in_test=f"File {name} not updated")
    settled = f"{name} is in the correct state"
    return Plan(*filter(None, (change, labels)), settled=f"File {settled}", settled_in_test=f"The file {settled}")


@state("file.accumulated", manages=[])
def accumulated(ctx: ReadContext, name: str, filename: str, text: Any) -> Plan:
    """Add `text`, a line or a list of them, to the list `name` that a later state for `filename` reads.

    A `file.managed` template finds the lists in `accumulator`; `file.blockreplace` adds them to its content.
    It needs a requisite that ties it to that state.

    Example:
        hosts:
          file.accumulated:
            - filename: /etc/allowed
            - text: web1
            - require_in:
              - file: /etc/allowed
    """
    if text is None:
        raise ArgumentError("No text supplied for accumulator")
    if ctx.state and not any(ctx.state.low.get(key) for key in ("require_in", "watch_in", "require", "watch")):
        raise ArgumentError(f"Orphaned accumulator {name}", hint=f"Give it a require_in on the state for {filename}")
    lines = ctx.memo.setdefault(("file.accumulated", filename), {}).setdefault(name, [])
    for line in as_list(text):
        if line not in lines:
            lines.append(line)
    return Plan(settled=f"Accumulator {name} for file {filename} was charged by text")


def looked_up(ctx: ReadContext, pillar_keys: Any, grain_keys: Any, delimiter: str) -> Any:
    from natron.data.lookup import traverse

    noun, data, keys = ("Grain", ctx.grains, grain_keys) if pillar_keys is None else ("Pillar", ctx.pillar, pillar_keys)
    values = [traverse(data, key, _ABSENT, delimiter) for key in as_list(keys)]
    for key, value in zip(as_list(keys), values, strict=True):
        if value is _ABSENT or value is None:
            raise CommandError(f"{noun} {key} {'has no value' if value is None else 'does not exist'}")
    return values if isinstance(keys, list) else values[0]


def contents_text(value: Any, final_newline: bool) -> str:
    parts = [part.decode(errors="surrogateescape") if isinstance(part, bytes) else str(part) for part in as_list(value)]
    text = "".join(part if part.endswith("\n") else f"{part}\n" for part in parts if part)
    text = text.replace("\r\n", "\n")
    return text if final_newline else text.rstrip("\n")


def _essence(data: bytes, ignore_whitespace: bool, comment_marks: list[Any]) -> list[bytes]:
    lines = data.splitlines()
    for mark in comment_marks:
        lines = [line.partition(str(mark).encode())[0] for line in lines]
    return sorted(filter(None, (b" ".join(line.split()) if ignore_whitespace else line for line in lines)))
