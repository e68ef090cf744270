"""Default options from a Saltfile."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from natron.config.files import read_text
from natron.data.yamlio import load_yaml, outline_yaml
from natron.errors import ConfigError, Position, did_you_mean

if TYPE_CHECKING:
    from natron.cli.flags import Flag


def default_options(path: str, command: str, known: Mapping[str, Flag]) -> Iterator[tuple[Flag, str, str]]:
    """Each option of the command's section as its flag, where it was set, and its value as text."""
    section = "salt" if command == "exec" else f"salt-{command}"
    if (text := read_text(path)) is None:
        raise ConfigError(f"The Saltfile {path} does not exist")
    sections = load_yaml(text, path) or {}
    options = (sections.get(section) or {}) if isinstance(sections, dict) else None
    if not isinstance(options, dict):
        raise ConfigError(f"A Saltfile maps a command, such as {section}, to its options", position=Position(path))
    by_key = {flag.dest.removeprefix("opts."): flag for flag in known.values() if not flag.kind.startswith("const:")}
    by_key |= {name[2:].replace("-", "_"): flag for name, flag in known.items() if name.startswith("--")}
    for key, value in options.items():
        position = Position(path, outline_yaml(text).line_of([section, key]))
        flag = by_key.get(key) or by_key.get(str(key).removeprefix("ssh_"))
        if flag is None:
            raise ConfigError(
                f"{section} has no option '{key}'", position=position, hint=did_you_mean(str(key), by_key)
            )
        if value is None or (not value and not flag.takes_value):
            continue
        if flag.status == "refused":
            raise ConfigError(f"'{key}' is not supported: {flag.help}", position=position)
        if flag.status == "supported":
            for each in value if flag.kind == "append" and isinstance(value, list) else [value]:
                yield flag, f"{position}: {key}", str(each)
