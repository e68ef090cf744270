"""The many ways to name packages and a transaction's options, turned into what a package manager takes."""

from __future__ import annotations

import fnmatch
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from natron.builtin.pkg.providers import Options, PackageManager
from natron.builtin.pkg.versions import Constraint
from natron.sdk import ArgumentError, CommandError, Missing, ReadContext
from natron.sdk.arguments import as_bool, as_int, as_names, as_text
from natron.sdk.keywords import known_only
from natron.sdk.places import KINDS

LATEST = "latest"
Wanted = dict[str, str | None]
"""A version constraint, `LATEST` or None, by package."""

_ALIASES = {"repo": "fromrepo", "force_yes": "force", "download_only": "downloadonly"}
_WITHOUT_EFFECT = (
    *("batch", "enable", "saltenv", "skip_suggestions", "resolve_capabilities", "normalize", "split_arch"),
    *("watch_flags", "use_vt"),
)
"""Arguments that trees pass, for behaviour that is always on or that no package manager has."""
KEYWORDS = (*(key for key in Options._fields if key != "more"), *_ALIASES, *_WITHOUT_EFFECT, "no_recommends")


def _as_environment(value: Any) -> dict[str, str]:
    return {name: str(setting) for name, setting in _pairs("env", value)}


def _converter(key: str) -> Callable[[Any], Any]:
    by_type: dict[type, Callable[[Any], Any]] = {int: as_int, str: as_text, tuple: as_names}
    return _as_environment if key == "env" else by_type.get(type(Options._field_defaults[key]), as_bool)


def parse_options(ctx: ReadContext, manager: PackageManager, given: Mapping[str, Any]) -> Options:
    """An unknown option is a warning in a state and an error elsewhere, as with any other argument."""
    values: dict[str, Any] = {}
    for spelling, value in given.items():
        key = _ALIASES.get(spelling, spelling)
        if value in (None, "None") or key in _WITHOUT_EFFECT or key.startswith("__"):
            continue
        if key not in KEYWORDS:
            if manager.takes_any_option:
                values.setdefault("more", {})[key] = value
            else:
                known_only(ctx, {key: value}, (*KEYWORDS, *KINDS))
            continue
        try:
            if key == "no_recommends":
                values["install_recommends"] = not as_bool(value)
            elif (convert := _converter(key)) is as_bool or value is not False:
                values[key] = convert(value)
        except ValueError as error:
            raise ArgumentError(f"'{spelling}' must be {error}") from None
    return Options(**values)


def _pairs(argument: str, listed: Any) -> list[tuple[str, Any]]:
    """Read a list whose items are names or `name: value`. On a command line it may still be YAML text."""
    if isinstance(listed, str):
        from natron.data.serializers import deserialize

        listed = deserialize("yaml", listed) if listed.lstrip()[:1] in ("[", "{") else as_names(listed)
    pairs: list[tuple[str, Any]] = []
    for item in listed if isinstance(listed, list | tuple | set) else [listed]:
        if isinstance(item, Mapping):
            pairs += [(str(name), value) for name, value in item.items()]
        elif isinstance(item, str | int | float):
            pairs.append((str(item), None))
        else:
            raise ArgumentError(f"Each item of '{argument}' must be a name or `name: value`, not {item!r}")
    return pairs


def parse_wanted(manager: PackageManager, name: str | None, pkgs: Any, version: Any = None) -> Wanted:
    """`pkgs` if it is given, or else `name`, which may list several with commas."""
    if pkgs is None and not name:
        raise ArgumentError("Name a package, or give pkgs")
    pairs = _pairs("pkgs", pkgs) if pkgs is not None else [(each, version) for each in as_names(name)]
    return {
        manager.normalize(package): None if wanted is False or wanted in (None, "", "None") else str(wanted)
        for package, wanted in pairs
    }


def parse_sources(sources: Any) -> dict[str, str]:
    pairs = _pairs("sources", sources)
    if not all(isinstance(url, str) for _, url in pairs):
        raise ArgumentError("Each item of 'sources' must be `name: URL`")
    return dict(pairs)


def check_debconf(manager: PackageManager, url: str | None) -> None:
    """The answers would go to this system's debconf, whatever the place."""
    if url and manager.place:
        raise manager.place.refusal("debconf")


def matching(known: Iterable[str], pattern: str) -> list[str]:
    if "*" in pattern or "?" in pattern:
        return sorted(fnmatch.filter(known, pattern))
    return [pattern] if pattern in known else []


def fetch(ctx: ReadContext, url: str) -> str:
    """Where a `salt://`, HTTP or local file can be read."""
    from natron.fileserver.fetch import fetch_source
    from natron.fileserver.urls import without_password

    if path := fetch_source(ctx, url, ctx.saltenv, skip_verify=True):
        return path
    raise Missing(f"Source file {without_password(url)} not found")


def resolve(manager: PackageManager, wanted: Wanted, options: Options, ignore_epoch: bool | None) -> Wanted:
    """The exact version to install for each constraint: the preferred one that meets it."""
    exact: Wanted = dict.fromkeys(map(manager.check_name, wanted))
    constraints = {name: Constraint(text) for name, text in wanted.items() if text and text != LATEST}
    offers = manager.available(list(constraints), options)
    for name, constraint in constraints.items():
        offered = offers.get(name, [])
        fitting = [version for version in offered if manager.satisfies(version, constraint, ignore_epoch)]
        exact[name] = fitting[-1] if fitting else constraint.exact  # The tool may know more, or says why not.
        if exact[name] is None:
            choice = ", ".join(offered) or "none"
            raise CommandError(f"No version of {name} meets {constraint.text}. The repositories offer: {choice}")
    return exact
