"""Another system on this machine, in which packages, services and accounts are managed: a jail, a chroot or a root."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from natron.errors import ArgumentError, CommandError, Missing
from natron.host.host import Host, Provider
from natron.host.listing import plain_name
from natron.host.shell import SYSTEM_PATH, Done, Shell
from natron.sdk.arguments import AbsPath
from natron.sdk.context import ReadContext
from natron.sdk.groups import argument_group
from natron.sdk.plan import Resource, Reversal, Thing

T = TypeVar("T")
KINDS = ("jail", "chroot", "root")
_MOST_LINKS = 40


@argument_group
class Place:
    """Where a state or a function acts. It is false for this system.

    In a `jail` or a `chroot`, the programs that run are the place's own. A `root` is worked on by this system's.
    """

    def __init__(self, root: AbsPath | None = None, *, jail: str | None = None, chroot: AbsPath | None = None) -> None:
        folders = {kind: os.path.realpath(path) for kind, path in (("chroot", chroot), ("root", root)) if path}
        given = {kind: name for kind, name in folders.items() if name != "/"} | ({"jail": jail} if jail else {})
        if len(given) > 1:
            raise ArgumentError(f"Only one of {' and '.join(given)} is permitted")
        self.arguments = given
        self.kind, self.name = next(iter(given.items()), ("", ""))

    @classmethod
    def of(cls, low: Mapping[str, Any]) -> Place:
        """The place of a state whose arguments have not been checked."""
        given = {kind: os.path.expanduser(str(low[kind])) for kind in KINDS if low.get(kind)}
        places = (cls(**{kind: name}) for kind, name in given.items() if kind == "jail" or os.path.isabs(name))
        return next(filter(None, places), HERE)

    def __bool__(self) -> bool:
        return bool(self.kind)

    def __str__(self) -> str:
        """The same for a folder, whether it is named as a chroot or as a root."""
        return f"jail {self.name}" if self.kind == "jail" else self.name

    def thing(self, kind: Any, name: str) -> Thing:
        """Never equal to its namesake in another place."""
        return Thing(kind, f"{name} in {self}" if self else name)

    def resource(self, kind: str, name: str, drift: Any = "plan") -> Resource:
        return Resource(f"{self}: {kind}" if self else kind, name, drift=drift)

    def aimed(self, undo: Reversal) -> Reversal:
        """The same call, made in this place."""
        if not self:
            return undo
        return undo._replace(
            description=f"{undo.description} ({self})", kwargs={**(undo.kwargs or {}), **self.arguments}
        )

    def locate(self, shell: Shell) -> str:
        """The folder that is `/` there."""
        if self.kind != "jail":
            if self and not os.path.isdir(self.name):
                raise Missing(f"The {self.kind} {self.name} is not a folder")
            return self.name or "/"
        if not shell.which("jls"):
            raise ArgumentError("'jail' needs FreeBSD: this system has no jls")
        done = shell.run(["jls", "-j", plain_name("jail", self.name), "path"])
        if not (done.ok and os.path.isabs(folder := done.stdout.removesuffix("\n"))):
            raise Missing(f"The jail {self.name} is not running", hint="Start it, or give its folder as chroot")
        return folder

    def refusal(self, tool: str, others: Sequence[str] = ()) -> ArgumentError:
        hint = f"Use {' or '.join(others)}" if others else f"Run Natron inside the {self.kind} instead"
        return ArgumentError(f"'{self.kind}' cannot be used with {tool}", hint=hint)


HERE = Place()


def in_its_place(kind: str, drift: Any = "plan") -> Callable[[ReadContext, Mapping[str, Any]], Iterator[Resource]]:
    """What a state `manages`: the thing of this kind that it names. A snapshot can be taken only on this system."""

    def resources(ctx: ReadContext, given: Mapping[str, Any]) -> Iterator[Resource]:
        place = Place.of(given)
        yield place.resource(kind, str(given["name"]), "plan" if place and drift == "snapshot" else drift)

    return resources


class PlacedProvider(Provider):
    """A provider that runs every program through `shell` and finds every file through `path`, so none is the host's."""

    tool: str
    places: Sequence[str] = ()
    """The kinds of place that it can act in. It refuses the others."""
    root_options: Mapping[str, str] = {}
    """Each program's option for another root; no other program may run. With none, a root is entered as a chroot."""

    def __init__(self, host: Host, place: Place = HERE) -> None:
        super().__init__(host)
        if place and place.kind not in self.places:
            raise place.refusal(self.tool, self.places)
        self.place = place
        self.folder = place.locate(host.shell)
        self.is_entered = bool(place) and not (place.kind == "root" and self.root_options)
        """Whether its programs see the place as `/`."""
        self.shell = _PlacedShell(self) if place else host.shell

    def path(self, path: str, follow: bool = True) -> str:
        """Where this system finds a path of the place."""
        return resolve_in(self.folder, path, follow) if self.place else path

    def aim(self, argv: Sequence[str]) -> list[str]:
        """The command line that does in the place what `argv` would do here."""
        program, *words = argv
        if not self.is_entered:
            if program not in self.root_options:
                raise self.place.refusal(program)
            return [program, self.root_options[program], self.folder, *words]
        if not self.shell.which(program):
            raise Missing(f"The program {program} is not installed in {self.place}")
        return ["jexec", "-l", self.place.name, *argv] if self.place.kind == "jail" else ["chroot", self.folder, *argv]


class _PlacedShell(Shell):
    def __init__(self, provider: PlacedProvider) -> None:
        super().__init__(provider.host.shell.env)
        self._provider = provider
        self._outside = provider.host.shell

    def which(self, program: str) -> str | None:
        provider = self._provider
        return find_program(provider.folder, program) if provider.is_entered else self._outside.which(program)

    def run(self, argv: Sequence[str], **how: Any) -> Done:
        # A chroot that shares /run would otherwise let systemctl reach this system's systemd.
        how["env"] = {"SYSTEMD_OFFLINE": "1", **(how.get("env") or {})}
        return self._outside.run(self._provider.aim(argv), **how)._replace(argv=argv)


def find_program(folder: str, program: str) -> str | None:
    paths = (resolve_in(folder, os.path.join(each, program)) for each in SYSTEM_PATH)
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)


def resolve_in(folder: str, path: str, follow: bool = True) -> str:
    """The real path of `path` for a program whose root is `folder`. No link or `..` leads out of that."""
    done: list[str] = []
    ahead, links = path.rstrip("/").split("/")[::-1], 0
    while ahead:
        if (part := ahead.pop()) == "..":
            del done[-1:]
        elif part in ("", "."):
            continue
        elif (ahead or follow) and os.path.islink(link := os.path.join(folder, *done, part)):
            if (links := links + 1) > _MOST_LINKS:
                raise CommandError(f"{path} leads through too many links in {folder}")
            target = os.readlink(link)
            done = [] if os.path.isabs(target) else done
            ahead += target.split("/")[::-1]
        else:
            done.append(part)
    return os.path.join(folder, *done)


def provider_in(ctx: ReadContext, place: Place, factory: Callable[[Host, Place], T], *families: str) -> T:
    """The job's one provider for another place. A user's module for one of `families` knows only this system."""
    from natron.sdk.replacing import OwnModule

    for family in families:
        if OwnModule(ctx, family):
            raise place.refusal(f"the module that replaces {family}")
    made, key = ctx.host.provider(_providers), (factory, place.kind, place.name, place.locate(ctx.host.shell))
    if key not in made:
        made[key] = factory(ctx.host, place)
    return made[key]


def _providers(host: Host) -> dict[object, Any]:
    return {}
