"""Unpacked archives."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from natron.builtin.archive.layout import Layout
from natron.builtin.archive.reading import Archive, Member, explaining_damage
from natron.builtin.archive.reading import archive_format as find_format
from natron.builtin.archive.records import Record, describe
from natron.builtin.file import Trust, choose_source, not_there
from natron.fileserver.digests import hash_file
from natron.fileserver.fetch import is_remote
from natron.fileserver.urls import without_password
from natron.host.access import Access
from natron.host.files import Blob, FileReader, is_within, normal
from natron.host.filesteps import Remove, SetAccess, Step, make_folders
from natron.host.lines import printable
from natron.sdk import AbsPath, ArgumentError, CommandError, Context, Plan, ReadContext, Report, Resource, state
from natron.sdk.arguments import as_list, is_on
from natron.sdk.edits import FileChange

_UNPACKED = "unpacked paths"


def _unpacked(ctx: ReadContext, given: Mapping[str, Any]) -> Iterator[Resource]:
    """What an archive holds is known once its state has had its turn."""

    def members() -> list[Resource] | None:
        paths = ctx.memo.get((_UNPACKED, given["__id__"], given["name"]))
        return None if paths is None else [Resource("path", path, drift="never") for path in paths]

    drift: Literal["plan", "never"] = "never" if _is_downloaded_each_time(given) else "plan"
    yield Resource("dir", str(given["name"]), "fills", members=members, cleans=is_on(given.get("clean")), drift=drift)


def _is_downloaded_each_time(given: Mapping[str, Any]) -> bool:
    """A drift check must not download. A copy is reused only if it is kept, and the state spells out its hash."""
    checksum = str(given.get("source_hash") or "")
    is_pinned = checksum and "://" not in checksum and not is_on(given.get("skip_verify"))
    is_reused = is_pinned and is_on(given["keep_source"]) and is_on(given["keep"]) and not given.get("signature")
    return not is_reused and any(not isinstance(url, str) or is_remote(url) for url in as_list(given.get("source")))


@state("archive.extracted", manages=_unpacked)
def extracted(
    ctx: ReadContext,
    name: AbsPath,
    source: Any,
    source_hash: Any = None,
    source_hash_name: str | None = None,
    source_hash_update: bool | None = None,
    skip_files_list_verify: bool = False,
    skip_verify: bool = False,
    password: str | None = None,
    options: str | None = None,
    list_options: str | None = None,  # The compression is found from the content.
    force: bool = False,
    overwrite: bool = False,
    clean: bool = False,
    clean_parent: bool = False,
    user: str | int | None = None,
    group: str | int | None = None,
    if_missing: str | None = None,
    trim_output: Any = False,
    use_cmd_unzip: bool | None = None,  # Modes are kept either way.
    extract_perms: bool = True,
    enforce_toplevel: bool = True,
    enforce_ownership_on: AbsPath | None = None,
    archive_format: str | None = None,
    use_etag: bool = False,
    signature: Any = None,
    source_hash_sig: Any = None,
    signed_by_any: Any = None,
    signed_by_all: Any = None,
    keyring: str | None = None,
    gnupghome: str | None = None,
    sig_backend: str = "gpg",
    keep_source: bool = True,
    keep: bool = True,
    verify_ssl: bool | None = None,
) -> Plan:
    """Keep a tar, zip or rar archive unpacked in the folder `name`.

    It is unpacked when a member is missing, when it differs from the archive that last supplied these files (unless
    `source_hash_update` is False), and always with `overwrite`. Nothing is done while the path `if_missing` exists,
    unless `source_hash_update` is True. `options` are those of tar, unzip or unrar. Before unpacking, `clean` removes
    the archive's top-level paths, `clean_parent` the whole folder, and `force` whatever is of the wrong kind. An
    archive that is damaged, has the wrong hash or leads outside the folder changes nothing.

    Example:
        /opt/tool:
          archive.extracted:
            - source: https://example.org/tool-1.2.tar.gz
            - source_hash: https://example.org/SHA256SUMS
            - options: --strip-components=1
            - enforce_toplevel: False
    """
    root, files, owner = normal(name), ctx.files, Access(user, group)
    if clean and clean_parent:
        raise ArgumentError("Only one of 'clean' and 'clean_parent' can be set to True")
    if clean_parent and files.real(root) == "/":
        raise ArgumentError("'clean_parent' cannot be used on /")
    if enforce_ownership_on and not is_within(os.path.normpath(enforce_ownership_on), root):
        raise ArgumentError(f"Value for 'enforce_ownership_on' must be within {name}")
    if files.kind(root) not in (None, "dir"):
        raise CommandError(f"{name} exists and is not a directory")
    is_marked = bool(if_missing and files.kind(os.path.expanduser(if_missing)))
    if is_marked and not source_hash_update:
        return Plan(settled=f"Path {if_missing} exists")
    signers = (signature, source_hash_sig, signed_by_any, signed_by_all, keyring, gnupghome, sig_backend)
    chosen = choose_source(
        ctx, source, Trust(source_hash, source_hash_name, skip_verify, use_etag, verify_ssl, *signers)
    )
    kind, shown = find_format(chosen.url, archive_format), without_password(chosen.url)
    if password:
        ctx.secrets.add(password)

    entry = files.inspect(chosen.url.removeprefix("file://")) if files.rehearsing else None
    planned = entry.content if entry else None
    local = planned.path if isinstance(planned, Blob) else None
    if planned is not None and not local:
        would = Report(f"Archive {shown} would be checked once it is written")
        return Plan(FileChange(ctx, [], would=would, done=Report()))
    record, checksum = Record(files, ctx.opts.paths.ensure(ctx.opts.paths.state), root), chosen.checksum(ctx)
    hashed = checksum[1] if checksum else hash_file(local := local or chosen.fetch(ctx))
    digest = f"{hashed} {options or ''}"
    if record.holds(digest) and is_marked:
        return Plan(settled=f"Path {if_missing} exists")
    if record.holds(digest) and skip_files_list_verify and files.kind(root) and not overwrite:
        return Plan(settled=f"Archive {shown} has the hash that was last extracted, and skip_files_list_verify is set")

    archive = Archive(local := local or chosen.fetch(ctx), kind, ctx.host.shell, ctx.opts.paths.cache)
    with explaining_damage(shown):
        members = archive.members(options or "", password)
    layout = Layout(members, root)
    if options and not layout.members:
        raise CommandError(f"With the options '{options}', nothing comes out of {shown}")
    if ctx.state:
        ctx.memo[_UNPACKED, ctx.state.low["__id__"], ctx.state.low["name"]] = list(map(layout.place, layout.members))
    state_id = str(ctx.state.low["__id__"]) if ctx.state else ""
    version = describe(digest, state_id, (path for path, member in layout.members.items() if member.kind != "dir"))
    outdated = record.is_outdated_by(version)
    outdated |= not record.holds(digest) and record.old_hash(chosen.url) not in (None, hashed)
    if is_marked and not outdated and state_id not in record.states:
        record.adopt(version)
        return Plan(settled=f"Path {if_missing} exists")
    top = layout.top_level()
    under_dot = all(member.name.partition("/")[0] == "." for member in members)  # Salt takes `.` for that directory.
    if enforce_toplevel and not under_dot and (len(top) > 1 or any(member.kind != "dir" for member in top)):
        raise CommandError("Archive does not have a single top-level directory", hint="Set enforce_toplevel: False")
    present, blocked = layout.survey(files)
    if blocked and not (force or clean or clean_parent):
        paths = ", ".join(member.path for member in blocked[:20])
        raise not_there(ctx, f"These paths in {name} exist, but are the incorrect type: {paths}\nHint: Set force: True")

    if not (outdated or record.holds(digest)) and len(present) == len(layout.members):
        with explaining_damage(shown):
            outdated = layout.finds_older_version(files)

    steps: list[Step] = []
    changes: dict[str, Any] = {}
    is_new = is_marked or (outdated and source_hash_update is not False)
    unpack = overwrite or is_new or len(present) < len(layout.members)
    owned = [os.path.normpath(enforce_ownership_on)] if enforce_ownership_on else [layout.place(m.path) for m in top]
    gone: list[str] = []
    if unpack:
        layout.check_room()
        if clean_parent and files.kind(root):
            gone, present = [path for path, _ in files.walk(root, max_depth=0)], set()
            changes |= {
                "removed": f"Directory {root}/ was removed prior to the extraction",
                "directories_created": [f"{root}/"],
            }
        elif doomed := [m for m in top if files.kind(layout.place(m.path), follow=False)] if clean else blocked:
            gone, present = [layout.place(member.path) for member in doomed], set() if clean else present
            changes["removed"] = [layout.place(member.path) + "/" * (member.kind == "dir") for member in doomed]
        if gone and (doomed_source := next((path for path in gone if files.relies_on(local, path)), None)):
            raise CommandError(f"Removing {doomed_source} would remove the archive itself: keep it outside {root}")
        if folders := make_folders(files, root, Access(user)):
            changes["directories_created"] = [f"{root}/"]

        def access_of(member: Member) -> Access:
            access = member.access if extract_perms or kind != "zip" else member.access._replace(mode=None)
            if owner == Access() or (enforce_ownership_on and not is_within(layout.place(member.path), owned[0])):
                return access
            natural = (os.geteuid(), os.getegid()) if access.user is None else access.ids()
            if owner.drift(*natural, 0):
                changes["updated ownership"] = True
            return Access(access.user if user is None else user, access.group if group is None else group, access.mode)

        steps = [*map(Remove, gone), *folders, *layout.steps(present, access_of)]
        earlier = {str(result.get("__id__")) for result in ctx.state.results.values()} if ctx.state else set()
        cleaned = record.states if clean_parent else {state_id} if clean else set()
        steps.append(record.after_unpacking(version, earlier, cleaned))
        listed = [printable(member.name) for member in members]
        changes["extracted_files"] = (
            listed[: 100 if trim_output is True else int(trim_output)] if trim_output else listed
        )
    if owner != Access() and (drifted := _misowned(files, owned, owner, gone, {step.path for step in steps})):
        steps += drifted
        changes["updated ownership"] = True

    def finish(ctx: ReadContext) -> None:
        if not unpack and not outdated:
            record.adopt(version)
        if not (keep_source and keep) and not ctx.files.rehearsing:
            chosen.forget(ctx)

    def verify(_: Context) -> None:
        with explaining_damage(shown):
            layout.verify()

    if not steps:
        finish(ctx)
        return Plan(settled="All files in archive are already present")
    notes = [f"Archive {shown} would be extracted to {root}/" if unpack else f"Ownership in {root}/ would be updated"]
    notes += [f"{path} would be removed first" for path in gone]
    would = Report("\n".join(notes))
    done = Report(f"{shown} extracted to {root}/" if unpack else "All files in archive are already present", changes)
    return Plan(FileChange(ctx, steps, would=would, done=done, before=verify if unpack else None, after=finish))


def _misowned(files: FileReader, tops: list[str], owner: Access, gone: list[str], rewritten: set[str]) -> list[Step]:
    """The steps that give `owner` whatever stays in place under `tops`."""
    removed = tuple(f"{path}/" for path in gone)
    steps: list[Step] = []
    for top in tops:
        if not f"{top}/".startswith(removed) and (first := files.inspect(top, follow=False)):
            for path, entry in [(top, first), *(files.walk(top) if first.kind == "dir" else ())]:
                if path not in rewritten and not f"{path}/".startswith(removed) and entry.drift(owner):
                    steps.append(SetAccess(path, owner))
    return steps
