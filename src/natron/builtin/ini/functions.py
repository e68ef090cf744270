"""Read and edit INI files. Comments, order and other lines stay as they are."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from natron.builtin.ini.document import IniFile
from natron.sdk import ArgumentError, CommandError, Context, function
from natron.sdk.arguments import Path


def _open(ctx: Context, path: str, separator: str, encoding: str | None) -> IniFile:
    if (data := ctx.files.read_bytes(path)) is None:
        raise CommandError(f"File not found: {path}")
    return IniFile(data, separator, encoding, path=path)


@function("ini.get_ini", read_only=True)
def get_ini(ctx: Context, file_name: Path, separator: str = "=", encoding: str | None = None) -> dict[str, Any]:
    """Every section of a file, and the options outside any."""
    ini = _open(ctx, file_name, separator, encoding)
    return {**ini.options(None), **{name: ini.options(name) for name in ini.names()}}


@function("ini.get_section", read_only=True)
def get_section(
    ctx: Context, file_name: Path, section: str, separator: str = "=", encoding: str | None = None
) -> dict[str, str]:
    """A section's options; empty if there is no such section or file."""
    return IniFile(ctx.files.read_bytes(file_name), separator, encoding, path=file_name).options(section)


@function("ini.get_option", read_only=True)
def get_option(
    ctx: Context, file_name: Path, section: Any, option: str, separator: str = "=", encoding: str | None = None
) -> str | None:
    """An option's value, or None. The section None is the part before any header."""
    ini = IniFile(ctx.files.read_bytes(file_name), separator, encoding, path=file_name)
    return ini.options(str(section) if section else None).get(option)


@function("ini.set_option", exclusive=True)
def set_option(
    ctx: Context,
    file_name: Path,
    sections: Any = None,
    separator: str = "=",
    encoding: str | None = None,
    no_spaces: bool = False,
) -> dict[str, Any]:
    """Set options, and give the before and after of each that changed.

    Example: natron call ini.set_option /etc/app.ini '{server: {port: 8080}}'
    """
    if not isinstance(sections or {}, Mapping):
        raise ArgumentError("'sections' must be a mapping")
    ini = IniFile(ctx.files.read_bytes(file_name), separator, encoding, spaces=not no_spaces, path=file_name)
    if changes := ini.update(sections or {}):
        ctx.files.write_atomically(file_name, ini.render(), keep_links=True)
    return changes


@function("ini.remove_option", exclusive=True)
def remove_option(
    ctx: Context, file_name: Path, section: Any, option: str, separator: str = "=", encoding: str | None = None
) -> str | None:
    """Remove an option, and give the value that it had."""
    ini = _open(ctx, file_name, separator, encoding)
    if (old := ini.remove_option(str(section) if section else None, option)) is not None:
        ctx.files.write_atomically(file_name, ini.render(), keep_links=True)
    return old


@function("ini.remove_section", exclusive=True)
def remove_section(
    ctx: Context, file_name: Path, section: str, separator: str = "=", encoding: str | None = None
) -> dict[str, str] | None:
    """Remove a section, and give the options that it had."""
    ini = _open(ctx, file_name, separator, encoding)
    if (old := ini.remove_section(section)) is not None:
        ctx.files.write_atomically(file_name, ini.render(), keep_links=True)
    return old
