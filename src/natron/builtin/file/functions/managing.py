"""The pieces of `file.managed` that custom states and modules call."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator
from typing import Any

from natron.builtin.file.functions.ownership import result_of
from natron.builtin.file.sources import Source, Trust, choose_source, template_variables
from natron.engine.changes import apply_change
from natron.fileserver.checksums import find_checksum
from natron.host.access import Account
from natron.host.files import Blob, hash_content
from natron.sdk import AbsPath, Context, NatronError, Plan, function

_CONTEXT_KEYS = ("seuser", "serole", "setype", "serange")


def carry_out(ctx: Context, name: str, plan: Plan, test: bool = False) -> dict[str, Any]:
    """Apply or preview a plan of file changes, and give a state's result."""
    test = test or ctx.test
    reports = [ctx.look(change.preview) if test else apply_change(ctx, change) for change in plan.changes]
    return {
        "name": name,
        "changes": {key: value for report in reports for key, value in (report.changes or {}).items()},
        "comment": reports[0].comment if reports else plan.settled,
        "result": None if test and reports else True,
    }


@contextlib.contextmanager
def _in_environment(ctx: Context, saltenv: str | None) -> Iterator[None]:
    outer, ctx.saltenv = ctx.saltenv, saltenv or ctx.saltenv
    try:
        yield
    finally:
        ctx.saltenv = outer


def _manage(ctx: Context, name: str, saltenv: str | None, test: bool, **arguments: Any) -> dict[str, Any]:
    selinux = {key: value for key in _CONTEXT_KEYS if (value := arguments.pop(key, None))}
    if arguments.pop("keep_mode", False):
        arguments["mode"] = "keep"
    if arguments.get("contents") is not None:
        arguments |= {"source": None, "template": None, "contents_newline": False}
    with _in_environment(ctx, saltenv):
        return carry_out(
            ctx, name, ctx.look(ctx.find("states", "file.managed"), name, selinux=selinux, **arguments), test
        )


@function("file.source_list", read_only=True)
def source_list(ctx: Context, source: Any, source_hash: Any, saltenv: str) -> tuple[Any, Any]:
    """The first of a list of sources that exists, with its hash."""
    if not source:
        return source, source_hash
    with _in_environment(ctx, saltenv):
        chosen = choose_source(ctx, source, Trust(source_hash, skip_verify=not source_hash))
    return chosen.url, chosen.trust.source_hash


@function("file.get_source_sum", read_only=True)
def get_source_sum(
    ctx: Context,
    file_name: str = "",
    source: str = "",
    source_hash: str | None = None,
    source_hash_name: str | None = None,
    saltenv: str | None = None,
    verify_ssl: bool | None = None,
    source_hash_sig: Any = None,
    signed_by_any: Any = None,
    signed_by_all: Any = None,
    keyring: str | None = None,
    gnupghome: str | None = None,
    sig_backend: str = "gpg",
) -> dict[str, str]:
    """The `hash_type` and `hsum` that `source_hash`, a hash or the URL of a file of them, gives for a source."""
    signers = (source_hash_sig, signed_by_any, signed_by_all, keyring, gnupghome, sig_backend)
    trust = Trust(source_hash, source_hash_name, False, False, verify_ssl, None, *signers)
    with _in_environment(ctx, saltenv):
        checksum = Source(source or file_name, trust).checksum(ctx)
    return {"hash_type": checksum[0], "hsum": checksum[1]} if checksum else {}


@function("file.extract_hash", read_only=True)
def extract_hash(
    ctx: Context,
    hash_fn: str,
    hash_type: str = "sha256",
    file_name: str = "",
    source: str = "",
    source_hash_name: str | None = None,
) -> dict[str, str] | None:
    """The hash that a local file of hashes lists for a source: of `hash_type`, or else the strongest. None if none."""
    names = [source_hash_name] if source_hash_name else [os.path.basename(source), source, os.path.basename(file_name)]
    with open(hash_fn, encoding="utf-8-sig", errors="replace") as file:
        checksum = find_checksum(file.read(), names, exact=bool(source_hash_name), prefer=hash_type)
    return checksum._asdict() if checksum else None


@function("file.apply_template_on_contents")
def apply_template_on_contents(
    ctx: Context, contents: Any, template: str, context: Any, defaults: Any, saltenv: str
) -> str:
    """Render a text with a template engine."""
    return ctx.renderer.render_template(
        contents, template, saltenv=saltenv, variables=template_variables(defaults, context)
    )


@function("file.get_managed")
def get_managed(
    ctx: Context,
    name: str,
    template: Any,
    source: Any,
    source_hash: Any,
    source_hash_name: Any,
    user: Account,
    group: Account,
    mode: Any,
    attrs: Any,  # file.manage_file sets them.
    saltenv: Any,
    context: Any,
    defaults: Any,
    skip_verify: bool = False,
    **kwargs: Any,
) -> tuple[str, dict[str, str], str]:
    """Fetch and render a source. It gives a temporary file for the caller to remove, its hash, and any error's text."""
    if not source:
        return "", {}, ""
    trust = Trust(
        source_hash, source_hash_name, skip_verify, **{key: kwargs.pop(key) for key in Trust._fields if key in kwargs}
    )
    try:
        with _in_environment(ctx, saltenv):
            chosen = choose_source(ctx, source, trust)
            own = {"name": name, "user": user, "group": group, "mode": mode}
            variables = kwargs | own | template_variables(defaults, context)
            content = (
                chosen.filled(ctx, ctx.files.resolve(name), template, variables) if template else chosen.content(ctx)
            )
    except NatronError as error:
        return "", {}, str(error)
    descriptor, path = tempfile.mkstemp(prefix="natron-")
    os.close(descriptor)
    ctx.files.write_atomically(path, content)
    return path, {"hash_type": "sha256", "hsum": hash_content(Blob.of(path))}, ""


def _content(sfn: Any, source: Any, source_sum: Any, contents: Any) -> dict[str, Any]:
    """The arguments of `file.managed` that give a fetched file `sfn`, or else a source, or contents."""
    checksum = source_sum.get("hsum") if isinstance(source_sum, dict) else source_sum
    return {"source": sfn or source, "source_hash": None if sfn else checksum, "contents": contents}


@function("file.manage_file", exclusive=True)
def manage_file(
    ctx: Context,
    name: AbsPath,
    sfn: Any,
    ret: Any,
    source: Any,
    source_sum: Any,
    user: Account,
    group: Account,
    mode: Any,
    attrs: Any,
    saltenv: Any,
    backup: Any,
    makedirs: bool = False,
    template: Any = None,  # file.get_managed has rendered it.
    show_changes: bool = True,
    contents: Any = None,
    dir_mode: Any = None,
    follow_symlinks: bool = True,
    skip_verify: bool = False,
    keep_mode: bool = False,
    **kwargs: Any,
) -> dict[str, Any]:
    """Put in place the file `sfn` from `file.get_managed`, or `source`, or `contents`; give the result `ret`."""
    ret = result_of(ret, name)
    kwargs |= _content(sfn, source, source_sum, contents)
    kwargs |= {"backup": backup, "makedirs": makedirs, "dir_mode": dir_mode, "follow_symlinks": follow_symlinks}
    kwargs |= {"show_changes": show_changes, "skip_verify": skip_verify, "keep_mode": keep_mode}
    try:
        result = _manage(ctx, name, saltenv, False, user=user, group=group, mode=mode, attrs=attrs, **kwargs)
    except NatronError as error:
        result = {"name": name, "changes": {}, "comment": str(error), "result": False}
    ret.update(result, changes={**ret.get("changes", {}), **result["changes"]})
    return ret


@function("file.check_managed_changes")
def check_managed_changes(
    ctx: Context,
    name: AbsPath,
    source: Any,
    source_hash: Any,
    source_hash_name: Any,
    user: Account,
    group: Account,
    mode: Any,
    attrs: Any,
    template: Any,
    context: Any,
    defaults: Any,
    saltenv: Any,
    contents: Any = None,
    skip_verify: bool = False,
    **kwargs: Any,
) -> dict[str, Any]:
    """The changes that `file.managed` would make with these arguments."""
    kwargs |= {"source": source, "source_hash": source_hash, "source_hash_name": source_hash_name, "contents": contents}
    kwargs |= {"template": template, "context": context, "defaults": defaults, "skip_verify": skip_verify}
    return _manage(ctx, name, saltenv, True, user=user, group=group, mode=mode, attrs=attrs, **kwargs)["changes"]


@function("file.check_managed")
def check_managed(ctx: Context, name: AbsPath, *args: Any, **kwargs: Any) -> tuple[bool | None, str]:
    """As `file.check_managed_changes`, as a state's result and comment."""
    if not (changes := ctx.call("file.check_managed_changes", name, *args, **kwargs)):
        return True, f"The file {name} is in the correct state"
    return None, "The following values are set to be changed:\n" + "".join(
        f"{key}: {value}\n" for key, value in changes.items()
    )


@function("file.check_file_meta")
def check_file_meta(
    ctx: Context,
    name: AbsPath,
    sfn: Any,
    source: Any,
    source_sum: Any,
    user: Account,
    group: Account,
    mode: Any,
    attrs: Any,
    saltenv: Any,
    contents: Any = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """The changes that `file.manage_file` would make with these arguments."""
    kwargs |= _content(sfn, source, source_sum, contents)
    return _manage(ctx, name, saltenv, True, user=user, group=group, mode=mode, attrs=attrs, **kwargs)["changes"]
