"""The interface of a package manager, with what all of them share: one listing per run, and waiting for the lock."""

from __future__ import annotations

import contextlib
import os
import re
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from natron.builtin.pkg.versions import Constraint, compare_debian
from natron.errors import ArgumentError, CommandError
from natron.host.host import Host
from natron.host.listing import Listing, file_stamps, plain_name
from natron.host.shell import Done
from natron.sdk.places import HERE, Place, PlacedProvider

LOCK_TIMEOUT = 300
_LOCK_POLL = 0.5

Installed = dict[str, list[str]]
"""Versions by package, oldest first. Only some managers can hold several."""
Changes = dict[str, dict[str, str]]


class Options(NamedTuple):
    """How to carry out a transaction. Each manager uses those that mean something to it."""

    fromrepo: str = ""
    skip_verify: bool = False
    reinstall: bool = False
    downloadonly: bool = False
    only_upgrade: bool = False
    install_recommends: bool = True
    dist_upgrade: bool = False
    force: bool = False
    force_conf_new: bool = False
    allow_downgrades: bool = False
    cache_valid_time: int = 0
    enablerepo: Sequence[str] = ()
    disablerepo: Sequence[str] = ()
    disableexcludes: str = ""
    setopt: Sequence[str] = ()
    sysupgrade: bool | None = None
    env: Mapping[str, str] | None = None
    more: Mapping[str, Any] | None = None
    """Options that only a user's own module knows."""


DEFAULTS = Options()
MEMBERSHIPS = ("mandatory", "optional", "default", "conditional")


class Group(NamedTuple):
    """Packages that are installed together. The members of an environment are groups."""

    id: str
    name: str
    members: Mapping[str, Sequence[str]]
    """By each of `MEMBERSHIPS` that it has."""
    status: str
    """The heading that `pkg.group_list` puts it under."""
    description: str = ""
    is_environment: bool = False


class PackageManager(PlacedProvider):
    """One system's packages. Methods that change them raise `CommandError` with the tool's own reason."""

    changing = ("install", "install_files", "remove", "upgrade", "set_held")
    database: Sequence[str] = ()
    """Files that every transaction touches. Without them, the listing is read again after any unknown command."""
    sources: Sequence[str] = ()
    """The files and folders that define repositories."""
    downloads: Sequence[str] = ()
    """Globs of the package files that the tool has cached."""
    lock_message: str
    """Matches what the tool prints when another process holds its lock."""
    environment: Mapping[str, str] = {}
    release_is_optional = False
    """Whether asking for `1.2` accepts `1.2-3`."""
    takes_any_option = False
    group_statuses: Sequence[str] = ()

    def __init__(self, host: Host, place: Place = HERE) -> None:
        super().__init__(host, place)
        self._installed = Listing(self._read_installed, self._stamp)
        self._held = Listing(self._read_held, lambda: (self._stamp(), host.outside_changes))
        self._refreshed_for: object = None
        self.fetch_problems: list[str] = []
        """Repositories that the last refresh could not reach, where the tool takes that for a mere warning."""

    @abstractmethod
    def _read_installed(self) -> Installed: ...

    @abstractmethod
    def available(self, names: Sequence[str], options: Options) -> Installed:
        """The versions on offer, with the one that a plain install would choose last."""

    @abstractmethod
    def upgrades(self, options: Options) -> dict[str, str]: ...

    @abstractmethod
    def _refresh(self, options: Options) -> dict[str, bool | None] | bool: ...

    @abstractmethod
    def install(self, targets: Mapping[str, str | None], options: Options) -> None:
        """Bring each package to that exact version, up or down; None means the preferred one."""

    @abstractmethod
    def remove(self, names: Sequence[str], options: Options, purge: bool) -> None: ...

    @abstractmethod
    def upgrade(self, options: Options) -> None: ...

    def compare(self, first: str, second: str) -> int:
        """-1, 0 or 1 as `first` is older than, the same as or newer than `second`."""
        return compare_debian(first, second)

    def describe_file(self, path: str) -> tuple[str, str]:
        """The name and version of a package file."""
        raise self._cannot("read package files")

    def install_files(self, paths: Sequence[str], options: Options) -> None:
        raise self._cannot("install package files")

    def files(self, name: str) -> list[str]:
        raise self._cannot("list a package's files")

    def owner(self, path: str) -> str:
        raise self._cannot("find a file's package")

    def _read_held(self) -> set[str]:
        return set()

    def set_held(self, names: Sequence[str], held: bool) -> None:
        raise self._cannot("hold packages")

    def groups(self, options: Options) -> list[Group]:
        raise self._cannot("manage groups of packages")

    def unneeded(self) -> list[str]:
        """Packages that came as dependencies and that nothing needs now."""
        raise self._cannot("list unneeded packages")

    def dependents(self, names: Sequence[str]) -> list[str]:
        """Other packages that removing these would take away. Empty where the tool itself would refuse."""
        return []

    def removals(self, names: Sequence[str], purge: bool) -> list[str]:
        """Every package that removing these would take away, as the tool's own simulation has it."""
        return list(names)

    def side_effects(self, targets: Mapping[str, str | None], options: Options, refreshing: bool) -> dict[str, str]:
        """The installed packages that an install would remove, or move although it does not need them to.

        Each has its new version, which is empty for a removal. With no `targets`, those of an upgrade.
        """
        return {}

    def upgrades_all(self, options: Options, refreshing: bool) -> bool:
        """Whether an install also upgrades the whole system."""
        return False

    def altered_files(self, name: str) -> dict[str, bool]:
        """A package's files that differ from what it shipped, and whether each is a config file."""
        raise self._cannot("verify packages")

    def details(self, name: str) -> dict[str, Any]:
        return {"name": name, "version": ",".join(self.installed()[name])}

    def leftovers(self) -> Installed:
        """Removed packages whose config files remain."""
        return {}

    def unfinished(self) -> Installed:
        """Packages whose files are in place, but whose installation failed or was cut off."""
        return {}

    def provider_of(self, name: str) -> str | None:
        """The installed package that provides this capability."""
        return None

    def normalize(self, name: str) -> str:
        """A name without an architecture that goes without saying."""
        return name

    def check_name(self, name: str) -> str:
        return plain_name("package", name)

    def installed(self) -> Installed:
        return self._installed.get()

    def downloaded(self) -> dict[str, dict[str, str]]:
        """The path of each cached package file, by name and version."""
        import glob

        if not self.downloads:
            raise self._cannot("list downloaded packages")
        found: dict[str, dict[str, str]] = {}
        cached = (path for each in self.downloads for path in glob.glob(each[1:], root_dir=self.folder, recursive=True))
        for path in sorted(self.path(f"/{each}") for each in cached):
            name, version = self._describe_download(path)
            found.setdefault(name, {})[version] = path
        return found

    def _describe_download(self, path: str) -> tuple[str, str]:
        return self.describe_file(path)

    def held(self) -> set[str]:
        return self._held.get()

    def satisfies(self, version: str, wanted: Constraint, ignore_epoch: bool | None = None) -> bool:
        return wanted.allows(version, self.compare, ignore_epoch, self.release_is_optional)

    def newer(self, names: Sequence[str], options: Options) -> dict[str, str]:
        """The version that an install would bring, for each package that is missing or out of date."""
        installed = self.installed()
        return {
            name: offered[-1]
            for name, offered in self.available(names, options).items()
            if offered and all(self.compare(offered[-1], have) > 0 for have in installed.get(name, ()))
        }

    def refresh(self, options: Options = DEFAULTS) -> dict[str, bool | None] | bool:
        """Fetch the repositories' indexes."""
        outcome = self._refresh(options)
        self._refreshed_for = self._sources_stamp()
        return outcome

    def refresh_if(self, wanted: bool | None, options: Options = DEFAULTS) -> None:
        """Refresh as a `refresh` argument asks. None means once per run, and again if the repositories change."""
        if self.would_refresh(wanted):
            self.refresh(options)

    def would_refresh(self, wanted: bool | None) -> bool:
        return self._refreshed_for != self._sources_stamp() if wanted is None else wanted

    def refresh_for_install(self, wanted: bool | None) -> bool | None:
        """What a `refresh` argument means before an install that does not ask for the newest version."""
        return wanted

    def changes_from(self, transaction: Callable[[], object]) -> tuple[Changes, CommandError | None]:
        """What a transaction changed, as Salt reports it, and its error: one that fails may still change things."""
        before, failure = self.installed(), None
        try:
            transaction()
        except CommandError as error:
            failure = error
        return differences(before, self.installed()), failure

    def removable(self, purge: bool) -> Installed:
        return (self.leftovers() if purge else self.unfinished()) | self.installed()

    def take_away(self, names: Sequence[str], how: Options, purge: bool) -> tuple[Any, CommandError | None]:
        """Remove packages; give Salt's account of it, which for a purge on apt has two parts, and any error."""
        leftovers, unfinished = self.leftovers(), self.unfinished()
        changes, failure = self.changes_from(lambda: names and self.remove(names, how, purge))
        if purge and self.tool == "apt":
            cleared = {
                name: change for name, change in differences(leftovers, self.leftovers()).items() if change["old"]
            }
            return {"removed": cleared, "installed": changes} if cleared or changes else {}, failure
        gone = {
            name: change for name, change in differences(unfinished, self.unfinished()).items() if not change["new"]
        }
        return gone | changes, failure

    def _preferred_last(self, offers: Installed, choose: Callable[[list[str]], Mapping[str, str]]) -> Installed:
        """Priorities and vendors outrank version numbers, so where there is a choice, `choose` asks the tool.

        An installed package for which it names nothing stays as it is.
        """
        installed = self.installed()
        doubtful = [name for name, offered in offers.items() if len({*offered, *installed.get(name, ())}) > 1]
        chosen = choose(doubtful) if doubtful else {}
        for name in doubtful:
            best = chosen.get(name) or installed.get(name, offers[name])[-1]
            offers[name] = [*(version for version in offers[name] if version != best), best]
        return offers

    def _stamp(self) -> object:
        return file_stamps(map(self.path, self.database)) or self.host.outside_changes

    def _sources_stamp(self) -> object:
        sources = [*map(self.path, self.sources)]
        folders = [folder for folder in sources if os.path.isdir(folder)]
        return file_stamps([*sources, *(entry.path for folder in folders for entry in os.scandir(folder))])

    def _query(self, *argv: str, **how: Any) -> Done:
        """Run the tool, waiting while another process holds its lock."""
        patience = self.host.opts.get("pkg_lock_timeout", LOCK_TIMEOUT)
        deadline = time.monotonic() + patience
        while True:
            if not (reason := self._would_block(argv)):
                done = self.shell.run(argv, **how)
                if done.ok or not re.search(self.lock_message, done.stderr + done.stdout):
                    return done
                reason = (done.stderr or done.stdout).strip()
            if time.monotonic() >= deadline:
                raise CommandError(
                    f"{self.tool} is still locked after {patience} seconds: {reason}",
                    hint="Wait for the other process to end, or raise pkg_lock_timeout",
                )
            time.sleep(_LOCK_POLL)

    def _would_block(self, argv: Sequence[str]) -> str | None:
        """Why a command would wait for a lock, for a tool that cannot be told to give up."""
        return None

    def _lines(self, doing: str, *argv: str) -> list[str]:
        return self._query(*argv).check(doing).stdout.splitlines()

    def _transact(self, doing: str, argv: Sequence[str], options: Options = DEFAULTS, fine: Sequence[int] = ()) -> None:
        """Run a command that changes packages. `fine` are exit statuses, besides 0, that mean success."""
        shell = self.shell
        # Under systemd, a package that restarts the minion would otherwise kill its own installation.
        in_service = "INVOCATION_ID" in shell.env and os.geteuid() == 0 and os.path.isdir("/run/systemd/system")
        scope = (
            ["systemd-run", "--scope", "--quiet"]
            if in_service and not self.place and shell.which("systemd-run")
            else []
        )
        try:
            done = self._query(*scope, *argv, env={**self.environment, **(options.env or {})}, umask=0o022)
        finally:
            self._installed.forget()
            self.host.outside_changes += 1  # Packages bring services and accounts.
        if done.retcode not in fine:
            # A failing install script explains itself on either stream.
            tail = "\n".join(done.stdout.splitlines()[-12:])
            done._replace(stderr=f"{done.stderr.strip()}\n{tail}").check(doing)

    @contextlib.contextmanager
    def _within_reach(self, paths: Sequence[str], suffix: str = "") -> Iterator[list[str]]:
        """Paths by which the tool finds these files. It tells a file from a name by a suffix, which downloads lack."""
        import shutil
        import tempfile

        with contextlib.ExitStack() as stack:
            reached = list(paths)
            if self.is_entered:
                for number, path in enumerate(paths):
                    copy = stack.enter_context(tempfile.NamedTemporaryFile(suffix=suffix, dir=self.path("/tmp")))
                    with open(path, "rb") as file:
                        shutil.copyfileobj(file, copy)
                    copy.flush()
                    reached[number] = f"/tmp/{os.path.basename(copy.name)}"
            elif suffix:
                folder = stack.enter_context(tempfile.TemporaryDirectory())
                for number, path in enumerate(paths):
                    reached[number] = os.path.join(folder, f"{number}{suffix}")
                    os.symlink(path, reached[number])
            yield reached

    def _cannot(self, what: str) -> ArgumentError:
        return ArgumentError(f"Natron cannot {what} with {self.tool}")


def differences(before: Installed, after: Installed) -> Changes:
    return {
        name: {"old": ",".join(before.get(name, ())), "new": ",".join(after.get(name, ()))}
        for name in sorted(before.keys() | after.keys())
        if before.get(name) != after.get(name)
    }


def selectors(targets: Mapping[str, str | None], joint: str = "=") -> list[str]:
    """Each package as a command line names it, with its version if one is wanted."""
    return [f"{name}{joint}{version}" if version else name for name, version in targets.items()]


def parse_verification(lines: Sequence[str]) -> dict[str, bool]:
    """Read the output of `rpm --verify`, which dpkg imitates. A changed time alone is no alteration."""
    rows = (re.fullmatch(r"(\S+)\s+(?:([a-z]) )?(/.*)", line) for line in lines)
    return {row[3]: row[2] == "c" for row in rows if row and row[1].strip(".?T")}
