"""Package repositories of apt, dnf and zypper."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from natron.builtin.pkg.repositories import copr, repositories
from natron.builtin.pkg.repositories.editing import APT_SETTINGS, RPM_SETTINGS
from natron.sdk import Irreversible, Plan, ReadContext, Resource, state
from natron.sdk.onestep import one_step
from natron.sdk.places import HERE, Place, in_its_place
from natron.sdk.replacing import OwnModule

_UNKNOWN = Irreversible("the module that replaces pkg does not say what it changes")


def _repository(ctx: ReadContext, given: Mapping[str, Any]) -> Iterator[Resource]:
    place = Place.of(given)
    yield place.resource("repository", str(given["name"]))
    if "file" in given and not place:
        yield Resource("file", str(given["file"]), role="shares")


@state("pkgrepo.managed", manages=_repository)
def managed(
    ctx: ReadContext, name: str, *, place: Place, **settings: Annotated[Any, (*APT_SETTINGS, *RPM_SETTINGS, "copr")]
) -> Plan:
    """Keep a repository defined. Other lines of its file stay as they are.

    On apt, `name` is the source line, or `ppa` names a PPA. `file` is the `.list` or `.sources` file to keep it in,
    and `clean_file` removes every other source from that. `dist`, `comps`, `architectures`, `signedby`, `trusted`,
    `comments` and `enabled` (or `disabled`) override the line. The key comes from `key_url`, `key_text`, or `keyid`
    with `keyserver`, and goes to the `signed-by` path or else to `/etc/apt/trusted.gpg.d`. A change refreshes the
    package lists unless `refresh` is False; if apt rejects the repository, the files are put back. Components
    that the line does not name stay as they are, also where they share its entry.

    On dnf and zypper, `name` is the id and `humanname` the title. `baseurl`, `mirrorlist`, `gpgcheck`, `gpgkey` and
    every other argument become its settings. On zypper, `gpgautoimport` accepts the repository's key. On dnf,
    `copr: OWNER/PROJECT` defines the repository of a COPR project.

    Example:
        nginx:
          pkgrepo.managed:
            - name: deb [signed-by=/etc/apt/keyrings/nginx.gpg] https://nginx.org/packages/debian bookworm nginx
            - file: /etc/apt/sources.list.d/nginx.list
            - key_url: https://nginx.org/keys/nginx_signing.key
    """
    if settings.get("copr"):
        name, settings = copr.as_repository(ctx, place, settings)
    if settings.get("disabled") is None and settings.get("enabled") is None:
        settings["enabled"] = not name.lstrip().startswith("#")
    would, done = f"Package repo '{name}' would be configured", f"Configured package repo '{name}'"
    if not place and "mod_repo" in (module := OwnModule(ctx, "pkg")):
        have = _known_to(ctx, module, name)
        differs = {key: {"old": have[key], "new": new} for key, new in settings.items() if not _fits(have, key, new)}
        if changes := differs if have else {"repo": name}:
            return one_step(lambda ctx: module.do("mod_repo", name, **settings), would, done, changes, _UNKNOWN)
    elif (edit := repositories(ctx, place).configure(name, settings)).files:
        return Plan(edit.change(ctx, would, done))
    return Plan(settled=f"Package repo '{name}' already configured")


@state("pkgrepo.absent", manages=in_its_place("repository"))
def absent(
    ctx: ReadContext, name: str, *, place: Place, **settings: Annotated[Any, (*APT_SETTINGS, *RPM_SETTINGS, "copr")]
) -> Plan:
    """Keep a repository undefined, in whichever file it is. On apt, `ppa` names a PPA and `keyid` a key to remove."""
    if settings.get("copr"):
        name, settings = copr.as_repository(ctx, place, settings)[0], {}
    would, done = f"Package repo '{name}' will be removed", f"Removed repo {name}"
    if not place and "del_repo" in (module := OwnModule(ctx, "pkg")):
        if _known_to(ctx, module, name):
            return one_step(lambda ctx: module.do("del_repo", name, **settings), would, done, {"repo": name}, _UNKNOWN)
    elif (edit := repositories(ctx, place).remove(name, settings)).files:
        return Plan(edit.change(ctx, would, done))
    return Plan(settled=f"Package repo {name} is absent")


def _known_to(ctx: ReadContext, module: OwnModule, name: str) -> dict[str, Any]:
    return (module.ask("get_repo", name) if "get_repo" in module else repositories(ctx, HERE).describe(name)) or {}


def _fits(have: dict[str, Any], key: str, wanted: Any) -> bool:
    """A setting that the module does not report cannot be compared."""
    spellings = {str(wanted), str(int(wanted))} if isinstance(wanted, bool) else {str(wanted)}
    return key not in have or str(have[key]) in spellings
