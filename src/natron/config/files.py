"""Reads a config file with its includes, remembering which file set each key."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from natron.data.yamlio import load_yaml, outline_yaml
from natron.errors import ConfigError, Position, RenderError

MAX_INCLUDE_DEPTH = 20
SALTS_SAVED_SCHEDULE = "_schedule.conf"
"""Run-time state that Salt keeps among its config files. The scheduler imports it once."""


class Layer:
    """Settings as written, before they are checked."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self.files: dict[str, str] = {}
        self.warnings: list[str] = []

    def position(self, key: str) -> Position | None:
        """Where a key was set. The file is read again, since only an error needs the line."""
        path = self.files.get(key)
        return Position(path, outline_yaml(read_text(path) or "").line_of([key])) if path else None

    def replace(self, other: Layer) -> None:
        self.values |= other.values
        self.files |= other.files
        self.warnings += other.warnings

    def merge(self, other: Layer) -> None:
        from natron.data.merge import merge_into

        merge_into(self.values, other.values, merge_lists=True)
        self.files |= other.files
        self.warnings += other.warnings


def read_text(path: str) -> str | None:
    """A file's text, or None if there is no such file."""
    try:
        with open(path, "rb") as file:
            return file.read().decode().removeprefix("\ufeff")
    except FileNotFoundError:
        return None
    except OSError as error:
        hint = "Run as a user who may read it, or name another folder with -c"
        raise ConfigError(f"Cannot read {path}: {error.strerror}", hint=hint) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigError("The file is not UTF-8", position=Position(path, line), hint="Save it as UTF-8") from None


def read_layer(path: str, drop_ins: Iterable[str]) -> Layer:
    """A role's main file and what it includes.

    As in Salt, included files merge with one another at every depth, and then replace whole keys of the main file.
    """
    layer = _read_file(path)
    named = _patterns(layer, "include")
    if "default_include" in layer.values:
        drop_ins = _patterns(layer, "default_include")
    layer.replace(_read_included(drop_ins, [path], expected=False))
    layer.replace(_read_included(named, [path], expected=True))
    return layer


def _read_file(path: str) -> Layer:
    layer, text = Layer(), read_text(path)
    try:
        values = load_yaml(text, path) if text else None
    except RenderError as error:
        raise ConfigError(error.message, hint=error.hint, position=error.position) from None
    if values is None:
        return layer
    if not isinstance(values, dict):
        raise ConfigError(
            "A config file must be a mapping of keys to values",
            position=Position(path, outline_yaml(text or "").line),
            hint="Write each setting as 'key: value', with a space after the colon",
        )
    layer.values = {str(key): value for key, value in values.items()}
    layer.files = dict.fromkeys(layer.values, path)
    return layer


def _patterns(layer: Layer, key: str) -> list[str]:
    value = layer.values.get(key) or []
    patterns = value if isinstance(value, list) else [value]
    if not all(isinstance(pattern, str) for pattern in patterns):
        raise ConfigError(f"'{key}' must be a path or a list of paths", position=layer.position(key))
    return patterns


def _read_included(patterns: Iterable[str], chain: list[str], *, expected: bool) -> Layer:
    merged = Layer()
    for pattern in patterns:
        paths = _matches(os.path.dirname(chain[-1]), os.path.expanduser(pattern))
        if expected and not paths:
            merged.warnings.append(f"{chain[-1]}: the include '{pattern}' matches no file")
        for path in paths:
            if os.path.realpath(path) in map(os.path.realpath, chain) or len(chain) > MAX_INCLUDE_DEPTH:
                raise ConfigError(
                    f"Config files include one another in a circle, or more than {MAX_INCLUDE_DEPTH} deep",
                    position=Position(path),
                    chain=[Position(link) for link in reversed(chain)],
                    hint="Remove one 'include'",
                )
            layer = _read_file(path)
            layer.replace(_read_included(_patterns(layer, "include"), [*chain, path], expected=True))
            merged.merge(layer)
    return merged


def _matches(folder: str, pattern: str) -> list[str]:
    parent = os.path.dirname(pattern)
    if not any(character in parent for character in "*?["):
        # `glob` is slow to import, and would pass over a folder that cannot be read along with its restrictions.
        try:
            os.listdir(os.path.join(folder, parent))
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            raise ConfigError(f"Cannot read {error.filename}: {error.strerror}") from None
    import glob

    paths = (os.path.join(folder, match) for match in sorted(glob.glob(pattern, root_dir=folder)))
    return [path for path in paths if not os.path.isdir(path) and os.path.basename(path) != SALTS_SAVED_SCHEDULE]
