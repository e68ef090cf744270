"""The `grains` file of a config folder."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from natron.config import Config
from natron.errors import ConfigError, Position

if TYPE_CHECKING:
    from natron.host.files import FileReader


_EDITED = "__not_inherited__"
"""In Natron's own file, the grains of the inherited one that have since been set or deleted."""


def grains_file(opts: Config) -> str:
    """The file that `grains.setval` writes. Each proxy minion has its own."""
    return _file_in(opts.paths.config, opts)


def _file_in(folder: str, opts: Config) -> str:
    return os.path.join(folder, "proxy.d", opts.id, "grains") if opts.role == "proxy" else f"{folder}/grains"


def grains_files(opts: Config) -> list[str]:
    """The files that hold static grains, lowest precedence first."""
    return [_file_in(folder, opts) for folder in (opts.inherit, opts.paths.config) if folder]


def static_grains(opts: Config) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each of those files with its grains."""
    *inherited, own = grains_files(opts)
    grains = read_grains_file(own)
    edited = grains.pop(_EDITED, None) or ()
    for path in inherited:
        yield path, {key: value for key, value in read_grains_file(path).items() if key not in edited}
    yield own, grains


def hiding_inherited(opts: Config, stored: dict[str, Any], edits: dict[str, Any]) -> dict[str, Any]:
    """The edits, with one more if they touch a grain of Salt's file, which is never written."""
    touched = {key for path in grains_files(opts)[:-1] for key in read_grains_file(path) if key in edits}
    return edits | {_EDITED: sorted({*touched, *(stored.get(_EDITED) or ())}, key=str)} if touched else edits


def own_grains(opts: Config, files: FileReader) -> tuple[bytes | None, dict[str, Any]]:
    """The bytes and the grains that an edit starts from."""
    path = grains_file(opts)
    data = files.read_bytes(path)
    return data, _parsed(data or b"", path)


def read_grains_file(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            return _parsed(file.read(), path)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise ConfigError(f"Cannot read the grains file: {error}", position=Position(path)) from None


def _parsed(data: bytes, path: str) -> dict[str, Any]:
    from natron.data.yamlio import load_yaml

    try:
        grains = load_yaml(data.decode("utf-8-sig"), source=path)
    except UnicodeDecodeError as error:
        raise ConfigError(f"Cannot read the grains file: {error}", position=Position(path)) from None
    if grains is not None and not isinstance(grains, dict):
        raise ConfigError("The grains file must hold lines of 'name: value'", position=Position(path))
    return grains or {}
