"""Sections and options of INI files. Comments, order and other lines stay as they are."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

from natron.builtin.ini.document import IniFile
from natron.sdk import AbsPath, ArgumentError, Plan, ReadContext, Report, Resource, state
from natron.sdk.edits import Rewrite


@state("ini.options_present", manages=Resource("file", role="edits"))
def options_present(
    ctx: ReadContext,
    name: AbsPath,
    sections: Any = None,
    separator: str = "=",
    strict: bool = False,
    encoding: str | None = None,
    no_spaces: bool = False,
) -> Plan:
    """Keep options set. `sections` maps each section to its options, and each option outside any to its value.

    `strict` removes every other section and option. An absent file is created.

    Example:
        /etc/php/php.ini:
          ini.options_present:
            - sections:
                PHP: {memory_limit: 256M}
    """
    sections = {str(key).strip(): value for key, value in _mapping(sections).items()}
    ini = IniFile(ctx.files.read_bytes(name), separator, encoding, spaces=not no_spaces, path=name)
    changes = ini.update(sections)
    if strict:
        changes |= _keep_only(ini, None, sections)
        for section in [section for section in ini.names() if section not in sections]:
            changes[section] = {"before": ini.remove_section(section), "after": None}
        for section, options in sections.items():
            if isinstance(options, Mapping) and (removed := _keep_only(ini, section, options)):
                changes.setdefault(section, {}).update(removed)
    for section in changes:
        keys = Counter(key.lower() for key in ini.options(section))
        if ctx.state and (twice := [key for key, times in keys.items() if times > 1]):
            ctx.state.warn(f"[{section}] spells {twice[0]} in two ways, which a reader that ignores case may refuse.")
    return _plan(ctx, name, ini, changes)


@state("ini.options_absent", manages=Resource("file", role="edits"))
def options_absent(
    ctx: ReadContext, name: AbsPath, sections: Any = None, separator: str = "=", encoding: str | None = None
) -> Plan:
    """Keep options out. `sections` maps each section to a list of them; a name with no list is a top-level option."""
    ini = IniFile(ctx.files.read_bytes(name), separator, encoding, path=name)
    changes: dict[str, Any] = {}
    names = set(ini.names())
    for section, keys in _mapping(sections).items():
        section = str(section)
        if section not in names and not isinstance(keys, list | Mapping):
            if (old := ini.remove_option(None, section)) is not None:
                changes[section] = old
        elif removed := ini.remove_options(section, _names(keys)):
            changes[section] = removed
    return _plan(ctx, name, ini, changes, "delete")


@state("ini.sections_present", manages=Resource("file", role="edits"))
def sections_present(
    ctx: ReadContext, name: AbsPath, sections: Any = None, separator: str = "=", encoding: str | None = None
) -> Plan:
    """Keep each of the listed `sections`, empty if it is new."""
    ini = IniFile(ctx.files.read_bytes(name), separator, encoding, path=name)
    return _plan(ctx, name, ini, ini.update({section: {} for section in _names(sections)}))


@state("ini.sections_absent", manages=Resource("file", role="edits"))
def sections_absent(
    ctx: ReadContext, name: AbsPath, sections: Any = None, separator: str = "=", encoding: str | None = None
) -> Plan:
    """Keep each of the listed `sections` out, with its options."""
    ini = IniFile(ctx.files.read_bytes(name), separator, encoding, path=name)
    changes = {section: old for section in _names(sections) if (old := ini.remove_section(section)) is not None}
    return _plan(ctx, name, ini, changes, "delete")


def _keep_only(ini: IniFile, section: str | None, wanted: Mapping[Any, Any]) -> dict[str, Any]:
    keys = {str(key).strip() for key in wanted}
    removed = ini.remove_options(section, [key for key in ini.options(section) if key not in keys])
    return {key: {"before": old, "after": None} for key, old in removed.items()}


def _mapping(sections: Any) -> Mapping[Any, Any]:
    if sections and not isinstance(sections, Mapping):
        raise ArgumentError("'sections' must be a mapping", hint="Indent its keys deeper than '- sections:'")
    return sections or {}


def _names(given: Any) -> list[str]:
    return [str(name) for name in (given if isinstance(given, list | Mapping) else [] if given is None else [given])]


def _plan(ctx: ReadContext, name: str, ini: IniFile, changes: dict[str, Any], verb: str = "change") -> Plan:
    if not changes:
        return Plan(settled="No anomaly detected")
    notes = []
    for subject, change in changes.items():
        by_option = isinstance(change, Mapping) and change and set(change) != {"before", "after"}
        notes += (
            [f"Would {verb} key {key} in section {subject}." for key in change]
            if by_option
            else [f"Would {verb} {subject}."]
        )
    would, done = Report("\n".join(notes)), Report("Changes take effect", changes)
    return Plan(Rewrite(ctx, name, ini.render(), would=would, done=done))
