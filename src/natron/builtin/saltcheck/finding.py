"""Which test files belong to an SLS name."""

from __future__ import annotations

from collections.abc import Iterator

from natron.sdk import Context


def files_of(ctx: Context, sls: str, saltenv: str, *, whole_folder: bool = False) -> list[str]:
    """The file that is named after `sls`, or with `whole_folder` all those of the nearest folder of tests."""
    for folder, rest in _places(ctx, sls):
        found = listed(ctx, folder, saltenv)
        if not whole_folder or folder == folder_of(ctx, ""):  # That at the top is shared by unrelated files.
            own = (f"{folder}/{rest}.tst", f"{folder}/{rest}/init.tst") if rest else (f"{folder}/init.tst",)
            found = [path for path in own if path in found][:1]
        if found:
            return found
    return []


def folder_of(ctx: Context, sls: str) -> str:
    """Where the tests are if `sls` is a folder. With no name, those at the top of the tree."""
    return f"{sls.replace('.', '/')}/{ctx.opts.saltcheck_test_location.strip('/')}".lstrip("/")


def listed(ctx: Context, folder: str, saltenv: str) -> list[str]:
    return sorted(path for path in ctx.fileserver.list_files(saltenv, f"{folder}/") if path.endswith(".tst"))


def _places(ctx: Context, sls: str) -> Iterator[tuple[str, str]]:
    """Each folder of tests from the nearest upwards, with what is left of the name."""
    parts = sls.split(".")
    for depth in range(len(parts), -1, -1):
        yield folder_of(ctx, ".".join(parts[:depth])), "/".join(parts[depth:])
