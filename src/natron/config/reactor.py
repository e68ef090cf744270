"""The `reactor` setting: which files answer which tags."""

from __future__ import annotations

from typing import Any, NamedTuple

from natron.errors import ConfigError, Position

_FORM = "Write a list such as: - 'salt/minion/*/start': [salt://reactor/start.sls]"


class Rule(NamedTuple):
    pattern: str
    files: list[str]
    after: int = 0
    """It answers only events with a higher id."""


def read_rules(setting: Any) -> list[Rule]:
    """The setting is a list, or the path of a YAML file that holds one."""
    return _parse(_read(setting) if setting and isinstance(setting, str) else setting or [])


def _read(path: str) -> Any:
    from natron.data.yamlio import load_yaml

    try:
        with open(path, encoding="utf-8-sig") as file:
            return load_yaml(file.read(), path) or []
    except (OSError, UnicodeDecodeError) as error:
        raise ConfigError(f"Cannot read the reactor's rules: {error}", position=Position(path)) from None


def _parse(entries: Any) -> list[Rule]:
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise ConfigError("The setting reactor must list tags, each with its SLS files", hint=_FORM)
    return [checked_rule(str(pattern), files) for entry in entries for pattern, files in entry.items()]


def checked_rule(pattern: str, files: Any) -> Rule:
    files = [files] if isinstance(files, str) else files
    if not isinstance(files, list) or not all(str(file).startswith(("/", "salt://")) for file in files):
        raise ConfigError(f"The reactor for '{pattern}' must list absolute paths or salt:// URLs", hint=_FORM)
    return Rule(pattern, files)
