"""The state and pillar trees as a git revision or a folder has them.

with open_revisions(opts, ["main", "feature"]) as (old, new):
    states, pillar = new.states(), new.pillar()  # Or hand `new.opts` to whatever reads the trees by its settings.
"""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from natron.config import Config
from natron.config.files import read_layer
from natron.config.values import normalise
from natron.data.masks import leaves
from natron.errors import UsageError
from natron.fileserver.backends import backend_names, open_backends
from natron.fileserver.remotes import Remote, entries_of, gitfs_remotes, pillar_remotes
from natron.fileserver.roots import ANY_ENV, Folders, Tree, pillar_tree
from natron.fileserver.worktrees import WorkTree, is_within

_ON_DISK = ("file_tree", "stack")
"""The external pillars whose settings name files."""
_VARYING = rf"/[^/]*(?:[*?\[]|{ANY_ENV}).*"
"""The end of a root from its first glob or `__env__`."""
_MEMORY, _LARGEST_IN_MEMORY = "/dev/shm", 32 << 20
_REF_TYPES = ("branch", "tag", "sha")


class Revision(NamedTuple):
    name: str
    opts: Config
    """The settings under which this revision is what `base` serves, or the environment that `saltenv` pins."""
    folders: Mapping[str, str]
    """For each real folder that this revision replaces, the one that stands in for it."""
    commits: Mapping[str, str]
    """By work tree or remote. A repository that is not here lacks the revision, and is used as it is."""

    def states(self) -> Tree:
        return open_backends(self.opts, fetch=False)

    def pillar(self) -> Tree:
        return pillar_tree(self.opts)

    def stand_in(self, path: str) -> str:
        """Where this revision has what the settings would find at a path."""
        return _moved(path, self.folders)

    def original(self, text: str) -> str:
        """A text in which the paths of this revision's files are those that the settings would give."""
        for folder, stand_in in self.folders.items():
            text = text.replace(f"{stand_in}/", f"{folder}/")
        return text


@contextlib.contextmanager
def open_revisions(opts: Config, names: Sequence[str]) -> Iterator[list[Revision]]:
    """Each name is a folder, or a revision of the repositories that hold the roots and of the git remotes.

    The files of a revision last until the block ends. Remotes are fetched first.
    """
    sources = _Sources(_with_globs(opts))
    folders = [name for name in names if sources.is_folder(name)]
    anchors = sources.anchors([os.path.realpath(name) for name in folders])
    with contextlib.ExitStack() as stack:
        yield [sources.in_folder(name, anchors) if name in folders else sources.at(name, stack) for name in names]


class _Sources:
    """Everything that the settings read states and pillar from."""

    def __init__(self, opts: Config) -> None:
        self._opts = opts
        self._saltenv = opts.saltenv or "base"
        self._top = (opts.state_top or "top.sls").removeprefix("salt://")
        backends = backend_names(opts)
        self._states = _fixed(_roots_of(opts.file_roots, self._saltenv)) if "roots" in backends else []
        listed = [each[name] for each in opts.ext_pillar if isinstance(each, dict) for name in _ON_DISK if name in each]
        external = [path for path in leaves(listed) if os.path.isabs(path)]
        external = [os.path.dirname(path) if os.path.splitext(path)[1] else path for path in external]
        self._own = [*self._states, *_fixed([*_roots_of(opts.pillar_roots, opts.pillarenv or "base"), *external])]
        others = [root for roots in (opts.file_roots, opts.pillar_roots) for each in roots.values() for root in each]
        self._all = [*self._own, *_fixed(others)]
        self._work_trees = list(dict.fromkeys(filter(None, map(WorkTree.around, self._own))))
        self._gitfs = gitfs_remotes(opts) if "gitfs" in backends else []
        self._remotes = [*self._gitfs, *pillar_remotes(opts)]
        for repository in {remote.repository.folder: remote.repository for remote in self._remotes}.values():
            repository.fetch()

    def is_folder(self, name: str) -> bool:
        if not os.path.isdir(name):
            return False
        if not name.startswith((".", "/")) and self._commits(name):
            if not any(os.path.basename(self._top) in files for _, _, files in os.walk(name)):
                return False  # Many trees have both a branch and a state named `master`.
            hint = f"Write ./{name} for the folder, or its commit's hash for the revision"
            raise UsageError(f"'{name}' is both a folder and a revision", hint=hint)
        return True

    def anchors(self, folders: list[str]) -> dict[str, str]:
        """The roots that these folders have copies of, each with its path within them."""
        if not folders:
            return {}
        first = next(iter(self._states), "")
        candidates = [*folders, *(tree.top for tree in self._work_trees), os.getcwd(), os.path.dirname(first), first]
        candidates = [each for each in candidates if first and any(is_within(root, each) for root in self._states)]

        def copies(anchor: str, roots: list[str], folder: str, inner: str = ".") -> dict[str, str]:
            places = {root: os.path.relpath(root, anchor) for root in roots if is_within(root, anchor)}
            return {root: place for root, place in places.items() if os.path.exists(f"{folder}/{place}/{inner}")}

        for holds, inner in ((all, self._top), (any, self._top), (any, ".")):
            for anchor in candidates:
                if holds(copies(anchor, self._states, folder, inner) for folder in folders):
                    return {root: at for folder in folders for root, at in copies(anchor, self._all, folder).items()}
        raise UsageError(f"There is no state root to look for in {folders[0]}", hint="Name it with --file-root")

    def in_folder(self, name: str, anchors: dict[str, str]) -> Revision:
        folders = {root: os.path.normpath(f"{os.path.realpath(name)}/{place}") for root, place in anchors.items()}
        return Revision(name, self._with_folders(folders), folders, {})

    def at(self, name: str, stack: contextlib.ExitStack) -> Revision:
        if not (commits := self._commits(name)):
            places = [*(tree.top for tree in self._work_trees), *(each.repository.label for each in self._remotes)]
            if not places:
                hint = "Name the roots within a repository, as in --file-root salt --pillar-root pillar"
                raise UsageError(f"'{name}' is not a folder, and no root lies in a git repository", hint=hint)
            where, hint = " or ".join(dict.fromkeys(places)), "Fetch it first. A shallow clone lacks most revisions"
            raise UsageError(f"'{name}' is neither a folder nor a revision of {where}", hint=hint)
        folders = {}
        for tree in (tree for tree in self._work_trees if tree.top in commits):
            folders[tree.top] = os.path.realpath(stack.enter_context(_scratch(tree.size(commits[tree.top]))))
            inner = [root[len(tree.top) + 1 :] for root in self._all if is_within(root, tree.top)]
            tree.export(commits[tree.top], inner, folders[tree.top])
        # A repository that is cloned inside another is no part of it.
        folders |= {tree.top: tree.top for tree in self._work_trees if tree.top not in commits}
        opts = self._with_folders(folders)
        if self._gitfs:
            entries = zip(entries_of(opts.gitfs_remotes, "gitfs_remotes"), self._gitfs, strict=True)
            opts["gitfs_remotes"] = [{url: own | self._gitfs_pin(remote, name)} for (url, own), remote in entries]
        opts["ext_pillar"] = [self._with_pillar_pins(entry, name) for entry in opts.ext_pillar]
        return Revision(name, opts, folders, commits)

    def _commits(self, name: str) -> dict[str, str]:
        trees = self._work_trees
        if re.match(r"HEAD\b|@", name):  # Every repository has a HEAD. The one meant is that of the working folder.
            trees = [tree for tree in trees if tree == WorkTree.around(os.getcwd())] or trees
        found = {tree.top: tree.commit(name) for tree in trees}
        found |= {remote.repository.label: _commit(remote, name) for remote in self._remotes}
        return {place: commit for place, commit in found.items() if commit}

    def _with_folders(self, folders: Mapping[str, str]) -> Config:
        def moved(roots: Mapping[str, list[str]]) -> dict[str, list[str]]:
            return {saltenv: [_moved(root, folders) for root in each] for saltenv, each in roots.items()}

        opts = self._opts
        external = _with_paths(opts.ext_pillar, lambda path: _moved(path, folders))
        return opts.copy(file_roots=moved(opts.file_roots), pillar_roots=moved(opts.pillar_roots), ext_pillar=external)

    def _gitfs_pin(self, remote: Remote, name: str) -> dict[str, Any]:
        if not (commit := _commit(remote, name)):
            return {}
        by_env, kinds = remote.settings["saltenv"], remote.settings["ref_types"] or _REF_TYPES
        pin = {"saltenv": by_env | {self._saltenv: by_env.get(self._saltenv, {}) | {"ref": commit}}}
        return pin | {"ref_types": [*kinds, "sha"], "all_saltenvs": remote.settings["all_saltenvs"] and commit}

    def _with_pillar_pins(self, entry: Any, name: str) -> Any:
        if not isinstance(entry, dict) or not entry.get("git"):
            return entry
        wanted, pinned = self._opts.pillarenv or self._saltenv, []
        listed = zip(entries_of(entry["git"], "git"), pillar_remotes(self._opts, entry["git"]), strict=True)
        for (text, own), remote in listed:
            saltenv = remote.pillar_environment(wanted)
            if saltenv in (wanted, self._opts.pillarenv or "base") and (commit := _commit(remote, name)):
                text, own = f"{commit} {text.split(None, 1)[-1]}", own | {"env": saltenv, "ref_types": ["sha"]}
            pinned.append({text: own})
        return entry | {"git": pinned}


def _scratch(size: int) -> tempfile.TemporaryDirectory[str]:
    """Thousands of small files are made and deleted far sooner in memory than on a disk."""
    fits = (
        size < _LARGEST_IN_MEMORY
        and os.access(_MEMORY, os.W_OK)
        and shutil.disk_usage(_MEMORY).free > 8 * _LARGEST_IN_MEMORY
    )
    return tempfile.TemporaryDirectory(prefix="natron-revision-", dir=_MEMORY if fits else None)


def _with_globs(opts: Config) -> Config:
    """Loading expands a root's glob in the work tree, where it may match other folders than in a revision."""
    written = read_layer(opts["conf_file"], [f"{opts.role}.d/*.conf"]).values
    opts = opts.copy()
    for key in written.keys() & {"file_roots", "pillar_roots"}:
        with contextlib.suppress(ValueError):
            if normalise(written[key], "roots") == opts[key]:
                opts[key] = {
                    str(saltenv): [os.path.abspath(os.path.expanduser(root)) for root in leaves(roots)]
                    for saltenv, roots in written[key].items()
                }
    return opts


def _commit(remote: Remote, name: str) -> str | None:
    return remote._replace(settings=remote.settings | {"ref_types": _REF_TYPES}).resolve(name)


def _roots_of(roots: Mapping[str, Any], saltenv: str) -> list[str]:
    return list(roots.get(saltenv) or (mount.folder for mount in Folders(roots).mounts(saltenv)))


def _fixed(roots: Sequence[str]) -> list[str]:
    return [os.path.realpath(re.sub(_VARYING, "", os.path.abspath(root)) or "/") for root in roots]


def _moved(path: str, folders: Mapping[str, str]) -> str:
    real = os.path.realpath(path)
    folder = max((folder for folder in folders if is_within(real, folder)), key=len, default=None)
    return path if folder is None else folders[folder] + real[len(folder) :]


def _with_paths(ext_pillar: Any, change: Callable[[str], str], is_on_disk: bool = False) -> Any:
    """The `ext_pillar` setting, with each absolute path of a source that reads this disk passed through `change`."""
    if isinstance(ext_pillar, dict):
        return {key: _with_paths(value, change, is_on_disk or key in _ON_DISK) for key, value in ext_pillar.items()}
    if isinstance(ext_pillar, list):
        return [_with_paths(each, change, is_on_disk) for each in ext_pillar]
    return change(ext_pillar) if is_on_disk and isinstance(ext_pillar, str) and ext_pillar[:1] == "/" else ext_pillar
